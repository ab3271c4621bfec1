//! Decides where each block goes in the structured text.
//!
//! A block with one forward predecessor sits in the arm of that branch. Any other is a *follower*: it comes after
//! the code of its immediate dominator, or after the outermost loop that holds that dominator but not the block.
//!
//! ```text
//! tree(X) = loop { code(X)  inner followers...  latch }  outer followers...
//! ```

use relume_ir::analysis::{Flow, Loops, Table};
use relume_ir::{Block, Function, Module};
use smallvec::SmallVec;

use super::hints::is_convergent;

/// An exit path up to this many instructions may stay inside its loop, where that saves a selector. A longer one
/// would run once for each iteration in which a lane leaves.
const SHORT_EXIT: u32 = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// Whether the block sits in the arm of the one branch that leads to it.
    pub is_inline: bool,
    /// The followers inside the block's loop, if it heads one, in order.
    pub inner: SmallVec<[Block; 2]>,
    /// The followers of the loop that the block heads, in order.
    pub outer: SmallVec<[Block; 2]>,
    pub latch: Option<Block>,
    /// The number of instructions and blocks that the block dominates.
    pub size: u32,
    is_convergent: bool,
    /// The least depth in the dominator tree that an edge from the dominated blocks leads to.
    reach: u32,
}

pub(super) struct Tree(Table<Block, Node>);

/// The ways out of one loop that start in blocks which its header dominates.
#[derive(Clone, Default)]
struct Exits {
    /// Paths that belong to one exit edge, and may stay inside.
    private: SmallVec<[Block; 2]>,
    /// Whether an edge leaves for a join or a latch that lies further out.
    has_direct: bool,
}

impl Tree {
    pub fn new(
        module: &Module,
        function: &Function,
        flow: &Flow,
        loops: &Loops,
        latches: Table<Block, Option<Block>>,
    ) -> Self {
        let mut tree = Tree(Table::filled(function.blocks.len(), Node { reach: u32::MAX, ..Node::default() }));
        for &block in flow.cfg.order().iter() {
            tree.0[block].latch = latches[block];
        }
        tree.measure(module, function, flow);
        let mut exits = Table::filled(function.blocks.len(), Exits::default());
        for &block in flow.cfg.order()[1..].iter() {
            tree.place(flow, loops, block, &mut exits);
        }
        for &header in flow.cfg.order().iter().filter(|&&block| loops.is_header(block)) {
            if let Some(main) = tree.main_exit(flow, header, &exits[header]) {
                tree.0[main].is_inline = false;
                tree.0[header].outer.push(main);
            }
        }
        tree
    }

    fn measure(&mut self, module: &Module, function: &Function, Flow { cfg, dominators, .. }: &Flow) {
        for &block in cfg.order().iter().rev() {
            let node = &mut self.0[block];
            node.size += 1 + module.code_size(&function[block]) as u32;
            node.is_convergent |= is_convergent(module, &function[block]);
            for edge in function[block].terminator.edges() {
                node.reach =
                    node.reach.min(dominators.depth(edge.target) + u32::from(cfg.is_retreating(block, edge.target)));
            }
            let Node { size, is_convergent, reach, .. } = *node;
            if let Some(parent) = dominators.parent(block) {
                let parent = &mut self.0[parent];
                parent.size += size;
                parent.is_convergent |= is_convergent;
                parent.reach = parent.reach.min(reach);
            }
        }
    }

    fn place(
        &mut self,
        Flow { cfg, dominators, .. }: &Flow,
        loops: &Loops,
        block: Block,
        exits: &mut Table<Block, Exits>,
    ) {
        let Some(dominator) = dominators.parent(block) else { return };
        let sources = || {
            cfg.predecessors(block).iter().map(|edge| edge.block).filter(|&source| !cfg.is_retreating(source, block))
        };
        let is_latch = loops.innermost(block).is_some_and(|header| self[header].latch == Some(block));
        let is_private = !is_latch && sources().all(|source| source == dominator);
        if !is_private {
            for left in sources().filter_map(|source| loops.outermost_left(source, block)) {
                exits[left].has_direct = true;
            }
        }
        match loops.outermost_left(dominator, block) {
            _ if is_latch => {}
            // Without a hint, a subgroup operation is taken to come after the loop.
            Some(left) if !is_private || self[block].is_convergent => self.0[left].outer.push(block),
            Some(left) => {
                self.0[block].is_inline = true;
                exits[left].private.push(block);
            }
            None if is_private => self.0[block].is_inline = true,
            None => self.0[dominator].inner.push(block),
        }
    }

    /// The private exit path that follows a loop which nothing else follows: the largest, unless all can stay inside
    /// and break to a common place.
    fn main_exit(&self, flow: &Flow, header: Block, exits: &Exits) -> Option<Block> {
        let largest = exits.private.iter().copied().max_by_key(|&exit| self[exit].size)?;
        let goes_on = |&exit: &Block| self[exit].reach <= flow.dominators.depth(exit);
        let others_go_on = exits.has_direct || exits.private.iter().filter(|&&exit| exit != largest).any(goes_on);
        let is_better_outside = self[largest].size > SHORT_EXIT || !others_go_on;
        if self[header].outer.is_empty() && is_better_outside { Some(largest) } else { None }
    }
}

impl std::ops::Index<Block> for Tree {
    type Output = Node;

    fn index(&self, block: Block) -> &Node {
        &self.0[block]
    }
}
