//! A shader that was read, and the questions that it answers.

use std::ffi::{CString, c_char, c_void};
use std::sync::{Arc, OnceLock};

use relume::direct3d::{Bytecode, Export, Subobject, SubobjectContent};

use crate::abi::{self, Callback, Remapper, Status};
use crate::bindings::Remappers;
use crate::boundary::{self, Failure, Result, answer, borrow, c_string, guard, store, text};

pub struct Blob {
    /// A converter may outlive its blob.
    pub bytecode: Arc<Bytecode>,
    /// The host's own bytes. It expects a root signature to point into them, and reads it after freeing the blob.
    original: *const u8,
    names: Vec<ExportNames>,
    subobjects: Vec<SubobjectNames>,
    listing: OnceLock<CString>,
}

struct ExportNames {
    mangled: CString,
    plain: CString,
}

impl ExportNames {
    fn of(export: &Export) -> Self {
        Self { mangled: c_string(&export.mangled_name), plain: c_string(&export.name) }
    }
}

struct SubobjectNames {
    own: CString,
    /// What `pointers` point to.
    _others: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl SubobjectNames {
    fn of(subobject: &Subobject) -> Self {
        let others: Vec<CString> = match &subobject.content {
            SubobjectContent::Association { subobject, exports } => {
                std::iter::once(subobject).chain(exports).map(|name| c_string(name)).collect()
            }
            SubobjectContent::HitGroup { any_hit, closest_hit, intersection, .. } => {
                [any_hit, closest_hit, intersection].map(|name| c_string(name)).into()
            }
            _ => Vec::new(),
        };
        let pointers = others.iter().map(|name| name.as_ptr()).collect();
        Self { own: c_string(&subobject.name), _others: others, pointers }
    }
}

impl Blob {
    fn read(bytes: &[u8]) -> Result<Self> {
        let bytecode = Bytecode::read(bytes).map_err(|error| Failure::new(abi::PARSER, error.to_string()))?;
        Ok(Self {
            original: bytes.as_ptr(),
            names: bytecode.exports().iter().map(ExportNames::of).collect(),
            subobjects: bytecode.subobjects().iter().map(SubobjectNames::of).collect(),
            listing: OnceLock::new(),
            bytecode: Arc::new(bytecode),
        })
    }

    fn names(&self, index: u32) -> Result<&ExportNames> {
        self.names.get(index as usize).ok_or_else(|| Failure::argument(format!("there is no entry point {index}")))
    }

    fn listing(&self) -> Result<&CString> {
        if let Some(known) = self.listing.get() {
            return Ok(known);
        }
        let listing = relume::disassemble(self.bytecode.bytes())?;
        Ok(self.listing.get_or_init(|| c_string(&listing)))
    }

