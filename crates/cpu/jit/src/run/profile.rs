//! Picks the loops that are worth optimizing.
//!
//! Baseline code counts its jumps back, and every few thousandth is a *sample*, which credits the laps since the last
//! one to its target. A loop is due when optimizing it would by now have saved what that costs. But a unit holds few
//! calls, and entering one is not free. So a *probe* first watches a row of consecutive jumps back, and the loop is
//! optimized only if they show much work between one exit from the unit and the next.

use std::sync::Arc;

use super::engine::{Engine, Recollection};
use super::thread::Thread;
use crate::code::Location;
use crate::front::Style;
use crate::hot::{Extent, Region};
use crate::options::Options;

/// The samples that a loop takes to become due, unless that would put them further apart than the longest period.
const SAMPLES_UNTIL_DUE: u32 = 16;
const LONGEST_PERIOD: u32 = 8192;
/// What optimizing a unit costs apart from its instructions, in instructions.
const UNIT_OVERHEAD: u64 = 24;
const PROBED_LAPS: usize = 64;
/// The guest code, in bytes, that must run in a unit each time that it is entered.
const WORTHWHILE_STAY: u64 = 320;
/// A lap that spans more code than this is not taken to run it all.
const LONGEST_LAP: u64 = 160;
/// A loop that was turned down is looked at again when it has made this many times its laps.
const BACKOFF: u32 = 4;
/// The count of laps stops here, and so never reaches the number after it.
const MAX_LAPS: u32 = u32::MAX - 1;
const NEVER: u32 = MAX_LAPS + 1;

/// One jump back.
struct Lap {
    target: u64,
    /// How far back it went, in bytes.
    distance: u32,
    /// Whether it is in another call than the last one.
    is_elsewhere: bool,
    /// Whether a call has come and gone since the last one.
    has_called: bool,
}

struct Probe {
    header: Location,
    stack_pointer: usize,
    laps: Vec<Lap>,
}

impl Probe {
    /// Whether a unit would pay, given which laps it holds.
    fn shows_long_stays(&self, holds: impl Fn(&Lap) -> bool) -> bool {
        let stays = |lap: &&Lap| holds(lap);
        let work: u64 = self.laps.iter().filter(stays).map(|lap| LONGEST_LAP.min(u64::from(lap.distance) + 4)).sum();
        let exits = self.laps.len() - self.laps.iter().filter(stays).count();
        work >= WORTHWHILE_STAY * exits as u64
    }

    /// The loop's own header, and those in the same call.
    fn headers(&self) -> Vec<u64> {
        let mut headers: Vec<u64> = self.laps.iter().filter(|lap| !lap.is_elsewhere).map(|lap| lap.target).collect();
        headers.push(self.header.pc);
        headers.sort_unstable();
        headers.dedup();
        headers
    }
}

pub struct Profiler {
    compile_after: u32,
    period: u32,
    /// Varies the period, so that it does not fall in step with the guest.
    jitter: u32,
    probe: Option<Probe>,
}

impl Profiler {
    pub fn new(options: &Options, thread: &Thread) -> Self {
        let compile_after = options.compile_after;
        let period = (compile_after / SAMPLES_UNTIL_DUE).clamp(1, LONGEST_PERIOD);
        let mut profiler = Self { compile_after, period, jitter: 0, probe: None };
        profiler.wait_for_sample(thread);
        profiler
    }

    fn is_off(&self) -> bool {
        matches!(self.compile_after, 0 | u32::MAX)
    }

    fn wait_for_sample(&mut self, thread: &Thread) {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        self.jitter = self.jitter.wrapping_add(GOLDEN_RATIO);
        let laps = self.period / 2 + (self.jitter >> 16) % self.period;
        thread.set_countdown(if self.is_off() { i32::MAX } else { laps as i32 });
    }

