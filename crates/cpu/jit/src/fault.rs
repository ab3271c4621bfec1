//! Accesses to guest memory that fail, and the places in the code where they may.

use std::fmt;

use relume_ir::{Module, Source, Value};

/// An access to guest memory that is not allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// What was tried.
    pub kind: FaultKind,
    /// The first byte that cannot be accessed, without its tag. It is always known with
    /// [exact faults](crate::Options::with_exact_faults).
    pub address: Option<u64>,
    /// The guest may access the page, but it lies wholly past the end of the file that it maps.
    pub is_beyond_file: bool,
}

/// What a [`Fault`] tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// To read data.
    Read,
    /// To write data.
    Write,
    /// To fetch an instruction.
    Fetch,
    /// To fetch, or to make an exclusive or ordered access, at an address that is no multiple of the size.
    Misaligned,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, address: u64) -> Self {
        Self { kind, address: Some(address), is_beyond_file: false }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.kind {
            FaultKind::Read => "invalid read",
            FaultKind::Write => "invalid write",
            FaultKind::Fetch => "invalid instruction fetch",
            FaultKind::Misaligned => "misaligned access",
        })?;
        if let Some(address) = self.address {
            write!(out, " at {address:#x}")?;
        }
        if self.is_beyond_file {
            out.write_str(", past the end of a file")?;
        }
        Ok(())
    }
}

/// A guest instruction that may fault. It travels as the location of an access in the IR.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub pc: u64,
    pub kind: FaultKind,
}

impl Site {
    pub const KINDS: [FaultKind; 4] = [FaultKind::Read, FaultKind::Write, FaultKind::Fetch, FaultKind::Misaligned];

    /// The kind displaces two bits of the program counter's tag.
    pub fn as_source(self) -> Source {
        Source::Address(self.pc << 2 | self.kind as u64)
    }

    pub fn of(module: &Module, access: Value) -> Self {
        let Source::Address(packed) = module.source(module.values[access].location) else {
            unreachable!("every access has a site");
        };
        Self { pc: packed >> 2, kind: Self::KINDS[packed as usize & 3] }
    }
}
