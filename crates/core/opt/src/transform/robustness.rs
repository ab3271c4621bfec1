//! Clamps every index to its composite, so that no access leaves its variable whatever the device does.

use relume_ir::spirv::{Capability, StorageClass};
use relume_ir::{Builder, Error, Flags, Module, Op, Result, Type, TypeKind, Value};

use super::descriptors::path_of;

pub(super) fn clamp_indices(module: &mut Module) -> Result<()> {
    use Capability::*;
    let unbounded = [
        VariablePointers,
        VariablePointersStorageBuffer,
        RuntimeDescriptorArray,
        PhysicalStorageBufferAddresses,
        UntypedPointersKHR,
    ];
    if let Some(capability) = module.capabilities.iter().find(|capability| unbounded.contains(capability)) {
        return Err(Error::unsupported(format!("the bounds of accesses are unknown in a module with {capability:?}")));
    }
    module.rewrite_instructions(|builder, inst| {
        match builder.values.op(inst) {
            Op::AccessChain | Op::InBoundsAccessChain => clamp_chain(builder, inst)?,
            Op::VectorExtractDynamic => clamp_lane(builder, inst, 1),
            Op::VectorInsertDynamic => clamp_lane(builder, inst, 2),
            _ => {}
        }
        Ok(Some(inst))
    })
}

fn clamp_lane(builder: &mut Builder, inst: Value, slot: usize) {
    let ids = builder.values.copy_ids(inst);
    if let Some(count) = builder.part_count(builder.ty(ids[0])) {
        let count = builder.u32(count);
        builder.values.ids_mut(inst)[slot] = clamp(builder, ids[slot], count);
    }
}

fn clamp_chain(builder: &mut Builder, chain: Value) -> Result<()> {
    let mut ids = builder.values.copy_ids(chain);
    let Some((_, mut ty)) = builder.pointee_of(ids[0]) else { return Ok(()) };
    for slot in 1..ids.len() {
        let count = match builder.types.kind(ty) {
            TypeKind::Vector { count, .. } | TypeKind::Matrix { count, .. } => Some(builder.u32(count)),
            TypeKind::Array { length, .. } => Some(builder.values.resolve(length)),
            TypeKind::RuntimeArray { .. } => {
                Some(runtime_length(builder, &ids[..slot]).map_err(|error| error.at(builder.place_of(chain)))?)
            }
            _ => None,
        };
        let member = builder.values.bits(ids[slot]).unwrap_or(0) as u32;
        if let Some(count) = count {
            ids[slot] = clamp(builder, ids[slot], count);
        }
        let Some(part) = builder.types.part(ty, member) else { break };
        ty = part;
    }
    builder.values.ids_mut(chain).copy_from_slice(&ids);
    Ok(())
}

/// The length of the array that a base and some indices lead to.
fn runtime_length(builder: &mut Builder, start: &[Value]) -> Result<Value> {
    let (root, mut indices) = path_of(builder, start[0]);
    indices.extend_from_slice(&start[1..]);
    let is_buffer = matches!(builder.pointee_of(root), Some((StorageClass::StorageBuffer | StorageClass::Uniform, _)));
    let member = indices.pop().and_then(|member| builder.values.bits(member));
    match member {
        Some(member) if is_buffer => {
            let block = builder.access_chain(root, &indices);
            Ok(builder.emit_with(Op::ArrayLength, Type::U32, &[block], &[member as u32]))
        }
        _ => Err(Error::unsupported("the length of an array is unknown, since its block is out of sight")),
    }
}

/// Indices count as signed. An empty array leaves index 0.
fn clamp(builder: &mut Builder, index: Value, count: Value) -> Value {
    let is_wide = [index, count].iter().any(|&number| matches!(builder.ty(number), Type::U64 | Type::I64));
    let (ty, highest) = if is_wide { (Type::U64, i64::MAX as u64) } else { (Type::U32, i32::MAX as u64) };
    let mut convert = |number: Value, op: Op| {
        let is_as_wide = builder.types.shape(builder.ty(number)) == builder.types.shape(ty);
        if is_as_wide { builder.bitcast(ty, number) } else { builder.emit(op, ty, &[number]) }
    };
    let wide_index = convert(index, Op::SConvert);
    let count = convert(count, Op::UConvert);
    let count = builder.binary_with(Op::UMax, count, 1);
    let last = builder.binary_with(Op::ISub, count, 1);
    let last = builder.binary_with(Op::UMin, last, highest);
    let zero = builder.zero(ty);
    let clamped = builder.emit(Op::SClamp, ty, &[wide_index, zero, last]);
    if builder.values[index].flags.contains(Flags::NON_UNIFORM) {
        builder.mark_non_uniform(clamped);
    }
    clamped
}
