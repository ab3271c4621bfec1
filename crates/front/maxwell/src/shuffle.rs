//! Which lane `SHFL` reads. The lifter needs that for the predicate, and the binder for the value.

use relume_ir::{Builder, Op, Value};

use crate::decode::choices::ShuffleMode;

/// The lanes of a warp.
pub const WARP: u32 = 32;

/// The lane that a shuffle reads, and whether that is within the bounds in C.
pub fn shuffle_source(builder: &mut Builder, mode: ShuffleMode, lane: Value, b: Value, c: Value) -> (Value, Value) {
    let upper = builder.binary_with(Op::ShiftRightLogical, c, 8);
    let [b, bound, segment] = [b, c, upper].map(|word| builder.binary_with(Op::BitwiseAnd, word, (WARP - 1).into()));
    let first = builder.binary(Op::BitwiseAnd, lane, segment);
    let within = builder.unary(Op::Not, segment);
    let [indexed, limit] = [b, bound].map(|position| {
        let position = builder.binary(Op::BitwiseAnd, position, within);
        builder.binary(Op::BitwiseOr, first, position)
    });
    let source = match mode {
        ShuffleMode::Idx => indexed,
        ShuffleMode::Up => builder.binary(Op::ISub, lane, b),
        ShuffleMode::Down => builder.binary(Op::IAdd, lane, b),
        ShuffleMode::Bfly => builder.binary(Op::BitwiseXor, lane, b),
    };
    let test = if mode == ShuffleMode::Up { Op::SGreaterThanEqual } else { Op::SLessThanEqual };
    (source, builder.compare(test, source, limit))
}
