//! The entry point and its execution modes.

use relume_ir::spirv::{ExecutionMode, ExecutionModel};
use relume_ir::{EntryPoint, Error, Module, Result, Type};
use relume_lift::floats::FloatMode;
use relume_lift::stage::Interface;

use crate::api::{Stage, State};
use crate::shader::Shader;

/// Declares the entry point of the function that the module gets next, and gives its empty interface.
pub fn declare(shader: Shader, module: &mut Module) -> Result<Interface> {
    let state = shader.state;
    let model = match state.stage {
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Fragment => ExecutionModel::Fragment,
        stage => {
            let cause = format!("geometry and tessellation are not supported: the stage is {stage:?}");
            return Err(Error::unsupported(cause));
        }
    };
    let mut entry = EntryPoint::new(module.symbols.add("main"), model, module.functions.next_key());
    match state.stage {
        Stage::Compute => entry.add_mode(ExecutionMode::LocalSize, &state.workgroup_size),
        Stage::Fragment => {
            entry.add_mode(ExecutionMode::OriginUpperLeft, &[]);
            if state.early_tests {
                entry.add_mode(ExecutionMode::EarlyFragmentTests, &[]);
            }
        }
        _ => {}
    }
    denormal_mode(state)?.declare(&mut entry, shader.target);
    FloatMode::PreserveInfNan.declare(&mut entry, shader.target);
    module.entry_points.push(entry);
    module.update_float_controls();
    Ok(Interface::new(model, Type::I32))
}

fn denormal_mode(state: &State) -> Result<FloatMode> {
    /// The fields of `FLOAT_MODE`.
    const ROUNDING: u8 = 0xf;
    const ALLOWS_SINGLE_DENORMALS: u8 = 3 << 4;
    if state.float_mode & ROUNDING != 0 {
        return Err(Error::unsupported("float_mode: only rounding to nearest even is supported"));
    }
    if !matches!(state.float_mode & ALLOWS_SINGLE_DENORMALS, 0 | ALLOWS_SINGLE_DENORMALS) {
        return Err(Error::unsupported("float_mode: denormals must be kept or flushed in both inputs and results"));
    }
    Ok(if state.keeps_denormals(false) { FloatMode::PreserveDenormals } else { FloatMode::FlushDenormals })
}
