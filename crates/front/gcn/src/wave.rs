//! How the 64 lanes of a wave map to invocations, and the operations that cross lanes.
//!
//! Each invocation is a wave of its own where that is proved to give the same. Otherwise a compute shader keeps its
//! [`full`] wave, and a vertex or a quad becomes a [`sparse`] one.

pub mod first_lanes;
mod full;
mod quad;
pub mod sparse;

pub use full::FullWave;
pub use quad::SmallWave;

use relume_ir::{Builder, Op, Value};

use crate::shader::QUAD_SIZE;
use crate::words::Words;

/// The bit of a swizzle pattern that makes it name a lane of the quad for each lane.
const QUAD_PATTERN: u32 = 1 << 15;

/// Whether a swizzle reads no lane outside the quad.
pub fn stays_in_quad(pattern: u32) -> bool {
    // The other form must keep the upper three bits of the lane as they are.
    const UPPER_BITS: u32 = 0b11100_11100_11100;
    pattern & QUAD_PATTERN != 0 || pattern & UPPER_BITS == 0b11100
}

/// The lane that `ds_swizzle_b32` reads for a lane.
fn swizzled_lane(builder: &mut Builder, lane: Value, pattern: u32) -> Value {
    if pattern & QUAD_PATTERN != 0 {
        let quad = builder.and(lane, !3u32);
        let within = builder.and(lane, 3);
        let position = builder.shl(within, 1);
        let table = builder.u32(pattern & 0xff);
        let source = builder.bit_field(table, position, 2, false);
        return builder.or(quad, source);
    }
    // Three masks of five bits apply in turn, within each half of the wave: AND, OR and XOR.
    let kept = builder.and(lane, pattern & 31 | 32);
    let set = builder.or(kept, pattern >> 5 & 31);
    builder.binary(Op::BitwiseXor, set, pattern >> 10 & 31)
}

/// A lane's bit of two words.
pub fn bit_of_lane(builder: &mut Builder, [low, high]: [Value; 2], lane: Value) -> Value {
    let is_low = builder.compare(Op::ULessThan, lane, 32);
    let word = builder.choose(is_low, low, high);
    let shifted = builder.wrapping_shift(Op::ShiftRightLogical, word, lane);
    let bit = builder.and(shifted, 1);
    builder.compare(Op::INotEqual, bit, 0)
}
