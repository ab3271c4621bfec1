//! Finds the innermost loops. Those are worth keeping registers out of the state for.
//!
//! Placement is right for any disjoint sets of blocks, so an irreducible loop needs no special care.

use relume_ir::Block;
use relume_ir::analysis::{Cfg, Table};

#[derive(Debug)]
pub struct Loop {
    pub header: Block,
    /// In reverse postorder.
    pub blocks: Vec<Block>,
}

/// The blocks on the paths from a header back to itself that meet no block which `is_excluded`.
fn cycles_through(cfg: &Cfg, header: Block, is_excluded: impl Fn(Block) -> bool) -> Vec<Block> {
    let mut is_reached = Table::filled(cfg.block_count(), false);
    for &block in cfg.order()[cfg.rank(header) as usize..].iter().filter(|&&block| !is_excluded(block)) {
        is_reached[block] = block == header || cfg.predecessors(block).iter().any(|from| is_reached[from.block]);
    }
    // Of those, the ones that are met on the way backward from the header.
    let mut body = Vec::new();
    let mut pending = vec![header];
    while let Some(block) = pending.pop() {
        for from in cfg.predecessors(block) {
            if is_reached[from.block] {
                is_reached[from.block] = false;
                body.push(from.block);
                pending.push(from.block);
            }
        }
    }
    body.sort_unstable_by_key(|&block| cfg.rank(block));
    body
}

/// Gives the loops, and for each block the index of the one that it is in.
pub fn innermost(cfg: &Cfg) -> (Vec<Loop>, Table<Block, Option<usize>>) {
    let mut loops = Vec::new();
    let mut loop_of = Table::filled(cfg.block_count(), None);
    // An inner header comes later than an outer one.
    for &header in cfg.order().iter().rev().filter(|&&block| cfg.is_loop_header(block)) {
        let blocks = cycles_through(cfg, header, |block| loop_of[block].is_some());
        if blocks.is_empty() {
            continue;
        }
        for &block in &blocks {
            loop_of[block] = Some(loops.len());
        }
        loops.push(Loop { header, blocks });
    }
    (loops, loop_of)
}
