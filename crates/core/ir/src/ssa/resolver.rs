//! Finds the definition that reaches each placeholder of one variable.

use super::frontiers::{Frontiers, check_work};
use super::spill::Spills;
use super::{Event, Initial, Variable, VariableData};
use crate::analysis::{Flow, Table};
use crate::{Block, Function, Module, Result, Value};

/// Beyond the budget, a variable may still have this many edge arguments for each of its reads and writes.
const ARGUMENTS_PER_ACCESS: usize = 4;

/// What a block does to the variable at hand.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    /// The last value that it writes.
    written: Option<Value>,
    /// Whether different definitions may meet on entry.
    is_join: bool,
    /// The value on entry to a join, once a read has needed it.
    joined: Option<Value>,
    /// Whether the arguments of the join have been counted.
    is_counted: bool,
}

#[derive(Debug, Default)]
pub(super) struct Resolver {
    /// The variable at hand.
    pub current: Variable,
    pub parameters: Vec<(Block, Value, Variable)>,
    frontiers: Frontiers,
    has_frontiers: bool,
    work: usize,
    /// The edge arguments that may still be made.
    budget: usize,
    spills: Spills,
    marks: Table<Block, Mark>,
    /// The blocks with a mark: first those that write, then the other joins.
    marked: Vec<Block>,
    /// The preorder of the dominator tree, cut into runs that have the same nearest marked dominator.
    runs: Vec<(u32, Option<Block>)>,
    reads: Vec<Event>,
    /// Joins whose new parameter still lacks its arguments.
    incomplete: Vec<Block>,
    open: Vec<Block>,
}

impl Resolver {
    pub fn start(&mut self, flow: &Flow, budget: usize) {
        self.marks.reset(flow.cfg.block_count(), Mark::default());
        self.marked.clear();
        self.incomplete.clear();
        self.has_frontiers = false;
        self.work = 0;
        self.budget = budget;
        self.parameters.clear();
    }

    pub fn finish(&mut self, function: &mut Function) {
        self.spills.finish(function);
    }

    pub fn resolve(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        flow: &Flow,
        variable: &VariableData,
        history: impl Iterator<Item = Event>,
    ) -> Result<()> {
        self.replay(module, flow, history);
        if let Some(value) = self.sole_definition(flow) {
            for read in self.reads.iter() {
                module.values.replace(read.value, value);
            }
        } else if !self.reads.is_empty() {
            let accesses = self.marked.len() + self.reads.len();
            self.mark_joins(module, flow, variable)?;
            self.cut_runs(flow);
            // SPIR-V has no memory for images and pointers.
            if self.can_afford(flow, accesses) || module.types.holds_handle(variable.ty) {
                self.replace_reads(module, function, flow, variable)?;
            } else {
                let writes = self.marked.iter().filter_map(|&block| Some((block, self.marks[block].written?)));
                self.spills.spill(module, function, variable, writes, &self.reads);
            }
        }
        for block in self.marked.drain(..) {
            self.marks[block] = Mark::default();
        }
        Ok(())
    }

    /// Marks the writes, and keeps the reads that look out of their block.
    fn replay(&mut self, module: &mut Module, flow: &Flow, history: impl Iterator<Item = Event>) {
        self.reads.clear();
        for event in history.filter(|event| flow.cfg.is_reachable(event.block)) {
            let written = &mut self.marks[event.block].written;
            match (event.is_write, *written) {
                (false, Some(value)) => module.values.replace(event.value, value),
                (false, None) => self.reads.push(event),
                (true, earlier) => {
                    *written = Some(event.value);
                    if earlier.is_none() {
                        self.marked.push(event.block);
                    }
                }
            }
        }
    }

    /// The common case of one write that comes before every read.
    fn sole_definition(&self, flow: &Flow) -> Option<Value> {
        let &[writer] = self.marked.as_slice() else { return None };
        let is_reached = |read: &Event| read.block != writer && flow.dominators.dominates(writer, read.block);
        if self.reads.iter().all(is_reached) { self.marks[writer].written } else { None }
    }

    fn mark_joins(&mut self, module: &mut Module, flow: &Flow, variable: &VariableData) -> Result<()> {
        if !self.has_frontiers {
            self.frontiers.compute(flow)?;
            self.has_frontiers = true;
        }
        let positions = || self.marked.iter().map(|&writer| flow.dominators.span(writer).start);
        let first = positions().min().unwrap_or(0);
        let last = positions().max().unwrap_or(0);
        let mut next = 0;
        while let Some(&block) = self.marked.get(next) {
            next += 1;
            for join in self.frontiers.of(block) {
                self.work += 1;
                let mark = &mut self.marks[join];
                if mark.is_join {
                    continue;
                }
                mark.is_join = true;
                let span = flow.dominators.span(join);
                if variable.initial == Initial::Transient && span.contains(&first) && span.contains(&last) {
                    mark.joined = Some(module.undef(variable.ty));
                }
                if mark.written.is_none() {
                    self.marked.push(join);
                }
            }
        }
        check_work(self.work)
    }

