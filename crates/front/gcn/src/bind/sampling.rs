//! Image instructions that take a sampler: from a list of address registers to the description of a sample.

use relume_ir::spirv::Dim;
use relume_ir::{Builder, Error, Op, Result, Type, Value};
use relume_lift::control::branch_over;
use relume_lift::image::{self, Level, queries};

use super::degamma::Degamma;
use super::descriptors::Picked;
use super::images::{Access, status_word};
use super::resources::{Usage, View};
use super::{Binder, cubes};
use crate::access::{self, ImageAction, Sampling};
use crate::api::Stage;
use crate::fields::sampler::UNNORMALIZED;
use crate::words::Words;

/// Reads the address registers. Those that an instruction has come in this order: offsets, bias, reference,
/// gradients, coordinates, level and least level.
fn read_addresses(builder: &mut Builder, access: &Access, form: Sampling, texture: Value) -> (image::Sampling, Level) {
    let axes = queries::sized_axes(access.image);
    let mut sampling = image::Sampling::new(texture, &[]);
    let mut words = access.addresses;
    if form.has_offsets {
        sampling.offsets = (0..axes as u32).map(|axis| builder.bit_field(words[0], 8 * axis, 6, true)).collect();
        words = &words[1..];
    }

    let zero = builder.f32(0.0);
    let mut words = words.iter();
    let mut next = || words.next().map_or(zero, |&word| builder.bitcast(Type::F32, word));
    let mut level = match form.level {
        access::Level::Biased => Level::Bias(next()),
        access::Level::Zero => Level::Explicit(zero),
        _ => Level::Implicit,
    };
    if form.compares {
        sampling.reference = Some(next());
    }
    if form.level == access::Level::Gradients {
        let mut next_gradient = || std::array::from_fn(|axis| if axis < axes { next() } else { zero });
        let by_x = next_gradient();
        let by_y = next_gradient();
        level = Level::Gradients(by_x, by_y);
    }
    // A cube has its face where an array has its layer.
    let has_layer = access.image.arrayed || access.image.dim == Dim::DimCube;
    sampling.coordinates = (0..axes + usize::from(has_layer)).map(|_| next()).collect();
    if form.level == access::Level::Explicit {
        level = Level::Explicit(next());
    }
    if form.is_clamped {
        sampling.min_level = Some(next());
    }
    (sampling, level)
}

/// Turns a point on a face, and gradients along it, into directions.
fn unproject_cube(builder: &mut Builder, sampling: &mut image::Sampling, level: &mut Level, is_arrayed: bool) {
    let [s, t, third] = [0, 1, 2].map(|axis| sampling.coordinates[axis]);
    let (layer, face) = cubes::split_face(builder, third);
    let mut original = cubes::original_direction(&builder.values, [s, t, third]);
    if let Level::Gradients(by_x, by_y) = level {
        // The gradients are those of a point on the unit cube, so the direction must not be longer.
        original = None;
        for gradient in [by_x, by_y] {
            *gradient = cubes::on_face(builder, gradient[0], gradient[1], 0.0, face);
        }
    }
    let direction = original.unwrap_or_else(|| cubes::direction(builder, s, t, face));
    sampling.coordinates = direction.into_iter().map(|axis| builder.values.resolve(axis)).collect();
    if is_arrayed {
        sampling.coordinates.push(layer);
    }
}

/// Turns coordinates and gradients that count texels into fractions, where a condition holds.
fn normalize_if(builder: &mut Builder, counts_texels: Value, sampling: &mut image::Sampling, level: &mut Level) {
    if builder.values.bits(counts_texels) == Some(0) {
        return;
    }
    let given = sampling.coordinates.clone();
    let given_level = *level;
    sampling.normalize(builder, level);
    let mut keep_unless = |normalized: &mut [Value], given: &[Value]| {
        for (axis, &given) in normalized.iter_mut().zip(given) {
            *axis = builder.choose(counts_texels, *axis, given);
        }
    };
    keep_unless(&mut sampling.coordinates, &given);
    if let (Level::Gradients(by_x, by_y), Level::Gradients(given_by_x, given_by_y)) = (level, given_level) {
        keep_unless(by_x, &given_by_x);
        keep_unless(by_y, &given_by_y);
    }
}

