//! Says in an older SPIR-V what front ends write in the newest. What an extension provides needs no change, since
//! [`declare_needs`](crate::declare_needs) declares it.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionModel, ImageOperands, StorageClass};
use relume_ir::{Builder, Decoration, Error, Module, Op, Result, Type, Value};

use crate::grammar::{self, Enumeration};

/// The minor version that brought selects of composites, logical copies, and what rays and meshes need.
const COMPOSITES_VERSION: u8 = 4;
/// The minor version from which the lane of a broadcast need not be a constant.
const DYNAMIC_BROADCAST_VERSION: u8 = 5;

/// Rewrites what the module's version lacks.
pub fn downgrade(module: &mut Module) -> Result<()> {
    if module.version == Module::LATEST_VERSION {
        return Ok(());
    }
    if module.version < COMPOSITES_VERSION {
        check_stages(module)?;
    }
    module.rewrite_instructions(|builder, inst| downgrade_instruction(builder, inst).map(Some))
}

fn downgrade_instruction(builder: &mut Builder, inst: Value) -> Result<Value> {
    let lacks_composites = builder.version < COMPOSITES_VERSION;
    let lacks_dynamic_lanes = builder.version < DYNAMIC_BROADCAST_VERSION;
    match (builder.values.op(inst), builder.values.copy_ids(inst).as_slice()) {
        // Without an extension, ending an invocation is `OpKill`.
        (Op::TerminateInvocation, _) => builder.values.rewrite(inst, Op::Kill, &[], &[]),
        (Op::Select, &[condition, if_true, if_false])
            if lacks_composites
                && builder.ty(condition) == Type::BOOL
                && builder.part_count(builder.ty(inst)).is_some() =>
        {
            return builder.select_parts(condition, if_true, if_false);
        }
        (Op::CopyLogical, &[source]) if lacks_composites => return builder.copy_parts(builder.ty(inst), source),
        (Op::GroupNonUniformBroadcast, _) if lacks_dynamic_lanes => shuffle_if_dynamic(builder, inst),
        (Op::GroupNonUniformQuadBroadcast, _) if lacks_dynamic_lanes => return quad_broadcasts(builder, inst),
        (Op::RayQueryInitializeKHR, _) if lacks_composites => {
            return Err(needs_newer("a ray query").at(builder.place_of(inst)));
        }
        _ => drop_image_hints(builder, inst),
    }
    Ok(inst)
}

/// Spells out the logical copies that loose typing brought into a module which is too old for them.
pub fn expand_logical_copies(module: &mut Module) -> Result<()> {
    if module.version >= COMPOSITES_VERSION {
        return Ok(());
    }
    module.rewrite_instructions(|builder, inst| match builder.values.operands_of(inst, Op::CopyLogical) {
        Some([source]) => builder.copy_parts(builder.ty(inst), source).map(Some),
        None => Ok(Some(inst)),
    })
}

/// Reads the built-in in place of `OpIsHelperInvocationEXT`, which needs the feature for demoting. In a module that
/// never demotes the two are the same.
pub fn read_helper_built_in(module: &mut Module) -> Result<()> {
    let has = |op| module.insts().any(|inst| module.values.op(inst) == op);
    if !has(Op::IsHelperInvocationEXT) || has(Op::DemoteToHelperInvocation) {
        return Ok(());
    }
    let declared =
        module.globals.iter().copied().find(|&global| module.built_in(global) == Some(BuiltIn::HelperInvocation));
    let variable = declared.unwrap_or_else(|| {
        let decorations = [Decoration::built_in(BuiltIn::HelperInvocation), Decoration::flag(Kind::Volatile)];
        module.add_global(StorageClass::Input, Type::BOOL, "", &decorations)
    });
    module.rewrite_instructions(|builder, inst| {
        let asks = builder.values.op(inst) == Op::IsHelperInvocationEXT;
        Ok(Some(if asks { builder.load(variable) } else { inst }))
    })
}

fn needs_newer(subject: &str) -> Error {
    Error::unsupported(format!("{subject} needs SPIR-V 1.4, so a target of Vulkan 1.2 or later"))
}

fn check_stages(module: &Module) -> Result<()> {
    use ExecutionModel::*;
    let is_old = |model| {
        matches!(model, Vertex | TessellationControl | TessellationEvaluation | Geometry | Fragment | GLCompute)
    };
    match module.entry_points.iter().find(|entry| !is_old(entry.model)) {
        Some(entry) => Err(needs_newer(&format!("the stage {:?}", entry.model))),
        None => Ok(()),
    }
}

fn shuffle_if_dynamic(builder: &mut Builder, broadcast: Value) {
    let ids = builder.values.copy_ids(broadcast);
    if !builder.values.is_constant(ids[2]) {
        builder.values.rewrite(broadcast, Op::GroupNonUniformShuffle, &ids, &[]);
    }
}

/// Reads all four lanes of the quad, and chooses among them.
fn quad_broadcasts(builder: &mut Builder, broadcast: Value) -> Result<Value> {
    let Some([scope, value, lane]) = builder.values.operands_of(broadcast, Op::GroupNonUniformQuadBroadcast) else {
        return Ok(broadcast);
    };
    if builder.values.is_constant(lane) {
        return Ok(broadcast);
    }
    let lanes = [0, 1, 2, 3].map(|index| {
        let index = builder.u32(index);
        builder.emit(Op::GroupNonUniformQuadBroadcast, builder.ty(value), &[scope, value, index])
    });
    let mut chosen = lanes[0];
    for (index, &other) in (1..).zip(&lanes[1..]) {
        let is_chosen = builder.compare_with(Op::IEqual, lane, index);
        chosen = builder.select_parts(is_chosen, other, chosen)?;
    }
    Ok(chosen)
}

/// Without these operands, texels are extended as the image's type says, and cached as usual.
fn drop_image_hints(builder: &mut Builder, inst: Value) {
    let op = builder.values.op(inst);
    let takes_mask = |&(kind, _): &grammar::Operand| kind == grammar::Kind::Mask(Enumeration::ImageOperands);
    let &[mask] = builder.values.literals(inst) else { return };
    if !grammar::operands(op).iter().any(takes_mask) {
        return;
    }
    let mut newer = ImageOperands::NONTEMPORAL;
    if builder.version < COMPOSITES_VERSION {
        newer |= ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND;
    }
    let ids = builder.values.copy_ids(inst);
    builder.values.rewrite(inst, op, &ids, &[mask & !newer.bits()]);
}
