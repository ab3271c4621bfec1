//! The calls on files whose flags or structures differ between the machines.
#![allow(unsafe_code)]

use std::ffi::{CString, c_long};
use std::os::unix::ffi::OsStrExt;

use bytemuck::{Pod, Zeroable};

use super::Arguments;
use super::forwarded::Argument::{Array, Bytes, Int, Pointer};
use crate::host::{self, Errno, Outcome, address_of};
use crate::task::Task;

/// `O_DIRECTORY`, `O_NOFOLLOW`, `O_DIRECT` and `O_LARGEFILE` of the guest and of the host. The others agree.
const OPEN_FLAGS: [[u64; 2]; 4] = [[1 << 14, 1 << 16], [1 << 15, 1 << 17], [1 << 16, 1 << 14], [1 << 17, 1 << 15]];
const GUEST: usize = 0;
const HOST: usize = 1;

fn open_flags(flags: u64, from: usize, to: usize) -> u64 {
    let shared = OPEN_FLAGS.iter().fold(flags, |flags, pair| flags & !pair[from]);
    OPEN_FLAGS.iter().filter(|pair| flags & pair[from] != 0).fold(shared, |flags, pair| flags | pair[to])
}

/// The guest's `struct stat`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Status {
    device: u64,
    inode: u64,
    mode: u32,
    links: u32,
    owner: [u32; 2],
    special_device: [u64; 2],
    size: i64,
    block_size: [i32; 2],
    blocks: i64,
    times: [i64; 6],
    unused: u64,
}

impl From<libc::stat> for Status {
    fn from(host: libc::stat) -> Self {
        Self {
            device: host.st_dev,
            inode: host.st_ino,
            mode: host.st_mode,
            links: host.st_nlink as u32,
            owner: [host.st_uid, host.st_gid],
            special_device: [host.st_rdev, 0],
            size: host.st_size,
            block_size: [host.st_blksize as i32, 0],
            blocks: host.st_blocks,
            times: [
                host.st_atime,
                host.st_atime_nsec,
                host.st_mtime,
                host.st_mtime_nsec,
                host.st_ctime,
                host.st_ctime_nsec,
            ],
            unused: 0,
        }
    }
}

fn is_own_program(path: &CString) -> bool {
    path.as_c_str() == c"/proc/self/exe" || path.as_bytes() == format!("/proc/{}/exe", std::process::id()).as_bytes()
}

impl Task {
    /// A path to be followed. The process's program is the guest's, and not the JIT.
    pub(super) fn read_path(&self, address: u64) -> Outcome<CString> {
        let path = self.read_string(address)?;
        Ok(CString::new(self.process.program.as_os_str().as_bytes())
            .ok()
            .filter(|_| is_own_program(&path))
            .unwrap_or(path))
    }

    pub(super) fn openat(&self, [folder, path, flags, mode, ..]: Arguments) -> Outcome {
        let path = self.read_path(path)?;
        // SAFETY: the path is a string.
        unsafe { host::call(libc::SYS_openat, &[folder, path.as_ptr() as u64, open_flags(flags, GUEST, HOST), mode]) }
    }

    pub(super) fn pipe2(&self, [ends, flags, ..]: Arguments) -> Outcome {
        // SAFETY: the one pointer is named.
        unsafe { self.forward(libc::SYS_pipe2, &[Pointer], [ends, open_flags(flags, GUEST, HOST), 0, 0, 0, 0]) }
    }

    pub(super) fn readlinkat(&self, arguments @ [_, path, buffer, size, ..]: Arguments) -> Outcome {
        if !is_own_program(&self.read_string(path)?) {
            // SAFETY: both pointers are named.
            return unsafe { self.forward(libc::SYS_readlinkat, &[Int, Pointer, Array(1, 3)], arguments) };
        }
        let program = self.process.program.as_os_str().as_bytes();
        let length = program.len().min(size as usize);
        self.machine().write(buffer, &program[..length])?;
        Ok(length as u64)
    }

    pub(super) fn newfstatat(&self, arguments: Arguments) -> Outcome {
        self.stat(libc::SYS_newfstatat, arguments, 2)
    }

    pub(super) fn fstat(&self, arguments: Arguments) -> Outcome {
        self.stat(libc::SYS_fstat, arguments, 1)
    }

