//! Image instructions: the view that a T# needs, and the accesses that take no sampler.

use relume_ir::spirv::{Dim, ImageFormat};
use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};
use relume_lift::atomics::Atomic;
use relume_lift::control::{branch_over, only_if};
use relume_lift::image::{self, SAMPLED, STORAGE, TexelAccess, queries};
use relume_target::Feature;

use super::Binder;
use super::formats::PLAIN_SELECTS;
use super::handles::{DescriptorId, Handle};
use super::memory::atomic_operands;
use super::resources::{Usage, View};
use crate::access::{ImageAction, Level, Sampling, Texel};
use crate::decode::Instruction;
use crate::private::slot;

/// The fields of the second word of a T#, and of the fourth.
const DATA_FORMAT: u32 = 0x3f << 20;
const NUMBER_FORMAT: u32 = 0xf << 26;
const SELECTS: u32 = 0xfff;
const LEVELS: u32 = 0xff << 12;
pub(super) const TYPE: u32 = 0xf << 28;
const CUBE: u32 = 11;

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

    pub addresses: &'a [Value],
}

impl Access<'_> {
    /// The coordinates of a texel, and the word that follows them: its level or its sample. GLSL wants them signed.
    fn texel_address(&self, builder: &mut Builder) -> (ValueList, Value) {
        let (coordinates, rest) = self.addresses.split_at(coordinates_of(self.image));
        (coordinates.iter().map(|&word| builder.bitcast(Type::I32, word)).collect(), rest[0])
    }

    fn texel(&self, builder: &mut Builder, has_level: bool) -> TexelAccess {
        let loaded = image::load_descriptor(builder, self.pointer);
        let (coordinates, last) = self.texel_address(builder);
        let last = if has_level || self.image.multisampled { builder.bitcast(Type::I32, last) } else { builder.i32(0) };
        TexelAccess { level: Some(last), sample: Some(last), ..TexelAccess::new(loaded, &coordinates) }
    }
}

impl Binder<'_, '_> {
    pub(super) fn image(&mut self, builder: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let action = ImageAction::of(inst)?;
        let ids = builder.values.ids(op).to_vec();
        let ty = builder.ty(op);
        let [image, sampler] = self.handles.of(op);
        // Inactive lanes take part in derivatives.
        let has_derivatives = matches!(
            action,
            ImageAction::Sample(Sampling { level: Level::Implicit | Level::Biased, .. }) | ImageAction::QueryLevel
        );
        let is_needed = if has_derivatives && image.choice.is_none() && sampler.choice.is_none() {
            builder.bool(true)
        } else {
            ids[slot::EXEC]
        };
        only_if(builder, is_needed, ty, |builder| {
            self.for_options(builder, image, ty, |binder, builder, id| {
                let channels = binder.image_channels(builder, inst, action, [image, sampler], id, &ids)?;
                if ty == Type::VOID {
                    return Ok(None);
                }
                Ok(Some(result_registers(builder, inst, action, channels, ty)))
            })
        })
    }

    /// The four channels of the result. A null T# gives zeros and drops stores.
    fn image_channels(
        &mut self,
        builder: &mut Builder,
        inst: &Instruction,
        action: ImageAction,
        [handle, sampler]: [&Handle; 2],
        descriptor: DescriptorId,
        ids: &[Value],
    ) -> Result<[Value; 4]> {
        self.find_model(descriptor)?;
        let Some(image) = self.image_type(descriptor, action)? else { return Ok([builder.u32(0); 4]) };
        let is_load = matches!(action, ImageAction::Load { .. });
        if is_load && !image.multisampled && FMASK_FORMATS.contains(&(self.field(descriptor, 1, DATA_FORMAT)? >> 20)) {
            return Ok(PLAIN_FMASK.map(|word| builder.u32(word)));
        }
        let element = self.element(builder, handle)?;
        let is_cube = self.field(descriptor, 3, TYPE)? >> 28 == CUBE;
        let mut addresses = ids[slot::IMAGE_DATA.end..].to_vec();
        if !is_cube && image.dim != Dim::Dim3D {
            match_layer(builder, &mut addresses, inst, action, image);
        }
        let addresses = &addresses[..];
        let usage = Usage {
            is_written: action.writes(),
            sees_writes: true,
            is_coherent: is_load && self.shader.is_coherent_load(inst),
        };
        if !action.has_sampler() && action != ImageAction::Size {
            self.lifted.require("robustImageAccess2");
        }
        let is_raw = action.is_packed() || matches!(action, ImageAction::Atomic { .. });
        let at_level = |binder: &mut Self, builder: &mut Builder, level| {
            let variable = binder.variable(builder, View::Image { descriptor, image, level, is_raw }, usage);
            let pointer = builder.access_chain(variable, element.as_slice());
            builder.mark_non_uniform(pointer);
            let access = Access { inst, image, descriptor, pointer, addresses };
            binder.perform(builder, &access, action, sampler, &ids[slot::IMAGE_DATA])
        };
        if image.sampled != STORAGE || image.multisampled || !action.has_level() {
            return at_level(self, builder, 0);
        }
        // A storage image has one level, so each gets a binding.
        let level = addresses[coordinates_of(image)];
        let count = self.levels(descriptor)?;
        let is_inside = builder.compare(Op::ULessThan, level, count);
        let ty = builder.types.vector(Type::U32, 4);
        let known = builder.values.bits(level).map(|level| level.min(u64::from(count) - 1) as u32);
        let arms = if known.is_some() { 1 } else { count as usize };
        let texel = only_if(builder, is_inside, ty, |builder| {
            branch_over(builder, level, arms, ty, |builder, arm| {
                let words = at_level(self, builder, known.unwrap_or(arm as u32))?
                    .map(|channel| builder.bitcast(Type::U32, channel));
                Ok(Some(builder.vector(&words)))
            })
        })?;
        channels_of(builder, texel)
    }

