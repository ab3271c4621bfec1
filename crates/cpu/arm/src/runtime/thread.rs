//! A guest thread as generated code sees it: its context, and the host stack that it runs on.
//!
//! A unit is a function `(context, pc) -> pc`. A guest call is a host call, and a return gives the address that the
//! guest returned to. A caller that expected another returns it in turn, so `longjmp` unwinds to the right frame.
//! Units find each other through a table that is indexed by a few bits of the address, and a unit that is given
//! another address than its own goes to the dispatcher.
//!
//! The dispatcher is a coroutine. [`leave`] suspends the stack and switches to it, and it then acts as the unit that
//! was called: it may push a frame, return, or jump to another unit. The frames hold nothing but expected return
//! addresses, so they can be dropped at any time. That is what happens when the stack runs low.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::cell::{Cell, UnsafeCell};
use std::mem::offset_of;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::{io, ptr};

use memmap2::MmapMut;

use super::{AddressSpace, Unit};
use crate::intrinsic::{Intrinsic, Kind};
use crate::semantics::{self, Exceptions};
use crate::state::State;

const STACK_BYTES: usize = 8 << 20;
/// The room below the limit: for one frame, the definitions of the intrinsics, and a signal handler.
const STACK_RESERVE: usize = 512 << 10;

/// What generated code knows of the runtime.
pub mod abi {
    use super::*;

    pub const TABLE_ENTRIES: u64 = 1 << 15;
    pub const MAX_FRAME_BYTES: u32 = 64 << 10;

    pub const STATE: usize = offset_of!(Context, private) + offset_of!(Private, state);
    pub const FLOAT_UNIT: usize = STATE + offset_of!(State, float);
    /// The operands of [`compute`], and then its result.
    pub const OPERANDS: usize = offset_of!(Context, private) + offset_of!(Private, operands);
    /// A [`Note`].
    pub const NOTE: usize = offset_of!(Context, private) + offset_of!(Private, note);
    /// The lowest stack pointer, or all ones while there is a request.
    pub const STACK_LIMIT: usize = offset_of!(Context, stack_limit);
    pub const TABLE: usize = offset_of!(Context, table);

    pub fn table_index(pc: u64) -> usize {
        (pc / crate::decode::INSTRUCTION_BYTES % TABLE_ENTRIES) as usize
    }

    /// The unit that is the dispatcher.
    pub fn leave() -> usize {
        super::leave as *const () as usize
    }

    /// A function `(context, intrinsic)` that keeps every register.
    pub fn compute() -> usize {
        super::compute as *const () as usize
    }
}

bitflags::bitflags! {
    /// What other threads want of one.
    #[derive(Clone, Copy, Debug)]
    pub struct Request: u8 {
        const INTERRUPT = 1;
        /// Code was invalidated.
        const FORGET_CODE = 2;
    }
}

/// Tells the dispatcher whose work it is about to do, if it next runs `target`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Note {
    pub target: u64,
    /// The entry of the unit that lacks this path, or that would hold it.
    pub origin: u64,
    /// The address of the indirect branch that went there, or one of the constants.
    pub branch: u64,
}

impl Note {
    pub const DIRECT: u64 = 0;
    /// An interpreted call has returned.
    pub const RETURNED: u64 = 1;
}

/// A fault in generated code.
#[derive(Clone, Copy, Debug)]
pub struct HostTrap {
    pub instruction: usize,
    /// The host address that was accessed, unless a check failed before that.
    pub address: Option<usize>,
}

#[repr(C)]
struct Private {
    state: State,
    operands: [u128; 3],
    note: Note,
    dispatcher_stack_pointer: usize,
    /// While suspended: the stack pointer, and the registers that a callee must keep.
    stack_pointer: usize,
    kept: [usize; 6],
}

#[repr(C)]
pub struct Context {
    private: UnsafeCell<Private>,
    stack_limit: AtomicUsize,
    requests: AtomicU8,
    table: [AtomicUsize; abi::TABLE_ENTRIES as usize],
}

// SAFETY: only the one `Thread` that owns a context reaches its private part.
unsafe impl Sync for Context {}

impl Context {
    pub fn request(&self, request: Request) {
        self.requests.fetch_or(request.bits(), SeqCst);
        self.stack_limit.store(usize::MAX, SeqCst);
    }

    /// Makes the table send an address to the dispatcher.
    pub fn unlink(&self, pc: u64) {
        self.table[abi::table_index(pc)].store(abi::leave(), Relaxed);
    }
}

/// What the signal handler needs of the generated code that runs on this host thread.
struct Running {
    context: *const Context,
    stack: Range<usize>,
    reservation: Range<usize>,
    trap: Cell<Option<HostTrap>>,
}

thread_local! {
    static RUNNING: Cell<*const Running> = const { Cell::new(ptr::null()) };
}

