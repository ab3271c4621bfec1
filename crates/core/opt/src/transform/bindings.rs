//! Renumbers sets and bindings.

use std::collections::BTreeMap;

use relume_ir::spirv::Decoration as Kind;
use relume_ir::{Decoration, Module, TypeKind, Value};

/// The set and the binding of a descriptor.
pub(super) fn slot_of(module: &Module, variable: Value) -> Option<(u32, u32)> {
    Some((module.decoration(variable, Kind::DescriptorSet)?, module.decoration(variable, Kind::Binding)?))
}

pub(super) fn move_set(module: &mut Module, from: u32, to: u32) {
    for variable in module.globals.clone() {
        if module.decoration(variable, Kind::DescriptorSet) == Some(from) {
            module.decorate(variable, Decoration::word(Kind::DescriptorSet, to));
        }
    }
}

/// Of the variables that share a binding, a sampler moves to the next, and pushes on what is there.
pub(super) fn resolve_conflicts(module: &mut Module) {
    let mut sets = BTreeMap::<u32, Vec<(u32, bool, Value)>>::new();
    for (variable, _) in module.global_variables() {
        let Some((set, binding)) = slot_of(module, variable) else { continue };
        let element = module.pointee_of(variable).map(|(_, pointee)| module.types.innermost_element(pointee));
        let is_sampler = element.is_some_and(|element| module.types.kind(element) == TypeKind::Sampler);
        sets.entry(set).or_default().push((binding, is_sampler, variable));
    }
    for mut variables in sets.into_values() {
        variables.sort_unstable();
        let mut free = 0;
        // Several views of one descriptor stay together.
        for aliases in variables.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1)) {
            let binding = aliases[0].0.max(free);
            for &(_, _, variable) in aliases {
                module.decorate(variable, Decoration::word(Kind::Binding, binding));
            }
            free = binding.saturating_add(1);
        }
    }
}
