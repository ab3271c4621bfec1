//! Finds the packing under which GLSL puts every member of a block where the module says it is.
//!
//! Only the members of a block itself can have an `offset`. A gap in a struct within it is filled with padding
//! members, and strides must be what the packing gives. A layout that no packing yields is an error.

use std::rc::Rc;

use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{Module, Result, Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::lower::{Lowering, inexpressible};

/// The size of a padding member, a `uint`.
const WORD: u64 = 4;

/// The most padding members in one gap.
const MAX_PADDING: u64 = 256;

const VEC4_BYTES: u64 = 16;
const POINTER_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    Std140,
    Std430,
    Scalar,
}

/// For each member of a struct and for its end, the number of padding members before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Padding(Rc<[u64]>);

impl Padding {
    pub fn before(&self, member: usize) -> u64 {
        self.0.get(member).copied().unwrap_or(0)
    }

    pub fn declare_before(&self, member: usize, text: &mut String) {
        let names: Vec<_> = (0..self.before(member)).map(|index| format!("_pad{member}_{index}")).collect();
        if !names.is_empty() {
            text.extend(["    uint ", &names.join(", "), ";\n"]);
        }
    }
}

/// How a block is declared.
#[derive(Clone, Debug)]
pub struct BlockLayout {
    pub packing: Packing,
    pub members: Vec<MemberLayout>,
    /// The size of its largest scalar.
    pub scalar_size: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct MemberLayout {
    /// Its position in the type.
    pub index: usize,
    /// Its offset, unless the packing puts it there anyway.
    pub offset: Option<u64>,
    pub is_row_major: bool,
}

#[derive(Default)]
pub struct Layouts {
    paddings: FxHashMap<Type, Padding>,
    /// By the type of a block, or of what a buffer reference points to, and whether it is a uniform buffer.
    blocks: FxHashMap<(Type, bool), Option<BlockLayout>>,
}

#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    alignment: u64,
    scalar_size: u64,
    /// The order of the matrices in it, if there are any. GLSL gives one order to a whole member of a block.
    is_row_major: Option<bool>,
}

/// How many elements of GLSL's array make one of this array. It is more than 1 for a run-time array of scalars or
/// vectors that lie further apart than any packing puts them.
pub fn spacing(module: &Module, array: Type) -> u32 {
    let TypeKind::RuntimeArray { element } = module.types.kind(array) else { return 1 };
    let shape = module.types.shape(element).filter(|shape| shape.lanes.is_power_of_two());
    let size = shape.map(|shape| u32::from(shape.scalar.bits / 8) * u32::from(shape.lanes));
    match (module.type_decoration(array, None, Decoration::ArrayStride), size) {
        (Some(stride @ 1..), Some(size)) if u64::from(stride) != VEC4_BYTES && stride.is_multiple_of(size) => {
            stride / size
        }
        _ => 1,
    }
}

/// One attempt to lay out a block.
struct Fitter<'a> {
    module: &'a Module,
    packing: Packing,
    may_pad: bool,
    settled: &'a FxHashMap<Type, Padding>,
    structs: FxHashMap<Type, (Extent, Padding)>,
}

/// The struct and the member whose decorations say how matrices lie.
type Owner = Option<(Type, u16)>;

