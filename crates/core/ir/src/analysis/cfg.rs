//! Reachability, block orders and predecessors.

use super::Table;
use crate::{Block, BlockData, Edge, Function, Merge};

/// An incoming edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Predecessor {
    /// The block that it leaves.
    pub block: Block,
    /// Its position among the edges of that block.
    pub edge: u32,
}

impl Predecessor {
    /// The edge itself.
    pub fn edge(self, function: &Function) -> &Edge {
        &function[self.block].terminator.edges()[self.edge as usize]
    }

    /// The edge itself, to be changed in place.
    pub fn edge_mut(self, function: &mut Function) -> &mut Edge {
        &mut function[self.block].terminator.edges_mut()[self.edge as usize]
    }
}

const UNSEEN: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Node {
    /// The position in the depth-first preorder, or `UNSEEN` for an unreachable block.
    discovery: u32,
    /// The position in the layout.
    rank: u32,
    first_predecessor: u32,
    predecessor_count: u32,
}

/// The control-flow graph of a function.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    nodes: Table<Block, Node>,
    /// The reachable blocks in depth-first preorder, each with the position of its parent in the search tree.
    pub(super) search_tree: Vec<(Block, u32)>,
    layout: Vec<Block>,
    order: Vec<Block>,
    predecessors: Vec<Predecessor>,
    block_count: usize,
    /// The edges and merges that were analysed, to notice when the same graph comes again.
    outline: Vec<u32>,
    /// Counts the different graphs that were analysed.
    pub(super) generation: u64,
    stack: Vec<(Block, u32)>,
}

impl Cfg {
    /// Analyses a function.
    pub fn of(function: &Function) -> Self {
        let mut cfg = Self::default();
        cfg.compute(function);
        cfg
    }

    /// Analyses a function, reusing the buffers.
    pub fn compute(&mut self, function: &Function) {
        if !self.update_outline(function) {
            return;
        }
        self.generation += 1;
        self.block_count = function.blocks.len();
        let unseen = Node { discovery: UNSEEN, rank: UNSEEN, first_predecessor: 0, predecessor_count: 0 };
        self.nodes.reset(self.block_count, unseen);
        self.search_tree.clear();
        self.search_tree.reserve(self.block_count);
        for list in [&mut self.layout, &mut self.order] {
            list.clear();
            list.reserve(self.block_count);
        }
        self.stack.reserve(self.block_count);
        self.search(function);
        self.lay_out(function);
        self.collect_predecessors(function);
    }

    /// Most passes leave the graph as it is, and comparing costs a fraction of analysing. Tells whether it differs.
    fn update_outline(&mut self, function: &Function) -> bool {
        /// Three numbers and two edges.
        const USUAL_WORDS_PER_BLOCK: usize = 5;
        let old_length = self.outline.len();
        self.outline.reserve(USUAL_WORDS_PER_BLOCK * function.blocks.len());
        let number = |block: Option<Block>| block.map_or(UNSEEN, Block::as_u32);
        for block in function.blocks.values() {
            let edges = block.terminator.edges();
            self.outline.extend([
                edges.len() as u32,
                number(block.merge.merge_block()),
                number(block.merge.continue_target()),
            ]);
            for edge in edges.iter() {
                self.outline.push(edge.target.as_u32());
            }
        }
        let differs = self.outline[..old_length] != self.outline[old_length..];
        self.outline.drain(..old_length);
        differs
    }

    fn search(&mut self, function: &Function) {
        self.stack.push((Block::ENTRY, 0));
        while let Some((block, parent)) = self.stack.pop() {
            if self.is_reachable(block) {
                continue;
            }
            let position = self.search_tree.len() as u32;
            self.nodes[block].discovery = position;
            self.search_tree.push((block, parent));
            for edge in function[block].terminator.edges() {
                self.nodes[edge.target].predecessor_count += 1;
                self.stack.push((edge.target, position));
            }
        }
    }

    /// A reverse postorder in which a header visits its merge block first and its continue target second, which
    /// puts both behind the body.
    fn lay_out(&mut self, function: &Function) {
        self.nodes[Block::ENTRY].rank = 0;
        self.stack.push((Block::ENTRY, 0));
        while let Some(&mut (block, ref mut visited)) = self.stack.last_mut() {
            let is_reachable = self.nodes[block].discovery != UNSEEN;
            let next = if is_reachable { layout_successor(&function[block], *visited as usize) } else { None };
            *visited += 1;
            match next {
                Some(next) if self.nodes[next].rank == UNSEEN => {
                    self.nodes[next].rank = 0;
                    self.stack.push((next, 0));
                }
                Some(_) => {}
                None => {
                    self.layout.push(block);
                    self.stack.pop();
                }
            }
        }
        self.layout.reverse();
        for (rank, &block) in self.layout.iter().enumerate() {
            self.nodes[block].rank = rank as u32;
            if self.nodes[block].discovery != UNSEEN {
                self.order.push(block);
            }
        }
    }

