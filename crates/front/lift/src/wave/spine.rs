//! Moves the meetings of a region to a path that the whole team takes: its *spine*.
//!
//! The meetings cut the region's blocks into *segments*. A lane runs a segment as it always did. Where it would leave
//! the segment, it notes its *entrance* to the next and goes to the spine, which holds the meeting, and which then
//! admits each lane that waits for an entrance of the next segment. So
//!
//! ```text
//! if (c) { a; meeting; b }    becomes    if (c) { a }; meeting; if (c) { b }
//! ```
//!
//! A loop that holds a meeting is cut at both its ends too, and the spine repeats it as the [`Schedule`] says.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::spirv::Scope;
use relume_ir::{
    Block, Builder, Edge, Function, Initial, Merge, Module, Op, PrivateOp, Result, Terminator, Type, Value, Variables,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Wave;
use super::layout::Layout;
use crate::barriers::{self, Barrier};

/// How the waves of a team take turns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    /// The team repeats a loop until none of its lanes is left in it.
    Nested,
    /// No wave waits for another, except at the guest's barriers. The team passes through the whole spine again and
    /// again. A wave that has to repeat a loop, or to wait at a barrier, is *held* until a later pass gets there.
    Fair,
}

/// What a wave that is not held has in place of the number of a segment.
const RUNNING: u32 = 0;
/// The bit that says that a held wave is at the guest's barrier.
const WAITING: u32 = 1 << 31;

/// What the spine does between two segments.
enum Joint {
    /// The operation, the variables that bring its operands and take its result, and the block that follows it.
    Meeting { op: Value, operands: Vec<Value>, result: Option<Value>, resume: Block },
    /// A loop starts.
    Open,
    /// The loop with this header ends.
    Close(Block),
}

/// How lanes get from the spine into a block.
struct Entrance {
    target: Block,
    /// The variable that says that the lane waits for it.
    flag: Value,
    /// The variables that hold the arguments.
    arguments: Vec<Value>,
}

/// One region while its spine is built. Lanes start in segment 0, and the last has the whole blocks behind the region.
#[derive(Default)]
struct Region {
    /// The blocks that lead into the region, with whether the lanes may part there.
    doors: Vec<(Block, bool)>,
    blocks: Vec<Block>,
    segments: FxHashMap<Block, usize>,
    /// What follows each segment.
    joints: Vec<Joint>,
    entrances: Vec<Entrance>,
    entrance_of: FxHashMap<Block, usize>,
    /// Whether lanes may end in the region.
    may_end: bool,
}

pub fn build(
    module: &mut Module,
    function: &mut Function,
    layout: &Layout,
    schedule: Schedule,
    polling_loops: &[Block],
    is_meeting: impl Fn(&Module, Value) -> bool,
) -> Result<()> {
    let mut members: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    for &block in &layout.order {
        if let Some(region) = layout.regions[block] {
            members.entry(region).or_default().push(block);
        }
    }
    let mut has_changed = false;
    // For each block of a spine's region, the first block that leads into that region.
    let mut first_doors = FxHashMap::default();
    for &block in &layout.order {
        let Some(blocks) = layout.regions[block].and_then(|region| members.remove(&region)) else { continue };
        let has_meeting = |block: Block| function[block].insts.iter().any(|&inst| is_meeting(module, inst));
        let needs_cut = |&block: &Block| has_meeting(block) || polling_loops.contains(&block);
        let cuts: Vec<usize> = blocks.iter().copied().filter(needs_cut).map(|block| layout.positions[block]).collect();
        if cuts.is_empty() {
            continue;
        }
        let mut builder = Builder::new(module, function, Block::ENTRY);
        let mut region = Region::default();
        region.find_doors(layout, &blocks);
        region.cut(&mut builder, layout, &blocks, &cuts, &is_meeting);
        let ends = region.reroute(&mut builder);
        Spine::new(&mut builder, &region, schedule).build(&ends);
        if let Some(&(door, _)) = region.doors.first() {
            region.reset_entrances(&mut builder, door);
            first_doors.extend(region.blocks.iter().map(|&block| (block, door)));
        }
        builder.check_size()?;
        has_changed = true;
    }
    if !has_changed {
        return Ok(());
    }
    function.resolve_aliases(&mut module.values);
    carry_values(module, function, &first_doors)
}

