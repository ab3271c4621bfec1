//! Warps on the host's subgroups.
//!
//! A subgroup of 32 lanes or more holds whole warps, one after the other. A smaller one serves only the shuffles that
//! stay within it, and the reflection says which sizes the shader is right for.

use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Builder, Flags, Function, Module, Op, Type, Value};

use super::{Binder, lockstep};
use crate::api::Stage;
use crate::decode::choices::ShuffleMode;
use crate::request::Requests;
use crate::shuffle::{WARP, shuffle_source};

const QUAD: u32 = 4;
const LARGEST_SUBGROUP: u32 = 128;

impl Binder<'_, '_> {
    fn require_lanes(&mut self, count: u32) {
        let known = self.lifted.subgroup_sizes.as_ref().map_or(0, |sizes| *sizes.start());
        self.lifted.subgroup_sizes = Some(known.max(count)..=LARGEST_SUBGROUP);
        if *self.shader.target.subgroup_sizes().end() < count {
            self.lifted.notice("the shader counts on more lanes than a subgroup of the target has, so it sees only a part of each warp");
        }
    }

    pub(super) fn keep_lockstep(&mut self, module: &mut Module, function: &mut Function, requests: &Requests) {
        let state = self.shader.state;
        let threads = state.workgroup_size.map_or(1, |size| size.into_iter().fold(1, u32::saturating_mul));
        if state.stage == Stage::TessControl {
            lockstep::patch::insert_barriers(module, function, requests);
        } else if threads > 1 {
            let relies_on_lockstep = lockstep::shared::insert_barriers(module, function, requests);
            if relies_on_lockstep {
                self.require_lanes(threads.clamp(QUAD, WARP).next_power_of_two());
            }
        }
    }

    fn host_lane(&mut self, builder: &mut Builder) -> Value {
        self.built_in_word(builder, BuiltIn::SubgroupLocalInvocationId, 0)
    }

    fn holds_many_warps(&self) -> bool {
        *self.shader.target.subgroup_sizes().end() > WARP
    }

    pub(super) fn lane(&mut self, builder: &mut Builder) -> Value {
        self.require_lanes(WARP);
        let lane = self.host_lane(builder);
        builder.binary_with(Op::BitwiseAnd, lane, (WARP - 1).into())
    }

    pub(super) fn ballot(&mut self, builder: &mut Builder, vote: Value) -> Value {
        self.require_lanes(WARP);
        let scope = builder.u32(Scope::Subgroup as u32);
        let ty = builder.types.vector(Type::U32, 4);
        let warps = builder.emit(Op::GroupNonUniformBallot, ty, &[scope, vote]);
        if !self.holds_many_warps() {
            return builder.extract(warps, 0);
        }
        let lane = self.host_lane(builder);
        let warp = builder.binary_with(Op::ShiftRightLogical, lane, WARP.ilog2().into());
        builder.emit(Op::VectorExtractDynamic, Type::U32, &[warps, warp])
    }

    pub(super) fn shuffle(
        &mut self,
        builder: &mut Builder,
        mode: ShuffleMode,
        value: Value,
        b: Value,
        c: Value,
    ) -> Value {
        let scope = builder.u32(Scope::Subgroup as u32);
        let position = builder.values.bits(b).map(|b| b as u32 % WARP);
        let control = builder.values.bits(c).map(|c| c as u32);
        // The bits of a lane's number that may differ in the lane that it reads.
        let free = control.map_or(WARP - 1, |control| !(control >> 8) & (WARP - 1));
        let is_unbounded = control.is_some_and(|control| control & free == free) && (free + 1).is_power_of_two();
        let flips = position.filter(|&distance| mode == ShuffleMode::Bfly && is_unbounded && distance <= free);
        let reach = match (mode, flips) {
            (_, Some(distance)) => distance,
            (ShuffleMode::Bfly, None) => position.unwrap_or(WARP - 1) | free,
            _ => free,
        };
        self.require_lanes((reach + 1).next_power_of_two().max(QUAD));
        match (mode, position) {
            (_, Some(distance)) if flips.is_some() => {
                let distance = builder.u32(distance);
                return builder.emit(Op::GroupNonUniformShuffleXor, Type::U32, &[scope, value, distance]);
            }
            (ShuffleMode::Idx, Some(index))
                if is_unbounded && free == QUAD - 1 && self.shader.state.stage == Stage::Fragment =>
            {
                let index = builder.u32(index % QUAD);
                return builder.emit(Op::GroupNonUniformQuadBroadcast, Type::U32, &[scope, value, index]);
            }
            _ => {}
        }
        let host_lane = self.host_lane(builder);
        let lane = builder.binary_with(Op::BitwiseAnd, host_lane, (WARP - 1).into());
        let (mut source, is_valid) = shuffle_source(builder, mode, lane, b, c);
        if !(is_unbounded && mode == ShuffleMode::Idx) {
            source = builder.select(is_valid, source, lane);
        }
        if self.holds_many_warps() {
            let warp = builder.binary_with(Op::BitwiseAnd, host_lane, (!(WARP - 1)).into());
            source = builder.binary(Op::BitwiseOr, warp, source);
        }
        builder.emit(Op::GroupNonUniformShuffle, Type::U32, &[scope, value, source])
    }

    /// Each lane of a quad has two bits of `lanes`, the first lane the highest: A + B, B - A, A - B or B.
    pub(super) fn swizzled_add(&mut self, builder: &mut Builder, lanes: u32, a: Value, b: Value) -> Value {
        self.require_lanes(QUAD);
        builder.float_flags = Flags::PRECISE;
        let host_lane = self.host_lane(builder);
        let lane = builder.binary_with(Op::BitwiseAnd, host_lane, (QUAD - 1).into());
        let of_lane = |builder: &mut Builder, lane: u32| match lanes >> (6 - 2 * lane) & 3 {
            0 => builder.binary(Op::FAdd, a, b),
            1 => builder.binary(Op::FSub, b, a),
            2 => builder.binary(Op::FSub, a, b),
            _ => b,
        };
        let mut result = of_lane(builder, 0);
        for other in (1..QUAD).filter(|other| lanes >> (6 - 2 * other) & 3 != lanes >> 6) {
            let is_other = builder.compare_with(Op::IEqual, lane, other.into());
            let own = of_lane(builder, other);
            result = builder.select(is_other, own, result);
        }
        result
    }
}
