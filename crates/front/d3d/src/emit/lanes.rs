//! The operations across the lanes of a wave, as Vulkan has them: helper lanes may take part.

use relume_ir::spirv::{BuiltIn, ExecutionMode, Scope};
use relume_ir::{Op, Type, Value, ValueList};
use relume_target::Feature;

use super::{Context, Emitter};
use crate::shader::Stage;

impl Context<'_> {
    /// Notes that a shuffle may change these bits of a lane's index.
    pub(super) fn reach_lanes(&mut self, changed_bits: u32) {
        self.least_lanes = self.least_lanes.max((changed_bits + 1).next_power_of_two());
    }

    /// Direct3D's lanes meet again wherever its structured code does. Vulkan promises that only on request.
    pub(super) fn add_wave_modes(&mut self) {
        let must_reconverge = self.has_wave_operation || self.options.workarounds.always_reconverge;
        // Tracing a ray may regroup the lanes, and Vulkan forbids the request there.
        if must_reconverge && !self.shader.stage.is_ray_tracing() && self.target.has(Feature::MaximalReconvergence) {
            self.interface.add_mode(ExecutionMode::MaximallyReconvergesKHR);
        }
        if self.has_wave_operation && self.shader.properties.waves_include_helpers {
            self.add_quad_mode(ExecutionMode::RequireFullQuadsKHR);
        }
    }

    /// Adds a mode of quad control, if this is a pixel shader and the target has them.
    pub fn add_quad_mode(&mut self, mode: ExecutionMode) {
        if self.shader.stage == Stage::Pixel && self.target.has(Feature::QuadControl) {
            self.interface.add_mode(mode);
        }
    }
}

impl Emitter<'_, '_> {
    pub fn group(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.group_with(op, ty, operands, &[])
    }

    pub fn group_with(&mut self, op: Op, ty: Type, operands: &[Value], literals: &[u32]) -> Value {
        self.context.has_wave_operation = true;
        let mut ids = ValueList::from_slice(operands);
        ids.insert(0, self.u32(Scope::Subgroup as u32));
        self.emit_with(op, ty, &ids, literals)
    }

    pub fn lane_index(&mut self) -> Value {
        self.load_built_in(BuiltIn::SubgroupLocalInvocationId, Type::U32)
    }

    pub fn lane_count(&mut self) -> Value {
        const SMALL_GROUP: u64 = 32;
        let workarounds = self.context.options.workarounds;
        if let Some(count) = workarounds.lane_count {
            return self.u32(count);
        }
        let count = self.load_built_in(BuiltIn::SubgroupSize, Type::U32);
        let threads = self.context.shader.properties.threads.map(u64::from).into_iter().fold(1, u64::saturating_mul);
        if workarounds.lane_count_fits_group && threads == SMALL_GROUP {
            return self.binary_with(Op::UMin, count, SMALL_GROUP);
        }
        count
    }

    pub fn read_lane(&mut self, op: Op, value: Value, lane: Value) -> Value {
        let ty = self.ty(value);
        self.group(op, ty, &[value, lane])
    }

    pub fn broadcast_first(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        self.group(Op::GroupNonUniformBroadcastFirst, ty, &[value])
    }

    pub fn ballot(&mut self, vote: Value) -> Value {
        let ty = self.types.vector(Type::U32, 4);
        self.group(Op::GroupNonUniformBallot, ty, &[vote])
    }

    /// `QuadAny` or `QuadAll`.
    pub fn quad_vote(&mut self, mut vote: Value, needs_all: bool) -> Value {
        if self.context.target.has(Feature::QuadControl) {
            self.context.has_wave_operation = true;
            // Shaders vote in order to keep their derivatives in what follows.
            self.context.add_quad_mode(ExecutionMode::QuadDerivativesKHR);
            let op = if needs_all { Op::GroupNonUniformQuadAllKHR } else { Op::GroupNonUniformQuadAnyKHR };
            return self.emit(op, Type::BOOL, &[vote]);
        }
        for direction in [0, 1] {
            let direction = self.u32(direction);
            let neighbour = self.read_lane(Op::GroupNonUniformQuadSwap, vote, direction);
            vote = self.binary(if needs_all { Op::LogicalAnd } else { Op::LogicalOr }, vote, neighbour);
        }
        vote
    }

    /// The value in one corner of the quad.
    pub fn read_corner(&mut self, value: Value, corner: Value) -> Value {
        let is_guarded =
            self.context.options.workarounds.zero_inactive_quad_lanes && self.context.shader.stage.has_thread_groups();
        if self.values.is_constant(corner) && !is_guarded {
            return self.read_lane(Op::GroupNonUniformQuadBroadcast, value, corner);
        }
        let own = self.lane_index();
        let first = self.and(own, !3);
        let lane = self.or(first, corner);
        let read = self.read_lane(Op::GroupNonUniformShuffle, value, lane);
        if !is_guarded {
            return read;
        }
        let always = self.bool(true);
        let active = self.ballot(always);
        let is_active = self.group(Op::GroupNonUniformBallotBitExtract, Type::BOOL, &[active, lane]);
        self.or_zero(is_active, read)
    }

    /// The low and the high word of a clock.
    pub(super) fn read_clock(&mut self, scope: Scope) -> [Value; 2] {
        let pair = self.types.vector(Type::U32, 2);
        let scope = self.u32(scope as u32);
        let time = self.emit(Op::ReadClockKHR, pair, &[scope]);
        [0, 1].map(|index| self.extract(time, index))
    }
}
