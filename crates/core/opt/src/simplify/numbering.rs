//! Value numbering: an instruction that equals one which dominates it is that one.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use relume_ir::{Access, Block, Flags, Op, Value, Values, widen_hash};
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
}

/// The instructions seen so far. An entry stays when the sweep leaves its block, and is overwritten on the next match.
#[derive(Debug, Default)]
pub(super) struct Numbers(HashTable<Entry>);

impl Numbers {
    pub fn clear(&mut self) {
        // A table that grew for a huge function would be slow to clear for each small one.
        if self.0.capacity() > 64 * (self.0.len() + 64) {
            self.0 = HashTable::new();
        }
        self.0.clear();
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
        let hash = hash_of(&self.module.values, key, version);
        let is_match =
            |entry: &Entry| (entry.hash, entry.version) == (hash, version) && are_equal(values, entry.key, key);
        let new = Entry { hash, version, key, result, block: self.block };
        let slot = self.state.numbers.0.entry(widen_hash(hash), is_match, |entry| widen_hash(entry.hash));
        let entry = slot.or_insert(new).into_mut();
        if entry.key != key && self.flow.dominators.dominates(entry.block, self.block) {
            return Some(entry.result);
        }
        *entry = new;
        None
    }
}
