//! The places that every invocation passes exactly once, which are the only ones for some of a host's instructions.

use relume_ir::analysis::{Flow, Loops};
use relume_ir::{Block, Function, Terminator};

/// A block that is passed exactly once on the way to the return, and what lies between it and the next such block.
pub struct Stretch {
    pub head: Block,
    pub nested: Vec<Block>,
}

/// The stretches of a function with one return, in order. It has none if it never returns.
pub fn stretches(function: &Function) -> Vec<Stretch> {
    let flow = Flow::of(function);
    let loops = Loops::of(&flow);
    let order = flow.cfg.order();
    let Some(&exit) = order.iter().find(|&&block| matches!(function[block].terminator, Terminator::Return(_))) else {
        return Vec::new();
    };
    let is_passed_once = |block: Block| flow.dominators.dominates(block, exit) && loops.innermost(block).is_none();
    let runs = order.chunk_by(|_, &next| !is_passed_once(next));
    runs.map(|blocks| Stretch { head: blocks[0], nested: blocks[1..].to_vec() }).collect()
}
