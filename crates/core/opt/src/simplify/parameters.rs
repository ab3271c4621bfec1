//! What the edges into a block say: about its parameters, about conditions, and about whether it runs at all.

use relume_ir::analysis::{Flow, Predecessor};
use relume_ir::{Block, Function, Inst, Merge, Op, Terminator, Type, Value};

use super::Sweep;
use super::numbering::DISTINGUISHING;

/// Parameters are compared with each other only in blocks that have at most this many.
const MAX_COMPARED: usize = 32;

impl Sweep<'_> {
    pub(super) fn learn_from_edges(&mut self, function: &Function) {
        let predecessors = self.flow.cfg.predecessors(self.block);
        let is_entered = |edge: &Predecessor| {
            !self.flow.dominators.dominates(self.block, edge.block) && self.may_be_taken(function, *edge)
        };
        self.state.is_executed[self.block] = self.block == Block::ENTRY || predecessors.iter().any(is_entered);
        if let [only] = predecessors
            && let Terminator::Branch(condition, _) = function[only.block].terminator
            && !self.module.values.is_constant(condition)
            && self.state.facts.get(condition).is_some()
        {
            self.state.facts[condition].known = Some((self.block, only.edge == 0));
            if self.module.values[condition].is_global() {
                self.state.tested_globals.push(condition);
            }
        }
    }

    fn may_be_taken(&self, function: &Function, edge: Predecessor) -> bool {
        let is_chosen = match &function[edge.block].terminator {
            Terminator::Branch(condition, _) => {
                self.module.values.bits(*condition).is_none_or(|bits| (bits == 0) == (edge.edge == 1))
            }
            _ => true,
        };
        is_chosen && self.state.is_executed[edge.block]
    }

    /// Replaces the parameters that always get the same value, or the same as another. Tells whether there were any.
    pub(super) fn parameters(&mut self, function: &Function, block: Block) -> bool {
        if block == Block::ENTRY {
            return false;
        }
        let mut changed = false;
        for (index, &parameter) in function[block].parameters.iter().enumerate() {
            if self.op(parameter) == Op::Alias {
                continue;
            }
            self.state.facts[parameter].home = block;
            let equal = self.sole_argument(function, block, index).or_else(|| self.twin(function, block, index));
            if let Some(equal) = equal.or_else(|| self.recorded_condition(function, block, index)) {
                self.module.values.replace(parameter, equal);
                changed = true;
            }
        }
        changed
    }

    fn argument(&self, function: &Function, edge: &Predecessor, index: usize) -> Value {
        self.module.values.resolve(edge.edge(function).arguments[index])
    }

    fn sole_argument(&mut self, function: &Function, block: Block, index: usize) -> Option<Value> {
        let parameter = function[block].parameters[index];
        let mut sole = None;
        let mut skipped_any = false;
        for edge in self.flow.cfg.predecessors(block) {
            let argument = self.argument(function, edge, index);
            if argument == parameter || Some(argument) == sole {
                continue;
            }
            if self.module.values.is_undef(argument) || !self.may_be_taken(function, *edge) {
                skipped_any = true;
            } else if sole.is_none() {
                sole = Some(argument);
            } else {
                return None;
            }
        }
        let Some(sole) = sole else { return Some(self.module.undef(self.ty(parameter))) };
        // A value that does not come in on every edge may stand in only where it is defined on every path.
        if skipped_any && !self.is_defined_before(function, sole, block, index) {
            return None;
        }
        Some(sole)
    }

    /// Whether a value, which the parameter at `index` gets on some edges, is defined on every path to the block.
    fn is_defined_before(&self, function: &Function, value: Value, block: Block, index: usize) -> bool {
        // A value that the sweep has not reached still seems to be at home in the entry block.
        let home = self.state.facts.get(value).map_or(Block::ENTRY, |facts| facts.home);
        let is_reached = !self.flow.cfg.is_loop_header(block)
            || self.argument(function, &self.flow.cfg.predecessors(block)[0], index) == value;
        self.module.values[value].is_global()
            || (is_reached && home != block && self.flow.dominators.dominates(home, block))
    }

    /// The condition of an `if` or its opposite, where a parameter only records which of the arms has run.
    fn recorded_condition(&mut self, function: &Function, block: Block, index: usize) -> Option<Value> {
        let Flow { cfg, dominators, .. } = self.flow;
        if self.ty(function[block].parameters[index]) != Type::BOOL {
            return None;
        }
        let fork = dominators.parent(block)?;
        if !matches!(function[fork].merge, Merge::Selection { merge, .. } if merge == block) {
            return None;
        }
        let Terminator::Branch(condition, arms) = &function[fork].terminator else { return None };
        let comes_through = |edge: &Predecessor, arm: usize| {
            if edge.block == fork {
                return edge.edge as usize == arm;
            }
            cfg.predecessors(arms[arm].target).len() == 1 && dominators.dominates(arms[arm].target, edge.block)
        };
        let is_true_only_in = |arm: usize| {
            cfg.predecessors(block).iter().all(|edge| {
                match self.module.values.bits(self.argument(function, edge, index)) {
                    Some(0) => comes_through(edge, 1 - arm),
                    Some(_) => comes_through(edge, arm),
                    None => false,
                }
            })
        };
        if is_true_only_in(0) {
            return Some(*condition);
        }
        if !is_true_only_in(1) {
            return None;
        }
        self.current = Inst { location: function[fork].location, ..Inst::new(Op::Nop, Type::VOID) };
        Some(self.emit(Op::LogicalNot, Type::BOOL, &[*condition]))
    }

    /// An earlier parameter of the block that gets the same argument on every edge.
    fn twin(&self, function: &Function, block: Block, index: usize) -> Option<Value> {
        let parameters = &function[block].parameters;
        if parameters.len() > MAX_COMPARED {
            return None;
        }
        let is_twin = |&earlier: &usize| {
            let agrees = |edge| self.argument(function, edge, earlier) == self.argument(function, edge, index);
            let flags = |index: usize| self.module.values[parameters[index]].flags & DISTINGUISHING;
            self.op(parameters[earlier]) != Op::Alias
                && flags(earlier) == flags(index)
                && self.flow.cfg.predecessors(block).iter().all(agrees)
        };
        (0..index).find(is_twin).map(|earlier| parameters[earlier])
    }
}
