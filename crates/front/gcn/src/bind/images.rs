//! Image instructions: the view that a T# needs, and the accesses that take no sampler.

use relume_ir::spirv::{Dim, ImageFormat};
use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};
use relume_lift::atomics::Atomic;
use relume_lift::control::{branch_over, only_if};
use relume_lift::image::{self, SAMPLED, STORAGE, TexelAccess, queries};
use relume_target::Feature;

use super::descriptors::{Candidates, Known, Picked, SIGNED, UNSIGNED};
use super::handles::{DescriptorId, Handle};
use super::memory::atomic_operands;
use super::resources::{Usage, View};
use super::{Binder, half_operands};
use crate::access::{ImageAction, Sampling, Texel};
use crate::decode::Instruction;
use crate::fields::PLAIN_SELECTS;
use crate::fields::image::{
    DATA_FORMAT, DEPTH, FIRST_LAYER, FIRST_LEVEL, LAST_LAYER, LAST_LEVEL, NUMBER_FORMAT, SELECTS, TYPE, WARNING_LEVEL,
};
use crate::private::{Private, slot};
use crate::shader::{NeedsWave, Reason};
use crate::words::Words;

/// The type of a T#.
const CUBE: u32 = 11;

/// The FMASK that says that each sample is stored in its own place.
const PLAIN_FMASK: [u32; 4] = [0x7654_3210, 0xfedc_ba98, 0, 0];

/// One image instruction.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub inst: &'a Instruction,
    pub action: ImageAction,
    /// Its position in the program.
    position: usize,
    ids: &'a [Value],
    /// Whether the result is the status of the read, and not its data.
    pub wants_status: bool,
}

/// One image instruction with one T#.
pub struct Access<'a> {
    pub request: Request<'a>,
    pub image: ImageType,
    pub descriptor: Picked<'a>,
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
        let wants_status = self.request.wants_status;
        TexelAccess { level: Some(last), sample: Some(last), wants_status, ..TexelAccess::new(loaded, &coordinates) }
    }
}

/// The guest's status of a read: 0 if all that it touched was resident, and else 1.
pub fn status_word(builder: &mut Builder, residency: Value) -> Value {
    let is_resident = builder.emit(Op::ImageSparseTexelsResident, Type::BOOL, &[residency]);
    builder.choose(is_resident, 0, 1)
}

impl Binder<'_, '_> {
    pub(super) fn image(&mut self, builder: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let action = ImageAction::of(inst)?;
        let ids = builder.values.ids(op).to_vec();
        let position = builder.values.literals(op)[1] as usize;
        let wants_status = Private::reads_status(&builder.values, op);
        let request = Request { inst, action, position, ids: &ids, wants_status };
        let ty = builder.ty(op);
        let [image, sampler] = self.handles.of(op);
        // Inactive lanes take part in derivatives, unless their descriptors might be anything.
        let is_fixed = |handle: &Handle| handle.choice.is_none() && !handle.options.is_empty();
        let takes_all_lanes = inst.needs_quad() && is_fixed(image) && is_fixed(sampler);
        let is_needed = if takes_all_lanes { builder.bool(true) } else { ids[slot::EXEC] };
        only_if(builder, is_needed, ty, |builder| {
            let mut samplers = None;
            if action.has_sampler() {
                samplers = Some(self.samplers(builder, sampler, &ids[slot::SAMPLER])?);
            }
            let mut words = ids[slot::IMAGE].to_vec();
            let reads_colors = matches!(action, ImageAction::Sample(form) if !form.compares);
            if let Some(samplers) = &samplers
                && reads_colors
                && image.options.is_empty()
            {
                self.degamma_in_key(builder, &mut words, samplers)?;
            }
            let images = self.images(builder, image, &words, action)?;
            let mut is_found = images.is_found;
            if let Some(samplers) = &samplers {
                is_found = builder.both(is_found, samplers.is_found);
            }
            only_if(builder, is_found, ty, |builder| {
                images.for_each(builder, ty, |builder, descriptor| {
                    let channels = self.image_channels(builder, request, descriptor, samplers.as_ref())?;
                    Ok(result_registers(builder, request, channels, ty))
                })
            })
        })
    }

