//! Undoes what Rust's runtime does before `main`, so that the guest inherits what this process did.
//!
//! The runtime ignores `SIGPIPE`, and opens the null device for a standard descriptor that is closed.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static WAS_SIGPIPE_IGNORED: AtomicBool = AtomicBool::new(false);
static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// The C library calls this before the runtime starts.
#[used]
#[unsafe(link_section = ".init_array")]
static RECORD: extern "C" fn() = record;

extern "C" fn record() {
    // SAFETY: zeros are a valid action, and these calls only ask.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut action);
        WAS_SIGPIPE_IGNORED.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
        for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
            was_closed.store(libc::fcntl(descriptor, libc::F_GETFD) < 0, Relaxed);
        }
    }
}

pub fn undo_runtime() {
    // SAFETY: the default action needs no handler, and Rust's own streams put up with a closed descriptor.
    unsafe {
        if !WAS_SIGPIPE_IGNORED.load(Relaxed) {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        for (descriptor, was_closed) in WAS_CLOSED.iter().enumerate() {
            if was_closed.load(Relaxed) {
                libc::close(descriptor as c_int);
            }
        }
    }
}
