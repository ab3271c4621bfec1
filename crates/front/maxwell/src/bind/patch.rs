//! The barriers of a tessellation control shader.
//!
//! The guest runs a patch in lockstep and needs none. A host needs one between a store to an output and a load by
//! another thread, and allows it only where all threads pass exactly once. So the accesses of a branch or a loop count
//! as one, at its start. The source language allowed barriers nowhere else either.

use relume_ir::{Function, Module, Value};
use relume_lift::barriers::Barrier;

use super::stretches::{Stretch, stretches};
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
    let accesses = |module: &Module, inst: Value| {
        let request = requests.of(module, inst);
        Accesses {
            loads: matches!(request, Some(Request::LoadAttribute { is_output: true, .. })),
            stores: matches!(request, Some(Request::StoreAttribute { .. })),
        }
    };

    let mut pending = Accesses::default();
    for Stretch { head, nested } in stretches(function) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function[head].insts) {
            let needs_barrier = pending.follow_with(accesses(module, inst));
            if needs_barrier {
                insts.push(Barrier::PATCH.instruction(module));
            }
            insts.push(inst);
        }
        let nested = nested.iter().flat_map(|&block| &function[block].insts);
        let nested = nested.fold(Accesses::default(), |all, &inst| all.and(accesses(module, inst)));
        let needs_barrier = pending.follow_with(nested);
        if needs_barrier {
            insts.push(Barrier::PATCH.instruction(module));
        }
        function[head].insts = insts;
    }
}
