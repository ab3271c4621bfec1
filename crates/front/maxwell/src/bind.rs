//! Replacing the requests of a simplified shader by host resources and interface variables.
//!
//! A survey of all requests comes first, since declarations depend on every use: the size of a bank, whether a buffer
//! is written, which outputs there are. [`begin`] then binds all but textures and images. It reads no texture's header,
//! so the variants of a shader share it, and each only has to [`finish`].
//!
//! Within each of the two steps, bindings are numbered in the order of their first use.

mod address_table;
mod addresses;
mod atomics;
mod banks;
mod feedback;
mod handle_arrays;
mod handles;
mod images;
mod inputs;
mod interface;
mod interlock;
mod last_stage;
mod memory;
mod ordering;
mod outputs;
mod passthrough;
mod patch;
mod pools;
mod scaling;
mod shared_memory;
mod stretches;
mod textures;
mod vertex_a;
mod warp;

use relume_ir::{Builder, Error, Flags, Function, Module, Result, Value};
use relume_lift::control::{keep, replace_private_ops};
use relume_lift::memory::{Binding, Sharing};
use relume_lift::pipeline::DrawBlock;
use relume_lift::stage::StripAction;
use relume_lift::trace::Tracer;
use relume_lift::wave::{self, Sizes};
use relume_target::{Lifted, Origin, Recorder};
use smallvec::SmallVec;

use crate::Shader;
use crate::api::{Resource, Stage};
use crate::request::{Request, Requests, Space, Unknown, bank_read};
use crate::rounding::{self, Format};

/// What is known of all requests together, and what has been declared for them so far.
#[derive(Clone)]
pub struct Begun {
    lifted: Lifted<Resource>,
    binding_count: u32,
    /// Whether the shader relies on seeing what other threads write to buffers and images.
    is_coherent: bool,
    handles: handles::Handles,
    interface: interface::Interface,
    draw_block: Option<DrawBlock>,
}

struct Binder<'a, 'g> {
    shader: Shader<'a>,
    guest: &'a mut Recorder<'g>,
    lifted: Lifted<Resource>,
    binding_count: u32,
    is_coherent: bool,
    banks: banks::Banks,
    memory: memory::Memory,
    shared_memory: shared_memory::SharedMemory,
    handles: handles::Handles,
    interface: interface::Interface,
    outputs: outputs::Outputs,
    pools: pools::Pools,
    scales: scaling::Scales,
    draw_block: Option<DrawBlock>,
}

/// Traces addresses and handles, adds the barriers that the guest needs none of, and binds all but textures and images.
pub fn begin(
    module: &mut Module,
    function: &mut Function,
    shader: Shader,
    requests: &Requests,
    guest: &mut Recorder,
) -> Result<Begun> {
    let nothing = Begun {
        lifted: Lifted::default(),
        binding_count: 0,
        is_coherent: false,
        handles: handles::Handles::default(),
        interface: interface::Interface::new(module, shader)?,
        draw_block: None,
    };
    let mut binder = Binder::new(shader, guest, nothing);
    binder.survey(module, function, requests)?;
    match shader.state.stage {
        Stage::Compute => binder.keep_order(module, function, requests),
        Stage::TessControl => patch::insert_barriers(module, function, requests),
        Stage::Fragment => binder.place_interlock(module, function, requests)?,
        _ => binder.survey_last_stage(module)?,
    }
    binder.declare_outputs(module, function)?;
    binder.replace_all(module, function, requests, |request| !request.has_handle())?;
    if !requests.any(Request::has_handle) {
        binder.lower_warps(module, function)?;
    }
    let Binder { lifted, binding_count, is_coherent, handles, interface, draw_block, .. } = binder;
    Ok(Begun { lifted, binding_count, is_coherent, handles, interface, draw_block })
}

/// Binds the textures and images.
pub fn finish(
    module: &mut Module,
    function: &mut Function,
    shader: Shader,
    requests: &Requests,
    begun: Begun,
    guest: &mut Recorder,
) -> Result<Lifted<Resource>> {
    let mut binder = Binder::new(shader, guest, begun);
    if requests.any(Request::has_handle) {
        binder.resolve_arrays(module, requests)?;
        binder.replace_all(module, function, requests, Request::has_handle)?;
        binder.lower_warps(module, function)?;
        binder.report_scaling();
    }
    binder.interface.stage.finish(&mut module.entry_points[0]);
    Ok(binder.lifted)
}

