//! What the branches on the way to a block say about booleans.

use relume_ir::analysis::Flow;
use relume_ir::{Block, Function, Op, Terminator, Value};

/// The condition of the branch that ends a block, and its truth on one of the edges.
pub fn on_edge(function: &Function, from: Block, edge: usize) -> Option<(Value, bool)> {
    match function[from].terminator {
        Terminator::Branch(condition, _) => Some((condition, edge == 0)),
        _ => None,
    }
}

/// The conditions of the branches that a block lies in, each with its truth there, from the innermost on. It looks at
/// no more than `reach` blocks.
pub fn around(function: &Function, flow: &Flow, block: Block, reach: usize) -> impl Iterator<Item = (Value, bool)> {
    let dominators = std::iter::successors(Some(block), |&block| flow.dominators.parent(block));
    dominators.take(reach).filter_map(|block| match flow.cfg.predecessors(block) {
        [only] => on_edge(function, only.block, only.edge as usize),
        _ => None,
    })
}

/// The truth of `LogicalAnd` or `LogicalOr`, if what is known of its parts decides it.
pub fn join(op: Op, parts: [Option<bool>; 2]) -> Option<bool> {
    let deciding = op == Op::LogicalOr;
    match parts {
        _ if parts.contains(&Some(deciding)) => Some(deciding),
        [Some(_), Some(_)] => Some(!deciding),
        _ => None,
    }
}
