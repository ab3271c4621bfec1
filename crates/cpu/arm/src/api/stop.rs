//! Why a guest thread stops, and the callbacks that may let it go on.

use std::fmt;
use std::ops::ControlFlow;

use super::Cpu;

/// Why [`Cpu::run`] returned. Running again goes on at [`Cpu::pc`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// `SVC`, with its immediate. The program counter is behind it.
    SupervisorCall(u16),
    /// `BRK`, with its immediate. The program counter is at it.
    Breakpoint(u16),
    /// A word that is no instruction of a Cortex-A57 in user mode. The program counter is at it.
    #[non_exhaustive]
    Undefined {
        /// Where it lies.
        address: u64,
        /// What it is.
        word: u32,
    },
    /// An access failed. The program counter is at its instruction.
    Fault(Fault),
    /// An [`Interrupter`](super::Interrupter) asked for it.
    Interrupted,
}

/// An access to guest memory that is not allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// What was tried.
    pub kind: FaultKind,
    /// The first byte that cannot be accessed. It is always known with [exact faults](super::Options::with_exact_faults).
    pub address: Option<u64>,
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

/// The callbacks of [`Cpu::run_with`]. Each says whether the guest goes on. By default it does not.
pub trait Handler {
    /// Serves an `SVC`. The program counter is behind it.
    fn supervisor_call(&mut self, cpu: &mut Cpu, immediate: u16) -> ControlFlow<()> {
        let _ = (cpu, immediate);
        ControlFlow::Break(())
    }

    /// Sees an undefined instruction. The program counter is at it, so a handler that emulates it moves that on.
    fn undefined(&mut self, cpu: &mut Cpu, word: u32) -> ControlFlow<()> {
        let _ = (cpu, word);
        ControlFlow::Break(())
    }
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, address: u64) -> Self {
        Self { kind, address: Some(address) }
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
        self.address.map_or(Ok(()), |address| write!(out, " at {address:#x}"))
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::SupervisorCall(immediate) => write!(out, "supervisor call {immediate:#x}"),
            Stop::Breakpoint(immediate) => write!(out, "breakpoint {immediate:#x}"),
            Stop::Undefined { address, word } => write!(out, "undefined instruction {word:#010x} at {address:#x}"),
            Stop::Fault(fault) => fault.fmt(out),
            Stop::Interrupted => out.write_str("interrupted"),
        }
    }
}
