//! Turns what C passes into references, and values into handles.
//!
//! Each function needs its pointer to be null, or valid for the type and lifetime that it is read as.

use std::alloc::Layout;
use std::ffi::{CStr, CString, c_char};

use crate::error::{RelumeError, RelumeStatus, Result, guard};

fn absent(name: &str) -> RelumeError {
    RelumeError::argument(format!("`{name}` is NULL"))
}

pub unsafe fn borrow<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| absent(name))
}

pub unsafe fn borrow_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    unsafe { pointer.as_mut() }.ok_or_else(|| absent(name))
}

pub unsafe fn list<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if start.is_null() => Err(absent(name)),
        _ if Layout::array::<T>(count).is_err() => {
            Err(RelumeError::argument(format!("`{name}` cannot have {count} elements")))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(start, count) }),
    }
}

pub unsafe fn bytes<'a>(start: *const u8, size: usize, name: &str) -> Result<&'a [u8]> {
    unsafe { list(start, size, name) }
}

/// Memory that C wants filled. It may be uninitialized, so it is zeroed.
#[cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]
pub unsafe fn bytes_mut<'a>(start: *mut u8, size: usize, name: &str) -> Result<&'a mut [u8]> {
    match size {
        0 => Ok(&mut []),
        _ if start.is_null() => Err(absent(name)),
        _ if isize::try_from(size).is_err() => Err(RelumeError::argument(format!("`{name}` cannot have {size} bytes"))),
        _ => unsafe {
            start.write_bytes(0, size);
            Ok(std::slice::from_raw_parts_mut(start, size))
        },
    }
}

pub unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str> {
    if start.is_null() {
        return Err(absent(name));
    }
    unsafe { CStr::from_ptr(start) }.to_str().map_err(|_| RelumeError::argument(format!("`{name}` is not UTF-8")))
}

/// Stores a value where C asked for it, unless C passed null. The place may be uninitialized.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        unsafe { place.write(value) };
    }
}

pub fn into_handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// Runs `make`, and stores a handle to its value in `result`, or null if it fails.
pub unsafe fn produce<T>(
    result: *mut *mut T,
    error: *mut *mut RelumeError,
    make: impl FnOnce() -> Result<T>,
) -> RelumeStatus {
    unsafe {
        store(result, std::ptr::null_mut());
        guard(error, || {
            let result = borrow_mut(result, "result")?;
            *result = into_handle(make()?);
            Ok(())
        })
    }
}

/// Frees what [`into_handle`] made.
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        drop(unsafe { Box::from_raw(handle) });
    }
}

/// A NUL in a name from a shader must not cut a message short.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
