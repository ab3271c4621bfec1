//! What the shader front ends share. **Internal:** it has no stable API; use the `relume` crate.
//!
//! A front end decodes its own format and says what an instruction means. How Vulkan spells that is written here:
//!
//! | Module | Holds |
//! |---|---|
//! | [`image`] | One description of an image operation, with the fallbacks for what Vulkan lacks |
//! | [`stage`] | Built-ins, varyings, transform feedback and geometry streams |
//! | [`pipeline`] | State of a console's pipeline that must become code, and the numbers that it needs for each draw |
//! | [`memory`] | Buffer blocks and their views, arrays, and device addresses |
//! | [`atomics`] | Atomic updates, and stores of less than a word |
//! | [`barriers`] | Control and memory barriers |
//! | [`floats`] | The float modes of an entry point, and arithmetic that must round in one way |
//! | [`conditions`] | What the branches around a block say about booleans |
//! | [`control`] | Small branches, and the replacing of private operations |
//! | [`trace`] | Where the words of a console's descriptor come from |
//! | [`draft`] | The lifted form of a console's shader, kept for its variants |
//! | [`wave`] | Lanes that a console runs in step |
//!
//! A console shader names a resource by words that it loads: a descriptor, a handle or an address. Its front end
//! lifts those as ordinary values and simplifies. Then a [`trace::Tracer`] slices them back to the guest's state, and
//! [`control::replace_private_ops`] puts accesses to host resources in place of the front end's own operations.
#![forbid(unsafe_code)]

pub mod atomics;
pub mod barriers;
pub mod conditions;
pub mod control;
pub mod draft;
pub mod floats;
pub mod image;
pub mod memory;
pub mod pipeline;
pub mod stage;
pub mod trace;
pub mod wave;

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");
