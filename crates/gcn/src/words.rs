//! Shorthands for building operations on 32-bit words and on booleans.

use relume_ir::{Builder, Edge, Op, Type, Value};

/// A value, or a number that stands for a constant.
pub trait Operand: Copy {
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

/// The methods that lifting and binding add to the builder.
pub trait Words<'a> {
    fn builder(&mut self) -> &mut Builder<'a>;

    fn op(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        use Op::*;
        let builder = self.builder();
        let (a, b) = (a.value(builder), b.value(builder));
        match (op, builder.values.bits(a), builder.values.bits(b)) {
            (IAdd | ISub | BitwiseOr | ShiftLeftLogical | ShiftRightLogical, _, Some(0)) | (IMul, _, Some(1)) => a,
            (IAdd | BitwiseOr, Some(0), _) => b,
            _ => builder.binary(op, a, b),
        }
    }

    fn add(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Op::IAdd, a, b)
    }

    fn and(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Op::BitwiseAnd, a, b)
    }

    fn or(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Op::BitwiseOr, a, b)
    }

    fn shl(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Op::ShiftLeftLogical, a, b)
    }

    fn shr(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Op::ShiftRightLogical, a, b)
    }

    /// A shift whose count wraps at the width of the operand.
    fn shift(&mut self, op: Op, a: Value, count: Value) -> Value {
        let width: u32 = if self.builder().ty(a) == Type::U64 { 64 } else { 32 };
        let count = self.and(count, width - 1);
        self.op(op, a, count)
    }

    fn test(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let builder = self.builder();
        let (a, b) = (a.value(builder), b.value(builder));
        builder.emit(op, Type::BOOL, &[a, b])
    }

    fn choose(&mut self, condition: Value, if_true: impl Operand, if_false: impl Operand) -> Value {
        let builder = self.builder();
        let (if_true, if_false) = (if_true.value(builder), if_false.value(builder));
        match builder.values.bits(condition) {
            Some(truth) => [if_false, if_true][truth as usize],
            None => {
                let if_false = builder.bitcast(builder.ty(if_true), if_false);
                builder.select(condition, if_true, if_false)
            }
        }
    }

    /// The bits `offset..offset + width` of a word, which lie inside it.
    fn bits_of(&mut self, word: Value, offset: impl Operand, width: u32, is_signed: bool) -> Value {
        let builder = self.builder();
        let (offset, count) = (offset.value(builder), builder.u32(width));
        match builder.values.bits(offset) {
            _ if width == 32 => word,
            Some(0) if !is_signed => self.and(word, (1 << width) - 1),
            _ if is_signed => builder.emit(Op::BitFieldSExtract, Type::U32, &[word, offset, count]),
            _ => builder.emit(Op::BitFieldUExtract, Type::U32, &[word, offset, count]),
        }
    }

    /// The low and the high word of a 64-bit value.
    fn halves(&mut self, value: Value) -> [Value; 2] {
        let builder = self.builder();
        if let Some(bits) = builder.values.bits(value) {
            return [bits as u32, (bits >> 32) as u32].map(|word| builder.u32(word));
        }
        let ty = builder.types.vector(Type::U32, 2);
        let pair = builder.bitcast(ty, value);
        [0, 1].map(|index| builder.extract(pair, index))
    }

    /// The 64-bit value of a type that has these words.
    fn join(&mut self, ty: Type, words: [Value; 2]) -> Value {
        let builder = self.builder();
        if let [Some(low), Some(high)] = words.map(|word| builder.values.bits(word)) {
            return builder.constant(ty, high << 32 | low);
        }
        let pair = builder.vector(&words);
        builder.bitcast(ty, pair)
    }

    /// `a + b + carry` or `a - b - carry`, and the carry or borrow out of it.
    fn with_carry(&mut self, op: Op, a: Value, b: Value, carry: Option<Value>) -> (Value, Value) {
        let result = self.op(op, a, b);
        let (smaller, larger) = if op == Op::IAdd { (result, a) } else { (a, b) };
        let carry_out = self.test(Op::ULessThan, smaller, larger);
        let Some(carry) = carry else { return (result, carry_out) };
        let one = self.choose(carry, 1, 0);
        let (result, second) = self.with_carry(op, result, one, None);
        (result, self.either(carry_out, second))
    }

    /// The sum of two 64-bit numbers, word by word.
    fn add_wide(&mut self, a: [Value; 2], b: [Value; 2]) -> [Value; 2] {
        let (low, carry) = self.with_carry(Op::IAdd, a[0], b[0], None);
        let (high, one) = (self.add(a[1], b[1]), self.choose(carry, 1, 0));
        [low, self.add(high, one)]
    }

    fn both(&mut self, a: Value, b: Value) -> Value {
        let builder = self.builder();
        match (builder.values.bits(a), builder.values.bits(b)) {
            (Some(0), _) | (_, Some(1)) => a,
            (Some(_), _) | (_, Some(_)) => b,
            _ => builder.binary(Op::LogicalAnd, a, b),
        }
    }

    fn either(&mut self, a: Value, b: Value) -> Value {
        let builder = self.builder();
        match (builder.values.bits(a), builder.values.bits(b)) {
            (Some(1), _) | (_, Some(0)) => a,
            (Some(_), _) | (_, Some(_)) => b,
            _ => builder.binary(Op::LogicalOr, a, b),
        }
    }

    fn not(&mut self, a: Value) -> Value {
        self.builder().unary(Op::LogicalNot, a)
    }

    /// Runs `body` only where a condition holds. Elsewhere the result, of type `ty`, is zero.
    fn only_if<E>(
        &mut self,
        condition: Value,
        ty: Type,
        body: impl FnOnce(&mut Builder<'a>) -> Result<Option<Value>, E>,
    ) -> Result<Option<Value>, E> {
        let builder = self.builder();
        if builder.values.bits(condition) == Some(1) {
            return body(builder);
        }
        let (arm, join) = (builder.add_block(), builder.add_block());
        let zero = (ty != Type::VOID).then(|| builder.zero(ty));
        builder.branch(condition, arm, Edge::with(join, zero.as_slice()));
        builder.block = arm;
        let result = body(builder)?.filter(|_| zero.is_some());
        builder.jump(Edge::with(join, result.as_slice()));
        builder.block = join;
        Ok(zero.map(|_| builder.add_parameter(join, ty)))
    }

    /// The float that the low 16 bits of a word hold.
    fn half_to_float(&mut self, word: Value) -> Value {
        let builder = self.builder();
        let ty = builder.types.vector(Type::F32, 2);
        let pair = builder.emit(Op::UnpackHalf2x16, ty, &[word]);
        builder.extract(pair, 0)
    }

    /// A float clamped to a range. NaN gives zero.
    fn clamp_float(&mut self, number: Value, low: f32, high: f32) -> Value {
        let builder = self.builder();
        let bounds = [builder.f32(low), builder.f32(high)];
        let clamped = builder.emit(Op::NClamp, Type::F32, &[number, bounds[0], bounds[1]]);
        if low == 0.0 {
            return clamped;
        }
        let is_nan = builder.emit(Op::IsNan, Type::BOOL, &[number]);
        self.choose(is_nan, 0.0, clamped)
    }
}

impl<'a> Words<'a> for Builder<'a> {
    fn builder(&mut self) -> &mut Builder<'a> {
        self
    }
}
