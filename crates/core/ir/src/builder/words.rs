//! Builder methods for guest code, which computes with booleans, 32-bit words and pairs of words.

use super::Builder;
use crate::{Op, Type, Value};

/// A value, or a number that stands for a `u32` or `f32` constant.
pub trait Operand: Copy {
    /// The value.
    fn value(self, builder: &mut Builder) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Builder) -> Value {
        self
    }
}

impl Operand for u32 {
    fn value(self, builder: &mut Builder) -> Value {
        builder.u32(self)
    }
}

impl Operand for f32 {
    fn value(self, builder: &mut Builder) -> Value {
        builder.f32(self)
    }
}

impl Builder<'_> {
    /// The sum of two integers.
    pub fn add(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.binary(Op::IAdd, a, b)
    }

    /// `a & b`.
    pub fn and(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.binary(Op::BitwiseAnd, a, b)
    }

    /// `a | b`.
    pub fn or(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.binary(Op::BitwiseOr, a, b)
    }

    /// `a << count`, for a count below the width.
    pub fn shl(&mut self, a: impl Operand, count: impl Operand) -> Value {
        self.binary(Op::ShiftLeftLogical, a, count)
    }

    /// `a >> count` with zeros shifted in, for a count below the width.
    pub fn shr(&mut self, a: impl Operand, count: impl Operand) -> Value {
        self.binary(Op::ShiftRightLogical, a, count)
    }

    /// A shift whose count wraps at the width of the operand.
    pub fn wrapping_shift(&mut self, op: Op, a: Value, count: Value) -> Value {
        let mask = self.types.shape(self.ty(a)).map_or(0, |shape| u64::from(shape.scalar.bits) - 1);
        let limit = self.values.operands_of(count, Op::BitwiseAnd).and_then(|[_, limit]| self.values.bits(limit));
        let is_masked = limit.is_some_and(|limit| limit <= mask);
        let count = if is_masked { count } else { self.binary_with(Op::BitwiseAnd, count, mask) };
        self.binary(op, a, count)
    }

    /// The bits `low..low + width` of a word, which lie inside it, extended with zeros or with their sign.
    pub fn bit_field(&mut self, word: Value, low: impl Operand, width: u32, is_signed: bool) -> Value {
        let low = low.value(self);
        let is_constant = self.values.is_constant(word);
        match self.values.bits(low).map(|low| low as u32) {
            _ if width == 0 => self.u32(0),
            _ if width == u32::BITS => word,
            Some(low) if !is_signed && low + width == u32::BITS => self.shr(word, low),
            Some(low) if !is_signed && (low == 0 || is_constant) => {
                let shifted = self.shr(word, low);
                self.and(shifted, (1 << width) - 1)
            }
            Some(low) if is_signed && (low + width == u32::BITS || is_constant) => {
                let top = self.shl(word, u32::BITS - low - width);
                self.binary(Op::ShiftRightArithmetic, top, u32::BITS - width)
            }
            _ => {
                let ids = [word, low, self.u32(width)];
                self.emit(if is_signed { Op::BitFieldSExtract } else { Op::BitFieldUExtract }, Type::U32, &ids)
            }
        }
    }

    /// `!a`.
    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Op::LogicalNot, a)
    }

    /// `a && b`.
    pub fn both(&mut self, a: Value, b: Value) -> Value {
        match (self.values.bits(a), self.values.bits(b)) {
            (Some(0), _) | (_, Some(1)) => a,
            (Some(_), _) | (_, Some(_)) => b,
            _ => self.binary(Op::LogicalAnd, a, b),
        }
    }

    /// `a || b`.
    pub fn either(&mut self, a: Value, b: Value) -> Value {
        match (self.values.bits(a), self.values.bits(b)) {
            (Some(1), _) | (_, Some(0)) => a,
            (Some(_), _) | (_, Some(_)) => b,
            _ => self.binary(Op::LogicalOr, a, b),
        }
    }

    /// The low and the high word of a 64-bit scalar.
    pub fn halves(&mut self, wide: Value) -> [Value; 2] {
        if let Some(bits) = self.values.bits(wide) {
            return [bits as u32, (bits >> 32) as u32].map(|word| self.u32(word));
        }
        let ty = self.types.vector(Type::U32, 2);
        let pair = self.bitcast(ty, wide);
        [0, 1].map(|index| self.extract(pair, index))
    }

    /// The 64-bit scalar of a type that has these words, the low one first.
    pub fn join(&mut self, ty: Type, words: [Value; 2]) -> Value {
        if let [Some(low), Some(high)] = words.map(|word| self.values.bits(word)) {
            return self.constant(ty, high << 32 | low);
        }
        let pair = self.vector(&words);
        self.bitcast(ty, pair)
    }

    /// `a + b + carry` for `IAdd` or `a - b - carry` for `ISub`, and the boolean carry or borrow out of it.
    pub fn with_carry(&mut self, op: Op, a: Value, b: Value, carry: Option<Value>) -> (Value, Value) {
        let result = self.binary(op, a, b);
        let (smaller, larger) = if op == Op::IAdd { (result, a) } else { (a, b) };
        let carry_out = self.compare(Op::ULessThan, smaller, larger);
        let Some(carry) = carry else { return (result, carry_out) };
        let one = self.select(carry, 1, 0);
        let (result, second) = self.with_carry(op, result, one, None);
        (result, self.either(carry_out, second))
    }

    /// The sum of two 64-bit numbers, word by word.
    pub fn add_wide(&mut self, a: [Value; 2], b: [Value; 2]) -> [Value; 2] {
        let (low, carry) = self.with_carry(Op::IAdd, a[0], b[0], None);
        let high = self.add(a[1], b[1]);
        let one = self.select(carry, 1, 0);
        [low, self.add(high, one)]
    }

    /// The two members of the result of `UMulExtended`, `SMulExtended`, `IAddCarry` or `ISubBorrow`, low first.
    pub fn extended(&mut self, op: Op, a: Value, b: Value) -> [Value; 2] {
        let member = self.ty(a);
        let ty = self.types.pair([member; 2]);
        let pair = self.emit(op, ty, &[a, b]);
        [0, 1].map(|index| self.extract(pair, index))
    }

    /// The high word of the product of two words.
    pub fn high_product(&mut self, a: Value, b: Value, is_signed: bool) -> Value {
        let (op, ty) = if is_signed { (Op::SMulExtended, Type::I32) } else { (Op::UMulExtended, Type::U32) };
        let [a, b] = [a, b].map(|factor| self.bitcast(ty, factor));
        let [_, high] = self.extended(op, a, b);
        self.bitcast(Type::U32, high)
    }

    /// The word that holds two `f32` as halves, the first in its low bits.
    pub fn pack_halves(&mut self, numbers: [Value; 2]) -> Value {
        let pair = self.vector(&numbers);
        self.emit(Op::PackHalf2x16, Type::U32, &[pair])
    }

    /// The two halves in a word, each as an `f32`.
    pub fn unpack_halves(&mut self, word: Value) -> [Value; 2] {
        let ty = self.types.vector(Type::F32, 2);
        let pair = self.emit(Op::UnpackHalf2x16, ty, &[word]);
        [0, 1].map(|index| self.extract(pair, index))
    }

    /// The half in the low bits of a word, as an `f32`.
    pub fn unpack_half(&mut self, word: Value) -> Value {
        self.unpack_halves(word)[0]
    }
}
