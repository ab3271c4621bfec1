//! The instructions that are not lifted, because they are carried out between two runs of generated code.

use bytemuck::{CheckedBitPattern, NoUninit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Trap {
    Undefined,
    SupervisorCall,
    Breakpoint,
    /// `IC IVAU`
    InvalidateLine,
    /// `ISB`: what follows must not come from code that was invalidated.
    Synchronize,
    /// `MSR FPCR`: what follows may have to be other code.
    SetFloatMode,
}

impl Trap {
    /// The JIT's form of this trap, which also holds the word of its instruction.
    pub fn pack(self, word: u32) -> relume_jit::front::Trap {
        relume_jit::front::Trap((self as u64) << 32 | u64::from(word))
    }

    pub fn unpack(relume_jit::front::Trap(packed): relume_jit::front::Trap) -> (Self, u32) {
        (bytemuck::checked::cast((packed >> 32) as u8), packed as u32)
    }
}
