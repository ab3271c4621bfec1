//! The AArch64 JIT. **Internal:** it has no stable API; use the `relume` crate.
//!
//! `decode` and `lift` turn guest instructions into the shared IR, and that one translation serves two tiers.
//! `quick` interprets it a block at a time, which costs almost nothing up front and tells which paths run.
//! When that has cost as much as compiling would, `hot` joins those paths into a unit for the shared optimizer, and
//! `codegen` hands the result to Cranelift. `runtime` owns the address space, the code and the dispatcher.
//!
//! The crate is empty on hosts other than x86-64 Linux.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod api;
mod codegen;
mod decode;
mod hot;
mod intrinsic;
mod lift;
mod quick;
mod runtime;
mod semantics;
mod state;

pub use api::*;

/// What `DC ZVA` clears and `IC IVAU` invalidates.
const CACHE_LINE_BYTES: u64 = 64;
