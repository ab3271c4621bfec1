//! Pointers and handles as expressions, and loads and stores through them.

use std::rc::Rc;

use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{Error, Flags, Op, Result, Type, TypeKind, Value};

use super::{Lowering, inexpressible};
use crate::syntax::{Effect, Expr, Family, Kind, Name, Numeric, Operator, Swizzle};

/// The most scalars, vectors and matrices in a value that is copied part by part.
const MAX_COPIED_PARTS: usize = 4096;

/// The longest sequence of access chains whose result is used as an address.
const MAX_CHAINED_OFFSETS: usize = 32;

/// Something in memory, or an image, a sampler or the like.
#[derive(Clone, Debug)]
pub struct Place {
    /// The variable, parameter or buffer reference that it is a part of.
    pub root: Value,
    pub expr: Expr,
    /// The type of what is there.
    pub ty: Type,
    pub form: Form,
    /// The family of a built-in's components, which may differ in sign from the type's.
    pub family: Option<Family>,
    /// The sampler that an image is combined with.
    pub sampler: Option<Box<Place>>,
    /// The coordinate, and perhaps the sample, of a texel in an image.
    pub texel: Vec<Expr>,
}

/// How GLSL's view of a place differs from its type.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// It does not.
    Plain,
    /// It has the same parts but is no value: a block, an array of blocks, or a built-in array.
    Parted,
    /// A block without an instance name, whose members are globals.
    Anonymous(Rc<[Name]>, Effect),
    /// A struct of built-ins, or an array such as `gl_in`.
    BuiltIns { is_arrayed: bool },
    /// An array that is one field of each element of an array such as `gl_in`.
    Column(Name),
}

impl Place {
    pub fn new(root: Value, expr: Expr, ty: Type) -> Self {
        Self { root, expr, ty, form: Form::Plain, family: None, sampler: None, texel: Vec::new() }
    }

    pub fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// The place as one variable, as an `inout` argument or an atomic operation needs it.
    pub fn into_variable(self) -> Result<Expr> {
        if self.form != Form::Plain || !self.texel.is_empty() {
            return Err(inexpressible("a reference to a whole block, to a built-in array or to a texel"));
        }
        Ok(self.expr)
    }
}

