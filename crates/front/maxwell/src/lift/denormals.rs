//! Flushing denormal singles in code, which an instruction must do itself where the host keeps them for another.

use relume_ir::{Op, PrivateOp, Type, Value, Values};

use super::Lifter;
use crate::request::Private;

/// Whether a zero that takes the place of a denormal must have its sign.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Kept,
    Lost,
}

impl Lifter<'_> {
    /// A number, or zero if it is a denormal single.
    pub(super) fn without_denormal(&mut self, number: Value, sign: Sign) -> Value {
        /// How many operations are looked through.
        const DEPTH: u32 = 3;
        if !self.traits.flushes_itself || self.ty(number) != Type::F32 || is_never_denormal(&self.values, number, DEPTH)
        {
            return number;
        }
        let magnitude = self.unary(Op::FAbs, number);
        let is_small = self.compare(Op::FOrdLessThan, magnitude, f32::MIN_POSITIVE);
        let bits = self.bitcast(Type::U32, number);
        let zero = if sign == Sign::Kept { self.and(bits, 1 << 31) } else { self.u32(0) };
        let zero = self.bitcast(Type::F32, zero);
        self.select(is_small, zero, number)
    }
}

fn is_never_denormal(values: &Values, number: Value, depth: u32) -> bool {
    /// A sum with a number this large is zero or normal, even if the other term is a product of 48 bits.
    const LARGE: f32 = 1e-19;
    let number = values.uncast(number);
    let constant = |value: Value| values.bits(values.uncast(value)).map(|bits| f32::from_bits(bits as u32));
    let is_large = |&value: &Value| constant(value).is_some_and(|known| known.abs() >= LARGE);
    if let Some(known) = constant(number) {
        return !known.is_subnormal();
    }
    match (values.op(number), values.ids(number)) {
        (Op::ConvertUToF | Op::ConvertSToF | Op::Sqrt | Op::InverseSqrt | Op::Log2, _) => true,
        (Op::FAdd, terms) => terms.iter().any(is_large),
        (Op::Fma, [_, _, addend]) => is_large(addend),
        (Op::NMax, operands) => operands.iter().any(|&operand| constant(operand).is_some_and(|known| known >= LARGE)),
        (Op::FAbs | Op::FNegate, &[operand]) => depth > 0 && is_never_denormal(values, operand, depth - 1),
        _ => Private::RoundUp.matches(values, number),
    }
}
