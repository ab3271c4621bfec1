//! A copy of the guest code that a block is made from.

use super::InstructionSet;
use crate::fault::{Fault, FaultKind};
use crate::memory::AddressSpace;

/// The most guest code in a block.
const MAX_BLOCK_BYTES: usize = 256;

/// No instruction is longer.
pub const MAX_INSTRUCTION_BYTES: usize = 4;

pub struct Fetched {
    bytes: [u8; MAX_BLOCK_BYTES],
    length: usize,
}

impl Fetched {
    /// At least one whole instruction. Only that one may reach into the next page.
    pub fn at(set: &dyn InstructionSet, space: &AddressSpace, pc: u64) -> Result<Self, Fault> {
        let address = set.address(pc);
        if !address.is_multiple_of(set.alignment(pc)) {
            return Err(Fault::new(FaultKind::Misaligned, address));
        }
        let mut bytes = [0; _];
        let mut length = space.fetch(address, &mut bytes)?;
        if !set.is_whole(pc, &bytes[..length]) {
            length += space.fetch(address + length as u64, &mut bytes[length..MAX_INSTRUCTION_BYTES])?;
        }
        Ok(Self { bytes, length })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}
