//! Function bodies: blocks, instructions, and phis, which become parameters and arguments.

use relume_ir::analysis::Table;
use relume_ir::spirv::{FunctionControl, SelectionControl};
use relume_ir::{Block, Edge, Error, Form, Function, FunctionId, Inst, Location, Merge, Op, Result, Terminator, Type};

use rustc_hash::FxHashSet;

use super::Reading;
use super::ids::{Entry, not_a};
use super::stream::{Instruction, too_short};
use crate::grammar;

/// The function that is being read.
struct Body {
    id: FunctionId,
    function: Function,
    /// The block between its label and its terminator.
    open: Option<Block>,
}

impl Reading<'_> {
    pub(super) fn function(&mut self, start: Instruction) -> Result<()> {
        let result = self.buffers.ids.ty(start.word(0)?)?;
        let number = start.word(1)?;
        let id = self.function_id(number)?;
        let annotated = self.annotated(number)?;
        if self.module.functions[id].is_defined() {
            return Err(Error::malformed(format!("id {number} is defined twice")));
        }
        let control = Some(FunctionControl::from_bits_retain(start.word(2)?)).filter(|control| !control.is_empty());
        let attrs = annotated.attrs;
        let flags = annotated.flags;
        let function = Function { control, attrs, flags, ..Function::new(annotated.name, result, Form::Structured) };
        let mut body = Body { id, function, open: None };
        self.buffers.labels.clear();
        self.buffers.phis.clear();
        while let Some(instruction) = self.stream.next()? {
            if instruction.op == Op::FunctionEnd {
                return self.finish_function(body).map_err(|error| instruction.blame(error));
            }
            self.function_level(&mut body, instruction).map_err(|error| instruction.blame(error))?;
        }
        Err(Error::malformed("the module ends within a function").at(self.stream.end()))
    }

    #[inline]
    fn function_level(&mut self, body: &mut Body, instruction: Instruction) -> Result<()> {
        match (instruction.op, body.open) {
            (Op::Line | Op::NoLine, _) => self.line(instruction),
            (Op::Nop, _) => Ok(()),
            (Op::Label, None) => self.label(body, instruction.word(0)?),
            (Op::FunctionParameter, None) if self.buffers.labels.is_empty() => {
                self.parameter(body, Block::ENTRY, instruction)
            }
            (_, Some(block)) => self.block_level(body, block, instruction),
            // spirv-opt ends a scope of debug information behind the terminator, where the block has ended it already.
            (Op::ExtInst, None) if self.is_debug_info(instruction)? => {
                self.debug_instruction(instruction, Some(body.id)).map(drop)
            }
            (_, None) => Err(Error::malformed("it is in no block")),
        }
    }

    #[inline]
    fn block_level(&mut self, body: &mut Body, block: Block, instruction: Instruction) -> Result<()> {
        use Op::*;
        match instruction.op {
            Phi if block == Block::ENTRY => Err(Error::malformed("it is in the first block")),
            Phi => {
                self.buffers.phis.push((block, instruction.offset));
                self.parameter(body, block, instruction)
            }
            SelectionMerge | LoopMerge => self.merge(body, instruction).map(|merge| body.function[block].merge = merge),
            Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable => {
                self.terminator(body, instruction).map(|terminator| self.close(body, block, terminator, instruction))
            }
            Undef => self.constant(instruction),
            ExtInst | ExtInstWithForwardRefsKHR if self.is_debug_info(instruction)? => {
                let marker = self.debug_instruction(instruction, Some(body.id))?;
                body.function[block].insts.extend(marker);
                Ok(())
            }
            Label | Function | FunctionParameter => Err(Error::malformed("the block before it has no terminator")),
            Name
            | MemberName
            | Decorate
            | MemberDecorate
            | DecorateId
            | MemberDecorateIdEXT
            | DecorateString
            | MemberDecorateString
            | GroupDecorate
            | GroupMemberDecorate
            | Capability
            | Extension
            | MemoryModel
            | EntryPoint
            | ExecutionMode
            | ExecutionModeId
            | Source
            | SourceContinued
            | SourceExtension
            | ModuleProcessed
            | TypeForwardPointer
            | Constant
            | ConstantTrue
            | ConstantFalse
            | ConstantNull
            | ConstantComposite
            | SpecConstant
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstantComposite
            | SpecConstantOp => Err(Error::malformed("it cannot be in a function")),
            op if op.has_result() && !op.has_result_type() => Err(Error::malformed("it cannot be in a function")),
            _ => self.operation(body, block, instruction),
        }
    }

    #[inline]
    fn operation(&mut self, body: &mut Body, block: Block, instruction: Instruction) -> Result<()> {
        let op = instruction.op;
        let value = if op.has_result() {
            let inst = self.computation(instruction)?;
            self.add_value(instruction, inst)?
        } else {
            self.read_operands(op, instruction.operands)?;
            let inst = Inst { location: self.location, ..Inst::new(op, Type::VOID) };
            let value = self.module.values.add(inst, &self.buffers.operands, &self.buffers.literals);
            self.note_offset(instruction);
            value
        };
        if op.is_variable() {
            body.function.locals.push(value);
        } else {
            body.function[block].push(value);
        }
        if op.is_exit() {
            self.close(body, block, Terminator::Exit, instruction);
        }
        Ok(())
    }

    /// Reads the operands of an instruction that has a result into the buffers.
    #[inline]
    fn computation(&mut self, instruction: Instruction) -> Result<Inst> {
        let mut op = instruction.op;
        let ty = self.buffers.ids.ty(instruction.word(0)?)?;
        match op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => return self.extended(instruction),
            Op::FunctionCall => {
                let callee = self.function_id(instruction.word(2)?)?;
                self.read_ids(instruction.words_from(3)?, Self::value)?;
                self.buffers.literals.push(callee.as_u32());
            }
            _ => self.read_operands(op, instruction.words_from(2)?)?,
        }
        // Two array types of the input may be one here, and a chain without indices leads nowhere.
        let is_copy = op == Op::CopyLogical || (op.is_access_chain() && self.buffers.operands.len() == 1);
        if is_copy && self.module.values.ty(self.buffers.operands[0]) == ty {
            op = Op::CopyObject;
        }
        Ok(Inst::new(op, ty))
    }

    fn parameter(&mut self, body: &mut Body, block: Block, instruction: Instruction) -> Result<()> {
        self.read_ids(&[], Self::value)?;
        let inst = Inst::new(Op::Parameter, self.buffers.ids.ty(instruction.word(0)?)?);
        self.add_value(instruction, inst).map(|parameter| body.function[block].parameters.push(parameter))
    }

    fn block(&mut self, body: &mut Body, id: u32) -> Result<Block> {
        if let Entry::Block(block, _) = self.buffers.ids.get(id) {
            return Ok(block);
        }
        let block = if self.buffers.labels.is_empty() { Block::ENTRY } else { body.function.add_block() };
        self.buffers.labels.push(id);
        self.buffers.ids.define(id, Entry::Block(block, false)).map(|()| block)
    }

    fn label(&mut self, body: &mut Body, id: u32) -> Result<()> {
        let block = self.block(body, id)?;
        let slot = self.buffers.ids.slot(id)?;
        if slot.entry == Entry::Block(block, true) {
            return Err(Error::malformed(format!("id {id} is defined twice")));
        }
        slot.entry = Entry::Block(block, true);
        body.open = Some(block);
        Ok(())
    }

    fn close(&mut self, body: &mut Body, block: Block, terminator: Terminator, instruction: Instruction) {
        body.function[block].terminator = terminator;
        body.function[block].location = std::mem::replace(&mut self.location, Location::NONE);
        self.buffers.block_offsets.push((body.id, block, instruction.offset as u32));
        body.open = None;
    }

    fn merge(&mut self, body: &mut Body, instruction: Instruction) -> Result<Merge> {
        let merge = self.block(body, instruction.word(0)?)?;
        if instruction.op == Op::SelectionMerge {
            return Ok(Merge::Selection { merge, control: SelectionControl::from_bits_retain(instruction.word(1)?) });
        }
        let continue_target = self.block(body, instruction.word(1)?)?;
        let words = instruction.words_from(2)?;
        self.read_by_grammar(&grammar::operands(Op::LoopMerge)[2..], words)?;
        Ok(Merge::Loop {
            merge,
            continue_target,
            control: self.module.intern_words(if words == [0] { &[] } else { words }),
        })
    }

    fn terminator(&mut self, body: &mut Body, instruction: Instruction) -> Result<Terminator> {
        let word = |index| instruction.word(index);
        Ok(match instruction.op {
            Op::Branch => Terminator::Jump(self.block(body, word(0)?)?.into()),
            Op::BranchConditional => {
                let edges = [self.block(body, word(1)?)?.into(), self.block(body, word(2)?)?.into()];
                Terminator::Branch(self.value(word(0)?)?, edges)
            }
            Op::Switch => self.switch(body, instruction)?,
            Op::Return => Terminator::Return(None),
            Op::ReturnValue => Terminator::Return(Some(self.value(word(0)?)?)),
            _ => Terminator::Unreachable,
        })
    }

    fn switch(&mut self, body: &mut Body, instruction: Instruction) -> Result<Terminator> {
        let selector = self.value(instruction.word(0)?)?;
        let shape = self.module.types.shape(self.module.values.ty(selector));
        let scalar = shape.ok_or_else(|| Error::malformed("its selector is not an integer"))?.scalar;
        let default = self.block(body, instruction.word(1)?)?;
        let case = |words: &[u32]| match (words, scalar.bits) {
            (&[low, label], ..=32) => Ok((u64::from(low) & scalar.mask(), Edge::from(self.block(body, label)?))),
            (&[low, high, label], _) => Ok((u64::from(high) << 32 | u64::from(low), self.block(body, label)?.into())),
            _ => Err(too_short()),
        };
        let case_words = if scalar.bits > 32 { 3 } else { 2 };
        let cases: Vec<_> = instruction.words_from(2)?.chunks(case_words).map(case).collect::<Result<_>>()?;
        Ok(Terminator::switch(selector, default.into(), cases))
    }

    fn finish_function(&mut self, mut body: Body) -> Result<()> {
        if self.buffers.labels.is_empty() {
            return Err(Error::unsupported("the function is imported: link the module first"));
        }
        if body.open.is_some() {
            return Err(Error::malformed("the last block has no terminator"));
        }
        if self.buffers.labels.len() > 1 {
            self.buffers.cfg.compute(&body.function);
            self.buffers.cfg.prune(&mut body.function);
            self.connect_phis(&mut body.function)?;
            separate_merges_from_continues(&mut body.function);
        }
        for &id in &self.buffers.labels {
            let slot = self.buffers.ids.slot(id)?;
            if let Entry::Block(_, false) = slot.entry {
                return Err(Error::malformed(format!("block {id} is used but never defined")));
            }
            // No other function can name this block.
            slot.entry = Entry::Nothing;
        }
        // Compilers such as rust-gpu have a stage in which they declare no structure at all.
        let blocks = || body.function.blocks.values();
        if blocks().all(|block| block.merge == Merge::None) && blocks().any(|block| block.terminator.edges().len() > 1)
        {
            body.function.form = Form::Free;
        }
        self.module.functions[body.id] = body.function;
        self.module.check_size()
    }

    fn connect_phis(&mut self, function: &mut Function) -> Result<()> {
        // For each block, the id that it supplies and the phi that says so.
        let mut incoming = Table::filled(if self.buffers.phis.is_empty() { 0 } else { function.blocks.len() }, (0, 0));
        for index in 0..self.buffers.phis.len() {
            let (block, offset) = self.buffers.phis[index];
            let phi = self.stream.at(offset)?;
            self.connect_phi(function, block, phi, &mut incoming).map_err(|error| phi.blame(error))?;
        }
        Ok(())
    }

    fn connect_phi(
        &mut self,
        function: &mut Function,
        block: Block,
        phi: Instruction,
        incoming: &mut Table<Block, (u32, usize)>,
    ) -> Result<()> {
        for &[id, label] in phi.words_from(2)?.as_chunks().0 {
            let Entry::Block(source, _) = self.buffers.ids.get(label) else { return Err(not_a("block", label)) };
            incoming[source] = (id, phi.offset);
        }
        for index in 0..self.buffers.cfg.predecessors(block).len() {
            let predecessor = self.buffers.cfg.predecessors(block)[index];
            let (id, offset) = incoming[predecessor.block];
            if offset != phi.offset {
                return Err(Error::malformed("it has no value for one of the branches to its block"));
            }
            predecessor.edge_mut(function).arguments.push(self.value(id)?);
        }
        Ok(())
    }
}

/// Compilers before 2019 let the last `if` of a loop end at the continue target. It gets a merge block of its own, and
/// what jumped there from within it becomes a `continue`.
fn separate_merges_from_continues(function: &mut Function) {
    let mut continue_targets = FxHashSet::default();
    for (block, data) in function.blocks.iter() {
        // A loop that continues at its own header may well follow an `if`.
        continue_targets.extend(data.merge.continue_target().filter(|&target| target != block));
    }
    if continue_targets.is_empty() {
        return;
    }
    for header in function.blocks.keys() {
        let (Merge::Selection { merge, control }, Terminator::Branch(_, edges)) =
            (function[header].merge, &function[header].terminator)
        else {
            continue;
        };
        if !continue_targets.contains(&merge) {
            continue;
        }
        let direct = edges.iter().find(|edge| edge.target == merge).cloned();
        let own_merge = match direct {
            Some(edge) => function.add_jump_block(edge),
            None => function.add_block(),
        };
        function[header].merge = Merge::Selection { merge: own_merge, control };
        for edge in function[header].terminator.edges_mut().iter_mut().filter(|edge| edge.target == merge) {
            *edge = own_merge.into();
        }
    }
}
