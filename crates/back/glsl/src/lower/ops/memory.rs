//! Loads, stores, calls, and the instructions that make pointers and handles.

use relume_ir::{Op, Result};

use super::Lowered;
use crate::lower::Lowering;
use crate::lower::layout::spacing;
use crate::lower::operation::Operation;
use crate::lower::place::Place;
use crate::syntax::{Expr, Family, Operator};

impl Lowering<'_> {
    pub(super) fn memory_operation(&mut self, operation: Operation) -> Result<Option<Lowered>> {
        if let Some(mut place) = self.derived_place(operation)? {
            self.mark_non_uniform(&mut place, operation.value);
            self.places.insert(operation.value, place);
            return Ok(Some(Lowered::Done));
        }
        Ok(Some(match operation.op {
            Op::Load => Lowered::Value(self.read(operation)?),
            Op::Store | Op::CopyMemory => {
                self.write(operation)?;
                Lowered::Done
            }
            Op::ArrayLength => Lowered::Value(self.array_length(operation)?),
            Op::FunctionCall => Lowered::Value(self.call(operation.value)?),
            Op::Nop | Op::AssumeTrueKHR => Lowered::Done,
            _ => return Ok(None),
        }))
    }

    fn read(&mut self, operation: Operation) -> Result<Expr> {
        let mut place = self.place(operation.id(0)?)?;
        self.mark_non_uniform(&mut place, operation.value);
        let loaded = self.load(place)?;
        let is_volatile = self.survey.volatility.applies_to(self.module, operation.value);
        // A copy in a loop keeps its place as it is.
        Ok(if is_volatile && !self.has_specialized_length(operation.ty) { loaded.in_order() } else { loaded })
    }

    fn array_length(&mut self, operation: Operation) -> Result<Expr> {
        let block = self.place(operation.id(0)?)?;
        let member = operation.literals.first().copied().unwrap_or(0);
        let array = self.part(block, Expr::int(member))?;
        let mut length = array.expr.field("length()");
        let spacing = spacing(self.module, array.ty);
        if spacing > 1 {
            length = length.binary(Operator::Divide, Expr::int(spacing));
        }
        self.result_from_word(operation, Family::Int, length)
    }

    fn derived_place(&mut self, operation: Operation) -> Result<Option<Place>> {
        let is_handle = self.module.types.holds_handle(operation.ty);
        let retyped = |place: Place| Place { ty: operation.ty, ..place };
        Ok(Some(match operation.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => self.access_chain(operation.value)?,
            _ if !is_handle => return Ok(None),
            Op::Load if !self.is_descriptor(operation.ty) => {
                return Err(
                    self.inexpressible_until_inlined("a variable that holds a pointer or a struct of resources")
                );
            }
            Op::Load | Op::CopyObject => self.place(operation.id(0)?)?,
            Op::Image => Place { sampler: None, ..retyped(self.place(operation.id(0)?)?) },
            Op::SampledImage => {
                let sampler = Some(Box::new(self.place(operation.id(1)?)?));
                Place { sampler, ..retyped(self.place(operation.id(0)?)?) }
            }
            Op::CompositeExtract => {
                let mut place = self.place(operation.id(0)?)?;
                for &index in operation.literals {
                    place = self.part(place, Expr::int(index))?;
                }
                place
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
            op => {
                return Err(
                    self.inexpressible_until_inlined(format_args!("{op} that gives a pointer, an image or a sampler"))
                );
            }
        }))
    }

    fn write(&mut self, operation: Operation) -> Result<()> {
        let target = self.place(operation.id(0)?)?;
        let source = operation.id(1)?;
        if self.module.types.holds_handle(target.ty) {
            return Err(self.inexpressible_until_inlined("a variable that holds a pointer, an image or a sampler"));
        }
        if operation.op == Op::Store {
            let value = self.value(source)?;
            return self.store(target, value);
        }
        let source = self.place(source)?;
        let value = self.load_converted(source, target.ty)?;
        if self.is_stored_whole(&target) {
            return self.store(target, value);
        }
        // The source may overlap the target, so all of it is read first.
        let copy = self.temporary(target.ty)?;
        self.store_to_variable(copy, target.ty, value)?;
        self.store(target, copy.into())
    }
}
