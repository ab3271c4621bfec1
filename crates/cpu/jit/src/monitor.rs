//! Lets an exclusive store tell that another thread's has come in between, even if the value is the same again.
//!
//! An exclusive store is a compare-and-swap against what the exclusive load read. That is exact while no other access
//! lies between the two, as in all the atomics that compilers make: the load might as well have come just before the
//! store. But the pop of a lock-free stack reads the next node in between, and must fail if the top has gone and
//! come back. So when such code first turns up, all code is made anew, and calls the functions here.
//!
//! They keep a table of *versions*, by a hash of the address. An exclusive load notes the version. The store locks it
//! if it is still the same, does its compare-and-swap, and advances it. Two addresses with one version only make a store
//! fail now and then without cause, which the guest must expect anyway. Plain stores advance nothing.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::bits::untagged;

const INDEX_BITS: u32 = 8;
/// The largest exclusive access. All that overlap it share its version.
const GRANULE_BYTES: u64 = 16;
/// The low bit of a version is set while a store is under way.
const LOCKED: u64 = 1;
const STEP: u64 = 2;

/// Each has a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct Version(AtomicU64);

/// The versions of one address space.
pub(crate) struct Monitor(Box<[Version]>);

impl Monitor {
    pub fn new() -> Self {
        Self((0..1 << INDEX_BITS).map(|_| Version::default()).collect())
    }

    /// For the child of a `fork`, which lacks the threads that were storing.
    pub fn unlock_all(&self) {
        for Version(version) in &self.0 {
            version.store((version.load(Relaxed) & !LOCKED) + STEP, Relaxed);
        }
    }

    fn version_of(&self, address: u64) -> &AtomicU64 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let hash = (untagged(address) / GRANULE_BYTES).wrapping_mul(GOLDEN_RATIO);
        &self.0[(hash >> (u64::BITS - INDEX_BITS)) as usize].0
    }
}

/// One guest thread's part.
pub(crate) struct Reservation {
    monitor: Arc<Monitor>,
    /// The version at the last exclusive load.
    seen: u64,
    /// The address whose version it has locked.
    locked: Option<u64>,
}

thread_local! {
    static CURRENT: Cell<*mut Reservation> = const { Cell::new(ptr::null_mut()) };
}

impl Reservation {
    pub fn new(monitor: Arc<Monitor>) -> Self {
        Self { monitor, seen: 0, locked: None }
    }

    /// Makes it the one that the functions of this module use, while generated code runs.
    pub fn lend<T>(&mut self, run: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        let result = run();
        CURRENT.set(outer);
        // A store that faults leaves the code before it can unlock.
        self.unlock(false);
        result
    }

    fn unlock(&mut self, has_stored: bool) {
        if let Some(address) = self.locked.take() {
            let version = if has_stored { self.seen + STEP } else { self.seen };
            self.monitor.version_of(address).store(version, Release);
        }
    }
}

fn with_current<T>(action: impl FnOnce(&mut Reservation) -> T) -> T {
    // SAFETY: the pointer is set only within `lend`, which has the sole right to what it names.
    let current = unsafe { CURRENT.get().as_mut() };
    action(current.expect("only generated code uses the monitor"))
}

/// To be called before an exclusive load.
pub fn reserve(address: u64) {
    // A store that is under way either advances the version, or has stored nothing.
    with_current(|own| own.seen = own.monitor.version_of(address).load(Acquire) & !LOCKED);
}

/// To be called before an exclusive store. Tells whether that may be tried.
pub fn begin_store(address: u64) -> bool {
    with_current(|own| {
        let exchanged = own.monitor.version_of(address).compare_exchange(own.seen, own.seen | LOCKED, Acquire, Relaxed);
        match exchanged {
            Ok(_) => own.locked = Some(address),
            // The holder may be waiting for this processor, and the guest is about to try again.
            Err(version) if version & LOCKED != 0 => std::thread::yield_now(),
            Err(_) => {}
        }
        exchanged.is_ok()
    })
}

/// To be called after it, whether it was tried or not.
pub fn end_store(has_stored: bool) {
    with_current(|own| own.unlock(has_stored));
}
