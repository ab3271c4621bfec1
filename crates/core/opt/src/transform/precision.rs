//! Relaxed precision, and halves in its place.

use relume_ir::eval::float_from_bits;
use relume_ir::spirv::{Capability, Decoration};
use relume_ir::{Builder, Flags, Module, Op, Result, ScalarKind, Signature, Type, Value, ValueList};

/// Whether the operation computes with floats, and has a form for halves.
fn computes(op: Op) -> bool {
    use Op::*;
    let is_geometric = matches!(op, Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract);
    let is_comparison = op.signature() == Some(Signature::Test(ScalarKind::Float));
    (op.is_float_arithmetic() || is_geometric || is_comparison) && op != QuantizeToF16
}

fn is_single(module: &Module, value: Value) -> bool {
    module.types.component(module.values.ty(value)) == Type::F32
}

pub(super) fn relax(module: &mut Module) {
    let blocks = module.functions.values().flat_map(|function| function.blocks.values());
    let is_relaxed = |&value: &Value| {
        let compares = computes(module.values.op(value)) && is_single(module, module.values.ids(value)[0]);
        is_single(module, value) || compares
    };
    let relaxed: Vec<Value> = blocks.flat_map(|block| block.definitions()).filter(is_relaxed).collect();
    for value in relaxed {
        module.values[value].flags |= Flags::RELAXED_PRECISION;
    }
}

/// Converts around each instruction. The simplifier then cancels the conversions between two of them.
pub(super) fn convert_to_half(module: &mut Module) -> Result<()> {
    module.rewrite_instructions(|builder, inst| {
        let old = builder.values[inst];
        let ids = builder.values.copy_ids(inst);
        let is_convertible =
            computes(old.op) && ids.iter().all(|&id| is_single(builder, id)) && builder.types.shape(old.ty).is_some();
        if !old.flags.contains(Flags::RELAXED_PRECISION) || !is_convertible {
            return Ok(Some(inst));
        }
        builder.require(Capability::Float16);
        builder.storage_only.retain(|scalar| scalar.kind != ScalarKind::Float);
        let halves: ValueList = ids.iter().map(|&id| narrow(builder, id)).collect();
        if !is_single(builder, inst) {
            return Ok(Some(builder.append(old, &halves, &[])));
        }
        let ty = builder.types.with_component(old.ty, Type::F16);
        let half = builder.append(relume_ir::Inst { ty, ..old }, &halves, &[]);
        Ok(Some(builder.emit(Op::FConvert, old.ty, &[half])))
    })?;
    for index in 0..module.values.count() {
        module.values[Value::from_u32(index as u32)].flags -= Flags::RELAXED_PRECISION;
    }
    for function in module.functions.values_mut() {
        function.flags -= Flags::RELAXED_PRECISION;
    }
    module.retain_decorations(|kind| kind != Decoration::RelaxedPrecision);
    Ok(())
}

fn narrow(builder: &mut Builder, value: Value) -> Value {
    let ty = builder.module.types.with_component(builder.module.values.ty(value), Type::F16);
    // The folder leaves rounding to halves to the device, but here any rounding will do.
    match builder.values.splat_bits(value) {
        Some(bits) => builder.float(ty, float_from_bits(bits, 32)),
        None => builder.emit(Op::FConvert, ty, &[value]),
    }
}
