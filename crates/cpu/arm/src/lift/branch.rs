//! Branches, calls and returns.

use relume_ir::Op;
use relume_jit::front::Branch;

use super::{Lifted, Lifter, Trap};
use crate::decode::{Class, INSTRUCTION_BYTES, Instruction};
use crate::registers::LINK;

impl Lifter<'_, '_> {
    pub(super) fn branch(&mut self, i: Instruction) -> Lifted<Branch> {
        let zero_test = if i.bit(24) { Op::INotEqual } else { Op::IEqual };
        let branch = match i.mnemonic {
            _ if i.class == Class::CONDBRANCH => Branch::If(self.condition(i.field(3, 0)), i.relative(23, 5)),
            "cbz" | "cbnz" => {
                let value = self.x(i.rd(), i.width());
                Branch::If(self.ir.compare_with(zero_test, value, 0), i.relative(23, 5))
            }
            "tbz" | "tbnz" => {
                let position = i.field(31, 31) << 5 | i.field(23, 19);
                let value = self.x(i.rd(), i.width());
                let bit = self.mask(value, 1 << position);
                Branch::If(self.ir.compare_with(zero_test, bit, 0), i.relative(18, 5))
            }
            "b" => Branch::Goto(i.relative(25, 0)),
            "bl" => Branch::Call(i.relative(25, 0)),
            "br" => Branch::Jump(self.x(i.rn(), 64)),
            "blr" => Branch::CallIndirect(self.x(i.rn(), 64)),
            "ret" => Branch::Return(self.x(i.rn(), 64)),
            _ => return Err(Trap::Undefined),
        };
        if matches!(branch, Branch::Call(_) | Branch::CallIndirect(_)) {
            let next = self.near(i.address + INSTRUCTION_BYTES);
            self.write(LINK, next);
        }
        Ok(branch)
    }
}
