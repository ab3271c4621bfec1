//! Lists the structs behind blocks, each once, with their explicit layouts.

use std::collections::HashMap;

use relume_ir::spirv::Decoration;
use relume_ir::{Type, TypeKind};

use super::shapes::{MatrixLayout, Placed, Shapes};
use super::{ArrayDimension, Member, Struct};

/// Numbers the structs as they are asked for, and describes them afterwards. Pointers may lead in circles.
#[derive(Default)]
pub struct Structs {
    types: Vec<Type>,
    indices: HashMap<Type, usize>,
}

impl Structs {
    /// The index that a struct will have in the list. Other types have none.
    pub fn index_of(&mut self, shapes: &Shapes, ty: Type) -> Option<usize> {
        if !matches!(shapes.module.types.kind(ty), TypeKind::Struct { .. }) {
            return None;
        }
        let index = self.indices.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() - 1
        });
        Some(*index)
    }

    /// The structs that were asked for, and those that they lead to.
    pub fn finish(mut self, shapes: &Shapes) -> Vec<Struct> {
        let module = shapes.module;
        let mut structs = Vec::new();
        while let Some(&ty) = self.types.get(structs.len()) {
            let members = shapes.placed_members(ty).map(|placed| self.member(shapes, ty, placed)).collect();
            let name = module.symbols[module.types.name(ty)].to_owned();
            structs.push(Struct { name, size: shapes.size_of(ty, MatrixLayout::default()), members });
        }
        structs
    }

    fn member(&mut self, shapes: &Shapes, owner: Type, placed: Placed) -> Member {
        let module = shapes.module;
        let mut array = Vec::new();
        let mut element = placed.ty;
        while let TypeKind::Array { element: inner, .. } | TypeKind::RuntimeArray { element: inner } =
            module.types.kind(element)
        {
            let stride = module.type_decoration(element, None, Decoration::ArrayStride).unwrap_or(0);
            array.push(ArrayDimension { length: shapes.length_of(element), stride });
            element = inner;
        }
        let described = module.types.pointee(element).map_or(element, |(_, pointee)| pointee);
        let is_matrix = matches!(module.types.kind(element), TypeKind::Matrix { .. });
        Member {
            name: module.symbols[module.types.members(owner)[usize::from(placed.index)].name].to_owned(),
            type_name: shapes.type_name(element),
            offset: placed.offset,
            size: shapes.size_of(placed.ty, placed.matrices),
            array,
            matrix_stride: if is_matrix { placed.matrices.stride } else { None },
            is_row_major: is_matrix && placed.matrices.is_row_major,
            structure: self.index_of(shapes, described),
        }
    }
}
