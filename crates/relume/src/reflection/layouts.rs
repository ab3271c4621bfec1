//! Which of Vulkan's rules for offsets and strides a block obeys ("Offset and Stride Assignment").

use std::collections::HashSet;

use relume_ir::analysis::Table;
use relume_ir::spirv::Decoration;
use relume_ir::{Type, TypeKind};

use super::shapes::{MatrixLayout, Placed, Shapes};

/// A vector of up to this size must not cross a multiple of it, and std140 aligns aggregates to it.
const ROW_BYTES: u32 = 16;

/// The rules that every device takes. What breaks them needs a feature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Those of uniform buffers.
    Std140,
    /// Those of all other blocks.
    Std430,
}

pub struct Judge<'a> {
    shapes: &'a Shapes<'a>,
    rules: Rules,
    /// The alignment of each struct, or 0 until it is known.
    struct_alignments: Table<Type, u32>,
    /// What has been found to obey, at each offset within a row.
    passed: HashSet<(Type, MatrixLayout, u32)>,
}

impl<'a> Judge<'a> {
    pub fn new(shapes: &'a Shapes<'a>, rules: Rules) -> Self {
        let struct_alignments = Table::filled(shapes.module.types.count(), 0);
        Self { shapes, rules, struct_alignments, passed: HashSet::new() }
    }

    pub fn accepts(&mut self, block: Type) -> bool {
        self.obeys(block, MatrixLayout::default(), 0)
    }

    fn alignment(&mut self, ty: Type, matrices: MatrixLayout) -> u32 {
        let shapes = self.shapes;
        let types = &shapes.module.types;
        let of_vector =
            |component, lanes: u32| shapes.size_of(component, matrices).max(1) * lanes.min(4).next_power_of_two();
        let of_parts = match types.kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => self.alignment(element, matrices),
            TypeKind::Matrix { column, count } => {
                of_vector(types.component(column), shapes.lines_of(column, count, matrices).1)
            }
            TypeKind::Struct { .. } => {
                if self.struct_alignments[ty] == 0 {
                    let members = shapes.placed_members(ty).map(|member| self.alignment(member.ty, member.matrices));
                    self.struct_alignments[ty] = members.max().unwrap_or(1);
                }
                self.struct_alignments[ty]
            }
            _ => return of_vector(types.component(ty), types.lanes(ty)),
        };
        if self.rules == Rules::Std140 { of_parts.max(ROW_BYTES) } else { of_parts }
    }

    /// Whether a value may start at an offset, and all in it is placed rightly.
    fn obeys(&mut self, ty: Type, matrices: MatrixLayout, offset: u32) -> bool {
        let module = self.shapes.module;
        let in_row = offset % ROW_BYTES;
        if module.types.is_vector(ty) {
            let size = self.shapes.size_of(ty, matrices);
            return in_row == 0 || in_row + size <= ROW_BYTES;
        }
        let alignment = self.alignment(ty, matrices);
        if !offset.is_multiple_of(alignment) {
            return false;
        }
        if self.passed.contains(&(ty, matrices, in_row)) {
            return true;
        }
        let obeys = match module.types.kind(ty) {
            TypeKind::Matrix { .. } => matrices.stride.unwrap_or(0).is_multiple_of(alignment),
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let stride = module.type_decoration(ty, None, Decoration::ArrayStride).unwrap_or(0);
                // After this many elements, their places within a row repeat.
                let count = self.shapes.length_of(ty).unwrap_or(ROW_BYTES).min(ROW_BYTES);
                let mut starts = (0..count).map(|index| offset.wrapping_add(index.wrapping_mul(stride)));
                stride.is_multiple_of(alignment) && starts.all(|start| self.obeys(element, matrices, start))
            }
            TypeKind::Struct { .. } => self.members_obey(ty, offset),
            _ => true,
        };
        if obeys {
            self.passed.insert((ty, matrices, in_row));
        }
        obeys
    }

    fn members_obey(&mut self, ty: Type, start: u32) -> bool {
        let mut members: Vec<Placed> = self.shapes.placed_members(ty).collect();
        members.sort_by_key(|member| member.offset);
        let mut free = 0;
        for member in members {
            if member.offset < free || !self.obeys(member.ty, member.matrices, start.wrapping_add(member.offset)) {
                return false;
            }
            free = member.offset.saturating_add(self.shapes.size_of(member.ty, member.matrices));
            // Nothing may lie in the padding behind a struct, an array or a matrix.
            if self.shapes.module.types.shape(member.ty).is_none() {
                let alignment = self.alignment(member.ty, member.matrices);
                free = free.checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
            }
        }
        true
    }
}
