//! Sampler feedback, which Vulkan lacks.
//!
//! A map of either kind is an `R32_UINT` image with one texel for each mip region of level 0, in which bit `n` says
//! that level `n` was sampled there. A shader cannot see its sampler's state, so it marks what any filter could read,
//! with both of the address modes that tier 0.9 has. [`regions`] writes vkd3d-proton's format instead.

mod regions;

use relume_ir::{Edge, Op, Result, Type, Value};

use super::atomics::AtomicOp;
use super::handles::Handle;
use super::sampling::Sampling;
use super::{Emitter, Level};
use crate::api::FeedbackFormat;
use crate::shader::{Class, ResourceKind};

const MAX_ANISOTROPY: f64 = 16.0;
/// A little less than the least weight that a filter can give to a level.
const LEAST_WEIGHT: f32 = 3.0 / 1024.0;
/// The steps across a footprint along one axis. It is about 16 texels long at most, and a region at least 4.
const MAX_STEPS: u64 = 7;

/// The sizes of a texture and of its map. Each is a pair, for x and y.
#[derive(Clone, Copy)]
struct Grid {
    /// Those of level 0, as floats.
    texels: Value,
    /// The binary logarithm of the texels in a region.
    region_bits: Value,
    last_region: Value,
}

/// What one sample may read.
#[derive(Clone, Copy)]
struct Footprint {
    /// A box in texture coordinates.
    corner: Value,
    extent: Value,
    layer: Value,
    /// One bit for each level.
    levels: Value,
}

impl Emitter<'_, '_> {
    /// Marks what a sample would read. The function must have the free form, and this moves to a new block.
    pub fn write_feedback(&mut self, map: &Handle, sampling: &Sampling, level: Level) -> Result<()> {
        let texture = sampling.texture;
        if !map.view.kind.is_feedback() || map.view.class != Class::Uav {
            return Err(map.misuse("writing feedback"));
        }
        let paired = if map.view.kind.is_arrayed() { ResourceKind::Texture2DArray } else { ResourceKind::Texture2D };
        if texture.view.kind != paired {
            return Err(texture.misuse("feedback to this map"));
        }
        let top = self.u32(0);
        let [width, height, layers] = self.texture_size(&texture, top)?;
        let [columns, rows, _] = self.texture_size(map, top)?;
        let texels = self.vector(&[width, height]);
        let regions = self.vector(&[columns, rows]);
        if self.context.options.feedback_format == FeedbackFormat::Vkd3dProton {
            return self.mark_own_regions(map, sampling, level, regions::Sizes { texels, layers, map: regions });
        }
        let grid = self.grid(texels, regions);
        let footprint = self.footprint(sampling, level, grid, layers)?;
        self.for_each_point(footprint, grid, |emitter, point| {
            let wrapped = emitter.unary(Op::Fract, point);
            let clamped = emitter.unary(Op::Saturate, point);
            emitter.mark_region(map, grid, footprint, clamped)?;
            let differs = emitter.compare(Op::FUnordNotEqual, wrapped, clamped);
            let is_outside = emitter.emit(Op::Any, Type::BOOL, &[differs]);
            let merge = emitter.begin_if(is_outside);
            emitter.mark_region(map, grid, footprint, wrapped)?;
            emitter.end_if(merge);
            Ok(())
        })
    }

    /// The size of a region is the power of two that gives the map its size.
    fn grid(&mut self, texels: Value, regions: Value) -> Grid {
        let [last_texel, last_region] = [texels, regions].map(|count| self.last_of(count));
        let regions = self.binary_with(Op::IAdd, last_region, 1);
        let last_in_region = self.binary(Op::UDiv, last_texel, regions);
        let top_bit = self.unary(Op::FindUMsb, last_in_region);
        Grid { texels: self.floats_of(texels), region_bits: self.binary_with(Op::IAdd, top_bit, 1), last_region }
    }

    /// The finest and the coarsest level that a sample may read, and the slopes of its coordinates if it has any.
    fn levels(&mut self, sampling: &Sampling, level: Level, texels: Value) -> Result<([Value; 2], Option<[Value; 2]>)> {
        let ([finest, coarsest], slopes) = match level {
            Level::Explicit(level) => ([level; 2], None),
            Level::Gradients(x, y) => {
                let slopes = [x, y].map(|slope| self.vector(&slope[..2]));
                (self.levels_of_slopes(slopes, texels), Some(slopes))
            }
            Level::Implicit | Level::Bias(_) => {
                let centre = self.vector(&sampling.coordinates[..2]);
                let [clamped, free] = self.level_of_detail(sampling)?;
                let level = if let Level::Bias(bias) = level { self.binary(Op::FAdd, free, bias) } else { clamped };
                ([level; 2], Some([Op::DPdxCoarse, Op::DPdyCoarse].map(|op| self.unary(op, centre))))
            }
        };
        let level_count = self.level_count(&sampling.texture)?;
        // The weight of a level has eight bits, so one that is nearly whole reads no other.
        let levels =
            [(finest, LEAST_WEIGHT, Op::Floor), (coarsest, -LEAST_WEIGHT, Op::Ceil)].map(|(level, slack, rounding)| {
                let level = match sampling.clamp {
                    Some(clamp) => self.binary(Op::NMax, level, clamp),
                    None => level,
                };
                let level = self.binary(Op::FAdd, level, slack);
                self.rounded_index(rounding, level, level_count)
            });
        Ok((levels, slopes))
    }

    fn layer(&mut self, sampling: &Sampling, layers: Value) -> Value {
        if !sampling.texture.view.kind.is_arrayed() {
            return layers;
        }
        self.rounded_index(Op::RoundEven, sampling.coordinates[2], layers)
    }

