//! Works out what each lane's address is, as far as that tells whether two lanes of a wave can meet.
//!
//! An address is a number for each lane, which follows from its place in the workgroup, plus multiples of unknown
//! values. An unknown that two accesses share, and that is the same in all lanes, cancels. Each of the others leaves
//! either a range or a remainder of the address known. All arithmetic wraps at 32 bits.

use std::rc::Rc;

use relume_ir::analysis::{Flow, Table};
use relume_ir::eval::evaluate;
use relume_ir::{Block, Function, Module, Op, PrivateOp, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Shape, Wave};

/// How many operations deep a value is worked out.
const MAX_DEPTH: u32 = 24;
/// How many words are worked out in all. Later values count as unknown.
const MAX_WORDS: usize = 1 << 21;
/// How many enclosing blocks are asked for their conditions.
const MAX_GUARDS: usize = 32;
/// How many operations may lie between a counter and its next value.
const MAX_STEP_DEPTH: u32 = 5;
/// The most unknowns of a sum.
const MAX_TERMS: usize = 8;

/// A word for each lane of the workgroup, or one for all.
#[derive(Clone)]
pub struct PerLane(Rc<[u32]>);

impl PerLane {
    fn same(word: u32) -> Self {
        Self(Rc::new([word]))
    }

    pub fn at(&self, index: usize) -> u32 {
        self.0[index.min(self.0.len() - 1)]
    }

    fn combine(&self, other: &Self, op: impl Fn(u32, u32) -> u32) -> Self {
        // Three loops without a branch inside, which run in vector registers.
        Self(match (&*self.0, &*other.0) {
            (own, &[single]) => own.iter().map(|&word| op(word, single)).collect(),
            (&[single], others) => others.iter().map(|&word| op(single, word)).collect(),
            (own, others) => own.iter().zip(others).map(|(&word, &other)| op(word, other)).collect(),
        })
    }

    /// What each lane's word exceeds that of the lane before by, if that is the same for all.
    pub fn stride(&self) -> Option<u32> {
        let stride = self.at(1).wrapping_sub(self.at(0));
        let steps = self.0.iter().zip(&self.0[1..]).map(|(earlier, later)| later.wrapping_sub(*earlier));
        let deviations = steps.fold(0, |bits, step| bits | (step ^ stride));
        if deviations == 0 { Some(stride) } else { None }
    }

    /// The bits that any lane has.
    fn union(&self) -> u32 {
        self.0.iter().fold(0, |bits, word| bits | word)
    }
}

/// A multiple of an unknown number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Term {
    /// The value that decides the number.
    pub symbol: Value,
    pub factor: u32,
    /// How many low bits of the number are zero.
    pub zeros: u32,
    /// Whether the number is the value itself.
    pub is_plain: bool,
}

impl Term {
    /// How many low bits of the term are zero.
    pub fn grain(self) -> u32 {
        (self.zeros + self.factor.trailing_zeros()).min(u32::BITS)
    }
}

#[derive(Clone)]
pub struct Sum {
    pub known: PerLane,
    pub terms: SmallVec<[Term; 2]>,
}

impl Sum {
    pub fn constant(word: u32) -> Self {
        Self { known: PerLane::same(word), terms: SmallVec::new() }
    }

    fn unknown(symbol: Value, zeros: u32, is_plain: bool) -> Self {
        Self { terms: smallvec::smallvec![Term { symbol, factor: 1, zeros, is_plain }], ..Self::constant(0) }
    }

    /// `self + factor * other`
    pub fn plus(&self, other: &Self, factor: u32) -> Self {
        let known = self.known.combine(&other.known, |own, added| own.wrapping_add(added.wrapping_mul(factor)));
        let mut terms = self.terms.clone();
        for &term in &other.terms {
            let added = term.factor.wrapping_mul(factor);
            match terms.iter_mut().find(|own| own.symbol == term.symbol) {
                Some(own) => own.factor = own.factor.wrapping_add(added),
                None => terms.push(Term { factor: added, ..term }),
            }
        }
        terms.retain(|term| term.factor != 0);
        Self { known, terms }
    }

