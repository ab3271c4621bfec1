//! Image instructions that take a sampler: from a list of address registers to SPIR-V's operands.

use relume_ir::spirv::{Dim, ImageOperands};
use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type, TypeKind, Value, ValueList};
use relume_target::Feature;

use super::handles::{DescriptorId, Handle};
use super::images::Access;
use super::resources::{Usage, View};
use super::{Binder, cubes};
use crate::access::{ImageAction, Level, Sampling};
use crate::api::Stage;

/// The bit of the first word of an S# that says that coordinates count texels.
const UNNORMALIZED: u32 = 1 << 15;

/// The address registers, by their meaning.
pub struct Addresses {
    pub offsets: Option<Value>,
    pub bias: Option<Value>,
    pub reference: Option<Value>,
    gradients: Option<[ValueList; 2]>,
    pub coordinates: ValueList,
    pub level: Option<Value>,
    pub min_level: Option<Value>,
}

impl Addresses {
    fn read(b: &mut Builder, access: &Access, sampling: Sampling) -> Self {
        let (offsets, words) = access.addresses.split_at(sampling.has_offsets.into());
        let mut floats = words.iter().map(|&word| b.bitcast(Type::F32, word));
        let has_layer = access.image.arrayed || access.image.dim == Dim::DimCube;
        Self {
            offsets: offsets.first().copied(),
            bias: (sampling.level == Level::Biased).then(|| floats.next()).flatten(),
            reference: sampling.compares.then(|| floats.next()).flatten(),
            gradients: (sampling.level == Level::Gradients)
                .then(|| [(); 2].map(|()| floats.by_ref().take(access.axes()).collect())),
            coordinates: floats.by_ref().take(access.axes() + usize::from(has_layer)).collect(),
            level: (sampling.level == Level::Explicit).then(|| floats.next()).flatten(),
            min_level: sampling.is_clamped.then(|| floats.next()).flatten(),
        }
    }

    fn unproject_cube(&mut self, b: &mut Builder, is_arrayed: bool) {
        let [s, t, third] = [0, 1, 2].map(|axis| self.coordinates[axis]);
        let (layer, face) = cubes::split_face(b, third);
        let original = cubes::original_direction(&b.values, [s, t, third]).filter(|_| self.gradients.is_none());
        let direction = original.unwrap_or_else(|| cubes::direction(b, s, t, face));
        self.coordinates =
            direction.into_iter().map(|axis| b.values.resolve(axis)).chain(is_arrayed.then_some(layer)).collect();
        for gradient in self.gradients.iter_mut().flatten() {
            *gradient = ValueList::from_slice(&cubes::on_face(b, gradient[0], gradient[1], 0.0, face));
        }
    }

    /// Divides what counts texels by the size of the image.
    fn normalize(&mut self, b: &mut Builder, access: &Access) {
        let zero = b.u32(0);
        let sizes = float_sizes(b, access, zero);
        for vector in self.gradients.iter_mut().flatten().chain([&mut self.coordinates]) {
            vector.iter_mut().zip(&sizes).for_each(|(texels, &size)| *texels = b.binary(Op::FDiv, *texels, size));
        }
    }

    /// The offsets as an operand. Where Vulkan takes none that is computed, they move the coordinates instead.
    fn offset_operand(&mut self, b: &mut Builder, access: &Access, gathers: bool) -> Option<(ImageOperands, Value)> {
        let word = self.offsets.filter(|_| access.image.dim != Dim::DimCube)?;
        let offset = |axis: u32| {
            let texels = b.bit_field(word, 8 * axis, 6, true);
            b.bitcast(Type::I32, texels)
        };
        let offsets: ValueList = (0..access.axes() as u32).map(offset).collect();
        let is_small = |&offset: &Value| b.values.bits(offset).is_some_and(|bits| (-8..8).contains(&(bits as i32)));
        if offsets.iter().all(is_small) {
            return Some((ImageOperands::CONST_OFFSET, b.vector(&offsets)));
        } else if gathers {
            return Some((ImageOperands::OFFSET, b.vector(&offsets)));
        }
        let level = self.level.unwrap_or_else(|| b.f32(0.0));
        let level = b.emit(Op::ConvertFToUSat, Type::U32, &[level]);
        let last = access.last_level(b);
        let level = b.binary(Op::UMin, level, last);
        for ((coordinate, offset), size) in self.coordinates.iter_mut().zip(offsets).zip(float_sizes(b, access, level))
        {
            let texels = b.emit(Op::ConvertSToF, Type::F32, &[offset]);
            let distance = b.binary(Op::FDiv, texels, size);
            *coordinate = b.binary(Op::FAdd, *coordinate, distance);
        }
        None
    }
}

pub fn float_sizes(b: &mut Builder, access: &Access, level: Value) -> ValueList {
    let size = access.size(b, level);
    let float = |axis| {
        let texels = b.extract(size, axis);
        b.emit(Op::ConvertUToF, Type::F32, &[texels])
    };
    (0..access.axes() as u32).map(float).collect()
}

/// Refuses what the host cannot do with this kind of image.
fn check(access: &Access, sampling: Sampling) -> Result<()> {
    let image = access.image;
    let faults = [
        (image.multisampled, "a multisampled image cannot be sampled"),
        (
            sampling.compares && (image.dim == Dim::Dim3D || image.component != Type::F32),
            "the image has no depths to compare",
        ),
        (
            sampling.gathers && !matches!(image.dim, Dim::Dim2D | Dim::DimCube),
            "only 2D images and cubes can be gathered from",
        ),
    ];
    faults
        .into_iter()
        .find(|&(applies, _)| applies)
        .map_or(Ok(()), |(_, cause)| Err(Error::new(ErrorKind::Guest, cause)))
}

