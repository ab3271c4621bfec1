//! Finds the place that a pointer or a handle stands for, and the parts of a place.

use relume_ir::spirv::{BuiltIn, Decoration, ExecutionModel, StorageClass};
use relume_ir::{Error, Flags, Op, Result, Type, TypeKind, Value};

use super::layout::spacing;
use super::place::{Form, Place};
use super::{Lowering, inexpressible};
use crate::profile::features;
use crate::syntax::{Effect, Expr, Family, Kind, Operator, Swizzle};

pub const NON_UNIFORM: &str = "nonuniformEXT";

/// How many copies and casts of `InvocationId` are seen through.
const MAX_COPIES: usize = 8;

pub fn is_non_uniform(expr: &Expr) -> bool {
    matches!(&expr.kind, Kind::Call(name, _) if name == NON_UNIFORM)
}

pub fn invocation_id() -> Expr {
    Expr::global("gl_InvocationID", Effect::None)
}

impl Lowering<'_> {
    pub(super) fn pointee(&self, pointer: Value) -> Result<Type> {
        let pointee = self.module.types.pointee(self.module.values.ty(pointer));
        pointee.map(|(_, ty)| ty).ok_or_else(|| inexpressible("an untyped pointer"))
    }

    /// The type of the whole that a place is a part of.
    pub(super) fn root_type(&self, place: &Place) -> Type {
        let ty = self.module.values.ty(place.root);
        self.module.types.pointee(ty).map_or(ty, |(_, pointee)| pointee)
    }

    pub(super) fn root_class(&self, place: &Place) -> Option<StorageClass> {
        self.module.types.pointee(self.module.values.ty(place.root)).map(|(class, _)| class)
    }

    pub(super) fn is_array(&self, ty: Type) -> bool {
        self.module.types.innermost_element(ty) != ty
    }

    pub(super) fn is_struct(&self, ty: Type) -> bool {
        matches!(self.module.types.kind(ty), TypeKind::Struct { .. })
    }

    /// What a pointer points to, or what a handle stands for.
    pub(super) fn place(&mut self, value: Value) -> Result<Place> {
        if let Some(place) = self.places.get(&value) {
            return Ok(place.clone());
        }
        let inst = &self.module.values[value];
        match self.module.types.pointee(inst.ty) {
            Some((StorageClass::PhysicalStorageBuffer, _)) => {
                let reference = self.value(value)?;
                self.dereference(value, reference)
            }
            Some((StorageClass::Input | StorageClass::Output, _)) if inst.op == Op::Variable => {
                self.built_in_variable(value)
            }
            _ => Err(self.inexpressible_until_inlined("a variable that holds an image, a sampler or a pointer")),
        }
    }

    pub(super) fn access_chain(&mut self, chain: Value) -> Result<Place> {
        let values = &self.module.values;
        let (mut place, indices) = match (values.op(chain), values.ids(chain)) {
            (Op::PtrAccessChain, &[base, element, ref indices @ ..]) => {
                (self.element_beside(chain, base, element)?, indices)
            }
            (_, &[base, ref indices @ ..]) => (self.place(base)?, indices),
            _ => return Err(Error::malformed("an access chain has no base")),
        };
        for &index in indices {
            let expr = if self.is_own_control_point(&place, index) { invocation_id() } else { self.index(index)? };
            self.check_computed_index(&place, &expr)?;
            place = self.part(place, expr)?;
            self.mark_non_uniform(&mut place, index);
        }
        Ok(place)
    }

    /// Whether an index picks the output of this invocation, in a control shader. GLSL must see that in the text.
    fn is_own_control_point(&self, place: &Place, mut index: Value) -> bool {
        if !self.is_control_point_output(place) {
            return false;
        }
        let values = &self.module.values;
        for _ in 0..MAX_COPIES {
            match (values.op(index), values.ids(index)) {
                (Op::Load, &[variable, ..]) => return self.module.built_in(variable) == Some(BuiltIn::InvocationId),
                (Op::Bitcast | Op::CopyObject, &[source]) => index = source,
                _ => break,
            }
        }
        false
    }

    /// Whether a place lies in an output that has an element for each control point.
    pub(super) fn is_control_point_output(&self, place: &Place) -> bool {
        self.entry.model == ExecutionModel::TessellationControl
            && self.module.storage_class(place.root) == Some(StorageClass::Output)
            && self.is_sized_by_stage(place.root)
    }

    /// The older versions choose among resources and colour outputs by constants only.
    fn check_computed_index(&mut self, array: &Place, index: &Expr) -> Result<()> {
        if self.profile().is_complete() || index.as_literal().is_some() || !self.is_array(array.ty) {
            return Ok(());
        }
        let is_color =
            self.entry.model == ExecutionModel::Fragment && self.root_class(array) == Some(StorageClass::Output);
        if is_color && array.family.is_none() && !self.has(features::DYNAMIC_COLOR_INDEX) {
            self.may_yield_to_inlining.set(true);
            return self.need(features::DYNAMIC_COLOR_INDEX);
        }
        let element = self.module.types.innermost_element(array.ty);
        let is_whole_resource = element == self.module.types.innermost_element(self.root_type(array));
        if !is_whole_resource || !self.module.is_decorated(array.root, Decoration::Binding) {
            return Ok(());
        }
        if self.binding_space(array.root).is_storage() {
            self.need(features::DYNAMIC_STORAGE_INDEX)
        } else {
            self.need(features::DYNAMIC_RESOURCE_INDEX)
        }
    }

    /// A part of a place. The index of a struct or vector is checked against it.
    pub(super) fn part(&mut self, mut place: Place, index: Expr) -> Result<Place> {
        let types = &self.module.types;
        let whole = place.ty;
        let number = index.as_literal().and_then(|bits| u32::try_from(bits).ok());
        let member = number.unwrap_or(0);
        place.ty = types.part(whole, member).ok_or_else(|| Error::malformed("an index does not fit its type"))?;
        let expr = std::mem::take(&mut place.expr);
        let form = std::mem::replace(&mut place.form, Form::Plain);
        place.expr = match (types.kind(whole), form) {
            (_, Form::Scattered(parts)) => {
                let Some(number) = self.within_bounds(whole, index).as_literal() else {
                    return Err(self.inexpressible_until_inlined("a computed index into this array of varyings"));
                };
                return Ok(parts[number as usize].clone());
            }
            (TypeKind::Struct { .. }, Form::BuiltIns { is_arrayed }) => {
                let element = if is_arrayed { Some(expr) } else { None };
                return self.built_in_member(place.root, whole, member, element);
            }
            (TypeKind::Struct { .. }, _) => expr.field(self.field_names(whole)[member as usize].clone()),
            (TypeKind::Vector { count, .. }, _) if number.is_some_and(|lane| lane < count) => {
                let ty = self.numeric(whole)?;
                let component = Some(ty.scalar().with_family(place.family.unwrap_or(ty.family)));
                expr.wrap(Kind::Swizzle(Swizzle { lanes: [member as u8][..].into(), width: ty.lanes, component }))
            }
            (_, Form::Column(field)) => {
                if self.is_array(place.ty) {
                    place.form = Form::Parted;
                }
                expr.index(index).field(field)
            }
            (_, form) => {
                if self.is_array(place.ty) || self.is_struct(place.ty) {
                    place.form = form;
                }
                expr.index(self.element_index(whole, index))
            }
        };
        Ok(place)
    }

    fn element_index(&self, array: Type, index: Expr) -> Expr {
        let index = self.within_bounds(array, index);
        match spacing(self.module, array) {
            1 => index,
            // The constructor lets the index have either sign.
            spacing => Expr::call("int", [index]).binary(Operator::Multiply, Expr::int(spacing)),
        }
    }

    /// GLSL refuses a constant index that is out of bounds. Using one is undefined, so any element will do.
    pub(super) fn within_bounds(&self, ty: Type, index: Expr) -> Expr {
        let Some(number) = index.as_literal() else { return index };
        let count = self.module.part_count(ty).unwrap_or(i32::MAX as u32);
        let last = count.saturating_sub(1);
        Expr::int(number.min(last.into()) as u32)
    }

    /// An integer as an index, which has 32 bits.
    pub(super) fn index(&mut self, value: Value) -> Result<Expr> {
        let ty = self.numeric_of(value)?;
        let index = self.value(value)?;
        if ty.bits == 32 || index.as_literal().is_some() {
            return Ok(index);
        }
        Ok(Expr::call("int", [index.cast(ty, ty.with_family(Family::Int))]))
    }

    /// If a value is marked `NonUniform`, says so of the index that chooses the descriptor of a place.
    pub(super) fn mark_non_uniform(&mut self, place: &mut Place, value: Value) {
        if !self.module.values[value].flags.contains(Flags::NON_UNIFORM) {
            return;
        }
        if let Some(sampler) = &mut place.sampler {
            self.mark_non_uniform(sampler, value);
        }
        let whole = self.root_type(place);
        let is_resource = self.module.is_decorated(place.root, Decoration::Binding) || self.is_descriptor(whole);
        if !is_resource || !self.is_array(whole) {
            return;
        }
        let first_access = place.expr.first_access_mut();
        let (Kind::Index, [_, index]) = (&first_access.kind, &mut first_access.operands[..]) else { return };
        let can_vary = index.any(&|part| part.as_local().is_some());
        if can_vary && !is_non_uniform(index) {
            self.require("GL_EXT_nonuniform_qualifier");
            *index = Expr::call(NON_UNIFORM, [std::mem::take(index)]);
        }
    }
}
