//! Finds the accesses to memory whose order two lanes of a wave rely on, and puts a [`Wave::Order`] between them.
//!
//! A wave finishes one instruction in all its lanes before it starts the next. Two accesses *conflict* if one of them
//! writes, and two different lanes of a wave may touch the same bytes by them. A sweep carries along the accesses
//! since the last barrier, and adds one in front of each access that conflicts with any of them. It prefers the last
//! place at which the lanes were all together, which is where a compiler has dropped the source's barrier.

mod conflict;

use relume_ir::analysis::{Divergence, Flow, LaneModel, Loops, Table, Variance};
use relume_ir::spirv::MemorySemantics;
use relume_ir::{Block, Builder, Function, Module, Op, PrivateOp, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::conflict::Conflicts;
use super::layout::{Layout, Parting};
use super::team::TeamLanes;
use super::{Shape, Wave};
use crate::barriers;

/// The most accesses that are carried along. One more gets a barrier in any case.
const MAX_PENDING: usize = 128;
/// How often the sweep may learn more about what reaches the start of a loop. Then each loop starts with a barrier.
const MAX_SWEEPS: usize = 8;
const ALL_MEMORY: MemorySemantics = barriers::SHARED_MEMORY.union(barriers::RESOURCES);

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It only reads.
    Read,
    /// It writes, and perhaps reads too.
    Write,
    /// This atomic, whose order among its like changes nothing unless its result is used.
    Combine(Op),
}

impl Effect {
    /// That of an atomic which is one of SPIR-V's.
    pub fn of_atomic(op: Op) -> Self {
        match op {
            Op::AtomicExchange | Op::AtomicCompareExchange => Self::Write,
            Op::AtomicISub => Self::Combine(Op::AtomicIAdd),
            _ => Self::Combine(op),
        }
    }
}

/// An address, or a coordinate of a texel.
#[derive(Clone, Debug)]
pub struct Coordinate {
    /// The words that add up to it, each with its factor.
    pub parts: SmallVec<[(Value, u32); 3]>,
    /// A constant that is added too.
    pub offset: u32,
    /// How many units the access covers from there.
    pub extent: u32,
    /// The power of two that it is rounded down to.
    pub alignment: u32,
}

/// What an operation does at one address.
#[derive(Clone, Debug)]
pub struct Access {
    /// The operation.
    pub op: Value,
    /// Accesses with the same number are one instruction of the guest, and need no order.
    pub instruction: u64,
    /// What it does.
    pub effect: Effect,
    /// The kind of memory.
    pub memory: MemorySemantics,
    /// The front end's number for what the coordinates count from.
    pub space: usize,
    /// Two lanes meet only if they do in each of these. There is none if the address is unknown.
    pub coordinates: SmallVec<[Coordinate; 1]>,
    /// A boolean that is true in the lanes that make the access, besides the branches around it.
    pub condition: Option<Value>,
    /// Where the guest has it, unless the function's own control flow says that.
    pub standing: Option<Standing>,
}

/// The place of an access in the control flow of a whole wave. That of one lane may have lost the edges which show it.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    /// Its position in a topological order.
    pub rank: usize,
    /// How many loops hold it.
    pub depth: u32,
    /// The outermost of them.
    pub outermost_loop: Option<Block>,
    /// Whether trips that the function has lost would have reached other resources with it.
    pub varies_by_trip: bool,
}

/// What the analysis is given.
pub struct Memory<'a, M> {
    /// How the lanes form waves.
    pub shape: Shape,
    /// How the front end's operations differ within a workgroup.
    pub model: M,
    /// The accesses that other lanes can notice.
    pub accesses: &'a [Access],
    /// Whether two different spaces of one kind of memory may share bytes.
    pub may_overlap: &'a mut dyn FnMut(usize, usize) -> bool,
}

/// An access that conflicts with another, and that the function's control flow does not keep in the guest's order.
#[derive(Clone, Copy, Debug)]
pub struct Misplaced(pub Value);

/// The barriers that a function needs.
#[derive(Debug, Default)]
pub struct Barriers {
    /// The memory that each is about, by the block and by the position of the instruction behind it.
    places: FxHashMap<(Block, usize), MemorySemantics>,
    /// The first access to shared memory that needed one.
    pub shared_cause: Option<Value>,
    /// The first access that needed one at a place which only some lanes reach.
    pub parted_cause: Option<Value>,
}

