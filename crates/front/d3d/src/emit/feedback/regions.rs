//! Sampler feedback in the format that vkd3d-proton decodes.
//!
//! A map is an `R64_UINT` image. Each level has its own grid of regions, which starts at texel (0, 0), and bit
//! `4 * n` of a texel says that this region of level `n` was sampled. The other three bits of a level stand for
//! neighbours, which are marked in their own texels here. The host pads the image so that the low four bits of its
//! width and height are the logarithms of a region's.

use relume_ir::{Op, Result, Type, Value};
use relume_lift::image::Level;

use crate::emit::{AtomicOp, Emitter, Handle, Sampling};

const BITS_PER_LEVEL: u32 = 4;
/// The logarithm of the most texels that an anisotropic filter spans.
const MAX_SPAN_BITS: u64 = 4;
/// Less than a filter can tell, in texels or in levels. It keeps rounding errors from reaching the next one.
const SLACK: f64 = 1.0 / 256.0;

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// The width and the height of level 0.
    pub texels: Value,
    pub layers: Value,
    /// The width and the height of the map.
    pub map: Value,
}

impl Emitter<'_, '_> {
    pub(super) fn mark_own_regions(
        &mut self,
        map: &Handle,
        sampling: &Sampling,
        level: Level,
        sizes: Sizes,
    ) -> Result<()> {
        self.context.require_type(Type::U64)?;
        let texels = self.floats_of(sizes.texels);
        let (levels, slopes) = self.levels(sampling, level, texels)?;
        let span_bits = self.span_bits(slopes, level, texels);
        let region_bits = self.binary_with(Op::BitwiseAnd, sizes.map, 15);
        let layer = self.layer(sampling, sizes.layers);
        let centre = self.vector(&sampling.coordinates[..2]);
        let centre = self.unary(Op::Fract, centre);

        self.for_each_number(levels, |emitter, level| {
            let corners = emitter.texel_box(centre, span_bits, sizes.texels, level);
            let [first, last] = corners.map(|texel| emitter.shr(texel, region_bits));
            let distance = emitter.binary(Op::ISub, last, first);
            let counts = emitter.binary_with(Op::IAdd, distance, 1);
            let one = emitter.constant(Type::U64, 1);
            let position = emitter.scale(level, BITS_PER_LEVEL);
            let position = emitter.resize(position, Type::U64, false);
            let bit = emitter.shl(one, position);
            emitter.for_each_cell(counts, |emitter, place| {
                let region = emitter.add(first, place);
                let [x, y] = [0, 1].map(|axis| emitter.extract(region, axis));
                emitter.atomic_on_view(map, [x, y, layer], AtomicOp::Plain(Op::AtomicOr), bit)?;
                Ok(())
            })
        })
    }

    /// For each axis, the logarithm of the texels of level 0 that the filter spans. Devices round that up.
    fn span_bits(&mut self, slopes: Option<[Value; 2]>, level: Level, texels: Value) -> Value {
        let floats = self.ty(texels);
        let words = self.types.vector(Type::U32, 2);
        let Some(slopes) = slopes else { return self.zero(words) };
        let [by_x, by_y] = slopes.map(|slope| self.unary(Op::FAbs, slope));
        let reach = self.binary(Op::NMax, by_x, by_y);
        let mut span = self.binary(Op::FMul, reach, texels);
        if let Level::Bias(bias) = level {
            let factor = self.unary(Op::Exp2, bias);
            span = self.binary(Op::VectorTimesScalar, span, factor);
        }
        let [one, slack] = [1.0, SLACK].map(|number| self.float(floats, number));
        let span = self.binary(Op::NMax, span, one);
        let bits = self.unary(Op::Log2, span);
        let bits = self.binary(Op::FSub, bits, slack);
        let bits = self.unary(Op::Ceil, bits);
        self.emit(Op::ConvertFToUSat, words, &[bits])
    }

    /// The first and the last texel of a level that the filter reads.
    fn texel_box(&mut self, centre: Value, span_bits: Value, texels: Value, level: Value) -> [Value; 2] {
        let words = self.ty(texels);
        let level = self.vector(&[level; 2]);
        let size = self.shr(texels, level);
        let last = self.last_of(size);
        let size = self.binary_with(Op::IAdd, last, 1);
        let size = self.floats_of(size);
        let middle = self.binary(Op::FMul, centre, size);

        let bits = self.binary(Op::UMax, span_bits, level);
        let bits = self.binary(Op::ISub, bits, level);
        let bits = self.binary_with(Op::UMin, bits, MAX_SPAN_BITS);
        let one = self.constant(words, 1);
        let span = self.shl(one, bits);
        let span = self.floats_of(span);
        let floats = self.ty(span);
        let [slack, half] = [SLACK, 0.5].map(|number| self.float(floats, number));
        let span = self.binary(Op::FSub, span, slack);
        let radius = self.binary(Op::FMul, span, half);
        [Op::FSub, Op::FAdd].map(|op| {
            let edge = self.binary(op, middle, radius);
            let texel = self.emit(Op::ConvertFToUSat, words, &[edge]);
            self.binary(Op::UMin, texel, last)
        })
    }
}
