//! The handler that catches the guest's signals, and the host's actions and masks.
//!
//! The handler only notes a signal, interrupts the guest, and blocks all others until the task has delivered it.
//! A system call must not start after that, or it might wait forever. So [`call`] tests for a noted signal, and
//! the handler sends a thread that is between the test and the call back to the test. `SA_RESTART` leaves a thread
//! in just that place, so the guest's handler runs before a call is restarted, as it should.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use relume_arm::Interrupter;

use super::{HAS_CAUGHT, Outcome, address_of, call, call_now, call_unless, exit_process};

/// The signals that the JIT needs for itself. They are never blocked, and keep its handler.
pub const FAULT_SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];
pub const MASK_BYTES: u64 = 8;
pub const SA_RESTORER: c_int = 0x0400_0000;
/// The length of the test and the call in `call_unless`.
const WINDOW_BYTES: usize = 7;

/// The kernel's `struct sigaction`, which is the same for host and guest.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Action {
    pub handler: u64,
    pub flags: u64,
    pub restorer: u64,
    pub mask: u64,
}

impl Action {
    pub fn has(self, flag: c_int) -> bool {
        self.flags & u64::from(flag as u32) != 0
    }

    pub fn is_handler(self) -> bool {
        self.handler > libc::SIG_IGN as u64
    }
}

/// A signal that waits for its delivery.
#[derive(Clone, Copy)]
pub struct Caught {
    /// A `siginfo_t`, which starts with the number.
    pub info: [c_int; 32],
    /// What was blocked before.
    pub mask: u64,
}

thread_local! {
    static CAUGHT: Cell<Option<Caught>> = const { Cell::new(None) };
    static INTERRUPTER: Cell<*const Interrupter> = const { Cell::new(ptr::null()) };
}

pub fn bit_of(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// A mask without the signals that the JIT needs.
pub fn blockable(mask: u64) -> u64 {
    FAULT_SIGNALS.iter().fold(mask, |mask, &signal| mask & !bit_of(signal))
}

extern "C" fn catch(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both to a handler with `SA_SIGINFO`. The interrupter is set only while it is alive.
    unsafe {
        if FAULT_SIGNALS.contains(&signal) && (*info).si_code > 0 {
            // The fault is the host's own, and ends the process when its instruction runs again.
            _ = exchange_action(signal, Some(Action::default()));
            return;
        }
        let context = &mut *context.cast::<libc::ucontext_t>();
        let mask = (&raw mut context.uc_sigmask).cast::<u64>().replace(blockable(u64::MAX));
        CAUGHT.set(Some(Caught { info: info.cast::<[c_int; 32]>().read(), mask }));
        HAS_CAUGHT.with(|flag| flag.store(true, SeqCst));
        if let Some(interrupter) = INTERRUPTER.get().as_ref() {
            interrupter.interrupt();
        }
        let instruction = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
        let test = call_unless as *const () as usize;
        if (*instruction as usize).wrapping_sub(test) < WINDOW_BYTES {
            *instruction = test as i64;
        }
    }
}

// SAFETY: the kernel returns to it from a handler, with the signal frame on the stack.
#[unsafe(naked)]
unsafe extern "sysv64" fn restore() {
    naked_asm!("mov eax, {number}; syscall", number = const libc::SYS_rt_sigreturn)
}

/// Lets signals interrupt a guest thread while it runs on this one.
pub fn catching_for<T>(interrupter: &Interrupter, run: impl FnOnce() -> T) -> T {
    struct Reset;
    impl Drop for Reset {
        fn drop(&mut self) {
            INTERRUPTER.set(ptr::null());
        }
    }
    let _reset = Reset;
    INTERRUPTER.set(interrupter);
    run()
}

/// All signals stay blocked until the caller sets a mask.
pub fn take_caught() -> Option<Caught> {
    let has_caught = HAS_CAUGHT.with(|flag| flag.swap(false, SeqCst));
    if has_caught { CAUGHT.take() } else { None }
}

/// Runs something that lends this thread's variables to a child process, and then takes them back.
pub(super) fn lending_thread<T>(action: impl FnOnce() -> T) -> T {
    let interrupter = INTERRUPTER.get();
    let result = action();
    INTERRUPTER.set(interrupter);
    take_caught();
    result
}

fn exchange_action(signal: c_int, mut new: Option<Action>) -> Outcome<Action> {
    let mut old = Action::default();
    let arguments = [signal as u64, new.as_mut().map_or(0, address_of), address_of(&mut old), MASK_BYTES];
    // SAFETY: both are actions, and the callers' handlers are valid.
    unsafe { call_now(libc::SYS_rt_sigaction, &arguments) }.map(|_| old)
}

pub fn is_ignored(signal: c_int) -> bool {
    exchange_action(signal, None).is_ok_and(|action| action.handler == libc::SIG_IGN as u64)
}

/// Makes the host catch a signal if the guest's action is a handler, and else do what the action says.
pub fn follow_action(signal: c_int, guest: Action) -> Outcome<()> {
    let shared_flags = (libc::SA_RESTART | libc::SA_NOCLDSTOP | libc::SA_NOCLDWAIT) as u64;
    let action = Action {
        handler: if guest.is_handler() { catch as *const () as u64 } else { guest.handler },
        flags: guest.flags & shared_flags | (libc::SA_SIGINFO | SA_RESTORER) as u64,
        restorer: restore as *const () as u64,
        mask: blockable(u64::MAX),
    };
    exchange_action(signal, Some(action)).map(drop)
}

fn change_mask(how: c_int, mut mask: u64, is_urgent: bool) -> Outcome {
    let mut old = 0;
    let arguments = [how as u64, address_of(&mut mask), address_of(&mut old), MASK_BYTES];
    let number = libc::SYS_rt_sigprocmask;
    // SAFETY: both are masks.
    unsafe { if is_urgent { call_now(number, &arguments) } else { call(number, &arguments) } }?;
    Ok(old)
}

/// `sigprocmask`, unless a signal waits. Gives the old mask.
pub fn update_mask(how: c_int, mask: u64) -> Outcome {
    change_mask(how, blockable(mask), false)
}

/// Ends a time in which all signals were blocked.
pub fn set_mask(mask: u64) {
    _ = change_mask(libc::SIG_SETMASK, blockable(mask), true);
}

/// Ends the process as a signal does by default. A core file would be the JIT's and not the guest's, so there is none.
pub fn die_of(signal: c_int) -> ! {
    _ = follow_action(signal, Action::default());
    set_mask(!bit_of(signal));
    // SAFETY: these take no pointers.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::raise(signal);
    }
    exit_process(128 + signal)
}
