//! The integer operations on lanes that the host lacks.
#![allow(unsafe_code)]

use std::arch::x86_64::__m128i;

use bytemuck::cast;
use relume_jit::bits::{from_lanes, lane, sign_extend};
use relume_jit::float::{Exceptions, FloatUnit};
use relume_jit::intrinsic::Intrinsic;

use super::clamp;

/// Computes each lane from those of two vectors. The function is told the width, and is compiled once for each.
#[inline(always)]
fn each_lane(intrinsic: Intrinsic, a: u128, b: u128, mut compute: impl FnMut(u32, u64, u64) -> u64) -> u128 {
    let lanes = intrinsic.lanes.into();
    match intrinsic.bits {
        8 => from_lanes(8, lanes, |index| compute(8, lane(a, 8, index), lane(b, 8, index))),
        16 => from_lanes(16, lanes, |index| compute(16, lane(a, 16, index), lane(b, 16, index))),
        32 => from_lanes(32, lanes, |index| compute(32, lane(a, 32, index), lane(b, 32, index))),
        _ => from_lanes(64, lanes, |index| compute(64, lane(a, 64, index), lane(b, 64, index))),
    }
}

#[inline]
fn extend(value: u64, bits: u32, signed: bool) -> i128 {
    if signed { sign_extend(value, bits).into() } else { value.into() }
}

pub fn leading_zeros(intrinsic: Intrinsic, a: u128) -> u128 {
    each_lane(intrinsic, a, 0, |bits, a, _| (a.leading_zeros() - (64 - bits)).into())
}

/// Shifts each lane left, or right by a negative count.
pub fn shift(intrinsic: Intrinsic, a: u128, b: u128) -> u128 {
    #[target_feature(enable = "avx2")]
    #[allow(improper_ctypes_definitions)]
    extern "sysv64" fn with_avx2(intrinsic: Intrinsic, a: __m128i, b: __m128i) -> __m128i {
        cast(shift_all_lanes(intrinsic, cast(a), cast(b)))
    }
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the host has the feature.
        return cast(unsafe { with_avx2(intrinsic, cast(a), cast(b)) });
    }
    shift_all_lanes(intrinsic, a, b)
}

/// It has no branch within a vector, so that the compiler can use the host's own shifts of lanes.
#[inline(always)]
fn shift_all_lanes(intrinsic: Intrinsic, a: u128, b: u128) -> u128 {
    macro_rules! as_lanes {
        ($lane:ty, $wide:ty) => {{
            let mut values: [$lane; 16 / size_of::<$lane>()] = cast(a);
            let counts: [$lane; 16 / size_of::<$lane>()] = cast(b);
            for (value, count) in values.iter_mut().zip(counts) {
                let wide = <$wide>::from(*value);
                let count = i32::from(count as i8);
                let almost = wide.unbounded_shr(!count as u32);
                let right = (almost >> 1) + (almost & <$wide>::from(intrinsic.option()));
                *value = if count < 0 { right } else { wide.unbounded_shl(count as u32) } as $lane;
            }
            cast(values)
        }};
    }
    match (intrinsic.bits, intrinsic.signed) {
        (8, false) => as_lanes!(u8, u32),
        (8, true) => as_lanes!(i8, i32),
        (16, false) => as_lanes!(u16, u32),
        (16, true) => as_lanes!(i16, i32),
        (32, false) => as_lanes!(u32, u32),
        (32, true) => as_lanes!(i32, i32),
        (_, false) => as_lanes!(u64, u64),
        (_, true) => as_lanes!(i64, i64),
    }
}

/// Clamps each lane that a function gives, and sets FPSR.QC if that changes one.
#[inline(always)]
fn saturating(
    unit: &mut FloatUnit,
    intrinsic: Intrinsic,
    [a, b, _]: [u128; 3],
    compute: impl Fn(u32, i128, u64) -> i128,
) -> u128 {
    let mut has_saturated = false;
    let result = each_lane(intrinsic, a, b, |bits, a, b| {
        let exact = compute(bits, extend(a, bits, intrinsic.signed), b);
        let clamped = clamp(exact, bits, intrinsic.signed);
        has_saturated |= clamped != exact;
        clamped as u64
    });
    if has_saturated {
        unit.raise(Exceptions::SATURATION);
    }
    result
}

pub fn shift_saturating(unit: &mut FloatUnit, intrinsic: Intrinsic, operands: [u128; 3]) -> u128 {
    /// A shift right by this much leaves nothing of any lane, even with rounding.
    const FARTHEST: u32 = 100;
    saturating(unit, intrinsic, operands, |_, value, count| {
        let distance = u32::from((count as i8).unsigned_abs()).min(FARTHEST);
        match count as i8 {
            // Only the sign of such a result counts.
            64.. => value.signum() << 64,
            0.. => value << distance,
            _ => (value + (i128::from(intrinsic.option()) << (distance - 1))) >> distance,
        }
    })
}

pub fn add_mixed(unit: &mut FloatUnit, intrinsic: Intrinsic, operands: [u128; 3]) -> u128 {
    saturating(unit, intrinsic, operands, |bits, a, b| a + extend(b, bits, !intrinsic.signed))
}
