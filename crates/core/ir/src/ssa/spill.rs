//! Keeps a variable in memory, where its parameters would cost too much.

use spirv::StorageClass;

use super::{Event, Initial, VariableData};
use crate::{Block, Function, Inst, Module, Op, Type, Value};

/// The loads that wait for their place at the start of a block.
#[derive(Debug, Default)]
pub(super) struct Spills {
    loads: Vec<(Block, Value)>,
}

impl Spills {
    /// Stores the last value of each block that writes, and makes a load of each read that looks out of its block.
    pub fn spill(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        variable: &VariableData,
        writes: impl Iterator<Item = (Block, Value)>,
        reads: &[Event],
    ) {
        let initializer = match variable.initial {
            Initial::Zero => Some(module.zero(variable.ty)),
            Initial::Value(value) if !module.values.is_undef(value) => Some(value),
            _ => None,
        };
        let local = module.new_variable(StorageClass::Function, variable.ty, initializer);
        module.values[local].flags = variable.flags;
        module.values.set_name(local, variable.name);
        function.locals.push(local);
        for (block, value) in writes {
            if !function[block].terminator.edges().is_empty() {
                let store = module.values.add(Inst::new(Op::Store, Type::VOID), &[local, value], &[]);
                function[block].insts.push(store);
            }
        }
        for read in reads {
            module.values.rewrite(read.value, Op::Load, &[local], &[]);
            self.loads.push((read.block, read.value));
        }
    }

    /// Puts the loads in place, moving the code of each block once.
    pub fn finish(&mut self, function: &mut Function) {
        self.loads.sort_by_key(|&(block, _)| block);
        for loads in self.loads.chunk_by(|one, other| one.0 == other.0) {
            let (block, _) = loads[0];
            function[block].insts.splice(..0, loads.iter().map(|&(_, load)| load));
        }
        self.loads.clear();
    }
}