    fn footprint(&mut self, sampling: &Sampling, level: Level, grid: Grid, layers: Value) -> Result<Footprint> {
        let centre = self.vector(&sampling.coordinates[..2]);
        let ([finest, coarsest], slopes) = self.levels(sampling, level, grid.texels)?;
        let one = self.u32(1);
        let [first_bit, last_bit] = [finest, coarsest].map(|level| self.binary(Op::ShiftLeftLogical, one, level));
        let past_last = self.binary(Op::IAdd, last_bit, last_bit);

        // The filter reaches half a texel to each side, and an anisotropic one along the slopes as well.
        let texel = self.floats_of(last_bit);
        let half = self.f32(0.5);
        let texel = self.vector(&[texel; 2]);
        let mut extent = self.binary(Op::FDiv, texel, grid.texels);
        for slope in slopes.into_iter().flatten() {
            let reach = self.unary(Op::FAbs, slope);
            extent = self.binary(Op::FAdd, extent, reach);
        }
        let radius = self.binary(Op::VectorTimesScalar, extent, half);
        Ok(Footprint {
            corner: self.binary(Op::FSub, centre, radius),
            extent,
            layer: self.layer(sampling, layers),
            levels: self.binary(Op::ISub, past_last, first_bit),
        })
    }

    /// The levels that the most and the least anisotropic filter choose.
    fn levels_of_slopes(&mut self, slopes: [Value; 2], texels: Value) -> [Value; 2] {
        let [a, b] = slopes.map(|slope| {
            let in_texels = self.binary(Op::FMul, slope, texels);
            self.emit(Op::Length, Type::F32, &[in_texels])
        });
        let minor = self.binary(Op::NMin, a, b);
        let major = self.binary(Op::NMax, a, b);
        let ratio = self.float(Type::F32, 1.0 / MAX_ANISOTROPY);
        let narrowest = self.binary(Op::FMul, major, ratio);
        [self.binary(Op::NMax, minor, narrowest), major].map(|length| self.unary(Op::Log2, length))
    }

    /// Loops over points of the footprint, its corners among them, that lie close enough to miss no region.
    fn for_each_point(
        &mut self,
        footprint: Footprint,
        grid: Grid,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let regions = self.regions_in(footprint.extent, grid);
        let regions = self.binary_with(Op::UMin, regions, MAX_STEPS - 1);
        let steps = self.binary_with(Op::IAdd, regions, 1);
        let points = self.binary_with(Op::IAdd, steps, 1);
        let steps = self.floats_of(steps);
        let step = self.binary(Op::FDiv, footprint.extent, steps);
        self.for_each_cell(points, |emitter, place| {
            let place = emitter.floats_of(place);
            let point = emitter.mad(place, step, footprint.corner);
            body(emitter, point)
        })
    }

    /// Loops over the pairs of numbers below a pair of counts, which are not 0.
    fn for_each_cell(&mut self, counts: Value, body: impl FnOnce(&mut Self, Value) -> Result<()>) -> Result<()> {
        let [columns, rows] = [0, 1].map(|axis| self.extract(counts, axis));
        let count = self.binary(Op::IMul, columns, rows);
        let first = self.u32(0);
        let last = self.binary(Op::ISub, count, 1);
        self.for_each_number([first, last], |emitter, index| {
            let place = [Op::UMod, Op::UDiv].map(|op| emitter.binary(op, index, columns));
            let place = emitter.vector(&place);
            body(emitter, place)
        })
    }

    fn for_each_number(
        &mut self,
        [first, last]: [Value; 2],
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let header = self.add_block();
        let done = self.add_block();
        let number = self.add_parameter(header, Type::U32);
        self.jump(Edge::with(header, &[first]));
        self.block = header;
        body(self, number)?;
        let next = self.add(number, 1);
        let goes_on = self.compare(Op::ULessThan, number, last);
        self.branch(goes_on, Edge::with(header, &[next]), done);
        self.block = done;
        Ok(())
    }

    fn mark_region(&mut self, map: &Handle, grid: Grid, footprint: Footprint, point: Value) -> Result<()> {
        let region = self.regions_in(point, grid);
        let region = self.binary(Op::UMin, region, grid.last_region);
        let [x, y] = [0, 1].map(|axis| self.extract(region, axis));
        self.atomic_on_view(map, [x, y, footprint.layer], AtomicOp::Plain(Op::AtomicOr), footprint.levels)?;
        Ok(())
    }

    /// How many whole regions fit in a distance in texture coordinates.
    fn regions_in(&mut self, distance: Value, grid: Grid) -> Value {
        let texels = self.binary(Op::FMul, distance, grid.texels);
        let ty = self.ty(grid.region_bits);
        let texels = self.emit(Op::ConvertFToUSat, ty, &[texels]);
        self.binary(Op::ShiftRightLogical, texels, grid.region_bits)
    }

    fn rounded_index(&mut self, rounding: Op, number: Value, count: Value) -> Value {
        let whole = self.unary(rounding, number);
        let last = self.last_of(count);
        let index = self.emit(Op::ConvertFToUSat, Type::U32, &[whole]);
        self.binary(Op::UMin, index, last)
    }

    /// One less than a count. That of a null descriptor is 0, and stays so.
    fn last_of(&mut self, count: Value) -> Value {
        let count = self.binary_with(Op::UMax, count, 1);
        self.binary_with(Op::ISub, count, 1)
    }

    fn floats_of(&mut self, integers: Value) -> Value {
        let source = self.ty(integers);
        let ty = self.types.with_component(source, Type::F32);
        self.emit(Op::ConvertUToF, ty, &[integers])
    }
}
