//! Directed rounding of singles and doubles, which a host cannot choose for one instruction.
//!
//! It is done in integers, so singles need no doubles, nothing needs a fused multiply-add, and it holds for denormals.
//! A *word* is an integer as wide as the float. A number is a pair of words times a power of two. Bits that a shift
//! drops leave a *sticky* bit at the bottom.

use relume_ir::{Builder, Op, Type, Value};

use crate::decode::choices::Rounding;

/// The least `f32` that is not below an unsigned word.
pub fn round_up(builder: &mut Builder, word: Value) -> Value {
    // Without the bits that a single has no room for, the word converts exactly.
    let top = builder.unary(Op::FindUMsb, word);
    let excess = builder.binary(Op::ISub, top, Format::SINGLE.fraction_bits);
    let dropped = builder.binary(Op::SMax, excess, 0);
    let mask = builder.shl(u32::MAX, dropped);
    let kept = builder.and(word, mask);
    let below = builder.emit(Op::ConvertUToF, Type::F32, &[kept]);
    let is_short = builder.compare(Op::INotEqual, kept, word);
    let step = builder.select(is_short, 1, 0);
    let bits = builder.bitcast(Type::U32, below);
    let bits = builder.add(bits, step);
    builder.bitcast(Type::F32, bits)
}

/// `magnitude * 2^exponent`, with a sign.
#[derive(Clone, Copy)]
pub struct Exact {
    pub is_negative: Value,
    /// The low and the high word.
    pub magnitude: [Value; 2],
    /// A signed 32-bit integer.
    pub exponent: Value,
}

/// A finite float that is not zero, with the top bit of its mantissa just above the fraction.
struct Unpacked {
    is_negative: Value,
    mantissa: Value,
    exponent: Value,
}

/// How a type of float lies in its word.
#[derive(Clone, Copy)]
pub struct Format {
    float: Type,
    word: Type,
    bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub const SINGLE: Self = Self { float: Type::F32, word: Type::U32, bits: 32, fraction_bits: 23 };
    pub const DOUBLE: Self = Self { float: Type::F64, word: Type::U64, bits: 64, fraction_bits: 52 };

    pub fn of(ty: Type) -> Self {
        if ty == Type::F64 { Self::DOUBLE } else { Self::SINGLE }
    }

    fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// The exponent field of an infinity.
    fn last_field(self) -> u32 {
        (1 << (self.bits - 1 - self.fraction_bits)) - 1
    }

    fn infinity(self) -> u64 {
        u64::from(self.last_field()) << self.fraction_bits
    }

    /// A float is its mantissa times two to the power of its exponent field less this.
    fn bias(self) -> u32 {
        self.last_field() / 2 + self.fraction_bits
    }

    /// One of two constant words.
    fn either(self, builder: &mut Builder, condition: Value, words: [u64; 2]) -> Value {
        let [if_true, if_false] = words.map(|bits| builder.constant(self.word, bits));
        builder.select(condition, if_true, if_false)
    }

    /// The index of the highest set bit of a word, as a 32-bit integer.
    fn top_bit(self, builder: &mut Builder, word: Value) -> Value {
        if self.word == Type::U32 {
            return builder.unary(Op::FindUMsb, word);
        }
        let halves = builder.halves(word);
        Self::SINGLE.top_bit_of_pair(builder, halves)
    }

    fn top_bit_of_pair(self, builder: &mut Builder, [low, high]: [Value; 2]) -> Value {
        let [low_top, high_top] = [low, high].map(|word| self.top_bit(builder, word));
        let is_short = builder.compare_with(Op::IEqual, high, 0);
        let long_top = builder.add(high_top, self.bits);
        builder.select(is_short, low_top, long_top)
    }

