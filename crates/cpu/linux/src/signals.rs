//! The guest's signal actions, and the frames in which its handlers run. The host's kernel keeps the masks.

use std::ffi::c_int;
use std::io::Write;
use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use relume_arm::{FaultKind, Stop};

use crate::host::{self, Action, Caught, Errno, FAULT_SIGNALS, MASK_BYTES, Outcome};
use crate::task::{Task, lock};

const SIGNALS: usize = 64;
const SA_RESTORER: c_int = 0x0400_0000;
const MIN_STACK_BYTES: u64 = 5120;
const FPSIMD_MAGIC: u32 = 0x4650_8001;

/// By signal number. The first is not used.
pub type Actions = [Action; SIGNALS + 1];

/// `stack_t`
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct AlternateStack {
    start: u64,
    flags: c_int,
    padding: u32,
    size: u64,
}

impl AlternateStack {
    pub const DISABLED: Self = Self { start: 0, flags: libc::SS_DISABLE, padding: 0, size: 0 };

    fn contains(self, sp: u64) -> bool {
        sp > self.start && sp - self.start <= self.size
    }

    fn seen_from(self, sp: u64) -> Self {
        if self.contains(sp) { Self { flags: libc::SS_ONSTACK, ..self } } else { self }
    }
}

/// The kernel's `rt_sigframe`, and the frame record that it puts above.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Frame {
    info: [c_int; 32],
    /// Here starts the `ucontext_t`.
    flags_and_link: [u64; 2],
    stack: AlternateStack,
    mask: [u64; 17],
    fault_address: u64,
    x: [u64; 31],
    sp: u64,
    pc: u64,
    pstate: u64,
    padding: u64,
    fpsimd_header: [u32; 2],
    fpsr: u32,
    fpcr: u32,
    v: [u128; 32],
    reserved: [u8; 3568],
    record: [u64; 2],
}

/// Undoes what Rust's runtime did to the signals, and gives the actions that the guest inherits.
pub fn take_over() -> Actions {
    _ = host::follow_action(libc::SIGPIPE, Action::default());
    let actions =
        std::array::from_fn(|signal| Action { handler: host::is_ignored(signal as c_int).into(), ..Action::default() });
    // The JIT passes on those of its signals that another process or the guest sent.
    for signal in FAULT_SIGNALS {
        _ = host::follow_action(signal, Action { handler: u64::MAX, ..Action::default() });
    }
    _ = host::update_mask(libc::SIG_BLOCK, 0).map(host::set_mask);
    actions
}

fn follow(signal: c_int, action: Action) -> Outcome<()> {
    if FAULT_SIGNALS.contains(&signal) { Ok(()) } else { host::follow_action(signal, action) }
}

impl Task {
    pub fn rt_sigaction(&mut self, [signal, new, old, size, ..]: [u64; 6]) -> Outcome {
        let signal = signal as c_int;
        let new = self.read_unless_null::<Action>(new)?;
        let mut actions = lock(&self.process.actions);
        let action = actions
            .get_mut(signal as usize)
            .filter(|_| signal != 0 && size == MASK_BYTES)
            .ok_or(Errno(libc::EINVAL))?;
        let previous = *action;
        if let Some(new) = new {
            follow(signal, new)?;
            *action = new;
            if new.is_handler() && matches!(signal, libc::SIGSEGV | libc::SIGBUS) {
                self.machine().require_exact_faults();
            }
        }
        self.write_unless_null(old, &previous).map(|()| 0)
    }

    /// The host's C library claims a signal when its first thread starts, as the guest's has just done.
    pub fn reclaim_signals(&self) {
        const SIGSETXID: usize = 33;
        _ = follow(SIGSETXID as c_int, lock(&self.process.actions)[SIGSETXID]);
    }

    pub fn rt_sigprocmask(&mut self, [how, new, old, size, ..]: [u64; 6]) -> Outcome {
        let previous = match self.read_unless_null(new)? {
            _ if size != MASK_BYTES => return Err(Errno(libc::EINVAL)),
            Some(mask) => host::update_mask(how as c_int, mask)?,
            None => host::update_mask(libc::SIG_BLOCK, 0)?,
        };
        self.write_unless_null(old, &previous).map(|()| 0)
    }

    pub fn sigaltstack(&mut self, [new, old, ..]: [u64; 6]) -> Outcome {
        let previous = self.alternate_stack.seen_from(self.cpu.sp());
        self.alternate_stack = match self.read_unless_null::<AlternateStack>(new)? {
            None => self.alternate_stack,
            Some(_) if previous.flags == libc::SS_ONSTACK => return Err(Errno(libc::EPERM)),
            Some(new) if new.flags == libc::SS_DISABLE => AlternateStack::DISABLED,
            Some(new) if new.flags & !libc::SS_ONSTACK != 0 => return Err(Errno(libc::EINVAL)),
            Some(new) if new.size < MIN_STACK_BYTES => return Err(Errno(libc::ENOMEM)),
            Some(new) => AlternateStack { flags: 0, ..new },
        };
        self.write_unless_null(old, &previous).map(|()| 0)
    }

