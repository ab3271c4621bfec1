//! Addition and subtraction of the bytes or halves of general registers, done exactly in vector lanes of twice the width.

use relume_ir::{Op, Type, Value};
use relume_jit::bits::ones;

use super::Lifter32;
use crate::aarch32::operation::{Overflow, Parallel};
use crate::registers::GE;

impl Lifter32<'_, '_> {
    /// A vector whose first lanes are the parts of a word.
    pub(super) fn lanes_of_word(&mut self, word: Value, bits: u32) -> Value {
        let vector = self.scalar_to_vector(word);
        self.view(vector, bits)
    }

    /// The word of the low halves of the first lanes.
    fn word_of_lanes(&mut self, wide: Value) -> Value {
        let narrow = self.narrow(wide);
        self.element(narrow, Type::U32, 0)
    }

    pub(super) fn parallel(&mut self, kind: Parallel, overflow: Overflow, signed: bool, rd: u32, [rn, rm]: [u32; 2]) {
        let bits = if matches!(kind, Parallel::Add8 | Parallel::Sub8) { 8 } else { 16 };
        let first = self.r(rn);
        let mut second = self.r(rm);
        if matches!(kind, Parallel::Asx | Parallel::Sax) {
            second = self.rotate_right(second, 16);
        }
        let [a, b] = [first, second].map(|word| {
            let lanes = self.lanes_of_word(word, bits);
            self.widen(lanes, false, signed)
        });
        let (result, ge) = match kind {
            Parallel::Add8 | Parallel::Add16 => self.parallel_lanes(Op::IAdd, overflow, signed, bits, [a, b]),
            Parallel::Sub8 | Parallel::Sub16 => self.parallel_lanes(Op::ISub, overflow, signed, bits, [a, b]),
            Parallel::Asx | Parallel::Sax => {
                let sum = self.parallel_lanes(Op::IAdd, overflow, signed, bits, [a, b]);
                let difference = self.parallel_lanes(Op::ISub, overflow, signed, bits, [a, b]);
                let added_half = if kind == Parallel::Sax { ones(16) } else { !ones(16) };
                (self.merge(added_half, sum.0, difference.0), self.merge(added_half, sum.1, difference.1))
            }
        };
        if overflow == Overflow::Wraps {
            self.set_word(GE, ge);
        }
        self.set_r(rd, result);
    }

    /// Gives the result, and the mask of the flags GE.
    fn parallel_lanes(
        &mut self,
        op: Op,
        overflow: Overflow,
        signed: bool,
        bits: u32,
        [a, b]: [Value; 2],
    ) -> (Value, Value) {
        let exact = self.op(op, a, b);
        let result = match overflow {
            Overflow::Wraps => exact,
            Overflow::Halves => self.shift_right(exact, 1, true),
            Overflow::Saturates => {
                let highest = ones(bits - u32::from(signed));
                let raised = self.ir.binary_with(Op::SMax, exact, if signed { !highest } else { 0 });
                self.ir.binary_with(Op::SMin, raised, highest)
            }
        };
        // An unsigned sum tells its carry, and all others that they are not negative.
        let ty = self.ir.ty(exact);
        let below = self.ir.constant(ty, if op == Op::IAdd && !signed { ones(bits) } else { u64::MAX });
        let ge = self.comparison_mask(Op::SGreaterThan, exact, below);
        (self.word_of_lanes(result), self.word_of_lanes(ge))
    }
}
