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

use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::RwLock;

use rangemap::RangeMap;

use super::guarded::{self, Outcome};
use super::unpoisoned;
use crate::{Error, Fault, FaultKind, Protection, Sharing};

pub const PAGE_BYTES: u64 = 4096;
/// More than the offset of any access.
const GUARD_BYTES: u64 = 1 << 16;
const ADDRESS_BITS: std::ops::RangeInclusive<u32> = 20..=44;

const ANONYMOUS: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

pub struct AddressSpace {
    /// The host address of guest address 0.
    base: usize,
    size: u64,
    mappings: RwLock<RangeMap<u64, Protection>>,
}

/// Guest code is only ever data to the host.
fn host_protection(protection: Protection) -> c_int {
    match protection.contains(Protection::WRITE) {
        true => libc::PROT_READ | libc::PROT_WRITE,
        false if protection.is_empty() => libc::PROT_NONE,
        false => libc::PROT_READ,
    }
}

impl AddressSpace {
    pub fn new(bits: u32) -> Result<Self, Error> {
        let size = ADDRESS_BITS.contains(&bits).then(|| 1 << bits).ok_or(Error::AddressBits(bits))?;
        let length = (size + 3 * GUARD_BYTES) as usize;
        let flags = ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the kernel chooses a place that nothing else uses.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::Host(io::Error::last_os_error()));
        }
        Ok(Self { base: start as usize + GUARD_BYTES as usize, size, mappings: RwLock::default() })
    }

    pub fn base(&self) -> usize {
        self.base
    }

    /// What generated code requires the base of an access to be below.
    pub fn bound(&self) -> u64 {
        self.size + GUARD_BYTES
    }

    /// The host addresses that belong to the space, with its guards.
    pub fn reservation(&self) -> Range<usize> {
        self.base - GUARD_BYTES as usize..self.base + (self.bound() + GUARD_BYTES) as usize
    }

    pub fn range(&self) -> Range<u64> {
        GUARD_BYTES..self.size
    }

    pub fn locate(&self, address: u64, length: u64) -> Option<*mut u8> {
        (address.checked_add(length)? <= self.size).then(|| (self.base + address as usize) as *mut u8)
    }

    fn pages(&self, address: u64, length: u64) -> Result<(Range<u64>, *mut libc::c_void), Error> {
        let is_whole = length > 0 && (address | length).is_multiple_of(PAGE_BYTES) && address >= GUARD_BYTES;
        let start = self.locate(address, length).filter(|_| is_whole).ok_or(Error::InvalidRange { address, length })?;
        Ok((address..address + length, start.cast()))
    }

    pub fn map(
        &self,
        address: u64,
        length: u64,
        protection: Protection,
        file: Option<(BorrowedFd, u64, Sharing)>,
    ) -> Result<(), Error> {
        let (range, start) = self.pages(address, length)?;
        let (flags, descriptor, offset) = match file {
            Some((file, offset, Sharing::Shared)) => (libc::MAP_SHARED, file.as_raw_fd(), offset as i64),
            Some((file, offset, Sharing::Private)) => (libc::MAP_PRIVATE, file.as_raw_fd(), offset as i64),
            None => (ANONYMOUS, -1, 0),
        };
        let length = length as usize;
        let mut mappings = unpoisoned(self.mappings.write());
        // A fixed `mmap` that fails may leave a hole, which the host could then fill with memory of its own.
        // So the mapping is made elsewhere, and moved in once it exists.
        // SAFETY: the first place is the kernel's choice, and the second lies in the reservation, to which Rust
        // holds no reference.
        unsafe {
            let staged =
                libc::mmap(std::ptr::null_mut(), length, host_protection(protection), flags, descriptor, offset);
            if staged == libc::MAP_FAILED {
                return Err(Error::Host(io::Error::last_os_error()));
            }
            if libc::mremap(staged, length, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, start) != start {
                let error = io::Error::last_os_error();
                libc::munmap(staged, length);
                libc::mmap(start, length, libc::PROT_NONE, ANONYMOUS | libc::MAP_FIXED_NOREPLACE, -1, 0);
                return Err(Error::Host(error));
            }
        }
        mappings.insert(range, protection);
        Ok(())
    }

    pub fn unmap(&self, address: u64, length: u64) -> Result<(), Error> {
        let (range, start) = self.pages(address, length)?;
        let mut mappings = unpoisoned(self.mappings.write());
        let flags = ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED;
        // SAFETY: the pages lie in the reservation, to which Rust holds no reference, and stay reserved.
        if unsafe { libc::mmap(start, length as usize, libc::PROT_NONE, flags, -1, 0) } != start {
            return Err(Error::Host(io::Error::last_os_error()));
        }
        mappings.remove(range);
        Ok(())
    }

    pub fn protect(&self, address: u64, length: u64, protection: Protection) -> Result<(), Error> {
        let (range, start) = self.pages(address, length)?;
        let mut mappings = unpoisoned(self.mappings.write());
        if let Some(gap) = mappings.gaps(&range).next() {
            return Err(Error::Unmapped(gap.start));
        }
        // SAFETY: the pages lie in the reservation, to which Rust holds no reference.
        if unsafe { libc::mprotect(start, length as usize, host_protection(protection)) } != 0 {
            let error = io::Error::last_os_error();
            // The kernel may have changed the first mappings before it failed.
            for (old, &protection) in mappings.overlapping(&range) {
                let length = old.end - old.start;
                let start = self.pages(old.start, old.end - old.start)?.1;
                // SAFETY: as above.
                unsafe { libc::mprotect(start, length as usize, host_protection(protection)) };
            }
            return Err(Error::Host(error));
        }
        mappings.insert(range, protection);
        Ok(())
    }

    pub fn mapping(&self, address: u64) -> Option<(Range<u64>, Protection)> {
        unpoisoned(self.mappings.read()).get_key_value(&address).map(|(range, &protection)| (range.clone(), protection))
    }

    pub fn find_unmapped(&self, within: Range<u64>, length: u64) -> Option<u64> {
        let length = length.checked_next_multiple_of(PAGE_BYTES)?;
        let start = within.start.max(GUARD_BYTES).checked_next_multiple_of(PAGE_BYTES)?;
        let within = start..within.end.min(self.size) / PAGE_BYTES * PAGE_BYTES;
        let mappings = unpoisoned(self.mappings.read());
        let fitting = (!within.is_empty()).then(|| mappings.gaps(&within))?.filter(|gap| gap.end - gap.start >= length);
        fitting.last().map(|gap| gap.end - length)
    }

    pub fn while_locked<T>(&self, action: impl FnOnce() -> T) -> T {
        let _mappings = unpoisoned(self.mappings.write());
        action()
    }

    /// Blames the first byte of an access that its mapping does not allow.
    #[cold]
    fn fault(&self, kind: FaultKind, address: u64, length: usize) -> Fault {
        let needed = if kind == FaultKind::Write { Protection::WRITE } else { Protection::all() };
        let mut allowed = address;
        while let Some((range, _)) = self.mapping(allowed).filter(|(_, protection)| protection.intersects(needed)) {
            allowed = range.end;
        }
        Fault::new(kind, if allowed - address < length as u64 { allowed } else { address })
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        let length = bytes.len();
        match self.locate(address, length as u64) {
            // SAFETY: one range is a slice, and the other lies in the reservation.
            Some(from) if unsafe { guarded::copy(bytes.as_mut_ptr(), from, length) } == Outcome::Done => Ok(()),
            _ => Err(self.fault(FaultKind::Read, address, length)),
        }
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        match self.locate(address, bytes.len() as u64) {
            // SAFETY: one range is a slice, and the other lies in the reservation.
            Some(to) if unsafe { guarded::copy(to, bytes.as_ptr(), bytes.len()) } == Outcome::Done => Ok(()),
            _ => Err(self.fault(FaultKind::Write, address, bytes.len())),
        }
    }

    pub fn compare_exchange(&self, address: u64, size: usize, expected: u128, new: u128) -> Result<bool, Fault> {
        let place = self.locate(address, size as u64).filter(|_| address.is_multiple_of(size as u64));
        // SAFETY: the place is aligned, and lies in the reservation.
        match place.map(|place| unsafe { guarded::compare_exchange(place, &[expected, new], size) }) {
            None | Some(Outcome::Faulted) => Err(self.fault(FaultKind::Write, address, size)),
            Some(outcome) => Ok(outcome == Outcome::Done),
        }
    }

    /// Reads instructions, as many as fit and lie in one page.
    pub fn fetch<'a>(&self, address: u64, words: &'a mut [u32]) -> Result<&'a [u32], Fault> {
        if !address.is_multiple_of(size_of::<u32>() as u64) {
            return Err(Fault::new(FaultKind::Misaligned, address));
        }
        let is_executable =
            self.mapping(address).is_some_and(|(_, protection)| protection.contains(Protection::EXECUTE));
        let count = words.len().min((PAGE_BYTES - address % PAGE_BYTES) as usize / size_of::<u32>());
        if !is_executable || self.read(address, bytemuck::cast_slice_mut(&mut words[..count])).is_err() {
            return Err(Fault::new(FaultKind::Fetch, address));
        }
        Ok(&words[..count])
    }
}

impl Drop for AddressSpace {
    fn drop(&mut self) {
        let reservation = self.reservation();
        // SAFETY: every thread that could run in the space keeps it alive.
        unsafe { libc::munmap(reservation.start as *mut _, reservation.len()) };
    }
}
