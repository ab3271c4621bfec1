//! The system calls, by their AArch64 numbers. One that is not here or in `forwarded` gives `ENOSYS`.
#![allow(unsafe_code)]

mod aarch32;
mod execve;
mod files;
mod forwarded;
mod memory;
mod processes;
mod sockets;
mod waiting;

use std::ffi::{CString, c_long};
use std::os::unix::ffi::OsStrExt;

pub use aarch32::Scratch;
pub use execve::Command;

use super::Task;
use crate::host::{self, Errno, Outcome};

type Arguments = [u64; 6];

/// How an argument is passed on to the host.
#[derive(Clone, Copy)]
pub enum Argument {
    Int,
    /// Null, a string, or something smaller than the guard that follows guest memory.
    Pointer,
    /// Null, or a path that is looked up under the prefix first. A call has at most one.
    Path,
    /// Points to as many bytes as the next argument says.
    Bytes,
    /// Points to as many elements of this size as the argument with this index says, which has 32 bits.
    Array(u64, usize),
}

impl Task {
    pub(super) fn dispatch(&mut self, number: u32, arguments: Arguments) -> Outcome {
        let [first, second, third, ..] = arguments;
        match number {
            21 => self.epoll_ctl(arguments),
            22 => self.epoll_wait(libc::SYS_epoll_pwait, arguments),
            25 => self.fcntl(arguments),
            29 => self.ioctl(arguments),
            56 => self.openat(arguments),
            59 => self.pipe2(arguments),
            65 => self.vectored(libc::SYS_readv, arguments),
            66 => self.vectored(libc::SYS_writev, arguments),
            69 => self.vectored(libc::SYS_preadv, arguments),
            70 => self.vectored(libc::SYS_pwritev, arguments),
            72 => self.pselect6(arguments),
            73 => self.ppoll(arguments),
            75 => self.vectored(libc::SYS_vmsplice, arguments),
            78 => self.readlinkat(arguments),
            79 => self.newfstatat(arguments),
            80 => self.fstat(arguments),
            93 => self.exit(arguments),
            94 => self.exit_group(arguments),
            96 => self.set_tid_address(arguments),
            98 => self.futex(arguments),
            113 => self.write(second, &host::time(first as i32)?).map(|()| 0),
            132 => self.sigaltstack(arguments),
            133 => self.rt_sigsuspend(arguments),
            134 => self.rt_sigaction(arguments),
            135 => self.rt_sigprocmask(arguments),
            139 => self.sigreturn(true),
            160 => self.uname(arguments),
            163 => self.prlimit64([0, first, 0, second, 0, 0]),
            164 => self.prlimit64([0, first, second, 0, 0, 0]),
            167 => self.prctl(arguments),
            208 => self.setsockopt(arguments),
            209 => self.getsockopt(arguments),
            211 => self.message(libc::SYS_sendmsg, first, second, third),
            212 => self.message(libc::SYS_recvmsg, first, second, third),
            214 => self.brk(arguments),
            215 => self.munmap(arguments),
            216 => self.mremap(arguments),
            220 => self.clone(arguments),
            221 => self.execve(arguments),
            222 => self.mmap(arguments),
            226 => self.mprotect(arguments),
            227 => self.on_mapped_pages(libc::SYS_msync, arguments),
            228 => self.on_mapped_pages(libc::SYS_mlock, arguments),
            229 => self.on_mapped_pages(libc::SYS_munlock, arguments),
            232 => self.mincore(arguments),
            233 => self.madvise(arguments),
            243 => self.messages(libc::SYS_recvmmsg, arguments),
            261 => self.prlimit64(arguments),
            269 => self.messages(libc::SYS_sendmmsg, arguments),
            281 => self.execveat(arguments),
            286 => self.vectored(libc::SYS_preadv2, arguments),
            287 => self.vectored(libc::SYS_pwritev2, arguments),
            441 => self.epoll_wait(libc::SYS_epoll_pwait2, arguments),
            _ => {
                let (number, kinds) = forwarded::listed(number).ok_or(Errno(libc::ENOSYS))?;
                // SAFETY: the list names every pointer.
                unsafe { self.forward(number, kinds, arguments) }
            }
        }
    }

    /// The host's path for one of the guest's. The process's program is the guest's, and not the JIT.
    fn resolve(&self, path: CString) -> CString {
        if Self::is_link_to_program(&path) {
            return CString::new(self.process.program.as_os_str().as_bytes()).unwrap_or(path);
        }
        self.process.prefix.resolve(path)
    }

    /// Makes a host call with the guest's pointers translated.
    ///
    /// # Safety
    /// Any pointer that `kinds` does not name is the host's, and is valid for the call.
    unsafe fn forward(&self, number: c_long, kinds: &[Argument], arguments: Arguments) -> Outcome {
        let mut translated = arguments;
        let mut path = CString::default();
        for (index, kind) in kinds.iter().enumerate() {
            let argument = arguments[index];
            translated[index] = match *kind {
                Argument::Int => argument,
                Argument::Path if argument != 0 => {
                    path = self.resolve(self.read_string(argument)?);
                    path.as_ptr() as u64
                }
                Argument::Pointer | Argument::Path => self.translate(argument, 0)?,
                Argument::Bytes => self.translate(argument, arguments[index + 1])?,
                Argument::Array(size, count) => self.translate(argument, size * u64::from(arguments[count] as u32))?,
            };
        }
        // SAFETY: the other pointers now name guest memory, or the path.
        let outcome = unsafe { host::call(number, &translated) };
        drop(path);
        outcome
    }
}
