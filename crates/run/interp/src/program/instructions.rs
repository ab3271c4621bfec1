//! Turns an instruction into a step.

use std::rc::Rc;

use relume_ir::spirv::{Decoration, FPRoundingMode, Scope};
use relume_ir::{ImageType, Op, ScalarKind, Signature, Type, TypeKind, Value};

use super::build::Builder;
use super::{Access, Action, Chain, Index, Passed, Pure, Rounding, Space, Step, Together};
use crate::stop::{Result, Stop};
use crate::{image, machine, ops};

impl Builder<'_> {
    /// Gives no step for an instruction that has no effect on a run.
    pub(super) fn instruction(&mut self, value: Value, is_structured: bool) -> Result<Option<Step>> {
        let op = self.module.values.op(value);
        let ids = self.module.values.ids(value);
        if self.is_idle(value) {
            return Ok(None);
        }
        let action = self.action(value)?;
        self.program.interpolates_itself |=
            matches!(action, Action::Interpolate(_) | Action::Together(Together::InterpolateAtOffset));
        if matches!(action, Action::Together(_)) && !is_structured {
            return Err(Stop::unsupported(format!("{op} has no meaning until its function is structured")));
        }
        let operands = ids.iter().map(|&id| self.register(id)).collect::<Result<_>>()?;
        Ok(Some(Step { action, op, result: self.register(value)?, operands, scope: None }))
    }

    fn is_idle(&self, value: Value) -> bool {
        use Op::*;
        let module = self.module;
        match module.values.op(value) {
            // Memory is coherent and invocations run in turn, so there is nothing to order.
            MemoryBarrier | BeginInvocationInterlockEXT | EndInvocationInterlockEXT => true,
            // The block ends in `Terminator::Exit`.
            Kill | TerminateInvocation => true,
            Alias | Nop | Undef | Line | NoLine | AssumeTrueKHR | DebugValue | DebugDeclare => true,
            _ => module.is_non_semantic(value),
        }
    }

    fn type_of(&self, value: Value, operand: usize) -> Type {
        let values = &self.module.values;
        values.ids(value).get(operand).map_or(Type::VOID, |&id| values.ty(values.resolve(id)))
    }

    fn action(&mut self, value: Value) -> Result<Action> {
        use Op::*;
        let values = &self.module.values;
        let op = values.op(value);
        let ids = values.ids(value);
        Ok(match (op, ids) {
            (
                AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain,
                &[base, ref indices @ ..],
            ) => Action::Chain(self.space_of(self.pointee(base)?.0)?, Box::new(self.chain(value, base, indices)?)),
            (Load, &[pointer, ..]) => Action::Load(self.access(pointer)?),
            (InterpolateAtCentroid | InterpolateAtSample, &[pointer, ..]) => Action::Interpolate(self.access(pointer)?),
            (InterpolateAtOffset, _) => Action::Together(Together::InterpolateAtOffset),
            (Store, &[pointer, ..]) => Action::Store(self.access(pointer)?),
            (CopyMemory, &[target, source, ..]) => Action::Copy(Box::new([self.access(target)?, self.access(source)?])),
            (Modf | Frexp, &[_, pointer]) => Action::Split(self.access(pointer)?),
            (ArrayLength, &[pointer]) => {
                let member = values.literals(value).first().copied().unwrap_or(0);
                let array = self.program.layouts.explicit_part(self.pointee(pointer)?.1, Default::default(), member)?;
                let element = self.program.layouts.explicit_part(array.ty, array.matrices, 0)?;
                Action::ArrayLength { offset: array.bytes, stride: element.bytes.max(1) }
            }
            (_, &[pointer, ..]) if machine::is_atomic(op) => Action::Atomic(self.access(pointer)?),
            (FunctionCall, _) => {
                let callee = values.callee(value).ok_or_else(|| Stop::lacks(op))?;
                Action::Call(Box::new(self.call(callee, ids)?))
            }
            (ControlBarrier, &[scope, ..]) if values.bits(values.resolve(scope)) == Some(Scope::Subgroup as u64) => {
                Action::Together(Together::Subgroup)
            }
            (ControlBarrier, _) => Action::Barrier,
            (DemoteToHelperInvocation, _) => Action::Demote,
            (IsHelperInvocationEXT, _) => Action::IsHelper,
            _ if machine::is_event(op) => Action::Event(self.passed(ids)?),
            _ if machine::is_derivative(op) => Action::Together(Together::Derivative),
            _ if machine::is_subgroup(op) => Action::Together(Together::Subgroup),
            _ if image::needs_derivatives(op) => Action::Together(Together::Sample(self.image_type(value)?)),
            _ if image::is_access(op) => Action::Image(self.image_type(value)?),
            _ => {
                if let (CopyObject, &[source]) = (op, ids) {
                    self.matrices[value] = self.matrices[values.resolve(source)];
                }
                Action::Pure(self.pure(op, value, values.literals(value))?)
            }
        })
    }

    fn passed(&mut self, ids: &[Value]) -> Result<Box<[Passed]>> {
        let types = &self.module.types;
        let mut passed = Vec::new();
        for &id in ids {
            let register = self.register(id)?;
            let (ty, is_pointer) = match self.pointee(id) {
                Ok((class, pointee)) if self.space_of(class)? == Space::Own => (pointee, true),
                _ if types.holds_handle(self.module.values.ty(register.value)) => continue,
                _ => (self.module.values.ty(register.value), false),
            };
            self.program.layouts.cells(ty)?;
            passed.push(Passed { register, is_pointer, scalars: self.program.layouts.scalars(ty) });
        }
        Ok(passed.into())
    }

    fn image_type(&self, value: Value) -> Result<ImageType> {
        let types = &self.module.types;
        let mut ty = self.type_of(value, 0);
        loop {
            ty = match types.kind(ty) {
                TypeKind::Image(image) => return Ok(image),
                TypeKind::SampledImage { image } => image,
                TypeKind::Pointer { pointee, .. } if types.pointee(pointee).is_none() => pointee,
                _ => return Err(Stop::unsupported("an image operation has no image")),
            };
        }
    }

    pub(super) fn pure(&mut self, op: Op, value: Value, literals: &[u32]) -> Result<Pure> {
        use Op::*;
        let ty = self.module.values.ty(value);
        Ok(match op {
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => Pure::Componentwise(Rounding::default()),
            _ if op.signature().is_some() => Pure::Componentwise(self.rounding(op, value)?),
            CopyObject
            | CopyLogical
            | Pinned
            | ArithmeticFenceEXT
            | CompositeConstruct
            | ConstantComposite
            | SpecConstantComposite
            | SampledImage => Pure::Concatenate,
            Image | ExpectKHR => Pure::Extract(0),
            CompositeExtract => Pure::Extract(self.position(self.type_of(value, 0), literals)?),
            CompositeInsert => Pure::Insert(self.position(ty, literals)?),
            VectorShuffle => Pure::Shuffle(literals.into()),
            _ if ops::is_linear(op) => {
                let types = &self.module.types;
                let rows = |ty| match types.kind(ty) {
                    TypeKind::Matrix { column, .. } => Some(types.lanes(column)),
                    _ => None,
                };
                Pure::Linear(
                    [self.type_of(value, 0), self.type_of(value, 1), ty].into_iter().find_map(rows).unwrap_or(1),
                )
            }
            _ => Pure::Plain,
        })
    }

    fn rounding(&self, op: Op, value: Value) -> Result<Rounding> {
        use Op::*;
        let controls = self.module.float_controls;
        let result = self.program.layouts.scalar(self.module.values.ty(value));
        let by_default = result.kind == ScalarKind::Float && controls.round_toward_zero & result.bits != 0;
        let direction = self.module.decoration(value, Decoration::FPRoundingMode).and_then(FPRoundingMode::from_u32);
        let direction = match direction {
            None if by_default => Some(FPRoundingMode::RTZ),
            None | Some(FPRoundingMode::RTE) => None,
            directed => directed,
        };
        let converts = matches!(op.signature(), Some(Signature::Conversion(_, ScalarKind::Float)));
        if direction.is_some() && matches!(op, FAdd | FSub | FMul | FMulLegacy | Fma | FmaKHR) {
            return Err(Stop::unsupported(format!("the interpreter rounds {op} only to nearest")));
        }
        let flushed = if matches!(op, FNegate | FAbs) { 0 } else { controls.flush_denormals };
        Ok(Rounding { flushed, direction: if converts { direction } else { None } })
    }

    fn position(&mut self, mut ty: Type, indices: &[u32]) -> Result<u32> {
        let mut position = 0u64;
        for &index in indices {
            position = position.saturating_add(self.program.layouts.position(ty, index)?);
            ty = self.program.layouts.part(ty, index)?;
        }
        Ok(position.try_into().unwrap_or(u32::MAX))
    }

    fn access(&mut self, pointer: Value) -> Result<Access> {
        let (class, ty) = self.pointee(pointer)?;
        let space = self.space_of(class)?;
        let cells = self.program.layouts.cells(ty)?;
        if !matches!(space, Space::Bound | Space::Physical) {
            return Ok(Access { space, cells, fields: Rc::default() });
        }
        let key = (ty, self.matrices[self.module.values.resolve(pointer)]);
        if !self.fields.contains_key(&key) {
            let fields = self.program.layouts.fields(key.0, key.1, &|length, _| length.unwrap_or(0))?;
            self.fields.insert(key, fields.into());
        }
        Ok(Access { space, cells, fields: self.fields[&key].clone() })
    }

    fn chain(&mut self, value: Value, base: Value, mut indices: &[Value]) -> Result<Chain> {
        let module = self.module;
        let values = &self.module.values;
        let (class, mut ty) = self.pointee(base)?;
        let space = self.space_of(class)?;
        let mut matrices = self.matrices[values.resolve(base)];
        let mut chain = Chain::default();
        let has_bytes = matches!(space, Space::Bound | Space::Physical);
        if !values.op(value).is_access_chain() {
            let stride = if has_bytes {
                module.type_decoration(self.type_of(value, 0), None, Decoration::ArrayStride)
            } else {
                Some(self.program.layouts.cells(ty)?)
            };
            let (stride, &element) =
                stride.zip(indices.split_off_first()).ok_or_else(|| Stop::lacks(values.op(value)))?;
            chain.indices.push(Index { register: self.register(element)?, stride: stride.into(), count: None });
        }
        if self.is_descriptor_array(space, ty)
            && let Some(&element) = indices.split_off_first()
        {
            chain.element = Some(self.register(element)?);
            ty = self.program.layouts.part(ty, 0)?;
        }
        for &index in indices {
            let is_member = matches!(module.types.kind(ty), TypeKind::Struct { .. });
            let member = if is_member { values.bits(values.resolve(index)).unwrap_or(0) as u32 } else { 0 };
            let distance = if has_bytes {
                let part = self.program.layouts.explicit_part(ty, matrices, member)?;
                matrices = part.matrices;
                part.bytes
            } else {
                self.program.layouts.position(ty, if is_member { member } else { 1 })?
            };
            if is_member {
                chain.offset += distance;
            } else {
                let count = self.program.layouts.count(ty);
                chain.indices.push(Index { register: self.register(index)?, stride: distance, count });
            }
            ty = self.program.layouts.part(ty, member)?;
        }
        self.matrices[value] = matrices;
        Ok(chain)
    }

    fn is_descriptor_array(&self, space: Space, ty: Type) -> bool {
        let module = self.module;
        let element = self.module.types.innermost_element(ty);
        let is = |kind| module.find_decoration(module.types.attrs(element), None, kind).is_some();
        let is_block = space == Space::Bound && (is(Decoration::Block) || is(Decoration::BufferBlock));
        element != ty && (space == Space::Opaque || is_block)
    }
}
