//! The order in which a team runs the blocks of a function, and where its lanes have parted ways.
//!
//! The order is topological, and each loop is contiguous in it. A wave that always runs its earliest lanes first
//! reconverges at every join and after every loop. A block is *whole* if the team runs it together, and else *parted*.
//! A *region* is a connected set of parted blocks.

use std::ops::Range;

use relume_ir::analysis::{Divergence, Flow, LaneModel, Loops, Table};
use relume_ir::{Block, Function, Merge, Module};

pub struct Layout {
    pub flow: Flow,
    pub loops: Loops,
    pub order: Vec<Block>,
    pub positions: Table<Block, usize>,
    /// A parted block's region, by one of its blocks.
    pub regions: Table<Block, Option<Block>>,
    /// Whether lanes may leave a block over different edges.
    pub diverges: Table<Block, bool>,
    /// The positions that a loop covers, by its header.
    pub spans: Table<Block, Option<Range<usize>>>,
}

impl Layout {
    pub fn of(module: &Module, function: &Function, model: impl LaneModel) -> Self {
        let flow = Flow::of(function);
        let loops = Loops::of(&flow);
        let divergence = Divergence::of(module, function, &flow, &loops, model);
        let parting = Parting::of(function, &flow, divergence.as_ref());
        drop(divergence);
        Self::new(function, flow, loops, parting)
    }

    pub fn new(function: &Function, flow: Flow, loops: Loops, parting: Parting) -> Self {
        let count = function.blocks.len();
        let nest = Nest::of(function, &flow, &loops);
        let order = flow.cfg.nested_order(|block| nest.outer[block]);
        let mut positions = Table::filled(count, 0);
        for (position, &block) in order.iter().enumerate() {
            positions[block] = position;
        }

        let mut spans: Table<Block, Option<Range<usize>>> = Table::filled(count, None);
        for (position, &block) in order.iter().enumerate() {
            // The edges find the cycles of an irreducible graph, which the nest lacks.
            let targets = function[block].terminator.edges().iter().map(|edge| edge.target);
            let repeated = targets.filter(|&target| positions[target] <= position);
            for header in repeated.chain(nest.around(block)) {
                spans[header] = Some(positions[header]..position + 1);
            }
        }
        let regions = regions(function, &order, &parting.is_whole);
        Self { flow, loops, order, positions, regions, diverges: parting.diverges, spans }
    }

    pub fn is_whole(&self, block: Block) -> bool {
        self.regions[block].is_none()
    }

    pub fn parted_blocks(&self) -> impl Iterator<Item = Block> {
        self.order.iter().copied().filter(|&block| !self.is_whole(block))
    }

    /// Makes the function one region.
    pub fn part_everywhere(&mut self) {
        for &block in &self.order {
            self.regions[block] = Some(Block::ENTRY);
        }
    }
}

/// What the divergence analysis says about blocks.
pub struct Parting {
    is_whole: Table<Block, bool>,
    diverges: Table<Block, bool>,
}

impl Parting {
    /// Without an analysis, lanes may part anywhere.
    pub fn of<M: LaneModel>(function: &Function, flow: &Flow, divergence: Option<&Divergence<M>>) -> Self {
        let count = function.blocks.len();
        let Some(divergence) = divergence else {
            let mut is_whole = Table::filled(count, false);
            is_whole[Block::ENTRY] = true;
            return Self { is_whole, diverges: Table::filled(count, true) };
        };
        let mut diverges = Table::filled(count, false);
        for &block in flow.cfg.order() {
            let condition = function[block].terminator.operand();
            diverges[block] = condition.is_some_and(|condition| !divergence.is_uniform(condition, block));
        }
        Self { is_whole: divergence.whole_blocks(), diverges }
    }
}

/// Joins each block's parted successors with each other, and with the block if that is parted too.
fn regions(function: &Function, order: &[Block], is_whole: &Table<Block, bool>) -> Table<Block, Option<Block>> {
    let mut parents = Table::filled(function.blocks.len(), Block::ENTRY);
    for &block in order {
        parents[block] = block;
    }
    for &block in order {
        let targets = function[block].terminator.edges().iter().map(|edge| edge.target);
        let mut parted = std::iter::once(block).chain(targets).filter(|&member| !is_whole[member]);
        let Some(first) = parted.next() else { continue };
        let first = root(&mut parents, first);
        for member in parted {
            let other = root(&mut parents, member);
            parents[other] = first;
        }
    }
    let mut regions = Table::filled(function.blocks.len(), None);
    for &block in order.iter().filter(|&&block| !is_whole[block]) {
        regions[block] = Some(root(&mut parents, block));
    }
    regions
}

/// The representative of a set in a union-find forest.
fn root(parents: &mut Table<Block, Block>, mut member: Block) -> Block {
    while parents[member] != member {
        parents[member] = parents[parents[member]];
        member = parents[member];
    }
    member
}

/// The loops, each widened by the paths that leave it and have not reached its hinted end.
struct Nest {
    /// The innermost loop around a block. For a header, that is the one around its own.
    outer: Table<Block, Option<Block>>,
    is_header: Table<Block, bool>,
}

impl Nest {
    fn of(function: &Function, flow: &Flow, loops: &Loops) -> Self {
        let count = function.blocks.len();
        let mut nest = Self { outer: Table::filled(count, None), is_header: Table::filled(count, false) };
        if !loops.is_reducible() {
            return nest;
        }
        // The hint that is in force at the end of each block, and the one that each loop took.
        let mut in_force = Table::<Block, Option<Block>>::filled(count, None);
        let mut ends = in_force.clone();
        for &block in flow.cfg.order() {
            let Some(parent) = flow.dominators.parent(block) else {
                in_force[block] = hint_of(function, block);
                continue;
            };
            let is_ahead = |end: Block| flow.cfg.is_reachable(end) && flow.cfg.rank(end) > flow.cfg.rank(block);
            let mut hint = in_force[parent].filter(|&end| is_ahead(end));
            let holds = |header: Block| {
                let sources = flow.cfg.predecessors(block).iter().map(|from| from.block);
                let mut entries = sources.filter(|&source| !flow.cfg.is_retreating(source, block));
                let is_exit_path = ends[header].is_some_and(is_ahead)
                    && entries.all(|source| nest.around(source).any(|around| around == header));
                loops.contains(header, block) || is_exit_path
            };
            let outer = nest.around(parent).find(|&header| holds(header));
            nest.outer[block] = outer;
            if loops.is_header(block) {
                nest.is_header[block] = true;
                ends[block] = hint.take();
            }
            in_force[block] = hint_of(function, block).or(hint);
        }
        nest
    }

    /// The loops that hold a block, from the inside out.
    fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        let innermost = if self.is_header[block] { Some(block) } else { self.outer[block] };
        std::iter::successors(innermost, |&header| self.outer[header])
    }
}

fn hint_of(function: &Function, block: Block) -> Option<Block> {
    if let Merge::Hint(end) = function[block].merge { Some(end) } else { None }
}
