//! Removes what a module does not need in order to run: what it carries for tools and for its host, and functions.

use relume_ir::analysis::Table;
use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{DecorationOperand, Function, FunctionId, Module, Op, Value};
use rustc_hash::FxHashMap;

/// Removes the decorations that only describe the HLSL source.
pub fn reflection(module: &mut Module) {
    module.retain_decorations(|kind| {
        !matches!(kind, Decoration::UserSemantic | Decoration::UserTypeGOOGLE | Decoration::CounterBuffer)
    });
    module.drop_extensions(&["SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"]);
}

/// Removes the instructions of the non-semantic sets, `DebugPrintf` among them.
pub fn non_semantic(module: &mut Module) {
    module.drop_debug_info();
    remove_instructions(module, Module::is_non_semantic);
    module.drop_extensions(&["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"]);
}

fn remove_instructions(module: &mut Module, is_removed: impl Fn(&Module, Value) -> bool) {
    let mut globals = std::mem::take(&mut module.globals);
    let mut functions = std::mem::take(&mut module.functions);
    globals.retain(|&global| !is_removed(module, global));
    for block in functions.values_mut().flat_map(|function| function.blocks.values_mut()) {
        block.insts.retain(|&inst| !is_removed(module, inst));
    }
    module.globals = globals;
    module.functions = functions;
}

/// Removes the functions that are not kept, and the non-semantic instructions that lead to one of them.
pub(crate) fn functions(module: &mut Module, is_kept: &Table<FunctionId, bool>) {
    for (id, function) in module.functions.iter_mut() {
        if !is_kept[id] {
            *function = Function::default();
        }
    }
    if module.instruction_sets.is_empty() {
        return;
    }
    // Such instructions may name each other in any order, so removal spreads from each operand to its users.
    let mut users = FxHashMap::<Value, Vec<Value>>::default();
    let mut pending = Vec::new();
    let instructions = module.functions.values().flat_map(Function::insts).chain(module.globals.iter().copied());
    for inst in instructions.filter(|&inst| module.is_non_semantic(inst)) {
        for &operand in module.values.ids(inst) {
            users.entry(operand).or_default().push(inst);
            let is_reference = module.values.op(operand) == Op::FunctionRef;
            if is_reference && module.values.callee(operand).is_some_and(|function| !is_kept[function]) {
                pending.push(inst);
            }
        }
    }
    let mut is_dangling = Table::filled(module.values.count(), false);
    while let Some(inst) = pending.pop() {
        is_dangling[inst] = true;
        pending.extend(users.remove(&inst).unwrap_or_default());
    }
    remove_instructions(module, |_, inst| is_dangling[inst]);
}

/// Removes the descriptors that no instruction uses.
pub fn unused_bindings(module: &mut Module) {
    let values = &module.values;
    let mut is_unused = Table::filled(values.count(), false);
    for (variable, class) in module.global_variables() {
        is_unused[variable] =
            matches!(class, StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer);
    }
    let blocks = || module.functions.values().flat_map(|function| function.blocks.values());
    let users = blocks().flat_map(|block| &block.insts).chain(&module.globals);
    let uses =
        users.flat_map(|&user| values.ids(user)).copied().chain(blocks().flat_map(|block| block.terminator.uses()));
    for used in uses {
        is_unused[used] = false;
    }
    // A buffer's decoration names its counter.
    for &global in &module.globals {
        if let Some(counter) = module.find_decoration(values[global].attrs, None, Decoration::CounterBuffer)
            && let (DecorationOperand::Id(counter), false) = (counter.operand, is_unused[global])
        {
            is_unused[values.resolve(counter)] = false;
        }
    }
    module.globals.retain(|&global| !is_unused[global]);
    for entry in module.entry_points.iter_mut() {
        entry.interface.retain(|&variable| !is_unused[variable]);
    }
}
