//! The guest's address space: one reservation of the host's, in which the host's MMU enforces the guest's mappings.
//!
//! ```text
//! | guard | never mapped | mappable ... | guard | guard |
//!         0              64 KiB         size    bound
//! ```
//!
//! Generated code compares only the base of an access with the bound, and leaves its offset to the guards. A base
//! that it refuses cannot reach a mappable page with any offset, so no valid access is refused.
#![allow(unsafe_code)]

mod gaps;
pub(crate) mod guarded;
mod hooks;
mod layout;
pub(crate) mod monitor;
mod place;
mod shared;

use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::null_mut;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use layout::{Layout, Origin, cut};
use monitor::Monitor;
use place::FileId;
pub use shared::Memory;

use crate::bits::untagged;
use crate::error::Error;
use crate::fault::{Fault, FaultKind};

/// The unit of mapping.
pub const PAGE_BYTES: u64 = 4096;
/// More than the offset of any access.
const GUARD_BYTES: u64 = 1 << 16;
const ADDRESS_BITS: std::ops::RangeInclusive<u32> = 20..=44;

const ANONYMOUS: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
const RESERVED: c_int = ANONYMOUS | libc::MAP_NORESERVE;

bitflags::bitflags! {
    /// What the guest may do with a page. Any of these implies reading.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Protection: u8 {
        /// Read data.
        const READ = 1;
        /// Write data.
        const WRITE = 2;
        /// Fetch instructions.
        const EXECUTE = 4;
    }
}

/// Who sees the writes to a mapped file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sharing {
    /// Only this mapping.
    Private,
    /// The file, and every other shared mapping of it.
    Shared,
}

/// What a mapping holds.
#[derive(Clone, Copy, Debug)]
pub enum Backing<'a> {
    /// Zeros.
    Zeros,
    /// Zeros for which the host sets no memory aside, so that there may be more of them than it has.
    SparseZeros,
    /// Zeros that a child process shares.
    SharedZeros,
    /// A file, from an offset on.
    File(BorrowedFd<'a>, u64, Sharing),
}

/// How many bytes an address space has in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// With any protection.
    pub mapped: u64,
    /// With the right to write.
    pub writable: u64,
}

/// Serves the accesses to a range of addresses, on the thread that makes them.
///
/// Each has 1, 2, 4, 8 or 16 bytes, the lowest first. One that crosses a page is split there, and the host's own may have
/// any length. A device may use its machine.
pub trait Device: Send + Sync {
    /// Fills in what the guest reads at an address.
    fn read(&self, address: u64, bytes: &mut [u8]);

    /// Takes what the guest writes at an address.
    fn write(&self, address: u64, bytes: &[u8]);
}

/// The guest's memory as generated code sees it.
pub(crate) struct Window {
    /// The host address of guest address 0.
    pub base: usize,
    /// What the base of an access must be below.
    pub bound: u64,
    /// The host addresses at which a fault is the guest's.
    pub reservation: Range<usize>,
}

/// The guest's memory. Changing it invalidates no code.
pub struct AddressSpace {
    /// The host address of guest address 0.
    base: usize,
    size: u64,
    has_other_processes: bool,
    layout: RwLock<Layout>,
    /// Its locks come before the layout's.
    monitor: Arc<Monitor>,
}

/// Guest code is only ever data to the host.
fn host_protection(protection: Protection) -> c_int {
    if protection.contains(Protection::WRITE) {
        libc::PROT_READ | libc::PROT_WRITE
    } else if protection.is_empty() {
        libc::PROT_NONE
    } else {
        libc::PROT_READ
    }
}

fn mapped(result: *mut c_void) -> Result<*mut c_void, Error> {
    if result == libc::MAP_FAILED { Err(Error::Host(io::Error::last_os_error())) } else { Ok(result) }
}

/// Moves a mapping of the host's, and may resize it.
///
/// # Safety
/// Rust holds no reference to either range.
unsafe fn relocate(from: *mut c_void, old: u64, to: *mut c_void, new: u64) -> Result<*mut c_void, Error> {
    // SAFETY: the caller vouches for the ranges.
    mapped(unsafe { libc::mremap(from, old as usize, new as usize, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to) })
}

