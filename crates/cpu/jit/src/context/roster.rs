//! The threads of a machine, and the ways to get them out of generated code.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError, Weak};
use std::time::{Duration, Instant};

use super::{Context, Request};

/// A thread that has a processor heeds a request within this time.
const POLL_TIME: Duration = Duration::from_micros(10);
/// How long a thread waits at the gate before it asks the secluded one to leave, which may be waiting for it.
const GATE_PATIENCE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Roster {
    /// It comes after all other locks.
    contexts: Mutex<Vec<Weak<Context>>>,
    /// A secluded thread holds it, and the others must pass it. It comes before all other locks.
    gate: Mutex<()>,
}

/// While it lives, no other thread of the machine runs generated code.
pub struct Seclusion<'a> {
    _gate: MutexGuard<'a, ()>,
}

/// Lets some time pass, in a wait that began at `start`.
fn pause(start: Instant) {
    if start.elapsed() < POLL_TIME {
        std::hint::spin_loop();
    } else {
        // The other thread may be waiting for this processor, and may have too low a priority to get it by a yield.
        std::thread::sleep(POLL_TIME);
    }
}

/// Makes a request that includes [`Request::LEAVE`], and returns when each thread has been outside generated code.
fn dismiss(contexts: &[Arc<Context>], request: Request) {
    for context in contexts {
        context.request(request);
    }
    let start = Instant::now();
    while contexts.iter().any(|context| context.lingers()) {
        pause(start);
    }
}

impl Roster {
    fn lock_contexts(&self) -> MutexGuard<'_, Vec<Weak<Context>>> {
        self.contexts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn living(&self) -> Vec<Arc<Context>> {
        self.lock_contexts().iter().filter_map(Weak::upgrade).collect()
    }

    pub fn add(&self, context: &Arc<Context>) {
        // Another thread may be secluded already.
        context.request(Request::PASS_GATE);
        let mut contexts = self.lock_contexts();
        contexts.retain(|context| context.strong_count() > 0);
        contexts.push(Arc::downgrade(context));
    }

    /// Makes each thread leave its code at the next poll, and not return into it.
    pub fn recall(&self) {
        for context in self.living() {
            context.request(Request::FORGET_CODE);
        }
    }

    /// Returns when each thread has been outside generated code. This one must be.
    pub fn await_exits(&self) {
        dismiss(&self.living(), Request::LEAVE);
    }

    fn try_gate(&self) -> Option<MutexGuard<'_, ()>> {
        match self.gate.try_lock() {
            Ok(gate) => Some(gate),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// This thread must be outside generated code.
    fn lock_gate(&self) -> MutexGuard<'_, ()> {
        let mut start = Instant::now();
        loop {
            if let Some(gate) = self.try_gate() {
                return gate;
            }
            if start.elapsed() > GATE_PATIENCE {
                self.await_exits();
                start = Instant::now();
            }
            pause(start);
        }
    }

    /// Returns when no thread is secluded. This one must be outside generated code.
    pub fn pass_gate(&self) {
        drop(self.lock_gate());
    }

    /// Stops all threads but one. That may be in generated code, so it cannot wait for the gate, and may get nothing.
    pub fn seclude(&self, own: &Context) -> Option<Seclusion<'_>> {
        let gate = self.try_gate()?;
        let mut others = self.living();
        others.retain(|context| !std::ptr::eq(&**context, own));
        dismiss(&others, Request::LEAVE | Request::PASS_GATE);
        Some(Seclusion { _gate: gate })
    }

    pub fn while_gate_is_locked<T>(&self, action: impl FnOnce() -> T) -> T {
        let _gate = self.lock_gate();
        action()
    }

    pub fn while_list_is_locked<T>(&self, action: impl FnOnce() -> T) -> T {
        let _contexts = self.lock_contexts();
        action()
    }

    /// For the child of a `fork`. It lacks the other threads, so they will never leave their code.
    pub fn assume_all_outside(&self) {
        for context in self.living() {
            context.is_in_code.store(false, SeqCst);
        }
    }
}
