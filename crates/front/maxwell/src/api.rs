//! Shaders for NVIDIA's Maxwell, the GPU of the Nintendo Switch.
//!
//! A translation takes the code, the [`State`] of its stage and a [`Guest`](relume_target::Guest), which answers for
//! the constant banks and for the [`TextureHeader`] of each handle. Each binding of the output names its [`Resource`].

mod env;
mod resource;
mod snapshot;
mod state;
mod texture;

pub use env::Env;
pub use resource::Resource;
pub use state::{
    Domain, FeedbackBuffer, InputPrimitive, IntegerLocation, Spacing, State, Tessellation, TessellationOutput,
};
pub use texture::{ComponentType, ImageFormat, TextureHeader, TextureKind};

pub use crate::container::{EmbeddedBank, embedded_banks};
pub use crate::header::Stage;
