//! What every exported function needs: checked pointers, errors as codes and log lines, and a stop for panics.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use relume::ErrorKind;

use crate::abi::{self, Status};

#[derive(Clone, Debug)]
pub struct Failure {
    status: Status,
    /// Empty where the code is an ordinary answer.
    message: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn argument(message: impl Into<String>) -> Self {
        Self::new(abi::INVALID_ARGUMENT, message)
    }

    pub fn unsupported(what: &str) -> Self {
        Self::new(abi::UNSUPPORTED, format!("{what} is not supported"))
    }

    pub fn no_data() -> Self {
        Self::new(abi::NO_DATA, "")
    }
}

impl From<relume::Error> for Failure {
    fn from(error: relume::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Malformed => abi::PARSER,
            ErrorKind::Unsupported | ErrorKind::Limit => abi::UNSUPPORTED,
            ErrorKind::Options => abi::INVALID_ARGUMENT,
            _ => abi::GENERIC,
        };
        Self::new(status, error.to_string())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Debug,
    Warning,
    Error,
}

type LogFunction = Option<unsafe extern "C" fn(*mut c_void, u32, *const c_char)>;

thread_local! {
    static LOG: Cell<(LogFunction, *mut c_void)> = const { Cell::new((None, std::ptr::null_mut())) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_set_thread_log_callback(function: LogFunction, context: *mut c_void) {
    LOG.set((function, context));
}

/// Without a callback, errors go to the standard error stream.
pub fn log(level: Level, message: &str) {
    let line = format!("relume: {message}\n");
    match LOG.get() {
        // SAFETY: the host vouches for the function and its context.
        (Some(function), context) => unsafe { function(context, level as u32, c_string(&line).as_ptr()) },
        (None, _) if level == Level::Error => print(&line),
        (None, _) => {}
    }
}

/// There is nobody to tell if this fails.
pub fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Runs the body of a function that can fail.
pub fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    let panicked = |_| Err(Failure::new(abi::GENERIC, "internal error: a panic"));
    let Err(failure) = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) else { return abi::SUCCESS };
    if !failure.message.is_empty() {
        log(Level::Error, &failure.message);
    }
    failure.status
}

fn null() -> Failure {
    Failure::argument("an argument is NULL")
}

pub unsafe fn borrow<'a, T>(pointer: *const T) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(null)
}

pub unsafe fn borrow_mut<'a, T>(pointer: *mut T) -> Result<&'a mut T> {
    unsafe { pointer.as_mut() }.ok_or_else(null)
}

pub unsafe fn slice<'a, T>(start: *const T, length: usize) -> Result<&'a [T]> {
    match length {
        0 => Ok(&[]),
        _ if start.is_null() => Err(null()),
        _ if isize::try_from(length).is_err() => Err(Failure::argument("a size is impossible")),
        _ => Ok(unsafe { std::slice::from_raw_parts(start, length) }),
    }
}

pub unsafe fn text(start: *const c_char) -> Result<String> {
    unsafe { borrow(start) }?;
    Ok(unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned())
}

/// Stores a value where C asked for it, unless C passed null. The place may be uninitialized.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        unsafe { place.write(value) };
    }
}

/// The whole of a function that has one result.
pub unsafe fn answer<T>(place: *mut T, compute: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        if place.is_null() {
            return Err(null());
        }
        unsafe { place.write(compute()?) };
        Ok(())
    })
}

pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        drop(unsafe { Box::from_raw(handle) });
    }
}

/// A NUL in a name from a shader must not cut it short.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
