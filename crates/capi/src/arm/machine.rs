//! A machine, and its code.

use std::ffi::c_char;

use relume::aarch64::{Encoding, Machine, Options, disassemble};

use super::options::RelumeMachineOptions;
use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::pointers::{borrow, bytes, bytes_mut, free, produce, store};

/// An address space and the code translated from it. It lasts until it and all its threads are freed.
pub struct RelumeMachine {
    pub(super) inner: Machine,
}

/// What a machine runs.
pub type RelumeArchitecture = u32;
/// A64.
pub const RELUME_ARCHITECTURE_AARCH64: RelumeArchitecture = 0;
/// A32 and Thumb.
pub const RELUME_ARCHITECTURE_AARCH32: RelumeArchitecture = 1;

/// How code is encoded.
pub type RelumeEncoding = u32;
/// That of AArch64.
pub const RELUME_ENCODING_A64: RelumeEncoding = 0;
/// AArch32's with words of 32 bits.
pub const RELUME_ENCODING_A32: RelumeEncoding = 1;
/// AArch32's Thumb.
pub const RELUME_ENCODING_T32: RelumeEncoding = 2;

/// A figure about a machine's code.
pub type RelumeStatistic = u32;
/// The guest instructions that the baseline compiler has translated.
pub const RELUME_STATISTIC_LIFTED_INSTRUCTIONS: RelumeStatistic = 0;
/// Those that were optimized.
pub const RELUME_STATISTIC_COMPILED_INSTRUCTIONS: RelumeStatistic = 1;
/// Those whose baseline code came from the cache.
pub const RELUME_STATISTIC_CACHED_INSTRUCTIONS: RelumeStatistic = 2;
/// The loops that were optimized.
pub const RELUME_STATISTIC_COMPILED_UNITS: RelumeStatistic = 3;
/// Those that could not be.
pub const RELUME_STATISTIC_FAILED_UNITS: RelumeStatistic = 4;
/// Those that came from the cache.
pub const RELUME_STATISTIC_CACHED_UNITS: RelumeStatistic = 5;
/// The memory that valid host code occupies.
pub const RELUME_STATISTIC_CODE_BYTES: RelumeStatistic = 6;

/// Runs the body of a function that takes a machine.
pub(super) unsafe fn with_machine(
    machine: *const RelumeMachine,
    error: *mut *mut RelumeError,
    body: impl FnOnce(&Machine) -> Result<()>,
) -> RelumeStatus {
    unsafe { guard(error, || body(&borrow(machine, "machine")?.inner)) }
}

/// Makes a machine with nothing mapped. NULL options are the default ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_new(
    architecture: RelumeArchitecture,
    options: *const RelumeMachineOptions,
    result: *mut *mut RelumeMachine,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        produce(result, error, || {
            let options = options.as_ref().map_or_else(Options::new, |options| options.inner.clone());
            let inner = match architecture {
                RELUME_ARCHITECTURE_AARCH64 => Machine::new(&options)?,
                RELUME_ARCHITECTURE_AARCH32 => Machine::aarch32(&options)?,
                _ => return Err(RelumeError::unknown(architecture, "RelumeArchitecture")),
            };
            Ok(RelumeMachine { inner })
        })
    }
}

/// Frees a machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_free(machine: *mut RelumeMachine) {
    unsafe { free(machine) }
}

/// Forgets the translations of a range whose instructions have changed, and those of its aliases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_invalidate(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        with_machine(machine, error, |machine| {
            machine.invalidate(address, length);
            Ok(())
        })
    }
}

/// Writes new code to the cache, if there is one. Call it before the process ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_save_cache(
    machine: *const RelumeMachine,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { with_machine(machine, error, |machine| Ok(machine.save_cache()?)) }
}

/// Gives a figure, or 0 for an unknown one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_statistic(machine: *const RelumeMachine, statistic: RelumeStatistic) -> u64 {
    let Some(machine) = (unsafe { machine.as_ref() }) else { return 0 };
    let all = machine.inner.statistics();
    match statistic {
        RELUME_STATISTIC_LIFTED_INSTRUCTIONS => all.lifted_instructions,
        RELUME_STATISTIC_COMPILED_INSTRUCTIONS => all.compiled_instructions,
        RELUME_STATISTIC_CACHED_INSTRUCTIONS => all.cached_instructions,
        RELUME_STATISTIC_COMPILED_UNITS => all.compiled_units,
        RELUME_STATISTIC_FAILED_UNITS => all.failed_units,
        RELUME_STATISTIC_CACHED_UNITS => all.cached_units,
        RELUME_STATISTIC_CODE_BYTES => all.code_bytes,
        _ => 0,
    }
}

/// Lists code that lies at an address, one instruction on a line.
///
/// As `snprintf` does, it writes as much as fits with a NUL. `length`, which may be NULL, receives that of the whole text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_arm_disassemble(
    encoding: RelumeEncoding,
    address: u64,
    code: *const u8,
    size: usize,
    text: *mut c_char,
    capacity: usize,
    length: *mut usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        guard(error, || {
            let encoding = match encoding {
                RELUME_ENCODING_A64 => Encoding::A64,
                RELUME_ENCODING_A32 => Encoding::A32,
                RELUME_ENCODING_T32 => Encoding::T32,
                _ => return Err(RelumeError::unknown(encoding, "RelumeEncoding")),
            };
            let listing = disassemble(encoding, address, bytes(code, size, "code")?);
            store(length, listing.len());
            // The last byte stays zero.
            if let [room @ .., _] = bytes_mut(text.cast(), capacity.min(listing.len() + 1), "text")? {
                room.copy_from_slice(&listing.as_bytes()[..room.len()]);
            }
            Ok(())
        })
    }
}
