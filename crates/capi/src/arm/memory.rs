//! A machine's memory: mappings, devices and tracked writes.

use std::ffi::{c_int, c_void};
use std::os::fd::BorrowedFd;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use relume::aarch64::{Device, Memory, Protection, Sharing};

use super::machine::{RelumeMachine, with_machine};
use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::pointers::{borrow, bytes, bytes_mut, free, produce, store};

/// The unit of mapping, in bytes. The first 64 KiB of an address space cannot be mapped.
pub const RELUME_PAGE_SIZE: u64 = 4096;

/// What the guest may do with a page, as a sum of these. Any of them implies reading.
pub type RelumeProtection = u32;
/// Read data.
pub const RELUME_PROTECTION_READ: RelumeProtection = 1;
/// Write data.
pub const RELUME_PROTECTION_WRITE: RelumeProtection = 2;
/// Fetch instructions.
pub const RELUME_PROTECTION_EXECUTE: RelumeProtection = 4;

/// Zeroed memory that machines map at any number of addresses.
pub struct RelumeMemory {
    inner: Memory,
}

/// Serves the accesses to a range, on the threads that make them. The guest's have 1, 2, 4, 8 or 16 bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RelumeDevice {
    /// Passed to the callbacks. It must stay valid as long as any of the range is mapped or being accessed.
    pub context: *mut c_void,
    /// Fills in what the guest reads.
    pub read: Option<unsafe extern "C" fn(context: *mut c_void, address: u64, bytes: *mut u8, size: usize)>,
    /// Takes what the guest writes.
    pub write: Option<unsafe extern "C" fn(context: *mut c_void, address: u64, bytes: *const u8, size: usize)>,
}

// SAFETY: the header says on which threads the callbacks run.
unsafe impl Send for RelumeDevice {}
// SAFETY: as above.
unsafe impl Sync for RelumeDevice {}

impl Device for RelumeDevice {
    fn read(&self, address: u64, bytes: &mut [u8]) {
        if let Some(read) = self.read {
            unsafe { read(self.context, address, bytes.as_mut_ptr(), bytes.len()) };
        }
    }

    fn write(&self, address: u64, bytes: &[u8]) {
        if let Some(write) = self.write {
            unsafe { write(self.context, address, bytes.as_ptr(), bytes.len()) };
        }
    }
}

fn rights(protection: RelumeProtection) -> Result<Protection> {
    let known = u8::try_from(protection).ok().and_then(Protection::from_bits);
    known.ok_or_else(|| RelumeError::unknown(protection, "RelumeProtection"))
}

/// Makes whole pages, which take none of the host's memory until they are touched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_memory_new(
    size: u64,
    result: *mut *mut RelumeMemory,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { produce(result, error, || Ok(RelumeMemory { inner: Memory::new(size)? })) }
}

/// The host's view of it, which no protection binds and no tracking sees.
///
/// An exclusive store notices a write there only if the value differs, but always notices `relume_memory_write`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_memory_host_address(memory: *const RelumeMemory) -> *mut u8 {
    unsafe { memory.as_ref() }.map_or(null_mut(), |memory| memory.inner.host_address().as_ptr())
}

/// Writes through the host's view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_memory_write(
    memory: *const RelumeMemory,
    offset: u64,
    data: *const c_void,
    size: usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let write = || unsafe { Ok(borrow(memory, "memory")?.inner.write(offset, bytes(data.cast(), size, "data")?)?) };
    unsafe { guard(error, write) }
}

/// Frees the handle and the host's view. The mappings stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_memory_free(memory: *mut RelumeMemory) {
    unsafe { free(memory) }
}

/// Maps zeroed pages. Like every mapping, they take the place of what was there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_map(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    protection: RelumeProtection,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { with_machine(machine, error, |machine| Ok(machine.map(address, length, rights(protection)?)?)) }
}

/// Maps a part of a memory. All its mappings mirror each other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_map_memory(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    protection: RelumeProtection,
    memory: *const RelumeMemory,
    offset: u64,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        with_machine(machine, error, |machine| {
            let memory = borrow(memory, "memory")?;
            Ok(machine.map_memory(address, length, rights(protection)?, &memory.inner, offset)?)
        })
    }
}

