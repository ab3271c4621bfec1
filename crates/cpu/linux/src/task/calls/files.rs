//! The calls on files whose flags or structures differ between the machines.
#![allow(unsafe_code)]

use std::ffi::c_long;
use std::os::unix::ffi::OsStrExt;

use bytemuck::{Pod, Zeroable};

use super::Argument::{Array, Int, Path, Pointer};
use super::{Arguments, Task};
use crate::host::{self, Errno, Outcome, address_of};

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

impl Task {
    pub(super) fn openat(&self, [folder, path, flags, mode, ..]: Arguments) -> Outcome {
        let path = self.read_string(path)?;
        if let Some(contents) = self.proc_file(&path)? {
            if flags as i32 & libc::O_ACCMODE != libc::O_RDONLY {
                return Err(Errno(libc::EACCES));
            }
            return host::file_of(&contents, flags as i32 & libc::O_CLOEXEC != 0);
        }
        let path = self.resolve(path);
        // SAFETY: the path is a string.
        unsafe { host::call(libc::SYS_openat, &[folder, path.as_ptr() as u64, open_flags(flags, GUEST, HOST), mode]) }
    }

    pub(super) fn pipe2(&self, [ends, flags, ..]: Arguments) -> Outcome {
        // SAFETY: the one pointer is named.
        unsafe { self.forward(libc::SYS_pipe2, &[Pointer], [ends, open_flags(flags, GUEST, HOST), 0, 0, 0, 0]) }
    }

    pub(super) fn readlinkat(&self, arguments @ [_, path, buffer, size, ..]: Arguments) -> Outcome {
        if !Self::is_link_to_program(&self.read_string(path)?) {
            // SAFETY: both pointers are named.
            return unsafe { self.forward(libc::SYS_readlinkat, &[Int, Path, Array(1, 3)], arguments) };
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
        unsafe { self.forward(number, &[Int, Path][..result], arguments) }?;
        self.write(destination, &Status::from(status)).map(|()| 0)
    }

    pub(super) fn vectored(&self, number: c_long, mut arguments: Arguments) -> Outcome {
        let mut buffers = self.translate_buffers(arguments[1], arguments[2])?;
        arguments[1] = address_of(&mut buffers[..]);
        // SAFETY: the list is as long as the count says, and names guest memory.
        unsafe { host::call(number, &arguments) }
    }

    pub(super) fn fcntl(&self, mut arguments: Arguments) -> Outcome {
        use libc::*;
        const F_SETSIG: c_int = 10;
        const F_GETSIG: c_int = 11;
        // The C library asks for the owner with the second of these.
        const F_SETOWN_EX: c_int = 15;
        const F_GETOWN_EX: c_int = 16;
        let command = arguments[1] as c_int;
        match command {
            F_DUPFD | F_DUPFD_CLOEXEC | F_GETFD | F_SETFD | F_GETFL | F_GETOWN | F_SETOWN | F_GETSIG | F_SETSIG => {}
            F_GETPIPE_SZ | F_SETPIPE_SZ | F_ADD_SEALS | F_GET_SEALS | F_SETLEASE | F_GETLEASE | F_NOTIFY => {}
            F_SETFL => arguments[2] = open_flags(arguments[2], GUEST, HOST),
            F_GETLK | F_SETLK | F_SETLKW | F_OFD_GETLK | F_OFD_SETLK | F_OFD_SETLKW | F_GETOWN_EX | F_SETOWN_EX => {
                arguments[2] = self.translate(arguments[2], 0)?;
            }
            _ => return Err(Errno(EINVAL)),
        }
        // SAFETY: only the locks and the owners take a pointer, and that is translated.
        let result = unsafe { host::call(SYS_fcntl, &arguments) }?;
        Ok(if command == F_GETFL { open_flags(result, HOST, GUEST) } else { result })
    }

    /// Only the requests for terminals, for network interfaces and for any file, since others may hold pointers.
    pub(super) fn ioctl(&self, arguments: Arguments) -> Outcome {
        use libc::*;
        let third = match arguments[1] as u32 as Ioctl {
            TCSBRK | TCXONC | TCFLSH | TIOCSCTTY | TIOCNOTTY | FIOCLEX | FIONCLEX => Int,
            TCGETS | TCSETS | TCSETSW | TCSETSF | TCGETS2 | TCSETS2 | TCSETSW2 | TCSETSF2 => Pointer,
            TIOCGPGRP | TIOCSPGRP | TIOCGWINSZ | TIOCSWINSZ | TIOCGSID | TIOCGPTN | TIOCSPTLCK => Pointer,
            FIONREAD | FIONBIO | FIOASYNC | TIOCOUTQ | TIOCPKT => Pointer,
            SIOCGIFNAME | SIOCGIFINDEX | SIOCGIFFLAGS | SIOCGIFADDR | SIOCGIFNETMASK | SIOCGIFMTU | SIOCGIFHWADDR => {
                Pointer
            }
            _ => return Err(Errno(ENOTTY)),
        };
        // SAFETY: the pointer is named, where there is one.
        unsafe { self.forward(SYS_ioctl, &[Int, Int, third], arguments) }
    }
}
