//! [Loose pairs](crate::front::exclusive) on *exposed* memory, which another process may write. No monitor sees that.
//!
//! A compare-and-swap is still exact if nobody could tell that the whole pair did not run at the moment of its store.
//! That holds where the accesses within the pair touch only the machine's own memory, and its other threads stand still.
//!
//! So the first store of such a pair fails, as Arm allows. For a while the thread then *reports* all its accesses, and
//! [secludes](Roster::seclude) itself from each exclusive load of exposed memory up to the store. If it has touched
//! exposed memory in between, as the pop of a lock-free stack does, no way is exact, and the pair is *refused*.

use std::ops::Range;

use super::roster::{Roster, Seclusion};
use super::{Context, Request};
use crate::memory::AddressSpace;

/// How many accesses a thread reports after a store has failed. That doubles with each further failure, some times.
const FIRST_REPORTS: u32 = 256;
const MAX_DOUBLINGS: u32 = 8;
/// A pair that fails so often in a row is too long, or leaves generated code each time, and is refused too.
const MAX_FAILURES: u32 = 1000;

/// What a thread remembers from one stay in generated code to the next.
#[derive(Default)]
pub struct Attempts {
    reports_left: u32,
    /// Since the last store that was tried.
    failures: u32,
    /// The address of a pair that was refused.
    pub refused: Option<u64>,
}

impl Attempts {
    pub fn wants_reports(&self) -> bool {
        self.reports_left > 0
    }
}

/// A pair whose load has run.
struct OpenPair<'a> {
    _seclusion: Seclusion<'a>,
    has_touched_exposed: bool,
}

/// Follows a thread's pairs during one stay in generated code.
pub struct ExposedPairs<'a> {
    space: &'a AddressSpace,
    roster: &'a Roster,
    context: &'a Context,
    attempts: &'a mut Attempts,
    /// Whether every access is reported, since the stay began.
    is_reporting: bool,
    open: Option<OpenPair<'a>>,
}

impl<'a> ExposedPairs<'a> {
    pub fn new(
        space: &'a AddressSpace,
        roster: &'a Roster,
        context: &'a Context,
        attempts: &'a mut Attempts,
        is_reporting: bool,
    ) -> Self {
        Self { space, roster, context, attempts, is_reporting, open: None }
    }

    /// Before an exclusive load.
    pub fn begin(&mut self, bytes: &Range<u64>) {
        self.end();
        self.count_report();
        if !self.is_reporting || !self.space.is_exposed(bytes) {
            return;
        }
        match self.roster.seclude(self.context) {
            Some(seclusion) => self.open = Some(OpenPair { _seclusion: seclusion, has_touched_exposed: false }),
            // Another thread has its turn, so the failure that follows is none of this pair's.
            None => self.attempts.failures = self.attempts.failures.saturating_sub(1),
        }
    }

    /// Before any other access but the store of a loose pair.
    pub fn report(&mut self, bytes: &Range<u64>) {
        if let Some(pair) = &mut self.open {
            pair.has_touched_exposed |= self.space.is_exposed(bytes);
        }
        self.count_report();
    }

    fn count_report(&mut self) {
        if !self.is_reporting {
            return;
        }
        self.attempts.reports_left -= 1;
        if !self.attempts.wants_reports() {
            self.stop_reporting();
        }
    }

    fn stop_reporting(&mut self) {
        self.is_reporting = false;
        self.end();
        self.context.request(Request::LEAVE);
    }

    /// Whether the store of a loose pair to exposed memory may be tried.
    pub fn admits_store(&mut self, address: u64) -> bool {
        match &self.open {
            Some(pair) if !pair.has_touched_exposed => {
                self.attempts.failures = 0;
                return true;
            }
            None if self.attempts.failures < MAX_FAILURES => self.prepare_for_retry(),
            _ => self.refuse(address),
        }
        false
    }

    fn prepare_for_retry(&mut self) {
        self.attempts.reports_left = FIRST_REPORTS << self.attempts.failures.min(MAX_DOUBLINGS);
        self.attempts.failures += 1;
        // Reports begin with the next stay. The next poll may lie within the pair, so leaving each time would spoil it.
        if !self.is_reporting {
            self.context.request(Request::LEAVE);
        }
    }

    fn refuse(&mut self, address: u64) {
        *self.attempts = Attempts { refused: Some(address), ..Attempts::default() };
        self.stop_reporting();
    }

    /// After an exclusive store.
    pub fn end(&mut self) {
        self.open = None;
    }
}
