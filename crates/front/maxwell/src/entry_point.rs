//! The entry point and its execution modes.

use relume_ir::spirv::{ExecutionMode as Mode, ExecutionModel as Model};
use relume_ir::{EntryPoint, Error, ErrorKind, Module, Result};
use relume_lift::floats::FloatMode;
use relume_target::Target;

use crate::api::{Domain, InputPrimitive, Spacing, Stage, TessellationOutput};
use crate::decode::choices::{FloatType, Rounding};
use crate::decode::{Field, Instruction, Mnemonic};
use crate::walk::Graph;
use crate::{Shader, missing};

const MAX_WORKGROUP_THREADS: u32 = 1024;
pub const MAX_PATCH_VERTICES: u32 = 32;

/// Declares the entry point of the function that the module gets next.
pub fn declare(module: &mut Module, shader: Shader, graph: &Graph) -> Result<()> {
    let model = match shader.state.stage {
        Stage::Vertex => Model::Vertex,
        Stage::TessControl => Model::TessellationControl,
        Stage::TessEval => Model::TessellationEvaluation,
        Stage::Geometry => Model::Geometry,
        Stage::Fragment => Model::Fragment,
        Stage::Compute => Model::GLCompute,
    };
    let mut entry = EntryPoint::new(module.symbols.add("main"), model, module.functions.next_key());
    match shader.state.stage {
        Stage::Vertex => {}
        Stage::TessControl => control(&mut entry, shader)?,
        Stage::TessEval => evaluation(&mut entry, shader)?,
        Stage::Geometry => geometry(&mut entry, shader)?,
        Stage::Fragment => fragment(&mut entry, shader),
        Stage::Compute => compute(&mut entry, shader)?,
    }
    FloatMode::PreserveInfNan.declare(&mut entry, shader.target);
    if let Some(mode) = denormal_mode(graph, shader.target) {
        mode.declare(&mut entry, shader.target);
    }
    module.entry_points.push(entry);
    module.update_float_controls();
    Ok(())
}

/// Whether the result of an instruction depends on what is done with denormal singles.
fn sees_denormals(inst: Instruction) -> bool {
    use Mnemonic::*;
    match inst.mnemonic() {
        FADD | FADD32I | FMUL | FMUL32I | FFMA | FFMA32I | FMNMX | FSET | FSETP | FCMP | MUFU => true,
        F2F => inst.choice::<FloatType>(Field::From) == FloatType::F32,
        F2I => {
            let is_directed = matches!(inst.choice(Field::Rnd), Rounding::Rm | Rounding::Rp);
            is_directed && inst.choice::<FloatType>(Field::From) == FloatType::F32
        }
        _ => false,
    }
}

/// The guest chooses for each instruction and a host for the whole shader. One that keeps denormals serves both kinds.
/// On any other target, most of the instructions decide.
pub fn denormal_mode(graph: &Graph, target: &Target) -> Option<FloatMode> {
    let mut flushing = 0;
    let mut preserving = 0;
    for inst in graph.insts().filter(|&&inst| sees_denormals(inst)) {
        if inst.is(Field::Ftz) || inst.is(Field::Fmz) || inst.mnemonic() == Mnemonic::MUFU {
            flushing += 1;
        } else {
            preserving += 1;
        }
    }
    if preserving > 0 && FloatMode::PreserveDenormals.is_available(target) {
        return Some(FloatMode::PreserveDenormals);
    }
    if flushing > preserving { Some(FloatMode::FlushDenormals) } else { None }
}

fn compute(entry: &mut EntryPoint, shader: Shader) -> Result<()> {
    let size = shader.state.workgroup_size.ok_or_else(|| missing("workgroup_size"))?;
    if !(1..=MAX_WORKGROUP_THREADS).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
        let cause = format!("`workgroup_size` is {size:?}, but a workgroup has 1 to {MAX_WORKGROUP_THREADS} threads");
        return Err(Error::new(ErrorKind::Guest, cause));
    }
    entry.add_mode(Mode::LocalSize, &size);
    Ok(())
}

fn fragment(entry: &mut EntryPoint, shader: Shader) {
    entry.add_mode(Mode::OriginUpperLeft, &[]);
    if shader.state.early_fragment_tests {
        entry.add_mode(Mode::EarlyFragmentTests, &[]);
    }
}

