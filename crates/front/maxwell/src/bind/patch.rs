//! The barriers of a tessellation control shader.
//!
//! The guest runs a patch in lockstep and needs none. A host needs one between a store to an output and a load by
//! another thread, and before a few threads replace what others have stored. It allows one only where all threads pass
//! exactly once. So the accesses of a branch or a loop count as one, at its start. The source language allowed barriers
//! nowhere else either.

use relume_ir::{Function, Module, Value};
use relume_lift::barriers::Barrier;

use super::stretches::{Stretch, stretches};
use crate::request::{Request, Requests};

/// What the threads do to the outputs.
#[derive(Clone, Copy, Default)]
struct Accesses {
    loads: bool,
    stores: bool,
    /// A bit for each word of the patch's own outputs that may be stored to.
    patch_words: u128,
    /// Whether some threads may leave out a store to one of those.
    is_conditional: bool,
}

impl Accesses {
    fn of(module: &Module, requests: &Requests, inst: Value) -> Self {
        let none = Self::default();
        match requests.of(module, inst) {
            Some(Request::LoadAttribute { is_output: true, .. }) => Self { loads: true, ..none },
            Some(Request::StoreAttribute { is_patch: false }) => Self { stores: true, ..none },
            Some(Request::StoreAttribute { is_patch: true }) => match module.values.bits(module.values.ids(inst)[0]) {
                Some(address) => Self { stores: true, patch_words: 1u128.unbounded_shl(address as u32 / 4), ..none },
                None => Self { stores: true, patch_words: u128::MAX, is_conditional: true, ..none },
            },
            _ => none,
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            loads: self.loads || other.loads,
            stores: self.stores || other.stores,
            patch_words: self.patch_words | other.patch_words,
            is_conditional: self.is_conditional || other.is_conditional,
        }
    }

    /// Adds later accesses. Tells whether they need a barrier first.
    fn follow_with(&mut self, later: Self) -> bool {
        // A store by all threads needs none, since each does it after its own earlier one.
        let replaces = later.is_conditional && self.patch_words & later.patch_words != 0;
        let conflicts = replaces || (self.stores && later.loads) || (self.loads && later.stores);
        *self = if conflicts { later } else { self.and(later) };
        conflicts
    }
}

pub fn insert_barriers(module: &mut Module, function: &mut Function, requests: &Requests) {
    let mut since_barrier = Accesses::default();
    for Stretch { head, nested } in stretches(function) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function[head].insts) {
            let needs_barrier = since_barrier.follow_with(Accesses::of(module, requests, inst));
            if needs_barrier {
                insts.push(Barrier::PATCH.instruction(module));
            }
            insts.push(inst);
        }

        let mut nested_accesses = Accesses { is_conditional: true, ..Accesses::default() };
        for &inst in nested.iter().flat_map(|&block| &function[block].insts) {
            nested_accesses = nested_accesses.and(Accesses::of(module, requests, inst));
        }
        let needs_barrier = since_barrier.follow_with(nested_accesses);
        if needs_barrier {
            insts.push(Barrier::PATCH.instruction(module));
        }
        function[head].insts = insts;
    }
}
