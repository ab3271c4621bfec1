//! Sampling and gathering.

use relume_ir::{Error, Op, Result, Type, TypeKind, Value};
use relume_lift::image::{self, Level, Texel};

use super::Emitter;
use super::handles::Handle;
use crate::shader::{Class, View};

/// The operands of a sample or a gather. Floats are `F32`; coordinates and offsets that the texture lacks are ignored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sampling {
    pub texture: Handle,
    pub sampler: Handle,
    pub coordinates: [Value; 4],
    pub offsets: Option<[Value; 3]>,
    pub reference: Option<Value>,
    /// The least level of detail.
    pub clamp: Option<Value>,
    pub wants_status: bool,
}

impl Sampling {
    pub fn new(texture: Handle, sampler: Handle, coordinates: [Value; 4]) -> Self {
        Self { texture, sampler, coordinates, offsets: None, reference: None, clamp: None, wants_status: false }
    }
}

impl Emitter<'_, '_> {
    /// Checks the texture and the sampler, and describes the read in the terms that all front ends share.
    fn describe(&mut self, sampling: &Sampling) -> Result<image::Sampling> {
        let Sampling { mut texture, sampler, .. } = *sampling;
        let kind = texture.view.kind;
        if texture.view.class != Class::Srv || kind.is_buffer() || kind.is_multisampled() || kind.is_feedback() {
            return Err(texture.misuse("sampling"));
        }
        if sampler.view.class != Class::Sampler {
            return Err(sampler.misuse("use as a sampler"));
        }
        if sampling.reference.is_some() {
            texture.view = View { component: Type::F32, ..texture.view };
        }
        let sampler_type = self.types.intern(TypeKind::Sampler);
        let loaded_image = self.image(&texture)?;
        let loaded_sampler = self.load_descriptor(&sampler, sampler_type)?;
        Ok(image::Sampling {
            texture: image::with_sampler(self, loaded_image, loaded_sampler),
            coordinates: sampling.coordinates[..kind.coordinates()].into(),
            offsets: sampling.offsets.map(|offsets| offsets[..kind.dimensions()].into()).unwrap_or_default(),
            reference: sampling.reference,
            min_level: sampling.clamp,
            wants_status: sampling.wants_status,
        })
    }

    /// Samples a texture. A comparison gives a scalar.
    pub fn sample(&mut self, sampling: &Sampling, mut level: Level) -> Result<Texel> {
        if level.is_implicit() {
            self.require_quads()?;
            if self.context.emulates_derivatives() {
                level = self.emulated_gradients(sampling, level);
            }
        }
        let skips_levels =
            self.context.options.workarounds.skip_small_cube_levels && sampling.texture.view.kind.is_cube();
        if skips_levels && let Level::Explicit(wanted) = level {
            level = Level::Explicit(self.large_cube_level(&sampling.texture, wanted)?);
        }
        let sampling = self.describe(sampling)?;
        sampling.sample(&mut self.builder, level, self.context.target, &mut self.context.lifted)
    }

    /// Gathers one channel of four texels, or four comparisons. An offset counts with its low six bits.
    pub fn gather(&mut self, sampling: &Sampling, channel: u32) -> Result<Texel> {
        let kind = sampling.texture.view.kind;
        if kind.dimensions() != 2 && !kind.is_cube() {
            return Err(sampling.texture.misuse("a gather"));
        }
        let mut sampling = self.describe(sampling)?;
        let [first_bit, width] = [0, 6].map(|number| self.u32(number));
        for offset in &mut sampling.offsets {
            *offset = self.emit(Op::BitFieldSExtract, Type::U32, &[*offset, first_bit, width]);
        }
        sampling.gather(&mut self.builder, channel & 3, self.context.target)
    }

    /// The level of detail that a sample would use: clamped, and not clamped.
    pub fn level_of_detail(&mut self, sampling: &Sampling) -> Result<[Value; 2]> {
        self.require_quads()?;
        if self.context.emulates_derivatives() {
            return Err(Error::unsupported(
                "a query for the level of detail needs derivative groups, which the target lacks",
            ));
        }
        Ok(self.describe(sampling)?.query_level(self))
    }
}
