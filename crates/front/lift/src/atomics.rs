//! Atomic updates, and stores of less than a word. They order no other access.
//!
//! An update that SPIR-V lacks becomes a loop around compare and swap. In the invocation's own memory, any update is a
//! load and a store. Operands and results are unsigned integers of 32 or 64 bits, whatever the pointer's sign is.

use relume_ir::spirv::{ExecutionModel, Scope, StorageClass};
use relume_ir::{Builder, Edge, Op, Type, Value, ValueList};

use crate::floats::precisely;
use crate::memory::pointee;

/// What an atomic stores, given the `old` value and one or two operands, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    /// `AtomicIAdd`, `AtomicExchange` or another of SPIR-V's integer operations on `a`.
    Host(Op),
    /// `old == b ? a : old`
    CompareSwap,
    /// The same, where `old` and `b` are compared as floats.
    FloatCompareSwap,
    /// `a - old`
    ReverseSubtract,
    /// `old >= a ? 0 : old + 1`
    Increment,
    /// `old == 0 || old > a ? a : old - 1`
    Decrement,
    /// `old >= a ? old - a : old + b`
    Wrap,
    /// `old & !a | b`
    MaskOr,
    /// The lower 31 bits of `a` if its top bit is set, or else `old`.
    StoreIfFlagged,
    /// `a` if it is less or greater than `old` as a float, by `FOrdLessThan` or `FOrdGreaterThan`. Or else `old`.
    StoreIfFloat(Op),
    /// `FAdd`, `NMin` or `NMax` of `old` and `a`, as 32-bit floats.
    Float(Op),
    /// The same for each of the two halves in a word.
    Halves(Op),
}

impl Atomic {
    /// Updates what a pointer points to in one step, and gives the old value.
    pub fn emit(self, builder: &mut Builder, pointer: Value, operands: &[Value]) -> Value {
        match (self, observers(builder, pointer)) {
            (Self::Host(op), Some(scope)) => host_atomic(builder, op, pointer, scope, &operands[..1]),
            (Self::CompareSwap, Some(scope)) => host_atomic(
                builder,
                Op::AtomicCompareExchange,
                pointer,
                scope,
                &[operands[0], operands[operands.len() - 1]],
            ),
            _ => update(builder, pointer, |builder, old| self.apply(builder, old, operands)),
        }
    }

    /// The value that takes the place of `old`.
    pub fn apply(self, builder: &mut Builder, old: Value, operands: &[Value]) -> Value {
        let a = operands[0];
        let b = operands[operands.len() - 1];
        match self {
            Self::Host(op) => match arithmetic_of(op) {
                Some(op) => builder.binary(op, old, a),
                None => a,
            },
            Self::CompareSwap => {
                let matches = builder.compare(Op::IEqual, old, b);
                builder.select(matches, a, old)
            }
            Self::FloatCompareSwap => {
                let matches = compare_as_floats(builder, Op::FOrdEqual, old, b);
                builder.select(matches, a, old)
            }
            Self::ReverseSubtract => builder.binary(Op::ISub, a, old),
            Self::Increment => {
                let wraps = builder.compare(Op::UGreaterThanEqual, old, a);
                let next = builder.binary_with(Op::IAdd, old, 1);
                let ty = builder.ty(old);
                let zero = builder.zero(ty);
                builder.select(wraps, zero, next)
            }
            Self::Decrement => {
                // Zero wraps to the largest number, so the minimum covers both old == 0 and old > a.
                let previous = builder.binary_with(Op::ISub, old, 1);
                builder.binary(Op::UMin, previous, a)
            }
            Self::Wrap => {
                let wraps = builder.compare(Op::UGreaterThanEqual, old, a);
                let lowered = builder.binary(Op::ISub, old, a);
                let raised = builder.add(old, b);
                builder.select(wraps, lowered, raised)
            }
            Self::MaskOr => {
                let others = builder.unary(Op::Not, a);
                let kept = builder.and(old, others);
                builder.or(kept, b)
            }
            Self::StoreIfFlagged => {
                let is_flagged = builder.compare_with(Op::SLessThan, a, 0);
                let lower_bits = builder.and(a, u32::MAX >> 1);
                builder.select(is_flagged, lower_bits, old)
            }
            Self::StoreIfFloat(comparison) => {
                let wins = compare_as_floats(builder, comparison, a, old);
                builder.select(wins, a, old)
            }
            Self::Float(op) => {
                let [left, right] = [old, a].map(|word| builder.bitcast(Type::F32, word));
                let result = precisely(builder, |builder| builder.binary(op, left, right));
                builder.bitcast(Type::U32, result)
            }
            Self::Halves(op) => {
                let pair = builder.types.vector(Type::F32, 2);
                let [left, right] = [old, a].map(|word| builder.emit(Op::UnpackHalf2x16, pair, &[word]));
                let result = precisely(builder, |builder| builder.binary(op, left, right));
                builder.emit(Op::PackHalf2x16, Type::U32, &[result])
            }
        }
    }
}

/// The arithmetic of an atomic. An exchange has none.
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

