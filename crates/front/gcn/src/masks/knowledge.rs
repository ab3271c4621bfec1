//! What is known about booleans at one point of a function. Small expressions are decided by their truth tables.

use relume_ir::analysis::Table;
use relume_ir::{Op, PrivateOp, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::private::{LaneBit, Private};

/// The truth table of each of six unknowns.
const COLUMNS: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];
/// How deeply an expression is taken apart, and how deeply if it has too many unknowns then.
const DEPTHS: [u32; 2] = [6, 2];
/// How many operations one table may be made from.
const MAX_STEPS: u32 = 48;

/// A value that is one of two others.
#[derive(Clone, Copy)]
pub struct Gate {
    pub condition: Value,
    /// For true, and for false.
    pub arms: [Value; 2],
}

pub enum Form {
    Constant(bool),
    /// Another boolean, or with `false` its negation.
    Literal(Value, bool),
    Other,
}

pub struct Knowledge {
    truths: Table<Value, Option<bool>>,
    /// The values in `truths`, oldest first.
    trail: Vec<Value>,
    /// The compound conditions of branches.
    is_condition: Table<Value, bool>,
    pub gates: FxHashMap<Value, Gate>,
}

/// One truth table while it is being made.
struct Expansion<'a> {
    knowledge: &'a Knowledge,
    values: &'a Values,
    unknowns: SmallVec<[Value; 6]>,
    steps: u32,
    opens_conditions: bool,
    is_whole: &'a dyn Fn(Value) -> bool,
    /// Whether it took a condition as an unknown.
    has_skipped: bool,
}

impl Knowledge {
    pub fn new(count: usize) -> Self {
        Self {
            truths: Table::filled(count, None),
            trail: Vec::new(),
            is_condition: Table::filled(count, false),
            gates: FxHashMap::default(),
        }
    }

    pub fn add_condition(&mut self, values: &Values, condition: Value) {
        let condition = values.operands_of(condition, Op::LogicalNot).map_or(condition, |[negated]| negated);
        self.is_condition[condition] = matches!(values.op(condition), Op::LogicalAnd | Op::LogicalOr | Op::Parameter);
    }

    /// Notes that `heir` takes the place of a value that may be a condition.
    pub fn inherit_condition(&mut self, values: &Values, heir: Value, value: Value) {
        if self.is_condition[value] {
            self.add_condition(values, heir);
        }
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for value in self.trail.drain(mark..) {
            self.truths[value] = None;
        }
    }

    pub fn set(&mut self, value: Value, truth: bool) {
        if self.truths.get(value) == Some(&None) {
            self.truths[value] = Some(truth);
            self.trail.push(value);
        }
    }

    /// Learns a condition, and the unknowns in it that it decides.
    pub fn assume(&mut self, values: &Values, condition: Value, truth: bool) {
        let condition = values.resolve(condition);
        if let Some((table, unknowns)) = self.table(values, condition) {
            let possible = if truth { table } else { !table };
            // An unknown is decided if it has the same value in all rows that are still possible.
            for (unknown, column) in unknowns.into_iter().zip(COLUMNS) {
                if possible & column == 0 || possible & !column == 0 {
                    self.set(unknown, possible & column != 0);
                }
            }
        }
        let mut steps = MAX_STEPS;
        self.learn(values, condition, truth, &mut steps);
    }

    /// Keeps what holds for an expression on the expression and its parts, whose own unknowns may stay undecided.
    fn learn(&mut self, values: &Values, value: Value, truth: bool, steps: &mut u32) {
        let value = values.resolve(value);
        self.set(value, truth);
        if *steps == 0 {
            return;
        }
        *steps -= 1;
        match (values.op(value), truth, values.ids(value)) {
            (Op::LogicalNot, _, &[x]) => self.learn(values, x, !truth, steps),
            (Op::LogicalAnd, true, &[x, y]) | (Op::LogicalOr, false, &[x, y]) => {
                self.learn(values, x, truth, steps);
                self.learn(values, y, truth, steps);
            }
            (Op::LogicalAnd | Op::LogicalOr, _, &[x, y]) => match [x, y].map(|part| self.known(values, part)) {
                [Some(other), None] if other != truth => self.learn(values, y, truth, steps),
                [None, Some(other)] if other != truth => self.learn(values, x, truth, steps),
                _ => {}
            },
            (_, false, &[mask, _]) if Private::of(values, value) == Some(Private::AnyLane) => {
                self.learn(values, mask, false, steps)
            }
            // An arm that would give the opposite was not chosen.
            _ => {
                let Some(Gate { condition, arms }) = self.choice(values, value) else { return };
                let Some(excluded) = arms.iter().position(|&arm| self.known(values, arm) == Some(!truth)) else {
                    return;
                };
                self.learn(values, condition, excluded == 1, steps);
                self.learn(values, arms[1 - excluded], truth, steps);
            }
        }
    }

    fn known(&self, values: &Values, value: Value) -> Option<bool> {
        let value = values.resolve(value);
        values.bits(value).map(|bits| bits == 1).or(*self.truths.get(value).unwrap_or(&None))
    }

    /// The two values that a select or a gated parameter chooses between.
    pub fn choice(&self, values: &Values, value: Value) -> Option<Gate> {
        match values.op(value) {
            Op::Parameter => self.gates.get(&value).copied(),
            _ => values.operands_of(value, Op::Select).map(|[condition, x, y]| Gate { condition, arms: [x, y] }),
        }
    }

