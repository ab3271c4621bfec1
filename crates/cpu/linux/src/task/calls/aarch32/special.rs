//! The calls of a 32-bit program that need more than another form of their arguments.

use std::ffi::c_int;

use bytemuck::Pod;
use relume_arm::Machine;

use super::numbers::{narrow, wide};
use super::table::Parameter::{self, In, Out, Pair, Remaining, Signed, Unsigned};
use super::table::{HERE, NOFOLLOW, TIME, TIME64, USAGE, ZERO};
use super::{Registers, SPARE_SLOT, Task};
use crate::host::{self, Errno, Outcome};
use crate::task::calls::Argument::{Array, Int, Pointer};
use crate::task::calls::Arguments;
use crate::task::signals::{narrow_info, widen_info};

/// A call of AArch64's that writes a structure, which has to be converted.
#[derive(Clone, Copy)]
struct Query<'a> {
    number: u32,
    parameters: &'a [Parameter],
    /// The index of the argument that points to the structure.
    result: usize,
}

fn query(number: u32, parameters: &[Parameter], result: usize) -> Query<'_> {
    Query { number, parameters, result }
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn sign_extended(register: u32) -> u64 {
    register as i32 as u64
}

fn zero_extended(registers: Registers) -> Arguments {
    std::array::from_fn(|index| registers[index].into())
}

impl Task {
    pub(super) fn special(&mut self, call: u32, registers: Registers) -> Outcome {
        match call {
            narrow::LSEEK => self.lseek32(registers),
            narrow::LLSEEK => self.llseek(registers),
            narrow::PREADV => self.vectored32(wide::PREADV, registers),
            narrow::PWRITEV => self.vectored32(wide::PWRITEV, registers),
            narrow::FADVISE64_64 => self.fadvise(registers),
            narrow::FCNTL | narrow::FCNTL64 => self.fcntl64(registers),
            // SAFETY: it takes no pointers.
            narrow::DUP2 => unsafe { host::call(libc::SYS_dup2, &zero_extended(registers)) },

            narrow::STAT64 => self.stat64(query(wide::FSTATAT, &[HERE, Unsigned, Unsigned, ZERO], 2), registers),
            narrow::LSTAT64 => self.stat64(query(wide::FSTATAT, &[HERE, Unsigned, Unsigned, NOFOLLOW], 2), registers),
            narrow::FSTAT64 => self.stat64(query(wide::FSTAT, &[Signed, Unsigned], 1), registers),
            narrow::FSTATAT64 => self.stat64(query(wide::FSTATAT, &[Signed, Unsigned, Unsigned, Signed], 2), registers),
            narrow::STATFS64 => self.statfs64(wide::STATFS, registers),
            narrow::FSTATFS64 => self.statfs64(wide::FSTATFS, registers),
            narrow::SYSINFO => self.sysinfo(registers),

            // SAFETY: it takes no pointers.
            narrow::PAUSE => unsafe { host::call(libc::SYS_pause, &[]) },
            narrow::NEWSELECT => self.select(registers),
            // SAFETY: the pointer is named.
            narrow::POLL => unsafe { self.forward(libc::SYS_poll, &[Array(8, 1)], zero_extended(registers)) },
            narrow::FUTEX => self.futex32(TIME, registers),
            narrow::FUTEX_TIME64 => self.futex32(TIME64, registers),
            narrow::WAITID => {
                let parameters = [Signed, Signed, Unsigned, Signed, Out(USAGE)];
                self.convert_result(query(wide::WAITID, &parameters, 2), registers, narrow_info)
            }

            narrow::SIGRETURN => self.sigreturn(false),
            narrow::RT_SIGRETURN => self.sigreturn(true),
            narrow::RT_SIGTIMEDWAIT => self.sigtimedwait(TIME, registers),
            narrow::RT_SIGTIMEDWAIT_TIME64 => self.sigtimedwait(TIME64, registers),
            narrow::RT_SIGQUEUEINFO => self.queue_signal(wide::RT_SIGQUEUEINFO, 2, registers),
            narrow::RT_TGSIGQUEUEINFO => self.queue_signal(wide::RT_TGSIGQUEUEINFO, 3, registers),

            narrow::SETSOCKOPT => self.setsockopt32(registers),
            narrow::GETSOCKOPT => self.getsockopt32(registers),
            narrow::SENDMSG => self.sendmsg32(registers),
            narrow::RECVMSG => self.recvmsg32(registers),
            narrow::SENDMMSG => self.sendmmsg32(registers),
            narrow::RECVMMSG => self.recvmmsg32::<u32>(registers),
            narrow::RECVMMSG_TIME64 => self.recvmmsg32::<u64>(registers),

            narrow::MMAP2 => self.mmap2(registers),
            narrow::CACHEFLUSH => self.cacheflush(registers),
            narrow::SET_TLS => {
                self.cpu.set_tpidrro(registers[0].into());
                Ok(0)
            }
            narrow::GET_TLS => Ok(self.cpu.tpidrro()),
            _ => Err(Errno(libc::ENOSYS)),
        }
    }

