//! From words to instructions. ALU operands are brought into one form, whichever encoding held them.

mod graphics;
pub mod listing;
mod masks;
mod memory;
mod opcodes;
mod pro;
mod reserved;

use std::ops::Range;

pub use masks::Logic;
pub use memory::ScalarOffset;
pub use opcodes::{Encoding, Opcode, Row};
pub use pro::{Extension, Movement, Part};
use relume_ir::{Error, Result};
pub use reserved::needs_pro;

/// The numbers of source operands. Scalar destinations use the same.
pub mod operand {
    pub const SGPR_COUNT: u32 = 104;
    pub const FLAT_SCRATCH: u32 = 104;
    pub const VCC: u32 = 106;
    pub const M0: u32 = 124;
    pub const EXEC: u32 = 126;
    /// The first number that is no scalar register, and the constant 0.
    pub const ZERO: u32 = 128;
    pub const FIRST_FLOAT: u32 = 240;
    /// The PS4 Pro's constant 1 / (2 pi).
    pub const INVERSE_TURN: u32 = 248;
    pub const VCCZ: u32 = 251;
    pub const EXECZ: u32 = 252;
    pub const SCC: u32 = 253;
    pub const LITERAL: u32 = 255;
    pub const V0: u32 = 256;

    /// The value of an inline integer.
    pub fn integer(operand: u32) -> Option<i32> {
        match operand {
            ZERO..=192 => Some((operand - ZERO) as i32),
            193..=208 => Some(192 - operand as i32),
            _ => None,
        }
    }

    /// The value of an inline float.
    pub fn float(operand: u32) -> Option<f64> {
        const LAST: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
        [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, LAST].get(operand.checked_sub(FIRST_FLOAT)? as usize).copied()
    }
}

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    pub encoding: Encoding,
    pub extension: Extension,
    /// Its byte offset in the shader. An instruction of a fetch shader has that of the call.
    pub offset: u32,
    /// Its length in bytes.
    pub size: u8,
    /// The first scalar register that it writes, and their number. Every analysis asks for them.
    written: [u8; 2],
    /// Its first word, and above that the second or the literal.
    bits: u64,
}

impl Instruction {
    /// Decodes the instruction whose words `word` gives. It asks for the second only if there is one.
    pub fn decode(offset: u32, mut word: impl FnMut(u32) -> Result<u32>) -> Result<Self> {
        let first = word(0)?;
        let unknown = || Error::malformed(format!("{first:#010x} is no GCN instruction"));
        let (encoding, number) = classify(first).ok_or_else(unknown)?;
        // The long encoding also holds the opcodes of the three short ones.
        let opcode = match (encoding, number) {
            (Encoding::Vop3, 0..256) => opcodes::find(Encoding::Vopc, number),
            (Encoding::Vop3, 256..320) => opcodes::find(Encoding::Vop2, number - 256),
            (Encoding::Vop3, 384..512) => opcodes::find(Encoding::Vop1, number - 384),
            _ => opcodes::find(encoding, number),
        };
        let opcode = opcode.ok_or_else(unknown)?;
        let is_short = matches!(encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc);
        let has_source = opcode.row().sources[0] > 0;
        let extension = if is_short && has_source { Extension::of(first & 0x1ff) } else { Extension::None };
        let mut instruction =
            Self { opcode, encoding, extension, offset, size: 4, written: [0; 2], bits: first.into() };
        if instruction.has_second_word() {
            instruction.bits |= u64::from(word(1)?) << 32;
            instruction.size = 8;
        }
        if encoding == Encoding::Vop3 && matches!(instruction.opcode, Opcode::v_madmk_f32 | Opcode::v_madak_f32) {
            return Err(unknown());
        }
        instruction.written = instruction.find_written_scalars();
        Ok(instruction)
    }

    fn has_second_word(&self) -> bool {
        use Encoding::*;
        let is_literal = |index: usize| self.row().sources[index] > 0 && self.source(index) == operand::LITERAL;
        match self.encoding {
            Vop3 | Vop3p | Ds | Flat | Mubuf | Mtbuf | Mimg | Exp => true,
            _ if self.extension != Extension::None => true,
            Sopp | Vintrp => false,
            Sopk => self.opcode == Opcode::s_setreg_imm32_b32,
            Smrd => self.field(8, 0) == operand::LITERAL,
            _ => is_literal(0) || is_literal(1) || matches!(self.opcode, Opcode::v_madmk_f32 | Opcode::v_madak_f32),
        }
    }

