//! Narrows `v_readfirstlane_b32` to the part of its operand that differs between lanes.
//!
//! The first lane of `table + 32 * index` is `table + 32 * first(index)`. That form shows the descriptor array behind
//! it. A scalar that only passed through a vector register needs no exchange at all, whichever lane is read.

use relume_ir::analysis::Cfg;
use relume_ir::{Builder, Function, Module, Op, PrivateOp, Type, Value, Values};

use relume_lift::wave::Wave;

use crate::private::Private;
use crate::shader::WAVE_SIZE;

/// How many operations are looked through.
const MAX_DEPTH: u32 = 6;

pub fn narrow(module: &mut Module, function: &mut Function, cfg: &Cfg) {
    for &block in cfg.order() {
        let mut builder = Builder::new(module, function, block);
        for inst in std::mem::take(&mut builder.function[block].insts) {
            builder.location = builder.values[inst].location;
            match narrowed(&mut builder, inst) {
                Some(narrowed) => builder.values.replace(inst, narrowed),
                None => builder.function[block].insts.push(inst),
            }
        }
    }
    function.resolve_aliases(&mut module.values);
}

/// What takes the place of an operation, if anything does.
fn narrowed(builder: &mut Builder, inst: Value) -> Option<Value> {
    let operand = |slot: usize| builder.values.resolve(builder.values.ids(inst)[slot]);
    let word = match Private::of(&builder.values, inst)? {
        Private::FirstLane => {
            let [word, exec] = [0, 1].map(operand);
            return Some(first_lane(builder, word, exec, MAX_DEPTH));
        }
        Private::ReadLane => held_by_lane(&builder.values, operand(0), operand(1)),
        Private::Swizzle => operand(0),
        _ => return None,
    };
    let ty = builder.ty(inst);
    if is_scalar(&builder.values, word, MAX_DEPTH) { Some(builder.bitcast(ty, word)) } else { None }
}

/// Looks through the writes to single lanes of a register, for the value that counts in one lane.
fn held_by_lane(values: &Values, mut word: Value, lane: Value) -> Value {
    for _ in 0..WAVE_SIZE {
        let Some([condition, written, old]) = values.operands_of(values.uncast(word), Op::Select) else { break };
        let Some([own, named]) = values.operands_of(values.resolve(condition), Op::IEqual) else { break };
        let named = values.resolve(named);
        if !Wave::Lane.matches(values, values.resolve(own)) {
            break;
        } else if named == lane {
            return values.resolve(written);
        } else if !values.is_constant(named) || !values.is_constant(lane) {
            break;
        }
        word = values.resolve(old);
    }
    word
}

fn first_lane(builder: &mut Builder, word: Value, exec: Value, depth: u32) -> Value {
    let word = builder.values.uncast(word);
    let op = builder.values.op(word);
    let ids = builder.values.copy_ids(word);
    match (op, &ids[..]) {
        _ if is_scalar(&builder.values, word, MAX_DEPTH) => builder.bitcast(Type::U32, word),
        (Op::Select, &[mask, written, _]) if depth > 0 && builder.values.resolve(mask) == exec => {
            first_lane(builder, written, exec, depth - 1)
        }
        (Op::IAdd | Op::IMul | Op::ShiftLeftLogical, &[x, y])
            if depth > 0 && [x, y].iter().any(|&term| is_scalar(&builder.values, term, MAX_DEPTH)) =>
        {
            let [x, y] = [x, y].map(|term| first_lane(builder, term, exec, depth - 1));
            builder.binary(op, x, y)
        }
        _ => {
            let word = builder.bitcast(Type::U32, word);
            Private::FirstLane.emit(builder, Type::U32, &[word, exec], &[])
        }
    }
}

fn is_scalar(values: &Values, value: Value, depth: u32) -> bool {
    use Private::*;
    let value = values.uncast(value);
    match Private::of(values, value) {
        Some(private) => matches!(private, UserData | ScalarLoad | ScalarBufferLoad | ReadLane | FirstLane),
        None if values.op(value).signature().is_some() => {
            depth > 0 && values.ids(value).iter().all(|&operand| is_scalar(values, operand, depth - 1))
        }
        None => values.is_constant(value),
    }
}