    /// The four channels of the result. A null T# gives zeros and drops stores.
    fn image_channels(
        &mut self,
        builder: &mut Builder,
        request: Request,
        descriptor: Picked,
        samplers: Option<&Candidates>,
    ) -> Result<[Value; 4]> {
        let Request { inst, action, wants_status, .. } = request;
        let zeros = [builder.u32(0); 4];
        let is_load = matches!(action, ImageAction::Load { .. });
        if is_load && self.is_fmask(descriptor)? {
            return Ok(if wants_status { zeros } else { PLAIN_FMASK.map(|word| builder.u32(word)) });
        }
        let Some(image) = self.image_type(descriptor, action)? else { return Ok(zeros) };
        if wants_status && !self.may_fail(request, descriptor)? {
            return Ok(zeros);
        }
        if !action.has_sampler() && action != ImageAction::Size {
            self.lifted.require("robustImageAccess2");
        }

        let addresses = &self.addresses(builder, request, descriptor, image)?[..];
        let is_coherent = is_load && self.shader.is_coherent_load(inst);
        let usage = Usage { is_written: action.writes(), sees_writes: true, is_coherent };
        let at_level = |binder: &mut Self, builder: &mut Builder, level| {
            let view = View::Image { known: descriptor.known, image, level, is_raw: action.is_raw() };
            let variable = binder.variable(builder, view, usage);
            let pointer = builder.access_chain(variable, descriptor.element.as_slice());
            builder.mark_non_uniform(pointer);
            binder.perform(builder, &Access { request, image, descriptor, pointer, addresses }, samplers)
        };
        if image.sampled != STORAGE || image.multisampled || !action.has_level() {
            return at_level(self, builder, 0);
        }

        // A storage image has one level, so each gets a binding.
        let level = addresses[coordinates_of(image)];
        let count = self.levels(descriptor)?;
        branch_over_levels(builder, level, count, image.component, |builder, level| at_level(self, builder, level))
    }

    /// Whether the status of a read can be anything but 0.
    fn may_fail(&mut self, request: Request, descriptor: Picked) -> Result<bool> {
        let Request { inst, action, .. } = request;
        // No level of detail lies below a threshold of 0.
        if inst.warns_of_level() && !inst.is_r128() && self.fixed(descriptor, WARNING_LEVEL)? != 0 {
            return Err(Error::unsupported("Vulkan cannot warn of a level of detail below the T#'s min_lod_warn"));
        }
        let reads_texels = !matches!(action, ImageAction::Size | ImageAction::QueryLevel);
        Ok(inst.tests_residency() && reads_texels && !self.shader.state.is_all_resident)
    }

    /// The address registers, with 32 bits each and with a layer just if the image has layers.
    fn addresses(
        &mut self,
        builder: &mut Builder,
        request: Request,
        descriptor: Picked,
        image: ImageType,
    ) -> Result<Vec<Value>> {
        let Request { inst, action, position, ids, .. } = request;
        let axes = queries::sized_axes(image);
        let mut addresses = half_operands::widen_addresses(builder, inst, action, axes, &ids[slot::IMAGE_DATA.end..]);
        let has_third_axis = self.fixed(descriptor, TYPE)? == CUBE || image.dim == Dim::Dim3D;
        if !has_third_axis {
            match_layer(builder, &mut addresses, inst, action, image);
        } else if self.shader.program.helpers.doubtful_samples.contains(&position) {
            self.needs_wave = Some(NeedsWave { place: self.shader.place_of(inst), reason: Reason::Helper });
        }
        Ok(addresses)
    }

    /// Whether the second coordinate of a T# is one of its texels.
    pub(super) fn has_rows(&mut self, descriptor: DescriptorId) -> bool {
        self.field(descriptor, TYPE).is_ok_and(|word| matches!(TYPE.get(word), 9..=11 | 13..))
    }

    /// The number of levels of a T#.
    pub(super) fn levels(&mut self, descriptor: Picked) -> Result<u32> {
        let first = self.fixed(descriptor, FIRST_LEVEL)?;
        Ok(self.fixed(descriptor, LAST_LEVEL)?.saturating_sub(first) + 1)
    }

    fn perform(&mut self, builder: &mut Builder, access: &Access, samplers: Option<&Candidates>) -> Result<[Value; 4]> {
        let data = &access.request.ids[slot::IMAGE_DATA];
        match access.request.action {
            ImageAction::Load { has_level, texel } => self.load_texel(builder, access, has_level, texel),
            ImageAction::Store { texel, .. } => self.store_texel(builder, access, texel, data),
            ImageAction::Atomic { atomic, words } => Ok(texel_atomic(builder, access, atomic, words as usize, data)),
            ImageAction::Size => {
                let loaded = image::load_descriptor(builder, access.pointer);
                Ok(queries::dimensions(builder, loaded, access.addresses[0]))
            }
            ImageAction::Sample(_) | ImageAction::QueryLevel => {
                let samplers = samplers.ok_or_else(|| Error::internal("a sample without a sampler"))?;
                let ty = builder.types.vector(access.image.component, 4);
                let sample = |builder: &mut Builder, sampler| self.sample(builder, access, sampler).map(Some);
                let texel = samplers.for_each(builder, ty, sample)?;
                channels_of(builder, texel)
            }
        }
    }

