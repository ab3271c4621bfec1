//! What emulators see.

mod cpu;
mod error;
mod machine;
mod options;
mod stop;

pub use cpu::{Cpu, Interrupter};
pub use error::Error;
pub use machine::{Machine, Protection, Sharing, Statistics};
pub use options::Options;
pub use stop::{Fault, FaultKind, Handler, Stop};