    fn wide_product(self, builder: &mut Builder, a: Value, b: Value) -> [Value; 2] {
        if self.word == Type::U32 {
            return builder.extended(Op::UMulExtended, a, b);
        }
        let split = |builder: &mut Builder, word| {
            [builder.binary_with(Op::BitwiseAnd, word, u32::MAX.into()), builder.shr(word, 32)]
        };
        let [a_low, a_high] = split(builder, a);
        let [b_low, b_high] = split(builder, b);
        let mut product = [builder.binary(Op::IMul, a_low, b_low), builder.binary(Op::IMul, a_high, b_high)];
        for (left, right) in [(a_low, b_high), (a_high, b_low)] {
            let middle = builder.binary(Op::IMul, left, right);
            let placed = [builder.shl(middle, 32), builder.shr(middle, 32)];
            product = self.add_pairs(builder, product, placed);
        }
        product
    }

    fn add_pairs(self, builder: &mut Builder, a: [Value; 2], b: [Value; 2]) -> [Value; 2] {
        let (low, wraps) = builder.with_carry(Op::IAdd, a[0], b[0], None);
        let high = builder.add(a[1], b[1]);
        let carry = self.either(builder, wraps, [1, 0]);
        [low, builder.add(high, carry)]
    }

    pub fn negate_if(self, builder: &mut Builder, condition: Value, words: [Value; 2]) -> [Value; 2] {
        let ones = self.either(builder, condition, [u64::MAX >> (64 - self.bits), 0]);
        let flipped = words.map(|word| builder.binary(Op::BitwiseXor, word, ones));
        let carry = [builder.binary_with(Op::BitwiseAnd, ones, 1), builder.zero(self.word)];
        self.add_pairs(builder, flipped, carry)
    }

    /// A shift by any count, which makes the result odd if it drops a bit.
    fn shift_right(self, builder: &mut Builder, [low, high]: [Value; 2], count: Value) -> [Value; 2] {
        let zero = builder.zero(self.word);
        let count = builder.binary(Op::UMin, count, 2 * self.bits - 1);
        let skips_word = builder.compare(Op::UGreaterThanEqual, count, self.bits);
        let dropped_word = builder.select(skips_word, low, zero);
        let low = builder.select(skips_word, high, low);
        let high = builder.select(skips_word, zero, high);

        // Two shifts to the left, so that neither is by a whole word.
        let count = builder.and(count, self.bits - 1);
        let rest = builder.binary(Op::BitwiseXor, count, self.bits - 1);
        let [dropped_bits, carried] = [low, high].map(|word| {
            let doubled = builder.shl(word, 1);
            builder.shl(doubled, rest)
        });
        let dropped = builder.or(dropped_word, dropped_bits);
        let sticky = builder.binary_with(Op::UMin, dropped, 1);
        let kept = builder.shr(low, count);
        let joined = builder.or(kept, carried);
        [builder.or(joined, sticky), builder.shr(high, count)]
    }

    fn magnitude_bits(self, builder: &mut Builder, number: Value) -> Value {
        let bits = builder.bitcast(self.word, number);
        builder.binary_with(Op::BitwiseAnd, bits, self.sign() - 1)
    }

    /// Whether a float is finite and not zero.
    fn is_ordinary(self, builder: &mut Builder, number: Value) -> Value {
        let magnitude = self.magnitude_bits(builder, number);
        let below = builder.binary_with(Op::ISub, magnitude, 1);
        builder.compare_with(Op::ULessThan, below, self.infinity() - 1)
    }

    fn unpack(self, builder: &mut Builder, number: Value) -> Unpacked {
        let bits = builder.bitcast(self.word, number);
        let magnitude = self.magnitude_bits(builder, number);
        let field = builder.shr(magnitude, self.fraction_bits);
        let fraction = builder.binary_with(Op::BitwiseAnd, bits, (1 << self.fraction_bits) - 1);
        let is_normal = builder.binary_with(Op::UMin, field, 1);
        let hidden = builder.shl(is_normal, self.fraction_bits);
        let mantissa = builder.or(fraction, hidden);
        let some_bit = builder.binary_with(Op::BitwiseOr, mantissa, 1);
        let top = self.top_bit(builder, some_bit);
        let lead = builder.binary(Op::ISub, self.fraction_bits, top);
        let field = resize(builder, Type::U32, field);
        let field = builder.binary(Op::UMax, field, 1);
        let lowered = builder.binary(Op::ISub, field, lead);
        Unpacked {
            is_negative: builder.compare_with(Op::SLessThan, bits, 0),
            mantissa: builder.shl(mantissa, lead),
            exponent: builder.binary(Op::ISub, lowered, self.bias()),
        }
    }

