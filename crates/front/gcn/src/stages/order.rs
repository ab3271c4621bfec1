//! Puts back the barriers of a hull shader. A compiler drops them where a patch lies within one wave, whose lanes
//! finish each instruction together.
//!
//! Two accesses *conflict* if one writes, and different lanes may touch the same word by them. A barrier goes between
//! the two, if it can in a block of the *trunk*: one that every lane runs exactly once.

use relume_ir::analysis::{Flow, Loops};
use relume_ir::spirv::MemorySemantics;
use relume_ir::{Block, Builder, Function, Module, PrivateOp, Terminator, Type, Value, Values};
use relume_lift::barriers;
use relume_lift::wave::Wave;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Accesses;
use super::survey::Survey;
use crate::link::Ring;
use crate::private::Private;

/// A word of a ring, or else all buffers and images as one.
type Spot = Option<(Ring, u32)>;

/// What one access does to one word.
#[derive(Clone, Copy)]
struct Touch {
    spot: Spot,
    lanes: u32,
    writes: bool,
}

/// The lanes that have read and that have written each word.
#[derive(Default)]
struct Touched(FxHashMap<Spot, [u32; 2]>);

impl Touched {
    fn add(&mut self, touches: &[Touch]) {
        for touch in touches {
            self.0.entry(touch.spot).or_default()[usize::from(touch.writes)] |= touch.lanes;
        }
    }

    fn take_over(&mut self, other: &mut Self) {
        for (spot, [readers, writers]) in other.0.drain() {
            self.add(&[Touch { spot, lanes: readers, writes: false }, Touch { spot, lanes: writers, writes: true }]);
        }
    }

    fn lanes(&self, spot: Spot) -> [u32; 2] {
        self.0.get(&spot).copied().unwrap_or_default()
    }

    fn conflicts_with(&self, touches: &[Touch]) -> bool {
        touches.iter().any(|touch| {
            let [readers, writers] = self.lanes(touch.spot);
            are_different(touch.lanes, if touch.writes { readers | writers } else { writers })
        })
    }

    /// The same for two trips of a loop. Compilers leave no barrier out there, so only what hands a value on counts.
    fn hands_over(&self, touches: &[Touch]) -> bool {
        let mut in_rings = touches.iter().filter(|touch| touch.spot.is_some());
        in_rings.any(|touch| are_different(touch.lanes, self.lanes(touch.spot)[usize::from(!touch.writes)]))
    }
}

/// Whether two masks have a lane each that are not the same.
fn are_different(lanes: u32, others: u32) -> bool {
    others != 0 && (lanes | others).count_ones() > 1
}

struct Sweep<'a> {
    values: &'a Values,
    function: &'a Function,
    flow: &'a Flow,
    survey: &'a Survey,
    accesses: &'a Accesses<'a>,
    /// The last block of the trunk, and what is not ordered yet from before its end.
    trunk: Block,
    behind: Touched,
    /// The accesses since then.
    beside: Touched,
    /// The last barrier beside the trunk, with the accesses since it.
    since: Option<(Block, Touched)>,
    before_ops: FxHashSet<Value>,
    at_ends: FxHashSet<Block>,
}

/// Adds a [`Wave::Order`] wherever the `threads` of a patch need one.
pub fn restore(threads: u32, survey: &Survey, accesses: &Accesses, module: &mut Module, function: &mut Function) {
    let flow = Flow::of(function);
    let mut sweep = Sweep {
        values: &module.values,
        function,
        flow: &flow,
        survey,
        accesses,
        trunk: Block::ENTRY,
        behind: Touched::default(),
        beside: Touched::default(),
        since: None,
        before_ops: FxHashSet::default(),
        at_ends: FxHashSet::default(),
    };
    if threads > 1 {
        sweep.run();
    }
    let writes_resources = function.insts().any(|op| sweep.touches(op).iter().any(|it| it.writes && it.spot.is_none()));
    let memory = if writes_resources { barriers::RESOURCES } else { MemorySemantics::empty() };
    let Sweep { before_ops, at_ends, .. } = sweep;

    for &block in flow.cfg.order() {
        let insts = std::mem::take(&mut function[block].insts);
        let builder = &mut Builder::new(module, function, block);
        for inst in insts {
            let is_guests = Wave::Order.matches(&builder.values, inst);
            if (is_guests && threads > 1) || before_ops.contains(&inst) {
                builder.location = builder.values[inst].location;
                Wave::Order.emit(builder, Type::VOID, &[], &[memory.bits()]);
            }
            if !is_guests {
                builder.function[block].insts.push(inst);
            }
        }
        if at_ends.contains(&block) {
            Wave::Order.emit(builder, Type::VOID, &[], &[memory.bits()]);
        }
    }
}

