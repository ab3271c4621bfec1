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

/// The invocations of one trial. Workgroups are run until they have as many together.
const INVOCATIONS: u32 = 8;
/// The size of the dispatch that they are taken from.
const WORKGROUPS: [u32; 3] = [4, 3, 2];

const QUADS: u32 = 3;
/// The size of a launch of rays.
const LAUNCH: [u64; 3] = [20, 12, 1];
/// Quads lie within the made-up textures, which shaders often index by `FragCoord`.
const QUAD_GRID: [u32; 2] = [10, 6];

/// Adds the steps that it takes to `steps`, even if it stops.
pub(super) fn observe(machine: &mut Machine, inputs: &Inputs, style: &Style, steps: &mut u64) -> Result<Observed> {
    machine.bindings = Bindings::new(machine.program, &inputs.plan);
    machine.bindings.wraps = true;
    let mut observed = Observed { memory: Memory::new(&inputs.plan), shaded: Vec::new() };
    observed.memory.writers = Some(Vec::new());
    observed.memory.stray = inputs.stray;
    machine.scene = Some(style.generator("scene").u64(..));
    let model = machine.program.entry.model;
    let groups = match model {
        ExecutionModel::Fragment => QUADS,
        ExecutionModel::GLCompute => INVOCATIONS.div_ceil(machine.program.workgroup_size.iter().product()),
        _ => 1,
    };
    for turn in 0..groups {
        let group = if machine.is_reversed { groups - 1 - turn } else { turn };
        let memory = &mut observed.memory;
        let outcome = match model {
            ExecutionModel::Fragment => run_quad(machine, memory, style, group),
            ExecutionModel::GLCompute | ExecutionModel::TaskEXT | ExecutionModel::MeshEXT => {
                run_workgroup(machine, memory, workgroup_id(style, group), WORKGROUPS, |port| {
                    Some(any_input(style, port, 0))
                })
            }
            _ => run_batch(machine, memory, style),
        };
        *steps += machine.steps;
        outcome?;
        let place = if machine.is_reversed { 0 } else { observed.shaded.len() };
        observed.shaded.splice(place..place, Shaded::all(machine));
    }
    Ok(observed)
}

/// Most trials start with the first workgroup, which is the likeliest to pass a shader's test of its bounds.
fn workgroup_id(style: &Style, group: u32) -> [u32; 3] {
    let [width, height, depth] = WORKGROUPS;
    let mut rng = style.generator("workgroup");
    let index = group + if rng.bool() { 0 } else { *rng.choice(&[1, width, width + 1, width * height]).unwrap_or(&0) };
    [index % width, index / width % height, index / (width * height) % depth]
}

/// An input that is the same for all who pass the same `owner`.
pub(super) fn any_input(style: &Style, port: &Port, owner: u32) -> Cell {
    let rng = &mut style.generator((port.slot, port.element, owner));
    Cell::of(match port.slot {
        Slot::BuiltIn(..) if port.scalar.kind == ScalarKind::Int => rng.u64(..3),
        _ => style.scalar(rng, port.scalar, port.is_signed),
    })
}

/// Runs invocations that have no place in a grid: vertices, the invocations of a patch or a primitive, or rays.
fn run_batch(machine: &mut Machine, memory: &mut Memory, style: &Style) -> Result<()> {
    let model = machine.program.entry.model;
    let is_patch = model == ExecutionModel::TessellationControl;
    let input = |lane: usize, port: &Port| {
        Some(match port.slot {
            Slot::BuiltIn(BuiltIn::VertexIndex | BuiltIn::InvocationId, _) => Cell::of(lane as u64),
            Slot::BuiltIn(BuiltIn::BaseVertex | BuiltIn::BaseInstance, _) => Cell::ZERO,
            Slot::BuiltIn(BuiltIn::LaunchSizeKHR, axis) => Cell::of(*LAUNCH.get(axis as usize)?),
            Slot::BuiltIn(BuiltIn::LaunchIdKHR, axis) => {
                Cell::of((style.generator(port.slot).u32(..) as u64 + lane as u64) % LAUNCH.get(axis as usize)?)
            }
            Slot::BuiltIn(..) if port.scalar.kind == ScalarKind::Int => any_input(style, port, 0),
            _ => any_input(style, port, if is_patch { 0 } else { lane as u32 }),
        })
    };
    let identity = if model == ExecutionModel::Vertex { Identity::Vertex } else { Identity::Numbered };
    let count = if is_patch { machine.program.workgroup_size[0] } else { INVOCATIONS };
    machine.run(memory, count as usize, |lane| (identity(lane as u32), false), input)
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
