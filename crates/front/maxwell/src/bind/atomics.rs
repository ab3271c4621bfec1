//! Atomics and fences, in the terms that all front ends share.

use relume_ir::spirv::{ExecutionModel, Scope};
use relume_ir::{Builder, Op, Value};
use relume_lift::atomics::Atomic as Update;
use relume_lift::barriers::{self, Barrier};

use crate::decode::choices::AtomicOp;
use crate::request::{Atomic, Number};

pub(super) fn fence(builder: &mut Builder, is_device_wide: bool) {
    let mut memory = barriers::RESOURCES;
    if builder.entry_points[0].model == ExecutionModel::GLCompute {
        memory |= barriers::SHARED_MEMORY;
    }
    Barrier::fence(if is_device_wide { Scope::Device } else { Scope::Workgroup }, memory).emit(builder);
}

/// Gives the old value.
pub(super) fn update(builder: &mut Builder, pointer: Value, atomic: Atomic, operands: &[Value]) -> Value {
    update_of(atomic).emit(builder, pointer, operands)
}

pub(super) fn update_of(Atomic { op, number }: Atomic) -> Update {
    let Some(op) = op else { return Update::CompareSwap };
    let is_signed = matches!(number, Number::S32 | Number::S64);
    let float_op = match op {
        AtomicOp::Min => Op::NMin,
        AtomicOp::Max => Op::NMax,
        _ => Op::FAdd,
    };
    match op {
        AtomicOp::Exch => Update::Host(Op::AtomicExchange),
        AtomicOp::Inc => Update::Increment,
        AtomicOp::Dec => Update::Decrement,
        _ if number == Number::F32 => Update::Float(float_op),
        _ if number == Number::F16x2 => Update::Halves(float_op),
        AtomicOp::Add | AtomicOp::Safeadd => Update::Host(Op::AtomicIAdd),
        AtomicOp::Min => Update::Host(if is_signed { Op::AtomicSMin } else { Op::AtomicUMin }),
        AtomicOp::Max => Update::Host(if is_signed { Op::AtomicSMax } else { Op::AtomicUMax }),
        AtomicOp::And => Update::Host(Op::AtomicAnd),
        AtomicOp::Or => Update::Host(Op::AtomicOr),
        AtomicOp::Xor => Update::Host(Op::AtomicXor),
    }
}
