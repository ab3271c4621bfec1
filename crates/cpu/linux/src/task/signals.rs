//! The guest's signal actions, and the frames in which its handlers run.
//!
//! The host's kernel keeps the masks, apart from the signals of faults. The JIT needs those, so they are never blocked
//! on the host, and each task keeps their bits itself.

mod frame32;
mod frame64;

use std::ffi::c_int;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
pub use frame32::{narrow_info, widen_info};
use relume_arm::{FaultKind, Stop};

use super::{Task, lock};
use crate::host::{self, Action, Caught, Errno, FAULT_SIGNALS, MASK_BYTES, Outcome, SA_RESTORER};

const SIGNALS: usize = 64;
/// `MINSIGSTKSZ`
const MIN_STACK_BYTES: u64 = 5120;
const MIN_STACK_BYTES_IN_AARCH32: u64 = 2048;

/// By signal number. The first is not used.
type Actions = [Action; SIGNALS + 1];

/// `stack_t`
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct AlternateStack {
    start: u64,
    flags: c_int,
    padding: u32,
    size: u64,
}

impl AlternateStack {
    const DISABLED: Self = Self { start: 0, flags: libc::SS_DISABLE, padding: 0, size: 0 };

    fn contains(self, sp: u64) -> bool {
        sp > self.start && sp - self.start <= self.size
    }

    fn seen_from(self, sp: u64) -> Self {
        if self.contains(sp) { Self { flags: libc::SS_ONSTACK, ..self } } else { self }
    }
}

/// What goes into a handler's frame, apart from the registers.
#[derive(Clone, Copy)]
struct Delivery {
    action: Action,
    info: [c_int; 32],
    /// What was blocked before.
    mask: u64,
    fault_address: u64,
    stack: AlternateStack,
    /// The frame goes below this.
    top: u64,
}

impl Delivery {
    /// Where the program wants its handler to return to.
    fn restorer(&self) -> Option<u64> {
        if self.action.has(SA_RESTORER) { Some(self.action.restorer) } else { None }
    }
}

/// What a task knows of signals.
pub struct Signals {
    pub(super) actions: Arc<Mutex<Actions>>,
    alternate_stack: AlternateStack,
    /// The part of the mask that the host does not keep.
    blocked_faults: u64,
    /// Those of them that were sent while they were blocked.
    held: Vec<[c_int; 32]>,
    /// The mask of the call that a signal has just interrupted, if that had one of its own.
    temporary_mask: Option<u64>,
}

impl Signals {
    fn new(actions: Arc<Mutex<Actions>>, blocked_faults: u64) -> Self {
        Self {
            actions,
            alternate_stack: AlternateStack::DISABLED,
            blocked_faults,
            held: Vec::new(),
            temporary_mask: None,
        }
    }

    pub(super) fn for_thread(&self) -> Self {
        Self::new(self.actions.clone(), self.blocked_faults)
    }

    pub(super) fn for_process(&self) -> Self {
        let actions = *lock(&self.actions);
        Self { alternate_stack: self.alternate_stack, ..Self::new(Arc::new(actions.into()), self.blocked_faults) }
    }
}

fn faults_of(mask: u64) -> u64 {
    mask & !host::blockable(mask)
}

/// Gives what the guest inherits from this process.
pub fn take_over() -> Signals {
    let actions: Actions =
        std::array::from_fn(|signal| Action { handler: host::is_ignored(signal as c_int).into(), ..Action::default() });
    // The JIT passes on those of its signals that another process or the guest sent.
    for signal in FAULT_SIGNALS {
        _ = host::follow_action(signal, Action { handler: u64::MAX, ..Action::default() });
    }
    let mask = host::update_mask(libc::SIG_BLOCK, 0).unwrap_or(0);
    host::set_mask(mask);
    Signals::new(Arc::new(actions.into()), faults_of(mask))
}

fn follow(signal: c_int, action: Action) -> Outcome<()> {
    if FAULT_SIGNALS.contains(&signal) { Ok(()) } else { host::follow_action(signal, action) }
}

impl Task {
    pub fn rt_sigaction(&mut self, [signal, new, old, size, ..]: [u64; 6]) -> Outcome {
        let signal = signal as c_int;
        let new = self.read_unless_null::<Action>(new)?;
        if !(1..=SIGNALS as c_int).contains(&signal) || size != MASK_BYTES {
            return Err(Errno(libc::EINVAL));
        }
        let mut actions = lock(&self.signals.actions);
        let action = &mut actions[signal as usize];
        let previous = *action;
        if let Some(new) = new {
            follow(signal, new)?;
            *action = new;
            if new.is_handler() && matches!(signal, libc::SIGSEGV | libc::SIGBUS) {
                self.machine().engine().require_exact_faults()?;
            }
        }
        self.write_unless_null(old, &previous).map(|()| 0)
    }