impl Region {
    fn find_doors(&mut self, layout: &Layout, blocks: &[Block]) {
        let sources = blocks.iter().flat_map(|&block| layout.flow.cfg.predecessors(block)).map(|from| from.block);
        self.doors = sources.filter(|&door| layout.is_whole(door)).map(|door| (door, layout.diverges[door])).collect();
        self.doors.sort_by_key(|&(door, _)| layout.positions[door]);
        self.doors.dedup();
    }

    /// Splits the blocks at their meetings, and numbers the segments. `cuts` are the positions that force a cut.
    fn cut(
        &mut self,
        builder: &mut Builder,
        layout: &Layout,
        blocks: &[Block],
        cuts: &[usize],
        is_meeting: &impl Fn(&Module, Value) -> bool,
    ) {
        // The loops that are cut and not yet closed, each with the position behind it.
        let mut open: Vec<(Block, usize)> = Vec::new();
        for &block in blocks {
            let position = layout.positions[block];
            self.close_loops(&mut open, position);
            if let Some(span) = &layout.spans[block] {
                let next_cut = cuts.get(cuts.partition_point(|&cut| cut < span.start));
                if next_cut.is_some_and(|cut| span.contains(cut)) || !layout.loops.is_reducible() {
                    self.joints.push(Joint::Open);
                    open.push((block, span.end));
                }
            }
            self.split(builder, block, is_meeting);
        }
        self.close_loops(&mut open, usize::MAX);
    }

    /// Closes the loops that end before a position, inner ones first.
    fn close_loops(&mut self, open: &mut Vec<(Block, usize)>, position: usize) {
        let ended = open.iter().rev().filter(|&&(_, end)| end <= position);
        self.joints.extend(ended.map(|&(header, _)| Joint::Close(header)));
        open.retain(|&(_, end)| end > position);
    }

    fn split(&mut self, builder: &mut Builder, block: Block, is_meeting: &impl Fn(&Module, Value) -> bool) {
        let insts = std::mem::take(&mut builder.function[block].insts);
        let terminator = std::mem::take(&mut builder.function[block].terminator);
        let merge = std::mem::take(&mut builder.function[block].merge);
        self.enter(builder, block);
        for inst in insts {
            if !is_meeting(builder, inst) {
                builder.function[builder.block].insts.push(inst);
                continue;
            }
            let mut operands = Vec::new();
            for operand in builder.values.copy_ids(inst) {
                let variable = zeroed_variable(builder, builder.ty(operand));
                builder.store(variable, operand);
                operands.push(variable);
            }
            let ty = builder.ty(inst);
            let op = builder.values.duplicate(inst);
            let result = if ty == Type::VOID { None } else { Some(builder.add_local(ty, None)) };
            let resume = builder.add_block();
            builder.jump(resume);
            self.joints.push(Joint::Meeting { op, operands, result, resume });
            self.enter(builder, resume);
            if let Some(result) = result {
                let value = builder.load(result);
                builder.values.replace(inst, value);
            }
        }
        builder.function[builder.block].terminator = terminator;
        builder.function[builder.block].merge = merge;
    }

    fn enter(&mut self, builder: &mut Builder, block: Block) {
        builder.block = block;
        self.blocks.push(block);
        self.segments.insert(block, self.joints.len());
    }

    /// The segment of a block. Those outside come last.
    fn segment(&self, block: Block) -> usize {
        self.segments.get(&block).copied().unwrap_or(self.joints.len() + 1)
    }

