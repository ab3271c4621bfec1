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

/// One thing as each of the three runs of a trial left it.
#[derive(Clone, Copy)]
struct Sides<T> {
    expected: T,
    /// From the reference with its invocations in the opposite order.
    reversed: T,
    /// From the second program.
    found: T,
}

impl<T> Sides<T> {
    fn map<U>(self, part: impl Fn(T) -> U) -> Sides<U> {
        Sides { expected: part(self.expected), reversed: part(self.reversed), found: part(self.found) }
    }

    /// Where the reference disagrees with itself, there is nothing to hold the second program to.
    fn is_reliable(&self) -> bool
    where
        T: PartialEq,
    {
        self.expected == self.reversed
    }
}

impl<T> Sides<Option<T>> {
    fn all(self) -> Option<Sides<T>> {
        Some(Sides { expected: self.expected?, reversed: self.reversed?, found: self.found? })
    }
}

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
        let keys = self.programs[1].outputs.iter().map(|port| (port.slot, port.element));
        let positions = keys.zip(0..).collect();
        let reversed = self.reversed.unwrap_or(self.expected);
        let invocations = self.expected.shaded.iter().zip(&reversed.shaded).zip(&found.shaded);
        (0..).zip(invocations).find_map(|(lane, ((expected, reversed), found))| {
            self.in_invocation(&positions, lane, Sides { expected, reversed, found })
        })
    }

    fn in_invocation(&self, positions: &Positions, lane: u32, shaded: Sides<&Shaded>) -> Option<String> {
        let identity = shaded.expected.identity;
        let fate = shaded.map(|shaded| if shaded.is_discarded { "discarded" } else { "kept" });
        if fate.is_reliable() && fate.found != fate.expected {
            return Some(format!("{identity} is {} instead of {}", fate.found, fate.expected));
        }
        if let Some(difference) = self.in_events(positions, lane, shaded) {
            return Some(difference);
        }
        let (output, values) = self.in_ports(positions, lane, shaded.map(|shaded| &shaded.outputs[..]))?;
        Some(format!("{output} of {identity} {values}"))
    }

    /// The name of the first output that differs, and its values.
    fn in_ports(&self, positions: &Positions, lane: u32, outputs: Sides<&[Cell]>) -> Option<(String, String)> {
        let ports = self.programs[0].outputs.iter();
        ports.zip(outputs.expected).zip(outputs.reversed).find_map(|((port, &expected), &reversed)| {
            let found = match positions.get(&(port.slot, port.element)) {
                Some(&position) => *outputs.found.get(position)?,
                // A payload that the shader does not touch stays as it came.
                None if matches!(port.slot, Slot::Payload(_)) && !port.is_shared => any_input(self.style, port, lane),
                None => Cell::undefined(port.variable),
            };
            let values = self.contrast(port.scalar, Sides { expected, reversed, found })?;
            Some((self.name_of(port), values))
        })
    }

    fn name_of(&self, port: &Port) -> String {
        let place = port.element.map_or(port.slot.to_string(), |element| format!("element {element}, {}", port.slot));
        match self.programs[0].module.name_of(port.variable) {
            "" => format!("the output ({place})"),
            name => format!("`{}` ({place})", name.escape_debug()),
        }
    }

    fn in_events(&self, positions: &Positions, lane: u32, shaded: Sides<&Shaded>) -> Option<String> {
        let identity = shaded.expected.identity;
        for index in 0..shaded.expected.events.len().max(shaded.found.events.len()) {
            let events = shaded.map(|shaded| shaded.events.get(index));
            let op = events.map(|event| event.map_or("its end", |event| event.op.name()));
            if op.found != op.expected {
                let difference = format!("event {index} of {identity} is {} instead of {}", op.found, op.expected);
                return if op.is_reliable() { Some(difference) } else { None };
            }
            let events = events.all()?;
            let outputs = events.map(|event| &event.outputs[..]);
            if let Some((what, values)) = self.in_operands(events).or_else(|| self.in_ports(positions, lane, outputs)) {
                return Some(format!("{what} of event {index} ({}) of {identity} {values}", op.expected));
            }
        }
        None
    }

    /// The name of the first operand of an event that differs, and its values.
    fn in_operands(&self, events: Sides<&Event>) -> Option<(String, String)> {
        (0..events.expected.operands.len()).find_map(|position| {
            let operands = events.map(|event| event.operands.get(position)).all()?;
            let values = self.contrast(operands.expected.0, operands.map(|&(_, cell)| cell))?;
            Some((format!("scalar {position}"), values))
        })
    }

    /// Looks at what either program wrote, in the types in which it did.
    fn in_block(&self, found: &Observed, block: usize) -> Option<String> {
        let content = &self.expected.memory.blocks[block];
        let range = BlockRange { block: BlockId(block), offset: 0, size: content.bytes.len() as u64 };
        let observed = Sides { expected: self.expected, reversed: self.reversed.unwrap_or(self.expected), found };
        [self.expected, found].into_iter().find_map(|writer| {
            let marks = writer.memory.marks(block);
            (0..marks.len()).find_map(|offset| {
                let mark = marks[offset]?;
                let scalar = scalar_at(marks, offset, mark)?;
                let cells = observed.map(|side| side.memory.read(range, offset as u64, scalar)).all()?;
                let values = self.contrast(scalar, cells)?;
                let identity = writer.memory.writers.as_ref()?[mark.writer as usize];
                Some(format!("byte {offset} of {}, written by {identity}, {values}", content.name))
            })
        })
    }

    /// Both values in words, if they disagree and the expected one is reliable.
    fn contrast(&self, scalar: Scalar, cells: Sides<Cell>) -> Option<String> {
        if !cells.is_reliable() {
            return None;
        }
        let expected = cells.expected.get()?;
        let found = match cells.found.get() {
            Some(found) if self.agree(scalar, expected, found) => return None,
            Some(found) => show(scalar, found),
            None => "undefined".to_owned(),
        };
        Some(format!("is {found} instead of {}", show(scalar, expected)))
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
fn scalar_at(marks: &[Option<Mark>], offset: usize, mark: Mark) -> Option<Scalar> {
    if mark.position == 0 {
        return Some(mark.scalar);
    }
    let first = offset.checked_sub(mark.position.into()).and_then(|start| marks[start]);
    let is_intact = first.is_some_and(|first| first.position == 0 && first.scalar == mark.scalar);
    if is_intact { None } else { Some(Scalar { kind: ScalarKind::Int, bits: 8 }) }
}

pub(super) fn show(scalar: Scalar, bits: u64) -> String {
    match scalar.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Int => format!("{} ({bits:#x})", scalar.signed(bits)),
        ScalarKind::Float if scalar.bits == 64 => format!("{:?}", f64::from_bits(bits)),
        ScalarKind::Float => format!("{:?}", Cell::of(bits).number(scalar.bits) as f32),
    }
}
