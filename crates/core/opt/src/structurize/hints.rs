//! Applies the hints that say where a loop ends.
//!
//! A path that leaves a loop is outside its cycle, yet a subgroup operation on it may have to see only the lanes
//! that leave in the same iteration. The graph cannot tell. So each such block between the loop and its hinted end
//! gets a back edge that is never taken, as DXC does with `dx.break`.

use relume_ir::analysis::{Flow, Loops, Table};
use relume_ir::{Block, BlockData, Builder, Function, Merge, Module, Op, Type};

/// Consumes the hints. Tells whether the graph changed.
pub(super) fn apply(module: &mut Module, function: &mut Function, flow: &Flow, loops: &Loops) -> bool {
    let Flow { cfg, dominators, .. } = flow;
    let old_count = function.blocks.len();
    // The hint that is in force at the end of each block.
    let mut in_force = Table::<Block, Option<Block>>::filled(old_count, None);
    for &block in cfg.order() {
        let mut hint = dominators.parent(block).and_then(|parent| in_force[parent]);
        hint = hint.filter(|&end| cfg.is_reachable(end) && cfg.rank(end) > cfg.rank(block));
        if loops.is_header(block)
            && let Some(end) = hint
        {
            // A hint is about the first loop that control enters.
            hint = None;
            for &inner in &cfg.order()[cfg.rank(block) as usize..cfg.rank(end) as usize] {
                let is_exit_path = dominators.dominates(block, inner) && !loops.contains(block, inner);
                if is_exit_path && is_convergent(module, &function[inner]) {
                    hold_inside(module, function, inner, block);
                }
            }
        }
        in_force[block] = match std::mem::take(&mut function[block].merge) {
            Merge::Hint(end) => Some(end),
            _ => hint,
        };
    }
    function.blocks.len() > old_count
}

pub(super) fn is_convergent(module: &Module, block: &BlockData) -> bool {
    let ops = block.insts.iter().map(|&inst| module.values.op(inst));
    ops.filter(|op| !op.is_exit()).any(|op| op.effects().convergent)
}

fn hold_inside(module: &mut Module, function: &mut Function, block: Block, header: Block) {
    let data = &mut function[block];
    let exit = data.insts.pop_if(|&mut last| module.values.op(last).is_exit());
    let rest = BlockData {
        insts: Vec::from_iter(exit),
        terminator: std::mem::take(&mut data.terminator),
        ..BlockData::default()
    };
    let rest = function.blocks.push(rest);
    let mut builder = Builder::new(module, function, block);
    let always = builder.bool(true);
    let always = builder.emit(Op::Pinned, Type::BOOL, &[always]);
    builder.branch(always, rest, header);
}
