//! The binder for Maxwell.

use anyhow::{Result, bail};

use super::Binder;
use crate::Job;

pub(super) fn bind(_job: &Job, _binder: &mut Binder) -> Result<()> {
    bail!("Maxwell jobs are not supported yet")
}
