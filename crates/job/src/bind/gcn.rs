//! The binder for GCN.

use anyhow::{Result, bail};

use super::Binder;
use crate::Job;

pub(super) fn bind(_job: &Job, _binder: &mut Binder) -> Result<()> {
    bail!("GCN jobs are not supported yet")
}
