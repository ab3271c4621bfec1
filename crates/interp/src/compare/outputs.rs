//! What a trial left behind, and the search for a difference in it.

use relume_ir::{Op, Scalar, ScalarKind};
use relume_plan::{BlockId, BlockRange};

use crate::cell::{Cell, quiet_nan};
use crate::machine::{Identity, Invocation};
use crate::memory::{Mark, Memory};
use crate::program::{Action, Program};

pub(super) struct Observed {
    pub memory: Memory,
    pub shaded: Vec<Shaded>,
}

/// A vertex or a fragment.
pub(super) struct Shaded {
    identity: Identity,
    is_discarded: bool,
    /// In the order of the program's ports.
    outputs: Vec<Cell>,
}

impl Shaded {
    pub fn of(program: &Program, invocation: &Invocation) -> Self {
        let outputs = program.outputs.iter().map(|port| invocation.cells[port.cell as usize]).collect();
        Self { identity: invocation.identity, is_discarded: invocation.is_helper, outputs }
    }
}

/// Holds what the second program did against the reference.
#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub programs: [&'a Program<'a>; 2],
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
        let outputs = shaded.iter().filter(|shaded| !shaded.is_discarded).flat_map(|shaded| &shaded.outputs);
        let mut steps = self.programs[0].steps.iter();
        let may_discard =
            steps.any(|step| matches!(step.action, Action::Kill) || step.op == Op::DemoteToHelperInvocation);
        (written + outputs.filter(|cell| cell.is_defined()).count() + if may_discard { shaded.len() } else { 0 }) as u64
    }

    pub fn first_difference(&self, found: &Observed) -> Option<String> {
        self.in_outputs(found).or_else(|| (0..found.memory.blocks.len()).find_map(|block| self.in_block(found, block)))
    }

    fn in_outputs(&self, found: &Observed) -> Option<String> {
        let [reference, other] = self.programs;
        let positions: rustc_hash::FxHashMap<_, _> =
            other.outputs.iter().zip(0..).map(|(port, at)| (port.slot, at)).collect();
        for (index, (expected, found)) in self.expected.shaded.iter().zip(&found.shaded).enumerate() {
            let (reversed, identity) =
                (self.reversed.map_or(expected, |reversed| &reversed.shaded[index]), expected.identity);
            if expected.is_discarded != found.is_discarded && expected.is_discarded == reversed.is_discarded {
                let [is, was] = [found, expected].map(|shaded| if shaded.is_discarded { "discarded" } else { "kept" });
                return Some(format!("{identity} is {is} instead of {was}"));
            }
            if expected.is_discarded || reversed.is_discarded {
                continue;
            }
            for (at, port) in reference.outputs.iter().enumerate() {
                let cell =
                    positions.get(&port.slot).map_or(Cell::undefined(port.variable), |&at: &usize| found.outputs[at]);
                if let Some(values) = self.contrast(port.scalar, expected.outputs[at], reversed.outputs[at], cell) {
                    return Some(match reference.module.name_of(port.variable) {
                        "" => format!("the output at {} of {identity} {values}", port.slot),
                        name => format!("`{}` ({}) of {identity} {values}", name.escape_debug(), port.slot),
                    });
                }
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
        let bits = expected.get().filter(|_| expected == reversed)?;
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

fn show(scalar: Scalar, bits: u64) -> String {
    match scalar.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Int => format!("{} ({bits:#x})", scalar.signed(bits)),
        ScalarKind::Float if scalar.bits == 64 => format!("{:?}", f64::from_bits(bits)),
        ScalarKind::Float => format!("{:?}", Cell::of(bits).number(scalar.bits) as f32),
    }
}