impl Barriers {
    /// Finds them. The function's aliases are resolved.
    pub fn find<M: LaneModel>(module: &Module, function: &Function, memory: Memory<M>) -> Result<Self, Misplaced> {
        let Memory { shape, model, accesses, may_overlap } = memory;
        let writes = accesses.iter().any(|access| access.effect != Effect::Read);
        let is_lone = accesses.len() == 1 && function.blocks.len() == 1;
        if shape.invocations() == 1 || !writes || is_lone {
            return Ok(Self::default());
        }
        let flow = Flow::of(function);
        let loops = Loops::of(&flow);
        let model = WithWaves { model, lanes: TeamLanes { shape, is_one_wave: shape.is_one_wave() } };
        let divergence = Divergence::of(module, function, &flow, &loops, model);
        let parting = Parting::of(function, &flow, divergence.as_ref());
        let layout = Layout::new(function, flow.clone(), loops.clone(), parting);
        let is_uniform = |value, block| divergence.as_ref().is_some_and(|it| it.is_uniform(value, block));
        let conflicts = Conflicts::new(module, function, &layout, shape, accesses, &is_uniform, may_overlap);

        let mut by_op: FxHashMap<Value, SmallVec<[usize; 2]>> = FxHashMap::default();
        for (index, access) in accesses.iter().enumerate() {
            by_op.entry(access.op).or_default().push(index);
        }
        let repeated = Table::filled(function.blocks.len(), Vec::new());
        let barriers = Self::default();
        let stops = stops(module, function, accesses);
        let layout = &layout;
        let mut sweep = Sweep { module, function, layout, accesses, by_op, stops, conflicts, repeated, barriers };
        sweep.check_standings()?;
        sweep.settle();
        Ok(sweep.barriers)
    }

    /// Whether any of them is about buffers or images, whose variables must then be coherent.
    pub fn order_resources(&self) -> bool {
        self.places.values().any(|memory| memory.intersects(barriers::RESOURCES))
    }

    /// Adds them to the function that they were found for.
    pub fn insert(&self, module: &mut Module, function: &mut Function) {
        if self.places.is_empty() {
            return;
        }
        for block in function.blocks.keys().collect::<Vec<_>>() {
            let insts = std::mem::take(&mut function[block].insts);
            let builder = &mut Builder::new(module, function, block);
            for position in 0..=insts.len() {
                if let Some(memory) = self.places.get(&(block, position)) {
                    Wave::Order.emit(builder, Type::VOID, &[], &[memory.bits()]);
                }
                builder.function[block].insts.extend(insts.get(position));
            }
        }
    }

    fn add(&mut self, place: (Block, usize), memory: MemorySemantics) {
        *self.places.entry(place).or_insert(MemorySemantics::empty()) |= memory;
    }
}

/// A front end's model, which knows nothing of [`Wave`] operations.
struct WithWaves<M> {
    model: M,
    lanes: TeamLanes,
}

impl<M: LaneModel> LaneModel for WithWaves<M> {
    fn variance<'a>(&self, module: &'a Module, inst: Value) -> Variance<'a> {
        match Wave::of(&module.values, inst) {
            Some(wave) => self.lanes.of_wave(wave, module.values.ids(inst)),
            None => self.model.variance(module, inst),
        }
    }
}

/// An access since the last barrier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pending {
    access: usize,
    /// Whether it may have been made in an earlier trip of a loop.
    is_repeated: bool,
}

struct Sweep<'a> {
    module: &'a Module,
    function: &'a Function,
    layout: &'a Layout,
    accesses: &'a [Access],
    by_op: FxHashMap<Value, SmallVec<[usize; 2]>>,
    stops: Table<Block, Vec<usize>>,
    conflicts: Conflicts<'a>,
    /// What reaches each header from the end of its loop.
    repeated: Table<Block, Vec<Pending>>,
    barriers: Barriers,
}

/// What one sweep knows so far.
struct Progress {
    at_ends: Table<Block, Vec<Pending>>,
    /// By region, its latest block. Lanes that took other paths through the region have run before.
    latest: FxHashMap<Block, Block>,
}

