//! A converter: what a host says about one compilation, and running it.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use relume::direct3d::{Bytecode, Class, Export, Mapping, Slot, Source, Stage};
use relume::{Code, Compiler, Feature, Input, Options, Target};
use spirv::{Capability, Op};

use crate::abi::{self, Callback, Remapper, Status};
use crate::bindings::Bindings;
use crate::blob::Blob;
use crate::boundary::{self, Failure, Level, Result, answer, borrow, borrow_mut, c_string, guard};
use crate::options::Settings;
use crate::signatures::Signatures;

pub struct Converter {
    bytecode: Arc<Bytecode>,
    entry_point: Option<String>,
    pub settings: Settings,
    bindings: Bindings,
    signatures: Signatures,
    /// What went wrong in a function that has no result. Running reports it.
    failure: Option<Failure>,
    pub compiled: Option<Compiled>,
}

pub struct Compiled {
    pub words: Vec<u32>,
    pub export: Export,
    pub name: CString,
    pub notices: Option<CString>,
    pub fits_multiview: bool,
}

thread_local! {
    /// It keeps its buffers from one shader to the next.
    static COMPILER: Cell<Option<Box<Compiler>>> = const { Cell::new(None) };
}

/// The operands of each instruction with this opcode before the functions of a module.
pub fn declarations(module: &[u32], opcode: Op) -> impl Iterator<Item = &[u32]> {
    const HEADER_WORDS: usize = 5;
    let mut rest = &module[HEADER_WORDS..];
    let instructions = std::iter::from_fn(move || rest.split_off(..(*rest.first()? >> 16) as usize));
    instructions
        .take_while(|words| words[0] & 0xffff != Op::Function as u32)
        .filter(move |words| words[0] & 0xffff == opcode as u32)
        .map(|words| &words[1..])
}

pub fn declares(module: &[u32], capability: Capability) -> bool {
    declarations(module, Op::Capability).any(|operands| operands == [capability as u32])
}

fn writes_layer(export: &Export) -> bool {
    let mut outputs = export.outputs.iter().chain(&export.patch);
    outputs.any(|output| output.is_system_value && output.semantic.eq_ignore_ascii_case("SV_RenderTargetArrayIndex"))
}

impl Converter {
    fn export(&self) -> Result<usize> {
        match &self.entry_point {
            Some(name) => self
                .bytecode
                .find_export(name)
                .ok_or_else(|| Failure::argument(format!("there is no entry point {name:?}"))),
            None if self.bytecode.exports().is_empty() => Err(Failure::argument("the library has no entry point")),
            None => Ok(0),
        }
    }

    fn target(&self, export: &Export) -> Target {
        let settings = &self.settings;
        let has_derivatives = settings.target.has(Feature::LinearDerivativeGroups);
        // No option announces the modes for 32 bits. A shader that names one has a model that promises it.
        let names_denormal_mode = self.bytecode.bitcode().is_some();
        settings
            .target
            .clone()
            .with_feature(Feature::FlushDenormals, names_denormal_mode)
            .with_feature(Feature::PreserveDenormals, names_denormal_mode)
            .with_feature(Feature::QuadDerivativeGroups, has_derivatives && settings.has_quad_derivatives)
            // A device with ray queries always has it.
            .with_feature(Feature::RayPrimitiveCulling, settings.culls_primitives || !traces_rays(export))
    }

    fn compile(&self, options: &Options) -> Result<(Vec<u32>, Vec<String>)> {
        let mut compiler = COMPILER.take().unwrap_or_default();
        let output = compiler.compile(Input::direct3d(&self.bytecode), options);
        COMPILER.set(Some(compiler));
        let output = output?;
        let Code::Spirv(words) = output.code else { unreachable!("SPIR-V is the default") };
        Ok((words, output.notices))
    }

    fn run(&self) -> Result<Compiled> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let position = self.export()?;
        let export = &self.bytecode.exports()[position];
        let layout = self.bindings.layout(&self.settings, export.stage, &self.bytecode.resources(position)?)?;
        let mut direct3d = self.settings.direct3d.clone().with_layout(layout).with_export(&export.mangled_name);
        self.signatures.apply(export, &mut direct3d.pipeline)?;
        // The host asks about this afterwards, and then does not use the module with multiview.
        let fits_multiview =
            !direct3d.pipeline.view_instancing.is_some_and(|views| views.is_last_stage && writes_layer(export));
        if !fits_multiview {
            direct3d.pipeline.view_instancing = None;
        }

