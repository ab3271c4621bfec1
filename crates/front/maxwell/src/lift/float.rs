//! Arithmetic on `f32` and `f64`.

use relume_ir::{Op, PrivateOp, Type, Value};

use super::Lifter;
use super::denormals::Sign;
use crate::decode::Field as F;
use crate::decode::choices::{Flush, Function, Rounding, Scale};
use crate::request::Private;

impl Lifter<'_> {
    /// Applies the modifiers of the operand `F::A`, `F::B` or `F::C`.
    pub(super) fn modified(&mut self, operand: F, value: Value) -> Value {
        let (is_absolute, is_negated) = match operand {
            F::A => (self.inst.is(F::AbsA), self.inst.is(F::NegA)),
            F::B => (self.inst.is(F::AbsB), self.inst.is(F::NegB)),
            _ => (false, self.inst.is(F::NegC)),
        };
        let value = self.unary_if(is_absolute, Op::FAbs, value);
        self.unary_if(is_negated, Op::FNegate, value)
    }

    pub(super) fn word_operand(&mut self, operand: F) -> Value {
        match operand {
            F::A => self.a(),
            F::B => self.b(),
            _ => self.c(),
        }
    }

    pub(super) fn float_operand(&mut self, ty: Type, operand: F) -> Value {
        let value = if ty == Type::F64 {
            let words = self.wide(operand);
            self.join(ty, words)
        } else {
            let word = self.word_operand(operand);
            let number = self.bitcast(ty, word);
            self.flushed(number)
        };
        self.modified(operand, value)
    }

    /// Whether the instruction takes denormals as zero, and gives none.
    pub(super) fn flushes(&self) -> bool {
        self.inst.is(F::Ftz) || self.inst.is(F::Fmz)
    }

    fn flushed(&mut self, number: Value) -> Value {
        if self.flushes() { self.without_denormal(number, Sign::Kept) } else { number }
    }

    pub(super) fn saturated(&mut self, value: Value) -> Value {
        self.unary_if(self.inst.is(F::Sat), Op::Saturate, value)
    }

    /// A NaN sets both the zero and the sign flag.
    pub(super) fn set_float_flags(&mut self, result: Value) {
        if self.inst.is(F::Cc) {
            let [zero, sign] = [Op::FUnordEqual, Op::FUnordLessThan].map(|op| self.compare_with(op, result, 0));
            self.set_flags(zero, sign);
        }
    }

    /// Writes the destination, saturated and with flags if the instruction asks for that.
    pub(super) fn set_float(&mut self, result: Value) {
        let result = self.flushed(result);
        let result = self.saturated(result);
        self.set_float_flags(result);
        if self.ty(result) == Type::F64 {
            let words = self.halves(result);
            self.set_run(F::D, &words);
        } else {
            self.set_d(result);
        }
    }

    fn directed_mode(&self) -> Option<Rounding> {
        match self.inst.choice(F::Rnd) {
            Rounding::Rn => None,
            mode => Some(mode),
        }
    }

    pub(super) fn has_legacy_zero(&self) -> bool {
        self.inst.choice::<Flush>(F::Fmz) == Flush::Fmz
    }

    /// With `.FMZ`, makes both factors zero if one is.
    pub(super) fn factors(&mut self, a: Value, b: Value) -> [Value; 2] {
        if !self.has_legacy_zero() {
            return [a, b];
        }
        let [a_is_zero, b_is_zero] = [a, b].map(|factor| self.compare_with(Op::FOrdEqual, factor, 0));
        let has_zero = self.either(a_is_zero, b_is_zero);
        let zero = self.builder.module.zero(self.builder.ty(a));
        [a, b].map(|factor| self.select(has_zero, zero, factor))
    }

    pub(super) fn fadd(&mut self, ty: Type) {
        let [a, b] = [F::A, F::B].map(|operand| self.float_operand(ty, operand));
        let sum = match self.directed_mode() {
            Some(mode) => {
                let one = self.float(ty, 1.0);
                self.directed_fma(mode, [a, one], Some(b))
            }
            None => self.absolute_value_in(a, b).unwrap_or_else(|| self.binary(Op::FAdd, a, b)),
        };
        self.set_float(sum);
    }

    /// Compilers take an absolute value by adding it to zero.
    fn absolute_value_in(&self, a: Value, b: Value) -> Option<Value> {
        let is_move = !self.flushes() && self.values.bits(a) == Some(0) && self.values.op(b) == Op::FAbs;
        if is_move { Some(b) } else { None }
    }

    pub(super) fn fmul(&mut self, ty: Type) {
        let [a, b] = [F::A, F::B].map(|operand| self.float_operand(ty, operand));
        let scale = match self.inst.choice(F::Scale) {
            Scale::None => None,
            Scale::D2 => Some(0.5),
            Scale::D4 => Some(0.25),
            Scale::D8 => Some(0.125),
            Scale::M2 => Some(2.0),
            Scale::M4 => Some(4.0),
            Scale::M8 => Some(8.0),
        };
        // A scale that grows comes last, so that it overflows only if the result does.
        let (before, after) = match scale {
            Some(2.0..) if self.directed_mode().is_none() => (None, scale),
            _ => (scale, None),
        };
        let a = self.scaled(a, before);
        let product = match self.directed_mode() {
            Some(mode) => {
                let factors = self.factors(a, b);
                self.directed_fma(mode, factors, None)
            }
            None if self.has_legacy_zero() => self.binary(Op::FMulLegacy, a, b),
            None => self.binary(Op::FMul, a, b),
        };
        let product = self.scaled(product, after);
        self.set_float(product);
    }

    fn scaled(&mut self, number: Value, scale: Option<f64>) -> Value {
        let Some(scale) = scale else { return number };
        let ty = self.ty(number);
        let scale = self.float(ty, scale);
        self.binary(Op::FMul, number, scale)
    }

    pub(super) fn ffma(&mut self, ty: Type) {
        let [a, b, c] = [F::A, F::B, F::C].map(|operand| self.float_operand(ty, operand));
        let [a, b] = self.factors(a, b);
        let result = match self.directed_mode() {
            Some(mode) => self.directed_fma(mode, [a, b], Some(c)),
            None => self.emit(Op::Fma, ty, &[a, b, c]),
        };
        self.set_float(result);
    }

    pub(super) fn fmnmx(&mut self, ty: Type) {
        let [a, b] = [F::A, F::B].map(|operand| self.float_operand(ty, operand));
        let result = self.min_or_max([Op::NMin, Op::NMax], a, b);
        self.set_float(result);
    }

    /// The slow path of a division is always right, so this asks for it wherever an operand is far from 1.
    pub(super) fn fchk(&mut self) {
        const BIAS: u32 = 127;
        const SAFE_EXPONENT: u32 = 48;
        let [a, b] = [self.a(), self.b()].map(|word| {
            let exponent = self.bit_field(word, 23, 8, false);
            let distance = self.binary_with(Op::ISub, exponent, (BIAS - SAFE_EXPONENT).into());
            self.compare_with(Op::UGreaterThan, distance, (2 * SAFE_EXPONENT).into())
        });
        let is_unsafe = self.either(a, b);
        self.set_predicate(self.inst.get(F::Pd), is_unsafe);
    }

    /// The reduced argument is private to `MUFU`, so it can stay as it is.
    pub(super) fn rro(&mut self) {
        let b = self.float_operand(Type::F32, F::B);
        self.set_d(b);
    }

    pub(super) fn mufu(&mut self) {
        let function = self.inst.choice(F::Func);
        let is_double = matches!(function, Function::Rcp64h | Function::Rsq64h);
        let a = if is_double {
            let words = [self.u32(0), self.a()];
            let a = self.join(Type::F64, words);
            self.modified(F::A, a)
        } else {
            self.float_operand(Type::F32, F::A)
        };
        // It takes and gives no denormal single, and has no bit to say so.
        let a = match function {
            Function::Cos | Function::Ex2 => a,
            Function::Lg2 => self.without_denormal(a, Sign::Lost),
            _ => self.without_denormal(a, Sign::Kept),
        };
        let result = match function {
            Function::Cos => self.unary(Op::Cos, a),
            Function::Sin => self.unary(Op::Sin, a),
            Function::Ex2 => self.unary(Op::Exp2, a),
            Function::Lg2 => self.unary(Op::Log2, a),
            Function::Sqrt => self.unary(Op::Sqrt, a),
            Function::Rsq | Function::Rsq64h => self.unary(Op::InverseSqrt, a),
            Function::Rcp | Function::Rcp64h => {
                let one = self.builder.module.float(self.builder.ty(a), 1.0);
                self.binary(Op::FDiv, one, a)
            }
        };
        // The reciprocal of a whole number is far from underflow.
        let is_whole = Private::RoundUp.matches(&self.values, self.values.uncast(a));
        let result = match function {
            Function::Ex2 => self.without_denormal(result, Sign::Lost),
            Function::Rcp if !is_whole => self.without_denormal(result, Sign::Kept),
            _ => result,
        };
        let result = self.saturated(result);
        let word = if is_double { self.halves(result)[1] } else { result };
        self.set_d(word);
    }
}
