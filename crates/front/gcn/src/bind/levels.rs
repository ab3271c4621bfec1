//! What depends on the level that a sample reads, and that the host cannot do there: a gather above the first level,
//! and texel offsets that are computed or large. The shader then chooses the level itself, as the S# says.

use relume_ir::spirv::Dim;
use relume_ir::{Builder, Error, Op, Result, Type, Value};
use relume_lift::image::{Level, Sampling, Texel, queries};

use super::Binder;
use super::descriptors::Picked;
use super::images::Access;
use crate::fields::sampler::{ANISOTROPIC, GREATEST_LEVEL, LEAST_LEVEL, LEVEL_BIAS, LEVEL_FILTER, LINEAR_LEVELS};
use crate::words::Words;

/// The bounds and the bias count in these parts of a level.
const STEPS_PER_LEVEL: f32 = 256.0;

/// How an S# chooses levels.
#[derive(Clone, Copy)]
struct LevelRule {
    least: f32,
    greatest: f32,
    bias: f32,
    blends: bool,
}

impl Binder<'_, '_> {
    /// There is none if only the first level is read.
    fn level_rule(
        &mut self,
        builder: &Builder,
        access: &Access,
        sampling: &Sampling,
        level: Level,
        sampler: Picked,
    ) -> Result<Option<LevelRule>> {
        if !asks_for_level(builder, sampling, level) || self.levels(access.descriptor)? == 1 {
            return Ok(None);
        }
        let filter = self.fixed(sampler, LEVEL_FILTER)?;
        if filter == 0 {
            return Ok(None);
        }
        if sampling.wants_status {
            return Err(Error::unsupported("a read whose level the shader has to choose itself has no status"));
        }
        let least = self.fixed(sampler, LEAST_LEVEL)? as f32 / STEPS_PER_LEVEL;
        let greatest = self.fixed(sampler, GREATEST_LEVEL)? as f32 / STEPS_PER_LEVEL;
        let unused_bits = LEVEL_BIAS.mask.leading_zeros();
        let bias = (self.fixed(sampler, LEVEL_BIAS)? << unused_bits) as i32 >> unused_bits;
        let blends = filter == LINEAR_LEVELS;
        Ok(Some(LevelRule { least: least.min(greatest), greatest, bias: bias as f32 / STEPS_PER_LEVEL, blends }))
    }

    pub(super) fn gather(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        sampling: &Sampling,
        level: Level,
        sampler: Picked,
    ) -> Result<Texel> {
        let target = self.shader.target;
        let channel = access.request.inst.channel_mask().trailing_zeros() % 4;
        let Some(rule) = self.level_rule(builder, access, sampling, level, sampler)? else {
            return sampling.gather(builder, channel, target);
        };
        if access.image.dim == Dim::DimCube || rule.bias != 0.0 {
            return Err(Error::unsupported("a cube, or a sampler with a bias, gathers from the first level only"));
        }
        let wanted = rule.level_of_detail(builder, sampling, level);
        let level = whole_level(builder, sampling, wanted, 0.5);
        let value = sampling.gather_at_level(builder, channel, level, target, &mut self.lifted)?;
        Ok(Texel { value, status: None })
    }

    /// A sample whose offsets become a part of its coordinates. They count the texels of each level that it reads.
    pub(super) fn sample_moved(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        sampling: &Sampling,
        level: Level,
        sampler: Picked,
    ) -> Result<Texel> {
        let target = self.shader.target;
        let Some(rule) = self.level_rule(builder, access, sampling, level, sampler)? else {
            let first_level = builder.u32(0);
            let moved = sampling.moved_by_offsets(builder, first_level);
            return moved.sample(builder, level, target, &mut self.lifted);
        };
        let is_anisotropic = !matches!(level, Level::Explicit(_)) && self.fixed(sampler, ANISOTROPIC)? != 0;
        let splits_level = |bound: f32| bound.fract() != 0.0 && bound < 15.0;
        if is_anisotropic || (rule.blends && (splits_level(rule.least) || splits_level(rule.greatest))) {
            return Err(Error::unsupported(
                "a texel offset that is computed or beyond -8..=7 needs a sampler that is isotropic and has whole bounds",
            ));
        }

        let wanted = rule.level_of_detail(builder, sampling, level);
        // The host adds the bias to an explicit level too.
        let mut sample_at = |builder: &mut Builder, whole: Value, level_of_detail: Value| {
            let moved = Sampling { min_level: None, ..sampling.moved_by_offsets(builder, whole) };
            let unbiased = builder.binary(Op::FSub, level_of_detail, rule.bias);
            moved.sample(builder, Level::Explicit(unbiased), target, &mut self.lifted)
        };
        if !rule.blends || access.image.component != Type::F32 {
            let nearest = whole_level(builder, sampling, wanted, 0.5);
            return sample_at(builder, nearest, wanted);
        }

        blend_levels(builder, sampling, wanted, sample_at)
    }
}

