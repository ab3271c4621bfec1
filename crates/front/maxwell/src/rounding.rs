//! Directed rounding of singles, which a host cannot choose for one instruction.
//!
//! It is done in integers, so it needs neither doubles nor a fused multiply-add, and holds for denormals. A number is
//! a pair of words times a power of two. Bits that a shift drops leave a *sticky* bit at the bottom.

use relume_ir::{Builder, Op, Type, Value};

use crate::decode::choices::Rounding;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
const FRACTION_BITS: u32 = 23;
/// A single is its 24-bit mantissa times two to the power of its exponent field less this.
const BIAS: u32 = 150;

/// `magnitude * 2^exponent`, with a sign.
#[derive(Clone, Copy)]
pub struct Exact {
    pub is_negative: Value,
    /// The low and the high word.
    pub magnitude: [Value; 2],
    /// A signed word.
    pub exponent: Value,
}

/// A finite single that is not zero, with the top bit of its mantissa at bit 23.
struct Unpacked {
    is_negative: Value,
    mantissa: Value,
    exponent: Value,
}

fn unpack(builder: &mut Builder, number: Value) -> Unpacked {
    let bits = builder.bitcast(Type::U32, number);
    let field = builder.bit_field(bits, FRACTION_BITS, 8, false);
    let fraction = builder.and(bits, (1 << FRACTION_BITS) - 1);
    let is_normal = builder.binary(Op::UMin, field, 1);
    let hidden = builder.shl(is_normal, FRACTION_BITS);
    let mantissa = builder.or(fraction, hidden);
    let some_bit = builder.or(mantissa, 1);
    let top = builder.unary(Op::FindUMsb, some_bit);
    let lead = builder.binary(Op::ISub, FRACTION_BITS, top);
    let field = builder.binary(Op::UMax, field, 1);
    let lowered = builder.binary(Op::ISub, field, lead);
    Unpacked {
        is_negative: builder.compare(Op::SLessThan, bits, 0),
        mantissa: builder.shl(mantissa, lead),
        exponent: builder.binary(Op::ISub, lowered, BIAS),
    }
}

fn magnitude_bits(builder: &mut Builder, number: Value) -> Value {
    let bits = builder.bitcast(Type::U32, number);
    builder.and(bits, !SIGN)
}

/// Whether a single is finite and not zero.
fn is_ordinary(builder: &mut Builder, number: Value) -> Value {
    let magnitude = magnitude_bits(builder, number);
    let below = builder.binary(Op::ISub, magnitude, 1);
    builder.compare(Op::ULessThan, below, INFINITY - 1)
}

/// `a * b`, or `a * b + c`, rounded once in a direction.
pub fn multiply_add(builder: &mut Builder, mode: Rounding, [a, b]: [Value; 2], c: Option<Value>) -> Value {
    // Both terms get their top bit at 60 or 61, which leaves room for a carry and a sign.
    const FACTOR_SHIFT: u32 = 7;
    let [first, second] = [a, b].map(|factor| unpack(builder, factor));
    let [left, right] = [&first, &second].map(|factor| builder.shl(factor.mantissa, FACTOR_SHIFT));
    let exponents = builder.add(first.exponent, second.exponent);
    let mut exact = Exact {
        is_negative: builder.binary(Op::LogicalNotEqual, first.is_negative, second.is_negative),
        magnitude: builder.extended(Op::UMulExtended, left, right),
        exponent: builder.binary(Op::ISub, exponents, 2 * FACTOR_SHIFT),
    };
    let [a_is_ordinary, b_is_ordinary] = [a, b].map(|factor| is_ordinary(builder, factor));
    let has_product = builder.both(a_is_ordinary, b_is_ordinary);
    // Where a factor is zero, infinite or NaN, nothing is rounded. So only the class and the sign of each counts.
    let [a_class, b_class] = [(a, a_is_ordinary), (b, b_is_ordinary)].map(|(factor, is_ordinary)| {
        let bits = builder.bitcast(Type::U32, factor);
        let sign = builder.and(bits, SIGN);
        let unit = builder.or(sign, 1f32.to_bits());
        let class = builder.select(is_ordinary, unit, bits);
        builder.bitcast(Type::F32, class)
    });
    let mut special = builder.binary(Op::FMul, a_class, b_class);
    let mut is_rounded = has_product;

    if let Some(c) = c {
        special = special_sum(builder, mode, special, c);
        let magnitude = magnitude_bits(builder, c);
        let is_finite = builder.compare(Op::ULessThan, magnitude, INFINITY);
        is_rounded = builder.both(has_product, is_finite);
        exact = sum(builder, mode, exact, c);
    }
    let rounded = round(builder, mode, exact);
    builder.select(is_rounded, rounded, special)
}

/// A sum that needs no rounding. Only the sign of a zero depends on the direction.
fn special_sum(builder: &mut Builder, mode: Rounding, product: Value, c: Value) -> Value {
    if mode != Rounding::Rm {
        return builder.binary(Op::FAdd, product, c);
    }
    let sum = builder.binary(Op::FAdd, product, c);
    let [product_bits, c_bits] = [product, c].map(|term| builder.bitcast(Type::U32, term));
    let any_bits = builder.or(product_bits, c_bits);
    let is_minus_zero = builder.compare(Op::IEqual, any_bits, SIGN);
    builder.select(is_minus_zero, -0.0, sum)
}

