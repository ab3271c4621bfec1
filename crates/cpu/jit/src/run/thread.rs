//! The owner of a context, and the host stack that its generated code runs on.
//!
//! The stack holds nothing but the frames of guest calls, and those only serve to predict returns. So they can be
//! dropped at any time: when the stack runs low, when code is invalidated, and when a return goes elsewhere.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::{fmt, io, ptr};

use memmap2::MmapMut;

use super::engine::Engine;
use crate::code::{Entry, Generation};
use crate::context::{self, Attempts, Context, Exit, ExposedPairs, Private, Request};
use crate::float::mxcsr;
use crate::front::InstructionSet;
use crate::memory::Window;
use crate::memory::monitor::REPORTING_FLAGS;
use crate::state::{Register, State};
use crate::x64::{PINNED, RAX, RSP, Reg};

const STACK_BYTES: usize = 1 << 20;
/// The room below the limit: for a unit, a helper, and signal handlers.
const STACK_RESERVE: usize = 512 << 10;
/// A return address and the program counter that it stands for.
const FRAME_BYTES: usize = 16;

/// Stops a guest thread from another thread, or from a signal handler.
#[derive(Clone)]
pub struct Interrupter(Arc<Context>);

impl Interrupter {
    /// Makes the current or else the next run stop as interrupted, within one call or loop iteration.
    pub fn interrupt(&self) {
        self.0.request(Request::INTERRUPT);
    }
}

impl fmt::Debug for Interrupter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Interrupter").finish_non_exhaustive()
    }
}

/// A fault in generated code.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostFault {
    pub instruction: usize,
    /// The host address that was accessed, unless a check failed before that.
    pub address: Option<usize>,
    pub is_bus_error: bool,
}

/// What the signal handler needs of the generated code that runs on this host thread.
struct Running {
    context: usize,
    code: Range<usize>,
    reservation: Range<usize>,
    fault: Cell<HostFault>,
}

thread_local! {
    static RUNNING: Cell<*const Running> = const { Cell::new(ptr::null()) };
}

/// If a fault is the guest's, records it, and gives the routine to go on in and the context for it.
pub fn recovery(fault: HostFault) -> Option<(usize, usize)> {
    // SAFETY: the pointer is set only while `Thread::enter`, which this handler interrupted, holds what it names.
    let running = unsafe { RUNNING.get().as_ref() }?;
    let is_guests = running.code.contains(&fault.instruction)
        && fault.address.is_none_or(|address| running.reservation.contains(&address));
    if !is_guests {
        return None;
    }
    running.fault.set(fault);
    Some((context::leave_after_fault as *const () as usize, running.context))
}

pub struct Thread {
    context: Arc<Context>,
    stack: MmapMut,
    busiest: &'static [Register],
    /// All code that the stack and the table name is this generation's.
    generation: Arc<Generation>,
    /// The mode that the frames were pushed in.
    flushes: bool,
    /// The last fault of its generated code.
    pub fault: HostFault,
    /// The slot of the monitor that its generated code has found unwatched, and needs.
    pub wanted_slot: Option<usize>,
    pub attempts: Attempts,
}

