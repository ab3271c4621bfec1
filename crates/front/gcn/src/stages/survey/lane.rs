//! Follows one lane through a function, and works out the [`Reach`] of every word. A branch whose condition is known in
//! the lane goes one way only.

use relume_ir::analysis::Table;
use relume_ir::eval::{Evaluated, evaluate};
use relume_ir::spirv::BuiltIn;
use relume_ir::{Block, Module, Op, PrivateOp, Terminator, Type, Value, Values};
use smallvec::SmallVec;

use super::paths::{Facts, Paths};
use crate::link::{Link, Ring};
use crate::private::Private;
use crate::stages::reach::Reach;

/// How often the loops may correct what is known. Then nothing is known of a word that they change again.
const MAX_SWEEPS: usize = 16;
/// How many choices deep the facts of a place are applied to a word.
const MAX_CHOICES: u32 = 3;

pub struct Lane<'a> {
    module: &'a Module,
    paths: &'a Paths<'a>,
    /// Its control point, in a hull shader.
    point: Option<u32>,
    reaches: Table<Value, Option<Reach>>,
    is_reached: Table<Block, bool>,
}

impl<'a> Lane<'a> {
    pub fn follow(module: &'a Module, paths: &'a Paths, point: Option<u32>) -> Self {
        let reaches = Table::filled(module.values.count(), None);
        let is_reached = Table::filled(paths.function.blocks.len(), false);
        let mut lane = Self { module, paths, point, reaches, is_reached };
        lane.is_reached[Block::ENTRY] = true;
        let is_settled = (0..MAX_SWEEPS).any(|_| !lane.sweep());
        if !is_settled {
            lane.give_up_on_loops();
            lane.sweep();
        }
        lane
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.is_reached[block]
    }

    pub fn reach(&self, value: Value) -> Reach {
        match self.module.values.bits(value).map(u32::try_from) {
            Some(Ok(word)) => Reach::exactly(word),
            _ => self.reaches[value].unwrap_or(Reach::UNKNOWN),
        }
    }

    /// The same where some facts hold, which may rule out the old value that a register keeps in idle lanes.
    pub fn reach_given(&self, value: Value, facts: &Facts) -> Reach {
        self.reach_within(value, facts, MAX_CHOICES)
    }

    fn reach_within(&self, value: Value, facts: &Facts, depth: u32) -> Reach {
        let values = &self.module.values;
        let plain = self.reach(value);
        if depth == 0 || facts.is_empty() || values.ty(value) == Type::F32 || values.is_constant(value) {
            return plain;
        }
        if let Some([condition, if_true, if_false]) = values.operands_of(value, Op::Select) {
            return match self.paths.truth(condition, facts) {
                Some(truth) => self.reach_within(if truth { if_true } else { if_false }, facts, depth - 1),
                None => plain,
            };
        }
        let Some(sources) = self.paths.sources(value, facts) else { return plain };
        let taken =
            sources.into_iter().filter(|(edge, _)| self.taken_edges(edge.block).contains(&(edge.edge as usize)));
        let passed = taken.map(|(edge, argument)| {
            let mut facts = facts.clone();
            facts.extend(self.paths.on_edge(edge.block, edge.edge as usize));
            self.reach_within(argument, &facts, depth - 1)
        });
        passed.reduce(Reach::join).unwrap_or(plain)
    }

    /// The edges by which the lane may leave a block.
    fn taken_edges(&self, block: Block) -> std::ops::Range<usize> {
        let terminator = &self.paths.function[block].terminator;
        match *terminator {
            _ if !self.is_reached[block] => 0..0,
            Terminator::Branch(condition, _) if let Some(truth) = self.reach(condition).known() => {
                if truth == 0 {
                    1..2
                } else {
                    0..1
                }
            }
            _ => 0..terminator.edges().len(),
        }
    }

    fn give_up_on_loops(&mut self) {
        let function = self.paths.function;
        let cfg = &self.paths.flow.cfg;
        for &block in cfg.order().iter().filter(|&&block| cfg.is_loop_header(block)) {
            self.is_reached[block] = true;
            for &parameter in &function[block].parameters {
                self.reaches[parameter] = Some(Reach::UNKNOWN.derived_from(self.reach(parameter)));
            }
        }
    }

