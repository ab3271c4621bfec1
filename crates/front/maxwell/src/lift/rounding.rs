//! Directed rounding of conversions. That of arithmetic is in [`crate::rounding`].
//!
//! The host rounds to nearest. The sign of the error, which is found exactly, then says whether to step to the
//! neighbour.

use relume_ir::{Flags, Inst, Op, Type, Value, ValueList};

use super::Lifter;
use crate::decode::choices::Rounding;
use crate::request::Request;

impl Lifter<'_> {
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

    /// `a * b`, or `a * b + c`, rounded in a direction.
    pub(super) fn directed_fma(&mut self, mode: Rounding, [a, b]: [Value; 2], c: Option<Value>) -> Value {
        let operands = ValueList::from_iter([a, b].into_iter().chain(c));
        self.request(Request::Directed(mode), self.ty(a), &operands)
    }

    /// Rounds a double to the odd one of the `f32` around it, so that rounding that to a half is right in any mode.
    pub(super) fn narrow_to_odd(&mut self, wide: Value) -> Value {
        let toward_zero = self.narrow(Rounding::Rz, wide);
        let widened = self.precise_conversion(Type::F64, toward_zero);
        let is_inexact = self.compare(Op::FOrdNotEqual, widened, wide);
        let bits = self.bitcast(Type::U32, toward_zero);
        // A device may flush a denormal, and the least normal number is as far below every half.
        let exponent = self.and(bits, f32::INFINITY.to_bits());
        let is_tiny = self.compare_with(Op::IEqual, exponent, 0);
        let mark = self.select(is_tiny, f32::MIN_POSITIVE.to_bits(), 1);
        let mark = self.select(is_inexact, mark, 0);
        let odd = self.or(bits, mark);
        self.bitcast(Type::F32, odd)
    }
}
