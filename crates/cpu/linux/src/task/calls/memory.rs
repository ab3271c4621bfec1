//! The calls that map memory.

use std::ffi::{c_int, c_long};
use std::os::fd::AsRawFd;

use relume_arm::{Backing, Machine, Protection, Sharing};

use super::Argument::{Bytes, Int, Pointer};
use super::{Arguments, Task};
use crate::host::{self, Errno, Outcome};
use crate::memory::Memory;
use crate::task::lock;

const INVALID: Errno = Errno(libc::EINVAL);
const NO_ROOM: Errno = Errno(libc::ENOMEM);

fn whole_pages(length: u64) -> Outcome {
    length.checked_next_multiple_of(Machine::PAGE_SIZE).ok_or(NO_ROOM)
}

/// The three rights have the kernel's bits.
fn protection_of(bits: u64) -> Outcome<Protection> {
    u8::try_from(bits as u32).ok().and_then(Protection::from_bits).ok_or(INVALID)
}

fn backing_of(flags: c_int, descriptor: u64, offset: u64) -> Outcome<Backing<'static>> {
    let sharing = match flags & libc::MAP_TYPE {
        libc::MAP_PRIVATE => Sharing::Private,
        libc::MAP_SHARED | libc::MAP_SHARED_VALIDATE => Sharing::Shared,
        _ => return Err(INVALID),
    };
    Ok(if flags & libc::MAP_ANONYMOUS == 0 {
        Backing::File(host::descriptor(descriptor as c_int)?, offset, sharing)
    } else if sharing == Sharing::Shared {
        Backing::SharedZeros
    } else if flags & libc::MAP_NORESERVE != 0 {
        Backing::SparseZeros
    } else {
        Backing::Zeros
    })
}

/// Whether the file was opened only for reading, so that no shared mapping of it can ever be written.
fn is_read_only_file(backing: Backing) -> bool {
    let Backing::File(file, ..) = backing else { return false };
    // SAFETY: it takes no pointers.
    let flags = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) };
    flags & libc::O_ACCMODE == libc::O_RDONLY
}

impl Task {
    fn require_allowance(&self, memory: &Memory, more: u64, is_data: bool) -> Outcome<()> {
        let limits = *lock(&self.limits);
        if memory.is_within([limits.address_space(), limits.data()], more, is_data) { Ok(()) } else { Err(NO_ROOM) }
    }

    /// Gives the old end where it cannot move it.
    pub(super) fn brk(&self, [end, ..]: Arguments) -> Outcome {
        let mut memory = lock(&self.process.memory);
        if end >= memory.heap.start {
            _ = self.move_heap_end(&mut memory, end);
        }
        Ok(memory.heap.end)
    }

    fn move_heap_end(&self, memory: &mut Memory, end: u64) -> Outcome<()> {
        let old = whole_pages(memory.heap.end)?;
        let new = whole_pages(end)?;
        if new < old {
            self.machine().unmap(new, old - new)?;
        } else if new > old {
            self.require_allowance(memory, new - old, true)?;
            if !memory.is_unmapped(old, new - old) {
                return Err(NO_ROOM);
            }
            self.machine().map(old, new - old, Protection::READ | Protection::WRITE)?;
        }
        memory.heap.end = end;
        Ok(())
    }

    pub(super) fn mmap(&self, [hint, length, protection, flags, descriptor, offset]: Arguments) -> Outcome {
        if length == 0 {
            return Err(INVALID);
        }
        let length = whole_pages(length)?;
        let protection = protection_of(protection)?;
        let flags = flags as c_int;
        let backing = backing_of(flags, descriptor, offset)?;
        let memory = lock(&self.process.memory);
        let is_free = memory.is_unmapped(hint, length);
        let is_fixed = flags & (libc::MAP_FIXED | libc::MAP_FIXED_NOREPLACE) != 0;
        if is_fixed && hint.saturating_add(length) > memory.end() {
            return Err(NO_ROOM);
        }
        if flags & libc::MAP_FIXED_NOREPLACE != 0 && !is_free {
            return Err(Errno(libc::EEXIST));
        }
        // What replaces other pages is taken to need no more than they did.
        if is_free || !is_fixed {
            let is_data = protection.contains(Protection::WRITE) && flags & libc::MAP_TYPE == libc::MAP_PRIVATE;
            self.require_allowance(&memory, length, is_data)?;
        }
        let address =
            if is_fixed || is_free { hint } else { memory.find_room(length, self.cpu.pc()).ok_or(NO_ROOM)? };
        self.machine().engine().map(address, length, protection, backing)?;
        // The host keeps loads in their order, so a mapping that is only read needs nothing.
        if flags & libc::MAP_TYPE != libc::MAP_PRIVATE && !is_read_only_file(backing) {
            self.machine().engine().expect_company()?;
        }
        Ok(address)
    }