/// If a trap is the guest's, records it, and gives the routine to go on in and its argument.
pub fn recovery(trap: HostTrap, stack_pointer: usize) -> Option<(usize, usize)> {
    // SAFETY: the pointer is set only while `Thread::switch`, which this handler interrupted, holds what it names.
    let running = unsafe { RUNNING.get().as_ref() }?;
    let is_guests = running.stack.contains(&stack_pointer)
        && trap.address.is_none_or(|address| running.reservation.contains(&address));
    is_guests.then(|| {
        running.trap.set(Some(trap));
        (abi::leave(), running.context as usize)
    })
}

/// The owner of a context. Its dispatcher keeps each unit alive for as long as the table or the stack names it.
pub struct Thread {
    context: Arc<Context>,
    stack: MmapMut,
}

impl Thread {
    pub fn new() -> io::Result<Self> {
        let stack = memmap2::MmapOptions::new().len(STACK_BYTES).stack().no_reserve_swap().map_anon()?;
        // SAFETY: a context is made of integers.
        let context: Arc<Context> = unsafe { Arc::new_zeroed().assume_init() };
        context.table.iter().for_each(|entry| entry.store(abi::leave(), Relaxed));
        let mut thread = Self { context, stack };
        thread.context.stack_limit.store(thread.stack_limit(), SeqCst);
        thread.state_mut().float.set_fpcr(0);
        thread.drop_frames();
        Ok(thread)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    fn private(&self) -> &Private {
        // SAFETY: nothing else reaches it, and generated code runs only under `&mut self`.
        unsafe { &*self.context.private.get() }
    }

    fn private_mut(&mut self) -> &mut Private {
        // SAFETY: as above.
        unsafe { &mut *self.context.private.get() }
    }

    pub fn state(&self) -> &State {
        &self.private().state
    }

    pub fn state_mut(&mut self) -> &mut State {
        &mut self.private_mut().state
    }

    pub fn take_note(&mut self) -> Note {
        std::mem::take(&mut self.private_mut().note)
    }

    pub fn take_requests(&self) -> Request {
        if self.context.stack_limit.load(SeqCst) != usize::MAX {
            return Request::empty();
        }
        self.context.stack_limit.store(self.stack_limit(), SeqCst);
        Request::from_bits_retain(self.context.requests.swap(0, SeqCst))
    }

    fn stack_limit(&self) -> usize {
        self.stack.as_ptr() as usize + STACK_RESERVE
    }

    /// Whether the next unit might find the stack too low.
    pub fn is_deep(&self) -> bool {
        self.private().stack_pointer < self.stack_limit() + 2 * abi::MAX_FRAME_BYTES as usize
    }

    fn push(&mut self, words: &[usize]) {
        self.private_mut().stack_pointer -= size_of_val(words);
        let offset = self.private().stack_pointer - self.stack.as_ptr() as usize;
        self.stack[offset..][..size_of_val(words)].copy_from_slice(bytemuck::cast_slice(words));
    }

    /// Forgets every call in progress. Their returns will come to the dispatcher.
    pub fn drop_frames(&mut self) {
        self.private_mut().stack_pointer = self.stack.as_ptr_range().end as usize;
        self.push(&[return_to_bottom as *const () as usize, Arc::as_ptr(&self.context) as usize, 0]);
    }

    /// Records a call that the interpreter makes.
    pub fn push_frame(&mut self, return_address: u64, origin: u64) {
        let routine = return_to_interpreter as *const () as usize;
        let context = Arc::as_ptr(&self.context) as usize;
        self.push(&[routine, return_address as usize, context, origin as usize]);
    }

    /// Links a unit into the table, and runs it. Gives the address at which the dispatcher is needed.
    pub fn enter(&mut self, space: &AddressSpace, unit: &Unit, pc: u64) -> Result<u64, HostTrap> {
        self.context.table[abi::table_index(pc)].store(unit.entry(), Relaxed);
        self.switch(space, unit.entry(), pc)
    }

    /// Returns from the innermost call, to wherever that leads.
    pub fn return_to(&mut self, space: &AddressSpace, pc: u64) -> Result<u64, HostTrap> {
        self.switch(space, return_now as *const () as usize, pc)
    }

    fn switch(&mut self, space: &AddressSpace, code: usize, pc: u64) -> Result<u64, HostTrap> {
        let context = Arc::as_ptr(&self.context);
        let stack = self.stack.as_mut_ptr_range();
        let stack = stack.start as usize..stack.end as usize;
        let running = Running { context, stack, reservation: space.reservation(), trap: Cell::new(None) };
        let outer = RUNNING.replace(&running);
        let host_mode = mxcsr::get();
        if host_mode != mxcsr::DEFAULT {
            mxcsr::set(mxcsr::DEFAULT);
        }
        // SAFETY: the code, and all that the table and the stack name, follows the convention of this module and
        // is alive. It touches only this context, this stack, and the reservation of the address space.
        let pc = unsafe { enter(context, pc, code) };
        self.state_mut().float.raise_from_host(mxcsr::exceptions());
        if host_mode & !mxcsr::FLAGS != mxcsr::DEFAULT {
            mxcsr::set(host_mode);
        }
        RUNNING.set(outer);
        running.trap.get().map_or(Ok(pc), Err)
    }
}

/// The host's floating-point mode and flags. While generated code runs, the flags collect the guest's exceptions.
mod mxcsr {
    use super::*;

