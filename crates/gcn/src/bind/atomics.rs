//! Atomics. Those that the host lacks are a loop around compare-and-swap.

use relume_ir::spirv::Scope;
use relume_ir::{Builder, Op, Type, Value};

use crate::access::Atomic;
use crate::words::Words;

/// Gives the old value. For a swap with a comparison, the operands are the new value and then the comparand.
pub fn update(b: &mut Builder, pointer: Value, scope: Scope, atomic: Atomic, operands: &[Value]) -> Value {
    let (x, y) = (operands[0], operands[operands.len() - 1]);
    match atomic {
        Atomic::Host(op) => relume_guest::atomic(b, op, pointer, scope, &[x]),
        Atomic::CompareSwap => relume_guest::atomic(b, Op::AtomicCompareExchange, pointer, scope, &[x, y]),
        _ => relume_guest::swap_loop(b, pointer, scope, b.ty(x), |b, old| updated(b, atomic, old, x, y)),
    }
}

fn updated(b: &mut Builder, atomic: Atomic, old: Value, x: Value, y: Value) -> Value {
    let ty = b.ty(old);
    let (zero, one) = (b.zero(ty), b.constant(ty, 1));
    let float_test = |b: &mut Builder, op, left, right| {
        let [left, right] =
            [left, right].map(|bits| b.bitcast(if ty == Type::U64 { Type::F64 } else { Type::F32 }, bits));
        b.compare(op, left, right)
    };
    let (condition, if_true, if_false) = match atomic {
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
        _ => return b.binary(Op::ISub, x, old),
    };
    b.choose(condition, if_true, if_false)
}