    /// Whether the second coordinate of a T# is one of its texels.
    pub(super) fn has_rows(&mut self, descriptor: DescriptorId) -> bool {
        self.field(descriptor, 3, TYPE).is_ok_and(|bits| matches!(bits >> 28, 9..=11 | 13..))
    }

    /// The number of levels of a T#.
    pub(super) fn levels(&mut self, descriptor: DescriptorId) -> Result<u32> {
        let levels = self.field(descriptor, 3, LEVELS)? >> LEVELS.trailing_zeros();
        Ok((levels >> 4).saturating_sub(levels & 0xf) + 1)
    }

    fn perform(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        action: ImageAction,
        sampler: &Handle,
        data: &[Value],
    ) -> Result<[Value; 4]> {
        match action {
            ImageAction::Load { has_level, texel } => self.load_texel(builder, access, has_level, texel),
            ImageAction::Store { texel, .. } => self.store_texel(builder, access, texel, data),
            ImageAction::Atomic { atomic, words } => Ok(texel_atomic(builder, access, atomic, words as usize, data)),
            ImageAction::Size => {
                let loaded = image::load_descriptor(builder, access.pointer);
                Ok(queries::dimensions(builder, loaded, access.addresses[0]))
            }
            ImageAction::Sample(_) | ImageAction::QueryLevel => {
                let ty = builder.types.vector(access.image.component, 4);
                let texel = self.for_options(builder, sampler, ty, |binder, builder, id| {
                    binder.sample(builder, access, action, sampler, id).map(Some)
                })?;
                channels_of(builder, texel)
            }
        }
    }