fn sum(builder: &mut Builder, mode: Rounding, product: Exact, c: Value) -> Exact {
    const HIGH_SHIFT: u32 = 5;
    let addend = unpack(builder, c);
    let own_exponent = builder.binary(Op::ISub, addend.exponent, u32::BITS + HIGH_SHIFT);
    let is_zero = builder.compare(Op::IEqual, addend.mantissa, 0);
    let addend = Exact {
        is_negative: addend.is_negative,
        magnitude: [builder.u32(0), builder.shl(addend.mantissa, HIGH_SHIFT)],
        exponent: builder.select(is_zero, product.exponent, own_exponent),
    };

    let exponent = builder.binary(Op::SMax, product.exponent, addend.exponent);
    let [left, right] = [product, addend].map(|term| {
        let distance = builder.binary(Op::ISub, exponent, term.exponent);
        let aligned = shift_right(builder, term.magnitude, distance);
        negate_if(builder, term.is_negative, aligned)
    });
    let total = builder.add_wide(left, right);
    let is_below_zero = builder.compare(Op::SLessThan, total[1], 0);
    let mut is_negative = is_below_zero;
    if mode == Rounding::Rm {
        let bits = builder.or(total[0], total[1]);
        let has_cancelled = builder.compare(Op::IEqual, bits, 0);
        is_negative = builder.either(is_below_zero, has_cancelled);
    }
    Exact { is_negative, magnitude: negate_if(builder, is_below_zero, total), exponent }
}

pub fn negate_if(builder: &mut Builder, condition: Value, words: [Value; 2]) -> [Value; 2] {
    let ones = builder.select(condition, u32::MAX, 0);
    let flipped = words.map(|word| builder.binary(Op::BitwiseXor, word, ones));
    let carry = [builder.and(ones, 1), builder.u32(0)];
    builder.add_wide(flipped, carry)
}

/// A shift by any count, which makes the result odd if it drops a bit.
fn shift_right(builder: &mut Builder, [low, high]: [Value; 2], count: Value) -> [Value; 2] {
    let count = builder.binary(Op::UMin, count, 63);
    let skips_word = builder.compare(Op::UGreaterThanEqual, count, u32::BITS);
    let dropped_word = builder.select(skips_word, low, 0);
    let low = builder.select(skips_word, high, low);
    let high = builder.select(skips_word, 0, high);

    // Two shifts to the left, so that neither is by 32.
    let count = builder.and(count, 31);
    let rest = builder.binary(Op::BitwiseXor, count, 31);
    let [dropped_bits, carried] = [low, high].map(|word| {
        let doubled = builder.shl(word, 1);
        builder.shl(doubled, rest)
    });
    let dropped = builder.or(dropped_word, dropped_bits);
    let sticky = builder.binary(Op::UMin, dropped, 1);
    let kept = builder.shr(low, count);
    let joined = builder.or(kept, carried);
    [builder.or(joined, sticky), builder.shr(high, count)]
}

/// The single next to a number in a direction, which is not [`Rounding::Rn`].
pub fn round(builder: &mut Builder, mode: Rounding, number: Exact) -> Value {
    let Exact { is_negative, magnitude: [low, high], exponent } = number;
    let [low_top, high_top] = [low, high].map(|word| builder.unary(Op::FindUMsb, word));
    let is_short = builder.compare(Op::IEqual, high, 0);
    let long_top = builder.add(high_top, u32::BITS);
    let top = builder.select(is_short, low_top, long_top);

    // The exponent field, and how far the last bit of the mantissa lies above that of the magnitude.
    let scale = builder.add(exponent, BIAS);
    let unclamped = builder.add(scale, top);
    let unclamped = builder.binary(Op::ISub, unclamped, FRACTION_BITS);
    let field = builder.binary(Op::SMax, unclamped, 1);
    let distance = builder.binary(Op::ISub, field, scale);

    // One more bit is kept, which is odd if the result is inexact.
    let is_long = builder.compare(Op::SGreaterThan, distance, 0);
    let less_one = builder.binary(Op::ISub, distance, 1);
    let [lowered, _] = shift_right(builder, [low, high], less_one);
    let gap = builder.binary(Op::ISub, 1, distance);
    let raised = builder.wrapping_shift(Op::ShiftLeftLogical, low, gap);
    let extended = builder.select(is_long, lowered, raised);
    let mantissa = builder.shr(extended, 1);
    let is_inexact = builder.and(extended, 1);

    let goes_outward = match mode {
        Rounding::Rp => builder.not(is_negative),
        Rounding::Rm => is_negative,
        _ => builder.bool(false),
    };
    // The top bit of a normal mantissa adds the last 1 to the field.
    let capped = builder.binary(Op::SMin, field, 255);
    let lower_field = builder.binary(Op::ISub, capped, 1);
    let placed = builder.shl(lower_field, FRACTION_BITS);
    let truncated = builder.add(placed, mantissa);
    let step = builder.select(goes_outward, is_inexact, 0);
    let stepped = builder.add(truncated, step);
    let largest = builder.select(goes_outward, INFINITY, INFINITY - 1);
    let bounded = builder.binary(Op::UMin, stepped, largest);

    let any_bits = builder.or(low, high);
    let is_zero = builder.compare(Op::IEqual, any_bits, 0);
    let magnitude = builder.select(is_zero, 0, bounded);
    let sign = builder.select(is_negative, SIGN, 0);
    let bits = builder.or(magnitude, sign);
    builder.bitcast(Type::F32, bits)
}
