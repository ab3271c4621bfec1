//! Blocks, terminators, and the choice between values by phis and selects.
//!
//! Blocks are lifted in reverse postorder, so a value is known before any use but that of a phi. A choice between
//! pointers or handles becomes a choice between their indices, which needs them to share their variable.

use relume_ir::analysis::Cfg;
use relume_ir::spirv::StorageClass;
use relume_ir::{Block, Edge, EntityRef, Error, Result, Terminator, Type, Value, ValueList};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lifter, NOTHING, Slot, wrong_type};
use crate::dxil::program::{Definition, Function, Instruction, Operation, Ty, TypeId, ValueId};

impl<'a> Lifter<'a, '_> {
    pub(super) fn function(mut self, source: &Function, is_entry: bool) -> Result<()> {
        self.signature(source, is_entry)?;
        let blocks = self.body.blocks.len();
        for _ in 1..blocks {
            self.add_block();
        }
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

    fn instructions(&self, block: Block) -> &'a [Instruction] {
        &self.body.instructions[self.body.blocks[block.index()].range()]
    }

    /// Gives each block its edges for now, so that the core can put them in reverse postorder.
    fn block_order(&mut self) -> Result<Vec<Block>> {
        let count = self.body.blocks.len();
        let unknown = self.undef(Type::BOOL);
        for block in (0..count).map(Block::new) {
            let last = self.instructions(block).last().map(|last| last.operation);
            let Some(Operation::Branch(targets) | Operation::Switch(targets)) = last else { continue };
            let targets = self.program.list(targets);
            if let Some(target) = targets.iter().find(|&&target| !(1..count).contains(&(target as usize))) {
                return Err(Error::malformed(format!("a branch goes to block {target}, which cannot be a target")));
            }
            self.function[block].terminator = match *targets {
                [only] => Terminator::Jump(edge(only)),
                [if_true, if_false] => Terminator::Branch(unknown, [edge(if_true), edge(if_false)]),
                _ => {
                    Terminator::switch(unknown, edge(targets[0]), targets[1..].iter().map(|&target| (0, edge(target))))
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
            let last = self.instructions(block).last().map(|last| last.operation);
            let Some(Operation::Branch(targets) | Operation::Switch(targets)) = last else { continue };
            for &target in self.program.list(targets) {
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

    fn phi(&mut self, block: Block, ty: TypeId, instruction: &Instruction) -> Result<Slot> {
        if block == Block::ENTRY {
            return Err(Error::malformed("the first block has a phi"));
        }
        let Some(model) = self.model_of_phi(ty, instruction)? else {
            let ty = self.lift_type(ty)?;
            return Ok(self.add_parameter(block, ty).into());
        };
        let mut parts = self.varying_parts(model);
        for part in &mut parts {
            let ty = self.ty(*part);
            *part = self.add_parameter(block, ty);
        }
        Ok(self.with_parts(model, &parts))
    }

    /// An operand that shows what a phi chooses between, unless that is plain data. Later operands are not lifted yet.
    fn model_of_phi(&mut self, ty: TypeId, instruction: &Instruction) -> Result<Option<Slot>> {
        for &operand in self.program.list(instruction.operands) {
            let is_lifted = !matches!(self.state.slots.get(operand as usize), Some(Slot::Pending));
            let is_global_pointer =
                matches!(self.program.ty(ty)?, Ty::Pointer { .. }) && !self.is_local_or_undef(operand);
            if is_lifted || is_global_pointer {
                let slot = self.slot(operand)?;
                if !matches!(slot, Slot::Value(_)) {
                    return Ok(Some(slot));
                }
            }
        }
        Ok(None)
    }

    fn is_local_or_undef(&self, id: ValueId) -> bool {
        matches!(
            self.program.value(Some(self.body), id).map(|data| data.definition),
            Ok(Definition::Local | Definition::Undef)
        )
    }

    /// Gives every edge the values of the phis at its target. `ends` has the last IR block of each reachable block.
    fn pass_arguments(&mut self, ends: &[Option<Block>]) -> Result<()> {
        // The last phi that each edge has served, as a predecessor may be listed more than once.
        let mut arguments = FxHashMap::<(Block, Block), (Option<ValueId>, ValueList)>::default();
        for target in (0..ends.len()).filter(|&index| ends[index].is_some()).map(Block::new) {
            for instruction in self.instructions(target) {
                let (Operation::Phi(_, sources), Some(result)) = (instruction.operation, instruction.result) else {
                    continue;
                };
                let phi = self.state.slots[result as usize];
                for (&operand, &source) in
                    self.program.list(instruction.operands).iter().zip(self.program.list(sources))
                {
                    let Some(&Some(end)) = ends.get(source as usize) else { continue };
                    let (served, list) = arguments.entry((end, target)).or_default();
                    if *served != Some(result) {
                        *served = Some(result);
                        let place = relume_ir::Place::Offset(instruction.offset.into());
                        list.extend(self.parts_like(phi, operand).map_err(|error| error.at(place))?);
                    }
                }
            }
        }
        if arguments.is_empty() {
            return Ok(());
        }
        for &end in ends.iter().flatten() {
            for edge in self.function[end].terminator.edges_mut() {
                edge.arguments = arguments.get(&(end, edge.target)).map(|(_, list)| list.clone()).unwrap_or_default();
            }
        }
        Ok(())
    }

    pub(super) fn choose(&mut self, condition: ValueId, if_true: ValueId, if_false: ValueId) -> Result<Slot> {
        let condition = self.number(condition)?;
        let model = self.slot(if_true)?;
        let mut parts = self.varying_parts(model);
        for (part, other) in parts.iter_mut().zip(self.parts_like(model, if_false)?) {
            *part = self.select(condition, *part, other);
        }
        Ok(self.with_parts(model, &parts))
    }

    /// The values in a slot that may differ at run time.
    fn varying_parts(&self, slot: Slot) -> ValueList {
        match slot {
            Slot::Value(value) | Slot::Symbol { index: value, .. } => ValueList::from_slice(&[value]),
            Slot::Fields(fields) => self.state.fields[fields.range()].into(),
            Slot::Pointer(pointer) => self.state.pointers[pointer as usize].array_indices().collect(),
            Slot::Handle(handle) => ValueList::from_slice(&[self.state.handles[handle as usize].index]),
            Slot::Pending => ValueList::new(),
        }
    }

    fn with_parts(&mut self, model: Slot, parts: &[Value]) -> Slot {
        match model {
            Slot::Value(_) => Slot::Value(parts[0]),
            Slot::Symbol { class, id, .. } => Slot::Symbol { class, id, index: parts[0] },
            Slot::Fields(_) => self.fields(parts),
            Slot::Pointer(pointer) => {
                let pointer = self.state.pointers[pointer as usize].with_array_indices(parts);
                self.keep_pointer(pointer)
            }
            Slot::Handle(handle) => {
                let mut handle = self.state.handles[handle as usize];
                handle.index = parts[0];
                handle.is_non_uniform = true;
                self.keep_handle(handle)
            }
            Slot::Pending => model,
        }
    }

    /// The varying parts of a value that must agree with `model` in all else.
    fn parts_like(&mut self, model: Slot, id: ValueId) -> Result<ValueList> {
        if !matches!(model, Slot::Value(_))
            && matches!(self.program.value(Some(self.body), id)?.definition, Definition::Undef)
        {
            let types: Vec<Type> = self.varying_parts(model).iter().map(|&part| self.ty(part)).collect();
            return Ok(types.into_iter().map(|ty| self.zero(ty)).collect());
        }
        let slot = self.slot(id)?;
        let state = &*self.state;
        let agrees = match (model, slot) {
            (Slot::Value(a), Slot::Value(b)) if self.ty(a) != self.ty(b) => return Err(wrong_type(id)),
            (Slot::Value(_), Slot::Value(_)) => true,
            (Slot::Fields(a), Slot::Fields(b)) => a.range().len() == b.range().len(),
            (Slot::Pointer(a), Slot::Pointer(b)) => state.pointers[a as usize].is_like(&state.pointers[b as usize]),
            (Slot::Handle(a), Slot::Handle(b)) => state.handles[a as usize].is_like(&state.handles[b as usize]),
            (Slot::Symbol { class, id, .. }, Slot::Symbol { class: other, id: other_id, .. }) => {
                (class, id) == (other, other_id)
            }
            _ => false,
        };
        if !agrees {
            return Err(Error::unsupported(format!(
                "{} is chosen at run time among different variables",
                slot.description()
            )));
        }
        Ok(self.varying_parts(slot))
    }
}

fn edge(target: u32) -> Edge {
    Block::new(target as usize).into()
}