    pub const DEFAULT: u32 = 0x1f80;
    pub const FLAGS: u32 = 0x3f;

    pub fn get() -> u32 {
        let mut bits = 0;
        // SAFETY: it only writes the variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack)) };
        bits
    }

    pub fn set(bits: u32) {
        // SAFETY: the mode is the default one, or the one that the caller came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &bits, options(nostack, readonly)) };
    }

    /// The host's flags are in the guest's order, apart from one for denormal operands in bit 1.
    pub fn exceptions() -> Exceptions {
        let flags = get() & FLAGS;
        Exceptions::from_bits_retain(flags & 1 | flags >> 2 << 1)
    }
}

extern "sysv64" fn compute_in_rust(private: &mut Private, intrinsic: u64) {
    let intrinsic: Intrinsic = bytemuck::checked::cast(intrinsic);
    let unit = &mut private.state.float;
    if intrinsic.kind.is_float() || matches!(intrinsic.kind, Kind::ReadFpsr | Kind::WriteFpsr | Kind::WriteFpcr) {
        unit.raise_from_host(mxcsr::exceptions());
    }
    if matches!(intrinsic.kind, Kind::WriteFpsr | Kind::WriteFpcr) {
        mxcsr::set(mxcsr::DEFAULT);
    }
    private.operands[0] = semantics::compute(unit, intrinsic, private.operands);
}

// The routines below take the private part for the context.
const _: () = assert!(offset_of!(Context, private) == 0);

// SAFETY: it keeps the System V convention toward its caller, with `leave` as its second half.
#[unsafe(naked)]
unsafe extern "sysv64" fn enter(context: *const Context, pc: u64, code: usize) -> u64 {
    naked_asm!(
        "push rbx; push rbp; push r12; push r13; push r14; push r15",
        "mov [rdi + {dispatcher}], rsp; mov rsp, [rdi + {suspended}]",
        "mov rbx, [rdi + {kept}]; mov rbp, [rdi + {kept} + 8]; mov r12, [rdi + {kept} + 16]",
        "mov r13, [rdi + {kept} + 24]; mov r14, [rdi + {kept} + 32]; mov r15, [rdi + {kept} + 40]",
        "jmp rdx",
        dispatcher = const offset_of!(Private, dispatcher_stack_pointer),
        suspended = const offset_of!(Private, stack_pointer),
        kept = const offset_of!(Private, kept),
    )
}

// SAFETY: it is reached only below `enter`, and undoes what that did.
#[unsafe(naked)]
unsafe extern "sysv64" fn leave(context: *const Context, pc: u64) {
    naked_asm!(
        "mov [rdi + {kept}], rbx; mov [rdi + {kept} + 8], rbp; mov [rdi + {kept} + 16], r12",
        "mov [rdi + {kept} + 24], r13; mov [rdi + {kept} + 32], r14; mov [rdi + {kept} + 40], r15",
        "mov [rdi + {suspended}], rsp; mov rsp, [rdi + {dispatcher}]",
        "pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx",
        "mov rax, rsi; ret",
        dispatcher = const offset_of!(Private, dispatcher_stack_pointer),
        suspended = const offset_of!(Private, stack_pointer),
        kept = const offset_of!(Private, kept),
    )
}

// SAFETY: it is a unit that does nothing.
#[unsafe(naked)]
unsafe extern "sysv64" fn return_now(context: *const Context, pc: u64) -> u64 {
    naked_asm!("mov rax, rsi; ret")
}

// SAFETY: it is the return address of the frame that `push_frame` makes, and removes that frame.
#[unsafe(naked)]
unsafe extern "sysv64" fn return_to_interpreter() {
    naked_asm!(
        "pop rsi; pop rdi; pop rdx",
        "cmp rax, rsi; je 2f; ret",
        "2: mov [rdi + {target}], rsi; mov [rdi + {origin}], rdx; mov qword ptr [rdi + {branch}], {returned}",
        "jmp {leave}",
        target = const abi::NOTE + offset_of!(Note, target),
        origin = const abi::NOTE + offset_of!(Note, origin),
        branch = const abi::NOTE + offset_of!(Note, branch),
        returned = const Note::RETURNED,
        leave = sym leave,
    )
}

// SAFETY: it is the return address of the frame that `drop_frames` makes, and puts that frame back.
#[unsafe(naked)]
unsafe extern "sysv64" fn return_to_bottom() {
    naked_asm!("2: mov rdi, [rsp]; mov rsi, rax; lea rax, [rip + 2b]; push rax; jmp {leave}", leave = sym leave)
}

// SAFETY: it saves all that a System V callee may change, and nine pushes align the stack.
#[unsafe(naked)]
unsafe extern "sysv64" fn compute(context: *const Context, intrinsic: u64) {
    naked_asm!(
        "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
        "sub rsp, 256",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "call {compute}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 256",
        "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax; ret",
        compute = sym compute_in_rust,
    )
}
