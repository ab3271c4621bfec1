//! Changes that concern entry points: their modes, their interfaces, and what their stages allow.

use relume_ir::analysis::used_globals;
use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionMode, ExecutionModel, MemoryAccess, MemoryModel};
use relume_ir::{Decoration, Error, Module, Op, Result, Value};
use rustc_hash::FxHashSet;

pub(super) fn set_maximal_reconvergence(module: &mut Module, is_wanted: bool) -> Result<()> {
    const EXTENSION: &str = "SPV_KHR_maximal_reconvergence";
    let repacks = |op| matches!(op, Op::TraceRayKHR | Op::ExecuteCallableKHR | Op::ReportIntersectionKHR);
    if is_wanted && let Some(inst) = module.insts().find(|&inst| repacks(module.values.op(inst))) {
        let cause = format!("{} may regroup invocations, so they cannot reconverge maximally", module.values.op(inst));
        return Err(Error::unsupported(cause).at(module.place_of(inst)));
    }
    for entry in &mut module.entry_points {
        entry.modes.retain(|mode| mode.mode != ExecutionMode::MaximallyReconvergesKHR);
        if is_wanted {
            entry.add_mode(ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
    }
    if is_wanted {
        module.require_extension(EXTENSION);
    } else {
        module.drop_extensions(&[EXTENSION]);
    }
    Ok(())
}

pub(super) fn remove_unused_interface(module: &mut Module) -> Result<()> {
    for index in 0..module.entry_points.len() {
        let mut used: FxHashSet<Value> =
            used_globals(module, &[module.entry_points[index].function])?.into_iter().collect();
        // Taking a variable out of the set also drops a second mention of it.
        module.entry_points[index].interface.retain(|variable| used.remove(variable));
    }
    Ok(())
}

/// Replaces derivatives where there are no quads, and barriers where there is no workgroup. DXC emits them for code
/// that is shared between stages.
pub(super) fn replace_invalid_opcodes(module: &mut Module, notices: &mut Vec<String>) -> Result<()> {
    /// spirv-opt's choice, which stands out in a debugger.
    const FILLER: u64 = 0xdead_beef_dead_beef;
    /// From this minor version on, every stage has barriers within a subgroup.
    const BARRIERS_VERSION: u8 = 3;
    let Some(model) = module.entry_points.first().map(|entry| entry.model) else { return Ok(()) };
    if module.entry_points.iter().any(|entry| entry.model != model) {
        return Ok(());
    }
    let quad_modes = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
    let has_quads = model == ExecutionModel::Fragment
        || module.entry_points.iter().flat_map(|entry| &entry.modes).any(|mode| quad_modes.contains(&mode.mode));
    let has_barriers = module.version >= BARRIERS_VERSION
        || matches!(model, ExecutionModel::GLCompute | ExecutionModel::TessellationControl);
    module.rewrite_instructions(|builder, inst| {
        let op = builder.values.op(inst);
        let is_invalid = (op.effects().derivative && !has_quads) || (op == Op::ControlBarrier && !has_barriers);
        if !is_invalid {
            return Ok(Some(inst));
        }
        let notice = format!("Op{op} was removed, since a {model:?} shader cannot have it");
        if !notices.contains(&notice) {
            notices.push(notice);
        }
        let ty = builder.ty(inst);
        Ok(match builder.types.shape(ty) {
            Some(_) => Some(builder.constant(ty, FILLER)),
            None if op.has_result() => Some(builder.zero(ty)),
            None => None,
        })
    })
}

/// Tracing a ray may move an invocation to another subgroup, and a demote makes it a helper.
fn may_change(built_in: BuiltIn, model: ExecutionModel, version: u8) -> bool {
    use BuiltIn::*;
    use ExecutionModel::*;
    match built_in {
        HelperInvocation => model == Fragment && version >= Module::LATEST_VERSION,
        RayTmaxKHR => model == IntersectionKHR,
        SMIDNV
        | WarpIDNV
        | SubgroupSize
        | SubgroupLocalInvocationId
        | SubgroupEqMask
        | SubgroupGeMask
        | SubgroupGtMask
        | SubgroupLeMask
        | SubgroupLtMask => {
            matches!(model, RayGenerationKHR | ClosestHitKHR | MissKHR | IntersectionKHR | CallableKHR)
        }
        _ => false,
    }
}

pub(super) fn spread_volatile(module: &mut Module) -> Result<()> {
    let mut changing = Vec::new();
    for entry in &module.entry_points {
        let changes = |&&variable: &&Value| {
            module.built_in(variable).is_some_and(|built_in| may_change(built_in, entry.model, module.version))
        };
        changing.extend(entry.interface.iter().filter(changes));
    }
    // Vulkan's memory model has no such decoration, but an operand on each load.
    if module.memory_model != MemoryModel::Vulkan {
        for variable in changing {
            module.decorate(variable, Decoration::flag(Kind::Volatile));
        }
        return Ok(());
    }
    module.rewrite_instructions(|builder, inst| {
        let ids = builder.values.copy_ids(inst);
        if builder.values.op(inst) == Op::Load && changing.contains(&builder.root_of(ids[0])) {
            let mut literals = builder.values.literals(inst).to_vec();
            literals.resize(literals.len().max(1), 0);
            literals[0] |= MemoryAccess::VOLATILE.bits();
            builder.values.rewrite(inst, Op::Load, &ids, &literals);
        }
        Ok(Some(inst))
    })
}
