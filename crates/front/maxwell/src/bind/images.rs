//! Storage images. Raw bits go through the image's own format if its channels are words, else through an integer view.

use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};
use relume_lift::image::{self, STORAGE, TexelAccess, queries};
use relume_target::Origin;

use super::Binder;
use super::handles::{Source, image_type};
use super::scaling::guest_dimensions;
use super::textures::{lacks_memory, texel_coordinates};
use crate::api::{ComponentType, ImageFormat, Resource, Scaling, TextureHeader, TextureKind};
use crate::request::{ImageAccess, ImageAction, Number};

/// A view of an image.
#[derive(Clone, Copy)]
pub(super) struct Image {
    /// A pointer to it.
    pub descriptor: Value,
    pub kind: TextureKind,
    /// What the image holds, which a view for raw bits may hide.
    pub component: ComponentType,
}

#[derive(Clone, Copy)]
pub(super) struct ImageOperands<'a> {
    pub handle: Value,
    axes: [Value; 3],
    layer: Value,
    data: &'a [Value],
}

/// The format of unsigned integers whose texels have so many bytes.
pub(super) fn integer_format(bytes: u32) -> ImageFormat {
    match bytes {
        1 => ImageFormat::R8ui,
        2 => ImageFormat::R16ui,
        4 => ImageFormat::R32ui,
        8 => ImageFormat::Rg32ui,
        _ => ImageFormat::Rgba32ui,
    }
}

fn view_format(format: ImageFormat, access: ImageAccess) -> Result<ImageFormat> {
    let Some(bytes) = access.raw_bytes() else { return Ok(format) };
    if bytes != format.bytes() {
        return Err(Error::new(ErrorKind::Guest, format!("it moves {bytes} bytes, which is no texel of {format:?}")));
    }
    let is_float_atomic = matches!(access.action, ImageAction::Atomic(_)) && format.component() == ComponentType::Float;
    let has_words = format.bytes() == 4 * format.channels() && !is_float_atomic;
    Ok(if has_words { format } else { integer_format(bytes) })
}

impl Binder<'_, '_> {
    fn view(&mut self, builder: &mut Builder, handle: &Origin, access: ImageAccess) -> Result<Image> {
        let header = self.header(handle, TextureHeader::STORAGE_BITS, "images")?;
        if header.kind.is_multisample() {
            return Err(Error::unsupported("multisampled storage images are not supported"));
        }
        let kind = if header.kind.is_cube() { TextureKind::D2Array } else { header.kind };
        let format = view_format(header.format.unwrap_or(ImageFormat::R32ui), access)?;
        let is_written = self.handles.images.get(handle).is_some_and(|&(_, is_written)| is_written);
        let component = format.component();
        let image = ImageType { sampled: STORAGE, format: format.spirv(), ..image_type(kind, component.scalar()) };
        let resource = Resource::Image { handle: handle.clone(), kind, format, is_written, scaling: Scaling::Fixed };
        Ok(Image { descriptor: self.opaque_variable(builder, resource, image), kind, component })
    }

    pub(super) fn image_dimensions(
        &mut self,
        builder: &mut Builder,
        handle: &Origin,
        first_use: ImageAccess,
    ) -> Result<Value> {
        let view = self.view(builder, handle, first_use)?;
        let image = builder.load(view.descriptor);
        let level = builder.u32(0);
        let mut dimensions = queries::dimensions(builder, image, level);
        if let Some(scale) = self.scale_of(builder, handle, view.kind) {
            guest_dimensions(builder, &mut dimensions, scale);
        }
        Ok(builder.vector(&dimensions))
    }

    pub(super) fn access_image(
        &mut self,
        builder: &mut Builder,
        value: Value,
        access: ImageAccess,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let operands = ImageOperands { handle: ids[0], axes: [ids[1], ids[2], ids[3]], layer: ids[4], data: &ids[5..] };
        let ty = builder.ty(value);
        let source = self.handles.take(value)?;
        if let Source::Pool = source {
            return self.access_pooled_image(builder, ty, access, operands);
        }
        source.branch(builder, ty, |builder, handle| {
            let image = self.view(builder, handle, access)?;
            let mut operands = operands;
            if let Some(scale) = self.scale_of(builder, handle, image.kind) {
                for (axis, texel) in (0..2).zip(&mut operands.axes) {
                    *texel = self.host_texel(builder, *texel, axis, scale);
                }
            }
            self.use_image(builder, image, ty, access, operands)
        })
    }

    pub(super) fn use_image(
        &mut self,
        builder: &mut Builder,
        Image { descriptor, kind, component }: Image,
        ty: Type,
        access: ImageAccess,
        ImageOperands { axes, layer, data, .. }: ImageOperands,
    ) -> Result<Option<Value>> {
        self.require_zeros_outside(kind);
        let loaded = image::load_descriptor(builder, descriptor);
        let mut coordinates = texel_coordinates(builder, kind, &axes, layer);
        if access.clamps {
            coordinates = clamp_to_image(builder, loaded, &coordinates);
        }
        let texel = TexelAccess::new(loaded, &coordinates);
        Ok(match access.action {
            ImageAction::Load => {
                let texel = texel.load(builder, self.shader.target)?;
                Some(builder.bitcast(ty, texel.value))
            }
            ImageAction::Probe if !kind.may_be_sparse() => Some(builder.bool(false)),
            ImageAction::Probe => {
                let texel = TexelAccess { wants_status: true, ..texel }.load(builder, self.shader.target)?;
                Some(lacks_memory(builder, texel))
            }
            ImageAction::Store => {
                let scalar = image::type_of(builder, loaded).component;
                let channels = [0, 1, 2, 3].map(|index| match data.get(index) {
                    Some(&word) => builder.bitcast(scalar, word),
                    None => builder.zero(scalar),
                });
                texel.store(builder, channels);
                None
            }
            ImageAction::Atomic(mut atomic) => {
                if access.raw.is_none() && component == ComponentType::Sint {
                    atomic.number = Number::S32;
                }
                let pointer = image::texel_pointer(builder, descriptor, &coordinates, None);
                Some(super::atomics::update(builder, pointer, atomic, data))
            }
        })
    }
}

/// The coordinates of the nearest texel that an image has.
fn clamp_to_image(builder: &mut Builder, image: Value, coordinates: &[Value]) -> ValueList {
    let level = builder.u32(0);
    let size = queries::size(builder, image, level);
    let last = builder.binary_with(Op::ISub, size, 1);
    let position = builder.vector(coordinates);
    let raised = builder.binary_with(Op::SMax, position, 0);
    let clamped = builder.binary(Op::SMin, raised, last);
    (0..coordinates.len() as u32).map(|axis| builder.extract(clamped, axis)).collect()
}
