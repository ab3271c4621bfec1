//! The types of operands and results, for the operations that passes look into.

use super::{Check, ensure};
use crate::fold::UNDEFINED_LANE;
use crate::{Module, Op, ScalarKind, Shape, Signature, Type, TypeKind, Value};

pub(super) fn check(module: &Module, value: Value) -> Check {
    let inst = &module.values[value];
    let ids = module.values.ids(value);
    ensure(ids.len() >= inst.op.required_ids(), "it lacks an operand")?;
    let (mut few, many): ([Type; 4], Vec<Type>);
    let types = ids.iter().map(|&id| module.values.ty(id));
    let operands = if ids.len() <= 4 {
        few = Default::default();
        for (slot, ty) in few.iter_mut().zip(types) {
            *slot = ty;
        }
        &few[..ids.len()]
    } else {
        many = types.collect();
        &many
    };
    let typing = Typing { module, value, result: inst.ty, operands, literals: module.values.literals(value) };
    let holds = match inst.op.signature() {
        Some(signature) => typing.componentwise(inst.op, signature),
        None => typing.other(inst.op),
    };
    ensure(holds == Some(true) || typing.is_foreign(inst.op), "the types of its operands and result do not fit")
}

/// One instruction. The rules give `None`, like `Some(false)`, where a type is not even of the right kind.
struct Typing<'a> {
    module: &'a Module,
    value: Value,
    result: Type,
    operands: &'a [Type],
    literals: &'a [u32],
}

