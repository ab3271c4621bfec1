//! Runs a prepared job in the reference interpreter.

use anyhow::{Context, Result};
use relume_interp::Settings;
use relume_plan::{Outcome, Plan};

use crate::Shader;

/// Runs the IR of the shaders, which come in the order of the pipeline.
pub(crate) fn run(plan: &Plan, shaders: &[Shader]) -> Result<Outcome> {
    let mut entry_points = Vec::new();
    for shader in shaders {
        let missing = || format!("there is no {:?} entry point named {:?}", shader.stage, shader.entry_point);
        entry_points.push((&shader.module, shader.entry().with_context(missing)?));
    }
    Ok(relume_interp::run(plan, &entry_points, Settings::default())?)
}
