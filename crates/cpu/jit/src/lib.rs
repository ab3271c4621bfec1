//! The JIT's compilers and runtime. They know no instruction set. **Internal:** it has no stable API; use `relume`.
//!
//! An instruction set lifts one instruction at a time into the shared IR, through [`front`]. That one translation
//! serves two tiers:
//!
//! - `baseline` compiles every block that is reached, in one pass with a template for each operation.
//! - `hot` joins the blocks of a loop that runs long into a unit, for the shared optimizer and Cranelift.
//!
//! `code` holds and links what they make, and `cache` keeps it on disk. `memory` is the guest's address space, and `run`
//! drives the threads. Generated code holds no address of the host's: it reaches everything through the thread's
//! `context`.
//!
//! The crate is empty on hosts other than x86-64 Linux.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod baseline;
pub mod bits;
mod cache;
mod code;
mod context;
mod error;
mod fault;
pub mod flags;
pub mod float;
pub mod front;
mod hot;
pub mod intrinsic;
mod memory;
mod options;
mod run;
pub mod state;
mod x64;

pub use error::Error;
pub use fault::{Fault, FaultKind};
pub use memory::{AddressSpace, Backing, Device, Memory, PAGE_BYTES, Protection, Sharing, Usage};
pub use options::{Hooks, Options};
pub use run::{Dispatcher, Engine, Interrupter, Outcome, Statistics};
