//! Runs a prepared job in the reference interpreter.

use anyhow::{Result, bail};
use relume_plan::{Outcome, Plan};

use crate::Shader;

/// Runs the IR of the shaders, which come in the order of the pipeline. The plan has passed its check.
pub(crate) fn run(_plan: &Plan, _shaders: &[Shader]) -> Result<Outcome> {
    bail!("the interpreter does not run jobs yet")
}