    /// Sends each edge that leaves a segment to the spine. Gives the block in which each segment ends.
    fn reroute(&mut self, builder: &mut Builder) -> Vec<Block> {
        let ends: Vec<Block> = (0..=self.joints.len()).map(|_| builder.add_block()).collect();
        let mut headers = FxHashSet::default();
        for joint in &self.joints {
            if let Joint::Close(header) = *joint {
                headers.insert(header);
            }
        }
        let forwarded = self.forwarded_edges(builder.function, &headers);
        let doors = self.doors.iter().map(|&(door, diverges)| (door, 0, diverges));
        let sources: Vec<_> =
            doors.chain(self.blocks.iter().map(|&block| (block, self.segment(block), true))).collect();
        for (block, segment, diverges) in sources {
            let mut terminator = std::mem::take(&mut builder.function[block].terminator);
            let mut targets: FxHashSet<Block> = terminator.edges().iter().map(|edge| edge.target).collect();
            for edge in terminator.edges_mut() {
                // Two edges of one branch cannot bring a block different arguments.
                if let Some(onward) = forwarded.get(&edge.target)
                    && (onward.arguments.is_empty() || !targets.contains(&onward.target))
                {
                    targets.insert(onward.target);
                    *edge = onward.clone();
                }
                // A team that goes past the region together needs nothing of it.
                let is_bypass = !diverges && !self.segments.contains_key(&edge.target);
                let stays = self.segment(edge.target) == segment && !headers.contains(&edge.target);
                if !is_bypass && !stays {
                    *edge = self.note_entrance(builder, edge, ends[segment]).into();
                }
            }
            if terminator == Terminator::Return(None) {
                terminator = Terminator::Jump(ends[segment].into());
                self.may_end = true;
            }
            builder.function[block].terminator = terminator;
            if let Merge::Hint(end) = builder.function[block].merge
                && self.segment(end) != segment
            {
                builder.function[block].merge = Merge::None;
            }
        }
        ends
    }

    /// The edges of the empty blocks, which are not worth an entrance of their own unless a meeting ends or starts them.
    fn forwarded_edges(&self, function: &Function, headers: &FxHashSet<Block>) -> FxHashMap<Block, Edge> {
        let mut resumes = FxHashSet::default();
        for joint in &self.joints {
            if let Joint::Meeting { resume, .. } = *joint {
                resumes.insert(resume);
            }
        }
        let mut forwarded = FxHashMap::default();
        for &block in self.blocks.iter().filter(|block| !headers.contains(block) && !resumes.contains(block)) {
            let data = &function[block];
            let is_empty = data.insts.is_empty() && data.parameters.is_empty();
            if let Terminator::Jump(edge) = &data.terminator
                && is_empty
                && !resumes.contains(&edge.target)
            {
                forwarded.insert(block, edge.clone());
            }
        }
        forwarded
    }

    /// A block that notes where an edge leads, and goes to the spine.
    fn note_entrance(&mut self, builder: &mut Builder, edge: &Edge, end: Block) -> Block {
        let index = *self.entrance_of.entry(edge.target).or_insert_with(|| {
            let flag = zeroed_variable(builder, Type::BOOL);
            let arguments = edge.arguments.iter().map(|&it| builder.add_local(builder.ty(it), None)).collect();
            self.entrances.push(Entrance { target: edge.target, flag, arguments });
            self.entrances.len() - 1
        });
        let entrance = &self.entrances[index];
        builder.block = builder.add_block();
        for (&variable, &argument) in entrance.arguments.iter().zip(&edge.arguments) {
            builder.store(variable, argument);
        }
        let yes = builder.bool(true);
        builder.store(entrance.flag, yes);
        builder.jump(end);
        builder.block
    }

    /// No lane waits for an entrance while the team is outside. Unless that is said, loops around the region carry
    /// the flags.
    fn reset_entrances(&self, builder: &mut Builder, door: Block) {
        builder.block = door;
        let no = builder.bool(false);
        for entrance in &self.entrances {
            builder.store(entrance.flag, no);
        }
    }
}

struct Spine<'a, 'b> {
    builder: &'a mut Builder<'b>,
    region: &'a Region,
    /// Under the fair schedule, the variable with the segment at which the wave is held.
    held: Option<Value>,
}

