//! What emulators see.

mod cpu;
mod listing;
mod machine;
mod stop;

pub use cpu::{Cpu, Handler};
pub use listing::{Encoding, disassemble};
pub use machine::Machine;
pub use relume_jit::{Backing, Error, Fault, FaultKind, Interrupter, Options, Protection, Sharing, Statistics};
pub use stop::Stop;