    pub fn truth(&self, values: &Values, value: Value) -> Option<bool> {
        match self.form(values, value) {
            Form::Constant(truth) => Some(truth),
            _ => None,
        }
    }

    /// The simplest form that a boolean has here.
    pub fn form(&self, values: &Values, value: Value) -> Form {
        if let Some(truth) = self.known(values, value) {
            return Form::Constant(truth);
        }
        // The masks around an `if` cancel whatever its condition is made of, so that is first left whole.
        let mut coarse = Expansion::new(self, values, false);
        match coarse.table(value, DEPTHS[0]).map(|table| Form::of(table, &coarse.unknowns)) {
            Some(form @ Form::Constant(_)) => form,
            Some(form) if !coarse.has_skipped => form,
            coarse => match self.table(values, value).map(|(table, unknowns)| Form::of(table, &unknowns)) {
                Some(Form::Other) | None => coarse.unwrap_or(Form::Other),
                Some(form) => form,
            },
        }
    }

    /// The unknowns of a boolean that can change it. It does not look into the parts that `is_whole` names.
    pub fn essential_parts(
        &self,
        values: &Values,
        value: Value,
        is_whole: &dyn Fn(Value) -> bool,
    ) -> Option<SmallVec<[Value; 6]>> {
        let mut expansion = Expansion { is_whole, ..Expansion::new(self, values, true) };
        let table = expansion.table(value, DEPTHS[0])?;
        let unknowns = expansion.unknowns;
        let matters = |&(position, _): &(usize, Value)| (table ^ table << (1 << position)) & COLUMNS[position] != 0;
        Some(unknowns.into_iter().enumerate().filter(matters).map(|(_, unknown)| unknown).collect())
    }

    fn table(&self, values: &Values, value: Value) -> Option<(u64, SmallVec<[Value; 6]>)> {
        DEPTHS.into_iter().find_map(|depth| {
            let mut expansion = Expansion::new(self, values, true);
            Some((expansion.table(value, depth)?, expansion.unknowns))
        })
    }
}

impl Form {
    fn of(table: u64, unknowns: &[Value]) -> Self {
        let found = unknowns.iter().zip(COLUMNS).find(|&(_, column)| table == column || table == !column);
        match table {
            0 | u64::MAX => Form::Constant(table != 0),
            _ => found.map_or(Form::Other, |(&unknown, column)| Form::Literal(unknown, table == column)),
        }
    }
}

impl<'a> Expansion<'a> {
    fn new(knowledge: &'a Knowledge, values: &'a Values, opens_conditions: bool) -> Self {
        Self {
            knowledge,
            values,
            unknowns: SmallVec::new(),
            steps: MAX_STEPS,
            opens_conditions,
            is_whole: &|_| false,
            has_skipped: false,
        }
    }

    /// The truth table of a boolean, unless it has too many unknowns or takes too many steps.
    fn table(&mut self, value: Value, depth: u32) -> Option<u64> {
        let values = self.values;
        let filled = |truth: bool| Some(0u64.wrapping_sub(truth.into()));
        let value = values.resolve(value);
        if let Some(truth) = self.knowledge.known(values, value) {
            return filled(truth);
        }
        self.steps = self.steps.checked_sub(1)?;
        let Some(depth) = depth.checked_sub(1) else { return self.unknown(value) };
        if (self.is_whole)(value) {
            return self.unknown(value);
        }
        let is_part = depth + 1 < DEPTHS[0] && values.op(value) != Op::LogicalNot;
        if is_part && !self.opens_conditions && self.knowledge.is_condition.get(value) == Some(&true) {
            self.has_skipped = true;
            return self.unknown(value);
        }
        match (values.op(value), Private::of(values, value), values.ids(value)) {
            (Op::LogicalNot, _, &[x]) => Some(!self.table(x, depth)?),
            (Op::LogicalAnd, _, &[x, y]) => Some(self.table(x, depth)? & self.table(y, depth)?),
            (Op::LogicalOr, _, &[x, y]) => Some(self.table(x, depth)? | self.table(y, depth)?),
            (Op::LogicalNotEqual, _, &[x, y]) => Some(self.table(x, depth)? ^ self.table(y, depth)?),
            (_, Some(Private::LaneBit), &[low, high]) => match LaneBit::of(values, [low, high]) {
                LaneBit::Constant(truth) => filled(truth),
                LaneBit::Mask(mask) => self.table(mask, depth),
                LaneBit::Unknown => self.unknown(value),
            },
            (_, Some(Private::AnyLane | Private::WholeQuad), &[mask, ..]) => {
                // Of the other lanes nothing is known, so a lane's own bit decides only if it is set.
                match self.table(mask, depth)? {
                    u64::MAX => filled(true),

                    _ => self.unknown(value),
                }
            }
            _ => match self.knowledge.choice(values, value) {
                Some(Gate { condition, arms }) => {
                    let condition = self.table(condition, depth)?;
                    Some(condition & self.table(arms[0], depth)? | !condition & self.table(arms[1], depth)?)
                }
                None => self.unknown(value),
            },
        }
    }

    /// The column of a value that is not taken apart, if one is left.
    fn unknown(&mut self, value: Value) -> Option<u64> {
        let position = self.unknowns.iter().position(|&known| known == value).unwrap_or(self.unknowns.len());
        let column = *COLUMNS.get(position)?;
        if position == self.unknowns.len() {
            self.unknowns.push(value);
        }
        Some(column)
    }
}
