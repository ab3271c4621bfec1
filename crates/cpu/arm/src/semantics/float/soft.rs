//! Floating-point numbers as integers: formats, exact arithmetic and rounding, after the Arm manual's `FPRoundBase`.
//!
//! Soft-float crates detect underflow after rounding, and lack flushing, rounding to odd and the alternative half
//! format. Those are what sets Arm apart, and they all lie in the one rounding function here.

use std::cmp::Ordering;

use relume_jit::bits::ones;
use relume_jit::float::{Exceptions, Rounding};

/// Where [`Number::normalized`] puts the leading bit. That leaves room for a carry, and for a whole product.
const LEADING_BIT: u32 = 125;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub bits: u32,
    pub fraction_bits: u32,
    /// Denormals count as zero.
    pub flushes: bool,
    /// The highest exponent holds numbers too, so there is no infinity or NaN.
    pub is_alternative: bool,
}

impl Format {
    pub fn of(bits: u32) -> Self {
        let fraction_bits = match bits {
            16 => 10,
            32 => 23,
            _ => 52,
        };
        Self { bits, fraction_bits, flushes: false, is_alternative: false }
    }

    pub fn bias(self) -> i32 {
        ones(self.bits - self.fraction_bits - 2) as i32
    }

    pub fn sign(self, is_negative: bool) -> u64 {
        u64::from(is_negative) << (self.bits - 1)
    }

    pub fn is_negative(self, bits: u64) -> bool {
        bits & self.sign(true) != 0
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & ones(self.bits - 1)
    }

    pub fn infinity(self) -> u64 {
        ones(self.bits - 1) & !ones(self.fraction_bits)
    }

    fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    pub fn default_nan(self) -> u64 {
        self.infinity() | self.quiet_bit()
    }

    pub fn is_infinite(self, bits: u64) -> bool {
        !self.is_alternative && self.magnitude(bits) == self.infinity()
    }

    pub fn is_nan(self, bits: u64) -> bool {
        !self.is_alternative && self.magnitude(bits) > self.infinity()
    }

    pub fn is_signaling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    pub fn is_zero(self, bits: u64) -> bool {
        self.magnitude(bits) == 0
    }

    pub fn is_denormal(self, bits: u64) -> bool {
        !self.is_zero(bits) && bits & self.infinity() == 0
    }

    pub fn order(self, a: u64, b: u64) -> Option<Ordering> {
        if self.is_nan(a) || self.is_nan(b) {
            return None;
        }
        let key = |bits| self.magnitude(bits) as i64 * if self.is_negative(bits) { -1 } else { 1 };
        Some(key(a).cmp(&key(b)))
    }

    /// The value of a finite number.
    pub fn unpack(self, bits: u64) -> Number {
        let biased = (self.magnitude(bits) >> self.fraction_bits) as i32;
        let hidden = u64::from(biased != 0) << self.fraction_bits;
        Number {
            is_negative: self.is_negative(bits),
            significand: (hidden | bits & ones(self.fraction_bits)).into(),
            exponent: biased.max(1) - self.bias() - self.fraction_bits as i32,
        }
    }

    pub fn round(self, number: Number, rounding: Rounding) -> (u64, Exceptions) {
        let sign = self.sign(number.is_negative);
        let lowest = 1 - self.bias();
        if number.significand == 0 {
            return (sign, Exceptions::empty());
        }
        let is_tiny = number.scale() < lowest;
        if is_tiny && self.flushes {
            return (sign, Exceptions::UNDERFLOW);
        }
        let scale = number.scale().max(lowest);
        let (steps, is_inexact) = number.in_units_of(scale - self.fraction_bits as i32, rounding);
        // The hidden bit, and a carry out of the fraction, add to the exponent.
        let magnitude = (((scale - lowest) as u128) << self.fraction_bits) + steps;
        if self.is_alternative && magnitude > ones(self.bits - 1).into() {
            return (sign | ones(self.bits - 1), Exceptions::INVALID);
        }
        if !self.is_alternative && magnitude >= self.infinity().into() {
            return self.overflow(number.is_negative, rounding);
        }
        let mut raised = Exceptions::empty();
        raised.set(Exceptions::INEXACT, is_inexact);
        raised.set(Exceptions::UNDERFLOW, is_inexact && is_tiny);
        (sign | magnitude as u64, raised)
    }