impl<'a, 'b> Spine<'a, 'b> {
    fn new(builder: &'a mut Builder<'b>, region: &'a Region, schedule: Schedule) -> Self {
        let held = if schedule == Schedule::Fair { Some(zeroed_variable(builder, Type::U32)) } else { None };
        Self { builder, region, held }
    }

    fn build(&mut self, ends: &[Block]) {
        let region = self.region;
        let mut entrances = vec![Vec::new(); ends.len() + 1];
        for entrance in &region.entrances {
            entrances[region.segment(entrance.target)].push(entrance);
        }
        let starts: Vec<Block> = ends.iter().map(|_| self.builder.add_block()).collect();
        self.builder.block = ends[0];
        self.go_on_in(starts[0]);

        for (segment, joint) in (1..).zip(&region.joints) {
            let mut is_resumed_here = matches!(joint, Joint::Open);
            match *joint {
                Joint::Meeting { op, ref operands, result, resume } => {
                    is_resumed_here = Wave::Barrier.matches(&self.builder.values, op);
                    self.meet(op, operands, result, resume);
                }
                Joint::Open => {}
                Joint::Close(header) => self.close(header, &starts),
            }
            self.go_on_in(starts[segment]);
            if is_resumed_here {
                self.release(segment as u32);
            }
            for entrance in &entrances[segment] {
                self.admit(entrance);
            }
            self.go_on_in(ends[segment]);
        }
        self.repeat_while_held(starts[0]);
        self.leave(&entrances[ends.len()]);
    }

    fn go_on_in(&mut self, block: Block) {
        self.builder.jump(block);
        self.builder.block = block;
    }

    /// Whether the lane waits for an entrance, and its wave is not held.
    fn waits_for(&mut self, target: Block) -> Value {
        let Some(&index) = self.region.entrance_of.get(&target) else { return self.builder.bool(false) };
        let waits = self.builder.load(self.region.entrances[index].flag);
        let Some(held) = self.held else { return waits };
        let segment = self.builder.load(held);
        let is_running = self.builder.compare(Op::IEqual, segment, RUNNING);
        self.builder.both(waits, is_running)
    }

    fn admit(&mut self, entrance: &Entrance) {
        let is_admitted = self.waits_for(entrance.target);
        let inside = self.builder.add_block();
        let outside = self.builder.add_block();
        // Without holds every lane that waits is admitted, and a flag that is cleared for all is a constant.
        let no = self.builder.bool(false);
        if self.held.is_none() {
            self.builder.store(entrance.flag, no);
        }
        self.builder.branch(is_admitted, inside, outside);
        self.builder.block = inside;
        self.take(entrance);
        self.builder.block = outside;
    }

    fn take(&mut self, entrance: &Entrance) {
        let no = self.builder.bool(false);
        self.builder.store(entrance.flag, no);
        let arguments: Vec<Value> = entrance.arguments.iter().map(|&variable| self.builder.load(variable)).collect();
        self.builder.jump(Edge::with(entrance.target, &arguments));
    }

    fn meet(&mut self, op: Value, operands: &[Value], result: Option<Value>, resume: Block) {
        let wave = Wave::of(&self.builder.values, op);
        if wave == Some(Wave::Barrier) && self.held.is_some() {
            let has_arrived = self.waits_for(resume);
            self.hold_if_any(has_arrived, self.region.segment(resume) as u32 | WAITING);
            return;
        }
        for (slot, &variable) in operands.iter().enumerate() {
            let mut operand = self.builder.load(variable);
            if wave == Some(Wave::Ballot) {
                let takes_part = self.waits_for(resume);
                operand = self.builder.both(takes_part, operand);
            }
            self.builder.values.ids_mut(op)[slot] = operand;
        }
        self.builder.function[self.builder.block].insts.push(op);
        if let Some(result) = result {
            self.builder.store(result, op);
        }
    }

    fn close(&mut self, header: Block, starts: &[Block]) {
        let repeats = self.waits_for(header);
        let segment = self.region.segment(header);
        if self.held.is_some() {
            self.hold_if_any(repeats, segment as u32);
            return;
        }
        let any_repeats = self.any_in_team(repeats);
        let behind = self.builder.add_block();
        self.builder.branch(any_repeats, starts[segment], behind);
        self.builder.block = behind;
    }

