//! What guests can do with images and Vulkan cannot, in terms of what it can.

use relume_ir::spirv::{Dim, ImageOperands};
use relume_ir::{Builder, Module, Op, Result, Type, Value, ValueList};
use relume_target::{Lifted, Target};

use super::{Level, Sampling, queries, type_of};

/// The offsets that every device takes as constants.
const PORTABLE_OFFSETS: std::ops::Range<i32> = -8..8;

impl Level {
    /// The level in a stage that has no quads, where all derivatives are zero.
    pub fn without_quads(self, builder: &mut Builder) -> Self {
        if self.is_implicit() { Self::Explicit(builder.f32(0.0)) } else { self }
    }

    /// Makes a sample with an implicit level take `gradients` instead, which have a component for each axis. Its bias
    /// becomes a factor of them. The builder stands before the sample.
    pub fn make_explicit(builder: &mut Builder, sample: Value, mut gradients: [Value; 2]) {
        // The optional operands follow the texture, the coordinates and perhaps a reference.
        let (explicit, first_optional) = match builder.values.op(sample) {
            Op::ImageSampleImplicitLod => (Op::ImageSampleExplicitLod, 2),
            Op::ImageSparseSampleImplicitLod => (Op::ImageSparseSampleExplicitLod, 2),
            Op::ImageSampleDrefImplicitLod => (Op::ImageSampleDrefExplicitLod, 3),
            Op::ImageSparseSampleDrefImplicitLod => (Op::ImageSparseSampleDrefExplicitLod, 3),
            _ => return,
        };
        let mut ids = builder.values.copy_ids(sample);
        let mask = builder.values.literals(sample).first().copied().unwrap_or(0);
        let mask = ImageOperands::from_bits_retain(mask);
        if mask.contains(ImageOperands::BIAS) {
            let bias = ids.remove(first_optional);
            let factor = builder.unary(Op::Exp2, bias);
            let is_vector = builder.types.is_vector(builder.ty(gradients[0]));
            let scale = if is_vector { Op::VectorTimesScalar } else { Op::FMul };
            gradients = gradients.map(|gradient| builder.binary(scale, gradient, factor));
        }
        ids.insert_from_slice(first_optional, &gradients);
        let mask = mask.difference(ImageOperands::BIAS) | ImageOperands::GRAD;
        builder.values.rewrite(sample, explicit, &ids, &[mask.bits()]);
    }
}

impl Sampling {
    /// Turns coordinates and gradients that count texels into fractions of the image. Vulkan's own samplers for such
    /// coordinates allow no layers, levels, offsets or comparisons.
    pub fn normalize(&mut self, builder: &mut Builder, level: &mut Level) {
        let first_level = builder.u32(0);
        let sizes = self.float_sizes(builder, first_level);
        let mut divide = |axes: &mut [Value]| {
            for (axis, &size) in axes.iter_mut().zip(&sizes) {
                *axis = builder.binary(Op::FDiv, *axis, size);
            }
        };
        divide(&mut self.coordinates);
        if let Level::Gradients(by_x, by_y) = level {
            divide(by_x);
            divide(by_y);
        }
    }

    /// Moves the coordinates along each axis by a part of a texel of the first level. The image is no cube.
    pub fn nudge(&mut self, builder: &mut Builder, texels: f32) {
        let first_level = builder.u32(0);
        let sizes = self.float_sizes(builder, first_level);
        for (coordinate, size) in self.coordinates.iter_mut().zip(sizes) {
            let distance = builder.binary(Op::FDiv, texels, size);
            *coordinate = builder.binary(Op::FAdd, *coordinate, distance);
        }
    }

    /// Whether every device can sample with these offsets.
    pub fn has_portable_offsets(&self, module: &Module) -> bool {
        let is_portable =
            |&offset: &Value| module.values.bits(offset).is_some_and(|bits| PORTABLE_OFFSETS.contains(&(bits as i32)));
        type_of(module, self.texture).dim == Dim::DimCube || self.offsets.iter().all(is_portable)
    }

    /// The same read without offsets, at coordinates that are moved by them in texels of a `u32` level.
    #[must_use]
    pub fn moved_by_offsets(&self, builder: &mut Builder, level: Value) -> Self {
        let sizes = self.float_sizes(builder, level);
        let mut moved = Self { offsets: ValueList::new(), ..self.clone() };
        for (axis, (&offset, size)) in self.offsets.iter().zip(sizes).enumerate() {
            let texels = builder.emit(Op::ConvertSToF, Type::F32, &[offset]);
            let distance = builder.binary(Op::FDiv, texels, size);
            moved.coordinates[axis] = builder.binary(Op::FAdd, self.coordinates[axis], distance);
        }
        moved
    }

