//! What stays the same during one attempt to translate a shader.

use std::fmt;

use relume_ir::{Module, Place, Value, Values};
use relume_lift::wave::Shape;
use relume_target::Target;

use crate::api::{Stage, State};
use crate::decode::Instruction;
use crate::program::Program;

pub const WAVE_SIZE: u32 = 64;
pub const QUAD_SIZE: u32 = 4;

/// How the lanes of a wave map to invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Each invocation is a wave of one lane.
    Lane,
    /// The same for pixels, but a quad stays together on its way to a derivative.
    Quad,
    /// A wave holds one vertex or one quad, and its other lanes are absent.
    Sparse,
    /// Each of the 64 lanes of a wave is an invocation. They part only where none looks at another.
    Full,
    /// The same, but they never part. This is right for any compute shader.
    Lockstep,
}

impl Mode {
    pub const COUNT: usize = Self::Lockstep as usize + 1;
    /// The mode to try when this one is not enough.
    pub fn next(self, stage: Stage, reason: Reason) -> Option<Self> {
        match (self, stage) {
            (Self::Lane, Stage::Compute) => Some(Self::Full),
            (Self::Full, _) => Some(Self::Lockstep),
            (Self::Lane, _) if reason == Reason::PartedQuad => Some(Self::Quad),
            (Self::Lane | Self::Quad, _) => Some(Self::Sparse),
            (Self::Sparse | Self::Lockstep, _) => None,
        }
    }

    /// Whether each of the 64 lanes is an invocation.
    pub fn is_full(self) -> bool {
        matches!(self, Self::Full | Self::Lockstep)
    }

    /// Whether a vote asks the other lanes.
    pub fn keeps_wave(self) -> bool {
        !matches!(self, Self::Lane | Self::Quad)
    }
}

/// Why the lanes of a wave cannot run on their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Vote,
    FirstLane,
    InactiveVoter,
    SkippedWrite,
    OtherLane,
    AbsentLane,
    PartedQuad,
    PartedBarrier,
    Helper,
    Order,
}

#[derive(Clone, Copy, Debug)]
pub struct NeedsWave {
    pub place: Place,
    pub reason: Reason,
}

impl NeedsWave {
    pub fn at(module: &Module, op: Value, reason: Reason) -> Self {
        Self { place: module.place_of(op), reason }
    }
}

impl fmt::Display for NeedsWave {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let text = match self.reason {
            Reason::Vote => "the lanes may disagree in a vote",
            Reason::FirstLane => "the first lane may differ from the others",
            Reason::InactiveVoter => "lanes that are not active use the result of a vote or a first lane",
            Reason::SkippedWrite => "lanes that are idle behind this branch read a register that is written there",
            Reason::OtherLane => "a lane is read by another, or a mask is used as a number",
            Reason::AbsentLane => "a lane beyond the workgroup has an effect",
            Reason::PartedQuad => "a derivative needs pixels that are not active",
            Reason::PartedBarrier => "lanes that are not active wait at a barrier",
            Reason::Helper => "a derivative needs pixels that are not covered, and that were never switched on",
            Reason::Order => "lanes rely on the order of their accesses to memory",
        };
        write!(out, "{}{text}", self.place)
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

    pub fn place_of(self, inst: &Instruction) -> Place {
        Place::Address(self.state.code_address.wrapping_add(inst.offset.into()))
    }

    /// Whether all lanes of the wave are alike. The hardware may make such a wave of any vertex.
    pub fn is_alone(self) -> bool {
        self.mode == Mode::Lane && self.state.has_lone_lanes()
    }

    /// Whether a lane answers votes on its own although its wave has others.
    pub fn needs_proof(self) -> bool {
        !self.mode.keeps_wave() && !self.is_alone()
    }

    /// Whether a load sees what other waves write meanwhile.
    pub fn is_coherent_load(self, inst: &Instruction) -> bool {
        inst.is_glc() || inst.is_global_data_share() || self.program.uses.invalidates
    }

    pub fn takes_shortcuts(self) -> bool {
        self.needs_proof() || self.mode == Mode::Full
    }

    /// Whether the host keeps the lanes of a quad together by itself.
    pub fn has_quads(self) -> bool {
        self.state.stage == Stage::Fragment
    }

    /// The lanes that share memory: a workgroup, or a quad.
    pub fn shape(self) -> Shape {
        match self.state.stage {
            Stage::Compute => {
                Shape { lanes: WAVE_SIZE, size: self.state.workgroup_size, is_padded: self.mode.is_full() }
            }
            _ => Shape { lanes: WAVE_SIZE, size: [QUAD_SIZE, 1, 1], is_padded: false },
        }
    }
}
