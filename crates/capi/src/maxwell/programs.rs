//! What a Switch program tells without being compiled.

use std::ffi::c_void;

use relume::maxwell;

use super::parts::RelumeMaxwellAttributeCopy;
use crate::error::{RelumeError, RelumeStatus, guard};
use crate::output::split;
use crate::pointers::{bytes, store};

/// The copies of attributes that a fragment shader needs from the stage before it. Most need none. It writes at most
/// `capacity` of them, and gives their whole number in `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_maxwell_attribute_copies(
    code: *const c_void,
    size: usize,
    copies: *mut RelumeMaxwellAttributeCopy,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let find = || {
        let needed = maxwell::attribute_copies(unsafe { bytes(code.cast(), size, "code") }?)?;
        let room = if copies.is_null() { 0 } else { capacity };
        for (index, copy) in needed.iter().take(room).enumerate() {
            let copy = RelumeMaxwellAttributeCopy { attribute: copy.attribute, location: copy.location };
            unsafe { copies.add(index).write(copy) };
        }
        unsafe { store(count, needed.len()) };
        Ok(())
    };
    unsafe { guard(error, find) }
}

/// Finds what a DKSH or cubin file puts in a constant bank. `content` points into `code`, or is NULL if it has nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_maxwell_embedded_bank(
    code: *const c_void,
    size: usize,
    bank: u32,
    content: *mut *const c_void,
    content_size: *mut usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let find = || {
        let banks = maxwell::embedded_banks(unsafe { bytes(code.cast(), size, "code") }?)?;
        let found = banks.iter().find(|embedded| embedded.bank == bank).map(|embedded| embedded.bytes);
        unsafe { store(content, split(found, content_size).cast()) };
        Ok(())
    };
    unsafe { guard(error, find) }
}
