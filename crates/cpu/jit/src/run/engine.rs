//! What the threads of a machine share: the address space, the code, and the queue of the optimizing thread.
//!
//! Whoever takes several locks takes them in this order: the roster's gate, the monitor's, the engine's, a generation's,
//! the address space's, and the roster's list. They are the standard library's, because those survive `fork`.

mod translate;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use translate::Recollection;

use super::signals;
use super::thread::Thread;
use crate::baseline;
use crate::cache::Cache;
use crate::code::{Editor, Entry, Generation, Location, Unit};
use crate::context::Roster;
use crate::error::Error;
use crate::fault::{Fault, FaultKind};
use crate::front::{InstructionSet, Style};
use crate::hot::{self, Region};
use crate::memory::monitor::{Demand, Member};
use crate::memory::{AddressSpace, Backing, Device, Protection};
use crate::options::Options;

/// Optimizing may take one part in so many of the time since the machine was made.
const BUDGET_SHARE: u32 = 8;
/// The most loops that wait to be optimized.
const MAX_QUEUED: usize = 4;

/// What a machine's translations amount to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The guest instructions that the baseline compiler has translated so far, repeats included.
    pub lifted_instructions: u64,
    /// The guest instructions that were optimized so far, repeats included.
    pub compiled_instructions: u64,
    /// The units that were optimized so far. A unit is a loop, with the loops around and within it.
    pub compiled_units: u64,
    /// The units that could not be optimized. Their baseline code runs on.
    pub failed_units: u64,
    /// The guest instructions whose baseline code came from the cache, repeats included.
    pub cached_instructions: u64,
    /// The units that came from the cache.
    pub cached_units: u64,
    /// The memory that valid host code occupies now, in bytes.
    pub code_bytes: u64,
}

/// How a thread came to a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// Through the stub of a direct branch, which is to be linked.
    Link(u32),
    /// Through the table, which is to list the block.
    Lookup,
    /// A unit has faulted there, and the baseline code is to tell why.
    Retry,
}

struct Shared {
    generation: Arc<Generation>,
    /// The process that the generation and the optimizing thread belong to.
    process: u32,
    baseline: baseline::Compiler,
    cache: Option<Cache>,
    /// Absent while it is in use.
    optimizer: Option<Box<hot::Compiler>>,
    queue: VecDeque<(Arc<Generation>, Region)>,
    has_optimizing_thread: bool,
    time_spent_optimizing: Duration,
    counts: Statistics,
}

/// An address space with the code that is translated from it.
pub struct Engine {
    pub(super) set: &'static dyn InstructionSet,
    options: Options,
    space: AddressSpace,
    pub(super) roster: Roster,
    birth: Instant,
    shared: Mutex<Shared>,
}

impl Engine {
    /// An engine with nothing mapped.
    pub fn new(set: &'static dyn InstructionSet, options: Options) -> Result<Arc<Self>, Error> {
        if !is_x86_feature_detected!("sse4.2") || !is_x86_feature_detected!("cmpxchg16b") {
            return Err(Error::UnsupportedHost("SSE 4.2 and CMPXCHG16B"));
        }
        signals::install();
        let space = AddressSpace::new(options.address_bits, options.has_other_processes)?;
        let open = |(folder, limit): &(PathBuf, u64)| {
            Cache::open(set, folder, *limit, space.bound(), &hot::describe_backend())
        };
        let cache = options.cache.as_ref().map(open).transpose().map_err(Error::Cache)?;
        let style = Style {
            hooks: options.hooks,
            is_movable: cache.is_some(),
            exact_faults: options.exact_faults,
            is_alone: options.is_alone,
            covers_words: options.address_bits >= 32,
            ..Style::default()
        };
        let shared = Shared {
            generation: Generation::new(style, set.busiest_registers()).map_err(Error::Host)?.into(),
            process: std::process::id(),
            baseline: baseline::Compiler::default(),
            cache,
            optimizer: None,
            queue: VecDeque::new(),
            has_optimizing_thread: false,
            time_spent_optimizing: Duration::ZERO,
            counts: Statistics::default(),
        };
        let roster = Roster::default();
        let engine = Arc::new(Self { set, options, space, roster, birth: Instant::now(), shared: shared.into() });
        engine.space.monitor().enroll(Arc::<Self>::downgrade(&engine));
        Ok(engine)
    }

    /// One thread's panic does not stop the others.
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The guest's memory.
    pub fn space(&self) -> &AddressSpace {
        &self.space
    }

    /// What the translations amount to.
    pub fn statistics(&self) -> Statistics {
        let shared = self.shared();
        Statistics { code_bytes: shared.generation.edit().living_bytes(), ..shared.counts }
    }

    /// Maps pages, in place of what was there.
    pub fn map(&self, address: u64, length: u64, protection: Protection, backing: Backing) -> Result<(), Error> {
        self.space.map(address, length, protection, backing)?;
        self.forget(address, length);
        Ok(())
    }

