//! Runs a draw: each primitive goes through the stages in turn, and then through the rasterizer.

mod fragments;
mod geometry;
mod linkage;
mod patches;
mod raster;
mod spacing;
mod targets;
mod tessellator;
mod vertices;

use relume_ir::spirv::ExecutionModel;
use relume_plan::{Draw, Outcome, Primitives, Topology};

use crate::machine::Machine;
use crate::memory::Memory;
use crate::stop::{Result, Stop};
use fragments::Shading;
use geometry::Geometry;
use linkage::{Linkage, Primitive, assemble};
use patches::Tessellation;
use targets::Targets;

/// The stages behind tessellation, with what they draw to.
struct Backend<'a, 'm> {
    draw: &'a Draw,
    geometry: Option<Geometry<'a, 'm>>,
    fragment: &'a mut Machine<'m>,
    targets: Targets<'a>,
}

/// `machines` has the stages in the order of the pipeline.
pub(crate) fn draw(draw: &Draw, machines: &mut [Machine], memory: &mut Memory) -> Result<Outcome> {
    use ExecutionModel::*;
    let Primitives::Vertices { topology, vertices, instances } = &draw.primitives else {
        return Err(Stop::unsupported("the interpreter draws no meshes"));
    };
    if draw.is_multiview || !draw.captures.is_empty() {
        return Err(Stop::unsupported("the interpreter has no views or transform feedback"));
    }
    let mut machines = machines.iter_mut().peekable();
    let mut take = |model| machines.next_if(|machine| machine.program.entry.model == model);
    let stages = [Vertex, TessellationControl, TessellationEvaluation, Geometry, Fragment].map(&mut take);
    let ([Some(vertex), control, evaluation, geometry, Some(fragment)], None) = (stages, machines.next()) else {
        return Err(Stop::unsupported("the interpreter draws with a vertex shader first and a fragment shader last"));
    };
    let mut tessellation = match (topology, control, evaluation) {
        (Topology::PatchList(_), Some(control), Some(evaluation)) => Some(Tessellation::new(control, evaluation)?),
        (Topology::PatchList(_), ..) => return Err(Stop::unsupported("patches need both tessellation stages")),
        (_, None, None) => None,
        _ => return Err(Stop::unsupported("the tessellation stages need patches")),
    };
    let geometry = geometry.map(self::Geometry::new).transpose()?;
    let mut backend = Backend { draw, geometry, fragment, targets: Targets::new(draw)? };

    let linkage = Linkage::of(vertex.program);
    for instance in instances.clone() {
        let shaded = vertices::shade(draw, vertex, memory, vertices, instance, instances.start)?;
        memory.check_defined(vertex.program)?;
        for (id, corners) in (0..).zip(assemble(*topology, &shaded)) {
            let primitive = Primitive { linkage: &linkage, corners, id };
            match &mut tessellation {
                Some(tessellation) => {
                    tessellation.run(&primitive, memory, |part, memory| backend.take(part, memory))?
                }
                None => backend.take(&primitive, memory)?,
            }
        }
        memory.check_defined(backend.fragment.program)?;
    }
    Ok(backend.targets.finish())
}

impl Backend<'_, '_> {
    fn take(&mut self, primitive: &Primitive, memory: &mut Memory) -> Result<()> {
        let Self { draw, geometry, fragment, targets } = self;
        let mut rasterize = |primitive: &Primitive, memory: &mut Memory| match Shading::new(primitive, draw)? {
            Some(shading) => shading.run(fragment, memory, targets),
            None => Ok(()),
        };
        match geometry {
            Some(geometry) => geometry.run(primitive, memory, rasterize),
            None => rasterize(&primitive.without_adjacency(), memory),
        }
    }
}
