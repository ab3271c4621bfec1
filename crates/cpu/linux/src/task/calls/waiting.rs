//! The calls that wait for descriptors or signals, each under a signal mask of its own.

use std::ffi::c_long;

use super::Argument::{Array, Int, Pointer};
use super::{Arguments, Task};
use crate::host::{self, Errno, MASK_BYTES, Outcome, address_of};

/// The most events that one call reports. The others wait for the next.
const MAX_EVENTS: u64 = 1024;

/// The host's `epoll_event` is packed: the kinds, and then the two halves of the user's data.
type HostEvent = [u32; 3];
/// The guest's has padding after the kinds.
type GuestEvent = [u32; 4];

impl Task {
    pub(super) fn rt_sigsuspend(&mut self, [mask, size, ..]: Arguments) -> Outcome {
        // SAFETY: the one pointer is to a mask, or null.
        self.with_temporary_mask(mask, size, |_, mask| unsafe { host::call(libc::SYS_rt_sigsuspend, &[mask, size]) })
    }

    pub(super) fn ppoll(&mut self, [descriptors, count, timeout, mask, size, _]: Arguments) -> Outcome {
        self.with_temporary_mask(mask, size, |task, mask| {
            let arguments = [descriptors, count, timeout, mask, size, 0];
            // SAFETY: the mask is the host's, and the other pointers are named.
            unsafe { task.forward(libc::SYS_ppoll, &[Array(8, 1), Int, Pointer], arguments) }
        })
    }

    pub(super) fn pselect6(&mut self, mut arguments: Arguments) -> Outcome {
        let [mask, size] = self.read_unless_null(arguments[5])?.unwrap_or([0u64; 2]);
        self.with_temporary_mask(mask, size, |task, mask| {
            let mut mask_and_size = [mask, MASK_BYTES];
            arguments[5] = address_of(&mut mask_and_size);
            // SAFETY: the kernel goes through a set from its start, so it stops at the guard. The last pointer is ours.
            unsafe { task.forward(libc::SYS_pselect6, &[Int, Pointer, Pointer, Pointer, Pointer], arguments) }
        })
    }

    pub(super) fn epoll_ctl(&self, [poller, operation, descriptor, event, ..]: Arguments) -> Outcome {
        let [kinds, _, low, high]: GuestEvent =
            if operation as i32 == libc::EPOLL_CTL_DEL { [0; 4] } else { self.read(event)? };
        let mut event: HostEvent = [kinds, low, high];
        // SAFETY: the one pointer is to an event.
        unsafe { host::call(libc::SYS_epoll_ctl, &[poller, operation, descriptor, address_of(&mut event)]) }
    }

    /// `epoll_pwait`, or `epoll_pwait2`, whose timeout is a pointer.
    pub(super) fn epoll_wait(
        &mut self,
        number: c_long,
        [poller, list, room, timeout, mask, size]: Arguments,
    ) -> Outcome {
        if room as i32 <= 0 {
            return Err(Errno(libc::EINVAL));
        }
        let room = u64::from(room as u32).min(MAX_EVENTS);
        let timeout = if number == libc::SYS_epoll_pwait2 { self.translate(timeout, 0)? } else { timeout };
        let mut events = vec![HostEvent::default(); room as usize];
        let count = self.with_temporary_mask(mask, size, |_, mask| {
            // SAFETY: the list has that much room, the mask is the host's, and the timeout is translated.
            unsafe { host::call(number, &[poller, address_of(&mut events[..]), room, timeout, mask, size]) }
        })?;
        let padded: Vec<GuestEvent> =
            events[..count as usize].iter().map(|&[kinds, low, high]| [kinds, 0, low, high]).collect();
        self.machine().write(list, bytemuck::cast_slice(&padded))?;
        Ok(count)
    }
}
