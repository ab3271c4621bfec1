//! Arm's instructions for the JIT. **Internal:** it has no stable API; use the `relume` crate.
//!
//! `decode` and `aarch32` decode guest instructions, and `lift` turns them into the shared IR, which `relume-jit` compiles and runs. What the host
//! has no instructions for is defined in `semantics`, and called as a `helper`. `api` is what emulators see.
//!
//! The crate is empty on hosts other than x86-64 Linux.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod aarch32;
mod api;
mod decode;
mod helper;
mod lift;
mod registers;
mod semantics;
mod trap;

pub use api::*;

/// What `DC ZVA` clears and `IC IVAU` invalidates.
const CACHE_LINE_BYTES: u64 = 64;
