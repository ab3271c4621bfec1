//! Machine code as text.

use std::fmt::Write;

use disarm64::format_insn::format_insn_pc;

use crate::aarch32::{Instruction, Position};

/// One of the ways in which Arm code is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// That of AArch64.
    A64,
    /// AArch32's with words of 32 bits.
    A32,
    /// AArch32's Thumb.
    T32,
}

/// A line for each instruction of some code, with its address and its bits. Bytes that are left over get a line too.
pub fn disassemble(encoding: Encoding, address: u64, code: &[u8]) -> String {
    let mut listing = String::new();
    let mut position =
        Position { address: address as u32, is_thumb: encoding == Encoding::T32, if_then: 0, has_passed: false };
    let mut offset = 0;
    while offset < code.len() {
        let here = address.wrapping_add(offset as u64);
        let line = if encoding == Encoding::A64 {
            a64_line(here, &code[offset..])
        } else {
            aarch32_line(&mut position, &code[offset..])
        };
        let (length, text) = line.unwrap_or_else(|| (1, format!("{:<9}  .byte", format!("{:02x}", code[offset]))));
        _ = writeln!(listing, "{here:8x}:  {text}");
        offset += length;
    }
    listing
}

/// The length of the first instruction, and its bits with its text.
fn a64_line(address: u64, code: &[u8]) -> Option<(usize, String)> {
    let word = u32::from_le_bytes(*code.first_chunk()?);
    let mut text = String::new();
    match disarm64::decoder::decode(word) {
        Some(instruction) => _ = format_insn_pc(address, &mut text, &instruction),
        None => text.push_str("undefined"),
    }
    Some((size_of_val(&word), format!("{word:08x}   {}", text.split_whitespace().collect::<Vec<_>>().join(" "))))
}

fn aarch32_line(position: &mut Position, code: &[u8]) -> Option<(usize, String)> {
    let instruction = Instruction::decode(*position, code)?;
    let Instruction { word, length, .. } = instruction;
    let bits = match (position.is_thumb, length) {
        (false, _) => format!("{word:08x}"),
        (true, 2) => format!("{word:04x}"),
        (true, _) => format!("{:04x} {:04x}", word >> 16, word as u16),
    };
    *position = instruction.next();
    Some((length as usize, format!("{bits:<9}  {instruction}")))
}