    /// Unmaps whatever lies in a range of pages.
    pub fn unmap(&self, address: u64, length: u64) -> Result<(), Error> {
        self.space.unmap(address, length)?;
        self.forget(address, length);
        Ok(())
    }

    /// Moves one mapping, and lets it grow or shrink. The two ranges start at the same address, or do not overlap.
    pub fn remap(&self, from: u64, old_length: u64, to: u64, new_length: u64) -> Result<(), Error> {
        self.space.remap(from, old_length, to, new_length)?;
        self.forget(from, old_length);
        self.forget(to, new_length);
        Ok(())
    }

    /// Changes the protection of pages that are all mapped.
    pub fn protect(&self, address: u64, length: u64, protection: Protection) -> Result<(), Error> {
        self.space.protect(address, length, protection)?;
        self.forget(address, length);
        Ok(())
    }

    /// Maps pages whose accesses a device serves, in place of what was there.
    pub fn map_device(&self, address: u64, length: u64, device: Arc<dyn Device>) -> Result<(), Error> {
        self.check_exact_faults()?;
        self.map(address, length, Protection::empty(), Backing::SparseZeros)?;
        self.space.attach(address..address + length, device);
        Ok(())
    }

    /// Starts to track the writes to pages that are all mapped.
    pub fn track(&self, address: u64, length: u64) -> Result<(), Error> {
        self.check_exact_faults()?;
        self.space.track(address, length)
    }

    fn check_exact_faults(&self) -> Result<(), Error> {
        if self.options.exact_faults { Ok(()) } else { Err(Error::InexactFaults) }
    }

    /// Forgets the translations of a range whose contents have changed, wherever that memory is mapped.
    pub fn invalidate(&self, address: u64, length: u64) {
        self.forget(address, length);
        for alias in self.space.code_aliases(&(address..address.saturating_add(length))) {
            self.forget(alias.start, alias.end - alias.start);
        }
    }

    /// Forgets the translations of a range of addresses.
    fn forget(&self, address: u64, length: u64) {
        let shared = self.shared();
        let has_killed = shared.generation.edit().invalidate(address..address.saturating_add(length));
        if has_killed {
            self.roster.recall();
        }
    }

    /// Switches [exact faults](Options::with_exact_faults) on from now.
    pub fn require_exact_faults(&self) -> Result<(), Error> {
        self.restyle(|style| style.exact_faults = true)
    }

    /// Takes back the promise of [`Options::alone`]. The one thread must not be running.
    pub fn expect_company(&self) -> Result<(), Error> {
        self.restyle(|style| style.is_alone = false)
    }

    /// Makes accesses clear their tags from now. Until a guest uses one, code is spared that.
    pub(super) fn clear_tags(&self) -> Result<(), Error> {
        self.restyle(|style| style.clears_tags = true)
    }

    /// Has slots of the monitor watched. Until a guest needs that, code is spared the monitor.
    pub(super) fn watch(&self, demand: Demand) -> Result<(), Error> {
        self.space.monitor().watch(demand)
    }

    /// Lets a thread [report](crate::context::ExposedPairs) its loads from now. Until one must, code is spared that.
    pub(super) fn report_loads(&self) -> Result<(), Error> {
        self.restyle(|style| {
            style.has_monitor = true;
            style.reports_loads = true;
        })
    }

    /// Drops all translations, if a change makes their style another.
    fn restyle(&self, change: impl FnOnce(&mut Style)) -> Result<(), Error> {
        let mut shared = self.shared();
        let mut style = shared.generation.style;
        change(&mut style);
        if style == shared.generation.style { Ok(()) } else { self.renew(&mut shared, style) }
    }

    /// Runs `fork` while no other thread holds a lock, so that a child process can use its copy of the engine.
    ///
    /// The child starts without translations, since their memory is shared with the parent. If that fails, it must end.
    pub fn fork<T>(&self, fork: impl FnOnce() -> T) -> Result<T, Error> {
        self.roster.while_gate_is_locked(|| self.space.monitor().while_locked(|| self.fork_with_monitor_locked(fork)))
    }

    fn fork_with_monitor_locked<T>(&self, fork: impl FnOnce() -> T) -> Result<T, Error> {
        let mut shared = self.shared();
        let parent = std::process::id();
        let result = self.space.while_locked(|| self.roster.while_list_is_locked(fork));
        if std::process::id() != parent {
            shared.process = std::process::id();
            shared.has_optimizing_thread = false;
            self.roster.assume_all_outside();
            if let Some(cache) = &mut shared.cache {
                cache.forget_draft();
            }
            // Freeing the records would only make the kernel copy their pages.
            std::mem::forget(shared.generation.clone());
            let style = shared.generation.style;
            self.renew(&mut shared, style)?;
        }
        Ok(result)
    }