    /// `a * b`, or `a * b + c`, rounded once in a direction.
    pub fn multiply_add(self, builder: &mut Builder, mode: Rounding, [a, b]: [Value; 2], c: Option<Value>) -> Value {
        // The product gets its top bit three or four below that of the pair, which leaves room for a carry and a sign.
        let factor_shift = self.bits - 2 - self.fraction_bits;
        let [first, second] = [a, b].map(|factor| self.unpack(builder, factor));
        let [left, right] = [&first, &second].map(|factor| builder.shl(factor.mantissa, factor_shift));
        let exponents = builder.add(first.exponent, second.exponent);
        let mut exact = Exact {
            is_negative: builder.binary(Op::LogicalNotEqual, first.is_negative, second.is_negative),
            magnitude: self.wide_product(builder, left, right),
            exponent: builder.binary(Op::ISub, exponents, 2 * factor_shift),
        };
        let [a_is_ordinary, b_is_ordinary] = [a, b].map(|factor| self.is_ordinary(builder, factor));
        let has_product = builder.both(a_is_ordinary, b_is_ordinary);
        // Where a factor is zero, infinite or NaN, nothing is rounded. So only the class and the sign of each counts.
        let [a_class, b_class] = [(a, a_is_ordinary), (b, b_is_ordinary)].map(|(factor, is_ordinary)| {
            let bits = builder.bitcast(self.word, factor);
            let sign = builder.binary_with(Op::BitwiseAnd, bits, self.sign());
            let unit = builder.binary_with(Op::BitwiseOr, sign, u64::from(self.last_field() / 2) << self.fraction_bits);
            let class = builder.select(is_ordinary, unit, bits);
            builder.bitcast(self.float, class)
        });
        let mut special = builder.binary(Op::FMul, a_class, b_class);
        let mut is_rounded = has_product;

        if let Some(c) = c {
            special = self.special_sum(builder, mode, special, c);
            let magnitude = self.magnitude_bits(builder, c);
            let is_finite = builder.compare_with(Op::ULessThan, magnitude, self.infinity());
            is_rounded = builder.both(has_product, is_finite);
            exact = self.sum(builder, mode, exact, c);
        }
        let rounded = self.round(builder, mode, exact);
        builder.select(is_rounded, rounded, special)
    }

    /// A sum that needs no rounding. Only the sign of a zero depends on the direction.
    fn special_sum(self, builder: &mut Builder, mode: Rounding, product: Value, c: Value) -> Value {
        let sum = builder.binary(Op::FAdd, product, c);
        if mode != Rounding::Rm {
            return sum;
        }
        let [product_bits, c_bits] = [product, c].map(|term| builder.bitcast(self.word, term));
        let any_bits = builder.or(product_bits, c_bits);
        let is_minus_zero = builder.compare_with(Op::IEqual, any_bits, self.sign());
        let minus_zero = builder.constant(self.float, self.sign());
        builder.select(is_minus_zero, minus_zero, sum)
    }

