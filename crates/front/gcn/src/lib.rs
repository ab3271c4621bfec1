//! The GCN front end. **Internal:** it has no stable API; use the `relume` crate.
//!
//! [`translate`] is the pipeline: [`program`] finds the code, [`lift`] builds SSA, [`masks`] propagates what is known
//! of EXEC, and [`bind`] recovers the resources. It first takes each lane as a wave of its own, and starts again with
//! a real [`wave`] unless it can prove their [`independence`].
#![forbid(unsafe_code)]

mod access;
pub mod api;
mod bind;
mod decode;
mod entry_point;
mod independence;
mod lift;
mod liveness;
mod masks;
mod private;
mod program;
mod shader;
mod wave;
mod words;

use relume_ir::analysis::Flow;
use relume_ir::{Error, Module, PrivateOp, Result};
use relume_target::{Lifted, Recorder, Simplify, Target};

use self::api::{Resource, Stage, State};

use self::private::Private;
use self::program::Program;
use self::shader::{Mode, Shader};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");

/// Whether the bytes say that they are GCN code: they start with the move that locates an `OrbShdr` trailer.
pub fn detect(bytes: &[u8]) -> bool {
    const MOVE_TO_VCC_HI: u32 = 0xbeeb_03ff;
    let [first, literal, ..] = *bytes.as_chunks().0 else { return false };
    if u32::from_le_bytes(first) != MOVE_TO_VCC_HI {
        return false;
    }
    // The literal counts the pairs of words that follow the move.
    let trailer_offset = (u64::from(u32::from_le_bytes(literal)) + 1) * 8;
    let trailer = usize::try_from(trailer_offset).ok().and_then(|offset| bytes.get(offset..));
    trailer.is_some_and(|trailer| trailer.starts_with(b"OrbShdr"))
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
    let kept = Mode::keeping_wave(state.stage, target);
    let modes: &[Mode] = if wave::needs_lockstep(&program, state) { &[kept] } else { &[Mode::Lane, kept] };
    for &mode in modes {
        let shader = Shader { program: &program, state, target, code_bytes: bytes.len(), mode };
        match attempt(shader, guest, module, simplify)? {
            Some(lifted) => return Ok(lifted),
            None => module.clear(),
        }
    }
    Err(Error::internal("a kept wave still needs its wave"))
}

/// It gives `None` if a shader that is lifted one lane at a time turns out to need its wave.
fn attempt(
    shader: Shader,
    guest: &mut Recorder,
    module: &mut Module,
    simplify: Simplify,
) -> Result<Option<Lifted<Resource>>> {
    let flow = &mut Flow::default();
    Private::declare(module);
    let mut interface = entry_point::declare(shader, module)?;
    let (mut function, claims) = lift::lift(shader, module, &mut interface, flow)?;
    if shader.mode == Mode::Sparse {
        wave::sparse::confine(shader.state.stage, module, &mut function, flow)?;
    }
    let equalities = masks::propagate(module, &mut function, flow);
    if claims.are_in_doubt {
        let is_independent = independence::prove(shader, &claims, &equalities, module, &mut function, flow);
        if !is_independent {
            return Ok(None);
        }
    }
    if shader.mode != Mode::Lane {
        flow.compute(&function);
        wave::first_lanes::narrow(module, &mut function, &flow.cfg);
    }
    let plain = bind::Handles::of_plain(shader, module, &mut function, flow);
    let id = module.functions.push(function);
    if plain.is_none() {
        simplify(module)?;
    }
    let may_share = shader.mode == Mode::Lane && shader.state.stage == Stage::Compute;
    if may_share && independence::relies_on_lockstep(shader, module, &module.functions[id], flow) {
        return Ok(None);
    }
    module.edit(id, |module, function| {
        let handles = plain.unwrap_or_else(|| bind::Handles::trace(shader, module, function));
        bind::bind(shader, guest, interface, &handles, module, function, flow)
    })
}

/// Lists a shader.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    decode::listing::list(bytes)
}