fn compare_as_floats(builder: &mut Builder, op: Op, left: Value, right: Value) -> Value {
    let ty = if builder.ty(left) == Type::U64 { Type::F64 } else { Type::F32 };
    let [left, right] = [left, right].map(|bits| builder.bitcast(ty, bits));
    builder.compare(op, left, right)
}

/// Who can see what a pointer points to, if any other invocation can.
fn observers(builder: &Builder, pointer: Value) -> Option<Scope> {
    match pointee(builder, pointer).0 {
        StorageClass::Function | StorageClass::Private => None,
        StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => Some(Scope::Workgroup),
        _ => Some(Scope::Device),
    }
}

fn unsigned_pointee(builder: &Builder, pointer: Value) -> Type {
    if matches!(pointee(builder, pointer).1, Type::U64 | Type::I64) { Type::U64 } else { Type::U32 }
}

fn host_atomic(builder: &mut Builder, op: Op, pointer: Value, scope: Scope, operands: &[Value]) -> Value {
    let (_, ty) = pointee(builder, pointer);
    let scope = builder.u32(scope as u32);
    let relaxed = builder.u32(0);
    let mut ids = ValueList::from_slice(&[pointer, scope, relaxed]);
    if op == Op::AtomicCompareExchange {
        // It has a second set of semantics, for when the comparison fails.
        ids.push(relaxed);
    }
    ids.extend(operands.iter().map(|&operand| builder.bitcast(ty, operand)));
    let old = builder.emit(op, ty, &ids);
    builder.bitcast(unsigned_pointee(builder, pointer), old)
}

/// A load that sees what other invocations have stored meanwhile.
pub fn load(builder: &mut Builder, pointer: Value) -> Value {
    match observers(builder, pointer) {
        Some(scope) => host_atomic(builder, Op::AtomicLoad, pointer, scope, &[]),
        None => builder.load(pointer),
    }
}

/// Replaces the number behind a pointer by what `change` makes of it, in one step. Gives the old number.
pub fn update(builder: &mut Builder, pointer: Value, change: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
    if let Some(scope) = observers(builder, pointer) {
        return swap_loop(builder, pointer, scope, change);
    }
    let old = builder.load(pointer);
    let new = change(builder, old);
    builder.store(pointer, new);
    old
}

fn swap_loop(
    builder: &mut Builder,
    pointer: Value,
    scope: Scope,
    change: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let ty = unsigned_pointee(builder, pointer);
    let attempt = builder.add_block();
    let done = builder.add_block();
    // A wrong first guess only costs one more trip.
    let guess = builder.zero(ty);
    builder.jump(Edge::with(attempt, &[guess]));

    builder.block = attempt;
    let expected = builder.add_parameter(attempt, ty);
    let new = change(builder, expected);
    let found = host_atomic(builder, Op::AtomicCompareExchange, pointer, scope, &[new, expected]);
    let mut is_done = builder.compare(Op::IEqual, found, expected);
    if builder.entry_points.iter().any(|entry| entry.model == ExecutionModel::Fragment) {
        // The swap of a helper never succeeds.
        let is_helper = builder.emit(Op::IsHelperInvocationEXT, Type::BOOL, &[]);
        is_done = builder.either(is_done, is_helper);
    }
    builder.branch(is_done, done, Edge::with(attempt, &[found]));

    builder.block = done;
    found
}

/// One or two bytes inside a word.
#[derive(Clone, Copy, Debug)]
pub struct SubWord {
    /// The position of the lowest bit: a multiple of the width.
    pub first_bit: Value,
    /// How many bytes.
    pub bytes: u32,
}

impl SubWord {
    /// `word`, with the low bytes of `data` in this place.
    pub fn insert(self, builder: &mut Builder, word: Value, data: Value) -> Value {
        let width = builder.u32(8 * self.bytes);
        builder.emit(Op::BitFieldInsert, Type::U32, &[word, data, self.first_bit, width])
    }

    /// Stores the low bytes of `data` to this place in the word behind a pointer.
    pub fn store(self, builder: &mut Builder, pointer: Value, data: Value) {
        if observers(builder, pointer).is_none() {
            update(builder, pointer, |builder, old| self.insert(builder, old, data));
            return;
        }
        // Other invocations may be writing the rest of the word, so one atomic clears bits and another sets them.
        let (kept, set) = match builder.values.bits(self.first_bit) {
            Some(first_bit) => {
                let ones = u32::MAX >> (32 - 8 * self.bytes);
                let low_bytes = builder.and(data, ones);
                (builder.u32(!(ones << first_bit)), builder.shl(low_bytes, self.first_bit))
            }
            None => {
                let [ones, zeros] = [u32::MAX, 0].map(|word| builder.u32(word));
                (self.insert(builder, ones, data), self.insert(builder, zeros, data))
            }
        };
        Atomic::Host(Op::AtomicAnd).emit(builder, pointer, &[kept]);
        Atomic::Host(Op::AtomicOr).emit(builder, pointer, &[set]);
    }
}
