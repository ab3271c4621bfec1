//! Says in an older SPIR-V what front ends write in the newest. What an extension provides needs no change, since
//! [`declare_needs`](crate::declare_needs) declares it.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionModel, ImageOperands, StorageClass};
use relume_ir::{Builder, Decoration, Error, Module, Op, Result, Type, Value, ValueList};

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
    rewrite_instructions(module, |builder, inst| {
        let version = builder.version;
        match builder.values.op(inst) {
            // Without an extension, ending an invocation is `OpKill`.
            Op::TerminateInvocation => builder.values.rewrite(inst, Op::Kill, &[], &[]),
            Op::Select if version < COMPOSITES_VERSION => return Ok(select_of_parts(builder, inst)),
            Op::CopyLogical if version < COMPOSITES_VERSION => {
                return Ok(copy_parts(builder, builder.ty(inst), builder.values.ids(inst)[0]));
            }
            Op::GroupNonUniformBroadcast if version < DYNAMIC_BROADCAST_VERSION => shuffle_if_dynamic(builder, inst),
            Op::GroupNonUniformQuadBroadcast if version < DYNAMIC_BROADCAST_VERSION => {
                return Ok(quad_broadcasts(builder, inst));
            }
            Op::RayQueryInitializeKHR if version < COMPOSITES_VERSION => {
                return Err(needs_newer("a ray query").at(builder.place_of(inst)));
            }
            _ => drop_image_hints(builder, inst),
        }
        Ok(inst)
    })
}

/// Reads the built-in in place of `OpIsHelperInvocationEXT`, which needs the feature for demoting. In a module that
/// never demotes the two are the same.
pub fn read_helper_built_in(module: &mut Module) -> Result<()> {
    let has =
        |op| module.functions.values().flat_map(|function| function.insts()).any(|inst| module.values.op(inst) == op);
    if !has(Op::IsHelperInvocationEXT) || has(Op::DemoteToHelperInvocation) {
        return Ok(());
    }
    let declared =
        module.globals.iter().copied().find(|&global| module.built_in(global) == Some(BuiltIn::HelperInvocation));
    let variable = declared.unwrap_or_else(|| {
        let decorations = [Decoration::built_in(BuiltIn::HelperInvocation), Decoration::flag(Kind::Volatile)];
        module.add_global(StorageClass::Input, Type::BOOL, "", &decorations)
    });
    rewrite_instructions(module, |builder, inst| {
        let asks = builder.values.op(inst) == Op::IsHelperInvocationEXT;
        Ok(if asks { builder.load(variable) } else { inst })
    })
}

/// Puts what `rewrite` builds and gives in the place of each instruction. It may give the instruction itself.
fn rewrite_instructions(module: &mut Module, rewrite: impl Fn(&mut Builder, Value) -> Result<Value>) -> Result<()> {
    module.edit_each(|module, function| {
        for block in function.blocks.keys() {
            let mut builder = Builder::new(module, function, block);
            for inst in std::mem::take(&mut builder.function[block].insts) {
                builder.values.resolve_ids(inst);
                builder.location = builder.values[inst].location;
                let replacement = rewrite(&mut builder, inst)?;
                if replacement == inst {
                    builder.function[block].insts.push(inst);
                } else {
                    builder.values.replace(inst, replacement);
                }
                builder.check_size()?;
            }
        }
        function.resolve_aliases(&mut module.values);
        Ok(())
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

fn select_of_parts(builder: &mut Builder, select: Value) -> Value {
    let Some([condition, if_true, if_false]) = builder.values.operands_of(select, Op::Select) else { return select };
    let is_whole = builder.ty(condition) == Type::BOOL && builder.part_count(builder.ty(select)).is_some();
    if is_whole { choose(builder, condition, if_true, if_false) } else { select }
}

fn choose(builder: &mut Builder, condition: Value, if_true: Value, if_false: Value) -> Value {
    let ty = builder.ty(if_true);
    let Some(count) = builder.part_count(ty) else { return builder.select(condition, if_true, if_false) };
    if builder.types.is_vector(ty) {
        let conditions = builder.vector(&ValueList::from_elem(condition, count as usize));
        return builder.select(conditions, if_true, if_false);
    }
    let mut parts = ValueList::new();
    for index in 0..count {
        let [if_true, if_false] = [if_true, if_false].map(|whole| builder.extract(whole, index));
        parts.push(choose(builder, condition, if_true, if_false));
    }
    builder.emit(Op::CompositeConstruct, ty, &parts)
}

/// The same values as a type with another layout.
fn copy_parts(builder: &mut Builder, ty: Type, source: Value) -> Value {
    if builder.ty(source) == ty {
        return source;
    }
    let mut parts = ValueList::new();
    for index in 0..builder.part_count(ty).unwrap_or(0) {
        let part_type = builder.types.part(ty, index).expect("the index is below the count");
        let part = builder.extract(source, index);
        parts.push(copy_parts(builder, part_type, part));
    }
    builder.emit(Op::CompositeConstruct, ty, &parts)
}

fn shuffle_if_dynamic(builder: &mut Builder, broadcast: Value) {
    let ids = builder.values.copy_ids(broadcast);
    if !builder.values.is_constant(ids[2]) {
        builder.values.rewrite(broadcast, Op::GroupNonUniformShuffle, &ids, &[]);
    }
}

/// Reads all four lanes of the quad, and chooses among them.
fn quad_broadcasts(builder: &mut Builder, broadcast: Value) -> Value {
    let Some([scope, value, lane]) = builder.values.operands_of(broadcast, Op::GroupNonUniformQuadBroadcast) else {
        return broadcast;
    };
    if builder.values.is_constant(lane) {
        return broadcast;
    }
    let lanes = [0, 1, 2, 3].map(|index| {
        let index = builder.u32(index);
        builder.emit(Op::GroupNonUniformQuadBroadcast, builder.ty(value), &[scope, value, index])
    });
    let mut chosen = lanes[0];
    for (index, &other) in (1..).zip(&lanes[1..]) {
        let is_chosen = builder.compare_with(Op::IEqual, lane, index);
        chosen = choose(builder, is_chosen, other, chosen);
    }
    chosen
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
