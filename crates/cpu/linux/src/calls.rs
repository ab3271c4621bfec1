//! The system calls, by their AArch64 numbers. One that is not here or in `forwarded` gives `ENOSYS`.

mod files;
mod forwarded;
mod memory;
mod processes;

use crate::host::{self, Outcome};
use crate::task::Task;

type Arguments = [u64; 6];

impl Task {
    pub fn dispatch(&mut self, number: u32, arguments: Arguments) -> Outcome {
        match number {
            25 => self.fcntl(arguments),
            29 => self.ioctl(arguments),
            56 => self.openat(arguments),
            59 => self.pipe2(arguments),
            65 => self.vectored(libc::SYS_readv, arguments),
            66 => self.vectored(libc::SYS_writev, arguments),
            69 => self.vectored(libc::SYS_preadv, arguments),
            70 => self.vectored(libc::SYS_pwritev, arguments),
            72 => self.pselect6(arguments),
            78 => self.readlinkat(arguments),
            79 => self.newfstatat(arguments),
            80 => self.fstat(arguments),
            93 => self.exit(arguments),
            94 => host::exit_process(arguments[0] as i32),
            96 => self.set_tid_address(arguments),
            98 => self.futex(arguments),
            132 => self.sigaltstack(arguments),
            134 => self.rt_sigaction(arguments),
            135 => self.rt_sigprocmask(arguments),
            139 => self.rt_sigreturn(),
            160 => self.uname(arguments),
            167 => self.prctl(arguments),
            214 => self.brk(arguments),
            215 => self.munmap(arguments),
            220 => self.clone(arguments),
            221 => self.execve(arguments),
            222 => self.mmap(arguments),
            226 => self.mprotect(arguments),
            233 => self.madvise(arguments),
            _ => self.forward_listed(number, arguments),
        }
    }
}
