//! Replacing the requests of a simplified shader by host resources and interface variables.
//!
//! A survey of all requests comes first, since declarations depend on every use: the size of a bank, whether a buffer
//! is written, which outputs there are. Bindings are numbered in the order of their first use.

mod atomics;
mod banks;
mod handles;
mod images;
mod inputs;
mod interface;
mod memory;
mod ordering;
mod outputs;
mod patch;
mod progression;
mod textures;
mod warp;

use relume_ir::{Builder, Error, Function, Module, PrivateOp, Result, Type, Value};
use relume_lift::control::{keep, replace_private_ops};
use relume_lift::memory::{Binding, Sharing};
use relume_lift::stage::{self, StripAction};
use relume_lift::trace::Tracer;
use relume_lift::wave::{self, Sizes, Wave};
use relume_target::{Lifted, Origin, Recorder};
use smallvec::SmallVec;

use self::progression::Progression;
use crate::Shader;
use crate::api::{Resource, Stage};
use crate::request::{Request, Requests, bank_read};

struct Binder<'a, 'g> {
    shader: Shader<'a>,
    guest: &'a mut Recorder<'g>,
    lifted: Lifted<Resource>,
    binding_count: u32,
    /// Whether the shader relies on seeing what other threads write to buffers and images.
    is_coherent: bool,
    banks: banks::Banks,
    memory: memory::Memory,
    handles: handles::Handles,
    interface: interface::Interface,
    outputs: outputs::Outputs,
}

pub fn bind(
    module: &mut Module,
    function: &mut Function,
    shader: Shader,
    requests: &Requests,
    guest: &mut Recorder,
) -> Result<Lifted<Resource>> {
    let mut binder = Binder {
        shader,
        guest,
        lifted: Lifted::default(),
        binding_count: 0,
        is_coherent: false,
        banks: banks::Banks::default(),
        memory: memory::Memory::default(),
        handles: handles::Handles::default(),
        interface: interface::Interface::new(stage::Interface::new(module.entry_points[0].model, Type::I32)),
        outputs: outputs::Outputs::default(),
    };
    binder.survey(module, function, requests)?;
    match shader.state.stage {
        Stage::Compute => binder.keep_order(module, function, requests),
        Stage::TessControl => patch::insert_barriers(module, function, requests),
        _ => {}
    }
    binder.declare_outputs(module, function)?;
    replace_private_ops(module, function, |builder, value| match requests.find(builder, value) {
        Some((request, mnemonic)) => {
            binder.replace(builder, value, request).map_err(|error| error.about(mnemonic.name()))
        }
        None if Wave::of(&builder.values, value).is_some() => keep(builder, value),
        None => Ok(bank_read(builder, value).map(|(bank, offset)| binder.read_bank(builder, bank, offset))),
    })?;
    if shader.state.stage == Stage::Compute {
        let interface = &mut binder.interface.stage;
        wave::lower(
            module,
            function,
            interface,
            shader.shape(),
            shader.target,
            Sizes::AsReflected,
            &mut binder.lifted,
        )?;
    }
    binder.interface.stage.finish(&mut module.entry_points[0]);
    Ok(binder.lifted)
}

fn bank_origin(module: &Module, value: Value, _: &mut dyn FnMut(Value) -> Option<Origin>) -> Option<Origin> {
    let (bank, offset) = bank_read(module, value)?;
    Some(Origin::Bank { bank, offset: module.values.bits(offset)? as u32 & !3 })
}

impl Binder<'_, '_> {
    fn survey(&mut self, module: &mut Module, function: &mut Function, requests: &Requests) -> Result<()> {
        let mut tracer = Tracer::new(module, function, bank_origin);
        let is_private = |&inst: &Value| module.values.op(inst).is_private();
        for value in function.insts().filter(is_private).collect::<Vec<_>>() {
            let place = module.place_of(value);
            if let Some((bank, offset)) = bank_read(module, value) {
                self.banks.note(bank, module.values.bits(offset)).map_err(|error| error.at(place))?;
            }
            let Some((request, mnemonic)) = requests.find(module, value) else { continue };
            match request {
                Request::Memory(space, access) => self.survey_memory(module, &mut tracer, value, space, access),
                Request::Texture(_) | Request::Image(_) => self
                    .survey_handle(module, function, &mut tracer, value, request)
                    .map_err(|error| error.about(mnemonic.name()).at(place))?,
                Request::Fence { .. } => self.is_coherent = true,
                _ => self.interface.note(module, value, request),
            }
        }
        tracer.finish(function);
        Ok(())
    }

    fn replace(&mut self, builder: &mut Builder, value: Value, request: Request) -> Result<Option<Value>> {
        let ids: SmallVec<[Value; 16]> = builder.values.ids(value).into();
        let result = match request {
            Request::Memory(space, access) => return self.access_memory(builder, value, space, access, &ids),
            Request::Texture(access) => return self.access_texture(builder, value, access, &ids),
            Request::Image(access) => return self.access_image(builder, value, access, &ids),
            Request::BuiltIn(built_in, component) => self.built_in_word(builder, built_in, component),
            Request::LoadAttribute { is_patch, is_output } => {
                self.load_attribute(builder, is_patch, is_output, ids[0], ids[1])?
            }
            Request::Interpolate { at, is_divided } => self.interpolate(builder, at, is_divided, ids[0], ids[1])?,
            Request::Product(mode) => {
                builder.float_flags = relume_ir::Flags::PRECISE;
                crate::rounding::multiply_add(builder, mode, [ids[0], ids[1]], None)
            }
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
            Request::Flush => self.flush(builder)?,
            Request::Emit => self.end_vertex(builder, StripAction::Emit, ids[0])?,
            Request::Cut => self.end_vertex(builder, StripAction::Cut, ids[0])?,
            Request::StoreTarget(_) | Request::StoreDepth | Request::StoreSampleMask => {
                self.store_fragment(builder, request, ids)
            }
            _ => return Err(Error::internal(format!("{request:?} has a result"))),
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

    /// Who else may touch a storage buffer or a storage image.
    fn sharing(&self, is_written: bool) -> Sharing {
        Sharing { is_read_only: !is_written, is_aliased: false, is_coherent: self.is_coherent }
    }
}