impl Fitter<'_> {
    fn block(&mut self, ty: Type) -> Option<BlockLayout> {
        let mut layout = BlockLayout { packing: self.packing, members: Vec::new(), scalar_size: 1 };
        if !matches!(self.module.types.kind(ty), TypeKind::Struct { .. }) {
            return Some(BlockLayout { scalar_size: self.extent(ty, None, None)?.scalar_size, ..layout });
        }
        let mut members = self.offsets(ty)?;
        members.sort_by_key(|&(_, offset, _)| offset);
        let mut end = 0u64;
        for (index, offset, member) in members {
            let extent = self.extent(member, Some((ty, index as u16)), None)?;
            if offset < end || !offset.is_multiple_of(extent.alignment) {
                return None;
            }
            let explicit = (offset != end.next_multiple_of(extent.alignment)).then_some(offset);
            layout.members.push(MemberLayout {
                index,
                offset: explicit,
                is_row_major: extent.is_row_major == Some(true),
            });
            layout.scalar_size = layout.scalar_size.max(extent.scalar_size);
            end = offset.checked_add(extent.size)?;
        }
        Some(layout)
    }

    fn offsets(&self, ty: Type) -> Option<Vec<(usize, u64, Type)>> {
        let offset = |index| self.module.type_decoration(ty, Some(index as u16), Decoration::Offset);
        let members = self.module.types.members(ty).iter().enumerate();
        members.map(|(index, member)| Some((index, offset(index)?.into(), member.ty))).collect()
    }

    fn vector(&self, scalar_size: u64, lanes: u64) -> Extent {
        let alignment = scalar_size * if self.packing == Packing::Scalar { 1 } else { lanes.next_power_of_two() };
        Extent { size: scalar_size * lanes, alignment, scalar_size, is_row_major: None }
    }

    fn aggregate_alignment(&self, alignment: u64) -> u64 {
        if self.packing == Packing::Std140 { alignment.max(VEC4_BYTES) } else { alignment }
    }

    fn array(&self, element: Extent, count: u64, stride: u64) -> Option<Extent> {
        let alignment = self.aggregate_alignment(element.alignment);
        let slack = if self.packing == Packing::Scalar { stride.checked_sub(element.size)? } else { 0 };
        let size = stride.checked_mul(count)?.saturating_sub(slack).min(u32::MAX.into());
        (stride == element.size.next_multiple_of(alignment)).then_some(Extent { size, alignment, ..element })
    }

    /// `stride` is that of the array that the type is the element of.
    fn extent(&mut self, ty: Type, owner: Owner, stride: Option<u64>) -> Option<Extent> {
        let module = self.module;
        let bytes = |ty| Some(u64::from(module.types.shape(ty)?.scalar.bits / 8)).filter(|&bytes| bytes > 0);
        match module.types.kind(ty) {
            TypeKind::Pointer { .. } => Some(self.vector(POINTER_BYTES, 1)),
            TypeKind::Struct { .. } => self.structure(ty, stride),
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let stride = (module.type_decoration(ty, None, Decoration::ArrayStride)? / spacing(module, ty)).into();
                let count = match module.types.kind(ty) {
                    TypeKind::Array { length, .. } if module.values.ids(length).is_empty() => {
                        module.values.literal_bits(length)
                    }
                    _ => 1,
                };
                let element = self.extent(element, owner, Some(stride))?;
                self.array(element, count, stride)
            }
            TypeKind::Matrix { column, count } => {
                let (holder, member) = owner?;
                let stride = module.type_decoration(holder, Some(member), Decoration::MatrixStride)?;
                let is_row_major =
                    module.find_decoration(module.types.attrs(holder), Some(member), Decoration::RowMajor).is_some();
                let columns = u64::from(count);
                let rows = u64::from(module.types.lanes(column));
                let (vectors, lanes) = if is_row_major { (rows, columns) } else { (columns, rows) };
                let vector = Extent { is_row_major: Some(is_row_major), ..self.vector(bytes(column)?, lanes) };
                self.array(vector, vectors, stride.into())
            }
            _ => Some(self.vector(bytes(ty)?, module.types.lanes(ty).into())),
        }
    }

    fn structure(&mut self, ty: Type, stride: Option<u64>) -> Option<Extent> {
        if let Some(&(extent, _)) = self.structs.get(&ty) {
            return Some(extent);
        }
        let mut whole = Extent { size: 0, alignment: self.aggregate_alignment(1), scalar_size: 1, is_row_major: None };
        let mut padding = Vec::new();
        for (index, offset, member) in self.offsets(ty)? {
            let extent = self.extent(member, Some((ty, index as u16)), None)?;
            padding.push(self.pad(ty, index, &mut whole, offset, extent.alignment)?);
            let orders_differ = whole.is_row_major.zip(extent.is_row_major).is_some_and(|(one, other)| one != other);
            if orders_differ || whole.size.next_multiple_of(extent.alignment) != offset {
                return None;
            }
            whole = Extent {
                size: offset + extent.size,
                alignment: whole.alignment.max(extent.alignment),
                scalar_size: whole.scalar_size.max(extent.scalar_size),
                is_row_major: whole.is_row_major.or(extent.is_row_major),
            };
        }
        // GLSL has no empty struct, so such a one is all padding.
        let end = stride.unwrap_or(if padding.is_empty() { WORD } else { whole.size });
        let alignment = whole.alignment;
        padding.push(self.pad(ty, padding.len(), &mut whole, end, alignment)?);
        if self.packing != Packing::Scalar {
            whole.size = whole.size.next_multiple_of(whole.alignment);
        }
        self.structs.insert(ty, (whole, Padding(padding.into())));
        Some(whole)
    }

    /// Extends a struct so that what has this alignment comes next at `offset`, and counts the padding members.
    fn pad(&self, ty: Type, member: usize, whole: &mut Extent, offset: u64, alignment: u64) -> Option<u64> {
        let start = whole.size.next_multiple_of(WORD);
        let count = match self.settled.get(&ty) {
            Some(padding) => padding.before(member),
            None if whole.size.next_multiple_of(alignment) >= offset => 0,
            None => Some(offset.checked_sub(start)? / WORD).filter(|&count| self.may_pad && count <= MAX_PADDING)?,
        };
        if count > 0 {
            *whole = Extent { size: start + count * WORD, alignment: whole.alignment.max(WORD), ..*whole };
        }
        Some(count)
    }
}

