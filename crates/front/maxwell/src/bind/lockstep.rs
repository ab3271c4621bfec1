//! The threads of a warp run in lockstep, so they exchange values through memory with no barrier. A host needs one.

pub(super) mod patch;
pub(super) mod shared;

/// What the threads have done to some memory since the last barrier.
#[derive(Clone, Copy, Default, PartialEq)]
struct Accesses {
    loads: bool,
    stores: bool,
    /// Atomics, which need no order among themselves.
    updates: bool,
}

impl Accesses {
    fn and(self, other: Self) -> Self {
        Self {
            loads: self.loads || other.loads,
            stores: self.stores || other.stores,
            updates: self.updates || other.updates,
        }
    }

    /// Whether later accesses may read what these wrote.
    fn feed(self, later: Self) -> bool {
        self.stores && (later.loads || later.updates) || self.updates && later.loads
    }

    /// Adds later accesses. Tells whether they need a barrier first.
    fn follow_with(&mut self, later: Self) -> bool {
        let conflicts = self.feed(later) || later.feed(*self);
        *self = if conflicts { later } else { self.and(later) };
        conflicts
    }
}
