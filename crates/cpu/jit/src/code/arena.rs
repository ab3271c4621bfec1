//! Memory for code, mapped twice: to be written, and to be run. No mapping allows both.
#![allow(unsafe_code)]

use std::io;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

pub struct Arena {
    writable: usize,
    executable: usize,
    length: usize,
}

fn mapped(result: *mut libc::c_void) -> io::Result<usize> {
    if result == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(result as usize) }
}

impl Arena {
    pub fn new(length: u32) -> io::Result<Self> {
        let length = length as usize;
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the kernel chooses places that nothing else uses. From a length of zero, it makes a second mapping.
        unsafe {
            let writable = mapped(libc::mmap(null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0))?;
            let mut arena = Self { writable, executable: 0, length };
            arena.executable = mapped(libc::mremap(writable as *mut _, 0, length, libc::MREMAP_MAYMOVE))?;
            if libc::mprotect(arena.executable as *mut _, length, libc::PROT_READ | libc::PROT_EXEC) != 0 {
                return Err(io::Error::last_os_error());
            }
            Ok(arena)
        }
    }

    /// Where an offset runs.
    pub fn address(&self, offset: u32) -> usize {
        self.executable + offset as usize
    }

    /// Writes bytes that no thread can reach yet.
    pub fn write(&self, offset: u32, bytes: &[u8]) {
        assert!(offset as usize + bytes.len() <= self.length);
        // SAFETY: the range lies in the mapping, to which Rust holds no reference.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping((self.writable + offset as usize) as *mut u8, bytes.len()) };
    }

    /// Has the kernel provide and map a range at once, which costs far less than two faults for each page.
    pub fn populate(&self, range: std::ops::Range<u32>) {
        assert!(range.end as usize <= self.length);
        for (view, advice) in [(self.writable, libc::MADV_POPULATE_WRITE), (self.executable, libc::MADV_POPULATE_READ)]
        {
            // SAFETY: it changes no contents. An older kernel refuses, and the pages then come one by one.
            unsafe { libc::madvise((view + range.start as usize) as *mut _, range.len(), advice) };
        }
    }

    /// Changes one byte of code that threads may be running, if it has a certain value.
    pub fn exchange_byte(&self, offset: u32, old: u8, new: u8) {
        assert!((offset as usize) < self.length);
        // SAFETY: the byte lies in the mapping, and only the holder of the records' lock writes there.
        let byte = unsafe { AtomicU8::from_ptr((self.writable + offset as usize) as *mut u8) };
        if byte.load(Relaxed) == old {
            byte.store(new, Relaxed);
        }
    }

    /// Gives a patchable transfer another target. Threads that run it see either that or the old one.
    pub fn patch(&self, field: u32, target: u32) {
        assert!(field as usize + 4 <= self.length && field % 16 <= 12);
        let distance = target.wrapping_sub(field + 4);
        let place = self.writable + field as usize;
        // SAFETY: the place lies in the mapping. Rust has no atomic store for an address that is not aligned.
        unsafe {
            std::arch::asm!("mov [{}], {:e}", in(reg) place, in(reg) distance, options(nostack, preserves_flags))
        };
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        for start in [self.writable, self.executable].into_iter().filter(|&start| start != 0) {
            // SAFETY: every thread that could run the code keeps the arena alive.
            unsafe { libc::munmap(start as *mut _, self.length) };
        }
    }
}
