//! Loads, stores, calls, and the instructions that make pointers and handles.

use relume_ir::{Op, Result, TypeKind};

use super::{Lowered, Operation};
use crate::lower::places::{Form, Place};
use crate::lower::{Lowering, inexpressible};
use crate::syntax::{Effect, Expr, Family, Operator};

impl Lowering<'_> {
    pub(super) fn memory_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        if let Some(mut place) = self.derived_place(operation)? {
            self.mark_non_uniform(&mut place, operation.value);
            self.places.insert(operation.value, place);
            return Ok(Some(Lowered::Done));
        }
        let value = match operation.op {
            Op::Load => {
                let mut place = self.place(operation.id(0)?)?;
                self.mark_non_uniform(&mut place, operation.value);
                let loaded = self.load(place)?;
                // Parentheses with the effect of a write keep tidying from moving, merging or dropping the load.
                let is_volatile = self.globals.volatility.applies_to(self.module, operation.value);
                if is_volatile { Expr::call_with(Effect::Writes, "", [loaded]) } else { loaded }
            }
            Op::Store | Op::CopyMemory => return self.write(operation).map(|()| Some(Lowered::Done)),
            Op::ArrayLength => {
                let block = self.place(operation.id(0)?)?;
                let array = self.part(block, Expr::int(operation.literals.first().copied().unwrap_or(0)))?;
                let length = match crate::lower::declare::spacing(self.module, array.ty) {
                    1 => array.expr.field("length()"),
                    spacing => array.expr.field("length()").binary(Operator::Divide, Expr::int(spacing)),
                };
                self.result_from_word(operation, Family::Int, length)?
            }
            Op::FunctionCall => self.call(operation.value)?,
            Op::Nop | Op::AssumeTrueKHR => return Ok(Some(Lowered::Done)),
            _ => return Ok(None),
        };
        Ok(Some(Lowered::Value(value)))
    }

    fn derived_place(&mut self, operation: Operation) -> Result<Option<Place>> {
        let is_handle = self.module.types.holds_handle(operation.ty);
        let retyped = |place: Place| Place { ty: operation.ty, ..place };
        Ok(Some(match operation.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => self.access_chain(operation.value)?,
            _ if !is_handle => return Ok(None),
            Op::Load if !self.is_descriptor(operation.ty) => {
                return Err(inexpressible(
                    "a variable that holds a pointer or a struct of resources; -O2 removes most",
                ));
            }
            Op::Load | Op::CopyObject => self.place(operation.id(0)?)?,
            Op::Image => Place { sampler: None, ..retyped(self.place(operation.id(0)?)?) },
            Op::SampledImage => {
                let sampler = Some(Box::new(self.place(operation.id(1)?)?));
                Place { sampler, ..retyped(self.place(operation.id(0)?)?) }
            }
            Op::CompositeExtract => {
                let whole = self.place(operation.id(0)?)?;
                operation.literals.iter().try_fold(whole, |place, &index| self.part(place, Expr::int(index)))?
            }
            Op::ImageTexelPointer => {
                let image = self.place(operation.id(0)?)?;
                let ty = self.image_type(image.ty)?;
                let mut texel = vec![self.texel_coordinate(operation.id(1)?, ty)?];
                if ty.multisampled {
                    texel.push(self.word_as(operation.id(2)?, Family::Int)?);
                }
                Place { texel, ..image }
            }
            Op::ConvertUToAccelerationStructureKHR => {
                let address = self.value_as(operation.id(0)?, Family::Uint)?;
                Place::new(operation.value, Expr::call(self.type_name(operation.ty)?.base, [address]), operation.ty)
            }
            op => return Err(inexpressible(format_args!("{op} that gives a pointer, an image or a sampler"))),
        }))
    }

    fn write(&mut self, operation: Operation) -> Result<()> {
        let target = self.place(operation.id(0)?)?;
        let source = operation.id(1)?;
        if matches!(self.module.types.kind(target.ty), TypeKind::Pointer { .. })
            && self.module.types.holds_handle(target.ty)
        {
            return Err(inexpressible("a variable that holds a pointer; -O2 removes most"));
        }
        if operation.op == Op::Store {
            let value = self.value(source)?;
            return self.store(target, value);
        }
        let source = self.place(source)?;
        let mut value = self.load_converted(source, target.ty)?;
        if target.form != Form::Plain {
            let copy = self.temporary(target.ty)?;
            self.assign(copy, std::mem::replace(&mut value, copy.into()));
        }
        self.store(target, value)
    }
}
