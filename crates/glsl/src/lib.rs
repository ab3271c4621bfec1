//! The GLSL back end. **Internal:** it has no stable API; use the `relume` crate.
#![forbid(unsafe_code)]

use relume_ir::{Error, Module, Result};

/// The types that `relume::glsl` exports.
pub mod api {
    /// How GLSL is written.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
    #[non_exhaustive]
    pub struct Options {}
}

/// The source text of a structured module that has exactly one entry point.
pub fn write(_module: &Module, _options: &api::Options) -> Result<String> {
    Err(Error::unsupported("GLSL output is not supported yet"))
}
