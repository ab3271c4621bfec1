//! The functions by which a host describes a compilation before it runs it.

use std::ffi::{c_char, c_void};

use relume::direct3d::{Class, Mapping, Slot, Source};

use super::Converter;
use crate::abi::{self, Callback, Remapper, Status};
use crate::bindings::HeapBytes;
use crate::boundary::{self, Failure, borrow, borrow_mut, guard};

/// The whole of a function that has no result.
unsafe fn change(converter: *mut Converter, edit: impl FnOnce(&mut Converter)) {
    guard(|| unsafe { borrow_mut(converter) }.map(edit));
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
        let word = local.allocate_address();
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
        let word = local.open_table.unwrap_or_else(|| local.allocate_address());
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
        local.open_table = Some(local.allocate_address());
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
            (HEAP_BYTES, UNIFORM_ADDRESS | STORAGE) => {
                bindings.heap_bytes = Some(HeapBytes { slot, is_indirect: kind == UNIFORM_ADDRESS })
            }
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
