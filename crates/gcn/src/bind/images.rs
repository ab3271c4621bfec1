//! Image instructions: the view that a T# needs, and the accesses that take no sampler.

use relume_host::Feature;
use relume_ir::spirv::{Dim, ImageFormat, ImageOperands, Scope, StorageClass};
use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};

use super::Binder;
use super::atomics::update;
use super::formats::PLAIN_SELECTS;
use super::handles::{DescriptorId, Handle};
use super::resources::{Usage, View};
use crate::access::{Atomic, ImageAction, Level, Sampling};
use crate::decode::Instruction;
use crate::private::slot;
use crate::words::Words;

/// The fields of the second word of a T#, and of the fourth.
const DATA_FORMAT: u32 = 0x3f << 20;
const NUMBER_FORMAT: u32 = 0xf << 26;
const SELECTS: u32 = 0xfff;
const TYPE: u32 = 0xf << 28;

/// The data formats of FMASK images, and the FMASK that says that each sample is stored in its own place.
const FMASK_FORMATS: std::ops::RangeInclusive<u32> = 44..=56;
const PLAIN_FMASK: [u32; 4] = [0x7654_3210, 0xfedc_ba98, 0, 0];

/// One image instruction with one T#.
pub struct Access<'a> {
    pub inst: &'a Instruction,
    pub image: ImageType,
    pub descriptor: DescriptorId,
    /// The variable, or the element of it.
    pub pointer: Value,
    pub is_indexed: bool,
    pub addresses: &'a [Value],
}