    /// The level of detail that these derivatives by x and by y ask for, in an image that is no cube.
    pub fn level_of_gradients(&self, builder: &mut Builder, gradients: [[Value; 3]; 2]) -> Value {
        let first_level = builder.u32(0);
        let sizes = self.float_sizes(builder, first_level);
        let [by_x, by_y] = gradients.map(|gradient| {
            let mut square = builder.f32(0.0);
            for (&slope, &size) in gradient.iter().zip(&sizes) {
                let texels = builder.binary(Op::FMul, slope, size);
                square = builder.emit(Op::Fma, Type::F32, &[texels, texels, square]);
            }
            square
        });
        let longest = builder.binary(Op::NMax, by_x, by_y);
        let longest = builder.binary(Op::NMax, longest, f32::MIN_POSITIVE);
        let doubled = builder.unary(Op::Log2, longest);
        builder.binary(Op::FMul, doubled, 0.5)
    }

    /// A gather in which each of the four texels has offsets of its own, which need not be constants.
    pub fn gather_scattered(
        &self,
        builder: &mut Builder,
        channel: u32,
        offsets: [ValueList; 4],
        target: &Target,
    ) -> Result<Value> {
        /// The component of a gather that holds the texel at the offset itself.
        const ORIGIN: u32 = 3;
        let mut texels = ValueList::new();
        for offsets in offsets {
            let footprint = Sampling { offsets, ..self.clone() }.gather(builder, channel, target)?;
            texels.push(builder.extract(footprint.value, ORIGIN));
        }
        Ok(builder.vector(&texels))
    }

    /// A gather from a 2D image at any `u32` level, as a sample at the centre of each of the four texels.
    pub fn gather_at_level<R>(
        &self,
        builder: &mut Builder,
        channel: u32,
        level: Value,
        target: &Target,
        lifted: &mut Lifted<R>,
    ) -> Result<Value> {
        /// The centres in the order of the result, from the corner of the texel that is first in memory.
        const CENTRES: [[f32; 2]; 4] = [[0.5, 1.5], [1.5, 1.5], [1.5, 0.5], [0.5, 0.5]];
        let sizes = self.float_sizes(builder, level);
        let level = Level::Explicit(builder.emit(Op::ConvertUToF, Type::F32, &[level]));
        let corner = [0, 1].map(|axis| self.first_gathered_texel(builder, axis, sizes[axis]));

        let mut sampling = Sampling { reference: self.reference, ..Sampling::new(self.texture, &self.coordinates) };
        let mut texels = ValueList::new();
        for centre in CENTRES {
            for axis in 0..2 {
                let position = builder.binary(Op::FAdd, corner[axis], centre[axis]);
                sampling.coordinates[axis] = builder.binary(Op::FDiv, position, sizes[axis]);
            }
            let texel = sampling.sample(builder, level, target, lifted)?;
            texels.push(builder.extract(texel.value, channel));
        }
        Ok(builder.vector(&texels))
    }

    /// The number, as an `f32`, of the lower of the two texels that a gather reads along an axis.
    fn first_gathered_texel(&self, builder: &mut Builder, axis: usize, size: Value) -> Value {
        let position = builder.binary(Op::FMul, self.coordinates[axis], size);
        let from_centre = builder.binary(Op::FSub, position, 0.5);
        let first = builder.unary(Op::Floor, from_centre);
        let Some(&offset) = self.offsets.get(axis) else { return first };
        let offset = builder.emit(Op::ConvertSToF, Type::F32, &[offset]);
        builder.binary(Op::FAdd, first, offset)
    }

    /// The texels of a level along each axis, as `f32`.
    fn float_sizes(&self, builder: &mut Builder, level: Value) -> ValueList {
        let size = queries::size(builder, self.texture, level);
        let mut sizes = ValueList::new();
        for axis in 0..queries::sized_axes(type_of(builder, self.texture)) {
            let texels = builder.extract(size, axis as u32);
            sizes.push(builder.emit(Op::ConvertUToF, Type::F32, &[texels]));
        }
        sizes
    }
}
