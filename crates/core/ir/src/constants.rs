//! Making and inspecting constants.
//!
//! Constants are interned, so equal ones are the same [`Value`]. A scalar, booleans included, is an `Op::Constant`
//! with its bits zero-extended into one or two words. A constant vector is always an `Op::ConstantComposite`.
//! Only other types have an `Op::ConstantNull`. Specialization constants are not constants here.

use crate::eval::float_to_bits;
use crate::{FunctionId, Module, Op, Symbol, Type, TypeKind, Value, ValueList, Values};

impl Values {
    /// The undefined value of a type.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty, &[], &[])
    }

    /// Whether a value is undefined as a whole.
    pub fn is_undef(&self, value: Value) -> bool {
        self.op(value) == Op::Undef
    }

    /// Whether a value is a constant. A composite may still have undefined parts.
    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Constant | Op::ConstantComposite | Op::ConstantNull)
    }

    /// The bits of a scalar constant, zero-extended.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        if self.op(value) == Op::Constant { Some(self.literal_bits(value)) } else { None }
    }

    /// The first one or two literals as a number: the bits of a constant, or the default of a specialization constant.
    #[inline]
    pub fn literal_bits(&self, value: Value) -> u64 {
        match *self.literals(value) {
            [] => 0,
            [low] => low.into(),
            [low, high, ..] => u64::from(high) << 32 | u64::from(low),
        }
    }

    /// The bits of a scalar constant, or of a constant vector whose components are all equal.
    #[inline]
    pub fn splat_bits(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Constant => Some(self.literal_bits(value)),
            Op::ConstantComposite => self.common_bits(self.ids(value)),
            _ => None,
        }
    }

    #[inline(never)]
    fn common_bits(&self, parts: &[Value]) -> Option<u64> {
        let (&first, rest) = parts.split_first()?;
        if rest.iter().all(|&other| other == first) { self.bits(first) } else { None }
    }

    /// The function that a call invokes or that an `Op::FunctionRef` names.
    pub fn callee(&self, value: Value) -> Option<FunctionId> {
        if !matches!(self.op(value), Op::FunctionCall | Op::FunctionRef) {
            return None;
        }
        self.literals(value).first().map(|&index| FunctionId(index))
    }
}

impl Module {
    /// The scalar constant with these bits, cut to the width of the type, or a vector of it.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let shape = self.types.shape(ty).expect("a constant has a scalar or vector type");
        let bits = bits & shape.scalar.mask();
        let component = self.types.component(ty);
        let words = [bits as u32, (bits >> 32) as u32];
        let scalar = match shape.scalar.bits {
            ..=32 => self.values.intern_word(component, words[0]),
            _ => self.values.intern(Op::Constant, component, &[], &words),
        };
        if shape.lanes == 1 {
            return scalar;
        }
        self.values.intern(Op::ConstantComposite, ty, &ValueList::from_elem(scalar, shape.lanes.into()), &[])
    }

    /// The float constant of a scalar or vector type that is nearest to `number`.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let shape = self.types.shape(ty).expect("a constant has a scalar or vector type");
        self.constant(ty, float_to_bits(number, shape.scalar.bits))
    }

    /// A `u32` constant.
    pub fn u32(&mut self, number: u32) -> Value {
        self.values.intern_word(Type::U32, number)
    }

    /// An `i32` constant.
    pub fn i32(&mut self, number: i32) -> Value {
        self.values.intern_word(Type::I32, number as u32)
    }

    /// An `f32` constant.
    pub fn f32(&mut self, number: f32) -> Value {
        self.values.intern_word(Type::F32, number.to_bits())
    }

    /// `true` or `false`.
    pub fn bool(&mut self, truth: bool) -> Value {
        self.values.intern_word(Type::BOOL, truth.into())
    }

    /// The constant of any type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> Value {
        match self.types.shape(ty) {
            Some(_) => self.constant(ty, 0),
            None => self.values.intern(Op::ConstantNull, ty, &[], &[]),
        }
    }

    /// The undefined value of a type.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.values.undef(ty)
    }

    /// The constant made of one constant or undefined value for each part of the type.
    pub fn composite(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.values.intern(Op::ConstantComposite, ty, parts, &[])
    }

    /// A string as an operand, as `DebugPrintf` takes it.
    pub fn string(&mut self, text: Symbol) -> Value {
        self.values.intern(Op::String, Type::VOID, &[], &[text.0])
    }

    /// The text of a value made by [`string`](Self::string).
    pub fn string_text(&self, value: Value) -> Option<&str> {
        if self.values.op(value) != Op::String {
            return None;
        }
        let &index = self.values.literals(value).first()?;
        Some(&self.symbols[Symbol(index)])
    }

    /// The type of an array without a stride.
    pub fn array_type(&mut self, element: Type, length: u32) -> Type {
        let length = self.u32(length);
        self.types.intern(TypeKind::Array { element, length })
    }

    /// The number of parts of a composite type, unless it is known only at run time or after specialization.
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        match self.types.kind(ty) {
            TypeKind::Vector { count, .. } | TypeKind::Matrix { count, .. } => Some(count),
            TypeKind::Array { length, .. } => self.values.bits(self.values.resolve(length))?.try_into().ok(),
            TypeKind::Struct { count, .. } => Some(count),
            _ => None,
        }
    }
}
