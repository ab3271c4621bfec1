//! The DXIL and DXBC front ends. **Internal:** it has no stable API; use the `relume` crate.
//!
//! Both formats come in one `container`. Each describes its `shader` in shared terms, and lifts its instructions
//! through `emit`, which holds Direct3D's semantics and the binding models.
#![forbid(unsafe_code)]

pub mod api;
mod container;
mod dxbc;
mod emit;
mod shader;

use relume_host::{Lifted, Target};
use relume_ir::{Module, Result};

use container::Container;

/// Which of the two formats the bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Shader model 6.
    Dxil,
    /// Shader models 4 and 5.
    Dxbc,
}

/// Tells the format from the bytes, if they are Direct3D's at all. A damaged container counts as DXBC.
pub fn detect(bytes: &[u8]) -> Option<Kind> {
    bytes.starts_with(container::MAGIC).then_some(Kind::Dxbc)
}

/// Lifts a shader into an empty module.
pub fn lift(
    bytes: &[u8],
    options: &api::Options,
    target: &Target,
    module: &mut Module,
) -> Result<Lifted<api::Resource>> {
    dxbc::lift(&Container::read(bytes)?, options, target, module)
}

/// Lists a shader.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    dxbc::disassemble(&Container::read(bytes)?)
}