    pub fn rt_sigreturn(&mut self) -> Outcome {
        let Ok(frame) = self.read::<Frame>(self.cpu.sp()) else { self.die(libc::SIGSEGV, "the signal frame is gone") };
        host::update_mask(libc::SIG_SETMASK, frame.mask[0])?;
        (*self.cpu.x_mut(), *self.cpu.v_mut()) = (frame.x, frame.v);
        self.cpu.set_sp(frame.sp);
        self.cpu.set_pc(frame.pc);
        self.cpu.set_nzcv(frame.pstate as u32);
        self.cpu.set_fpsr(frame.fpsr);
        self.cpu.set_fpcr(frame.fpcr);
        Ok(frame.x[0])
    }

    fn die(&self, signal: c_int, cause: impl std::fmt::Display) -> ! {
        _ = writeln!(std::io::stderr(), "{}: pc {:#x}: {cause}", self.process.program.display(), self.cpu.pc());
        host::die_of(signal)
    }

    /// Delivers the signals that the host has caught for this thread.
    pub fn deliver_caught(&mut self) {
        while let Some(caught) = host::take_caught() {
            let signal = caught.info[0];
            let action = lock(&self.process.actions)[signal as usize];
            let is_harmless = matches!(signal, libc::SIGCHLD | libc::SIGURG | libc::SIGWINCH | libc::SIGCONT);
            match action.handler as usize {
                libc::SIG_DFL if !is_harmless => host::die_of(signal),
                libc::SIG_DFL | libc::SIG_IGN => host::set_mask(caught.mask),
                _ => self.enter_handler(action, caught, 0),
            }
        }
    }

    /// Delivers the signal for something that the guest did wrong, or dies of it.
    pub fn deliver_exception(&mut self, stop: Stop) {
        /// `ILL_ILLOPC`, `TRAP_BRKPT`, `BUS_ADRALN` and `SEGV_MAPERR`.
        const FIRST_CODE: c_int = 1;
        const SEGV_ACCERR: c_int = 2;
        let (signal, address) = match stop {
            Stop::Fault(fault) if fault.kind == FaultKind::Misaligned => (libc::SIGBUS, fault.address.unwrap_or(0)),
            Stop::Fault(fault) => (libc::SIGSEGV, fault.address.unwrap_or(0)),
            Stop::Breakpoint(_) => (libc::SIGTRAP, self.cpu.pc()),
            _ => (libc::SIGILL, self.cpu.pc()),
        };
        // If another signal came first, the instruction fails again after its handler.
        let Ok(mask) = host::update_mask(libc::SIG_BLOCK, u64::MAX) else { return };
        let action = lock(&self.process.actions)[signal as usize];
        if !action.is_handler() || mask & host::bit_of(signal) != 0 {
            self.die(signal, stop);
        }
        let is_denied = signal == libc::SIGSEGV && self.machine().mapping(address).is_some();
        let mut info = [0; _];
        info[..6].copy_from_slice(&[
            signal,
            0,
            if is_denied { SEGV_ACCERR } else { FIRST_CODE },
            0,
            address as _,
            (address >> 32) as _,
        ]);
        self.enter_handler(action, Caught { info, mask }, address);
    }

    fn enter_handler(&mut self, action: Action, Caught { info, mask }: Caught, fault_address: u64) {
        let signal = info[0];
        let stack = self.alternate_stack;
        let sp = self.cpu.sp();
        let switches = action.has(libc::SA_ONSTACK) && stack.size > 0 && !stack.contains(sp);
        let top = if switches { stack.start.wrapping_add(stack.size) } else { sp };
        let address = top.wrapping_sub(size_of::<Frame>() as u64) & !(align_of::<Frame>() as u64 - 1);
        if self.write(address, &Frame { info, fault_address, ..self.frame(mask) }).is_err() {
            self.die(libc::SIGSEGV, "the stack has no room for a signal frame");
        }
        let x = self.cpu.x_mut();
        x[..3].copy_from_slice(&[signal as u64, address, address + offset_of!(Frame, flags_and_link) as u64]);
        x[29] = address + offset_of!(Frame, record) as u64;
        x[30] = if action.has(SA_RESTORER) { action.restorer } else { self.process.layout.signal_return };
        self.cpu.set_sp(address);
        self.cpu.set_pc(action.handler);
        if action.has(libc::SA_RESETHAND) {
            lock(&self.process.actions)[signal as usize] = Action::default();
            _ = follow(signal, Action::default());
        }
        host::set_mask(mask | action.mask | if action.has(libc::SA_NODEFER) { 0 } else { host::bit_of(signal) });
    }

    fn frame(&self, mask: u64) -> Frame {
        let cpu = &self.cpu;
        Frame {
            stack: self.alternate_stack.seen_from(cpu.sp()),
            mask: std::array::from_fn(|word| if word == 0 { mask } else { 0 }),
            x: *cpu.x(),
            sp: cpu.sp(),
            pc: cpu.pc(),
            pstate: cpu.nzcv().into(),
            fpsimd_header: [FPSIMD_MAGIC, (offset_of!(Frame, reserved) - offset_of!(Frame, fpsimd_header)) as u32],
            fpsr: cpu.fpsr(),
            fpcr: cpu.fpcr(),
            v: *cpu.v(),
            record: [cpu.x()[29], cpu.x()[30]],
            ..Frame::zeroed()
        }
    }
}
