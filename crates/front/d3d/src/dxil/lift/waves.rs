//! Wave and quad operations.
//!
//! In Direct3D a helper lane takes part in quad operations only. In Vulkan it may take part in all, so in a pixel
//! shader it contributes the identity of each operation.

use relume_ir::spirv::{ExecutionMode, GroupOperation};
use relume_ir::{Op, Result, ScalarKind, Type, Value};
use relume_target::Feature;

use super::calls::Call;
use super::{Lifter, Slot};
use crate::dxil::opcode::Opcode::*;
use crate::shader::Stage;

#[derive(Clone, Copy)]
enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Lifter<'_, '_> {
    pub(super) fn wave_operation(&mut self, call: Call) -> Result<Slot> {
        use Reduction::*;
        let result = match call.opcode {
            WaveGetLaneIndex => self.lane_index(),
            WaveGetLaneCount => self.lane_count(),
            IsHelperLane if self.context.shader.stage == Stage::Pixel => self.is_helper()?,
            IsHelperLane => self.bool(false),
            WaveIsFirstLane => match self.counting_lanes()? {
                Some(lanes) => self.is_first_of(lanes),
                None => self.group(Op::GroupNonUniformElect, Type::BOOL, &[]),
            },
            WaveAnyTrue => {
                let vote = self.vote(call)?;
                self.group(Op::GroupNonUniformAny, Type::BOOL, &[vote])
            }
            WaveAllTrue => {
                let vote = self.typed(call, 0, Type::BOOL)?;
                self.all(vote)?
            }
            WaveActiveAllEqual => {
                let value = self.scalar(call, 0)?;
                self.all_equal(value)?
            }
            WaveActiveBallot => {
                let vote = self.vote(call)?;
                let ballot = self.ballot(vote);
                return Ok(self.mask_fields(ballot));
            }
            WaveAllBitCount | WavePrefixBitCount | WaveMultiPrefixBitCount => self.count_votes(call)?,
            WaveReadLaneAt => {
                let value = self.scalar(call, 0)?;
                let lane = self.word(call, 1)?;
                self.read_lane(Op::GroupNonUniformShuffle, value, lane)
            }
            WaveReadLaneFirst => {
                let value = self.scalar(call, 0)?;
                self.read_first_or_zero(value)?
            }
            // (value, operation, is unsigned)
            WaveActiveOp | WavePrefixOp => {
                let value = self.scalar(call, 0)?;
                let reduction = self.choice(call, 1, &[Sum, Product, Min, Max])?;
                let scan =
                    if call.opcode == WaveActiveOp { GroupOperation::Reduce } else { GroupOperation::ExclusiveScan };
                let is_signed = self.immediate(call, 2)? == 0;
                let takes_part = self.counts()?;
                self.reduce(value, reduction, is_signed, scan, takes_part)
            }
            WaveActiveBit => {
                let value = self.scalar(call, 0)?;
                let reduction = self.choice(call, 1, &[And, Or, Xor])?;
                let takes_part = self.counts()?;
                self.reduce(value, reduction, false, GroupOperation::Reduce, takes_part)
            }
            WaveMatch => return self.match_lanes(call),
            WaveMultiPrefixOp => self.multi_prefix(call)?,
            _ => self.quad_operation(call)?,
        };
        Ok(result.into())
    }

    fn mask_fields(&mut self, mask: Value) -> Slot {
        let words = [0, 1, 2, 3].map(|index| self.extract(mask, index));
        self.fields(&words)
    }

    fn is_helper(&mut self) -> Result<Value> {
        self.context.require(Feature::Demote, "telling helper lanes apart")?;
        Ok(self.emit(Op::IsHelperInvocationEXT, Type::BOOL, &[]))
    }

    /// Whether this lane counts in wave operations, unless all do.
    fn counts(&mut self) -> Result<Option<Value>> {
        let shader = self.context.shader;
        if shader.stage != Stage::Pixel || shader.properties.waves_include_helpers {
            return Ok(None);
        }
        let is_helper = self.is_helper()?;
        Ok(Some(self.not(is_helper)))
    }

    fn counting_lanes(&mut self) -> Result<Option<Value>> {
        Ok(self.counts()?.map(|counts| self.ballot(counts)))
    }

    fn if_counted(&mut self, condition: Value) -> Result<Value> {
        Ok(match self.counts()? {
            Some(counts) => self.binary(Op::LogicalAnd, condition, counts),
            None => condition,
        })
    }

    fn vote(&mut self, call: Call) -> Result<Value> {
        let vote = self.typed(call, 0, Type::BOOL)?;
        self.if_counted(vote)
    }

    /// The mask of a multi-prefix operation, which names the lanes that share a scan.
    fn partition(&mut self, call: Call) -> Result<Value> {
        let words = self.words::<4>(call, 1)?;
        Ok(self.vector(&words))
    }

    fn is_first_of(&mut self, lanes: Value) -> Value {
        let first = self.group(Op::GroupNonUniformBallotFindLSB, Type::U32, &[lanes]);
        let own = self.lane_index();
        self.compare(Op::IEqual, first, own)
    }

    fn all(&mut self, mut vote: Value) -> Result<Value> {
        if let Some(counts) = self.counts()? {
            let abstains = self.unary(Op::LogicalNot, counts);
            vote = self.binary(Op::LogicalOr, vote, abstains);
        }
        Ok(self.group(Op::GroupNonUniformAll, Type::BOOL, &[vote]))
    }

    fn all_equal(&mut self, mut value: Value) -> Result<Value> {
        if let Some(counts) = self.counts()? {
            let first = self.read_first(value)?;
            value = self.select(counts, value, first);
        }
        Ok(self.group(Op::GroupNonUniformAllEqual, Type::BOOL, &[value]))
    }

    /// Where only helpers are left, drivers give 0. A loop over the lanes would then never end for them.
    fn read_first_or_zero(&mut self, value: Value) -> Result<Value> {
        let first = self.read_first(value)?;
        if self.may_repeat {
            return Ok(first);
        }
        let Some(counts) = self.counts()? else { return Ok(first) };
        let any_counts = self.group(Op::GroupNonUniformAny, Type::BOOL, &[counts]);
        Ok(self.or_zero(any_counts, first))
    }

    /// Where only helpers are left, they read among themselves.
    fn read_first(&mut self, value: Value) -> Result<Value> {
        let Some(counts) = self.counts()? else { return Ok(self.broadcast_first(value)) };
        let any_counts = self.group(Op::GroupNonUniformAny, Type::BOOL, &[counts]);
        let is_candidate = self.compare(Op::LogicalEqual, counts, any_counts);
        let candidates = self.ballot(is_candidate);
        let first = self.group(Op::GroupNonUniformBallotFindLSB, Type::U32, &[candidates]);
        Ok(self.read_lane(Op::GroupNonUniformShuffle, value, first))
    }

    fn count_votes(&mut self, call: Call) -> Result<Value> {
        let vote = self.vote(call)?;
        let mut votes = self.ballot(vote);
        if call.opcode == WaveMultiPrefixBitCount {
            let partition = self.partition(call)?;
            votes = self.binary(Op::BitwiseAnd, votes, partition);
        }
        let scan = if call.opcode == WaveAllBitCount { GroupOperation::Reduce } else { GroupOperation::ExclusiveScan };
        Ok(self.group_with(Op::GroupNonUniformBallotBitCount, Type::U32, &[votes], &[scan as u32]))
    }

    fn reduce(
        &mut self,
        value: Value,
        reduction: Reduction,
        is_signed: bool,
        scan: GroupOperation,
        takes_part: Option<Value>,
    ) -> Value {
        use Reduction::*;
        let ty = self.ty(value);
        let sign = 1u64 << (self.bits_of(value) - 1);
        let (op, identity) = match (self.kind_of(ty), reduction) {
            (Some(ScalarKind::Float), Product) => (Op::GroupNonUniformFMul, self.float(ty, 1.0)),
            (Some(ScalarKind::Float), Min) => (Op::GroupNonUniformFMin, self.float(ty, f64::INFINITY)),
            (Some(ScalarKind::Float), Max) => (Op::GroupNonUniformFMax, self.float(ty, f64::NEG_INFINITY)),
            (Some(ScalarKind::Float), _) => (Op::GroupNonUniformFAdd, self.float(ty, -0.0)),
            (Some(ScalarKind::Bool), Product | Min | And) => (Op::GroupNonUniformLogicalAnd, self.bool(true)),
            (Some(ScalarKind::Bool), Max | Or) => (Op::GroupNonUniformLogicalOr, self.bool(false)),
            (Some(ScalarKind::Bool), Sum | Xor) => (Op::GroupNonUniformLogicalXor, self.bool(false)),
            (_, Sum) => (Op::GroupNonUniformIAdd, self.zero(ty)),
            (_, Product) => (Op::GroupNonUniformIMul, self.constant(ty, 1)),
            (_, Min) if is_signed => (Op::GroupNonUniformSMin, self.constant(ty, sign - 1)),
            (_, Max) if is_signed => (Op::GroupNonUniformSMax, self.constant(ty, sign)),
            (_, Min) => (Op::GroupNonUniformUMin, self.constant(ty, u64::MAX)),
            (_, Max) => (Op::GroupNonUniformUMax, self.zero(ty)),
            (_, And) => (Op::GroupNonUniformBitwiseAnd, self.constant(ty, u64::MAX)),
            (_, Or) => (Op::GroupNonUniformBitwiseOr, self.zero(ty)),
            (_, Xor) => (Op::GroupNonUniformBitwiseXor, self.zero(ty)),
        };
        let value = match takes_part {
            Some(takes_part) => self.select(takes_part, value, identity),
            None => value,
        };
        self.group_with(op, ty, &[value], &[scan as u32])
    }

    /// Runs `body` once for each distinct integer key in the wave, telling it which lanes count and have that key.
    /// A lane leaves with the result of its own round.
    fn for_each_key(&mut self, key: Value, body: impl FnOnce(&mut Self, Value) -> Value) -> Result<Value> {
        let round = self.add_block();
        let done = self.add_block();
        self.jump(round);
        self.block = round;
        let first = self.broadcast_first(key);
        let mut is_mine = self.compare(Op::IEqual, key, first);
        if self.types.is_vector(self.ty(key)) {
            is_mine = self.emit(Op::All, Type::BOOL, &[is_mine]);
        }
        let takes_part = self.if_counted(is_mine)?;
        let result = body(self, takes_part);
        self.branch(is_mine, done, round);
        self.block = done;
        Ok(result)
    }

    fn match_lanes(&mut self, call: Call) -> Result<Slot> {
        let value = self.scalar(call, 0)?;
        let ty = Type::int(self.bits_of(value), false).unwrap_or(Type::U32);
        let key = self.adapt(value, ty);
        let lanes = self.for_each_key(key, |lifter, vote| lifter.ballot(vote))?;
        Ok(self.mask_fields(lanes))
    }

    /// The arguments are the value, the four words of the mask, and the operation.
    fn multi_prefix(&mut self, call: Call) -> Result<Value> {
        use Reduction::*;
        let value = self.scalar(call, 0)?;
        let reduction = self.choice(call, 5, &[Sum, And, Or, Xor, Product])?;
        let partition = self.partition(call)?;
        let always = self.bool(true);
        // The bits of lanes that do not take part may differ within a partition.
        let counts = self.if_counted(always)?;
        let present = self.ballot(counts);
        let key = self.binary(Op::BitwiseAnd, partition, present);
        self.for_each_key(key, |lifter, takes_part| {
            lifter.reduce(value, reduction, false, GroupOperation::ExclusiveScan, Some(takes_part))
        })
    }

    fn quad_operation(&mut self, call: Call) -> Result<Value> {
        let shader = self.context.shader;
        let value = self.scalar(call, 0)?;
        // Before shader model 6.6, a quad of threads is always four lanes in a row.
        let has_squares = self.unit.declarations.minor_version >= 6 && self.context.has_square_quads();
        if shader.stage.has_thread_groups() && has_squares {
            self.require_quads()?;
        }
        self.context.add_quad_mode(ExecutionMode::RequireFullQuadsKHR);
        Ok(match call.opcode {
            QuadOp => {
                let direction = self.choice(call, 1, &[0, 1, 2])?;
                let direction = self.u32(direction);
                self.read_lane(Op::GroupNonUniformQuadSwap, value, direction)
            }
            QuadVote => {
                let vote = self.typed(call, 0, Type::BOOL)?;
                let needs_all = self.choice(call, 1, &[false, true])?;
                self.quad_vote(vote, needs_all)
            }
            _ => {
                let lane = self.word(call, 1)?;
                let corner = self.and(lane, 3);
                self.read_corner(value, corner)
            }
        })
    }
}
