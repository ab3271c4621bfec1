//! The exclusive monitor: makes an exclusive store fail after another thread's write, even if the value is the same again.
//!
//! Only a [loose pair](crate::front::exclusive) needs it. Its load leaves a *hold* on the bytes that it reads, any write
//! of another's to them takes the hold away, and its store needs the hold. All three happen under the lock of a *slot*,
//! which stands for 16 bytes at one offset in every page. So all mappings of the same memory share their slots.
//!
//! A lock for every write would be too slow. Generated code therefore reads a table of flags first, and comes here only
//! for a slot that is *watched*. A write that has read a clear flag may still be under way when the flag is set, so
//! holds are given only after each thread has been seen outside generated code. That wait is dear, and so is a watched
//! slot that no pair uses. A slot is dropped once the writes to it have cost about as much as the wait did.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Instant;

use smallvec::SmallVec;

use super::{AddressSpace, PAGE_BYTES};
use crate::bits::untagged;

/// The largest access of generated code. An exclusive one is aligned, and so lies in one slot.
pub const SLOT_BYTES: u64 = 16;
pub const SLOTS: usize = (PAGE_BYTES / SLOT_BYTES) as usize;

/// The two flags of a slot. A write that starts in it may reach into the next.
const IS_WATCHED: u8 = 1;
const IS_NEXT_WATCHED: u8 = 2;

/// About what a write to a watched slot takes.
const WRITE_NANOSECONDS: u128 = 32;

// *Patience* is how many writes a slot bears without a loose pair's store, before it is dropped.

/// Where no other thread runs, and watching a slot costs only a round through the dispatcher.
const MIN_PATIENCE: u64 = 16;
/// For all slots at the start, when it is not known which are needed.
const FIRST_PATIENCE: u64 = 1 << 10;
/// While there is a hold, whose pair may be a slow one, or may have been given up.
const HELD_PATIENCE: u64 = 1 << 16;
/// Until the store that asked for the slot has had its turn. A guest may do much else before it tries again.
const OWED_PATIENCE: u64 = 1 << 24;

/// What is to be watched.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// A loose pair is about to run, at an unknown address.
    Everything,
    /// The store of one has failed for want of this slot.
    Slot(usize),
}

/// Who writes. A thread's own writes leave its holds alone, or a pair with such a write in it could never succeed.
#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    Host,
    /// By the address of its context.
    Thread(usize),
}

struct Hold {
    owner: Writer,
    bytes: Range<u64>,
}

/// Each has a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct Padded(Mutex<Slot>);

#[derive(Default)]
struct Slot {
    /// Whether every write takes the lock. The flags are set some time before that.
    is_watched: bool,
    /// The writes since a loose pair last tried to store.
    idle_writes: u64,
    patience: u64,
    /// Whether no store has had its turn since one asked for the slot.
    is_owed: bool,
    /// At most one of each thread.
    holds: Vec<Hold>,
}

impl Slot {
    fn has_lost_patience(&self) -> bool {
        let least = if self.is_owed {
            OWED_PATIENCE
        } else if !self.holds.is_empty() {
            HELD_PATIENCE
        } else {
            0
        };
        self.idle_writes > self.patience.max(least)
    }
}

pub struct Monitor {
    flags: Box<[AtomicU8; SLOTS]>,
    slots: Box<[Padded]>,
    has_ever_watched: AtomicBool,
    /// The host's writes share it, and whoever sets flags has it alone. It comes before all other locks.
    watching: RwLock<()>,
}

/// The locks that a write keeps until its bytes are there.
#[derive(Default)]
pub struct Turn<'a>(SmallVec<[MutexGuard<'a, Slot>; 2]>);

impl Turn<'_> {
    /// Ends an exclusive store, after which its thread has no use for a hold.
    pub fn end_pair(mut self, owner: Writer) {
        for slot in &mut self.0 {
            slot.holds.retain(|hold| hold.owner != owner);
        }
    }
}

/// Why the store of a loose pair must fail.
pub enum Denial {
    /// Somebody has written since its load, or may have.
    Disturbed,
    /// It will fail again unless its slot is [watched](Monitor::watch).
    Unwatched,
}

pub fn slot_of(address: u64) -> usize {
    (address / SLOT_BYTES) as usize % SLOTS
}

/// The slots that some bytes lie in. They are in ascending order, which is that of their locks.
fn slots_of(bytes: &Range<u64>) -> impl Iterator<Item = usize> {
    let count = bytes.end.div_ceil(SLOT_BYTES) - bytes.start / SLOT_BYTES;
    let first = slot_of(bytes.start);
    let end = first + count.min(SLOTS as u64) as usize;
    let wrapped = 0..end.saturating_sub(SLOTS);
    wrapped.chain(first..end.min(SLOTS))
}

fn slot_before(index: usize) -> usize {
    (index + SLOTS - 1) % SLOTS
}

impl Monitor {
    pub fn new() -> Self {
        Self {
            flags: Box::new([const { AtomicU8::new(0) }; SLOTS]),
            slots: (0..SLOTS).map(|_| Padded::default()).collect(),
            has_ever_watched: false.into(),
            watching: RwLock::new(()),
        }
    }

    /// The address of a byte for each slot. A write that starts in one whose byte is zero need not come here.
    pub fn flags_address(&self) -> usize {
        self.flags.as_ptr().expose_provenance()
    }

