//! Runs a group of invocations: a workgroup, a batch of vertices or a quad of fragments.
//!
//! Each invocation runs alone until it needs others. The invocations of a subgroup that wait at the earliest dynamic
//! instance of an instruction then run it together. Steps lie in structured order and loops count their iterations, so
//! this is SPIR-V's maximal reconvergence. It also makes the order of memory accesses independent of how branches are
//! laid out, so that a pass which reshapes them leaves the results of atomics as they were.

mod access;
mod derivatives;
mod events;
mod invocation;
mod subgroup;

use std::fmt;

use relume_ir::spirv::BuiltIn;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use access::is_atomic;
pub(crate) use derivatives::is_derivative;
pub(crate) use events::{Event, generator, is_event};
pub(crate) use invocation::Invocation;
use invocation::{Runner, Status};
pub(crate) use subgroup::is_subgroup;

use crate::cell::Cell;
use crate::memory::{Bindings, Memory};
use crate::program::{Action, Point, Port, Program, Slot, Step, Together};
use crate::stop::{Result, Stop};

/// The most cells that the invocations of one group may take together.
const MAX_GROUP_CELLS: usize = 1 << 25;

/// How to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The number of invocations in a subgroup: a power of two from 4 to 64.
    pub subgroup_size: u32,
    /// The most instructions that the invocations of one workgroup, batch of vertices or quad may run together.
    pub step_limit: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { subgroup_size: 32, step_limit: 200_000_000 }
    }
}

/// Which invocation this is, for messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    /// Its global id.
    Compute([u32; 3]),
    Vertex(u32),
    Fragment([u32; 2]),
    /// Its number in the group, in any other stage.
    Numbered(u32),
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Identity::Compute([x, y, z]) => write!(out, "invocation ({x}, {y}, {z})"),
            Identity::Numbered(index) => write!(out, "invocation {index}"),
            Identity::Vertex(index) => write!(out, "vertex {index}"),
            Identity::Fragment([x, y]) => write!(out, "fragment ({x}, {y})"),
        }
    }
}

/// The inputs of fragments with several samples, by the point in the pixel and the input's cell.
pub(crate) type InputsAt = FxHashMap<(Identity, Point, u32), Cell>;

/// A program with the state that one group of its invocations needs.
pub(crate) struct Machine<'a> {
    pub program: &'a Program<'a>,
    pub settings: Settings,
    pub bindings: Bindings,
    /// Whether invocations take their turns from last to first, which exposes results that depend on a race.
    pub is_reversed: bool,
    /// The seed of the made-up scene that rays meet. Without one, events cannot run.
    pub scene: Option<u64>,
    /// It is empty where all points of a pixel are its centre.
    pub inputs_at: InputsAt,
    /// Which blocks were entered in any run so far.
    pub reached: Vec<bool>,
    /// The steps of the last run.
    pub steps: u64,
    invocations: Vec<Invocation>,
    /// How many of them belong to the group.
    count: usize,
    shared: Vec<Cell>,
    scratch: Vec<Cell>,
}

/// Orders the dynamic instances of instructions: calls and loops with their iterations, from the outside in.
type Position = SmallVec<[u64; 8]>;

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program<'a>, settings: Settings) -> Result<Self> {
        if !settings.subgroup_size.is_power_of_two() || !(4..=64).contains(&settings.subgroup_size) {
            return Err(Stop::unsupported("the subgroup size must be 4, 8, 16, 32 or 64"));
        }
        Ok(Self {
            program,
            settings,
            bindings: Bindings::default(),
            is_reversed: false,
            scene: None,
            inputs_at: InputsAt::default(),
            reached: vec![false; program.block_count],
            steps: 0,
            invocations: Vec::new(),
            count: 0,
            shared: Vec::new(),
            scratch: Vec::new(),
        })
    }

    /// The invocations of the last run.
    pub fn group(&self) -> &[Invocation] {
        &self.invocations[..self.count]
    }

    /// What an invocation of the last run has left in an output.
    pub fn output(&self, invocation: &Invocation, port: &Port) -> Cell {
        if port.is_shared { self.shared[port.cell as usize] } else { invocation.cells[port.cell as usize] }
    }

    /// Runs a group to its end. `identify` names each invocation and tells whether it is a helper, and `input` gives
    /// what it reads, apart from the built-ins that describe subgroups.
    pub fn run(
        &mut self,
        memory: &mut Memory,
        count: usize,
        identify: impl Fn(usize) -> (Identity, bool),
        input: impl Fn(usize, &Port) -> Option<Cell>,
    ) -> Result<()> {
        let program = self.program;
        if count * program.template.len() > MAX_GROUP_CELLS {
            return Err(Stop::unsupported(format!(
                "the interpreter holds at most {MAX_GROUP_CELLS} scalars for a group"
            )));
        }
        self.count = count;
        self.steps = 0;
        self.shared.clone_from(&program.shared);
        self.reached[program.start.block as usize] = true;
        self.invocations.resize_with(count.max(self.invocations.len()), || Invocation::new(program));
        let size = self.settings.subgroup_size;
        for (index, invocation) in self.invocations[..count].iter_mut().enumerate() {
            let (identity, is_helper) = identify(index);
            invocation.restart(program, identity, is_helper, memory);
            for port in program.inputs.iter().filter(|port| index == 0 || !port.is_shared) {
                let given = subgroup_built_in(port.slot, index as u32, count as u32, size).map(Cell::of);
                let given = given.or_else(|| input(index, port)).map(|cell| cell.map(|bits| bits & port.scalar.mask()));
                let cells = if port.is_shared { &mut self.shared } else { &mut invocation.cells };
                cells[port.cell as usize] = given.unwrap_or(Cell::undefined(port.variable));
            }
        }
        loop {
            for subgroup in turns(count.div_ceil(size as usize), self.is_reversed) {
                self.run_subgroup(memory, subgroup * size as usize)?;
            }
            let has_yielded = self.end_turn();
            if has_yielded {
                continue;
            }
            let has_waited = self.pass_barrier()?;
            if !has_waited {
                return Ok(());
            }
        }
    }

    /// Lets the invocations that have yielded go on, and tells whether there were any.
    fn end_turn(&mut self) -> bool {
        let mut has_yielded = false;
        for invocation in self.invocations[..self.count].iter_mut().filter(|each| each.status == Status::Yielding) {
            invocation.status = Status::Ready;
            has_yielded = true;
        }
        has_yielded
    }

    /// Runs until every invocation has ended or waits at a barrier, or until one yields.
    fn run_subgroup(&mut self, memory: &mut Memory, first: usize) -> Result<()> {
        let Self { program, settings, bindings, inputs_at, reached, steps, shared, scratch, .. } = self;
        let lanes = &mut self.invocations[first..self.count.min(first + settings.subgroup_size as usize)];
        let mut runner = Runner {
            program,
            scene: self.scene,
            settings,
            bindings,
            inputs_at,
            memory,
            reached,
            steps,
            shared,
            scratch,
        };
        loop {
            for lane in turns(lanes.len(), self.is_reversed) {
                if lanes[lane].status == Status::Ready {
                    runner.run(&mut lanes[lane])?;
                }
            }
            if lanes.iter().any(|lane| lane.status == Status::Yielding) {
                return Ok(());
            }
            let Some((step, active)) = earliest(program, lanes) else { return Ok(()) };
            runner.together(step, lanes, active)?;
        }
    }

    /// Lets the invocations at a barrier go on, and tells whether there were any.
    fn pass_barrier(&mut self) -> Result<bool> {
        let mut barrier = None;
        for invocation in self.invocations[..self.count].iter_mut().filter(|each| each.status == Status::AtBarrier) {
            if *barrier.get_or_insert(invocation.step) != invocation.step {
                return Err(Stop::undefined("a workgroup waits at two different barriers").within(invocation.identity));
            }
            invocation.resume();
        }
        Ok(barrier.is_some())
    }
}

