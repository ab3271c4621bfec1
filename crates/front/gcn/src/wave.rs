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
use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Builder, Op, Value};
use relume_target::Target;

use crate::api::{Stage, State};
use crate::program::Program;
use crate::words::Words;

pub const WAVE_SIZE: u32 = 64;
const QUAD_SIZE: u32 = 4;
/// The bit of a swizzle pattern that makes it name a lane of the quad for each lane.
const QUAD_PATTERN: u32 = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Each invocation is a wave of one lane.
    Lane,
    /// A wave holds one vertex or one quad, and its other lanes are absent.
    Sparse,
    /// A wave is a subgroup of the host.
    Subgroup,
    /// The lanes of a wave talk through workgroup memory.
    Shared,
}

impl Mode {
    pub fn keeping_wave(stage: Stage, target: &Target) -> Self {
        match stage {
            Stage::Compute if target.subgroup_sizes() == (WAVE_SIZE..=WAVE_SIZE) => Mode::Subgroup,
            Stage::Compute => Mode::Shared,
            _ => Mode::Sparse,
        }
    }

    /// Whether each of the 64 lanes is an invocation.
    pub fn is_full(self) -> bool {
        matches!(self, Mode::Subgroup | Mode::Shared)
    }
}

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
pub fn barrier(b: &mut Builder, scope: Scope) {
    let semantics = MemorySemantics::ACQUIRE_RELEASE
        | MemorySemantics::WORKGROUP_MEMORY
        | MemorySemantics::UNIFORM_MEMORY
        | MemorySemantics::IMAGE_MEMORY;
    let operands = [scope as u32, scope as u32, semantics.bits()].map(|word| b.u32(word));
    b.effect(Op::ControlBarrier, &operands);
}

/// The lane that `ds_swizzle_b32` reads for a lane.
fn swizzled_lane(b: &mut Builder, lane: Value, pattern: u32) -> Value {
    if pattern & QUAD_PATTERN != 0 {
        let quad = b.and(lane, !3u32);
        let within = b.and(lane, 3);
        let position = b.shl(within, 1);
        let table = b.u32(pattern & 0xff);
        let source = b.bit_field(table, position, 2, false);
        return b.or(quad, source);
    }
    let kept = b.and(lane, pattern & 31 | 32);
    let set = b.or(kept, pattern >> 5 & 31);
    b.binary(Op::BitwiseXor, set, pattern >> 10 & 31)
}

/// A lane's bit of two words.
pub fn bit_of_lane(b: &mut Builder, [low, high]: [Value; 2], lane: Value) -> Value {
    let is_low = b.compare(Op::ULessThan, lane, 32);
    let word = b.choose(is_low, low, high);
    let shifted = b.wrapping_shift(Op::ShiftRightLogical, word, lane);
    let bit = b.and(shifted, 1);
    b.compare(Op::INotEqual, bit, 0)
}