    /// Drops all translations.
    fn renew(&self, shared: &mut Shared, style: Style) -> Result<(), Error> {
        shared.generation = Generation::new(style, self.set.busiest_registers()).map_err(Error::Host)?.into();
        shared.queue.clear();
        self.roster.recall();
        Ok(())
    }

    pub(super) fn generation(&self) -> Arc<Generation> {
        self.shared().generation.clone()
    }

    pub(super) fn new_thread(&self) -> Result<Thread, Error> {
        let shared = self.shared();
        let thread = Thread::new(self.set, shared.generation.clone()).map_err(Error::Host)?;
        self.roster.add(thread.context());
        Ok(thread)
    }

    /// The code for a location, which is translated if there is none. Gives nothing if the thread's generation is over.
    pub(super) fn reach(
        &self,
        own: &Arc<Generation>,
        location: Location,
        arrival: Arrival,
    ) -> Result<Option<Entry>, Fault> {
        let mut shared = self.shared();
        if !Arc::ptr_eq(own, &shared.generation) {
            return Ok(None);
        }
        let mut code = own.edit();
        let block = match code.find(location) {
            Some(block) => block,
            None if code.is_spent() => return self.start_over(self.renew(&mut shared, own.style), location),
            None => match self.translate(&mut shared, &mut code, location, arrival == Arrival::Lookup)? {
                Some(block) => block,
                None => {
                    drop(code);
                    drop(shared);
                    return self.start_over(self.watch(Demand::Everything), location);
                }
            },
        };
        match arrival {
            Arrival::Link(stub) => code.link(stub, block),
            Arrival::Lookup => code.list(block),
            Arrival::Retry => return Ok(Some(code.body(block))),
        }
        Ok(Some(code.entry(block)))
    }

    /// What a thread gets whose generation was to end. Without memory for another, its location cannot be fetched.
    fn start_over(&self, renewed: Result<(), Error>, location: Location) -> Result<Option<Entry>, Fault> {
        match renewed {
            Ok(()) => Ok(None),
            Err(_) => Err(Fault::new(FaultKind::Fetch, self.set.address(location.pc))),
        }
    }

    /// Queues a loop for the optimizing thread, and starts that. Tells whether the budget allowed it.
    pub(super) fn submit(self: &Arc<Self>, generation: &Arc<Generation>, region: Region) -> bool {
        let mut shared = self.shared();
        let is_affordable = shared.time_spent_optimizing * BUDGET_SHARE <= self.birth.elapsed();
        // The child of a `vfork` shares the engine, but a thread that it started would die with it.
        if !is_affordable || shared.queue.len() >= MAX_QUEUED || shared.process != std::process::id() {
            return false;
        }
        if !shared.has_optimizing_thread {
            let engine = self.clone();
            let builder = std::thread::Builder::new().name("relume-jit".into());
            if signals::while_blocked(|| builder.spawn(move || engine.optimize_queue())).is_err() {
                return false;
            }
            shared.has_optimizing_thread = true;
        }
        shared.queue.push_back((generation.clone(), region));
        true
    }

    /// The optimizing thread, which ends when it has nothing to do.
    fn optimize_queue(&self) {
        let mut shared = self.shared();
        while let Some((generation, region)) = shared.queue.pop_front() {
            let optimizer = shared.optimizer.take();
            drop(shared);
            let start = Instant::now();
            let mut optimizer = optimizer.unwrap_or_default();
            let unit = optimizer.compile(self.set, &region, self.space.bound());
            shared = self.shared();
            shared.optimizer = Some(optimizer);
            shared.time_spent_optimizing += start.elapsed();
            self.install(&mut shared.counts, &mut generation.edit(), &region, &unit);
            if let (Some(cache), Ok(unit)) = (&mut shared.cache, &unit) {
                self.store_unit(cache, &region, unit);
            }
        }
        shared.has_optimizing_thread = false;
    }

    /// Puts a unit into service, unless its guest code has changed meanwhile.
    fn install(&self, counts: &mut Statistics, code: &mut Editor, region: &Region, unit: &relume_ir::Result<Unit>) {
        debug_assert!(unit.is_ok(), "the unit at {:#x} did not compile: {unit:?}", region.entry);
        let Ok(unit) = unit else {
            counts.failed_units += 1;
            return;
        };
        counts.compiled_units += 1;
        counts.compiled_instructions += u64::from(region.instructions());
        if let Some(header) = code.find(Location::new(region.entry, region.style.flushes))
            && !code.is_spent()
            && region.is_current(self.set, &self.space)
        {
            code.add_unit(header, unit, region.sources(self.set));
        }
    }
}

impl Member for Engine {
    fn heed_flags(&self) -> Result<(), Error> {
        self.restyle(|style| style.has_monitor = true)?;
        self.roster.await_exits();
        Ok(())
    }
}