    /// The host's C library claims a signal when its first thread starts, as the guest's has just done.
    pub fn reclaim_signals(&self) {
        const SIGSETXID: usize = 33;
        _ = follow(SIGSETXID as c_int, lock(&self.signals.actions)[SIGSETXID]);
    }

    /// `sigprocmask`, unless a signal waits. Gives the old mask.
    fn update_mask(&mut self, how: c_int, mask: u64) -> Outcome {
        let blocked = self.signals.blocked_faults;
        let previous = host::update_mask(how, mask)? | blocked;
        self.signals.blocked_faults = match how {
            libc::SIG_BLOCK => blocked | faults_of(mask),
            libc::SIG_UNBLOCK => blocked & !mask,
            _ => faults_of(mask),
        };
        Ok(previous)
    }

    /// Makes a call that waits under a mask of its own, if the guest gives one. The call is told the host's form of it.
    pub fn with_temporary_mask(
        &mut self,
        address: u64,
        size: u64,
        call: impl FnOnce(&Self, u64) -> Outcome,
    ) -> Outcome {
        let Some(mask) = self.read_unless_null::<u64>(address)? else { return call(self, 0) };
        if size != MASK_BYTES {
            return Err(Errno(libc::EINVAL));
        }
        let mut blockable = host::blockable(mask);
        let outcome = call(self, host::address_of(&mut blockable));
        if outcome == Err(Errno(libc::EINTR)) {
            self.signals.temporary_mask = Some(mask);
        }
        outcome
    }

    pub fn rt_sigprocmask(&mut self, [how, new, old, size, ..]: [u64; 6]) -> Outcome {
        if size != MASK_BYTES {
            return Err(Errno(libc::EINVAL));
        }
        let previous = match self.read_unless_null(new)? {
            Some(mask) => self.update_mask(how as c_int, mask)?,
            None => self.update_mask(libc::SIG_BLOCK, 0)?,
        };
        self.write_unless_null(old, &previous).map(|()| 0)
    }

    pub fn sigaltstack(&mut self, [new, old, ..]: [u64; 6]) -> Outcome {
        let previous = self.signals.alternate_stack.seen_from(self.cpu.sp());
        if let Some(new) = self.read_unless_null(new)? {
            self.set_alternate_stack(new)?;
        }
        self.write_unless_null(old, &previous).map(|()| 0)
    }

    fn set_alternate_stack(&mut self, new: AlternateStack) -> Outcome<()> {
        if self.signals.alternate_stack.contains(self.cpu.sp()) {
            return Err(Errno(libc::EPERM));
        }
        let least = if self.machine().is_aarch32() { MIN_STACK_BYTES_IN_AARCH32 } else { MIN_STACK_BYTES };
        self.signals.alternate_stack = match new.flags {
            libc::SS_DISABLE => AlternateStack::DISABLED,
            0 | libc::SS_ONSTACK if new.size < least => return Err(Errno(libc::ENOMEM)),
            0 | libc::SS_ONSTACK => AlternateStack { flags: 0, ..new },
            _ => return Err(Errno(libc::EINVAL)),
        };
        Ok(())
    }

    pub fn sigreturn(&mut self, has_info: bool) -> Outcome {
        let stack = if self.machine().is_aarch32() { self.pop_frame32(has_info) } else { self.pop_frame64() }?;
        // Linux keeps the present stack if this one cannot be set.
        _ = self.set_alternate_stack(stack);
        Ok(self.cpu.x()[0])
    }

    fn read_frame<Frame: Pod>(&self, address: u64) -> Frame {
        self.read(address).unwrap_or_else(|_| self.die(libc::SIGSEGV, "the signal frame is gone"))
    }

    fn die(&self, signal: c_int, cause: impl std::fmt::Display) -> ! {
        self.complain(cause);
        host::die_of(signal)
    }

    /// Delivers the signals that the host has caught for this thread, and those held that are no longer blocked.
    pub fn deliver_caught(&mut self) {
        while let Some(caught) = host::take_caught().or_else(|| self.release_held()) {
            self.deliver(caught);
        }
        self.signals.temporary_mask = None;
    }

    fn release_held(&mut self) -> Option<Caught> {
        let blocked = self.signals.blocked_faults;
        let index = self.signals.held.iter().position(|info| blocked & host::bit_of(info[0]) == 0)?;
        match host::update_mask(libc::SIG_BLOCK, u64::MAX) {
            Ok(mask) => Some(Caught { info: self.signals.held.remove(index), mask }),
            Err(_) => host::take_caught(),
        }
    }

