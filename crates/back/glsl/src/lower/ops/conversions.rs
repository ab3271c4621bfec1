//! Conversions of values, and of their bits.

use relume_ir::{Flags, Op, Result, Value};

use super::Operation;
use crate::lower::declare::Helper;
use crate::lower::{Lowering, inexpressible};
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Expr, Kind, Numeric, Relation};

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
        let rounding = self.module.decoration(operation.value, relume_ir::spirv::Decoration::FPRoundingMode);
        if rounding.is_some_and(|mode| mode != relume_ir::spirv::FPRoundingMode::RTE as u32) {
            return Err(inexpressible("a conversion with a rounding mode of its own"));
        }
        let operand = self.value_as(operation.id(0)?, from)?;
        let ty = self.numeric(operation.ty)?;
        // glslang passes `precise` on to arithmetic only.
        let is_precise = self.module.values[operation.value].flags.contains(Flags::PRECISE);
        if is_precise && operation.op == Op::FConvert && (self.numeric_of(operation.id(0)?)?.bits, ty.bits) == (32, 16)
        {
            return Ok(Some(self.call_helper_by_lane(Helper::Narrow, ty, operand)));
        }
        self.result_from(operation, to, Expr::call(ty.with_family(to).name(), [operand])).map(Some)
    }

    fn address(&mut self, pointer: Value) -> Result<Expr> {
        self.value(pointer).map(|reference| self.address_of(reference))
    }

    /// A conversion of bits between numbers and buffer references.
    fn reinterpret(&mut self, operation: Operation) -> Result<Expr> {
        const HALVES: Numeric = Numeric { lanes: 2, ..Numeric::UINT };
        let types = &self.module.types;
        let source = operation.id(0)?;
        let is_pointer = |ty| types.pointee(ty).is_some();
        let value = self.value(source)?;
        match (is_pointer(self.module.values.ty(source)), is_pointer(operation.ty)) {
            (false, false) => {
                let from = self.numeric_of(source)?;
                let to = self.numeric(operation.ty)?;
                self.regroup(value, from, to)
            }
            (true, true) => Ok(Expr::call(self.type_name(operation.ty)?.base, [value])),
            (false, true) => {
                let from = self.numeric_of(source)?;
                let address = if from.lanes > 1 {
                    self.require("GL_EXT_buffer_reference_uvec2");
                    self.regroup(value, from, HALVES)?
                } else {
                    let unsigned = value.cast(from, from.with_family(Uint));
                    if from.bits == 64 { unsigned } else { self.address_of(unsigned) }
                };
                Ok(Expr::call(self.type_name(operation.ty)?.base, [address]))
            }
            (true, false) => {
                let to = self.numeric(operation.ty)?;
                if to.lanes > 1 {
                    self.require("GL_EXT_buffer_reference_uvec2");
                    return self.regroup(Expr::call(HALVES.name(), [value]), HALVES, to);
                }
                let address = self.address_of(value);
                Ok(if to.bits == 64 { address.cast(Numeric::UINT64, to) } else { Expr::call(to.name(), [address]) })
            }
        }
    }

    /// The same bits as a type that may have another number of components.
    fn regroup(&mut self, value: Expr, from: Numeric, to: Numeric) -> Result<Expr> {
        let size = |ty: Numeric| u32::from(ty.bits) * u32::from(ty.lanes);
        if size(from) != size(to) {
            return Err(relume_ir::Error::malformed("a cast changes the number of bits"));
        }
        if from.lanes == to.lanes {
            [from, to].into_iter().for_each(|ty| self.require_type(ty));
            return Ok(value.cast(from, to));
        }
        let (wide, narrow) = if from.bits > to.bits { (from, to) } else { (to, from) };
        let group = narrow.with_lanes(wide.bits / narrow.bits);
        let mut parts = Vec::new();
        for lane in 0..wide.lanes {
            parts.push(if from == wide {
                self.unpack(value.clone().swizzle(wide.lanes, [lane]), wide.scalar(), group)
            } else {
                let lanes = lane * group.lanes..(lane + 1) * group.lanes;
                self.pack(value.clone().swizzle(narrow.lanes, lanes), group, wide.scalar())
            });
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