fn bank_origin(module: &Module, value: Value, _: &mut dyn FnMut(Value) -> Option<Origin>) -> Option<Origin> {
    let (bank, offset) = bank_read(module, value)?;
    Some(Origin::Bank { bank, offset: module.values.bits(offset)? as u32 & !3 })
}

impl<'a, 'g> Binder<'a, 'g> {
    fn new(shader: Shader<'a>, guest: &'a mut Recorder<'g>, begun: Begun) -> Self {
        let Begun { lifted, binding_count, is_coherent, handles, interface, draw_block } = begun;
        Self {
            shader,
            guest,
            lifted,
            binding_count,
            is_coherent,
            banks: banks::Banks::default(),
            memory: memory::Memory::default(),
            shared_memory: shared_memory::SharedMemory::default(),
            handles,
            interface,
            outputs: outputs::Outputs::default(),
            pools: pools::Pools::default(),
            scales: scaling::Scales::default(),
            draw_block,
        }
    }

    /// Replaces the reads of banks, and the requests that are due.
    fn replace_all(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        requests: &Requests,
        is_due: fn(Request) -> bool,
    ) -> Result<()> {
        replace_private_ops(module, function, |builder, value| match requests.find(builder, value) {
            Some((request, mnemonic)) if is_due(request) => {
                self.replace(builder, value, request).map_err(|error| error.about(mnemonic.name()))
            }
            None if let Some((bank, offset)) = bank_read(builder, value) => {
                Ok(Some(self.read_bank(builder, bank, offset)))
            }
            _ => keep(builder, value),
        })
    }

    /// Gives a compute shader its warps. No request is left.
    fn lower_warps(&mut self, module: &mut Module, function: &mut Function) -> Result<()> {
        let Shader { state, target, .. } = self.shader;
        if state.stage != Stage::Compute {
            return Ok(());
        }
        let interface = &mut self.interface.stage;
        wave::lower(module, function, interface, self.shader.shape(), target, Sizes::AsReflected, &mut self.lifted)
    }

    fn survey(&mut self, module: &mut Module, function: &mut Function, requests: &Requests) -> Result<()> {
        let mut global_accesses = Vec::new();
        let mut handle_uses = Vec::new();
        for value in function.insts().filter(|&inst| module.values.op(inst).is_private()) {
            if let Some((bank, offset)) = bank_read(module, value) {
                self.banks.note(bank, module.values.bits(offset)).map_err(|error| error.at(module.place_of(value)))?;
            }
            let Some(request) = requests.of(module, value) else { continue };
            match request {
                Request::Memory(Space::Global, access, _) => global_accesses.push((value, access)),
                Request::Memory(_, access, _) => self.shared_memory.note(access),
                Request::Texture(_) | Request::Image(_) => handle_uses.push((value, request)),
                Request::Fence { .. } => self.is_coherent = true,
                Request::Unknown(what) => return Err(requests.blame(module, value, self.unknown(what))),
                _ => self.interface.note(module, value, request),
            }
        }
        if global_accesses.is_empty() && handle_uses.is_empty() {
            return Ok(());
        }

        let mut tracer = Tracer::new(module, function, bank_origin);
        self.survey_addresses(module, function, requests, &mut tracer, &global_accesses)?;
        for (value, request) in handle_uses {
            self.survey_handle(module, function, &mut tracer, value, request)
                .map_err(|error| requests.blame(module, value, error))?;
        }
        tracer.finish(function);
        Ok(())
    }

    fn unknown(&self, what: Unknown) -> Error {
        Error::unsupported(match what {
            Unknown::Register(register) => format!(
                "the special register {register:?} has no value in the stage {:?}, unless `special_registers` gives \
                 one for the number {}",
                self.shader.state.stage, register as u32
            ),
            Unknown::Route => "its predicate can only route a generic load or store".to_owned(),
            Unknown::OtherReduction => {
                "a barrier gives either a count or a predicate, and the other is read".to_owned()
            }
        })
    }