    /// There is none for a null T#, and for one of the table that the instruction cannot work on.
    fn image_type(&mut self, descriptor: Picked, action: ImageAction) -> Result<Option<ImageType>> {
        let Some((dim, arrayed, multisampled)) = self.image_shape(descriptor, action)? else { return Ok(None) };
        let component = match (action, self.fixed(descriptor, NUMBER_FORMAT)?) {
            (ImageAction::Atomic { words: 2, .. }, _) => Type::U64,
            (_, number) if number == UNSIGNED || action.is_raw() => Type::U32,
            (_, SIGNED) => Type::I32,
            _ => Type::F32,
        };
        // A load must see the shader's own stores.
        let is_written = match descriptor.known {
            Known::Traced(id) => self.handles.written_images.contains(&id),
            _ => self.handles.writes_table_images,
        };
        let is_storage = action.writes() || (matches!(action, ImageAction::Load { .. }) && is_written);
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
        let image = ImageType { component, dim, depth, arrayed, multisampled, sampled, format };
        match (misfit(action, image), descriptor.known) {
            (None, _) => Ok(Some(image)),
            (Some(cause), Known::Traced(_)) => Err(Error::new(ErrorKind::Guest, cause)),
            (Some(_), _) => Ok(None),
        }
    }

    /// The dimensions of a T#, and whether it is arrayed and multisampled. A null T# has none.
    fn image_shape(&mut self, descriptor: Picked, action: ImageAction) -> Result<Option<(Dim, bool, bool)>> {
        Ok(Some(match self.fixed(descriptor, TYPE)? {
            0 => return Ok(None),
            8 => (Dim::Dim1D, false, false),
            9 => (Dim::Dim2D, false, false),
            10 => (Dim::Dim3D, false, false),
            CUBE if action.has_sampler() => (Dim::DimCube, self.is_cube_array(descriptor)?, false),
            12 => (Dim::Dim1D, true, false),
            // Without a sampler, the faces of a cube are layers.
            CUBE | 13 => (Dim::Dim2D, true, false),
            14 => (Dim::Dim2D, false, true),
            15 => (Dim::Dim2D, true, true),
            other => return Err(Error::new(ErrorKind::Guest, format!("its T# has type {other}, which is no image"))),
        }))
    }

    /// Whether a cube T# may have more than six layers.
    fn is_cube_array(&mut self, descriptor: Picked) -> Result<bool> {
        let Known::Traced(id) = descriptor.known else { return Ok(true) };
        if self.handles.descriptors[id].words.len() < 8 {
            return Ok(false);
        }
        let first_layer = self.fixed(descriptor, FIRST_LAYER)?;
        let last_layer = self.fixed(descriptor, LAST_LAYER)?;
        Ok(self.fixed(descriptor, DEPTH)? > 0 && last_layer.saturating_sub(first_layer) >= 6)
    }

    /// The selects that the shader has to apply, since the view of a storage image has none. A select is 0 or 1 for
    /// that constant, or 4 to 7 for a channel.
    fn own_selects(&mut self, builder: &mut Builder, access: &Access, texel: Texel) -> Result<[Value; 4]> {
        let selects = if access.image.sampled == STORAGE && texel == Texel::Converted {
            self.variable_field(builder, access.descriptor, SELECTS)?
        } else {
            builder.u32(PLAIN_SELECTS)
        };
        Ok([0, 3, 6, 9].map(|bit| builder.bit_field(selects, bit, 3, false)))
    }