    /// Tells whether an edge has brought something new to a block that lies behind.
    fn sweep(&mut self) -> bool {
        let paths = self.paths;
        let function = paths.function;
        let cfg = &paths.flow.cfg;
        let mut has_changed = false;
        for &block in cfg.order() {
            if !self.is_reached[block] {
                continue;
            }
            for &inst in &function[block].insts {
                self.reaches[inst] = Some(self.result(inst, paths.in_block(block)));
            }
            for index in self.taken_edges(block) {
                let edge = &function[block].terminator.edges()[index];
                let facts = paths.on_edge(block, index);
                let is_retreating = cfg.is_retreating(block, edge.target);
                has_changed |= is_retreating && !self.is_reached[edge.target];
                self.is_reached[edge.target] = true;
                for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
                    let passed = self.reach_given(argument, &facts);
                    let met = match self.reaches[parameter] {
                        None => passed,
                        Some(known) if is_retreating => known.widen(passed),
                        Some(known) => known.join(passed),
                    };
                    has_changed |= is_retreating && self.reaches[parameter] != Some(met);
                    self.reaches[parameter] = Some(met);
                }
            }
        }
        has_changed
    }

    fn result(&self, inst: Value, facts: &Facts) -> Reach {
        let values = &self.module.values;
        let op = values.op(inst);
        if op.is_private() {
            return self.private_result(inst);
        }
        if let Some(high) = self.high_half(inst, facts) {
            return high;
        }
        if let Some(high) = only_high_word(values, inst) {
            return Reach::UNKNOWN.derived_from(self.reach_given(high, facts));
        }
        let operands: SmallVec<[Reach; 4]> = values.ids(inst).iter().map(|&id| self.reach_given(id, facts)).collect();
        let is_word =
            |value| self.module.types.shape(values.ty(value)).is_some_and(|it| it.lanes == 1 && it.scalar.bits <= 32);
        let mut followed = None;
        if is_word(inst) && values.ids(inst).iter().all(|&id| is_word(id)) {
            followed = match (op, &operands[..]) {
                (Op::Bitcast | Op::CopyObject, &[source]) => Some(source),
                (Op::Select, _) => Some(self.choice(values.ids(inst), facts)),
                _ if operands.iter().all(|operand| operand.is_exact()) => self.computed(inst, &operands),
                _ => estimate(op, &operands),
            };
        }
        followed.unwrap_or_else(|| operands.into_iter().fold(Reach::UNKNOWN, Reach::derived_from))
    }

    /// The upper word of a product of known words, by which a compiler divides the number of a control point.
    fn high_half(&self, inst: Value, facts: &Facts) -> Option<Reach> {
        let values = &self.module.values;
        let (Op::CompositeExtract, &[product], [1]) = (values.op(inst), values.ids(inst), values.literals(inst)) else {
            return None;
        };
        let widen = match values.op(product) {
            Op::UMulExtended => |word: u32| u64::from(word),
            Op::SMulExtended => |word: u32| word as i32 as u64,
            _ => return None,
        };
        let [left, right] = [0, 1].map(|index| self.reach_given(values.ids(product)[index], facts));
        if !left.is_exact() || !right.is_exact() {
            return None;
        }
        let high = [0, 1].map(|patch| (widen(left.at[patch]).wrapping_mul(widen(right.at[patch])) >> 32) as u32);
        Some(Reach::by_patch(high).with_marks_of(left).with_marks_of(right))
    }

    fn choice(&self, ids: &[Value], facts: &Facts) -> Reach {
        let arm = |truth: bool| {
            let facts = self.paths.assuming(facts, ids[0], truth);
            self.reach_given(ids[if truth { 1 } else { 2 }], &facts)
        };
        match self.reach(ids[0]).known().map(|word| word == 1).or(self.paths.truth(ids[0], facts)) {
            Some(truth) => arm(truth),
            None => arm(true).join(arm(false)),
        }
    }

    fn private_result(&self, inst: Value) -> Reach {
        let values = &self.module.values;
        let literals = values.literals(inst);
        match (Link::of(values, inst), Private::of(values, inst), self.point) {
            (Some(Link::RingStart), ..) => Reach::exactly(0).marked(Ring::ALL[literals[1] as usize]),
            (Some(Link::InputVertex), ..) => Reach::exactly(literals[1]).marked(Ring::Vertices),
            (Some(Link::PatchInGroup), ..) => Reach::by_patch([0, 1]),
            (_, Some(Private::BuiltIn), Some(point)) if literals[1] == BuiltIn::InvocationId as u32 => {
                Reach::exactly(point)
            }
            (_, Some(Private::ReadLane | Private::FirstLane | Private::Swizzle), _) => {
                Reach::UNKNOWN.derived_from(self.reach(values.ids(inst)[0]))
            }
            (_, Some(Private::UserData | Private::ScalarLoad | Private::ScalarBufferLoad), _) => Reach::SUPPLIED,
            _ => Reach::UNKNOWN,
        }
    }

    /// An operation on words that are all known.
    fn computed(&self, inst: Value, operands: &[Reach]) -> Option<Reach> {
        let Module { values, types, .. } = self.module;
        let scalar = |value| types.shape(values.ty(value)).map(|shape| shape.scalar);
        let in_patch = |patch: usize| {
            let typed = |(&id, operand): (&Value, &Reach)| Some((scalar(id)?, operand.at[patch].into()));
            let words: Option<SmallVec<[_; 4]>> = values.ids(inst).iter().zip(operands).map(typed).collect();
            match evaluate(values.op(inst), scalar(inst)?, &words?)? {
                Evaluated::Exact(bits) => Some(bits as u32),
                _ => None,
            }
        };
        let result = Reach::by_patch([in_patch(0)?, in_patch(1)?]);
        Some(operands.iter().copied().fold(result, Reach::with_marks_of))
    }
}

