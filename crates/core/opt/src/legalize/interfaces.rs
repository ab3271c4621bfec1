//! Makes the lists of interfaces right, and removes the unused inputs and outputs that Vulkan does not allow.

use relume_ir::analysis::used_globals;
use relume_ir::spirv::{Decoration, ExecutionModel, StorageClass};
use relume_ir::{Error, Module, Result, ScalarKind, Value};
use rustc_hash::FxHashSet;

/// From this minor version on, an interface lists every global variable in use, and not only inputs and outputs.
const FULL_INTERFACE_VERSION: u8 = 4;

pub(super) fn mend(module: &mut Module) -> Result<()> {
    let mut needed = FxHashSet::default();
    for index in 0..module.entry_points.len() {
        let entry = &module.entry_points[index];
        let used = used_globals(module, &[entry.function])?;
        let is_used: FxHashSet<Value> = used.iter().copied().collect();
        let mut interface = Vec::new();
        let mut is_listed = FxHashSet::default();
        for &variable in entry.interface.iter().chain(&used) {
            let belongs = is_varying(module, variable) || module.version >= FULL_INTERFACE_VERSION;
            let is_illegal = is_illegal_varying(module, entry.model, variable);
            if is_illegal && is_used.contains(&variable) && !has_placed_members(module, variable) {
                let name = module.name_of(variable);
                let cause = format!(
                    "the varying {name:?} cannot be made legal: it needs a location, a type that is not bool, and Flat for integers"
                );
                return Err(Error::unsupported(cause));
            }
            let may_stay = is_used.contains(&variable) || !is_illegal;
            if belongs && may_stay && !is_listed.contains(&variable) {
                is_listed.insert(variable);
                interface.push(variable);
            }
        }
        needed.extend(is_listed);
        module.entry_points[index].interface = interface;
    }
    if !module.entry_points.is_empty() {
        let unneeded: FxHashSet<Value> = module
            .globals
            .iter()
            .copied()
            .filter(|&global| is_varying(module, global) && !needed.contains(&global))
            .collect();
        module.globals.retain(|global| !unneeded.contains(global));
    }
    Ok(())
}

fn is_varying(module: &Module, variable: Value) -> bool {
    matches!(module.storage_class(variable), Some(StorageClass::Input | StorageClass::Output))
}

fn has_placed_members(module: &Module, variable: Value) -> bool {
    let Some((_, pointee)) = module.pointee_of(variable) else { return false };
    let decorations = module.decorations(module.types.attrs(module.types.innermost_element(pointee)));
    decorations.iter().any(|decoration| matches!(decoration.kind, Decoration::Location | Decoration::BuiltIn))
}

fn is_illegal_varying(module: &Module, model: ExecutionModel, variable: Value) -> bool {
    let Some((class, pointee)) = module.pointee_of(variable) else { return false };
    let element = module.types.innermost_element(pointee);
    if !is_varying(module, variable) || module.is_type_decorated(element, Decoration::Block) {
        return false;
    }
    let has = |kind| module.is_decorated(variable, kind);
    let kind = module.types.shape(element).map(|shape| shape.scalar.kind);
    let is_interpolated = model == ExecutionModel::Fragment
        && class == StorageClass::Input
        && !has(Decoration::Flat)
        && !has(Decoration::PerVertexKHR);
    let is_placed = has(Decoration::BuiltIn) || (has(Decoration::Location) && kind != Some(ScalarKind::Bool));
    !is_placed || (is_interpolated && kind == Some(ScalarKind::Int))
}