    fn subobject(&self, index: usize) -> Result<abi::Subobject> {
        use abi::subobject::*;
        let names =
            self.subobjects.get(index).ok_or_else(|| Failure::argument(format!("there is no subobject {index}")))?;
        let plain = |kind, arguments| abi::Subobject {
            kind,
            name: names.own.as_ptr(),
            hit_group_type: 0,
            exports: names.pointers.as_ptr(),
            export_count: names.pointers.len() as u32,
            arguments,
            payload: std::ptr::null(),
            payload_size: 0,
        };
        Ok(match self.bytecode.subobjects()[index].content {
            SubobjectContent::StateObjectConfig { flags } => plain(STATE_OBJECT_CONFIG, [flags, 0]),
            SubobjectContent::RootSignature { is_local, offset, size } => {
                let payload = self.original.wrapping_add(offset).cast();
                let kind = if is_local { LOCAL_ROOT_SIGNATURE } else { GLOBAL_ROOT_SIGNATURE };
                abi::Subobject { payload, payload_size: size, ..plain(kind, [0; 2]) }
            }
            SubobjectContent::Association { .. } => plain(ASSOCIATION, [0; 2]),
            SubobjectContent::ShaderConfig { max_payload_bytes, max_attribute_bytes } => {
                plain(SHADER_CONFIG, [max_payload_bytes, max_attribute_bytes])
            }
            SubobjectContent::PipelineConfig { max_recursion_depth, flags: None } => {
                plain(PIPELINE_CONFIG, [max_recursion_depth, 0])
            }
            SubobjectContent::HitGroup { is_procedural, .. } => {
                abi::Subobject { hit_group_type: is_procedural.into(), ..plain(HIT_GROUP, [0; 2]) }
            }
            SubobjectContent::PipelineConfig { max_recursion_depth, flags: Some(flags) } => {
                plain(PIPELINE_CONFIG_1, [max_recursion_depth, flags])
            }
            _ => return Err(Failure::unsupported("this kind of subobject")),
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parse_dxil_blob(data: *const c_void, size: usize, result: *mut *mut Blob) -> Status {
    let parse = || {
        let bytes = unsafe { boundary::slice(data.cast(), size) }?;
        Ok(Box::into_raw(Box::new(Blob::read(bytes)?)))
    };
    unsafe { answer(result, parse) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parse_dxil(data: *const c_void, size: usize, result: *mut *mut Blob) -> Status {
    unsafe { dxil_spv_parse_dxil_blob(data, size, result) }
}

/// The reflection part only names resources for debuggers. This is the answer for a container that lacks it.
#[unsafe(no_mangle)]
extern "C" fn dxil_spv_parse_reflection_dxil_blob(_: *const c_void, _: usize, _: *mut *mut Blob) -> Status {
    abi::NO_DATA
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_free(blob: *mut Blob) {
    unsafe { boundary::free(blob) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_dump_llvm_ir(blob: *const Blob) {
    guard(|| {
        boundary::print(&unsafe { borrow(blob) }?.listing()?.to_string_lossy());
        Ok(())
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_disassembled_ir(blob: *const Blob, result: *mut *const c_char) -> Status {
    unsafe { answer(result, || Ok(borrow(blob)?.listing()?.as_ptr())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_raw_ir(
    blob: *const Blob,
    start: *mut *const c_void,
    size: *mut usize,
) -> Status {
    unsafe {
        answer(start, || {
            let bitcode = borrow(blob)?.bytecode.bitcode().ok_or_else(Failure::no_data)?;
            store(size, bitcode.len());
            Ok(bitcode.as_ptr().cast())
        })
    }
}

/// A library has no stage of its own.
#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_shader_stage(blob: *const Blob) -> u32 {
    match unsafe { blob.as_ref() } {
        Some(Blob { bytecode, .. }) if !bytecode.is_library() => abi::stage_number(bytecode.exports()[0].stage),
        _ => abi::stage_number(None),
    }
}

unsafe fn find_export(blob: *const Blob, name: *const c_char) -> Result<usize> {
    let position = unsafe { borrow(blob)?.bytecode.find_export(&text(name)?) };
    position.ok_or_else(|| Failure::new(abi::GENERIC, ""))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_shader_stage_for_entry(blob: *const Blob, name: *const c_char) -> u32 {
    let mut stage = None;
    guard(|| {
        stage = unsafe { borrow(blob)?.bytecode.exports()[find_export(blob, name)?].stage };
        if stage.is_none() { Err(Failure::unsupported("a work graph")) } else { Ok(()) }
    });
    abi::stage_number(stage)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_entry_index_by_name(
    blob: *const Blob,
    name: *const c_char,
    index: *mut u32,
) -> Status {
    unsafe { answer(index, || Ok(find_export(blob, name)? as u32)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_num_entry_points(blob: *const Blob, count: *mut u32) -> Status {
    unsafe { answer(count, || Ok(borrow(blob)?.names.len() as u32)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_entry_point_name(
    blob: *const Blob,
    index: u32,
    name: *mut *const c_char,
) -> Status {
    unsafe { answer(name, || Ok(borrow(blob)?.names(index)?.mangled.as_ptr())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_entry_point_demangled_name(
    blob: *const Blob,
    index: u32,
    name: *mut *const c_char,
) -> Status {
    unsafe { answer(name, || Ok(borrow(blob)?.names(index)?.plain.as_ptr())) }
}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_parsed_blob_get_entry_point_node_input(_: *const Blob, _: u32, _: *mut c_void) -> Status {
    abi::UNSUPPORTED
}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_parsed_blob_get_entry_point_num_node_outputs(_: *const Blob, _: u32, _: *mut u32) -> Status {
    abi::UNSUPPORTED
}

#[unsafe(no_mangle)]
extern "C" fn dxil_spv_parsed_blob_get_entry_point_node_output(
    _: *const Blob,
    _: u32,
    _: u32,
    _: *mut c_void,
) -> Status {
    abi::UNSUPPORTED
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_scan_resources(
    blob: *const Blob,
    srv: Remapper<abi::Registers, abi::SrvDescriptors>,
    sampler: Remapper<abi::Registers, abi::Descriptor>,
    cbv: Remapper<abi::Registers, abi::CbvDescriptor>,
    uav: Remapper<abi::UavRegisters, abi::UavDescriptors>,
    context: *mut c_void,
) -> Status {
    let remappers = Remappers {
        srv: Callback { function: srv, context },
        sampler: Callback { function: sampler, context },
        cbv: Callback { function: cbv, context },
        uav: Callback { function: uav, context },
    };
    guard(|| remappers.scan(&unsafe { borrow(blob) }?.bytecode))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_num_rdat_subobjects(blob: *const Blob) -> u32 {
    unsafe { blob.as_ref() }.map_or(0, |blob| blob.subobjects.len() as u32)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_parsed_blob_get_rdat_subobject(
    blob: *const Blob,
    index: u32,
    result: *mut abi::Subobject,
) {
    unsafe { answer(result, || borrow(blob)?.subobject(index as usize)) };
}
