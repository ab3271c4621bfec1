//! The Maxwell front end. **Internal:** it has no stable API; use the `relume` crate.
//!
//! `container` finds the code, `walk` turns its stack of branch tokens into a plain graph, and `lift` builds SSA
//! from that, leaving a `request` wherever the code touches the world outside. After the optimizer has simplified the
//! addresses and handles, `locals` splits local memory, and `bind` replaces the other requests by host resources and
//! interface variables.
#![forbid(unsafe_code)]

pub mod api;
mod bind;
mod container;
mod decode;
mod disassemble;
mod entry_point;
mod header;
mod idioms;
mod jump_tables;
mod lift;
mod locals;
mod progression;
mod request;
mod rounding;
mod shuffle;
mod walk;

use std::sync::Arc;

use api::{Resource, State};
use container::Program;
pub use container::detect;
pub use disassemble::disassemble;
use jump_tables::JumpTables;
use relume_ir::{Error, ErrorKind, Module, Result};
use relume_lift::draft::{self, Draft};
use relume_lift::wave::Shape;
use relume_target::{Lifted, Recorder, Simplify, Target};
use request::{Request, Requests, Space};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");

/// All that is known about a shader before its code is read.
#[derive(Clone, Copy)]
struct Shader<'a> {
    program: &'a Program<'a>,
    state: &'a State,
    target: &'a Target,
}

impl Shader<'_> {
    /// The warps of a compute shader.
    fn shape(&self) -> Shape {
        Shape { lanes: shuffle::WARP, size: self.state.workgroup_size.unwrap_or([1; 3]), is_padded: false }
    }

    /// A word of a bank that is the same for every draw.
    fn known_word(&self, bank: u32, offset: u32) -> Option<u32> {
        /// Where CUDA keeps the start of the stack, which grows down from the end of local memory.
        const STACK_TOP: (u32, u32) = (0, 0x20);
        if self.program.is_cuda && (bank, offset) == STACK_TOP {
            return Some(self.local_bytes());
        }
        self.program.literal(bank, offset)
    }

    fn local_bytes(&self) -> u32 {
        self.state.local_memory_bytes.max(self.program.header.local_memory_bytes())
    }
}

/// What the variants of one shader share: its simplified form, before its textures and images are bound.
#[derive(Default)]
pub struct Drafts(Draft<(Requests, bind::Begun)>);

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
    let mut program = Program::read(bytes, Some(state.stage))?;
    if let Some(offset) = state.vertex_a_offset {
        program.add_vertex_a(offset)?;
    }
    let shader = Shader { program: &program, state, target };
    let draft = drafts.map(|Drafts(draft)| draft);
    let prepared = draft::reuse_or(draft, module, guest, |module, guest| prepare(shader, guest, module, simplify))?;
    let (requests, begun) = Arc::unwrap_or_clone(prepared);
    let main = module.entry_points[0].function;
    module.edit(main, |module, function| bind::finish(module, function, shader, &requests, begun, guest))
}

/// Does all that no texture's header has a say in.
fn prepare(
    shader: Shader,
    guest: &mut Recorder,
    module: &mut Module,
    simplify: Simplify,
) -> Result<(Requests, bind::Begun)> {
    // The targets of an indirect branch show only in SSA form, so code that has any is lifted again with them.
    let mut tables = JumpTables::default();
    let (mut function, mut requests) = loop {
        let graph = walk::walk(shader.program, tables.targets())?;
        module.clear();
        entry_point::declare(module, shader, &graph)?;
        let mut lifting = lift::lift(module, shader, &graph)?;
        let had_all_targets = tables.resolve(module, &mut lifting, shader.program, guest)?;
        if had_all_targets {
            break (lifting.function, lifting.requests);
        }
    };
    idioms::undo(module, &mut function, &mut requests);
    let main = module.functions.push(function);
    simplify(module)?;
    let begun = module.edit(main, |module, function| {
        if requests.any(|request| matches!(request, Request::Memory(Space::Local, ..))) {
            locals::split(module, function, &requests, shader.local_bytes())?;
        }
        if requests.any(|request| matches!(request, Request::Shuffle(_))) {
            idioms::drop_uniform_shuffles(module, function);
        }
        if requests.any(|request| request == Request::RoundUp) {
            idioms::division::restore(module, function);
        }
        bind::begin(module, function, shader, &requests, guest)
    })?;
    Ok((requests, begun))
}

/// The error for a part of the [`State`] that the shader needs and that is not set.
fn missing(key: &str) -> Error {
    Error::new(ErrorKind::Guest, format!("the state of the stage lacks `{key}`"))
}
