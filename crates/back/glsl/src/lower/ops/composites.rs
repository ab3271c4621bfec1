//! Making composites, and reading and replacing their parts.

use relume_ir::fold::UNDEFINED_LANE;
use relume_ir::{Error, Op, Result, Type, TypeKind};

use super::{Lowered, Operation};
use crate::lower::Lowering;
use crate::lower::places::Place;
use crate::syntax::{Expr, Kind, Numeric};

impl Lowering<'_> {
    pub(super) fn composition(&mut self, operation: Operation) -> Result<Option<Expr>> {
        let values = &self.module.values;
        Ok(Some(match operation.op {
            Op::CopyObject | Op::Pinned | Op::ExpectKHR => self.value(operation.id(0)?)?,
            Op::CopyLogical => {
                let source = operation.id(0)?;
                let place = Place::new(source, self.value(source)?, values.ty(source));
                self.load_converted(place, operation.ty)?
            }
            Op::CompositeConstruct => {
                let parts = self.values(operation.ids)?;
                self.construct(operation.ty, parts)?
            }
            Op::CompositeExtract => {
                let halves = self.pairs.get(&operation.id(0)?);
                if let (Some(halves), &[index @ 0..2]) = (halves, operation.literals) {
                    let half = halves[index as usize].clone();
                    // The variable that receives it takes its name, so that the copy can go.
                    if let (Some(local), None) = (half.as_local(), self.locals[operation.value]) {
                        let copy = self.local(operation.value)?;
                        self.routine[local].name = self.routine[copy].name.take();
                    }
                    return Ok(Some(half));
                }
                let whole = self.value(operation.id(0)?)?;
                self.extract(whole, values.ty(operation.id(0)?), operation.literals)?
            }
            Op::VectorExtractDynamic => {
                let vector = operation.id(0)?;
                let index = self.index(operation.id(1)?)?;
                self.value(vector)?.index(self.within_bounds(values.ty(vector), index))
            }
            Op::VectorShuffle => self.shuffle(operation)?,
            Op::Select => {
                let [condition, yes, no] = [0, 1, 2].map(|index| self.value(operation.id(index)?));
                if self.module.types.is_vector(values.ty(operation.id(0)?)) {
                    Expr::call("mix", [no?, yes?, condition?])
                } else {
                    Expr::new(Kind::Select, [condition?, yes?, no?])
                }
            }
            _ => return Ok(None),
        }))
    }

    /// A composite of its parts, with zeros for the padding of a struct.
    pub(in crate::lower) fn construct(&mut self, ty: Type, mut parts: Vec<Expr>) -> Result<Expr> {
        match self.module.types.kind(ty) {
            TypeKind::Vector { .. } if parts.len() == 1 => return Ok(parts.swap_remove(0)),
            TypeKind::Vector { .. } => return Ok(Expr::new(Kind::Vector(self.numeric(ty)?), parts)),
            TypeKind::Struct { .. } => {
                let padding = self.padding(ty);
                let count = parts.len();
                let zeros =
                    |member| std::iter::repeat_n(Expr::literal(Numeric::UINT, 0), padding.before(member) as usize);
                let padded = parts.into_iter().enumerate().flat_map(|(member, part)| zeros(member).chain([part]));
                parts = padded.chain(zeros(count)).collect();
                if parts.is_empty() {
                    parts.push(Expr::literal(Numeric::UINT, 0));
                }
            }
            _ => {}
        }
        Ok(Expr::call(self.type_name(ty)?.whole(), parts))
    }

    pub(in crate::lower) fn extract(&mut self, mut whole: Expr, mut ty: Type, indices: &[u32]) -> Result<Expr> {
        for &index in indices {
            let in_range = self.module.part_count(ty).is_none_or(|count| index < count);
            let part = self.module.types.part(ty, index).filter(|_| in_range);
            let part = part.ok_or_else(|| Error::malformed("an index does not fit its type"))?;
            whole = match self.module.types.kind(ty) {
                TypeKind::Struct { .. } => whole.field(self.field_names(ty)[index as usize].clone()),
                TypeKind::Vector { .. } => whole.swizzle(self.numeric(ty)?.lanes, [index as u8]),
                _ => whole.index(Expr::int(index)),
            };
            ty = part;
        }
        Ok(whole)
    }

    /// Makes a struct of two parts the result of an operation. Most are only taken apart, so it is not built yet.
    pub(super) fn pair(&mut self, operation: Operation, halves: [Expr; 2]) -> Result<Lowered> {
        if self.locals[operation.value].is_some() {
            return self.construct(operation.ty, halves.into()).map(Lowered::Value);
        }
        self.pairs.insert(operation.value, halves);
        Ok(Lowered::Done)
    }

    fn shuffle(&mut self, operation: Operation) -> Result<Expr> {
        let sources = [operation.id(0)?, operation.id(1)?];
        let widths = [self.numeric_of(sources[0])?.lanes, self.numeric_of(sources[1])?.lanes];
        let ty = self.numeric(operation.ty)?;
        let mut picks = Vec::new();
        for &lane in operation.literals {
            let pick = match lane.checked_sub(widths[0].into()) {
                _ if lane == UNDEFINED_LANE => picks.last().copied().unwrap_or((0, 0)),
                None => (0, lane as u8),
                Some(lane) if lane < widths[1].into() => (usize::from(sources[0] != sources[1]), lane as u8),
                Some(_) => return Err(Error::malformed("a shuffle picks a component that is not there")),
            };
            picks.push(pick);
        }
        if picks.len() != ty.lanes.into() {
            return Err(Error::malformed("a shuffle does not fit its type"));
        }
        let mut parts = Vec::new();
        for run in picks.chunk_by(|one, other| one.0 == other.0) {
            let source = run[0].0;
            parts.push(self.value(sources[source])?.swizzle(widths[source], run.iter().map(|&(_, lane)| lane)));
        }
        self.construct(operation.ty, parts)
    }

    /// An insertion: a copy, unless the result shares its variable with the operand, and then an assignment.
    pub(super) fn update(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        let (whole, part, indices) = match operation.op {
            Op::CompositeInsert => {
                (operation.id(1)?, operation.id(0)?, operation.literals.iter().map(|&it| Expr::int(it)).collect())
            }
            Op::VectorInsertDynamic => (operation.id(0)?, operation.id(1)?, vec![self.index(operation.id(2)?)?]),
            _ => return Ok(None),
        };
        let result = self.local(operation.value)?;
        if self.locals[whole] != Some(result) && !self.module.values.is_undef(whole) {
            let original = self.value(whole)?;
            self.assign(result, original);
        }
        let start = Place::new(operation.value, result.into(), operation.ty);
        let target = indices.into_iter().try_fold(start, |place, index| self.part(place, index))?;
        let part = self.value(part)?;
        self.store(target, part).map(|()| Some(Lowered::Done))
    }
}
