//! The instructions on doubles, each of which fills xy or zw. They are lifted one double at a time.

use relume_ir::{Error, Op, Result, Type, Value, ValueList};

use super::Lifter;
use super::operands::letter_type;
use crate::dxbc::decode::Instruction;
use crate::dxbc::lanes::{Lane, Lanes};
use crate::dxbc::opcode::Opcode;
use crate::dxbc::operand::{Mask, Operand};

/// The components of the first or the second double.
fn pair(index: usize) -> Mask {
    Mask(0b11 << (2 * index))
}

impl Lifter<'_, '_, '_> {
    pub(super) fn doubles(&mut self, instruction: &Instruction) -> Result<()> {
        self.emitter.context.require_type(Type::F64)?;
        let gives_doubles = instruction.opcode.operands()[0] == b'D';
        let result = if gives_doubles { self.double_results(instruction)? } else { self.word_results(instruction)? };
        self.write(instruction, 0, result)
    }

    /// The words of the one or two doubles that an instruction gives.
    fn double_results(&mut self, instruction: &Instruction) -> Result<Lanes> {
        let opcode = instruction.opcode;
        let mask = instruction.operands[0].mask();
        if ![0, 0b0011, 0b1100, 0b1111].contains(&mask.0) {
            return Err(Error::malformed(format!("{} writes half a double", opcode.name())));
        }
        // A conversion reads its source from x on, whichever doubles it writes.
        let is_conversion = matches!(opcode, Opcode::Ftod | Opcode::Itod | Opcode::Utod);
        let mut result = Lanes::EMPTY;
        for (position, index) in (0..2).filter(|&index| mask.contains(2 * index)).enumerate() {
            let mut double = self.one_double(instruction, if is_conversion { position } else { index })?;
            if instruction.saturates() {
                double = self.emitter.unary(Op::Saturate, double);
            }
            for word in self.emitter.halves(double) {
                result.push(Lane::of(&self.emitter, word, 0));
            }
        }
        Ok(result)
    }

    /// The 32-bit results of a comparison of doubles, or of a conversion from them.
    fn word_results(&mut self, instruction: &Instruction) -> Result<Lanes> {
        let count = instruction.operands[0].mask().components().count();
        if count > 2 {
            return Err(Error::malformed(format!("{} writes more than two components", instruction.opcode.name())));
        }
        let mut result = Lanes::EMPTY;
        for index in 0..count {
            let value = self.one_double(instruction, index)?;
            result.push(Lane::of(&self.emitter, value, 0));
        }
        Ok(result)
    }

    fn double_source(&mut self, operand: &Operand, index: usize) -> Result<Value> {
        let words = self.unmodified(operand, pair(index), Type::U32)?.gather(&mut self.emitter, Type::U32);
        let double = self.emitter.bitcast(Type::F64, words);
        let double = if operand.absolute { self.emitter.unary(Op::FAbs, double) } else { double };
        Ok(if operand.negate { self.emitter.unary(Op::FNegate, double) } else { double })
    }

    /// The result for the first or the second double, or 32-bit component, of each source.
    fn one_double(&mut self, instruction: &Instruction, index: usize) -> Result<Value> {
        use Opcode::*;
        let mut ids = ValueList::new();
        for (operand, &letter) in instruction.operands.iter().zip(instruction.opcode.operands()).skip(1) {
            let ty = if instruction.opcode == Dmovc { Type::BOOL } else { letter_type(letter) };
            ids.push(match letter {
                b'd' => self.double_source(operand, index)?,
                _ => self.source(operand, Mask(1 << index), ty)?[0].scalar(&mut self.emitter, ty),
            });
        }
        let (op, ty) = match instruction.opcode {
            Dadd => (Op::FAdd, Type::F64),
            Dmul => (Op::FMul, Type::F64),
            Ddiv => (Op::FDiv, Type::F64),
            Dfma => (Op::Fma, Type::F64),
            Dmin => (Op::NMin, Type::F64),
            Dmax => (Op::NMax, Type::F64),
            Dmovc => (Op::Select, Type::F64),
            Deq => (Op::FOrdEqual, Type::BOOL),
            Dne => (Op::FUnordNotEqual, Type::BOOL),
            Dge => (Op::FOrdGreaterThanEqual, Type::BOOL),
            Dlt => (Op::FOrdLessThan, Type::BOOL),
            Dtof => (Op::FConvert, Type::F32),
            Dtoi => (Op::ConvertFToSSat, Type::U32),
            Dtou => (Op::ConvertFToUSat, Type::U32),
            Ftod => (Op::FConvert, Type::F64),
            Itod => (Op::ConvertSToF, Type::F64),
            Utod => (Op::ConvertUToF, Type::F64),
            Drcp => {
                ids.insert(0, self.emitter.float(Type::F64, 1.0));
                (Op::FDiv, Type::F64)
            }
            Dmov => return Ok(ids[0]),
            other => return Err(other.unsupported()),
        };
        Ok(self.emitter.emit(op, ty, &ids))
    }
}
