//! What instructions do with masks, and which registers they write.

use std::ops::Range;

use relume_ir::Op;

use super::operand::{self, EXEC};
use super::{Encoding, Instruction, Opcode};

/// A bitwise function of two operands.
#[derive(Clone, Copy)]
pub struct Logic {
    pub op: Op,
    pub inverts_second: bool,
    pub inverts_result: bool,
}

impl Logic {
    pub const OR: u32 = 1;
    pub const AND_NOT: u32 = 3;
    pub const NOR: u32 = 6;

    /// In the order of the opcodes: and, or, xor, andn2, orn2, nand, nor, xnor.
    pub fn numbered(number: u32) -> Self {
        use Op::{BitwiseAnd as And, BitwiseOr as Or, BitwiseXor as Xor};
        let op = [And, Or, Xor, And, Or, And, Or, Xor][number as usize];
        Self { op, inverts_second: matches!(number, 3 | 4), inverts_result: number >= 5 }
    }

    pub fn on_bits(self, first: bool, second: bool) -> bool {
        let second = second != self.inverts_second;
        let result = match self.op {
            Op::BitwiseAnd => first && second,
            Op::BitwiseOr => first || second,
            _ => first != second,
        };
        result != self.inverts_result
    }
}

impl Instruction {
    pub fn saves_exec(&self) -> bool {
        self.encoding == Encoding::Sop1 && matches!(self.row().number, 36..=43)
    }

    /// Whether it is one of the `v_cmpx` instructions.
    pub fn compares_into_exec(&self) -> bool {
        self.row().encoding == Encoding::Vopc && self.row().number & 16 != 0
    }

    /// The function of its [`mask_sources`](Self::mask_sources), if it is a bitwise operation on 64 bits.
    pub fn logic(&self) -> Option<Logic> {
        let number = self.row().number;
        match (self.encoding, number) {
            (Encoding::Sop2, 14..=29) if number % 2 == 1 => Some(Logic::numbered((number - 14) / 2)),
            (Encoding::Sop1, 36..=43) => Some(Logic::numbered(number - 36)),
            _ if self.opcode == Opcode::s_not_b64 => Some(Logic::numbered(Logic::NOR)),
            _ => None,
        }
    }

    /// The operands from whose bits each lane's bit of the result follows, or those of its quad.
    pub fn mask_sources(&self) -> Option<[u32; 2]> {
        use Opcode::*;
        let first = self.source(0);
        match self.opcode {
            s_mov_b64 | s_wqm_b64 | s_not_b64 => Some([first; 2]),
            s_cmov_b64 => Some([first, self.destination()]),
            _ if self.saves_exec() => Some([first, EXEC]),
            _ if self.opcode == s_cselect_b64 || self.logic().is_some() => Some([first, self.source(1)]),
            _ => None,
        }
    }

    /// The pair that it writes a mask to, if SCC then says whether that has any lane.
    pub fn tested_result(&self) -> Option<u32> {
        if self.saves_exec() {
            return Some(EXEC);
        }
        let is_tested = self.logic().is_some() || self.opcode == Opcode::s_wqm_b64;
        if is_tested { Some(self.destination()) } else { None }
    }

    pub fn may_set_scc(&self) -> bool {
        use Opcode::*;
        let keeps = matches!(self.opcode, s_mov_b32 | s_mov_b64 | s_movk_i32 | s_cselect_b32 | s_cselect_b64)
            || matches!(self.opcode, s_mul_i32 | s_mulk_i32 | s_brev_b32 | s_bfm_b32 | s_getpc_b64);
        matches!(self.encoding, Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk) && !keeps
    }

    /// Whether it has the operand that says whether VCC or EXEC is empty.
    pub fn reads_emptiness(&self) -> bool {
        let is_flag = |index| matches!(self.source(index), operand::VCCZ | operand::EXECZ);
        is_flag(0) || is_flag(1) || is_flag(2)
    }

    /// Whether its result may depend on which lanes have a bit in a mask.
    pub fn may_vote(&self) -> bool {
        self.tested_result().is_some()
            || self.is_conditional_branch()
            || self.opcode == Opcode::v_readfirstlane_b32
            || self.reads_emptiness()
            || matches!(self.encoding, Encoding::Mubuf | Encoding::Mtbuf | Encoding::Smrd)
    }

    /// Whether it is of a kind that compilers use to look at other lanes.
    pub fn may_cross_lanes(&self) -> bool {
        use Opcode::*;
        let counts_mask =
            matches!(self.opcode, v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32) && self.source(0) < operand::ZERO;
        counts_mask
            || self.swizzles()
            || matches!(self.opcode, v_readlane_b32 | v_readfirstlane_b32 | ds_append | ds_consume)
            || matches!(self.opcode, s_bcnt0_i32_b64 | s_bcnt1_i32_b64 | s_ff0_i32_b64 | s_ff1_i32_b64)
            || matches!(self.opcode, s_flbit_i32_b64 | s_wqm_b64 | s_cselect_b32 | s_cselect_b64)
    }

    /// The first register of each pair that it writes, or writes into.
    pub fn written_pairs(&self) -> impl Iterator<Item = u32> + use<> {
        let implied = if self.saves_exec() || self.compares_into_exec() { Some(EXEC) } else { None };
        self.written_scalars().step_by(2).map(|register| register & !1).chain(implied)
    }

    /// The vector registers that it may write.
    pub fn written_vectors(&self) -> Range<u32> {
        use Encoding::*;
        let status = u32::from(self.reports_status());
        let (first, count) = match (self.row().encoding, self.opcode) {
            (_, Opcode::v_readlane_b32 | Opcode::v_readfirstlane_b32) => (0, 0),
            (_, Opcode::v_movreld_b32 | Opcode::v_movrelsd_b32) => (self.destination(), operand::V0),
            (Vop1 | Vop2 | Vop3 | Vop3p, _) => (self.destination(), self.row().result),
            (Vintrp, _) => (self.destination(), 1),
            (Ds | Flat, _) => (self.result_register(), self.row().result + status),
            (Mubuf | Mtbuf, _) => (self.data_register(), self.row().result + status),
            // A gather gives four words for one channel.
            (Mimg, _) if self.row().number >= 64 => (self.data_register(), 4 + status),
            (Mimg, _) => (self.data_register(), self.channel_mask().count_ones() + status),
            _ => (0, 0),
        };
        first..(first + count).min(operand::V0)
    }
}
