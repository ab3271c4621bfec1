//! Atomics. Those that the host lacks are a loop around compare-and-swap.

use relume_ir::spirv::Scope;
use relume_ir::{Builder, Op, Type, Value};

use crate::access::Atomic;
use crate::words::Words;

/// Gives the old value. For a swap with a comparison, the operands are the new value and then the comparand.
pub fn update(b: &mut Builder, pointer: Value, scope: Scope, atomic: Atomic, operands: &[Value]) -> Value {
    let x = operands[0];
    let y = operands[operands.len() - 1];
    match atomic {
        Atomic::Host(op) => relume_lift::atomic(b, op, pointer, scope, &[x]),
        Atomic::CompareSwap => relume_lift::atomic(b, Op::AtomicCompareExchange, pointer, scope, &[x, y]),
        _ => relume_lift::swap_loop(b, pointer, scope, b.ty(x), |b, old| updated(b, atomic, old, operands)),
    }
}

/// What an atomic stores in place of the old value.
pub fn updated(b: &mut Builder, atomic: Atomic, old: Value, operands: &[Value]) -> Value {
    let x = operands[0];
    let y = operands[operands.len() - 1];
    let ty = b.ty(old);
    let zero = b.zero(ty);
    let one = b.constant(ty, 1);
    let float_test = |b: &mut Builder, op, left, right| {
        let [left, right] =
            [left, right].map(|bits| b.bitcast(if ty == Type::U64 { Type::F64 } else { Type::F32 }, bits));
        b.compare(op, left, right)
    };
    let (condition, if_true, if_false) = match atomic {
        Atomic::Host(op) => return arithmetic_of(op).map_or(x, |op| b.binary(op, old, x)),
        Atomic::CompareSwap => (b.compare(Op::IEqual, old, y), x, old),
        Atomic::StoreIfFlagged => (b.compare(Op::SLessThan, x, zero), b.and(x, i32::MAX as u32), old),
        Atomic::Increment => (b.compare(Op::UGreaterThanEqual, old, x), zero, b.add(old, one)),
        Atomic::Decrement => {
            // Zero wraps to the largest number, so one test finds both old == 0 and old > x.
            let less = b.binary(Op::ISub, old, one);
            (b.compare(Op::UGreaterThanEqual, less, x), x, less)
        }
        Atomic::Wrap => (b.compare(Op::UGreaterThanEqual, old, x), b.binary(Op::ISub, old, x), b.add(old, y)),
        Atomic::FloatMin => (float_test(b, Op::FOrdLessThan, x, old), x, old),
        Atomic::FloatMax => (float_test(b, Op::FOrdGreaterThan, x, old), x, old),
        Atomic::FloatCompareSwap => (float_test(b, Op::FOrdEqual, old, y), x, old),
        Atomic::MaskOr => {
            let others = b.unary(Op::Not, x);
            let kept = b.and(old, others);
            return b.or(kept, y);
        }
        Atomic::ReverseSubtract => return b.binary(Op::ISub, x, old),
    };
    b.choose(condition, if_true, if_false)
}

/// An exchange has none.
fn arithmetic_of(atomic: Op) -> Option<Op> {
    Some(match atomic {
        Op::AtomicIAdd => Op::IAdd,
        Op::AtomicISub => Op::ISub,
        Op::AtomicSMin => Op::SMin,
        Op::AtomicUMin => Op::UMin,
        Op::AtomicSMax => Op::SMax,
        Op::AtomicUMax => Op::UMax,
        Op::AtomicAnd => Op::BitwiseAnd,
        Op::AtomicOr => Op::BitwiseOr,
        Op::AtomicXor => Op::BitwiseXor,
        _ => return None,
    })
}
