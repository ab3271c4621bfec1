//! The execution model and modes that stand for what a stage declares about itself.

use relume_ir::spirv::{ExecutionMode as Mode, ExecutionModel};
use relume_ir::{EntryPoint, Error, Result};

use crate::shader::primitive::*;
use crate::shader::{Shader, Stage};

/// One of Direct3D's enumerations, with the mode for each number that Vulkan has one for.
struct Choice {
    /// What an error calls it.
    subject: &'static str,
    modes: &'static [(u32, Mode)],
}

impl Choice {
    fn add_mode(&self, entry: &mut EntryPoint, number: u32) -> Result<()> {
        let Some(&(_, mode)) = self.modes.iter().find(|(known, _)| *known == number) else {
            return Err(Error::unsupported(format!("Vulkan has no {} like Direct3D's number {number}", self.subject)));
        };
        entry.add_mode(mode, &[]);
        Ok(())
    }
}

const GEOMETRY_INPUT: Choice = Choice {
    subject: "input primitive",
    modes: &[
        (1, Mode::InputPoints),
        (2, Mode::InputLines),
        (3, Mode::Triangles),
        (LINE_WITH_ADJACENCY, Mode::InputLinesAdjacency),
        (TRIANGLE_WITH_ADJACENCY, Mode::InputTrianglesAdjacency),
    ],
};
/// A shader that emits nothing has topology 0.
const GEOMETRY_OUTPUT: Choice = Choice {
    subject: "output topology",
    modes: &[
        (0, Mode::OutputPoints),
        (1, Mode::OutputPoints),
        (3, Mode::OutputLineStrip),
        (5, Mode::OutputTriangleStrip),
    ],
};
const MESH_OUTPUT: Choice = Choice {
    subject: "output topology",
    modes: &[(MESH_LINES, Mode::OutputLinesEXT), (MESH_TRIANGLES, Mode::OutputTrianglesEXT)],
};
const DOMAIN: Choice =
    Choice { subject: "domain", modes: &[(1, Mode::Isolines), (2, Mode::Triangles), (3, Mode::Quads)] };
/// Number 2 is `pow2`, which Direct3D's tessellator treats as `integer`. Rounding is up to the hull shader.
const PARTITIONING: Choice = Choice {
    subject: "partitioning",
    modes: &[
        (1, Mode::SpacingEqual),
        (2, Mode::SpacingEqual),
        (3, Mode::SpacingFractionalOdd),
        (4, Mode::SpacingFractionalEven),
    ],
};
const TESSELLATOR_OUTPUT: Choice = Choice {
    subject: "output primitive",
    modes: &[(1, Mode::PointMode), (3, Mode::VertexOrderCw), (4, Mode::VertexOrderCcw)],
};
/// Lines follow from the isoline domain, and need no mode.
const OUTPUT_LINES: u32 = 2;

pub(super) fn add_stage_modes(shader: &Shader, entry: &mut EntryPoint) -> Result<()> {
    let properties = &shader.properties;
    if shader.stage.has_thread_groups() {
        if properties.threads.contains(&0) {
            return Err(Error::malformed("the thread group is empty"));
        }
        entry.add_mode(Mode::LocalSize, &properties.threads);
    }
    // Direct3D allows a count of 0 where Vulkan does not.
    match shader.stage {
        Stage::Pixel => {
            entry.add_mode(Mode::OriginUpperLeft, &[]);
            if properties.early_depth_test {
                entry.add_mode(Mode::EarlyFragmentTests, &[]);
            }
        }
        Stage::Geometry => {
            GEOMETRY_INPUT.add_mode(entry, properties.input_primitive)?;
            GEOMETRY_OUTPUT.add_mode(entry, properties.topology)?;
            entry.add_mode(Mode::Invocations, &[properties.instances.max(1)]);
            entry.add_mode(Mode::OutputVertices, &[properties.max_vertices.max(1)]);
        }
        Stage::Hull => {
            DOMAIN.add_mode(entry, properties.domain)?;
            PARTITIONING.add_mode(entry, properties.partitioning)?;
            if properties.output_primitive != OUTPUT_LINES {
                TESSELLATOR_OUTPUT.add_mode(entry, properties.output_primitive)?;
            }
            entry.add_mode(Mode::OutputVertices, &[properties.output_points.max(1)]);
        }
        Stage::Domain => DOMAIN.add_mode(entry, properties.domain)?,
        Stage::Mesh => {
            MESH_OUTPUT.add_mode(entry, properties.topology)?;
            entry.add_mode(Mode::OutputVertices, &[properties.max_vertices.max(1)]);
            entry.add_mode(Mode::OutputPrimitivesEXT, &[properties.max_primitives.max(1)]);
        }
        _ => {}
    }
    Ok(())
}

pub(super) fn execution_model(stage: Stage) -> ExecutionModel {
    match stage {
        Stage::Pixel => ExecutionModel::Fragment,
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Hull => ExecutionModel::TessellationControl,
        Stage::Domain => ExecutionModel::TessellationEvaluation,
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::RayGeneration => ExecutionModel::RayGenerationKHR,
        Stage::Intersection => ExecutionModel::IntersectionKHR,
        Stage::AnyHit => ExecutionModel::AnyHitKHR,
        Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
        Stage::Miss => ExecutionModel::MissKHR,
        Stage::Callable => ExecutionModel::CallableKHR,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::Amplification => ExecutionModel::TaskEXT,
    }
}
