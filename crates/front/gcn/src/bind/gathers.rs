//! Gathers from a level above the first, which the host lacks. They become a sample at the centre of each texel.

use relume_ir::spirv::{Dim, ImageOperands};
use relume_ir::{Builder, Error, Op, Result, Type, Value, ValueList};

use super::Binder;
use super::handles::DescriptorId;
use super::images::Access;
use super::sampling::{Addresses, float_sizes};
use crate::access::{Level, Sampling};
use crate::api::Stage;
use crate::words::Words;

/// The fields of the second word of an S#, and of the third.
const LEVEL_BOUNDS: u32 = (1 << 24) - 1;
const LEVEL_BIAS: u32 = (1 << 14) - 1;
const LEVEL_FILTER: u32 = 3 << 26;

/// The centres of the four texels in the order of the result, from the corner of the first in memory.
const CENTRES: [[f32; 2]; 4] = [[0.5, 1.5], [1.5, 1.5], [1.5, 0.5], [0.5, 0.5]];

impl Binder<'_, '_> {
    pub(super) fn may_leave_first_level(
        &mut self,
        b: &Builder,
        access: &Access,
        addresses: &Addresses,
        sampling: Sampling,
        sampler: DescriptorId,
    ) -> Result<bool> {
        let is_implicit = matches!(sampling.level, Level::Implicit | Level::Biased);
        let mut given = [addresses.level, addresses.min_level].into_iter().flatten();
        let asks =
            (is_implicit && self.shader.state.stage == Stage::Fragment) || given.any(|it| b.values.bits(it) != Some(0));
        Ok(asks && self.levels(access.descriptor)? > 1 && self.field(sampler, 2, LEVEL_FILTER)? != 0)
    }

    pub(super) fn gather_by_sampling(
        &mut self,
        b: &mut Builder,
        access: &Access,
        addresses: &Addresses,
        sampled: Value,
        sampler: DescriptorId,
    ) -> Result<Value> {
        if access.image.dim == Dim::DimCube || self.field(sampler, 2, LEVEL_BIAS)? != 0 {
            return Err(Error::unsupported("a cube, or a sampler with a bias, gathers from the first level only"));
        }
        let level = self.nearest_level(b, access, addresses, sampled, sampler)?;
        let sizes = float_sizes(b, access, level);
        let level = b.emit(Op::ConvertUToF, Type::F32, &[level]);
        let corner = [0, 1].map(|axis| {
            let texels = b.binary(Op::FMul, addresses.coordinates[axis], sizes[axis]);
            let between = b.binary(Op::FSub, texels, 0.5);
            let offsets = addresses.offsets.unwrap_or_else(|| b.u32(0));
            let first = b.unary(Op::Floor, between);
            let offset = b.bit_field(offsets, 8 * axis as u32, 6, true);
            let offset = b.emit(Op::ConvertSToF, Type::F32, &[offset]);
            b.binary(Op::FAdd, first, offset)
        });
        let texels = CENTRES.map(|centre| {
            let mut coordinates = addresses.coordinates.clone();
            for axis in 0..2 {
                let texels = b.binary(Op::FAdd, corner[axis], centre[axis]);
                coordinates[axis] = b.binary(Op::FDiv, texels, sizes[axis]);
            }
            let ids: ValueList =
                [sampled, b.vector(&coordinates)].into_iter().chain(addresses.reference).chain([level]).collect();
            if addresses.reference.is_some() {
                return b.emit_with(Op::ImageSampleDrefExplicitLod, Type::F32, &ids, &[ImageOperands::LOD.bits()]);
            }
            let ty = b.types.vector(access.image.component, 4);
            let texel = b.emit_with(Op::ImageSampleExplicitLod, ty, &ids, &[ImageOperands::LOD.bits()]);
            b.extract(texel, access.gathered_channel())
        });
        Ok(b.vector(&texels))
    }

    fn nearest_level(
        &mut self,
        b: &mut Builder,
        access: &Access,
        addresses: &Addresses,
        sampled: Value,
        sampler: DescriptorId,
    ) -> Result<Value> {
        let mut level = addresses.level.unwrap_or_else(|| b.f32(0.0));
        if addresses.level.is_none() && self.shader.state.stage == Stage::Fragment {
            let position = b.vector(&addresses.coordinates[..2]);
            let ty = b.types.vector(Type::F32, 2);
            let levels = b.emit(Op::ImageQueryLod, ty, &[sampled, position]);
            let computed = b.extract(levels, 1);
            level = addresses.bias.map_or(computed, |bias| b.binary(Op::FAdd, computed, bias));
        }
        level = addresses.min_level.map_or(level, |least| b.binary(Op::NMax, level, least));
        let bounds = self.field(sampler, 1, LEVEL_BOUNDS)?;
        let [least, most] = [bounds & 0xfff, bounds >> 12].map(|bound| bound as f32 / 256.0);
        let bounded = b.clamp_float(level, least.min(most), most);
        let rounded = b.binary(Op::FAdd, bounded, 0.5);
        let whole = b.emit(Op::ConvertFToU, Type::U32, &[rounded]);
        let last = access.last_level(b);
        Ok(b.binary(Op::UMin, whole, last))
    }
}
