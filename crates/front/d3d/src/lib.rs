//! The DXIL and DXBC front ends. **Internal:** it has no stable API; use the `relume` crate.
//!
//! Both formats come in one `container`. Each describes its `shader` in shared terms, and lifts its instructions
//! through `emit`, which holds Direct3D's semantics and the binding models.
#![forbid(unsafe_code)]

pub mod api;
mod bytecode;
mod container;
mod describe;
mod dxbc;
mod dxil;
mod emit;
mod root_signature;
mod shader;

use relume_ir::{Module, Result};
use relume_target::Lifted;

use bytecode::Source;
pub use bytecode::{Bytecode, Request};
use container::Container;
pub use emit::{has_called_derivative, steady_inlined_derivatives};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");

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
    if dxil::is_bare_bitcode(bytes) {
        return Some(Kind::Dxil);
    }
    if !bytes.starts_with(container::MAGIC) {
        return None;
    }
    let has_dxil = Container::read(bytes).is_ok_and(|container| container.find(&[dxil::TAG]).is_some());
    Some(if has_dxil { Kind::Dxil } else { Kind::Dxbc })
}

/// Lifts a shader into an empty module.
pub fn lift(bytes: &[u8], request: Request, module: &mut Module) -> Result<Lifted<api::Resource>> {
    Source::open(bytes, request.wants_source)?.read()?.lift(bytes, request, module)
}

/// Lists a shader.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    match Source::open(bytes, false)? {
        Source::Bitcode(bitcode) => dxil::disassemble(bitcode),
        Source::Tokens(container) => dxbc::disassemble(&container),
    }
}
