//! The reciprocal estimates, which the architecture defines to the bit. They work on nine leading bits.

use relume_jit::bits::ones;
use relume_jit::float::Exceptions;

use super::Operation;
use super::soft::Format;

const ESTIMATE_BITS: u32 = 9;

/// The manual's `RecipEstimate`, for 256 to 511.
fn of_reciprocal(scaled: u64) -> u64 {
    ((1 << 19) / (scaled * 2 + 1)).div_ceil(2)
}

/// The manual's `RecipSqrtEstimate`, for 128 to 511.
fn of_reciprocal_root(scaled: u64) -> u64 {
    let midpoint = if scaled < 256 { scaled * 2 + 1 } else { (scaled | 1) * 2 };
    (ones(28) / midpoint).isqrt().div_ceil(2)
}

pub(super) fn unsigned_reciprocal(a: u64) -> u64 {
    let shift = 32 - ESTIMATE_BITS;
    if a >> 31 == 0 { u64::MAX } else { of_reciprocal(a >> shift) << shift }
}

pub(super) fn unsigned_reciprocal_root(a: u64) -> u64 {
    let shift = 32 - ESTIMATE_BITS;
    if a >> 30 == 0 { u64::MAX } else { of_reciprocal_root(a >> shift) << shift }
}

/// The magnitude `estimate / 256 * 2^scale`, which may be denormal.
fn pack(format: Format, estimate: u64, scale: i32) -> u64 {
    let significand = estimate << (format.fraction_bits + 1 - ESTIMATE_BITS);
    let biased = scale + format.bias();
    if biased > 0 { ((biased as u64 - 1) << format.fraction_bits) + significand } else { significand >> (1 - biased) }
}

pub(super) fn reciprocal(operation: &mut Operation, a: u64) -> u64 {
    let format = operation.format;
    let number = operation.format.unpack(a);
    let sign = format.sign(number.is_negative);
    if format.is_infinite(a) {
        sign
    } else if format.is_zero(a) {
        operation.signal((sign | format.infinity(), Exceptions::DIVISION_BY_ZERO))
    } else if number.scale() < -format.bias() - 1 {
        operation.signal(format.overflow(number.is_negative, operation.rounding))
    } else if format.flushes && number.scale() >= format.bias() - 1 {
        operation.signal((sign, Exceptions::UNDERFLOW))
    } else {
        sign | pack(format, of_reciprocal(number.leading_bits(ESTIMATE_BITS)), -1 - number.scale())
    }
}

pub(super) fn reciprocal_root(operation: &mut Operation, a: u64) -> u64 {
    let format = operation.format;
    let number = operation.format.unpack(a);
    if format.is_zero(a) {
        operation.signal((a | format.infinity(), Exceptions::DIVISION_BY_ZERO))
    } else if number.is_negative {
        operation.invalid()
    } else if format.is_infinite(a) {
        0
    } else {
        let scaled = number.leading_bits(if number.scale() & 1 == 1 { ESTIMATE_BITS } else { ESTIMATE_BITS - 1 });
        pack(format, of_reciprocal_root(scaled), (-1 - number.scale()) >> 1)
    }
}

pub(super) fn reciprocal_exponent(format: Format, a: u64) -> u64 {
    let field = format.infinity();
    let exponent = if a & field == 0 { field - (1 << format.fraction_bits) } else { !a & field };
    a & format.sign(true) | exponent
}