impl Access<'_> {
    /// The number of coordinates without the layer.
    pub fn axes(&self) -> usize {
        match self.image.dim {
            Dim::Dim1D => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    fn coordinates(&self) -> usize {
        self.axes() + usize::from(self.image.arrayed)
    }

    pub fn load_image(&self, b: &mut Builder) -> Value {
        let image = b.load(self.pointer);
        if self.is_indexed {
            b.mark_non_uniform(image);
        }
        image
    }

    /// The extent of a level, and then the layers.
    pub fn size(&self, b: &mut Builder, level: Value) -> Value {
        let (image, ty) = (self.load_image(b), b.types.vector(Type::U32, self.coordinates() as u32));
        match self.image.multisampled {
            true => b.emit(Op::ImageQuerySize, ty, &[image]),
            false => b.emit(Op::ImageQuerySizeLod, ty, &[image, level]),
        }
    }
}

impl Binder<'_, '_> {
    pub(super) fn image(&mut self, b: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let (action, ids, ty) = (ImageAction::of(inst)?, b.values.ids(op).to_vec(), b.ty(op));
        let [image, sampler] = self.handles.of(op);
        // Inactive lanes take part in derivatives.
        let has_derivatives = matches!(
            action,
            ImageAction::Sample(Sampling { level: Level::Implicit | Level::Biased, .. }) | ImageAction::QueryLevel
        );
        let is_needed = if has_derivatives && image.choice.is_none() && sampler.choice.is_none() {
            b.bool(true)
        } else {
            ids[slot::EXEC]
        };
        b.only_if(is_needed, ty, |b| {
            self.for_options(b, image, ty, |this, b, id| {
                let channels = this.image_channels(b, inst, action, [image, sampler], id, &ids)?;
                if ty == Type::VOID {
                    return Ok(None);
                }
                let is_whole =
                    matches!(action, ImageAction::Sample(Sampling { gathers: true, .. }) | ImageAction::Atomic(_));
                let enabled = channels.into_iter().zip(8..).filter(|&(_, bit)| is_whole || inst.flag(bit));
                let words: ValueList = enabled.map(|(channel, _)| b.bitcast(Type::U32, channel)).collect();
                Ok(Some(b.vector(&words[..b.types.lanes(ty) as usize])))
            })
        })
    }

    /// The four channels of the result. A null T# gives zeros and drops stores.
    fn image_channels(
        &mut self,
        b: &mut Builder,
        inst: &Instruction,
        action: ImageAction,
        [handle, sampler]: [&Handle; 2],
        descriptor: DescriptorId,
        ids: &[Value],
    ) -> Result<[Value; 4]> {
        let is_load = matches!(action, ImageAction::Load { .. });
        let Some(image) = self.image_type(descriptor, action)? else { return Ok([b.u32(0); 4]) };
        if is_load && !image.multisampled && FMASK_FORMATS.contains(&(self.field(descriptor, 1, DATA_FORMAT)? >> 20)) {
            return Ok(PLAIN_FMASK.map(|word| b.u32(word)));
        }
        let usage = Usage { is_written: action.writes(), sees_writes: true, is_coherent: is_load && inst.flag(13) };
        let (variable, element) = (self.variable(b, View::Image(descriptor, image), usage), self.element(b, handle)?);
        let (pointer, addresses) = (b.access_chain(variable, element.as_slice()), &ids[slot::IMAGE_DATA.end..]);
        b.mark_non_uniform(pointer);
        let access = Access { inst, image, descriptor, pointer, is_indexed: element.is_some(), addresses };
        match action {
            ImageAction::Load { has_level } => self.load_texel(b, &access, has_level),
            ImageAction::Store { has_level } => self.store_texel(b, &access, has_level, &ids[slot::IMAGE_DATA]),
            ImageAction::Atomic(atomic) => texel_atomic(b, &access, atomic, &ids[slot::IMAGE_DATA]),
            ImageAction::Size => Ok(sizes(b, &access)),
            ImageAction::Sample(_) | ImageAction::QueryLevel => {
                let ty = b.types.vector(image.component, 4);
                let texel = self.for_options(b, sampler, ty, |this, b, id| {
                    this.sample(b, &access, action, sampler, id).map(Some)
                })?;
                let texel = texel.ok_or_else(|| Error::internal("a sample without a result"))?;
                Ok([0, 1, 2, 3].map(|channel| b.extract(texel, channel)))
            }
        }
    }

    fn image_type(&mut self, descriptor: DescriptorId, action: ImageAction) -> Result<Option<ImageType>> {
        let (dim, arrayed, multisampled) = match self.field(descriptor, 3, TYPE)? >> 28 {
            0 if self.handles.descriptors[descriptor].stride.is_none() => return Ok(None),
            8 => (Dim::Dim1D, false, false),
            9 => (Dim::Dim2D, false, false),
            10 => (Dim::Dim3D, false, false),
            11 if action.has_sampler() => (Dim::DimCube, self.is_cube_array(descriptor)?, false),
            12 => (Dim::Dim1D, true, false),
            11 | 13 => (Dim::Dim2D, true, false),
            14 => (Dim::Dim2D, false, true),
            15 => (Dim::Dim2D, true, true),
            other => return Err(Error::new(ErrorKind::Guest, format!("its T# has type {other}, which is no image"))),
        };
        let component = match (action, self.field(descriptor, 1, NUMBER_FORMAT)? >> 26) {
            (ImageAction::Atomic(_), _) | (_, 4) => Type::U32,
            (_, 5) => Type::I32,
            _ => Type::F32,
        };
        // A load must see the shader's own stores.
        let is_storage = action.writes()
            || (matches!(action, ImageAction::Load { .. }) && self.handles.written_images.contains(&descriptor));
        let format = if matches!(action, ImageAction::Atomic(_)) { ImageFormat::R32ui } else { ImageFormat::Unknown };
        if is_storage && format == ImageFormat::Unknown {
            self.shader.target.require(Feature::FormatlessImages, "a storage image")?;
        }
        let depth = matches!(action, ImageAction::Sample(Sampling { compares: true, .. })).into();
        Ok(Some(ImageType { component, dim, depth, arrayed, multisampled, sampled: 1 + u8::from(is_storage), format }))
    }

    /// Whether a cube T# has more than six layers.
    fn is_cube_array(&mut self, descriptor: DescriptorId) -> Result<bool> {
        if self.handles.descriptors[descriptor].words.len() < 8 {
            return Ok(false);
        }
        let layers = self.field(descriptor, 5, (1 << 26) - 1)?;
        Ok(self.field(descriptor, 4, 0x1fff)? > 0 && (layers >> 13).saturating_sub(layers & 0x1fff) >= 6)
    }

    /// The selects that the shader has to apply, since the view of a storage image has none.
    fn own_selects(&mut self, access: &Access) -> Result<[u32; 4]> {
        let selects =
            if access.image.sampled == 2 { self.field(access.descriptor, 3, SELECTS)? } else { PLAIN_SELECTS };
        Ok([0, 3, 6, 9].map(|bit| selects >> bit & 7))
    }

    fn load_texel(&mut self, b: &mut Builder, access: &Access, has_level: bool) -> Result<[Value; 4]> {
        let (ids, literals) = texel_operands(b, access, has_level)?;
        let (op, ty) = (if access.image.sampled == 2 { Op::ImageRead } else { Op::ImageFetch }, access.image.component);
        let texel_type = b.types.vector(ty, 4);
        let texel = b.emit_with(op, texel_type, &ids, literals.as_slice());
        Ok(self.own_selects(access)?.map(|select| match select {
            4.. => b.extract(texel, select - 4),
            1 if ty == Type::F32 => b.f32(1.0),
            _ => b.u32((select == 1).into()),
        }))
    }

    fn store_texel(&mut self, b: &mut Builder, access: &Access, has_level: bool, data: &[Value]) -> Result<[Value; 4]> {
        let (mut data, zero) = (data.iter().copied(), b.u32(0));
        let registers = [8, 9, 10, 11].map(|bit| access.inst.flag(bit).then(|| data.next()).flatten().unwrap_or(zero));
        let selects = self.own_selects(access)?;
        let channels = [4, 5, 6, 7].map(|channel| {
            let word = selects.iter().position(|&select| select == channel).map_or(zero, |index| registers[index]);
            b.bitcast(access.image.component, word)
        });
        let (mut ids, literals) = texel_operands(b, access, has_level)?;
        ids.insert(2, b.vector(&channels));
        b.emit_with(Op::ImageWrite, Type::VOID, &ids, literals.as_slice());
        Ok([zero; 4])
    }
}

/// Integer coordinates, which GLSL wants signed.
fn signed(b: &mut Builder, words: &[Value]) -> Value {
    let words: ValueList = words.iter().map(|&word| b.bitcast(Type::I32, word)).collect();
    b.vector(&words)
}

/// The image, the coordinates and perhaps a level or sample, with the mask that says which.
fn texel_operands(b: &mut Builder, access: &Access, has_level: bool) -> Result<(ValueList, Option<u32>)> {
    let (coordinates, rest) = access.addresses.split_at(access.coordinates());
    let (mut ids, zero) = (ValueList::from_slice(&[access.load_image(b), signed(b, coordinates)]), b.u32(0));
    let (operand, word) = match (access.image.multisampled, access.image.sampled) {
        (true, _) => (ImageOperands::SAMPLE, rest[0]),
        (false, 1) => (ImageOperands::LOD, if has_level { rest[0] } else { zero }),
        _ if !has_level || rest[0] == zero => return Ok((ids, None)),
        _ => return Err(Error::unsupported("a storage image has only its first level")),
    };
    ids.push(signed(b, &[word]));
    Ok((ids, Some(operand.bits())))
}

fn texel_atomic(b: &mut Builder, access: &Access, atomic: Atomic, data: &[Value]) -> Result<[Value; 4]> {
    let count = if matches!(atomic, Atomic::CompareSwap | Atomic::FloatCompareSwap) { 2 } else { 1 };
    if access.inst.field(11, 8).count_ones() != count {
        return Err(Error::unsupported("only 32-bit image atomics are supported"));
    }
    let (coordinates, rest) = access.addresses.split_at(access.coordinates());
    let sample = if access.image.multisampled { rest[0] } else { b.u32(0) };
    let (operands, ty) =
        ([access.pointer, signed(b, coordinates), sample], b.types.pointer(StorageClass::Image, Type::U32));
    let pointer = b.emit(Op::ImageTexelPointer, ty, &operands);
    if access.is_indexed {
        b.mark_non_uniform(pointer);
    }
    Ok([update(b, pointer, Scope::Device, atomic, &data[..count as usize]); 4])
}

/// Width, height, depth or layers, and levels.
fn sizes(b: &mut Builder, access: &Access) -> [Value; 4] {
    let (size, mut channels) = (access.size(b, access.addresses[0]), [b.u32(1); 4]);
    for (axis, channel) in (0..).zip(&mut channels[..access.coordinates()]) {
        *channel = b.extract(size, axis);
    }
    if !access.image.multisampled {
        let image = access.load_image(b);
        channels[3] = b.emit(Op::ImageQueryLevels, Type::U32, &[image]);
    }
    channels
}
