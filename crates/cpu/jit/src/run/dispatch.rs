//! Runs a guest thread: enters generated code, and serves it each time that it leaves.

mod step;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::engine::{Arrival, Engine};
use super::profile::Profiler;
use super::thread::{Interrupter, Thread};
use crate::bits::untagged;
use crate::code::{Entry, Location, Stub};
use crate::context::{Exit, Request};
use crate::error::Error;
use crate::fault::{Fault, FaultKind};
use crate::front::{Trap, unmarked};
use crate::memory::monitor::Demand;
use crate::state::{Register, State};
use crate::x64::{RAX, RDX};

/// Why a run ended. The program counter is at the instruction that comes next, or that trapped or faulted.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    /// The instruction set is to carry an instruction out.
    Trap(Trap),
    /// An access failed.
    Fault(Fault),
    /// An [`Interrupter`] asked for it.
    Interrupted,
    /// The [budget](Register::BUDGET) is spent.
    Exhausted,
    /// An exclusive pair at this address would have to see the writes of other processes. Its store has failed.
    Unmonitored(u64),
}

/// Where to go on, if not by looking the program counter up.
type Progress = ControlFlow<Outcome, Option<Entry>>;

/// A guest thread.
pub struct Dispatcher {
    engine: Arc<Engine>,
    thread: Thread,
    profiler: Profiler,
    /// The program counter, in the instruction set's form.
    pub pc: u64,
}

impl Dispatcher {
    /// A thread whose registers are all zero.
    pub fn new(engine: Arc<Engine>) -> Result<Self, Error> {
        let thread = engine.new_thread()?;
        let profiler = Profiler::new(engine.options(), &thread);
        Ok(Self { engine, thread, profiler, pc: 0 })
    }

    /// The registers.
    pub fn state(&self) -> &State {
        self.thread.state()
    }

    /// The registers, to be changed.
    pub fn state_mut(&mut self) -> &mut State {
        self.thread.state_mut()
    }

    /// A handle that interrupts it.
    pub fn interrupter(&self) -> Interrupter {
        self.thread.interrupter()
    }

    /// Runs from the program counter.
    pub fn run(&mut self) -> Outcome {
        // The embedder may have set any tag.
        self.pc = unmarked(self.pc);
        let mut entry = None;
        loop {
            match self.advance(entry) {
                Continue(next) => entry = next,
                Break(outcome) => {
                    self.pc = unmarked(self.pc);
                    return outcome;
                }
            }
        }
    }

    fn advance(&mut self, mut entry: Option<Entry>) -> Progress {
        let requests = self.thread.take_requests();
        if requests.contains(Request::PASS_GATE) {
            self.engine.roster.pass_gate();
        }
        if requests.contains(Request::FORGET_CODE) {
            self.thread.adopt(self.engine.generation());
            entry = None;
        }
        if requests.contains(Request::INTERRUPT) {
            return Break(Outcome::Interrupted);
        }
        if let Some(address) = self.thread.attempts.refused.take() {
            return Break(Outcome::Unmonitored(address));
        }
        if self.has_budget() && self.state().get(Register::BUDGET) as i64 <= 0 {
            return Break(Outcome::Exhausted);
        }
        let may_enter = self.thread.announce_entry();
        if !may_enter {
            return Continue(entry);
        }
        let exit = self.enter(entry);
        self.thread.announce_exit();
        self.prepare_for_retries();
        if exit != Exit::Fault {
            self.thread.store_pinned();
        }
        match exit {
            Exit::Miss => self.reach(self.thread.host_register(RAX), Arrival::Lookup),
            Exit::Trap => {
                self.pc = self.thread.host_register(RAX);
                if self.has_budget() && !self.engine.set.is_second_step(self.pc) {
                    let budget = &mut self.state_mut().scalars[Register::BUDGET.index()];
                    *budget = budget.wrapping_sub(1);
                }
                Break(Outcome::Trap(Trap(self.thread.host_register(RDX))))
            }
            Exit::Stub => self.serve_stub(),
            Exit::Fault => self.serve_fault(),
        }
    }

