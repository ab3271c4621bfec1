//! The templates for the ways out of a block.
//!
//! Every cycle and every call passes a poll, which compares the stack pointer with its limit. A call pushes the
//! program counter that it expects to return to. A return that finds another there drops all frames, and is a jump.

use super::Emitter;
use crate::baseline::plan::{Departure, Id, Node, Way};
use crate::code::{Stub, Thunk, clear_tag, look_up, poll};
use crate::context::{Routine, at};
use crate::front::{Branch, Trap};
use crate::x64::{Arithmetic, Condition, Operand, RAX, RDX, RSP, Transfer, context};

/// `RET 8`, which also removes the expected program counter.
const RETURN: [u8; 3] = [0xc2, 8, 0];

impl Emitter<'_> {
    pub(super) fn depart(&mut self, node: &Node, Departure { from, way, .. }: Departure) {
        let operand = node.operands[0];
        match way {
            Way::Branch(Branch::Jump(_)) if self.style.is_step => {
                self.claim(RAX, operand);
                self.asm.transfer(Transfer::Jump, Thunk::Miss.offset());
            }
            Way::Branch(Branch::Goto(target)) => self.goto(from, target),
            Way::Branch(Branch::If(_, target)) => {
                let condition = self.condition(operand);
                // Only a jump back can close a cycle, and so needs a poll.
                if self.distance_back(from, target).is_none() {
                    return self.link(Transfer::If(condition), target);
                }
                let skip = self.asm.skip_if(condition.opposite());
                self.goto(from, target);
                self.asm.end_skip(skip);
            }
            Way::Branch(Branch::Return(_)) => {
                self.claim(RAX, operand);
                self.asm.arithmetic(Arithmetic::Compare, 64, RAX, Operand::Memory(RSP, 8));
                self.asm.transfer(Transfer::If(Condition::NOT_EQUAL), Thunk::Unwind.offset());
                self.asm.bytes(&RETURN);
            }
            Way::Branch(_) => {
                self.claim(RAX, operand);
                // The table ignores the tag, and in this order the jump does not wait for it to be cleared.
                let entry = look_up(self.asm);
                clear_tag(self.asm, self.style);
                self.poll(Thunk::Miss.offset());
                self.asm.jump_through(entry);
            }
            Way::Call(Branch::Call(target), _) => {
                let stub = self.add_stub(Stub::Poll { target, latch_distance: None });
                self.poll(stub);
                self.push_link(operand);
                self.link(Transfer::Call, target);
                self.forget_all();
            }
            Way::Call(..) => {
                self.claim(RAX, operand);
                clear_tag(self.asm, self.style);
                self.poll(Thunk::Miss.offset());
                self.push_link(node.operands[1]);
                let entry = look_up(self.asm);
                self.asm.call_through(entry);
                self.forget_all();
            }
            Way::Trap(Trap(trap)) => {
                if self.style.is_movable {
                    self.asm.load_movable(RAX, from);
                } else {
                    self.asm.load_constant(RAX, from);
                }
                self.asm.load_constant(RDX, trap);
                self.asm.jump_through(context(at::routine(Routine::Trap)));
            }
        }
    }

    fn poll(&mut self, way_out: u32) {
        poll(self.asm, self.style, way_out);
    }

    fn distance_back(&self, from: u64, target: u64) -> Option<u64> {
        self.set.address(from).checked_sub(self.set.address(target))
    }

    /// A jump back also counts down to the next sample of where the time goes.
    fn goto(&mut self, from: u64, target: u64) {
        if let Some(distance) = self.distance_back(from, target) {
            let stub = self.add_stub(Stub::Poll { target, latch_distance: u32::try_from(distance).ok() });
            self.poll(stub);
            self.asm.arithmetic_with(Arithmetic::Subtract, 32, context(at::COUNTDOWN), 1);
            self.asm.transfer(Transfer::If(Condition::SIGN), stub);
        }
        self.link(Transfer::Jump, target);
    }

    /// A transfer to a stub, until it is linked to the target's code.
    fn link(&mut self, transfer: Transfer, target: u64) {
        let field = self.asm.patchable(transfer, self.placement.stub(self.stubs.len()));
        self.add_stub(Stub::link(target, field));
    }

    fn push_link(&mut self, link: Id) {
        match self.immediate(link, 64) {
            Some(immediate) => self.asm.push_constant(immediate),
            None => {
                let link = self.register(link);
                self.asm.push(link);
            }
        }
    }
}
