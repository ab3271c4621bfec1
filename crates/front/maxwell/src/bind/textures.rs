//! Sampling, fetching and querying textures.
//!
//! The header decides the type of the view. Where the instruction has fewer coordinates than that, the rest are 0.

use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};
use relume_lift::image::{self, Sampling, Texel, TexelAccess, queries};
use relume_target::{Lifted, Origin, Target};

use super::Binder;
use super::handles::{Source, image_type};
use super::scaling::guest_dimensions;
use crate::api::{ComponentType, Resource, Scaling, TextureHeader, TextureKind};
use crate::request::{Level, TextureAccess, TextureAction, TextureOperands};

/// One access to one texture.
struct Access<'a, 'b> {
    builder: &'a mut Builder<'b>,
    header: TextureHeader,
    compares: bool,
    probes: bool,
    operands: TextureOperands,
    /// The image with its sampler, or an image that needs none.
    texture: Value,
    target: &'a Target,
    lifted: &'a mut Lifted<Resource>,
}

impl Binder<'_, '_> {
    pub(super) fn access_texture(
        &mut self,
        builder: &mut Builder,
        value: Value,
        mut access: TextureAccess,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let mut operands = TextureOperands::from_ids(ids);
        let ty = builder.ty(value);
        let source = self.handles.take(value)?;
        if source.may_vary() {
            take_gradients(builder, &mut access, &mut operands);
        }
        if let Source::Pool = source {
            return self.access_pooled_texture(builder, ty, access, operands);
        }
        let read = |builder: &mut Builder, handle: &Origin| {
            let texel = match (access.action, self.handles.images.get(handle)) {
                (TextureAction::QuerySize, Some(&(first_use, _))) => {
                    self.image_dimensions(builder, handle, first_use)?
                }
                _ => self.access_one_texture(builder, handle, access, operands)?,
            };
            Ok(Some(builder.bitcast(ty, texel)))
        };
        // A query for the level has no form with gradients, so the whole quad must make it.
        if access.action == TextureAction::QueryLod && source.may_vary() {
            return source.select(builder, ty, read);
        }
        source.branch(builder, ty, read)
    }

    fn access_one_texture(
        &mut self,
        builder: &mut Builder,
        handle: &Origin,
        access: TextureAccess,
        mut operands: TextureOperands,
    ) -> Result<Value> {
        let mut header = self.header(handle, TextureHeader::SAMPLED_BITS, "textures")?;
        let TextureAccess { action, compares, .. } = access;
        if compares {
            header.component = ComponentType::Float;
        }
        let kind = header.kind;
        let image = ImageType { depth: compares.into(), ..image_type(kind, header.component.scalar()) };
        let resource = Resource::Texture { handle: handle.clone(), kind, compares, scaling: Scaling::Fixed };
        let variable = self.opaque_variable(builder, resource, image);
        let texture = builder.load(variable);

        let counts_texels = match action {
            TextureAction::Fetch | TextureAction::QuerySize => true,
            TextureAction::QuerySamples => false,
            _ => !header.is_normalized,
        };
        let scale = if counts_texels { self.scale_of(builder, handle, kind) } else { None };
        match (scale, action) {
            (None, _) => {}
            (Some(scale), TextureAction::QuerySize) => {
                let mut dimensions = queries::dimensions(builder, texture, operands.lod);
                guest_dimensions(builder, &mut dimensions, scale);
                return Ok(builder.vector(&dimensions));
            }
            (Some(scale), TextureAction::Fetch) => self.scale_texel(builder, &mut operands, scale),
            (Some(scale), _) => scale_coordinates(builder, &mut operands, scale),
        }
        self.read_texture(builder, texture, header, access, operands)
    }

    /// Makes the operands of a fetch name the host's texel. The offsets count the guest's too.
    fn scale_texel(&mut self, builder: &mut Builder, operands: &mut TextureOperands, scale: Value) {
        for (axis, texel) in (0..2).zip(&mut operands.coordinates) {
            let offset = builder.bit_field(operands.offsets[0], SHORT_OFFSET_BITS * axis, SHORT_OFFSET_BITS, true);
            let moved = builder.add(*texel, offset);
            *texel = self.host_texel(builder, moved, axis, scale);
        }
        operands.offsets[0] = builder.u32(0);
    }

    /// The guest reads zeros outside an image, and writes nothing there.
    pub(super) fn require_zeros_outside(&mut self, kind: TextureKind) {
        if kind == TextureKind::Buffer {
            self.lifted.require("robustBufferAccess");
            self.lifted.require("robustBufferAccess2");
        } else {
            self.lifted.require("robustImageAccess2");
        }
    }