    pub fn row(&self) -> &'static Row {
        self.opcode.row()
    }

    /// Bits `high` down to `low`, numbered as in the manual.
    pub fn field(&self, high: u32, low: u32) -> u32 {
        ((self.bits >> low) & ((1 << (high - low + 1)) - 1)) as u32
    }

    pub fn flag(&self, bit: u32) -> bool {
        self.field(bit, bit) == 1
    }

    pub fn literal(&self) -> u32 {
        self.field(63, 32)
    }

    pub fn immediate(&self) -> i32 {
        (self.field(15, 0) as i16).into()
    }

    /// The offset of the next instruction.
    pub fn end(&self) -> u32 {
        self.offset + u32::from(self.size)
    }

    /// The offset that a branch goes to.
    pub fn target(&self) -> u32 {
        self.end().wrapping_add_signed(4 * self.immediate())
    }

    /// A source operand of an ALU instruction. The third of a short encoding is the implied VCC.
    pub fn source(&self, index: usize) -> u32 {
        use Encoding::*;
        match (self.encoding, index as u32) {
            (Vop3 | Vop3p, index) => self.field(40 + 9 * index, 32 + 9 * index),
            (_, 0 | 1) if self.extension != Extension::None => self.extended_source(index),
            (Vop1 | Vop2 | Vopc, 0) => self.field(8, 0),
            (Vop2, 1) if matches!(self.opcode, Opcode::v_readlane_b32 | Opcode::v_writelane_b32) => self.field(16, 9),
            (Vop2 | Vopc, 1) => operand::V0 + self.field(16, 9),
            (_, 0) => self.field(7, 0),
            (_, 1) => self.field(15, 8),
            _ => operand::VCC,
        }
    }

    /// The number of the register that an ALU instruction or a scalar load writes.
    pub fn destination(&self) -> u32 {
        match self.encoding {
            Encoding::Vop3 | Encoding::Vop3p => self.field(7, 0),
            Encoding::Vop1 | Encoding::Vop2 => self.field(24, 17),
            Encoding::Vopc if self.extension == Extension::Sdwa && self.flag(47) => self.field(46, 40),
            Encoding::Vopc => operand::VCC,
            Encoding::Vintrp => self.field(25, 18),
            Encoding::Smrd => self.field(21, 15),
            _ => self.field(22, 16),
        }
    }

    /// The pair that receives the carries, if the instruction has any.
    pub fn carry_destination(&self) -> Option<u32> {
        use Opcode::*;
        let has_carry = matches!(self.opcode, v_add_i32 | v_sub_i32 | v_subrev_i32 | v_addc_u32 | v_subb_u32)
            || matches!(self.opcode, v_subbrev_u32 | v_div_scale_f32 | v_div_scale_f64 | v_mad_u64_u32 | v_mad_i64_i32)
            || self.opcode == v_sub_co_u32;
        match self.encoding {
            _ if !has_carry => None,
            Encoding::Vop3 => Some(self.field(14, 8)),
            _ => Some(operand::VCC),
        }
    }

    /// The scalar registers that it writes, apart from EXEC where that is implied.
    pub fn written_scalars(&self) -> Range<u32> {
        let [first, count] = self.written.map(u32::from);
        first..first + count
    }

    pub fn writes_scalars(&self) -> bool {
        self.written[1] > 0
    }

    fn find_written_scalars(&self) -> [u8; 2] {
        let (first, count) = match (self.row().encoding, self.opcode) {
            (_, Opcode::s_movreld_b32 | Opcode::s_movreld_b64) => (0, operand::SGPR_COUNT),
            (Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopk | Encoding::Smrd, _)
            | (_, Opcode::v_readlane_b32 | Opcode::v_readfirstlane_b32) => (self.destination(), self.row().result),
            (Encoding::Vopc, _) => (self.destination(), 2),
            _ => self.carry_destination().map_or((0, 0), |pair| (pair, 2)),
        };
        [first as u8, count as u8]
    }

    pub fn is_absolute(&self, index: usize) -> bool {
        match self.encoding {
            Encoding::Vop3 => self.flag(8 + index as u32) && self.carry_destination().is_none(),
            _ => self.extended_negation_bit(index).is_some_and(|bit| self.flag(bit + 1)),
        }
    }

    pub fn is_negated(&self, index: usize) -> bool {
        match self.encoding {
            Encoding::Vop3 => self.flag(61 + index as u32),
            _ => self.extended_negation_bit(index).is_some_and(|bit| self.flag(bit)),
        }
    }

    pub fn is_clamped(&self) -> bool {
        match self.encoding {
            Encoding::Vop3 => self.flag(11) && self.carry_destination().is_none(),
            Encoding::Vop3p => self.flag(15),
            _ => self.selects_result() && self.flag(45),
        }
    }

    /// The factor of the output modifier.
    pub fn output_scale(&self) -> Option<f64> {
        let modifier = match self.encoding {
            Encoding::Vop3 => self.field(60, 59),
            _ if self.selects_result() => self.field(47, 46),
            _ => 0,
        };
        [None, Some(2.0), Some(4.0), Some(0.5)][modifier as usize]
    }

    pub fn is_conditional_branch(&self) -> bool {
        use Opcode::*;
        matches!(self.opcode, s_cbranch_scc0 | s_cbranch_scc1 | s_cbranch_vccz | s_cbranch_vccnz)
            || matches!(self.opcode, s_cbranch_execz | s_cbranch_execnz)
    }

    /// Whether it acts on the active lanes only.
    pub fn obeys_exec(&self) -> bool {
        !self.is_scalar() && !matches!(self.opcode, Opcode::v_readlane_b32 | Opcode::v_writelane_b32)
    }

    pub fn is_scalar(&self) -> bool {
        use Encoding::*;
        matches!(self.encoding, Sop1 | Sop2 | Sopc | Sopk | Sopp | Smrd)
    }

    /// Whether the result depends on the other pixels of the quad.
    pub fn needs_quad(&self) -> bool {
        match self.encoding {
            // The samples and gathers with an implicit or a biased level, and `image_get_lod`.
            Encoding::Mimg => matches!(self.row().number, 32..=96) && matches!(self.row().number & 7, 0 | 1 | 5 | 6),
            _ => self.swizzles(),
        }
    }

    /// Whether each lane reads a register of another lane, by a fixed pattern.
    pub fn swizzles(&self) -> bool {
        self.opcode == Opcode::ds_swizzle_b32 || self.extension == Extension::Dpp
    }
}

