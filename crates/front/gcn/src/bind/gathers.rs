//! Gathers. The guest's choose a level as a sample does, and the host's read only the first.

use relume_ir::spirv::Dim;
use relume_ir::{Builder, Error, Op, Result, Type, Value};
use relume_lift::image::{Level, Sampling, queries};

use super::Binder;
use super::handles::DescriptorId;
use super::images::Access;
use crate::words::Words;

/// The fields of the second word of an S#, and of the third.
const LEVEL_BOUNDS: u32 = (1 << 24) - 1;
const LEVEL_BIAS: u32 = (1 << 14) - 1;
const LEVEL_FILTER: u32 = 3 << 26;

impl Binder<'_, '_> {
    pub(super) fn gather(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        sampling: &Sampling,
        level: Level,
        sampler: DescriptorId,
    ) -> Result<Value> {
        let target = self.shader.target;
        let channel = access.inst.channel_mask().trailing_zeros() % 4;
        let may_leave_first_level = asks_for_level(builder, sampling, level)
            && self.levels(access.descriptor)? > 1
            && self.field(sampler, 2, LEVEL_FILTER)? != 0;
        if !may_leave_first_level {
            return Ok(sampling.gather(builder, channel, target)?.value);
        }
        if access.image.dim == Dim::DimCube || self.field(sampler, 2, LEVEL_BIAS)? != 0 {
            return Err(Error::unsupported("a cube, or a sampler with a bias, gathers from the first level only"));
        }
        let bounds = self.field(sampler, 1, LEVEL_BOUNDS)?;
        let level = nearest_level(builder, sampling, level, bounds);
        sampling.gather_at_level(builder, channel, level, target, &mut self.lifted)
    }
}

/// Whether the operands may choose another level than the first.
fn asks_for_level(builder: &Builder, sampling: &Sampling, level: Level) -> bool {
    let may_be_above_zero = |level| builder.values.bits(level) != Some(0);
    let explicit = if let Level::Explicit(level) = level { Some(level) } else { None };
    level.is_implicit() || explicit.is_some_and(may_be_above_zero) || sampling.min_level.is_some_and(may_be_above_zero)
}

/// The level that a gather reads. `bounds` has the sampler's least and greatest, each in 4.8 fixed point.
fn nearest_level(builder: &mut Builder, sampling: &Sampling, level: Level, bounds: u32) -> Value {
    let mut wanted = match level {
        Level::Explicit(level) => level,
        Level::Implicit => sampling.query_level(builder)[1],
        Level::Bias(bias) => {
            let [_, computed] = sampling.query_level(builder);
            builder.binary(Op::FAdd, computed, bias)
        }
        // No gather takes gradients.
        Level::Gradients(..) => builder.f32(0.0),
    };
    if let Some(least) = sampling.min_level {
        wanted = builder.binary(Op::NMax, wanted, least);
    }
    let [least, greatest] = [bounds & 0xfff, bounds >> 12].map(|bound| bound as f32 / 256.0);
    let bounded = builder.clamp_float(wanted, least.min(greatest), greatest);
    let rounded = builder.binary(Op::FAdd, bounded, 0.5);
    let whole = builder.emit(Op::ConvertFToU, Type::U32, &[rounded]);
    queries::existing_level(builder, sampling.texture, whole)
}
