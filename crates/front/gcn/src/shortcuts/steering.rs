//! Which masks may go on to decide which lanes are active. This only says what is worth following closely.

use crate::decode::Instruction;
use crate::decode::operand::{EXEC, ZERO};
use crate::program::{MaskBranch, Program};

/// How often the search goes round the loops.
const MAX_ROUNDS: usize = 16;

/// A set of pairs of scalar registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Pairs(u64);

impl Pairs {
    pub fn of(operand: u32) -> Self {
        Self(if operand < ZERO { 1 << (operand / 2) } else { 0 })
    }

    /// The pairs that an instruction writes, or writes into.
    pub fn written_by(inst: &Instruction) -> Self {
        Self(inst.written_pairs().fold(0, |pairs, pair| pairs | Self::of(pair).0))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn contains(self, operand: u32) -> bool {
        self.0 & Self::of(operand).0 != 0
    }

    /// The first register of each.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        let sets = std::iter::successors(Some(self.0), |&rest| Some(rest & rest.wrapping_sub(1)));
        sets.take_while(|&rest| rest != 0).map(|rest| 2 * rest.trailing_zeros())
    }

    /// The pairs that steer before an instruction, if these do after it.
    fn before(mut self, inst: &Instruction) -> Self {
        if !inst.writes_scalars() {
            return self;
        }
        let written = Self::written_by(inst);
        let steers = self.meets(written);
        self.0 &= !written.0;
        if steers {
            for source in inst.mask_sources().into_iter().flatten() {
                self.0 |= Self::of(source).0;
            }
        }
        Self(self.0 | Self::of(EXEC).0)
    }
}

pub struct Steering {
    at_starts: Vec<Pairs>,
    at_ends: Vec<Pairs>,
    after: Vec<Pairs>,
}

impl Steering {
    pub fn of(program: &Program) -> Self {
        // The mask of the live pixels steers too, even if EXEC is narrowed without it.
        let live_pixels = |run: usize| match program.mask_branch(run) {
            Some(MaskBranch { pair, if_none, .. }) if program.only_kills(if_none, pair) => pair,
            _ => EXEC,
        };
        let at_end = |run| Pairs(Pairs::of(EXEC).0 | Pairs::of(live_pixels(run)).0);
        let at_ends: Vec<Pairs> = (0..program.runs.len()).map(at_end).collect();
        let after = vec![Pairs::default(); program.instructions.len()];
        let mut steering = Self { at_starts: at_ends.clone(), at_ends, after };
        for _ in 0..MAX_ROUNDS {
            let mut has_changed = false;
            for &run in program.order.iter().rev() {
                has_changed |= steering.visit(program, run);
            }
            if !has_changed {
                break;
            }
        }
        steering
    }

    /// Tells whether the start of the run has changed.
    fn visit(&mut self, program: &Program, run: usize) -> bool {
        for successor in program.runs[run].successors() {
            self.at_ends[run].0 |= self.at_starts[successor].0;
        }
        let mut pairs = self.at_ends[run];
        for index in program.runs[run].instructions.clone().rev() {
            self.after[index] = pairs;
            pairs = pairs.before(&program.instructions[index]);
        }
        std::mem::replace(&mut self.at_starts[run], pairs) != pairs
    }

    pub fn at_start(&self, run: usize) -> Pairs {
        self.at_starts[run]
    }

    pub fn at_end(&self, run: usize) -> Pairs {
        self.at_ends[run]
    }

    pub fn after(&self, instruction: usize) -> Pairs {
        self.after[instruction]
    }
}
