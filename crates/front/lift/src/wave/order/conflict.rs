//! Decides whether two different lanes of a wave may touch the same bytes by two accesses, one of which writes.

use relume_ir::analysis::Table;
use relume_ir::{Block, Function, Module, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Access, Coordinate, Effect};
use crate::wave::Shape;
use crate::wave::address::{Evaluator, Guards, Sum, Term};
use crate::wave::layout::Layout;

/// How many pairs of lanes are compared in all. After that, accesses that share a space conflict.
const MAX_STEPS: usize = 1 << 24;
/// What asking about two accesses counts as.
const STEPS_PER_QUESTION: usize = 4;

pub struct Conflicts<'a> {
    layout: &'a Layout,
    shape: Shape,
    accesses: &'a [Access],
    evaluator: Evaluator<'a>,
    is_uniform: &'a dyn Fn(Value, Block) -> bool,
    may_overlap: &'a mut dyn FnMut(usize, usize) -> bool,
    /// Only asked about atomics, and empty if there are none.
    is_used: Table<Value, bool>,
    /// The accesses that were worked out.
    worked_out: Vec<Option<WorkedOut>>,
    answers: FxHashMap<(usize, usize, bool), bool>,
    steps_left: usize,
}

struct WorkedOut {
    guards: Guards,
    places: SmallVec<[Place; 1]>,
}

/// The units that an access covers along one coordinate: from `slack` before its sum to `extent` behind it.
struct Place {
    sum: Sum,
    /// That of the known part of the sum.
    stride: Option<u32>,
    slack: u32,
    extent: u32,
}

/// Two lanes may meet if `(first - second + shift) & mask` is less than `width`, for the known parts of their sums.
#[derive(Clone, Copy, PartialEq)]
struct Test {
    coordinate: usize,
    shift: u32,
    mask: u32,
    width: u32,
}

impl Test {
    fn passes(self, difference: u32) -> bool {
        difference.wrapping_add(self.shift) & self.mask < self.width
    }
}

