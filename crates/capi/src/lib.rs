//! The C API. `include/relume.h` is generated from these files, and opens with the rules that every function follows.
//!
//! Enumerations that C passes in are integers here, since C may pass any value.
#![allow(unsafe_code, reason = "C passes raw pointers")]
#![allow(clippy::missing_safety_doc, reason = "the header states the one contract of all functions")]

/// cbindgen:ignore
#[cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]
pub mod arm;
pub mod bytecode;
pub mod compiler;
pub mod error;
pub mod input;
pub mod options;
pub mod output;
mod pointers;

use std::ffi::c_char;

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn relume_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
