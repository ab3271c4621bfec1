//! Finds where each component of a vector comes from, and builds the vector from there in one instruction.

use relume_ir::fold::UNDEFINED_LANE;
use relume_ir::{Inst, Op, Type, Value, ValueList};
use smallvec::SmallVec;

use super::Sweep;

/// A component is followed through this many inserts and shuffles.
const MAX_STEPS: usize = 8;

/// A scalar, or a vector with the index of a component.
type Source = (Value, Option<u32>);

/// What is at hand of one component. An undefined one has neither.
#[derive(Clone, Copy, Debug, Default)]
struct Lane {
    scalar: Option<Value>,
    in_vector: Option<(Value, u32)>,
}

impl Lane {
    fn is_undefined(&self) -> bool {
        self.scalar.is_none() && self.in_vector.is_none()
    }
}

impl Sweep<'_> {
    /// Where a component of a vector came from, one step back.
    pub(super) fn source_of_lane(&self, vector: Value, lane: u32) -> Option<Source> {
        use Op::*;
        if !matches!(self.op(vector), CompositeInsert | VectorShuffle | CompositeConstruct | ConstantComposite) {
            return None;
        }
        let ids = self.module.values.ids(vector);
        if !self.has_shape(self.ty(vector)) || self.mixes_foreign(self.module.values[vector], ids) {
            return None;
        }
        self.pick(self.op(vector), ids, self.module.values.literals(vector), lane)
    }

    fn pick(&self, op: Op, ids: &[Value], literals: &[u32], mut lane: u32) -> Option<Source> {
        match op {
            Op::CompositeInsert if literals == [lane] => return Some((ids[0], None)),
            Op::CompositeInsert => return Some((ids[1], Some(lane))),
            Op::VectorShuffle => lane = Some(literals[lane as usize]).filter(|&pick| pick != UNDEFINED_LANE)?,
            Op::CompositeConstruct | Op::ConstantComposite => {}
            _ => return None,
        }
        for &part in ids {
            match self.module.types.lanes(self.ty(part)) {
                width if lane >= width => lane -= width,
                1 => return Some((part, None)),
                _ => return Some((part, Some(lane))),
            }
        }
        None
    }

    fn trace(&self, mut source: Source) -> Lane {
        for _ in 0..MAX_STEPS {
            let Some(earlier) = source.1.and_then(|lane| self.source_of_lane(source.0, lane)) else { break };
            source = earlier;
        }
        match source {
            (value, _) if self.module.values.is_undef(value) => Lane::default(),
            (vector, Some(lane)) => Lane { scalar: None, in_vector: Some((vector, lane)) },
            (scalar, None) => {
                let vector = self
                    .operands(scalar, Op::CompositeExtract)
                    .filter(|&[whole]| self.module.types.is_vector(self.ty(whole)));
                Lane {
                    scalar: Some(scalar),
                    in_vector: vector.map(|[vector]| (vector, self.module.values.literals(scalar)[0])),
                }
            }
        }
    }

    pub(super) fn rebuild_vector(&mut self, inst: Inst, ids: &[Value], literals: &[u32]) -> Option<Value> {
        let lane = |lane| self.pick(inst.op, ids, literals, lane).map_or(Lane::default(), |source| self.trace(source));
        let lanes: SmallVec<[Lane; 4]> = (0..self.module.types.lanes(inst.ty)).map(lane).collect();
        if let Some(whole) = self.whole_vector(&lanes).filter(|&whole| self.ty(whole) == inst.ty) {
            return Some(whole);
        }
        let (op, new_ids, new_literals) = match self.as_shuffle(inst.ty, &lanes) {
            Some((sources, picks)) => (Op::VectorShuffle, ValueList::from_slice(&sources), picks),
            None => (Op::CompositeConstruct, self.as_parts(inst.ty, &lanes)?, SmallVec::new()),
        };
        let is_same = op == inst.op && new_ids[..] == *ids && new_literals[..] == *literals;
        if is_same {
            return None;
        }
        Some(self.emit_with(op, inst.ty, &new_ids, &new_literals))
    }

    /// The vector whose components these are, all and in order.
    fn whole_vector(&self, lanes: &[Lane]) -> Option<Value> {
        let (vector, _) = lanes.iter().find_map(|lane| lane.in_vector)?;
        let in_place = |(index, lane): (u32, &Lane)| lane.is_undefined() || lane.in_vector == Some((vector, index));
        let is_as_wide = self.module.types.lanes(self.ty(vector)) as usize == lanes.len();
        if is_as_wide && (0..).zip(lanes).all(in_place) { Some(vector) } else { None }
    }

    /// The operands of a shuffle, if the components come from two vectors, or from one and from constants.
    fn as_shuffle(&mut self, ty: Type, lanes: &[Lane]) -> Option<([Value; 2], SmallVec<[u32; 4]>)> {
        let (first, first_lane) = lanes.iter().find_map(|lane| lane.in_vector)?;
        let mut second =
            lanes.iter().filter_map(|lane| lane.in_vector).map(|(vector, _)| vector).find(|&vector| vector != first);
        let loose = || lanes.iter().filter(|lane| lane.in_vector.is_none()).filter_map(|lane| lane.scalar);
        if let Some(filler) = loose().next() {
            if second.is_some() || !loose().all(|scalar| self.module.values.is_constant(scalar)) {
                return None;
            }
            // The filler stands where the shuffle does not look.
            let constant_at = |lane: &Lane| match (lane.in_vector, lane.scalar) {
                (None, Some(scalar)) => scalar,
                _ => filler,
            };
            let constants: ValueList = lanes.iter().map(constant_at).collect();
            second = Some(self.module.composite(ty, &constants));
        }
        let second = second.unwrap_or(first);
        let offset = self.module.types.lanes(self.ty(first));
        let pick = |(index, lane): (u32, &Lane)| match lane.in_vector {
            Some((vector, lane)) if vector == first => Some(lane),
            Some((vector, lane)) if vector == second => Some(offset + lane),
            Some(_) => None,
            None => Some(if lane.is_undefined() { first_lane } else { offset + index }),
        };
        Some(([first, second], (0..).zip(lanes).map(pick).collect::<Option<_>>()?))
    }

    /// The operands of a construct, if each component is at hand as a scalar or as part of a whole vector.
    fn as_parts(&mut self, ty: Type, mut lanes: &[Lane]) -> Option<ValueList> {
        let mut parts = ValueList::new();
        while let Some(lane) = lanes.first() {
            let width = lane.in_vector.map_or(1, |(vector, _)| self.module.types.lanes(self.ty(vector)) as usize);
            let (part, width) = match (lanes.get(..width).and_then(|run| self.whole_vector(run)), lane.scalar) {
                (Some(vector), _) => (vector, width),
                (None, Some(scalar)) => (scalar, 1),
                (None, None) if lane.is_undefined() => (self.module.undef(self.module.types.component(ty)), 1),
                (None, None) => return None,
            };
            parts.push(part);
            lanes = &lanes[width..];
        }
        Some(parts)
    }

    /// The scalar that every component of a vector is, if it was built so.
    pub(super) fn splatted(&self, vector: Value) -> Option<Value> {
        if self.op(vector) != Op::CompositeConstruct {
            return None;
        }
        let (&first, rest) = self.module.values.ids(vector).split_first()?;
        let is_scalar = self.ty(first) == self.module.types.component(self.ty(vector));
        if is_scalar && rest.iter().all(|&other| other == first) { Some(first) } else { None }
    }
}
