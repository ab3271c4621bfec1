//! The options and messages of a 32-bit program's sockets, which hold pointers, lengths and times.

use std::ffi::c_int;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};

use super::numbers::wide;
use super::table::Parameter::{In, Signed, Unsigned};
use super::table::TIME;
use super::{CONTROL_SLOT, Registers, SCRATCH_BYTES, SLOT_BYTES, SPARE_SLOT, Task, shape};
use crate::host::Outcome;
use crate::task::calls::sockets::Message;

/// Their 64-bit form is at most twice as long, and has the rest of the scratch pages.
const MAX_CONTROL_BYTES: u32 = (SCRATCH_BYTES - CONTROL_SLOT as u64 * SLOT_BYTES) as u32 / 2;

/// The 32-bit `struct msghdr`
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Message32 {
    name: u32,
    name_length: u32,
    buffers: u32,
    buffer_count: u32,
    control: u32,
    control_length: u32,
    flags: u32,
}

impl Message32 {
    fn control_room(self) -> u32 {
        if self.control == 0 { 0 } else { self.control_length.min(MAX_CONTROL_BYTES) }
    }

    /// The list of buffers stays as it is, since the 64-bit call reads it in the program's own width.
    fn widened(self, control: u64, control_length: u64) -> Message {
        Message {
            name: self.name.into(),
            name_length: self.name_length.into(),
            buffers: self.buffers.into(),
            buffer_count: self.buffer_count.into(),
            control,
            control_length,
            flags: self.flags.into(),
        }
    }
}

/// A `cmsghdr` with its data.
struct Control {
    level_and_type: [c_int; 2],
    data: Vec<u8>,
}

impl Control {
    /// Splits control messages whose length field and alignment have so many bytes. It stops at a malformed one.
    fn parse_all(mut bytes: &[u8], word_bytes: usize) -> Vec<Self> {
        let mut all = Vec::new();
        while let Some(&length) = bytes.first_chunk() {
            let length = u32::from_le_bytes(length) as usize;
            let body = bytes.get(word_bytes..length).unwrap_or_default();
            let Some((header, data)) = body.split_first_chunk::<8>() else { break };
            all.push(Self { level_and_type: bytemuck::cast(*header), data: data.to_vec() });
            bytes = bytes.get(length.next_multiple_of(word_bytes)..).unwrap_or_default();
        }
        all
    }

    /// The reverse.
    fn join_all(all: impl IntoIterator<Item = Self>, word_bytes: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for Self { level_and_type, data } in all {
            let length = word_bytes + size_of_val(&level_and_type) + data.len();
            bytes.extend(&length.to_le_bytes()[..word_bytes]);
            bytes.extend(bytemuck::bytes_of(&level_and_type));
            bytes.extend(data);
            bytes.resize(bytes.len().next_multiple_of(word_bytes), 0);
        }
        bytes
    }

    /// The older kinds of time stamp are made of `long`s.
    fn narrowed(self) -> Self {
        use libc::{SCM_TIMESTAMP, SCM_TIMESTAMPING, SCM_TIMESTAMPNS, SOL_SOCKET};
        if !matches!(self.level_and_type, [SOL_SOCKET, SCM_TIMESTAMP | SCM_TIMESTAMPNS | SCM_TIMESTAMPING]) {
            return self;
        }
        let longs = "l".repeat(self.data.len() / size_of::<u64>());
        Self { data: shape::narrow(&longs, &self.data), ..self }
    }
}

/// Whether an option is one whose value is a `timeval` of `long`s.
fn is_timeout(level: u32, name: u32) -> bool {
    level as c_int == libc::SOL_SOCKET && matches!(name as c_int, libc::SO_RCVTIMEO | libc::SO_SNDTIMEO)
}

impl Task {
    pub(super) fn setsockopt32(&mut self, [socket, level, name, value, length, ..]: Registers) -> Outcome {
        /// `sock_fprog`
        const FILTER: &str = "uu";
        let parameter = match (level as c_int, name as c_int) {
            _ if is_timeout(level, name) => In(TIME),
            (libc::SOL_SOCKET, libc::SO_ATTACH_FILTER | libc::SO_ATTACH_REUSEPORT_CBPF) => In(FILTER),
            _ => Unsigned,
        };
        // Both of those structures double in size.
        let length = if parameter == Unsigned { length } else { length.saturating_mul(2) };
        let registers = [socket, level, name, value, length, 0, 0];
        self.call_as(wide::SETSOCKOPT, &[Signed, Signed, Signed, parameter, Signed], registers)
    }

