//! What the [helpers](crate::helper) compute, on plain bits.
//!
//! Nothing here computes with the host's floats, whose mode and flags are the guest's while generated code runs.

pub mod crypto;
pub mod float;
pub mod integer;

use std::sync::LazyLock;
use std::time::Instant;

use relume_jit::bits::ones;

/// The frequency of the generic timer, as on the Switch.
pub const COUNTER_HERTZ: u64 = 19_200_000;

/// The generic timer, which starts when it is first read.
pub fn counter() -> u64 {
    const NANOSECONDS_PER_SECOND: u128 = 1_000_000_000;
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    (START.elapsed().as_nanos() * u128::from(COUNTER_HERTZ) / NANOSECONDS_PER_SECOND) as u64
}

/// The nearest value that an integer of this width and signedness has.
#[inline]
fn clamp(value: i128, bits: u32, signed: bool) -> i128 {
    let highest = i128::from(ones(bits - u32::from(signed)));
    value.clamp(if signed { -highest - 1 } else { 0 }, highest)
}
