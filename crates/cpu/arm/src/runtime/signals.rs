//! Turns the host's faults in guest accesses into guest faults, and passes on all others.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use super::{guarded, thread};

const SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];

static PREVIOUS: OnceLock<[libc::sigaction; 3]> = OnceLock::new();

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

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
    let [rip, rsp, rdi] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RDI].map(|register| register as usize);
    let trap =
        thread::HostTrap { instruction: registers[rip] as usize, address: (signal != libc::SIGILL).then_some(address) };
    if is_fault && let Some(recovery) = guarded::recovery(trap.instruction) {
        registers[rip] = recovery as i64;
    } else if is_fault && let Some((routine, argument)) = thread::recovery(trap, registers[rsp] as usize) {
        (registers[rip], registers[rdi]) = (routine as i64, argument as i64);
    } else {
        pass_on(signal, info, context);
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
