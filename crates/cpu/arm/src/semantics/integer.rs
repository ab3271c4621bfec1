//! The integer intrinsics, one lane at a time.

use super::{Exceptions, FloatUnit, crypto, estimate, ones, sign_extend};
use crate::intrinsic::{Intrinsic, Kind};

/// The nearest value that an integer of this width and signedness has.
pub fn clamp(value: i128, bits: u32, signed: bool) -> i128 {
    let highest = i128::from(ones(bits - u32::from(signed)));
    value.clamp(if signed { -highest - 1 } else { 0 }, highest)
}

pub fn compute(unit: &mut FloatUnit, intrinsic: Intrinsic, [a, b, _]: [u64; 3]) -> u64 {
    let bits = u32::from(intrinsic.bits);
    let signed = intrinsic.signed;
    let extend = |value: u64, signed| if signed { i128::from(sign_extend(value, bits)) } else { i128::from(value) };
    let mut saturate = |value| {
        let clamped = clamp(value, bits, signed);
        if clamped != value {
            unit.raise(Exceptions::SATURATION);
        }
        clamped as u64
    };
    match intrinsic.kind {
        Kind::RotateRight => {
            let count = b as u32 % bits;
            a >> count | a.unbounded_shl(bits - count)
        }
        Kind::ByteSwap => a.swap_bytes() >> (64 - bits),
        Kind::LeadingZeros => (a.leading_zeros() - (64 - bits)).into(),
        Kind::TrailingZeros => a.trailing_zeros().min(bits).into(),
        Kind::MultiplyHigh => (extend(a, signed).wrapping_mul(extend(b, signed)) >> bits) as u64,
        Kind::Average => (a + b).div_ceil(2),
        Kind::Shift => shift(extend(a, signed), b as i8, intrinsic.immediate == 1) as u64,
        Kind::ShiftSaturating => saturate(shift(extend(a, signed), b as i8, intrinsic.immediate == 1)),
        Kind::AddMixed => saturate(extend(a, signed) + extend(b, !signed)),
        Kind::PolynomialMultiply => crypto::carryless_product(a, b) as u64,
        Kind::UnsignedReciprocal => estimate::unsigned_reciprocal(a),
        Kind::UnsignedReciprocalRoot => estimate::unsigned_reciprocal_root(a),
        kind => unreachable!("{kind:?} is not an integer intrinsic"),
    }
}

/// Shifts left, or right by a negative count. A result beyond 64 bits keeps only its sign and its low 64 bits.
fn shift(value: i128, count: i8, rounds: bool) -> i128 {
    let distance = u32::from(count.unsigned_abs()).min(100);
    match count {
        64.. => value.signum() << 64,
        0.. => value << distance,
        _ => (value + (i128::from(rounds) << (distance - 1))) >> distance,
    }
}
