//! The DXIL and DXBC front ends. **Internal:** it has no stable API; use the `relume` crate.
#![forbid(unsafe_code)]

use relume_host::{Lifted, Target};
use relume_ir::{Error, Module, Result};

/// The types that `relume::direct3d` exports.
pub mod api {
    /// How Direct3D's resources and pipeline state map to Vulkan.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
    #[non_exhaustive]
    pub struct Options {}

    /// The Direct3D resource behind a binding.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
    #[non_exhaustive]
    pub struct Resource {}
}

/// Which of the two formats the bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Shader model 6.
    Dxil,
    /// Shader models 4 and 5.
    Dxbc,
}

/// Tells the format from the bytes, if they are Direct3D's at all.
pub fn detect(_bytes: &[u8]) -> Option<Kind> {
    None
}

/// Lifts a shader into an empty module.
pub fn lift(
    _bytes: &[u8],
    _options: &api::Options,
    _target: &Target,
    _module: &mut Module,
) -> Result<Lifted<api::Resource>> {
    Err(Error::unsupported("Direct3D input is not supported yet"))
}

/// Lists a shader.
pub fn disassemble(_bytes: &[u8]) -> Result<String> {
    Err(Error::unsupported("Direct3D input is not supported yet"))
}
