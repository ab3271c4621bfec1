//! The types that `relume::gcn` exports.

mod env;
pub(crate) mod resource;
mod state;
pub(crate) mod table;

pub use env::Env;
pub use resource::{Descriptor, Range, Resource};
pub use state::{Attribute, ColorFormat, ColorType, DepthExport, MiscExport, PixelInput, SamplePoint, Stage, State};
pub use table::DescriptorTable;
