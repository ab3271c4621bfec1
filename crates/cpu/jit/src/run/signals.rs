//! Turns the host's faults in guest accesses into guest faults, and passes on all others.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use super::thread::{self, HostFault};
use crate::memory::guarded;

const SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];

static PREVIOUS: OnceLock<[libc::sigaction; 3]> = OnceLock::new();

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Installs the handlers, once for the process.
pub fn install() {
    static INSTALLED: Once = Once::new();
    // SAFETY: zeros are a valid `sigaction`, the signals exist, and the handler does only what is safe in one.
    INSTALLED.call_once(|| unsafe {
        PREVIOUS.get_or_init(|| {
            SIGNALS.map(|signal| {
                let mut previous = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut previous);
                previous
            })
        });
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handle as Handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        for signal in SIGNALS {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    });
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both to a handler with `SA_SIGINFO`, and these signals carry an address.
    let (registers, is_fault, address) = unsafe {
        (&mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs, (*info).si_code > 0, (*info).si_addr() as usize)
    };
    let [rip, r15] = [libc::REG_RIP, libc::REG_R15].map(|register| register as usize);
    let fault = HostFault {
        instruction: registers[rip] as usize,
        address: if signal == libc::SIGILL { None } else { Some(address) },
        is_bus_error: signal == libc::SIGBUS,
    };
    if !is_fault {
        return pass_on(signal, info, context);
    }
    if let Some(routine) = guarded::recovery(fault.instruction) {
        registers[rip] = routine as i64;
        return;
    }
    match thread::recovery(fault) {
        Some((routine, thread_context)) => {
            registers[rip] = routine as i64;
            registers[r15] = thread_context as i64;
        }
        None => pass_on(signal, info, context),
    }
}

fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|&known| known == signal);
    let Some(previous) = PREVIOUS.get().zip(index).map(|(all, index)| &all[index]) else { return };
    // SAFETY: the previous action is called as its flags say. Without one, the signal is raised again with the
    // action that it had, and arrives when this handler returns.
    unsafe {
        match previous.sa_sigaction {
            // One that was sent, and is no fault, stays ignored.
            libc::SIG_IGN if (*info).si_code <= 0 => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// Runs something with all signals blocked but those of faults. A thread that it starts inherits that.
pub fn while_blocked<T>(action: impl FnOnce() -> T) -> T {
    let exchange_mask = |new: u64| {
        let mut old = 0u64;
        // SAFETY: both are masks of the given size. The C library's own call would leave out the signals that it uses.
        unsafe { libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &new, &mut old, size_of::<u64>()) };
        old
    };
    let old = exchange_mask(SIGNALS.iter().fold(u64::MAX, |mask, signal| mask & !(1 << (signal - 1))));
    let result = action();
    exchange_mask(old);
    result
}
