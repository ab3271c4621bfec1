//! How the 64 lanes of a wave map to invocations, and the operations that cross lanes.
//!
//! Each invocation is a wave of its own where that is proved to give the same. Otherwise a compute shader keeps its
//! wave, and all 64 invocations follow the scalar control flow together. A vertex or a quad becomes a [`sparse`] wave.

mod exchange;
pub mod first_lanes;
mod quad;
mod schedule;
pub mod sparse;

pub use exchange::KeptWave;
pub use quad::SmallWave;
use relume_ir::spirv::Scope;
use relume_ir::{Builder, Op, Value};
use relume_lift::barriers::{self, Barrier};

use crate::api::{Stage, State};
use crate::program::Program;
use crate::shader::WAVE_SIZE;
use crate::words::Words;
const QUAD_SIZE: u32 = 4;
/// The bit of a swizzle pattern that makes it name a lane of the quad for each lane.
const QUAD_PATTERN: u32 = 1 << 15;

/// Whether it is not worth trying one lane at a time. In a workgroup of one wave, compilers leave the barriers out.
pub fn needs_lockstep(Program { uses, .. }: &Program, state: &State) -> bool {
    let is_one_wave = (2..=WAVE_SIZE).contains(&state.invocations());
    let shares_memory = uses.local_data_share || uses.shares_memory();
    state.stage == Stage::Compute && (uses.loads_into_data_share || (is_one_wave && shares_memory))
}

/// Whether a swizzle reads no lane outside the quad.
pub fn stays_in_quad(pattern: u32) -> bool {
    // The other form must keep the upper three bits of the lane as they are.
    const UPPER_BITS: u32 = 0b11100_11100_11100;
    pattern & QUAD_PATTERN != 0 || pattern & UPPER_BITS == 0b11100
}

/// A barrier for all the invocations of a scope, and for all the memory that they share.
fn barrier(builder: &mut Builder, scope: Scope) {
    Barrier::meeting(scope, barriers::SHARED_MEMORY | barriers::RESOURCES).emit(builder);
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
