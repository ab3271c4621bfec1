//! The lengths, sizes and names of types, with specialization constants at their defaults.

use relume_ir::analysis::Table;
use relume_ir::spirv::Decoration;
use relume_ir::{Module, Op, Type, TypeKind};
use relume_opt::Specialization;

const POINTER_BYTES: u32 = 8;

pub struct Shapes<'a> {
    pub module: &'a Module,
    /// The module with its specialization constants at their defaults, if the length of an array is computed from them.
    frozen: Option<Module>,
}

/// How the matrices in a member of a block are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    pub stride: Option<u32>,
    pub is_row_major: bool,
}

/// A member of a struct, with its explicit layout.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    pub index: u16,
    pub ty: Type,
    pub offset: u32,
    pub matrices: MatrixLayout,
}

fn frozen_for_lengths(module: &Module) -> Option<Module> {
    let is_computed = |length| module.values.op(module.values.resolve(length)) == Op::SpecConstantOp;
    let has_computed_length =
        |ty| matches!(module.types.kind(ty), TypeKind::Array { length, .. } if is_computed(length));
    if !module.types.all().any(has_computed_length) {
        return None;
    }
    let mut frozen = module.clone();
    Specialization { freezes_all: true, ..Specialization::default() }.apply(&mut frozen).ok()?;
    Some(frozen)
}

impl<'a> Shapes<'a> {
    pub fn of(module: &'a Module) -> Self {
        Self { module, frozen: frozen_for_lengths(module) }
    }

    /// What a variable holds.
    pub fn pointee(&self, variable: relume_ir::Value) -> Type {
        self.module.types.pointee(self.module.values.ty(variable)).map_or(Type::VOID, |(_, pointee)| pointee)
    }

    /// The length of an array, with a specialization constant at its default.
    pub fn length_of(&self, ty: Type) -> Option<u32> {
        match self.module.types.kind(ty) {
            TypeKind::Array { length, .. } if self.module.values.op(length) == Op::SpecConstant => {
                self.module.values.literal_bits(length).try_into().ok()
            }
            _ => self.frozen.as_ref().unwrap_or(self.module).part_count(ty),
        }
    }

    pub fn locations_of(&self, ty: Type) -> u32 {
        const LOCATION_BITS: u32 = 128;
        /// No device has this many locations, so counting stops here.
        const MOST: u32 = 1024;
        let mut pending = vec![(ty, 1u32)];
        let mut total = 0u32;
        let types = &self.module.types;
        while total < MOST
            && let Some((ty, copies)) = pending.pop()
        {
            match (types.shape(ty), types.members(ty), types.part(ty, 0)) {
                (Some(shape), ..) => {
                    total += copies * (u32::from(shape.scalar.bits) * u32::from(shape.lanes)).div_ceil(LOCATION_BITS)
                }
                (None, [], Some(part)) => {
                    pending.push((part, copies.saturating_mul(self.length_of(ty).unwrap_or(1)).min(MOST)))
                }
                (None, [], None) => total += 1,
                (None, members, _) => pending.extend(members.iter().map(|member| (member.ty, copies))),
            }
        }
        total
    }

    /// The members of a struct that have an offset.
    pub fn placed_members(&self, ty: Type) -> impl Iterator<Item = Placed> {
        let module = self.module;
        (0..=u16::MAX).zip(module.types.members(ty)).filter_map(move |(index, member)| {
            let find = |kind| module.find_decoration(module.types.attrs(ty), Some(index), kind);
            let stride = find(Decoration::MatrixStride).and_then(|stride| stride.literal());
            let matrices = MatrixLayout { stride, is_row_major: find(Decoration::RowMajor).is_some() };
            Some(Placed { index, ty: member.ty, offset: find(Decoration::Offset)?.literal()?, matrices })
        })
    }

    /// The number of vectors that a matrix is stored as, and the components of each.
    pub fn lines_of(&self, column: Type, columns: u32, matrices: MatrixLayout) -> (u32, u32) {
        let rows = self.module.types.lanes(column);
        if matrices.is_row_major { (rows, columns) } else { (columns, rows) }
    }

