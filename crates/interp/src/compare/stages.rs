//! Runs one trial of a stage: a few workgroups, vertices or quads, with made-up stage inputs.

use relume_ir::ScalarKind;
use relume_ir::spirv::{BuiltIn, ExecutionModel};

use super::numbers::Style;
use super::outputs::{Observed, Shaded};
use super::resources::Inputs;
use crate::cell::Cell;
use crate::dispatch::run_workgroup;
use crate::machine::{Identity, Machine};
use crate::memory::{Bindings, Memory};
use crate::program::{Interpolation, Port, Slot};
use crate::stop::Result;

/// Workgroups are run until they have this many invocations together.
const INVOCATIONS: u32 = 8;
/// The size of the dispatch that they are taken from.
const WORKGROUPS: [u32; 3] = [4, 3, 2];
const VERTICES: usize = 8;
const QUADS: u32 = 3;
/// Quads lie within the made-up textures, which shaders often index by `FragCoord`.
const QUAD_GRID: [u32; 2] = [10, 6];

/// Adds the steps that it takes to `steps`, even if it stops.
pub(super) fn observe(machine: &mut Machine, inputs: &Inputs, style: &Style, steps: &mut u64) -> Result<Observed> {
    machine.bindings = Bindings::new(machine.program, &inputs.plan);
    machine.bindings.wraps = true;
    let mut observed = Observed { memory: Memory::new(&inputs.plan), shaded: Vec::new() };
    (observed.memory.writers, observed.memory.stray) = (Some(Vec::new()), inputs.stray);
    let model = machine.program.entry.model;
    let groups = match model {
        ExecutionModel::Vertex => 1,
        ExecutionModel::Fragment => QUADS,
        _ => INVOCATIONS.div_ceil(machine.program.workgroup_size.iter().product()),
    };
    for turn in 0..groups {
        let group = if machine.is_reversed { groups - 1 - turn } else { turn };
        let outcome = match model {
            ExecutionModel::Vertex => run_vertices(machine, &mut observed.memory, style),
            ExecutionModel::Fragment => run_quad(machine, &mut observed.memory, style, group),
            _ => run_workgroup(machine, &mut observed.memory, workgroup_id(style, group), WORKGROUPS),
        };
        *steps += machine.steps;
        outcome?;
        if model != ExecutionModel::GLCompute {
            let place = if machine.is_reversed { 0 } else { observed.shaded.len() };
            let shaded = machine.group().iter().map(|invocation| Shaded::of(machine.program, invocation));
            observed.shaded.splice(place..place, shaded);
        }
    }
    Ok(observed)
}

/// Most trials start with the first workgroup, which is the likeliest to pass a shader's test of its bounds.
fn workgroup_id(style: &Style, group: u32) -> [u32; 3] {
    let ([width, height, depth], mut rng) = (WORKGROUPS, style.generator("workgroup"));
    let index = group + if rng.bool() { 0 } else { *rng.choice(&[1, width, width + 1, width * height]).unwrap_or(&0) };
    [index % width, index / width % height, index / (width * height) % depth]
}

/// An input that is the same for all who pass the same `owner`.
fn any_input(style: &Style, port: &Port, owner: u32) -> Cell {
    let rng = &mut style.generator((port.slot, owner));
    Cell::of(match port.slot {
        Slot::BuiltIn(..) if port.scalar.kind == ScalarKind::Int => rng.u64(..3),
        _ => style.scalar(rng, port.scalar, port.is_signed),
    })
}

fn run_vertices(machine: &mut Machine, memory: &mut Memory, style: &Style) -> Result<()> {
    let input = |lane: usize, port: &Port| {
        Some(match port.slot {
            Slot::BuiltIn(BuiltIn::VertexIndex, _) => Cell::of(lane as u64),
            Slot::BuiltIn(BuiltIn::BaseVertex | BuiltIn::BaseInstance, _) => Cell::ZERO,
            Slot::BuiltIn(..) => any_input(style, port, 0),
            Slot::Location { .. } => any_input(style, port, lane as u32),
        })
    };
    machine.run(memory, VERTICES, |lane| (Identity::Vertex(lane as u32), false), input)
}

fn run_quad(machine: &mut Machine, memory: &mut Memory, style: &Style, quad: u32) -> Result<()> {
    let mut rng = style.generator("quads");
    let corner = QUAD_GRID.map(|count| (rng.u32(..count) + quad) % count * 2);
    let pixel = |lane: usize| [corner[0] + lane as u32 % 2, corner[1] + lane as u32 / 2];
    let input = |lane: usize, port: &Port| {
        let float = |number: f64| Cell::float(number, port.scalar.bits);
        Some(match port.slot {
            Slot::BuiltIn(BuiltIn::FragCoord, axis @ 0..2) => float(f64::from(pixel(lane)[axis as usize]) + 0.5),
            Slot::BuiltIn(BuiltIn::FragCoord | BuiltIn::SamplePosition, _) => {
                float(style.generator((port.slot, quad)).f64())
            }
            Slot::BuiltIn(BuiltIn::HelperInvocation, _) => Cell::truth(false),
            Slot::BuiltIn(BuiltIn::SampleMask, _) => Cell::of(1),
            _ if port.scalar.kind != ScalarKind::Float || port.interpolation == Interpolation::Flat => {
                any_input(style, port, quad)
            }
            _ => {
                let change = style.slope * style.float(&mut style.generator((port.slot, quad, lane)));
                float(any_input(style, port, quad).number(port.scalar.bits) + if lane == 0 { 0.0 } else { change })
            }
        })
    };
    machine.run(memory, 4, |lane| (Identity::Fragment(pixel(lane)), false), input)
}
