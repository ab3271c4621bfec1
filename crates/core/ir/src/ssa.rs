//! The one SSA constructor: for guest registers, for promoted variables, and for repair after control flow changed.
//!
//! A client declares [`Variable`]s and reads and writes them block by block, in any order of blocks. A read sees
//! the last write of its own block at once, so the builder can fold through it. Any other read gives a placeholder.
//! When the graph is complete, [`Variables::finish`] replaces the placeholders.
//!
//! The blocks that may need a parameter are the iterated dominance frontier of the writes (Cytron et al., 1991),
//! but a parameter is made only when a read reaches it. The reaching definition is found by binary search over the
//! preorder of the dominator tree. So the work for a variable depends on its own writes, reads and parameters, and
//! not on the size of the function.

mod frontiers;
mod resolver;
mod spill;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::analysis::Flow;
use crate::{Block, Flags, Function, Inst, Module, Op, Result, Symbol, Type, Value, Values};

/// A mutable variable of one function.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

/// What a variable holds where no write reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initial {
    /// Zero, as guest registers do.
    Zero,
    /// An undefined value.
    Undefined,
    /// A value that dominates the whole function.
    Value(Value),
    /// An undefined value, and again so on entry to any block that dominates all the writes. This suits a variable
    /// that carries one SSA value along new paths: it is not kept alive around the enclosing loops.
    Transient,
}

#[derive(Clone, Copy, Debug)]
struct Event {
    block: Block,
    /// What was written, or the placeholder that was read.
    value: Value,
    is_write: bool,
    /// The next event of the same variable.
    next: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
struct VariableData {
    ty: Type,
    initial: Initial,
    name: Symbol,
    flags: Flags,
    /// The first and the last event.
    events: Option<(u32, u32)>,
    has_placeholders: bool,
}

/// The variables of the function that is being built or changed.
#[derive(Debug, Default)]
pub struct Variables {
    variables: PrimaryMap<Variable, VariableData>,
    events: Vec<Event>,
    resolver: resolver::Resolver,
}

impl Variables {
    /// Forgets every variable.
    pub fn clear(&mut self) {
        self.variables.clear();
        self.events.clear();
    }

    /// The parameters that were made when the variables were last completed, each with its block and its variable.
    pub fn parameters(&self) -> &[(Block, Value, Variable)] {
        &self.resolver.parameters
    }

    /// Declares a variable.
    pub fn declare(&mut self, ty: Type, initial: Initial) -> Variable {
        self.variables.push(VariableData {
            ty,
            initial,
            name: Symbol::NONE,
            flags: Flags::empty(),
            events: None,
            has_placeholders: false,
        })
    }

    /// Declares a variable whose parameters get the name, the precision and the `NonUniform` of `model`.
    pub fn declare_like(&mut self, values: &Values, model: Value, ty: Type, initial: Initial) -> Variable {
        let variable = self.declare(ty, initial);
        self.variables[variable].name = values.name(model);
        self.variables[variable].flags = values[model].flags & (Flags::RELAXED_PRECISION | Flags::NON_UNIFORM);
        variable
    }

    /// The type of a variable.
    pub fn ty(&self, variable: Variable) -> Type {
        self.variables[variable].ty
    }

    /// Gives a variable a value from here to the end of `block`.
    #[inline]
    pub fn write(&mut self, block: Block, variable: Variable, value: Value) {
        match self.last_event(block, variable) {
            Some(last) if last.is_write => last.value = value,
            _ => self.record(variable, Event { block, value, is_write: true, next: None }),
        }
    }

    /// The value of a variable at the current end of `block`.
    #[inline]
    pub fn read(&mut self, values: &mut Values, block: Block, variable: Variable) -> Value {
        if let Some(last) = self.last_event(block, variable) {
            return last.value;
        }
        let value = values.add(Inst::new(Op::Placeholder, self.ty(variable)), &[], &[]);
        self.variables[variable].has_placeholders = true;
        self.record(variable, Event { block, value, is_write: false, next: None });
        value
    }

    fn last_event(&mut self, block: Block, variable: Variable) -> Option<&mut Event> {
        let (_, last) = self.variables[variable].events?;
        Some(&mut self.events[last as usize]).filter(|event| event.block == block)
    }

    fn record(&mut self, variable: Variable, event: Event) {
        let index = self.events.len() as u32;
        self.events.push(event);
        match &mut self.variables[variable].events {
            Some((_, last)) => {
                self.events[*last as usize].next = Some(index);
                *last = index;
            }
            none => *none = Some((index, index)),
        }
    }

    /// Completes a function whose graph is final: drops its unreachable code, adds the parameters, replaces the
    /// placeholders, and forgets the variables.
    pub fn finish(&mut self, module: &mut Module, function: &mut Function) -> Result<()> {
        let flow = Flow::of(function);
        flow.cfg.prune(function);
        self.place_parameters(module, function, &flow)?;
        function.resolve_aliases(&mut module.values);
        Ok(())
    }

    /// The core of [`finish`](Self::finish), for a pass that has the analysis and resolves the aliases itself.
    pub fn place_parameters(&mut self, module: &mut Module, function: &mut Function, flow: &Flow) -> Result<()> {
        self.place_parameters_within(module, function, flow, usize::MAX)
    }

    /// The same, with a budget of edge arguments. N variables that meet on N edges would need N² of them, so once the
    /// budget is spent, a variable that needs many more than it has reads and writes goes to memory instead.
    pub fn place_parameters_within(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        flow: &Flow,
        budget: usize,
    ) -> Result<()> {
        let Self { variables, events, resolver } = self;
        resolver.start(flow, budget);
        let outcome =
            variables.iter().filter(|(_, variable)| variable.has_placeholders).try_for_each(|(id, variable)| {
                resolver.current = id;
                let first = variable.events.map(|(first, _)| events[first as usize]);
                let history = std::iter::successors(first, |event| Some(events[event.next? as usize]));
                resolver.resolve(module, function, flow, variable, history)
            });
        resolver.finish(function);
        self.clear();
        outcome
    }
}