    pub(super) fn read_texture(
        &mut self,
        builder: &mut Builder,
        texture: Value,
        header: TextureHeader,
        access: TextureAccess,
        operands: TextureOperands,
    ) -> Result<Value> {
        let TextureAccess { action, compares, probes, .. } = access;
        if !fits(access, header.kind) {
            let cause = format!("this cannot be done with a texture of the kind {:?}", header.kind);
            return Err(Error::new(ErrorKind::Guest, cause));
        }
        if probes && !header.kind.may_be_sparse() {
            return Ok(builder.bool(false));
        }
        if action == TextureAction::Fetch {
            self.require_zeros_outside(header.kind);
        }
        let bias_bits = self.shader.state.gather_bias_bits;
        let target = self.shader.target;
        let mut access =
            Access { builder, header, compares, probes, operands, texture, target, lifted: &mut self.lifted };
        match action {
            TextureAction::Sample(level) => access.sample(level),
            TextureAction::Fetch => access.fetch(),
            TextureAction::Gather { component, has_four_offsets } => {
                access.gather(component, has_four_offsets, bias_bits)
            }
            TextureAction::QueryLod => Ok(access.query_lod()),
            TextureAction::QuerySize => Ok(access.query_size()),
            TextureAction::QuerySamples => Ok(access.query_samples()),
        }
    }
}

/// A level of detail is a fixed-point number with this many steps to a level.
const LEVEL_STEPS: f32 = 256.0;
/// The bits of each offset of a sample or a fetch.
const SHORT_OFFSET_BITS: u32 = 4;

/// Takes the derivatives of a sample now, before the lanes of its quad part over their handles.
fn take_gradients(builder: &mut Builder, access: &mut TextureAccess, operands: &mut TextureOperands) {
    let TextureAction::Sample(level @ (Level::Implicit | Level::Bias)) = access.action else { return };
    access.action = TextureAction::Sample(Level::Gradients);
    let bias = builder.bitcast(Type::F32, operands.lod);
    let factor = if level == Level::Bias { Some(builder.unary(Op::Exp2, bias)) } else { None };
    for axis in 0..access.kind.axes() {
        let coordinate = builder.bitcast(Type::F32, operands.coordinates[axis]);
        for (direction, op) in [Op::DPdxCoarse, Op::DPdyCoarse].into_iter().enumerate() {
            let mut gradient = builder.unary(op, coordinate);
            if let Some(factor) = factor {
                gradient = builder.binary(Op::FMul, gradient, factor);
            }
            operands.gradients[2 * axis + direction] = builder.bitcast(Type::U32, gradient);
        }
    }
}

/// Makes coordinates and gradients that count the guest's texels count the host's.
fn scale_coordinates(builder: &mut Builder, operands: &mut TextureOperands, scale: Value) {
    for axis in 0..2 {
        for word in operands.along(axis) {
            let number = builder.bitcast(Type::F32, *word);
            let scaled = builder.binary(Op::FMul, number, scale);
            *word = builder.bitcast(Type::U32, scaled);
        }
    }
}

/// Whether an access makes sense for a kind of texture.
fn fits(access: TextureAccess, kind: TextureKind) -> bool {
    let is_filtered =
        kind.has_levels() && access.kind.is_cube() == kind.is_cube() && !(access.compares && kind == TextureKind::D3);
    match access.action {
        TextureAction::Sample(_) | TextureAction::QueryLod => is_filtered,
        TextureAction::Gather { .. } => is_filtered && (kind.axes() == 2 || kind.is_cube()),
        TextureAction::Fetch => !kind.is_cube(),
        TextureAction::QuerySize | TextureAction::QuerySamples => true,
    }
}

/// Whether a read that has asked for its status has met a texel without memory.
pub(super) fn lacks_memory(builder: &mut Builder, texel: Texel) -> Value {
    let status = texel.status.expect("a probe asks for the status");
    let is_resident = builder.emit(Op::ImageSparseTexelsResident, Type::BOOL, &[status]);
    builder.not(is_resident)
}

/// The integer coordinates of a texel, with the layer last.
pub(super) fn texel_coordinates(builder: &mut Builder, kind: TextureKind, axes: &[Value], layer: Value) -> ValueList {
    let mut words = ValueList::from_slice(&axes[..kind.axes()]);
    if kind.is_array() {
        words.push(layer);
    }
    words.iter().map(|&word| builder.bitcast(Type::I32, word)).collect()
}

impl Access<'_, '_> {
    fn float(&mut self, word: Value) -> Value {
        self.builder.bitcast(Type::F32, word)
    }

    /// The read at the coordinates of the instruction, with no offsets yet. Gradients in `level` are normalized with them.
    fn sampling(&mut self, level: &mut image::Level) -> Sampling {
        let kind = self.header.kind;
        let operands = self.operands;
        let axes = operands.coordinates.map(|word| self.float(word));
        let mut sampling = Sampling::new(self.texture, &axes[..kind.axes()]);
        if !self.header.is_normalized && !kind.is_cube() {
            sampling.normalize(self.builder, level);
        }
        if kind.is_array() {
            sampling.coordinates.push(self.builder.emit(Op::ConvertUToF, Type::F32, &[operands.layer]));
        }
        if self.compares {
            sampling.reference = Some(self.float(operands.reference));
        }
        sampling.wants_status = self.probes;
        sampling
    }

    /// The result of a read: what it has read, or what it was to find out.
    fn outcome(&mut self, texel: Texel) -> Value {
        if self.probes { lacks_memory(self.builder, texel) } else { texel.value }
    }