        let options = Options::new().with_reflection(false).with_direct3d(direct3d).with_target(self.target(export));
        let (mut words, mut notices) = self.compile(&options)?;
        // Writing without a format is always allowed, so formats are given only to shaders that read.
        if !self.settings.reads_without_format && declares(&words, Capability::StorageImageReadWithoutFormat) {
            let target = options.target().clone().with_feature(Feature::FormatlessImages, false);
            (words, notices) = self.compile(&options.with_target(target))?;
        }
        let [in_traces, in_queries] = self.settings.micromaps;
        if (in_traces && traces_rays(export)) || (in_queries && declares(&words, Capability::RayQueryKHR)) {
            return Err(Failure::unsupported("tracing through opacity micromaps"));
        }

        for notice in &notices {
            boundary::log(Level::Debug, notice);
        }
        let notices = if notices.is_empty() { None } else { Some(c_string(&notices.join("\n"))) };
        Ok(Compiled { words, export: export.clone(), name: c_string(&export.name), notices, fits_multiview })
    }

    fn class(&mut self, number: u32) -> Class {
        abi::class_of(number).unwrap_or_else(|| {
            self.failure = Some(Failure::argument(format!("{number} is not a class of resources")));
            Class::Srv
        })
    }
}

fn traces_rays(export: &Export) -> bool {
    use Stage::*;
    matches!(export.stage, Some(RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable))
}

