//! Follows the variables of the source into registers: a declaration becomes a marker at each write and each join.

use relume_ir::{Block, Function, Module, Op, Value, ValueList, Variable};
use rustc_hash::FxHashMap;

use super::parts::{Home, PartId, Parts, Place};

/// A variable that is passed to many inlined calls has a name in each. This many of them are followed.
const MAX_WATCHERS: usize = 8;

/// A variable of the source, or a part of one, that lives in a register.
#[derive(Debug)]
struct Watcher {
    declaration: Value,
    /// What its markers say besides the value.
    description: ValueList,
}

#[derive(Debug, Default)]
pub struct Watchers(FxHashMap<Variable, Vec<Watcher>>);

impl Watchers {
    /// Takes the declarations of promoted parts out of the function. What stays in memory is declared anew.
    pub fn collect(module: &mut Module, function: &mut Function, parts: &Parts) -> Self {
        let mut watchers = Self::default();
        if !module.has_debug_info() {
            return watchers;
        }
        for block in function.blocks.values_mut() {
            for inst in std::mem::take(&mut block.insts) {
                let is_declaration = module.values.op(inst) == Op::DebugDeclare;
                let place = if is_declaration { parts.place(module.subject_of(inst)) } else { None };
                match place {
                    Some(Place::Whole(id)) if !matches!(parts[id].home, Home::Covered) => {
                        let watcher = Watcher { declaration: inst, description: module.values.copy_ids(inst) };
                        watchers.watch(module, parts, id, watcher, &mut block.insts);
                    }
                    _ => block.insts.push(inst),
                }
            }
        }
        watchers
    }

    fn watch(&mut self, module: &mut Module, parts: &Parts, id: PartId, watcher: Watcher, output: &mut Vec<Value>) {
        let location = module.values[watcher.declaration].location;
        match parts[id].home {
            Home::Covered => {}
            Home::Memory(variable) => {
                output.push(module.new_marker(Op::DebugDeclare, &watcher.description, variable, location))
            }
            Home::Register(variable, _) => {
                // A variable that is never written still shows in a debugger.
                if parts[id].is_root && !parts[id].is_written() {
                    let unknown = module.undef(parts[id].ty);
                    output.push(module.new_marker(Op::DebugValue, &watcher.description, unknown, location));
                }
                let known = self.0.entry(variable).or_default();
                if known.len() < MAX_WATCHERS {
                    known.push(watcher);
                }
            }
            Home::Split => {
                for (index, child) in (0..).zip(parts[id].child_ids()) {
                    let description = watcher.description.iter().copied().chain([module.i32(index)]).collect();
                    self.watch(module, parts, child, Watcher { description, ..watcher }, output);
                }
            }
        }
    }

    /// The markers that say that a register has got a value.
    pub fn markers(&self, module: &mut Module, variable: Variable, value: Value) -> Vec<Value> {
        let watchers = self.0.get(&variable).into_iter().flatten();
        let marker = |watcher: &Watcher| {
            let location = module.values[watcher.declaration].location;
            module.new_marker(Op::DebugValue, &watcher.description, value, location)
        };
        watchers.map(marker).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Marks the new parameters, at the starts of their blocks.
    pub fn mark_joins(&self, module: &mut Module, function: &mut Function, parameters: &[(Block, Value, Variable)]) {
        if self.is_empty() {
            return;
        }
        let mut parameters = parameters.to_vec();
        parameters.sort_by_key(|&(block, ..)| block);
        for of_block in parameters.chunk_by(|one, other| one.0 == other.0) {
            let markers: Vec<Value> = of_block
                .iter()
                .flat_map(|&(_, parameter, variable)| self.markers(module, variable, parameter))
                .collect();
            function[of_block[0].0].insts.splice(..0, markers);
        }
    }
}
