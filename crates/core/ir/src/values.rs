//! The arena of values and the pool of their operands.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut, Range};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::inst::Operands;
use crate::{Attrs, Flags, Inst, Op, Symbol, Type, Value, ValueList};

/// Every value of a module, live or dead.
#[derive(Clone, Debug, Default)]
pub struct Values {
    insts: PrimaryMap<Value, Inst>,
    pool: Vec<u32>,
    names: SecondaryMap<Value, Symbol>,
    interned: HashTable<(Value, u32)>,
    /// Scalar constants of one word that were asked for lately, each in the slot that its hash names.
    recent_words: Vec<Option<(Type, u32, Value)>>,
}

/// A copy of the operands of a value, for use while the arena changes.
pub struct OperandsCopy {
    words: SmallVec<[u32; 8]>,
    ids: usize,
}

impl OperandsCopy {
    /// The ids and the literals.
    #[inline]
    pub fn split(&mut self) -> (&mut [Value], &[u32]) {
        let (ids, literals) = self.words.split_at_mut(self.ids);
        (bytemuck::cast_slice_mut(ids), literals)
    }
}

impl Values {
    pub(crate) fn clear(&mut self) {
        self.insts.clear();
        self.pool.clear();
        self.names.clear();
        self.interned.clear();
        self.recent_words.clear();
    }

    /// The number of values ever made: the size of a dense side table.
    pub fn count(&self) -> usize {
        self.insts.len()
    }

    /// Makes a value that is in no block yet. Callers keep operand lists within
    /// [`MAX_OPERANDS`](crate::limits::MAX_OPERANDS).
    #[inline]
    pub fn add(&mut self, inst: Inst, ids: &[Value], literals: &[u32]) -> Value {
        let operands = self.store_operands(ids, literals);
        self.insts.push(Inst { operands, ..inst })
    }

    #[inline]
    fn store_operands(&mut self, ids: &[Value], literals: &[u32]) -> Operands {
        let count = |length: usize| length.try_into().expect("callers limit the number of operands");
        let start = self.pool.len() as u32;
        match (ids, literals) {
            // The commonest shapes are spared a call of `memcpy`.
            (&[a], []) => self.pool.push(a.0),
            (&[a, b], []) => self.pool.extend([a.0, b.0]),
            _ => self.pool.extend(ids.iter().map(|id| id.0).chain(literals.iter().copied())),
        }
        Operands { start, ids: count(ids.len()), literals: count(literals.len()) }
    }

    /// Makes a copy of a value, with its name and with operands of its own.
    pub fn duplicate(&mut self, value: Value) -> Value {
        let inst = self.insts[value];
        let operands = Operands { start: self.pool.len() as u32, ..inst.operands };
        self.pool.extend_from_within(inst.operands.slots());
        let copy = self.insts.push(Inst { operands, ..inst });
        self.inherit_name(copy, value);
        copy
    }

    /// The one global value with this operation, type and operands.
    pub fn intern(&mut self, op: Op, ty: Type, ids: &[Value], literals: &[u32]) -> Value {
        let hash = FxBuildHasher.hash_one((op, ty, ids, literals)) as u32;
        let is_same = |&(known, known_hash): &(Value, u32)| {
            known_hash == hash
                && (self[known].op, self[known].ty) == (op, ty)
                && self.ids(known) == ids
                && self.literals(known) == literals
        };
        if let Some(&(known, _)) = self.interned.find(widen_hash(hash), is_same) {
            return known;
        }
        let value = self.add(Inst::new(op, ty).with_flags(Flags::GLOBAL), ids, literals);
        self.interned.insert_unique(widen_hash(hash), (value, hash), |&(_, hash)| widen_hash(hash));
        value
    }

