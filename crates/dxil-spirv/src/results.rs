//! What a converter tells once it has run.

use std::ffi::c_char;

use relume::direct3d::Stage;
use spirv::{BuiltIn, Capability, Decoration, Op};

use crate::abi::{self, Bool, Status};
use crate::boundary::{Failure, Result, answer, borrow, guard, store};
use crate::converter::{Compiled, Converter};
use crate::module::{declarations, declares};

unsafe fn compiled<'a>(converter: *const Converter) -> Result<&'a Compiled> {
    unsafe { borrow(converter) }?
        .compiled
        .as_ref()
        .ok_or_else(|| Failure::new(abi::GENERIC, "nothing has been compiled"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_compiled_spirv(
    converter: *const Converter,
    result: *mut abi::Bytes,
) -> Status {
    unsafe {
        answer(result, || {
            let words = &compiled(converter)?.words[..];
            Ok(abi::Bytes { start: words.as_ptr().cast(), size: size_of_val(words) })
        })
    }
}

/// The name in the source. In the module it is always `main`.
#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_compiled_entry_point(
    converter: *const Converter,
    name: *mut *const c_char,
) -> Status {
    unsafe { answer(name, || Ok(compiled(converter)?.name.as_ptr())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_analysis_warnings(converter: *const Converter) -> *const c_char {
    match unsafe { compiled(converter) } {
        Ok(Compiled { notices: Some(notices), .. }) => notices.as_ptr(),
        _ => std::ptr::null(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_uses_subgroup_size(converter: *const Converter) -> Bool {
    let is_size = |operands: &[u32]| operands[1..] == [Decoration::BuiltIn as u32, BuiltIn::SubgroupSize as u32];
    let Ok(compiled) = (unsafe { compiled(converter) }) else { return 0 };
    Bool::from(declarations(&compiled.words, Op::Decorate).any(is_size))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_uses_shader_feature(converter: *const Converter, feature: u32) -> Bool {
    const NATIVE_16_BITS: u32 = 0;
    let Ok(compiled) = (unsafe { compiled(converter) }) else { return 0 };
    let capabilities = [Capability::Float16, Capability::StorageBuffer16BitAccess];
    let has_16_bits = capabilities.into_iter().any(|capability| declares(&compiled.words, capability));
    Bool::from(feature == NATIVE_16_BITS && has_16_bits)
}

/// Stores three numbers where C asked for them.
unsafe fn answer_three(places: [*mut u32; 3], compute: impl FnOnce() -> Result<[u32; 3]>) -> Status {
    guard(|| {
        for (place, number) in places.into_iter().zip(compute()?) {
            unsafe { store(place, number) };
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_compute_workgroup_dimensions(
    converter: *const Converter,
    x: *mut u32,
    y: *mut u32,
    z: *mut u32,
) -> Status {
    unsafe { answer_three([x, y, z], || Ok(compiled(converter)?.export.threads.unwrap_or_default())) }
}

/// The least, the greatest and the preferred size. Each is 0 if there is none.
unsafe fn wave_sizes(converter: *const Converter) -> Result<[u32; 3]> {
    if let Some(forced) = unsafe { borrow(converter) }?.settings.forced_wave_size {
        return Ok([forced, forced, 0]);
    }
    let sizes = unsafe { compiled(converter) }?.export.wave_sizes;
    Ok(sizes.map_or([0; 3], |sizes| [sizes.min, sizes.max, sizes.preferred.unwrap_or(0)]))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_compute_wave_size_range(
    converter: *const Converter,
    least: *mut u32,
    greatest: *mut u32,
    preferred: *mut u32,
) -> Status {
    unsafe { answer_three([least, greatest, preferred], || wave_sizes(converter)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_compute_required_wave_size(
    converter: *const Converter,
    size: *mut u32,
) -> Status {
    unsafe {
        answer(size, || {
            let [least, _, preferred] = wave_sizes(converter)?;
            Ok(if preferred == 0 { least } else { preferred })
        })
    }
}

// relume does not guess which wave size a shader assumes, and 0 says that there is no suggestion.

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_compute_heuristic_max_wave_size(
    converter: *const Converter,
    size: *mut u32,
) -> Status {
    unsafe { answer(size, || compiled(converter).map(|_| 0)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_compute_heuristic_min_wave_size(
    converter: *const Converter,
    size: *mut u32,
) -> Status {
    unsafe { answer(size, || compiled(converter).map(|_| 0)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_patch_vertex_count(converter: *const Converter, count: *mut u32) -> Status {
    unsafe {
        answer(count, || {
            let export = &compiled(converter)?.export;
            Ok(if export.stage == Some(Stage::Hull) { export.input_points } else { 0 })
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_get_patch_location_offset(
    converter: *const Converter,
    location: *mut u32,
) -> Status {
    unsafe {
        answer(location, || {
            let chosen = borrow(converter)?.settings.direct3d.pipeline.first_patch_location;
            Ok(chosen.unwrap_or(compiled(converter)?.export.first_patch_location))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_is_multiview_compatible(
    converter: *const Converter,
    result: *mut Bool,
) -> Status {
    unsafe { answer(result, || Ok(compiled(converter)?.fits_multiview.into())) }
}
