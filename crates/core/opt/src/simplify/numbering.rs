//! Value numbering: an instruction that equals one which dominates it is that one.

use std::hash::{Hash, Hasher};

use relume_ir::{Access, Block, Flags, Op, Value, Values};
use rustc_hash::FxHasher;

use super::{Facts, Sweep};

/// Instructions that differ in these are never merged.
pub(super) const DISTINGUISHING: Flags = Flags::PRECISE.union(Flags::RELAXED_PRECISION);

#[derive(Clone, Copy, Debug)]
struct Entry {
    hash: u32,
    /// The state of whatever else the result depends on: memory, or the set of active lanes.
    version: u32,
    /// The instruction that the entry is about.
    key: Value,
    /// What stands for it: itself, or for a load, what was stored.
    result: Value,
    block: Block,
    /// The entry that was the latest of its bucket before.
    earlier: Link,
}

/// The position of an entry.
type Link = u32;
const END: Link = Link::MAX;
/// Rules add a bounded number of instructions for each one of the input, so the table never has to grow.
const BUCKETS_PER_INSTRUCTION: usize = 2;

/// The instructions seen so far. An entry stays when the sweep leaves its block, and is overwritten on the next match.
#[derive(Debug, Default)]
pub(super) struct Numbers {
    entries: Vec<Entry>,
    /// For each bucket of hashes, its latest entry.
    buckets: Vec<Link>,
}

impl Numbers {
    /// Forgets everything, and sizes the table for a function with this many instructions.
    pub fn reset(&mut self, instructions: usize) {
        self.entries.clear();
        self.buckets.clear();
        self.buckets.resize((BUCKETS_PER_INSTRUCTION * instructions).next_power_of_two(), END);
    }
}

#[inline]
fn hash_of(values: &Values, value: Value, version: u32) -> u32 {
    let inst = &values[value];
    let mut hasher = FxHasher::default();
    let pack = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    pack(inst.op as u32 | inst.ty.as_u32() << 16, version).hash(&mut hasher);
    match *values.operand_words(value) {
        [only] => only.hash(&mut hasher),
        [a, b] => pack(a.min(b), a.max(b)).hash(&mut hasher),
        ref words => words.iter().for_each(|word| word.hash(&mut hasher)),
    }
    hasher.finish() as u32
}

#[inline(never)]
fn are_equal(values: &Values, one: Value, other: Value) -> bool {
    let describe = |value| {
        let inst: &relume_ir::Inst = &values[value];
        let flags = if inst.op == Op::Load { Flags::empty() } else { inst.flags & DISTINGUISHING };
        (inst.op, inst.ty, inst.attrs, flags)
    };
    let same_ids = match (values.ids(one), values.ids(other)) {
        (&[a, b], &[c, d]) => (a, b) == (c, d) || ((a, b) == (d, c) && values.op(one).is_commutative()),
        (ids, others) => ids == others,
    };
    describe(one) == describe(other) && same_ids && values.literals(one) == values.literals(other)
}

impl Sweep<'_> {
    /// The earlier value that equals an instruction, or else the instruction, which joins the output.
    pub(super) fn number(&mut self, value: Value) -> Value {
        let effects = self.op(value).effects();
        let version = match effects.reads {
            _ if effects.is_observable() => None,
            _ if effects.convergent || self.op(value) == Op::SampledImage => Some(self.state.memory.lanes_version()),
            Access::None => Some(0),
            _ => self.state.memory.version_read_by(self.module, value),
        };
        if let Some(earlier) = version.and_then(|version| self.look_up(value, value, version)) {
            // What survives may assume only what both could.
            let kept = if self.op(value) == Op::Load {
                Flags::all()
            } else {
                self.module.values[value].flags | !Flags::FAST_MATH
            };
            self.module.values[earlier].flags &= kept;
            return earlier;
        }
        self.state.facts.grow(self.module.values.count(), Facts::default());
        self.state.facts[value].home = self.block;
        self.state.output.push(value);
        if effects.is_observable() || effects.reads != Access::None {
            self.access_memory(value);
        }
        value
    }

    /// What stands for `key` at this version. If nothing does, `result` will from now on.
    #[inline(always)]
    pub(super) fn look_up(&mut self, key: Value, result: Value, version: u32) -> Option<Value> {
        let values = &self.module.values;
        let Numbers { entries, buckets } = &mut self.state.numbers;
        let hash = hash_of(values, key, version);
        let bucket = hash as usize & (buckets.len() - 1);
        let mut link = buckets[bucket];
        while let Some(entry) = entries.get_mut(link as usize) {
            if (entry.hash, entry.version) == (hash, version) && are_equal(values, entry.key, key) {
                if entry.key != key && self.flow.dominators.dominates(entry.block, self.block) {
                    return Some(entry.result);
                }
                *entry = Entry { key, result, block: self.block, ..*entry };
                return None;
            }
            link = entry.earlier;
        }
        let earlier = std::mem::replace(&mut buckets[bucket], entries.len() as Link);
        entries.push(Entry { hash, version, key, result, block: self.block, earlier });
        None
    }
}