    /// The scalar constant of one word. Lifters ask for the same few again and again.
    #[inline]
    pub fn intern_word(&mut self, ty: Type, word: u32) -> Value {
        const SLOT_BITS: u32 = 7;
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let slot = (word.wrapping_add(ty.0 << 16).wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - SLOT_BITS)) as usize;
        match self.recent_words.get(slot) {
            Some(&Some((known_ty, known_word, value))) if (known_ty, known_word) == (ty, word) => value,
            _ => {
                let value = self.intern(Op::Constant, ty, &[], &[word]);
                self.recent_words.resize(1 << SLOT_BITS, None);
                self.recent_words[slot] = Some((ty, word, value));
                value
            }
        }
    }

    /// Gives a value another operation and operands in place. Its type, flags and uses stay.
    pub fn rewrite(&mut self, value: Value, op: Op, ids: &[Value], literals: &[u32]) {
        self.insts[value] = Inst { op, operands: self.store_operands(ids, literals), ..self.insts[value] };
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// The operation of a value.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.insts[value].op
    }

    /// The operands that are values.
    #[inline]
    pub fn ids(&self, value: Value) -> &[Value] {
        bytemuck::cast_slice(&self.pool[self.insts[value].operands.id_slots()])
    }

    /// The operands that are values, to be changed in place.
    #[inline]
    pub fn ids_mut(&mut self, value: Value) -> &mut [Value] {
        bytemuck::cast_slice_mut(&mut self.pool[self.insts[value].operands.id_slots()])
    }

    /// A copy of the operands that are values, for use while the arena changes.
    #[inline]
    pub fn copy_ids(&self, value: Value) -> ValueList {
        self.copy_slots(self.insts[value].operands.id_slots())
    }

    /// A copy of all operands, for use while the arena changes.
    #[inline]
    pub fn copy_operands(&self, value: Value) -> OperandsCopy {
        let operands = self.insts[value].operands;
        let words = self.copy_slots(operands.slots());
        OperandsCopy { words, ids: operands.ids.into() }
    }

    /// Moving a fixed number of words whatever the count is much quicker than a call of `memcpy`.
    #[inline(always)]
    fn copy_slots<T: bytemuck::Pod, const N: usize>(&self, slots: Range<usize>) -> SmallVec<[T; N]>
    where
        [T; N]: smallvec::Array<Item = T>,
    {
        let rest: &[T] = bytemuck::cast_slice(&self.pool[slots.start..]);
        match rest.first_chunk() {
            Some(&chunk) if slots.len() <= N => SmallVec::from_buf_and_len(chunk, slots.len()),
            _ => SmallVec::from_slice(&rest[..slots.len()]),
        }
    }

    /// The operands that are literal words.
    #[inline]
    pub fn literals(&self, value: Value) -> &[u32] {
        &self.pool[self.insts[value].operands.literal_slots()]
    }

    /// The ids and then the literals, as plain words.
    #[inline]
    pub fn operand_words(&self, value: Value) -> &[u32] {
        &self.pool[self.insts[value].operands.slots()]
    }

    /// The operands of `value` if it is the operation `op` on exactly `N` values.
    #[inline]
    pub fn operands_of<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        if self.op(value) != op {
            return None;
        }
        self.ids(value).try_into().ok()
    }

    /// Replaces every id operand of a value by what `map` gives for it.
    #[inline]
    pub fn map_ids(&mut self, value: Value, mut map: impl FnMut(&Self, Value) -> Value) {
        for slot in self.insts[value].operands.id_slots() {
            self.pool[slot] = map(self, Value(self.pool[slot])).0;
        }
    }

    /// Makes every use of `old` a use of `new`, once aliases are resolved. `NonUniform` and the name carry over.
    pub fn replace(&mut self, old: Value, new: Value) {
        let mut new = self.resolve(new);
        if new == old {
            // Only a cycle of copies that no definition enters leads here.
            new = self.undef(self.ty(old));
        }
        let replaced = self.insts[old];
        if !self.insts[new].is_global() && self.op(new) != Op::Variable {
            self.insts[new].flags |= replaced.flags & Flags::NON_UNIFORM;
            self.inherit_name(new, old);
        }
        self.insts[old] = Inst { op: Op::Alias, operands: Operands::default(), attrs: Attrs(new.0), ..replaced };
    }

    /// The value that stands for `value` now.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.insts, value)
    }

    /// The value behind aliases and casts between 32-bit scalars.
    pub fn uncast(&self, mut value: Value) -> Value {
        loop {
            value = self.resolve(value);
            match self.operands_of(value, Op::Bitcast) {
                Some([source]) if matches!(self.ty(source), Type::U32 | Type::I32 | Type::F32) => value = source,
                _ => return value,
            }
        }
    }

    /// Like [`resolve`](Self::resolve), and shortens the chain so that a sweep takes linear time.
    #[inline]
    pub fn resolve_and_shorten(&mut self, value: Value) -> Value {
        resolve_and_shorten(&mut self.insts, value)
    }

    /// Resolves the aliases among the operands of a value.
    #[inline(always)]
    pub fn resolve_ids(&mut self, value: Value) {
        for id in &mut self.pool[self.insts[value].operands.id_slots()] {
            if self.insts[Value(*id)].op == Op::Alias {
                *id = resolve_and_shorten(&mut self.insts, Value(*id)).0;
            }
        }
    }

    /// The name of a value in the source, or [`Symbol::NONE`].
    pub fn name(&self, value: Value) -> Symbol {
        self.names[value]
    }

    /// Names a value.
    pub fn set_name(&mut self, value: Value, name: Symbol) {
        if name != self.names[value] {
            self.names[value] = name;
        }
    }

    pub(crate) fn clear_names(&mut self) {
        self.names.clear();
    }

    /// Gives `heir` the name of `value`, unless it has one.
    pub fn inherit_name(&mut self, heir: Value, value: Value) {
        if self.names[heir] == Symbol::NONE {
            self.set_name(heir, self.names[value]);
        }
    }
}

/// Makes a stored hash fit for a `HashTable`, which reads both ends of 64 bits.
#[inline]
fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn resolve(insts: &PrimaryMap<Value, Inst>, mut value: Value) -> Value {
    while insts[value].op == Op::Alias {
        value = Value(insts[value].attrs.0);
    }
    value
}

#[inline]
fn resolve_and_shorten(insts: &mut PrimaryMap<Value, Inst>, mut value: Value) -> Value {
    let target = resolve(insts, value);
    while value != target {
        value = Value(std::mem::replace(&mut insts[value].attrs.0, target.0));
    }
    target
}

impl Index<Value> for Values {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl IndexMut<Value> for Values {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}
