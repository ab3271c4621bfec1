//! The registers that only AArch32 has, and the operands of its traps.

use relume_jit::state::Register;
use relume_jit::{Fault, flags};

use super::Cpu;
use crate::aarch32::operation::{self, Float, Operation};
use crate::aarch32::{Instruction, Position};
use crate::registers::{self, FLAGS_POSITION, FLOAT_FLAGS, GE, GE_POSITION, OVERFLOWED, Q_POSITION, USER_MODE};
use crate::trap::Hint;

pub(super) const SP: Register = registers::x(operation::SP);

const THUMB_POSITION: u32 = 5;
/// The two low bits of `ITSTATE` lie here, and the others there.
const IF_THEN_POSITIONS: [u32; 2] = [25, 10];

/// An offset may have carried an address beyond 32 bits.
pub(super) fn wrapped(mut fault: Fault) -> Fault {
    fault.address = fault.address.map(|address| u64::from(address as u32));
    fault
}

impl Cpu {
    pub(super) fn position(&self) -> Position {
        Position::unpack(self.dispatcher.pc)
    }

    /// Another address, in the same encoding.
    pub(super) fn position_at(&self, address: u64) -> Position {
        Position { address: address as u32 & !1, has_passed: false, ..self.position() }
    }

    /// The immediate or the register of an instruction that traps.
    pub(super) fn operand_in_aarch32(&self, word: u32) -> u64 {
        match Instruction::of_word(self.position(), word).operation {
            Some(Operation::Breakpoint(immediate) | Operation::SupervisorCall(immediate)) => immediate.into(),
            Some(Operation::Float(Float::WriteStatus { rt })) => self.x()[rt as usize],
            Some(Operation::Hint(name)) => Hint::named(name).map_or(0, |hint| hint as u64),
            _ => 0,
        }
    }

    /// AArch32's status register: the flags N, Z, C, V, Q and GE, the state of `IT`, Thumb, and user mode.
    pub fn cpsr(&self) -> u32 {
        let Position { is_thumb, if_then, .. } = self.position();
        let ge_bytes = (self.get(GE) as u32).to_le_bytes();
        let ge = (0..).zip(ge_bytes).fold(0, |bits, (index, byte)| bits | u32::from(byte & 1) << index);
        self.nzcv()
            | (self.get(OVERFLOWED) as u32) << Q_POSITION
            | u32::from(if_then % 4) << IF_THEN_POSITIONS[0]
            | ge << GE_POSITION
            | u32::from(if_then / 4) << IF_THEN_POSITIONS[1]
            | u32::from(is_thumb) << THUMB_POSITION
            | USER_MODE
    }

    /// Sets those parts of it but the mode. In AArch64 it sets only the condition flags.
    pub fn set_cpsr(&mut self, cpsr: u32) {
        self.set_nzcv(cpsr);
        if !self.is_aarch32() {
            return;
        }
        self.set(OVERFLOWED, u64::from(cpsr >> Q_POSITION & 1));
        let ge_bytes = [0, 1, 2, 3].map(|index| (cpsr >> (GE_POSITION + index) & 1) as u8 * u8::MAX);
        self.set(GE, u32::from_le_bytes(ge_bytes).into());
        let is_thumb = cpsr >> THUMB_POSITION & 1 != 0;
        let if_then = (cpsr >> IF_THEN_POSITIONS[0] & 3 | cpsr >> IF_THEN_POSITIONS[1] << 2) as u8;
        let is_in_block = is_thumb && !if_then.is_multiple_of(16);
        let if_then = if is_in_block { if_then } else { 0 };
        self.dispatcher.pc = Position { is_thumb, if_then, has_passed: false, ..self.position() }.pack();
    }

    /// AArch32's floating-point register: FPCR, FPSR, and the flags of the last comparison.
    pub fn fpscr(&self) -> u32 {
        let [recipe, a, b] = FLOAT_FLAGS.map(|part| self.get(part));
        (flags::evaluate([recipe, a, b, 0]) as u32) << FLAGS_POSITION | self.fpsr() | self.fpcr()
    }

    /// Sets it.
    pub fn set_fpscr(&mut self, fpscr: u32) {
        self.set(FLOAT_FLAGS[0], (fpscr >> FLAGS_POSITION).into());
        self.set_fpsr(fpscr & !(u32::MAX << FLAGS_POSITION));
        self.set_fpcr(fpscr);
    }
}
