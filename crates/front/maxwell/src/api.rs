//! Shaders for NVIDIA's Maxwell, the GPU of the Nintendo Switch.
//!
//! A translation takes the code, the [`State`] of its stage and a [`Guest`](relume_target::Guest), which answers for
//! the constant banks and for the [`TextureHeader`] of each handle. Each binding of the output names its [`Resource`].

mod env;
mod pools;
mod resource;
mod snapshot;
mod state;
mod texture;

pub use env::Env;
pub use pools::PoolEntry;
pub use relume_lift::pipeline::{Comparison, DrawData};
pub use resource::{Resource, Scaling};
pub use state::{
    BankWord, Domain, FeedbackBuffer, InputPrimitive, IntegerLocation, Spacing, SpecialRegister, State, Tessellation,
    TessellationOutput,
};
pub use texture::{ComponentType, ImageFormat, TextureHeader, TextureKind};

pub use crate::container::{EmbeddedBank, attribute_copies, embedded_banks};
pub use crate::header::{AttributeCopy, Stage};