    pub(super) fn munmap(&self, [address, length, ..]: Arguments) -> Outcome {
        let _memory = lock(&self.process.memory);
        self.machine().unmap(address, whole_pages(length).map_err(|_| INVALID)?)?;
        Ok(0)
    }

    pub(super) fn mremap(&self, [from, old, new, flags, wanted, _]: Arguments) -> Outcome {
        let old = whole_pages(old)?;
        let new = whole_pages(new)?;
        let (may_move, is_fixed) = match flags as c_int {
            0 => (false, false),
            libc::MREMAP_MAYMOVE => (true, false),
            flags if flags == libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED => (true, true),
            _ => return Err(INVALID),
        };
        let overlaps = wanted < from.saturating_add(old) && from < wanted.saturating_add(new);
        if old == 0 || new == 0 || !from.is_multiple_of(Machine::PAGE_SIZE) || (is_fixed && overlaps) {
            return Err(INVALID);
        }
        let memory = lock(&self.process.memory);
        let machine = self.machine();
        let (mapping, protection) = machine.mapping(from).ok_or(Errno(libc::EFAULT))?;
        if old.min(new) > mapping.end - from {
            return Err(Errno(libc::EFAULT));
        }
        if new < old {
            machine.unmap(from + new, old - new)?;
        } else if new > old {
            self.require_allowance(&memory, new - old, protection.contains(Protection::WRITE))?;
        }
        let to = if is_fixed {
            wanted
        } else if new <= old {
            return Ok(from);
        } else if memory.is_unmapped(from + old, new - old) {
            from
        } else if may_move {
            memory.find_room(new, self.cpu.pc()).ok_or(NO_ROOM)?
        } else {
            return Err(NO_ROOM);
        };
        machine.engine().remap(from, old.min(new), to, new)?;
        Ok(to)
    }

    pub(super) fn mprotect(&self, [mut address, length, protection, ..]: Arguments) -> Outcome {
        let end = address.checked_add(whole_pages(length)?).ok_or(NO_ROOM)?;
        let grows_down = libc::PROT_GROWSDOWN as u64;
        // The loader asks so for the whole stack.
        if protection & grows_down != 0 {
            address = self.machine().mapping(address).ok_or(NO_ROOM)?.0.start;
        }
        if length != 0 {
            self.machine().protect(address, end - address, protection_of(protection & !grows_down)?)?;
        }
        Ok(0)
    }

    /// The host has the whole address space mapped, so it cannot tell.
    fn require_mapped(&self, address: u64, length: u64) -> Outcome<()> {
        let end = address.checked_add(length).ok_or(NO_ROOM)?;
        let mut next = address;
        while next < end {
            next = self.machine().mapping(next).ok_or(NO_ROOM)?.0.end;
        }
        Ok(())
    }

    /// `msync`, `mlock` or `munlock`. Unwinders and collectors ask with the first whether an address is mapped.
    pub(super) fn on_mapped_pages(&self, number: c_long, arguments @ [address, length, ..]: Arguments) -> Outcome {
        self.require_mapped(address, length)?;
        // SAFETY: the range is named.
        unsafe { self.forward(number, &[Bytes], arguments) }
    }

    pub(super) fn mincore(&self, arguments @ [address, length, ..]: Arguments) -> Outcome {
        self.require_mapped(address, length)?;
        // SAFETY: the kernel writes the answer from its start, so it stops at the guard.
        unsafe { self.forward(libc::SYS_mincore, &[Bytes, Int, Pointer], arguments) }
    }

    pub(super) fn madvise(&self, arguments @ [address, length, advice, ..]: Arguments) -> Outcome {
        use libc::*;
        self.require_mapped(address, length)?;
        let changes_contents = match advice as c_int {
            MADV_DONTNEED | MADV_FREE | MADV_REMOVE => true,
            MADV_HUGEPAGE | MADV_NOHUGEPAGE | MADV_WIPEONFORK | MADV_KEEPONFORK => false,
            MADV_NORMAL | MADV_RANDOM | MADV_SEQUENTIAL | MADV_WILLNEED | MADV_COLD | MADV_PAGEOUT => return Ok(0),
            MADV_DONTDUMP | MADV_DODUMP | MADV_MERGEABLE | MADV_UNMERGEABLE => return Ok(0),
            // A child keeps the pages, since a hole in its address space could be filled with the host's own memory.
            MADV_DONTFORK | MADV_DOFORK => return Ok(0),
            _ => return Err(INVALID),
        };
        // SAFETY: the range is named.
        unsafe { self.forward(SYS_madvise, &[Bytes], arguments) }?;
        if changes_contents {
            self.machine().invalidate(address, length);
        }
        Ok(0)
    }
}
