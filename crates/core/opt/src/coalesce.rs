//! Shapes loops and switches for a driver, last of all: a value that most edges pass on unchanged goes in a variable.
//!
//! A driver reads a phi as a copy on each edge, before it has made its own graph of the function. Mesa, for one, turns
//! a switch into a chain of ifs, and runs a continue construct at the top of the next iteration, under a flag. The
//! copies then stand in branches that the source never had, and survive as selects and moves. A variable that is
//! stored only where it changes gives the driver what a source compiler would have.

use relume_ir::analysis::{Cfg, Constructs, Flow, Predecessor};
use relume_ir::spirv::StorageClass;
use relume_ir::{Block, BlockData, Flags, Function, Inst, Merge, Module, Op, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A continue block of this many instructions only counts, which drivers expect.
const COUNTER_SIZE: usize = 2;

/// Tells whether it made any variable. Some of the loads may be dead.
pub fn run(module: &mut Module, function: &mut Function, flow: &mut Flow) -> bool {
    let is_loop_or_switch = |block: &BlockData| {
        matches!(block.merge, Merge::Loop { .. }) || matches!(block.terminator, Terminator::Switch(_))
    };
    if !function.blocks.values().any(is_loop_or_switch) {
        return false;
    }
    flow.compute(function);
    let constructs = Constructs::of(function, &flow.cfg);
    let mut coalescer = Coalescer { module, function, flow, homes: FxHashMap::default(), loaded: FxHashSet::default() };
    let mut loops = Vec::new();
    for &header in flow.cfg.order() {
        match (coalescer.function[header].merge, &coalescer.function[header].terminator) {
            (Merge::Loop { continue_target, .. }, _) if continue_target != header => {
                coalescer.loop_parameters(header, continue_target);
                loops.push(header);
            }
            (Merge::Selection { merge, .. }, Terminator::Switch(_)) => {
                coalescer.switch_results(header, merge, constructs.outside(header).enclosing_loop.is_some())
            }
            _ => {}
        }
    }
    let has_variables = coalescer.finish();
    for header in loops {
        empty_latch(module, function, &flow.cfg, header);
    }
    has_variables
}

/// Moves a continue block of mere arithmetic into the body, where that just runs into it. Under its flag, the
/// arithmetic would be made unconditional, and its results selected.
fn empty_latch(module: &Module, function: &mut Function, cfg: &Cfg, header: Block) {
    let Merge::Loop { merge, continue_target: latch, .. } = function[header].merge else { return };
    let (&[only], Terminator::Jump(back_edge)) = (cfg.predecessors(latch), &function[latch].terminator) else { return };
    let runs_into_latch = match &function[only.block].terminator {
        Terminator::Jump(_) => true,
        Terminator::Branch(_, edges) => edges.iter().any(|edge| edge.target == merge),
        _ => false,
    };
    if !runs_into_latch || back_edge.target != header || module.code_size(&function[latch]) <= COUNTER_SIZE {
        return;
    }
    let mut ops = function[latch].insts.iter().map(|&inst| module.values.op(inst));
    if !ops.all(|op| op.is_marker() || op.effects().speculatable) {
        return;
    }
    let new_latch = function.add_block();
    let onward = Terminator::Jump(new_latch.into());
    function[new_latch].terminator = std::mem::replace(&mut function[latch].terminator, onward);
    function[new_latch].location = function[latch].location;
    function[header].merge.map_blocks(|block| if block == latch { new_latch } else { block });
}

/// The edges of one block into another all carry the same arguments.
fn one_for_each_block(edges: &[Predecessor]) -> impl Iterator<Item = Predecessor> {
    edges.chunk_by(|one, other| one.block == other.block).map(|same| same[0])
}

struct Coalescer<'a> {
    module: &'a mut Module,
    function: &'a mut Function,
    flow: &'a Flow,
    /// The block that defines each value, once a switch has asked.
    homes: FxHashMap<Value, Block>,
    /// The parameters that have become loads.
    loaded: FxHashSet<Value>,
}