impl Lowering<'_> {
    /// Lays out every block. Padding changes the definitions of structs, so this comes before any of them.
    pub(super) fn choose_layouts(&mut self) -> Result<()> {
        let types = &self.module.types;
        for (variable, class) in self.module.global_variables() {
            use StorageClass::*;
            if matches!(class, Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR) {
                let block = types.innermost_element(self.pointee(variable)?);
                self.choose_layout(block, self.is_uniform_buffer(block, class));
            }
        }
        // A pointer to a part of a block has a layout only if it is used as a value, and must not settle one first.
        for wants_block in [true, false] {
            for (class, pointee) in types.all().filter_map(|ty| types.pointee(ty)) {
                let is_block = self.module.find_decoration(types.attrs(pointee), None, Decoration::Block).is_some();
                if class == StorageClass::PhysicalStorageBuffer && is_block == wants_block {
                    self.choose_layout(pointee, false);
                }
            }
        }
        Ok(())
    }

    fn choose_layout(&mut self, block: Type, is_uniform: bool) {
        use Packing::*;
        let packings: &[Packing] = match (is_uniform, self.is_opengl()) {
            (true, true) => &[Std140],
            (false, true) => &[Std430, Std140],
            (true, false) => &[Std140, Std430, Scalar],
            (false, false) => &[Std430, Std140, Scalar],
        };
        let Layouts { paddings, blocks } = &mut self.globals.layouts;
        let attempts =
            [false, true].into_iter().flat_map(|may_pad| packings.iter().map(move |&packing| (packing, may_pad)));
        blocks.entry((block, is_uniform)).or_insert_with(|| {
            let (layout, structs) = attempts.into_iter().find_map(|(packing, may_pad)| {
                let mut fitter =
                    Fitter { module: self.module, packing, may_pad, settled: paddings, structs: FxHashMap::default() };
                fitter.block(block).map(|layout| (layout, fitter.structs))
            })?;
            paddings.extend(structs.into_iter().map(|(ty, (_, padding))| (ty, padding)));
            Some(layout)
        });
    }

    pub(super) fn block_layout(&self, block: Type, is_uniform: bool) -> Result<BlockLayout> {
        self.globals.layouts.blocks.get(&(block, is_uniform)).cloned().flatten().ok_or_else(|| {
            let name = self.source_name(block).unwrap_or("a block".into());
            inexpressible(format_args!(
                "the layout of {name}: no packing of this dialect gives its offsets and strides"
            ))
        })
    }

    pub(in crate::lower) fn padding(&self, ty: Type) -> Padding {
        self.globals.layouts.paddings.get(&ty).cloned().unwrap_or_default()
    }
}
