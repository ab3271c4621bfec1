//! LLVM's operations on the parts of structs, arrays and vectors.

use relume_ir::{Error, Op, Result, Value, ValueList};

use super::{Lifter, Slot, wrong_type};
use crate::dxil::program::ValueId;

impl Lifter<'_, '_> {
    pub(super) fn extract_value(&mut self, id: ValueId, path: &[u32]) -> Result<Slot> {
        let part = match (self.slot(id)?, path) {
            (Slot::Fields(fields), &[index]) => self.state.fields[fields.range()].get(index as usize).copied(),
            (Slot::Value(whole), _) => self.part_at(whole, path),
            // A library wraps a handle in the struct of its resource.
            (slot @ (Slot::Handle(_) | Slot::Symbol { .. }), [0]) => return Ok(slot),
            _ => None,
        };
        part.map(Slot::Value).ok_or_else(|| Error::malformed(format!("%{id} has no such member")))
    }

    /// The part of a composite that a path leads to, if there is one.
    fn part_at(&mut self, whole: Value, path: &[u32]) -> Option<Value> {
        let mut part = whole;
        for &index in path {
            if index >= self.part_count(self.ty(part))? {
                return None;
            }
            part = self.extract(part, index);
        }
        Some(part)
    }

    pub(super) fn insert_value(&mut self, id: ValueId, part: ValueId, path: &[u32]) -> Result<Slot> {
        let whole = self.value(id)?;
        let part = self.value(part)?;
        let ty = self.ty(whole);
        if path.len() > self.types.depth(ty) as usize {
            return Err(wrong_type(id));
        }
        Ok(self.emit_with(Op::CompositeInsert, ty, &[part, whole], path).into())
    }

    /// The constant index into a vector, which is checked.
    fn lane(&self, vector: Value, index: ValueId) -> Result<Option<u32>> {
        let count = self.part_count(self.ty(vector)).unwrap_or(1);
        match self.literal(index) {
            Some(lane) if lane < count.into() => Ok(Some(lane as u32)),
            None if count == 1 => Ok(Some(0)),
            None if self.types.is_vector(self.ty(vector)) => Ok(None),
            _ => Err(Error::unsupported("an index into a vector is out of range, or dynamic in a long vector")),
        }
    }

    pub(super) fn extract_element(&mut self, vector: Value, index: ValueId) -> Result<Slot> {
        if let Some(lane) = self.lane(vector, index)? {
            return Ok(self.extract(vector, lane).into());
        }
        let ty = self.types.component(self.ty(vector));
        let index = self.value(index)?;
        Ok(self.emit(Op::VectorExtractDynamic, ty, &[vector, index]).into())
    }

    pub(super) fn insert_element(&mut self, vector: ValueId, part: ValueId, index: ValueId) -> Result<Slot> {
        let vector = self.value(vector)?;
        let part = self.value(part)?;
        let ty = self.ty(vector);
        Ok(Slot::Value(match self.lane(vector, index)? {
            _ if ty == self.ty(part) => part,
            Some(lane) => self.emit_with(Op::CompositeInsert, ty, &[part, vector], &[lane]),
            None => {
                let index = self.value(index)?;
                self.emit(Op::VectorInsertDynamic, ty, &[vector, part, index])
            }
        }))
    }

    pub(super) fn shuffle(&mut self, a: ValueId, b: ValueId, mask_id: ValueId) -> Result<Slot> {
        let sources = [self.value(a)?, self.value(b)?];
        let mask = self.number(mask_id)?;
        let count = u64::from(self.part_count(self.ty(sources[0])).unwrap_or(1)).max(1);
        let mut lanes = ValueList::new();
        for position in 0..self.types.lanes(self.ty(mask)) {
            let pick = self.extract(mask, position);
            let pick = self.values.bits(pick).unwrap_or(0);
            let &source = sources.get((pick / count) as usize).ok_or_else(|| wrong_type(mask_id))?;
            let lane = self.extract(source, (pick % count) as u32);
            let is_scalar = self.types.shape(self.ty(lane)).is_some_and(|shape| shape.lanes == 1);
            if !is_scalar || self.ty(source) != self.ty(sources[0]) {
                return Err(wrong_type(a));
            }
            lanes.push(lane);
        }
        Ok(self.vector(&lanes).into())
    }
}
