//! Finds the packing under which GLSL puts every member of a block where the module says it is.
//!
//! Only the members of a block itself can have an `offset`. A gap in a struct within it is filled with padding
//! members, and strides must be what the packing gives. A layout that no packing yields is an error.

use std::rc::Rc;

use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{Module, Op, Result, Type, TypeKind};
use rustc_hash::FxHashMap;

use super::{Lowering, inexpressible};

/// The size of a padding member, a `uint`.
pub const WORD_BYTES: u64 = 4;
pub const VEC4_BYTES: u64 = 16;
const POINTER_BYTES: u64 = 8;

/// The most padding members in one gap.
const MAX_PADDING: u64 = 256;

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

    /// The position of a member among all, padding included.
    pub fn position_of(&self, member: usize) -> usize {
        member + self.0.iter().take(member + 1).sum::<u64>() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&count| count == 0)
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
    /// In the order of their offsets.
    pub members: Vec<MemberLayout>,
    /// The size of its largest scalar.
    pub scalar_size: u64,
}

#[derive(Clone, Debug)]
pub struct MemberLayout {
    /// Its position in the type.
    pub index: usize,
    /// The bytes between the last member and this one, unless the packing skips them anyway.
    pub gap: Option<std::ops::Range<u64>>,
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
    let Some(shape) = module.types.shape(element) else { return 1 };
    let Some(stride) = module.type_decoration(array, None, Decoration::ArrayStride) else { return 1 };
    let size = u32::from(shape.scalar.bits / 8) * u32::from(shape.lanes);
    let is_std140_stride = u64::from(stride) == VEC4_BYTES;
    if stride == 0 || is_std140_stride || !shape.lanes.is_power_of_two() || !stride.is_multiple_of(size) {
        return 1;
    }
    stride / size
}

/// One attempt to lay out a block. Its methods give `None` where the packing does not fit.
struct Fitter<'a> {
    module: &'a Module,
    packing: Packing,
    may_pad: bool,
    /// The padding that earlier blocks gave to structs.
    settled: &'a FxHashMap<Type, Padding>,
    structs: FxHashMap<Type, (Extent, Padding)>,
}

/// A member of a struct, whose decorations say where it lies and how its matrices do.
#[derive(Clone, Copy)]
struct Member {
    holder: Type,
    index: usize,
    ty: Type,
    offset: u64,
}

