//! The calls of a 32-bit program that need more than another form of their arguments.

use std::ffi::c_int;
use std::time::{Duration, Instant};

use super::table::Parameter::{self, In, Out, Remaining, Signed, Unsigned};
use super::table::{HERE, NOFOLLOW, TIME, USAGE, ZERO};
use super::{Registers, SCRATCH_BYTES, SLOT_BYTES, Task};
use crate::host::{self, Errno, Outcome};
use crate::task::calls::Argument::{Array, Int, Pointer};
use crate::task::signals::{narrow_info, widen_info};

const CACHE_FLUSH: u32 = 0xf_0002;
const SET_TLS: u32 = 0xf_0005;
const GET_TLS: u32 = 0xf_0006;

/// The slot of a structure that no parameter describes.
const SPARE_SLOT: usize = 6;
/// Where control messages start.
const CONTROL_SLOT: usize = 8;
const MAX_CONTROL_BYTES: u32 = (SCRATCH_BYTES - CONTROL_SLOT as u64 * SLOT_BYTES) as u32 / 2;

/// The AArch64 numbers of the calls that are used here.
mod number {
    pub const FCNTL: u32 = 25;
    pub const STATFS: u32 = 43;
    pub const FSTATFS: u32 = 44;
    pub const LSEEK: u32 = 62;
    pub const PREADV: u32 = 69;
    pub const PWRITEV: u32 = 70;
    pub const FSTATAT: u32 = 79;
    pub const FSTAT: u32 = 80;
    pub const WAITID: u32 = 95;
    pub const FUTEX: u32 = 98;
    pub const SIGTIMEDWAIT: u32 = 137;
    pub const SIGQUEUEINFO: u32 = 138;
    pub const SYSINFO: u32 = 179;
    pub const SETSOCKOPT: u32 = 208;
    pub const SENDMSG: u32 = 211;
    pub const RECVMSG: u32 = 212;
    pub const MMAP: u32 = 222;
    pub const FADVISE: u32 = 223;
    pub const TGSIGQUEUEINFO: u32 = 240;
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Rewrites control messages, whose length field and alignment have so many bytes.
fn repack_control(mut control: &[u8], from: usize, to: usize) -> Vec<u8> {
    const LEVEL_AND_TYPE_BYTES: usize = 8;
    let mut repacked = Vec::new();
    while let Some(&length) = control.first_chunk() {
        let length = u32::from_le_bytes(length) as usize;
        let Some(body) = control.get(from..length).filter(|body| body.len() >= LEVEL_AND_TYPE_BYTES) else { break };
        repacked.extend(&(to + body.len()).to_le_bytes()[..to]);
        repacked.extend(body);
        repacked.resize(repacked.len().next_multiple_of(to), 0);
        control = control.get(length.next_multiple_of(from)..).unwrap_or_default();
    }
    repacked
}

impl Task {
    pub(super) fn special(&mut self, call: u32, registers: Registers) -> Outcome {
        let [a, b, c, d, e, f, _] = registers;
        let plain = [a, b, c, d, e, f].map(u64::from);
        let signed = |register: u32| register as i32 as u64;
        match call {
            19 => match self.dispatch(number::LSEEK, [a.into(), signed(b), c.into(), 0, 0, 0])? {
                position if position > i32::MAX as u64 => Err(Errno(libc::EOVERFLOW)),
                position => Ok(position),
            },
            // SAFETY: these take no pointers.
            29 => unsafe { host::call(libc::SYS_pause, &[]) },
            // SAFETY: as above.
            63 => unsafe { host::call(libc::SYS_dup2, &plain) },
            55 | 221 => self.fcntl64(registers),
            116 => self.sysinfo(a),
            119 => self.sigreturn(false),
            140 => {
                let position = self.dispatch(number::LSEEK, [a.into(), join(c, b), e.into(), 0, 0, 0])?;
                self.write(d.into(), &position).map(|()| 0)
            }
            142 => self.call_with(
                &[Signed, Unsigned, Unsigned, Unsigned, Remaining(TIME)],
                registers,
                |task, arguments| {
                    // SAFETY: the kernel goes through a set from its start, so it stops at the guard.
                    unsafe { task.forward(libc::SYS_select, &[Int, Pointer, Pointer, Pointer, Pointer], arguments) }
                },
            ),
            // SAFETY: the pointer is named.
            168 => unsafe { self.forward(libc::SYS_poll, &[Array(8, 1)], plain) },
            173 => self.sigreturn(true),
            177 => self.with_info_out(number::SIGTIMEDWAIT, &[Unsigned, Unsigned, In(TIME), Unsigned], 1, registers),
            178 => self.with_info_in(number::SIGQUEUEINFO, 2, plain),
            192 => self.dispatch(number::MMAP, [plain[0], plain[1], plain[2], plain[3], signed(e), plain[5] << 12]),
            195 => self.stat64(number::FSTATAT, &[HERE, Unsigned, Unsigned, ZERO], 2, registers),
            196 => self.stat64(number::FSTATAT, &[HERE, Unsigned, Unsigned, NOFOLLOW], 2, registers),
            197 => self.stat64(number::FSTAT, &[Signed, Unsigned], 1, registers),
            240 => self.futex32(registers),
            266 => self.statfs64(number::STATFS, a, c),
            267 => self.statfs64(number::FSTATFS, a, c),
            270 => self.dispatch(number::FADVISE, [a.into(), join(c, d), join(e, f), b.into(), 0, 0]),
            280 => self.with_info_out(number::WAITID, &[Signed, Signed, Unsigned, Signed, Out(USAGE)], 2, registers),
            294 => self.setsockopt32(registers),
            296 => self.message32(number::SENDMSG, registers),
            297 => self.message32(number::RECVMSG, registers),
            327 => self.stat64(number::FSTATAT, &[Signed, Unsigned, Unsigned, Signed], 2, registers),
            361 => self.dispatch(number::PREADV, [plain[0], plain[1], plain[2], join(d, e), 0, 0]),
            362 => self.dispatch(number::PWRITEV, [plain[0], plain[1], plain[2], join(d, e), 0, 0]),
            363 => self.with_info_in(number::TGSIGQUEUEINFO, 3, plain),
            365 => self.messages32(number::RECVMSG, registers, self.patience::<u32>(e)?),
            374 => self.messages32(number::SENDMSG, registers, None),
            417 => self.messages32(number::RECVMSG, registers, self.patience::<u64>(e)?),
            421 => self.with_info_out(number::SIGTIMEDWAIT, &[Unsigned; 4], 1, registers),
            CACHE_FLUSH => {
                self.machine().invalidate(a.into(), b.checked_sub(a).ok_or(Errno(libc::EINVAL))?.into());
                Ok(0)
            }
            SET_TLS => {
                self.cpu.set_tpidrro(a.into());
                Ok(0)
            }
            GET_TLS => Ok(self.cpu.tpidrro()),
            _ => Err(Errno(libc::ENOSYS)),
        }
    }

