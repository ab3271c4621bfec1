//! Turns `Private` variables into variables of the entry points that use them, where promotion can reach them.
//!
//! An entry point runs once, so the two have the same lifetime. Any other function may run again, and expects the
//! variable to keep its value.

use relume_ir::analysis::{CallGraph, Table};
use relume_ir::spirv::StorageClass;
use relume_ir::{Function, Module, Result, Value};
use rustc_hash::FxHashMap;

/// Tells whether it moved any.
pub fn localize(module: &mut Module) -> Result<bool> {
    if !module.global_variables().any(|(_, class)| class == StorageClass::Private) {
        return Ok(false);
    }
    let is_movable = find_movable(module)?;
    module.edit_each(|module, function| {
        localize_in(module, function, &is_movable);
        Ok(())
    })?;
    let stays = |variable: &Value| !is_movable[*variable];
    module.globals.retain(stays);
    for entry in module.entry_points.iter_mut() {
        entry.interface.retain(stays);
    }
    Ok(true)
}

/// The private variables that only entry points use, and only to load, store and index.
fn find_movable(module: &Module) -> Result<Table<Value, bool>> {
    let values = &module.values;
    let mut is_movable = Table::filled(values.count(), false);
    for (variable, class) in module.global_variables() {
        is_movable[variable] = class == StorageClass::Private && module.types.pointee(values.ty(variable)).is_some();
    }
    for &named in module.globals.iter().flat_map(|&global| values.ids(global)) {
        is_movable[named] = false;
    }
    let graph = CallGraph::of(module)?;
    let mut runs_once = Table::filled(module.functions.len(), false);
    for entry in module.entry_points.iter() {
        runs_once[entry.function] = true;
    }
    for &callee in graph.bottom_up().iter().flat_map(|&id| graph.callees(id)) {
        runs_once[callee] = false;
    }
    for (id, function) in module.defined_functions() {
        let mut pin = |pointer| is_movable[module.root_of(pointer)] = false;
        function.blocks.values().flat_map(|block| block.terminator.uses()).for_each(&mut pin);
        for inst in function.insts() {
            let accessed = match values.op(inst) {
                _ if !runs_once[id] => 0,
                relume_ir::Op::CopyMemory => 2,
                op => usize::from(op.is_access_chain() || matches!(op, relume_ir::Op::Load | relume_ir::Op::Store)),
            };
            values.ids(inst)[accessed..].iter().copied().for_each(&mut pin);
        }
    }
    Ok(is_movable)
}

fn localize_in(module: &mut Module, function: &mut Function, is_movable: &Table<Value, bool>) {
    let is_moved = |value: Value| is_movable.get(value) == Some(&true);
    let is_moved_chain = |&inst: &Value| module.values.op(inst).is_access_chain() && is_moved(module.root_of(inst));
    for chain in function.insts().filter(is_moved_chain).collect::<Vec<_>>() {
        if let Some((_, pointee)) = module.types.pointee(module.values.ty(chain)) {
            module.values[chain].ty = module.types.pointer(StorageClass::Function, pointee);
        }
    }
    let mut locals = FxHashMap::default();
    for inst in function.blocks.values().flat_map(|block| &block.insts).copied() {
        for slot in 0..module.values.ids(inst).len().min(2) {
            let global = module.values.ids(inst)[slot];
            if !is_moved(global) {
                continue;
            }
            let local = *locals.entry(global).or_insert_with(|| {
                let local = local_twin(module, global);
                function.locals.push(local);
                local
            });
            module.values.ids_mut(inst)[slot] = local;
        }
    }
    if module.has_debug_info() && !locals.is_empty() {
        crate::debug::declare_localized(module, function, &locals);
    }
}

/// A variable of a function with the type, the initializer, the name and the precision of a private one.
fn local_twin(module: &mut Module, global: Value) -> Value {
    let (_, pointee) = module.types.pointee(module.values.ty(global)).expect("only typed variables are moved");
    let initializer = module.values.ids(global).first().copied();
    let local = module.new_variable(StorageClass::Function, pointee, initializer);
    module.values.inherit_name(local, global);
    module.values[local].flags = module.values[global].flags - relume_ir::Flags::GLOBAL;
    local
}
