//! What stays the same during one attempt to translate a shader.

use relume_ir::{Value, Values};
use relume_target::Target;

use crate::api::{Stage, State};
use crate::decode::Instruction;
use crate::program::Program;

pub const WAVE_SIZE: u32 = 64;

/// How the lanes of a wave map to invocations.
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
    /// The mode for a shader whose lanes cannot run on their own.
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

#[derive(Clone, Copy)]
pub struct Shader<'a> {
    pub program: &'a Program,
    pub state: &'a State,
    pub target: &'a Target,
    pub code_bytes: usize,
    pub mode: Mode,
}

impl<'a> Shader<'a> {
    /// The instruction behind a vector memory operation.
    pub fn instruction_of(self, values: &Values, op: Value) -> &'a Instruction {
        &self.program.instructions[values.literals(op)[1] as usize]
    }

    /// Whether a wave has no lane but this one. The hardware may make such a wave of any vertex.
    pub fn is_alone(self) -> bool {
        let is_single = self.state.stage == Stage::Compute && self.state.invocations() == 1;
        self.mode == Mode::Lane && (self.state.stage == Stage::Vertex || is_single)
    }

    /// Whether a lane runs on its own although its wave has others.
    pub fn needs_proof(self) -> bool {
        self.mode == Mode::Lane && !self.is_alone()
    }
}
