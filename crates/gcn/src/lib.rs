//! The GCN front end. **Internal:** it has no stable API; use the `relume` crate.
//!
//! [`translate`] is the pipeline: [`program`] finds the code, [`lift`] builds SSA, [`masks`] propagates what is known
//! of EXEC, and [`bind`] recovers the resources. It first takes each lane as a wave of its own, and starts again with
//! the whole [`wave`] if the data flow shows that lanes depend on each other.
#![forbid(unsafe_code)]

mod access;
pub mod api;
mod bind;
mod decode;
mod interface;
mod lift;
mod masks;
mod private;
mod program;
mod wave;
mod words;

use relume_host::{Lifted, Recorder, Simplify, Target};
use relume_ir::{Error, Module, Result};

use self::api::{Resource, State};
use self::interface::Interface;
use self::lift::Shader;
use self::program::Program;
use self::wave::Mode;

/// Whether the bytes say that they are GCN code: they start with the move that locates an `OrbShdr` trailer.
pub fn detect(bytes: &[u8]) -> bool {
    const MOVE_TO_VCC_HI: u32 = 0xbeeb_03ff;
    let [first, literal, ..] = *bytes.as_chunks().0 else { return false };
    let trailer = usize::try_from((u64::from(u32::from_le_bytes(literal)) + 1) * 8).ok().and_then(|at| bytes.get(at..));
    u32::from_le_bytes(first) == MOVE_TO_VCC_HI && trailer.is_some_and(|trailer| trailer.starts_with(b"OrbShdr"))
}

/// Lifts a shader into an empty module, simplifies it and binds its resources.
pub fn translate(
    bytes: &[u8],
    state: &State,
    guest: &mut Recorder,
    target: &Target,
    module: &mut Module,
    simplify: Simplify,
) -> Result<Lifted<Resource>> {
    state.check()?;
    let program = Program::read(bytes, state, guest)?;
    let kept = Mode::keeping_wave(target);
    let modes: &[Mode] = if wave::needs_lockstep(&program, state) { &[kept] } else { &[Mode::Lane, kept] };
    for &mode in modes {
        let shader = Shader { program: &program, state, target, code_bytes: bytes.len(), mode };
        let mut interface = Interface::default();
        interface::declare_entry_point(shader, module)?;
        let mut function = lift::lift(shader, module, &mut interface)?;
        masks::propagate(module, &mut function);
        let id = module.functions.push(function);
        simplify(module)?;
        match module.edit(id, |module, function| bind::bind(shader, guest, interface, module, function))? {
            Some(lifted) => return Ok(lifted),
            None => module.clear(),
        }
    }
    Err(Error::internal("a kept wave still needs its wave"))
}

/// Lists a shader.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    decode::listing::list(bytes)
}
