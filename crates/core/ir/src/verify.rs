//! The verifier, for both forms.
//!
//! It runs on every input, so that passes may rely on what it checks, and after every pass in debug builds. It
//! checks that definitions dominate uses, that edges match parameters, the types of the operations that passes
//! rewrite, and the nesting of a structured function. It is no spirv-val: Vulkan's rules are not its concern.

mod structure;
mod typing;

use crate::analysis::{CallGraph, Constructs, Flow, Table};
use crate::{Block, BlockData, EntityRef, Error, ErrorKind, Form, Function, FunctionId, Merge, Module, Op};
use crate::{ScalarKind, Terminator, Type, Value};

/// What a fault is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The module as a whole.
    Module,
    /// An instruction, variable or constant.
    Value(Value),
    /// The parameters, merge or terminator of a block.
    Block(FunctionId, Block),
}

/// A broken rule. A reader maps the subject back to a place in its input.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What it is about.
    pub subject: Subject,
    /// Which rule is broken.
    pub error: Error,
}

impl Fault {
    /// The error, placed at the location of its subject.
    pub fn into_error(self, module: &Module) -> Error {
        match self.subject {
            Subject::Value(value) => self.error.at(module.place_of(value)),
            _ => self.error,
        }
    }
}

type Check = Result<(), Error>;

fn ensure(holds: bool, cause: &str) -> Check {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Malformed, cause)) }
}

/// Verifies a module.
pub fn verify(module: &Module) -> Result<(), Fault> {
    Verifier::default().verify(module)
}

/// Checks the types of one instruction.
pub fn check_types(module: &Module, inst: Value) -> Result<(), Error> {
    typing::check(module, inst)
}

/// The buffers of the verifier.
#[derive(Debug, Default)]
pub struct Verifier {
    flow: Flow,
    constructs: Constructs,
    /// Where each value was defined, as far as the walk has come.
    homes: Table<Value, Option<(FunctionId, Block)>>,
}

impl Verifier {
    /// Verifies a module. An alias counts as the value that it stands for.
    pub fn verify(&mut self, module: &Module) -> Result<(), Fault> {
        self.homes.reset(module.values.count(), None);
        for value in (0..module.values.count()).map(Value::new).filter(|&value| module.values[value].is_global()) {
            check_global(module, value).map_err(|error| fault_in(module, value, error))?;
        }
        for &global in &module.globals {
            check_listed_global(module, global).map_err(|error| fault_in(module, global, error))?;
        }
        for (id, function) in module.defined_functions() {
            self.verify_function(module, id, function)?;
        }
        check_entry_points(module).map_err(|error| Fault { subject: Subject::Module, error })
    }

    fn verify_function(&mut self, module: &Module, id: FunctionId, function: &Function) -> Result<(), Fault> {
        self.flow.compute(function);
        for &local in &function.locals {
            check_local(module, local).map_err(|error| fault_in(module, local, error))?;
            self.homes[local] = Some((id, Block::ENTRY));
        }
        for index in 0..self.flow.dominators.preorder().len() {
            let block = self.flow.dominators.preorder()[index];
            let data = &function[block];
            for &parameter in data.parameters.iter() {
                self.homes[parameter] = Some((id, block));
            }
            for &inst in &data.insts {
                self.check_inst(module, (id, block), data, inst).map_err(|error| fault_in(module, inst, error))?;
            }
            let uses = data.terminator.uses().try_for_each(|value| self.check_use(module, (id, block), value));
            uses.and_then(|()| check_terminator(module, function, data))
                .map_err(|error| Fault { subject: Subject::Block(id, block), error })?;
        }
        if function.form == Form::Structured {
            self.constructs.compute(function, &self.flow.cfg);
            structure::check(function, module.version, &self.flow, &self.constructs)
                .map_err(|(block, error)| Fault { subject: Subject::Block(id, block), error })?;
        }
        Ok(())
    }

    fn check_inst(&mut self, module: &Module, home: (FunctionId, Block), block: &BlockData, inst: Value) -> Check {
        let op = module.values.op(inst);
        if op == Op::Alias {
            return Ok(());
        }
        for &id in module.values.ids(inst) {
            self.check_use(module, home, id)?;
        }
        if matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            check_named_functions(module, inst)?;
        }
        ensure(self.homes[inst].replace(home).is_none(), "it is defined twice")?;
        ensure(
            !module.values[inst].is_global() && !op.is_variable() && op != Op::Parameter,
            "it cannot be in a block",
        )?;
        let ends_block = || block.terminator == Terminator::Exit && block.insts.last() == Some(&inst);
        ensure(!op.is_exit() || ends_block(), "it must end its block")?;
        typing::check(module, inst)
    }

    #[inline]
    fn check_use(&self, module: &Module, (function, block): (FunctionId, Block), value: Value) -> Check {
        let value = module.values.resolve(value);
        let dominates = |(owner, home)| owner == function && self.flow.dominators.dominates(home, block);
        let is_visible = module.values[value].is_global() || self.homes[value].is_some_and(dominates);
        ensure(is_visible, "it uses a value whose definition does not dominate it")
    }
}