    fn cut_runs(&mut self, flow: &Flow) {
        let span = |block| flow.dominators.span(block);
        self.marked.sort_unstable_by_key(|&block| span(block).start);
        self.runs.clear();
        self.runs.push((0, None));
        for next in self.marked.iter().copied().map(Some).chain([None]) {
            let position = next.map_or(u32::MAX, |block| span(block).start);
            while let Some(closed) = self.open.pop_if(|&mut open| span(open).end <= position) {
                self.runs.push((span(closed).end, self.open.last().copied()));
            }
            self.runs.push((position, next));
            self.open.extend(next);
        }
    }

    /// The nearest marked block that dominates a block, which may be that block.
    fn nearest_mark(&self, flow: &Flow, block: Block) -> Option<Block> {
        let position = flow.dominators.span(block).start;
        let run = self.runs.partition_point(|&(start, _)| start <= position) - 1;
        self.runs[run].1
    }

    /// Whether the budget, or the number of its accesses, pays for the arguments that the variable needs.
    fn can_afford(&mut self, flow: &Flow, accesses: usize) -> bool {
        let allowance = self.budget.max(ARGUMENTS_PER_ACCESS * accesses);
        let at_most: usize = self.marked.iter().map(|&block| flow.cfg.predecessors(block).len()).sum();
        if at_most <= allowance {
            return true;
        }
        // Only the joins that a read reaches get a parameter, so follow the reads as `replace_reads` would.
        let mut joins = Vec::new();
        for read in &self.reads {
            if self.marks[read.block].is_join {
                joins.push(read.block);
            } else if let Some(parent) = flow.dominators.parent(read.block) {
                joins.extend(self.join_seen_from(flow, parent));
            }
        }
        let mut needed = 0;
        while let Some(join) = joins.pop() {
            if self.marks[join].is_counted {
                continue;
            }
            self.marks[join].is_counted = true;
            let predecessors = flow.cfg.predecessors(join);
            if needed + predecessors.len() > allowance {
                // Counting in vain is paid for too, which keeps the time linear.
                self.budget = self.budget.saturating_sub(needed);
                return false;
            }
            needed += predecessors.len();
            joins.extend(predecessors.iter().filter_map(|edge| self.join_seen_from(flow, edge.block)));
        }
        true
    }

    /// The join whose parameter holds the variable at the end of a block, if one does.
    fn join_seen_from(&self, flow: &Flow, block: Block) -> Option<Block> {
        self.nearest_mark(flow, block).filter(|&nearest| self.marks[nearest].written.is_none())
    }

    fn replace_reads(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        flow: &Flow,
        variable: &VariableData,
    ) -> Result<()> {
        for index in 0..self.reads.len() {
            let Event { block, value: placeholder, .. } = self.reads[index];
            let value = match flow.dominators.parent(block) {
                _ if self.marks[block].is_join => self.joined(module, function, variable, block),
                Some(parent) => self.at_end(module, function, flow, variable, parent),
                None => initial_value(module, variable),
            };
            module.values.replace(placeholder, value);
        }
        while let Some(join) = self.incomplete.pop() {
            for predecessor in flow.cfg.predecessors(join) {
                let argument = self.at_end(module, function, flow, variable, predecessor.block);
                predecessor.edge_mut(function).arguments.push(argument);
            }
            let arguments = flow.cfg.predecessors(join).len();
            self.work += arguments;
            self.budget = self.budget.saturating_sub(arguments);
        }
        module.check_size()?;
        check_work(self.work)
    }

    fn at_end(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        flow: &Flow,
        variable: &VariableData,
        block: Block,
    ) -> Value {
        match self.nearest_mark(flow, block) {
            Some(nearest) => {
                self.marks[nearest].written.unwrap_or_else(|| self.joined(module, function, variable, nearest))
            }
            None => initial_value(module, variable),
        }
    }

    fn joined(&mut self, module: &mut Module, function: &mut Function, variable: &VariableData, join: Block) -> Value {
        *self.marks[join].joined.get_or_insert_with(|| {
            self.incomplete.push(join);
            let parameter = function.add_parameter(&mut module.values, join, variable.ty);
            module.values[parameter].flags = variable.flags;
            module.values.set_name(parameter, variable.name);
            self.parameters.push((join, parameter, self.current));
            parameter
        })
    }
}

fn initial_value(module: &mut Module, variable: &VariableData) -> Value {
    match variable.initial {
        Initial::Zero => module.zero(variable.ty),
        Initial::Undefined | Initial::Transient => module.undef(variable.ty),
        Initial::Value(value) => value,
    }
}
