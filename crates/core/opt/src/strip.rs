//! Removes, on request, what a module carries for tools and for its host but does not need in order to run.

use relume_ir::analysis::Table;
use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{DecorationOperand, Module, Op, Value};

fn drop_extensions(module: &mut Module, names: &[&str]) {
    module.extensions.retain(|&extension| !names.contains(&&module.symbols[extension]));
}

/// Removes the decorations that only describe the HLSL source.
pub fn reflection(module: &mut Module) {
    module.retain_decorations(|kind| {
        !matches!(kind, Decoration::UserSemantic | Decoration::UserTypeGOOGLE | Decoration::CounterBuffer)
    });
    drop_extensions(module, &["SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"]);
}

/// Removes the instructions of the non-semantic sets, `DebugPrintf` among them.
pub fn non_semantic(module: &mut Module) {
    let Module { values, symbols, instruction_sets, globals, functions, .. } = module;
    let has_meaning = |&inst: &Value| {
        let set = values
            .literals(inst)
            .first()
            .filter(|_| matches!(values.op(inst), Op::ExtInst | Op::ExtInstWithForwardRefsKHR));
        !set.and_then(|&set| instruction_sets.get(set as usize))
            .is_some_and(|&name| symbols[name].starts_with("NonSemantic."))
    };
    globals.retain(has_meaning);
    functions
        .values_mut()
        .flat_map(|function| function.blocks.values_mut())
        .for_each(|block| block.insts.retain(has_meaning));
    drop_extensions(module, &["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"]);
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
    uses.for_each(|used| is_unused[used] = false);
    // A buffer's decoration names its counter.
    for &global in &module.globals {
        if let Some(counter) = module.find_decoration(values[global].attrs, None, Decoration::CounterBuffer)
            && let (DecorationOperand::Id(counter), false) = (counter.operand, is_unused[global])
        {
            is_unused[values.resolve(counter)] = false;
        }
    }
    module.globals.retain(|&global| !is_unused[global]);
    module.entry_points.iter_mut().for_each(|entry| entry.interface.retain(|&variable| !is_unused[variable]));
}
