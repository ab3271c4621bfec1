//! How the 64 lanes of a wave map to invocations, and the operations that cross lanes.
//!
//! Each invocation is a wave of its own where that is proved to give the same. Otherwise a compute shader keeps its
//! [`full`] wave, and a vertex or a quad becomes a [`sparse`] one.

pub mod first_lanes;
mod full;
pub mod pattern;
mod quad;
pub mod sparse;

pub use full::FullWave;
pub use quad::SmallWave;

use relume_ir::{Builder, Op, Value};

use crate::words::Words;

/// A lane's bit of two words.
pub fn bit_of_lane(builder: &mut Builder, [low, high]: [Value; 2], lane: Value) -> Value {
    let is_low = builder.compare(Op::ULessThan, lane, 32);
    let word = builder.choose(is_low, low, high);
    let shifted = builder.wrapping_shift(Op::ShiftRightLogical, word, lane);
    let bit = builder.and(shifted, 1);
    builder.compare(Op::INotEqual, bit, 0)
}