/// Samples the two levels around a level of detail, each with `sample_at(whole level, level of detail)`, and blends.
fn blend_levels(
    builder: &mut Builder,
    sampling: &Sampling,
    wanted: Value,
    mut sample_at: impl FnMut(&mut Builder, Value, Value) -> Result<Texel>,
) -> Result<Texel> {
    /// A level of detail that minifies, and whose share of the second level rounds to nothing.
    const BARELY_MINIFIED: f32 = 1.0 / 65536.0;
    let [lower, upper] = [0.0, 1.0].map(|step| whole_level(builder, sampling, wanted, step));
    let [lower_level, upper_level] = [lower, upper].map(|whole| builder.emit(Op::ConvertUToF, Type::F32, &[whole]));
    // Level 0 must still take the filter that minifies, unless the wanted level magnifies.
    let minified = builder.binary(Op::NMax, lower_level, BARELY_MINIFIED);
    let lower_level = builder.binary(Op::NMin, minified, wanted);
    let near = sample_at(builder, lower, lower_level)?.value;
    let upper_level = builder.binary(Op::NMax, upper_level, lower_level);
    let far = sample_at(builder, upper, upper_level)?.value;

    let share = builder.unary(Op::Fract, wanted);
    let ty = builder.ty(near);
    let shares = vec![share; builder.types.lanes(ty) as usize];
    let shares = builder.vector(&shares);
    Ok(Texel { value: builder.emit(Op::FMix, ty, &[near, far, shares]), status: None })
}

/// Whether the operands may choose another level than the first.
fn asks_for_level(builder: &Builder, sampling: &Sampling, level: Level) -> bool {
    let may_be_above_zero = |level| builder.values.bits(level) != Some(0);
    let is_first = matches!(level, Level::Explicit(level) if !may_be_above_zero(level));
    !is_first || sampling.min_level.is_some_and(may_be_above_zero)
}

impl LevelRule {
    /// The level of detail with the bias and within the bounds.
    fn level_of_detail(self, builder: &mut Builder, sampling: &Sampling, level: Level) -> Value {
        // What the host computes has the sampler's bias already.
        let mut wanted = match level {
            Level::Implicit => sampling.query_level(builder)[1],
            Level::Bias(bias) => {
                let [_, computed] = sampling.query_level(builder);
                builder.binary(Op::FAdd, computed, bias)
            }
            Level::Explicit(level) => builder.binary(Op::FAdd, level, self.bias),
            Level::Gradients(by_x, by_y) => {
                let computed = sampling.level_of_gradients(builder, [by_x, by_y]);
                builder.binary(Op::FAdd, computed, self.bias)
            }
        };
        if let Some(least) = sampling.min_level {
            wanted = builder.binary(Op::NMax, wanted, least);
        }
        builder.clamp_float(wanted, self.least, self.greatest)
    }
}

/// The level of the image at or below `level_of_detail + step`.
fn whole_level(builder: &mut Builder, sampling: &Sampling, level_of_detail: Value, step: f32) -> Value {
    let raised = builder.binary(Op::FAdd, level_of_detail, step);
    let whole = builder.emit(Op::ConvertFToU, Type::U32, &[raised]);
    queries::existing_level(builder, sampling.texture, whole)
}