/// The high word of a pair that is shifted so far to the right that its low word is gone. LLVM puts any register there.
fn only_high_word(values: &Values, inst: Value) -> Option<Value> {
    let (Op::ShiftRightArithmetic | Op::ShiftRightLogical, &[pair, count]) = (values.op(inst), values.ids(inst)) else {
        return None;
    };
    let casts = std::iter::successors(Some(pair), |&cast| values.operands_of(cast, Op::Bitcast).map(|[source]| source));
    let [_, high] = values.operands_of(casts.last()?, Op::CompositeConstruct)?;
    if values.ty(high) == Type::U32 && values.bits(count)? >= 32 { Some(high) } else { None }
}

/// An operation on words of which some are not known.
fn estimate(op: Op, operands: &[Reach]) -> Option<Reach> {
    let first = *operands.first()?;
    match op {
        Op::SNegate => return Some(first.times(u32::MAX)),
        Op::Not => return Some(first.flipped(u32::MAX)),
        _ => {}
    }
    let second = *operands.get(1)?;
    // Of the two operands of an operation that commutes, the one that is not known and the other.
    let (varying, fixed) = if first.is_exact() { (second, first) } else { (first, second) };
    let bounded = |largest: u32| Reach::up_to(largest, 1).derived_from(first).derived_from(second);
    Some(match op {
        Op::IAdd => first.plus(second),
        Op::ISub => first.plus(second.times(u32::MAX)),
        // The number of the patch times a stride that is not known.
        Op::IMul if fixed.known() == Some(0) => Reach::exactly(0).derived_from(fixed),
        Op::IMul => varying.times(fixed.constant()?).with_marks_of(fixed),
        Op::ShiftLeftLogical => first.times(1u32.checked_shl(second.constant()?)?),
        Op::BitwiseAnd => varying.masked(fixed.constant()?).with_marks_of(fixed),
        Op::BitwiseOr => first.or(second),
        Op::BitwiseXor => varying.flipped(fixed.constant()?).with_marks_of(fixed),
        Op::UMin => bounded(fixed.constant()?),
        Op::UMod => bounded(second.constant()?.checked_sub(1)?),
        Op::ShiftRightLogical => bounded(u32::MAX.checked_shr(second.constant()?)?),
        Op::BitFieldUExtract => bounded(1u32.checked_shl(operands.get(2)?.constant()?)? - 1),
        // The operand of `v_mul_i32_i24`.
        Op::BitFieldSExtract if second.constant()? == 0 && operands.get(2)?.constant()? == 24 => first,
        Op::LogicalAnd if fixed.known()? == 0 => fixed,
        Op::LogicalOr if fixed.known()? == 1 => fixed,
        _ => return None,
    })
}
