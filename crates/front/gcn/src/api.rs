//! The types that `relume::gcn` exports.

mod env;
mod resource;
mod state;

pub use env::Env;
pub use resource::{Descriptor, Range, Resource};
pub use state::{Attribute, ColorFormat, ColorType, DepthExport, MiscExport, PixelInput, SamplePoint, Stage, State};
