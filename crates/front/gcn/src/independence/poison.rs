//! Shows that no effect and no branch depends on a value that a lane on its own does not know.
//!
//! Such a value is a poison, or what a vote gives a lane that is not active. The second kind is harmless under the same
//! EXEC, so a value may be *guarded*: known wherever some boolean is true.

use relume_ir::analysis::Table;
use relume_ir::{Block, Op, PrivateOp, Value, Values};
use relume_lift::conditions;

use super::Subject;
use crate::masks::Facts;
use crate::private::{Private, slot};

/// How often a loop may bring more poison to its start. Then the proof fails.
const MAX_SWEEPS: usize = 16;
/// How many conjunctions, and how many enclosing blocks, are looked through for a guard.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    None,
    Guarded { guard: Value, source: Value },
    Always { source: Value },
}

impl Doubt {
    fn source(self) -> Option<Value> {
        match self {
            Self::None => None,
            Self::Guarded { source, .. } | Self::Always { source } => Some(source),
        }
    }

    fn unguarded(self) -> Self {
        self.source().map_or(Self::None, |source| Self::Always { source })
    }

    fn and(self, other: Self, values: &Values) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            (Self::Guarded { guard, .. }, Self::Guarded { guard: second, .. }) if implies(values, guard, second) => {
                self
            }
            (Self::Guarded { guard, .. }, Self::Guarded { guard: second, .. }) if implies(values, second, guard) => {
                other
            }
            _ => self.unguarded(),
        }
    }

    /// What is left of it where a condition holds.
    fn under(self, condition: Value, values: &Values) -> Self {
        match self {
            Self::Guarded { guard, .. } if implies(values, condition, guard) => Self::None,
            _ => self,
        }
    }
}

/// Whether `premise` is `conclusion`, or a conjunction that has it.
pub fn implies(values: &Values, premise: Value, conclusion: Value) -> bool {
    fn within(values: &Values, premise: Value, conclusion: Value, depth: usize) -> bool {
        if premise == conclusion {
            return true;
        }
        let parts = values.operands_of::<2>(premise, Op::LogicalAnd);
        depth > 0 && parts.into_iter().flatten().any(|part| within(values, part, conclusion, depth - 1))
    }
    values.bits(conclusion) == Some(1)
        || values.bits(premise) == Some(0)
        || within(values, premise, conclusion, MAX_DEPTH)
}

struct Spread<'a> {
    subject: Subject<'a>,
    facts: &'a Facts,
    doubts: Table<Value, Doubt>,
}

/// The poison or the vote that matters, if any does. `guarded` has the votes whose own value holds in active lanes only.
pub fn first_that_matters(subject: Subject, facts: &Facts, guarded: &[Value]) -> Option<Value> {
    let Subject { values, function, is_live, .. } = subject;
    let mut doubts = Table::filled(values.count(), Doubt::None);
    let mut first = None;
    for poison in function.insts().filter(|&inst| is_live[inst] && Private::Poison.matches(values, inst)) {
        doubts[poison] = Doubt::Always { source: poison };
        first = first.or(Some(poison));
    }
    for &vote in guarded {
        doubts[vote] = Doubt::Guarded { guard: values.ids(vote)[1], source: vote };
    }
    let first = first.or(guarded.first().copied())?;

    let mut spread = Spread { subject, facts, doubts };
    for _ in 0..MAX_SWEEPS {
        match spread.sweep() {
            Ok(true) => {}
            Ok(false) => return None,
            Err(source) => return Some(source),
        }
    }
    Some(first)
}

impl Spread<'_> {
    /// Tells whether a parameter has become doubtful, or gives the source of a doubt that matters.
    fn sweep(&mut self) -> Result<bool, Value> {
        let Subject { values, function, flow, is_live, .. } = self.subject;
        let mut has_changed = false;
        for &block in flow.cfg.order() {
            for &inst in function[block].insts.iter().filter(|&&inst| is_live[inst]) {
                let doubt = self.of_instruction(inst, block);
                if let Some(source) = doubt.source()
                    && values.op(inst).effects().is_observable()
                {
                    return Err(source);
                }
                self.doubts[inst] = self.doubts[inst].and(doubt, values);
            }
            let terminator = &function[block].terminator;
            if let Some(source) = terminator.operand().and_then(|condition| self.seen(condition, block, None).source())
            {
                return Err(source);
            }
            for edge in terminator.edges() {
                for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
                    if !is_live[parameter] || self.doubts[parameter] != Doubt::None {
                        continue;
                    }
                    let doubt = self.seen(argument, block, Some(edge.target)).unguarded();
                    self.doubts[parameter] = doubt;
                    has_changed |= doubt != Doubt::None && flow.cfg.is_retreating(block, edge.target);
                }
            }
        }
        Ok(has_changed)
    }

    fn of_instruction(&self, inst: Value, block: Block) -> Doubt {
        let values = self.subject.values;
        let operands = values.ids(inst);
        let seen = |slot: usize| self.seen(operands[slot], block, None);
        // The boolean that makes the operation look at each operand, if there is one.
        let condition = |slot: usize| match (values.op(inst), Private::of(values, inst)) {
            (Op::Select, _) if slot == 1 => Some(0),
            (Op::LogicalAnd, _) if seen(1 - slot) == Doubt::None => Some(1 - slot),
            (_, Some(Private::Read | Private::Write | Private::WriteDataShare)) if slot != slot::EXEC => {
                Some(slot::EXEC)
            }
            (_, Some(Private::FirstLane)) if slot == 0 => Some(1),
            _ => None,
        };
        let mut doubt = Doubt::None;
        for slot in 0..operands.len() {
            let mut own = seen(slot);
            if own != Doubt::None
                && let Some(condition) = condition(slot)
            {
                own = own.under(operands[condition], values);
            }
            doubt = doubt.and(own, values);
        }
        if doubt != Doubt::None && self.ignores_doubts(inst) { Doubt::None } else { doubt }
    }

    /// Whether a boolean is the same whatever its doubtful parts are, as where masks are merged.
    fn ignores_doubts(&self, inst: Value) -> bool {
        let Subject { values, is_live, .. } = self.subject;
        if !matches!(values.op(inst), Op::LogicalAnd | Op::LogicalOr | Op::LogicalNotEqual) {
            return false;
        }
        let is_known = |&part: &Value| part != inst && is_live[part] && self.doubts[part] == Doubt::None;
        let holds = |is_whole: &dyn Fn(Value) -> bool| {
            self.facts.essential_parts(values, inst, is_whole).is_some_and(|parts| parts.iter().all(is_known))
        };
        // The known parts may have too many unknowns of their own, or be what cancels the poison.
        let is_known_and_compound = |part| is_known(&part) && values.op(part) != Op::LogicalNot;
        holds(&is_known_and_compound) || holds(&|_| false)
    }

    /// The doubt about a value in a block, or on its edge to another.
    fn seen(&self, value: Value, block: Block, target: Option<Block>) -> Doubt {
        let Subject { values, function, flow, .. } = self.subject;
        if self.doubts[value] == Doubt::None {
            return Doubt::None;
        }
        // A value that nothing else needs was not looked at.
        let mut doubt = match self.facts.equalities.get(&(value, block, target)) {
            Some(&equal) if self.subject.is_live[equal] => self.doubts[equal],
            _ => self.doubts[value],
        };
        for (condition, holds) in conditions::around(function, flow, block, MAX_DEPTH) {
            if holds {
                doubt = doubt.under(condition, values);
            }
        }
        doubt
    }
}
