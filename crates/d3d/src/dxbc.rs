//! The DXBC front end.

use relume_host::{Lifted, Target};
use relume_ir::{Error, Module, Result};

use crate::api::{Options, Resource};
use crate::container::Container;

pub(crate) fn lift(_: &Container, _: &Options, _: &Target, _: &mut Module) -> Result<Lifted<Resource>> {
    Err(Error::unsupported("DXBC is not supported yet"))
}

pub(crate) fn disassemble(_: &Container) -> Result<String> {
    Err(Error::unsupported("DXBC is not supported yet"))
}
