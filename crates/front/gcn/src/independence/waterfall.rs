//! Waterfalls: loops that read a value from the first lane, serve the lanes that share it, and repeat for the rest.
//!
//! Such a loop is known by what it does to a lane whose value differs from the first: nothing. The trip has no
//! effect, changes no register, and leads to another trip. So the only trips that count are those in which the first
//! lane's value is the lane's own.

use relume_ir::{Block, Edge, Op, PrivateOp, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::Subject;
use crate::private::{Private, slot};

/// What is known of a value during the trip.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Bits(u64),
    /// It equals this value, which may be itself.
    Value(Value),
}

const FALSE: Known = Known::Bits(0);
const TRUE: Known = Known::Bits(1);

/// One trip of an active lane that differs from the first.
struct Trip<'a> {
    subject: &'a Subject<'a>,
    first: Value,
    header: Block,
    known: FxHashMap<Value, Known>,
    /// The blocks that the lane may still enter, by rank.
    pending: std::collections::BTreeMap<u32, Block>,
}

/// Succeeds if `first`, a `FirstLane` in `block`, heads a waterfall.
pub fn check(subject: &Subject, first: Value, block: Block) -> Option<()> {
    let header = subject.loops.innermost(block)?;
    let mut trip = Trip { subject, first, header, known: FxHashMap::default(), pending: [(0, header)].into() };
    trip.known.insert(subject.values.ids(first)[1], TRUE);
    while let Some((_, block)) = trip.pending.pop_first() {
        trip.run(block)?;
    }
    Some(())
}

impl Trip<'_> {
    fn get(&self, value: Value) -> Known {
        let values = self.subject.values;
        let known = values.bits(value).map(Known::Bits).or_else(|| self.known.get(&value).copied());
        known.unwrap_or_else(|| Known::Value(values.uncast(value)))
    }

    fn run(&mut self, block: Block) -> Option<()> {
        let data = &self.subject.function[block];
        self.subject.spend(1 + data.parameters.len() + data.insts.len())?;
        for &inst in data.insts.iter().filter(|&&inst| self.subject.is_live[inst]) {
            if self.has_effect(inst) {
                return None;
            }
            if let Some(known) = self.evaluate(inst) {
                self.known.entry(inst).or_insert(known);
            }
        }
        match &data.terminator {
            Terminator::Jump(edge) => self.take(block, edge),
            Terminator::Branch(condition, edges) => match self.get(*condition) {
                Known::Bits(truth) => self.take(block, &edges[usize::from(truth == 0)]),
                Known::Value(_) => edges.iter().try_for_each(|edge| self.take(block, edge)),
            },
            _ => None,
        }
    }

    fn has_effect(&self, inst: Value) -> bool {
        let values = self.subject.values;
        match Private::of(values, inst) {
            Some(Private::Write) => self.get(values.ids(inst)[slot::EXEC]) != FALSE,
            _ => values.op(inst).effects().is_observable(),
        }
    }

    fn evaluate(&self, inst: Value) -> Option<Known> {
        let values = self.subject.values;
        if Private::of(values, inst) == Some(Private::IsFirstLane) {
            return (values.ids(inst)[0] == self.first).then_some(FALSE);
        }
        let operands: smallvec::SmallVec<[Known; 3]> = values.ids(inst).iter().map(|&id| self.get(id)).collect();
        Some(match (values.op(inst), &operands[..]) {
            (Op::Select, &[Known::Bits(truth), x, y]) => [y, x][truth as usize],
            (Op::Bitcast, &[x]) if matches!(values.ty(inst), Type::U32 | Type::F32) => x,
            (Op::LogicalNot, &[Known::Bits(x)]) => Known::Bits(1 - x),
            (Op::LogicalAnd, [FALSE, _] | [_, FALSE]) => FALSE,
            (Op::LogicalOr, [TRUE, _] | [_, TRUE]) => TRUE,
            (Op::LogicalAnd, &[TRUE, x] | &[x, TRUE]) => x,
            (Op::LogicalOr | Op::LogicalNotEqual, &[FALSE, x] | &[x, FALSE]) => x,
            (Op::LogicalNotEqual | Op::INotEqual, &[Known::Bits(x), Known::Bits(y)]) => Known::Bits((x != y).into()),
            (Op::IEqual, &[Known::Bits(x), Known::Bits(y)]) => Known::Bits((x == y).into()),
            _ => return None,
        })
    }

    fn take(&mut self, from: Block, edge: &Edge) -> Option<()> {
        let Subject { function, flow, loops, is_live, .. } = self.subject;
        let parameters = function[edge.target].parameters.iter().copied();
        let mut passed = parameters.zip(&edge.arguments).filter(|&(parameter, _)| is_live[parameter]);
        if edge.target == self.header {
            return passed.all(|(parameter, &argument)| self.get(parameter) == self.get(argument)).then_some(());
        }
        if flow.cfg.is_retreating(from, edge.target) || !loops.contains(self.header, edge.target) {
            return None;
        }
        let is_first = self.pending.insert(flow.cfg.rank(edge.target), edge.target).is_none();
        for (parameter, &argument) in passed {
            let known = self.get(argument);
            let agrees = is_first || known == self.get(parameter);
            self.known.insert(parameter, if agrees { known } else { Known::Value(parameter) });
        }
        Some(())
    }
}
