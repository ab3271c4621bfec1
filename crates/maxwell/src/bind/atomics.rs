//! Atomics and fences. An operation that SPIR-V lacks becomes a loop around compare and swap.

use relume_ir::spirv::{MemorySemantics, Scope};
use relume_ir::{Builder, Edge, Flags, Op, Type, Value, ValueList};

use super::Binder;
use crate::api::Stage;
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

/// An atomic that orders nothing else. Operands and result are unsigned, whatever the pointer is.
pub(super) fn relaxed(builder: &mut Builder, op: Op, pointer: Value, scope: Scope, operands: &[Value]) -> Value {
    let ty = builder.types.pointee(builder.ty(pointer)).map_or(Type::U32, |(_, ty)| ty);
    let (scope, order) = (builder.u32(scope as u32), builder.u32(0));
    let mut ids = ValueList::from_slice(&[pointer, scope, order]);
    ids.extend((op == Op::AtomicCompareExchange).then_some(order));
    ids.extend(operands.iter().map(|&operand| builder.bitcast(ty, operand)));
    let old = builder.emit(op, ty, &ids);
    if ty == Type::I32 { builder.bitcast(Type::U32, old) } else { old }
}

impl Binder<'_, '_> {
    /// Gives the old value.
    pub(super) fn atomic(
        &mut self,
        builder: &mut Builder,
        pointer: Value,
        scope: Scope,
        atomic: Atomic,
        operands: &[Value],
    ) -> Value {
        let is_signed = matches!(atomic.number, Number::S32 | Number::S64);
        let op = match (atomic.op, atomic.number) {
            (None, _) => Op::AtomicCompareExchange,
            (Some(AtomicOp::Exch), _) => Op::AtomicExchange,
            (Some(op), Number::F32 | Number::F16x2) | (Some(op @ (AtomicOp::Inc | AtomicOp::Dec)), _) => {
                let update = |builder: &mut Builder, old| updated(builder, op, atomic.number, old, operands[0]);
                return self.swap_loop(builder, pointer, scope, update);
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
        relaxed(builder, op, pointer, scope, operands)
    }

    fn swap_loop(
        &self,
        builder: &mut Builder,
        pointer: Value,
        scope: Scope,
        update: impl Fn(&mut Builder, Value) -> Value,
    ) -> Value {
        let (header, end) = (builder.add_block(), builder.add_block());
        let (guess, expected) = (builder.u32(0), builder.add_parameter(header, Type::U32));
        builder.jump(Edge::with(header, &[guess]));
        builder.block = header;
        let new = update(builder, expected);
        let found = relaxed(builder, Op::AtomicCompareExchange, pointer, scope, &[new, expected]);
        let mut is_done = builder.compare(Op::IEqual, found, expected);
        if self.shader.state.stage == Stage::Fragment {
            // The swap of a helper never succeeds.
            let is_helper = builder.emit(Op::IsHelperInvocationEXT, Type::BOOL, &[]);
            is_done = builder.binary(Op::LogicalOr, is_done, is_helper);
        }
        builder.branch(is_done, end, Edge::with(header, &[found]));
        builder.block = end;
        found
    }
}

fn updated(builder: &mut Builder, op: AtomicOp, number: Number, old: Value, operand: Value) -> Value {
    let float_op = match op {
        AtomicOp::Inc => {
            let (wraps, zero) = (builder.compare(Op::UGreaterThanEqual, old, operand), builder.u32(0));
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
