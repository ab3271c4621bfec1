//! Errors as codes with text.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use relume::{ErrorKind, GuestLocation, Place};

use crate::pointers::{c_string, free, into_handle, store};

/// How a call ended. Later versions may add errors.
pub type RelumeStatus = u32;
/// It succeeded.
pub const RELUME_OK: RelumeStatus = 0;
/// The input breaks the rules of its format.
pub const RELUME_ERROR_MALFORMED: RelumeStatus = 1;
/// The input uses something that relume or the target cannot express.
pub const RELUME_ERROR_UNSUPPORTED: RelumeStatus = 2;
/// The input exceeds a limit on size or nesting.
pub const RELUME_ERROR_LIMIT: RelumeStatus = 3;
/// The guest state that the shader depends on is missing or unusable.
pub const RELUME_ERROR_GUEST: RelumeStatus = 4;
/// The options do not fit the input.
pub const RELUME_ERROR_OPTIONS: RelumeStatus = 5;
/// A fault in relume itself. The handles stay usable.
pub const RELUME_ERROR_INTERNAL: RelumeStatus = 6;
/// An argument is NULL, not UTF-8, or no value of its enumeration.
pub const RELUME_ERROR_ARGUMENT: RelumeStatus = 7;
/// The cache entry is intact, but has the format of a later release: compile again.
pub const RELUME_ERROR_OTHER_VERSION: RelumeStatus = 8;

/// What the position of an error counts.
pub type RelumePlace = u32;
/// Nothing: the error is about the input as a whole.
pub const RELUME_PLACE_WHOLE: RelumePlace = 0;
/// Bytes from the start of the input.
pub const RELUME_PLACE_OFFSET: RelumePlace = 1;
/// The address of a guest instruction.
pub const RELUME_PLACE_ADDRESS: RelumePlace = 2;
/// Lines of a text, from 1.
pub const RELUME_PLACE_LINE: RelumePlace = 3;

/// Why a call failed.
pub struct RelumeError {
    status: RelumeStatus,
    place: Place,
    message: CString,
}

pub(crate) type Result<T> = std::result::Result<T, RelumeError>;

impl RelumeError {
    pub(crate) fn new(status: RelumeStatus, message: &str) -> Self {
        Self { status, place: Place::Whole, message: c_string(message) }
    }

    pub(crate) fn argument(message: String) -> Self {
        Self::new(RELUME_ERROR_ARGUMENT, &message)
    }

    pub(crate) fn unmapped(location: GuestLocation) -> Self {
        Self::new(RELUME_ERROR_GUEST, &format!("the guest has nothing at {location:?}"))
    }

    /// For a kind of resource that the library has gained and this crate has not.
    pub(crate) fn without_struct(resource: &impl std::fmt::Debug) -> Self {
        Self::new(RELUME_ERROR_INTERNAL, &format!("internal error: no struct describes {resource:?}"))
    }

    /// Names the field that the error is about.
    pub(crate) fn within(self, field: &str) -> Self {
        Self::new(self.status, &format!("`{field}`: {}", self.message.to_string_lossy()))
    }

    /// For an integer that is no value of its enumeration.
    pub(crate) fn unknown(value: u32, enumeration: &str) -> Self {
        Self::argument(format!("{value} is not a {enumeration}"))
    }
}

impl From<relume::Error> for RelumeError {
    fn from(error: relume::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Malformed => RELUME_ERROR_MALFORMED,
            ErrorKind::Unsupported => RELUME_ERROR_UNSUPPORTED,
            ErrorKind::Limit => RELUME_ERROR_LIMIT,
            ErrorKind::Guest => RELUME_ERROR_GUEST,
            ErrorKind::Options => RELUME_ERROR_OPTIONS,
            _ => RELUME_ERROR_INTERNAL,
        };
        Self { place: error.place(), ..Self::new(status, &error.to_string()) }
    }
}

/// Runs the body of a function that can fail, and stops a panic from reaching C. `error` is null or writable.
pub(crate) unsafe fn guard(error: *mut *mut RelumeError, body: impl FnOnce() -> Result<()>) -> RelumeStatus {
    let panicked = |_| Err(RelumeError::new(RELUME_ERROR_INTERNAL, "internal error: a panic"));
    let failure = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked).err();
    let status = failure.as_ref().map_or(RELUME_OK, |failure| failure.status);
    if !error.is_null() {
        unsafe { error.write(failure.map_or(std::ptr::null_mut(), into_handle)) };
    }
    status
}

/// One line with the place and the cause. It is empty for NULL, so that it is always safe to print.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_error_message(error: *const RelumeError) -> *const c_char {
    unsafe { error.as_ref() }.map_or(c"", |error| &error.message).as_ptr()
}

/// Says where in the input the error lies. `position` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_error_place(error: *const RelumeError, position: *mut u64) -> RelumePlace {
    let (place, number) = match unsafe { error.as_ref() }.map(|error| error.place) {
        Some(Place::Offset(offset)) => (RELUME_PLACE_OFFSET, offset),
        Some(Place::Address(address)) => (RELUME_PLACE_ADDRESS, address),
        Some(Place::Line(line)) => (RELUME_PLACE_LINE, line.into()),
        _ => (RELUME_PLACE_WHOLE, 0),
    };
    unsafe { store(position, number) };
    place
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_error_free(error: *mut RelumeError) {
    unsafe { free(error) }
}
