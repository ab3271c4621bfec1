//! How exactly each instruction must be computed: `precise`, float controls, and `mediump` in GLSL ES.
//!
//! SPIR-V gives a precision to each result. GLSL ES computes an operation at the highest precision among its
//! operands. So a relaxed operand of a full operation is first copied to a full local, and a local whose precision
//! differs from that of its operands is *pinned*: tidying leaves it where it is.

use relume_ir::spirv::{Decoration, FPFastMathMode as Permissions};
use relume_ir::{Flags, Op, Result, ScalarKind, Type, TypeKind, Value};

use super::Lowering;
use super::operation::{Operation, is_float_comparison};
use super::place::Place;
use crate::profile::features;
use crate::syntax::Local;

/// What GLSL allows a driver unless the result is `precise`.
const REARRANGING: Permissions = Permissions::ALLOW_CONTRACT.union(Permissions::ALLOW_REASSOC);

/// What GLSL lets a driver assume unless the shader has the mode `SignedZeroInfNanPreserve`.
const ASSUMING: Permissions = Permissions::NOT_NAN.union(Permissions::NOT_INF).union(Permissions::NSZ);

/// The operands that stand in a full local for one instruction, each with its own local.
pub struct Widened(Vec<(Value, Local)>);

impl Lowering<'_> {
    /// Whether a value must be computed just as it is written. Notes the float controls that it needs besides.
    pub(super) fn is_precise(&mut self, value: Value) -> Result<bool> {
        let mut is_precise = self.module.values[value].flags.contains(Flags::PRECISE);
        if let Some((bits, permissions)) = self.stated_permissions(value) {
            if !permissions.contains(ASSUMING) {
                self.preserve_special_values(bits);
            }
            is_precise |= self.module.values.op(value).is_float_arithmetic() && !permissions.contains(REARRANGING);
        }
        if is_precise {
            self.need(features::PRECISE)?;
        }
        Ok(is_precise || self.must_see_nan(value))
    }

    /// OpenGL has no mode that keeps NaNs. Its drivers rearrange comparisons as if there were none, unless the
    /// outcome is `precise`.
    fn must_see_nan(&self, value: Value) -> bool {
        let is_unpromised = self.is_opengl() && !self.globals.preserving_widths.is_empty();
        is_unpromised && self.has(features::PRECISE) && is_float_comparison(self.module.values.op(value))
    }

    /// The width of the floats that an instruction works on, and what the module says may be done with them.
    fn stated_permissions(&self, value: Value) -> Option<(u8, Permissions)> {
        let module = self.module;
        let own = module.decoration(value, Decoration::FPFastMathMode).map(Permissions::from_bits_retain);
        if own.is_none() && !self.survey.has_float_defaults() {
            return None;
        }
        let operand = module.values.ids(value).first().copied().unwrap_or(value);
        let bits = self.float_width(module.values.ty(value)).or(self.float_width(module.values.ty(operand)))?;
        let permissions = own.or(self.survey.float_default(bits))?;
        if permissions.contains(Permissions::FAST) { None } else { Some((bits, permissions)) }
    }

    fn float_width(&self, ty: Type) -> Option<u8> {
        let scalar = self.module.types.shape(self.column_or_self(ty))?.scalar;
        if scalar.kind == ScalarKind::Float { Some(scalar.bits) } else { None }
    }

    fn column_or_self(&self, ty: Type) -> Type {
        match self.module.types.kind(ty) {
            TypeKind::Matrix { column, .. } => column,
            _ => ty,
        }
    }

    /// Whether something of this type can be `mediump`.
    pub(super) fn takes_precision(&self, ty: Type) -> bool {
        if !self.profile().is_embedded() {
            return false;
        }
        let element = self.module.types.innermost_element(ty);
        let is_image = matches!(self.module.types.kind(element), TypeKind::Image(_) | TypeKind::SampledImage { .. });
        is_image || self.module.types.shape(self.column_or_self(element)).is_some_and(|shape| shape.scalar.bits == 32)
    }

    /// Whether a variable or a result, which holds this type, is `mediump`.
    pub(super) fn is_relaxed(&self, value: Value, ty: Type) -> bool {
        self.module.values[value].flags.contains(Flags::RELAXED_PRECISION) && self.takes_precision(ty)
    }

    /// `mediump ` or nothing, for a variable.
    pub(super) fn precision_of(&self, variable: Value, ty: Type) -> &'static str {
        if self.is_relaxed(variable, ty) { "mediump " } else { "" }
    }

    /// `mediump ` or nothing, for a member of a struct or a block.
    pub(super) fn member_precision(&self, holder: Type, index: usize) -> &'static str {
        let types = &self.module.types;
        let is_relaxed = self.takes_precision(types.members(holder)[index].ty)
            && self
                .module
                .find_decoration(types.attrs(holder), Some(index as u16), Decoration::RelaxedPrecision)
                .is_some();
        if is_relaxed { "mediump " } else { "" }
    }

    /// Lets full copies stand in for the relaxed operands of an instruction that is not relaxed.
    pub(super) fn widen_operands(&mut self, operation: Operation) -> Result<Widened> {
        let mut widened = Widened(Vec::new());
        let is_computed_in_full = self.takes_precision(operation.ty) && !self.is_relaxed(operation.value, operation.ty);
        if !is_computed_in_full || matches!(operation.op, Op::FunctionCall | Op::CompositeExtract | Op::CompositeInsert)
        {
            return Ok(widened);
        }
        for &operand in operation.ids {
            if let Some(own) = self.locals[operand]
                && self.routine[own].is_relaxed
            {
                let copy = self.temporary(self.module.values.ty(operand))?;
                self.routine[copy].is_pinned = true;
                self.assign(copy, own.into());
                self.locals[operand] = Some(copy);
                widened.0.push((operand, own));
            }
        }
        Ok(widened)
    }

    pub(super) fn restore_operands(&mut self, widened: Widened) {
        for (operand, own) in widened.0 {
            self.locals[operand] = Some(own);
        }
    }

    /// Pins the local of a result, unless its expression is sure to have the local's precision.
    pub(super) fn pin_if_precision_changes(&mut self, operation: Operation, result: Local) {
        if !self.takes_precision(operation.ty) {
            return;
        }
        let is_relaxed = self.routine[result].is_relaxed;
        let mut must_pin = has_precision_of_its_own(operation.op);
        // Of all variables, only the built-ins have no place yet.
        let loads_built_in = operation.op == Op::Load && !self.places.contains_key(&operation.ids[0]);
        if loads_built_in {
            must_pin |= is_relaxed || self.is_low_built_in(operation.ids[0]);
        }
        for &operand in operation.ids {
            must_pin |= self.may_differ_in_precision(operand, is_relaxed);
        }
        self.routine[result].is_pinned |= must_pin;
    }

    fn may_differ_in_precision(&mut self, operand: Value, is_relaxed: bool) -> bool {
        if let Some(place) = self.places.get(&operand).cloned() {
            return self.is_place_relaxed(&place) != Some(is_relaxed);
        }
        self.is_value_relaxed(operand) == Some(!is_relaxed) || self.has_relaxed_members(operand)
    }

    /// Whether a value is relaxed, if it has a precision. Constants have none.
    fn is_value_relaxed(&self, value: Value) -> Option<bool> {
        if !self.takes_precision(self.module.values.ty(value)) {
            return None;
        }
        self.locals[value].map(|local| self.routine[local].is_relaxed)
    }

    fn has_relaxed_members(&mut self, value: Value) -> bool {
        self.has_nested_decoration(self.module.values.ty(value), Decoration::RelaxedPrecision)
    }

    /// Whether a place is relaxed, unless that depends on the member or the built-in.
    fn is_place_relaxed(&mut self, place: &Place) -> Option<bool> {
        let whole = self.root_type(place);
        if self.is_low_built_in(place.root) || self.has_nested_decoration(whole, Decoration::RelaxedPrecision) {
            return None;
        }
        Some(self.is_relaxed(place.root, whole))
    }

    /// Whether GLSL ES declares a built-in with less than full precision.
    fn is_low_built_in(&self, variable: Value) -> bool {
        use relume_ir::spirv::BuiltIn::*;
        matches!(
            self.module.built_in(variable),
            Some(PointCoord | SampleId | SamplePosition | SubgroupSize | SubgroupLocalInvocationId)
        )
    }
}

/// Whether the function that an operation becomes has a precision that does not follow from its arguments.
fn has_precision_of_its_own(op: Op) -> bool {
    use Op::*;
    matches!(op, FunctionCall | UnpackHalf2x16 | UnpackUnorm4x8 | UnpackSnorm4x8)
}