impl Lowering<'_> {
    pub(super) fn pointee(&self, pointer: Value) -> Result<Type> {
        let pointee = self.module.types.pointee(self.module.values.ty(pointer));
        pointee.map(|(_, ty)| ty).ok_or_else(|| inexpressible("an untyped pointer"))
    }

    /// What a pointer points to, or what a handle stands for.
    pub(super) fn place(&mut self, value: Value) -> Result<Place> {
        if let Some(place) = self.places.get(&value) {
            return Ok(place.clone());
        }
        match self.module.types.pointee(self.module.values.ty(value)) {
            Some((StorageClass::PhysicalStorageBuffer, _)) => {
                let reference = self.value(value)?;
                self.dereference(value, reference)
            }
            _ if self.module.values[value].is_global() && self.module.values.op(value) == Op::Variable => {
                self.built_in_variable(value)
            }
            _ => Err(inexpressible("a variable that holds an image, a sampler or a pointer; -O2 removes most")),
        }
    }

    fn dereference(&mut self, pointer: Value, reference: Expr) -> Result<Place> {
        let ty = self.pointee(pointer)?;
        let memory = reference.wrap(Kind::Deref);
        Ok(match self.module.types.kind(ty) {
            TypeKind::Struct { .. } => Place::new(pointer, memory, ty).with_form(Form::Parted),
            _ => Place::new(pointer, memory.field(super::declare::REFERENT), ty),
        })
    }

    /// A part of a place. The index of a struct or vector is checked against it.
    pub(super) fn part(&mut self, mut place: Place, index: Expr) -> Result<Place> {
        let types = &self.module.types;
        let whole = place.ty;
        let number = index.as_literal().and_then(|bits| u32::try_from(bits).ok());
        place.ty =
            types.part(whole, number.unwrap_or(0)).ok_or_else(|| Error::malformed("an index does not fit its type"))?;
        let is_array = types.innermost_element(place.ty) != place.ty;
        let expr = std::mem::take(&mut place.expr);
        let form = std::mem::replace(&mut place.form, Form::Plain);
        let member = number.unwrap_or(0);
        place.expr = match (types.kind(whole), form) {
            (TypeKind::Struct { .. }, Form::BuiltIns { is_arrayed }) => {
                return self.built_in_member(place.root, whole, member, is_arrayed.then_some(expr));
            }
            (TypeKind::Struct { .. }, Form::Anonymous(names, effect)) => {
                Expr::global(names[member as usize].clone(), effect)
            }
            (TypeKind::Struct { .. }, _) => expr.field(self.field_names(whole)[member as usize].clone()),
            (TypeKind::Vector { count, .. }, _) if number.is_some_and(|lane| lane < count) => {
                let ty = self.numeric(whole)?;
                let component = Some(ty.scalar().with_family(place.family.unwrap_or(ty.family)));
                expr.wrap(Kind::Swizzle(Swizzle { lanes: [member as u8][..].into(), width: ty.lanes, component }))
            }
            (_, Form::Column(field)) => {
                place.form = if is_array { Form::Parted } else { Form::Plain };
                expr.index(index).field(field)
            }
            (_, form) => {
                let is_struct = matches!(types.kind(place.ty), TypeKind::Struct { .. });
                place.form = if is_array || is_struct { form } else { Form::Plain };
                expr.index(match super::declare::spacing(self.module, whole) {
                    1 => self.within_bounds(whole, index),
                    spacing => self.within_bounds(whole, index).binary(Operator::Multiply, Expr::int(spacing)),
                })
            }
        };
        Ok(place)
    }

    /// GLSL refuses a constant index that is out of bounds. Using one is undefined, so any element will do.
    pub(super) fn within_bounds(&self, ty: Type, index: Expr) -> Expr {
        let count = self.module.part_count(ty).unwrap_or(i32::MAX as u32);
        match index.as_literal() {
            Some(number) => Expr::int(number.min(count.saturating_sub(1).into()) as u32),
            None => index,
        }
    }

    /// An integer as an index, which has 32 bits.
    pub(super) fn index(&mut self, value: Value) -> Result<Expr> {
        let ty = self.numeric_of(value)?;
        let index = self.value(value)?;
        Ok(match index.as_literal() {
            Some(_) => index,
            None if ty.bits == 32 => index,
            None => Expr::call("int", [index.cast(ty, ty.with_family(Family::Int))]),
        })
    }

    pub(super) fn access_chain(&mut self, chain: Value) -> Result<Place> {
        let values = &self.module.values;
        let (mut place, indices) = match (values.op(chain), values.ids(chain)) {
            (Op::PtrAccessChain, &[base, element, ref indices @ ..]) => {
                (self.element_beside(chain, base, element)?, indices)
            }
            (_, &[base, ref indices @ ..]) => (self.place(base)?, indices),
            _ => return Err(Error::malformed("an access chain has no base")),
        };
        for &index in indices {
            let expr = self.index(index)?;
            place = self.part(place, expr)?;
            self.mark_non_uniform(&mut place, index);
        }
        Ok(place)
    }

    /// What lies a number of elements after the target of a buffer reference.
    fn element_beside(&mut self, chain: Value, base: Value, element: Value) -> Result<Place> {
        let pointer = self.module.values.ty(base);
        let stride = self.module.type_decoration(pointer, None, Decoration::ArrayStride);
        let Some(stride) = stride.filter(|_| !self.module.types.holds_handle(pointer)) else {
            return Err(inexpressible("arithmetic on a pointer that is not a buffer reference with a stride"));
        };
        let address = self.value(base).map(|base| self.address_of(base))?;
        let address = address.binary(Operator::Add, self.scaled(element, stride)?);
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
        let ty = self.module.values.ty(chain);
        if self.module.types.holds_handle(ty) {
            return Err(inexpressible("a pointer, image or sampler as a value; -O2 removes most"));
        }
        let mut base = chain;
        let mut offsets = Vec::new();
        let reference = loop {
            let (Some(&inner), true) = (values.ids(base).first(), self.places.contains_key(&base)) else {
                break self.value(base)?;
            };
            let skipped = if values.op(base) == Op::PtrAccessChain { 2 } else { 1 };
            self.offsets(self.pointee(inner)?, &values.ids(base)[skipped..], &mut offsets)?;
            if offsets.len() > MAX_CHAINED_OFFSETS {
                return Err(Error::limit(format!("an address is the sum of more than {MAX_CHAINED_OFFSETS} offsets")));
            }
            match self.locals[base] {
                Some(moved) => break moved.into(),
                None => base = inner,
            }
        };
        if offsets.is_empty() && values.ids(chain).first().is_some_and(|&first| values.ty(first) == ty) {
            return Ok(reference);
        }
        let address =
            offsets.into_iter().fold(self.address_of(reference), |sum, offset| sum.binary(Operator::Add, offset));
        Ok(Expr::call(self.type_name(ty)?.base, [address]))
    }

    fn offsets(&mut self, mut ty: Type, indices: &[Value], offsets: &mut Vec<Expr>) -> Result<()> {
        let module = self.module;
        let unknown = || inexpressible("the address of a part of a matrix, or of something without a layout");
        for &index in indices {
            let member = module.values.bits(index).unwrap_or(0) as u32;
            offsets.push(match module.types.kind(ty) {
                TypeKind::Struct { .. } => {
                    let offset = module.type_decoration(ty, Some(member as u16), Decoration::Offset);
                    Expr::literal(Numeric::UINT64, offset.ok_or_else(unknown)?.into())
                }
                TypeKind::Vector { .. } => {
                    let size = self.numeric(ty)?.bits / 8;
                    self.scaled(index, size.into())?
                }
                _ => {
                    self.scaled(index, module.type_decoration(ty, None, Decoration::ArrayStride).ok_or_else(unknown)?)?
                }
            });
            ty = module.types.part(ty, member).ok_or_else(unknown)?;
        }
        Ok(())
    }

    /// If a value is marked `NonUniform`, says so of the indices that choose the descriptor of a place.
    pub(super) fn mark_non_uniform(&mut self, place: &mut Place, value: Value) {
        if !self.module.values[value].flags.contains(Flags::NON_UNIFORM) || self.is_opengl() {
            return;
        }
        if let Some(sampler) = &mut place.sampler {
            self.mark_non_uniform(sampler, value);
        }
        let class = self.module.storage_class(place.root);
        let is_bound = self.module.is_decorated(place.root, Decoration::Binding) && class.is_some();
        let mut access = &mut place.expr;
        while access.is_access() && access.operands[0].is_access() {
            access = &mut access.operands[0];
        }
        let is_arrayed = self.pointee(place.root).is_ok_and(|ty| self.module.types.innermost_element(ty) != ty);
        if let (true, Kind::Index, [_, index]) = (is_bound && is_arrayed, &access.kind, &mut access.operands[..])
            && index.any(&|part| part.as_local().is_some())
            && !matches!(&index.kind, Kind::Call(name, _) if name == "nonuniformEXT")
        {
            self.require("GL_EXT_nonuniform_qualifier");
            *index = Expr::call("nonuniformEXT", [std::mem::take(index)]);
        }
    }

    /// The type that GLSL gives to a built-in, and the one that the module does.
    fn native_types(&mut self, place: &Place) -> Result<Option<(Numeric, Numeric)>> {
        let Some(family) = place.family.filter(|_| self.module.types.shape(place.ty).is_some()) else {
            return Ok(None);
        };
        let declared = self.numeric(place.ty)?;
        Ok(Some((declared.with_family(family), declared)))
    }

    fn count_parts(&self, ty: Type) -> Result<u32> {
        let count = self.module.part_count(ty).filter(|&count| count as usize <= MAX_COPIED_PARTS);
        count.ok_or_else(|| inexpressible("a copy, part by part, of an array that is long or has no fixed length"))
    }

    pub(super) fn load(&mut self, place: Place) -> Result<Expr> {
        let ty = place.ty;
        self.load_converted(place, ty)
    }

    /// Loads a place as a type with the same parts.
    pub(super) fn load_converted(&mut self, place: Place, ty: Type) -> Result<Expr> {
        self.load_as(place, ty, &mut { MAX_COPIED_PARTS })
    }

    fn load_as(&mut self, place: Place, ty: Type, budget: &mut usize) -> Result<Expr> {
        *budget =
            budget.checked_sub(1).ok_or_else(|| Error::limit(format!("a copy has over {MAX_COPIED_PARTS} parts")))?;
        if place.form == Form::Plain && (ty == place.ty || self.type_name(ty)? == self.type_name(place.ty)?) {
            let types = self.native_types(&place)?;
            let value = place.into_variable()?;
            return Ok(match types {
                Some((native, declared)) => value.cast(native, declared),
                None => value,
            });
        }
        let mut parts = Vec::new();
        for index in 0..self.count_parts(place.ty)? {
            let part = self.part(place.clone(), Expr::int(index))?;
            let wanted =
                self.module.types.part(ty, index).ok_or_else(|| Error::malformed("a copy changes the type"))?;
            parts.push(self.load_as(part, wanted, budget)?);
        }
        self.construct(ty, parts)
    }

    /// Stores a value, which is a local or a constant unless the place is plain.
    pub(super) fn store(&mut self, place: Place, value: Expr) -> Result<()> {
        self.store_parts(place, value, &mut { MAX_COPIED_PARTS })
    }

    fn store_parts(&mut self, place: Place, value: Expr, budget: &mut usize) -> Result<()> {
        *budget =
            budget.checked_sub(1).ok_or_else(|| Error::limit(format!("a copy has over {MAX_COPIED_PARTS} parts")))?;
        if place.form == Form::Plain {
            let value = match self.native_types(&place)? {
                Some((native, declared)) => value.cast(declared, native),
                None => value,
            };
            self.assign(place.into_variable()?, value);
            return Ok(());
        }
        for index in 0..self.count_parts(place.ty)? {
            let target = self.part(place.clone(), Expr::int(index))?;
            let part = self.extract(value.clone(), place.ty, &[index])?;
            self.store_parts(target, part, budget)?;
        }
        Ok(())
    }
}
