//! Fetches attributes and runs the vertex shader, one subgroup at a time.

use std::ops::Range;

use relume_ir::ScalarKind;
use relume_ir::spirv::BuiltIn;
use relume_plan::{BlockRange, Draw};
use rustc_hash::FxHashMap;

use super::linkage::{Vertex, outputs_of};
use crate::cell::Cell;
use crate::image::{narrow, read_texel};
use crate::machine::{Identity, Machine};
use crate::memory::Memory;
use crate::program::{Port, Slot};
use crate::stop::Result;

pub(super) fn shade(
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
        shaded.extend(outputs_of(machine));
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
    let wants_integers = port.scalar.kind == ScalarKind::Int;
    if attribute.format.has_integers() == wants_integers { Some(narrow(channel, port.scalar)) } else { None }
}
