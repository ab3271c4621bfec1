//! The choice between values by phis and selects.
//!
//! A choice between pointers or handles becomes a choice between their indices, which needs them to share their
//! variable. One operand serves as the *model* for all that does not vary.

use relume_ir::{Block, EntityRef, Error, Place, Result, Type, Value, ValueList};
use rustc_hash::FxHashMap;

use super::{Lifter, Slot, wrong_type};
use crate::dxil::program::{Definition, Instruction, Operation, Ty, TypeId, ValueId};

/// What one edge passes to the phis at its target.
#[derive(Default)]
struct Arguments {
    values: ValueList,
    /// The last phi that has added to them. A phi may list one predecessor several times.
    last_phi: Option<ValueId>,
}

impl Lifter<'_, '_> {
    pub(super) fn phi(&mut self, block: Block, ty: TypeId, instruction: &Instruction) -> Result<Slot> {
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
    pub(super) fn pass_arguments(&mut self, ends: &[Option<Block>]) -> Result<()> {
        let mut arguments = FxHashMap::default();
        for target in (0..ends.len()).filter(|&index| ends[index].is_some()).map(Block::new) {
            for instruction in self.instructions(target) {
                let place = Place::Offset(instruction.offset.into());
                self.add_arguments(instruction, target, ends, &mut arguments).map_err(|error| error.at(place))?;
            }
        }
        if arguments.is_empty() {
            return Ok(());
        }
        for &end in ends.iter().flatten() {
            for edge in self.function[end].terminator.edges_mut() {
                if let Some(passed) = arguments.get(&(end, edge.target)) {
                    edge.arguments = passed.values.clone();
                }
            }
        }
        Ok(())
    }

    /// If an instruction is a phi, adds each of its operands to the arguments of the edge that it comes by.
    fn add_arguments(
        &mut self,
        instruction: &Instruction,
        target: Block,
        ends: &[Option<Block>],
        arguments: &mut FxHashMap<(Block, Block), Arguments>,
    ) -> Result<()> {
        let (Operation::Phi(_, sources), Some(result)) = (instruction.operation, instruction.result) else {
            return Ok(());
        };
        let phi = self.state.slots[result as usize];
        for (&operand, &source) in self.program.list(instruction.operands).iter().zip(self.program.list(sources)) {
            let Some(&Some(end)) = ends.get(source as usize) else { continue };
            let passed = arguments.entry((end, target)).or_default();
            if passed.last_phi != Some(result) {
                passed.last_phi = Some(result);
                passed.values.extend(self.parts_like(phi, operand)?);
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

    /// A slot like `model`, with other values for its varying parts.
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
        // An undefined pointer or handle may as well be the model's variable at index 0.
        let is_plain_data = matches!(model, Slot::Value(_));
        if !is_plain_data && matches!(self.program.value(Some(self.body), id)?.definition, Definition::Undef) {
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
