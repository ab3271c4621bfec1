//! Conversions between floats and integers of all widths.

use relume_ir::{Error, Op, Result, Type, Value};
use relume_lift::floats::{exact_sum, round_to_half};

use super::Lifter;
use crate::decode::choices::{FloatType, IntegerType, Rounding};
use crate::decode::{Field as F, Form};
use crate::request::Request;
use crate::rounding::{Exact, Format};

impl IntegerType {
    fn bits(self) -> u32 {
        8 << (self as u32 & 3)
    }

    fn is_signed(self) -> bool {
        self as u32 >= IntegerType::S8 as u32
    }

    /// For a type of up to 32 bits.
    fn highest(self) -> u32 {
        u32::MAX >> (32 - self.bits() + u32::from(self.is_signed()))
    }
}

impl Lifter<'_> {
    /// Operand B. A half comes as an `f32`.
    fn float_source(&mut self) -> Value {
        match self.inst.choice(F::From) {
            FloatType::F64 => self.float_operand(Type::F64, F::B),
            FloatType::F32 => self.float_operand(Type::F32, F::B),
            FloatType::F16 => {
                let half = if self.inst.row.form == Form::Imm {
                    let word = self.builder.u32(self.inst.get(F::Fimm20) & 0xffff);
                    self.unpack_halves(word)[0]
                } else {
                    let word = self.b();
                    self.unpack_halves(word)[usize::from(self.inst.is(F::H1))]
                };
                self.modified(F::B, half)
            }
        }
    }

    fn whole_number(&mut self, value: Value) -> Value {
        let op = match self.inst.choice(F::Rnd) {
            Rounding::Rn => Op::RoundEven,
            Rounding::Rm => Op::Floor,
            Rounding::Rp => Op::Ceil,
            Rounding::Rz => Op::Trunc,
        };
        self.unary(op, value)
    }

    /// Writes an `f32` as a half.
    fn set_half(&mut self, mode: Rounding, value: Value) {
        let value = self.saturated(value);
        let zero = self.f32(0.0);
        self.set_float_flags(value);
        let nearest = round_to_half(self, value);
        let mut bits = self.pack_halves([nearest, zero]);
        if mode != Rounding::Rn {
            let error = self.binary(Op::FSub, value, nearest);
            let is_negative = self.compare_with(Op::UGreaterThan, bits, 0x7fff);
            let step = self.step(mode, is_negative, error);
            bits = self.add(bits, step);
        }
        self.set_d(bits);
    }

    pub(super) fn f2f(&mut self) {
        let mut value = self.float_source();
        let mut mode = self.inst.choice(F::Rnd);
        let to = self.inst.choice(F::To);
        if self.inst.is(F::Integral) {
            value = self.whole_number(value);
            mode = Rounding::Rn;
        }
        let value = match (self.ty(value), to) {
            (Type::F32, FloatType::F64) => self.precise_conversion(Type::F64, value),
            (Type::F32, _) | (_, FloatType::F64) => value,
            (_, FloatType::F16) => self.narrow_to_odd(value),
            _ if mode == Rounding::Rn => self.precise_conversion(Type::F32, value),
            _ => self.narrow(mode, value),
        };
        if to == FloatType::F16 { self.set_half(mode, value) } else { self.set_float(value) }
    }

    pub(super) fn f2i(&mut self) {
        let value = self.float_source();
        let to = self.inst.choice::<IntegerType>(F::To);
        let whole = self.whole_number(value);
        let op = if to.is_signed() { Op::ConvertFToSSat } else { Op::ConvertFToUSat };
        if to.bits() == 64 {
            let wide = self.emit(op, Type::U64, &[whole]);
            let top_bit = self.constant(Type::U64, 1 << 63);
            let wide = self.instead_of_nan(value, top_bit, wide);
            let words = self.halves(wide);
            if self.inst.is(F::Cc) {
                let zero = self.compare_with(Op::IEqual, wide, 0);
                let sign = self.compare_with(Op::SLessThan, wide, 0);
                self.set_flags(zero, sign);
            }
            return self.set_run(F::D, &words);
        }
        let word = self.emit(op, Type::U32, &[whole]);
        let mut word = self.clamp_to(to, word, to.is_signed());
        if self.ty(value) == Type::F64 {
            let top_bit = self.u32(if to.is_signed() { !to.highest() } else { 1 << (to.bits() - 1) });
            word = self.instead_of_nan(value, top_bit, word);
        }
        self.set_integer(word);
    }

    /// Only a conversion in which neither side has 64 bits turns a NaN into 0. Any other gives the top bit.
    fn instead_of_nan(&mut self, number: Value, top_bit: Value, integer: Value) -> Value {
        let is_nan = self.emit(Op::IsNan, Type::BOOL, &[number]);
        self.select(is_nan, top_bit, integer)
    }

    fn clamp_to(&mut self, to: IntegerType, word: Value, is_signed: bool) -> Value {
        let highest = u64::from(to.highest());
        match (is_signed, to) {
            (true, IntegerType::S32) | (false, IntegerType::U32) => word,
            (false, _) => self.binary_with(Op::UMin, word, highest),
            (true, _) => {
                let raised = self.binary_with(Op::SMax, word, if to.is_signed() { !highest } else { 0 });
                self.binary_with(Op::SMin, raised, highest.min(i32::MAX as u64))
            }
        }
    }

    /// Operand B of up to 32 bits, with its absolute value taken, and whether the word is still signed.
    fn integer_source(&mut self, from: IntegerType) -> (Value, bool) {
        let b = self.b();
        let low = (8 * self.inst.get(F::Byte)) & (32 - from.bits());
        let word = self.bit_field(b, low, from.bits(), from.is_signed());
        let is_absolute = self.inst.is(F::AbsB) && from.is_signed();
        (self.unary_if(is_absolute, Op::SAbs, word), from.is_signed() && !is_absolute)
    }

    pub(super) fn i2i(&mut self) -> Result<()> {
        let [from, to] = [F::From, F::To].map(|field| self.inst.choice::<IntegerType>(field));
        if from.bits() == 64 || to.bits() == 64 {
            return Err(Error::malformed("it has no 64-bit form"));
        }
        let (mut word, mut is_signed) = self.integer_source(from);
        let saturates = self.inst.is(F::Sat);
        if self.inst.is(F::NegB) && saturates && is_signed && !to.is_signed() {
            // Only a negative number has a negation above zero, and that may need all 32 bits.
            let negative = self.binary_with(Op::SMin, word, 0);
            word = self.unary(Op::SNegate, negative);
            is_signed = false;
        } else if self.inst.is(F::NegB) {
            if saturates {
                // The negation must not wrap.
                word = self.binary_with(
                    if is_signed { Op::SMax } else { Op::UMin },
                    word,
                    (1 << 31) + u64::from(is_signed),
                );
            }
            word = self.unary(Op::SNegate, word);
            is_signed = true;
        }
        let result = if saturates {
            self.clamp_to(to, word, is_signed)
        } else {
            self.bit_field(word, 0, to.bits(), to.is_signed())
        };
        self.set_integer(result);
        Ok(())
    }

    pub(super) fn i2f(&mut self) {
        let from = self.inst.choice::<IntegerType>(F::From);
        let to = self.inst.choice::<FloatType>(F::To);
        let ty = if to == FloatType::F64 { Type::F64 } else { Type::F32 };
        let is_negated = self.inst.is(F::NegB);
        // The negation comes after the conversion here, so up and down change places.
        let mode = match self.inst.choice(F::Rnd) {
            Rounding::Rm if is_negated => Rounding::Rp,
            Rounding::Rp if is_negated => Rounding::Rm,
            mode => mode,
        };
        let mut value = if from.bits() == 64 {
            self.convert_wide(ty, mode, from.is_signed())
        } else {
            self.convert_word(ty, mode, from)
        };
        if is_negated {
            let zero = self.zero(ty);
            value = self.binary(Op::FSub, zero, value);
        }
        if to == FloatType::F16 { self.set_half(self.inst.choice(F::Rnd), value) } else { self.set_float(value) }
    }

    fn convert(&mut self, ty: Type, integer: Value, is_signed: bool) -> Value {
        self.emit(if is_signed { Op::ConvertSToF } else { Op::ConvertUToF }, ty, &[integer])
    }

    fn convert_word(&mut self, ty: Type, mode: Rounding, from: IntegerType) -> Value {
        let (word, is_signed) = self.integer_source(from);
        if mode == Rounding::Rn || ty == Type::F64 || from.bits() < 32 {
            return self.convert(ty, word, is_signed);
        }
        if mode == Rounding::Rp && !is_signed {
            return self.request(Request::RoundUp, ty, &[word]);
        }
        // Each half converts exactly.
        let high = self.and(word, 0xffff_0000);
        let low = self.and(word, 0xffff);
        let high = self.convert(ty, high, is_signed);
        let low = self.convert(ty, low, false);
        let nearest = self.binary(Op::FAdd, high, low);
        let taken = self.binary(Op::FSub, nearest, high);
        let error = self.binary(Op::FSub, low, taken);
        self.redirect(mode, nearest, error)
    }

    fn convert_wide(&mut self, ty: Type, mode: Rounding, is_signed: bool) -> Value {
        let words = self.wide(F::B);
        let is_absolute = is_signed && self.inst.is(F::AbsB);
        let wide = self.join(Type::U64, words);
        let wide = self.unary_if(is_absolute, Op::SAbs, wide);
        let is_signed = is_signed && !is_absolute;
        if mode == Rounding::Rn {
            return self.convert(ty, wide, is_signed);
        }
        let [low, high] = self.halves(wide);
        if ty == Type::F32 {
            let is_negative = if is_signed { self.compare(Op::SLessThan, high, 0) } else { self.bool(false) };
            let magnitude = Format::SINGLE.negate_if(self, is_negative, [low, high]);
            let exponent = self.u32(0);
            return Format::SINGLE.round(self, mode, Exact { is_negative, magnitude, exponent });
        }
        let low = self.convert(Type::F64, low, false);
        let high = self.convert(Type::F64, high, is_signed);
        let weight = self.float(Type::F64, 2f64.powi(32));
        let high = self.binary(Op::FMul, high, weight);
        let (sum, rest) = exact_sum(self, high, low);
        self.redirect(mode, sum, rest)
    }
}
