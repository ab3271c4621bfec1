//! The barriers of a compute shader whose warps exchange values through shared memory.
//!
//! Such a shader shows by a load that can follow a store with no barrier between. An atomic is both. Compilers leave the barriers out
//! of a workgroup that is one warp, and authors out of the last steps of a reduction.

use relume_ir::analysis::{Cfg, Table};
use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Block, Function, Inst, Module, Op, Type, Value};

use super::Accesses;
use crate::request::{MemoryAccess, Request, Requests, Space};

/// Orders the accesses within each subgroup, if the shader counts on that. Tells whether it does.
pub fn insert_barriers(module: &mut Module, function: &mut Function, requests: &Requests) -> bool {
    let Some(on_entry) = pending_on_entry(module, function, requests) else { return false };
    let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    let ids = [Scope::Subgroup as u32, Scope::Subgroup as u32, semantics.bits()].map(|word| module.u32(word));
    // Software drivers count the barriers of a subgroup among those of its workgroup, so a shader gets one kind only.
    let has_own_barriers = function.insts().any(|inst| module.values.op(inst) == Op::ControlBarrier);
    let (op, ids) = if has_own_barriers { (Op::MemoryBarrier, &ids[1..]) } else { (Op::ControlBarrier, &ids[..]) };
    for (block, data) in function.blocks.iter_mut() {
        let mut pending = on_entry[block];
        for inst in std::mem::take(&mut data.insts) {
            if module.values.op(inst) == Op::ControlBarrier {
                pending = Accesses::default();
            } else if pending.follow_with(accesses(module, requests, inst)) {
                data.insts.push(module.values.add(Inst::new(op, Type::VOID), ids, &[]));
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
    function.insts().map(|inst| accesses(module, requests, inst)).find(|own| own.stores || own.updates)?;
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
            work.extend((std::mem::replace(&mut on_entry[edge.target], joined) != joined).then_some(edge.target));
        }
    }
    exchanges.then_some(on_entry)
}
