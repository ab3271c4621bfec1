//! The system calls whose arguments have the same layout on both machines, so that only pointers need translating.
#![allow(unsafe_code)]

use std::ffi::c_long;

use super::Arguments;
use crate::host::{self, Errno, Outcome};
use crate::task::Task;

#[derive(Clone, Copy)]
pub enum Argument {
    Int,
    /// Null, a string, or something smaller than the guard that follows guest memory.
    Pointer,
    /// Points to as many bytes as the next argument says.
    Bytes,
    /// Points to as many elements of this size as the argument with this index says, which has 32 bits.
    Array(u64, usize),
}

use Argument::{Array, Bytes, Int, Pointer};

/// The host's number of a call, and its arguments up to the last pointer.
fn listed(number: u32) -> Option<(c_long, &'static [Argument])> {
    use libc::*;
    Some(match number {
        17 => (SYS_getcwd, &[Bytes]),
        19 => (SYS_eventfd2, &[]),
        23 => (SYS_dup, &[]),
        24 => (SYS_dup3, &[]),
        32 => (SYS_flock, &[]),
        33 => (SYS_mknodat, &[Int, Pointer]),
        34 => (SYS_mkdirat, &[Int, Pointer]),
        35 => (SYS_unlinkat, &[Int, Pointer]),
        36 => (SYS_symlinkat, &[Pointer, Int, Pointer]),
        37 => (SYS_linkat, &[Int, Pointer, Int, Pointer]),
        38 => (SYS_renameat, &[Int, Pointer, Int, Pointer]),
        43 => (SYS_statfs, &[Pointer, Pointer]),
        44 => (SYS_fstatfs, &[Int, Pointer]),
        45 => (SYS_truncate, &[Pointer]),
        46 => (SYS_ftruncate, &[]),
        47 => (SYS_fallocate, &[]),
        48 => (SYS_faccessat, &[Int, Pointer]),
        49 => (SYS_chdir, &[Pointer]),
        50 => (SYS_fchdir, &[]),
        52 => (SYS_fchmod, &[]),
        53 => (SYS_fchmodat, &[Int, Pointer]),
        54 => (SYS_fchownat, &[Int, Pointer]),
        55 => (SYS_fchown, &[]),
        57 => (SYS_close, &[]),
        61 => (SYS_getdents64, &[Int, Array(1, 2)]),
        62 => (SYS_lseek, &[]),
        63 => (SYS_read, &[Int, Bytes]),
        64 => (SYS_write, &[Int, Bytes]),
        67 => (SYS_pread64, &[Int, Bytes]),
        68 => (SYS_pwrite64, &[Int, Bytes]),
        71 => (SYS_sendfile, &[Int, Int, Pointer]),
        73 => (SYS_ppoll, &[Array(8, 1), Int, Pointer, Pointer]),
        81 => (SYS_sync, &[]),
        82 => (SYS_fsync, &[]),
        83 => (SYS_fdatasync, &[]),
        88 => (SYS_utimensat, &[Int, Pointer, Pointer]),
        95 => (SYS_waitid, &[Int, Int, Pointer, Int, Pointer]),
        101 => (SYS_nanosleep, &[Pointer, Pointer]),
        102 => (SYS_getitimer, &[Int, Pointer]),
        103 => (SYS_setitimer, &[Int, Pointer, Pointer]),
        113 => (SYS_clock_gettime, &[Int, Pointer]),
        114 => (SYS_clock_getres, &[Int, Pointer]),
        115 => (SYS_clock_nanosleep, &[Int, Int, Pointer, Pointer]),
        118 => (SYS_sched_setparam, &[Int, Pointer]),
        119 => (SYS_sched_setscheduler, &[Int, Int, Pointer]),
        120 => (SYS_sched_getscheduler, &[]),
        121 => (SYS_sched_getparam, &[Int, Pointer]),
        122 => (SYS_sched_setaffinity, &[Int, Int, Array(1, 1)]),
        123 => (SYS_sched_getaffinity, &[Int, Int, Array(1, 1)]),
        124 => (SYS_sched_yield, &[]),
        125 => (SYS_sched_get_priority_max, &[]),
        126 => (SYS_sched_get_priority_min, &[]),
        129 => (SYS_kill, &[]),
        130 => (SYS_tkill, &[]),
        131 => (SYS_tgkill, &[]),
        133 => (SYS_rt_sigsuspend, &[Pointer]),
        136 => (SYS_rt_sigpending, &[Pointer]),
        137 => (SYS_rt_sigtimedwait, &[Pointer, Pointer, Pointer]),
        138 => (SYS_rt_sigqueueinfo, &[Int, Int, Pointer]),
        140 => (SYS_setpriority, &[]),
        141 => (SYS_getpriority, &[]),
        143 => (SYS_setregid, &[]),
        144 => (SYS_setgid, &[]),
        145 => (SYS_setreuid, &[]),
        146 => (SYS_setuid, &[]),
        147 => (SYS_setresuid, &[]),
        148 => (SYS_getresuid, &[Pointer, Pointer, Pointer]),
        149 => (SYS_setresgid, &[]),
        150 => (SYS_getresgid, &[Pointer, Pointer, Pointer]),
        153 => (SYS_times, &[Pointer]),
        154 => (SYS_setpgid, &[]),
        155 => (SYS_getpgid, &[]),
        156 => (SYS_getsid, &[]),
        157 => (SYS_setsid, &[]),
        158 => (SYS_getgroups, &[Int, Array(4, 0)]),
        163 => (SYS_getrlimit, &[Int, Pointer]),
        164 => (SYS_setrlimit, &[Int, Pointer]),
        165 => (SYS_getrusage, &[Int, Pointer]),
        166 => (SYS_umask, &[]),
        168 => (SYS_getcpu, &[Pointer, Pointer]),
        169 => (SYS_gettimeofday, &[Pointer, Pointer]),
        172 => (SYS_getpid, &[]),
        173 => (SYS_getppid, &[]),
        174 => (SYS_getuid, &[]),
        175 => (SYS_geteuid, &[]),
        176 => (SYS_getgid, &[]),
        177 => (SYS_getegid, &[]),
        178 => (SYS_gettid, &[]),
        179 => (SYS_sysinfo, &[Pointer]),
        223 => (SYS_fadvise64, &[]),
        227 => (SYS_msync, &[Bytes]),
        260 => (SYS_wait4, &[Int, Pointer, Int, Pointer]),
        261 => (SYS_prlimit64, &[Int, Int, Pointer, Pointer]),
        276 => (SYS_renameat2, &[Int, Pointer, Int, Pointer]),
        278 => (SYS_getrandom, &[Bytes]),
        279 => (SYS_memfd_create, &[Pointer]),
        285 => (SYS_copy_file_range, &[Int, Pointer, Int, Pointer]),
        291 => (SYS_statx, &[Int, Pointer, Int, Int, Pointer]),
        439 => (SYS_faccessat2, &[Int, Pointer]),
        _ => return None,
    })
}

impl Task {
    pub(super) fn forward_listed(&self, number: u32, arguments: Arguments) -> Outcome {
        let (number, kinds) = listed(number).ok_or(Errno(libc::ENOSYS))?;
        // SAFETY: the list names every pointer.
        unsafe { self.forward(number, kinds, arguments) }
    }

    /// Makes a host call with the guest's pointers translated.
    ///
    /// # Safety
    /// Any pointer that `kinds` does not name is the host's, and is valid for the call.
    pub(super) unsafe fn forward(&self, number: c_long, kinds: &[Argument], arguments: Arguments) -> Outcome {
        let mut translated = arguments;
        for (index, kind) in kinds.iter().enumerate() {
            let length = match *kind {
                Int => continue,
                Pointer => 0,
                Bytes => arguments[index + 1],
                Array(size, count) => size * u64::from(arguments[count] as u32),
            };
            translated[index] = self.translate(arguments[index], length)?;
        }
        // SAFETY: the other pointers now name guest memory.
        unsafe { host::call(number, &translated) }
    }
}
