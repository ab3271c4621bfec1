//! The C API. `include/relume.h` is generated from these files, and opens with the rules that every function follows.
//!
//! Enumerations that C passes in are integers or `MaybeUninit` here, since C may pass any value.
#![allow(unsafe_code, reason = "C passes raw pointers")]
#![allow(clippy::missing_safety_doc, reason = "the header states the one contract of all functions")]

/// cbindgen:ignore
#[cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]
pub mod arm;
pub mod bytecode;
pub mod compiler;
pub mod draw;
pub mod error;
pub mod gcn;
pub mod input;
pub mod maxwell;
pub mod mirror;
pub mod options;
pub mod output;
mod pointers;
pub mod reflection;

use std::ffi::c_char;

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn relume_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
