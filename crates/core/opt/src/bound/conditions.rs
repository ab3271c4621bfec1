//! What ranges say about comparisons, and what comparisons say about ranges: behind a branch, and in a loop.

use relume_ir::analysis::{Flow, Predecessor};
use relume_ir::{Block, Function, Module, Op, ScalarKind, Terminator, Value};
use smallvec::SmallVec;

use super::intervals::Words;
use super::ranges::{Range, Ranges, kind_of};

/// How deep a condition is taken apart.
const MAX_CONDITION_DEPTH: u32 = 3;
/// How many blocks before the end of a loop are searched for its tests.
const MAX_LOOP_BLOCKS: usize = 24;

/// A condition and its truth.
pub type Guard = (Value, bool);

/// A comparison of words, turned so that the smaller side is on the left.
#[derive(Clone, Copy)]
enum Relation {
    Equal,
    Unequal,
    /// The right side exceeds the left by at least `gap`.
    Below {
        is_signed: bool,
        gap: i64,
    },
}

fn relation(module: &Module, (condition, truth): Guard) -> Option<(Relation, [Value; 2])> {
    use Op::*;
    let &[a, b] = module.values.ids(condition) else { return None };
    if kind_of(module, module.values.ty(a)) != Some(ScalarKind::Int) {
        return None;
    }
    let op = module.values.op(condition);
    let op = if truth { op } else { op.negated_comparison()? };
    let is_signed = matches!(op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual);
    let below = |gap| Relation::Below { is_signed, gap };
    Some(match op {
        IEqual => (Relation::Equal, [a, b]),
        INotEqual => (Relation::Unequal, [a, b]),
        ULessThan | SLessThan => (below(1), [a, b]),
        ULessThanEqual | SLessThanEqual => (below(0), [a, b]),
        UGreaterThan | SGreaterThan => (below(1), [b, a]),
        UGreaterThanEqual | SGreaterThanEqual => (below(0), [b, a]),
        _ => return None,
    })
}

/// What taking an edge tells.
pub fn guard_of(function: &Function, edge: Predecessor) -> Option<Guard> {
    let Terminator::Branch(condition, _) = function[edge.block].terminator else { return None };
    Some((condition, edge.edge == 0))
}

impl Ranges {
    /// The truth of a comparison of words, if their ranges decide it.
    pub fn decide(&self, module: &Module, condition: Value) -> Option<bool> {
        [true, false].into_iter().find(|&truth| self.is_impossible(module, (condition, !truth)))
    }

    fn is_impossible(&self, module: &Module, guard: Guard) -> bool {
        let Some((relation, sides)) = relation(module, guard) else { return false };
        let [left, right] = sides.map(|side| self.words(module, side));
        let are_apart = |is_signed| {
            let [left, right] = [left, right].map(|words| words.read(is_signed));
            left.high < right.low || right.high < left.low
        };
        match relation {
            Relation::Equal => are_apart(false) || are_apart(true),
            Relation::Unequal => left.only().is_some() && left == right,
            Relation::Below { is_signed, gap } => left.read(is_signed).low + gap > right.read(is_signed).high,
        }
    }

    /// Narrows the ranges of the values that a condition compares.
    pub fn learn(&mut self, module: &Module, guard: Guard) {
        self.learn_within(module, guard, MAX_CONDITION_DEPTH);
    }

    fn learn_within(&mut self, module: &Module, (condition, truth): Guard, depth: u32) {
        let parts = module.values.ids(condition);
        match (module.values.op(condition), truth, depth.checked_sub(1)) {
            (Op::LogicalNot, _, Some(depth)) => self.learn_within(module, (parts[0], !truth), depth),
            (Op::LogicalAnd, true, Some(depth)) | (Op::LogicalOr, false, Some(depth)) => {
                for &part in parts {
                    self.learn_within(module, (part, truth), depth);
                }
            }
            _ => self.learn_comparison(module, (condition, truth)),
        }
    }