    fn replace(&mut self, builder: &mut Builder, value: Value, request: Request) -> Result<Option<Value>> {
        let ids: SmallVec<[Value; 16]> = builder.values.ids(value).into();
        let result = match request {
            Request::Memory(Space::Global, access, part) => {
                return self.access_global(builder, value, access, part, &ids);
            }
            Request::Memory(_, access, part) => return self.access_shared(builder, value, access, part, &ids),
            Request::Texture(access) => return self.access_texture(builder, value, access, &ids),
            Request::Image(access) => return self.access_image(builder, value, access, &ids),
            Request::Tally(step) => return Ok(self.shared_memory.tally(builder, step, &ids)),
            Request::BuiltIn(built_in, component) => self.built_in_word(builder, built_in, component),
            Request::LoadAttribute { is_patch, is_output } => {
                self.load_attribute(builder, is_patch, is_output, ids[0], ids[1])?
            }
            Request::TakeOver => self.take_over(builder, ids[0])?,
            Request::Interpolate { at, is_divided } => self.interpolate(builder, at, is_divided, ids[0], ids[1])?,
            Request::Directed(mode) => {
                builder.float_flags = Flags::PRECISE;
                Format::of(builder.ty(value)).multiply_add(builder, mode, [ids[0], ids[1]], ids.get(2).copied())
            }
            Request::RoundUp => rounding::round_up(builder, ids[0]),
            Request::Lane => self.lane(builder)?,
            Request::Ballot => self.ballot(builder, ids[0])?,
            Request::Shuffle(mode) => self.shuffle(builder, mode, ids[0], ids[1], ids[2])?,
            Request::SwizzledAdd { lanes } => self.swizzled_add(builder, lanes, ids[0], ids[1]),
            _ => {
                self.replace_effect(builder, request, &ids)?;
                return Ok(None);
            }
        };
        Ok(Some(result))
    }

    fn replace_effect(&mut self, builder: &mut Builder, request: Request, ids: &[Value]) -> Result<()> {
        match request {
            Request::Fence { is_device_wide } => atomics::fence(builder, is_device_wide),
            Request::StoreAttribute { is_patch } => self.store_attribute(builder, is_patch, ids[0], ids[1])?,
            Request::HandOver => self.hand_over(builder, ids[0], ids[1]),
            Request::Flush => self.flush(builder)?,
            Request::Emit => self.end_vertex(builder, StripAction::Emit, ids[0])?,
            Request::Cut => self.end_vertex(builder, StripAction::Cut, ids[0])?,
            Request::PassVertices => self.pass_vertices(builder)?,
            Request::TestAlpha => {
                let comparison = self.shader.state.alpha_test.expect("only a state with the test asks for it");
                self.draw_block(builder).test_alpha(builder, comparison, ids[0]);
            }
            Request::StoreTarget(_) | Request::StoreDepth | Request::StoreSampleMask => {
                self.store_fragment(builder, request, ids)
            }
            _ => return Err(Error::internal(format!("{request:?} is left over"))),
        }
        Ok(())
    }

    /// Takes the next binding.
    fn next_binding(&mut self) -> Binding {
        let state = self.shader.state;
        let number = state.first_binding.wrapping_add(self.binding_count);
        self.binding_count += 1;
        Binding { set: state.descriptor_set, number }
    }

    /// The numbers that the host gives for each draw.
    fn draw_block(&mut self, module: &mut Module) -> DrawBlock {
        if let Some(known) = self.draw_block {
            return known;
        }
        let block = DrawBlock::declare(module, self.next_binding());
        self.lifted.resources.push((block.variable, Resource::DrawData));
        self.draw_block = Some(block);
        block
    }

    /// Who else may touch a storage buffer or a storage image.
    fn sharing(&self, is_written: bool, is_aliased: bool) -> Sharing {
        Sharing { is_read_only: !is_written, is_aliased, is_coherent: self.is_coherent }
    }
}