#[cold]
fn fault_in(module: &Module, value: Value, error: Error) -> Fault {
    let error = error.about(module.values.op(value).name());
    Fault { subject: Subject::Value(value), error }
}

fn has_global_operands(module: &Module, value: Value) -> bool {
    module.values.ids(value).iter().all(|&id| module.values[module.values.resolve(id)].is_global())
}

fn check_global(module: &Module, value: Value) -> Check {
    ensure(has_global_operands(module, value), "a global value uses a value of a function")?;
    typing::check(module, value)
}

/// The rules for a global that is written out whether or not it is used.
fn check_listed_global(module: &Module, global: Value) -> Check {
    check_named_functions(module, global)?;
    let decorations = module.decorations(module.values[global].attrs);
    let count_of = |kind| decorations.iter().filter(|decoration| decoration.kind == kind).count();
    let is_placed_once = [spirv::Decoration::DescriptorSet, spirv::Decoration::Binding, spirv::Decoration::Location]
        .into_iter()
        .all(|kind| count_of(kind) <= 1);
    ensure(is_placed_once, "it has two sets, bindings or locations")
}

fn check_named_functions(module: &Module, inst: Value) -> Check {
    let operands = module.values.ids(inst).iter().map(|&id| module.values.resolve(id));
    let references = operands.filter(|&id| module.values.op(id) == Op::FunctionRef);
    let mut functions = references.filter_map(|id| module.functions.get(module.values.callee(id)?));
    ensure(functions.all(Function::is_defined), "it names a function that was removed")
}

fn check_local(module: &Module, local: Value) -> Check {
    ensure(module.storage_class(local) == Some(spirv::StorageClass::Function), "it is not a variable of a function")?;
    ensure(has_global_operands(module, local), "its initializer is not a constant")?;
    typing::check(module, local)
}

fn check_entry_points(module: &Module) -> Check {
    for entry in &module.entry_points {
        let function = module.functions.get(entry.function).filter(|function| function.is_defined());
        let is_procedure =
            function.is_some_and(|function| function.result == Type::VOID && function.parameters().is_empty());
        ensure(is_procedure, "an entry point is not a function without parameters and result")?;
        let is_variable = |&id: &Value| module.values[id].is_global() && module.values.op(id).is_variable();
        ensure(entry.interface.iter().all(is_variable), "an interface lists what is no global variable")?;
        let mut operands = entry.modes.iter().flat_map(|mode| &mode.ids);
        ensure(operands.all(|&id| module.values[id].is_global()), "an execution mode takes what is no constant")?;
    }
    // This refuses recursion.
    CallGraph::of(module).map(drop)
}

fn check_terminator(module: &Module, function: &Function, block: &BlockData) -> Check {
    let ty = |value: &Value| module.values.ty(*value);
    for edge in block.terminator.edges() {
        ensure(edge.target != Block::ENTRY, "a branch leads to the first block")?;
        let parameters = &function[edge.target].parameters;
        ensure(edge.arguments.iter().map(ty).eq(parameters.iter().map(ty)), "a phi lacks a value of its type")?;
    }
    let is_declared = block.merge.merge_block().is_some();
    ensure(function.form == Form::Structured || !is_declared, "a free function declares a construct")?;
    ensure(function.form == Form::Free || !matches!(block.merge, Merge::Hint(_)), "a structured function has a hint")?;
    match &block.terminator {
        Terminator::Branch(condition, [first, second]) => {
            let resolved =
                |edge: &crate::Edge| edge.arguments.iter().map(|&id| module.values.resolve(id)).collect::<Vec<_>>();
            ensure(
                first.target != second.target || resolved(first) == resolved(second),
                "two edges give one phi two values",
            )?;
            ensure(ty(condition) == Type::BOOL, "a branch condition is not a boolean")
        }
        Terminator::Switch(switch) => {
            let shape = module.types.shape(ty(&switch.selector));
            let is_integer = shape.is_some_and(|shape| shape.scalar.kind == ScalarKind::Int && shape.lanes == 1);
            ensure(is_integer, "a switch selector is not an integer")?;
            let mut cases = switch.cases.clone();
            cases.sort_unstable();
            ensure(cases.is_sorted_by(|a, b| a < b), "a switch has the same case twice")
        }
        Terminator::Return(value) => {
            let is_right = value.as_ref().map_or(Type::VOID, ty) == function.result;
            ensure(
                is_right && value.is_some() == (function.result != Type::VOID),
                "a return has another type than its function",
            )
        }
        Terminator::Exit => ensure(
            block.insts.last().is_some_and(|&last| module.values.op(last).is_exit()),
            "an exit lacks its instruction",
        ),
        Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
    }
}
