//! Conversions of values, and of their bits.

use relume_ir::spirv::{Decoration, FPRoundingMode};
use relume_ir::{Error, Flags, Op, Result, Value};

use crate::lower::declare::Helper;
use crate::lower::operation::Operation;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Expr, Kind, Numeric, Relation};

/// An address as two words.
const HALVES: Numeric = Numeric { lanes: 2, ..Numeric::UINT };

impl Lowering<'_> {
    pub(super) fn conversion(&mut self, operation: Operation) -> Result<Option<Expr>> {
        let (from, to) = match operation.op {
            Op::ConvertFToU => (Float, Uint),
            Op::ConvertFToS => (Float, Int),
            Op::ConvertUToF => (Uint, Float),
            Op::ConvertSToF => (Int, Float),
            Op::UConvert => (Uint, Uint),
            Op::SConvert => (Int, Int),
            Op::FConvert => (Float, Float),
            Op::Bitcast | Op::ConvertUToPtr | Op::ConvertPtrToU => return self.reinterpret(operation).map(Some),
            Op::PtrEqual | Op::PtrNotEqual => {
                let relation = if operation.op == Op::PtrEqual { Relation::Equal } else { Relation::NotEqual };
                let addresses = [self.address(operation.id(0)?)?, self.address(operation.id(1)?)?];
                return Ok(Some(Expr::new(Kind::Compare(relation, Uint), addresses)));
            }
            _ => return Ok(None),
        };
        let source = operation.id(0)?;
        let operand = self.value_as(source, from)?;
        let ty = self.numeric(operation.ty)?;
        let narrows_to_half = operation.op == Op::FConvert && self.numeric_of(source)?.bits == 32 && ty.bits == 16;
        let rounding = self.module.decoration(operation.value, Decoration::FPRoundingMode);
        if let Some(mode) = rounding.and_then(FPRoundingMode::from_u32) {
            if !narrows_to_half {
                return Err(inexpressible("a rounding mode on another conversion than from 32 to 16 bits"));
            }
            return Ok(Some(self.call_helper_by_lane(Helper::Round(mode), ty, operand)));
        }
        // glslang passes `precise` on to arithmetic only.
        if narrows_to_half && self.module.values[operation.value].flags.contains(Flags::PRECISE) {
            return Ok(Some(self.call_helper_by_lane(Helper::Narrow, ty, operand)));
        }
        self.result_from(operation, to, Expr::call(ty.with_family(to).name(), [operand])).map(Some)
    }

    fn address(&mut self, pointer: Value) -> Result<Expr> {
        let reference = self.value(pointer)?;
        Ok(self.address_of(reference))
    }

    /// A conversion of bits between numbers and buffer references.
    fn reinterpret(&mut self, operation: Operation) -> Result<Expr> {
        let types = &self.module.types;
        let source = operation.id(0)?;
        let value = self.value(source)?;
        let is_from_pointer = types.pointee(self.module.values.ty(source)).is_some();
        if types.pointee(operation.ty).is_some() {
            let address = if is_from_pointer { value } else { self.number_as_address(source, value)? };
            return Ok(Expr::call(self.type_name(operation.ty)?.base, [address]));
        }
        let to = self.numeric(operation.ty)?;
        if is_from_pointer {
            return self.reference_as_number(value, to);
        }
        let from = self.numeric_of(source)?;
        self.regroup(value, from, to)
    }

    /// A number as one of the types that a reference is made from.
    fn number_as_address(&mut self, source: Value, value: Expr) -> Result<Expr> {
        let from = self.numeric_of(source)?;
        if from.lanes > 1 {
            self.require("GL_EXT_buffer_reference_uvec2");
            return self.regroup(value, from, HALVES);
        }
        let unsigned = value.cast(from, from.with_family(Uint));
        Ok(if from.bits == 64 { unsigned } else { self.address_of(unsigned) })
    }

    fn reference_as_number(&mut self, reference: Expr, to: Numeric) -> Result<Expr> {
        if to.lanes > 1 {
            self.require("GL_EXT_buffer_reference_uvec2");
            return self.regroup(Expr::call(HALVES.name(), [reference]), HALVES, to);
        }
        let address = self.address_of(reference);
        Ok(if to.bits == 64 { address.cast(Numeric::UINT64, to) } else { Expr::call(to.name(), [address]) })
    }

    /// The same bits as a type that may have another number of components.
    fn regroup(&mut self, value: Expr, from: Numeric, to: Numeric) -> Result<Expr> {
        let size = |ty: Numeric| u32::from(ty.bits) * u32::from(ty.lanes);
        if size(from) != size(to) {
            return Err(Error::malformed("a cast changes the number of bits"));
        }
        if from.lanes == to.lanes {
            self.require_type(from);
            self.require_type(to);
            return Ok(value.cast(from, to));
        }
        let (wide, narrow) = if from.bits > to.bits { (from, to) } else { (to, from) };
        let group = narrow.with_lanes(wide.bits / narrow.bits);
        let mut parts = Vec::new();
        for lane in 0..wide.lanes {
            let part = if from == wide {
                self.unpack(value.clone().swizzle(wide.lanes, [lane]), wide.scalar(), group)
            } else {
                let lanes = lane * group.lanes..(lane + 1) * group.lanes;
                self.pack(value.clone().swizzle(narrow.lanes, lanes), group, wide.scalar())
            };
            parts.push(part);
        }
        Ok(if parts.len() == 1 { parts.swap_remove(0) } else { Expr::new(Kind::Vector(to), parts) })
    }

    fn pack(&mut self, group: Expr, from: Numeric, to: Numeric) -> Expr {
        let (name, packed) = self.packing_function(from, to);
        Expr::call(format!("pack{name}"), [group.cast(from, from.with_family(Uint))]).cast(packed, to)
    }

    fn unpack(&mut self, scalar: Expr, from: Numeric, to: Numeric) -> Expr {
        let (name, packed) = self.packing_function(to, from);
        let name = if to.bits == 8 { "8" } else { name };
        Expr::call(format!("unpack{name}"), [scalar.cast(from, packed)]).cast(to.with_family(Uint), to)
    }

    /// How the function ends that packs a group into a scalar, and the type that it gives.
    fn packing_function(&mut self, group: Numeric, scalar: Numeric) -> (&'static str, Numeric) {
        let unsigned = scalar.with_family(Uint);
        let (name, packed) = match (group.bits, scalar.bits) {
            (32, _) if scalar.family == Float => ("Double2x32", scalar),
            (32, _) => ("Uint2x32", unsigned),
            (16, 32) => ("Uint2x16", unsigned),
            (16, _) => ("Uint4x16", unsigned),
            (_, 16) => ("16", unsigned),
            _ => ("32", unsigned),
        };
        self.require_type(group.with_family(Uint));
        self.require_type(packed);
        (name, packed)
    }
}