impl Runner<'_> {
    fn together(&mut self, step: &Step, lanes: &mut [Invocation], active: u64) -> Result<()> {
        let is_shared = subgroup::has_one_result(self.program, step);
        for (turn, lane) in members(active).enumerate() {
            if turn == 0 || !is_shared {
                self.scratch.clear();
                let outcome = match step.action {
                    Action::Together(Together::Sample(image)) => self.sample(step, image, lanes, active, lane),
                    Action::Together(Together::Derivative) => self.derivative(step, lanes, active, lane),
                    Action::Together(Together::InterpolateAtOffset) => self.interpolate_at_offset(step, lanes, lane),
                    _ => self.subgroup(step, lanes, active, lane),
                };
                outcome.map_err(|stop| self.blame(stop, step, &lanes[lane]))?;
            }
            crate::ops::write(&mut lanes[lane].cells, step.result, self.scratch)?;
            lanes[lane].resume();
        }
        Ok(())
    }
}

fn turns(count: usize, is_reversed: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |turn| if is_reversed { count - 1 - turn } else { turn })
}

/// The lanes in a mask, from the lowest.
fn members(mask: u64) -> impl Iterator<Item = usize> {
    let without_lowest = |&rest: &u64| Some(rest & rest.wrapping_sub(1));
    std::iter::successors(Some(mask), without_lowest)
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

/// The first instruction that invocations wait at, and which of them wait there.
fn earliest<'a>(program: &'a Program, lanes: &[Invocation]) -> Option<(&'a Step, u64)> {
    let mut first = Position::new();
    let mut position = Position::new();
    let mut active = 0;
    for (lane, invocation) in lanes.iter().enumerate().filter(|(_, each)| each.status == Status::Waiting) {
        invocation.position(program, &mut position);
        if active == 0 || position < first {
            std::mem::swap(&mut first, &mut position);
            active = 1 << lane;
        } else if position == first {
            active |= 1 << lane;
        }
    }
    Some((&program.steps[*first.last()? as usize], active))
}

fn subgroup_built_in(slot: Slot, index: u32, count: u32, size: u32) -> Option<u64> {
    let Slot::BuiltIn(built_in, word) = slot else { return None };
    let lane = index % size;
    let own = 1u64 << lane;
    let all = u64::MAX >> (64 - size);
    let mask = match built_in {
        BuiltIn::SubgroupSize => return Some(size.into()),
        BuiltIn::SubgroupLocalInvocationId => return Some(lane.into()),
        BuiltIn::SubgroupId => return Some((index / size).into()),
        BuiltIn::NumSubgroups => return Some(count.div_ceil(size).into()),
        BuiltIn::SubgroupEqMask => own,
        BuiltIn::SubgroupLtMask => own - 1,
        BuiltIn::SubgroupLeMask => own | (own - 1),
        BuiltIn::SubgroupGeMask => all & !(own - 1),
        BuiltIn::SubgroupGtMask => all & !(own | (own - 1)),
        _ => return None,
    };
    Some(mask.unbounded_shr(word.saturating_mul(32)))
}
