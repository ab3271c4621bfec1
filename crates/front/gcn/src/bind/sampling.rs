//! Image instructions that take a sampler: from a list of address registers to the description of a sample.

use relume_ir::spirv::Dim;
use relume_ir::{Builder, Error, ErrorKind, Result, Type, Value};
use relume_lift::image::{self, Level, queries};

use super::handles::{DescriptorId, Handle};
use super::images::Access;
use super::resources::{Usage, View};
use super::{Binder, cubes};
use crate::access::{self, ImageAction, Sampling};
use crate::api::Stage;

/// The bit of the first word of an S# that says that coordinates count texels.
const UNNORMALIZED: u32 = 1 << 15;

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

/// Refuses what the host cannot do with this kind of image.
fn check(access: &Access, form: Sampling) -> Result<()> {
    let image = access.image;
    let cause = if image.multisampled {
        "a multisampled image cannot be sampled"
    } else if form.compares && (image.dim == Dim::Dim3D || image.component != Type::F32) {
        "the image has no depths to compare"
    } else if form.gathers && !matches!(image.dim, Dim::Dim2D | Dim::DimCube) {
        "only 2D images and cubes can be gathered from"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Guest, cause))
}

impl Binder<'_, '_> {
    /// Gives four components of the image's type. `sampler` is the option of `handle` that this access is for.
    pub(super) fn sample(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        action: ImageAction,
        handle: &Handle,
        sampler: DescriptorId,
    ) -> Result<Value> {
        let form = if let ImageAction::Sample(form) = action { form } else { Sampling::PLAIN };
        check(access, form)?;
        let texture =
            self.texture(builder, access, handle, View::Sampler { descriptor: sampler, compares: form.compares })?;
        let (mut sampling, mut level) = read_addresses(builder, access, form, texture);
        if access.image.dim == Dim::DimCube {
            unproject_cube(builder, &mut sampling, &mut level, access.image.arrayed);
        } else if access.inst.is_unnormalized() || self.field(sampler, 0, UNNORMALIZED)? != 0 {
            sampling.normalize(builder, &mut level);
        }
        if action == ImageAction::QueryLevel {
            return self.query_level(builder, access, &sampling);
        }
        if self.shader.state.stage != Stage::Fragment {
            level = level.without_quads(builder);
        }
        if form.gathers {
            return self.gather(builder, access, &sampling, level, sampler);
        }
        let texel = if sampling.has_portable_offsets(builder) {
            sampling.sample(builder, level, self.shader.target, &mut self.lifted)?.value
        } else {
            self.sample_moved(builder, access, &sampling, level, sampler)?
        };
        Ok(if form.compares { builder.vector(&[texel; 4]) } else { texel })
    }

    /// The image with a sampler.
    fn texture(&mut self, builder: &mut Builder, access: &Access, handle: &Handle, sampler: View) -> Result<Value> {
        let variable = self.variable(builder, sampler, Usage::default());
        let element = self.element(builder, handle)?;
        let pointer = builder.access_chain(variable, element.as_slice());
        builder.mark_non_uniform(pointer);
        let loaded_image = image::load_descriptor(builder, access.pointer);
        let loaded_sampler = image::load_descriptor(builder, pointer);
        Ok(image::with_sampler(builder, loaded_image, loaded_sampler))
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
