//! Restores dominance after control flow was rerouted.
//!
//! The new graph must still run each definition before its uses; it only has extra paths that are never taken. A
//! value that no longer dominates a use travels there in an SSA variable. A pointer, image or sampler cannot, so
//! it is computed again at the use, from operands that can.

use relume_ir::analysis::{Flow, Table};
use relume_ir::{Block, Function, Initial, Module, Op, Result, Value, Variable, Variables};
use rustc_hash::FxHashMap;

#[derive(Debug, Default)]
pub struct Repairer {
    /// The variables of the pass that reroutes, which [`run`](Self::run) completes first.
    pub variables: Variables,
    homes: Table<Value, Block>,
    carriers: FxHashMap<Value, Variable>,
}

impl Repairer {
    /// Repairs a function whose graph is final. It leaves `flow` up to date.
    pub fn run(&mut self, module: &mut Module, function: &mut Function, flow: &mut Flow) -> Result<()> {
        flow.compute(function);
        flow.cfg.prune(function);
        self.variables.place_parameters(module, function, flow)?;
        function.resolve_aliases(&mut module.values);

        self.carriers.clear();
        self.homes.grow(module.values.count(), Block::ENTRY);
        for &local in function.locals.iter() {
            self.homes[local] = Block::ENTRY;
        }
        for &block in flow.cfg.order() {
            for value in function[block].definitions() {
                self.homes[value] = block;
            }
        }
        for &block in flow.cfg.order() {
            self.repair_block(module, function, flow, block)?;
        }
        if !self.carriers.is_empty() {
            self.variables.place_parameters(module, function, flow)?;
            function.resolve_aliases(&mut module.values);
        }
        Ok(())
    }

    fn is_out_of_reach(&self, module: &Module, flow: &Flow, block: Block, value: Value) -> bool {
        !module.values[value].is_global() && !flow.dominators.dominates(self.homes[value], block)
    }

    fn repair_block(&mut self, module: &mut Module, function: &mut Function, flow: &Flow, block: Block) -> Result<()> {
        let data = &mut function[block];
        let operands = data.insts.iter().flat_map(|&inst| module.values.ids(inst)).copied();
        if !operands.chain(data.terminator.uses()).any(|value| self.is_out_of_reach(module, flow, block, value)) {
            return Ok(());
        }
        // An instruction waits on this stack until the copies that it needs have been placed.
        let mut pending = std::mem::take(&mut data.insts);
        pending.reverse();
        while let Some(&inst) = pending.last() {
            let ids = module.values.ids(inst);
            let Some(slot) = ids.iter().position(|&id| self.is_out_of_reach(module, flow, block, id)) else {
                data.insts.extend(pending.pop());
                continue;
            };
            let operand = ids[slot];
            let stand_in = if is_recomputed(module, operand) {
                let copy = module.values.duplicate(operand);
                pending.push(copy);
                self.settle(copy, block)
            } else {
                self.carry(module, block, operand)
            };
            module.values.ids_mut(inst)[slot] = stand_in;
            module.check_size()?;
        }
        data.terminator.map_uses(|value| {
            if self.is_out_of_reach(module, flow, block, value) { self.carry(module, block, value) } else { value }
        });
        Ok(())
    }

    fn carry(&mut self, module: &mut Module, block: Block, value: Value) -> Value {
        let variable = *self.carriers.entry(value).or_insert_with(|| {
            let variable =
                self.variables.declare_like(&module.values, value, module.values.ty(value), Initial::Transient);
            self.variables.write(self.homes[value], variable, value);
            variable
        });
        let placeholder = self.variables.read(&mut module.values, block, variable);
        self.settle(placeholder, block)
    }

    fn settle(&mut self, value: Value, block: Block) -> Value {
        self.homes.grow(value.as_u32() as usize + 1, Block::ENTRY);
        self.homes[value] = block;
        value
    }
}

fn is_recomputed(module: &Module, value: Value) -> bool {
    let inst = &module.values[value];
    let is_repeatable = match inst.op {
        Op::Parameter | Op::Select => false,
        Op::Load => {
            let pointer = module.values.ty(module.values.ids(value)[0]);
            module
                .types
                .pointee(pointer)
                .is_none_or(|(class, _)| class == relume_ir::spirv::StorageClass::UniformConstant)
        }
        op => !op.effects().is_observable(),
    };
    is_repeatable && (module.types.holds_handle(inst.ty) || inst.op.name().starts_with("Untyped"))
}
