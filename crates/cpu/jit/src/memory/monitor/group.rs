//! Machines that have mapped the same file form a *group*, which has one monitor.
//!
//! Each machine starts with a monitor of its own. When two groups merge, one monitor *retires*: it names the other as
//! its successor, and never watches a slot again. Groups do not split.

use std::sync::{Arc, PoisonError, RwLockReadGuard, RwLockWriteGuard, Weak};

use super::Monitor;
use crate::error::Error;

/// A machine, as its monitor knows it.
pub trait Member: Send + Sync {
    /// Returns when each of its threads has been outside generated code, and runs only code that reads the flags.
    fn heed_flags(&self) -> Result<(), Error>;
}

#[derive(Default)]
pub struct Group {
    members: Vec<Weak<dyn Member>>,
    /// Counts those that have ended too. The lighter monitor retires, which keeps the chains of successors short.
    weight: usize,
}

impl Group {
    pub fn living_members(&self) -> Vec<Arc<dyn Member>> {
        self.members.iter().filter_map(Weak::upgrade).collect()
    }
}

impl Monitor {
    /// Makes a new machine the one member of its own monitor's group.
    pub fn enroll(&self, member: Weak<dyn Member>) {
        let (_, mut group) = self.lock_group();
        *group = Group { members: vec![member], weight: 1 };
    }

    /// The monitor that does this one's work now. It may retire at any time.
    pub fn current(self: &Arc<Self>) -> &Arc<Self> {
        let mut monitor = self;
        while let Some(successor) = monitor.successor.get() {
            monitor = successor;
        }
        monitor
    }

    /// The current monitor, which does not retire while the guard lives.
    fn pin<'a, Guard>(&'a self, lock: impl Fn(&'a Self) -> Guard) -> (&'a Self, Guard) {
        let mut monitor = self;
        loop {
            let guard = lock(monitor);
            match monitor.successor.get() {
                Some(successor) => monitor = successor,
                None => return (monitor, guard),
            }
        }
    }

    pub(super) fn share_group(&self) -> (&Self, RwLockReadGuard<'_, Group>) {
        self.pin(|monitor| monitor.group.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn lock_group(&self) -> (&Self, RwLockWriteGuard<'_, Group>) {
        self.pin(|monitor| monitor.group.write().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Makes one group of two. Only one thread at a time may call it.
pub(super) fn merge(first: &Arc<Monitor>, second: &Arc<Monitor>) {
    let mut monitors = [first.current(), second.current()];
    if Arc::ptr_eq(monitors[0], monitors[1]) {
        return;
    }
    monitors.sort_by_cached_key(|monitor| monitor.share_group().1.weight);
    let [retiring, successor] = monitors;
    let (_, mut absorbed) = retiring.lock_group();
    let (_, mut group) = successor.lock_group();

    // No slot is heeded by the machines of both groups, so each must be watched anew.
    retiring.drop_slots();
    successor.drop_slots();

    group.members.append(&mut absorbed.members);
    group.members.retain(|member| member.strong_count() > 0);
    group.weight += absorbed.weight;
    retiring.successor.get_or_init(|| successor.clone());
}
