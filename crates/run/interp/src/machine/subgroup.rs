//! The subgroup and quad operations. Reading a lane that does not run the instruction gives an undefined value.

use relume_ir::spirv::GroupOperation;
use relume_ir::{Op, Scalar, ScalarKind};

use super::invocation::{Invocation, Runner};
use super::members;
use crate::cell::{Cell, Operands, taint_of};
use crate::ops;
use crate::program::{Program, Step};
use crate::stop::{Result, Stop};

const QUAD_MASK: u64 = 0xf;

pub(crate) fn is_subgroup(op: Op) -> bool {
    op.name().starts_with("GroupNonUniform") || without_scope(op) != op
}

/// The operation that one of the older extensions' stands for, which have no scope operand.
fn without_scope(op: Op) -> Op {
    match op {
        Op::SubgroupBallotKHR => Op::GroupNonUniformBallot,
        Op::SubgroupFirstInvocationKHR => Op::GroupNonUniformBroadcastFirst,
        Op::SubgroupReadInvocationKHR => Op::GroupNonUniformShuffle,
        Op::SubgroupAllKHR => Op::GroupNonUniformAll,
        Op::SubgroupAnyKHR => Op::GroupNonUniformAny,
        Op::SubgroupAllEqualKHR => Op::GroupNonUniformAllEqual,
        other => other,
    }
}

fn group_operation(program: &Program, step: &Step) -> Option<GroupOperation> {
    GroupOperation::from_u32(*program.module.values.literals(step.result.value).first()?)
}

/// Whether every lane gets the same result, so that it needs computing only once.
pub(super) fn has_one_result(program: &Program, step: &Step) -> bool {
    use Op::*;
    match without_scope(step.op) {
        GroupNonUniformBallot | GroupNonUniformBroadcastFirst => true,
        GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual => true,
        op => {
            reducer(op, step.result.scalar).is_some() && group_operation(program, step) == Some(GroupOperation::Reduce)
        }
    }
}

/// The arithmetic of a reduction, and its identity.
fn reducer(op: Op, scalar: Scalar) -> Option<(Op, Cell)> {
    use Op::*;
    let float = |number| Cell::float(number, scalar.bits);
    Some(match op {
        GroupNonUniformIAdd => (IAdd, Cell::ZERO),
        GroupNonUniformFAdd => (FAdd, Cell::ZERO),
        GroupNonUniformIMul => (IMul, Cell::of(1)),
        GroupNonUniformFMul => (FMul, float(1.0)),
        GroupNonUniformSMin => (SMin, Cell::of(scalar.mask() >> 1)),
        GroupNonUniformUMin => (UMin, Cell::of(scalar.mask())),
        GroupNonUniformFMin => (NMin, float(f64::INFINITY)),
        GroupNonUniformSMax => (SMax, Cell::of(scalar.sign_bit())),
        GroupNonUniformUMax => (UMax, Cell::ZERO),
        GroupNonUniformFMax => (NMax, float(f64::NEG_INFINITY)),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => (BitwiseAnd, Cell::of(scalar.mask())),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => (BitwiseOr, Cell::ZERO),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => (BitwiseXor, Cell::ZERO),
        _ => return None,
    })
}

/// One instruction, as one lane of a subgroup sees it.
struct View<'a> {
    step: &'a Step,
    lanes: &'a [Invocation],
    active: u64,
    lane: u64,
    size: u64,
    /// The operand after the scope.
    first: usize,
}

impl Runner<'_> {
    pub(super) fn subgroup(&mut self, step: &Step, lanes: &[Invocation], active: u64, lane: usize) -> Result<()> {
        use Op::*;
        let op = without_scope(step.op);
        let out = &mut *self.scratch;
        let has_scope = op == step.op
            && !matches!(op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR | GroupNonUniformPartitionEXT);
        let size = self.settings.subgroup_size.into();
        let view = View { step, lanes, active, lane: lane as u64, size, first: has_scope.into() };
        let operation = group_operation(self.program, step);
        let quad = QUAD_MASK << (lane & !3);
        match op {
            ControlBarrier => {}
            GroupNonUniformElect => out.push(Cell::truth(active.trailing_zeros() as usize == lane)),
            GroupNonUniformAll => out.push(view.fold(LogicalAnd, active, 0).unwrap_or(Cell::ZERO)),
            GroupNonUniformAny => out.push(view.fold(LogicalOr, active, 0).unwrap_or(Cell::ZERO)),
            GroupNonUniformQuadAllKHR => out.push(view.fold(LogicalAnd, active & quad, 0).unwrap_or(Cell::ZERO)),
            GroupNonUniformQuadAnyKHR => out.push(view.fold(LogicalOr, active & quad, 0).unwrap_or(Cell::ZERO)),
            GroupNonUniformAllEqual => out.push(view.equal_lanes().map(|mask| (mask == active).into())),
            GroupNonUniformPartitionEXT => push_ballot([view.equal_lanes(); 2], out),
            GroupNonUniformBallot => push_ballot([u32::MAX.into(), u64::MAX << 32].map(|half| view.ballot(half)), out),
            GroupNonUniformInverseBallot => out.push(view.ballot_bit(Cell::of(view.lane))),
            GroupNonUniformBallotBitExtract => out.push(view.ballot_bit(view.own().first(view.first + 1))),
            GroupNonUniformBallotBitCount => {
                let counted = view.span(operation).ok_or_else(|| Stop::lacks(op))?;
                out.push(view.mask(view.first).map(|mask| (mask & counted).count_ones().into()));
            }
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                let mask = view.mask(view.first);
                let found = if op == GroupNonUniformBallotFindLSB {
                    members(mask.bits).next()
                } else {
                    members(mask.bits).last()
                };
                out.push(found.map_or(view.own().undefined(), |lane| Cell::of(lane as u64)).tainted_by(mask));
            }
            _ => match reducer(op, step.result.scalar) {
                Some((reducer, identity)) => {
                    let lanes = active & view.span(operation).ok_or_else(|| Stop::lacks(op))?;
                    out.extend(
                        (0..step.result.length as usize).map(|at| view.fold(reducer, lanes, at).unwrap_or(identity)),
                    );
                }
                None => view.shuffle(op, out)?,
            },
        }
        Ok(())
    }
}

