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
}

impl Values {
    pub(crate) fn clear(&mut self) {
        self.insts.clear();
        self.pool.clear();
        self.names.clear();
        self.interned.clear();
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
        self.pool.extend(ids.iter().map(|id| id.0));
        self.pool.extend(literals.iter().copied());
        Operands { start, ids: count(ids.len()), literals: count(literals.len()) }
    }

    /// Makes a copy of a value, with its name and with operands of its own.
    pub fn duplicate(&mut self, value: Value) -> Value {
        let inst = self.insts[value];
        let operands = Operands { start: self.pool.len() as u32, ..inst.operands };
        self.pool.extend_from_within(inst.operands.id_slots().start..inst.operands.literal_slots().end);
        let copy = self.insts.push(Inst { operands, ..inst });
        self.inherit_name(copy, value);
        copy
    }

    /// The one global value with this operation, type and operands.
    pub fn intern(&mut self, op: Op, ty: Type, ids: &[Value], literals: &[u32]) -> Value {
        let hash = FxBuildHasher.hash_one((op, ty, ids, literals)) as u32;
        // The table reads both ends of a 64-bit hash.
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_same = |&(known, known_hash): &(Value, u32)| {
            known_hash == hash
                && (self[known].op, self[known].ty) == (op, ty)
                && self.ids(known) == ids
                && self.literals(known) == literals
        };
        if let Some(&(known, _)) = self.interned.find(widen(hash), is_same) {
            return known;
        }
        let value = self.add(Inst::new(op, ty).with_flags(Flags::GLOBAL), ids, literals);
        self.interned.insert_unique(widen(hash), (value, hash), |&(_, hash)| widen(hash));
        value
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

    /// A copy of the operands that are literal words, for use while the arena changes.
    #[inline]
    pub fn copy_literals(&self, value: Value) -> SmallVec<[u32; 4]> {
        self.copy_slots(self.insts[value].operands.literal_slots())
    }

    /// Moving four words whatever the count is much quicker than a call of `memcpy`.
    #[inline]
    fn copy_slots<T: bytemuck::Pod>(&self, slots: Range<usize>) -> SmallVec<[T; 4]> {
        let rest: &[T] = bytemuck::cast_slice(&self.pool[slots.start..]);
        match rest.first_chunk() {
            Some(&four) if slots.len() <= four.len() => SmallVec::from_buf_and_len(four, slots.len()),
            _ => SmallVec::from_slice(&rest[..slots.len()]),
        }
    }

    /// The operands that are literal words.
    #[inline]
    pub fn literals(&self, value: Value) -> &[u32] {
        &self.pool[self.insts[value].operands.literal_slots()]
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
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.insts[value].op == Op::Alias {
            value = Value(self.insts[value].attrs.0);
        }
        value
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
    pub fn resolve_and_shorten(&mut self, mut value: Value) -> Value {
        let target = self.resolve(value);
        while value != target {
            value = Value(std::mem::replace(&mut self.insts[value].attrs.0, target.0));
        }
        target
    }

    /// Resolves the aliases among the operands of a value.
    #[inline]
    pub fn resolve_ids(&mut self, value: Value) {
        for slot in self.insts[value].operands.id_slots() {
            let operand = Value(self.pool[slot]);
            if self.op(operand) == Op::Alias {
                self.pool[slot] = self.resolve_and_shorten(operand).0;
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