    fn learn_comparison(&mut self, module: &Module, guard: Guard) {
        let Some((relation, [a, b])) = relation(module, guard) else { return };
        let [left, right] = [a, b].map(|side| self.words(module, side));
        match relation {
            Relation::Equal => self.narrow(module, a, right),
            Relation::Unequal => {
                let Some(excluded) = right.unsigned().only() else { return };
                let Words { low, high } = left.unsigned();
                let rest = Words { low: low + i64::from(low == excluded), high: high - i64::from(high == excluded) };
                self.narrow(module, a, rest);
            }
            Relation::Below { is_signed, gap } => {
                let [left, right] = [left, right].map(|words| words.read(is_signed));
                self.narrow(module, a, Words { high: left.high.min(right.high - gap), ..left });
                self.narrow(module, b, Words { low: right.low.max(left.low + gap), ..right });
            }
        }
    }

    /// An empty interval means that the code never runs, which is not worth knowing.
    fn narrow(&mut self, module: &Module, value: Value, words: Words) {
        if (0..self.words(module, value).width()).contains(&words.width()) {
            self.assume(value, words);
        }
    }
}

/// A parameter of a loop's header, and how the loop changes it.
pub struct Counter {
    pub parameter: Value,
    /// What the back edge passes for it.
    pub next: Value,
    pub initial: Words,
}

/// What holds whenever a back edge is taken.
pub fn guards_of_loop(function: &Function, flow: &Flow, header: Block, back_edge: Predecessor) -> SmallVec<[Guard; 4]> {
    let dominators = std::iter::successors(Some(back_edge.block), |&block| flow.dominators.parent(block));
    let mut guards: SmallVec<_> = guard_of(function, back_edge).into_iter().collect();
    for block in dominators.take_while(|&block| block != header).take(MAX_LOOP_BLOCKS) {
        if let &[only] = flow.cfg.predecessors(block) {
            guards.extend(guard_of(function, only));
        }
    }
    guards
}

impl Ranges {
    /// Guesses a range, and keeps it if one trip through the loop stays inside it.
    pub fn bound_counter(&mut self, module: &Module, counter: &Counter, guards: &[Guard]) -> Words {
        if let Some(counted) = count_to_limit(module, counter, guards) {
            return counted;
        }
        let initial = counter.initial;
        let widest = initial.hull(self.after_trip(module, counter, guards, Words::UNSIGNED));
        let rising = Words { low: initial.low, ..widest };
        let falling = Words { high: initial.high, ..widest };
        for guess in [rising, falling] {
            if guess.contains(initial) && guess.contains(self.after_trip(module, counter, guards, guess)) {
                return guess;
            }
        }
        widest
    }

    fn after_trip(&mut self, module: &Module, counter: &Counter, guards: &[Guard], before: Words) -> Words {
        let mark = self.mark();
        self.assume(counter.parameter, before);
        for &guard in guards {
            self.learn(module, guard);
        }
        if let Range::Words(stepped) = self.evaluate(module, counter.next) {
            self.assume(counter.next, stepped);
        }
        for &guard in guards {
            self.learn(module, guard);
        }
        let after = self.words(module, counter.next);
        self.forget_since(mark);
        after
    }
}

/// LLVM writes a counted loop as `do { i += step; } while (i != limit)`.
fn count_to_limit(module: &Module, counter: &Counter, guards: &[Guard]) -> Option<Words> {
    let start = counter.initial.unsigned().only()?;
    let [stepped, step] = module.values.operands_of(counter.next, Op::IAdd)?;
    let step = module.values.bits(step)? as i64;
    let limit = guards.iter().find_map(|&guard| match relation(module, guard)? {
        (Relation::Unequal, [tested, limit]) if tested == counter.next => module.values.bits(limit),
        _ => None,
    })?;
    let distance = limit as i64 - start;
    let hits_limit = stepped == counter.parameter && step > 0 && distance > 0 && distance % step == 0;
    if hits_limit { Some(Words::new(start, start + distance - step)) } else { None }
}
