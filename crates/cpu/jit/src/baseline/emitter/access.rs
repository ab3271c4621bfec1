//! The templates for guest memory.

use super::Emitter;
use crate::baseline::plan::{Id, NOBODY, Node};
use crate::code::{AccessSite, Stub};
use crate::context::at;
use crate::fault::Site;
use crate::intrinsic::{Intrinsic, Kind};
use crate::x64::opcodes::*;
use crate::x64::{Arithmetic, Condition, MEMORY, Operand, RAX, RBX, RCX, RDX, RSP, Reg, Transfer, context};

/// A constant address below this is the displacement of its access, and leaves room for the offset.
const DISPLACED_ADDRESSES: u64 = (1 << 31) - (1 << 16);

impl Emitter<'_> {
    pub(super) fn access(&mut self, node: &Node, intrinsic: Intrinsic) {
        match intrinsic.kind {
            Kind::Bounded => self.check_bound(node, intrinsic.immediate),
            Kind::Aligned => {
                let address = self.register(node.operands[0]);
                self.asm.test_with(8, address, intrinsic.immediate.into());
                self.refuse_if(Condition::NOT_EQUAL, node, address, 0);
            }
            Kind::Load => self.load(node, intrinsic),
            Kind::Store => self.store(node, intrinsic),
            Kind::StoreRelease => self.store_release(node, intrinsic),
            _ if intrinsic.bits == 128 => self.compare_exchange_pair(node),
            _ => self.compare_exchange(node, intrinsic),
        }
    }

    fn check_bound(&mut self, node: &Node, offset: i16) {
        let address = node.operands[0];
        if self.plan[address].constant().is_some_and(|known| known < self.bound) {
            return;
        }
        let address = self.register(address);
        self.asm.arithmetic(Arithmetic::Compare, 64, address, context(at::BOUND));
        self.refuse_if(Condition::NOT_BELOW, node, address, offset);
    }

    fn refuse_if(&mut self, condition: Condition, node: &Node, base: Reg, offset: i16) {
        let Site { pc, kind } = Site::of(self.module, node.value);
        let stub = self.add_stub(Stub::Refusal { pc, kind, base, offset });
        self.asm.transfer(Transfer::If(condition), stub);
    }

    fn memory(&mut self, address: Id, offset: i16) -> Operand {
        match self.plan[address].constant() {
            Some(known) if known < DISPLACED_ADDRESSES => Operand::Memory(MEMORY, known as i32 + i32::from(offset)),
            _ => {
                Operand::Indexed { base: MEMORY, index: self.register(address), scale: 0, displacement: offset.into() }
            }
        }
    }

    /// Tells that the next host instruction is the access of a node.
    fn mark_site(&mut self, node: &Node) {
        self.sites.push(AccessSite::new(self.asm.here(), Site::of(self.module, node.value)));
    }

    fn load(&mut self, node: &Node, intrinsic: Intrinsic) {
        let memory = self.memory(node.operands[0], intrinsic.immediate);
        let result = self.result();
        self.mark_site(node);
        if node.is_in_xmm {
            self.asm.vector(float_move(MOVUPS, intrinsic.bits), result, memory);
        } else {
            let signed_to = if intrinsic.signed { Some(node.bits.max(32)) } else { None };
            self.extend(result, memory, intrinsic.bits, signed_to);
        }
    }

    fn store(&mut self, node: &Node, intrinsic: Intrinsic) {
        let bits = intrinsic.bits;
        let value = node.operands[1];
        let memory = self.memory(node.operands[0], intrinsic.immediate);
        if bits <= 64
            && let Some(immediate) = self.immediate(value, bits)
        {
            self.mark_site(node);
            return self.asm.store_constant(bits, memory, immediate);
        }
        let source = self.register(value);
        self.mark_site(node);
        if self.plan[value].is_in_xmm {
            self.asm.vector(float_move(MOVUPS_STORE, bits), source, memory);
        } else {
            self.asm.sized(STORE.for_width(bits), bits, source, memory);
        }
    }

    /// An exchange orders as `MFENCE` does, and costs less.
    fn store_release(&mut self, node: &Node, intrinsic: Intrinsic) {
        self.claim(RAX, node.operands[1]);
        let memory = self.memory(node.operands[0], intrinsic.immediate);
        self.mark_site(node);
        self.asm.sized(XCHG.for_width(intrinsic.bits), intrinsic.bits, RAX, memory);
    }

    pub(super) fn slot_flags(&mut self, node: &Node) {
        let slot = self.register(node.operands[0]);
        let result = self.scratch();
        self.asm.copy(result, context(at::SLOT_FLAGS));
        self.extend(result, Operand::Indexed { base: result, index: slot, scale: 0, displacement: 0 }, 8, None);
        self.result_is(result);
    }

    pub(super) fn fence(&mut self) {
        const LOCK: u8 = 0xf0;
        self.asm.bytes(&[LOCK]);
        self.asm.arithmetic_with(Arithmetic::Or, 32, Operand::Memory(RSP, -64), 0);
    }

    fn compare_exchange(&mut self, node: &Node, intrinsic: Intrinsic) {
        let [address, expected, new, is_enabled] = node.operands;
        let is_enabled = self.condition(is_enabled);
        self.release_all();
        self.claim(RAX, expected);
        let memory = self.memory(address, intrinsic.immediate);
        let new = self.register(new);
        let result = self.scratch();
        self.asm.load_constant(result, 0);
        let skip = self.asm.skip_if(is_enabled.opposite());
        self.mark_site(node);
        let opcode = if intrinsic.kind == Kind::CompareExchange { LOCK_CMPXCHG } else { CMPXCHG };
        self.asm.sized(opcode.for_width(intrinsic.bits), intrinsic.bits, new, memory);
        self.asm.set_if(Condition::EQUAL, result);
        self.asm.end_skip(skip);
        self.result_is(result);
    }

    /// This takes all four temporaries, so the address goes into the base register for the moment.
    fn compare_exchange_pair(&mut self, node: &Node) {
        let [address, expected, new, is_enabled] = node.operands;
        let is_enabled = self.condition(is_enabled);
        self.release_all();
        let memory = self.memory(address, 0);
        self.asm.sized(LEA, 64, MEMORY, memory);
        self.release_all();
        for (pair, halves) in [(expected, [RAX, RDX]), (new, [RBX, RCX])] {
            let pair = self.register(pair);
            for (lane, half) in (0..).zip(halves) {
                self.claim(half, NOBODY);
                self.asm.sized(PEXTR[by_width(64)], 64, pair, half);
                self.asm.byte(lane);
            }
        }
        self.asm.store_constant(8, context(at::OPERANDS), 0);
        let skip = self.asm.skip_if(is_enabled.opposite());
        self.mark_site(node);
        self.asm.sized(LOCK_CMPXCHG16B, 64, 1, Operand::Memory(MEMORY, 0));
        self.asm.set_if(Condition::EQUAL, RAX);
        self.asm.sized(STORE.for_width(8), 8, RAX, context(at::OPERANDS));
        self.asm.end_skip(skip);
        self.asm.copy(MEMORY, context(at::MEMORY));
        self.extend(RAX, context(at::OPERANDS), 8, None);
        self.result_is(RAX);
    }
}

/// The form of a move for 32, 64 or 128 bits of a vector register.
fn float_move(opcode: Opcode, bits: u8) -> Opcode {
    if bits == 128 { opcode } else { opcode.for_floats(bits, true) }
}
