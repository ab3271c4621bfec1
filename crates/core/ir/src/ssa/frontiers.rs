//! Dominance frontiers, after Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).

use crate::analysis::{Flow, Table};
use crate::limits::MAX_SSA_WORK;
use crate::{Block, Error, Result};

/// For each block, the joins where its dominance ends, as linked lists in one arena.
#[derive(Debug, Default)]
pub(super) struct Frontiers {
    heads: Table<Block, Option<u32>>,
    links: Vec<(Block, Option<u32>)>,
}

impl Frontiers {
    pub fn compute(&mut self, Flow { cfg, dominators, .. }: &Flow) -> Result<()> {
        self.heads.reset(cfg.block_count(), None);
        self.links.clear();
        for &join in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            for predecessor in cfg.predecessors(join) {
                let climb = std::iter::successors(Some(predecessor.block), |&block| dominators.parent(block));
                for block in climb.take_while(|&block| Some(block) != dominators.parent(join)) {
                    if self.of(block).next() == Some(join) {
                        break;
                    }
                    let rest = self.heads[block].replace(self.links.len() as u32);
                    self.links.push((join, rest));
                }
            }
            check_work(self.links.len())?;
        }
        Ok(())
    }

    pub fn of(&self, block: Block) -> impl Iterator<Item = Block> {
        let links = std::iter::successors(self.heads[block], |&link| self.links[link as usize].1);
        links.map(|link| self.links[link as usize].0)
    }
}

pub(super) fn check_work(work: usize) -> Result<()> {
    if work > MAX_SSA_WORK {
        return Err(Error::limit(format!("a function needs more than {MAX_SSA_WORK} steps to join its values")));
    }
    Ok(())
}
