//! The instructions of a function.

use relume_ir::{Error, Result};

use super::constants::signed;
use super::{Reader, block, id, short_record};
use crate::dxil::bitstream::Entry;
use crate::dxil::program::{Body, Definition, Instruction, Line, Operation, Program, Span, Ty, ValueData, ValueId};

const BLOCK_COUNT: u32 = 1;
const BINARY: u32 = 2;
const CAST: u32 = 3;
const EXTRACT_ELEMENT: u32 = 6;
const INSERT_ELEMENT: u32 = 7;
const SHUFFLE: u32 = 8;
const RETURN: u32 = 10;
const BRANCH: u32 = 11;
const SWITCH: u32 = 12;
const UNREACHABLE: u32 = 15;
const PHI: u32 = 16;
const ALLOCA: u32 = 19;
const LOAD: u32 = 20;
const EXTRACT_VALUE: u32 = 26;
const INSERT_VALUE: u32 = 27;
const COMPARE: u32 = 28;
const SELECT: u32 = 29;
const SAME_DEBUG_LOCATION: u32 = 33;
const CALL: u32 = 34;
const DEBUG_LOCATION: u32 = 35;
const ATOMIC: u32 = 38;
const ELEMENT_POINTER: u32 = 43;
const STORE: u32 = 44;
const COMPARE_EXCHANGE: u32 = 46;

const ALL_FAST_MATH: u8 = 0x1f;
const MAX_PARAMETERS: usize = 255;
/// An instruction takes about this many bytes of bitcode.
const TYPICAL_INSTRUCTION_BYTES: usize = 6;

impl Reader<'_> {
    pub(super) fn body(&mut self) -> Result<()> {
        let index = self.awaited_bodies.pop_front().ok_or_else(|| Error::malformed("a body belongs to no function"))?;
        self.has_bodies = true;
        let expected = self.stream.enter(block::FUNCTION)?.min(1 << 20) / TYPICAL_INSTRUCTION_BYTES;
        let mut body = Body {
            values: Vec::with_capacity(expected),
            instructions: Vec::with_capacity(expected),
            ..Body::default()
        };
        let parameters = self.program.list(self.program.functions[index].parameters);
        if parameters.len() > MAX_PARAMETERS {
            return Err(Error::limit(format!("a function has more than {MAX_PARAMETERS} parameters")));
        }
        body.values.extend(parameters.iter().map(|&ty| ValueData { ty, definition: Definition::Local }));
        loop {
            match self.stream.next()? {
                Entry::Record(BLOCK_COUNT) => {}
                Entry::Record(DEBUG_LOCATION | SAME_DEBUG_LOCATION) => self.locate(&mut body),
                Entry::Block(block::METADATA) => self.local_metadata(&mut body)?,
                Entry::Record(code) => self.instruction(code, &mut body)?,
                Entry::Block(block::CONSTANTS) => {
                    self.stream.enter(block::CONSTANTS)?;
                    self.constants(&mut body.values)?;
                }
                Entry::Block(block::ATTACHMENTS) if self.precise_kind.is_some() => self.attachments(&mut body)?,
                Entry::Block(_) => self.stream.skip()?,
                Entry::End => break,
            }
        }
        if !body.instructions.last().is_some_and(|last| last.operation.is_terminator()) {
            return Err(Error::malformed("a function does not end in a terminator"));
        }
        self.program.functions[index].body = Some(body);
        Ok(())
    }

    /// Gives the last instruction a line. A record without operands repeats the line before.
    fn locate(&self, body: &mut Body) {
        if let &[line, column, scope, ..] = &self.stream.operands[..] {
            body.lines.push(Line { line: id(line), column: id(column), scope: id(scope) });
        }
        if let Some(instruction) = body.instructions.last_mut() {
            instruction.line = body.lines.len() as u32;
        }
    }

    /// Each record is the type and the id of a value.
    fn local_metadata(&mut self, body: &mut Body) -> Result<()> {
        self.stream.enter(block::METADATA)?;
        while self.stream.next_record()?.is_some() {
            body.described.push(self.stream.operands.get(1).copied().map_or(u32::MAX, id));
        }
        Ok(())
    }

    fn attachments(&mut self, body: &mut Body) -> Result<()> {
        self.stream.enter(block::ATTACHMENTS)?;
        while self.stream.next_record()?.is_some() {
            if let [index, pairs @ ..] = &self.stream.operands[..]
                && let (pairs, []) = pairs.as_chunks()
                && pairs.iter().any(|&[kind, _]| Some(kind) == self.precise_kind)
                && let Some(instruction) = body.instructions.get_mut(id(*index) as usize)
            {
                instruction.fast_math = 0;
            }
        }
        Ok(())
    }

    fn instruction(&mut self, code: u32, body: &mut Body) -> Result<()> {
        let next = (self.program.values.len() + body.values.len()) as ValueId;
        let start = self.program.ids.len() as u32;
        let operands = Span { start, end: start };
        let mut record =
            Record { rest: &self.stream.operands, program: &mut self.program, next, operands, fast_math: 0 };
        let operation = record.decode(code)?;
        let Record { operands, fast_math, .. } = record;
        let has_result = match operation {
            Operation::Call(callee) => {
                !matches!(self.program.ty(self.program.functions[callee as usize].result)?, Ty::Void)
            }
            Operation::Store => false,
            _ => !operation.is_terminator(),
        };
        self.program.has_atomics |= matches!(operation, Operation::Atomic(_) | Operation::CompareExchange);
        let mut result = None;
        if has_result {
            body.values.push(ValueData { ty: u32::MAX, definition: Definition::Local });
            result = Some(next);
        }
        let offset = self.stream.offset();
        body.instructions.push(Instruction { operation, operands, result, fast_math, offset, line: 0 });
        if operation.is_terminator() {
            let start = body.blocks.last().map_or(0, |block| block.end);
            body.blocks.push(Span { start, end: body.instructions.len() as u32 });
        }
        Ok(())
    }
}