impl<'a> Conflicts<'a> {
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        layout: &'a Layout,
        shape: Shape,
        accesses: &'a [Access],
        is_uniform: &'a dyn Fn(Value, Block) -> bool,
        may_overlap: &'a mut dyn FnMut(usize, usize) -> bool,
    ) -> Self {
        let has_atomics = accesses.iter().any(|access| matches!(access.effect, Effect::Combine(_)));
        let is_used = if has_atomics { used_values(module, function) } else { Table::default() };
        Self {
            layout,
            shape,
            accesses,
            evaluator: Evaluator::new(module, function, &layout.flow, shape),
            is_uniform,
            may_overlap,
            is_used,
            worked_out: accesses.iter().map(|_| None).collect(),
            answers: FxHashMap::default(),
            steps_left: MAX_STEPS,
        }
    }

    /// The block of an access.
    pub fn home(&self, access: usize) -> Block {
        self.evaluator.homes[self.accesses[access].op]
    }

    /// Counts a step, and tells whether there was none left.
    pub fn is_exhausted(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left == 0
    }

    /// `is_repeated` says that a loop may have gone round between the two.
    pub fn between(&mut self, earlier: usize, later: usize, is_repeated: bool) -> bool {
        let [first, second] = [earlier, later].map(|index| &self.accesses[index]);
        let is_one_instruction = first.instruction == second.instruction && !is_repeated;
        if first.memory != second.memory || is_one_instruction || self.commute(first, second) {
            return false;
        }
        if first.space != second.space {
            return (self.may_overlap)(first.space, second.space);
        }
        if self.steps_left == 0 {
            return true;
        }
        if let Some(&answer) = self.answers.get(&(earlier, later, is_repeated)) {
            return answer;
        }
        self.work_out(earlier);
        self.work_out(later);
        let answer = self.lanes_meet(earlier, later, is_repeated);
        self.answers.insert((earlier, later, is_repeated), answer);
        answer
    }

    fn commute(&self, first: &Access, second: &Access) -> bool {
        match first.effect {
            _ if first.effect != second.effect => false,
            Effect::Read => true,
            Effect::Write => false,
            Effect::Combine(_) => !self.is_used[first.op] && !self.is_used[second.op],
        }
    }

    fn work_out(&mut self, index: usize) {
        if self.worked_out[index].is_some() {
            return;
        }
        let access = &self.accesses[index];
        let guards = self.evaluator.guards(self.home(index), access.condition);
        let places = access.coordinates.iter().map(|coordinate| self.place(coordinate)).collect();
        self.worked_out[index] = Some(WorkedOut { guards, places });
        self.steps_left = self.steps_left.saturating_sub(self.shape.invocations() as usize);
    }

    fn place(&mut self, coordinate: &Coordinate) -> Place {
        let mut sum = Sum::constant(coordinate.offset);
        for &(part, factor) in &coordinate.parts {
            sum = sum.plus(&self.evaluator.sum(part), factor);
        }
        let is_aligned = sum.zeros() >= coordinate.alignment.trailing_zeros();
        let slack = if is_aligned { 0 } else { coordinate.alignment - 1 };
        Place { stride: sum.known.stride(), sum, slack, extent: coordinate.extent }
    }

    fn lanes_meet(&mut self, earlier: usize, later: usize, is_repeated: bool) -> bool {
        let (Some(first), Some(second)) = (&self.worked_out[earlier], &self.worked_out[later]) else { return true };
        let homes = [self.home(earlier), self.home(later)];
        let cancels = |term: &Term| {
            let is_in_loop = self.layout.loops.depth(self.evaluator.homes[term.symbol]) > 0;
            !(is_repeated && is_in_loop) && homes.iter().all(|&home| (self.is_uniform)(term.symbol, home))
        };
        let mut tests = SmallVec::<[Test; 2]>::new();
        if first.places.len() == second.places.len() {
            for coordinate in 0..first.places.len() {
                tests.extend(self.tests(coordinate, [first, second], &cancels));
            }
        }
        // The test of the ranges is often that of the remainders again.
        tests.dedup();
        let (meet, steps) = match any_distance_passes(self.shape, [first, second], &tests) {
            Some(meet) => (meet, self.shape.lanes as usize),
            None => any_lanes_pass(self.shape, [first, second], &tests),
        };
        self.steps_left = self.steps_left.saturating_sub(steps + STEPS_PER_QUESTION);
        meet
    }

    /// One test knows only the remainders of the unknown terms. The other knows the ranges of those that have any.
    fn tests(&self, coordinate: usize, accesses: [&WorkedOut; 2], cancels: &dyn Fn(&Term) -> bool) -> [Test; 2] {
        /// A range that is wider tells nothing.
        const MAX_SPREAD: i64 = 1 << 24;
        let [first, second] = accesses.map(|access| &access.places[coordinate]);
        let mut grains = [u32::BITS; 2];
        let mut lowest = 0;
        let mut highest = 0;
        for (own, other, guards, sign) in
            [(first, second, &accesses[0].guards, 1), (second, first, &accesses[1].guards, -1)]
        {
            for &term in own.sum.terms.iter().filter(|&term| !(other.sum.terms.contains(term) && cancels(term))) {
                grains[0] = grains[0].min(term.grain());
                let factor = sign * i64::from(term.factor as i32);
                let reach = self.evaluator.bound(term, guards).map(|bound| factor * i64::from(bound));
                match reach {
                    Some(reach @ 0..MAX_SPREAD) => highest += reach,
                    Some(reach) if (-MAX_SPREAD..0).contains(&reach) => lowest += reach,
                    _ => grains[1] = grains[1].min(term.grain()),
                }
            }
        }
        let below = first.extent + second.slack - 1;
        let width = below + second.extent + first.slack;
        let test = |grain: u32, shift: i64, spread: i64| Test {
            coordinate,
            shift: below.wrapping_add(shift as u32),
            mask: u32::MAX.unbounded_shr(u32::BITS - grain),
            width: width + spread as u32,
        };
        [test(grains[0], 0, 0), test(grains[1], highest, highest - lowest)]
    }
}

fn used_values(module: &Module, function: &Function) -> Table<Value, bool> {
    let mut is_used = Table::filled(module.values.count(), false);
    let operands = function.insts().flat_map(|inst| module.values.ids(inst).iter().copied());
    for value in operands.chain(function.blocks.values().flat_map(|block| block.terminator.uses())) {
        is_used[value] = true;
    }
    is_used
}