    /// Takes note of a jump back by some distance, and sets the countdown to the next.
    pub fn sample(&mut self, engine: &Arc<Engine>, thread: &mut Thread, target: Location, distance: u32) {
        let has_called = thread.take_trace_of_call();
        let stack_pointer = thread.stack_pointer();
        match &mut self.probe {
            Some(probe) => {
                let is_elsewhere = stack_pointer != probe.stack_pointer;
                probe.stack_pointer = stack_pointer;
                probe.laps.push(Lap { target: target.pc, distance, is_elsewhere, has_called });
            }
            None => {
                let is_due = self.credit(engine, thread, target);
                if is_due {
                    self.probe = Some(Probe { header: target, stack_pointer, laps: Vec::with_capacity(PROBED_LAPS) });
                }
            }
        }
        if let Some(probe) = self.probe.take_if(|probe| probe.laps.len() == PROBED_LAPS) {
            self.judge(engine, thread, &probe);
        }
        if self.probe.is_some() {
            thread.set_countdown(0);
        } else {
            self.wait_for_sample(thread);
        }
    }

    /// Adds a sample's laps to a loop, and tells whether it is due.
    fn credit(&self, engine: &Engine, thread: &Thread, header: Location) -> bool {
        if self.is_off() {
            return false;
        }
        let mut code = thread.generation().edit();
        let Some(block) = code.find(header) else { return false };
        let mut laps = self.period;
        let is_first_sample = code.heat(block).laps == 0;
        if is_first_sample {
            // The engine's lock comes before the generation's.
            drop(code);
            let recollection = engine.recollect(thread.generation(), header);
            code = thread.generation().edit();
            match recollection {
                Recollection::Installed => code.heat(block).due = NEVER,
                // That is the price of the smallest unit, and so the highest.
                Recollection::Hot => laps = self.compile_after.saturating_mul(UNIT_OVERHEAD as u32 + 1),
                Recollection::Nothing => {}
            }
        }
        let heat = code.heat(block);
        heat.laps = heat.laps.saturating_add(laps).min(MAX_LAPS);
        heat.laps >= heat.due.max(self.compile_after)
    }

    /// Has the loop of a finished probe optimized, or says when to look at it again.
    fn judge(&self, engine: &Arc<Engine>, thread: &Thread, probe: &Probe) {
        let generation = thread.generation();
        let mut code = generation.edit();
        let Some(block) = code.find(probe.header) else { return };
        let heat = code.heat(block);
        let laps = heat.laps;
        heat.due = laps.saturating_mul(BACKOFF).min(MAX_LAPS).max(laps + 1);
        if !probe.shows_long_stays(|lap| !lap.is_elsewhere) {
            return;
        }
        let has_run = |pc| code.find(Location { pc, ..probe.header }).is_some();
        let style = Style { flushes: probe.header.flushes, ..generation.style };
        let extent = Extent::Loops { headers: &probe.headers(), has_run: &has_run };
        let Some(region) = Region::at(engine.set, engine.space(), style, probe.header.pc, extent) else { return };
        // A probe cannot tell which function was called, so where some are inlined, it is taken to be one of those.
        let holds = |lap: &Lap| {
            let has_left = lap.is_elsewhere || (lap.has_called && !region.has_calls());
            !has_left && region.has_jump_back(engine.set, lap.target, lap.distance)
        };
        if !probe.shows_long_stays(holds) {
            return;
        }
        // A lap of a large loop takes longer, so the fixed cost of a unit weighs less.
        let instructions = u64::from(region.instructions());
        let price = u64::from(self.compile_after) * (instructions + UNIT_OVERHEAD) / instructions;
        if u64::from(laps) < price {
            code.heat(block).due = price.min(MAX_LAPS.into()) as u32;
            return;
        }
        drop(code);
        let is_queued = engine.submit(generation, region);
        generation.edit().heat(block).due = if is_queued { NEVER } else { laps.saturating_add(laps / 2) };
    }
}
