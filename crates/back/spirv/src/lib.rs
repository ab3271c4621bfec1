//! The SPIR-V reader and writer. **Internal:** it has no stable API; use the `relume` crate.
//!
//! Both are driven by the Khronos grammar, so an instruction that no pass knows still makes the round trip.
#![forbid(unsafe_code)]

pub mod debug;
mod disassemble;
mod downgrade;
mod grammar;
mod needs;
mod read;
mod write;

pub use disassemble::{disassemble, disassemble_noting};
pub use downgrade::{downgrade, expand_logical_copies, read_helper_built_in};
pub use needs::{capabilities_of, capability_name, complete_interfaces, declare_needs, trim_capabilities};
pub use read::{Reader, Summary, Typing, has_magic};
pub use write::{Style, Writer};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");

const MAGIC: u32 = relume_ir::spirv::MAGIC_NUMBER;
const HEADER_WORDS: usize = 5;
const GLSL_SET: &str = "GLSL.std.450";
