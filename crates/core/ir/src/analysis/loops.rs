//! The forest of natural loops. A loop is known by its header.
//!
//! A cycle with several entries is no natural loop, and is not found: see [`Loops::is_reducible`].

use super::{Cfg, Flow, Table};
use crate::Block;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The innermost loop that holds the block. A header is in its own loop.
    innermost: Option<Block>,
    /// For a header: the loop around its own.
    outer: Option<Block>,
    /// For a header, during the search: a loop further out, as a short cut to the outermost one so far.
    short_cut: Option<Block>,
    depth: u32,
}

/// Which loops each block is in.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    nodes: Table<Block, Node>,
    is_reducible: bool,
}

impl Loops {
    /// Finds the loops, inner ones first, by walking backward from each back edge.
    pub fn of(Flow { cfg, dominators, .. }: &Flow) -> Self {
        let mut loops = Self { nodes: Table::filled(cfg.block_count(), Node::default()), is_reducible: true };
        let sources = |block| cfg.predecessors(block).iter().map(|predecessor| predecessor.block);
        let mut pending = Vec::new();
        for &header in cfg.order().iter().rev() {
            for latch in sources(header).filter(|&source| cfg.is_retreating(source, header)) {
                if dominators.dominates(header, latch) {
                    loops.nodes[header].innermost = Some(header);
                    pending.push(latch);
                } else {
                    loops.is_reducible = false;
                }
            }
            while let Some(block) = pending.pop() {
                if let Some(absorbed) = loops.absorb(header, block) {
                    pending.extend(sources(absorbed));
                }
            }
        }
        for &block in cfg.order() {
            let around = if loops.is_header(block) { loops.outer(block) } else { loops.innermost(block) };
            loops.nodes[block].depth =
                around.map_or(0, |header| loops.depth(header)) + u32::from(loops.is_header(block));
        }
        loops
    }

    /// Puts a block, or the whole loop that it is in, into the loop of `header`. Gives the block to go on from.
    fn absorb(&mut self, header: Block, block: Block) -> Option<Block> {
        let Some(mut inner) = self.nodes[block].innermost else {
            self.nodes[block].innermost = Some(header);
            return Some(block);
        };
        while let Some(further) = self.nodes[inner].short_cut {
            self.nodes[inner].short_cut = Some(header);
            inner = further;
        }
        if inner == header {
            return None;
        }
        self.nodes[inner].outer = Some(header);
        self.nodes[inner].short_cut = Some(header);
        Some(inner)
    }

    /// The reverse postorder, with the blocks of each loop drawn together behind its header.
    pub fn contiguous_order(&self, cfg: &Cfg) -> Vec<Block> {
        let outer = |block| if self.is_header(block) { self.outer(block) } else { self.innermost(block) };
        cfg.nested_order(outer)
    }

    /// Whether every cycle is entered through one block only.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// Whether a loop starts at the block.
    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block) == Some(block)
    }

    /// The innermost loop that holds the block. A header is in its own loop.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        self.nodes[block].innermost
    }

    /// The loop directly around the loop of `header`.
    pub fn outer(&self, header: Block) -> Option<Block> {
        self.nodes[header].outer
    }

    /// The number of loops that hold the block.
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// The loops that hold the block, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.innermost(block), |&header| self.outer(header))
    }

    /// Whether the loop of `header` holds the block.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        let levels = self.depth(block).checked_sub(self.depth(header));
        levels.is_some_and(|levels| self.around(block).nth(levels as usize) == Some(header))
    }

    /// The outermost loop that holds `from` but not `to`: the one that a path between them leaves last.
    pub fn outermost_left(&self, from: Block, to: Block) -> Option<Block> {
        let mut left = None;
        let mut inner = self.innermost(from);
        let mut other = self.innermost(to);
        let depth = |header: Option<Block>| header.map_or(0, |header| self.depth(header));
        while inner != other {
            if depth(inner) >= depth(other) {
                left = inner;
                inner = self.outer(inner?);
            } else {
                other = self.outer(other?);
            }
        }
        left
    }
}
