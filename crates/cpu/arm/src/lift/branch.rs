//! Branches, calls and returns.

use relume_ir::Op;

use super::{End, Lifted, Lifter, Trap};
use crate::decode::{Class, INSTRUCTION_BYTES, Instruction};
use crate::state::Register;

impl Lifter<'_, '_> {
    pub(super) fn branch(&mut self, i: Instruction) -> Lifted<End> {
        let zero_test = if i.bit(24) { Op::INotEqual } else { Op::IEqual };
        let end = match i.mnemonic {
            _ if i.class == Class::CONDBRANCH => End::If(self.condition(i.field(3, 0)), i.relative(23, 5)),
            "cbz" | "cbnz" => {
                let value = self.x(i.rd(), i.width());
                End::If(self.ir.compare_with(zero_test, value, 0), i.relative(23, 5))
            }
            "tbz" | "tbnz" => {
                let position = i.field(31, 31) << 5 | i.field(23, 19);
                let value = self.x(i.rd(), i.width());
                let bit = self.mask(value, 1 << position);
                End::If(self.ir.compare_with(zero_test, bit, 0), i.relative(18, 5))
            }
            "b" => End::Goto(i.relative(25, 0)),
            "bl" => End::Call(i.relative(25, 0)),
            "br" => End::Jump(self.x(i.rn(), 64)),
            "blr" => End::CallIndirect(self.x(i.rn(), 64)),
            "ret" => End::Return(self.x(i.rn(), 64)),
            _ => return Err(Trap::Undefined),
        };
        if matches!(end, End::Call(_) | End::CallIndirect(_)) {
            let next = self.constant(64, i.address + INSTRUCTION_BYTES);
            self.write(Register::LINK, next);
        }
        Ok(end)
    }
}
