//! Moves, sums and products of integers.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Op, Type, Value};

use super::Lifter;
use super::registers::Flag;
use crate::api::Stage;
use crate::decode::choices::{Half, SumShift, WidePart};
use crate::decode::{Field as F, Mnemonic};
use crate::request::{Request, Unknown};

/// An operand of the adder, and whether to subtract it.
type Term = (Value, bool);

impl Lifter<'_> {
    pub(super) fn mov(&mut self) {
        const WHOLE_QUAD: u32 = 0xf;
        let mut value = self.b();
        let lanes = self.inst.get(F::Quad);
        if lanes != WHOLE_QUAD {
            // Every subgroup holds whole quads.
            let lane = match self.stage() {
                Stage::Compute => self.lane(),
                _ => self.built_in(BuiltIn::SubgroupLocalInvocationId, 0),
            };
            let lane = self.and(lane, 3);
            let lanes = self.u32(lanes);
            let shifted = self.binary(Op::ShiftRightLogical, lanes, lane);
            let bit = self.and(shifted, 1);
            let [old] = self.run(F::D);
            let is_written = self.compare_with(Op::INotEqual, bit, 0);
            value = self.select(is_written, value, old);
        }
        self.set_d(value);
    }

    pub(super) fn sel(&mut self) {
        let condition = self.ps();
        let a = self.a();
        let b = self.b();
        let result = self.select(condition, a, b);
        self.set_d(result);
    }

    /// The low word of a sum, and its carry as a number.
    pub(super) fn add_with_carry(&mut self, a: Value, b: Value) -> (Value, Value) {
        let (sum, wraps) = self.with_carry(Op::IAdd, a, b, None);
        (sum, self.select(wraps, 1, 0))
    }

    /// The adder that most integer instructions share. It honours `.X`, `.CC` and `.SAT`.
    pub(super) fn adder(&mut self, (a, negates_a): Term, (b, negates_b): Term) -> Value {
        let is_extended = self.inst.is(F::X);
        // Both negations together mean "plus one". A single one is moved to the second term.
        let adds_one = negates_a && negates_b;
        let (a, b) = if negates_a && !adds_one { (b, a) } else { (a, b) };
        let subtracts = negates_a != negates_b;
        let carry_in = if is_extended {
            Some(self.flag(Flag::Carry))
        } else if adds_one {
            Some(self.u32(1))
        } else {
            None
        };
        let writes_flags = self.inst.is(F::Cc);
        let saturates = self.inst.is(F::Sat);
        let needs_overflow = saturates || writes_flags && self.traits.reads_all_flags;
        let addend = self.unary_if(subtracts && (is_extended || needs_overflow), Op::Not, b);
        let (sum, carry) = match carry_in {
            Some(carry_in) => self.add_three(a, addend, carry_in, writes_flags),
            None if subtracts => self.subtract(a, b, writes_flags),
            None if writes_flags => {
                let (sum, carry) = self.add_with_carry(a, b);
                (sum, Some(carry))
            }
            None => (self.add(a, b), None),
        };
        let overflow = if needs_overflow { Some(self.overflows(a, addend, sum)) } else { None };
        if let Some(carry) = carry {
            self.set_sum_flags(sum, carry, overflow);
        }
        match overflow {
            Some(overflow) if saturates => {
                // A sum overflows in the direction of its terms' sign.
                let sign = self.shr(a, 31);
                let bound = self.add(sign, i32::MAX as u32);
                self.select(overflow, bound, sum)
            }
            _ => sum,
        }
    }

    /// The sum of two words and a carry, and the next carry if it is wanted.
    fn add_three(&mut self, a: Value, b: Value, carry_in: Value, wants_carry: bool) -> (Value, Option<Value>) {
        if !wants_carry {
            let partial = self.add(a, b);
            return (self.add(partial, carry_in), None);
        }
        let (partial, first_carry) = self.add_with_carry(a, b);
        let (sum, second_carry) = self.add_with_carry(partial, carry_in);
        (sum, Some(self.add(first_carry, second_carry)))
    }

    /// The difference, and its carry if it is wanted. That is 1 where it does not borrow.
    fn subtract(&mut self, a: Value, b: Value, wants_carry: bool) -> (Value, Option<Value>) {
        if !wants_carry {
            return (self.binary(Op::ISub, a, b), None);
        }
        let no_borrow = self.compare(Op::UGreaterThanEqual, a, b);
        (self.binary(Op::ISub, a, b), Some(self.select(no_borrow, 1, 0)))
    }

    fn overflows(&mut self, a: Value, b: Value, sum: Value) -> Value {
        let [from_a, from_b] = [a, b].map(|operand| self.binary(Op::BitwiseXor, operand, sum));
        let from_both = self.binary(Op::BitwiseAnd, from_a, from_b);
        self.compare_with(Op::SLessThan, from_both, 0)
    }

    fn set_sum_flags(&mut self, sum: Value, carry: Value, overflow: Option<Value>) {
        if let Some(overflow) = overflow {
            self.set_integer_flags(sum);
            self.set_flag(Flag::Overflow, overflow);
        }
        self.set_flag(Flag::Carry, carry);
    }

    /// IADD, ISCADD and LEA.
    pub(super) fn iadd(&mut self) {
        let a = self.a();
        let b = self.b();
        let shift = self.inst.get(F::Shift);
        let scaled = if self.inst.mnemonic() == Mnemonic::LEA_HI {
            let high = self.c();
            let count = self.u32(shift);
            self.funnel_left([a, high], count)
        } else {
            self.shl(a, shift)
        };
        let sum = self.adder((scaled, self.inst.is(F::NegA)), (b, self.inst.is(F::NegB)));
        if let Some(pd) = self.destination(F::Pd) {
            // It says whether the sum is outside the shared window, which `LD` and `ST` can also see from the address.
            let unknown = self.request(Request::Unknown(Unknown::Route), Type::BOOL, &[]);
            let by_address = self.bool(true);
            self.set_predicate_and_route(pd, unknown, by_address);
        }
        self.set_d(sum);
    }

    pub(super) fn iadd3(&mut self) {
        let operands = [(self.a(), F::HalfA, F::NegA), (self.b(), F::HalfB, F::NegB), (self.c(), F::HalfC, F::NegC)];
        let [a, b, c] = operands.map(|(word, half, neg)| match self.inst.choice(half) {
            Half::Whole => (word, self.inst.is(neg)),
            half => (self.half_of(word, half == Half::H1, false), self.inst.is(neg)),
        });
        let shift: SumShift = self.inst.choice(F::Shift);
        if shift == SumShift::None && !self.inst.is(F::Cc) && !self.inst.is(F::X) {
            let [a, b, c] = [a, b, c].map(|(word, is_negated)| self.unary_if(is_negated, Op::SNegate, word));
            let partial = self.add(a, b);
            let sum = self.add(partial, c);
            self.set_d(sum);
        } else {
            let sum = self.sum_of_three([a, b, c], shift);
            self.set_d(sum);
        }
    }

    /// `IADD3` in full: the sum of the first two may be shifted, and the carry is a number up to 2.
    fn sum_of_three(&mut self, [a, b, c]: [Term; 3], shift: SumShift) -> Value {
        let mut sum = self.u32(0);
        let mut carry = self.u32(0);
        for term in [a, b] {
            self.accumulate(&mut sum, &mut carry, term);
        }
        match shift {
            SumShift::None => {}
            SumShift::Ls => {
                sum = self.shl(sum, 16);
                carry = self.u32(0);
            }
            SumShift::Rs => {
                let low = self.shr(sum, 16);
                let high = self.shl(carry, 16);
                sum = self.or(low, high);
                carry = self.u32(0);
            }
        }
        let partial = sum;
        self.accumulate(&mut sum, &mut carry, c);
        if self.inst.is(F::X) {
            let carry_in = self.flag(Flag::Carry);
            self.accumulate(&mut sum, &mut carry, (carry_in, false));
        }
        if self.inst.is(F::Cc) {
            let (last, is_negated) = c;
            let addend = self.unary_if(is_negated, Op::Not, last);
            let overflow = if self.traits.reads_all_flags { Some(self.overflows(partial, addend, sum)) } else { None };
            self.set_sum_flags(sum, carry, overflow);
        }
        sum
    }

    /// Negation is the complement plus 1. With `.X`, that 1 came in with the low word.
    fn accumulate(&mut self, sum: &mut Value, carry: &mut Value, (word, is_negated): Term) {
        let one = if is_negated && !self.inst.is(F::X) { Some(self.u32(1)) } else { None };
        for addend in std::iter::once(self.unary_if(is_negated, Op::Not, word)).chain(one) {
            if self.values.bits(*sum) == Some(0) {
                *sum = addend;
            } else {
                let (next, wrapped) = self.add_with_carry(*sum, addend);
                *sum = next;
                *carry = self.add(*carry, wrapped);
            }
        }
    }

    /// The high word of a product, of which each factor has its own sign.
    pub(super) fn mixed_high_product(&mut self, [a, b]: [Value; 2], are_signed: [bool; 2]) -> Value {
        let high = self.high_product(a, b, are_signed == [true; 2]);
        let (signed, unsigned) = match are_signed {
            [true, false] => (a, b),
            [false, true] => (b, a),
            _ => return high,
        };
        let sign = self.binary(Op::ShiftRightArithmetic, signed, 31);
        let excess = self.and(sign, unsigned);
        self.binary(Op::ISub, high, excess)
    }

    /// IMUL and IMAD.
    pub(super) fn imad(&mut self) {
        let inst = self.inst;
        let a = self.a();
        let b = self.b();
        let product = if inst.is(F::Hi) {
            self.mixed_high_product([a, b], [inst.is(F::SignedA), inst.is(F::SignedB)])
        } else {
            self.binary(Op::IMul, a, b)
        };
        if matches!(inst.mnemonic(), Mnemonic::IMUL | Mnemonic::IMUL32I) {
            return self.set_integer(product);
        }
        let c = self.c();
        let sum = self.adder((product, inst.is(F::NegAb)), (c, inst.is(F::NegC)));
        self.set_d(sum);
    }

    pub(super) fn half_of(&mut self, word: Value, is_high: bool, is_signed: bool) -> Value {
        self.bit_field(word, if is_high { 16 } else { 0 }, 16, is_signed)
    }

    /// Picks the first of two operations where `ps` holds, and else the second.
    pub(super) fn min_or_max(&mut self, [min, max]: [Op; 2], a: Value, b: Value) -> Value {
        let wants_min = self.ps();
        match self.values.bits(wants_min) {
            Some(truth) => self.binary(if truth != 0 { min } else { max }, a, b),
            None => {
                let min = self.binary(min, a, b);
                let max = self.binary(max, a, b);
                self.select(wants_min, min, max)
            }
        }
    }

    /// Between the words of a wide operation, the zero flag says that nothing is decided, and the sign that A won.
    pub(super) fn imnmx(&mut self) {
        let a = self.a();
        let b = self.b();
        let part = self.inst.choice::<WidePart>(F::Part);
        let ops = if self.inst.is(F::Signed) { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
        let own = self.min_or_max(ops, a, b);
        if part == WidePart::None {
            return self.set_integer(own);
        }
        let mut result = own;
        let mut is_open = self.compare(Op::IEqual, a, b);
        let mut takes_a = self.compare(Op::IEqual, own, a);
        if part != WidePart::Xhi {
            let was_open = self.flag(Flag::Zero);
            let took_a = self.flag(Flag::Sign);
            is_open = self.both(was_open, is_open);
            takes_a = self.select(was_open, takes_a, took_a);
            result = self.select(takes_a, a, b);
        }
        if self.inst.is(F::Cc) {
            self.set_flags(is_open, takes_a);
        }
        self.set_d(result);
    }
}
