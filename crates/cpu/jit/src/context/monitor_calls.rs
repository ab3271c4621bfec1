//! What generated code asks of the [monitor](crate::memory::monitor).

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use bytemuck::{CheckedBitPattern, NoUninit};

use super::{Context, ExposedPairs, Request};
use crate::intrinsic::Intrinsic;
use crate::memory::AddressSpace;
use crate::memory::monitor::{Denial, Monitor, Turn, Writer, slot_of};

/// The option of a [`Kind::Monitor`](crate::intrinsic::Kind::Monitor).
#[derive(Clone, Copy, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum MonitorCall {
    /// Before an exclusive load.
    Hold,
    /// Before any other load, in code that [reports](super::exposed) them.
    Read,
    /// Before any write but the store of a loose pair.
    BeginWrite,
    /// Before that store. It gives 1 if the store may be tried.
    BeginLooseStore,
    /// After a plain write.
    EndWrite,
    /// After an exclusive store.
    EndPair,
}

/// A thread's dealings with the monitor, from when it enters generated code until it leaves.
struct Caller<'a> {
    space: &'a AddressSpace,
    /// The one whose flags the code reads. If it retires meanwhile, the thread's loose stores fail.
    monitor: &'a Monitor,
    context: &'a Context,
    turn: Turn<'a>,
    exposed: ExposedPairs<'a>,
    wanted_slot: Option<usize>,
}

thread_local! {
    static CALLER: Cell<*mut Caller<'static>> = const { Cell::new(ptr::null_mut()) };
}

/// Runs generated code. Also gives the slot that a store has found unwatched, if there is one.
pub fn with_monitor<'a, T>(
    monitor: &'a Monitor,
    space: &'a AddressSpace,
    context: &'a Context,
    exposed: ExposedPairs<'a>,
    run: impl FnOnce() -> T,
) -> (T, Option<usize>) {
    // A write that faults leaves the code before it can end its turn, which then ends with the caller.
    let mut caller = Caller { space, monitor, context, turn: Turn::default(), exposed, wanted_slot: None };
    let outer = CALLER.replace(ptr::from_mut(&mut caller).cast());
    let result = run();
    CALLER.set(outer);
    (result, caller.wanted_slot)
}

pub(super) fn serve(intrinsic: Intrinsic, address: u64) -> bool {
    // SAFETY: the pointer is set only within `with_monitor`, which has the sole right to what it names. Nothing that
    // borrows from the caller outlives it.
    let caller = unsafe { CALLER.get().as_mut() };
    caller.expect("only generated code calls the monitor").serve(intrinsic, address)
}

impl Caller<'_> {
    fn serve(&mut self, intrinsic: Intrinsic, address: u64) -> bool {
        let writer = Writer::Thread(self.context.pointer());
        // An address may be negative, and is then about to fault.
        let bytes = address..address.saturating_add((intrinsic.bits / 8).into());
        match bytemuck::checked::cast(intrinsic.option()) {
            MonitorCall::Hold => {
                self.exposed.begin(&bytes);
                self.monitor.hold(writer, self.space, &bytes);
            }
            MonitorCall::Read => self.exposed.report(&bytes),
            MonitorCall::BeginWrite => {
                self.exposed.report(&bytes);
                self.begin_write(writer, &bytes);
            }
            MonitorCall::BeginLooseStore if self.space.is_exposed(&bytes) => {
                let may_try = self.exposed.admits_store(address);
                if !may_try {
                    return false;
                }
                self.begin_write(writer, &bytes);
            }
            MonitorCall::BeginLooseStore => match self.monitor.begin_loose_store(writer, address) {
                Ok(turn) => self.turn = turn,
                Err(Denial::Disturbed) => return false,
                Err(Denial::Unwatched) => {
                    // The dispatcher sees to that, when the guest goes round to try again.
                    self.wanted_slot = Some(slot_of(address));
                    self.context.request(Request::LEAVE);
                    return false;
                }
            },
            MonitorCall::EndWrite => self.turn = Turn::default(),
            MonitorCall::EndPair => {
                std::mem::take(&mut self.turn).end_pair(writer);
                self.exposed.end();
            }
        }
        true
    }

    fn begin_write(&mut self, writer: Writer, bytes: &Range<u64>) {
        self.turn = self.monitor.begin_write(writer, bytes, |held| self.space.shows(bytes, held));
    }
}