    /// The argument with the index `result` points to the status, and a second one before it to a path.
    fn stat(&self, number: c_long, mut arguments: Arguments, result: usize) -> Outcome {
        // SAFETY: the structure is made of integers.
        let mut status: libc::stat = unsafe { std::mem::zeroed() };
        let destination = std::mem::replace(&mut arguments[result], address_of(&mut status));
        // SAFETY: the path is named, and the other pointer is to a status.
        unsafe { self.forward(number, &[Int, Pointer][..result], arguments) }?;
        self.write(destination, &Status::from(status)).map(|()| 0)
    }

    pub(super) fn vectored(&self, number: c_long, mut arguments: Arguments) -> Outcome {
        let [_, address, count, ..] = arguments;
        let mut parts =
            vec![[0u64; 2]; (count <= libc::UIO_MAXIOV as u64).then_some(count as usize).ok_or(Errno(libc::EINVAL))?];
        self.machine().read(address, bytemuck::cast_slice_mut(&mut parts))?;
        for [start, length] in &mut parts {
            *start = self.translate(*start, *length)?;
        }
        arguments[1] = address_of(&mut parts[..]);
        // SAFETY: the list is as long as the count says, and names guest memory.
        unsafe { host::call(number, &arguments) }
    }

    pub(super) fn pselect6(&self, mut arguments: Arguments) -> Outcome {
        let [mask, size] = self.read_unless_null(arguments[5])?.unwrap_or([0u64; 2]);
        let mut blocked = [self.translate(mask, 0)?, size];
        arguments[5] = address_of(&mut blocked);
        // SAFETY: the kernel goes through a set from its start, so it stops at the guard. The last pointer is ours.
        unsafe { self.forward(libc::SYS_pselect6, &[Int, Pointer, Pointer, Pointer, Pointer], arguments) }
    }

    pub(super) fn fcntl(&self, mut arguments: Arguments) -> Outcome {
        use libc::*;
        let command = arguments[1] as c_int;
        match command {
            F_DUPFD | F_DUPFD_CLOEXEC | F_GETFD | F_SETFD | F_GETFL | F_GETOWN | F_SETOWN => {}
            F_GETPIPE_SZ | F_SETPIPE_SZ | F_ADD_SEALS | F_GET_SEALS => {}
            F_SETFL => arguments[2] = open_flags(arguments[2], GUEST, HOST),
            F_GETLK | F_SETLK | F_SETLKW | F_OFD_GETLK | F_OFD_SETLK | F_OFD_SETLKW => {
                arguments[2] = self.translate(arguments[2], 0)?;
            }
            _ => return Err(Errno(EINVAL)),
        }
        // SAFETY: only the locks take a pointer, and that is translated.
        let result = unsafe { host::call(SYS_fcntl, &arguments) }?;
        Ok(if command == F_GETFL { open_flags(result, HOST, GUEST) } else { result })
    }

    /// Only the requests for terminals and for any file, since others may hold pointers.
    pub(super) fn ioctl(&self, arguments: Arguments) -> Outcome {
        use libc::*;
        let third = match arguments[1] as u32 as Ioctl {
            TCSBRK | TCXONC | TCFLSH | TIOCSCTTY | TIOCNOTTY | FIOCLEX | FIONCLEX => Int,
            TCGETS | TCSETS | TCSETSW | TCSETSF | TCGETS2 | TCSETS2 | TCSETSW2 | TCSETSF2 => Pointer,
            TIOCGPGRP | TIOCSPGRP | TIOCGWINSZ | TIOCSWINSZ | TIOCGSID | TIOCGPTN | TIOCSPTLCK => Pointer,
            FIONREAD | FIONBIO => Pointer,
            _ => return Err(Errno(ENOTTY)),
        };
        // SAFETY: the pointer is named, where there is one.
        unsafe { self.forward(SYS_ioctl, &[Int, Int, third], arguments) }
    }

    pub(super) fn madvise(&self, arguments: Arguments) -> Outcome {
        use libc::*;
        match arguments[2] as c_int {
            MADV_NORMAL | MADV_RANDOM | MADV_SEQUENTIAL | MADV_WILLNEED | MADV_HUGEPAGE | MADV_NOHUGEPAGE => Ok(0),
            MADV_DONTNEED | MADV_FREE if arguments[0] != 0 => {
                // SAFETY: the range is named.
                unsafe { self.forward(SYS_madvise, &[Bytes], arguments) }?;
                self.machine().invalidate(arguments[0], arguments[1]);
                Ok(0)
            }
            _ => Err(Errno(EINVAL)),
        }
    }
}
