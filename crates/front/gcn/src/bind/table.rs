//! Looks up a descriptor whose words are known only while the shader runs, in a table that the emulator fills.
//!
//! The table is a hash table with linear probing. Its *rows* have one word, and then those of a descriptor. In the
//! first row the shader reports a miss. Each other is a slot, whose word is 0 if it is free, and else the element of
//! its descriptor plus 1.

use relume_ir::{Builder, Edge, Op, Result, Type, Value};
use relume_lift::atomics::Atomic;
use relume_lift::control::only_if;
use relume_lift::memory::{element_count, element_pointer};

use crate::api::table::{HASH_FACTOR, HASH_SHIFT};

/// The element of a descriptor plus 1. If the table lacks it, that is 0 and the miss is reported.
pub fn look_up(builder: &mut Builder, table: Value, descriptor: &[Value]) -> Result<Value> {
    let number = search(builder, table, descriptor);
    let is_missing = builder.compare(Op::IEqual, number, 0);
    only_if(builder, is_missing, Type::VOID, |builder| report(builder, table, descriptor))?;
    Ok(number)
}

fn hash(builder: &mut Builder, descriptor: &[Value]) -> Value {
    let mut hash = builder.u32(0);
    for &word in descriptor {
        let sum = builder.add(hash, word);
        hash = builder.binary(Op::IMul, sum, HASH_FACTOR);
    }
    builder.shr(hash, HASH_SHIFT)
}

fn search(builder: &mut Builder, table: Value, descriptor: &[Value]) -> Value {
    let row_words = 1 + descriptor.len() as u32;
    let length = element_count(builder, table);
    let rows = builder.binary(Op::UDiv, length, row_words);
    let rows = builder.binary(Op::UMax, rows, 2);
    let slots = builder.binary(Op::ISub, rows, 1);
    let start = hash(builder, descriptor);
    let end = builder.add(start, slots);

    let probe = builder.add_block();
    let done = builder.add_block();
    builder.jump(Edge::with(probe, &[start]));
    builder.block = probe;
    let position = builder.add_parameter(probe, Type::U32);
    let slot = builder.binary(Op::UMod, position, slots);
    let row = builder.add(slot, 1);
    let first = builder.binary(Op::IMul, row, row_words);
    let number = load(builder, table, first, 0);
    let mut differences = builder.u32(0);
    for (distance, &word) in (1..).zip(descriptor) {
        let stored = load(builder, table, first, distance);
        let difference = builder.binary(Op::BitwiseXor, stored, word);
        differences = builder.or(differences, difference);
    }

    // The search also ends in a table that has no free slot.
    let next = builder.add(position, 1);
    let is_match = builder.compare(Op::IEqual, differences, 0);
    let is_free = builder.compare(Op::IEqual, number, 0);
    let is_last = builder.compare(Op::IEqual, next, end);
    let is_hopeless = builder.either(is_free, is_last);
    let is_done = builder.either(is_match, is_hopeless);
    let found = builder.select(is_match, number, 0);
    builder.branch(is_done, done, Edge::with(probe, &[next]));
    builder.block = done;
    found
}

fn load(builder: &mut Builder, table: Value, first: Value, distance: u32) -> Value {
    let index = builder.add(first, distance);
    let pointer = element_pointer(builder, table, index);
    builder.load(pointer)
}

/// Only the first invocation with a miss writes its words, so that those of two descriptors never mix.
fn report(builder: &mut Builder, table: Value, descriptor: &[Value]) -> Result<Option<Value>> {
    let [zero, one] = [0, 1].map(|number| builder.u32(number));
    let flag = element_pointer(builder, table, zero);
    let earlier = Atomic::Host(Op::AtomicExchange).emit(builder, flag, &[one]);
    let is_first = builder.compare(Op::IEqual, earlier, 0);
    only_if(builder, is_first, Type::VOID, |builder| {
        for (index, &word) in (1..).zip(descriptor) {
            let index = builder.u32(index);
            let pointer = element_pointer(builder, table, index);
            builder.store(pointer, word);
        }
        Ok(None)
    })
}
