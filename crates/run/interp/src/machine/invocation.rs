//! One invocation, running alone.

use super::{Event, Identity, InputsAt, Position, Settings};
use crate::cell::Cell;
use crate::memory::{Bindings, Memory};
use crate::program::{Action, Jump, Program, Step};
use crate::stop::{Result, Stop, StopKind};
use crate::{image, ops};

/// Moving this many cells counts as one more step, so that the step limit also bounds the time for large values.
const CELLS_PER_STEP: usize = 16;

/// After this many trips of one loop an invocation lets the others run, since it may be waiting for one of them.
const TRIPS_PER_TURN: u64 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Ready,
    /// Ready, once the other subgroups have had a turn.
    Yielding,
    /// At a step that involves its subgroup.
    Waiting,
    AtBarrier,
    Ended,
}

pub(crate) struct Invocation {
    pub cells: Vec<Cell>,
    pub identity: Identity,
    /// Whether it has no effects: it only fills a quad, or was demoted or killed.
    pub is_helper: bool,
    pub events: Vec<Event>,
    /// What was done to ray queries that nothing has asked since, each with the cell of its query.
    pub(super) unseen_events: Vec<(usize, Event)>,
    pub(super) status: Status,
    pub(super) step: u32,
    /// The calls that it is in.
    calls: Vec<u32>,
    /// Its number in the marks of memory.
    writer: u32,
}

impl Invocation {
    pub(super) fn new(program: &Program) -> Self {
        let cells = program.template.clone();
        let identity = Identity::Vertex(0);
        Self {
            cells,
            identity,
            is_helper: false,
            events: Vec::new(),
            unseen_events: Vec::new(),
            status: Status::Ended,
            step: 0,
            calls: Vec::new(),
            writer: 0,
        }
    }

    /// Registers keep what they held, since a definition comes before every use.
    pub(super) fn restart(&mut self, program: &Program, identity: Identity, is_helper: bool, memory: &mut Memory) {
        for variable in &program.private {
            self.cells[variable.range()].copy_from_slice(&program.template[variable.range()]);
        }
        self.identity = identity;
        self.is_helper = is_helper;
        self.status = Status::Ready;
        self.step = program.start.step;
        self.calls.clear();
        self.events.clear();
        self.unseen_events.clear();
        if let Some(writers) = &mut memory.writers {
            self.writer = writers.len() as u32;
            writers.push(identity);
        }
    }

    /// Goes on behind the step that it waited at.
    pub(super) fn resume(&mut self) {
        self.status = Status::Ready;
        self.step += 1;
    }

    pub(super) fn position(&self, program: &Program, position: &mut Position) {
        position.clear();
        for &step in std::iter::once(&self.step).chain(self.calls.iter().rev()) {
            position.push(step.into());
            let mut scope = program.steps[step as usize].scope;
            while let Some(around) = scope.map(|index| program.loops[index as usize]) {
                position.push(self.cells[around.counter as usize].bits);
                position.push(around.first_step.into());
                scope = around.parent;
            }
        }
        position.reverse();
    }
}

/// What the invocations of a group have in common.
pub(super) struct Runner<'a> {
    pub program: &'a Program<'a>,
    pub scene: Option<u64>,
    pub settings: &'a Settings,
    pub bindings: &'a Bindings,
    pub inputs_at: &'a InputsAt,
    pub memory: &'a mut Memory,
    pub reached: &'a mut [bool],
    pub steps: &'a mut u64,
    pub shared: &'a mut [Cell],
    /// The result of the current step.
    pub scratch: &'a mut Vec<Cell>,
}