impl Fitter<'_> {
    fn block(&mut self, ty: Type) -> Option<BlockLayout> {
        let mut layout = BlockLayout { packing: self.packing, members: Vec::new(), scalar_size: 1 };
        if !matches!(self.module.types.kind(ty), TypeKind::Struct { .. }) {
            layout.scalar_size = self.extent(ty, None, None)?.scalar_size;
            return Some(layout);
        }
        let mut members = self.members(ty)?;
        members.sort_by_key(|member| member.offset);
        let mut end = 0u64;
        for member in members {
            let extent = self.extent(member.ty, Some(member), None)?;
            if member.offset < end || !member.offset.is_multiple_of(extent.alignment) {
                return None;
            }
            let is_next = member.offset == end.next_multiple_of(extent.alignment);
            layout.members.push(MemberLayout {
                index: member.index,
                gap: if is_next { None } else { Some(end..member.offset) },
                is_row_major: extent.is_row_major == Some(true),
            });
            layout.scalar_size = layout.scalar_size.max(extent.scalar_size);
            end = member.offset.checked_add(extent.size)?;
        }
        Some(layout)
    }

    fn members(&self, holder: Type) -> Option<Vec<Member>> {
        let mut members = Vec::new();
        for (index, member) in self.module.types.members(holder).iter().enumerate() {
            let offset = self.module.type_decoration(holder, Some(index as u16), Decoration::Offset)?;
            members.push(Member { holder, index, ty: member.ty, offset: offset.into() });
        }
        Some(members)
    }

    /// `member` is the one that the type is, or is an element of. `stride` is that of the array that it is in.
    fn extent(&mut self, ty: Type, member: Option<Member>, stride: Option<u64>) -> Option<Extent> {
        let module = self.module;
        match module.types.kind(ty) {
            TypeKind::Pointer { .. } => Some(self.vector(POINTER_BYTES, 1)),
            TypeKind::Struct { .. } => self.structure(ty, stride),
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let stride = module.type_decoration(ty, None, Decoration::ArrayStride)? / spacing(module, ty);
                let element = self.extent(element, member, Some(stride.into()))?;
                self.array(element, self.default_length(ty), stride.into())
            }
            TypeKind::Matrix { column, count } => self.matrix(column, count.into(), member?),
            _ => Some(self.vector(self.scalar_size(ty)?, module.types.lanes(ty).into())),
        }
    }

    /// The length that GLSL lays an array out with.
    fn default_length(&self, array: Type) -> u64 {
        let values = &self.module.values;
        let TypeKind::Array { length, .. } = self.module.types.kind(array) else { return 1 };
        let length = values.resolve(length);
        if matches!(values.op(length), Op::Constant | Op::SpecConstant) { values.literal_bits(length) } else { 1 }
    }

    /// Booleans have no size.
    fn scalar_size(&self, ty: Type) -> Option<u64> {
        match self.module.types.shape(ty)?.scalar.bits / 8 {
            0 => None,
            bytes => Some(bytes.into()),
        }
    }

    fn vector(&self, scalar_size: u64, lanes: u64) -> Extent {
        let aligned_lanes = if self.packing == Packing::Scalar { 1 } else { lanes.next_power_of_two() };
        Extent { size: scalar_size * lanes, alignment: scalar_size * aligned_lanes, scalar_size, is_row_major: None }
    }

    fn matrix(&self, column: Type, columns: u64, member: Member) -> Option<Extent> {
        let module = self.module;
        let index = Some(member.index as u16);
        let stride = module.type_decoration(member.holder, index, Decoration::MatrixStride)?;
        let attrs = module.types.attrs(member.holder);
        let is_row_major = module.find_decoration(attrs, index, Decoration::RowMajor).is_some();
        let rows = u64::from(module.types.lanes(column));
        let (vectors, lanes) = if is_row_major { (rows, columns) } else { (columns, rows) };
        let vector = Extent { is_row_major: Some(is_row_major), ..self.vector(self.scalar_size(column)?, lanes) };
        self.array(vector, vectors, stride.into())
    }

    fn aggregate_alignment(&self, alignment: u64) -> u64 {
        if self.packing == Packing::Std140 { alignment.max(VEC4_BYTES) } else { alignment }
    }

    fn array(&self, element: Extent, count: u64, stride: u64) -> Option<Extent> {
        let alignment = self.aggregate_alignment(element.alignment);
        if stride != element.size.next_multiple_of(alignment) {
            return None;
        }
        // The scalar packing lets the next member start right after the last element.
        let slack = if self.packing == Packing::Scalar { stride - element.size } else { 0 };
        let size = stride.checked_mul(count)?.saturating_sub(slack).min(u32::MAX.into());
        Some(Extent { size, alignment, ..element })
    }

    fn structure(&mut self, ty: Type, stride: Option<u64>) -> Option<Extent> {
        if let Some(&(extent, _)) = self.structs.get(&ty) {
            return Some(extent);
        }
        let mut whole = Extent { size: 0, alignment: self.aggregate_alignment(1), scalar_size: 1, is_row_major: None };
        let mut padding = Vec::new();
        for member in self.members(ty)? {
            let extent = self.extent(member.ty, Some(member), None)?;
            padding.push(self.pad(ty, member.index, &mut whole, member.offset, extent.alignment)?);
            let orders_differ = whole.is_row_major.zip(extent.is_row_major).is_some_and(|(one, other)| one != other);
            if orders_differ || whole.size.next_multiple_of(extent.alignment) != member.offset {
                return None;
            }
            whole = Extent {
                size: member.offset + extent.size,
                alignment: whole.alignment.max(extent.alignment),
                scalar_size: whole.scalar_size.max(extent.scalar_size),
                is_row_major: whole.is_row_major.or(extent.is_row_major),
            };
        }
        // GLSL has no empty struct, so such a one is all padding.
        let member_count = padding.len();
        let own_end = if member_count == 0 { WORD_BYTES } else { whole.size };
        // Padding at the end makes the struct as long as the stride of its array.
        let end = stride.unwrap_or(own_end);
        let alignment = whole.alignment;
        padding.push(self.pad(ty, member_count, &mut whole, end, alignment)?);
        if self.packing != Packing::Scalar {
            whole.size = whole.size.next_multiple_of(whole.alignment);
        }
        self.structs.insert(ty, (whole, Padding(padding.into())));
        Some(whole)
    }

    /// Extends a struct so that what has this alignment comes next at `offset`, and counts the padding members.
    fn pad(&self, ty: Type, member: usize, whole: &mut Extent, offset: u64, alignment: u64) -> Option<u64> {
        let start = whole.size.next_multiple_of(WORD_BYTES);
        let count = match self.settled.get(&ty) {
            Some(padding) => padding.before(member),
            None if whole.size.next_multiple_of(alignment) >= offset => 0,
            None if self.may_pad => offset.checked_sub(start)? / WORD_BYTES,
            None => return None,
        };
        if count > MAX_PADDING {
            return None;
        }
        if count > 0 {
            whole.size = start + count * WORD_BYTES;
            whole.alignment = whole.alignment.max(WORD_BYTES);
        }
        Some(count)
    }
}

