//! The constants of a module or of a function.

use relume_ir::Result;

use super::{Reader, id};
use crate::dxil::program::{Definition, Span, ValueData};

const SET_TYPE: u32 = 1;
const ZERO: u32 = 2;
const UNDEF: u32 = 3;
const INTEGER: u32 = 4;
const FLOAT: u32 = 6;
const AGGREGATE: u32 = 7;
const STRING: u32 = 8;
const CAST: u32 = 11;
const ELEMENT_POINTER: u32 = 12;
const IN_BOUNDS_ELEMENT_POINTER: u32 = 20;
const DATA: u32 = 22;

/// Undoes the encoding that keeps the sign in bit 0.
pub(super) fn signed(operand: u64) -> u64 {
    match operand {
        1 => i64::MIN as u64,
        _ if operand & 1 == 1 => (operand >> 1).wrapping_neg(),
        _ => operand >> 1,
    }
}

impl Reader<'_> {
    pub(super) fn module_constants(&mut self) -> Result<()> {
        let mut values = std::mem::take(&mut self.program.values);
        self.constants(&mut values)?;
        self.program.values = values;
        Ok(())
    }

    pub(super) fn constants(&mut self, values: &mut Vec<ValueData>) -> Result<()> {
        let mut ty = self.word_type;
        while let Some(code) = self.stream.next_record()? {
            let program = &mut self.program;
            let operands = &self.stream.operands[..];
            let definition = match (code, operands) {
                (SET_TYPE, &[next]) => {
                    ty = id(next);
                    continue;
                }
                (ZERO, _) => Definition::Zero,
                (UNDEF, _) => Definition::Undef,
                (INTEGER, &[number]) => Definition::Scalar(signed(number)),
                (FLOAT, &[bits]) => Definition::Scalar(bits),
                (AGGREGATE, _) => Definition::Aggregate(Span::of(&mut program.ids, operands.iter().copied().map(id))),
                (DATA | STRING, _) => Definition::Data(Span::of(&mut program.numbers, operands.iter().copied())),
                (CAST, &[_, _, value]) => Definition::Cast(id(value)),
                (ELEMENT_POINTER | IN_BOUNDS_ELEMENT_POINTER, _) => {
                    // Pairs of a type and a value, perhaps after the type of the pointee.
                    let values = operands[operands.len() % 2..].as_chunks().0.iter().map(|&[_, value]| id(value));
                    Definition::ElementPointer(Span::of(&mut program.ids, values))
                }
                _ => Definition::Unknown(code),
            };
            values.push(ValueData { ty, definition });
        }
        Ok(())
    }
}
