//! The GCN front end. **Internal:** it has no stable API; use the `relume` crate.
//!
//! [`translate`] is the pipeline: [`program`] finds the code, [`lift`] builds SSA, [`masks`] propagates what is known
//! of EXEC, [`stages`] turns rings into inputs and outputs, and [`bind`] recovers the resources. It first takes each
//! lane as a wave of its own, which takes [`shortcuts`] past idle code, and starts again with more of a real [`wave`]
//! unless it can prove their [`independence`].
#![forbid(unsafe_code)]

mod access;
pub mod api;
mod bind;
mod decode;
mod entry_point;
mod fields;
mod independence;
mod lift;
mod link;
mod liveness;
mod masks;
mod outputs;
mod private;
mod program;
mod shader;
mod shortcuts;
mod stages;
mod threading;
mod variance;
mod wave;
mod words;

use relume_ir::analysis::Flow;
use relume_ir::{Error, Function, Module, PrivateOp, Result};
use relume_lift::draft::{self, Draft};
use relume_lift::stage::Interface;
use relume_lift::wave::Wave;
use relume_lift::wave::order::Standing;
use relume_target::{Lifted, Recorder, Simplify, Target};
use rustc_hash::FxHashMap;

use self::api::{Resource, State};
use self::lift::Claims;
use self::link::Link;
use self::outputs::Outputs;
use self::private::Private;
use self::program::Program;
use self::shader::{Mode, NeedsWave, Reason, Shader};
use self::shortcuts::Shortcuts;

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

/// What the variants of one shader share: its code, and for each mode its form before the resources are bound.
#[derive(Default)]
pub struct Drafts {
    program: Draft<Program>,
    modes: [Draft<Result<Unbound, NeedsWave>>; Mode::COUNT],
}

/// What binding needs to know of a lifted module.
struct Unbound {
    interface: Interface,
    outputs: Outputs,
    handles: bind::Handles,
    standings: FxHashMap<usize, Standing>,
}

/// Lifts a shader into an empty module, simplifies it and binds its resources.
pub fn translate(
    bytes: &[u8],
    state: &State,
    drafts: Option<&Drafts>,
    guest: &mut Recorder,
    target: &Target,
    module: &mut Module,
    simplify: Simplify,
) -> Result<Lifted<Resource>> {
    state.check()?;
    let draft = drafts.map(|drafts| &drafts.program);
    let program = draft::reuse_or(draft, module, guest, |_, guest| Program::read(bytes, state, guest))?;
    let mut shader = Shader { program: &program, state, target, code_bytes: bytes.len(), mode: Mode::Lane };
    if let Some(companion) = state.companion {
        return stages::companions::generate(shader, companion, module);
    }

    let mut first_need = None;
    loop {
        let need = match attempt(shader, drafts, guest, module, simplify)? {
            Ok(mut lifted) => {
                if let Some(need) = first_need {
                    lifted.notice(&format!("the lanes of a wave run together, which is slower: {need}"));
                }
                return Ok(lifted);
            }
            Err(need) => need,
        };
        module.clear();
        first_need = first_need.or(Some(need));
        let next = shader.mode.next(state.stage, need.reason);
        shader.mode = next.ok_or_else(|| Error::internal(format!("a kept wave is not enough: {need}")))?;
    }
}

/// Translates a shader in one mode, or says why that is not enough.
fn attempt(
    shader: Shader,
    drafts: Option<&Drafts>,
    guest: &mut Recorder,
    module: &mut Module,
    simplify: Simplify,
) -> Result<Result<Lifted<Resource>, NeedsWave>> {
    let flow = &mut Flow::default();
    let draft = drafts.map(|drafts| &drafts.modes[shader.mode as usize]);
    let prepared =
        draft::reuse_or(draft, module, guest, |module, guest| prepare(shader, guest, module, flow, simplify))?;
    let Unbound { interface, outputs, handles, standings } = match &*prepared {
        Ok(unbound) => unbound,
        Err(need) => return Ok(Err(*need)),
    };
    let binder = bind::Binder::new(shader, guest, interface.clone(), handles);
    let id = module.entry_points[0].function;
    let mut bound = module.edit(id, |module, function| binder.bind(standings, module, function, flow))?;
    if let Ok(lifted) = &mut bound {
        outputs.finish(lifted);
    }
    Ok(bound)
}

/// Does all that no descriptor has a say in.
fn prepare(
    shader: Shader,
    guest: &mut Recorder,
    module: &mut Module,
    flow: &mut Flow,
    simplify: Simplify,
) -> Result<Result<Unbound, NeedsWave>> {
    let copy = stages::CopyMap::read(shader, guest, simplify)?;
    Private::declare(module);
    Wave::declare(module);
    Link::declare(module);
    let mut outputs = Outputs::default();
    let mut interface = entry_point::declare(shader, module)?;
    let shortcuts = Shortcuts::find(shader);
    let (mut function, claims) = lift::lift(shader, &shortcuts, module, &mut interface, &mut outputs, flow)?;
    if let Err(need) = settle_lanes(shader, &shortcuts, &claims, module, &mut function, flow)? {
        return Ok(Err(need));
    }

    let uses_rings = shader.state.uses_rings();
    let plain = if uses_rings { None } else { bind::Handles::of_plain(shader, module, &mut function) };
    let id = module.functions.push(function);
    let handles = match plain {
        Some(handles) => handles,
        None => {
            simplify(module)?;
            if uses_rings {
                let stage = stages::Stage { shader, guest, interface: &mut interface, outputs: &mut outputs };
                module.edit(id, |module, function| stage.replace_rings(copy.as_ref(), module, function))?;
            }
            module.edit(id, |module, function| bind::Handles::trace(shader, module, function))
        }
    };
    Ok(Ok(Unbound { interface, outputs, handles, standings: claims.standings }))
}

/// Simplifies what a lifted function does with masks, and proves that the mode is enough for what is left.
fn settle_lanes(
    shader: Shader,
    shortcuts: &Shortcuts,
    claims: &Claims,
    module: &mut Module,
    function: &mut Function,
    flow: &mut Flow,
) -> Result<Result<(), NeedsWave>> {
    let is_live = liveness::live_values(&module.values, function, &flow.cfg, |_| None);
    independence::clear_suspects(&mut module.values, function, flow, &claims.suspects, &is_live);
    liveness::remove_dead(function, &is_live);
    if shader.mode == Mode::Sparse {
        wave::sparse::confine(shader.state.stage, module, function, flow)?;
    }
    let facts = masks::propagate(module, function, flow);

    if let Some(instruction) = shortcuts.wakes_absent_lane {
        let place = shader.place_of(&shader.program.instructions[instruction]);
        return Ok(Err(NeedsWave { place, reason: Reason::AbsentLane }));
    }
    if claims.are_in_doubt
        && let Err(need) = independence::prove(shader, claims, &facts, module, function, flow)
    {
        return Ok(Err(need));
    }

    if shader.mode.keeps_wave() {
        flow.compute(function);
        wave::first_lanes::narrow(module, function, &flow.cfg);
    }
    // Straight code may not be simplified before it is bound.
    if facts.may_leave_dead_code() && function.blocks.len() == 1 {
        let is_live = liveness::live_values(&module.values, function, &flow.cfg, |_| None);
        liveness::remove_dead(function, &is_live);
    }
    Ok(Ok(()))
}

/// Lists a shader.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    decode::listing::list(bytes)
}
