//! Runs a draw of triangles: the vertex shader, the rasterizer, and the fragment shader on quads.

mod fragments;
mod raster;
mod targets;

use std::ops::Range;

use relume_ir::ScalarKind;
use relume_ir::spirv::BuiltIn;
use relume_plan::{BlockRange, Draw, Numeric, Outcome, Primitives, Topology};
use rustc_hash::FxHashMap;

use crate::cell::Cell;
use crate::image::{narrow, read_texel};
use crate::machine::{Identity, Machine};
use crate::memory::Memory;
use crate::program::{Port, Program, Slot};
use crate::stop::{Result, Stop};
use fragments::Shading;
use targets::Targets;

/// The outputs of the vertex shader for one vertex, in the order of its ports.
type Vertex = Vec<Cell>;

/// Finds the outputs of the vertex shader.
struct Linkage<'a> {
    program: &'a Program<'a>,
    positions: FxHashMap<Slot, usize>,
}

impl Linkage<'_> {
    fn find(&self, slot: Slot) -> Option<(usize, &Port)> {
        self.positions.get(&slot).map(|&position| (position, &self.program.outputs[position]))
    }

    /// A scalar of a built-in, if the shader has it. It must be defined.
    fn built_in(&self, vertex: &Vertex, built_in: BuiltIn, index: u32) -> Result<Option<Cell>> {
        let cell = self.find(Slot::BuiltIn(built_in, index)).map(|(position, _)| vertex[position]);
        match cell.and_then(|cell| cell.culprit) {
            Some(culprit) => Err(Stop::reaches(self.program.module, culprit, format_args!("{built_in:?}"))),
            None => Ok(cell),
        }
    }
}

pub(crate) fn draw(draw: &Draw, vertex: &mut Machine, fragment: &mut Machine, memory: &mut Memory) -> Result<Outcome> {
    let Primitives::Vertices {
        topology: topology @ (Topology::TriangleList | Topology::TriangleStrip),
        vertices,
        instances,
    } = &draw.primitives
    else {
        return Err(Stop::unsupported("the interpreter draws only lists and strips of triangles"));
    };
    if draw.is_multiview || draw.multiplies_sources || !draw.captures.is_empty() {
        return Err(Stop::unsupported("the interpreter has no views, blending or transform feedback"));
    }
    let program = vertex.program;
    let positions = program.outputs.iter().enumerate().map(|(position, port)| (port.slot, position)).collect();
    let linkage = Linkage { program, positions };
    let mut targets = Targets::new(draw)?;
    for instance in instances.clone() {
        let shaded = shade_vertices(draw, vertex, memory, vertices, instance, instances.start)?;
        memory.check_defined(program)?;
        let is_strip = *topology == Topology::TriangleStrip;
        for (primitive, corners) in (0..).zip(shaded.windows(3).step_by(if is_strip { 1 } else { 3 })) {
            // Every other triangle of a strip is turned over, so that all wind the same way.
            let order = if is_strip && primitive % 2 == 1 { [0, 2, 1] } else { [0, 1, 2] };
            let shading = Shading::new(&linkage, order.map(|corner| &corners[corner]), primitive, draw)?;
            shading.map_or(Ok(()), |shading| shading.run(fragment, memory, &mut targets))?;
        }
        memory.check_defined(fragment.program)?;
    }
    Ok(targets.finish())
}

fn shade_vertices(
    draw: &Draw,
    machine: &mut Machine,
    memory: &mut Memory,
    vertices: &Range<u32>,
    instance: u32,
    first_instance: u32,
) -> Result<Vec<Vertex>> {
    let batch = machine.settings.subgroup_size;
    let mut shaded = Vec::new();
    for first in vertices.clone().step_by(batch as usize) {
        let count = batch.min(vertices.end - first);
        let fetch_all = |index| {
            machine.program.inputs.iter().map(|port| (port.cell, fetch(draw, memory, port, index, instance))).collect()
        };
        let fetched: Vec<FxHashMap<u32, Option<Cell>>> = (first..first + count).map(fetch_all).collect();
        let input = |lane: usize, port: &Port| match port.slot {
            Slot::BuiltIn(BuiltIn::VertexIndex, _) => Some(Cell::of(u64::from(first) + lane as u64)),
            Slot::BuiltIn(BuiltIn::InstanceIndex, _) => Some(Cell::of(instance.into())),
            Slot::BuiltIn(BuiltIn::BaseVertex, _) => Some(Cell::of(vertices.start.into())),
            Slot::BuiltIn(BuiltIn::BaseInstance, _) => Some(Cell::of(first_instance.into())),
            Slot::BuiltIn(BuiltIn::DrawIndex | BuiltIn::ViewIndex | BuiltIn::DeviceIndex, _) => Some(Cell::ZERO),
            _ => fetched[lane][&port.cell],
        };
        machine.run(memory, count as usize, |lane| (Identity::Vertex(first + lane as u32), false), input)?;
        for invocation in machine.group() {
            shaded.push(machine.program.outputs.iter().map(|port| invocation.cells[port.cell as usize]).collect());
        }
    }
    Ok(shaded)
}

/// Gives nothing where no attribute of the right kind feeds the port.
fn fetch(draw: &Draw, memory: &Memory, port: &Port, vertex: u32, instance: u32) -> Option<Cell> {
    let Slot::Location { location, component, .. } = port.slot else { return None };
    let attribute = draw.attributes.iter().find(|attribute| attribute.location == location)?;
    let offset = u64::from(if attribute.is_per_instance { instance } else { vertex }) * u64::from(attribute.stride);
    let rest = attribute.range.size.checked_sub(offset);
    let range = rest.map(|size| BlockRange { offset: attribute.range.offset + offset, size, ..attribute.range });
    let channel =
        read_texel(memory, range, attribute.format)[(component / u32::from(port.scalar.bits.div_ceil(32))) as usize];
    let has_integers = matches!(attribute.format.numeric, Numeric::Uint | Numeric::Sint);
    let wants_integers = port.scalar.kind == ScalarKind::Int;
    if has_integers == wants_integers { Some(narrow(channel, port.scalar)) } else { None }
}