    /// Makes a call that writes a `Wide`, and gives the program a `Narrow` unless its pointer is null.
    fn convert_result<Wide: Pod, Narrow: Pod>(
        &mut self,
        query: Query,
        registers: Registers,
        convert: impl FnOnce(Wide) -> Narrow,
    ) -> Outcome {
        let slot = self.slot(SPARE_SLOT)?;
        self.call_with(query.parameters, registers, |task, mut arguments| {
            let destination = std::mem::replace(&mut arguments[query.result], slot);
            let result = task.dispatch(query.number, arguments)?;
            task.write_unless_null(destination, &convert(task.read(slot)?))?;
            Ok(result)
        })
    }

    fn lseek32(&mut self, registers: Registers) -> Outcome {
        let position = self.call_as(wide::LSEEK, &[Signed, Signed, Unsigned], registers)?;
        if position > i32::MAX as u64 { Err(Errno(libc::EOVERFLOW)) } else { Ok(position) }
    }

    fn llseek(&mut self, [file, high, low, result, whence, ..]: Registers) -> Outcome {
        let position = self.dispatch(wide::LSEEK, [file.into(), join(low, high), whence.into(), 0, 0, 0])?;
        self.write(result.into(), &position)?;
        Ok(0)
    }

    /// The offset is no [`Pair`], since it starts at an odd register.
    fn vectored32(&mut self, number: u32, [file, buffers, count, low, high, ..]: Registers) -> Outcome {
        self.dispatch(number, [file.into(), buffers.into(), count.into(), join(low, high), 0, 0])
    }

    /// The advice comes second here, so that the pairs need no padding.
    fn fadvise(&mut self, registers: Registers) -> Outcome {
        self.call_with(&[Signed, Signed, Pair, Pair], registers, |task, [file, advice, offset, length, ..]| {
            task.dispatch(wide::FADVISE64, [file, offset, length, advice, 0, 0])
        })
    }

    fn fcntl64(&mut self, mut registers: Registers) -> Outcome {
        /// How far the commands for locks with 64-bit offsets lie behind the others.
        const LARGE_LOCKS: c_int = 7;
        const LOCK: &str = "illi";
        let locks = libc::F_GETLK..=libc::F_SETLKW;
        let command = registers[1] as c_int;
        if locks.contains(&command.wrapping_sub(LARGE_LOCKS)) {
            registers[1] -= LARGE_LOCKS as u32;
        }
        let third = if locks.contains(&command) { Remaining(LOCK) } else { Unsigned };
        self.call_as(wide::FCNTL, &[Signed, Signed, third], registers)
    }

    fn stat64(&mut self, query: Query, registers: Registers) -> Outcome {
        /// For each word of `stat64`, the word of AArch64's `stat` that it is. The last of those is zero.
        const WORDS: [usize; 26] =
            [0, 1, 31, 2, 4, 5, 6, 7, 8, 9, 31, 31, 12, 13, 14, 31, 16, 17, 18, 20, 22, 24, 26, 28, 2, 3];
        self.convert_result(query, registers, |status: [u32; 32]| WORDS.map(|word| status[word]))
    }

