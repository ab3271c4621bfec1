//! Why a guest thread stops.

use std::fmt;

use relume_jit::Fault;

use crate::trap::Hint;

/// Why [`Cpu::run`](crate::Cpu::run) returned. Running again goes on at [`Cpu::pc`](crate::Cpu::pc).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// `SVC`, with its immediate, or in A32 the low 16 of its 24 bits. The program counter is behind it.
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
    /// The [budget](crate::Cpu::set_budget) is spent.
    Exhausted,
    /// A hint, with [`Hooks::HINTS`](crate::Hooks::HINTS). The program counter is behind it.
    Hint(Hint),
    /// An exclusive pair at this address accesses shared memory between its load and its store, or is too long, and so
    /// would have to see the writes of [other processes](crate::Options::with_other_processes). Its store has failed,
    /// and the program counter is where the guest has come to since, mostly back at the load.
    Unmonitored(u64),
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::SupervisorCall(immediate) => write!(out, "supervisor call {immediate:#x}"),
            Stop::Breakpoint(immediate) => write!(out, "breakpoint {immediate:#x}"),
            Stop::Undefined { address, word } => write!(out, "undefined instruction {word:#010x} at {address:#x}"),
            Stop::Fault(fault) => fault.fmt(out),
            Stop::Interrupted => out.write_str("interrupted"),
            Stop::Exhausted => out.write_str("the budget is spent"),
            Stop::Hint(hint) => write!(out, "hint {hint:?}"),
            Stop::Unmonitored(address) => {
                write!(out, "the exclusive pair at {address:#x} would have to see the writes of other processes")
            }
        }
    }
}
