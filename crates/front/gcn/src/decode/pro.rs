//! The fields that the PS4 Pro adds. They are laid out as on GFX9.

use super::{Encoding, Instruction, operand};

/// A second word that follows a vector instruction of a short encoding, and holds its first source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    None,
    /// Sub-dword addressing: the operands are bytes or halves of their registers.
    Sdwa,
    /// Data-parallel primitives: the first source comes from another lane.
    Dpp,
}

impl Extension {
    /// The one that the field of the first source asks for.
    pub(super) fn of(first_source: u32) -> Self {
        match first_source {
            249 => Self::Sdwa,
            250 => Self::Dpp,
            _ => Self::None,
        }
    }
}

/// The bits of a register that SDWA selects.
#[derive(Clone, Copy)]
pub struct Part {
    pub first_bit: u32,
    pub width: u32,
    /// Whether the bits above it take its sign, and not zeros.
    pub is_signed: bool,
}

impl Part {
    /// A select is 0 to 3 for a byte, 4 or 5 for a half, and 6 for the word.
    pub(super) const LAST_SELECT: u32 = 6;

    fn new(select: u32, is_signed: bool) -> Self {
        let (first_bit, width) = match select {
            0..4 => (8 * select, 8),
            4 | 5 => (16 * (select - 4), 16),
            _ => (0, 32),
        };
        Self { first_bit, width, is_signed }
    }
}

/// Which lane each lane reads under DPP. A *row* is an aligned group of 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    /// Two bits for each lane of a quad.
    InQuad(u32),
    /// The lane whose number differs in these bits.
    Mirror(u32),
    /// The lane that is `distance` further in its group. Unless that `wraps`, there is none past the group's ends.
    Shift { distance: i32, group: u32, wraps: bool },
    /// The last lane of the group before its own, where groups have this many lanes.
    Broadcast(u32),
}

impl Movement {
    fn of(control: u32) -> Option<Self> {
        let count = (control & 0xf) as i32;
        let shift = |distance, group, wraps| Self::Shift { distance, group, wraps };
        Some(match control {
            ..=0xff => Self::InQuad(control),
            0x101..=0x10f => shift(count, 16, false),
            0x111..=0x11f => shift(-count, 16, false),
            0x121..=0x12f => shift(-count, 16, true),
            0x130 => shift(1, 64, false),
            0x134 => shift(1, 64, true),
            0x138 => shift(-1, 64, false),
            0x13c => shift(-1, 64, true),
            0x140 => Self::Mirror(15),
            0x141 => Self::Mirror(7),
            0x142 => Self::Broadcast(16),
            0x143 => Self::Broadcast(32),
            _ => return None,
        })
    }

    /// Whether there is a lane for this one to read.
    pub fn has_source(self, lane: u32) -> bool {
        match self {
            Self::Shift { distance, group, wraps: false } => (lane % group).wrapping_add_signed(distance) < group,
            Self::Broadcast(group) => lane >= group,
            _ => true,
        }
    }
}

impl Instruction {
    /// One of the first two sources of an instruction with an extension. SDWA has a bit that makes each a scalar.
    pub(super) fn extended_source(&self, index: usize) -> u32 {
        let (number, scalar_bit) = if index == 0 { (self.field(39, 32), 55) } else { (self.field(16, 9), 63) };
        if self.extension == Extension::Sdwa && self.flag(scalar_bit) { number } else { operand::V0 + number }
    }

    /// The bit that negates a source, if the instruction has one. The next takes its absolute value.
    pub(super) fn extended_negation_bit(&self, index: usize) -> Option<u32> {
        match (self.extension, index as u32) {
            (Extension::Sdwa, index @ ..2) => Some(52 + 8 * index),
            (Extension::Dpp, index @ ..2) => Some(52 + 2 * index),
            _ => None,
        }
    }

    /// Whether it has SDWA's fields for a result in a vector register.
    pub(super) fn selects_result(&self) -> bool {
        self.extension == Extension::Sdwa && self.encoding != Encoding::Vopc
    }

    /// What SDWA reads of one of the first two sources.
    pub fn source_part(&self, index: usize) -> Part {
        let low = 48 + 8 * index as u32;
        Part::new(self.field(low + 2, low), self.flag(low + 3))
    }

    /// Where SDWA puts the result, and whether the rest of the register stays as it is.
    pub fn result_part(&self) -> (Part, bool) {
        let unused = self.field(44, 43);
        (Part::new(self.field(42, 40), unused == 1), unused == 2)
    }

    /// The `dpp_ctrl` field, unless it is reserved.
    pub fn movement(&self) -> Option<Movement> {
        Movement::of(self.field(48, 40))
    }

    /// `bound_ctrl`: a lane that has no active lane to read takes zero. Without it, the lane writes nothing.
    pub fn reads_zero_without_source(&self) -> bool {
        self.flag(51)
    }

    /// Whether the row mask and the bank mask let a lane write. A *bank* is a quad by its place in the row.
    pub fn enables_lane(&self, lane: u32) -> bool {
        self.flag(60 + lane / 16) && self.flag(56 + lane / 4 % 4)
    }

    /// `op_sel`: whether a source of 16 bits is the high half of its register.
    pub fn reads_high_half(&self, index: usize) -> bool {
        match self.encoding {
            Encoding::Vop3 => self.flag(12 + index as u32),
            Encoding::Vop3p => self.flag(11 + index as u32),
            _ => false,
        }
    }

    /// The same for a result.
    pub fn writes_high_half(&self) -> bool {
        self.encoding == Encoding::Vop3 && self.flag(15)
    }

    /// `op_sel_hi`: the same for the upper of two packed operations. A mixed multiply-add has it for a source of 16 bits.
    pub fn upper_reads_high_half(&self, index: usize) -> bool {
        self.flag([59, 60, 14][index])
    }

    /// `neg` and `neg_hi` of a packed instruction. In a mixed multiply-add, the second is `abs`.
    pub fn packed_negations(&self, index: usize) -> [bool; 2] {
        [61, 8].map(|first| self.flag(first + index as u32))
    }

    /// The number of an image opcode, or of its twin whose gradients have 32 bits.
    pub fn image_number(&self) -> u32 {
        self.row().number % 128
    }

    /// Whether it is one of the `_g16` samples.
    pub fn has_half_gradients(&self) -> bool {
        self.row().number >= 128
    }

    /// `a16` of an image instruction.
    pub fn has_half_addresses(&self) -> bool {
        self.flag(62)
    }

    /// `d16` of an image instruction.
    pub fn has_half_data(&self) -> bool {
        self.flag(63)
    }

    /// The registers that hold so many channels of a texel.
    pub fn data_registers(&self, channels: u32) -> u32 {
        if self.has_half_data() { channels.div_ceil(2) } else { channels }
    }
}
