//! The JIT against qemu, and its library interface.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod aarch32;
mod cache;
mod case;
mod differential;
mod encodings;
mod exclusives;
mod hooks;
mod interface;
mod operands;