    fn is_flagged(&self, index: usize) -> bool {
        self.flags[index].load(Relaxed) & IS_WATCHED != 0
    }

    fn lock(&self, index: usize) -> MutexGuard<'_, Slot> {
        self.slots[index].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has some slots watched. `await_threads` returns when each thread has been outside generated code, and runs only
    /// code that reads the flags.
    pub fn watch<E>(&self, demand: Demand, await_threads: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        let _alone = self.watching.write().unwrap_or_else(PoisonError::into_inner);
        let slots = match demand {
            Demand::Everything => 0..SLOTS,
            Demand::Slot(index) => index..index + 1,
        };
        let new: Vec<usize> = slots.filter(|&index| !self.lock(index).is_watched).collect();
        if new.is_empty() {
            return Ok(());
        }
        self.has_ever_watched.store(true, SeqCst);
        for &index in &new {
            self.flags[index].fetch_or(IS_WATCHED, SeqCst);
            self.flags[slot_before(index)].fetch_or(IS_NEXT_WATCHED, SeqCst);
        }

        let start = Instant::now();
        await_threads()?;
        let price = (start.elapsed().as_nanos() / WRITE_NANOSECONDS) as u64;
        let is_owed = demand != Demand::Everything;
        let patience = if is_owed { MIN_PATIENCE + price } else { FIRST_PATIENCE };
        for index in new {
            *self.lock(index) = Slot { is_watched: true, idle_writes: 0, patience, is_owed, holds: Vec::new() };
        }
        Ok(())
    }

    /// Counts a write to a locked slot, and stops watching that after too many.
    fn count_write(&self, index: usize, slot: &mut Slot) {
        slot.idle_writes += 1;
        if slot.is_watched && slot.has_lost_patience() {
            *slot = Slot::default();
            self.flags[index].fetch_and(!IS_WATCHED, SeqCst);
            self.flags[slot_before(index)].fetch_and(!IS_NEXT_WATCHED, SeqCst);
        }
    }

    /// To be called before an exclusive load.
    pub fn hold(&self, owner: Writer, bytes: Range<u64>) {
        let mut slot = self.lock(slot_of(bytes.start));
        if slot.is_watched {
            slot.holds.retain(|hold| hold.owner != owner);
            slot.holds.push(Hold { owner, bytes });
        }
    }

    pub fn while_locked<T>(&self, action: impl FnOnce() -> T) -> T {
        let _alone = self.watching.write().unwrap_or_else(PoisonError::into_inner);
        let _slots: Vec<_> = (0..SLOTS).map(|index| self.lock(index)).collect();
        action()
    }
}

impl AddressSpace {
    /// To be called before any write but the store of a loose pair.
    pub(crate) fn begin_write(&self, writer: Writer, bytes: Range<u64>) -> Turn<'_> {
        // The flag of the next slot brings a write here too, so the write must count against that slot's patience.
        let reach = bytes.start..bytes.end.max(bytes.start.saturating_add(SLOT_BYTES + 1));
        let mut turn = Turn::default();
        for index in slots_of(&reach).filter(|&index| self.monitor.is_flagged(index)) {
            let mut slot = self.monitor.lock(index);
            self.break_holds(&mut slot, writer, &bytes);
            self.monitor.count_write(index, &mut slot);
            turn.0.push(slot);
        }
        turn
    }

    /// To be called before that store, which may then be tried.
    pub(crate) fn begin_loose_store(&self, writer: Writer, bytes: Range<u64>) -> Result<Turn<'_>, Denial> {
        let mut slot = self.monitor.lock(slot_of(bytes.start));
        if !slot.is_watched {
            return Err(Denial::Unwatched);
        }
        slot.idle_writes = 0;
        if !slot.holds.iter().any(|hold| hold.owner == writer && hold.bytes.start == bytes.start) {
            return Err(Denial::Disturbed);
        }
        slot.is_owed = false;
        self.break_holds(&mut slot, writer, &bytes);
        Ok(Turn(smallvec::smallvec![slot]))
    }

    fn break_holds(&self, slot: &mut Slot, writer: Writer, written: &Range<u64>) {
        slot.holds.retain(|hold| hold.owner == writer || !self.share_memory(&hold.bytes, written));
    }

    /// Whether a few bytes of one page are among others, by their addresses or by way of another mapping.
    fn share_memory(&self, few: &Range<u64>, others: &Range<u64>) -> bool {
        let do_addresses_overlap = few.start < others.end && others.start < few.end;
        do_addresses_overlap || self.layout().is_aliased_in(few, others)
    }

    /// Makes a write of the host's, within the address space.
    pub(super) fn monitored<T>(&self, address: u64, length: u64, write: impl FnOnce() -> T) -> T {
        if length == 0 {
            return write();
        }
        let start = untagged(address);
        let _shared = self.monitor.watching.read().unwrap_or_else(PoisonError::into_inner);
        let _turn = self.begin_write(Writer::Host, start..start.saturating_add(length));
        write()
    }

    /// Tells that the kernel may have written some bytes, so that the exclusive stores fail which wait there.
    pub fn note_write(&self, address: u64, length: u64) {
        if self.monitor.has_ever_watched.load(SeqCst) {
            self.monitored(address, length, || ());
        }
    }
}
