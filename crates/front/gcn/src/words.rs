//! Shorthands for building operations on 32-bit words and on booleans.

use relume_ir::{Builder, Edge, Op, Operand, Type, Value};

/// The methods that lifting and binding add to the builder.
pub trait Words<'a> {
    fn builder(&mut self) -> &mut Builder<'a>;

    /// A select whose arms may be a `u32` and an `f32`. It has the type of the first.
    fn choose(&mut self, condition: Value, if_true: impl Operand, if_false: impl Operand) -> Value {
        let builder = self.builder();
        let if_true = if_true.value(builder);
        let if_false = if_false.value(builder);
        match builder.values.bits(condition) {
            Some(truth) => [if_false, if_true][truth as usize],
            None => {
                let if_false = builder.bitcast(builder.ty(if_true), if_false);
                builder.select(condition, if_true, if_false)
            }
        }
    }

    /// `!a`, where two negations cancel.
    fn opposite(&mut self, a: Value) -> Value {
        let builder = self.builder();
        builder.values.operands_of(a, Op::LogicalNot).map_or_else(|| builder.not(a), |[negated]| negated)
    }

    /// `a != b` for booleans.
    fn differ(&mut self, a: Value, b: Value) -> Value {
        let builder = self.builder();
        match (builder.values.bits(a), builder.values.bits(b), a, b) {
            (Some(0), _, _, other) | (_, Some(0), other, _) => other,
            (Some(_), _, _, other) | (_, Some(_), other, _) => self.opposite(other),
            _ => builder.binary(Op::LogicalNotEqual, a, b),
        }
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
        let arm = builder.add_block();
        let join = builder.add_block();
        let zero = (ty != Type::VOID).then(|| builder.zero(ty));
        builder.branch(condition, arm, Edge::with(join, zero.as_slice()));
        builder.block = arm;
        let result = body(builder)?.filter(|_| zero.is_some());
        builder.jump(Edge::with(join, result.as_slice()));
        builder.block = join;
        Ok(zero.map(|_| builder.add_parameter(join, ty)))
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
