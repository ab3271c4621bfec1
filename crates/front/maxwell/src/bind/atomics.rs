//! Atomics and fences. An operation that SPIR-V lacks becomes a loop around compare and swap.

use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Builder, Flags, Op, Type, Value};

use crate::decode::choices::AtomicOp;
use crate::request::{Atomic, Number};

pub(super) fn fence(builder: &mut Builder, is_device_wide: bool) {
    let ordered = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
    let is_compute = builder.entry_points[0].model == relume_ir::spirv::ExecutionModel::GLCompute;
    let semantics = if is_compute { ordered | MemorySemantics::WORKGROUP_MEMORY } else { ordered };
    let scope = if is_device_wide { Scope::Device } else { Scope::Workgroup };
    let ids = [scope as u32, semantics.bits()].map(|word| builder.u32(word));
    builder.effect(Op::MemoryBarrier, &ids);
}

/// Gives the old value.
pub(super) fn update(builder: &mut Builder, pointer: Value, scope: Scope, atomic: Atomic, operands: &[Value]) -> Value {
    let is_signed = matches!(atomic.number, Number::S32 | Number::S64);
    let op = match (atomic.op, atomic.number) {
        (None, _) => Op::AtomicCompareExchange,
        (Some(AtomicOp::Exch), _) => Op::AtomicExchange,
        (Some(op), Number::F32 | Number::F16x2) | (Some(op @ (AtomicOp::Inc | AtomicOp::Dec)), _) => {
            let update = |builder: &mut Builder, old| updated(builder, op, atomic.number, old, operands[0]);
            return relume_lift::swap_loop(builder, pointer, scope, Type::U32, update);
        }
        (Some(AtomicOp::Add | AtomicOp::Safeadd), _) => Op::AtomicIAdd,
        (Some(AtomicOp::Min), _) if is_signed => Op::AtomicSMin,
        (Some(AtomicOp::Max), _) if is_signed => Op::AtomicSMax,
        (Some(AtomicOp::Min), _) => Op::AtomicUMin,
        (Some(AtomicOp::Max), _) => Op::AtomicUMax,
        (Some(AtomicOp::And), _) => Op::AtomicAnd,
        (Some(AtomicOp::Or), _) => Op::AtomicOr,
        (Some(AtomicOp::Xor), _) => Op::AtomicXor,
    };
    relume_lift::atomic(builder, op, pointer, scope, operands)
}

fn updated(builder: &mut Builder, op: AtomicOp, number: Number, old: Value, operand: Value) -> Value {
    let float_op = match op {
        AtomicOp::Inc => {
            let wraps = builder.compare(Op::UGreaterThanEqual, old, operand);
            let zero = builder.u32(0);
            let next = builder.binary_with(Op::IAdd, old, 1);
            return builder.select(wraps, zero, next);
        }
        AtomicOp::Dec => {
            let previous = builder.binary_with(Op::ISub, old, 1);
            return builder.binary(Op::UMin, previous, operand);
        }
        AtomicOp::Min => Op::NMin,
        AtomicOp::Max => Op::NMax,
        _ => Op::FAdd,
    };
    let (ty, unpack, pack) = match number {
        Number::F32 => (Type::F32, Op::Bitcast, Op::Bitcast),
        _ => (builder.types.vector(Type::F32, 2), Op::UnpackHalf2x16, Op::PackHalf2x16),
    };
    builder.float_flags = Flags::PRECISE;
    let [a, b] = [old, operand].map(|word| builder.emit(unpack, ty, &[word]));
    let result = builder.binary(float_op, a, b);
    builder.emit(pack, Type::U32, &[result])
}
