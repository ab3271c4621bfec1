//! What to make of a shader.

use std::ffi::c_char;

use relume::{FloatRules, Language, Level, Options, SpecValue};
use relume_target::parse_json;

use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::pointers::{borrow_mut, free, into_handle, text};

/// What relume writes.
pub type RelumeLanguage = u32;
/// SPIR-V for Vulkan, the default.
pub const RELUME_LANGUAGE_SPIRV: RelumeLanguage = 0;
/// GLSL 4.60.
pub const RELUME_LANGUAGE_GLSL: RelumeLanguage = 1;
/// The text form of the IR, for reading. It may change between releases.
pub const RELUME_LANGUAGE_IR: RelumeLanguage = 2;

/// How hard to optimize.
pub type RelumeLevel = u32;
/// Only translate.
pub const RELUME_LEVEL_NONE: RelumeLevel = 0;
/// One sweep of simplification, and dead code.
pub const RELUME_LEVEL_QUICK: RelumeLevel = 1;
/// Everything, the default.
pub const RELUME_LEVEL_FULL: RelumeLevel = 2;

/// An option that is on or off. All start off.
pub type RelumeFlag = u32;
/// Also rewrite floats in the ways that the input permits: `x * 0` may become 0.
pub const RELUME_FLAG_RELAX_FLOATS: RelumeFlag = 0;
/// Make plain constants of the specialization constants that were given no value, with their defaults.
pub const RELUME_FLAG_FREEZE_SPEC_CONSTANTS: RelumeFlag = 1;
/// Remove the descriptors that the optimized code does not use.
pub const RELUME_FLAG_REMOVE_UNUSED_BINDINGS: RelumeFlag = 2;
/// Make the raw output of HLSL compilers legal, or fail. This inlines every call, and needs RELUME_LEVEL_FULL.
pub const RELUME_FLAG_LEGALIZE: RelumeFlag = 3;
/// Remove names, lines and source text.
pub const RELUME_FLAG_STRIP_DEBUG: RelumeFlag = 4;
/// Remove non-semantic instructions.
pub const RELUME_FLAG_STRIP_NON_SEMANTIC: RelumeFlag = 5;
/// Remove the decorations that describe the HLSL source.
pub const RELUME_FLAG_STRIP_REFLECT: RelumeFlag = 6;
/// Remove the capabilities that the optimized code does not need.
pub const RELUME_FLAG_TRIM_CAPABILITIES: RelumeFlag = 7;
/// Leave out the reflection, which saves a little time.
pub const RELUME_FLAG_SKIP_REFLECTION: RelumeFlag = 8;

/// Give a translated shader debug information, with its listing as the source.
pub const RELUME_FLAG_DEBUG_INFO: RelumeFlag = 9;

/// How to compile. A setter that fails changes nothing.
#[derive(Clone, Default)]
pub struct RelumeOptions {
    inner: Options,
}

/// The options behind a handle, or the default ones for null.
pub(crate) unsafe fn or_default<'a>(options: *const RelumeOptions) -> std::borrow::Cow<'a, Options> {
    unsafe { options.as_ref() }.map(|options| std::borrow::Cow::Borrowed(&options.inner)).unwrap_or_default()
}

/// Makes the default options: fully optimized SPIR-V with exact floats, with reflection.
#[unsafe(no_mangle)]
pub extern "C" fn relume_options_new() -> *mut RelumeOptions {
    into_handle(RelumeOptions::default())
}

/// Makes a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_clone(options: *const RelumeOptions) -> *mut RelumeOptions {
    unsafe { options.as_ref() }.cloned().map_or(std::ptr::null_mut(), into_handle)
}

/// Frees options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_free(options: *mut RelumeOptions) {
    unsafe { free(options) }
}

/// Works out a value, and only then hands the options to the builder method that sets it.
unsafe fn set<T>(
    options: *mut RelumeOptions,
    error: *mut *mut RelumeError,
    value: impl FnOnce() -> Result<T>,
    with: impl FnOnce(Options, T) -> Options,
) -> RelumeStatus {
    unsafe {
        guard(error, || {
            let options = &mut borrow_mut(options, "options")?.inner;
            let value = value()?;
            *options = with(std::mem::take(options), value);
            Ok(())
        })
    }
}

/// Sets what to write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_language(
    options: *mut RelumeOptions,
    language: RelumeLanguage,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let value = || match language {
        RELUME_LANGUAGE_SPIRV => Ok(Language::Spirv),
        RELUME_LANGUAGE_GLSL => Ok(Language::Glsl),
        RELUME_LANGUAGE_IR => Ok(Language::Ir),
        _ => Err(RelumeError::unknown(language, "RelumeLanguage")),
    };
    unsafe { set(options, error, value, Options::with_language) }
}

