//! Finds which edges need no instruction, which can use a `break` or `continue` that is there anyway, and which
//! followers need a scope before them: a switch without cases, only there to be broken out of.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Function, Result, Terminator};

use super::frames::{Exit, FrameId, Frames};
use super::place::Tree;

/// A join with more edges than this is reached by `break`. Falling out of that many arms could nest too deeply.
const MAX_FALLING_EDGES: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node {
    /// The block that runs when control falls off the end of this block's tree.
    pub next: Option<Block>,
    /// The block that runs when control falls off the end of this block's own code.
    pub after_code: Option<Block>,
    /// Whether control can fall off the end of this block's tree.
    pub falls: bool,
    /// Whether the code before this follower is wrapped in a scope.
    pub needs_scope: bool,
    is_crowded: bool,
    frame: Option<FrameId>,
    own_loop: Option<FrameId>,
    own_switch: Option<FrameId>,
}

pub(super) struct Scopes(Table<Block, Node>);

impl Scopes {
    pub fn new(function: &Function, cfg: &Cfg, tree: &Tree) -> Result<Self> {
        let mut scopes = Scopes(Table::filled(function.blocks.len(), Node::default()));
        for &block in cfg.order().iter() {
            scopes.0[block].is_crowded = cfg.predecessors(block).len() > MAX_FALLING_EDGES;
        }
        // Each frame notes whether something breaks out of it.
        let mut frames = Frames::<bool>::default();
        for &block in cfg.order().iter().filter(|&&block| !is_latch(function, cfg, block)) {
            scopes.visit(function, tree, &mut frames, block)?;
        }
        for &block in cfg.order().iter().rev() {
            scopes.0[block].falls = scopes.falls(function, tree, &frames, block);
        }
        Ok(scopes)
    }

    /// Whether an edge from `block` just falls through to its target.
    pub fn is_tail(&self, block: Block, target: Block) -> bool {
        self[block].after_code == Some(target) && !self[target].is_crowded
    }

    fn visit(&mut self, function: &Function, tree: &Tree, frames: &mut Frames<bool>, block: Block) -> Result<()> {
        let Node { mut next, mut frame, .. } = self[block];
        next = self.line_up(&tree[block].outer, next, frame);
        if let Some(latch) = tree[block].latch {
            frame = Some(frames.open(frame, next, Some(latch), false)?);
            self.0[block].own_loop = frame;
            next = Some(latch);
        }
        next = self.line_up(&tree[block].inner, next, frame);
        self.0[block].after_code = next;
        if let Terminator::Switch(_) = function[block].terminator {
            frame = Some(frames.open(frame, next, None, false)?);
            self.0[block].own_switch = frame;
        }
        for target in function[block].terminator.edges().iter().map(|edge| edge.target) {
            if tree[target].is_inline {
                self.0[target].next = next;
                self.0[target].frame = frame;
            } else if !self.is_tail(block, target) {
                match frames.exit_to(frame, target) {
                    Some(Exit::Break(left)) => frames.0[left].data = true,
                    Some(Exit::Continue(_)) => {}
                    None => self.0[target].needs_scope = true,
                }
            }
        }
        Ok(())
    }

    /// Makes each follower fall into the next one. Gives what the code before them falls into.
    fn line_up(&mut self, followers: &[Block], mut next: Option<Block>, frame: Option<FrameId>) -> Option<Block> {
        for &follower in followers.iter().rev() {
            self.0[follower].next = next;
            self.0[follower].frame = frame;
            next = Some(follower);
        }
        next
    }

    fn falls(&self, function: &Function, tree: &Tree, frames: &Frames<bool>, block: Block) -> bool {
        let is_broken = |frame: Option<FrameId>| frame.is_some_and(|frame| frames.0[frame].data);
        let arm_falls =
            |target: Block| if tree[target].is_inline { self[target].falls } else { self.is_tail(block, target) };
        match (tree[block].outer.last(), tree[block].latch, tree[block].inner.last()) {
            (Some(&last), ..) | (None, None, Some(&last)) => self[last].falls,
            (None, Some(_), _) => is_broken(self[block].own_loop),
            (None, None, None) => {
                is_broken(self[block].own_switch)
                    || function[block].terminator.edges().iter().any(|edge| arm_falls(edge.target))
            }
        }
    }
}

/// Only a latch has a back edge, and it has no other.
pub(super) fn is_latch(function: &Function, cfg: &Cfg, block: Block) -> bool {
    matches!(&function[block].terminator, Terminator::Jump(edge) if cfg.is_retreating(block, edge.target))
}

impl std::ops::Index<Block> for Scopes {
    type Output = Node;

    fn index(&self, block: Block) -> &Node {
        &self.0[block]
    }
}
