//! The types of a module.
//!
//! Structs are nominal. Every other type is interned together with its decorations, so two arrays with different
//! strides are different types. Signedness is kept for round trips, but meaning comes from the operation alone.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use spirv::{Dim, ImageFormat, StorageClass};

use crate::{Attrs, Symbol, Type, Value};

/// What a type is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum TypeKind {
    Void,
    Bool,
    Int {
        bits: u8,
        signed: bool,
    },
    Float {
        bits: u8,
    },
    /// Two to sixteen scalars. Shaders stop at four; the rest is for 128-bit CPU registers.
    Vector {
        component: Type,
        count: u32,
    },
    Matrix {
        column: Type,
        count: u32,
    },
    /// The length is a constant or a specialization constant.
    Array {
        element: Type,
        length: Value,
    },
    RuntimeArray {
        element: Type,
    },
    /// See [`Types::members`].
    Struct {
        first: u32,
        count: u32,
    },
    Pointer {
        class: StorageClass,
        pointee: Type,
    },
    Image(ImageType),
    Sampler,
    SampledImage {
        image: Type,
    },
    AccelerationStructure,
    RayQuery,
    /// A SPIR-V type that passes need not understand. The value holds its declaration.
    Other(Value),
}

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// The scalar type of a texel's components.
    pub component: Type,
    /// The dimensionality.
    pub dim: Dim,
    /// 0 for a colour image, 1 for a depth image, 2 if that is not known.
    pub depth: u8,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has samples.
    pub multisampled: bool,
    /// 1 if it is used with a sampler, 2 if it is a storage image or an attachment.
    pub sampled: u8,
    /// The format of a storage image.
    pub format: ImageFormat,
}

/// A member of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its type.
    pub ty: Type,
    /// Its name in the source, or [`Symbol::NONE`].
    pub name: Symbol,
}

/// The three families of scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ScalarKind {
    Bool,
    Int,
    Float,
}

/// A scalar type without its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// Its family.
    pub kind: ScalarKind,
    /// Its width, which is 1 for booleans.
    pub bits: u8,
}

impl Scalar {
    /// All bits of the width.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The top bit.
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// Reads zero-extended bits as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        ((bits << (64 - self.bits)) as i64) >> (64 - self.bits)
    }
}

/// A scalar or vector type without its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The type of each component.
    pub scalar: Scalar,
    /// The number of components: 1 for a scalar.
    pub lanes: u8,
}

#[derive(Clone, Copy, Debug)]
struct TypeData {
    kind: TypeKind,
    attrs: Attrs,
    name: Symbol,
    shape: Option<Shape>,
    depth: u16,
    holds_handle: bool,
    forward_declared: bool,
}

macro_rules! scalar_types {
    ($($name:ident = $index:literal: $kind:expr,)*) => {
        #[allow(missing_docs)]
        impl Type { $(pub const $name: Type = Type($index);)* }
        const SCALAR_KINDS: &[TypeKind] = &[$($kind,)*];
    };
}

scalar_types! {
    VOID = 0: TypeKind::Void,
    BOOL = 1: TypeKind::Bool,
    U8 = 2: TypeKind::Int { bits: 8, signed: false },
    U16 = 3: TypeKind::Int { bits: 16, signed: false },
    U32 = 4: TypeKind::Int { bits: 32, signed: false },
    U64 = 5: TypeKind::Int { bits: 64, signed: false },
    I8 = 6: TypeKind::Int { bits: 8, signed: true },
    I16 = 7: TypeKind::Int { bits: 16, signed: true },
    I32 = 8: TypeKind::Int { bits: 32, signed: true },
    I64 = 9: TypeKind::Int { bits: 64, signed: true },
    F16 = 10: TypeKind::Float { bits: 16 },
    F32 = 11: TypeKind::Float { bits: 32 },
    F64 = 12: TypeKind::Float { bits: 64 },
}

impl Type {
    /// The integer type of 8, 16, 32 or 64 bits.
    pub fn int(bits: u32, signed: bool) -> Option<Type> {
        Self::scalar(TypeKind::Int { bits: bits.try_into().ok()?, signed })
    }

    /// The float type of 16, 32 or 64 bits.
    pub fn float(bits: u32) -> Option<Type> {
        Self::scalar(TypeKind::Float { bits: bits.try_into().ok()? })
    }

    fn scalar(kind: TypeKind) -> Option<Type> {
        SCALAR_KINDS.iter().position(|&known| known == kind).map(|index| Type(index as u32))
    }
}

/// The table of types.
#[derive(Clone, Debug)]
pub struct Types {
    data: PrimaryMap<Type, TypeData>,
    members: Vec<Member>,
    interned: FxHashMap<(TypeKind, Attrs), Type>,
    pairs: FxHashMap<[Type; 2], Type>,
    has_foreign: bool,
}

impl Types {
    pub(crate) fn new() -> Self {
        let (interned, pairs) = Default::default();
        let mut types = Self { data: PrimaryMap::new(), members: Vec::new(), interned, pairs, has_foreign: false };
        types.clear();
        types
    }

