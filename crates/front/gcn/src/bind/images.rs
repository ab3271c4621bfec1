//! Image instructions: the view that a T# needs, and the accesses that take no sampler.

use relume_ir::spirv::{Dim, ImageFormat, ImageOperands, Scope, StorageClass};
use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};
use relume_lift::branch_over;
use relume_target::Feature;

use super::Binder;
use super::atomics::update;
use super::formats::PLAIN_SELECTS;
use super::handles::{DescriptorId, Handle};
use super::resources::{Usage, View};
use crate::access::{Atomic, ImageAction, Level, Sampling, Texel};
use crate::decode::Instruction;
use crate::private::slot;
use crate::words::Words;

/// The fields of the second word of a T#, and of the fourth.
const DATA_FORMAT: u32 = 0x3f << 20;
const NUMBER_FORMAT: u32 = 0xf << 26;
const SELECTS: u32 = 0xfff;
const LEVELS: u32 = 0xff << 12;
const TYPE: u32 = 0xf << 28;

/// The data formats of FMASK images, and the FMASK that says that each sample is stored in its own place.
const FMASK_FORMATS: std::ops::RangeInclusive<u32> = 44..=56;
const PLAIN_FMASK: [u32; 4] = [0x7654_3210, 0xfedc_ba98, 0, 0];

/// What [`ImageType::sampled`] is for a storage image.
const STORAGE: u8 = 2;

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
        self.coordinates() - usize::from(self.image.arrayed)
    }

    fn coordinates(&self) -> usize {
        coordinates_of(self.image)
    }

    pub fn gathered_channel(&self) -> u32 {
        self.inst.channel_mask().trailing_zeros() % 4
    }

    pub fn load_image(&self, b: &mut Builder) -> Value {
        let image = b.load(self.pointer);
        if self.is_indexed {
            b.mark_non_uniform(image);
        }
        image
    }

    pub fn last_level(&self, b: &mut Builder) -> Value {
        let image = self.load_image(b);
        let count = b.emit(Op::ImageQueryLevels, Type::U32, &[image]);
        b.binary(Op::ISub, count, 1)
    }

    /// The extent of a level, and then the layers.
    pub fn size(&self, b: &mut Builder, level: Value) -> Value {
        let image = self.load_image(b);
        let ty = b.types.vector(Type::U32, self.coordinates() as u32);
        match self.image.multisampled {
            true => b.emit(Op::ImageQuerySize, ty, &[image]),
            false => b.emit(Op::ImageQuerySizeLod, ty, &[image, level]),
        }
    }
}

impl Binder<'_, '_> {
    pub(super) fn image(&mut self, b: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let action = ImageAction::of(inst)?;
        let ids = b.values.ids(op).to_vec();
        let ty = b.ty(op);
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
                    matches!(action, ImageAction::Sample(Sampling { gathers: true, .. }) | ImageAction::Atomic { .. });
                let enabled =
                    channels.into_iter().zip(0..).filter(|&(_, channel)| is_whole || inst.has_channel(channel));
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
        let Some(image) = self.image_type(descriptor, action, inst)? else { return Ok([b.u32(0); 4]) };
        let is_load = matches!(action, ImageAction::Load { .. });
        if is_load && !image.multisampled && FMASK_FORMATS.contains(&(self.field(descriptor, 1, DATA_FORMAT)? >> 20)) {
            return Ok(PLAIN_FMASK.map(|word| b.u32(word)));
        }
        let element = self.element(b, handle)?;
        let addresses = &ids[slot::IMAGE_DATA.end..];
        let usage = Usage { is_written: action.writes(), sees_writes: true, is_coherent: is_load && inst.is_glc() };
        if !action.has_sampler() && action != ImageAction::Size {
            self.lifted.require("robustImageAccess2");
        }
        let is_raw = action.is_packed() || matches!(action, ImageAction::Atomic { .. });
        let at_level = |this: &mut Self, b: &mut Builder, level| {
            let variable = this.variable(b, View::Image { descriptor, image, level, is_raw }, usage);
            let pointer = b.access_chain(variable, element.as_slice());
            b.mark_non_uniform(pointer);
            let access = Access { inst, image, descriptor, pointer, is_indexed: element.is_some(), addresses };
            this.perform(b, &access, action, sampler, &ids[slot::IMAGE_DATA])
        };
        if image.sampled != STORAGE || image.multisampled || !action.has_level() {
            return at_level(self, b, 0);
        }
        // A storage image has one level, so each gets a binding.
        let level = addresses[coordinates_of(image)];
        let count = self.levels(descriptor)?;
        let is_inside = b.compare(Op::ULessThan, level, count);
        let ty = b.types.vector(Type::U32, 4);
        let known = b.values.bits(level).map(|level| level.min(u64::from(count) - 1) as u32);
        let texel = b.only_if(is_inside, ty, |b| {
            branch_over(b, level, if known.is_some() { 1 } else { count as usize }, ty, |b, arm| {
                let words =
                    at_level(self, b, known.unwrap_or(arm as u32))?.map(|channel| b.bitcast(Type::U32, channel));
                Ok(Some(b.vector(&words)))
            })
        })?;
        channels_of(b, texel)
    }

