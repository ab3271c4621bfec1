//! Gives the members of a struct the offsets that a set of layout rules would. Strides must follow the rules already.

use relume_ir::spirv::Decoration as Kind;
use relume_ir::{Decoration, Error, ErrorKind, Module, Result, Type, TypeKind};
use rustc_hash::FxHashMap;

const ROW_BYTES: u32 = 16;

/// Rules for the offsets in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// GLSL's rules for uniform blocks.
    Std140,
    /// GLSL's rules for storage blocks.
    Std430,
    /// HLSL's rules for constant buffers.
    ConstantBuffer,
    /// Each member is aligned like its components.
    Scalar,
}

pub(super) fn pack(module: &mut Module, name: &str, packing: Packing) -> Result<()> {
    let is_wanted = |&ty: &Type| !module.types.members(ty).is_empty() && &module.symbols[module.types.name(ty)] == name;
    let missing = || Error::new(ErrorKind::Options, format!("there is no struct {name:?} to pack"));
    let ty = module.types.all().find(is_wanted).ok_or_else(missing)?;
    let mut packer = Packer { module, packing, structs: FxHashMap::default(), wrong_stride: None };
    let mut decorations: Vec<Decoration> = module.decorations(module.types.attrs(ty)).to_vec();
    decorations.retain(|decoration| decoration.kind != Kind::Offset);
    let mut end = 0u32;
    for index in (0..=u16::MAX).take(module.types.members(ty).len()) {
        let extent = packer.member(ty, index);
        let mut offset = round_up(end, extent.alignment);
        let crosses_row = offset % ROW_BYTES + extent.size.min(ROW_BYTES) > ROW_BYTES;
        if packing == Packing::ConstantBuffer && crosses_row {
            offset = round_up(offset, ROW_BYTES);
        }
        decorations.push(Decoration::word(Kind::Offset, offset).on_member(index));
        end = offset.saturating_add(extent.size);
        if extent.is_aggregate && matches!(packing, Packing::Std140 | Packing::Std430) {
            end = round_up(end, extent.alignment);
        }
    }
    if let Some((found, wanted)) = packer.wrong_stride {
        let cause = format!("{name:?} cannot be packed: it has a stride of {found} where the rule asks for {wanted}");
        return Err(Error::new(ErrorKind::Options, cause));
    }
    let attrs = module.attrs(&decorations);
    module.types.redecorate_struct(ty, attrs);
    Ok(())
}

fn round_up(offset: u32, alignment: u32) -> u32 {
    offset.checked_next_multiple_of(alignment).unwrap_or(u32::MAX)
}

#[derive(Clone, Copy)]
struct Extent {
    size: u32,
    alignment: u32,
    is_aggregate: bool,
}

struct Packer<'a> {
    module: &'a Module,
    packing: Packing,
    structs: FxHashMap<Type, Extent>,
    /// A stride that was met, and what the rules make it.
    wrong_stride: Option<(u32, u32)>,
}

impl Packer<'_> {
    fn member(&mut self, owner: Type, index: u16) -> Extent {
        self.extent(self.module.types.members(owner)[usize::from(index)].ty, owner, index)
    }

    fn vector(&self, component: Type, lanes: u32) -> Extent {
        const POINTER_BYTES: u32 = 8;
        let bytes =
            self.module.types.shape(component).map_or(POINTER_BYTES, |shape| u32::from(shape.scalar.bits).div_ceil(8));
        let is_tight = matches!(self.packing, Packing::Scalar | Packing::ConstantBuffer);
        let alignment = if is_tight { bytes } else { bytes * lanes.next_power_of_two() };
        Extent { size: bytes * lanes, alignment, is_aggregate: false }
    }

    fn aggregate(&self, size: u32, alignment: u32) -> Extent {
        let has_rows = matches!(self.packing, Packing::Std140 | Packing::ConstantBuffer);
        Extent { size, alignment: if has_rows { alignment.max(ROW_BYTES) } else { alignment }, is_aggregate: true }
    }

    fn repeated(&mut self, part: Extent, count: u32, declared_stride: Option<u32>) -> Extent {
        let stride = round_up(part.size, self.aggregate(part.size, part.alignment).alignment);
        if let Some(declared) = declared_stride
            && declared != stride
        {
            self.wrong_stride = Some((declared, stride));
        }
        let size = stride.saturating_mul(count.saturating_sub(1)).saturating_add(part.size);
        self.aggregate(size, part.alignment)
    }

    /// The member of `owner` at `index` says how the matrices in `ty` are laid out.
    fn extent(&mut self, ty: Type, owner: Type, index: u16) -> Extent {
        let module = self.module;
        let types = &module.types;
        match types.kind(ty) {
            TypeKind::Matrix { column, count } => {
                let is_row_major = module.find_decoration(types.attrs(owner), Some(index), Kind::RowMajor).is_some();
                let (lines, across) =
                    if is_row_major { (types.lanes(column), count) } else { (count, types.lanes(column)) };
                let stride = module.type_decoration(owner, Some(index), Kind::MatrixStride);
                self.repeated(self.vector(types.component(column), across), lines, stride)
            }
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let part = self.extent(element, owner, index);
                self.repeated(
                    part,
                    module.part_count(ty).unwrap_or(1),
                    module.type_decoration(ty, None, Kind::ArrayStride),
                )
            }
            TypeKind::Struct { .. } => self.inner_struct(ty),
            _ => self.vector(types.component(ty), types.lanes(ty)),
        }
    }

    /// A struct inside keeps the offsets that it has.
    fn inner_struct(&mut self, ty: Type) -> Extent {
        if let Some(&known) = self.structs.get(&ty) {
            return known;
        }
        let mut size = 0;
        let mut alignment = 1;
        for index in (0..=u16::MAX).take(self.module.types.members(ty).len()) {
            let member = self.member(ty, index);
            let offset = self.module.type_decoration(ty, Some(index), Kind::Offset).unwrap_or(size);
            size = size.max(offset.saturating_add(member.size));
            alignment = alignment.max(member.alignment);
        }
        let extent = self.aggregate(size, alignment);
        self.structs.insert(ty, extent);
        extent
    }
}
