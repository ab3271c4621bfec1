//! Sampling, fetching and querying textures.
//!
//! The header decides the type of the view. Where the instruction has fewer coordinates than that, the rest are 0.

use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};
use relume_lift::image::{self, Sampling, TexelAccess, queries};
use relume_target::{Lifted, Origin, Target};

use super::Binder;
use super::handles::image_type;
use crate::api::{ComponentType, Resource, TextureHeader, TextureKind};
use crate::request::{Level, TextureAccess, TextureAction, TextureOperands};

/// One access to one texture.
struct Access<'a, 'b> {
    builder: &'a mut Builder<'b>,
    header: TextureHeader,
    compares: bool,
    operands: TextureOperands,
    /// The image with its sampler, or a texel buffer.
    texture: Value,
    target: &'a Target,
    lifted: &'a mut Lifted<Resource>,
}

impl Binder<'_, '_> {
    pub(super) fn access_texture(
        &mut self,
        builder: &mut Builder,
        value: Value,
        access: TextureAccess,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let operands = TextureOperands::from_ids(ids);
        let ty = builder.ty(value);
        self.for_each_handle(builder, value, |binder, builder, handle| {
            let texel = match (access.action, binder.handles.images.get(handle)) {
                (TextureAction::QuerySize, Some(&(first_use, _))) => {
                    binder.image_dimensions(builder, handle, first_use)?
                }
                _ => binder.access_one_texture(builder, handle, access, operands)?,
            };
            Ok(Some(builder.bitcast(ty, texel)))
        })
    }

    fn access_one_texture(
        &mut self,
        builder: &mut Builder,
        handle: &Origin,
        access: TextureAccess,
        operands: TextureOperands,
    ) -> Result<Value> {
        let mut header = self.header(handle, TextureHeader::SAMPLED_BITS, "textures")?;
        let TextureAccess { action, compares, .. } = access;
        if !fits(access, header.kind) {
            return Err(Error::new(
                ErrorKind::Guest,
                format!("this cannot be done with a texture of the kind {:?}", header.kind),
            ));
        }
        if compares {
            header.component = ComponentType::Float;
        }
        let image = ImageType { depth: compares.into(), ..image_type(header.kind, header.component.scalar()) };
        let variable = self.opaque_variable(
            builder,
            Resource::Texture { handle: handle.clone(), kind: header.kind, compares },
            image,
        );
        let texture = builder.load(variable);
        if action == TextureAction::Fetch {
            self.lifted.require(if header.kind == TextureKind::Buffer {
                "robustBufferAccess"
            } else {
                "robustImageAccess"
            });
        }
        let mut access = Access {
            builder,
            header,
            compares,
            operands,
            texture,
            target: self.shader.target,
            lifted: &mut self.lifted,
        };
        match action {
            TextureAction::Sample(level) => access.sample(level),
            TextureAction::Fetch => access.fetch(),
            TextureAction::Gather { component, has_four_offsets } => access.gather(component, has_four_offsets),
            TextureAction::QueryLod => Ok(access.query_lod()),
            TextureAction::QuerySize => Ok(access.query_size()),
            TextureAction::QuerySamples => Ok(access.query_samples()),
        }
    }
}

/// Whether an access makes sense for a kind of texture.
fn fits(access: TextureAccess, kind: TextureKind) -> bool {
    let is_filtered =
        kind.has_levels() && access.is_cube == kind.is_cube() && !(access.compares && kind == TextureKind::D3);
    match access.action {
        TextureAction::Sample(_) | TextureAction::QueryLod => is_filtered,
        TextureAction::Gather { .. } => is_filtered && (kind.axes() == 2 || kind.is_cube()),
        TextureAction::Fetch => !kind.is_cube(),
        TextureAction::QuerySize | TextureAction::QuerySamples => true,
    }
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
        sampling
    }

    /// A signed field of `width` bits for each axis. They lie `stride` bits apart in a word, from `first_bit` on.
    fn offsets(&mut self, word: Value, first_bit: u32, width: u32, stride: u32) -> ValueList {
        let axes = 0..self.header.kind.axes() as u32;
        axes.map(|axis| self.builder.bit_field(word, first_bit + axis * stride, width, true)).collect()
    }

    /// The offsets of a sample or a fetch, which have four bits each.
    fn short_offsets(&mut self) -> ValueList {
        self.offsets(self.operands.offsets[0], 0, 4, 4)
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
        let sampling = Sampling { offsets: self.short_offsets(), ..self.sampling(&mut level) };
        let texel = sampling.sample(self.builder, level, self.target, self.lifted)?.value;
        if !self.compares {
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
            ..TexelAccess::new(self.texture, &coordinates)
        };
        Ok(access.load(self.builder, self.target)?.value)
    }

    fn gather(&mut self, channel: u32, has_four_offsets: bool) -> Result<Value> {
        let mut sampling = self.sampling(&mut image::Level::Implicit);
        if has_four_offsets {
            let offsets = [0, 1, 2, 3].map(|texel| self.gather_offsets(texel));
            return sampling.gather_scattered(self.builder, channel, offsets, self.target);
        }
        sampling.offsets = self.gather_offsets(0);
        Ok(sampling.gather(self.builder, channel, self.target)?.value)
    }

    /// The computed level and then the accessed one, in 8.8 fixed point.
    fn query_lod(&mut self) -> Value {
        let [accessed, computed] = self.sampling(&mut image::Level::Implicit).query_level(self.builder);
        let [one, lowest, highest] = [256.0, i16::MIN.into(), i16::MAX.into()].map(|number| self.builder.f32(number));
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
