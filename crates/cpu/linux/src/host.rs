//! The host's kernel: system calls that a caught signal can call off, and what else the process needs of it.
#![allow(unsafe_code)]

mod runtime;
mod signals;

use std::arch::naked_asm;
use std::ffi::{CString, OsStr, c_int, c_long, c_void};
use std::fs::File;
use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::ptr;
use std::sync::atomic::AtomicBool;

pub use runtime::undo_runtime;
pub use signals::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

impl Errno {
    /// The call did not happen, and is to be made again after a signal's delivery. The kernel's `ERESTARTSYS`.
    pub const RESTART: Errno = Errno(512);
}

pub type Outcome<T = u64> = Result<T, Errno>;

thread_local! {
    /// Whether a signal waits for its delivery.
    static HAS_CAUGHT: AtomicBool = const { AtomicBool::new(false) };
}

fn outcome_of(result: i64) -> Outcome {
    const MAX_ERRNO: i64 = 4095;
    if (-MAX_ERRNO..0).contains(&result) { Err(Errno(-result as c_int)) } else { Ok(result as u64) }
}

// SAFETY: it changes only registers that System V lets a callee change.
#[unsafe(naked)]
unsafe extern "sysv64" fn system_call(number: c_long, arguments: &[u64; 6], is_called_off: *const bool) -> i64 {
    naked_asm!(
        "mov rax, rdi; mov r11, rsi; push rbx; mov rbx, rdx",
        "mov rdi, [r11]; mov rsi, [r11 + 8]; mov rdx, [r11 + 16]",
        "mov r10, [r11 + 24]; mov r8, [r11 + 32]; mov r9, [r11 + 40]",
        "jmp {call}",
        call = sym call_unless,
    )
}

// SAFETY: it is the second half of `system_call`.
#[unsafe(naked)]
unsafe extern "sysv64" fn call_unless() {
    naked_asm!(
        "cmp byte ptr [rbx], 0; jne 2f; syscall",
        "pop rbx; ret",
        "2: mov rax, -{restart}; pop rbx; ret",
        restart = const Errno::RESTART.0,
    )
}

fn padded(arguments: &[u64]) -> [u64; 6] {
    std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0))
}

/// Makes a system call for the guest, unless a signal waits.
///
/// # Safety
/// Each pointer among the arguments is valid for the call, or names guest memory.
pub unsafe fn call(number: c_long, arguments: &[u64]) -> Outcome {
    // SAFETY: the caller vouches for the arguments.
    HAS_CAUGHT.with(|flag| outcome_of(unsafe { system_call(number, &padded(arguments), flag.as_ptr()) }))
}

/// Like [`call`], whether a signal waits or not.
///
/// # Safety
/// As for [`call`].
pub unsafe fn call_now(number: c_long, arguments: &[u64]) -> Outcome {
    // SAFETY: the caller vouches for the arguments.
    outcome_of(unsafe { system_call(number, &padded(arguments), &false) })
}

/// The address of something that the kernel is to read or write.
pub fn address_of<T: ?Sized>(place: &mut T) -> u64 {
    ptr::from_mut(place).cast::<u8>().expose_provenance() as u64
}

pub fn exit_process(status: c_int) -> ! {
    // SAFETY: it takes no pointers.
    unsafe { libc::_exit(status) }
}

/// Ends the first thread and leaves the others running.
pub fn exit_thread(status: c_int) -> ! {
    loop {
        // SAFETY: the first thread's stack stays mapped, and nothing waits for it in Rust.
        _ = unsafe { call_now(libc::SYS_exit, &[status as u64]) };
    }
}

pub fn thread_id() -> u32 {
    // SAFETY: it takes no pointers.
    unsafe { libc::gettid() as u32 }
}

pub fn is_first_thread() -> bool {
    thread_id() == std::process::id()
}

/// The real and the effective user, and then group.
pub fn identity() -> [u64; 4] {
    // SAFETY: these take no pointers.
    unsafe { [libc::getuid(), libc::geteuid(), libc::getgid(), libc::getegid()].map(u64::from) }
}

