//! What a host and the compiler tell each other. **Internal:** use these types through the `relume` crate.
#![forbid(unsafe_code)]

mod guest;
mod interpolation;
mod json;
mod lifted;
mod recorder;
mod target;
mod vulkan;

pub use guest::{Assumption, Extent, Guest, GuestLocation, Origin, Unmapped};
pub use interpolation::Interpolation;
pub use json::parse_json;
pub use lifted::{Lifted, Simplify};
pub use recorder::Recorder;
pub use target::{Feature, Target};
pub use vulkan::{Vulkan, features_for_capability};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");
