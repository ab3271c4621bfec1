//! Runs a guest thread: enters compiled code where there is some, interprets elsewhere, and decides what to compile.
//!
//! Interpreted work is billed to an *origin*: the function that was called, or the unit that lacked the path. When an
//! origin has cost as much as compiling it would, it is compiled, or compiled again. So neither tier ever costs much
//! more than the other would have. An origin that is seldom entered gives way to the loop that the time goes into.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::thread::{HostTrap, Thread};
use super::{Context, Note, Request, Unit, unpoisoned};
use crate::decode::INSTRUCTION_BYTES;
use crate::hot::{Compiler, Region};
use crate::lift::{End, Trap};
use crate::quick::Block;
use crate::state::Register;
use crate::{CACHE_LINE_BYTES, Error, Fault, Machine, Stop};

/// What compiling a unit costs apart from its instructions, in instructions.
const UNIT_OVERHEAD: u64 = 12;
/// An origin that was entered this often will be again.
const OFTEN: u32 = 8;

/// What one thread knows of an address that it has reached.
struct Site {
    block: Arc<Block>,
    unit: Option<Arc<Unit>>,
    /// The instructions that were interpreted with this origin since it was last compiled.
    work: u64,
    /// The work at which to consider compiling.
    budget: u64,
    entries: u32,
}

/// Holds every unit that the thread's table or stack may name.
#[derive(Default)]
pub struct Sites {
    indices: FxHashMap<u64, usize>,
    all: Vec<Site>,
    /// Units that were compiled again, and may still have calls in progress.
    replaced: Vec<Arc<Unit>>,
}

impl Sites {
    /// The thread must drop its frames before it runs again.
    pub fn clear(&mut self, context: &Context) {
        self.all.drain(..).filter(|site| site.unit.is_some()).for_each(|site| context.unlink(site.block.start));
        self.indices.clear();
        self.replaced.clear();
    }
}

pub struct Dispatcher {
    pub machine: Machine,
    pub thread: Thread,
    pub pc: u64,
    /// Locked while the thread runs.
    sites: Arc<Mutex<Sites>>,
    slots: Vec<u128>,
    compiler: Option<Box<Compiler>>,
}

/// How control came to the program counter.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Forward,
    Backward,
    Call,
    /// The instruction faulted in compiled code, and the interpreter is to tell why.
    Fault,
}

/// One call of [`Dispatcher::run`].
struct Run<'a> {
    cpu: &'a mut Dispatcher,
    sites: &'a mut Sites,
    origin: Option<usize>,
    arrival: Arrival,
}

impl Dispatcher {
    pub fn new(machine: Machine) -> Result<Self, Error> {
        let thread = Thread::new().map_err(Error::Host)?;
        let sites = Arc::default();
        machine.0.cache().add_thread(thread.context(), &sites);
        Ok(Self { machine, thread, pc: 0, sites, slots: Vec::new(), compiler: None })
    }

    pub fn run(&mut self) -> Stop {
        let sites = self.sites.clone();
        let mut sites = unpoisoned(sites.lock());
        let mut run = Run { cpu: self, sites: &mut sites, origin: None, arrival: Arrival::Forward };
        let stop = loop {
            if let Break(stop) = run.step() {
                break stop;
            }
        };
        // The host may switch to another guest thread now, so this counts as an exception.
        self.thread.state_mut().set(Register::MONITOR, 0);
        stop
    }
}

