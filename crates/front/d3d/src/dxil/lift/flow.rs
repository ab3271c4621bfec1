//! Functions, their blocks and their terminators.
//!
//! Blocks are lifted in reverse postorder, so a value is known before any use but that of a phi.

use relume_ir::analysis::Cfg;
use relume_ir::spirv::StorageClass;
use relume_ir::{Block, Edge, EntityRef, Error, Result, Terminator, Type};
use rustc_hash::FxHashSet;

use super::{Lifter, NOTHING, Slot};
use crate::dxil::program::{Function, Instruction, Operation, Ty, ValueId};

impl<'a> Lifter<'a, '_> {
    pub(super) fn function(mut self, source: &Function, is_entry: bool) -> Result<()> {
        self.signature(source, is_entry)?;
        let blocks = self.body.blocks.len();
        for _ in 1..blocks {
            self.add_block();
        }
        // Some operations add blocks, so a block of the source may end in another than it starts in.
        let mut ends = vec![None; blocks];
        let order = self.block_order()?;
        let loop_ends = self.loop_ends(&order);
        let mut end_of_loops = 0;
        for (position, &block) in order.iter().enumerate() {
            self.block = block;
            end_of_loops = end_of_loops.max(loop_ends[block.index()]);
            self.may_repeat = position < end_of_loops || !is_entry;
            for instruction in self.instructions(block) {
                self.at(instruction, |lifter| match instruction.operation {
                    Operation::Phi(ty, _) => lifter.phi(block, ty, instruction),
                    operation if operation.is_terminator() => lifter.terminator(instruction),
                    _ => lifter.instruction(instruction),
                })?;
            }
            ends[block.index()] = Some(self.block);
        }
        self.pass_arguments(&ends)?;
        // Only added blocks can hold code that nothing reaches.
        if self.function.blocks.len() > blocks {
            Cfg::of(self.function).prune(self.function);
        }
        Ok(())
    }

    fn signature(&mut self, source: &Function, is_entry: bool) -> Result<()> {
        if !matches!(self.program.ty(source.result)?, Ty::Void) {
            self.function.result = self.lift_type(source.result)?;
        }
        if is_entry && self.function.result != Type::VOID {
            return Err(Error::malformed("an entry point returns a value"));
        }
        for (index, &ty) in self.program.list(source.parameters).iter().enumerate() {
            self.state.slots[self.program.values.len() + index] = match self.program.ty(ty)? {
                Ty::Pointer { pointee, .. } => {
                    let pointee = self.lift_type(pointee)?;
                    let variable = if is_entry {
                        self.incoming_payload(index, pointee)?
                    } else {
                        let ty = self.types.pointer(StorageClass::Function, pointee);
                        self.add_parameter(Block::ENTRY, ty)
                    };
                    self.pointer_to(variable, pointee, false)
                }
                _ if is_entry => return Err(Error::malformed("an entry point takes a value")),
                _ => {
                    let ty = self.lift_type(ty)?;
                    self.add_parameter(Block::ENTRY, ty).into()
                }
            };
        }
        Ok(())
    }

    pub(super) fn instructions(&self, block: Block) -> &'a [Instruction] {
        &self.body.instructions[self.body.blocks[block.index()].range()]
    }

    /// The blocks that a block may branch to. Those of a switch start with the default.
    fn targets(&self, block: Block) -> &'a [u32] {
        match self.instructions(block).last().map(|last| last.operation) {
            Some(Operation::Branch(targets) | Operation::Switch(targets)) => self.program.list(targets),
            _ => &[],
        }
    }

    /// Gives each block its edges for now, so that the core can put them in reverse postorder.
    fn block_order(&mut self) -> Result<Vec<Block>> {
        let count = self.body.blocks.len();
        let unknown = self.undef(Type::BOOL);
        for block in (0..count).map(Block::new) {
            let targets = self.targets(block);
            if let Some(target) = targets.iter().find(|&&target| !(1..count).contains(&(target as usize))) {
                return Err(Error::malformed(format!("a branch goes to block {target}, which cannot be a target")));
            }
            self.function[block].terminator = match *targets {
                [] => continue,
                [only] => Terminator::Jump(edge(only)),
                [if_true, if_false] => Terminator::Branch(unknown, [edge(if_true), edge(if_false)]),
                [default, ref cases @ ..] => {
                    Terminator::switch(unknown, edge(default), cases.iter().map(|&target| (0, edge(target))))
                }
            };
        }
        if count == 1 {
            return Ok(vec![Block::ENTRY]);
        }
        let cfg = Cfg::of(self.function);
        for block in self.function.blocks.values_mut() {
            block.terminator = Terminator::Unreachable;
        }
        Ok(cfg.order().to_vec())
    }

    /// For each block, the position in `order` behind the last block that branches to it. That lies behind its own
    /// position only if it heads a loop, whose blocks are then between the two.
    fn loop_ends(&self, order: &[Block]) -> Vec<usize> {
        let mut ends = vec![0; self.body.blocks.len()];
        for (position, &block) in order.iter().enumerate() {
            for &target in self.targets(block) {
                ends[target as usize] = position + 1;
            }
        }
        ends
    }

    fn terminator(&mut self, instruction: &Instruction) -> Result<Slot> {
        self.flush_outputs()?;
        let program = self.program;
        let terminator = match (instruction.operation, program.list(instruction.operands)) {
            (Operation::Return, &[value]) => Terminator::Return(Some(self.value(value)?)),
            (Operation::Return, _) => Terminator::Return(None),
            (Operation::Branch(targets), &[condition]) => {
                Terminator::Branch(self.value(condition)?, [0, 1].map(|index| edge(program.list(targets)[index])))
            }
            (Operation::Branch(targets), _) => Terminator::Jump(edge(program.list(targets)[0])),
            (Operation::Switch(targets), [selector, cases @ ..]) => {
                self.switch(*selector, cases, program.list(targets))?
            }
            _ => Terminator::Unreachable,
        };

        self.terminate(terminator);
        Ok(NOTHING)
    }

    fn switch(&mut self, selector: ValueId, cases: &[ValueId], targets: &[u32]) -> Result<Terminator> {
        let mut selector = self.number(selector)?;
        let mask = u64::MAX >> (64 - self.bits_of(selector));
        if self.ty(selector) == Type::BOOL {
            selector = self.bool_to_number(selector, Type::U32, 1);
        }
        let mut seen = FxHashSet::default();
        let mut edges = Vec::with_capacity(cases.len());
        for (&case, &target) in cases.iter().zip(&targets[1..]) {
            let not_distinct = || Error::malformed("the cases of a switch are not distinct constants");
            let bits = self.literal(case).ok_or_else(not_distinct)? & mask;
            let is_new = seen.insert(bits);
            if !is_new {
                return Err(not_distinct());
            }
            edges.push((bits, edge(target)));
        }
        Ok(Terminator::switch(selector, edge(targets[0]), edges))
    }
}

fn edge(target: u32) -> Edge {
    Block::new(target as usize).into()
}
