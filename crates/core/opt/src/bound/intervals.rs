//! Intervals of 32-bit integers and of floats, and their arithmetic.

const WORD: i64 = 1 << 32;

/// The words that equal a number in `low..=high`, modulo 2³². So one interval serves both readings of a word: -1..=3
/// is narrow to a signed comparison, and says nothing to an unsigned one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Words {
    pub low: i64,
    pub high: i64,
}

impl Words {
    pub const UNSIGNED: Self = Self { low: 0, high: u32::MAX as i64 };
    pub const SIGNED: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };

    pub fn new(low: i64, high: i64) -> Self {
        let fits = low >= Self::SIGNED.low && high <= Self::UNSIGNED.high && high - low < WORD;
        if fits { Self { low, high } } else { Self::UNSIGNED }
    }

    /// A constant. One with its top bit set is more often a small negative number than a huge one.
    pub fn exactly(word: u32) -> Self {
        Self::new((word as i32).into(), (word as i32).into())
    }

    pub fn up_to(high: i64) -> Self {
        Self::new(0, high)
    }

    pub fn only(self) -> Option<i64> {
        if self.low == self.high { Some(self.low) } else { None }
    }

    /// The bounds of the words as signed or as unsigned numbers.
    pub fn read(self, is_signed: bool) -> Self {
        let all = if is_signed { Self::SIGNED } else { Self::UNSIGNED };
        let shifted = [0, WORD, -WORD].map(|shift| Self { low: self.low + shift, high: self.high + shift });
        shifted.into_iter().find(|&it| all.contains(it)).unwrap_or(all)
    }

    pub fn unsigned(self) -> Self {
        self.read(false)
    }

    pub fn signed(self) -> Self {
        self.read(true)
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn width(self) -> i64 {
        self.high - self.low
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The result of an operation that is monotonic in each operand, before it wraps.
    pub fn combine(self, other: Self, operation: impl Fn(i64, i64) -> i64) -> Self {
        let corners = [
            operation(self.low, other.low),
            operation(self.low, other.high),
            operation(self.high, other.low),
            operation(self.high, other.high),
        ];
        Self::new(corners.into_iter().fold(i64::MAX, i64::min), corners.into_iter().fold(i64::MIN, i64::max))
    }

    /// All the bits that an unsigned number up to the highest can have.
    pub fn bits(self) -> i64 {
        u64::MAX.unbounded_shr(self.unsigned().high.leading_zeros()) as i64
    }
}

/// The floats from `low` to `high`, which may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Floats {
    pub low: f64,
    pub high: f64,
    pub may_be_nan: bool,
}

impl Floats {
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, may_be_nan: true };

    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high, may_be_nan: false }
    }

    pub fn exactly(number: f32) -> Self {
        if number.is_nan() {
            return Self::ALL;
        }
        let itself = Self::between(number.into(), number.into());
        // A device may flush it.
        if number.is_subnormal() { itself.hull(Self::between(0.0, 0.0)) } else { itself }
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            may_be_nan: self.may_be_nan || other.may_be_nan,
        }
    }

    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        let sum = Self { low: self.low + other.low, high: self.high + other.high, ..self.hull(other) };
        sum.rounded(self.magnitude() + other.magnitude())
    }

    pub fn times(self, other: Self) -> Self {
        let corners = [self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high];
        let low = corners.into_iter().fold(f64::INFINITY, f64::min);
        let high = corners.into_iter().fold(f64::NEG_INFINITY, f64::max);
        Self { low, high, ..self.hull(other) }.rounded(self.magnitude() * other.magnitude())
    }

    /// Leaves room for any rounding, fusing or flushing of an operation on numbers up to `magnitude`.
    pub fn rounded(self, magnitude: f64) -> Self {
        const RELATIVE_ERROR: f64 = 1.0 / (1 << 20) as f64;
        /// Far from overflow, in whatever order a driver computes.
        const LARGEST: f64 = 1e18;
        /// This covers flushing.
        const LEAST_SLACK: f64 = 1e-18;
        if magnitude.is_nan() || magnitude > LARGEST {
            return Self::ALL;
        }
        let slack = magnitude * RELATIVE_ERROR + LEAST_SLACK;
        Self { low: self.low - slack, high: self.high + slack, ..self }
    }

    /// `NMax`, which takes the other operand in place of a NaN.
    pub fn max(self, other: Self) -> Self {
        let floor = |it: Self| if it.may_be_nan { f64::NEG_INFINITY } else { it.low };
        Self {
            low: floor(self).max(floor(other)).max(self.low.min(other.low)),
            high: self.high.max(other.high),
            may_be_nan: self.may_be_nan && other.may_be_nan,
        }
    }

    pub fn min(self, other: Self) -> Self {
        self.negated().max(other.negated()).negated()
    }

    /// The integers that these become when they are cut toward zero, if none is NaN and all fit.
    pub fn truncated(self, is_signed: bool) -> Option<Words> {
        let all = if is_signed { Words::SIGNED } else { Words::UNSIGNED };
        let whole = Words { low: self.low as i64, high: self.high as i64 };
        if !self.may_be_nan && all.contains(whole) { Some(whole) } else { None }
    }
}
