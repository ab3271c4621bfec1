//! Turns a carry pair, two 32-bit additions with a carry between them, into one 64-bit addition.
//!
//! A guest with 32-bit registers has no other way to say it, but a driver rarely finds the carry flag again in the
//! comparison that stands for it. Subtraction is the same. The pass runs after resources were bound, since tracing
//! follows the two words of an address apart. It leaves pairs of casts for `simplify` to cancel.

use relume_ir::{Builder, Function, Module, Op, Type, Value, Values};

/// How many instructions before the high word the low word may be computed.
const MAX_DISTANCE: usize = 64;

/// `a op b`, of which the words are computed apart.
struct Pair {
    op: Op,
    /// The instruction that gives the low word.
    low: Value,
    /// The high word of each operand, unless it is zero.
    highs: [Option<Value>; 2],
}

/// A word that is 1 or 0, by the unsigned comparison `left < right`.
struct Flag {
    left: Value,
    right: Value,
    is_set_if_less: bool,
}

/// Tells whether it found any.
pub fn run(module: &mut Module, function: &mut Function) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        if !function[block].insts.iter().any(|&inst| flag(&module.values, inst).is_some()) {
            continue;
        }
        let mut builder = Builder::new(module, function, block);
        for inst in std::mem::take(&mut builder.function[block].insts) {
            builder.values.resolve_ids(inst);
            let earlier = &builder.function[block].insts;
            match pair_ending_in(&builder.values, inst, &earlier[earlier.len().saturating_sub(MAX_DISTANCE)..]) {
                Some(pair) => {
                    replace(&mut builder, &pair, inst);
                    changed = true;
                }
                None => builder.function[block].insts.push(inst),
            }
        }
    }
    if changed {
        function.resolve_aliases(&mut module.values);
    }
    changed
}

fn flag(values: &Values, word: Value) -> Option<Flag> {
    let [condition, if_true, if_false] = values.operands_of(word, Op::Select)?;
    let is_set_if_true = match [values.bits(if_true)?, values.bits(if_false)?] {
        [1, 0] => true,
        [0, 1] => false,
        _ => return None,
    };
    let op = values.op(condition);
    if values.ty(word) != Type::U32 || !matches!(op, Op::ULessThan | Op::UGreaterThanEqual) {
        return None;
    }
    let [left, right] = values.operands_of(condition, op)?;
    Some(Flag { left, right, is_set_if_less: is_set_if_true == (op == Op::ULessThan) })
}

/// The pair whose high word is `high`, and whose low word is among the `earlier` instructions.
fn pair_ending_in(values: &Values, high: Value, earlier: &[Value]) -> Option<Pair> {
    let op = values.op(high);
    if values.ty(high) != Type::U32 {
        return None;
    }
    let [a, b] = values.operands_of(high, op)?;
    let with = |rest, carry| {
        let flag = flag(values, carry)?;
        sum(values, op, rest, &flag, earlier).or_else(|| difference(values, op, rest, &flag, earlier))
    };
    match op {
        Op::IAdd => with(a, b).or_else(|| with(b, a)),
        Op::ISub => with(a, b),
        _ => None,
    }
}

/// (a1 + b1) + (a0 + b0 < a0)
fn sum(values: &Values, op: Op, rest: Value, flag: &Flag, earlier: &[Value]) -> Option<Pair> {
    let terms: [Value; 2] = values.operands_of(flag.left, Op::IAdd)?;
    let is_carry = op == Op::IAdd && flag.is_set_if_less && terms.contains(&flag.right);
    let highs = values.operands_of(rest, Op::IAdd).map_or([Some(rest), None], |highs: [Value; 2]| highs.map(Some));
    if is_carry && earlier.contains(&flag.left) { Some(Pair { op, low: flag.left, highs }) } else { None }
}

/// (a1 - b1) - (a0 < b0), or (a1 + ~b1) + (a0 >= b0)
fn difference(values: &Values, op: Op, rest: Value, flag: &Flag, earlier: &[Value]) -> Option<Pair> {
    let low = *earlier.iter().rfind(|&&low| values.operands_of(low, Op::ISub) == Some([flag.left, flag.right]))?;
    let highs = match (op, flag.is_set_if_less) {
        (Op::ISub, true) => values.operands_of(rest, Op::ISub).map_or([Some(rest), None], |highs| highs.map(Some)),
        (Op::IAdd, false) => {
            let [a, b] = values.operands_of(rest, Op::IAdd)?;
            let complement = |[high, complement]: [Value; 2]| {
                values.operands_of(complement, Op::Not).map(|[other]| [Some(high), Some(other)])
            };
            complement([a, b]).or_else(|| complement([b, a]))?
        }
        _ => return None,
    };
    Some(Pair { op: Op::ISub, low, highs })
}

fn replace(builder: &mut Builder, pair: &Pair, high: Value) {
    builder.location = builder.values[high].location;
    let lows = builder.values.copy_ids(pair.low);
    let [a, b] = [0, 1].map(|side| wide(builder, lows[side], pair.highs[side]));
    let result = builder.binary(pair.op, a, b);
    let [new_low, new_high] = builder.halves(result);
    builder.values.replace(high, new_high);
    // What has used the low word so far goes on with a copy, which is usually left dead.
    let early = builder.values.duplicate(pair.low);
    let Builder { module, function, block, .. } = builder;
    for inst in function[*block].insts.iter_mut().rev() {
        if *inst == pair.low {
            *inst = early;
            break;
        }
        module.values.map_ids(*inst, |_, id| if id == pair.low { early } else { id });
    }
    let new_low = builder.bitcast(builder.ty(pair.low), new_low);
    builder.values.replace(pair.low, new_low);
}

/// The 64-bit number that has these words.
fn wide(builder: &mut Builder, low: Value, high: Option<Value>) -> Value {
    const SIGN_SHIFT: u64 = 31;
    let Some(high) = high else { return builder.emit(Op::UConvert, Type::U64, &[low]) };
    let is_sign = builder
        .values
        .operands_of(high, Op::ShiftRightArithmetic)
        .is_some_and(|[word, count]| word == low && builder.values.bits(count) == Some(SIGN_SHIFT));
    if is_sign {
        return builder.emit(Op::SConvert, Type::U64, &[low]);
    }
    let words = [low, high].map(|word| builder.bitcast(Type::U32, word));
    builder.join(Type::U64, words)
}