/// The encoding of a first word, and the number of its opcode there.
fn classify(word: u32) -> Option<(Encoding, u32)> {
    use Encoding::*;
    let (encoding, high, low) = match word >> 23 {
        0b1_0111_1101 => (Sop1, 15, 8),
        0b1_0111_1110 => (Sopc, 22, 16),
        0b1_0111_1111 => (Sopp, 22, 16),
        top if top >> 5 == 0b1011 => (Sopk, 27, 23),
        top if top >> 7 == 0b10 => (Sop2, 29, 23),
        top if top >> 2 == 0b011_1111 => (Vop1, 16, 9),
        top if top >> 2 == 0b011_1110 => (Vopc, 24, 17),
        top if top >> 8 == 0 => (Vop2, 30, 25),
        top => match top >> 3 {
            0b11_0000 | 0b11_0001 => (Smrd, 26, 22),
            0b11_0010 => (Vintrp, 17, 16),
            0b11_0011 => (Vop3p, 22, 16),
            // The PS4 Pro has one more bit of the opcode in these two, apart from the others.
            0b11_0100 => return Some((Vop3, (word >> 16 & 1) << 9 | word >> 17 & 0x1ff)),
            0b11_1100 => return Some((Mimg, (word & 1) << 7 | word >> 18 & 0x7f)),
            0b11_0110 => (Ds, 25, 18),
            0b11_0111 => (Flat, 24, 18),
            0b11_1000 => (Mubuf, 24, 18),
            0b11_1010 => (Mtbuf, 18, 16),

            0b11_1110 => return Some((Exp, 0)),
            _ => return None,
        },
    };
    Some((encoding, word >> low & ((2 << (high - low)) - 1)))
}

/// Decodes the instruction at a byte offset of a shader.
pub fn decode_at(code: &[u8], offset: u32) -> Result<Instruction> {
    Instruction::decode(offset, |index| {
        let bytes = code.get(offset as usize + 4 * index as usize..).and_then(<[u8]>::first_chunk);
        bytes.map(|&bytes| u32::from_le_bytes(bytes)).ok_or_else(|| Error::malformed("the code runs off its end"))
    })
}

/// Whether an opcode has no translation, which is worth knowing before any work is done on its program.
fn is_refused(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        s_rfe_b64
            | s_sethalt
            | s_setkill
            | s_memtime
            | s_getreg_b32
            | s_setreg_b32
            | s_setreg_imm32_b32
            | s_setvskip
            | s_sendmsghalt
            | s_cbranch_g_fork
            | s_cbranch_i_fork
            | s_cbranch_join
            | ds_ordered_count
            | ds_gws_init
            | ds_gws_barrier
            | ds_gws_sema_v
            | ds_gws_sema_p
            | ds_gws_sema_br
            | ds_gws_sema_release_all
    )
}

/// The error for an opcode that has no translation.
pub fn refused() -> Error {
    Error::unsupported("this instruction is not supported")
}
