//! The calls on sockets whose structures hold pointers. The layouts are the same on both machines.

use std::ffi::{c_int, c_long};

use bytemuck::{Pod, Zeroable};

use super::Argument::{Array, Int, Pointer};
use super::{Arguments, Task};
use crate::host::{self, Errno, Outcome, address_of};

/// `struct msghdr`
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Message {
    pub name: u64,
    pub name_length: u64,
    pub buffers: u64,
    pub buffer_count: u64,
    pub control: u64,
    pub control_length: u64,
    pub flags: u64,
}

impl Message {
    /// The same with what the kernel has told in the host's copy.
    fn updated(self, host: Message) -> Self {
        Self { name_length: host.name_length, control_length: host.control_length, flags: host.flags, ..self }
    }
}

/// `struct mmsghdr`
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CountedMessage {
    message: Message,
    length: u64,
}

impl Task {
    /// The host's copy, and the list of buffers that it points to.
    fn translate_message(&self, guest: Message) -> Outcome<(Message, Vec<[u64; 2]>)> {
        if guest.buffer_count > libc::UIO_MAXIOV as u64 {
            return Err(Errno(libc::EMSGSIZE));
        }
        let mut buffers = self.translate_buffers(guest.buffers, guest.buffer_count)?;
        let host = Message {
            name: self.translate(guest.name, 0)?,
            buffers: address_of(&mut buffers[..]),
            control: self.translate(guest.control, guest.control_length)?,
            ..guest
        };
        Ok((host, buffers))
    }

    /// `sendmsg` and `recvmsg`.
    pub(super) fn message(&self, number: c_long, socket: u64, address: u64, flags: u64) -> Outcome {
        let guest: Message = self.read(address)?;
        let (mut message, _buffers) = self.translate_message(guest)?;
        // SAFETY: the message names guest memory, and the list, which is alive.
        let length = unsafe { host::call(number, &[socket, address_of(&mut message), flags]) }?;
        if number == libc::SYS_recvmsg {
            self.write(address, &guest.updated(message))?;
        }
        Ok(length)
    }

    /// `sendmmsg` and `recvmmsg`.
    pub(super) fn messages(&self, number: c_long, [socket, address, count, flags, timeout, _]: Arguments) -> Outcome {
        let count = (count as u32).min(libc::UIO_MAXIOV as u32);
        let timeout = if number == libc::SYS_recvmmsg { self.translate(timeout, 0)? } else { 0 };
        let mut guests = vec![CountedMessage::zeroed(); count as usize];
        self.machine().read(address, bytemuck::cast_slice_mut(&mut guests))?;
        let mut hosts = guests.clone();
        let mut lists = Vec::new();
        for host in &mut hosts {
            let (message, buffers) = self.translate_message(host.message)?;
            host.message = message;
            lists.push(buffers);
        }
        // SAFETY: the messages name guest memory, and the lists, which are alive.
        let done = unsafe { host::call(number, &[socket, address_of(&mut hosts[..]), count.into(), flags, timeout]) }?;
        guests.truncate(done as usize);
        for (guest, host) in guests.iter_mut().zip(hosts) {
            *guest = CountedMessage { message: guest.message.updated(host.message), length: host.length };
        }
        self.machine().write(address, bytemuck::cast_slice(&guests))?;
        Ok(done)
    }

    pub(super) fn setsockopt(&self, arguments @ [socket, level, name, value, length, _]: Arguments) -> Outcome {
        let is_filter = matches!(name as c_int, libc::SO_ATTACH_FILTER | libc::SO_ATTACH_REUSEPORT_CBPF);
        if level as c_int != libc::SOL_SOCKET || !is_filter {
            // SAFETY: the pointer is named.
            return unsafe { self.forward(libc::SYS_setsockopt, &[Int, Int, Int, Array(1, 4)], arguments) };
        }
        let [count, instructions]: [u64; 2] = self.read(value)?;
        let mut filter = [count, self.translate(instructions, 8 * u64::from(count as u16))?];
        // SAFETY: the filter names guest memory, and the kernel refuses any other length than its own.
        unsafe { host::call(libc::SYS_setsockopt, &[socket, level, name, address_of(&mut filter), length]) }
    }

    pub(super) fn getsockopt(&self, arguments @ [_, level, name, ..]: Arguments) -> Outcome {
        // This one would map pages at a host address of the guest's choice.
        if level as c_int == libc::IPPROTO_TCP && name as c_int == libc::TCP_ZEROCOPY_RECEIVE {
            return Err(Errno(libc::ENOPROTOOPT));
        }
        // SAFETY: the kernel writes the value from its start, so it stops at the guard.
        unsafe { self.forward(libc::SYS_getsockopt, &[Int, Int, Int, Pointer, Pointer], arguments) }
    }
}
