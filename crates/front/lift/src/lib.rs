//! Resource recovery for console shaders. **Internal:** it has no stable API; use the `relume` crate.
//!
//! A console shader names a resource by words that it loads: a descriptor, a handle or an address. A front end lifts
//! those as ordinary values and simplifies. Then a [`Tracer`] slices them back to where they lie in the guest's
//! state, and [`replace_private_ops`] puts accesses to host resources in place of the front end's own operations.
#![forbid(unsafe_code)]

mod atomics;
mod buffers;
mod replace;
mod trace;

pub use atomics::{atomic, swap_loop};
pub use buffers::{add_buffer, binding, device_pointer, element_pointer, load_from_device, store_to_device};
pub use replace::{branch_over, replace_private_ops};
pub use trace::{Leaves, Trace, Tracer, offset_from};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");