    fn enter(&mut self, entry: Option<Entry>) -> Exit {
        let window = self.engine.space().window();
        if !self.thread.attempts.wants_reports() {
            return self.thread.enter(&self.engine, window, entry, self.pc);
        }
        // A sample leaves generated code, so a pair with a loop inside would fail every time.
        let countdown = self.thread.countdown();
        self.thread.set_countdown(i32::MAX);
        let exit = self.thread.enter(&self.engine, window, entry, self.pc);
        self.thread.set_countdown(countdown);
        exit
    }

    /// Provides what a failed exclusive store has lacked. Without memory for new code, it fails again and asks once more.
    fn prepare_for_retries(&self) {
        if let Some(slot) = self.thread.wanted_slot {
            _ = self.engine.watch(Demand::Slot(slot));
        }
        if self.thread.attempts.wants_reports() && !self.thread.generation().style.reports_loads {
            _ = self.engine.report_loads();
        }
    }

    fn has_budget(&self) -> bool {
        self.thread.generation().style.has_budget()
    }

    fn location(&self) -> Location {
        Location::new(self.pc, self.state().float.flushes())
    }

    fn reach(&mut self, pc: u64, arrival: Arrival) -> Progress {
        self.pc = pc;
        match self.engine.reach(self.thread.generation(), self.location(), arrival) {
            Ok(entry) => Continue(entry),
            Err(fault) => Break(Outcome::Fault(fault)),
        }
    }

    fn serve_stub(&mut self) -> Progress {
        let (index, stub) = self.thread.generation().edit().stub_before(self.thread.stub());
        match stub {
            Stub::Link { target, .. } => self.reach(target, Arrival::Link(index)),
            Stub::Poll { target, latch_distance } => {
                self.pc = target;
                if let Some(distance) = latch_distance
                    && self.thread.is_sample_due()
                {
                    let header = self.location();
                    self.profiler.sample(&self.engine, &mut self.thread, header, distance);
                }
                Continue(None)
            }
            Stub::Refusal { pc, kind, base, offset } => {
                self.pc = pc;
                self.refuse(kind, self.thread.host_register(base), offset)
            }
        }
    }

    /// The first tagged address is refused too. All code is then made anew, and the access runs again.
    fn refuse(&mut self, kind: FaultKind, base: u64, offset: i16) -> Progress {
        let is_tagged = kind != FaultKind::Misaligned && untagged(base) < self.engine.space().bound();
        if is_tagged && self.engine.clear_tags().is_ok() {
            return Continue(None);
        }
        Break(Outcome::Fault(Fault::new(kind, untagged(base.wrapping_add_signed(offset.into())))))
    }

    fn serve_fault(&mut self) -> Progress {
        let host = self.thread.fault;
        let site = self.thread.generation().edit().site_at(host.instruction);
        let site = site.expect("generated code faults only at its sites");
        self.pc = site.pc;
        if site.is_in_unit {
            // The unit's own frame is still on the stack. With an exact state, baseline code tries the access again.
            self.thread.drop_frames();
            if self.thread.generation().style.exact_faults {
                return self.reach(site.pc, Arrival::Retry);
            }
        } else {
            self.thread.store_pinned();
        }
        let address = host.address.map(|host| host.wrapping_sub(self.engine.space().base()) as u64);
        let fault = Fault { kind: site.kind, address, is_beyond_file: host.is_bus_error };
        let Some(address) = address else { return Break(Outcome::Fault(fault)) };
        if self.engine.space().device_at(address).is_some() {
            return self.serve_device(fault);
        }
        if fault.kind != FaultKind::Write || fault.is_beyond_file {
            return Break(Outcome::Fault(fault));
        }
        let is_admitted = self.engine.space().admit_write(address);
        if is_admitted { Continue(None) } else { Break(Outcome::Fault(fault)) }
    }
}
