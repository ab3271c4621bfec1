//! Makes legal what HLSL compilers emit in the hope that inlining and promotion will remove it.
//!
//! The optimizer does most of that. [`before`] lets it see through copies of inputs and images. [`after`] leads those
//! back to the originals, mends what no optimization would, and fails if anything illegal is left.

mod interfaces;
mod interlock;
mod originals;

use relume_ir::analysis::{Flow, Table};
use relume_ir::spirv::{Capability, StorageClass};
use relume_ir::{Error, Module, Op, Result, Type, TypeKind, Value};

use crate::repair::Repairer;
use crate::transform::descriptors;
pub use originals::{load_copies as before, trace_resource_arrays};

/// Runs on optimized code, and leaves dead code behind.
pub fn after(module: &mut Module, flow: &mut Flow, repairer: &mut Repairer) -> Result<()> {
    originals::restore_pointers(module)?;
    interlock::join_sections(module, flow, repairer)
}

/// Runs on code that has nothing dead in it.
pub fn finish(module: &mut Module) -> Result<()> {
    descriptors::flatten_arrays(module)?;
    interfaces::mend(module)?;
    mark_forward_references(module);
    check(module)
}

/// The description of a class and that of its method name each other, and the one that comes first needs another opcode.
fn mark_forward_references(module: &mut Module) {
    let is_extended = |op| matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
    let mut is_defined = Table::filled(module.values.count(), false);
    // This is the order in which they are written.
    let globals: Vec<Value> = module.globals.iter().chain(&module.debug.declarations).copied().collect();
    for global in globals {
        if is_extended(module.values.op(global)) {
            module.values.resolve_ids(global);
            let is_ahead = |&id: &Value| is_extended(module.values.op(id)) && !is_defined[id];
            let refers_forward = module.values.ids(global).iter().any(is_ahead);
            module.values[global].op = if refers_forward { Op::ExtInstWithForwardRefsKHR } else { Op::ExtInst };
            if refers_forward {
                module.require_extension("SPV_KHR_relaxed_extended_instruction");
            }
        }
        is_defined[global] = true;
    }
}

/// Whether a type is or holds an image, a sampler or an acceleration structure.
pub fn holds_resource(module: &Module, ty: Type) -> bool {
    let element = module.types.innermost_element(ty);
    match module.types.kind(element) {
        TypeKind::Pointer { .. } | TypeKind::RayQuery => false,
        _ => module.types.holds_handle(element),
    }
}

fn check(module: &Module) -> Result<()> {
    let has = |capability| module.capabilities.contains(&capability);
    if has(Capability::BindlessTextureNV) {
        return Ok(());
    }
    let has_variable_pointers = has(Capability::VariablePointers) || has(Capability::VariablePointersStorageBuffer);
    let illegal = |value: Value, cause: &str| {
        let subject = match module.name_of(value) {
            "" => module.values.op(value).name().to_owned(),
            name => format!("{name:?}"),
        };
        Err(Error::unsupported(format!("{subject} cannot be made legal: {cause}")).at(module.place_of(value)))
    };
    let locals = module.functions.values().flat_map(|function| function.locals.iter().copied());
    for variable in locals.chain(module.global_variables().map(|(variable, _)| variable)) {
        let Some((class, pointee)) = module.pointee_of(variable) else { continue };
        let element = module.types.innermost_element(pointee);
        let is_own = matches!(class, StorageClass::Function | StorageClass::Private);
        let is_pointer = module.types.pointee(element).is_some() && module.types.holds_handle(element);
        if is_own && (holds_resource(module, pointee) || (is_pointer && !has_variable_pointers)) {
            return illegal(variable, "which resource it holds is not known until the shader runs");
        }
        if !is_own && holds_resource(module, pointee) && !module.types.members(element).is_empty() {
            return illegal(variable, "it is a struct of resources, which --descriptor-scalar-replacement would split");
        }
    }
    for inst in module.insts() {
        let ty = module.values.ty(inst);
        let chooses = matches!(module.values.op(inst), Op::Select | Op::CompositeConstruct | Op::CompositeInsert);
        if chooses && (holds_resource(module, ty) || (module.types.holds_handle(ty) && !has_variable_pointers)) {
            return illegal(inst, "which resource it gives is not known until the shader runs");
        }
    }
    Ok(())
}
