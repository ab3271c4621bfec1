//! The host's kernel: system calls that a signal can call off, and the handler that catches the guest's signals.
//!
//! The handler only notes a signal, interrupts the guest, and blocks all others until the task has delivered it.
//! A system call must not start after that, or it might wait forever. So [`call`] tests for a noted signal, and
//! the handler sends a thread that is between the test and the call back to the test. `SA_RESTART` leaves a thread
//! in just that place, so the guest's handler runs before a call is restarted, as it should.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use relume_arm::Interrupter;

/// The signals that the JIT needs for itself. They are never blocked, and keep its handler.
pub const FAULT_SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];
pub const MASK_BYTES: u64 = 8;
const SA_RESTORER: u64 = 0x0400_0000;
/// The length of the test and the call in `call_unless`.
const WINDOW_BYTES: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

impl Errno {
    /// The call did not happen, and is to be made again after a signal's delivery. The kernel's `ERESTARTSYS`.
    pub const RESTART: Errno = Errno(512);
}

pub type Outcome<T = u64> = Result<T, Errno>;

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
    static HAS_CAUGHT: AtomicBool = const { AtomicBool::new(false) };
    static CAUGHT: Cell<Option<Caught>> = const { Cell::new(None) };
    static INTERRUPTER: Cell<*const Interrupter> = const { Cell::new(ptr::null()) };
}

pub fn bit_of(signal: c_int) -> u64 {
    1 << (signal - 1)
}

fn blockable(mask: u64) -> u64 {
    FAULT_SIGNALS.iter().fold(mask, |mask, &signal| mask & !bit_of(signal))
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
unsafe fn call_now(number: c_long, arguments: &[u64]) -> Outcome {
    // SAFETY: the caller vouches for the arguments.
    outcome_of(unsafe { system_call(number, &padded(arguments), &false) })
}

/// The address of something that the kernel is to read or write.
pub fn address_of<T: ?Sized>(place: &mut T) -> u64 {
    ptr::from_mut(place).cast::<u8>().expose_provenance() as u64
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
        INTERRUPTER.get().as_ref().inspect(|interrupter| interrupter.interrupt());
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
    HAS_CAUGHT.with(|flag| flag.swap(false, SeqCst)).then(|| CAUGHT.take())?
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
        flags: guest.flags & shared_flags | libc::SA_SIGINFO as u64 | SA_RESTORER,
        restorer: restore as *const () as u64,
        mask: blockable(u64::MAX),
    };
    exchange_action(signal, Some(action)).map(drop)
}

fn change_mask(how: c_int, mut mask: u64, is_urgent: bool) -> Outcome {
    let mut old = 0;
    let arguments = [how as u64, address_of(&mut mask), address_of(&mut old), MASK_BYTES];
    // SAFETY: both are masks.
    unsafe { (if is_urgent { call_now } else { call })(libc::SYS_rt_sigprocmask, &arguments) }.map(|_| old)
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

/// Zeroed memory that a child process shares.
pub fn shared_memory(length: u64) -> Outcome<OwnedFd> {
    // SAFETY: the name is a string, and the descriptor is new.
    let file = unsafe {
        let descriptor = call_now(libc::SYS_memfd_create, &[c"guest".as_ptr() as u64, libc::MFD_CLOEXEC.into()])?;
        std::fs::File::from_raw_fd(descriptor as c_int)
    };
    file.set_len(length)?;
    Ok(file.into())
}

/// One of the guest's descriptors, for the kernel to look at.
pub fn descriptor(number: c_int) -> Outcome<BorrowedFd<'static>> {
    // SAFETY: it is not -1, and the kernel refuses it if it is not open.
    (number >= 0).then(|| unsafe { BorrowedFd::borrow_raw(number) }).ok_or(Errno(libc::EBADF))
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
