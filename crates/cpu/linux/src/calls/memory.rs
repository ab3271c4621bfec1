//! The calls that map memory.

use std::ffi::c_int;
use std::os::fd::AsFd;

use relume_arm::{Machine, Protection, Sharing};

use super::Arguments;
use crate::host::{self, Errno, Outcome};
use crate::task::{Task, lock};

const INVALID: Errno = Errno(libc::EINVAL);
const NO_ROOM: Errno = Errno(libc::ENOMEM);

fn whole_pages(length: u64) -> Outcome {
    length.checked_next_multiple_of(Machine::PAGE_SIZE).ok_or(NO_ROOM)
}

/// The three rights have the kernel's bits.
fn protection_of(bits: u64) -> Outcome<Protection> {
    u8::try_from(bits as u32).ok().and_then(Protection::from_bits).ok_or(INVALID)
}

impl Task {
    fn is_unmapped(&self, address: u64, length: u64) -> bool {
        self.machine().find_unmapped(address..address.saturating_add(length), length) == Some(address)
    }

    /// Gives the old end where it cannot move it.
    pub(super) fn brk(&self, [end, ..]: Arguments) -> Outcome {
        let mut heap = lock(&self.process.heap);
        let old = whole_pages(heap.end)?;
        let new = whole_pages(end).unwrap_or(0);
        let has_moved = match new.cmp(&old) {
            _ if end < heap.start || new < end => false,
            std::cmp::Ordering::Equal => true,
            std::cmp::Ordering::Less => self.machine().unmap(new, old - new).is_ok(),
            std::cmp::Ordering::Greater => {
                self.is_unmapped(old, new - old)
                    && self.machine().map(old, new - old, Protection::READ | Protection::WRITE).is_ok()
            }
        };
        if has_moved {
            heap.end = end;
        }
        Ok(heap.end)
    }

    pub(super) fn mmap(&self, [hint, length, protection, flags, descriptor, offset]: Arguments) -> Outcome {
        let length = whole_pages(length)?;
        let protection = protection_of(protection)?;
        let flags = flags as c_int;
        let sharing = match flags & libc::MAP_TYPE {
            _ if length == 0 => return Err(INVALID),
            libc::MAP_PRIVATE => Sharing::Private,
            libc::MAP_SHARED | libc::MAP_SHARED_VALIDATE => Sharing::Shared,
            _ => return Err(INVALID),
        };
        let _mapping = lock(&self.process.heap);
        let machine = self.machine();
        let address = if flags & libc::MAP_FIXED != 0 || self.is_unmapped(hint, length) {
            hint
        } else if flags & libc::MAP_FIXED_NOREPLACE != 0 {
            return Err(Errno(libc::EEXIST));
        } else {
            machine.find_unmapped(self.process.layout.mappable.clone(), length).ok_or(NO_ROOM)?
        };
        match (flags & libc::MAP_ANONYMOUS != 0, sharing) {
            (true, Sharing::Private) => machine.map(address, length, protection),
            (true, _) => {
                machine.map_file(address, length, protection, host::shared_memory(length)?.as_fd(), 0, sharing)
            }
            (false, _) => {
                machine.map_file(address, length, protection, host::descriptor(descriptor as c_int)?, offset, sharing)
            }
        }?;
        Ok(address)
    }

    pub(super) fn munmap(&self, [address, length, ..]: Arguments) -> Outcome {
        self.machine().unmap(address, whole_pages(length)?)?;
        Ok(0)
    }

    pub(super) fn mprotect(&self, [address, length, protection, ..]: Arguments) -> Outcome {
        if length != 0 {
            self.machine().protect(address, whole_pages(length)?, protection_of(protection)?)?;
        }
        Ok(0)
    }
}
