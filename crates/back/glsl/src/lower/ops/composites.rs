//! Making composites, and reading and replacing their parts.

use relume_ir::fold::UNDEFINED_LANE;
use relume_ir::{Error, Op, Result, Type, TypeKind};

use super::Lowered;
use crate::lower::operation::Operation;
use crate::lower::place::Place;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::{Expr, Kind, Numeric};

/// The most parts of a composite that are written out where the input does not list them.
const MAX_UNLISTED_PARTS: u32 = 256;

/// A component of one of the two operands of a shuffle.
#[derive(Clone, Copy)]
struct Pick {
    source: usize,
    lane: u8,
}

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
            Op::CompositeConstructReplicateEXT => {
                let part = self.value(operation.id(0)?)?;
                self.replicate(operation.ty, part)?
            }
            Op::CompositeExtract => self.extraction(operation)?,
            Op::VectorExtractDynamic => {
                let vector = operation.id(0)?;
                let index = self.index(operation.id(1)?)?;
                self.value(vector)?.index(self.within_bounds(values.ty(vector), index))
            }
            Op::VectorShuffle => self.shuffle(operation)?,
            Op::Select => self.select(operation)?,
            _ => return Ok(None),
        }))
    }

    fn select(&mut self, operation: Operation) -> Result<Expr> {
        let condition = self.value(operation.id(0)?)?;
        let yes = self.value(operation.id(1)?)?;
        let no = self.value(operation.id(2)?)?;
        if self.numeric_of(operation.id(0)?)?.lanes == 1 {
            return Ok(Expr::new(Kind::Select, [condition, yes, no]));
        }
        let ty = self.numeric(operation.ty)?;
        Ok(self.choose_by_lane(condition, yes, no, ty))
    }

    fn extraction(&mut self, operation: Operation) -> Result<Expr> {
        let source = operation.id(0)?;
        let (Some(halves), &[index @ 0..2]) = (self.pairs.get(&source), operation.literals) else {
            let whole = self.value(source)?;
            return self.extract(whole, self.module.values.ty(source), operation.literals);
        };
        let half = halves[index as usize].clone();
        // The variable that receives it takes its name, so that the copy can go.
        if let Some(local) = half.as_local()
            && self.locals[operation.value].is_none()
        {
            let copy = self.local(operation.value)?;
            self.routine[local].name = self.routine[copy].name.take();
        }
        Ok(half)
    }

    /// A composite of its parts.
    pub(in crate::lower) fn construct(&mut self, ty: Type, mut parts: Vec<Expr>) -> Result<Expr> {
        match self.module.types.kind(ty) {
            TypeKind::Vector { .. } if parts.len() == 1 => Ok(parts.swap_remove(0)),
            TypeKind::Vector { .. } => Ok(Expr::new(Kind::Vector(self.numeric(ty)?), parts)),
            TypeKind::Struct { .. } => Ok(Expr::call(self.type_name(ty)?.base, self.with_padding(ty, parts))),
            _ => Ok(Expr::call(self.type_name(ty)?.whole(), parts)),
        }
    }

    /// A composite whose parts are all the same.
    pub(in crate::lower) fn replicate(&mut self, ty: Type, part: Expr) -> Result<Expr> {
        match self.module.part_count(ty) {
            _ if self.module.types.is_vector(ty) => Ok(part.wrap(Kind::Splat(self.numeric(ty)?))),
            Some(count) if count <= MAX_UNLISTED_PARTS => self.construct(ty, vec![part; count as usize]),
            _ => Err(inexpressible("a long or specialized array of one repeated value")),
        }
    }

    /// The members of a struct, with zeros for those that only the text has.
    fn with_padding(&self, ty: Type, members: Vec<Expr>) -> Vec<Expr> {
        let padding = self.padding(ty);
        let zeros = |count: u64| std::iter::repeat_n(Expr::literal(Numeric::UINT, 0), count as usize);
        let end = members.len();
        let mut all = Vec::with_capacity(end);
        for (index, member) in members.into_iter().enumerate() {
            all.extend(zeros(padding.before(index)));
            all.push(member);
        }
        all.extend(zeros(padding.before(end)));
        if all.is_empty() {
            all.extend(zeros(1));
        }
        all
    }

    /// An insertion as one expression, for a constant.
    pub(in crate::lower) fn with_part_replaced(
        &mut self,
        whole: Expr,
        ty: Type,
        indices: &[u32],
        new: Expr,
    ) -> Result<Expr> {
        let Some((&replaced, inner)) = indices.split_first() else { return Ok(new) };
        let count = match self.module.part_count(ty) {
            Some(count) if count <= MAX_UNLISTED_PARTS => count,
            _ => return Err(inexpressible("a constant that replaces an element of a long or specialized array")),
        };
        let mut parts = Vec::new();
        for index in 0..count {
            parts.push(self.extract(whole.clone(), ty, &[index])?);
        }
        let misfit = || Error::malformed("an index does not fit its type");
        let part_type = self.module.types.part(ty, replaced).ok_or_else(misfit)?;
        let part = parts.get_mut(replaced as usize).ok_or_else(misfit)?;
        *part = self.with_part_replaced(std::mem::take(part), part_type, inner, new)?;
        self.construct(ty, parts)
    }

    pub(in crate::lower) fn extract(&mut self, mut whole: Expr, mut ty: Type, indices: &[u32]) -> Result<Expr> {
        for &index in indices {
            let is_in_range = self.module.part_count(ty).is_none_or(|count| index < count);
            let part = match self.module.types.part(ty, index) {
                Some(part) if is_in_range => part,
                _ => return Err(Error::malformed("an index does not fit its type")),
            };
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
        if operation.literals.len() != usize::from(self.numeric(operation.ty)?.lanes) {
            return Err(Error::malformed("a shuffle does not fit its type"));
        }
        let second = if sources[0] == sources[1] { 0 } else { 1 };
        let mut picks: Vec<Pick> = Vec::new();
        for &lane in operation.literals {
            let pick = match lane.checked_sub(widths[0].into()) {
                // Any component will do, and the last one makes the shortest text.
                _ if lane == UNDEFINED_LANE => picks.last().copied().unwrap_or(Pick { source: 0, lane: 0 }),
                None => Pick { source: 0, lane: lane as u8 },
                Some(lane) if lane < widths[1].into() => Pick { source: second, lane: lane as u8 },
                Some(_) => return Err(Error::malformed("a shuffle picks a component that is not there")),
            };
            picks.push(pick);
        }
        let mut parts = Vec::new();
        for run in picks.chunk_by(|one, next| one.source == next.source) {
            let source = run[0].source;
            parts.push(self.value(sources[source])?.swizzle(widths[source], run.iter().map(|pick| pick.lane)));
        }
        self.construct(operation.ty, parts)
    }

    /// An insertion: a copy, unless the result shares its variable with the operand, and then an assignment.
    pub(super) fn update(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        let (whole, part) = match operation.op {
            Op::CompositeInsert => (operation.id(1)?, operation.id(0)?),
            Op::VectorInsertDynamic => (operation.id(0)?, operation.id(1)?),
            _ => return Ok(None),
        };
        let indices = match operation.op {
            Op::CompositeInsert => operation.literals.iter().map(|&index| Expr::int(index)).collect(),
            _ => vec![self.index(operation.id(2)?)?],
        };
        let result = self.local(operation.value)?;
        if self.locals[whole] != Some(result) && !self.module.values.is_undef(whole) {
            let original = self.value(whole)?;
            self.store_to_variable(result, operation.ty, original)?;
        }
        let mut target = Place::new(operation.value, result.into(), operation.ty);
        for index in indices {
            target = self.part(target, index)?;
        }
        let part = self.value(part)?;
        self.store(target, part)?;
        Ok(Some(Lowered::Done))
    }
}
