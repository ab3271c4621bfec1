//! Names for bytes of memory that are the same through every mapping, and in every machine.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::AddressSpace;
use super::layout::{Origin, cut};
use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(file: BorrowedFd) -> Result<Self, Error> {
        // SAFETY: zeros are a valid `stat`, and the call writes only that.
        let (result, status) = unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            (libc::fstat(file.as_raw_fd(), &mut status), status)
        };
        if result != 0 {
            return Err(Error::Host(io::Error::last_os_error()));
        }
        Ok(Self { device: status.st_dev, inode: status.st_ino })
    }

    /// A new name, for shared zeros. The kernel keeps those in a file that has no descriptor.
    pub fn anonymous() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self { device: u64::MAX, inode: COUNT.fetch_add(1, Relaxed) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    /// The memory that an address space has for itself, by the space's base. Its bytes go by their addresses.
    Space(usize),
    /// Its bytes go by their offsets.
    File(FileId),
}

#[derive(Clone)]
pub struct Place {
    pub container: Container,
    pub bytes: Range<u64>,
}

impl Place {
    fn in_file(origin: &Origin, addresses: &Range<u64>) -> Self {
        Self { container: Container::File(origin.file), bytes: origin.offsets(addresses) }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.container == other.container && !cut(&self.bytes, &other.bytes).is_empty()
    }
}

impl AddressSpace {
    fn own_place(&self, addresses: &Range<u64>) -> Place {
        Place { container: Container::Space(self.base), bytes: addresses.clone() }
    }

    /// What some addresses of one page show.
    pub(super) fn place_of(&self, addresses: &Range<u64>) -> Place {
        match self.layout().origins.get(&addresses.start) {
            Some(origin) => Place::in_file(origin, addresses),
            None => self.own_place(addresses),
        }
    }

    /// Whether another process may write to some of these addresses.
    pub(crate) fn is_exposed(&self, addresses: &Range<u64>) -> bool {
        self.has_other_processes && self.layout().origins.overlaps(addresses)
    }

    /// Whether a range of addresses, which is not empty, shows some of a place.
    pub(crate) fn shows(&self, addresses: &Range<u64>, place: &Place) -> bool {
        match place.container {
            Container::Space(_) => self.own_place(addresses).overlaps(place),
            Container::File(_) => self
                .layout()
                .origins
                .overlapping(addresses)
                .any(|(mapping, origin)| Place::in_file(origin, &cut(mapping, addresses)).overlaps(place)),
        }
    }
}
