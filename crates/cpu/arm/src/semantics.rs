//! What the computing [intrinsics](crate::intrinsic) mean, on plain bits.
//!
//! The quick tier always runs these definitions, and generated code does where the host has nothing that agrees.
//! Nothing here uses the host's floating-point unit, whose flags stand for the guest's while generated code runs.

mod crypto;
mod estimate;
pub mod flags;
mod float;
mod integer;
mod soft_float;

use std::sync::LazyLock;
use std::time::Instant;

pub use float::FloatUnit;
pub use soft_float::Exceptions;

use crate::intrinsic::{Intrinsic, Kind};

/// The frequency of the generic timer, as on the Switch.
pub const COUNTER_HERTZ: u64 = 19_200_000;

/// The value with the low `bits` set.
#[inline]
pub fn ones(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

#[inline]
pub fn lane(vector: u128, bits: u32, index: u32) -> u64 {
    (vector >> (bits * index)) as u64 & ones(bits)
}

/// The vector whose lanes a function gives, cut to their width.
#[inline]
pub fn from_lanes(bits: u32, lanes: u32, mut lane: impl FnMut(u32) -> u64) -> u128 {
    (0..lanes).fold(0, |vector, index| vector | u128::from(lane(index) & ones(bits)) << (bits * index))
}

/// The result of an intrinsic that touches neither registers, memory nor control flow.
pub fn compute(unit: &mut FloatUnit, intrinsic: Intrinsic, operands: [u128; 3]) -> u128 {
    let [a, b, c] = operands;
    let bits = intrinsic.bits.into();
    let result_bits = intrinsic.result_bits.into();
    let lanes = intrinsic.lanes.into();
    let lanes_at = |index| operands.map(|operand| lane(operand, bits, index));
    match intrinsic.kind {
        Kind::ReadFpcr => unit.fpcr().into(),
        Kind::ReadFpsr => unit.fpsr(a != 0).into(),
        Kind::WriteFpcr => {
            unit.set_fpcr(a as u32);
            0
        }
        Kind::WriteFpsr => unit.set_fpsr(a as u32).into(),
        Kind::ReadCounter => counter(),
        Kind::Condition => {
            flags::holds(intrinsic.immediate as u32, flags::evaluate([a as u64, b as u64, c as u64])).into()
        }
        Kind::Widen => from_lanes(result_bits, lanes, |index| {
            let narrow = lane(a >> (64 * intrinsic.immediate), bits, index);
            if intrinsic.signed { sign_extend(narrow, bits) as u64 } else { narrow }
        }),
        Kind::Lookup => from_lanes(8, 16, |index| a.unbounded_shr(8 * lane(b, 8, index) as u32) as u64),
        Kind::PolynomialMultiply if bits == 64 => crypto::carryless_product(a as u64, b as u64),
        Kind::Crc32 => crypto::crc32(a as u32, &b.to_le_bytes()[..bits as usize / 8], intrinsic.immediate == 1).into(),
        kind if kind.is_float() => from_lanes(result_bits, lanes, |index| unit.compute(intrinsic, lanes_at(index))),
        kind => crypto::compute(kind, operands).unwrap_or_else(|| {
            from_lanes(result_bits, lanes, |index| integer::compute(unit, intrinsic, lanes_at(index)))
        }),
    }
}

fn counter() -> u128 {
    const NANOSECONDS_PER_SECOND: u128 = 1_000_000_000;
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() * u128::from(COUNTER_HERTZ) / NANOSECONDS_PER_SECOND
}