impl Layouts {
    /// Takes the first packing that fits, and one without padding members before any with them.
    fn fit(&mut self, module: &Module, block: Type, packings: &[Packing]) -> Option<BlockLayout> {
        for may_pad in [false, true] {
            for &packing in packings {
                let structs = FxHashMap::default();
                let mut fitter = Fitter { module, packing, may_pad, settled: &self.paddings, structs };
                if let Some(layout) = fitter.block(block) {
                    let structs = fitter.structs;
                    self.paddings.extend(structs.into_iter().map(|(ty, (_, padding))| (ty, padding)));
                    return Some(layout);
                }
            }
        }
        None
    }
}

impl Lowering<'_> {
    /// Lays out every block. Padding changes the definitions of structs, so this comes before any of them.
    pub(super) fn choose_layouts(&mut self) -> Result<()> {
        use StorageClass::*;
        let types = &self.module.types;
        for (variable, class) in self.module.global_variables() {
            if matches!(class, Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR) {
                let block = types.innermost_element(self.pointee(variable)?);
                self.choose_layout(block, self.is_uniform_buffer(block, class));
            }
        }
        // A pointer to a part of a block has a layout only if it is used as a value, and must not settle one first.
        for wants_block in [true, false] {
            for (class, pointee) in types.all().filter_map(|ty| types.pointee(ty)) {
                if class == PhysicalStorageBuffer && self.is_block(pointee) == wants_block {
                    self.choose_layout(pointee, false);
                }
            }
        }
        Ok(())
    }

    fn choose_layout(&mut self, block: Type, is_uniform: bool) {
        use Packing::*;
        if self.layouts.blocks.contains_key(&(block, is_uniform)) {
            return;
        }
        let packings: &[Packing] = match (is_uniform, self.is_opengl()) {
            (true, true) => &[Std140],
            (false, true) => &[Std430, Std140],
            (true, false) => &[Std140, Std430, Scalar],
            (false, false) => &[Std430, Std140, Scalar],
        };
        let layout = self.layouts.fit(self.module, block, packings);
        self.layouts.blocks.insert((block, is_uniform), layout);
    }

    pub(super) fn block_layout(&self, block: Type, is_uniform: bool) -> Result<BlockLayout> {
        if let Some(Some(layout)) = self.layouts.blocks.get(&(block, is_uniform)) {
            return Ok(layout.clone());
        }
        let name = self.source_name(block).unwrap_or("a block".into());
        Err(inexpressible(format_args!(
            "the layout of {name}: no packing of this dialect gives its offsets and strides"
        )))
    }

    pub(super) fn padding(&self, ty: Type) -> Padding {
        self.layouts.paddings.get(&ty).cloned().unwrap_or_default()
    }
}
