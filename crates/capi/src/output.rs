//! A compiled shader, and keeping it in a cache.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use relume::{CacheKey, Output};

use crate::error::{RELUME_ERROR_OTHER_VERSION, RelumeError, RelumeStatus, guard};
use crate::input::{RelumeGuest, RelumeInput};
use crate::options::{RelumeOptions, or_default};
use crate::pointers::{borrow, borrow_mut, bytes, c_string, free, produce, store};
use crate::reflection::Texts;

/// A compiled shader with what a host needs in order to use it.
pub struct RelumeOutput {
    pub(crate) inner: Output,
    text: Option<CString>,
    notices: Vec<CString>,
    // These are made when they are first asked for.
    reflection: OnceLock<Option<CString>>,
    assumptions: OnceLock<Option<CString>>,
    entry: OnceLock<Vec<u8>>,
    pub(crate) texts: OnceLock<Texts>,
}

/// Names the output for an input, its options and this version of relume. It is the same on every platform.
#[repr(C)]
pub struct RelumeCacheKey {
    /// A SHA-256 digest.
    pub bytes: [u8; 32],
}

impl RelumeOutput {
    pub(crate) fn new(inner: Output) -> Self {
        Self {
            text: inner.code.text().map(c_string),
            notices: inner.notices.iter().map(|notice| c_string(notice)).collect(),
            reflection: OnceLock::new(),
            assumptions: OnceLock::new(),
            entry: OnceLock::new(),
            texts: OnceLock::new(),
            inner,
        }
    }
}

fn to_json(value: &impl serde::Serialize) -> Option<CString> {
    serde_json::to_string(value).ok().map(|json| c_string(&json))
}

unsafe fn string_of(output: *const RelumeOutput, pick: fn(&RelumeOutput) -> &Option<CString>) -> *const c_char {
    unsafe { output.as_ref() }.and_then(|output| pick(output).as_deref()).map_or(null(), |text| text.as_ptr())
}

pub(crate) unsafe fn split<T>(slice: Option<&[T]>, length: *mut usize) -> *const T {
    unsafe { store(length, slice.map_or(0, <[T]>::len)) };
    slice.map_or(null(), <[T]>::as_ptr)
}

/// The SPIR-V and its number of words, or NULL and 0 if the output is text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_words(output: *const RelumeOutput, count: *mut usize) -> *const u32 {
    unsafe { split(output.as_ref().and_then(|output| output.inner.code.words()), count) }
}

/// The GLSL or the IR, or NULL if the output is SPIR-V.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_text(output: *const RelumeOutput) -> *const c_char {
    unsafe { string_of(output, |output| &output.text) }
}

/// The interface of the shader, in the JSON of `relume compile --reflect`, or NULL if the options left it out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_reflection(output: *const RelumeOutput) -> *const c_char {
    unsafe { string_of(output, |output| output.reflection.get_or_init(|| to_json(output.inner.reflection.as_ref()?))) }
}

/// The bits of guest state that shaped the code, as a JSON array. Only console shaders have any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_assumptions(output: *const RelumeOutput) -> *const c_char {
    unsafe { string_of(output, |output| output.assumptions.get_or_init(|| to_json(&output.inner.assumptions))) }
}

/// A sentence that the user should know, or NULL after the last one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_notice(output: *const RelumeOutput, index: usize) -> *const c_char {
    unsafe { output.as_ref() }.and_then(|output| output.notices.get(index)).map_or(null(), |notice| notice.as_ptr())
}

/// Whether compiling the same code and state for this guest would give the same output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_is_valid_for(output: *const RelumeOutput, guest: *const RelumeGuest) -> bool {
    unsafe { output.as_ref().zip(guest.as_ref()) }.is_some_and(|(output, guest)| output.inner.is_valid_for(guest))
}

/// The output as an entry for a cache, and its size in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_to_bytes(output: *const RelumeOutput, size: *mut usize) -> *const c_void {
    let entry = unsafe { output.as_ref() }.map(|output| &output.entry.get_or_init(|| output.inner.to_bytes())[..]);
    unsafe { split(entry, size) }.cast()
}

/// Reads an entry. A damaged one gives RELUME_ERROR_MALFORMED, and a later format RELUME_ERROR_OTHER_VERSION.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_from_bytes(
    entry: *const c_void,
    size: usize,
    result: *mut *mut RelumeOutput,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let stale = || RelumeError::new(RELUME_ERROR_OTHER_VERSION, "the cache entry has the format of a later release");
    unsafe {
        produce(result, error, || {
            Output::from_bytes(bytes(entry.cast(), size, "entry")?)?.map(RelumeOutput::new).ok_or_else(stale)
        })
    }
}

/// Frees an output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_output_free(output: *mut RelumeOutput) {
    unsafe { free(output) }
}

/// Gives the key for compiling an input with these options. It does not cover the guest of a console shader: keep a
/// list of entries for each key, and take the one for which `relume_output_is_valid_for` holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_cache_key(
    input: *const RelumeInput,
    options: *const RelumeOptions,
    result: *mut RelumeCacheKey,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        store(result, RelumeCacheKey { bytes: Default::default() });
        guard(error, || {
            let key = CacheKey::new(borrow(input, "input")?.borrow()?, &or_default(options));
            borrow_mut(result, "result")?.bytes = *key.as_bytes();
            Ok(())
        })
    }
}