    /// A signed field of `width` bits for each axis. They lie `stride` bits apart in a word, from `first_bit` on.
    fn offsets(&mut self, word: Value, first_bit: u32, width: u32, stride: u32) -> ValueList {
        let axes = 0..self.header.kind.axes() as u32;
        axes.map(|axis| self.builder.bit_field(word, first_bit + axis * stride, width, true)).collect()
    }

    /// The offsets of a sample or a fetch, which have four bits each.
    fn short_offsets(&mut self) -> ValueList {
        self.offsets(self.operands.offsets[0], 0, SHORT_OFFSET_BITS, SHORT_OFFSET_BITS)
    }

    /// The offsets of one of the four texels of a gather, which have six bits in each byte.
    fn gather_offsets(&mut self, texel: usize) -> ValueList {
        self.offsets(self.operands.offsets[texel / 2], 16 * (texel as u32 % 2), 6, 8)
    }

    fn sample(&mut self, level: Level) -> Result<Value> {
        let operands = self.operands;
        let mut level = match level {
            Level::Implicit => image::Level::Implicit,
            Level::Bias => image::Level::Bias(self.float(operands.lod)),
            Level::Explicit => image::Level::Explicit(self.float(operands.lod)),
            Level::Gradients => {
                let [du_dx, du_dy, dv_dx, dv_dy, dw_dx, dw_dy] = operands.gradients.map(|word| self.float(word));
                image::Level::Gradients([du_dx, dv_dx, dw_dx], [du_dy, dv_dy, dw_dy])
            }
        };
        let steps = self.builder.emit(Op::ConvertUToF, Type::F32, &[operands.min_level]);
        let min_level = Some(self.builder.binary(Op::FMul, steps, 1.0 / LEVEL_STEPS));
        let sampling = Sampling { offsets: self.short_offsets(), min_level, ..self.sampling(&mut level) };
        let texel = sampling.sample(self.builder, level, self.target, self.lifted)?;
        let texel = self.outcome(texel);
        if !self.compares || self.probes {
            return Ok(texel);
        }
        let one = self.builder.f32(1.0);
        Ok(self.builder.vector(&[texel, texel, texel, one]))
    }

    fn fetch(&mut self) -> Result<Value> {
        let operands = self.operands;
        let coordinates = texel_coordinates(self.builder, self.header.kind, &operands.coordinates, operands.layer);
        let access = TexelAccess {
            offsets: self.short_offsets(),
            level: Some(self.builder.bitcast(Type::I32, operands.lod)),
            sample: Some(self.builder.bitcast(Type::I32, operands.reference)),
            wants_status: self.probes,
            ..TexelAccess::new(self.texture, &coordinates)
        };
        let texel = access.load(self.builder, self.target)?;
        Ok(self.outcome(texel))
    }

    fn gather(&mut self, channel: u32, has_four_offsets: bool, bias_bits: u32) -> Result<Value> {
        let mut sampling = self.sampling(&mut image::Level::Implicit);
        if bias_bits != 0 && !self.header.kind.is_cube() {
            sampling.nudge(self.builder, 0.5 / (1 << bias_bits) as f32);
        }
        if !has_four_offsets {
            sampling.offsets = self.gather_offsets(0);
            let texel = sampling.gather(self.builder, channel, self.target)?;
            return Ok(self.outcome(texel));
        }
        let offsets = [0, 1, 2, 3].map(|texel| self.gather_offsets(texel));
        if !self.probes {
            return sampling.gather_scattered(self.builder, channel, offsets, self.target);
        }
        let mut is_any_absent = self.builder.bool(false);
        for offsets in offsets {
            let texel = Sampling { offsets, ..sampling.clone() }.gather(self.builder, channel, self.target)?;
            let is_absent = self.outcome(texel);
            is_any_absent = self.builder.either(is_any_absent, is_absent);
        }
        Ok(is_any_absent)
    }

    /// The computed level and then the accessed one, in 8.8 fixed point.
    fn query_lod(&mut self) -> Value {
        let [accessed, computed] = self.sampling(&mut image::Level::Implicit).query_level(self.builder);
        let [one, lowest, highest] =
            [LEVEL_STEPS, i16::MIN.into(), i16::MAX.into()].map(|number| self.builder.f32(number));
        let [computed, accessed] = [computed, accessed].map(|level| {
            let scaled = self.builder.binary(Op::FMul, level, one);
            let bounded = self.builder.emit(Op::NClamp, Type::F32, &[scaled, lowest, highest]);
            self.builder.emit(Op::ConvertFToS, Type::I32, &[bounded])
        });
        let zero = self.builder.i32(0);
        self.builder.vector(&[computed, accessed, zero, zero])
    }

    fn query_size(&mut self) -> Value {
        let level = self.builder.bitcast(Type::I32, self.operands.lod);
        let dimensions = queries::dimensions(self.builder, self.texture, level);
        self.builder.vector(&dimensions)
    }

    fn query_samples(&mut self) -> Value {
        let count = queries::sample_count(self.builder, self.texture);
        self.builder.vector(&[count; 4])
    }
}
