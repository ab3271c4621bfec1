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
//!
//! Machines that share memory also [share a monitor](group). Processes cannot: see [`crate::context::ExposedPairs`].

mod files;
mod group;

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::time::Instant;

pub use files::{prepare_for_fork, share_file, write_to_file};
use group::Group;
pub use group::Member;
use smallvec::SmallVec;

use super::place::Place;
use super::{AddressSpace, PAGE_BYTES};
use crate::bits::untagged;
use crate::error::Error;

/// The largest access of generated code. An exclusive one is aligned, and so lies in one slot.
pub const SLOT_BYTES: u64 = 16;
pub const SLOTS: usize = (PAGE_BYTES / SLOT_BYTES) as usize;

/// The two flags of a slot. A write that starts in it may reach into the next.
const IS_WATCHED: u8 = 1;
const IS_NEXT_WATCHED: u8 = 2;

/// No monitor sets this flag, and plain loads heed no other.
pub const IS_REPORTED: u8 = 4;
/// With these in place of a monitor's, a thread's code tells of every access.
pub static REPORTING_FLAGS: [u8; SLOTS] = [IS_REPORTED; SLOTS];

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
    address: u64,
    place: Place,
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

    fn break_holds(&mut self, writer: Writer, is_written: impl Fn(&Place) -> bool) {
        self.holds.retain(|hold| hold.owner == writer || !is_written(&hold.place));
    }
}

pub struct Monitor {
    flags: Box<[AtomicU8; SLOTS]>,
    slots: Box<[Padded]>,
    has_ever_watched: AtomicBool,
    /// The host's writes share it, and whoever sets flags has it alone. It comes before the locks of slots and machines.
    group: RwLock<Group>,
    successor: OnceLock<Arc<Monitor>>,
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
        prepare_for_fork();
        Self {
            flags: Box::new([const { AtomicU8::new(0) }; SLOTS]),
            slots: (0..SLOTS).map(|_| Padded::default()).collect(),
            has_ever_watched: false.into(),
            group: RwLock::default(),
            successor: OnceLock::new(),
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

    /// Has some slots watched. This thread must be outside generated code.
    pub fn watch(&self, demand: Demand) -> Result<(), Error> {
        let (current, group) = self.lock_group();
        let members = group.living_members();
        let result = current.watch_in(&members, demand);
        // A machine may end with `members`, and drop a device that uses another machine of the group.
        drop(group);
        result
    }

    fn watch_in(&self, members: &[Arc<dyn Member>], demand: Demand) -> Result<(), Error> {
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
        for member in members {
            member.heed_flags()?;
        }
        let price = (start.elapsed().as_nanos() / WRITE_NANOSECONDS) as u64;
        let is_owed = demand != Demand::Everything;
        let patience = if is_owed { MIN_PATIENCE + price } else { FIRST_PATIENCE };
        for index in new {
            *self.lock(index) = Slot { is_watched: true, idle_writes: 0, patience, is_owed, holds: Vec::new() };
        }
        Ok(())
    }

    /// Stops watching a locked slot.
    fn drop_slot(&self, index: usize, slot: &mut Slot) {
        *slot = Slot::default();
        self.flags[index].fetch_and(!IS_WATCHED, SeqCst);
        self.flags[slot_before(index)].fetch_and(!IS_NEXT_WATCHED, SeqCst);
    }

    fn drop_slots(&self) {
        for index in (0..SLOTS).filter(|&index| self.is_flagged(index)) {
            self.drop_slot(index, &mut self.lock(index));
        }
    }

    /// To be called before an exclusive load.
    pub fn hold(&self, owner: Writer, space: &AddressSpace, addresses: &Range<u64>) {
        let place = space.place_of(addresses);
        let mut slot = self.lock(slot_of(addresses.start));
        if slot.is_watched {
            slot.holds.retain(|hold| hold.owner != owner);
            slot.holds.push(Hold { owner, address: addresses.start, place });
        }
    }

    /// To be called before any write but the store of a loose pair. Its bytes may be addresses or a file's offsets.
    pub fn begin_write(&self, writer: Writer, bytes: &Range<u64>, is_written: impl Fn(&Place) -> bool) -> Turn<'_> {
        // The flag of the next slot brings a write here too, so the write must count against that slot's patience.
        let reach = bytes.start..bytes.end.max(bytes.start.saturating_add(SLOT_BYTES + 1));
        let mut turn = Turn::default();
        for index in slots_of(&reach).filter(|&index| self.is_flagged(index)) {
            let mut slot = self.lock(index);
            slot.break_holds(writer, &is_written);
            slot.idle_writes += 1;
            if slot.is_watched && slot.has_lost_patience() {
                self.drop_slot(index, &mut slot);
            }
            turn.0.push(slot);
        }
        turn
    }

    /// To be called before that store, which may then be tried.
    pub fn begin_loose_store(&self, writer: Writer, address: u64) -> Result<Turn<'_>, Denial> {
        let mut slot = self.lock(slot_of(address));
        if !slot.is_watched {
            return Err(Denial::Unwatched);
        }
        slot.idle_writes = 0;
        let own = slot.holds.iter().find(|hold| hold.owner == writer && hold.address == address);
        let written = own.ok_or(Denial::Disturbed)?.place.clone();
        slot.is_owed = false;
        slot.break_holds(writer, |held| held.overlaps(&written));
        Ok(Turn(smallvec::smallvec![slot]))
    }

    fn write_as_host<T>(
        &self,
        bytes: &Range<u64>,
        is_written: impl Fn(&Place) -> bool,
        write: impl FnOnce() -> T,
    ) -> T {
        if bytes.is_empty() {
            return write();
        }
        let (current, _group) = self.share_group();
        let _turn = current.begin_write(Writer::Host, bytes, is_written);
        write()
    }

    pub fn while_locked<T>(&self, action: impl FnOnce() -> T) -> T {
        let (current, _group) = self.lock_group();
        let _slots: Vec<_> = (0..SLOTS).map(|index| current.lock(index)).collect();
        action()
    }
}

impl AddressSpace {
    /// Makes a write of the host's, within the address space.
    pub(super) fn monitored<T>(&self, address: u64, length: u64, write: impl FnOnce() -> T) -> T {
        let start = untagged(address);
        let addresses = start..start.saturating_add(length);
        self.monitor().write_as_host(&addresses, |held| self.shows(&addresses, held), write)
    }

    /// Tells that the kernel may have written some bytes, so that the exclusive stores fail which wait there.
    pub fn note_write(&self, address: u64, length: u64) {
        if self.monitor().has_ever_watched.load(SeqCst) {
            self.monitored(address, length, || ());
        }
    }
}