    fn statfs64(&mut self, number: u32, [file, _size, destination, ..]: Registers) -> Outcome {
        /// For each word of `statfs64`, the word of the 64-bit `statfs` that it is.
        const WORDS: [usize; 21] = [0, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 22, 22, 22];
        let registers = [file, destination, 0, 0, 0, 0, 0];
        let convert = |status: [u32; 30]| WORDS.map(|word| status[word]);
        self.convert_result(query(number, &[Unsigned; 2], 1), registers, convert)
    }

    /// Sizes are counted in pages, so that they fit.
    fn sysinfo(&mut self, registers: Registers) -> Outcome {
        // The fields have the same indices in both layouts. The uptime and the loads come before the sizes.
        const SIZES: usize = 4;
        const PROCESSES: usize = 10;
        const UNIT: usize = 13;
        self.convert_result(query(wide::SYSINFO, &[Unsigned], 0), registers, |info: [u64; 14]| {
            let unit = u64::from(info[UNIT] as u32);
            std::array::from_fn::<u32, 16, _>(|index| match index {
                ..SIZES | PROCESSES => info[index] as u32,
                SIZES..PROCESSES => (info[index] * unit / Machine::PAGE_SIZE) as u32,
                UNIT => Machine::PAGE_SIZE as u32,
                _ => 0,
            })
        })
    }

    fn select(&mut self, registers: Registers) -> Outcome {
        self.call_with(&[Signed, Unsigned, Unsigned, Unsigned, Remaining(TIME)], registers, |task, arguments| {
            // SAFETY: the kernel goes through a set from its start, so it stops at the guard.
            unsafe { task.forward(libc::SYS_select, &[Int, Pointer, Pointer, Pointer, Pointer], arguments) }
        })
    }

    /// The fourth argument is a time of this shape for the operations that wait, and a number for the others.
    fn futex32(&mut self, time: &'static str, registers: Registers) -> Outcome {
        use libc::{FUTEX_CMD_MASK, FUTEX_LOCK_PI, FUTEX_LOCK_PI2, FUTEX_WAIT, FUTEX_WAIT_BITSET};
        let fourth = match registers[1] as c_int & FUTEX_CMD_MASK {
            FUTEX_WAIT | FUTEX_WAIT_BITSET | FUTEX_LOCK_PI | FUTEX_LOCK_PI2 => In(time),
            _ => Unsigned,
        };
        self.call_as(wide::FUTEX, &[Unsigned, Signed, Unsigned, fourth, Unsigned, Unsigned], registers)
    }

    fn sigtimedwait(&mut self, time: &'static str, registers: Registers) -> Outcome {
        let parameters = [Unsigned, Unsigned, In(time), Unsigned];
        self.convert_result(query(wide::RT_SIGTIMEDWAIT, &parameters, 1), registers, narrow_info)
    }

    /// `info` is the index of the argument that points to the `siginfo_t`.
    fn queue_signal(&mut self, number: u32, info: usize, registers: Registers) -> Outcome {
        let mut arguments = zero_extended(registers);
        let slot = self.slot(SPARE_SLOT)?;
        self.write(slot, &widen_info(self.read(arguments[info])?))?;
        arguments[info] = slot;
        self.dispatch(number, arguments)
    }

    fn mmap2(&mut self, [hint, length, protection, flags, file, page, _]: Registers) -> Outcome {
        let offset = u64::from(page) * Machine::PAGE_SIZE;
        self.dispatch(
            wide::MMAP,
            [hint.into(), length.into(), protection.into(), flags.into(), sign_extended(file), offset],
        )
    }

    fn cacheflush(&self, [start, end, ..]: Registers) -> Outcome {
        let length = end.checked_sub(start).ok_or(Errno(libc::EINVAL))?;
        self.machine().invalidate(start.into(), length.into());
        Ok(0)
    }
}
