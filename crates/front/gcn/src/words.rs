//! Shorthands for building operations on 32-bit words and on booleans.

use relume_ir::{Builder, Op, Operand, Type, Value};

/// The methods that lifting and binding add to the builder.
pub trait Words<'a> {
    fn builder(&mut self) -> &mut Builder<'a>;

    /// A select whose arms may be a `u32` and an `f32`. It has the type of the first.
    fn choose(&mut self, condition: Value, if_true: impl Operand, if_false: impl Operand) -> Value {
        let builder = self.builder();
        let if_true = if_true.value(builder);
        let if_false = if_false.value(builder);
        match builder.values.bits(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None => {
                let if_false = builder.bitcast(builder.ty(if_true), if_false);
                builder.select(condition, if_true, if_false)
            }
        }
    }

    /// `!a`, where two negations cancel.
    fn opposite(&mut self, a: Value) -> Value {
        let builder = self.builder();
        match builder.values.operands_of(a, Op::LogicalNot) {
            Some([negated]) => negated,
            None => builder.not(a),
        }
    }

    /// `left != right` for booleans.
    fn differ(&mut self, left: Value, right: Value) -> Value {
        let builder = self.builder();
        match (builder.values.bits(left), builder.values.bits(right)) {
            (Some(0), _) => right,
            (_, Some(0)) => left,
            (Some(_), _) => self.opposite(right),
            (_, Some(_)) => self.opposite(left),
            (None, None) => builder.binary(Op::LogicalNotEqual, left, right),
        }
    }

    /// What the select of a descriptor gives: 0 and 1 stand for zero and `one`, and 4 to 7 for the channels.
    fn selected(&mut self, select: Value, channels: [Value; 4], one: Value) -> Value {
        let builder = self.builder();
        let ty = builder.ty(one);
        let mut result = builder.zero(ty);
        for (number, value) in [(1, one)].into_iter().chain((4u32..).zip(channels)) {
            let is_selected = builder.compare(Op::IEqual, select, number);
            result = builder.choose(is_selected, value, result);
        }
        result
    }

    /// What a store puts in a channel: the first register that a load would put the channel in, or zero.
    fn unselected(&mut self, channel: u32, selects: &[Value], registers: &[Value]) -> Value {
        let builder = self.builder();
        let mut result = builder.u32(0);
        for (&select, &register) in selects.iter().zip(registers).rev() {
            let is_selected = builder.compare(Op::IEqual, select, 4 + channel);
            result = builder.choose(is_selected, register, result);
        }
        result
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
