//! The JIT's errors as codes.

use relume::aarch64::{Error, Fault};

use crate::error::{RELUME_ERROR_ARGUMENT, RELUME_ERROR_MALFORMED, RelumeError, RelumeStatus};

/// The host's processor or operating system cannot do it.
pub const RELUME_ERROR_HOST: RelumeStatus = 64;
/// The guest could not make this access. The message names the address.
pub const RELUME_ERROR_FAULT: RelumeStatus = 65;

impl From<Error> for RelumeError {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::UnsupportedHost(_) | Error::Host(_) | Error::Cache(_) => RELUME_ERROR_HOST,
            Error::ForeignState => RELUME_ERROR_MALFORMED,
            _ => RELUME_ERROR_ARGUMENT,
        };
        Self::new(status, &error.to_string())
    }
}

impl From<Fault> for RelumeError {
    fn from(fault: Fault) -> Self {
        Self::new(RELUME_ERROR_FAULT, &fault.to_string())
    }
}