    pub(crate) fn clear(&mut self) {
        self.data.clear();
        self.members.clear();
        self.interned.clear();
        self.pairs.clear();
        self.has_foreign = false;
        for &kind in SCALAR_KINDS {
            self.add(kind, Attrs::NONE);
        }
    }

    /// The number of types: the size of a dense side table.
    pub fn count(&self) -> usize {
        self.data.len()
    }

    /// Every type that was ever made, each after its parts, except for the pointees of forward pointers.
    pub fn all(&self) -> impl Iterator<Item = Type> + use<> {
        self.data.keys()
    }

    fn add(&mut self, kind: TypeKind, attrs: Attrs) -> Type {
        let mut depth = 0;
        let mut holds_handle = false;
        self.visit_parts(kind, |part| {
            depth = depth.max(self.data[part].depth.saturating_add(1));
            holds_handle |= self.data[part].holds_handle;
        });
        holds_handle = match kind {
            TypeKind::Pointer { class, .. } => class != StorageClass::PhysicalStorageBuffer,
            TypeKind::Image(_) | TypeKind::Sampler | TypeKind::AccelerationStructure | TypeKind::RayQuery => true,
            _ => holds_handle,
        };
        let shape = self.shape_of(kind);
        self.has_foreign |= matches!(kind, TypeKind::Other(_));
        self.data.push(TypeData {
            kind,
            attrs,
            name: Symbol::NONE,
            shape,
            depth,
            holds_handle,
            forward_declared: false,
        })
    }

    fn shape_of(&self, kind: TypeKind) -> Option<Shape> {
        let scalar = match kind {
            TypeKind::Bool => Scalar { kind: ScalarKind::Bool, bits: 1 },
            TypeKind::Int { bits, .. } => Scalar { kind: ScalarKind::Int, bits },
            TypeKind::Float { bits } => Scalar { kind: ScalarKind::Float, bits },
            TypeKind::Vector { component, count } => {
                return Some(Shape { lanes: count.try_into().ok()?, ..self.shape(component)? });
            }
            _ => return None,
        };
        Some(Shape { scalar, lanes: 1 })
    }

    /// Calls `visit` with each type that a type of this kind refers to directly.
    pub fn visit_parts(&self, kind: TypeKind, mut visit: impl FnMut(Type)) {
        match kind {
            TypeKind::Vector { component: part, .. }
            | TypeKind::Matrix { column: part, .. }
            | TypeKind::Array { element: part, .. }
            | TypeKind::RuntimeArray { element: part }
            | TypeKind::Pointer { pointee: part, .. }
            | TypeKind::Image(ImageType { component: part, .. })
            | TypeKind::SampledImage { image: part } => visit(part),
            TypeKind::Struct { first, count } => {
                for member in self.members[first as usize..][..count as usize].iter() {
                    visit(member.ty);
                }
            }
            _ => {}
        }
    }

    /// The type of this kind with these decorations. Structs come from [`add_struct`](Self::add_struct).
    pub fn decorated(&mut self, kind: TypeKind, attrs: Attrs) -> Type {
        if let TypeKind::Void | TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float { .. } = kind {
            return Type::scalar(kind).expect("scalars have a standard width");
        }
        if let Some(&known) = self.interned.get(&(kind, attrs)) {
            return known;
        }
        let ty = self.add(kind, attrs);
        self.interned.insert((kind, attrs), ty);
        ty
    }

    /// The type of this kind without decorations.
    pub fn intern(&mut self, kind: TypeKind) -> Type {
        self.decorated(kind, Attrs::NONE)
    }

    /// A vector of `count` scalars, or the scalar itself for a count of 1.
    pub fn vector(&mut self, component: Type, count: u32) -> Type {
        if count == 1 { component } else { self.intern(TypeKind::Vector { component, count }) }
    }

    /// The type with as many components as `like`, each a `component`.
    pub fn with_component(&mut self, like: Type, component: Type) -> Type {
        self.vector(component, self.lanes(like))
    }

    /// A pointer without decorations.
    pub fn pointer(&mut self, class: StorageClass, pointee: Type) -> Type {
        self.intern(TypeKind::Pointer { class, pointee })
    }

    /// A new struct, which is distinct from every other. Its set of decorations holds its members' too.
    pub fn add_struct(&mut self, members: impl IntoIterator<Item = Member>, attrs: Attrs) -> Type {
        let first = self.members.len();
        self.members.extend(members);
        self.add(TypeKind::Struct { first: first as u32, count: (self.members.len() - first) as u32 }, attrs)
    }

    /// The plain struct of two members that operations such as `IAddCarry` return.
    pub fn pair(&mut self, members: [Type; 2]) -> Type {
        if let Some(&known) = self.pairs.get(&members) {
            return known;
        }
        let ty = self.add_struct(members.map(|ty| Member { ty, name: Symbol::NONE }), Attrs::NONE);
        self.pairs.insert(members, ty);
        ty
    }

