//! What emulators see.

mod cpu;
mod listing;
mod machine;
mod stop;

pub use cpu::{Cpu, Handler, SystemRegister};
pub use listing::{Encoding, disassemble};
pub use machine::Machine;
pub use relume_jit::{
    Backing, Device, Error, Fault, FaultKind, Hooks, Interrupter, Memory, Options, Protection, Sharing, Statistics,
};
pub use stop::Stop;

pub use crate::trap::Hint;