impl Typing<'_> {
    fn shape(&self, ty: Type) -> Option<Shape> {
        self.module.types.shape(ty)
    }

    fn is(&self, ty: Type, kind: ScalarKind) -> bool {
        self.shape(ty).is_some_and(|shape| shape.scalar.kind == kind)
    }

    fn is_index(&self, ty: Type) -> bool {
        self.is(ty, ScalarKind::Int) && !self.module.types.is_vector(ty)
    }

    fn pointee(&self, ty: Type) -> Option<Type> {
        Some(self.module.types.pointee(ty)?.1)
    }

    /// Whether the instruction works on a type that we do not model, such as a cooperative matrix, in a way that
    /// passes then leave alone.
    fn is_foreign(&self, op: Op) -> bool {
        let types = &self.module.types;
        let is_other = |ty| types.is_foreign(ty);
        let points_to_other = |ty| is_other(ty) || self.pointee(ty).is_some_and(is_other);
        match op {
            Op::CopyObject | Op::FunctionCall | Op::Variable => false,
            Op::CompositeExtract | Op::VectorExtractDynamic | Op::Load | Op::Store => is_other(self.operands[0]),
            Op::AccessChain | Op::InBoundsAccessChain => points_to_other(self.operands[0]),
            Op::CompositeInsert | Op::VectorInsertDynamic | Op::ConstantComposite | Op::SpecConstantComposite => {
                is_other(self.result)
            }
            // A struct or an array that is built of foreign parts is checked like any other.
            Op::CompositeConstruct if !types.is_vector(self.result) => is_other(self.result),
            _ => self.operands.iter().chain([&self.result]).any(|&ty| is_other(ty)),
        }
    }

    fn componentwise(&self, op: Op, signature: Signature) -> Option<bool> {
        let result = self.shape(self.result)?;
        let first = self.shape(self.operands[0])?;
        let all_like = |shape| self.operands.iter().all(|&ty| self.shape(ty) == Some(shape));
        let fits = match signature {
            Signature::Uniform(kind) => result.scalar.kind == kind && all_like(result),
            Signature::Test(kind) => {
                result.scalar.kind == ScalarKind::Bool && first.scalar.kind == kind && all_like(first)
            }
            Signature::Conversion(from, to) => first.scalar.kind == from && result.scalar.kind == to,
            Signature::Scaling(kind) => {
                let second = self.shape(self.operands[1])?;
                result.scalar.kind == kind
                    && first == result
                    && second.scalar.kind == ScalarKind::Int
                    && second.lanes == first.lanes
            }
        };
        Some(fits && first.lanes == result.lanes && self.operands.len() == op.required_ids())
    }

    fn other(&self, op: Op) -> Option<bool> {
        let types = &self.module.types;
        let result = self.result;
        Some(match (op, self.operands) {
            (Op::CopyObject | Op::Pinned, &[source]) => source == result,
            (Op::Select, &[condition, a, b]) => {
                let lanes_fit = types.lanes(condition) == 1 || types.lanes(condition) == types.lanes(result);
                self.is(condition, ScalarKind::Bool) && lanes_fit && a == result && b == result
            }
            (Op::Bitcast, &[source]) => self.bitcast(source)?,
            (Op::Any | Op::All, &[source]) => {
                result == Type::BOOL && self.is(source, ScalarKind::Bool) && types.is_vector(source)
            }
            (Op::BitFieldUExtract | Op::BitFieldSExtract | Op::BitFieldInsert, &[ref fields @ .., offset, count]) => {
                let fields_fit = fields.len() + 2 == op.required_ids() && fields.iter().all(|&ty| ty == result);
                self.is(result, ScalarKind::Int) && fields_fit && self.is_index(offset) && self.is_index(count)
            }
            (Op::Dot, &[a, b]) => {
                a == b && types.is_vector(a) && self.is(a, ScalarKind::Float) && types.component(a) == result
            }
            (Op::VectorTimesScalar, &[vector, scalar]) => {
                vector == result
                    && types.is_vector(vector)
                    && self.is(scalar, ScalarKind::Float)
                    && types.component(vector) == scalar
            }
            (Op::CompositeExtract, &[composite]) => self.has_part_at_literals(composite, result)?,
            (Op::CompositeInsert, &[part, composite]) => {
                composite == result && self.has_part_at_literals(composite, part)?
            }
            (Op::CompositeConstruct, _) if types.is_vector(result) => {
                let lanes: u32 = self.operands.iter().map(|&ty| types.lanes(ty)).sum();
                lanes == types.lanes(result)
                    && self.operands.iter().all(|&ty| types.component(ty) == types.component(result))
            }
            (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, parts) => {
                let is_composite = types.part(result, 0).is_some() || self.module.part_count(result) == Some(0);
                let count_fits = self.module.part_count(result).is_none_or(|count| count as usize == parts.len());
                is_composite && count_fits && (0..).zip(parts).all(|(index, &ty)| types.part(result, index) == Some(ty))
            }
            (Op::VectorShuffle, &[a, b]) => {
                let in_range = |&lane: &u32| lane == UNDEFINED_LANE || lane < types.lanes(a) + types.lanes(b);
                [a, b, result].iter().all(|&ty| types.is_vector(ty) && types.component(ty) == types.component(result))
                    && self.literals.len() == types.lanes(result) as usize
                    && self.literals.iter().all(in_range)
            }
            (Op::VectorExtractDynamic, &[vector, index]) => {
                types.is_vector(vector) && types.component(vector) == result && self.is_index(index)
            }
            (Op::VectorInsertDynamic, &[vector, part, index]) => {
                vector == result && types.is_vector(vector) && types.component(vector) == part && self.is_index(index)
            }
            (Op::Variable, initializer) => {
                let (class, pointee) = types.pointee(result)?;
                self.literals == [class as u32] && initializer.len() <= 1 && initializer.iter().all(|&ty| ty == pointee)
            }
            (Op::Load, &[pointer, ..]) => self.pointee(pointer)? == result,
            (Op::Store, &[pointer, stored, ..]) => self.pointee(pointer)? == stored,
            (Op::CopyMemory, &[target, source, ..]) => self.pointee(target).and(self.pointee(source)).is_some(),
            (Op::AccessChain | Op::InBoundsAccessChain, _) => self.access_chain()?,
            (Op::FunctionCall, arguments) => {
                let callee = self.module.functions.get(self.module.values.callee(self.value)?)?;
                if !callee.is_defined() {
                    return Some(false);
                }
                let parameters = callee.parameters().iter().map(|&id| self.module.values.ty(id));
                // DXC passes any memory as a `Function` pointer. The optimizer inlines such a call, or refuses it.
                let fits = |(parameter, &argument): (Type, &Type)| match types.pointee(parameter) {
                    Some((crate::spirv::StorageClass::Function, pointee)) => self.pointee(argument) == Some(pointee),
                    _ => parameter == argument,
                };
                callee.result == result && parameters.len() == arguments.len() && parameters.zip(arguments).all(fits)
            }
            (Op::DebugValue | Op::DebugDeclare, _) => {
                matches!(self.literals, &[subject] if (subject as usize) < self.module.values.count())
                    && self.module.has_debug_info()
            }
            (Op::FunctionRef, _) => self.module.functions.is_valid(self.module.values.callee(self.value)?),
            (Op::SampledImage, &[image, sampler]) => {
                matches!((types.kind(result), types.kind(image)), (TypeKind::SampledImage { .. }, TypeKind::Image(_)))
                    && types.kind(sampler) == TypeKind::Sampler
            }
            (Op::Image, &[sampled]) => types.kind(sampled) == TypeKind::SampledImage { image: result },
            (Op::Constant | Op::SpecConstant, _) => {
                let shape = self.shape(result)?;
                shape.lanes == 1 && self.literals.len() == usize::from(shape.scalar.bits.div_ceil(32))
            }
            // These have rules above, so they get here only with too many operands.
            (Op::CopyObject | Op::Pinned | Op::Select | Op::Bitcast | Op::Any | Op::All | Op::Dot, _)
            | (Op::VectorTimesScalar | Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle, _)
            | (Op::VectorExtractDynamic | Op::VectorInsertDynamic | Op::SampledImage | Op::Image, _) => false,
            _ => true,
        })
    }

    fn bitcast(&self, source: Type) -> Option<bool> {
        const POINTER_BITS: u32 = 64;
        let size = |ty| match self.shape(ty) {
            Some(shape) if shape.scalar.kind == ScalarKind::Bool => None,
            Some(shape) => Some(u32::from(shape.scalar.bits) * u32::from(shape.lanes)),
            None => self.pointee(ty).map(|_| POINTER_BITS),
        };
        Some(size(source)? == size(self.result)?)
    }

    fn has_part_at_literals(&self, mut ty: Type, part: Type) -> Option<bool> {
        for &index in self.literals {
            if let TypeKind::Other(_) = self.module.types.kind(ty) {
                return Some(true);
            }
            if self.module.part_count(ty).is_some_and(|count| index >= count) {
                return Some(false);
            }
            ty = self.module.types.part(ty, index)?;
        }
        Some(ty == part && !self.literals.is_empty())
    }

    fn access_chain(&self) -> Option<bool> {
        let types = &self.module.types;
        let values = &self.module.values;
        let (class, mut ty) = types.pointee(self.operands[0])?;
        for &index in &values.ids(self.value)[1..] {
            let member = match types.kind(ty) {
                TypeKind::Struct { .. } => values.bits(values.resolve(index))?.try_into().ok()?,
                TypeKind::Other(_) => return Some(true),
                _ => 0,
            };
            if !self.is_index(values.ty(index)) {
                return Some(false);
            }
            ty = types.part(ty, member)?;
        }
        Some(types.pointee(self.result)? == (class, ty))
    }
}
