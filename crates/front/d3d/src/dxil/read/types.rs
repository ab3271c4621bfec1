//! The type table.

use relume_ir::{Error, Result};

use super::{Reader, characters, id, short_record};
use crate::dxil::program::{Program, Span, Ty};

/// Code may recurse over the parts of a type.
const MAX_DEPTH: u8 = 32;

const COUNT: u32 = 1;
const VOID: u32 = 2;
const FLOAT: u32 = 3;
const DOUBLE: u32 = 4;
const INTEGER: u32 = 7;
const POINTER: u32 = 8;
const HALF: u32 = 10;
const ARRAY: u32 = 11;
const VECTOR: u32 = 12;
const ANONYMOUS_STRUCT: u32 = 18;
const STRUCT_NAME: u32 = 19;
const NAMED_STRUCT: u32 = 20;
const FUNCTION: u32 = 21;

impl Reader<'_> {
    pub(super) fn types(&mut self) -> Result<()> {
        if !self.program.types.is_empty() {
            return Err(Error::malformed("there are two type tables"));
        }
        let mut name = Span::default();
        let mut depths = Vec::<u8>::with_capacity(64);
        while let Some(code) = self.stream.next_record()? {
            let program = &mut self.program;
            let operands = &self.stream.operands[..];
            let mut list = |types: &[u64]| Span::of(&mut program.ids, types.iter().copied().map(id));
            let ty = match (code, operands) {
                (COUNT, _) => continue,
                (STRUCT_NAME, _) => {
                    name = Span::of(&mut program.bytes, characters(operands));
                    continue;
                }
                (VOID, _) => Ty::Void,
                (HALF, _) => Ty::Float(16),
                (FLOAT, _) => Ty::Float(32),
                (DOUBLE, _) => Ty::Float(64),
                (INTEGER, &[bits, ..]) => Ty::Int(id(bits)),
                (POINTER, &[pointee, space, ..]) => Ty::Pointer { pointee: id(pointee), space: id(space) },
                (ARRAY, &[count, element, ..]) => Ty::Array { element: id(element), count: id(count) },
                (VECTOR, &[count, element, ..]) => Ty::Vector { element: id(element), count: id(count) },
                (ANONYMOUS_STRUCT, [_, members @ ..]) => Ty::Struct { members: list(members), name: Span::default() },
                (NAMED_STRUCT, [_, members @ ..]) => {
                    Ty::Struct { members: list(members), name: std::mem::take(&mut name) }
                }
                (FUNCTION, [_, result, parameters @ ..]) => {
                    Ty::Function { result: id(*result), parameters: list(parameters) }
                }
                (INTEGER | POINTER | ARRAY | VECTOR | ANONYMOUS_STRUCT | NAMED_STRUCT | FUNCTION, _) => {
                    return Err(short_record());
                }
                _ => Ty::Opaque,
            };
            depths.push(depth_of(program, &ty, &depths)?);
            if matches!(ty, Ty::Int(32)) {
                self.word_type = program.types.len() as u32;
            }
            program.types.push(ty);
        }
        Ok(())
    }
}

/// How deeply a type nests, given that of each type before it.
fn depth_of(program: &Program, ty: &Ty, depths: &[u8]) -> Result<u8> {
    let parts = match ty {
        Ty::Array { element, .. } | Ty::Vector { element, .. } => std::slice::from_ref(element),
        Ty::Struct { members, .. } => program.list(*members),
        _ => &[],
    };
    let mut deepest = 0;
    for &part in parts {
        let Some(&depth) = depths.get(part as usize) else {
            return Err(Error::malformed("a type holds one that is not defined yet"));
        };
        deepest = deepest.max(depth);
    }
    if deepest >= MAX_DEPTH {
        return Err(Error::limit(format!("types nest deeper than {MAX_DEPTH}")));
    }
    Ok(deepest + 1)
}
