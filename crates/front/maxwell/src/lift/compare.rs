//! Comparisons, predicates and tests of the flags.

use relume_ir::{Error, Op, Result, Type, Value};

use super::Lifter;
use super::registers::Flag;
use crate::decode::choices::{BoolOp, FlagTest, FloatTest, IntegerTest};
use crate::decode::{Field as F, Guard, PT};
use crate::walk::is_never_true;

const FLAGS: [Flag; 4] = [Flag::Zero, Flag::Sign, Flag::Carry, Flag::Overflow];

impl Lifter<'_> {
    pub(super) fn compare_integers(&mut self, is_signed: bool, a: Value, b: Value) -> Value {
        let [unsigned, signed] = match self.inst.choice(F::Cmp) {
            constant @ (IntegerTest::F | IntegerTest::T) => return self.bool(constant == IntegerTest::T),
            IntegerTest::Eq => [Op::IEqual; 2],
            IntegerTest::Ne => [Op::INotEqual; 2],
            IntegerTest::Lt => [Op::ULessThan, Op::SLessThan],
            IntegerTest::Le => [Op::ULessThanEqual, Op::SLessThanEqual],
            IntegerTest::Gt => [Op::UGreaterThan, Op::SGreaterThan],
            IntegerTest::Ge => [Op::UGreaterThanEqual, Op::SGreaterThanEqual],
        };
        self.compare(if is_signed { signed } else { unsigned }, a, b)
    }

    pub(super) fn compare_floats(&mut self, a: Value, b: Value) -> Value {
        use FloatTest::*;
        let op = match self.inst.choice(crate::decode::Field::Cmp) {
            constant @ (FloatTest::F | T) => return self.bool(constant == T),
            test @ (Num | Nan) => {
                let [a, b] = [a, b].map(|operand| self.emit(Op::IsNan, Type::BOOL, &[operand]));
                let is_unordered = self.either(a, b);
                return self.unary_if(test == Num, Op::LogicalNot, is_unordered);
            }
            Lt => Op::FOrdLessThan,
            Eq => Op::FOrdEqual,
            Le => Op::FOrdLessThanEqual,
            Gt => Op::FOrdGreaterThan,
            Ne => Op::FOrdNotEqual,
            Ge => Op::FOrdGreaterThanEqual,
            Ltu => Op::FUnordLessThan,
            Equ => Op::FUnordEqual,
            Leu => Op::FUnordLessThanEqual,
            Gtu => Op::FUnordGreaterThan,
            Neu => Op::FUnordNotEqual,
            Geu => Op::FUnordGreaterThanEqual,
        };
        self.compare(op, a, b)
    }

    pub(super) fn combine(&mut self, op: F, a: Value, b: Value) -> Value {
        match self.inst.choice(op) {
            BoolOp::And => self.both(a, b),
            BoolOp::Or => self.either(a, b),
            BoolOp::Xor => self.binary(Op::LogicalNotEqual, a, b),
        }
    }

    /// Combines a test with `ps`, and writes it to the register or the predicates of the instruction.
    pub(super) fn set_test(&mut self, test: Value) {
        let ps = self.ps();
        let truth = self.combine(F::Bop, test, ps);
        if self.inst.find(F::D).is_some() {
            let if_true = if self.inst.is(F::Bf) { 1f32.to_bits() } else { u32::MAX };
            let result = self.select(truth, if_true, 0);
            return self.set_integer(result);
        }
        self.set_predicate(self.inst.get(F::Pd), truth);
        if let Some(pq) = self.destination(F::Pq) {
            let opposite = self.not(test);
            let truth = self.combine(F::Bop, opposite, ps);
            self.set_predicate(pq, truth);
        }
    }

    pub(super) fn iset(&mut self) {
        let a = self.a();
        let b = self.b();
        let is_signed = self.inst.is(F::Signed);
        let test = if self.inst.is(F::X) {
            self.compare_high_words(is_signed, a, b)
        } else {
            self.compare_integers(is_signed, a, b)
        };
        self.set_test(test);
    }

    /// Finishes a comparison whose low words were subtracted into the flags.
    fn compare_high_words(&mut self, is_signed: bool, a: Value, b: Value) -> Value {
        let carry = self.flag(Flag::Carry);
        let was_zero = self.flag(Flag::Zero);
        let is_below = self.compare(if is_signed { Op::SLessThan } else { Op::ULessThan }, a, b);
        let is_level = self.compare(Op::IEqual, a, b);
        let borrows = self.compare_with(Op::IEqual, carry, 0);
        let less = self.select(is_level, borrows, is_below);
        let borrow = self.select(borrows, 1, 0);
        let lowered = self.binary(Op::ISub, a, borrow);
        let is_zero = self.compare(Op::IEqual, lowered, b);
        let equal = self.both(is_zero, was_zero);
        let test = self.inst.choice(F::Cmp);
        let truth = match test {
            IntegerTest::Lt | IntegerTest::Ge => less,
            IntegerTest::Eq | IntegerTest::Ne => equal,
            IntegerTest::Le | IntegerTest::Gt => self.either(less, equal),
            IntegerTest::F | IntegerTest::T => self.bool(false),
        };
        self.unary_if(test as u32 >= IntegerTest::Gt as u32, Op::LogicalNot, truth)
    }

    pub(super) fn icmp(&mut self) {
        let a = self.a();
        let b = self.b();
        let c = self.c();
        let zero = self.u32(0);
        let test = self.compare_integers(self.inst.is(F::Signed), c, zero);
        let result = self.select(test, a, b);
        self.set_d(result);
    }

    pub(super) fn fset(&mut self, ty: Type) {
        let [a, b] = [F::A, F::B].map(|operand| self.float_operand(ty, operand));
        let test = self.compare_floats(a, b);
        self.set_test(test);
    }

    pub(super) fn fcmp(&mut self) {
        let a = self.a();
        let b = self.b();
        let c = self.float_operand(Type::F32, F::C);
        let zero = self.f32(0.0);
        let test = self.compare_floats(c, zero);
        let result = self.select(test, a, b);
        self.set_d(result);
    }

    pub(super) fn pset(&mut self) {
        let a = self.predicate_in(F::Pa, F::PaNot);
        let b = self.predicate_in(F::Pb, F::PbNot);
        let test = self.combine(F::BopAb, a, b);
        self.set_test(test);
    }

    pub(super) fn cset(&mut self) -> Result<()> {
        let test = self.test_flags(self.inst.choice(F::Test))?;
        self.set_test(test);
        Ok(())
    }

    fn flag_truth(&mut self, flag: Flag) -> Value {
        let value = self.flag(flag);
        if matches!(flag, Flag::Carry) { self.compare_with(Op::INotEqual, value, 0) } else { value }
    }

    pub(super) fn test_flags(&mut self, test: FlagTest) -> Result<Value> {
        use FlagTest::*;
        if test == T || is_never_true(test) {
            return Ok(self.bool(test == T));
        }
        let [zero, sign, carry, overflow] = FLAGS.map(|flag| self.flag_truth(flag));
        let differs = |lifter: &mut Self, a, b| lifter.binary(Op::LogicalNotEqual, a, b);
        let not_zero = self.not(zero);
        let not_sign = self.not(sign);
        // Each test comes with its complement.
        let (truth, complement) = match test {
            Lt | Geu => {
                let is_negative = self.both(sign, not_zero);
                (differs(self, is_negative, overflow), Geu)
            }
            Eq | Neu => (self.both(not_sign, zero), Neu),
            Le | Gtu => {
                let is_special = self.either(zero, overflow);
                (differs(self, sign, is_special), Gtu)
            }
            Leu | Gt => {
                let is_less = differs(self, sign, overflow);
                (self.either(is_less, zero), Gt)
            }
            Equ | Ne => (zero, Ne),
            Ltu | Ge => (differs(self, sign, overflow), Ge),
            Nan | Num => (self.both(sign, zero), Num),
            Hs | Lo => (carry, Lo),
            Hi | Ls => (self.both(carry, not_zero), Ls),
            Sft | Sff => (sign, Sff),
            Oft | Off => (overflow, Off),
            Rle | Rgt => (self.either(sign, zero), Rgt),
            _ => return Err(Error::unsupported(format!("the test {test:?} of the clip state is not supported"))),
        };
        Ok(self.unary_if(test == complement, Op::LogicalNot, truth))
    }

    /// The bits that P2R and R2P can move.
    fn movable_bits(&self) -> std::ops::Range<u32> {
        0..if self.inst.is(F::Flags) { FLAGS.len() as u32 } else { PT }
    }

    fn movable(&mut self, index: u32) -> Value {
        if self.inst.is(F::Flags) {
            return self.flag_truth(FLAGS[index as usize]);
        }
        self.predicate(Guard { predicate: index, is_negated: false })
    }

    pub(super) fn p2r(&mut self) {
        let a = self.a();
        let b = self.b();
        let low = 8 * self.inst.get(F::Byte);
        let mut bits = self.u32(0);
        for index in self.movable_bits() {
            let truth = self.movable(index);
            let bit = self.select(truth, 1 << (low + index), 0);
            bits = self.binary(Op::BitwiseOr, bits, bit);
        }
        let mask = self.and(b, 0xff);
        let mask = self.shl(mask, low);
        let moved = self.binary(Op::BitwiseAnd, bits, mask);
        let others = self.unary(Op::Not, mask);
        let kept = self.binary(Op::BitwiseAnd, a, others);
        let result = self.binary(Op::BitwiseOr, kept, moved);
        self.set_d(result);
    }

    pub(super) fn r2p(&mut self) {
        let a = self.a();
        let b = self.b();
        let low = 8 * self.inst.get(F::Byte);
        for index in self.movable_bits() {
            let [new, is_moved] = [(a, low + index), (b, index)].map(|(word, position)| {
                let bit = self.and(word, 1 << position);
                self.compare_with(Op::INotEqual, bit, 0)
            });
            let old = self.movable(index);
            let truth = self.select(is_moved, new, old);
            self.set_movable(index, truth);
        }
    }

    fn set_movable(&mut self, index: u32, truth: Value) {
        if !self.inst.is(F::Flags) {
            self.set_predicate(index, truth);
            return;
        }
        let flag = FLAGS[index as usize];
        let value = if matches!(flag, Flag::Carry) { self.select(truth, 1, 0) } else { truth };
        self.set_flag(flag, value);
    }
}
