//! Makes the arithmetic behind the position precise, so that two shaders with the same formula get the same bits.
//!
//! It follows the data backwards from the output: through operands, block parameters, variables and calls. A variable
//! counts as a whole, so it depends on everything that is stored in it.

use relume_ir::spirv::{BuiltIn, StorageClass};
use relume_ir::{EntityRef, Flags, Function, FunctionId, Module, Op, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;

/// What values depend on, besides their operands.
#[derive(Default)]
struct Sources(FxHashMap<Value, Vec<Value>>);

impl Sources {
    fn add(&mut self, value: Value, source: Value) {
        self.0.entry(value).or_default().push(source);
    }

    fn add_function(&mut self, module: &Module, function: &Function, results: &FxHashMap<FunctionId, Value>) {
        for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
            for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
                self.add(parameter, argument);
            }
        }
        for inst in function.insts() {
            match (module.values.op(inst), module.values.ids(inst)) {
                (Op::Store, &[pointer, value]) => self.add(module.root_of(pointer), value),
                (Op::FunctionCall, _) => self.add_call(module, inst, results),
                _ => {}
            }
        }
    }

    fn add_call(&mut self, module: &Module, call: Value, results: &FxHashMap<FunctionId, Value>) {
        let callee = FunctionId::new(module.values.literals(call)[0] as usize);
        if let Some(&result) = results.get(&callee) {
            self.add(call, result);
        }
        for (&parameter, &argument) in module.functions[callee].parameters().iter().zip(module.values.ids(call)) {
            self.add(parameter, argument);
            // The callee may store through a pointer.
            if module.pointee_of(argument).is_some() {
                self.add(module.root_of(argument), parameter);
            }
        }
    }

    /// Gives one value that stands for all that a function returns.
    fn add_returns(&mut self, function: &Function) -> Option<Value> {
        let mut first = None;
        for block in function.blocks.values() {
            if let Terminator::Return(Some(value)) = block.terminator {
                let representative = *first.get_or_insert(value);
                self.add(representative, value);
            }
        }
        first
    }
}

impl Context<'_> {
    pub(super) fn make_position_precise(&self, module: &mut Module) {
        let is_position = |&variable: &Value| {
            module.built_in(variable) == Some(BuiltIn::Position)
                && module.storage_class(variable) == Some(StorageClass::Output)
        };
        let mut pending: Vec<Value> = self.kept_variables.iter().copied().filter(is_position).collect();
        if pending.is_empty() {
            return;
        }
        let mut sources = Sources::default();
        let mut results = FxHashMap::default();
        for (id, function) in self.own_functions(module) {
            if let Some(result) = sources.add_returns(function) {
                results.insert(id, result);
            }
        }
        for (_, function) in self.own_functions(module) {
            sources.add_function(module, function, &results);
        }

        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            let value = module.values.resolve(value);
            let is_new = seen.insert(value);
            if !is_new {
                continue;
            }
            pending.extend(module.values.ids(value));
            pending.extend(sources.0.remove(&value).unwrap_or_default());
            let inst = &mut module.values[value];
            if inst.op.is_float_arithmetic() {
                inst.flags = inst.flags.difference(Flags::FAST_MATH) | Flags::PRECISE;
            }
        }
    }
}