impl Runner<'_> {
    /// Runs an invocation until it ends or needs others.
    pub fn run(&mut self, invocation: &mut Invocation) -> Result<()> {
        self.memory.writer = invocation.writer;
        while invocation.status == Status::Ready {
            let step = &self.program.steps[invocation.step as usize];
            self.scratch.clear();
            self.execute(step, invocation).map_err(|stop| self.blame(stop, step, invocation))?;
            *self.steps += 1 + (self.scratch.len() / CELLS_PER_STEP) as u64;
            if *self.steps > self.settings.step_limit {
                let cause =
                    format!("a loop may be endless: the limit of {} steps is reached", self.settings.step_limit);
                return Err(self.blame(Stop::new(StopKind::Endless, cause), step, invocation));
            }
        }
        Ok(())
    }

    #[cold]
    pub fn blame(&self, stop: Stop, step: &Step, invocation: &Invocation) -> Stop {
        let is_instruction = step.op != relume_ir::Op::Nop;
        let stop = if is_instruction { stop.at(self.program.module.place_of(step.result.value)) } else { stop };
        if stop.kind() == StopKind::Unsupported { stop } else { stop.within(invocation.identity) }
    }

    pub fn defined(&self, cell: Cell, user: &str) -> Result<u64> {
        cell.culprit.map_or(Ok(cell.bits), |culprit| Err(Stop::reaches(self.program.module, culprit, user)))
    }

    #[inline]
    fn execute(&mut self, step: &Step, invocation: &mut Invocation) -> Result<()> {
        let operands = step.operands(&invocation.cells);
        match &step.action {
            Action::Pure(pure) => ops::compute(pure, step.op, step.result, operands, self.scratch)?,
            Action::Chain(space, chain) => self.scratch.push(super::access::follow(*space, chain, operands)),
            Action::Load(access) => self.load(access, operands.first(0), &invocation.cells)?,
            Action::Interpolate(access) => self.interpolate(step, access, invocation)?,
            Action::Store(access) => {
                self.scratch.extend_from_slice(operands.all(1));
                self.store(access, operands.first(0), 0, invocation)?;
            }
            Action::Copy(accesses) => {
                self.load(&accesses[1], operands.first(1), &invocation.cells)?;
                self.store(&accesses[0], operands.first(0), 0, invocation)?;
            }
            Action::Split(access) => {
                ops::split_float(step.op, operands, self.scratch);
                self.store(access, operands.first(1), self.scratch.len() / 2, invocation)?;
                self.scratch.truncate(self.scratch.len() / 2);
            }
            Action::Atomic(access) => self.atomic(step, access, invocation)?,
            Action::ArrayLength { offset, stride } => self.array_length(operands.first(0), *offset, *stride)?,
            Action::Image(image) => {
                let program = self.program;
                let bindings = self.bindings;
                let request = image::Request { program, bindings, step, image: *image, operands };
                request.access(self.memory, invocation, self.scratch)?;
            }
            Action::Reset(storage) => {
                self.scratch.extend_from_slice(operands.all(0));
                self.scratch.resize(storage.length as usize, Cell::undefined(storage.value));
                ops::write(&mut invocation.cells, *storage, self.scratch)?;
            }
            Action::Event(passed) => self.event(step, passed, invocation)?,
            Action::Demote => invocation.is_helper = true,
            Action::IsHelper => self.scratch.push(Cell::truth(invocation.is_helper)),
            _ => return self.transfer(step, invocation),
        }
        invocation.step += 1;
        if step.result.length == 0 { Ok(()) } else { ops::write(&mut invocation.cells, step.result, self.scratch) }
    }

    /// The steps after which the invocation does not simply go on.
    #[inline]
    fn transfer(&mut self, step: &Step, invocation: &mut Invocation) -> Result<()> {
        let operands = step.operands(&invocation.cells);
        match &step.action {
            Action::Jump(jump) => self.jump(jump, invocation),
            Action::Branch(jumps) => {
                self.jump(&jumps[usize::from(self.defined(operands.first(0), "a branch")? == 0)], invocation);
            }
            Action::Switch(cases, jumps) => {
                let selector = if cases.is_empty() { 0 } else { self.defined(operands.first(0), "a switch")? };
                let found = cases.binary_search_by_key(&selector, |&(case, _)| case);
                self.jump(&jumps[found.map_or(0, |position| cases[position].1)], invocation);
            }
            Action::Call(jump) => {
                invocation.calls.push(invocation.step);
                self.jump(jump, invocation);
            }
            Action::Return => match invocation.calls.pop() {
                Some(call) => {
                    self.scratch.extend_from_slice(operands.all(0));
                    ops::write(&mut invocation.cells, self.program.steps[call as usize].result, self.scratch)?;
                    invocation.step = call + 1;
                }
                None => invocation.status = Status::Ended,
            },
            Action::Kill => {
                invocation.status = Status::Ended;
                invocation.is_helper = matches!(invocation.identity, Identity::Fragment(_));
            }
            Action::Barrier => invocation.status = Status::AtBarrier,
            Action::Fail(stop) => return Err(stop.clone()),
            _ => invocation.status = Status::Waiting,
        }
        Ok(())
    }

    /// Reads all arguments before it writes a parameter, since they may swap.
    #[inline]
    fn jump(&mut self, jump: &Jump, invocation: &mut Invocation) {
        let cells = &mut invocation.cells;
        for (_, argument) in &jump.moves {
            self.scratch.extend_from_slice(&cells[argument.range()]);
        }
        let mut rest = self.scratch.as_slice();
        for (parameter, _) in &jump.moves {
            let (argument, later) = rest.split_at(parameter.length as usize);
            cells[parameter.range()].copy_from_slice(argument);
            rest = later;
        }
        if let Some((counter, is_back_edge)) = jump.counter {
            let counter = &mut cells[counter as usize];
            *counter = Cell::of(if is_back_edge { counter.bits + 1 } else { 0 });
            if is_back_edge && counter.bits.is_multiple_of(TRIPS_PER_TURN) {
                invocation.status = Status::Yielding;
            }
        }
        self.reached[jump.block as usize] = true;
        invocation.step = jump.step;
    }
}