impl Coalescer<'_> {
    fn argument(&self, edge: Predecessor, index: usize) -> Value {
        edge.edge(self.function).arguments[index]
    }

    fn is_plain(&self, parameter: Value) -> bool {
        self.module.values.op(parameter) == Op::Parameter
            && self.module.types.shape(self.module.values.ty(parameter)).is_some()
    }

    /// Joins each parameter of a header with the parameter of the continue target that feeds it.
    fn loop_parameters(&mut self, header: Block, latch: Block) {
        let flow = self.flow;
        let continues = flow.cfg.predecessors(latch);
        let Some((&back_edge, entries)) = flow.cfg.predecessors(header).split_last() else { return };
        if continues.len() < 2 || flow.cfg.is_loop_header(latch) || !flow.cfg.is_retreating(back_edge.block, header) {
            return;
        }
        let places: FxHashMap<Value, usize> = self.function[latch].parameters.iter().copied().zip(0..).collect();
        for (index, current) in self.function[header].parameters.clone().into_iter().enumerate() {
            let next = self.argument(back_edge, index);
            let Some(&place) = places.get(&next) else { continue };
            if !self.is_plain(current) || !self.is_plain(next) {
                continue;
            }
            let variable = self.variable_like(current);
            for &entry in entries {
                self.store(entry.block, variable, self.argument(entry, index));
            }
            self.store_changes(continues, place, variable, current);
            self.make_load(current, variable);
            self.make_load(next, variable);
        }
    }

    /// Stores a result of a switch before it, if several cases leave it as it was. In a loop each result gets a first
    /// value, since a chain of ifs seems to have a path through no case, which would carry the last iteration's.
    fn switch_results(&mut self, header: Block, merge: Block, is_in_loop: bool) {
        let flow = self.flow;
        let breaks = flow.cfg.predecessors(merge);
        if flow.cfg.is_loop_header(merge) || self.function[merge].parameters.is_empty() {
            return;
        }
        if self.homes.is_empty() {
            for (block, data) in self.function.blocks.iter() {
                self.homes.extend(data.definitions().map(|value| (value, block)));
            }
        }
        for (index, result) in self.function[merge].parameters.clone().into_iter().enumerate() {
            if !self.is_plain(result) {
                continue;
            }
            let usual = match self.usual_argument(header, breaks, index) {
                Some((usual, count)) if count >= 2 || is_in_loop => usual,
                None if is_in_loop => self.module.zero(self.module.values.ty(result)),
                _ => continue,
            };
            let variable = self.variable_like(result);
            self.store(header, variable, usual);
            self.store_changes(breaks, index, variable, usual);
            self.make_load(result, variable);
        }
    }

    /// The commonest argument among those that exist before the header, and how many edges have it.
    fn usual_argument(&self, header: Block, edges: &[Predecessor], index: usize) -> Option<(Value, usize)> {
        let exists = |value: &Value| match self.homes.get(value) {
            Some(&home) => self.flow.dominators.dominates(home, header),
            None => !self.module.values.is_undef(*value),
        };
        let mut arguments: Vec<Value> =
            one_for_each_block(edges).map(|edge| self.argument(edge, index)).filter(exists).collect();
        arguments.sort_unstable();
        let commonest = arguments.chunk_by(|one, other| one == other).max_by_key(|run| run.len())?;
        Some((commonest[0], commonest.len()))
    }

    /// Stores the argument of each edge, except where the variable still holds it from the start of the construct.
    fn store_changes(&mut self, edges: &[Predecessor], index: usize, variable: Value, initial: Value) {
        let mut holds_initial = true;
        for edge in one_for_each_block(edges) {
            let argument = self.argument(edge, index);
            if (holds_initial && argument == initial) || self.module.values.is_undef(argument) {
                continue;
            }
            self.store(edge.block, variable, argument);
            // The store stands before the branch, so the other paths, which come later in the order, see it too.
            holds_initial &= self.function[edge.block].terminator.edges().len() == 1;
        }
    }

    fn variable_like(&mut self, parameter: Value) -> Value {
        let variable = self.module.new_variable(StorageClass::Function, self.module.values.ty(parameter), None);
        let precision = self.module.values[parameter].flags & Flags::RELAXED_PRECISION;
        self.module.values[variable].flags |= precision;
        self.function.locals.push(variable);
        variable
    }

    fn store(&mut self, block: Block, variable: Value, value: Value) {
        let inst = Inst { location: self.function[block].location, ..Inst::new(Op::Store, Type::VOID) };
        let store = self.module.values.add(inst, &[variable, value], &[]);
        self.function[block].insts.push(store);
    }

    fn make_load(&mut self, parameter: Value, variable: Value) {
        self.module.values.rewrite(parameter, Op::Load, &[variable], &[]);
        self.loaded.insert(parameter);
    }

    /// Moves the loads from among the parameters to the start of their blocks. Tells whether there are any.
    fn finish(self) -> bool {
        if self.loaded.is_empty() {
            return false;
        }
        for block in self.function.blocks.values_mut() {
            let loads = block.parameters.iter().copied().filter(|parameter| self.loaded.contains(parameter));
            block.insts.splice(..0, loads);
        }
        self.function.retain_parameters(|parameter| !self.loaded.contains(&parameter));
        true
    }
}
