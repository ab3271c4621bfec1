//! Who calls whom, and which global variables an entry point uses.

use super::Table;
use crate::{Access, Error, FunctionId, Module, Op, Result, Value};

/// The calls between the functions that the entry points reach.
#[derive(Clone, Debug, Default)]
pub struct CallGraph {
    callees: Table<FunctionId, Vec<FunctionId>>,
    bottom_up: Vec<FunctionId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

impl CallGraph {
    /// Finds what the [`roots`](Self::roots) reach. Recursion is an error.
    pub fn of(module: &Module) -> Result<Self> {
        Self::from_roots(module, Self::roots(module))
    }

    /// The functions that are called from outside: entry points and exports, or all if there is no entry point.
    pub fn roots(module: &Module) -> impl Iterator<Item = FunctionId> {
        let is_exported = |attrs| module.find_decoration(attrs, None, spirv::Decoration::LinkageAttributes).is_some();
        let exports = module
            .defined_functions()
            .filter(move |(_, function)| module.entry_points.is_empty() || is_exported(function.attrs));
        module.entry_points.iter().map(|entry| entry.function).chain(exports.map(|(id, _)| id))
    }

    /// Finds what the given functions reach. Recursion is an error.
    pub fn from_roots(module: &Module, roots: impl Iterator<Item = FunctionId>) -> Result<Self> {
        let count = module.functions.len();
        let mut graph = Self { callees: Table::filled(count, Vec::new()), bottom_up: Vec::new() };
        let mut visits = Table::filled(count, Visit::New);
        let mut stack: Vec<_> = roots.map(|root| (root, Visit::Open)).collect();
        stack.reverse();
        while let Some((id, next)) = stack.pop() {
            match (visits[id], next) {
                (Visit::New, _) => {
                    visits[id] = Visit::Open;
                    graph.callees[id] = callees_of(module, id);
                    stack.push((id, Visit::Done));
                    stack.extend(graph.callees[id].iter().rev().map(|&callee| (callee, Visit::Open)));
                }
                (Visit::Open, Visit::Done) => {
                    visits[id] = Visit::Done;
                    graph.bottom_up.push(id);
                }
                (Visit::Open, _) => {
                    let name = &module.symbols[module.functions[id].name];
                    return Err(Error::unsupported(format!("function {id} {name:?} is recursive")));
                }
                (Visit::Done, _) => {}
            }
        }
        Ok(graph)
    }

    /// The reached functions, each after all that it calls.
    pub fn bottom_up(&self) -> &[FunctionId] {
        &self.bottom_up
    }

    /// The functions that `caller` calls or names, once for each mention.
    pub fn callees(&self, caller: FunctionId) -> &[FunctionId] {
        &self.callees[caller]
    }
}

fn callees_of(module: &Module, caller: FunctionId) -> Vec<FunctionId> {
    let values = &module.values;
    let mut callees = Vec::new();
    for inst in module.functions[caller].insts() {
        if values.op(inst) == Op::FunctionCall {
            callees.extend(values.callee(inst));
        } else if values.op(inst).effects().writes == Access::Everything {
            let references = values.ids(inst).iter().filter(|&&id| values.op(id) == Op::FunctionRef);
            // Debug information names the function that it is in.
            callees.extend(references.filter_map(|&id| values.callee(id)).filter(|&callee| callee != caller));
        }
    }
    callees
}

/// The global variables that some functions and their callees use, in the order of their declarations.
pub fn used_globals(module: &Module, roots: &[FunctionId]) -> Result<Vec<Value>> {
    let mut is_used = Table::filled(module.values.count(), false);
    let reached = if module.functions.len() == 1 {
        roots.first().copied().into_iter().collect()
    } else {
        CallGraph::from_roots(module, roots.iter().copied())?.bottom_up
    };
    for id in reached {
        for block in module.functions[id].blocks.values() {
            let operands = block.insts.iter().flat_map(|&inst| module.values.ids(inst)).copied();
            for value in operands.chain(block.terminator.uses()) {
                is_used[value] = true;
            }
        }
    }
    let variables = module.global_variables().map(|(variable, _)| variable);
    Ok(variables.filter(|&variable| is_used[variable]).collect())
}
