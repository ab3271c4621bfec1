//! The instructions of AArch32, decoded. Its two encodings, A32 and T32 (Thumb), give the same operations.
//!
//! Where the architecture calls an encoding unpredictable, it is either undefined here or does the obvious thing.

mod decode;
pub mod operation;
mod text;

use operation::{ALWAYS, Operation};

/// A program counter, with all that decides how the instruction there is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub address: u32,
    pub is_thumb: bool,
    /// `ITSTATE`: the condition of this instruction, and below it the rest of the block. It is 0 outside a block.
    pub if_then: u8,
    /// The instruction's condition has been tested, and holds.
    pub has_passed: bool,
}

impl Position {
    /// Outside an `IT` block, the packed form is the address as `BX` takes it.
    pub fn unpack(pc: u64) -> Self {
        Self {
            address: pc as u32 & !1,
            is_thumb: pc & 1 != 0,
            if_then: (pc >> 32) as u8,
            has_passed: pc >> 40 & 1 != 0,
        }
    }

    pub fn pack(self) -> u64 {
        u64::from(self.address | u32::from(self.is_thumb))
            | u64::from(self.if_then) << 32
            | u64::from(self.has_passed) << 40
    }

    /// The length of the instruction that starts with these bytes, if they tell it.
    pub fn length(self, code: &[u8]) -> Option<u32> {
        let is_narrow = self.is_thumb && *code.get(1)? < 0xe8;
        Some(if is_narrow { 2 } else { 4 })
    }

    /// The position behind an instruction of some length.
    pub fn advanced(self, length: u32) -> Self {
        let is_last = self.if_then & 0b111 == 0;
        let if_then = if is_last { 0 } else { self.if_then & 0xe0 | self.if_then << 1 & 0x1f };
        Self { address: self.address.wrapping_add(length), if_then, has_passed: false, ..self }
    }

    /// What the instruction reads as R15.
    pub fn r15(self) -> u32 {
        self.address.wrapping_add(if self.is_thumb { 4 } else { 8 })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub position: Position,
    /// The first half of a wide T32 instruction is the upper one.
    pub word: u32,
    pub length: u32,
    pub condition: u32,
    /// Absent if the word is undefined.
    pub operation: Option<Operation>,
}

impl Instruction {
    /// Gives nothing if the code ends within the instruction.
    pub fn decode(position: Position, code: &[u8]) -> Option<Self> {
        let length = position.length(code)?;
        let bytes = code.get(..length as usize)?;
        let half = |index: usize| u32::from(u16::from_le_bytes([bytes[2 * index], bytes[2 * index + 1]]));
        let word = match (position.is_thumb, length) {
            (false, _) => half(1) << 16 | half(0),
            (true, 2) => half(0),
            (true, _) => half(0) << 16 | half(1),
        };
        Some(Self::of_word(position, word))
    }

    pub fn of_word(position: Position, word: u32) -> Self {
        let is_in_block = position.if_then != 0;
        let (length, operation) = if !position.is_thumb {
            (4, decode::arm(word))
        } else if word <= u16::MAX.into() {
            (2, decode::narrow(word, is_in_block))
        } else {
            (4, decode::wide(word))
        };
        let condition = match operation {
            Some(Operation::Breakpoint(_)) => ALWAYS,
            Some(Operation::Branch { condition, .. }) if condition != ALWAYS => condition,
            _ if !position.is_thumb => word >> 28,
            _ if is_in_block => u32::from(position.if_then >> 4),
            _ => ALWAYS,
        };
        Self { position, word, length, condition: condition.min(ALWAYS), operation }
    }

    /// The position behind it.
    pub fn next(&self) -> Position {
        let next = self.position.advanced(self.length);
        match self.operation {
            Some(Operation::IfThen(if_then)) => Position { if_then, ..next },
            _ => next,
        }
    }

    /// Where a direct branch goes, as a packed position.
    pub fn target(&self, offset: i32, exchanges: bool) -> u64 {
        let is_thumb = self.position.is_thumb != exchanges;
        let base = if is_thumb { self.position.r15() } else { self.position.r15() & !3 };
        u64::from(base.wrapping_add_signed(offset) | u32::from(is_thumb))
    }
}