    pub fn overflow(self, is_negative: bool, rounding: Rounding) -> (u64, Exceptions) {
        let stays_finite = match rounding {
            Rounding::Up => is_negative,
            Rounding::Down => !is_negative,
            _ => matches!(rounding, Rounding::Zero | Rounding::Odd),
        };
        let magnitude = self.infinity() - u64::from(stays_finite);
        (self.sign(is_negative) | magnitude, Exceptions::OVERFLOW | Exceptions::INEXACT)
    }
}

/// `significand * 2^exponent`. Where an operation drops bits, it sets the lowest one, far below any that rounding keeps.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub is_negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Number {
    pub fn integer(value: i128) -> Self {
        Self { is_negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }
    }

    /// The exponent of the leading bit of a number that is not zero.
    pub fn scale(self) -> i32 {
        self.exponent + self.significand.ilog2() as i32
    }

    pub fn times_two_to(self, power: i32) -> Self {
        Self { exponent: self.exponent + power, ..self }
    }

    fn normalized(self) -> Self {
        let shift = LEADING_BIT - self.significand.ilog2();
        Self { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    /// The first `count` bits of a number that is not zero.
    pub fn leading_bits(self, count: u32) -> u64 {
        (self.normalized().significand >> (LEADING_BIT + 1 - count)) as u64
    }

    /// The magnitude as a multiple of `2^unit`, and whether that is inexact. The multiple must fit.
    pub fn in_units_of(self, unit: i32, rounding: Rounding) -> (u128, bool) {
        if unit <= self.exponent {
            return (self.significand.unbounded_shl(self.exponent.abs_diff(unit)), false);
        }
        let shift = unit.abs_diff(self.exponent);
        let kept = self.significand.unbounded_shr(shift);
        let dropped = self.significand - kept.unbounded_shl(shift);
        let against_half = 1u128.checked_shl(shift - 1).map_or(Ordering::Less, |half| dropped.cmp(&half));
        let goes_up = match rounding {
            Rounding::TiesEven | Rounding::Current | Rounding::Standard => {
                against_half.is_gt() || (against_half.is_eq() && kept & 1 == 1)
            }
            Rounding::TiesAway => against_half.is_ge(),
            Rounding::Up => !self.is_negative,
            Rounding::Down => self.is_negative,
            Rounding::Zero => false,
            Rounding::Odd => kept & 1 == 0,
        };
        (kept + u128::from(goes_up && dropped != 0), dropped != 0)
    }

    /// The rounding decides the sign of a zero that comes from opposite signs.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        let sum = match (self.significand, other.significand) {
            (0, _) => other,
            (_, 0) => self,
            _ => Self::nonzero_sum(self.normalized(), other.normalized()),
        };
        let cancels = sum.significand == 0 && self.is_negative != other.is_negative;
        if cancels { Self { is_negative: rounding == Rounding::Down, ..sum } } else { sum }
    }

    fn nonzero_sum(a: Self, b: Self) -> Self {
        let (large, small) = if (a.exponent, a.significand) >= (b.exponent, b.significand) { (a, b) } else { (b, a) };
        let (aligned, _) = small.in_units_of(large.exponent, Rounding::Odd);
        let agree = large.is_negative == small.is_negative;
        Self { significand: if agree { large.significand + aligned } else { large.significand - aligned }, ..large }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            is_negative: self.is_negative != other.is_negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// Neither number is zero.
    pub fn divided_by(self, divisor: Self) -> Self {
        let Self { significand, exponent, .. } = self.normalized();
        Self {
            is_negative: self.is_negative != divisor.is_negative,
            significand: (significand / divisor.significand) | u128::from(significand % divisor.significand != 0),
            exponent: exponent - divisor.exponent,
        }
    }

    /// The number is positive.
    pub fn square_root(self) -> Self {
        let Self { significand, exponent, .. } = self.normalized();
        let square = significand << (exponent & 1);
        let root = square.isqrt();
        Self { significand: root | u128::from(root * root != square), exponent: exponent >> 1, ..self }
    }
}