    fn as_constant(&self) -> Option<u32> {
        if self.terms.is_empty() && self.known.0.len() == 1 { Some(self.known.at(0)) } else { None }
    }

    /// How many low bits are zero in all lanes.
    pub fn zeros(&self) -> u32 {
        self.terms.iter().map(|term| term.grain()).fold(self.known.union().trailing_zeros(), u32::min)
    }
}

/// What the conditions around an access say.
pub struct Guards {
    /// For each wave, the lanes that may make the access.
    pub active: Vec<u64>,
    /// The largest number that some values can be there.
    bounds: Vec<(Value, u32)>,
}

pub struct Evaluator<'a> {
    module: &'a Module,
    function: &'a Function,
    flow: &'a Flow,
    shape: Shape,
    pub homes: Table<Value, Block>,
    sums: FxHashMap<Value, Sum>,
    words_left: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(module: &'a Module, function: &'a Function, flow: &'a Flow, shape: Shape) -> Self {
        let mut homes = Table::filled(module.values.count(), Block::ENTRY);
        for &block in flow.cfg.order() {
            for value in function[block].definitions() {
                homes[value] = block;
            }
        }
        Self { module, function, flow, shape, homes, sums: FxHashMap::default(), words_left: MAX_WORDS }
    }

    pub fn sum(&mut self, value: Value) -> Sum {
        self.sum_within(value, MAX_DEPTH)
    }

    fn sum_within(&mut self, value: Value, depth: u32) -> Sum {
        let value = self.module.values.uncast(value);
        if let Some(word) = self.module.values.bits(value).and_then(|bits| u32::try_from(bits).ok()) {
            return Sum::constant(word);
        }
        if let Some(sum) = self.sums.get(&value) {
            return sum.clone();
        }
        let is_word = matches!(self.module.values.ty(value), Type::U32 | Type::I32 | Type::BOOL);
        let derived = if is_word && depth > 0 && self.words_left > 0 { self.derive(value, depth - 1) } else { None };
        let sum = derived.filter(|sum| sum.terms.len() <= MAX_TERMS).unwrap_or_else(|| Sum::unknown(value, 0, true));
        self.words_left = self.words_left.saturating_sub(sum.known.0.len());
        self.sums.insert(value, sum.clone());
        sum
    }

    fn derive(&mut self, value: Value, depth: u32) -> Option<Sum> {
        let values = &self.module.values;
        if let Some(wave) = Wave::of(values, value) {
            let axis = values.literals(value).get(1).copied().unwrap_or(0);
            let places = (0..self.shape.invocations()).map(|index| self.shape.place(wave, axis, index));
            return Some(Sum { known: PerLane(places.collect::<Option<_>>()?), terms: SmallVec::new() });
        }
        let op = values.op(value);
        if op == Op::Parameter {
            return self.counter(value, depth);
        }
        if op.signature().is_none() && !matches!(op, Op::Select | Op::BitFieldUExtract | Op::BitFieldSExtract) {
            return None;
        }
        let operands: SmallVec<[Sum; 3]> = values.ids(value).iter().map(|&id| self.sum_within(id, depth)).collect();
        if operands.iter().all(|operand| operand.terms.is_empty()) {
            return self.compute(value, &operands);
        }
        let zero = Sum::constant(0);
        match (op, &operands[..]) {
            (Op::IAdd, [left, right]) => Some(left.plus(right, 1)),
            (Op::ISub, [left, right]) => Some(left.plus(right, u32::MAX)),
            (Op::ShiftLeftLogical, [number, count]) => Some(zero.plus(number, 1u32.checked_shl(count.as_constant()?)?)),
            (Op::IMul, [left, right]) => Some(match right.as_constant() {
                Some(factor) => zero.plus(left, factor),
                None => Sum::unknown(value, left.zeros() + right.zeros(), true),
            }),
            (Op::BitwiseOr, [left, right]) if lies_below(left, right) || lies_below(right, left) => {
                Some(left.plus(right, 1))
            }
            // Cutting off high bits takes away a multiple of their weight.
            (Op::BitwiseAnd, [number, mask]) => {
                let mask = mask.as_constant()?;
                let is_placed = number.known.0.len() > 1 && mask.trailing_ones() == mask.count_ones();
                if is_placed {
                    return Some(number.plus(&Sum::unknown(value, mask.count_ones(), false), 1));
                }
                Some(Sum::unknown(value, number.zeros().max(mask.trailing_zeros()), true))
            }
            _ => None,
        }
    }

    /// An operation on numbers that are known in each lane.
    fn compute(&self, value: Value, operands: &[Sum]) -> Option<Sum> {
        let Module { values, types, .. } = self.module;
        let scalar = |value| types.shape(values.ty(value)).map(|shape| shape.scalar);
        let result = scalar(value)?;
        let kinds: SmallVec<[_; 3]> = values.ids(value).iter().map(|&id| scalar(id)).collect::<Option<_>>()?;
        let in_lane = |index: usize| {
            let word = |slot: usize| operands[slot].known.at(index);
            if values.op(value) == Op::Select {
                return Some(if word(0) == 1 { word(1) } else { word(2) });
            }
            let words: SmallVec<[_; 4]> = (0..kinds.len()).map(|slot| (kinds[slot], word(slot).into())).collect();
            Some(evaluate(values.op(value), result, &words)?.bits()? as u32)
        };
        let count = operands.iter().map(|operand| operand.known.0.len()).max()?;
        Some(Sum { known: PerLane((0..count).map(in_lane).collect::<Option<_>>()?), terms: SmallVec::new() })
    }

    /// What a parameter of a loop holds in the first trip, and in each later one.
    fn start_and_next(&self, parameter: Value) -> Option<[Value; 2]> {
        let header = self.homes[parameter];
        let slot = self.function[header].parameters.iter().position(|&own| own == parameter)?;
        let [entry, latch] = *self.flow.cfg.predecessors(header) else { return None };
        if self.flow.cfg.is_retreating(entry.block, header) || !self.flow.cfg.is_retreating(latch.block, header) {
            return None;
        }
        Some([entry, latch].map(|from| from.edge(self.function).arguments[slot]))
    }

    /// The bits of all constants that lead from a counter to a value, if nothing else does.
    fn steps(&self, counter: Value, value: Value, depth: u32) -> Option<u32> {
        let values = &self.module.values;
        if value == counter {
            return Some(0);
        }
        let depth = depth.checked_sub(1)?;
        match (values.op(value), values.ids(value)) {
            (Op::IAdd, &[earlier, step]) => Some(values.bits(step)? as u32 | self.steps(counter, earlier, depth)?),
            (Op::Select, &[_, first, second]) => {
                Some(self.steps(counter, first, depth)? | self.steps(counter, second, depth)?)
            }
            (Op::Parameter, _) => {
                let block = self.homes[value];
                let slot = self.function[block].parameters.iter().position(|&own| own == value)?;
                let [first, second] = *self.flow.cfg.predecessors(block) else { return None };
                let [first, second] = [first, second].map(|from| from.edge(self.function).arguments[slot]);
                Some(self.steps(counter, first, depth)? | self.steps(counter, second, depth)?)
            }
            _ => None,
        }
    }

    fn counter(&mut self, parameter: Value, depth: u32) -> Option<Sum> {
        let [start, next] = self.start_and_next(parameter)?;
        let step_zeros = self.steps(parameter, next, MAX_STEP_DEPTH)?.trailing_zeros();
        let start = self.sum_within(start, depth);
        if let Some(start) = start.as_constant() {
            return Some(Sum::unknown(parameter, step_zeros.min(start.trailing_zeros()), true));
        }
        Some(start.plus(&Sum::unknown(parameter, step_zeros, false), 1))
    }

    /// What holds for the lanes that reach a block with a true `condition`.
    pub fn guards(&mut self, block: Block, condition: Option<Value>) -> Guards {
        let Self { flow, function, shape, .. } = *self;
        let lanes_from = |start: u32| u64::MAX >> (u64::BITS - shape.lanes.min(shape.invocations() - start));
        let active = (0..shape.invocations()).step_by(shape.lanes as usize).map(lanes_from).collect();
        let mut guards = Guards { active, bounds: Vec::new() };
        if let Some(condition) = condition {
            self.assume(&mut guards, condition, true, MAX_DEPTH);
        }
        for block in std::iter::successors(Some(block), |&block| flow.dominators.parent(block)).take(MAX_GUARDS) {
            if let [only] = flow.cfg.predecessors(block)
                && let Terminator::Branch(condition, _) = function[only.block].terminator
            {
                self.assume(&mut guards, condition, only.edge == 0, MAX_DEPTH);
            }
        }
        guards
    }

    fn assume(&mut self, guards: &mut Guards, condition: Value, truth: bool, depth: u32) {
        let votes = self.sum(condition);
        if votes.terms.is_empty() {
            let lanes = self.shape.lanes as usize;
            for index in (0..self.shape.invocations() as usize).filter(|&index| (votes.known.at(index) == 1) != truth) {
                guards.active[index / lanes] &= !(1 << (index % lanes));
            }
            return;
        }
        let values = &self.module.values;
        match (values.op(condition), truth, values.ids(condition)) {
            _ if depth == 0 => {}
            (Op::LogicalNot, _, &[opposite]) => self.assume(guards, opposite, !truth, depth - 1),
            (Op::LogicalAnd, true, parts) | (Op::LogicalOr, false, parts) => {
                for &part in parts {
                    self.assume(guards, part, truth, depth / 2);
                }
            }
            (op, _, &[left, right]) => guards.bounds.extend(self.bound_by(op, truth, left, right)),
            _ => {}
        }
    }

    /// The value that a comparison with a constant bounds from above, and its largest number.
    fn bound_by(&self, op: Op, truth: bool, left: Value, right: Value) -> Option<(Value, u32)> {
        use Op::*;
        let (is_less, is_strict) = match op {
            ULessThan | SLessThan => (true, true),
            ULessThanEqual | SLessThanEqual => (true, false),
            UGreaterThan | SGreaterThan => (false, true),
            UGreaterThanEqual | SGreaterThanEqual => (false, false),
            _ => return None,
        };
        let (smaller, larger) = if is_less == truth { (left, right) } else { (right, left) };
        let limit = u32::try_from(self.module.values.bits(larger)? as i32).ok()?;
        let is_signed = matches!(op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual);
        if is_signed && !self.counts_up_from_zero_or_more(smaller) {
            return None;
        }
        Some((self.module.values.uncast(smaller), limit.checked_sub(u32::from(is_strict == truth))?))
    }

    fn counts_up_from_zero_or_more(&self, value: Value) -> bool {
        let Some([start, next]) = self.start_and_next(value) else { return false };
        let is_small = |number: u64| number < 1 << 16;
        self.module.values.bits(start).is_some_and(is_small)
            && self.steps(value, next, MAX_STEP_DEPTH).is_some_and(|steps| is_small(steps.into()))
    }

    /// The largest that the number of a term can be under some guards.
    pub fn bound(&self, term: Term, guards: &Guards) -> Option<u32> {
        if !term.is_plain {
            return None;
        }
        let values = &self.module.values;
        let last = values.ids(term.symbol).last().and_then(|&operand| values.bits(operand)).map(|bits| bits as u32);
        let own = match (values.op(term.symbol), last) {
            (Op::BitwiseAnd | Op::UMin | Op::UMod, Some(limit)) => Some(limit),
            (Op::ShiftRightLogical, Some(count)) => u32::MAX.checked_shr(count),
            (Op::BitFieldUExtract, Some(width)) => 1u32.checked_shl(width).map(|count| count - 1),
            _ => None,
        };
        let guarded = guards.bounds.iter().filter(|&&(value, _)| value == term.symbol).map(|&(_, bound)| bound);
        guarded.chain(own).min()
    }
}

/// Whether all bits of `low` are known, and lie where `high` has zeros.
fn lies_below(low: &Sum, high: &Sum) -> bool {
    low.terms.is_empty() && low.known.union().unbounded_shr(high.zeros()) == 0
}