/// Reserves a range again, if a failed call has left a hole there.
fn plug(start: *mut c_void, length: u64) {
    // SAFETY: it replaces nothing.
    unsafe { libc::mmap(start, length as usize, libc::PROT_NONE, RESERVED | libc::MAP_FIXED_NOREPLACE, -1, 0) };
}

/// What a mapping at an address will share with others.
fn origin_of(address: u64, backing: Backing) -> Result<Option<Origin>, Error> {
    let (file, offset) = match backing {
        Backing::File(file, offset, Sharing::Shared) => (FileId::of(file)?, offset),
        Backing::SharedZeros => (FileId::anonymous(), 0),
        _ => return Ok(None),
    };
    Ok(Some(Origin { file, distance: offset.wrapping_sub(address) }))
}

impl AddressSpace {
    pub(crate) fn new(bits: u32, has_other_processes: bool) -> Result<Self, Error> {
        if !ADDRESS_BITS.contains(&bits) {
            return Err(Error::AddressBits(bits));
        }
        let size = 1 << bits;
        let length = (size + 3 * GUARD_BYTES) as usize;
        // SAFETY: the kernel chooses a place that nothing else uses.
        let start = mapped(unsafe { libc::mmap(null_mut(), length, libc::PROT_NONE, RESERVED, -1, 0) })?;
        let mut layout = Layout::default();
        layout.gaps.free(GUARD_BYTES..size);
        let base = start as usize + GUARD_BYTES as usize;
        Ok(Self { base, size, has_other_processes, layout: layout.into(), monitor: Monitor::new().into() })
    }

    fn layout(&self) -> RwLockReadGuard<'_, Layout> {
        self.layout.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn layout_mut(&self) -> RwLockWriteGuard<'_, Layout> {
        self.layout.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn monitor(&self) -> &Monitor {
        self.monitor.current()
    }

    pub(crate) fn base(&self) -> usize {
        self.base
    }

    /// What generated code requires the base of an access to be below.
    pub(crate) fn bound(&self) -> u64 {
        self.size + GUARD_BYTES
    }

    /// The host addresses that belong to the space, with its guards.
    fn reservation(&self) -> Range<usize> {
        self.base - GUARD_BYTES as usize..self.base + (self.bound() + GUARD_BYTES) as usize
    }

    pub(crate) fn window(&self) -> Window {
        Window { base: self.base, bound: self.bound(), reservation: self.reservation() }
    }

    /// The addresses that can be mapped.
    pub fn range(&self) -> Range<u64> {
        GUARD_BYTES..self.size
    }

    /// Where a range lies in the host's memory, if it is within the space. The address may have a tag.
    pub fn locate(&self, address: u64, length: u64) -> Option<*mut u8> {
        let address = untagged(address);
        if address.checked_add(length)? <= self.size { Some((self.base + address as usize) as *mut u8) } else { None }
    }

    /// The host's address of whole pages that can be mapped.
    fn pages(&self, address: u64, length: u64) -> Result<*mut c_void, Error> {
        let is_whole = length > 0 && (address | length).is_multiple_of(PAGE_BYTES);
        match self.locate(address, length) {
            Some(start) if is_whole && self.range().contains(&address) => Ok(start.cast()),
            _ => Err(Error::InvalidRange { address, length }),
        }
    }

    pub(crate) fn map(&self, address: u64, length: u64, protection: Protection, backing: Backing) -> Result<(), Error> {
        let start = self.pages(address, length)?;
        let (flags, descriptor, offset) = match backing {
            Backing::Zeros => (ANONYMOUS, -1, 0),
            Backing::SparseZeros => (RESERVED, -1, 0),
            Backing::SharedZeros => (libc::MAP_SHARED | libc::MAP_ANONYMOUS, -1, 0),
            Backing::File(file, offset, Sharing::Shared) => (libc::MAP_SHARED, file.as_raw_fd(), offset as i64),
            Backing::File(file, offset, Sharing::Private) => (libc::MAP_PRIVATE, file.as_raw_fd(), offset as i64),
        };
        let rights = host_protection(protection);
        let origin = origin_of(address, backing)?;
        // No other machine of this process can map shared zeros, so they need no common monitor.
        if let Some(origin) = origin
            && !matches!(backing, Backing::SharedZeros)
        {
            monitor::share_file(origin.file, &self.monitor);
        }
        let mut layout = self.layout_mut();
        // A fixed `mmap` that fails may leave a hole, which the host could then fill with memory of its own.
        // So the mapping is made elsewhere, and moved in once it exists.
        // SAFETY: the first place is the kernel's choice, and the second lies in the reservation.
        unsafe {
            let staged = mapped(libc::mmap(null_mut(), length as usize, rights, flags, descriptor, offset))?;
            if let Err(error) = relocate(staged, length, start, length) {
                libc::munmap(staged, length as usize);
                plug(start, length);
                return Err(error);
            }
        }
        layout.insert(address..address + length, protection, origin);
        Ok(())
    }