impl Run<'_> {
    fn step(&mut self) -> ControlFlow<Stop> {
        self.serve_requests()?;
        let pc = self.cpu.pc;
        let arrival = std::mem::replace(&mut self.arrival, Arrival::Forward);
        let index = match self.site(pc) {
            Ok(index) => index,
            Err(fault) => return Break(Stop::Fault(fault)),
        };
        let site = &self.sites.all[index];
        if arrival == Arrival::Call {
            site.block.is_function.store(true, Relaxed);
        }
        if let Err(trap) = site.block.body {
            return self.trap(trap, site.block.words[0]);
        }
        if site.unit.is_none() {
            self.bill(index, arrival);
        }
        match &self.sites.all[index].unit {
            Some(unit) if arrival != Arrival::Fault => {
                let outcome = self.cpu.thread.enter(&self.cpu.machine.0.space, unit, pc);
                self.come_back(outcome)
            }
            _ => self.interpret(index),
        }
    }

    fn serve_requests(&mut self) -> ControlFlow<Stop> {
        let requests = self.cpu.thread.take_requests();
        if requests.contains(Request::FORGET_CODE) {
            self.sites.clear(self.cpu.thread.context());
            self.origin = None;
        }
        if requests.contains(Request::FORGET_CODE) || self.cpu.thread.is_deep() {
            self.drop_frames();
        }
        if requests.contains(Request::INTERRUPT) { Break(Stop::Interrupted) } else { Continue(()) }
    }

    fn drop_frames(&mut self) {
        self.cpu.thread.drop_frames();
        self.sites.replaced.clear();
    }

    fn site(&mut self, pc: u64) -> Result<usize, Fault> {
        if let Some(&index) = self.sites.indices.get(&pc) {
            return Ok(index);
        }
        let shared = &self.cpu.machine.0;
        let mut cache = shared.cache();
        let block = cache.reach(&shared.space, pc)?;
        let unit = cache.unit(pc).cloned();
        self.sites.indices.insert(pc, self.sites.all.len());
        self.sites.all.push(Site { block, unit, work: 0, budget: self.price(0), entries: 0 });
        Ok(self.sites.all.len() - 1)
    }

    fn trap(&mut self, trap: Trap, word: u32) -> ControlFlow<Stop> {
        let address = self.cpu.pc;
        match trap {
            Trap::Undefined => return Break(Stop::Undefined { address, word }),
            Trap::Breakpoint(immediate) => return Break(Stop::Breakpoint(immediate)),
            Trap::InvalidateLine(number @ 0..31) => {
                let line = self.cpu.thread.state().get(Register::x(number)) as u64 & !(CACHE_LINE_BYTES - 1);
                self.cpu.machine.invalidate(line, CACHE_LINE_BYTES);
            }
            Trap::InvalidateLine(_) | Trap::Synchronize | Trap::SupervisorCall(_) => {}
        }
        (self.cpu.pc, self.origin) = (address + INSTRUCTION_BYTES, None);
        if let Trap::SupervisorCall(immediate) = trap { Break(Stop::SupervisorCall(immediate)) } else { Continue(()) }
    }

    fn interpret(&mut self, index: usize) -> ControlFlow<Stop> {
        let Dispatcher { machine, thread, pc, slots, .. } = &mut *self.cpu;
        let block = &self.sites.all[index].block;
        let Ok(steps) = &block.body else { return Continue(()) };
        block.executions.store(block.executions.load(Relaxed).saturating_add(1), Relaxed);
        let end = match steps.run(thread.state_mut(), &machine.0.space, slots) {
            Ok(end) => end,
            Err((instruction, fault)) => {
                *pc += u64::from(instruction) * INSTRUCTION_BYTES;
                return Break(Stop::Fault(fault));
            }
        };
        *pc = match end {
            End::If(0, _) => block.next(),
            End::Goto(target) | End::If(_, target) => target,
            End::Jump(target) => {
                machine.0.cache().record_target(block.last(), target);
                target
            }
            End::Call(target) | End::CallIndirect(target) => {
                thread.push_frame(block.next(), self.sites.all[self.origin.take().unwrap_or(index)].block.start);
                (*pc, self.arrival) = (target, Arrival::Call);
                return Continue(());
            }
            End::Return(target) => {
                let outcome = thread.return_to(&machine.0.space, target);
                return self.come_back(outcome);
            }
        };
        if *pc <= block.last() {
            self.arrival = Arrival::Backward;
        }
        Continue(())
    }

    /// Takes over from generated code.
    fn come_back(&mut self, outcome: Result<u64, HostTrap>) -> ControlFlow<Stop> {
        self.origin = None;
        self.cpu.pc = match outcome {
            Ok(pc) => pc,
            Err(trap) => return self.fault(trap),
        };
        let Note { target, origin, branch } = self.cpu.thread.take_note();
        if target != self.cpu.pc {
            return Continue(());
        }
        self.origin = self.sites.indices.get(&origin).copied();
        if branch != Note::RETURNED {
            if branch != Note::DIRECT {
                self.cpu.machine.0.cache().record_target(branch, target);
            }
            self.origin.into_iter().for_each(|origin| self.enter_origin(origin));
        }
        Continue(())
    }

    fn fault(&mut self, trap: HostTrap) -> ControlFlow<Stop> {
        let mut units = self.sites.all.iter().filter_map(|site| site.unit.as_ref()).chain(&self.sites.replaced);
        let found = units.find_map(|unit| Some((unit.site(trap.instruction)?, unit.has_exact_faults)));
        let (site, is_exact) = found.expect("generated code faults only at its sites");
        self.drop_frames();
        self.cpu.pc = site.pc;
        if is_exact {
            self.arrival = Arrival::Fault;
            return Continue(());
        }
        let address = trap.address.map(|host| host.wrapping_sub(self.cpu.machine.0.space.base()) as u64);
        Break(Stop::Fault(Fault { kind: site.kind, address }))
    }

    fn enter_origin(&mut self, origin: usize) {
        let entries = &mut self.sites.all[origin].entries;
        *entries = entries.saturating_add(1);
    }

    /// What compiling so many instructions costs, in interpreted ones.
    fn price(&self, instructions: u64) -> u64 {
        u64::from(self.cpu.machine.0.options.compile_after) * (instructions + UNIT_OVERHEAD)
    }

    /// Bills the block that is about to be interpreted, and compiles what is due.
    fn bill(&mut self, index: usize, arrival: Arrival) {
        let block = &self.sites.all[index].block;
        let length = block.words.len() as u64;
        let origin = self.origin.filter(|_| !block.is_function.load(Relaxed)).unwrap_or_else(|| {
            self.enter_origin(index);
            index
        });
        self.origin = Some(origin);
        let payer = &mut self.sites.all[origin];
        payer.work += length;
        if payer.work < payer.budget {
            return;
        }
        let is_eager = self.cpu.machine.0.options.compile_after == 0;
        if payer.entries >= OFTEN || (is_eager && origin != index) {
            self.promote(origin, origin);
        } else if arrival == Arrival::Backward {
            self.promote(index, origin);
        }
        if is_eager && self.sites.all[index].unit.is_none() {
            self.promote(index, index);
        }
    }

    /// Compiles the unit that starts at a site, if the payer has done enough work for it.
    fn promote(&mut self, index: usize, payer: usize) {
        let machine = self.cpu.machine.clone();
        let pc = self.sites.all[index].block.start;
        let cache = machine.0.cache();
        let own = self.sites.all[index].unit.as_ref();
        let mut unit = cache.unit(pc).filter(|shared| own.is_none_or(|own| !Arc::ptr_eq(own, shared))).cloned();
        if unit.is_none() {
            let (Some(region), generation) =
                (Region::at(&cache, pc, machine.0.exact_faults.load(Relaxed)), cache.generation)
            else {
                return;
            };
            drop(cache);
            let price = self.price(region.instructions);
            let site = &mut self.sites.all[payer];
            if site.work < price {
                site.budget = price.min(2 * site.work);
                return;
            }
            unit = self.compile(&region, generation);
        }
        let budget = self.price(0);
        let site = &mut self.sites.all[payer];
        (site.work, site.entries, site.budget) = (0, 0, if unit.is_some() { budget } else { 2 * site.work });
        if let Some(unit) = unit {
            self.sites.replaced.extend(self.sites.all[index].unit.replace(unit));
            self.cpu.thread.context().unlink(pc);
        }
    }

    /// Other threads go on meanwhile. Gives nothing if that invalidated code, or if compiling failed.
    fn compile(&mut self, region: &Region, generation: u64) -> Option<Arc<Unit>> {
        let shared = &self.cpu.machine.0;
        let code = self.cpu.compiler.get_or_insert_default().compile(region, &shared.space);
        debug_assert!(code.is_ok(), "the unit at {:#x} did not compile: {code:?}", region.entry);
        let mut cache = shared.cache();
        let unit = code.ok().and_then(|code| Unit::new(code, region, cache.code_bytes.clone()).ok());
        let Some(unit) = unit.map(Arc::new) else {
            cache.counts.failed_units += 1;
            return None;
        };
        cache.counts.compiled_units += 1;
        cache.counts.compiled_instructions += region.instructions;
        (cache.generation == generation).then(|| {
            cache.add_unit(region.entry, unit.clone());
            unit
        })
    }
}