fn control(entry: &mut EntryPoint, shader: Shader) -> Result<()> {
    let vertices = shader.program.header.threads_per_primitive();
    if !(1..=MAX_PATCH_VERTICES).contains(&vertices) {
        return Err(Error::malformed(format!("the program header gives a patch {vertices} vertices")));
    }
    entry.add_mode(Mode::OutputVertices, &[vertices]);
    Ok(())
}

fn evaluation(entry: &mut EntryPoint, shader: Shader) -> Result<()> {
    let settings = shader.state.tessellation.ok_or_else(|| missing("tessellation"))?;
    let domain = match settings.domain {
        Domain::Isolines => Mode::Isolines,
        Domain::Triangles => Mode::Triangles,
        Domain::Quads => Mode::Quads,
    };
    let spacing = match settings.spacing {
        Spacing::Equal => Mode::SpacingEqual,
        Spacing::FractionalOdd => Mode::SpacingFractionalOdd,
        Spacing::FractionalEven => Mode::SpacingFractionalEven,
    };
    let is_clockwise = settings.output == TessellationOutput::TrianglesCw;
    let order = if is_clockwise { Mode::VertexOrderCw } else { Mode::VertexOrderCcw };
    for mode in [domain, spacing, order] {
        entry.add_mode(mode, &[]);
    }
    if settings.output == TessellationOutput::Points {
        entry.add_mode(Mode::PointMode, &[]);
    }
    Ok(())
}

/// The mode and the number of vertices of what a geometry shader receives.
pub fn input_primitive(shader: Shader) -> Result<(Mode, u32)> {
    Ok(match shader.state.input_primitive.ok_or_else(|| missing("input_primitive"))? {
        InputPrimitive::Points => (Mode::InputPoints, 1),
        InputPrimitive::Lines => (Mode::InputLines, 2),
        InputPrimitive::LinesAdjacency => (Mode::InputLinesAdjacency, 4),
        InputPrimitive::Triangles => (Mode::Triangles, 3),
        InputPrimitive::TrianglesAdjacency => (Mode::InputTrianglesAdjacency, 6),
    })
}

/// The mode of what a passthrough shader emits, and the input vertices of that. The others are only adjacent.
pub fn passed_primitive(shader: Shader) -> Result<(Mode, &'static [u32])> {
    Ok(match shader.state.input_primitive.ok_or_else(|| missing("input_primitive"))? {
        InputPrimitive::Points => (Mode::OutputPoints, &[0]),
        InputPrimitive::Lines => (Mode::OutputLineStrip, &[0, 1]),
        InputPrimitive::LinesAdjacency => (Mode::OutputLineStrip, &[1, 2]),
        InputPrimitive::Triangles => (Mode::OutputTriangleStrip, &[0, 1, 2]),
        InputPrimitive::TrianglesAdjacency => (Mode::OutputTriangleStrip, &[0, 2, 4]),
    })
}

fn geometry(entry: &mut EntryPoint, shader: Shader) -> Result<()> {
    let header = &shader.program.header;
    entry.add_mode(input_primitive(shader)?.0, &[]);
    if header.is_passthrough() {
        let (output, vertices) = passed_primitive(shader)?;
        entry.add_mode(output, &[]);
        entry.add_mode(Mode::Invocations, &[1]);
        entry.add_mode(Mode::OutputVertices, &[vertices.len() as u32]);
        return Ok(());
    }
    if !shader.state.passed_attributes.is_empty() {
        return Err(Error::new(ErrorKind::Guest, "`passed_attributes` is for a passthrough shader, and this is none"));
    }
    let output = match header.output_topology() {
        1 => Mode::OutputPoints,
        6 => Mode::OutputLineStrip,
        7 => Mode::OutputTriangleStrip,
        other => return Err(Error::malformed(format!("the program header has the unknown output topology {other}"))),
    };
    entry.add_mode(output, &[]);
    entry.add_mode(Mode::Invocations, &[header.threads_per_primitive().max(1)]);
    entry.add_mode(Mode::OutputVertices, &[header.max_output_vertices().max(1)]);
    Ok(())
}
