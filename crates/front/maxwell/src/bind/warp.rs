//! The instructions that cross lanes.
//!
//! Those of a compute shader become [`Wave`] operations. In any other stage a subgroup of 32 lanes or more holds whole
//! warps, one after the other. A smaller one is a warp whose other lanes are not active, as the hardware may make it.

use relume_ir::spirv::{BuiltIn, Scope};
use relume_ir::{Builder, Error, Flags, Op, PrivateOp, Result, Type, Value};
use relume_lift::wave::Wave;

use super::Binder;
use crate::api::Stage;
use crate::decode::choices::ShuffleMode;
use crate::shuffle::{WARP, shuffle_source};

const QUAD: u32 = 4;

/// What the constant operands of a shuffle say about the lane that it reads.
struct Pattern {
    /// The size of the aligned group of lanes that it stays in.
    reach: u32,
    /// The bits in which it differs from the reader's, if those are always the same.
    flipped: Option<u32>,
    /// Its position in the group, if that is always the same.
    position: Option<u32>,
    /// Whether no bound can make the reader keep its own word.
    is_always_valid: bool,
}

impl Pattern {
    fn of(builder: &Builder, mode: ShuffleMode, b: Value, c: Value) -> Self {
        let distance = builder.values.bits(b).map(|b| b as u32 % WARP);
        let control = builder.values.bits(c).map(|c| c as u32);
        // The bits of a lane's number that may differ in the lane that it reads.
        let free = control.map_or(WARP - 1, |control| !(control >> 8) & (WARP - 1));
        let is_unbounded = control.is_some_and(|control| control & free == free) && (free + 1).is_power_of_two();
        let is_flip = |&distance: &u32| mode == ShuffleMode::Bfly && is_unbounded && distance <= free;
        let flipped = distance.filter(is_flip);
        let changed = match mode {
            ShuffleMode::Bfly => flipped.unwrap_or(distance.unwrap_or(WARP - 1) | free),
            _ => free,
        };
        let is_always_valid = is_unbounded && mode == ShuffleMode::Idx;
        let position = if is_always_valid { distance.map(|distance| distance & free) } else { None };
        Self { reach: (changed + 1).next_power_of_two().max(QUAD), flipped, position, is_always_valid }
    }

    /// The lane that `lane` reads.
    fn source(&self, builder: &mut Builder, mode: ShuffleMode, lane: Value, b: Value, c: Value) -> Value {
        let (source, is_valid) = shuffle_source(builder, mode, lane, b, c);
        if self.is_always_valid { source } else { builder.select(is_valid, source, lane) }
    }
}

impl Binder<'_, '_> {
    fn is_compute(&self) -> bool {
        self.shader.state.stage == Stage::Compute
    }

    /// Asks for subgroups of so many lanes, or for the target's largest.
    fn ask_for_lanes(&mut self, count: u32) -> Result<()> {
        let (smallest, largest) = self.shader.target.subgroup_sizes().into_inner();
        let patch = self.shader.program.header.threads_per_primitive();
        if self.shader.state.stage == Stage::TessControl && largest < count.min(patch) {
            return Err(Error::unsupported(
                "the threads of a patch look at each other, and no subgroup holds them all",
            ));
        }
        let known = self.lifted.subgroup_sizes.as_ref().map_or(smallest, |sizes| *sizes.start());
        self.lifted.subgroup_sizes = Some(known.max(count).min(largest)..=largest);
        Ok(())
    }

    fn host_lane(&mut self, builder: &mut Builder) -> Value {
        self.built_in_word(builder, BuiltIn::SubgroupLocalInvocationId, 0)
    }

    fn holds_many_warps(&self) -> bool {
        *self.shader.target.subgroup_sizes().end() > WARP
    }

    pub(super) fn lane(&mut self, builder: &mut Builder) -> Result<Value> {
        self.ask_for_lanes(WARP)?;
        let lane = self.host_lane(builder);
        Ok(builder.and(lane, WARP - 1))
    }

    pub(super) fn ballot(&mut self, builder: &mut Builder, vote: Value) -> Result<Value> {
        if self.is_compute() {
            return Ok(Wave::ballot(builder, vote)[0]);
        }
        self.ask_for_lanes(WARP)?;
        let scope = builder.u32(Scope::Subgroup as u32);
        let ty = builder.types.vector(Type::U32, 4);
        let warps = builder.emit(Op::GroupNonUniformBallot, ty, &[scope, vote]);
        if !self.holds_many_warps() {
            return Ok(builder.extract(warps, 0));
        }
        let lane = self.host_lane(builder);
        let warp = builder.shr(lane, WARP.ilog2());
        Ok(builder.emit(Op::VectorExtractDynamic, Type::U32, &[warps, warp]))
    }

    pub(super) fn shuffle(
        &mut self,
        builder: &mut Builder,
        mode: ShuffleMode,
        word: Value,
        b: Value,
        c: Value,
    ) -> Result<Value> {
        let pattern = Pattern::of(builder, mode, b, c);
        if !self.is_compute() {
            self.ask_for_lanes(pattern.reach)?;
            return Ok(self.shuffle_in_subgroup(builder, &pattern, mode, [word, b, c]));
        }
        if let Some(flipped) = pattern.flipped {
            return Ok(Wave::Flip.emit(builder, Type::U32, &[word], &[flipped]));
        }
        let lane = Wave::Lane.read(builder);
        let source = pattern.source(builder, mode, lane, b, c);
        Ok(Wave::Shuffle.emit(builder, Type::U32, &[word, source], &[pattern.reach]))
    }

    fn shuffle_in_subgroup(
        &mut self,
        builder: &mut Builder,
        pattern: &Pattern,
        mode: ShuffleMode,
        [word, b, c]: [Value; 3],
    ) -> Value {
        let scope = builder.u32(Scope::Subgroup as u32);
        let largest = *self.shader.target.subgroup_sizes().end();
        if let Some(flipped) = pattern.flipped
            && pattern.reach <= largest
        {
            let flipped = builder.u32(flipped);
            return builder.emit(Op::GroupNonUniformShuffleXor, Type::U32, &[scope, word, flipped]);
        }
        if let Some(position) = pattern.position
            && pattern.reach == QUAD
            && self.shader.state.stage == Stage::Fragment
            && builder.values.bits(c).is_some_and(|control| control >> 8 & 3 == 0)
        {
            let position = builder.u32(position);
            return builder.emit(Op::GroupNonUniformQuadBroadcast, Type::U32, &[scope, word, position]);
        }
        let host_lane = self.host_lane(builder);
        let lane = builder.and(host_lane, WARP - 1);
        let mut source = pattern.source(builder, mode, lane, b, c);
        if pattern.reach > largest {
            // What a lane that is not active gives is not defined, and the reader's own word is as good as any.
            let exists = builder.compare(Op::ULessThan, source, largest);
            source = builder.select(exists, source, lane);
        }
        if self.holds_many_warps() {
            let warp = builder.and(host_lane, !(WARP - 1));
            source = builder.or(warp, source);
        }
        builder.emit(Op::GroupNonUniformShuffle, Type::U32, &[scope, word, source])
    }

    /// Each lane of a quad has two bits of `lanes`, the first lane the highest: A + B, B - A, A - B or B.
    pub(super) fn swizzled_add(&mut self, builder: &mut Builder, lanes: u32, a: Value, b: Value) -> Value {
        builder.float_flags = Flags::PRECISE;
        let host_lane = if self.is_compute() { Wave::Lane.read(builder) } else { self.host_lane(builder) };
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