    /// Declares a pointer before its pointee exists, so that a struct can point to itself.
    pub fn declare_pointer(&mut self, class: StorageClass, attrs: Attrs) -> Type {
        let ty = self.add(TypeKind::Pointer { class, pointee: Type::VOID }, attrs);
        self.data[ty].forward_declared = true;
        ty
    }

    /// Completes a type made by [`declare_pointer`](Self::declare_pointer).
    pub fn define_pointer(&mut self, pointer: Type, target: Type) {
        let data = &mut self.data[pointer];
        if let TypeKind::Pointer { pointee, .. } = &mut data.kind {
            *pointee = target;
            self.interned.entry((data.kind, data.attrs)).or_insert(pointer);
        }
    }

    /// Whether a pointer was declared before its pointee. Every cycle among types passes through such a pointer.
    pub fn is_forward_declared(&self, ty: Type) -> bool {
        self.data[ty].forward_declared
    }

    /// What a type is made of.
    #[inline]
    pub fn kind(&self, ty: Type) -> TypeKind {
        self.data[ty].kind
    }

    /// The decorations of a type and of its members.
    pub fn attrs(&self, ty: Type) -> Attrs {
        self.data[ty].attrs
    }

    /// Gives a struct other decorations.
    pub fn redecorate_struct(&mut self, ty: Type, attrs: Attrs) {
        assert!(matches!(self.kind(ty), TypeKind::Struct { .. }), "other types are interned with their decorations");
        self.data[ty].attrs = attrs;
    }

    /// The name of a type in the source, or [`Symbol::NONE`].
    pub fn name(&self, ty: Type) -> Symbol {
        self.data[ty].name
    }

    /// Names a type.
    pub fn set_name(&mut self, ty: Type, name: Symbol) {
        self.data[ty].name = name;
    }

    pub(crate) fn clear_names(&mut self) {
        for data in self.data.values_mut() {
            data.name = Symbol::NONE;
        }
        for member in self.members.iter_mut() {
            member.name = Symbol::NONE;
        }
    }

    /// How deeply types nest in this one, not counting what lies behind a forward pointer.
    pub fn depth(&self, ty: Type) -> u32 {
        self.data[ty].depth.into()
    }

    /// Whether the type is or holds an image, a sampler, a logical pointer or the like. SPIR-V cannot choose
    /// between such values, so passes make no block parameter or `Select` of them.
    pub fn holds_handle(&self, ty: Type) -> bool {
        self.data[ty].holds_handle
    }

    /// The shape of a scalar or vector type.
    #[inline]
    pub fn shape(&self, ty: Type) -> Option<Shape> {
        self.data[ty].shape
    }

    /// The number of components of a vector, or else 1.
    #[inline]
    pub fn lanes(&self, ty: Type) -> u32 {
        match self.kind(ty) {
            TypeKind::Vector { count, .. } => count,
            _ => 1,
        }
    }

    /// The component type of a vector, or else the type itself.
    #[inline]
    pub fn component(&self, ty: Type) -> Type {
        match self.kind(ty) {
            TypeKind::Vector { component, .. } => component,
            _ => ty,
        }
    }

    /// Whether the type is one that passes do not model, such as a cooperative matrix or a long vector, or a vector of such.
    pub fn is_foreign(&self, ty: Type) -> bool {
        matches!(self.kind(self.component(ty)), TypeKind::Other(_))
    }

    /// Whether any type is foreign.
    #[inline]
    pub fn has_foreign(&self) -> bool {
        self.has_foreign
    }

    /// Whether the type is a vector.
    #[inline]
    pub fn is_vector(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Vector { .. })
    }

    /// Whether the type is a signed integer or a vector of them.
    pub fn is_signed(&self, ty: Type) -> bool {
        matches!(self.kind(self.component(ty)), TypeKind::Int { signed: true, .. })
    }

    /// The members of a struct. Other types have none.
    pub fn members(&self, ty: Type) -> &[Member] {
        match self.kind(ty) {
            TypeKind::Struct { first, count } => &self.members[first as usize..][..count as usize],
            _ => &[],
        }
    }

    /// The type of one part of a composite. The index matters, and is checked, for structs only.
    pub fn part(&self, ty: Type, index: u32) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Vector { component: part, .. }
            | TypeKind::Matrix { column: part, .. }
            | TypeKind::Array { element: part, .. }
            | TypeKind::RuntimeArray { element: part } => Some(part),
            _ => self.members(ty).get(index as usize).map(|member| member.ty),
        }
    }

    /// The storage class and the pointee of a pointer.
    #[inline]
    pub fn pointee(&self, ty: Type) -> Option<(StorageClass, Type)> {
        match self.kind(ty) {
            TypeKind::Pointer { class, pointee } => Some((class, pointee)),
            _ => None,
        }
    }

    /// The type that is left when all outer array dimensions are taken off.
    pub fn innermost_element(&self, mut ty: Type) -> Type {
        while let TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } = self.kind(ty) {
            ty = element;
        }
        ty
    }
}
