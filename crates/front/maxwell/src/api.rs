//! Shaders for NVIDIA's Maxwell, the GPU of the Nintendo Switch.
//!
//! A translation takes the code, the [`State`] of its stage and a [`Guest`](relume_target::Guest), which answers for
//! the constant banks and for the [`TextureHeader`] of each handle. Each binding of the output names its [`Resource`].

mod env;
mod resource;
mod state;
mod texture;

pub use env::Env;
pub use resource::{EmbeddedBank, Resource, embedded_banks};
pub use state::{
    Domain, FeedbackBuffer, InputPrimitive, IntegerLocation, Spacing, Stage, State, Tessellation, TessellationOutput,
};
pub use texture::{ComponentType, ImageFormat, TextureHeader, TextureKind};