impl Sweep<'_> {
    fn run(&mut self) {
        let loops = Loops::of(self.flow);
        let trunk = self.trunk_blocks(&loops);
        let order = loops.contiguous_order(&self.flow.cfg);
        let outermost = |block: Block| loops.around(block).last();
        for blocks in order.chunk_by(|&one, &other| outermost(one).is_some() && outermost(one) == outermost(other)) {
            if outermost(blocks[0]).is_some() {
                self.pass_loop(blocks);
            } else if trunk.contains(&blocks[0]) {
                self.pass_trunk(blocks[0]);
            } else {
                self.pass_branch(blocks[0]);
            }
        }
    }

    /// The blocks outside loops that dominate every end of the shader.
    fn trunk_blocks(&self, loops: &Loops) -> FxHashSet<Block> {
        let dominators = &self.flow.dominators;
        let is_end = |&block: &Block| matches!(self.function[block].terminator, Terminator::Return(_));
        let mut ends = self.flow.cfg.order().iter().copied().filter(is_end);
        let mut last = ends.next().unwrap_or(Block::ENTRY);
        for end in ends {
            while !dominators.dominates(last, end) {
                last = dominators.parent(last).unwrap_or(Block::ENTRY);
            }
        }
        let chain = std::iter::successors(Some(last), |&block| dominators.parent(block));
        chain.filter(|&block| loops.depth(block) == 0).collect()
    }

    fn touches(&self, op: Value) -> Vec<Touch> {
        if let Some(resolved) = self.accesses.get(&op) {
            let access = resolved.access;
            let touched = resolved.words.iter().flat_map(|word| &word.touched);
            return touched
                .map(|&(lanes, address)| Touch { spot: Some((access.ring, address)), lanes, writes: access.writes })
                .collect();
        }
        match Private::of(self.values, op) {
            Some(private @ (Private::Read | Private::Write)) if !self.survey.unreached.contains(&op) => {
                vec![Touch { spot: None, lanes: u32::MAX, writes: private == Private::Write }]
            }
            _ => Vec::new(),
        }
    }

    fn pass_trunk(&mut self, block: Block) {
        self.trunk = block;
        self.since = None;
        self.behind.take_over(&mut self.beside);
        for &op in &self.function[block].insts {
            let touches = self.touches(op);
            let is_guests = Wave::Order.matches(self.values, op);
            if is_guests || self.behind.conflicts_with(&touches) {
                self.before_ops.insert(op);
                self.behind = Touched::default();
            }
            self.behind.add(&touches);
        }
    }

    fn pass_branch(&mut self, block: Block) {
        for &op in &self.function[block].insts {
            let touches = self.touches(op);
            let is_guests = Wave::Order.matches(self.values, op);
            if is_guests || self.conflicts_beside(block, &touches) {
                self.before_ops.insert(op);
                self.since = Some((block, Touched::default()));
            }
            self.note_beside(&touches);
        }
    }

    /// A loop counts as one access for the code around it.
    fn pass_loop(&mut self, blocks: &[Block]) {
        let ops = || blocks.iter().flat_map(|&block| &self.function[block].insts).copied();
        let touches: Vec<_> = ops().flat_map(|op| self.touches(op)).collect();
        if !ops().any(|op| Wave::Order.matches(self.values, op)) {
            let mut within = Touched::default();
            within.add(&touches);
            let handing: Vec<_> = ops().filter(|&op| within.hands_over(&self.touches(op))).collect();
            self.before_ops.extend(handing);
        }
        if self.conflicts_beside(blocks[0], &touches) {
            let entrances = self.flow.cfg.predecessors(blocks[0]).iter().map(|from| from.block);
            self.at_ends.extend(entrances.filter(|&from| !self.flow.cfg.is_retreating(from, blocks[0])));
        }
        self.note_beside(&touches);
    }

    /// Whether an access beside the trunk conflicts with an earlier one there.
    fn conflicts_beside(&self, block: Block, touches: &[Touch]) -> bool {
        match &self.since {
            Some((barrier, since)) if self.flow.dominators.dominates(*barrier, block) => since.conflicts_with(touches),
            _ => self.beside.conflicts_with(touches),
        }
    }

    /// Orders an access beside the trunk after those on it.
    fn note_beside(&mut self, touches: &[Touch]) {
        if self.behind.conflicts_with(touches) {
            self.at_ends.insert(self.trunk);
            self.behind = Touched::default();
        }
        self.beside.add(touches);
        if let Some((_, since)) = &mut self.since {
            since.add(touches);
        }
    }
}