impl Binder<'_, '_> {
    /// Gives four components of the image's type. A status is in each of them.
    pub(super) fn sample(&mut self, builder: &mut Builder, access: &Access, sampler: Picked) -> Result<Value> {
        let form = if let ImageAction::Sample(form) = access.request.action { form } else { Sampling::PLAIN };
        let degamma = self.degamma(builder, access, sampler, form)?;
        let Degamma::ByView { pointer, applies } = degamma else {
            return self.sample_view(builder, access, access.pointer, sampler, form, degamma);
        };
        let views = if builder.values.is_constant(applies) { &[pointer][..] } else { &[pointer, access.pointer] };
        let choice = builder.choose(applies, 0, 1);
        let ty = builder.types.vector(access.image.component, 4);
        let texel = branch_over(builder, choice, views.len(), ty, |builder, arm| {
            self.sample_view(builder, access, views[arm], sampler, form, Degamma::Never).map(Some)
        })?;
        texel.ok_or_else(|| relume_ir::Error::internal("a sample without a result"))
    }

    fn sample_view(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        image: Value,
        sampler: Picked,
        form: Sampling,
        degamma: Degamma,
    ) -> Result<Value> {
        let action = access.request.action;
        let texture = self.texture(builder, image, sampler, form.compares);
        let (mut sampling, mut level) = read_addresses(builder, access, form, texture);
        sampling.wants_status = access.request.wants_status;
        if access.image.dim == Dim::DimCube {
            unproject_cube(builder, &mut sampling, &mut level, access.image.arrayed);
        } else {
            let counts_texels = self.counts_texels(builder, access, sampler)?;
            normalize_if(builder, counts_texels, &mut sampling, &mut level);
        }
        if action == ImageAction::QueryLevel {
            return self.query_level(builder, access, &sampling);
        }
        if self.shader.state.stage != Stage::Fragment {
            level = level.without_quads(builder);
        }

        let texel = if form.gathers {
            self.gather(builder, access, &sampling, level, sampler)?
        } else if sampling.has_portable_offsets(builder) {
            sampling.sample(builder, level, self.shader.target, &mut self.lifted)?
        } else {
            self.sample_moved(builder, access, &sampling, level, sampler)?
        };
        let scalar = match texel.status {
            Some(residency) => {
                let status = status_word(builder, residency);
                builder.bitcast(access.image.component, status)
            }
            None if form.compares && !form.gathers => texel.value,
            None if let Degamma::ByCode(applies) = degamma => {
                return self.degamma_in_code(builder, access, form, applies, texel.value);
            }
            None => return Ok(texel.value),
        };
        Ok(builder.vector(&[scalar; 4]))
    }

    fn counts_texels(&mut self, builder: &mut Builder, access: &Access, sampler: Picked) -> Result<Value> {
        if access.request.inst.is_unnormalized() {
            return Ok(builder.bool(true));
        }
        let bit = self.variable_field(builder, sampler, UNNORMALIZED)?;
        Ok(builder.compare(Op::INotEqual, bit, 0))
    }

    /// The image with a sampler.
    fn texture(&mut self, builder: &mut Builder, image: Value, sampler: Picked, compares: bool) -> Value {
        let variable = self.variable(builder, View::Sampler { known: sampler.known, compares }, Usage::default());
        let pointer = builder.access_chain(variable, sampler.element.as_slice());
        builder.mark_non_uniform(pointer);
        let loaded_image = image::load_descriptor(builder, image);
        let loaded_sampler = image::load_descriptor(builder, pointer);
        image::with_sampler(builder, loaded_image, loaded_sampler)
    }

    fn query_level(&self, builder: &mut Builder, access: &Access, sampling: &image::Sampling) -> Result<Value> {
        if self.shader.state.stage != Stage::Fragment {
            return Err(Error::unsupported("only a pixel shader has derivatives"));
        }
        let [accessed, computed] = sampling.query_level(builder);
        let zero = builder.f32(0.0);
        let channels = [accessed, computed, zero, zero].map(|channel| builder.bitcast(access.image.component, channel));
        Ok(builder.vector(&channels))
    }
}
