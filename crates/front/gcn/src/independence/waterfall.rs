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
    subject: Subject<'a>,
    first: Value,
    header: Block,
    known: FxHashMap<Value, Known>,
    /// The blocks that the lane may still enter, by rank.
    pending: std::collections::BTreeMap<u32, Block>,
}

/// Recognizes the waterfalls of one function.
pub(super) struct Waterfalls<'a> {
    subject: Subject<'a>,
    /// How many more values all trips together may look at. A shader that needs more keeps its wave.
    steps_left: usize,
}

impl<'a> Waterfalls<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        const STEPS_PER_VALUE: usize = 64;
        Self { subject, steps_left: STEPS_PER_VALUE * subject.values.count() }
    }

    /// Whether `first`, a `FirstLane` in `block`, heads a waterfall.
    pub fn is_headed_by(&mut self, first: Value, block: Block) -> bool {
        let subject = self.subject;
        let Some(header) = subject.loops.innermost(block) else { return false };
        let mut trip = Trip { subject, first, header, known: FxHashMap::default(), pending: [(0, header)].into() };
        let exec = subject.values.ids(first)[1];
        trip.known.insert(exec, TRUE);
        while let Some((_, block)) = trip.pending.pop_first() {
            let steps = 1 + subject.function[block].definitions().count();
            let Some(steps_left) = self.steps_left.checked_sub(steps) else { return false };
            self.steps_left = steps_left;
            let is_idle = trip.run(block);
            if !is_idle {
                return false;
            }
        }
        true
    }
}

impl Trip<'_> {
    fn get(&self, value: Value) -> Known {
        let values = self.subject.values;
        let known = values.bits(value).map(Known::Bits).or_else(|| self.known.get(&value).copied());
        known.unwrap_or_else(|| Known::Value(values.uncast(value)))
    }

    /// Takes the lane through a block. Tells whether the trip still does nothing.
    fn run(&mut self, block: Block) -> bool {
        let Subject { function, is_live, .. } = self.subject;
        for &inst in function[block].insts.iter().filter(|&&inst| is_live[inst]) {
            if self.has_effect(inst) {
                return false;
            }
            if let Some(known) = self.evaluate(inst) {
                self.known.entry(inst).or_insert(known);
            }
        }
        let edges = match &function[block].terminator {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(condition, edges) => match self.get(*condition) {
                FALSE => &edges[1..],
                Known::Bits(_) => &edges[..1],
                Known::Value(_) => &edges[..],
            },
            _ => return false,
        };
        edges.iter().all(|edge| self.take(block, edge))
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
            return if values.ids(inst)[0] == self.first { Some(FALSE) } else { None };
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

    /// Takes the lane over an edge. Tells whether it stays in the loop, and repeats it with the same registers.
    fn take(&mut self, from: Block, edge: &Edge) -> bool {
        let Subject { function, flow, loops, is_live, .. } = self.subject;
        let parameters = function[edge.target].parameters.iter().copied();
        let mut passed = parameters.zip(&edge.arguments).filter(|&(parameter, _)| is_live[parameter]);
        if edge.target == self.header {
            return passed.all(|(parameter, &argument)| self.get(parameter) == self.get(argument));
        }
        if flow.cfg.is_retreating(from, edge.target) || !loops.contains(self.header, edge.target) {
            return false;
        }
        let is_first = self.pending.insert(flow.cfg.rank(edge.target), edge.target).is_none();
        for (parameter, &argument) in passed {
            let known = self.get(argument);
            let agrees = is_first || known == self.get(parameter);
            self.known.insert(parameter, if agrees { known } else { Known::Value(parameter) });
        }
        true
    }
}
