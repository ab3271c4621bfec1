//! The nesting of the constructs of a structured function.

use super::{Cfg, Table};
use crate::{Block, Function, Merge, Terminator};

/// The constructs around a place in a function. Each is known by its header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nest {
    /// The innermost construct.
    pub construct: Option<Block>,
    /// The innermost loop or switch: what `break` leaves.
    pub breakable: Option<Block>,
    /// The innermost loop.
    pub enclosing_loop: Option<Block>,
    /// Whether the place is in the continue construct of the innermost loop.
    pub is_continuing: bool,
    /// Whether the place is in the continue construct of any loop.
    pub under_continue: bool,
    /// The number of constructs.
    pub depth: u32,
}

/// Where each block of the layout lies. It is computed for any graph, and means something for a verified one.
#[derive(Clone, Debug, Default)]
pub struct Constructs {
    outside: Table<Block, Nest>,
    owners: Table<Block, Option<Block>>,
    open: Vec<Block>,
}

impl Constructs {
    /// Analyses a function.
    pub fn of(function: &Function, cfg: &Cfg) -> Self {
        let mut constructs = Self::default();
        constructs.compute(function, cfg);
        constructs
    }

    /// Analyses a function, reusing the buffers.
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.outside.reset(cfg.block_count(), Nest::default());
        self.owners.reset(cfg.block_count(), None);
        self.open.clear();
        let mut nest = Nest::default();
        for &block in cfg.layout() {
            if let Some(&header) = self.open.last() {
                if function[header].merge.merge_block() == Some(block) {
                    self.open.pop();
                    self.owners[block] = Some(header);
                    nest = self.outside[header];
                } else if function[header].merge.continue_target() == Some(block) {
                    self.owners[block] = Some(header);
                    nest = Nest { is_continuing: true, under_continue: true, ..nest };
                }
            }
            self.outside[block] = nest;
            if function[block].merge.merge_block().is_some() {
                self.open.push(block);
                nest = self.inside(function, block);
            }
        }
    }

    /// The constructs around a block, without the one that it heads. A merge block is outside its construct.
    #[inline]
    pub fn outside(&self, block: Block) -> Nest {
        self.outside[block]
    }

    /// The constructs around a block's terminator, with the one that it heads.
    pub fn inside(&self, function: &Function, block: Block) -> Nest {
        let outer = self.outside[block];
        let nest = Nest { construct: Some(block), depth: outer.depth + 1, ..outer };
        match (function[block].merge, &function[block].terminator) {
            (Merge::None | Merge::Hint(_), _) => outer,
            (Merge::Selection { .. }, Terminator::Switch(_)) => Nest { breakable: Some(block), ..nest },
            (Merge::Selection { .. }, _) => nest,
            (Merge::Loop { continue_target, .. }, _) => {
                let is_continuing = continue_target == block;
                let under_continue = outer.under_continue || is_continuing;
                Nest { breakable: Some(block), enclosing_loop: Some(block), is_continuing, under_continue, ..nest }
            }
        }
    }

    /// The header that names the block as its merge block or continue target, unless that is the block itself.
    #[inline]
    pub fn owner(&self, block: Block) -> Option<Block> {
        self.owners[block]
    }

    /// A header whose merge block does not close it. A well-nested function has none.
    pub fn unclosed(&self) -> Option<Block> {
        self.open.last().copied()
    }
}
