//! Where the parts of a type lie: in cells, or in bytes as its decorations say.

use relume_ir::spirv::{Decoration, StorageClass};
use relume_ir::{Module, Scalar, ScalarKind, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::{Field, MAX_CELLS, TEXEL_POINTER_CELLS};
use crate::cell::U64;
use crate::stop::{Result, Stop};

/// The deepest nesting of types and constants that the interpreter follows.
pub(super) const MAX_DEPTH: u32 = 64;

/// The layout that a struct gives to the matrices in a member, and thereby to their columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct MatrixLayout {
    stride: Option<u32>,
    is_row_major: bool,
}

/// One part of a type with an explicit layout.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub ty: Type,
    pub matrices: MatrixLayout,
    /// The offset of a member, or the stride of anything else.
    pub bytes: u64,
}

/// The sizes of the types of a module, once specialization constants have their values.
pub(crate) struct Layouts<'m> {
    pub module: &'m Module,
    /// The specialization constants that have been evaluated.
    pub(super) lengths: FxHashMap<Value, u64>,
    cells: FxHashMap<Type, u32>,
}

impl<'m> Layouts<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        Self { module, lengths: FxHashMap::default(), cells: FxHashMap::default() }
    }

    /// The number of parts of a composite. A runtime array has none.
    pub fn count(&self, ty: Type) -> Option<u64> {
        match self.module.types.kind(ty) {
            TypeKind::Array { length, .. } => {
                let length = self.module.values.resolve(length);
                self.module.values.bits(length).or_else(|| self.lengths.get(&length).copied())
            }
            _ => self.module.part_count(ty).map(u64::from),
        }
    }

    pub fn part(&self, ty: Type, index: u32) -> Result<Type> {
        self.module.types.part(ty, index).ok_or_else(|| Stop::unsupported("an index into a type without that part"))
    }

    pub fn check_depth(&self, ty: Type) -> Result<()> {
        if self.module.types.depth(ty) > MAX_DEPTH {
            return Err(Stop::unsupported(format!("the interpreter takes types nested at most {MAX_DEPTH} deep")));
        }
        Ok(())
    }

    /// The number of cells in a value of the type.
    pub fn cells(&mut self, ty: Type) -> Result<u32> {
        let types = &self.module.types;
        if let Some(shape) = types.shape(ty) {
            return Ok(shape.lanes.into());
        }
        if let Some(&known) = self.cells.get(&ty) {
            return Ok(known);
        }
        self.check_depth(ty)?;
        let cells = match types.kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Matrix { column: part, .. } | TypeKind::Array { element: part, .. } => {
                let count = self.count(ty).ok_or_else(|| Stop::unsupported("an array has no known length"))?;
                count.saturating_mul(self.cells(part)?.into())
            }
            TypeKind::Struct { count, .. } => self.position(ty, count)?,
            TypeKind::SampledImage { .. } => 2,
            TypeKind::Pointer { class: StorageClass::Image, .. } => TEXEL_POINTER_CELLS.into(),
            TypeKind::RuntimeArray { .. } => return Err(Stop::unsupported("a runtime array is used as a value")),
            TypeKind::Other(declaration) => return Err(Stop::lacks(self.module.values.op(declaration))),
            _ => 1,
        };
        let cells = u32::try_from(cells).ok().filter(|&cells| cells <= MAX_CELLS).ok_or_else(too_large)?;
        self.cells.insert(ty, cells);
        Ok(cells)
    }

    /// The number of cells before a part.
    pub fn position(&mut self, ty: Type, index: u32) -> Result<u64> {
        match self.module.types.kind(ty) {
            TypeKind::Struct { .. } => {
                let before = self.module.types.members(ty).iter().take(index as usize);
                before.map(|member| self.cells(member.ty).map(u64::from)).sum()
            }
            _ => Ok(u64::from(index) * u64::from(self.cells(self.part(ty, 0)?)?)),
        }
    }

    /// The first scalar in a type. Pointers and handles count as 64-bit integers.
    pub fn scalar(&self, mut ty: Type) -> Scalar {
        loop {
            match (self.module.types.shape(ty), self.module.types.part(ty, 0)) {
                (Some(shape), _) => return shape.scalar,
                (None, Some(part)) => ty = part,
                (None, None) => return U64,
            }
        }
    }

    /// The type of each cell of a type whose [`cells`](Self::cells) are known.
    pub fn scalars(&self, ty: Type) -> Vec<Scalar> {
        let types = &self.module.types;
        match (types.kind(ty), types.part(ty, 0)) {
            (TypeKind::Struct { .. }, _) if self.cells.get(&ty) == Some(&0) => Vec::new(),
            (TypeKind::Struct { .. }, _) => {
                types.members(ty).iter().flat_map(|member| self.scalars(member.ty)).collect()
            }
            (_, Some(part)) => self.scalars(part).repeat(self.count(ty).unwrap_or(0) as usize),
            (_, None) => vec![self.scalar(ty)],
        }
    }

    /// Steps into a composite with an explicit layout. The index matters for structs only.
    pub fn explicit_part(&self, ty: Type, matrices: MatrixLayout, index: u32) -> Result<Part> {
        let module = self.module;
        let part = self.part(ty, index)?;
        let component = Some(u32::from(self.scalar(ty).bits / 8));
        let (bytes, matrices) = match module.types.kind(ty) {
            TypeKind::Struct { .. } => {
                let member = index.try_into().ok();
                let stride = module.type_decoration(ty, member, Decoration::MatrixStride);
                let row_major = module.find_decoration(module.types.attrs(ty), member, Decoration::RowMajor);
                let holds_matrix =
                    matches!(module.types.kind(module.types.innermost_element(part)), TypeKind::Matrix { .. });
                let matrices = MatrixLayout { stride, is_row_major: holds_matrix && row_major.is_some() };
                (module.type_decoration(ty, member, Decoration::Offset), matrices)
            }
            TypeKind::Matrix { .. } => (if matrices.is_row_major { component } else { matrices.stride }, matrices),
            TypeKind::Vector { .. } => (if matrices.is_row_major { matrices.stride } else { component }, matrices),
            _ => (module.type_decoration(ty, None, Decoration::ArrayStride), matrices),
        };
        let bytes = bytes.ok_or_else(|| Stop::unsupported("a type in a buffer has no known offset or stride"))?;
        Ok(Part { ty: part, matrices, bytes: bytes.into() })
    }

    /// The scalars of a type with an explicit layout, in the order of its cells. `limit` says how many elements of
    /// an array to list, given its length, if it has one, and its stride.
    pub fn fields(
        &self,
        ty: Type,
        matrices: MatrixLayout,
        limit: &dyn Fn(Option<u64>, u64) -> u64,
    ) -> Result<Vec<Field>> {
        self.check_depth(ty)?;
        let mut fields = Vec::new();
        let mut pending = vec![(ty, matrices, 0u64)];
        let mut visited = 0u64;
        while let Some((ty, matrices, offset)) = pending.pop() {
            match self.module.types.kind(ty) {
                TypeKind::Bool => fields.push(Field { offset, scalar: Scalar { kind: ScalarKind::Int, bits: 32 }, ty }),
                TypeKind::Int { .. } | TypeKind::Float { .. } | TypeKind::Pointer { .. } => {
                    fields.push(Field { offset, scalar: self.scalar(ty), ty });
                }
                TypeKind::Struct { count, .. } => {
                    visited += u64::from(count);
                    for index in (0..count).rev() {
                        let part = self.explicit_part(ty, matrices, index)?;
                        pending.push((part.ty, part.matrices, offset.saturating_add(part.bytes)));
                    }
                }
                _ => {
                    let part = self.explicit_part(ty, matrices, 0)?;
                    let count = limit(self.count(ty), part.bytes).min(MAX_CELLS.into());
                    visited += count;
                    let place = |index: u64| (part.ty, part.matrices, offset.saturating_add(index * part.bytes));
                    pending.extend((0..count).rev().map(place));
                }
            }
            if visited >= MAX_CELLS.into() {
                return Err(too_large());
            }
        }
        Ok(fields)
    }
}

pub(super) fn too_large() -> Stop {
    Stop::unsupported(format!("the interpreter holds at most {MAX_CELLS} scalars for an invocation or a workgroup"))
}