    /// The number of levels of a T#.
    pub(super) fn levels(&mut self, descriptor: DescriptorId) -> Result<u32> {
        let levels = self.field(descriptor, 3, LEVELS)? >> LEVELS.trailing_zeros();
        Ok((levels >> 4).saturating_sub(levels & 0xf) + 1)
    }

    fn perform(
        &mut self,
        b: &mut Builder,
        access: &Access,
        action: ImageAction,
        sampler: &Handle,
        data: &[Value],
    ) -> Result<[Value; 4]> {
        match action {
            ImageAction::Load { has_level, texel } => self.load_texel(b, access, has_level, texel),
            ImageAction::Store { texel, .. } => self.store_texel(b, access, texel, data),
            ImageAction::Atomic { atomic, words } => Ok(texel_atomic(b, access, atomic, words as usize, data)),
            ImageAction::Size => Ok(sizes(b, access)),
            ImageAction::Sample(_) | ImageAction::QueryLevel => {
                let ty = b.types.vector(access.image.component, 4);
                let texel = self
                    .for_options(b, sampler, ty, |this, b, id| this.sample(b, access, action, sampler, id).map(Some))?;
                channels_of(b, texel)
            }
        }
    }

    fn image_type(
        &mut self,
        descriptor: DescriptorId,
        action: ImageAction,
        inst: &Instruction,
    ) -> Result<Option<ImageType>> {
        let (dim, arrayed, multisampled) = match self.field(descriptor, 3, TYPE)? >> 28 {
            0 if self.handles.descriptors[descriptor].stride.is_none() => return Ok(None),
            0 => {
                self.lifted.notice("an array of images starts with a null T#, so its elements are taken to be 2D");
                (Dim::Dim2D, inst.is_arrayed(), false)
            }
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
            (ImageAction::Atomic { words: 2, .. }, _) => Type::U64,
            (ImageAction::Atomic { .. }, _) | (_, 4) => Type::U32,
            _ if action.is_packed() => Type::U32,
            (_, 5) => Type::I32,
            _ => Type::F32,
        };
        // A load must see the shader's own stores.
        let is_storage = action.writes()
            || (matches!(action, ImageAction::Load { .. }) && self.handles.written_images.contains(&descriptor));
        let format = match action {
            ImageAction::Atomic { words: 1, .. } => ImageFormat::R32ui,
            ImageAction::Atomic { .. } => {
                self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic").map(|()| ImageFormat::R64ui)?
            }
            _ => ImageFormat::Unknown,
        };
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
    fn own_selects(&mut self, access: &Access, texel: Texel) -> Result<[u32; 4]> {
        let has_selects = access.image.sampled == STORAGE && texel == Texel::Converted;
        let selects = if has_selects { self.field(access.descriptor, 3, SELECTS)? } else { PLAIN_SELECTS };
        Ok([0, 3, 6, 9].map(|bit| selects >> bit & 7))
    }

    /// The bytes of a texel.
    fn texel_size(&mut self, descriptor: DescriptorId) -> Result<u32> {
        Ok(match self.field(descriptor, 1, DATA_FORMAT)? >> 20 {
            1 => 1,
            2 | 3 | 16..=19 => 2,
            4..=10 | 34 => 4,
            11 | 12 => 8,
            14 => 16,
            other => return Err(Error::unsupported(format!("data format {other} has no view as plain bits"))),
        })
    }

    fn load_texel(&mut self, b: &mut Builder, access: &Access, has_level: bool, form: Texel) -> Result<[Value; 4]> {
        let (ids, literals) = texel_operands(b, access, has_level);
        let op = if access.image.sampled == STORAGE { Op::ImageRead } else { Op::ImageFetch };
        let ty = access.image.component;
        let texel_type = b.types.vector(access.image.component, 4);
        let texel = b.emit_with(op, texel_type, &ids, literals.as_slice());
        if let Texel::Packed { is_signed } = form {
            let bytes = self.texel_size(access.descriptor)?;
            return Ok([0, 1, 2, 3].map(|index| {
                let word = if 4 * index < bytes { b.extract(texel, index) } else { b.u32(0) };
                b.bit_field(word, 0, 8 * bytes.min(4), is_signed)
            }));
        }
        Ok(self.own_selects(access, form)?.map(|select| match select {
            4.. => b.extract(texel, select - 4),
            1 if ty == Type::F32 => b.f32(1.0),
            _ => b.u32((select == 1).into()),
        }))
    }

    fn store_texel(&mut self, b: &mut Builder, access: &Access, form: Texel, data: &[Value]) -> Result<[Value; 4]> {
        let mut data = data.iter().copied();
        let zero = b.u32(0);
        let mut registers =
            [0, 1, 2, 3].map(|channel| access.inst.has_channel(channel).then(|| data.next()).flatten().unwrap_or(zero));
        if form != Texel::Converted {
            registers[0] = b.bit_field(registers[0], 0, 8 * self.texel_size(access.descriptor)?.min(4), false);
        }
        let selects = self.own_selects(access, form)?;
        let channels = [4, 5, 6, 7].map(|channel| {
            let word = selects.iter().position(|&select| select == channel).map_or(zero, |index| registers[index]);
            b.bitcast(access.image.component, word)
        });
        let (mut ids, literals) = texel_operands(b, access, false);
        ids.insert(2, b.vector(&channels));
        b.emit_with(Op::ImageWrite, Type::VOID, &ids, literals.as_slice());
        Ok([zero; 4])
    }
}

/// The number of coordinates with the layer.
fn coordinates_of(image: ImageType) -> usize {
    let axes = match image.dim {
        Dim::Dim1D => 1,
        Dim::Dim3D => 3,
        _ => 2,
    };
    axes + usize::from(image.arrayed)
}

fn channels_of(b: &mut Builder, texel: Option<Value>) -> Result<[Value; 4]> {
    let texel = texel.ok_or_else(|| Error::internal("a texel without a value"))?;
    Ok([0, 1, 2, 3].map(|channel| b.extract(texel, channel)))
}

/// Integer coordinates, which GLSL wants signed.
fn signed(b: &mut Builder, words: &[Value]) -> Value {
    let words: ValueList = words.iter().map(|&word| b.bitcast(Type::I32, word)).collect();
    b.vector(&words)
}

/// The image, the coordinates and perhaps a level or sample, with the mask that says which.
fn texel_operands(b: &mut Builder, access: &Access, has_level: bool) -> (ValueList, Option<u32>) {
    let (coordinates, rest) = access.addresses.split_at(access.coordinates());
    let mut ids = ValueList::from_slice(&[access.load_image(b), signed(b, coordinates)]);
    let zero = b.u32(0);
    let (operand, word) = match (access.image.multisampled, access.image.sampled) {
        (true, _) => (ImageOperands::SAMPLE, rest[0]),
        (false, STORAGE) => return (ids, None),
        _ => (ImageOperands::LOD, if has_level { rest[0] } else { zero }),
    };
    ids.push(signed(b, &[word]));
    (ids, Some(operand.bits()))
}

fn texel_atomic(b: &mut Builder, access: &Access, atomic: Atomic, words: usize, data: &[Value]) -> [Value; 4] {
    let (coordinates, rest) = access.addresses.split_at(access.coordinates());
    let sample = if access.image.multisampled { rest[0] } else { b.u32(0) };
    let operands = [access.pointer, signed(b, coordinates), sample];
    let ty = b.types.pointer(StorageClass::Image, access.image.component);
    let pointer = b.emit(Op::ImageTexelPointer, ty, &operands);
    if access.is_indexed {
        b.mark_non_uniform(pointer);
    }
    let operand = |words: &[Value]| if let [low, high] = *words { b.join(Type::U64, [low, high]) } else { words[0] };
    let operands: ValueList =
        data[..access.inst.channel_mask().count_ones() as usize].chunks(words).map(operand).collect();
    let old = update(b, pointer, Scope::Device, atomic, &operands);
    let [low, high] = if words == 2 { b.halves(old) } else { [old; 2] };
    [low, high, low, high]
}

/// Width, height, depth or layers, and levels.
fn sizes(b: &mut Builder, access: &Access) -> [Value; 4] {
    let size = access.size(b, access.addresses[0]);
    let mut channels = [b.u32(1); 4];
    for (axis, channel) in (0..).zip(&mut channels[..access.coordinates()]) {
        *channel = b.extract(size, axis);
    }
    if !access.image.multisampled {
        let image = access.load_image(b);
        channels[3] = b.emit(Op::ImageQueryLevels, Type::U32, &[image]);
    }
    channels
}