pub fn random_bytes() -> [u8; 16] {
    let mut bytes = [0; 16];
    // SAFETY: the length is the array's.
    _ = unsafe { call_now(libc::SYS_getrandom, &[address_of(&mut bytes), bytes.len() as u64]) };
    bytes
}

/// Gives 0 in the child. The caller holds every lock that the child will take.
pub fn fork() -> Outcome {
    // SAFETY: the C library keeps its allocator usable in the child.
    let child = unsafe { libc::fork() };
    u64::try_from(child).map_err(|_| std::io::Error::last_os_error().into())
}

/// Runs a function as a child process in this one's memory, and waits until that ends or starts another program.
///
/// All signals must be blocked. The function's result is the child's status.
pub fn vfork(mut child: impl FnMut() -> c_int) -> Outcome {
    const STACK_BYTES: usize = 1 << 20;
    extern "C" fn start(child: *mut c_void) -> c_int {
        // SAFETY: it is what `vfork` passes, whose frame stays while the child runs.
        exit_process(unsafe { (*child.cast::<&mut dyn FnMut() -> c_int>())() })
    }
    let mut child: &mut dyn FnMut() -> c_int = &mut child;
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: this thread stands still meanwhile, so the child is like it, on another stack.
    let id = signals::lending_thread(|| unsafe { libc::clone(start, top.cast(), flags, (&raw mut child).cast()) });
    u64::try_from(id).map_err(|_| std::io::Error::last_os_error().into())
}

/// A new descriptor from which these bytes can be read.
pub fn file_of(contents: &[u8], closes_on_exec: bool) -> Outcome {
    let flags = if closes_on_exec { libc::MFD_CLOEXEC } else { 0 };
    // SAFETY: the name is a string, and the descriptor is new.
    let file = unsafe {
        File::from_raw_fd(call_now(libc::SYS_memfd_create, &[c"guest".as_ptr() as u64, flags.into()])? as c_int)
    };
    file.write_all_at(contents, 0)?;
    Ok(file.into_raw_fd() as u64)
}

/// Gives the soft and the hard limit that this process had.
pub fn exchange_limit(resource: u32, mut new: Option<[u64; 2]>) -> Outcome<[u64; 2]> {
    let mut old = [0; 2];
    let arguments = [0, resource.into(), new.as_mut().map_or(0, address_of), address_of(&mut old)];
    // SAFETY: both are limits.
    unsafe { call_now(libc::SYS_prlimit64, &arguments) }?;
    Ok(old)
}

/// The C library reads most clocks without a system call.
pub fn time(clock: c_int) -> Outcome<[i64; 2]> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only the time.
    if unsafe { libc::clock_gettime(clock, &mut time) } != 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    Ok([time.tv_sec, time.tv_nsec])
}

pub fn is_superuser() -> bool {
    identity()[1] == 0
}

pub fn set_thread_name(name: &OsStr) {
    let name = CString::new(name.as_bytes()).unwrap_or_default();
    // SAFETY: the name is a string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// One of the guest's descriptors, for the kernel to look at.
pub fn descriptor(number: c_int) -> Outcome<BorrowedFd<'static>> {
    if number < 0 {
        return Err(Errno(libc::EBADF));
    }
    // SAFETY: it is not -1, and the kernel refuses it if it is not open.
    Ok(unsafe { BorrowedFd::borrow_raw(number) })
}

impl From<std::io::Error> for Errno {
    fn from(error: std::io::Error) -> Self {
        Errno(error.raw_os_error().unwrap_or(libc::EINVAL))
    }
}

impl From<relume_arm::Fault> for Errno {
    fn from(_: relume_arm::Fault) -> Self {
        Errno(libc::EFAULT)
    }
}

impl From<relume_arm::Error> for Errno {
    fn from(error: relume_arm::Error) -> Self {
        match error {
            relume_arm::Error::Host(error) => error.into(),
            relume_arm::Error::Unmapped(_) => Errno(libc::ENOMEM),
            _ => Errno(libc::EINVAL),
        }
    }
}