/// The whole of a function that has no result.
unsafe fn change(converter: *mut Converter, edit: impl FnOnce(&mut Converter)) {
    guard(|| unsafe { borrow_mut(converter) }.map(edit));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_create_converter(blob: *const Blob, result: *mut *mut Converter) -> Status {
    let create = || {
        let converter = Converter {
            bytecode: unsafe { borrow(blob) }?.bytecode.clone(),
            entry_point: None,
            settings: Settings::default(),
            bindings: Bindings::default(),
            signatures: Signatures::default(),
            failure: None,
            compiled: None,
        };
        Ok(Box::into_raw(Box::new(converter)))
    };
    unsafe { answer(result, create) }
}

/// The second blob only has names for debuggers.
#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_create_converter_with_reflection(
    blob: *const Blob,
    _: *const Blob,
    result: *mut *mut Converter,
) -> Status {
    unsafe { dxil_spv_create_converter(blob, result) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_free(converter: *mut Converter) {
    unsafe { boundary::free(converter) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_run(converter: *mut Converter) -> Status {
    guard(|| {
        let converter = unsafe { borrow_mut(converter) }?;
        converter.compiled = None;
        converter.compiled = Some(converter.run()?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_add_option(converter: *mut Converter, option: *const u32) -> Status {
    guard(|| unsafe {
        borrow(option)?;
        let converter = borrow_mut(converter)?;
        // Not every host stops at a refusal, and none may get a module that ignores its option.
        converter.settings.add(option).inspect_err(|failure| converter.failure = Some(failure.clone()))
    })
}

/// NULL chooses the first export again.
#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_entry_point(converter: *mut Converter, name: *const c_char) {
    unsafe { change(converter, |converter| converter.entry_point = boundary::text(name).ok()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_stage_input_remapper(
    converter: *mut Converter,
    function: Remapper<abi::Element, abi::Varying>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.signatures.stage_input = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_stage_output_remapper(
    converter: *mut Converter,
    function: Remapper<abi::Element, abi::Varying>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.signatures.stage_output = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_vertex_input_remapper(
    converter: *mut Converter,
    function: Remapper<abi::Element, u32>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.signatures.vertex_input = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_stream_output_remapper(
    converter: *mut Converter,
    function: Remapper<abi::Semantic, abi::Capture>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.signatures.stream_output = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_srv_remapper(
    converter: *mut Converter,
    function: Remapper<abi::Registers, abi::SrvDescriptors>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.bindings.remappers.srv = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_sampler_remapper(
    converter: *mut Converter,
    function: Remapper<abi::Registers, abi::Descriptor>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.bindings.remappers.sampler = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_uav_remapper(
    converter: *mut Converter,
    function: Remapper<abi::UavRegisters, abi::UavDescriptors>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.bindings.remappers.uav = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_cbv_remapper(
    converter: *mut Converter,
    function: Remapper<abi::Registers, abi::CbvDescriptor>,
    context: *mut c_void,
) {
    unsafe { change(converter, |converter| converter.bindings.remappers.cbv = Callback { function, context }) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_root_constant_word_count(converter: *mut Converter, words: u32) {
    unsafe { change(converter, |converter| converter.bindings.root_constant_words = words) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_root_descriptor_count(converter: *mut Converter, count: u32) {
    unsafe { change(converter, |converter| converter.bindings.root_descriptors = count) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_patch_location_offset(converter: *mut Converter, location: u32) {
    let location = if location == u32::MAX { None } else { Some(location) };
    unsafe { change(converter, |converter| converter.settings.direct3d.pipeline.first_patch_location = location) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_add_local_root_constants(
    converter: *mut Converter,
    space: u32,
    register: u32,
    words: u32,
) {
    let add = |converter: &mut Converter| {
        let local = &mut converter.bindings.local;
        let word = local.allocate(words, 1);
        local.add(Mapping::new(Class::Cbv, space, register, Source::Constants { word, words }));
    };
    unsafe { change(converter, add) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_add_local_root_descriptor(
    converter: *mut Converter,
    class: u32,
    space: u32,
    register: u32,
) {
    let add = |converter: &mut Converter| {
        let class = converter.class(class);
        let local = &mut converter.bindings.local;
        let word = local.allocate(2, 2);
        local.add(Mapping::new(class, space, register, Source::Address { word }));
    };
    unsafe { change(converter, add) }
}

/// Outside `begin` and `end`, a range is a table of its own.
#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_add_local_root_descriptor_table(
    converter: *mut Converter,
    class: u32,
    space: u32,
    register: u32,
    count: u32,
    offset: u32,
) {
    let add = |converter: &mut Converter| {
        let class = converter.class(class);
        let local = &mut converter.bindings.local;
        let word = local.open_table.unwrap_or_else(|| local.allocate(2, 2));
        local.add(Mapping::new(class, space, register, Source::Table { word, offset }).with_count(count));
    };
    unsafe { change(converter, add) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_begin_local_root_descriptor_table(converter: *mut Converter) -> Status {
    guard(|| {
        let local = &mut unsafe { borrow_mut(converter) }?.bindings.local;
        if local.open_table.is_some() {
            return Err(Failure::argument("a local table has been begun already"));
        }
        local.open_table = Some(local.allocate(2, 2));
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_end_local_root_descriptor_table(converter: *mut Converter) -> Status {
    guard(|| match unsafe { borrow_mut(converter) }?.bindings.local.open_table.take() {
        Some(_) => Ok(()),
        None => Err(Failure::argument("no local table has been begun")),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_set_meta_descriptor(
    converter: *mut Converter,
    meaning: u32,
    kind: u32,
    set: u32,
    binding: u32,
) -> Status {
    const HEAP_SIZE: u32 = 0;
    const HEAP_BYTES: u32 = 1;
    const VIEW_OFFSETS: u32 = 2;
    const UNIFORM_WORD: u32 = 3;
    const UNIFORM_ADDRESS: u32 = 4;
    const STORAGE: u32 = 5;
    guard(|| {
        let bindings = &mut unsafe { borrow_mut(converter) }?.bindings;
        let slot = Slot { set, binding };
        match (meaning, kind) {
            (HEAP_SIZE, UNIFORM_WORD) => bindings.heap_size = Some(slot),
            (HEAP_BYTES, UNIFORM_ADDRESS | STORAGE) => bindings.heap_bytes = Some((slot, kind == UNIFORM_ADDRESS)),
            // Only view instancing without multiview reads it, and that option is refused.
            (VIEW_OFFSETS, UNIFORM_WORD) => {}
            _ => return Err(Failure::unsupported(&format!("meta descriptor {meaning} of kind {kind}"))),
        }
        Ok(())
    })
}

// These three only leave notes for debuggers.

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_converter_add_root_parameter_mapping(_: *mut Converter, _: u32, _: u32) {}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_converter_add_root_descriptor_mapping(_: *mut Converter, _: u32, _: u32, _: u32) {}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_converter_add_non_semantic_debug_info(
    _: *mut Converter,
    _: *const c_char,
    _: *const c_void,
    _: usize,
) {
}