impl Sweep<'_> {
    fn settle(&mut self) {
        for _ in 0..MAX_SWEEPS {
            if !self.sweep() {
                return;
            }
        }
        for &block in self.layout.order.iter().filter(|&&block| self.layout.spans[block].is_some()) {
            self.barriers.add((block, 0), ALL_MEMORY);
        }
        self.sweep();
    }

    /// Tells whether another sweep is needed.
    fn sweep(&mut self) -> bool {
        let at_ends = Table::filled(self.function.blocks.len(), Vec::new());
        let mut progress = Progress { at_ends, latest: FxHashMap::default() };
        let mut coming_round: FxHashMap<Block, Vec<Pending>> = FxHashMap::default();
        let mut open: Vec<(Block, usize)> = Vec::new();
        for (position, &block) in self.layout.order.iter().enumerate() {
            open.extend(self.layout.spans[block].as_ref().map(|span| (block, span.end)));
            let pending = self.run_block(block, &mut progress);

            // The lanes that repeat a parted loop wait for those that are anywhere else in it.
            let targets = self.function[block].terminator.edges().iter().map(|edge| edge.target);
            let mut headers: Vec<Block> = targets.filter(|&it| self.layout.positions[it] <= position).collect();
            let ended = open.extract_if(.., |&mut (_, end)| end == position + 1);
            headers.extend(ended.map(|(header, _)| header).filter(|&header| !self.layout.is_whole(header)));
            for header in headers {
                let repeated = pending.iter().map(|&it| Pending { is_repeated: true, ..it });
                coming_round.entry(header).or_default().extend(repeated);
            }
            progress.at_ends[block] = pending;
            if let Some(region) = self.layout.regions[block] {
                progress.latest.insert(region, block);
            }
        }
        let mut has_learnt = false;
        for (header, accesses) in coming_round {
            let known = &mut self.repeated[header];
            let before = known.len();
            merge(known, accesses.into_iter());
            has_learnt |= known.len() != before;
        }
        has_learnt
    }

    fn at_start(&self, block: Block, progress: &Progress) -> Vec<Pending> {
        let sources = self.layout.flow.cfg.predecessors(block).iter().map(|from| from.block);
        let latest = self.layout.regions[block].and_then(|region| progress.latest.get(&region).copied());
        let mut pending = self.repeated[block].clone();
        merge(&mut pending, sources.chain(latest).flat_map(|source| progress.at_ends[source].iter().copied()));
        pending
    }

    /// Gives what is pending at the end of the block.
    fn run_block(&mut self, block: Block, progress: &mut Progress) -> Vec<Pending> {
        let mut pending = self.at_start(block, progress);
        // A barrier inside a branch leaves the accesses pending on the path around it, so the join has to end them.
        if !self.function[block].terminator.edges().is_empty() {
            self.end_if_many((block, 0), &mut pending);
        }
        let insts = &self.function[block].insts;
        for stop in 0..self.stops[block].len() {
            let position = self.stops[block][stop];
            if let Some(&memory) = self.barriers.places.get(&(block, position)) {
                self.clear(&mut pending, memory);
            }
            let Some(&inst) = insts.get(position) else { break };
            if Wave::Barrier.matches(&self.module.values, inst) {
                pending.clear();
            }
            let own = self.by_op.get(&inst).cloned().unwrap_or_default();
            for &access in &own {
                self.order_before(access, (block, position), &mut pending, progress);
            }
            merge(&mut pending, own.iter().map(|&access| Pending { access, is_repeated: false }));
        }
        pending
    }

    fn clear(&self, pending: &mut Vec<Pending>, memory: MemorySemantics) {
        pending.retain(|earlier| !memory.contains(self.accesses[earlier.access].memory));
    }

    /// Orders all pending accesses, if they are too many to carry along. Any of them might have needed it.
    fn end_if_many(&mut self, place: (Block, usize), pending: &mut Vec<Pending>) {
        if pending.len() > MAX_PENDING {
            for earlier in std::mem::take(pending) {
                self.add_barrier(earlier.access, place, ALL_MEMORY);
            }
        }
    }

    /// Adds the barrier that an access needs, if it needs any.
    fn order_before(
        &mut self,
        later: usize,
        place: (Block, usize),
        pending: &mut Vec<Pending>,
        progress: &mut Progress,
    ) {
        self.end_if_many(place, pending);
        let mut rivals = Vec::new();
        for &earlier in pending.iter() {
            if self.conflicts.between(earlier.access, later, earlier.is_repeated) {
                rivals.push(earlier);
            }
        }
        if rivals.is_empty() {
            return;
        }
        let memory = self.accesses[later].memory;
        let Some(door) = self.door_before(place.0, &rivals) else {
            self.add_barrier(later, place, memory);
            self.clear(pending, memory);
            return;
        };
        self.add_barrier(later, (door, self.function[door].insts.len()), memory);
        self.clear(&mut progress.at_ends[door], memory);
        let is_ordered = |earlier: &Pending| {
            memory.contains(self.accesses[earlier.access].memory) && self.passes(earlier, door, place.0)
        };
        for &between in &self.layout.order[self.layout.positions[door] + 1..self.layout.positions[place.0]] {
            if self.layout.flow.dominators.dominates(door, between) {
                progress.at_ends[between].retain(|earlier| !is_ordered(earlier));
            }
        }
        pending.retain(|earlier| !is_ordered(earlier));
    }

    fn add_barrier(&mut self, cause: usize, place: (Block, usize), memory: MemorySemantics) {
        let Access { op, memory: own_memory, .. } = self.accesses[cause];
        self.barriers.add(place, memory);
        if own_memory == barriers::SHARED_MEMORY {
            self.barriers.shared_cause.get_or_insert(op);
        }
        if !self.layout.is_whole(place.0) {
            self.barriers.parted_cause.get_or_insert(op);
        }
    }

    /// Whether the wave passes the end of a door between an access and a block that the door dominates.
    fn passes(&self, earlier: &Pending, door: Block, block: Block) -> bool {
        let Layout { positions, order, spans, .. } = self.layout;
        let home = positions[self.conflicts.home(earlier.access)];
        // An access further on comes round a loop, which must be one that holds the door.
        let mut inner_loops = order[positions[door] + 1..=positions[block]].iter().filter_map(|&it| spans[it].as_ref());
        home <= positions[door] || (earlier.is_repeated && inner_loops.all(|span| span.end <= home))
    }

    /// The last whole block before a parted one, if a barrier at its end would come after all the rivals.
    fn door_before(&self, block: Block, rivals: &[Pending]) -> Option<Block> {
        /// How far back it is looked for.
        const MAX_DISTANCE: usize = 64;
        let layout = self.layout;
        if layout.is_whole(block) {
            return None;
        }
        let dominators = std::iter::successors(Some(block), |&block| layout.flow.dominators.parent(block));
        let is_near = |&door: &Block| layout.positions[block] - layout.positions[door] <= MAX_DISTANCE;
        let door = dominators.take_while(is_near).find(|&door| layout.is_whole(door))?;
        let is_covered = |rival: &Pending| self.passes(rival, door, block);
        if layout.loops.is_reducible() && rivals.iter().all(is_covered) { Some(door) } else { None }
    }

    /// Looks for an access that stands elsewhere than in the guest's order, relative to one that it conflicts with.
    fn check_standings(&mut self) -> Result<(), Misplaced> {
        let insts = self.layout.order.iter().flat_map(|&block| &self.function[block].insts);
        let in_order = insts.filter_map(|inst| self.by_op.get(inst)).flatten();
        let placed: Vec<(usize, Standing)> =
            in_order.filter_map(|&access| Some((access, self.accesses[access].standing?))).collect();

        let mut highest_ranks: FxHashMap<Block, usize> = FxHashMap::default();
        for (position, &(access, standing)) in placed.iter().enumerate() {
            let home = self.conflicts.home(access);
            let region = self.layout.regions[home];
            let has_left_loop = self.layout.loops.depth(home) != standing.depth;
            let mut is_overtaken = false;
            if let Some(region) = region {
                let highest = highest_ranks.entry(region).or_insert(0);
                is_overtaken = standing.rank < *highest;
                *highest = standing.rank.max(*highest);
            }
            if !has_left_loop && !is_overtaken {
                continue;
            }
            for (other_position, &(other, other_standing)) in placed.iter().enumerate() {
                let shares_loop = has_left_loop && other_standing.outermost_loop == standing.outermost_loop;
                let is_same_region = self.layout.regions[self.conflicts.home(other)] == region;
                let overtakes = is_same_region && other_position < position && other_standing.rank > standing.rank;
                let is_exempt = other == access && standing.varies_by_trip;
                let is_rival = (shares_loop || overtakes) && !is_exempt;
                if self.conflicts.is_exhausted() || (is_rival && self.conflicts.between(other, access, true)) {
                    return Err(Misplaced(self.accesses[access].op));
                }
            }
        }
        Ok(())
    }
}

/// For each block, the positions that a sweep looks at: its start, each access, each barrier of the guest, and its end.
fn stops(module: &Module, function: &Function, accesses: &[Access]) -> Table<Block, Vec<usize>> {
    let mut is_access = Table::filled(module.values.count(), false);
    for access in accesses {
        is_access[access.op] = true;
    }
    let mut stops = Table::filled(function.blocks.len(), Vec::new());
    for (block, data) in function.blocks.iter() {
        for (position, &inst) in data.insts.iter().enumerate() {
            if position == 0 || is_access[inst] || Wave::Barrier.matches(&module.values, inst) {
                stops[block].push(position);
            }
        }
        stops[block].push(data.insts.len());
    }
    stops
}

/// Adds to a sorted set.
fn merge(set: &mut Vec<Pending>, more: impl Iterator<Item = Pending>) {
    let before = set.len();
    set.extend(more);
    if set.len() != before {
        set.sort_unstable();
        set.dedup();
    }
}
