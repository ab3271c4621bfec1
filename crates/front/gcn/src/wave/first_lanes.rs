//! Narrows `v_readfirstlane_b32` to the part of its operand that differs between lanes.
//!
//! The first lane of `table + 32 * index` is `table + 32 * first(index)`. That form shows the descriptor array behind
//! it, and a scalar that only passed through a vector register needs no exchange at all.

use relume_ir::analysis::Cfg;
use relume_ir::{Builder, Function, Module, Op, PrivateOp, Type, Value, Values};

use crate::private::Private;

/// How many operations are looked through.
const MAX_DEPTH: u32 = 6;

pub fn narrow(module: &mut Module, function: &mut Function, cfg: &Cfg) {
    let is_first_lane = |values: &Values, inst| Private::of(values, inst) == Some(Private::FirstLane);
    if !function.insts().any(|inst| is_first_lane(&module.values, inst)) {
        return;
    }
    for &block in cfg.order() {
        let mut builder = Builder::new(module, function, block);
        for inst in std::mem::take(&mut builder.function[block].insts) {
            if !is_first_lane(&builder.values, inst) {
                builder.function[block].insts.push(inst);
                continue;
            }
            builder.location = builder.values[inst].location;
            let [word, exec] = [0, 1].map(|slot| builder.values.resolve(builder.values.ids(inst)[slot]));
            let narrowed = first_lane(&mut builder, word, exec, MAX_DEPTH);
            builder.values.replace(inst, narrowed);
        }
    }
    function.resolve_aliases(&mut module.values);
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