    fn image_type(&mut self, descriptor: DescriptorId, action: ImageAction) -> Result<Option<ImageType>> {
        let Some((dim, arrayed, multisampled)) = self.image_shape(descriptor, action)? else { return Ok(None) };
        // Number format 4 is unsigned, and 5 is signed.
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
                self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
                ImageFormat::R64ui
            }
            _ => ImageFormat::Unknown,
        };
        if is_storage && format == ImageFormat::Unknown {
            self.shader.target.require(Feature::FormatlessImages, "a storage image")?;
        }
        let depth = matches!(action, ImageAction::Sample(Sampling { compares: true, .. })).into();
        let sampled = if is_storage { STORAGE } else { SAMPLED };
        Ok(Some(ImageType { component, dim, depth, arrayed, multisampled, sampled, format }))
    }

    /// The dimensions of a T#, and whether it is arrayed and multisampled. A null T# has none.
    fn image_shape(&mut self, descriptor: DescriptorId, action: ImageAction) -> Result<Option<(Dim, bool, bool)>> {
        Ok(Some(match self.field(descriptor, 3, TYPE)? >> 28 {
            0 => return Ok(None),
            8 => (Dim::Dim1D, false, false),
            9 => (Dim::Dim2D, false, false),
            10 => (Dim::Dim3D, false, false),
            11 if action.has_sampler() => (Dim::DimCube, self.is_cube_array(descriptor)?, false),
            12 => (Dim::Dim1D, true, false),
            // Without a sampler, the faces of a cube are layers.
            11 | 13 => (Dim::Dim2D, true, false),
            14 => (Dim::Dim2D, false, true),
            15 => (Dim::Dim2D, true, true),
            other => return Err(Error::new(ErrorKind::Guest, format!("its T# has type {other}, which is no image"))),
        }))
    }

    /// Whether a cube T# has more than six layers.
    fn is_cube_array(&mut self, descriptor: DescriptorId) -> Result<bool> {
        if self.handles.descriptors[descriptor].words.len() < 8 {
            return Ok(false);
        }
        const LAYER_BITS: u32 = 13;
        const LAYER: u32 = (1 << LAYER_BITS) - 1;
        let layers = self.field(descriptor, 5, LAYER << LAYER_BITS | LAYER)?;
        let depth = self.field(descriptor, 4, LAYER)?;
        let first_layer = layers & LAYER;
        let last_layer = layers >> LAYER_BITS;
        Ok(depth > 0 && last_layer.saturating_sub(first_layer) >= 6)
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

    fn load_texel(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        has_level: bool,
        form: Texel,
    ) -> Result<[Value; 4]> {
        let ty = access.image.component;
        let texel = access.texel(builder, has_level).load(builder, self.shader.target)?.value;
        if let Texel::Packed { is_signed } = form {
            let bytes = self.texel_size(access.descriptor)?;
            return Ok([0, 1, 2, 3].map(|index| {
                let word = if 4 * index < bytes { builder.extract(texel, index) } else { builder.u32(0) };
                builder.bit_field(word, 0, 8 * bytes.min(4), is_signed)
            }));
        }
        // A select is 0 or 1 for that constant, or 4 to 7 for a channel.
        Ok(self.own_selects(access, form)?.map(|select| match select {
            4.. => builder.extract(texel, select - 4),
            1 if ty == Type::F32 => builder.f32(1.0),
            _ => builder.u32((select == 1).into()),
        }))
    }

    fn store_texel(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        form: Texel,
        data: &[Value],
    ) -> Result<[Value; 4]> {
        let zero = builder.u32(0);
        let mut registers = [zero; 4];
        let enabled = (0..4).filter(|&channel| access.inst.has_channel(channel));
        for (channel, &word) in enabled.zip(data) {
            registers[channel as usize] = word;
        }
        if form != Texel::Converted {
            registers[0] = builder.bit_field(registers[0], 0, 8 * self.texel_size(access.descriptor)?.min(4), false);
        }
        let selects = self.own_selects(access, form)?;
        let channels = [4, 5, 6, 7].map(|channel| {
            let word = selects.iter().position(|&select| select == channel).map_or(zero, |index| registers[index]);
            builder.bitcast(access.image.component, word)
        });
        access.texel(builder, false).store(builder, channels);
        Ok([zero; 4])
    }
}

/// `da` says whether the instruction sends a layer, and the T# whether there is any but the first.
fn match_layer(
    builder: &mut Builder,
    addresses: &mut Vec<Value>,
    inst: &Instruction,
    action: ImageAction,
    image: ImageType,
) {
    if action == ImageAction::Size {
        return;
    }
    let axes = queries::sized_axes(image) as u32;
    let position = (action.words_before_coordinates(axes) + axes) as usize;
    let zero = builder.u32(0);
    match (inst.is_arrayed(), image.arrayed) {
        (false, true) => addresses.insert(position, zero),
        (true, false) => {
            addresses.remove(position);
            addresses.push(zero);
        }
        _ => {}
    }
}

/// The number of coordinates with the layer.
fn coordinates_of(image: ImageType) -> usize {
    queries::sized_axes(image) + usize::from(image.arrayed)
}

/// The words that an instruction writes: the channels of its mask, or all that a gather or an atomic gives.
fn result_registers(
    builder: &mut Builder,
    inst: &Instruction,
    action: ImageAction,
    channels: [Value; 4],
    ty: Type,
) -> Value {
    let is_whole = matches!(action, ImageAction::Sample(Sampling { gathers: true, .. }) | ImageAction::Atomic { .. });
    let enabled = (0..4).filter(|&channel| is_whole || inst.has_channel(channel));
    let words: ValueList = enabled.map(|channel| builder.bitcast(Type::U32, channels[channel as usize])).collect();
    builder.vector(&words[..builder.types.lanes(ty) as usize])
}

fn channels_of(builder: &mut Builder, texel: Option<Value>) -> Result<[Value; 4]> {
    let texel = texel.ok_or_else(|| Error::internal("a texel without a value"))?;
    Ok([0, 1, 2, 3].map(|channel| builder.extract(texel, channel)))
}

fn texel_atomic(builder: &mut Builder, access: &Access, atomic: Atomic, words: usize, data: &[Value]) -> [Value; 4] {
    let (coordinates, last) = access.texel_address(builder);
    let sample = if access.image.multisampled { Some(last) } else { None };
    let pointer = image::texel_pointer(builder, access.pointer, &coordinates, sample);
    let operands = atomic_operands(builder, &data[..access.inst.channel_mask().count_ones() as usize], words);
    let old = atomic.emit(builder, pointer, &operands);
    let [low, high] = if words == 2 { builder.halves(old) } else { [old; 2] };
    [low, high, low, high]
}