    pub(crate) fn unmap(&self, address: u64, length: u64) -> Result<(), Error> {
        let start = self.pages(address, length)?;
        let mut layout = self.layout_mut();
        // SAFETY: the pages lie in the reservation, to which Rust holds no reference, and stay reserved.
        mapped(unsafe { libc::mmap(start, length as usize, libc::PROT_NONE, RESERVED | libc::MAP_FIXED, -1, 0) })?;
        layout.remove(address..address + length);
        Ok(())
    }

    /// Moves one mapping, and lets it grow or shrink. The two ranges start at the same address, or do not overlap.
    pub(crate) fn remap(&self, from: u64, old: u64, to: u64, new: u64) -> Result<(), Error> {
        let source = self.pages(from, old)?;
        let destination = self.pages(to, new)?;
        let mut layout = self.layout_mut();
        let protection = match layout.mappings.get_key_value(&from) {
            Some((range, &protection)) if from + old <= range.end => protection,
            Some((range, _)) => return Err(Error::Unmapped(range.end)),
            None => return Err(Error::Unmapped(from)),
        };
        // The pages go by way of a place outside, and leave their old mapping behind, so no hole ever opens.
        // SAFETY: the places outside are the kernel's choice, and the others lie in the reservation.
        unsafe {
            let keeping = libc::MREMAP_MAYMOVE | libc::MREMAP_DONTUNMAP;
            let staged = mapped(libc::mremap(source, old as usize, old as usize, keeping, null_mut::<c_void>()))?;
            if let Err(error) = relocate(staged, old, destination, new) {
                plug(destination, new);
                relocate(staged, old, source, old)?;
                return Err(error);
            }
            let left_behind = if from == to { new.min(old) } else { 0 };
            if left_behind < old {
                let start = source.byte_add(left_behind as usize);
                libc::mmap(start, (old - left_behind) as usize, libc::PROT_NONE, RESERVED | libc::MAP_FIXED, -1, 0);
            }
        }
        let moved =
            |&Origin { file, distance }| Origin { file, distance: distance.wrapping_add(from).wrapping_sub(to) };
        let origin = layout.origins.get(&from).map(moved);
        layout.remove(from..from + old);
        layout.insert(to..to + new, protection, origin);
        Ok(())
    }

    pub(crate) fn protect(&self, address: u64, length: u64, protection: Protection) -> Result<(), Error> {
        let start = self.pages(address, length)?;
        let range = address..address + length;
        let mut layout = self.layout_mut();
        if let Some(gap) = layout.mappings.gaps(&range).next() {
            return Err(Error::Unmapped(gap.start));
        }
        if let Some((served, _)) = layout.devices.overlapping(&range).next() {
            return Err(Error::Unmapped(served.start.max(address)));
        }
        // SAFETY: the pages lie in the reservation, to which Rust holds no reference.
        let result = unsafe { libc::mprotect(start, length as usize, host_protection(protection)) };
        let outcome = if result == 0 { Ok(()) } else { Err(Error::Host(io::Error::last_os_error())) };
        if outcome.is_ok() {
            layout.protect(range.clone(), protection);
        } else {
            // The kernel may have changed the first mappings before it failed.
            _ = self.set_host_rights(&layout, &range, Protection::all());
        }
        // A write between the two changes would go unseen, so these pages count as written.
        layout.clean.remove(range);
        outcome
    }