    fn sum(self, builder: &mut Builder, mode: Rounding, product: Exact, c: Value) -> Exact {
        let high_shift = self.bits - 4 - self.fraction_bits;
        let addend = self.unpack(builder, c);
        let own_exponent = builder.binary(Op::ISub, addend.exponent, self.bits + high_shift);
        let is_zero = builder.compare_with(Op::IEqual, addend.mantissa, 0);
        let addend = Exact {
            is_negative: addend.is_negative,
            magnitude: [builder.zero(self.word), builder.shl(addend.mantissa, high_shift)],
            exponent: builder.select(is_zero, product.exponent, own_exponent),
        };

        let exponent = builder.binary(Op::SMax, product.exponent, addend.exponent);
        let [left, right] = [product, addend].map(|term| {
            let distance = builder.binary(Op::ISub, exponent, term.exponent);
            let aligned = self.shift_right(builder, term.magnitude, distance);
            self.negate_if(builder, term.is_negative, aligned)
        });
        let total = self.add_pairs(builder, left, right);
        let is_below_zero = builder.compare_with(Op::SLessThan, total[1], 0);
        let mut is_negative = is_below_zero;
        if mode == Rounding::Rm {
            let bits = builder.or(total[0], total[1]);
            let has_cancelled = builder.compare_with(Op::IEqual, bits, 0);
            is_negative = builder.either(is_below_zero, has_cancelled);
        }
        Exact { is_negative, magnitude: self.negate_if(builder, is_below_zero, total), exponent }
    }

    /// The float next to a number in a direction, which is not [`Rounding::Rn`].
    pub fn round(self, builder: &mut Builder, mode: Rounding, number: Exact) -> Value {
        let Exact { is_negative, magnitude: [low, high], exponent } = number;
        let top = self.top_bit_of_pair(builder, [low, high]);

        // The exponent field, and how far the last bit of the mantissa lies above that of the magnitude.
        let scale = builder.add(exponent, self.bias());
        let unclamped = builder.add(scale, top);
        let unclamped = builder.binary(Op::ISub, unclamped, self.fraction_bits);
        let field = builder.binary(Op::SMax, unclamped, 1);
        let distance = builder.binary(Op::ISub, field, scale);

        // One more bit is kept, which is odd if the result is inexact.
        let is_long = builder.compare(Op::SGreaterThan, distance, 0);
        let less_one = builder.binary(Op::ISub, distance, 1);
        let [lowered, _] = self.shift_right(builder, [low, high], less_one);
        let gap = builder.binary(Op::ISub, 1, distance);
        let raised = builder.wrapping_shift(Op::ShiftLeftLogical, low, gap);
        let extended = builder.select(is_long, lowered, raised);
        let mantissa = builder.shr(extended, 1);
        let is_inexact = builder.binary_with(Op::BitwiseAnd, extended, 1);

        let goes_outward = match mode {
            Rounding::Rp => builder.not(is_negative),
            Rounding::Rm => is_negative,
            _ => builder.bool(false),
        };
        // The top bit of a normal mantissa adds the last 1 to the field.
        let zero = builder.zero(self.word);
        let capped = builder.binary(Op::SMin, field, self.last_field());
        let lower_field = builder.binary(Op::ISub, capped, 1);
        let lower_field = resize(builder, self.word, lower_field);
        let placed = builder.shl(lower_field, self.fraction_bits);
        let truncated = builder.add(placed, mantissa);
        let step = builder.select(goes_outward, is_inexact, zero);
        let stepped = builder.add(truncated, step);
        let largest = self.either(builder, goes_outward, [self.infinity(), self.infinity() - 1]);
        let bounded = builder.binary(Op::UMin, stepped, largest);

        let any_bits = builder.or(low, high);
        let is_zero = builder.compare_with(Op::IEqual, any_bits, 0);
        let magnitude = builder.select(is_zero, zero, bounded);
        let sign = self.either(builder, is_negative, [self.sign(), 0]);
        let bits = builder.or(magnitude, sign);
        builder.bitcast(self.float, bits)
    }
}

/// An unsigned integer in another width.
fn resize(builder: &mut Builder, ty: Type, integer: Value) -> Value {
    if builder.ty(integer) == ty { integer } else { builder.emit(Op::UConvert, ty, &[integer]) }
}
