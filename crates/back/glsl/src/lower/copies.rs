//! Loads and stores, which go part by part where GLSL cannot do them whole.
//!
//! A block or a built-in array is no value. An array whose length is a specialization constant cannot be assigned.
//! And a struct with padding members would be stored with them, over whatever else lies in its gaps.

use relume_ir::spirv::StorageClass;
use relume_ir::{Error, Result, Type, TypeKind, Value};

use super::access::invocation_id;
use super::place::{Interpolation, Place};
use super::{Lowering, inexpressible};
use crate::syntax::{Effect, Expr, Family, Kind, Numeric, Operator, Relation, Stmt};

/// The most scalars, vectors and matrices in a value that is copied part by part.
const MAX_COPIED_PARTS: usize = 4096;

/// A longer array is stored in a loop.
const MAX_UNROLLED_ELEMENTS: u32 = 4;

/// Which variables are assigned part by part.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Splitting {
    WhereUnassignable,
    /// Those with padding members as well.
    AroundPadding,
}

/// How many more parts a copy may have.
struct Budget(usize);

impl Budget {
    fn spend(&mut self) -> Result<()> {
        let rest = self.0.checked_sub(1);
        self.0 = rest.ok_or_else(|| Error::limit(format!("a copy has over {MAX_COPIED_PARTS} parts")))?;
        Ok(())
    }
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, place: Place) -> Result<Expr> {
        let ty = place.ty;
        self.load_converted(place, ty)
    }

    /// Loads a place as a type with the same parts.
    pub(super) fn load_converted(&mut self, place: Place, ty: Type) -> Result<Expr> {
        self.load_parts(place, ty, &mut Budget(MAX_COPIED_PARTS))
    }

    fn load_parts(&mut self, place: Place, ty: Type, budget: &mut Budget) -> Result<Expr> {
        budget.spend()?;
        if place.is_plain() && (ty == place.ty || self.type_name(ty)? == self.type_name(place.ty)?) {
            return self.load_whole(place);
        }
        let mut parts = Vec::new();
        for index in 0..self.count_parts(place.ty)? {
            let part = self.part(place.clone(), Expr::int(index))?;
            let wanted =
                self.module.types.part(ty, index).ok_or_else(|| Error::malformed("a copy changes the type"))?;
            parts.push(self.load_parts(part, wanted, budget)?);
        }
        self.construct(ty, parts)
    }

    fn load_whole(&mut self, place: Place) -> Result<Expr> {
        let types = self.native_types(&place)?;
        let interpolation = place.interpolation;
        let variable = place.into_variable()?;
        let value = match interpolation {
            None => variable,
            Some(Interpolation::Centroid) => Expr::call_with(Effect::Convergent, "interpolateAtCentroid", [variable]),
            Some(Interpolation::Sample) => {
                let sample = Expr::global("gl_SampleID", Effect::None);
                Expr::call_with(Effect::Convergent, "interpolateAtSample", [variable, sample])
            }
        };
        Ok(match types {
            Some((native, declared)) => value.cast(native, declared),
            None => value,
        })
    }

    /// The type that GLSL gives to a built-in, and the one that the module does.
    fn native_types(&mut self, place: &Place) -> Result<Option<(Numeric, Numeric)>> {
        let Some(family) = place.family else { return Ok(None) };
        if self.module.types.shape(place.ty).is_none() {
            return Ok(None);
        }
        let declared = self.numeric(place.ty)?;
        Ok(Some((declared.with_family(family), declared)))
    }

    fn count_parts(&self, ty: Type) -> Result<u32> {
        match self.module.part_count(ty) {
            Some(count) if count as usize <= MAX_COPIED_PARTS => Ok(count),
            _ => Err(inexpressible("a copy, part by part, of an array that is long or has no fixed length")),
        }
    }

    /// Assigns a variable that only the text has, such as the local of a value.
    pub(super) fn store_to_variable(&mut self, variable: impl Into<Expr>, ty: Type, value: Expr) -> Result<()> {
        self.copy_parts(variable.into(), ty, value, Splitting::WhereUnassignable, &mut Budget(MAX_COPIED_PARTS))
    }

    /// Whether a store to a place is one assignment, which evaluates its value once.
    pub(super) fn is_stored_whole(&mut self, place: &Place) -> bool {
        place.is_plain() && !self.is_split(place.ty, self.splitting_of(place))
    }

    fn splitting_of(&self, place: &Place) -> Splitting {
        use StorageClass::*;
        match self.root_class(place) {
            Some(StorageBuffer | Uniform | PhysicalStorageBuffer) => Splitting::AroundPadding,
            _ => Splitting::WhereUnassignable,
        }
    }

    fn is_split(&mut self, ty: Type, splitting: Splitting) -> bool {
        self.has_specialized_length(ty) || (splitting == Splitting::AroundPadding && self.has_padding(ty))
    }

    /// Stores a value, which may be evaluated several times unless the place [is stored whole](Self::is_stored_whole).
    pub(super) fn store(&mut self, place: Place, value: Expr) -> Result<()> {
        self.check_control_point(&place)?;
        self.store_parts(place, value, &mut Budget(MAX_COPIED_PARTS))
    }

    fn check_control_point(&self, place: &Place) -> Result<()> {
        if !self.is_control_point_output(place) {
            return Ok(());
        }
        if place.expr.first_access().operands.get(1) != Some(&invocation_id()) {
            return Err(self.inexpressible_until_inlined("a write to a control point that may be another invocation's"));
        }
        Ok(())
    }

    /// Takes a place apart until its parts are variables.
    fn store_parts(&mut self, place: Place, value: Expr, budget: &mut Budget) -> Result<()> {
        if place.is_plain() {
            let value = match self.native_types(&place)? {
                Some((native, declared)) => value.cast(declared, native),
                None => value,
            };
            let ty = place.ty;
            let splitting = self.splitting_of(&place);
            return self.copy_parts(place.into_variable()?, ty, value, splitting, budget);
        }
        budget.spend()?;
        for index in 0..self.count_parts(place.ty)? {
            let target = self.part(place.clone(), Expr::int(index))?;
            let part = self.part_of_value(&value, place.ty, index)?;
            self.store_parts(target, part, budget)?;
        }
        Ok(())
    }

    /// Takes a variable apart until its parts can be assigned.
    fn copy_parts(
        &mut self,
        target: Expr,
        ty: Type,
        value: Expr,
        splitting: Splitting,
        budget: &mut Budget,
    ) -> Result<()> {
        budget.spend()?;
        if !self.is_split(ty, splitting) {
            self.assign(target, value);
            return Ok(());
        }
        if value.kind == Kind::Select {
            let arms = [self.routine.add_body(Vec::new()), self.routine.add_body(Vec::new())];
            self.emit(Stmt::If(value.operands[0].clone(), arms));
            for (arm, chosen) in arms.into_iter().zip(&value.operands[1..]) {
                self.within(arm, |this| this.copy_parts(target.clone(), ty, chosen.clone(), splitting, budget))?;
            }
            return Ok(());
        }
        let is_constructor = self.is_constructor(&value, ty)?;
        if !is_constructor && matches!(value.kind, Kind::Call(..)) {
            return Err(self.inexpressible_until_inlined("a result that holds an array of a specialized length"));
        }
        let is_short = self.module.part_count(ty).is_some_and(|count| count <= MAX_UNROLLED_ELEMENTS);
        if let TypeKind::Array { element, length } = self.module.types.kind(ty)
            && !(is_short || is_constructor)
        {
            return self.repeat(length, |this, index| {
                this.copy_parts(target.index(index.clone()), element, value.index(index), splitting, budget)
            });
        }
        for index in 0..self.count_parts(ty)? {
            let part_type = self.module.types.part(ty, index).unwrap_or(Type::VOID);
            let part_target = self.extract(target.clone(), ty, &[index])?;
            let part = self.part_of_value(&value, ty, index)?;
            self.copy_parts(part_target, part_type, part, splitting, budget)?;
        }
        Ok(())
    }

    fn is_constructor(&mut self, value: &Expr, ty: Type) -> Result<bool> {
        let Kind::Call(name, _) = &value.kind else { return Ok(false) };
        let is_aggregate = self.is_array(ty) || self.is_struct(ty);
        Ok(is_aggregate && *name == self.type_name(ty)?.whole())
    }

    /// A part of a value. That of a constructor is its argument.
    fn part_of_value(&mut self, value: &Expr, ty: Type, index: u32) -> Result<Expr> {
        if !self.is_constructor(value, ty)? {
            return self.extract(value.clone(), ty, &[index]);
        }
        let position = self.padding(ty).position_of(index as usize);
        value.operands.get(position).cloned().ok_or_else(|| Error::malformed("a composite has too few parts"))
    }

    /// Sets every part of a variable to zero, in loops over its arrays.
    pub(super) fn clear(&mut self, variable: Expr, ty: Type) -> Result<()> {
        self.clear_parts(variable, ty, &mut Budget(MAX_COPIED_PARTS))
    }

    fn clear_parts(&mut self, target: Expr, ty: Type, budget: &mut Budget) -> Result<()> {
        budget.spend()?;
        let types = &self.module.types;
        match types.kind(ty) {
            TypeKind::Array { element, length } => {
                self.repeat(length, |this, index| this.clear_parts(target.index(index), element, budget))?;
            }
            TypeKind::Struct { .. } => {
                for (member, field) in types.members(ty).iter().zip(&*self.field_names(ty)) {
                    self.clear_parts(target.clone().field(field.clone()), member.ty, budget)?;
                }
            }
            _ => {
                let zero = self.zero(ty)?;
                self.assign(target, zero);
            }
        }
        Ok(())
    }

    /// Emits a loop over the indices below a length, with what `visit` emits as its body.
    fn repeat(&mut self, length: Value, visit: impl FnOnce(&mut Self, Expr) -> Result<()>) -> Result<()> {
        let length = self.word_as(self.module.values.resolve(length), Family::Int)?;
        let counter = self.numeric_temporary(Numeric::INT);
        self.assign(counter, Expr::int(0));

        let head = self.routine.add_label();
        let exit = self.routine.add_label();
        let body = self.routine.add_body(Vec::new());
        self.emit(Stmt::endless_loop(head, exit, body));
        self.within(body, |this| {
            let is_done = Expr::new(Kind::Compare(Relation::GreaterEqual, Family::Int), [counter.into(), length]);
            let test = this.routine.guard(is_done, vec![Stmt::Goto(exit)]);
            this.emit(test);
            visit(this, counter.into())?;
            this.assign(counter, Expr::from(counter).binary(Operator::Add, Expr::int(1)));
            Ok(())
        })
    }
}
