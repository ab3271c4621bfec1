//! Memory that can be mapped any number of times.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, FromRawFd};
use std::ptr::NonNull;

use memmap2::MmapRaw;

use super::place::FileId;
use super::{Backing, PAGE_BYTES, Sharing, guarded, monitor};
use crate::error::Error;

/// Zeroed memory that machines map at any number of addresses, like a console's physical memory.
///
/// The host has a view of its own, which no protection binds and no tracking sees. Mappings outlive this handle.
#[derive(Debug)]
pub struct Memory {
    file: File,
    id: FileId,
    view: MmapRaw,
}

impl Memory {
    /// Whole pages, which take none of the host's memory until they are touched.
    pub fn new(length: u64) -> Result<Self, Error> {
        if length == 0 || !length.is_multiple_of(PAGE_BYTES) {
            return Err(Error::InvalidRange { address: 0, length });
        }
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"relume".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(Error::Host(io::Error::last_os_error()));
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(length).map_err(Error::Host)?;
        let view = MmapRaw::map_raw(&file).map_err(Error::Host)?;
        let id = FileId::of(file.as_fd())?;
        monitor::prepare_for_fork();
        Ok(Self { file, id, view })
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.view.len() as u64
    }

    /// The start of the host's view, which is valid as long as this handle. Guests may access it at the same time.
    ///
    /// An exclusive store notices a write there only if the value differs, but always notices [`write`](Self::write).
    pub fn host_address(&self) -> NonNull<u8> {
        NonNull::new(self.view.as_mut_ptr()).expect("no mapping lies at zero")
    }

    fn locate(&self, offset: u64, length: u64) -> Result<*mut u8, Error> {
        if offset.checked_add(length).is_none_or(|end| end > self.size()) {
            return Err(Error::BeyondMemory { offset, length });
        }
        Ok(self.view.as_mut_ptr().wrapping_add(offset as usize))
    }

    /// Reads through the host's view.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
        let from = self.locate(offset, bytes.len() as u64)?;
        // SAFETY: one range is a slice, and the other lies in the view.
        backed(unsafe { guarded::copy(bytes.as_mut_ptr(), from, bytes.len()) })
    }

    /// Writes through the host's view.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let length = bytes.len() as u64;
        let to = self.locate(offset, length)?;
        // SAFETY: as above.
        let copy = || unsafe { guarded::copy(to, bytes.as_ptr(), bytes.len()) };
        backed(monitor::write_to_file(self.id, offset..offset + length, copy))
    }

    #[doc(hidden)]
    pub fn backing(&self, offset: u64, length: u64) -> Result<Backing<'_>, Error> {
        self.locate(offset, length)?;
        if !offset.is_multiple_of(PAGE_BYTES) {
            return Err(Error::InvalidRange { address: offset, length });
        }
        Ok(Backing::File(self.file.as_fd(), offset, Sharing::Shared))
    }
}

/// A copy fails only if the host has no page to give.
fn backed(is_copied: bool) -> Result<(), Error> {
    if is_copied { Ok(()) } else { Err(Error::Host(io::ErrorKind::OutOfMemory.into())) }
}
