//! The templates that call a helper or the exclusive monitor. Such a call keeps every register.

use smallvec::{SmallVec, smallvec};

use super::Emitter;
use crate::baseline::plan::{NOBODY, Node};
use crate::context::{Routine, at};
use crate::intrinsic::Intrinsic;
use crate::x64::opcodes::{MOVAPS, MOVUPS_STORE, STORE};
use crate::x64::{Assembler, Forward, Reg, Transfer, context};

/// The registers of a call.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub intrinsic: Intrinsic,
    /// Spare ones repeat the first.
    pub operands: [Reg; 3],
    takes_xmm: bool,
    pub result: Reg,
    gives_xmm: bool,
}

/// A call that is seldom made, and so lies behind the block.
pub(super) struct Fallback {
    pub call: Call,
    /// The jumps to it.
    pub doubts: SmallVec<[Forward; 4]>,
    pub resume: u32,
}

impl Call {
    pub fn write(self, asm: &mut Assembler) {
        for (index, operand) in self.operands.into_iter().enumerate() {
            let place = context(at::operand(index));
            if self.takes_xmm {
                asm.vector(MOVUPS_STORE, operand, place);
            } else {
                asm.sized(STORE, 64, operand, place);
            }
        }
        for (offset, half) in [0, 4].into_iter().zip(bytemuck::cast::<_, [i32; 2]>(self.intrinsic)) {
            asm.store_constant(32, context(at::REQUEST + offset), half);
        }
        asm.call_through(context(at::routine(Routine::Helper)));
        if self.gives_xmm {
            asm.vector(MOVAPS, self.result, context(at::OPERANDS));
        } else {
            asm.copy(self.result, context(at::OPERANDS));
        }
    }
}

impl Emitter<'_> {
    pub(super) fn prepare_call(&mut self, node: &Node, intrinsic: Intrinsic) -> Call {
        let first = node.operands[0];
        let operands = [0, 1, 2].map(|index| match node.operands[index] {
            NOBODY => self.register(first),
            operand => self.register(operand),
        });
        let result = if node.is_in_xmm { self.scratch_xmm() } else { self.scratch() };
        self.result_is(result);
        Call { intrinsic, operands, takes_xmm: self.plan[first].is_in_xmm, result, gives_xmm: node.is_in_xmm }
    }

    pub(super) fn helper(&mut self, node: &Node, intrinsic: Intrinsic) {
        self.prepare_call(node, intrinsic).write(self.asm);
    }

    pub(super) fn monitor(&mut self, node: &Node, intrinsic: Intrinsic) {
        let [is_needed, address, ..] = node.operands;
        let is_needed = self.condition(is_needed);
        self.release_all();
        let address = self.register(address);
        let result = self.scratch();
        if node.last_use != NOBODY {
            self.asm.load_constant(result, 0);
        }
        self.result_is(result);
        let jump = self.asm.forward(Transfer::If(is_needed));
        let call = Call { intrinsic, operands: [address; 3], takes_xmm: false, result, gives_xmm: false };
        self.fallbacks.push(Fallback { call, doubts: smallvec![jump], resume: self.asm.here() });
    }

    pub(super) fn write_fallbacks(&mut self) {
        for Fallback { call, doubts, resume } in self.fallbacks.drain(..) {
            for doubt in doubts {
                self.asm.land(doubt);
            }
            call.write(self.asm);
            self.asm.transfer(Transfer::Jump, resume);
        }
    }
}