/// Sets how hard to optimize.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_level(
    options: *mut RelumeOptions,
    level: RelumeLevel,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let value = || match level {
        RELUME_LEVEL_NONE => Ok(Level::None),
        RELUME_LEVEL_QUICK => Ok(Level::Quick),
        RELUME_LEVEL_FULL => Ok(Level::Full),
        _ => Err(RelumeError::unknown(level, "RelumeLevel")),
    };
    unsafe { set(options, error, value, Options::with_level) }
}

/// Turns a flag on or off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_flag(
    options: *mut RelumeOptions,
    flag: RelumeFlag,
    is_on: bool,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { set(options, error, || builder_method(flag), |options, with| with(options, is_on)) }
}

fn builder_method(flag: RelumeFlag) -> Result<fn(Options, bool) -> Options> {
    Ok(match flag {
        RELUME_FLAG_RELAX_FLOATS => {
            |options, is_on| options.with_floats(if is_on { FloatRules::Relaxed } else { FloatRules::Exact })
        }
        RELUME_FLAG_FREEZE_SPEC_CONSTANTS => Options::with_frozen_spec_constants,
        RELUME_FLAG_REMOVE_UNUSED_BINDINGS => Options::with_unused_bindings_removed,
        RELUME_FLAG_LEGALIZE => Options::with_legalization,
        RELUME_FLAG_STRIP_DEBUG => Options::with_debug_stripped,
        RELUME_FLAG_STRIP_NON_SEMANTIC => Options::with_non_semantic_stripped,
        RELUME_FLAG_STRIP_REFLECT => Options::with_reflect_stripped,
        RELUME_FLAG_TRIM_CAPABILITIES => Options::with_trimmed_capabilities,
        RELUME_FLAG_SKIP_REFLECTION => |options, is_on| options.with_reflection(!is_on),
        RELUME_FLAG_DEBUG_INFO => Options::with_debug_info,
        _ => return Err(RelumeError::unknown(flag, "RelumeFlag")),
    })
}

/// Sets what a list of spirv-opt's flags asks for, such as "-O" and "--strip-debug". As there, nothing is optimized unless
/// a pass is named.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_spirv_opt_flags(
    options: *mut RelumeOptions,
    flags: *const *const c_char,
    count: usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        guard(error, || {
            let options = &mut borrow_mut(options, "options")?.inner;
            if flags.is_null() && count > 0 {
                return Err(RelumeError::argument("flags is NULL".to_owned()));
            }
            let flags = (0..count).map(|index| text(*flags.add(index), "a flag")).collect::<Result<Vec<_>>>()?;
            *options = options.clone().with_spirv_opt_flags(flags)?;
            Ok(())
        })
    }
}

/// Keeps only the entry points with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_entry_point(
    options: *mut RelumeOptions,
    name: *const c_char,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { set(options, error, || text(name, "name"), Options::with_entry_point) }
}

/// Makes a specialization constant a plain constant. `bits` are those that VkSpecializationInfo would hold, extended
/// with zeros: pass a negative 32-bit integer as `(uint32_t)value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_spec_constant(
    options: *mut RelumeOptions,
    id: u32,
    bits: u64,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { set(options, error, || Ok(SpecValue::Bits(bits)), |options, value| options.with_spec_constant(id, value)) }
}

/// Gives a specialization constant another default, in the same form. A pipeline can still set it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_spec_default(
    options: *mut RelumeOptions,
    id: u32,
    bits: u64,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { set(options, error, || Ok(SpecValue::Bits(bits)), |options, value| options.with_spec_default(id, value)) }
}

unsafe fn parse<T: serde::de::DeserializeOwned>(json: *const c_char) -> Result<T> {
    Ok(parse_json(unsafe { text(json, "json") }?)?)
}

/// Describes the device, in JSON such as `{"subgroup_sizes": [32, 32], "lacks": ["float64"]}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_target(
    options: *mut RelumeOptions,
    json: *const c_char,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { set(options, error, || parse(json), Options::with_target) }
}

/// Sets how Direct3D's resources and pipeline state map to Vulkan, in JSON with the fields of
/// `relume::direct3d::Options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_direct3d(
    options: *mut RelumeOptions,
    json: *const c_char,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { set(options, error, || parse(json), Options::with_direct3d) }
}

/// Sets how GLSL is written, in JSON with the fields of `relume::glsl::Options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_options_set_glsl(
    options: *mut RelumeOptions,
    json: *const c_char,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { set(options, error, || parse(json), Options::with_glsl) }
}
