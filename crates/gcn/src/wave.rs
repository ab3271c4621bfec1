//! How the 64 lanes of a wave map to invocations, and the operations that cross lanes.
//!
//! Compiled code works however lanes are packed into waves, so most shaders can take each lane as a wave of its own.
//! A compute shader whose lanes depend on each other keeps its wave: all 64 invocations follow the scalar control
//! flow together.

mod exchange;
mod schedule;
mod single;

pub use exchange::KeptWave;
use relume_host::Target;
use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Builder, Op, Value};
pub use single::SingleLane;

use crate::access::{Action, ImageAction};
use crate::api::{Stage, State};
use crate::decode::{Encoding, Instruction, Opcode};
use crate::program::Program;
use crate::words::Words;

pub const WAVE_SIZE: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Each invocation is a wave of one lane.
    Lane,
    /// A wave is a subgroup of the host.
    Subgroup,
    /// The lanes of a wave talk through workgroup memory.
    Shared,
}

impl Mode {
    pub fn keeping_wave(target: &Target) -> Self {
        if target.subgroup_sizes() == (WAVE_SIZE..=WAVE_SIZE) { Mode::Subgroup } else { Mode::Shared }
    }
}

/// Whether a workgroup is one wave whose lanes share memory. Compilers leave its barriers out.
pub fn needs_lockstep(program: &Program, state: &State) -> bool {
    let uses_lds = || {
        program.instructions.iter().any(|inst| inst.encoding == Encoding::Ds && inst.opcode != Opcode::ds_swizzle_b32)
    };
    state.stage == Stage::Compute
        && (2..=WAVE_SIZE).contains(&state.invocations())
        && (uses_lds() || shares_memory(program))
}

/// Whether a shader writes buffers or images, and also reads them so that it sees what other lanes wrote.
pub fn shares_memory(program: &Program) -> bool {
    // Whether an instruction writes, and whether it has the glc bit.
    let access = |inst: &Instruction| match inst.encoding {
        Encoding::Mubuf if inst.row().result == 0 => Some((false, true)),
        Encoding::Mubuf | Encoding::Mtbuf => Some((Action::of(inst).ok()?.writes(), inst.flag(14))),
        Encoding::Flat => Some((Action::of(inst).ok()?.writes(), inst.flag(16))),
        Encoding::Mimg => Some((ImageAction::of(inst).ok()?.writes(), inst.flag(13))),
        _ => None,
    };
    let accesses = || program.instructions.iter().filter_map(access);
    accesses().any(|(writes, is_coherent)| !writes && is_coherent) && accesses().any(|(writes, _)| writes)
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
    if pattern & 0x8000 != 0 {
        let (quad, within) = (b.and(lane, !3u32), b.and(lane, 3));
        let (position, table) = (b.shl(within, 1), b.u32(pattern & 0xff));
        let source = b.bits_of(table, position, 2, false);
        return b.or(quad, source);
    }
    let kept = b.and(lane, pattern & 31 | 32);
    let set = b.or(kept, pattern >> 5 & 31);
    b.op(Op::BitwiseXor, set, pattern >> 10 & 31)
}

/// A lane's bit of two words.
pub fn bit_of_lane(b: &mut Builder, [low, high]: [Value; 2], lane: Value) -> Value {
    let is_low = b.test(Op::ULessThan, lane, 32);
    let word = b.choose(is_low, low, high);
    let shifted = b.shift(Op::ShiftRightLogical, word, lane);
    let bit = b.and(shifted, 1);
    b.test(Op::INotEqual, bit, 0)
}
