//! What a host and the compiler tell each other. **Internal:** use these types through the `relume` crate.
#![forbid(unsafe_code)]

mod guest;
mod json;
mod lifted;
mod recorder;
mod target;

pub use guest::{Assumption, Guest, GuestLocation, Origin, Unmapped};
pub use json::parse_json;
pub use lifted::{Lifted, Simplify};
pub use recorder::Recorder;
pub use target::{Feature, Target, require_wide_types};
