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
    /// The emulator has hooked these.
    Hint,
    Timer,
}

/// An instruction by which the guest tells how it might be scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// `YIELD`
    Yield = 1,
    /// `WFE`
    WaitForEvent,
    /// `WFI`
    WaitForInterrupt,
    /// `SEV`
    SendEvent,
    /// `SEVL`
    SendEventLocally,
}

impl Hint {
    const ALL: [(Self, &str); 5] = [
        (Self::Yield, "yield"),
        (Self::WaitForEvent, "wfe"),
        (Self::WaitForInterrupt, "wfi"),
        (Self::SendEvent, "sev"),
        (Self::SendEventLocally, "sevl"),
    ];

    pub(crate) fn numbered(number: u32) -> Option<Self> {
        Self::ALL.into_iter().map(|(hint, _)| hint).find(|&hint| hint as u32 == number)
    }

    pub(crate) fn named(mnemonic: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|&(_, name)| name == mnemonic).map(|(hint, _)| hint)
    }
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
