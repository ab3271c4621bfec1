//! Atomics that order nothing else. An operation that SPIR-V lacks becomes a loop around compare and swap.

use relume_ir::spirv::{ExecutionModel, Scope};
use relume_ir::{Builder, Edge, Op, Type, Value, ValueList};

/// An atomic operation, which gives the old value. Operands and result are unsigned, whatever the pointer is. The
/// operands of `AtomicCompareExchange` are the new value and then the comparand.
pub fn atomic(builder: &mut Builder, op: Op, pointer: Value, scope: Scope, operands: &[Value]) -> Value {
    let ty = builder.types.pointee(builder.ty(pointer)).map_or(Type::U32, |(_, ty)| ty);
    let scope = builder.u32(scope as u32);
    let relaxed = builder.u32(0);
    let mut ids = ValueList::from_slice(&[pointer, scope, relaxed]);
    ids.extend((op == Op::AtomicCompareExchange).then_some(relaxed));
    ids.extend(operands.iter().map(|&operand| builder.bitcast(ty, operand)));
    let old = builder.emit(op, ty, &ids);
    if ty == Type::I32 { builder.bitcast(Type::U32, old) } else { old }
}

/// Replaces the unsigned `ty` behind a pointer by what `update` makes of it, in one atomic step. Gives the old value.
pub fn swap_loop(
    builder: &mut Builder,
    pointer: Value,
    scope: Scope,
    ty: Type,
    update: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    // A wrong first guess only costs one more trip.
    let attempt = builder.add_block();
    let done = builder.add_block();
    let guess = builder.zero(ty);
    builder.jump(Edge::with(attempt, &[guess]));
    builder.block = attempt;
    let expected = builder.add_parameter(attempt, ty);
    let new = update(builder, expected);
    let found = atomic(builder, Op::AtomicCompareExchange, pointer, scope, &[new, expected]);
    let mut is_done = builder.compare(Op::IEqual, found, expected);
    if builder.entry_points[0].model == ExecutionModel::Fragment {
        // The swap of a helper never succeeds.
        let is_helper = builder.emit(Op::IsHelperInvocationEXT, Type::BOOL, &[]);
        is_done = builder.either(is_done, is_helper);
    }
    builder.branch(is_done, done, Edge::with(attempt, &[found]));
    builder.block = done;
    found
}
