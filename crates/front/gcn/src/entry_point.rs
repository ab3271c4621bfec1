//! The entry point and its execution modes.

use relume_ir::spirv::{ExecutionMode, ExecutionModel};
use relume_ir::{EntryPoint, Error, Module, Result, Type};
use relume_lift::floats::FloatMode;
use relume_lift::stage::Interface;

use crate::api::{Domain, InputPrimitive, OutputPrimitive, Spacing, Stage, State, TessOutput};
use crate::shader::Shader;

/// Declares the entry point of the function that the module gets next, and gives its empty interface.
pub fn declare(shader: Shader, module: &mut Module) -> Result<Interface> {
    let state = shader.state;
    let model = match state.stage {
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::Vertex | Stage::Export | Stage::Local => ExecutionModel::Vertex,
        Stage::Hull => ExecutionModel::TessellationControl,
        Stage::Domain => ExecutionModel::TessellationEvaluation,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Fragment => ExecutionModel::Fragment,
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
        Stage::Domain => add_tessellator_modes(state, &mut entry),
        Stage::Geometry => add_geometry_modes(state, &mut entry),
        _ => {}
    }
    denormal_mode(state)?.declare(&mut entry, shader.target);
    FloatMode::PreserveInfNan.declare(&mut entry, shader.target);
    module.entry_points.push(entry);
    module.update_float_controls();
    Ok(Interface::new(model, Type::I32))
}

fn add_tessellator_modes(state: &State, entry: &mut EntryPoint) {
    let domain = match state.domain {
        Domain::Isolines => ExecutionMode::Isolines,
        Domain::Triangles => ExecutionMode::Triangles,
        Domain::Quads => ExecutionMode::Quads,
    };
    let spacing = match state.spacing {
        // The hull shader rounds its factors up to a power of two.
        Spacing::Integer | Spacing::PowerOfTwo => ExecutionMode::SpacingEqual,
        Spacing::FractionalOdd => ExecutionMode::SpacingFractionalOdd,
        Spacing::FractionalEven => ExecutionMode::SpacingFractionalEven,
    };
    let is_clockwise = state.tess_output == TessOutput::TrianglesCw;
    let order = if is_clockwise { ExecutionMode::VertexOrderCw } else { ExecutionMode::VertexOrderCcw };
    for mode in [domain, spacing, order] {
        entry.add_mode(mode, &[]);
    }
    if state.tess_output == TessOutput::Points {
        entry.add_mode(ExecutionMode::PointMode, &[]);
    }
}

/// The number of vertices is declared once the copy shader has been read.
fn add_geometry_modes(state: &State, entry: &mut EntryPoint) {
    let input = match state.input_primitive {
        InputPrimitive::Points => ExecutionMode::InputPoints,
        InputPrimitive::Lines => ExecutionMode::InputLines,
        InputPrimitive::Triangles => ExecutionMode::Triangles,
        InputPrimitive::LinesAdjacency => ExecutionMode::InputLinesAdjacency,
        InputPrimitive::TrianglesAdjacency => ExecutionMode::InputTrianglesAdjacency,
    };
    let output = match state.output_primitive {
        OutputPrimitive::Points => ExecutionMode::OutputPoints,
        OutputPrimitive::LineStrip => ExecutionMode::OutputLineStrip,
        OutputPrimitive::TriangleStrip => ExecutionMode::OutputTriangleStrip,
    };
    entry.add_mode(input, &[]);
    entry.add_mode(ExecutionMode::Invocations, &[state.invocations]);
    entry.add_mode(output, &[]);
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
