//! Buffer references, and the arithmetic that gives the address of a part of one.

use relume_ir::spirv::Decoration;
use relume_ir::{Error, Op, Result, Type, TypeKind, Value};

use super::place::{Form, Place};
use super::{Lowering, inexpressible};
use crate::syntax::{Expr, Family, Kind, Numeric, Operator};

/// The only member of a buffer reference to something other than a struct.
pub const REFERENT: &str = "value";

/// The longest sequence of access chains whose result is used as an address.
const MAX_CHAINED_OFFSETS: usize = 32;

impl Lowering<'_> {
    pub(super) fn dereference(&mut self, pointer: Value, mut reference: Expr) -> Result<Place> {
        let ty = self.pointee(pointer)?;
        // glslang takes the memory behind a constant reference for a constant.
        if reference.as_local().is_none() {
            let copy = self.temporary(self.module.values.ty(pointer))?;
            self.routine[copy].is_pinned = true;
            self.assign(copy, reference);
            reference = copy.into();
        }
        let memory = reference.wrap(Kind::Deref);
        if self.is_struct(ty) {
            return Ok(Place::new(pointer, memory, ty).with_form(Form::Parted));
        }
        Ok(Place::new(pointer, memory.field(REFERENT), ty))
    }

    /// What lies a number of elements after the target of a buffer reference.
    pub(super) fn element_beside(&mut self, chain: Value, base: Value, element: Value) -> Result<Place> {
        let pointer = self.module.values.ty(base);
        if self.module.types.holds_handle(pointer) {
            return Err(inexpressible("arithmetic on a pointer that is not a buffer reference"));
        }
        let Some(stride) = self.module.type_decoration(pointer, None, Decoration::ArrayStride) else {
            return Err(inexpressible("arithmetic on a buffer reference without a stride"));
        };
        let reference = self.value(base)?;
        let address = self.address_of(reference).binary(Operator::Add, self.scaled(element, stride)?);
        let moved = self.temporary(pointer)?;
        self.assign(moved, Expr::call(self.routine[moved].ty.base.clone(), [address]));
        self.locals[chain] = Some(moved);
        self.dereference(base, moved.into())
    }

    pub(super) fn address_of(&mut self, reference: Expr) -> Expr {
        self.require_type(Numeric::UINT64);
        Expr::call("uint64_t", [reference])
    }

    fn scaled(&mut self, index: Value, stride: u32) -> Result<Expr> {
        let ty = self.numeric_of(index)?;
        let signed = self.value(index)?.cast(ty, ty.with_family(Family::Int));
        Ok(Expr::call("uint64_t", [signed]).binary(Operator::Multiply, Expr::literal(Numeric::UINT64, stride.into())))
    }

    /// An access chain into a buffer reference, as a reference of its own.
    pub(super) fn pointer_value(&mut self, chain: Value) -> Result<Expr> {
        let values = &self.module.values;
        let ty = values.ty(chain);
        if self.module.types.holds_handle(ty) {
            return Err(self.inexpressible_until_inlined("a pointer, image or sampler as a value"));
        }
        let (reference, offsets) = self.reference_and_offsets(chain)?;
        let keeps_type = values.ids(chain).first().is_some_and(|&base| values.ty(base) == ty);
        if offsets.is_empty() && keeps_type {
            return Ok(reference);
        }
        let mut address = self.address_of(reference);
        for offset in offsets {
            address = address.binary(Operator::Add, offset);
        }
        Ok(Expr::call(self.type_name(ty)?.base, [address]))
    }

    /// Follows access chains back to a reference that is a value, and gives what they add to it.
    fn reference_and_offsets(&mut self, mut chain: Value) -> Result<(Expr, Vec<Expr>)> {
        let values = &self.module.values;
        let mut offsets = Vec::new();
        while self.places.contains_key(&chain)
            && let Some(&base) = values.ids(chain).first()
        {
            // The element of a `PtrAccessChain` is already in the local that `element_beside` made.
            let first_index = if values.op(chain) == Op::PtrAccessChain { 2 } else { 1 };
            self.add_offsets(self.pointee(base)?, &values.ids(chain)[first_index..], &mut offsets)?;
            if offsets.len() > MAX_CHAINED_OFFSETS {
                return Err(Error::limit(format!("an address is the sum of more than {MAX_CHAINED_OFFSETS} offsets")));
            }
            if let Some(moved) = self.locals[chain] {
                return Ok((moved.into(), offsets));
            }
            chain = base;
        }
        Ok((self.value(chain)?, offsets))
    }

    fn add_offsets(&mut self, mut ty: Type, indices: &[Value], offsets: &mut Vec<Expr>) -> Result<()> {
        let module = self.module;
        let unknown = || inexpressible("the address of a part of a matrix, or of something without a layout");
        for &index in indices {
            let member = module.values.bits(index).unwrap_or(0) as u32;
            let offset = match module.types.kind(ty) {
                TypeKind::Struct { .. } => {
                    let bytes = module.type_decoration(ty, Some(member as u16), Decoration::Offset);
                    Expr::literal(Numeric::UINT64, bytes.ok_or_else(unknown)?.into())
                }
                TypeKind::Vector { .. } => {
                    let size = self.numeric(ty)?.bits / 8;
                    self.scaled(index, size.into())?
                }
                _ => {
                    let stride = module.type_decoration(ty, None, Decoration::ArrayStride).ok_or_else(unknown)?;
                    self.scaled(index, stride)?
                }
            };
            offsets.push(offset);
            ty = module.types.part(ty, member).ok_or_else(unknown)?;
        }
        Ok(())
    }
}
