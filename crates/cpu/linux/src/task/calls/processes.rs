//! The calls that start and end threads and processes, and that let threads wait for each other.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::Write;
use std::sync::{Arc, mpsc};

use relume_arm::Cpu;

use super::Argument::{Int, Pointer};
use super::{Arguments, Task};
use crate::host::{self, Errno, Outcome};
use crate::task::lock;

const THREAD: c_int = libc::CLONE_VM | libc::CLONE_FS | libc::CLONE_FILES | libc::CLONE_SIGHAND | libc::CLONE_THREAD;
const OPTIONAL: c_int = libc::CLONE_SETTLS
    | libc::CLONE_PARENT_SETTID
    | libc::CLONE_CHILD_SETTID
    | libc::CLONE_CHILD_CLEARTID
    | libc::CLONE_SYSVSEM
    | libc::CLONE_DETACHED;
const VFORK: c_int = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;

/// The arguments of `clone`.
#[derive(Clone, Copy)]
struct Birth {
    flags: c_int,
    stack: u64,
    parent_id: u64,
    thread_pointer: u64,
    child_id: u64,
}

impl Birth {
    fn given(self, flag: c_int, argument: u64) -> u64 {
        if self.flags & flag != 0 { argument } else { 0 }
    }
}

impl Task {
    pub(super) fn clone(&mut self, [flags, stack, parent_id, thread_pointer, child_id, _]: Arguments) -> Outcome {
        let birth = Birth { flags: flags as c_int, stack, parent_id, thread_pointer, child_id };
        // The child must not inherit a signal that was caught for the parent.
        let mask = host::update_mask(libc::SIG_BLOCK, u64::MAX)?;
        let child = match birth.flags & !OPTIONAL {
            THREAD => self.spawn(birth, mask),
            VFORK => self.vfork(birth, mask),
            libc::SIGCHLD => self.fork(birth),
            _ => Err(Errno(libc::EINVAL)),
        };
        host::set_mask(mask);
        child
    }

    fn become_child(&mut self, birth: Birth) {
        if birth.stack != 0 {
            self.cpu.set_sp(birth.stack);
        }
        if birth.flags & libc::CLONE_SETTLS != 0 {
            let set = if self.machine().is_aarch32() { Cpu::set_tpidrro } else { Cpu::set_tpidr };
            set(&mut self.cpu, birth.thread_pointer);
        }
        self.cpu.x_mut()[0] = 0;
        self.clear_on_exit = birth.given(libc::CLONE_CHILD_CLEARTID, birth.child_id);
        _ = self.write_unless_null(birth.given(libc::CLONE_CHILD_SETTID, birth.child_id), &host::thread_id());
    }

    /// Another thread with the same registers.
    fn copy_cpu(&self) -> Outcome<Cpu> {
        let mut cpu = Cpu::new(self.machine())?;
        cpu.restore(&self.cpu.save())?;
        Ok(cpu)
    }

    fn spawn(&self, birth: Birth, mask: u64) -> Outcome {
        self.machine().engine().expect_company()?;
        let mut child =
            Task::new(self.process.clone(), self.copy_cpu()?, self.signals.for_thread(), self.limits.clone());
        let (sender, receiver) = mpsc::channel();
        let spawned = std::thread::Builder::new().spawn(move || {
            child.become_child(birth);
            child.tell_parent(birth, host::thread_id());
            child.reclaim_signals();
            _ = sender.send(host::thread_id());
            host::set_mask(mask);
            let status = child.run();
            // After a `fork` it is the first thread of a process, whose status is its own.
            if host::is_first_thread() {
                host::exit_thread(status);
            }
        });
        spawned.map_err(|_| Errno(libc::EAGAIN))?;
        receiver.recv().map(u64::from).map_err(|_| Errno(libc::EAGAIN))
    }

    fn tell_parent(&self, birth: Birth, child: u32) {
        _ = self.write_unless_null(birth.given(libc::CLONE_PARENT_SETTID, birth.parent_id), &child);
    }

    /// The child runs in this memory, with this code, while this thread waits.
    fn vfork(&self, birth: Birth, mask: u64) -> Outcome {
        let limits = Arc::new((*lock(&self.limits)).into());
        let mut child = Task::new(self.process.clone(), self.copy_cpu()?, self.signals.for_process(), limits);
        host::vfork(|| {
            child.become_child(birth);
            child.tell_parent(birth, host::thread_id());
            host::set_mask(mask);
            child.run()
        })
    }