/// Takes the low word from the first mask and the high word from the second.
fn push_ballot([low, high]: [Cell; 2], out: &mut Vec<Cell>) {
    out.extend([low.map(|mask| mask & u64::from(u32::MAX)), high.map(|mask| mask >> 32), Cell::ZERO, Cell::ZERO]);
}

impl View<'_> {
    fn of(&self, lane: usize) -> Operands<'_> {
        self.step.operands(&self.lanes[lane].cells)
    }

    fn own(&self) -> Operands<'_> {
        self.of(self.lane as usize)
    }

    fn fold(&self, op: Op, lanes: u64, component: usize) -> Option<Cell> {
        let cells = members(lanes).map(|lane| self.of(lane).at(self.first, component));
        cells.reduce(|sum, cell| ops::apply(op, self.step.result.scalar, sum, cell, self.step.result.value))
    }

    fn ballot(&self, lanes: u64) -> Cell {
        members(self.active & lanes).fold(Cell::ZERO, |mask, lane| {
            let vote = self.of(lane).first(self.first);
            mask.map(|mask| mask | (vote.bits & 1) << lane).tainted_by(vote)
        })
    }

    /// The lanes whose value equals this one's.
    fn equal_lanes(&self) -> Cell {
        let own = self.own().all(self.first);
        let scalar = self.own().scalar(self.first);
        let equal = |(a, b): (&Cell, &Cell)| match scalar.kind {
            ScalarKind::Float => a.number(scalar.bits) == b.number(scalar.bits),
            _ => a.bits == b.bits,
        };
        members(self.active).fold(Cell::ZERO, |mask, lane| {
            let other = self.of(lane).all(self.first);
            mask.map(|mask| mask | u64::from(own.iter().zip(other).all(equal)) << lane).tainted_by(taint_of(other))
        })
    }

    /// An operand that is a ballot, cut to the subgroup.
    fn mask(&self, operand: usize) -> Cell {
        let low = self.own().at(operand, 0);
        let high = if self.size > 32 { self.own().at(operand, 1) } else { Cell::ZERO };
        low.map(|low| (high.bits << 32 | low) & u64::MAX >> (64 - self.size)).tainted_by(high)
    }

    fn ballot_bit(&self, index: Cell) -> Cell {
        if index.bits >= self.size {
            return self.own().undefined();
        }
        self.own().at(self.first, index.bits as usize / 32).map(|word| word >> (index.bits % 32) & 1).tainted_by(index)
    }

    /// The lanes that count toward this lane's result.
    fn span(&self, operation: Option<GroupOperation>) -> Option<u64> {
        use GroupOperation::*;
        let below = (1 << self.lane) - 1;
        let up_to = u64::MAX >> (63 - self.lane);
        Some(match operation? {
            Reduce => u64::MAX,
            InclusiveScan => up_to,
            ExclusiveScan => below,
            ClusteredReduce => {
                let cluster = self.cluster(self.first + 1)?;
                u64::MAX >> (64 - cluster) << (self.lane & !(cluster - 1))
            }
            PartitionedReduceEXT => self.mask(self.first + 1).get()?,
            PartitionedInclusiveScanEXT => self.mask(self.first + 1).get()? & up_to,
            PartitionedExclusiveScanEXT => self.mask(self.first + 1).get()? & below,
        })
    }

    fn cluster(&self, operand: usize) -> Option<u64> {
        self.own().first(operand).get().filter(|size| size.is_power_of_two() && *size <= self.size)
    }

    /// The operations that read the value of one other lane.
    fn shuffle(&self, op: Op, out: &mut Vec<Cell>) -> Result<()> {
        use Op::*;
        let is_first = op == GroupNonUniformBroadcastFirst;
        let index =
            if is_first { Cell::of(self.active.trailing_zeros().into()) } else { self.own().first(self.first + 1) };
        let source = match op {
            GroupNonUniformBroadcastFirst | GroupNonUniformBroadcast | GroupNonUniformShuffle => Some(index.bits),
            GroupNonUniformShuffleXor => Some(self.lane ^ index.bits),
            GroupNonUniformShuffleUp => self.lane.checked_sub(index.bits),
            GroupNonUniformShuffleDown => self.lane.checked_add(index.bits),
            GroupNonUniformQuadBroadcast if index.bits < 4 => Some(self.lane & !3 | index.bits),
            GroupNonUniformQuadSwap if index.bits < 3 => Some(self.lane ^ (index.bits + 1)),
            GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => None,
            GroupNonUniformRotateKHR => {
                let within = self.cluster(self.first + 2).unwrap_or(self.size) - 1;
                Some(self.lane & !within | self.lane.wrapping_add(index.bits) & within)
            }
            _ => return Err(Stop::lacks(op)),
        };
        match source.filter(|&lane| lane < self.size && self.active >> lane & 1 != 0) {
            Some(lane) => out.extend(self.of(lane as usize).all(self.first).iter().map(|cell| cell.tainted_by(index))),
            None => out.resize(self.step.result.length as usize, self.own().undefined()),
        }
        Ok(())
    }
}
