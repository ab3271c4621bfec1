//! Immediates, and the instructions that only move lanes about.

use relume_ir::{Op, Value};
use relume_jit::bits::from_lanes;
use relume_jit::intrinsic::Kind;

use super::lanes_of;
use crate::decode::{Instruction, modified_immediate};
use crate::lift::float::float;
use crate::lift::structures::following;
use crate::lift::vector::Lanes;
use crate::lift::{Lifted, Lifter, int, require};

const TABLE_BYTES: u32 = 16;

impl Lifter<'_, '_> {
    pub(super) fn vector_immediate(&mut self, i: Instruction) -> Lifted {
        let (lane, bits) = modified_immediate(i.field(18, 16) << 5 | i.field(9, 5), i.field(15, 12), i.u());
        require(i.q() || bits < 64 || i.mnemonic == "movi")?;
        let lanes = Lanes::vector(bits, i.q());
        let lane = if matches!(i.mnemonic, "mvni" | "bic") { !lane } else { lane };
        let mut result = self.vector_constant(from_lanes(bits, lanes.count, |_| lane));
        if matches!(i.mnemonic, "orr" | "bic") {
            let old = self.v(i.rd(), 64);
            result = self.ir.binary(if i.mnemonic == "orr" { Op::BitwiseOr } else { Op::BitwiseAnd }, old, result);
        }
        self.set_v(i.rd(), result, lanes);
        Ok(())
    }

    pub(super) fn copy(&mut self, i: Instruction) -> Lifted {
        let size = i.rm().trailing_zeros();
        require(size <= 3)?;
        let bits = 8 << size;
        let index = i.rm() >> (size + 1);
        match i.mnemonic {
            "dup" => {
                let source = if i.bit(11) { self.x(i.rn(), bits) } else { self.v(i.rn(), bits) };
                let result = if i.bit(11) { self.splat(source) } else { self.shuffle([source; 2], bits, |_| index) };
                self.set_v(i.rd(), result, lanes_of(i, bits)?);
            }
            "ins" => {
                // Floats stay in the host's vector registers on the way.
                let ty = if bits >= 32 { float(bits) } else { int(bits) };
                let element =
                    if i.u() { self.v_element(i.rn(), ty, i.field(14, 11) >> size) } else { self.x(i.rn(), bits) };
                self.set_v_element(i.rd(), index, element);
            }
            _ => {
                let signed = i.mnemonic == "smov";
                let width = if i.q() { 64 } else { 32 };
                require(if signed { bits < width } else { (bits == 64) == i.q() })?;
                let element = self.v_element(i.rn(), int(bits), index);
                let extended = self.resize(element, width, signed);
                self.set_x(i.rd(), extended);
            }
        }
        Ok(())
    }

    pub(super) fn permute(&mut self, i: Instruction) -> Lifted {
        let lanes = lanes_of(i, i.lane_bits())?;
        let part = i.field(14, 14);
        let sources = [i.rn(), i.rm()].map(|number| self.v(number, 8));
        let result = self.gather(&sources, lanes, |lane| match &i.mnemonic[..3] {
            "zip" => (lane % 2, (part * lanes.count + lane) / 2),
            "trn" => (lane % 2, lane & !1 | part),
            _ => ((2 * lane + part) / lanes.count, (2 * lane + part) % lanes.count),
        });
        self.set_v(i.rd(), result, lanes);
        Ok(())
    }

    pub(super) fn ext(&mut self, i: Instruction) -> Lifted {
        let lanes = Lanes::vector(8, i.q());
        let start = i.field(14, 11);
        require(start < lanes.count)?;
        let sources = [i.rn(), i.rm()].map(|number| self.v(number, 8));
        let result = self.gather(&sources, lanes, |lane| ((start + lane) / lanes.count, (start + lane) % lanes.count));
        self.set_v(i.rd(), result, lanes);
        Ok(())
    }

    /// Each register of the table gives the bytes that lie in it, and zeros for the others.
    pub(super) fn table_lookup(&mut self, i: Instruction) -> Lifted {
        let registers = i.field(14, 13) + 1;
        let indices = self.v(i.rm(), 8);
        let mut result = self.look_up(i.rn(), indices);
        for register in 1..registers {
            let own_indices = self.ir.binary_with(Op::ISub, indices, (register * TABLE_BYTES).into());
            let part = self.look_up(following(i.rn(), register), own_indices);
            result = self.ir.binary(Op::BitwiseOr, result, part);
        }
        if i.mnemonic == "tbx" {
            let ty = self.ir.ty(indices);
            let old = self.v(i.rd(), 8);
            let size = self.ir.constant(ty, (registers * TABLE_BYTES).into());
            let is_outside = self.comparison_mask(Op::UGreaterThanEqual, indices, size);
            let kept = self.ir.binary(Op::BitwiseAnd, old, is_outside);
            result = self.ir.binary(Op::BitwiseOr, result, kept);
        }
        self.set_v(i.rd(), result, Lanes::vector(8, i.q()));
        Ok(())
    }

    fn look_up(&mut self, table: u32, indices: Value) -> Value {
        let table = self.v(table, 8);
        self.intrinsic(Kind::Lookup.on(8, TABLE_BYTES), &[table, indices])
    }
}
