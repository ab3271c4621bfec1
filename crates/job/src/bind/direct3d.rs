//! The binder for Direct3D.

use anyhow::{Result, bail};

use super::Binder;
use crate::Job;

pub(super) fn bind(_job: &Job, _binder: &mut Binder) -> Result<()> {
    bail!("Direct3D jobs are not supported yet")
}