impl Binder<'_, '_> {
    /// Gives four components of the image's type.
    pub(super) fn sample(
        &mut self,
        b: &mut Builder,
        access: &Access,
        action: ImageAction,
        sampler: &Handle,
        id: DescriptorId,
    ) -> Result<Value> {
        let plain =
            Sampling { level: Level::Implicit, is_clamped: false, compares: false, has_offsets: false, gathers: false };
        let sampling = if let ImageAction::Sample(sampling) = action { sampling } else { plain };
        check(access, sampling)?;
        let mut addresses = Addresses::read(b, access, sampling);
        if access.image.dim == Dim::DimCube {
            addresses.unproject_cube(b, access.image.arrayed);
        } else if access.inst.is_unnormalized() || self.field(id, 0, UNNORMALIZED)? != 0 {
            addresses.normalize(b, access);
        }
        let sampled =
            self.sampled_image(b, access, sampler, View::Sampler { descriptor: id, compares: sampling.compares })?;
        if sampling.gathers && self.may_leave_first_level(b, access, &addresses, sampling, id)? {
            return self.gather_by_sampling(b, access, &addresses, sampled, id);
        }
        let offset = addresses.offset_operand(b, access, sampling.gathers);
        let is_moved = sampling.has_offsets && offset.is_none() && access.image.dim != Dim::DimCube;
        if is_moved && sampling.level != Level::Zero && self.levels(access.descriptor)? > 1 {
            self.lifted.notice("a texel offset that is computed or beyond -8..=7 counts the texels of one level only");
        }
        if action == ImageAction::QueryLevel {
            return self.query_level(b, access, sampled, &addresses.coordinates);
        }
        let mut ids = ValueList::from_slice(&[sampled, b.vector(&addresses.coordinates)]);
        ids.extend(addresses.reference);
        let mut mask = ImageOperands::NONE;
        let op = if sampling.gathers {
            addresses.min_level = None;
            gather(b, access, &addresses, &mut ids)
        } else {
            self.choose_level(b, &mut addresses, sampling, &mut ids, &mut mask)
        };
        if addresses.min_level.is_some() {
            self.shader.target.require(Feature::SparseResidency, "a clamp of the level")?;
        }
        for (operand, value) in
            offset.into_iter().chain(addresses.min_level.map(|level| (ImageOperands::MIN_LOD, level)))
        {
            mask |= operand;
            ids.push(value);
        }
        let is_scalar = sampling.compares && !sampling.gathers;
        let ty = b.types.vector(access.image.component, if is_scalar { 1 } else { 4 });
        let texel = b.emit_with(op, ty, &ids, Some(mask.bits()).filter(|&bits| bits != 0).as_slice());
        Ok(if is_scalar { b.vector(&[texel; 4]) } else { texel })
    }

    fn sampled_image(&mut self, b: &mut Builder, access: &Access, handle: &Handle, view: View) -> Result<Value> {
        let variable = self.variable(b, view, Usage::default());
        let element = self.element(b, handle)?;
        let pointer = b.access_chain(variable, element.as_slice());
        let image = access.load_image(b);
        let sampler = b.load(pointer);
        let ty = TypeKind::SampledImage { image: b.ty(image) };
        let ty = b.types.intern(ty);
        let sampled = b.emit(Op::SampledImage, ty, &[image, sampler]);
        if element.is_some() || access.is_indexed {
            [pointer, sampler, sampled].into_iter().for_each(|value| b.mark_non_uniform(value));
        }
        Ok(sampled)
    }

    /// Appends the operands that give the level. Only a pixel has derivatives; elsewhere they are zero.
    fn choose_level(
        &self,
        b: &mut Builder,
        addresses: &mut Addresses,
        sampling: Sampling,
        ids: &mut ValueList,
        mask: &mut ImageOperands,
    ) -> Op {
        let is_implicit =
            matches!(sampling.level, Level::Implicit | Level::Biased) && self.shader.state.stage == Stage::Fragment;
        if is_implicit {
            mask.set(ImageOperands::BIAS, addresses.bias.is_some());
            ids.extend(addresses.bias);
            return if sampling.compares { Op::ImageSampleDrefImplicitLod } else { Op::ImageSampleImplicitLod };
        }
        if let Some(gradients) = &addresses.gradients {
            *mask |= ImageOperands::GRAD;
            ids.extend(gradients.iter().map(|gradient| b.vector(gradient)));
        } else {
            *mask |= ImageOperands::LOD;
            ids.push(addresses.level.or(addresses.min_level.take()).unwrap_or_else(|| b.f32(0.0)));
        }
        if sampling.compares { Op::ImageSampleDrefExplicitLod } else { Op::ImageSampleExplicitLod }
    }

    fn query_level(&self, b: &mut Builder, access: &Access, sampled: Value, coordinates: &[Value]) -> Result<Value> {
        if self.shader.state.stage != Stage::Fragment {
            return Err(Error::unsupported("only a pixel shader has derivatives"));
        }
        let position = b.vector(&coordinates[..coordinates.len() - usize::from(access.image.arrayed)]);
        let ty = b.types.vector(Type::F32, 2);
        let levels = b.emit(Op::ImageQueryLod, ty, &[sampled, position]);
        let channels = [b.extract(levels, 0), b.extract(levels, 1), b.f32(0.0), b.f32(0.0)];
        let channels = channels.map(|channel| b.bitcast(access.image.component, channel));
        Ok(b.vector(&channels))
    }
}

fn gather(b: &mut Builder, access: &Access, addresses: &Addresses, ids: &mut ValueList) -> Op {
    if addresses.reference.is_some() {
        return Op::ImageDrefGather;
    }
    ids.push(b.u32(access.gathered_channel()));
    Op::ImageGather
}