    /// The bytes from the start of a type with an explicit layout to the end of its last value. An array with no bound
    /// has none.
    pub fn size_of(&self, ty: Type, matrices: MatrixLayout) -> u32 {
        let module = self.module;
        let repeated = |count: u32, stride: Option<u32>, last: u32| {
            stride.unwrap_or(0).saturating_mul(count.saturating_sub(1)).saturating_add(last)
        };
        match module.types.kind(ty) {
            TypeKind::Struct { .. } => match self.placed_members(ty).max_by_key(|member| member.offset) {
                Some(last) => last.offset.saturating_add(self.size_of(last.ty, last.matrices)),
                None => 0,
            },
            TypeKind::Array { element, .. } => {
                let stride = module.type_decoration(ty, None, Decoration::ArrayStride);
                repeated(self.length_of(ty).unwrap_or(1), stride, self.size_of(element, matrices))
            }
            TypeKind::Matrix { column, count } => {
                let (lines, across) = self.lines_of(column, count, matrices);
                repeated(lines, matrices.stride, across * self.size_of(module.types.component(column), matrices))
            }
            TypeKind::Pointer { .. } => POINTER_BYTES,
            _ => module.types.shape(ty).map_or(0, |shape| u32::from(shape.scalar.bits / 8) * u32::from(shape.lanes)),
        }
    }

    /// The size and the alignment of each type as Vulkan counts shared memory: by the rules of std430, with a boolean as a
    /// word.
    pub fn natural_layouts(&self) -> Table<Type, (u32, u32)> {
        let types = &self.module.types;
        let mut layouts = Table::filled(types.count(), (0u32, 1u32));
        let padded = |size: u32, alignment: u32| size.checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
        for ty in types.all() {
            layouts[ty] = match types.kind(ty) {
                TypeKind::Bool => (4, 4),
                TypeKind::Int { bits, .. } | TypeKind::Float { bits } => (u32::from(bits / 8), u32::from(bits / 8)),
                TypeKind::Pointer { .. } => (POINTER_BYTES, POINTER_BYTES),
                TypeKind::Vector { component, count } => {
                    let (size, alignment) = layouts[component];
                    (size.saturating_mul(count), alignment * count.min(4).next_power_of_two())
                }
                TypeKind::Matrix { column: part, .. } | TypeKind::Array { element: part, .. } => {
                    let (size, alignment) = layouts[part];
                    (padded(size, alignment).saturating_mul(self.length_of(ty).unwrap_or(1)), alignment)
                }
                _ => types.members(ty).iter().fold((0, 1), |(end, strictest), member| {
                    let (size, alignment) = layouts[member.ty];
                    (padded(end, alignment).saturating_add(size), strictest.max(alignment))
                }),
            };
        }
        layouts
    }

    /// A type as GLSL spells it.
    pub fn type_name(&self, ty: Type) -> String {
        let types = &self.module.types;
        let (scalar, prefix) = match types.kind(types.component(ty)) {
            TypeKind::Bool => ("bool".to_owned(), "b".to_owned()),
            TypeKind::Int { bits: 32, signed: true } => ("int".into(), "i".into()),
            TypeKind::Int { bits: 32, signed: false } => ("uint".into(), "u".into()),
            TypeKind::Int { bits, signed: true } => (format!("int{bits}_t"), format!("i{bits}")),
            TypeKind::Int { bits, .. } => (format!("uint{bits}_t"), format!("u{bits}")),
            TypeKind::Float { bits: 16 } => ("float16_t".into(), "f16".into()),
            TypeKind::Float { bits: 32 } => ("float".into(), String::new()),
            TypeKind::Float { .. } => ("double".into(), "d".into()),
            TypeKind::Matrix { column, count } => {
                return self.type_name(column).replace("vec", &format!("mat{count}x"));
            }
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let inner = self.type_name(element);
                let length = self.length_of(ty).map(|length| length.to_string()).unwrap_or_default();
                let (base, dimensions) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                return format!("{base}[{length}]{dimensions}");
            }
            TypeKind::Pointer { .. } => return "pointer".to_owned(),
            TypeKind::Struct { .. } => return "struct".to_owned(),
            _ => return "other".to_owned(),
        };
        if types.is_vector(ty) { format!("{prefix}vec{}", types.lanes(ty)) } else { scalar }
    }
}