/// A cursor in the record of an instruction. The value operands go to the pool first, and other lists after them.
struct Record<'a> {
    rest: &'a [u64],
    program: &'a mut Program,
    /// The id that the result would get, from which operands count back.
    next: ValueId,
    operands: Span,
    fast_math: u8,
}

impl Record<'_> {
    fn number(&mut self) -> Result<u32> {
        self.rest.split_off_first().map(|&number| number as u32).ok_or_else(short_record)
    }

    fn push(&mut self, value: ValueId) {
        self.program.ids.push(value);
        self.operands.end += 1;
    }

    fn value(&mut self) -> Result<()> {
        let distance = self.number()?;
        self.push(self.next.wrapping_sub(distance));
        Ok(())
    }

    /// A value, which a type follows if it is defined later.
    fn typed_value(&mut self) -> Result<()> {
        let value = self.next.wrapping_sub(self.number()?);
        if value >= self.next {
            self.number()?;
        }
        self.push(value);
        Ok(())
    }

    /// Reads `typed` values that may have a type, and then `plain` that never do.
    fn values(&mut self, typed: usize, plain: usize) -> Result<()> {
        for _ in 0..typed {
            self.typed_value()?;
        }
        for _ in 0..plain {
            self.value()?;
        }
        Ok(())
    }

    fn list(&mut self, numbers: impl IntoIterator<Item = u64>) -> Span {
        Span::of(&mut self.program.ids, numbers.into_iter().map(id))
    }

    fn decode(&mut self, code: u32) -> Result<Operation> {
        let (typed, plain) = match code {
            BINARY | COMPARE | SELECT | INSERT_ELEMENT | ATOMIC => (1, 1),
            CAST | LOAD | EXTRACT_VALUE => (1, 0),
            EXTRACT_ELEMENT | INSERT_VALUE | STORE => (2, 0),
            SHUFFLE => (1, 2),
            COMPARE_EXCHANGE => (2, 1),
            RETURN => (self.rest.len().min(1), 0),
            _ => (0, 0),
        };
        self.values(typed, plain)?;
        Ok(match code {
            BINARY => {
                let operator = self.number()?;
                self.fast_math = self.rest.first().map_or(0, |&flags| flags as u8);
                Operation::Binary(operator)
            }
            CAST => {
                let ty = self.number()?;
                self.fast_math = ALL_FAST_MATH;
                Operation::Cast(self.number()?, ty)
            }
            COMPARE => {
                self.fast_math = ALL_FAST_MATH;
                Operation::Compare(self.number()?)
            }
            SELECT => {
                self.typed_value()?;
                Operation::Select
            }
            INSERT_ELEMENT => {
                self.typed_value()?;
                Operation::InsertElement
            }
            EXTRACT_ELEMENT => Operation::ExtractElement,
            SHUFFLE => Operation::Shuffle,
            EXTRACT_VALUE => Operation::ExtractValue(self.list(self.rest.iter().copied())),
            INSERT_VALUE => Operation::InsertValue(self.list(self.rest.iter().copied())),
            LOAD => Operation::Load(self.number()?),
            STORE => Operation::Store,
            ATOMIC => Operation::Atomic(self.number()?),
            COMPARE_EXCHANGE => Operation::CompareExchange,
            RETURN => Operation::Return,
            UNREACHABLE => Operation::Unreachable,
            ALLOCA => self.alloca()?,
            ELEMENT_POINTER => self.element_pointer()?,
            CALL => self.call()?,
            PHI => self.phi()?,
            BRANCH => self.branch()?,
            SWITCH => self.switch()?,
            _ => return Err(Error::unsupported(format!("the LLVM instruction with code {code} is not part of DXIL"))),
        })
    }

    fn alloca(&mut self) -> Result<Operation> {
        const HAS_EXPLICIT_TYPE: u64 = 64;
        let &[ty, _, count, flags] = self.rest else { return Err(short_record()) };
        self.push(id(count));
        match self.program.ty(id(ty))? {
            Ty::Pointer { pointee, .. } if flags & HAS_EXPLICIT_TYPE == 0 => Ok(Operation::Alloca(pointee)),
            _ => Ok(Operation::Alloca(id(ty))),
        }
    }

    fn element_pointer(&mut self) -> Result<Operation> {
        let _in_bounds = self.number()?;
        let ty = self.number()?;
        while !self.rest.is_empty() {
            self.typed_value()?;
        }
        Ok(Operation::ElementPointer(ty))
    }

    fn call(&mut self) -> Result<Operation> {
        const HAS_EXPLICIT_TYPE: u32 = 1 << 15;
        const HAS_FAST_MATH: u32 = 1 << 17;
        let _attributes = self.number()?;
        let convention = self.number()?;
        // Each of the two flags announces a word that does not matter here.
        for _ in 0..(convention & (HAS_FAST_MATH | HAS_EXPLICIT_TYPE)).count_ones() {
            self.number()?;
        }
        let callee = self.next.wrapping_sub(self.number()?);
        let Some(Definition::Function(index)) = self.program.values.get(callee as usize).map(|value| value.definition)
        else {
            return Err(Error::unsupported("a call through a pointer is not part of DXIL"));
        };
        self.values(0, self.rest.len())?;
        self.fast_math = ALL_FAST_MATH;
        Ok(Operation::Call(index))
    }

    fn phi(&mut self) -> Result<Operation> {
        let ty = self.number()?;
        let (pairs, _) = self.rest.as_chunks();
        for &[distance, _] in pairs {
            self.push(self.next.wrapping_sub(signed(distance) as u32));
        }
        Ok(Operation::Phi(ty, self.list(pairs.iter().map(|&[_, block]| block))))
    }

    fn branch(&mut self) -> Result<Operation> {
        match *self.rest {
            [target] => Ok(Operation::Branch(self.list([target]))),
            [if_true, if_false, condition] => {
                self.push(self.next.wrapping_sub(condition as u32));
                Ok(Operation::Branch(self.list([if_true, if_false])))
            }
            _ => Err(short_record()),
        }
    }

    fn switch(&mut self) -> Result<Operation> {
        let _ty = self.number()?;
        self.value()?;
        let default = self.number()?;
        let (cases, _) = self.rest.as_chunks();
        for &[case, _] in cases {
            self.push(id(case));
        }
        Ok(Operation::Switch(self.list(std::iter::once(default.into()).chain(cases.iter().map(|&[_, block]| block)))))
    }
}
