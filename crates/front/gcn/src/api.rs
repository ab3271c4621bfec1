//! The types that `relume::gcn` exports.

mod env;
pub(crate) mod resource;
mod state;
pub(crate) mod table;
mod values;

pub use env::Env;
pub use relume_lift::pipeline::{Comparison, DrawData};
pub use resource::{Descriptor, Range, Resource};
pub use state::State;
pub use table::DescriptorTable;
pub use values::{
    Attribute, ColorConversion, ColorFormat, ColorType, Companion, CopyShader, DepthExport, Domain, HardwareStage,
    InputPrimitive, ListPrimitive, MiscExport, NumberFormat, OutputPrimitive, PixelInput, SamplePoint, Spacing, Stage,
    TessOutput,
};