impl Thread {
    pub fn new(set: &dyn InstructionSet, generation: Arc<Generation>) -> io::Result<Self> {
        let mut thread = Self {
            context: Arc::new(Context::new(set.helpers())),
            stack: memmap2::MmapOptions::new().len(STACK_BYTES).stack().no_reserve_swap().map_anon()?,
            busiest: set.busiest_registers(),
            generation,
            flushes: false,
            fault: HostFault::default(),
            wanted_slot: None,
            attempts: Attempts::default(),
        };
        thread.context.stack_limit.store(thread.stack_limit(), SeqCst);
        thread.drop_frames();
        Ok(thread)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.context.clone())
    }

    pub fn generation(&self) -> &Arc<Generation> {
        &self.generation
    }

    /// Moves on to a generation, which may be the same, and drops all frames.
    pub fn adopt(&mut self, generation: Arc<Generation>) {
        self.generation = generation;
        self.drop_frames();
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

    /// What a host register held when generated code left.
    pub fn host_register(&self, register: Reg) -> u64 {
        self.private().host[usize::from(register)]
    }

    /// The return address of the stub through which it left.
    pub fn stub(&self) -> usize {
        self.private().stub
    }

    fn has_request(&self) -> bool {
        self.context.stack_limit.load(SeqCst) == usize::MAX
    }

    pub fn take_requests(&self) -> Request {
        if !self.has_request() {
            return Request::empty();
        }
        self.context.stack_limit.store(self.stack_limit(), SeqCst);
        Request::from_bits_retain(self.context.requests.swap(0, SeqCst))
    }

    /// Tells other threads that this one is in generated code, unless a request has come that it must take first.
    ///
    /// Whoever makes a request and then finds the thread outside does not wait for it.
    pub fn announce_entry(&self) -> bool {
        self.context.is_in_code.store(true, SeqCst);
        let has_request = self.has_request();
        if has_request {
            self.announce_exit();
        }
        !has_request
    }

    pub fn announce_exit(&self) {
        self.context.is_in_code.store(false, Release);
    }

    pub fn countdown(&self) -> i32 {
        self.context.countdown.load(Relaxed)
    }

    pub fn is_sample_due(&self) -> bool {
        self.countdown() < 0
    }

    /// Lets so many jumps back pass before the next sample.
    pub fn set_countdown(&self, laps: i32) {
        self.context.countdown.store(laps, Relaxed);
    }

    fn stack_limit(&self) -> usize {
        self.stack.as_ptr() as usize + STACK_RESERVE
    }

    pub fn stack_pointer(&self) -> usize {
        self.host_register(RSP) as usize
    }

    fn stack_word(&mut self, address: usize) -> &mut usize {
        let offset = address - self.stack.as_ptr() as usize;
        bytemuck::from_bytes_mut(&mut self.stack[offset..][..size_of::<usize>()])
    }

    /// Whether the current guest function has made a call since this was last asked.
    pub fn take_trace_of_call(&mut self) -> bool {
        let return_address = std::mem::take(self.stack_word(self.stack_pointer() - FRAME_BYTES));
        self.generation.span().contains(&return_address)
    }

    /// Forgets every call in progress. Their returns will be jumps.
    pub fn drop_frames(&mut self) {
        let bottom = self.stack.as_ptr_range().end as usize - FRAME_BYTES;
        *self.stack_word(bottom) = self.generation.bottom_return();
        let private = self.private_mut();
        private.stack_bottom = bottom;
        private.host[usize::from(RSP)] = bottom as u64;
    }

    /// Runs generated code until it leaves. Without an entry of the thread's generation, it looks `pc` up.
    ///
    /// Afterwards the busiest guest registers are still in the host's, until [`store_pinned`](Self::store_pinned).
    pub fn enter(&mut self, engine: &Engine, window: Window, entry: Option<Entry>, pc: u64) -> Exit {
        let flushes = self.state().float.flushes();
        if flushes != self.flushes || self.stack_pointer() < self.stack_limit() {
            self.flushes = flushes;
            self.drop_frames();
        }
        let generation = &self.generation;
        let code = entry.and_then(|entry| generation.address_of(entry)).unwrap_or_else(|| generation.lookup_address());
        let table = generation.table(flushes).as_ptr() as usize;
        let running = Running {
            context: self.context.pointer(),
            code: generation.span(),
            reservation: window.reservation,
            fault: Cell::default(),
        };

        let space = engine.space();
        let monitor = space.monitor();
        let is_reporting = self.attempts.wants_reports() && generation.style.reports_loads;
        let busiest = self.busiest;
        let private = self.private_mut();
        private.table = table;
        private.slot_flags =
            if is_reporting { REPORTING_FLAGS.as_ptr().expose_provenance() } else { monitor.flags_address() };
        private.memory = window.base;
        private.bound = window.bound;
        private.host[usize::from(RAX)] = pc;
        for (&guest, host) in busiest.iter().zip(PINNED) {
            private.host[usize::from(host)] = private.state.scalars[guest.index()];
        }
        let guest_mode = private.state.float.host_mode();

        let outer = RUNNING.replace(&running);
        let host_mode = mxcsr::get();
        if host_mode != guest_mode {
            mxcsr::set(guest_mode);
        }
        // SAFETY: the code, the table and the frames are the generation's, which this thread keeps alive. They touch
        // only this context, this stack, and what the window shows.
        let run = || unsafe { context::enter(running.context, code) };
        let exposed = ExposedPairs::new(space, &engine.roster, &self.context, &mut self.attempts, is_reporting);
        let (exit, wanted_slot) = context::with_monitor(monitor, space, &self.context, exposed, run);
        self.wanted_slot = wanted_slot;
        self.state_mut().float.collect();
        // The host's own flags are not brought back, which spares both writes in the usual mode.
        if host_mode & !mxcsr::FLAGS != guest_mode {
            mxcsr::set(host_mode);
        }
        RUNNING.set(outer);
        self.fault = running.fault.get();
        exit
    }

    /// Puts the busiest guest registers back into the state, after baseline code has left.
    pub fn store_pinned(&mut self) {
        let busiest = self.busiest;
        let private = self.private_mut();
        for (&guest, host) in busiest.iter().zip(PINNED) {
            private.state.scalars[guest.index()] = private.host[usize::from(host)];
        }
    }
}

impl Drop for Thread {
    /// The child of a `vfork` may have been killed in its code.
    fn drop(&mut self) {
        self.announce_exit();
    }
}
