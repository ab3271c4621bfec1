//! What a trial left behind, and the search for a difference in it.

use relume_ir::spirv::ExecutionModel;
use relume_ir::{Op, Scalar, ScalarKind};
use relume_plan::{BlockId, BlockRange};
use rustc_hash::FxHashMap;

use super::numbers::Style;
use super::stages::any_input;
use crate::cell::{Cell, quiet_nan};
use crate::machine::{Event, Identity, Machine};
use crate::memory::{Mark, Memory};
use crate::program::{Action, Port, Program, Slot, Step};

pub(super) struct Observed {
    pub memory: Memory,
    pub shaded: Vec<Shaded>,
}

/// What one invocation handed to the rest of the pipeline.
pub(super) struct Shaded {
    identity: Identity,
    is_discarded: bool,
    /// In the order of the program's ports, or none at all.
    outputs: Vec<Cell>,
    events: Vec<Event>,
}

impl Shaded {
    /// The outputs of a workgroup go to its first invocation. Those of some stages count only in their events.
    pub fn all(machine: &Machine) -> Vec<Self> {
        let ports = &machine.program.outputs;
        let are_shared = ports.iter().any(|port| port.is_shared);
        let are_events =
            matches!(machine.program.entry.model, ExecutionModel::Geometry | ExecutionModel::IntersectionKHR);
        let shaded = machine.group().iter().enumerate().map(|(lane, invocation)| {
            let has_outputs = !are_events && !invocation.is_helper && (lane == 0 || !are_shared);
            let ports = if has_outputs { ports.as_slice() } else { &[] };
            let outputs = ports.iter().map(|port| machine.output(invocation, port)).collect();
            Self {
                identity: invocation.identity,
                is_discarded: invocation.is_helper,
                outputs,
                events: invocation.events.clone(),
            }
        });
        shaded.collect()
    }
}

/// Where the second program has each output among its ports.
type Positions = FxHashMap<(Slot, Option<u32>), usize>;

/// Holds what the second program did against the reference.
#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub programs: [&'a Program<'a>; 2],
    pub style: &'a Style<'a>,
    pub expected: &'a Observed,
    /// What the reference does when its invocations take their turns backward. What that changes is not compared.
    pub reversed: Option<&'a Observed>,
    pub tolerance: f64,
}

