//! The DXIL and DXBC front ends. **Internal:** it has no stable API; use the `relume` crate.
//!
//! Both formats come in one `container`. Each describes its `shader` in shared terms, and lifts its instructions
//! through `emit`, which holds Direct3D's semantics and the binding models.
#![forbid(unsafe_code)]

pub mod api;
mod container;
mod dxbc;
mod dxil;
mod emit;
mod root_signature;
mod shader;

use relume_ir::{Module, Result};
use relume_target::{Lifted, Target};

use container::{Container, Part};
use emit::Setup;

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

enum Code<'a> {
    Bitcode(Part<'a>),
    Tokens(Container<'a>),
}

fn open(bytes: &[u8]) -> Result<Code<'_>> {
    if dxil::is_bare_bitcode(bytes) {
        return Ok(Code::Bitcode(Part::whole(dxil::TAG, bytes)));
    }
    let container = Container::read(bytes)?;
    Ok(match dxil::bitcode(&container)? {
        Some(bitcode) => Code::Bitcode(bitcode),
        None => Code::Tokens(container),
    })
}

/// Lifts a shader into an empty module. Of a library, `entry_point` keeps the exports with that name.
pub fn lift(
    bytes: &[u8],
    options: &api::Options,
    target: &Target,
    entry_point: Option<&str>,
    module: &mut Module,
) -> Result<Lifted<api::Resource>> {
    options.pipeline.check()?;
    let embedded;
    let options = if options.embedded_root_signature {
        let outer_layout = options.layout.clone().unwrap_or_default();
        embedded = options.clone().with_layout(root_signature::read(bytes, outer_layout, false)?);
        &embedded
    } else {
        options
    };
    let code = open(bytes)?;
    let setup = Setup::new(options, target, entry_point);
    let lift = |module: &mut Module| match &code {
        Code::Bitcode(bitcode) => dxil::lift(*bitcode, &setup, module),
        Code::Tokens(container) => dxbc::lift(container, &setup, module),
    };
    let lifted = lift(module)?;
    if !setup.has_sparse_buffers() {
        return Ok(lifted);
    }
    // They became texel buffers midway, and the accesses before that have to follow.
    module.clear();
    lift(module)
}

/// Lists a shader.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    match open(bytes)? {
        Code::Bitcode(bitcode) => dxil::disassemble(bitcode),
        Code::Tokens(container) => dxbc::disassemble(&container),
    }
}