    fn fork(&mut self, birth: Birth) -> Outcome {
        let locks = (lock(&self.signals.actions), lock(&self.process.memory), lock(&self.limits));
        let forked = self.machine().engine().fork(host::fork);
        drop(locks);
        // Only a child fails so, when it gets no memory for code of its own.
        let child = forked.unwrap_or_else(|_| host::die_of(libc::SIGKILL))?;
        if child == 0 {
            self.signals = self.signals.for_process();
            self.become_child(birth);
        } else {
            self.tell_parent(birth, child as u32);
        }
        Ok(child)
    }

    pub(super) fn set_tid_address(&mut self, [address, ..]: Arguments) -> Outcome {
        self.clear_on_exit = address;
        Ok(host::thread_id().into())
    }

    /// Before the process ends or becomes another. A failure is no concern of the program's, but it is the user's.
    pub(super) fn save_cache(&self) {
        if let Err(error) = self.machine().save_cache() {
            _ = writeln!(std::io::stderr(), "{}: {error}", self.process.program.display());
        }
    }

    pub(super) fn exit_group(&self, [status, ..]: Arguments) -> Outcome {
        self.save_cache();
        host::exit_process(status as c_int)
    }

    pub(super) fn exit(&mut self, [status, ..]: Arguments) -> Outcome {
        host::update_mask(libc::SIG_BLOCK, u64::MAX)?;
        let cleared = self.write(self.clear_on_exit, &0u32);
        if cleared.is_ok() {
            _ = self.futex([self.clear_on_exit, libc::FUTEX_WAKE as u64, 1, 0, 0, 0]);
        }
        if host::is_first_thread() {
            self.save_cache();
        }
        self.status = Some(status as c_int);
        Ok(0)
    }

    pub(super) fn futex(&self, arguments: Arguments) -> Outcome {
        use libc::*;
        let (fourth, fifth) = match arguments[1] as c_int & FUTEX_CMD_MASK {
            FUTEX_WAKE | FUTEX_WAKE_BITSET | FUTEX_UNLOCK_PI | FUTEX_TRYLOCK_PI => (Int, Int),
            FUTEX_WAIT | FUTEX_WAIT_BITSET | FUTEX_LOCK_PI | FUTEX_LOCK_PI2 => (Pointer, Int),
            FUTEX_REQUEUE | FUTEX_CMP_REQUEUE | FUTEX_WAKE_OP => (Int, Pointer),
            _ => return Err(Errno(ENOSYS)),
        };
        // SAFETY: the pointers that each operation uses are named.
        unsafe { self.forward(SYS_futex, &[Pointer, Int, Int, fourth, fifth], arguments) }
    }

    pub(super) fn prctl(&self, arguments: Arguments) -> Outcome {
        let second = match arguments[0] as c_int {
            libc::PR_SET_NAME | libc::PR_GET_NAME | libc::PR_GET_PDEATHSIG => Pointer,
            libc::PR_SET_PDEATHSIG | libc::PR_GET_DUMPABLE | libc::PR_SET_DUMPABLE => Int,
            libc::PR_SET_NO_NEW_PRIVS | libc::PR_GET_NO_NEW_PRIVS | libc::PR_SET_CHILD_SUBREAPER => Int,
            libc::PR_SET_TIMERSLACK | libc::PR_GET_TIMERSLACK | libc::PR_CAPBSET_READ => Int,
            _ => return Err(Errno(libc::EINVAL)),
        };
        // SAFETY: the pointer is named, where there is one.
        unsafe { self.forward(libc::SYS_prctl, &[Int, second], arguments) }
    }

    pub(super) fn uname(&self, arguments: Arguments) -> Outcome {
        // SAFETY: the pointer is named.
        unsafe { self.forward(libc::SYS_uname, &[Pointer], arguments) }?;
        let name = if self.machine().is_aarch32() { b"armv8l\0\0" } else { b"aarch64\0" };
        self.write(arguments[0] + std::mem::offset_of!(libc::utsname, machine) as u64, name).map(|()| 0)
    }

    pub(super) fn prlimit64(&self, arguments @ [process, resource, new, old, ..]: Arguments) -> Outcome {
        let is_own = process as u32 == 0 || process as u32 == std::process::id();
        let new = self.read_unless_null(new)?;
        let exchanged = if is_own { lock(&self.limits).exchange(resource as u32, new) } else { None };
        let Some(previous) = exchanged.transpose()? else {
            // SAFETY: both pointers are named.
            return unsafe { self.forward(libc::SYS_prlimit64, &[Int, Int, Pointer, Pointer], arguments) };
        };
        let stack_limit = lock(&self.limits).stack();
        lock(&self.process.memory).grow_stack(stack_limit)?;
        self.write_unless_null(old, &previous).map(|()| 0)
    }
}
