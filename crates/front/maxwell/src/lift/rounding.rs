//! Directed rounding of doubles and of conversions. The arithmetic of singles is in [`crate::rounding`].
//!
//! The host rounds to nearest. The sign of the error, which is found exactly, then says whether to step to the
//! neighbour. The error-free sums are Knuth's and Dekker's, and that of the fused multiply-add is Boldo and Muller's.

use relume_ir::{Flags, Inst, Op, Type, Value};

use super::Lifter;
use crate::decode::choices::Rounding;
use crate::request::Request;
use crate::rounding;

impl Lifter<'_> {
    /// A rounded sum and what it lacks.
    pub(super) fn exact_sum(&mut self, a: Value, b: Value) -> (Value, Value) {
        let sum = self.binary(Op::FAdd, a, b);
        let b_part = self.binary(Op::FSub, sum, a);
        let a_part = self.binary(Op::FSub, sum, b_part);
        let a_rest = self.binary(Op::FSub, a, a_part);
        let b_rest = self.binary(Op::FSub, b, b_part);
        (sum, self.binary(Op::FAdd, a_rest, b_rest))
    }

    /// What to add to the bits of a float that lies `error` below the exact result: -1, 0 or 1.
    pub(super) fn step(&mut self, mode: Rounding, is_negative: Value, error: Value) -> Value {
        let [is_short, is_over] = [Op::FOrdGreaterThan, Op::FOrdLessThan].map(|op| self.compare_with(op, error, 0));
        let (condition, if_negative, if_positive) = match mode {
            Rounding::Rn => return self.u32(0),
            Rounding::Rp => (is_short, -1, 1),
            Rounding::Rm => (is_over, 1, -1),
            Rounding::Rz => (self.select(is_negative, is_short, is_over), -1, -1),
        };
        let [if_negative, if_positive, stay] = [if_negative, if_positive, 0].map(|step: i32| self.u32(step as u32));
        let step = self.select(is_negative, if_negative, if_positive);
        self.select(condition, step, stay)
    }

    /// Rounds `nearest + error` in a direction.
    pub(super) fn redirect(&mut self, mode: Rounding, nearest: Value, error: Value) -> Value {
        let is_double = self.ty(nearest) == Type::F64;
        let [low, high] = if is_double { self.halves(nearest) } else { [self.bitcast(Type::U32, nearest); 2] };
        let is_negative = self.compare_with(Op::SLessThan, high, 0);
        let step = self.step(mode, is_negative, error);
        if !is_double {
            let bits = self.add(low, step);
            return self.bitcast(Type::F32, bits);
        }
        let words = self.add_signed([low, high], step);
        self.join(Type::F64, words)
    }

    /// Adds a signed word to a pair.
    pub(super) fn add_signed(&mut self, [low, high]: [Value; 2], addend: Value) -> [Value; 2] {
        let (low, carry) = self.add_with_carry(low, addend);
        let sign = self.bit_field(addend, 31, 1, true);
        let high = self.add(high, sign);
        [low, self.add(high, carry)]
    }

    /// Drivers cancel a narrowing against a widening unless they are told not to.
    pub(super) fn precise_conversion(&mut self, ty: Type, value: Value) -> Value {
        let inst = Inst { location: self.location, ..Inst::new(Op::FConvert, ty) };
        self.append(inst.with_flags(Flags::PRECISE), &[value], &[])
    }

    /// Rounds a double to an `f32` in a direction.
    pub(super) fn narrow(&mut self, mode: Rounding, wide: Value) -> Value {
        let nearest = self.precise_conversion(Type::F32, wide);
        let widened = self.precise_conversion(Type::F64, nearest);
        let error = self.binary(Op::FSub, wide, widened);
        self.redirect(mode, nearest, error)
    }

    /// `a * b + c`, rounded in a direction.
    pub(super) fn directed_fma(&mut self, mode: Rounding, [a, b]: [Value; 2], c: Option<Value>) -> Value {
        if self.ty(a) == Type::F32 {
            let Some(c) = c else { return self.request(Request::Product(mode), Type::F32, &[a, b]) };
            return rounding::multiply_add(self, mode, [a, b], Some(c));
        }
        if mode == Rounding::Rm {
            // This also gives an exact zero its sign.
            let a = self.unary(Op::FNegate, a);
            let c = c.map(|c| self.unary(Op::FNegate, c));
            let negated = self.directed_fma(Rounding::Rp, [a, b], c);
            return self.unary(Op::FNegate, negated);
        }

        let product = self.binary(Op::FMul, a, b);
        let negated = self.unary(Op::FNegate, product);
        let product_rest = self.emit(Op::Fma, Type::F64, &[a, b, negated]);
        let Some(c) = c else { return self.redirect(mode, product, product_rest) };
        let nearest = self.emit(Op::Fma, Type::F64, &[a, b, c]);
        let (small, smallest) = self.exact_sum(c, product_rest);
        let (large, large_rest) = self.exact_sum(product, small);
        let difference = self.binary(Op::FSub, large, nearest);
        let partial = self.binary(Op::FAdd, difference, large_rest);
        let error = self.binary(Op::FAdd, partial, smallest);
        self.redirect(mode, nearest, error)
    }
}
