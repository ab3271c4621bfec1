//! A guest thread as generated code sees it: its registers, and the way to everything of the host's.
//!
//! Generated code holds a pointer into the middle of the context, from which the busiest fields are one byte of
//! displacement away. The constants of [`at`] count from there.
#![allow(unsafe_code)]

mod exposed;
mod monitor_calls;
mod roster;
mod routines;

use std::cell::UnsafeCell;
use std::mem::offset_of;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicUsize};

pub use exposed::{Attempts, ExposedPairs};
pub use monitor_calls::{MonitorCall, with_monitor};
pub use roster::Roster;
pub use routines::{Exit, Routine, enter, leave_after_fault};

use crate::intrinsic::{Helper, MAX_HELPERS};
use crate::state::{Register, State};

/// More than the values that can be alive in a block of the baseline tier.
pub const SPILL_SLOTS: usize = 160;

/// The part that only the thread itself touches.
#[repr(C)]
pub struct Private {
    spills: [u128; SPILL_SLOTS],
    /// The operands of a helper, and then its result.
    operands: [u128; 3],
    /// The intrinsic that a helper is called for.
    request: u64,
    /// The outcome of each test of the flags, for units.
    truths: [u8; 8],
    helpers: [Option<Helper>; MAX_HELPERS],
    routines: [usize; Routine::COUNT],
    /// The address of the flags of the exclusive monitor.
    pub slot_flags: usize,
    /// The host's general registers by their numbers, while generated code does not run.
    pub host: [u64; 16],
    /// The stub through which generated code left.
    pub stub: usize,
    dispatcher_stack_pointer: usize,
    /// The stack pointer when no call is in progress.
    pub stack_bottom: usize,
    /// The host address of guest address 0.
    pub memory: usize,
    pub state: State,
    /// What the base of an access must be below.
    pub bound: u64,
    /// The table in which indirect branches find their code.
    pub table: usize,
}

#[repr(C)]
pub struct Context {
    pub private: UnsafeCell<Private>,
    /// The lowest stack pointer, or all ones while there is a request. So one comparison polls for both.
    pub stack_limit: AtomicUsize,
    /// The loop iterations until the next sample.
    pub countdown: AtomicI32,
    pub requests: AtomicU8,
    /// Whether generated code runs on the guest's memory, or is about to.
    pub is_in_code: AtomicBool,
}

// SAFETY: only the one `Thread` that owns a context reaches its private part.
unsafe impl Sync for Context {}

bitflags::bitflags! {
    /// What other threads want of one.
    #[derive(Clone, Copy, Debug)]
    pub struct Request: u8 {
        const INTERRUPT = 1;
        /// Code was invalidated, so no call may return into it.
        const FORGET_CODE = 2;
        /// Only to come to the dispatcher once.
        const LEAVE = 4;
        /// To wait while another thread is [secluded](Roster::seclude).
        const PASS_GATE = 8;
    }
}

impl Context {
    pub fn new(helpers: &[Helper]) -> Self {
        let private = Private {
            spills: [0; _],
            operands: [0; _],
            request: 0,
            truths: [0; _],
            helpers: std::array::from_fn(|index| helpers.get(index).copied()),
            routines: Routine::addresses(),
            slot_flags: 0,
            host: [0; _],
            stub: 0,
            dispatcher_stack_pointer: 0,
            stack_bottom: 0,
            memory: 0,
            state: State::default(),
            bound: 0,
            table: 0,
        };
        Self {
            private: private.into(),
            stack_limit: 0.into(),
            countdown: 0.into(),
            requests: 0.into(),
            is_in_code: false.into(),
        }
    }

    pub fn request(&self, request: Request) {
        self.requests.fetch_or(request.bits(), SeqCst);
        self.stack_limit.store(usize::MAX, SeqCst);
    }

    /// Whether the thread is still in the code that it was asked to [leave](Request::LEAVE).
    pub fn lingers(&self) -> bool {
        self.is_in_code.load(SeqCst) && Request::from_bits_retain(self.requests.load(SeqCst)).contains(Request::LEAVE)
    }

    /// What generated code holds.
    pub fn pointer(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance() + BIAS
    }
}

/// Puts the countdown at the far end of what a byte reaches.
const BIAS: usize = offset_of!(Context, countdown) - 120;

/// The displacements of the fields.
pub mod at {
    use super::*;

    const fn displacement(offset: usize) -> i32 {
        offset as i32 - BIAS as i32
    }

    const _: () = assert!(offset_of!(Context, private) == 0);

    pub const PRIVATE: i32 = displacement(0);
    pub const SPILLS: i32 = displacement(offset_of!(Private, spills));
    pub const OPERANDS: i32 = displacement(offset_of!(Private, operands));
    pub const REQUEST: i32 = displacement(offset_of!(Private, request));
    pub const TRUTHS: i32 = displacement(offset_of!(Private, truths));
    pub const SLOT_FLAGS: i32 = displacement(offset_of!(Private, slot_flags));
    pub const HOST: i32 = displacement(offset_of!(Private, host));
    pub const STUB: i32 = displacement(offset_of!(Private, stub));
    pub const DISPATCHER_STACK_POINTER: i32 = displacement(offset_of!(Private, dispatcher_stack_pointer));
    pub const STACK_BOTTOM: i32 = displacement(offset_of!(Private, stack_bottom));
    pub const MEMORY: i32 = displacement(offset_of!(Private, memory));
    pub const FLOAT_UNIT: i32 = displacement(offset_of!(Private, state) + offset_of!(State, float));
    pub const BOUND: i32 = displacement(offset_of!(Private, bound));
    pub const TABLE: i32 = displacement(offset_of!(Private, table));
    pub const STACK_LIMIT: i32 = displacement(offset_of!(Context, stack_limit));
    pub const COUNTDOWN: i32 = displacement(offset_of!(Context, countdown));

    pub const fn register(register: Register) -> i32 {
        displacement(offset_of!(Private, state) + register.offset())
    }

    pub const fn helper(index: usize) -> i32 {
        displacement(offset_of!(Private, helpers) + index * size_of::<usize>())
    }

    pub const fn routine(routine: Routine) -> i32 {
        displacement(offset_of!(Private, routines) + routine as usize * size_of::<usize>())
    }

    pub const fn operand(index: usize) -> i32 {
        OPERANDS + (index * size_of::<u128>()) as i32
    }
}