    /// Makes a call that writes a `T` at the argument with an index, and has that converted unless the pointer is null.
    fn with_result<T: bytemuck::Pod, U: bytemuck::Pod>(
        &mut self,
        (number, parameters): (u32, &[Parameter]),
        index: usize,
        registers: Registers,
        convert: impl FnOnce(T) -> U,
    ) -> Outcome {
        let slot = self.slot(SPARE_SLOT)?;
        self.call_with(parameters, registers, |task, mut arguments| {
            let destination = std::mem::replace(&mut arguments[index], slot);
            let result = task.dispatch(number, arguments)?;
            task.write_unless_null(destination, &convert(task.read(slot)?))?;
            Ok(result)
        })
    }

    fn with_info_out(&mut self, number: u32, parameters: &[Parameter], index: usize, registers: Registers) -> Outcome {
        self.with_result((number, parameters), index, registers, narrow_info)
    }

    fn with_info_in(&mut self, number: u32, index: usize, mut arguments: [u64; 6]) -> Outcome {
        let slot = self.slot(SPARE_SLOT)?;
        self.write(slot, &widen_info(self.read(arguments[index])?))?;
        arguments[index] = slot;
        self.dispatch(number, arguments)
    }

    fn stat64(&mut self, number: u32, parameters: &[Parameter], index: usize, registers: Registers) -> Outcome {
        /// For each word of `stat64`, the word of AArch64's `stat` that it is. The last of those is zero.
        const WORDS: [usize; 26] =
            [0, 1, 31, 2, 4, 5, 6, 7, 8, 9, 31, 31, 12, 13, 14, 31, 16, 17, 18, 20, 22, 24, 26, 28, 2, 3];
        self.with_result((number, parameters), index, registers, |status: [u32; 32]| WORDS.map(|word| status[word]))
    }

    fn statfs64(&mut self, number: u32, file: u32, destination: u32) -> Outcome {
        /// For each word of `statfs64`, the word of the 64-bit `statfs` that it is.
        const WORDS: [usize; 21] = [0, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 22, 22, 22];
        let registers = [file, destination, 0, 0, 0, 0, 0];
        self.with_result((number, &[Unsigned; 2]), 1, registers, |status: [u32; 30]| WORDS.map(|word| status[word]))
    }