    fn deliver(&mut self, caught: Caught) {
        let signal = caught.info[0];
        if self.signals.blocked_faults & host::bit_of(signal) != 0 {
            self.signals.held.retain(|info| info[0] != signal);
            self.signals.held.push(caught.info);
            return host::set_mask(caught.mask);
        }
        let action = lock(&self.signals.actions)[signal as usize];
        let is_harmless = matches!(signal, libc::SIGCHLD | libc::SIGURG | libc::SIGWINCH | libc::SIGCONT);
        match action.handler as usize {
            libc::SIG_DFL if !is_harmless => host::die_of(signal),
            libc::SIG_DFL | libc::SIG_IGN => host::set_mask(caught.mask),
            _ => self.enter_handler(action, caught, 0),
        }
    }

    /// The signal for something that the guest did wrong, with its code and its address.
    fn signal_for(&self, stop: Stop) -> (c_int, c_int, u64) {
        /// The undefined words that Linux takes for breakpoints, in A32 and in Thumb.
        const DEBUGGER_TRAPS: [u32; 3] = [0xe7f0_01f0, 0xde01, 0xf7f0_a000];
        const ILL_ILLOPC: c_int = 1;
        const SEGV_MAPERR: c_int = 1;
        const SEGV_ACCERR: c_int = 2;
        let fault = match stop {
            Stop::Fault(fault) => fault,
            Stop::Breakpoint(_) => return (libc::SIGTRAP, libc::TRAP_BRKPT, self.cpu.pc()),
            Stop::Undefined { word, .. } if self.machine().is_aarch32() && DEBUGGER_TRAPS.contains(&word) => {
                return (libc::SIGTRAP, libc::TRAP_BRKPT, self.cpu.pc());
            }
            _ => return (libc::SIGILL, ILL_ILLOPC, self.cpu.pc()),
        };
        let address = fault.address.unwrap_or(0);
        if fault.kind == FaultKind::Misaligned {
            (libc::SIGBUS, libc::BUS_ADRALN, address)
        } else if fault.is_beyond_file {
            (libc::SIGBUS, libc::BUS_ADRERR, address)
        } else if self.machine().mapping(address).is_some() {
            (libc::SIGSEGV, SEGV_ACCERR, address)
        } else {
            (libc::SIGSEGV, SEGV_MAPERR, address)
        }
    }

    /// Delivers the signal for something that the guest did wrong, or dies of it.
    pub fn deliver_exception(&mut self, stop: Stop) {
        let (signal, code, address) = self.signal_for(stop);
        // If another signal came first, the instruction fails again after its handler.
        let Ok(mask) = host::update_mask(libc::SIG_BLOCK, u64::MAX) else { return };
        let action = lock(&self.signals.actions)[signal as usize];
        if !action.is_handler() || (mask | self.signals.blocked_faults) & host::bit_of(signal) != 0 {
            self.die(signal, stop);
        }
        let mut info = [0; _];
        info[..6].copy_from_slice(&[signal, 0, code, 0, address as c_int, (address >> 32) as c_int]);
        self.enter_handler(action, Caught { info, mask }, address);
    }

    fn enter_handler(&mut self, action: Action, Caught { info, mask }: Caught, fault_address: u64) {
        let signal = info[0];
        let mask = mask | self.signals.blocked_faults;
        let stack = self.signals.alternate_stack;
        let sp = self.cpu.sp();
        let switches = action.has(libc::SA_ONSTACK) && stack.size > 0 && !stack.contains(sp);
        let top = if switches { stack.start.wrapping_add(stack.size) } else { sp };
        let delivery = Delivery { action, info, mask, fault_address, stack: stack.seen_from(sp), top };
        let pushed =
            if self.machine().is_aarch32() { self.push_frame32(&delivery) } else { self.push_frame64(&delivery) };
        if pushed.is_err() {
            self.die(libc::SIGSEGV, "the stack has no room for a signal frame");
        }
        if action.has(libc::SA_RESETHAND) {
            lock(&self.signals.actions)[signal as usize] = Action::default();
            _ = follow(signal, Action::default());
        }
        let itself = if action.has(libc::SA_NODEFER) { 0 } else { host::bit_of(signal) };
        let in_handler = self.signals.temporary_mask.take().unwrap_or(mask) | action.mask | itself;
        self.signals.blocked_faults = faults_of(in_handler);
        host::set_mask(in_handler);
    }
}
