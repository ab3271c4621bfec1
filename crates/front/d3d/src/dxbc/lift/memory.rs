//! The instructions that name a resource and no sampler, and among them those on buffers and shared memory.

use relume_ir::{Op, Result, Type, Value};

use super::Lifter;
use super::operands::swizzled;
use crate::dxbc::decode::Instruction;
use crate::dxbc::lanes::Lane;
use crate::dxbc::opcode::Opcode;
use crate::dxbc::operand::{File, Mask, Operand};
use crate::emit::{Address, AtomicOp};
use crate::shader::ResourceKind;

fn split_last(operands: &[Operand]) -> (&Operand, &[Operand]) {
    operands.split_last().expect("an instruction that decodes has the operands of its opcode")
}

impl Lifter<'_, '_, '_> {
    pub(super) fn resource_access(&mut self, instruction: &Instruction) -> Result<()> {
        use Opcode::*;
        let op = match instruction.opcode {
            LdRaw | LdRawS | LdStructured | LdStructuredS => return self.load_words(instruction),
            StoreRaw | StoreStructured => return self.store_words(instruction),
            Bufinfo | ImmAtomicAlloc | ImmAtomicConsume => return self.count(instruction),
            AtomicAnd | ImmAtomicAnd => Op::AtomicAnd,
            AtomicOr | ImmAtomicOr => Op::AtomicOr,
            AtomicXor | ImmAtomicXor => Op::AtomicXor,
            AtomicIadd | ImmAtomicIadd => Op::AtomicIAdd,
            AtomicImax | ImmAtomicImax => Op::AtomicSMax,
            AtomicImin | ImmAtomicImin => Op::AtomicSMin,
            AtomicUmax | ImmAtomicUmax => Op::AtomicUMax,
            AtomicUmin | ImmAtomicUmin => Op::AtomicUMin,
            ImmAtomicExch => Op::AtomicExchange,
            AtomicCmpStore | ImmAtomicCmpExch => Op::AtomicCompareExchange,
            _ => return self.texture_access(instruction),
        };
        self.atomic(instruction, op)
    }

    /// A byte offset, or an element and a byte offset.
    fn address(&mut self, operands: &[Operand]) -> Result<Address> {
        let first = self.scalar(&operands[0], Type::U32)?;
        Ok(match operands.get(1) {
            Some(offset) => Address { element: Some(first), offset: self.scalar(offset, Type::U32)? },
            None => Address { element: None, offset: first },
        })
    }

    fn load_words(&mut self, instruction: &Instruction) -> Result<()> {
        let (resource, address) = split_last(instruction.sources());
        let address = self.address(address)?;
        let needed = swizzled(resource, instruction.operands[0].mask());
        let mut status = None;
        let words = if resource.file == File::Shared && !instruction.wants_status() {
            self.shared_words(resource, address, needed)?
                .map(|pointer| pointer.map(|pointer| self.emitter.load(pointer)))
        } else {
            let handle = self.handle(resource)?;
            if instruction.wants_status() {
                status = Some(self.emitter.buffer_status(&handle, address, Type::U32, needed.0)?);
            }
            self.emitter.load_buffer(&handle, address, Type::U32, needed.0)?.map(Some)
        };
        let words = words.map(|word| word.map_or(Lane::Bits(0), |word| Lane::of(&self.emitter, word, 0)));
        self.write_permuted(instruction, resource, words)?;
        self.write_status(instruction, status)
    }

    fn store_words(&mut self, instruction: &Instruction) -> Result<()> {
        let resource = &instruction.operands[0];
        let (data, address) = split_last(instruction.sources());
        let address = self.address(address)?;
        let mask = resource.mask();
        let words = self.source(data, mask, Type::U32)?.scatter(&mut self.emitter, mask, Type::U32);
        if resource.file != File::Shared {
            let handle = self.handle(resource)?;
            return self.emitter.store_buffer(&handle, address, words);
        }
        let pointers = self.shared_words(resource, address, mask)?;
        for (pointer, word) in pointers.into_iter().flatten().zip(words.into_iter().flatten()) {
            self.emitter.store(pointer, word);
        }
        Ok(())
    }

    /// The size of a buffer, or a step of its counter.
    fn count(&mut self, instruction: &Instruction) -> Result<()> {
        let handle = self.handle(&instruction.operands[1])?;
        let count = match instruction.opcode {
            Opcode::Bufinfo => self.emitter.buffer_size(&handle)?,
            opcode => self.emitter.update_counter(&handle, opcode == Opcode::ImmAtomicAlloc)?,
        };
        self.write_scalar(instruction, 0, count)
    }

    /// The destinations are perhaps a register for the old value, and then the memory. The sources are the address,
    /// perhaps a value to compare with, and the operand.
    fn atomic(&mut self, instruction: &Instruction, op: Op) -> Result<()> {
        let (resource, results) = split_last(instruction.destinations());
        let (operand, sources) = split_last(instruction.sources());
        let value = self.scalar(operand, Type::U32)?;
        let op = match op {
            Op::AtomicCompareExchange => AtomicOp::CompareExchange(self.scalar(&sources[1], Type::U32)?),
            op => AtomicOp::Plain(op),
        };
        let old = if resource.file == File::Shared {
            self.shared_atomic(resource, &sources[0], op, value)?
        } else {
            let handle = self.handle(resource)?;
            let kind = handle.view.kind;
            let count = if kind == ResourceKind::StructuredBuffer { 2 } else { kind.coordinates() };
            let coordinates = self.scalars(&sources[0], count, Type::U32)?;
            self.emitter.atomic_on_view(&handle, coordinates, op, value)?
        };
        if results.is_empty() { Ok(()) } else { self.write_scalar(instruction, 0, old) }
    }

    fn shared_atomic(&mut self, memory: &Operand, address: &Operand, op: AtomicOp, value: Value) -> Result<Value> {
        let address = if self.state.declarations.resources.shared_block(memory)?.stride.is_some() {
            let [element, offset] = self.scalars(address, 2, Type::U32)?;
            Address { element: Some(element), offset }
        } else {
            Address { element: None, offset: self.scalar(address, Type::U32)? }
        };
        let [pointer, ..] = self.shared_words(memory, address, Mask::X)?;
        self.emitter.atomic(pointer.expect("the mask selects the first word"), op, value)
    }
}
