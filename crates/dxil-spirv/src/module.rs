//! Looks into the SPIR-V that a converter has made.

use spirv::{Capability, Op};

const HEADER_WORDS: usize = 5;

fn opcode_of(instruction: &[u32]) -> u32 {
    instruction[0] & 0xffff
}

/// The operands of each instruction with this opcode before the functions of a module.
pub fn declarations(module: &[u32], opcode: Op) -> impl Iterator<Item = &[u32]> {
    let mut rest = &module[HEADER_WORDS..];
    let instructions = std::iter::from_fn(move || {
        let word_count = rest.first()? >> 16;
        rest.split_off(..word_count as usize)
    });
    instructions
        .take_while(|instruction| opcode_of(instruction) != Op::Function as u32)
        .filter(move |instruction| opcode_of(instruction) == opcode as u32)
        .map(|instruction| &instruction[1..])
}

pub fn declares(module: &[u32], capability: Capability) -> bool {
    declarations(module, Op::Capability).any(|operands| operands == [capability as u32])
}