    /// The executable addresses that show the same memory as a range.
    pub(crate) fn code_aliases(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        if range.is_empty() { Vec::new() } else { self.layout().code_aliases(range) }
    }

    /// The longest run of pages around an address that are mapped with one protection.
    pub fn mapping(&self, address: u64) -> Option<(Range<u64>, Protection)> {
        self.layout().mappings.get_key_value(&address).map(|(range, &protection)| (range.clone(), protection))
    }

    /// The runs of pages with one protection within a range, cut to it.
    pub fn mappings_in(&self, within: Range<u64>) -> Vec<(Range<u64>, Protection)> {
        if within.is_empty() {
            return Vec::new();
        }
        self.layout()
            .mappings
            .overlapping(&within)
            .map(|(range, &protection)| (cut(range, &within), protection))
            .collect()
    }

    /// How much is mapped.
    pub fn usage(&self) -> Usage {
        self.layout().usage
    }

    /// The highest place within a range where `length` bytes of whole pages are not mapped.
    pub fn find_unmapped(&self, within: Range<u64>, length: u64) -> Option<u64> {
        let length = length.checked_next_multiple_of(PAGE_BYTES)?;
        let start = within.start.checked_next_multiple_of(PAGE_BYTES)?;
        self.layout().gaps.highest(start..within.end / PAGE_BYTES * PAGE_BYTES, length)
    }

    pub(crate) fn while_locked<T>(&self, action: impl FnOnce() -> T) -> T {
        let _layout = self.layout_mut();
        action()
    }

    /// Blames the first byte of an access that its mapping does not allow. If all allow it, a file must have ended.
    #[cold]
    fn fault(&self, kind: FaultKind, address: u64, length: usize) -> Fault {
        let needed = match kind {
            FaultKind::Write => Protection::WRITE,
            FaultKind::Fetch => Protection::EXECUTE,
            _ => Protection::all(),
        };
        let address = untagged(address);
        let mut allowed = address;
        while allowed - address < length as u64 {
            match self.mapping(allowed) {
                Some((range, protection)) if protection.intersects(needed) => allowed = range.end,
                _ => return Fault::new(kind, allowed),
            }
        }
        Fault { is_beyond_file: length > 0, ..Fault::new(kind, address) }
    }

    /// Reads as the guest would.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.read_memory(address, bytes).or_else(|fault| {
            if self.layout().devices.is_empty() { Err(fault) } else { self.read_with_hooks(address, bytes) }
        })
    }

    fn read_memory(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        let length = bytes.len();
        match self.locate(address, length as u64) {
            // SAFETY: one range is a slice, and the other lies in the reservation.
            Some(from) if unsafe { guarded::copy(bytes.as_mut_ptr(), from, length) } => Ok(()),
            _ => Err(self.fault(FaultKind::Read, address, length)),
        }
    }

    /// Writes as the guest would.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let length = bytes.len() as u64;
        let Some(to) = self.locate(address, length) else {
            return Err(self.fault(FaultKind::Write, address, bytes.len()));
        };
        // SAFETY: one range is a slice, and the other lies in the reservation.
        let copy = || unsafe { guarded::copy(to, bytes.as_ptr(), bytes.len()) };
        let is_written = self.monitored(address, length, copy);
        if is_written { Ok(()) } else { self.write_with_hooks(address, bytes) }
    }

    /// Reads instructions, as many bytes as fit and lie in one page. Gives their number.
    pub(crate) fn fetch(&self, address: u64, bytes: &mut [u8]) -> Result<usize, Fault> {
        let is_executable =
            self.mapping(address).is_some_and(|(_, protection)| protection.contains(Protection::EXECUTE));
        let count = bytes.len().min((PAGE_BYTES - address % PAGE_BYTES) as usize);
        if !is_executable || self.read_memory(address, &mut bytes[..count]).is_err() {
            return Err(self.fault(FaultKind::Fetch, address, count));
        }
        Ok(count)
    }
}

impl Drop for AddressSpace {
    fn drop(&mut self) {
        let reservation = self.reservation();
        // SAFETY: every thread that could run in the space keeps it alive.
        unsafe { libc::munmap(reservation.start as *mut _, reservation.len()) };
    }
}