/// Maps a part of an open file. Only a shared mapping writes to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_map_file(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    protection: RelumeProtection,
    descriptor: c_int,
    offset: u64,
    is_shared: bool,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        with_machine(machine, error, |machine| {
            if descriptor < 0 {
                return Err(RelumeError::argument(format!("{descriptor} is not a descriptor")));
            }
            let sharing = if is_shared { Sharing::Shared } else { Sharing::Private };
            Ok(machine.map_file(
                address,
                length,
                rights(protection)?,
                BorrowedFd::borrow_raw(descriptor),
                offset,
                sharing,
            )?)
        })
    }
}

/// Maps pages that a device serves. It keeps a copy of the structure, in which neither callback may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_map_device(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    device: *const RelumeDevice,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        with_machine(machine, error, |machine| {
            let device = *borrow(device, "device")?;
            if device.read.is_none() || device.write.is_none() {
                return Err(RelumeError::argument("a callback of `device` is NULL".into()));
            }
            Ok(machine.map_device(address, length, Arc::new(device))?)
        })
    }
}

/// Unmaps whatever lies in a range of pages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_unmap(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { with_machine(machine, error, |machine| Ok(machine.unmap(address, length)?)) }
}

/// Changes the protection of pages that are all mapped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_protect(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    protection: RelumeProtection,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { with_machine(machine, error, |machine| Ok(machine.protect(address, length, rights(protection)?)?)) }
}

/// Whether an address is mapped. If so, it gives the run of pages around it with one protection. The results may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_mapping(
    machine: *const RelumeMachine,
    address: u64,
    start: *mut u64,
    length: *mut u64,
    protection: *mut RelumeProtection,
) -> bool {
    unsafe {
        let Some((range, rights)) = machine.as_ref().and_then(|machine| machine.inner.mapping(address)) else {
            return false;
        };
        store(start, range.start);
        store(length, range.end - range.start);
        store(protection, rights.bits().into());
    }
    true
}

/// The highest place from `start` up to `end` where so many bytes are not mapped, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_find_unmapped(
    machine: *const RelumeMachine,
    start: u64,
    end: u64,
    length: u64,
) -> u64 {
    unsafe { machine.as_ref() }.and_then(|machine| machine.inner.find_unmapped(start..end, length)).unwrap_or(0)
}

/// Reads as the guest would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_read(
    machine: *const RelumeMachine,
    address: u64,
    data: *mut c_void,
    size: usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { with_machine(machine, error, |machine| Ok(machine.read(address, bytes_mut(data.cast(), size, "data")?)?)) }
}

/// Writes as the guest would. Bytes before a fault may be written. New code needs `relume_machine_invalidate`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_write(
    machine: *const RelumeMachine,
    address: u64,
    data: *const c_void,
    size: usize,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { with_machine(machine, error, |machine| Ok(machine.write(address, bytes(data.cast(), size, "data")?)?)) }
}

/// Where a range lies in the host's memory, or NULL if it is outside the address space.
///
/// The host may access it as far as the guest may, but must not write to tracked pages or touch a device's.
/// An exclusive store notices a write there only if the value differs, but always notices `relume_machine_write`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_host_address(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
) -> *mut u8 {
    let found = unsafe { machine.as_ref() }.and_then(|machine| machine.inner.host_address(address, length));
    found.map_or(null_mut(), NonNull::as_ptr)
}

/// Starts or stops tracking the writes to pages. Mapping them anew also stops it. Writes to an alias are not seen.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_track_writes(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    is_tracked: bool,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        with_machine(machine, error, |machine| {
            let outcome = if is_tracked {
                machine.track_writes(address, length)
            } else {
                machine.untrack_writes(address, length)
            };
            Ok(outcome?)
        })
    }
}

/// Calls `visit` for each run of tracked pages in a range that was written or protected since the last call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_machine_take_written(
    machine: *const RelumeMachine,
    address: u64,
    length: u64,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, address: u64, length: u64)>,
    context: *mut c_void,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe {
        with_machine(machine, error, |machine| {
            let visit = visit.ok_or_else(|| RelumeError::argument("`visit` is NULL".into()))?;
            for run in machine.take_written(address, length)? {
                visit(context, run.start, run.end - run.start);
            }
            Ok(())
        })
    }
}
