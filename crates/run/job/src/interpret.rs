//! Runs a prepared job in the reference interpreter.

use anyhow::{Context, Result};
use relume_interp::Settings;
use relume_ir::spirv::ExecutionModel;
use relume_ir::{EntryPoint, Module};
use relume_plan::{Outcome, Plan, Stage};

use crate::Shader;

/// Runs the IR of the shaders, which come in the order of the pipeline.
pub(crate) fn run(plan: &Plan, shaders: &[Shader]) -> Result<Outcome> {
    let entry_points = shaders.iter().map(entry_point).collect::<Result<Vec<_>>>()?;
    Ok(relume_interp::run(plan, &entry_points, Settings::default())?)
}

fn entry_point(Shader { stage, entry_point: name, module, .. }: &Shader) -> Result<(&Module, &EntryPoint)> {
    let model = match stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::Compute => ExecutionModel::GLCompute,
        _ => anyhow::bail!("the interpreter does not run {stage:?} shaders"),
    };
    let entry = module.entry_points.iter().find(|entry| entry.model == model && &module.symbols[entry.name] == name);
    Ok((module, entry.with_context(|| format!("there is no {stage:?} entry point named {name:?}"))?))
}