    /// The bytes of a texel.
    fn texel_size(&mut self, descriptor: Picked) -> Result<u32> {
        Ok(match self.fixed(descriptor, DATA_FORMAT)? {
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
        let texel = access.texel(builder, has_level).load(builder, self.shader.target)?;
        if let Some(residency) = texel.status {
            return Ok([status_word(builder, residency); 4]);
        }
        let channels = [0, 1, 2, 3].map(|channel| builder.extract(texel.value, channel));
        if let Texel::Packed { is_signed } = form {
            let bytes = self.texel_size(access.descriptor)?;
            return Ok([0, 1, 2, 3].map(|index| {
                let word = if 4 * index < bytes { channels[index as usize] } else { builder.u32(0) };
                builder.bit_field(word, 0, 8 * bytes.min(4), is_signed)
            }));
        }
        let ty = access.image.component;
        let one = if ty == Type::F32 { builder.f32(1.0) } else { builder.constant(ty, 1) };
        Ok(self.own_selects(builder, access, form)?.map(|select| builder.selected(select, channels, one)))
    }

    fn store_texel(
        &mut self,
        builder: &mut Builder,
        access: &Access,
        form: Texel,
        data: &[Value],
    ) -> Result<[Value; 4]> {
        let inst = access.request.inst;
        let ty = access.image.component;
        let mut words = ValueList::from_slice(data);
        if inst.has_half_data() {
            words = data[..2].iter().flat_map(|&pair| half_operands::widen(builder, pair, ty)).collect();
        }
        let zero = builder.u32(0);
        let mut registers = [zero; 4];
        for (channel, word) in (0..4).filter(|&channel| inst.has_channel(channel)).zip(words) {
            registers[channel as usize] = word;
        }
        if form != Texel::Converted {
            registers[0] = builder.bit_field(registers[0], 0, 8 * self.texel_size(access.descriptor)?.min(4), false);
        }
        let selects = self.own_selects(builder, access, form)?;
        let channels = [0, 1, 2, 3].map(|channel| {
            let word = builder.unselected(channel, &selects, &registers);
            builder.bitcast(ty, word)
        });
        access.texel(builder, false).store(builder, channels);
        Ok([zero; 4])
    }
}

/// Why an instruction cannot work on a kind of image, if it cannot.
fn misfit(action: ImageAction, image: ImageType) -> Option<&'static str> {
    let form = if let ImageAction::Sample(form) = action { form } else { Sampling::PLAIN };
    if action.has_sampler() && image.multisampled {
        Some("a multisampled image cannot be sampled")
    } else if form.compares && (image.dim == Dim::Dim3D || image.component != Type::F32) {
        Some("the image has no depths to compare")
    } else if form.gathers && !matches!(image.dim, Dim::Dim2D | Dim::DimCube) {
        Some("only 2D images and cubes can be gathered from")
    } else {
        None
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
fn result_registers(builder: &mut Builder, request: Request, channels: [Value; 4], ty: Type) -> Option<Value> {
    let Request { inst, action, wants_status, .. } = request;
    if ty == Type::VOID {
        return None;
    } else if wants_status {
        return Some(builder.bitcast(Type::U32, channels[0]));
    }
    let is_whole = matches!(action, ImageAction::Sample(Sampling { gathers: true, .. }) | ImageAction::Atomic { .. });
    let enabled = (0..4).filter(|&channel| is_whole || inst.has_channel(channel));
    let enabled: ValueList = enabled.map(|channel| channels[channel as usize]).collect();
    let words = if inst.has_half_data() {
        half_operands::narrow(builder, &enabled)
    } else {
        enabled.into_iter().map(|channel| builder.bitcast(Type::U32, channel)).collect()
    };
    Some(builder.vector(&words[..builder.types.lanes(ty) as usize]))
}

fn channels_of(builder: &mut Builder, texel: Option<Value>) -> Result<[Value; 4]> {
    let texel = texel.ok_or_else(|| Error::internal("a texel without a value"))?;
    Ok([0, 1, 2, 3].map(|channel| builder.extract(texel, channel)))
}

fn texel_atomic(builder: &mut Builder, access: &Access, atomic: Atomic, words: usize, data: &[Value]) -> [Value; 4] {
    let (coordinates, last) = access.texel_address(builder);
    let sample = if access.image.multisampled { Some(last) } else { None };
    let pointer = image::texel_pointer(builder, access.pointer, &coordinates, sample);
    let registers = access.request.inst.channel_mask().count_ones();
    let operands = atomic_operands(builder, &data[..registers as usize], words);
    let old = atomic.emit(builder, pointer, &operands);
    let [low, high] = if words == 2 { builder.halves(old) } else { [old; 2] };
    [low, high, low, high]
}

/// Builds an access for each of `count` levels that `level` may be. Beyond them, the channels are zero.
fn branch_over_levels(
    builder: &mut Builder,
    level: Value,
    count: u32,
    component: Type,
    mut access: impl FnMut(&mut Builder, u32) -> Result<[Value; 4]>,
) -> Result<[Value; 4]> {
    let is_inside = builder.compare(Op::ULessThan, level, count);
    let ty = builder.types.vector(component, 4);
    let known = builder.values.bits(level).map(|level| level.min(u64::from(count) - 1) as u32);
    let arms = if known.is_some() { 1 } else { count as usize };
    let texel = only_if(builder, is_inside, ty, |builder| {
        branch_over(builder, level, arms, ty, |builder, arm| {
            let channels = access(builder, known.unwrap_or(arm as u32))?;
            let channels = channels.map(|channel| builder.bitcast(component, channel));
            Ok(Some(builder.vector(&channels)))
        })
    })?;
    channels_of(builder, texel)
}
