//! The barriers of a compute shader whose warps exchange values through shared memory.
//!
//! Such a shader shows by a load that can follow a store with no barrier between. An atomic is both. Compilers leave
//! the barriers out of a workgroup that is one warp, and authors out of the last steps of a reduction.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::spirv::Scope;
use relume_ir::{Block, Function, Module, Op, Value};
use relume_lift::barriers::{Barrier, SHARED_MEMORY};

use super::Accesses;
use crate::request::{MemoryAccess, Request, Requests, Space};

/// Orders the accesses within each subgroup, if the shader counts on that. Tells whether it does.
pub fn insert_barriers(module: &mut Module, function: &mut Function, requests: &Requests) -> bool {
    let Some(on_entry) = pending_on_entry(module, function, requests) else { return false };

    // Software drivers count the barriers of a subgroup among those of its workgroup, so a shader gets one kind only.
    let has_own_barriers = function.insts().any(|inst| module.values.op(inst) == Op::ControlBarrier);
    let barrier = if has_own_barriers {
        Barrier::fence(Scope::Subgroup, SHARED_MEMORY)
    } else {
        Barrier::meeting(Scope::Subgroup, SHARED_MEMORY)
    };
    for (block, data) in function.blocks.iter_mut() {
        let mut pending = on_entry[block];
        for inst in std::mem::take(&mut data.insts) {
            if module.values.op(inst) == Op::ControlBarrier {
                pending = Accesses::default();
            }
            let needs_barrier = pending.follow_with(accesses(module, requests, inst));
            if needs_barrier {
                data.insts.push(barrier.instruction(module));
            }
            data.insts.push(inst);
        }
    }
    true
}

fn accesses(module: &Module, requests: &Requests, inst: Value) -> Accesses {
    let Some(Request::Memory(Space::Shared, access)) = requests.of(module, inst) else { return Accesses::default() };
    Accesses {
        loads: matches!(access, MemoryAccess::Load { .. }),
        stores: matches!(access, MemoryAccess::Store { .. }),
        updates: matches!(access, MemoryAccess::Atomic(_)),
    }
}

/// What may have happened since the last barrier at the start of each block, if some load can follow a store.
fn pending_on_entry(module: &Module, function: &Function, requests: &Requests) -> Option<Table<Block, Accesses>> {
    let writes = function.insts().map(|inst| accesses(module, requests, inst)).any(|own| own.stores || own.updates);
    if !writes {
        return None;
    }
    let mut on_entry = Table::filled(function.blocks.len(), Accesses::default());
    let mut work: Vec<Block> = Cfg::of(function).order().iter().rev().copied().collect();
    let mut exchanges = false;
    while let Some(block) = work.pop() {
        let mut pending = on_entry[block];
        for &inst in &function[block].insts {
            let own = accesses(module, requests, inst);
            exchanges |= pending.feed(own);
            pending = if module.values.op(inst) == Op::ControlBarrier { Accesses::default() } else { pending.and(own) };
        }
        for edge in function[block].terminator.edges() {
            let joined = on_entry[edge.target].and(pending);
            if on_entry[edge.target] != joined {
                on_entry[edge.target] = joined;
                work.push(edge.target);
            }
        }
    }
    if exchanges { Some(on_entry) } else { None }
}
