//! Builder methods that work out the result type themselves.

use super::{Builder, Operand};
use crate::{Op, Type, Value, ValueList};

impl Builder<'_> {
    /// An operation whose result has the type of its operand.
    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.emit(op, self.ty(a), &[a])
    }

    /// An operation whose result has the type of its first operand. One that changes nothing gives that operand.
    pub fn binary(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let a = a.value(self);
        let b = b.value(self);
        self.binary_of_values(op, a, b)
    }

    fn binary_of_values(&mut self, op: Op, a: Value, b: Value) -> Value {
        use Op::*;
        match (op, self.values.bits(a), self.values.bits(b)) {
            (IAdd | ISub | BitwiseOr | ShiftLeftLogical | ShiftRightLogical, _, Some(0)) | (IMul, _, Some(1)) => a,
            (IAdd | BitwiseOr, Some(0), _) if self.ty(a) == self.ty(b) => b,
            _ => self.emit(op, self.ty(a), &[a, b]),
        }
    }

    /// An operation on a value and an integer constant of the same type.
    pub fn binary_with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.module.constant(self.module.values.ty(a), bits);
        self.binary(op, a, b)
    }

    /// A comparison, with one boolean for each component.
    pub fn compare(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let a = a.value(self);
        let b = b.value(self);
        let ty = self.module.types.with_component(self.module.values.ty(a), Type::BOOL);
        self.emit(op, ty, &[a, b])
    }

    /// A comparison of a value with the constant of the same type that has these bits.
    pub fn compare_with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.module.constant(self.module.values.ty(a), bits);
        self.compare(op, a, b)
    }

    /// `condition ? if_true : if_false`.
    pub fn select(&mut self, condition: Value, if_true: impl Operand, if_false: impl Operand) -> Value {
        let if_true = if_true.value(self);
        let if_false = if_false.value(self);
        self.emit(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// The same bits as another type. Casts of casts collapse.
    pub fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        let source = self.values.operands_of(value, Op::Bitcast).map_or(value, |[source]| source);
        self.emit(Op::Bitcast, ty, &[source])
    }

    /// One part of a composite. A scalar is its own only part.
    pub fn extract(&mut self, composite: Value, index: u32) -> Value {
        match self.types.part(self.ty(composite), index) {
            Some(ty) => self.emit_with(Op::CompositeExtract, ty, &[composite], &[index]),
            None => composite,
        }
    }

    /// A vector of these scalars, or the scalar itself if there is only one.
    pub fn vector(&mut self, components: &[Value]) -> Value {
        if let [only] = components {
            return *only;
        }
        let ty = self.module.types.vector(self.module.values.ty(components[0]), components.len() as u32);
        self.emit(Op::CompositeConstruct, ty, components)
    }

    /// A pointer to a part of what `base` points to. An index into a struct is a constant.
    pub fn access_chain(&mut self, base: Value, indices: &[Value]) -> Value {
        if indices.is_empty() {
            return base;
        }
        let (class, mut pointee) = self.types.pointee(self.ty(base)).expect("the base of a chain is a pointer");
        for &index in indices {
            let member = self.values.bits(index).unwrap_or(0) as u32;
            pointee = self.types.part(pointee, member).expect("a chain follows the parts of its type");
        }
        let ty = self.types.pointer(class, pointee);
        let ids: ValueList = std::iter::once(base).chain(indices.iter().copied()).collect();
        self.emit(Op::AccessChain, ty, &ids)
    }

    /// What a pointer points to.
    pub fn load(&mut self, pointer: Value) -> Value {
        let (_, ty) = self.types.pointee(self.ty(pointer)).expect("a load takes a pointer");
        self.emit(Op::Load, ty, &[pointer])
    }

    /// Writes through a pointer.
    pub fn store(&mut self, pointer: Value, value: Value) {
        self.effect(Op::Store, &[pointer, value]);
    }
}
