//! The calls that start and end threads and processes, and that let threads wait for each other.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::mpsc;

use relume_arm::Cpu;

use super::Arguments;
use super::forwarded::Argument::{Int, Pointer};
use crate::host::{self, Errno, Outcome, address_of};
use crate::image;
use crate::task::{Task, lock};

const THREAD: c_int = libc::CLONE_VM | libc::CLONE_FS | libc::CLONE_FILES | libc::CLONE_SIGHAND | libc::CLONE_THREAD;
const OPTIONAL: c_int = libc::CLONE_SETTLS
    | libc::CLONE_PARENT_SETTID
    | libc::CLONE_CHILD_SETTID
    | libc::CLONE_CHILD_CLEARTID
    | libc::CLONE_SYSVSEM
    | libc::CLONE_DETACHED;
/// It runs as `fork`, which a program that keeps the rules for it cannot tell.
const VFORK: c_int = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
/// The most arguments, or variables, of `execve`.
const MAX_STRINGS: u64 = 1 << 18;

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
            libc::SIGCHLD | VFORK => self.fork(birth),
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
            self.cpu.set_tpidr(birth.thread_pointer);
        }
        self.cpu.x_mut()[0] = 0;
        self.clear_on_exit = birth.given(libc::CLONE_CHILD_CLEARTID, birth.child_id);
        _ = self.write_unless_null(birth.given(libc::CLONE_CHILD_SETTID, birth.child_id), &host::thread_id());
    }

    fn spawn(&self, birth: Birth, mask: u64) -> Outcome {
        let old = &self.cpu;
        let mut cpu = Cpu::new(self.machine())?;
        (*cpu.x_mut(), *cpu.v_mut()) = (*old.x(), *old.v());
        cpu.set_pc(old.pc());
        cpu.set_sp(old.sp());
        cpu.set_nzcv(old.nzcv());
        cpu.set_fpcr(old.fpcr());
        cpu.set_fpsr(old.fpsr());
        cpu.set_tpidr(old.tpidr());
        let mut child = Task::new(self.process.clone(), cpu);
        let (sender, receiver) = mpsc::channel();
        let spawned = std::thread::Builder::new().spawn(move || {
            child.become_child(birth);
            _ = child.write_unless_null(birth.given(libc::CLONE_PARENT_SETTID, birth.parent_id), &host::thread_id());
            child.reclaim_signals();
            _ = sender.send(host::thread_id());
            host::set_mask(mask);
            child.run()
        });
        spawned.ok().and_then(|_| receiver.recv().ok()).map(u64::from).ok_or(Errno(libc::EAGAIN))
    }

    fn fork(&mut self, birth: Birth) -> Outcome {
        let locks = (lock(&self.process.actions), lock(&self.process.heap));
        let child = self.machine().while_locked(host::fork)?;
        drop(locks);
        match child {
            0 => self.become_child(birth),
            _ => _ = self.write_unless_null(birth.given(libc::CLONE_PARENT_SETTID, birth.parent_id), &(child as u32)),
        }
        Ok(child)
    }

    pub(super) fn set_tid_address(&mut self, [address, ..]: Arguments) -> Outcome {
        self.clear_on_exit = address;
        Ok(host::thread_id().into())
    }

    pub(super) fn exit(&mut self, [status, ..]: Arguments) -> Outcome {
        host::update_mask(libc::SIG_BLOCK, u64::MAX)?;
        if self.write(self.clear_on_exit, &0u32).is_ok() {
            _ = self.futex([self.clear_on_exit, libc::FUTEX_WAKE as u64, 1, 0, 0, 0]);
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
            libc::PR_SET_PDEATHSIG => Int,
            _ => return Err(Errno(libc::EINVAL)),
        };
        // SAFETY: the pointer is named, where there is one.
        unsafe { self.forward(libc::SYS_prctl, &[Int, second], arguments) }
    }

    pub(super) fn uname(&self, arguments: Arguments) -> Outcome {
        // SAFETY: the pointer is named.
        unsafe { self.forward(libc::SYS_uname, &[Pointer], arguments) }?;
        self.write(arguments[0] + std::mem::offset_of!(libc::utsname, machine) as u64, b"aarch64\0").map(|()| 0)
    }

    fn read_strings(&self, list: u64) -> Outcome<Vec<CString>> {
        let mut strings = Vec::new();
        for index in 0..MAX_STRINGS {
            match self.read_unless_null(if list == 0 { 0 } else { list.wrapping_add(8 * index) })? {
                None | Some(0) => return Ok(strings),
                Some(address) => strings.push(self.read_string(address)?),
            }
        }
        Err(Errno(libc::E2BIG))
    }

    /// An AArch64 program runs under a new JIT. Any other is the host's to run.
    pub(super) fn execve(&self, [path, arguments, environment, ..]: Arguments) -> Outcome {
        let mut path = self.read_path(path)?;
        let mut arguments = self.read_strings(arguments)?;
        let environment = self.read_strings(environment)?;
        if image::is_guest_program(Path::new(OsStr::from_bytes(path.as_bytes()))) {
            // SAFETY: the path is a string.
            unsafe { host::call(libc::SYS_access, &[path.as_ptr() as u64, libc::X_OK as u64]) }?;
            let relaunch = self.process.relaunch.iter().filter_map(|word| CString::new(word.as_bytes()).ok());
            let mut given = arguments.into_iter();
            arguments = relaunch.chain([given.next().unwrap_or_default(), c"--".into(), path]).chain(given).collect();
            path = arguments[0].clone();
        }
        let list =
            |strings: &[CString]| strings.iter().map(|string| string.as_ptr() as u64).chain([0]).collect::<Vec<_>>();
        let mut lists = [list(&arguments), list(&environment)];
        let [argument_list, environment_list] = lists.each_mut().map(|list| address_of(&mut list[..]));
        // SAFETY: these are a string and two lists of strings that end in a null.
        unsafe { host::call(libc::SYS_execve, &[path.as_ptr() as u64, argument_list, environment_list]) }
    }
}