    fn collect_predecessors(&mut self, function: &Function) {
        let mut total = 0;
        for &block in &self.order {
            let node = &mut self.nodes[block];
            node.first_predecessor = total;
            total += std::mem::take(&mut node.predecessor_count);
        }
        self.predecessors.resize(total as usize, Predecessor::default());
        for &block in &self.order {
            for (edge, Edge { target, .. }) in (0..).zip(function[block].terminator.edges()) {
                let node = &mut self.nodes[*target];
                self.predecessors[(node.first_predecessor + node.predecessor_count) as usize] =
                    Predecessor { block, edge };
                node.predecessor_count += 1;
            }
        }
    }

    /// The number of blocks that the function had, reachable or not: the size of a side table.
    pub fn block_count(&self) -> usize {
        self.block_count
    }

    /// The reachable blocks in reverse postorder. In the structured form each construct is contiguous.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// [`order`](Self::order), with the unreachable merge blocks and continue targets in their places.
    pub fn layout(&self) -> &[Block] {
        &self.layout
    }

    /// The position of a block in the layout.
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.nodes[block].rank
    }

    /// [`order`](Self::order), with each block drawn up behind the one that `outer` gives, which dominates it.
    pub fn nested_order(&self, outer: impl Fn(Block) -> Option<Block>) -> Vec<Block> {
        let mut members: Table<Block, Vec<Block>> = Table::filled(self.block_count(), Vec::new());
        let mut pending = Vec::new();
        for &block in self.order().iter().rev() {
            match outer(block) {
                Some(header) => members[header].push(block),
                None => pending.push(block),
            }
        }
        let mut order = Vec::with_capacity(self.order().len());
        while let Some(block) = pending.pop() {
            order.push(block);
            pending.append(&mut members[block]);
        }
        order
    }

    /// Whether a path leads from the entry to the block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].discovery != UNSEEN
    }

    pub(super) fn discovery(&self, block: Block) -> u32 {
        self.nodes[block].discovery
    }

    /// Whether an edge goes backward in the order. In a reducible graph these are the back edges of loops.
    #[inline]
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.rank(to) <= self.rank(from)
    }

    /// The edges from reachable blocks into a block, sorted by the order of their sources.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Predecessor] {
        let node = &self.nodes[block];
        &self.predecessors[node.first_predecessor as usize..][..node.predecessor_count as usize]
    }

    /// Whether a retreating edge leads to the block.
    pub fn is_loop_header(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|last| self.is_retreating(last.block, block))
    }

    /// Drops the blocks that are not in the layout, and numbers the others by their ranks. The analysis is void then.
    pub fn compact(&self, function: &mut Function) {
        let renumbered = |block| Block(self.rank(block));
        let mut old = std::mem::take(&mut function.blocks);
        function.blocks = self.layout.iter().map(|&block| std::mem::take(&mut old[block])).collect();
        for data in function.blocks.values_mut() {
            data.merge.map_blocks(renumbered);
            for edge in data.terminator.edges_mut().iter_mut() {
                edge.target = renumbered(edge.target);
            }
        }
    }

    /// Empties the unreachable blocks, so that every edge comes from a reachable one. The analysis stays true.
    pub fn prune(&self, function: &mut Function) {
        if self.order.len() < self.block_count {
            for (_, data) in function.blocks.iter_mut().filter(|&(block, _)| !self.is_reachable(block)) {
                *data = BlockData::default();
            }
        }
    }
}

/// The successors in the order that the layout visits them. Later edges come first, so that the first ends up first.
fn layout_successor(block: &BlockData, index: usize) -> Option<Block> {
    let declared = match (block.merge, index) {
        (Merge::Selection { merge, .. } | Merge::Loop { merge, .. }, 0) => return Some(merge),
        (Merge::Loop { continue_target, .. }, 1) => return Some(continue_target),
        (Merge::None | Merge::Hint(_), _) => 0,
        (Merge::Selection { .. }, _) => 1,
        (Merge::Loop { .. }, _) => 2,
    };
    block.terminator.edges().iter().nth_back(index - declared).map(|edge| edge.target)
}