impl Judge<'_> {
    /// The number of outputs that are compared.
    pub fn count(&self) -> u64 {
        let Observed { memory, shaded } = self.expected;
        let marks = (0..memory.blocks.len()).flat_map(|block| memory.marks(block)).flatten();
        let written = marks.filter(|mark| mark.position == 0 && mark.culprit.is_none()).count();
        let outputs = shaded.iter().flat_map(|shaded| &shaded.outputs).filter(|cell| cell.is_defined()).count();
        let events: usize = shaded.iter().map(|shaded| shaded.events.len()).sum();
        let discards = |step: &Step| matches!(step.action, Action::Kill) || step.op == Op::DemoteToHelperInvocation;
        let fates = if self.programs[0].steps.iter().any(discards) { shaded.len() } else { 0 };
        (written + outputs + events + fates) as u64
    }

    pub fn first_difference(&self, found: &Observed) -> Option<String> {
        self.in_outputs(found).or_else(|| (0..found.memory.blocks.len()).find_map(|block| self.in_block(found, block)))
    }

    fn in_outputs(&self, found: &Observed) -> Option<String> {
        let positions =
            self.programs[1].outputs.iter().zip(0..).map(|(port, at)| ((port.slot, port.element), at)).collect();
        let reversed = &self.reversed.unwrap_or(self.expected).shaded;
        let invocations = self.expected.shaded.iter().zip(reversed).zip(&found.shaded);
        (0..).zip(invocations).find_map(|(lane, ((expected, reversed), found))| {
            let identity = expected.identity;
            if expected.is_discarded != found.is_discarded && expected.is_discarded == reversed.is_discarded {
                let [is, was] = [found, expected].map(|shaded| if shaded.is_discarded { "discarded" } else { "kept" });
                return Some(format!("{identity} is {is} instead of {was}"));
            }
            let in_ports =
                self.in_ports(&positions, lane, [expected, reversed, found].map(|shaded| &shaded.outputs[..]));
            let in_ports = in_ports.map(|(output, values)| format!("{output} of {identity} {values}"));
            self.in_events(&positions, lane, [expected, reversed, found]).or(in_ports)
        })
    }

    /// The name of the first output that differs, and its values.
    fn in_ports(
        &self,
        positions: &Positions,
        lane: u32,
        [expected, reversed, found]: [&[Cell]; 3],
    ) -> Option<(String, String)> {
        self.programs[0].outputs.iter().zip(expected).zip(reversed).find_map(|((port, &expected), &reversed)| {
            let cell = match positions.get(&(port.slot, port.element)) {
                Some(&at) => *found.get(at)?,
                // A payload that the shader does not touch stays as it came.
                None if matches!(port.slot, Slot::Payload(_)) && !port.is_shared => any_input(self.style, port, lane),
                None => Cell::undefined(port.variable),
            };
            self.contrast(port.scalar, expected, reversed, cell).map(|values| (self.name_of(port), values))
        })
    }

    fn name_of(&self, port: &Port) -> String {
        let place = port.element.map_or(port.slot.to_string(), |element| format!("element {element}, {}", port.slot));
        match self.programs[0].module.name_of(port.variable) {
            "" => format!("the output ({place})"),
            name => format!("`{}` ({place})", name.escape_debug()),
        }
    }

    fn in_events(&self, positions: &Positions, lane: u32, [expected, reversed, found]: [&Shaded; 3]) -> Option<String> {
        let identity = expected.identity;
        for index in 0..expected.events.len().max(found.events.len()) {
            let events = [expected, reversed, found].map(|shaded| shaded.events.get(index));
            let ops = events.map(|event| event.map_or("its end", |event| event.op.name()));
            if ops[0] != ops[2] {
                // Where the first program disagrees with itself, there is nothing to hold the second to.
                if ops[0] != ops[1] {
                    return None;
                }
                return Some(format!("event {index} of {identity} is {} instead of {}", ops[2], ops[0]));
            }
            let [expected, reversed, found] = [events[0]?, events[1]?, events[2]?];
            let mut operands = expected.operands.iter().zip(&reversed.operands).zip(&found.operands).enumerate();
            let in_operands = operands.find_map(|(at, ((&(scalar, expected), reversed), found))| {
                self.contrast(scalar, expected, reversed.1, found.1).map(|values| (format!("scalar {at}"), values))
            });
            let in_ports =
                || self.in_ports(positions, lane, [expected, reversed, found].map(|event| &event.outputs[..]));
            if let Some((what, values)) = in_operands.or_else(in_ports) {
                return Some(format!("{what} of event {index} ({}) of {identity} {values}", ops[0]));
            }
        }
        None
    }

    fn in_block(&self, found: &Observed, block: usize) -> Option<String> {
        let content = &self.expected.memory.blocks[block];
        let range = BlockRange { block: BlockId(block), offset: 0, size: content.bytes.len() as u64 };
        // What either program wrote, in the types in which it did.
        [self.expected, found].into_iter().find_map(|writer| {
            let marks = writer.memory.marks(block);
            (0..marks.len()).find_map(|offset| {
                let mark = marks[offset]?;
                let (start, scalar) = whole_scalar(marks, offset, mark)?;
                let observed = [self.expected, self.reversed.unwrap_or(self.expected), found];
                let [expected, reversed, cell] = observed.map(|each| each.memory.read(range, start as u64, scalar));
                let values = self.contrast(scalar, expected?, reversed?, cell?)?;
                let identity = writer.memory.writers.as_ref()?[mark.writer as usize];
                Some(format!("byte {start} of {}, written by {identity}, {values}", content.name))
            })
        })
    }

    /// Both values in words, if they disagree and the expected one is reliable.
    fn contrast(&self, scalar: Scalar, expected: Cell, reversed: Cell, found: Cell) -> Option<String> {
        if expected != reversed {
            return None;
        }
        let bits = expected.get()?;
        if found.get().is_some_and(|found| self.agree(scalar, bits, found)) {
            return None;
        }
        let found = found.get().map_or("undefined".to_owned(), |found| show(scalar, found));
        Some(format!("is {found} instead of {}", show(scalar, bits)))
    }

    fn agree(&self, scalar: Scalar, expected: u64, found: u64) -> bool {
        if expected == found || scalar.bits < 16 {
            return expected == found;
        }
        let [a, b] = [expected, found].map(|bits| Cell::of(bits).number(scalar.bits));
        if scalar.kind != ScalarKind::Float {
            // A float that is stored as an integer may have lost or kept the sign and payload of its NaN.
            let is_computed = |bits: u64| bits & !scalar.sign_bit() == quiet_nan(scalar.bits);
            return a.is_nan() && b.is_nan() && (is_computed(expected) || is_computed(found));
        }
        let is_close = self.tolerance > 0.0 && a.is_finite() && (a - b).abs() <= self.tolerance * a.abs().max(1.0);
        is_close || (a.is_nan() && b.is_nan())
    }
}

/// The scalar to compare for a written byte: the whole at its first byte, or the byte alone if a later write has
/// replaced the first.
fn whole_scalar(marks: &[Option<Mark>], offset: usize, mark: Mark) -> Option<(usize, Scalar)> {
    let first = offset.checked_sub(mark.position.into()).and_then(|start| marks[start]);
    match first {
        _ if mark.position == 0 => Some((offset, mark.scalar)),
        Some(first) if first.position == 0 && first.scalar == mark.scalar => None,
        _ => Some((offset, Scalar { kind: ScalarKind::Int, bits: 8 })),
    }
}

pub(super) fn show(scalar: Scalar, bits: u64) -> String {
    match scalar.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Int => format!("{} ({bits:#x})", scalar.signed(bits)),
        ScalarKind::Float if scalar.bits == 64 => format!("{:?}", f64::from_bits(bits)),
        ScalarKind::Float => format!("{:?}", Cell::of(bits).number(scalar.bits) as f32),
    }
}