    pub(super) fn getsockopt32(&mut self, registers @ [socket, level, name, value, length, ..]: Registers) -> Outcome {
        if !is_timeout(level, name) {
            return self.call_as(wide::GETSOCKOPT, &[Signed, Signed, Signed, Unsigned, Unsigned], registers);
        }
        let wide_value = self.slot(0)?;
        let wide_length = self.slot(1)?;
        self.write(wide_length, &(size_of::<libc::timeval>() as u32))?;
        self.dispatch(wide::GETSOCKOPT, [socket.into(), level.into(), name.into(), wide_value, wide_length, 0])?;

        let mut time = shape::narrow(TIME, &self.read::<[u8; size_of::<libc::timeval>()]>(wide_value)?);
        let room: u32 = self.read(length.into())?;
        time.truncate(room as usize);
        self.machine().write(value.into(), &time)?;
        self.write(length.into(), &(time.len() as u32))?;
        Ok(0)
    }

    fn read_control(&self, address: u64, length: u64, word_bytes: usize) -> Outcome<Vec<Control>> {
        let mut bytes = vec![0; length as usize];
        self.machine().read(address, &mut bytes)?;
        Ok(Control::parse_all(&bytes, word_bytes))
    }

    pub(super) fn sendmsg32(&mut self, [socket, address, flags, ..]: Registers) -> Outcome {
        let message: Message32 = self.read(address.into())?;
        let control = self.read_control(message.control.into(), message.control_room().into(), size_of::<u32>())?;
        let control = Control::join_all(control, size_of::<u64>());

        let wide_control = self.slot(CONTROL_SLOT)?;
        let wide_message = self.slot(SPARE_SLOT)?;
        self.machine().write(wide_control, &control)?;
        self.write(wide_message, &message.widened(wide_control, control.len() as u64))?;
        self.dispatch(wide::SENDMSG, [socket.into(), wide_message, flags.into(), 0, 0, 0])
    }

    pub(super) fn recvmsg32(&mut self, [socket, address, flags, ..]: Registers) -> Outcome {
        let mut message: Message32 = self.read(address.into())?;
        let room = message.control_room();
        let wide_control = self.slot(CONTROL_SLOT)?;
        let wide_message = self.slot(SPARE_SLOT)?;
        self.write(wide_message, &message.widened(wide_control, 2 * u64::from(room)))?;
        let length = self.dispatch(wide::RECVMSG, [socket.into(), wide_message, flags.into(), 0, 0, 0])?;

        let received: Message = self.read(wide_message)?;
        message.name_length = received.name_length as u32;
        message.flags = received.flags as u32;
        let control = self.read_control(wide_control, received.control_length, size_of::<u64>())?;
        let mut control = Control::join_all(control.into_iter().map(Control::narrowed), size_of::<u32>());
        if control.len() > room as usize {
            control.clear();
            message.flags |= libc::MSG_CTRUNC as u32;
        }
        message.control_length = control.len() as u32;
        self.machine().write(message.control.into(), &control)?;
        self.write(address.into(), &message)?;
        Ok(length)
    }

    pub(super) fn sendmmsg32(&mut self, registers: Registers) -> Outcome {
        self.each_message(Self::sendmsg32, registers, None)
    }

    /// `Field` is the type of both parts of the timeout.
    pub(super) fn recvmmsg32<Field: Pod + Into<u64>>(&mut self, registers: Registers) -> Outcome {
        let timeout: Option<[Field; 2]> = self.read_unless_null(registers[4].into())?;
        let timeout = timeout.map(|[seconds, nanoseconds]| {
            let without_padding = nanoseconds.into() as u32;
            Duration::from_secs(seconds.into()).saturating_add(Duration::from_nanos(without_padding.into()))
        });
        self.each_message(Self::recvmsg32, registers, timeout)
    }

    /// Sends or receives a list of `mmsghdr`s. As in Linux, the time is looked at only after each.
    fn each_message(
        &mut self,
        transfer: fn(&mut Self, Registers) -> Outcome,
        [socket, list, count, mut flags, ..]: Registers,
        timeout: Option<Duration>,
    ) -> Outcome {
        const LENGTH_OFFSET: u32 = size_of::<Message32>() as u32;
        const ENTRY_BYTES: u32 = LENGTH_OFFSET + size_of::<u32>() as u32;
        const WAIT_FOR_ONE: u32 = libc::MSG_WAITFORONE as u32;
        let start = Instant::now();
        let mut done = 0;
        while done < count.min(libc::UIO_MAXIOV as u32) {
            let entry = list.wrapping_add(done * ENTRY_BYTES);
            match transfer(self, [socket, entry, flags & !WAIT_FOR_ONE, 0, 0, 0, 0]) {
                Ok(length) => self.write(entry.wrapping_add(LENGTH_OFFSET).into(), &(length as u32))?,
                Err(error) if done == 0 => return Err(error),
                Err(_) => break,
            }
            done += 1;
            if flags & WAIT_FOR_ONE != 0 {
                flags |= libc::MSG_DONTWAIT as u32;
            }
            if timeout.is_some_and(|timeout| start.elapsed() >= timeout) {
                break;
            }
        }
        Ok(done.into())
    }
}