    /// Sizes are counted in pages, so that they fit.
    fn sysinfo(&mut self, destination: u32) -> Outcome {
        const PAGE_BYTES: u64 = 4096;
        let registers = [destination, 0, 0, 0, 0, 0, 0];
        self.with_result((number::SYSINFO, &[Unsigned]), 0, registers, |info: [u64; 14]| {
            let unit = u64::from(info[13] as u32);
            std::array::from_fn::<u32, 16, _>(|index| match index {
                4..10 => (info[index] * unit / PAGE_BYTES) as u32,
                0..4 | 10 => info[index] as u32,
                13 => PAGE_BYTES as u32,
                _ => 0,
            })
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
        self.call_with(&[Signed, Signed, third], registers, |task, arguments| task.dispatch(number::FCNTL, arguments))
    }

    fn futex32(&mut self, registers: Registers) -> Outcome {
        use libc::{FUTEX_CMD_MASK, FUTEX_LOCK_PI, FUTEX_LOCK_PI2, FUTEX_WAIT, FUTEX_WAIT_BITSET};
        let waits = matches!(
            registers[1] as c_int & FUTEX_CMD_MASK,
            FUTEX_WAIT | FUTEX_WAIT_BITSET | FUTEX_LOCK_PI | FUTEX_LOCK_PI2
        );
        let parameters = [Unsigned, Signed, Unsigned, if waits { In(TIME) } else { Unsigned }, Unsigned, Unsigned];
        self.call_with(&parameters, registers, |task, arguments| task.dispatch(number::FUTEX, arguments))
    }

    fn setsockopt32(&mut self, mut registers: Registers) -> Outcome {
        let value = match (registers[1] as c_int, registers[2] as c_int) {
            (libc::SOL_SOCKET, libc::SO_RCVTIMEO | libc::SO_SNDTIMEO) => In(TIME),
            (libc::SOL_SOCKET, libc::SO_ATTACH_FILTER | libc::SO_ATTACH_REUSEPORT_CBPF) => In("uu"),
            _ => Unsigned,
        };
        if value != Unsigned {
            registers[4] = registers[4].saturating_mul(2);
        }
        let parameters = [Signed, Signed, Signed, value, Signed];
        self.call_with(&parameters, registers, |task, arguments| task.dispatch(number::SETSOCKOPT, arguments))
    }

    /// The time at a pointer that may be null, with fields of some width.
    fn patience<Field: bytemuck::Pod + Into<u64>>(&self, address: u32) -> Outcome<Option<Duration>> {
        let time: Option<[Field; 2]> = self.read_unless_null(address.into())?;
        let length = |[seconds, nanoseconds]: [Field; 2]| {
            Duration::from_secs(seconds.into()).saturating_add(Duration::from_nanos((nanoseconds.into() as u32).into()))
        };
        Ok(time.map(length))
    }

    /// `sendmmsg` or `recvmmsg`, one message at a time. As in Linux, the time is looked at only after each.
    fn messages32(&mut self, number: u32, registers: Registers, patience: Option<Duration>) -> Outcome {
        const MAX_MESSAGES: u32 = 1024;
        const HEADER_BYTES: u32 = 28;
        const WAIT_FOR_ONE: u32 = libc::MSG_WAITFORONE as u32;
        let [socket, array, count, mut flags, ..] = registers;
        let start = Instant::now();
        let mut done = 0;
        while done < count.min(MAX_MESSAGES) {
            let header = array.wrapping_add(done * (HEADER_BYTES + 4));
            match self.message32(number, [socket, header, flags & !WAIT_FOR_ONE, 0, 0, 0, 0]) {
                Ok(length) => self.write(header.wrapping_add(HEADER_BYTES).into(), &(length as u32))?,
                Err(error) if done == 0 => return Err(error),
                Err(_) => break,
            }
            done += 1;
            if flags & WAIT_FOR_ONE != 0 {
                flags |= libc::MSG_DONTWAIT as u32;
            }
            if patience.is_some_and(|patience| start.elapsed() >= patience) {
                break;
            }
        }
        Ok(done.into())
    }

    fn message32(&mut self, number: u32, [socket, address, flags, ..]: Registers) -> Outcome {
        let mut narrow: [u32; 7] = self.read(address.into())?;
        let [.., control, room, _] = narrow;
        let room = if control == 0 { 0 } else { room.min(MAX_CONTROL_BYTES) };
        let slot = self.slot(SPARE_SLOT)?;
        let mut wide = narrow.map(u64::from);
        wide[4] = self.slot(CONTROL_SLOT)?;
        // A header grows by four bytes, and its padding by as many at most.
        wide[5] = if room == 0 { 0 } else { 2 * u64::from(room) };
        if number == number::SENDMSG {
            let mut bytes = vec![0; room as usize];
            self.machine().read(control.into(), &mut bytes)?;
            let widened = repack_control(&bytes, 4, 8);
            self.machine().write(wide[4], &widened)?;
            wide[5] = widened.len() as u64;
        }
        self.write(slot, &wide)?;
        let length = self.dispatch(number, [socket.into(), slot, flags.into(), 0, 0, 0])?;
        if number == number::SENDMSG {
            return Ok(length);
        }
        let [_, name_length, _, _, wide_control, control_length, mut flags]: [u64; 7] = self.read(slot)?;
        let mut bytes = vec![0; control_length as usize];
        self.machine().read(wide_control, &mut bytes)?;
        let mut narrowed = repack_control(&bytes, 8, 4);
        if narrowed.len() > room as usize {
            narrowed.clear();
            flags |= libc::MSG_CTRUNC as u64;
        }
        self.machine().write(control.into(), &narrowed)?;
        narrow[1] = name_length as u32;
        narrow[5] = narrowed.len() as u32;
        narrow[6] = flags as u32;
        self.write(address.into(), &narrow).map(|()| length)
    }
}
