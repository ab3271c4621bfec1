//! The barriers of a tessellation control shader.
//!
//! The guest runs a patch in lockstep and needs none. A host needs one between a store to an output and a load by
//! another thread, and allows it only where all threads pass exactly once. So the accesses of a branch or a loop count
//! as one, at its start. The source language allowed barriers nowhere else either.

use relume_ir::analysis::{Flow, Loops};
use relume_ir::{Block, Function, Module, Terminator, Value};
use relume_lift::barriers::Barrier;

use crate::request::{Request, Requests};

/// What the threads have done to the outputs since the last barrier.
#[derive(Clone, Copy, Default)]
struct Accesses {
    loads: bool,
    stores: bool,
}

impl Accesses {
    fn and(self, other: Self) -> Self {
        Self { loads: self.loads || other.loads, stores: self.stores || other.stores }
    }

    /// Adds later accesses. Tells whether they need a barrier first.
    fn follow_with(&mut self, later: Self) -> bool {
        let conflicts = (self.stores && later.loads) || (self.loads && later.stores);
        *self = if conflicts { later } else { self.and(later) };
        conflicts
    }
}

pub fn insert_barriers(module: &mut Module, function: &mut Function, requests: &Requests) {
    let flow = Flow::of(function);
    let loops = Loops::of(&flow);
    let order = flow.cfg.order();
    let Some(&exit) = order.iter().find(|&&block| matches!(function[block].terminator, Terminator::Return(_))) else {
        return;
    };
    let is_passed_once = |block: Block| flow.dominators.dominates(block, exit) && loops.innermost(block).is_none();
    let accesses = |module: &Module, inst: Value| {
        let request = requests.of(module, inst);
        Accesses {
            loads: matches!(request, Some(Request::LoadAttribute { is_output: true, .. })),
            stores: matches!(request, Some(Request::StoreAttribute { .. })),
        }
    };

    let mut pending = Accesses::default();
    for blocks in order.chunk_by(|_, &next| !is_passed_once(next)) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function[blocks[0]].insts) {
            let needs_barrier = pending.follow_with(accesses(module, inst));
            if needs_barrier {
                insts.push(Barrier::PATCH.instruction(module));
            }
            insts.push(inst);
        }
        let nested = blocks[1..].iter().flat_map(|&block| &function[block].insts);
        let nested = nested.fold(Accesses::default(), |all, &inst| all.and(accesses(module, inst)));
        let needs_barrier = pending.follow_with(nested);
        if needs_barrier {
            insts.push(Barrier::PATCH.instruction(module));
        }
        function[blocks[0]].insts = insts;
    }
}