    fn any_in_team(&mut self, vote: Value) -> Value {
        Wave::AnyInTeam.emit(self.builder, Type::BOOL, &[vote], &[])
    }

    fn hold_if_any(&mut self, vote: Value, place: u32) {
        let Some(held) = self.held else { return };
        let [low, high] = Wave::ballot(self.builder, vote);
        let votes = self.builder.or(low, high);
        let is_held = self.builder.compare(Op::INotEqual, votes, 0);
        let old = self.builder.load(held);
        let new = self.builder.select(is_held, place, old);
        self.builder.store(held, new);
    }

    /// Lets the waves that are held for a segment run again.
    fn release(&mut self, segment: u32) {
        let Some(held) = self.held else { return };
        let old = self.builder.load(held);
        let is_due = self.builder.compare(Op::IEqual, old, segment);
        let new = self.builder.select(is_due, RUNNING, old);
        self.builder.store(held, new);
    }

    /// Ends a pass. The guest's barrier opens once every wave waits at one or has ended.
    fn repeat_while_held(&mut self, start: Block) {
        let Some(held) = self.held else { return };
        let old = self.builder.load(held);
        let is_in_loop = self.builder.compare(Op::SGreaterThan, old, RUNNING);
        let any_is_in_loop = self.any_in_team(is_in_loop);
        let due = self.builder.and(old, !WAITING);
        let new = self.builder.select(any_is_in_loop, old, due);
        self.builder.store(held, new);
        Barrier::meeting(Scope::Workgroup, barriers::SHARED_MEMORY | barriers::RESOURCES).emit(self.builder);

        let is_held = self.builder.compare(Op::INotEqual, old, RUNNING);
        let any_is_held = self.any_in_team(is_held);
        let behind = self.builder.add_block();
        self.builder.branch(any_is_held, start, behind);
        self.builder.block = behind;
    }

    /// The team leaves the region together: for one of the whole blocks behind it, or by ending.
    fn leave(&mut self, exits: &[&Entrance]) {
        let is_exit_sure = !self.region.may_end;
        for (index, exit) in exits.iter().enumerate() {
            if is_exit_sure && index + 1 == exits.len() {
                self.take(exit);
                return;
            }
            self.admit(exit);
        }
        self.builder.terminate(Terminator::Return(None));
    }
}

fn zeroed_variable(builder: &mut Builder, ty: Type) -> Value {
    let zero = builder.zero(ty);
    builder.add_local(ty, Some(zero))
}

/// Definitions no longer dominate their uses in other blocks, so those go through the SSA constructor. What a region
/// defines is dead at its first door, and is not carried past that.
fn carry_values(module: &mut Module, function: &mut Function, first_doors: &FxHashMap<Block, Block>) -> Result<()> {
    let cfg = Cfg::of(function);
    let mut homes = Table::<Value, Option<Block>>::filled(module.values.count(), None);
    for &block in cfg.order() {
        for value in function[block].definitions() {
            homes[value] = Some(block);
        }
    }

    let mut variables = Variables::default();
    let mut carriers = Table::filled(module.values.count(), None);
    for &block in cfg.order() {
        let mut carry = |module: &mut Module, value: Value| {
            let Some(home) = homes[value].filter(|&home| home != block) else { return value };
            let variable = *carriers[value].get_or_insert_with(|| {
                let ty = module.values.ty(value);
                let variable = variables.declare(ty, Initial::Undefined);
                if let Some(&door) = first_doors.get(&home) {
                    variables.write(door, variable, module.undef(ty));
                }
                variables.write(home, variable, value);
                variable
            });
            variables.read(&mut module.values, block, variable)
        };
        for &inst in &function[block].insts {
            for slot in 0..module.values.ids(inst).len() {
                let carried = carry(module, module.values.ids(inst)[slot]);
                module.values.ids_mut(inst)[slot] = carried;
            }
        }
        function[block].terminator.map_uses(|value| carry(module, value));
    }
    variables.finish(module, function)
}