/// What [`any_lanes_pass`] would say, if both accesses have the same strides. Only the distance of two lanes counts then.
fn any_distance_passes(shape: Shape, [first, second]: [&WorkedOut; 2], tests: &[Test]) -> Option<bool> {
    // Bit n says that the first lane may lie n above the second, and in the other word that it may lie n below.
    let mut distances = [!1u64; 2];
    for test in tests {
        let [one, other] = [first, second].map(|access| &access.places[test.coordinate]);
        let stride = one.stride?;
        if other.stride != Some(stride) {
            return None;
        }
        let start = one.sum.known.at(0).wrapping_sub(other.sum.known.at(0));
        // No distance changes the bits below the stride, which keep the members of a struct apart.
        let low_bits = !u32::MAX.unbounded_shl(stride.trailing_zeros());
        if !(Test { mask: test.mask & low_bits, ..*test }).passes(start) {
            return Some(false);
        }
        for (possible, step) in distances.iter_mut().zip([stride, stride.wrapping_neg()]) {
            let mut passing = 0;
            for distance in 1..shape.lanes {
                passing |= u64::from(test.passes(start.wrapping_add(distance.wrapping_mul(step)))) << distance;
            }
            *possible &= passing;
        }
    }
    let [above, below] = distances;
    if above | below == 0 {
        return Some(false);
    }
    let lies_above = |high: u64, low: u64, distances: u64| {
        (1..shape.lanes).any(|distance| distances >> distance & 1 == 1 && high >> distance & low != 0)
    };
    let mut waves = first.guards.active.iter().zip(&second.guards.active);
    Some(waves.any(|(&ones, &others)| lies_above(ones, others, above) || lies_above(others, ones, below)))
}

/// Whether two different lanes of one wave, each active in its access, pass all tests. It also counts its steps.
fn any_lanes_pass(shape: Shape, [first, second]: [&WorkedOut; 2], tests: &[Test]) -> (bool, usize) {
    let lanes = shape.lanes as usize;
    let mut steps = 0;
    let mut checked: Option<(Vec<u32>, [u64; 2])> = None;
    for (wave, (&ones, &others)) in first.guards.active.iter().zip(&second.guards.active).enumerate() {
        // For each test, the numbers of the first access and then of the second, from that of the first lane on.
        let mut numbers = Vec::with_capacity(2 * lanes * tests.len());
        for test in tests {
            let sums = [first, second].map(|access| &access.places[test.coordinate].sum.known);
            let origin = sums[0].at(wave * lanes);
            for sum in sums {
                numbers.extend((0..lanes).map(|lane| sum.at(wave * lanes + lane).wrapping_sub(origin)));
            }
        }
        steps += numbers.len();
        // Most waves differ from the one before only by where they start.
        if checked.as_ref().is_some_and(|(known, active)| *known == numbers && *active == [ones, others]) {
            continue;
        }
        for one in (0..lanes).filter(|one| ones >> one & 1 == 1) {
            let mut candidates = others & !(1 << one);
            for (test, numbers) in tests.iter().zip(numbers.chunks(2 * lanes)) {
                if candidates != 0 {
                    candidates &= passing_lanes(test, one, numbers[one], &numbers[lanes..]);
                    steps += lanes;
                }
            }
            if candidates != 0 {
                return (true, steps);
            }
        }
        checked = Some((numbers, [ones, others]));
    }
    (false, steps)
}

/// The lanes besides `own_lane` whose numbers pass a test against its own.
fn passing_lanes(test: &Test, own_lane: usize, own: u32, others: &[u32]) -> u64 {
    let passes = |other: u32| test.passes(own.wrapping_sub(other));
    // Mostly there is none, and counting runs in vector registers.
    let count: u32 = others.iter().map(|&other| u32::from(passes(other))).sum();
    if count == u32::from(passes(others[own_lane])) {
        return 0;
    }
    let mut passing = 0;
    for (lane, &other) in others.iter().enumerate() {
        passing |= u64::from(passes(other)) << lane;
    }
    passing & !(1 << own_lane)
}
