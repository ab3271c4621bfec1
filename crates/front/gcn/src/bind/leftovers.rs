//! Which barycentrics can reach a result.
//!
//! A pixel shader starts with barycentrics in its registers, and soon reuses those. Where it does so under a condition,
//! the barycentric is *left over* in the other pixels. Mostly the register is then read only under the same condition,
//! or the other pixels write it too, and the host need not supply the barycentric at all. To see that, each value that
//! may depend on it carries the conditions under which it does.

use relume_ir::analysis::{Flow, Table};
use relume_ir::{Block, Function, Op, PrivateOp, Value, Values};
use relume_lift::conditions;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::private::Private;

/// How often the search goes round the loops. Then the barycentric counts as seen.
const MAX_SWEEPS: usize = 8;
/// The most conditions that a value carries, and how many enclosing blocks are asked for theirs.
const MAX_FACTS: usize = 16;
/// How deeply a condition is taken apart.
const MAX_DEPTH: u32 = 4;

/// Booleans that all have these values.
type Facts = SmallVec<[(Value, bool); 4]>;

struct Search<'a> {
    values: &'a Values,
    function: &'a Function,
    flow: &'a Flow,
    is_live: &'a Table<Value, bool>,
    /// The values that may depend on the barycentric, each with what holds whenever it does.
    dependents: FxHashMap<Value, Facts>,
}

/// The live barycentrics that no effect, no branch and no other pixel depends on.
pub fn unseen(values: &Values, function: &Function, flow: &Flow, is_live: &Table<Value, bool>) -> Vec<Value> {
    let barycentrics = function.insts().filter(|&inst| is_live[inst] && Private::Barycentric.matches(values, inst));
    let is_unseen = |&barycentric: &Value| {
        let dependents = FxHashMap::from_iter([(barycentric, Facts::new())]);
        !Search { values, function, flow, is_live, dependents }.is_seen()
    };
    barycentrics.filter(is_unseen).collect()
}

impl Search<'_> {
    fn is_seen(&mut self) -> bool {
        for _ in 0..MAX_SWEEPS {
            let mut has_changed = false;
            for &block in self.flow.cfg.order() {
                has_changed |= self.join(block);
                let is_seen = self.pass(block);
                if is_seen {
                    return true;
                }
            }
            if !has_changed {
                return false;
            }
        }
        true
    }

    /// Tells whether a parameter has changed.
    fn join(&mut self, block: Block) -> bool {
        let mut has_changed = false;
        for (slot, &parameter) in self.function[block].parameters.iter().enumerate() {
            let mut known = self.dependents.get(&parameter).cloned();
            for from in self.flow.cfg.predecessors(block) {
                let Some(mut facts) = self.seen_in(from.edge(self.function).arguments[slot], from.block) else {
                    continue;
                };
                if let Some((condition, truth)) = conditions::on_edge(self.function, from.block, from.edge as usize) {
                    let is_possible = self.add(&mut facts, condition, truth, MAX_DEPTH);
                    if !is_possible {
                        continue;
                    }
                }
                // The next trip computes the conditions of a loop anew. Those from before the loop stay.
                if known.is_none() && self.flow.cfg.is_retreating(from.block, block) {
                    facts.clear();
                }
                known = common(known, Some(facts));
            }
            if let Some(facts) = known {
                has_changed |= self.dependents.get(&parameter) != Some(&facts);
                self.dependents.insert(parameter, facts);
            }
        }
        has_changed
    }

    /// Tells whether the barycentric matters in a block.
    fn pass(&mut self, block: Block) -> bool {
        let Self { values, function, is_live, .. } = *self;
        for &inst in function[block].insts.iter().filter(|&&inst| is_live[inst]) {
            let operands = values.ids(inst);
            let mut known = None;
            for (slot, &operand) in operands.iter().enumerate() {
                let Some(mut facts) = self.seen_in(operand, block) else { continue };
                let is_arm = values.op(inst) == Op::Select && slot > 0;
                let is_possible = !is_arm || self.add(&mut facts, operands[0], slot == 1, MAX_DEPTH);
                if is_possible {
                    known = common(known, Some(facts));
                }
            }
            let Some(facts) = known else { continue };
            let effects = values.op(inst).effects();
            let crosses_lanes = effects.convergent || Private::of(values, inst).is_some_and(Private::crosses_lanes);
            if effects.is_observable() || crosses_lanes {
                return true;
            }
            self.dependents.insert(inst, facts);
        }
        function[block].terminator.operand().is_some_and(|operand| self.seen_in(operand, block).is_some())
    }

    /// What holds if a value depends on the barycentric in a block, unless it cannot.
    fn seen_in(&self, value: Value, block: Block) -> Option<Facts> {
        let mut facts = self.dependents.get(&self.values.resolve(value))?.clone();
        for (condition, truth) in conditions::around(self.function, self.flow, block, MAX_FACTS) {
            let is_possible = self.add(&mut facts, condition, truth, MAX_DEPTH);
            if !is_possible {
                return None;
            }
        }
        Some(facts)
    }

    /// Adds a fact, and tells whether it agrees with the others.
    fn add(&self, facts: &mut Facts, condition: Value, truth: bool, depth: u32) -> bool {
        let condition = self.values.resolve(condition);
        if let Some(known) = self.truth(facts, condition, MAX_DEPTH) {
            return known == truth;
        }
        match (self.values.op(condition), truth, self.values.ids(condition)) {
            (Op::LogicalNot, _, &[opposite]) if depth > 0 => self.add(facts, opposite, !truth, depth - 1),
            (Op::LogicalAnd, true, parts) | (Op::LogicalOr, false, parts) if depth > 0 => {
                parts.iter().all(|&part| self.add(facts, part, truth, depth - 1))
            }
            // A vote that no lane is in says that this one is not.
            (_, false, &[mask, ..]) if depth > 0 && is_vote(self.values, condition) => {
                self.add(facts, mask, false, depth - 1) && self.add(facts, condition, false, 0)
            }
            _ => {
                if facts.len() < MAX_FACTS {
                    facts.push((condition, truth));
                }
                // An earlier fact about a compound may not hold any more.
                facts.iter().all(|&(known, truth)| self.truth_of_parts(facts, known, MAX_DEPTH) != Some(!truth))
            }
        }
    }

    fn truth(&self, facts: &Facts, condition: Value, depth: u32) -> Option<bool> {
        let condition = self.values.resolve(condition);
        let stated = facts.iter().find(|&&(known, _)| known == condition).map(|&(_, truth)| truth);
        stated.or_else(|| self.truth_of_parts(facts, condition, depth))
    }

    fn truth_of_parts(&self, facts: &Facts, condition: Value, depth: u32) -> Option<bool> {
        let depth = depth.checked_sub(1)?;
        let part = |slot: usize| self.truth(facts, self.values.ids(condition)[slot], depth);
        match self.values.op(condition) {
            Op::LogicalNot => Some(!part(0)?),
            op @ (Op::LogicalAnd | Op::LogicalOr) => conditions::join(op, [part(0), part(1)]),
            _ => None,
        }
    }
}

fn is_vote(values: &Values, value: Value) -> bool {
    matches!(Private::of(values, value), Some(Private::AnyLane | Private::WholeQuad))
}

/// What holds on either of two ways, each of which may be impossible.
fn common(first: Option<Facts>, second: Option<Facts>) -> Option<Facts> {
    match (first, second) {
        (Some(mut first), Some(second)) => {
            first.retain(|fact| second.contains(fact));
            Some(first)
        }
        (first, second) => first.or(second),
    }
}
