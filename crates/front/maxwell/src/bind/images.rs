//! Storage images. Raw bits go through the image's own format if its channels are words, else through an integer view.

use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value, ValueList};
use relume_lift::image::{self, STORAGE, TexelAccess, queries};
use relume_target::Origin;

use super::Binder;
use super::handles::image_type;
use super::textures::texel_coordinates;
use crate::api::{ComponentType, ImageFormat, Resource, TextureHeader, TextureKind};
use crate::request::{ImageAccess, ImageAction, Number};

struct View {
    variable: Value,
    kind: TextureKind,
    format: ImageFormat,
}

fn view_format(format: ImageFormat, access: ImageAccess) -> Result<ImageFormat> {
    let is_atomic = matches!(access.action, ImageAction::Atomic(_));
    let bytes = match access.raw {
        Some(size) => size.bytes(),
        None if is_atomic => 4,
        None => return Ok(format),
    };
    let has_words =
        format.bytes() == 4 * format.channels() && !(is_atomic && format.component() == ComponentType::Float);
    Ok(match bytes {
        _ if bytes != format.bytes() => {
            return Err(Error::new(
                ErrorKind::Guest,
                format!("it moves {bytes} bytes, which is no texel of {format:?}"),
            ));
        }
        _ if has_words => format,
        1 => ImageFormat::R8ui,
        2 => ImageFormat::R16ui,
        4 => ImageFormat::R32ui,
        8 => ImageFormat::Rg32ui,
        _ => ImageFormat::Rgba32ui,
    })
}

impl Binder<'_, '_> {
    fn view(&mut self, builder: &mut Builder, handle: &Origin, access: ImageAccess) -> Result<View> {
        let header = self.header(handle, TextureHeader::STORAGE_BITS, "images")?;
        if header.kind.is_multisample() {
            return Err(Error::unsupported("multisampled storage images are not supported"));
        }
        let kind = if header.kind.is_cube() { TextureKind::D2Array } else { header.kind };
        let format = view_format(header.format.unwrap_or(ImageFormat::R32ui), access)?;
        let is_written = self.handles.images.get(handle).is_some_and(|&(_, is_written)| is_written);
        let image =
            ImageType { sampled: STORAGE, format: format.spirv(), ..image_type(kind, format.component().scalar()) };
        let variable =
            self.opaque_variable(builder, Resource::Image { handle: handle.clone(), kind, format, is_written }, image);
        Ok(View { variable, kind, format })
    }

    pub(super) fn image_dimensions(
        &mut self,
        builder: &mut Builder,
        handle: &Origin,
        first_use: ImageAccess,
    ) -> Result<Value> {
        let view = self.view(builder, handle, first_use)?;
        let image = builder.load(view.variable);
        let level = builder.u32(0);
        let dimensions = queries::dimensions(builder, image, level);
        Ok(builder.vector(&dimensions))
    }

    pub(super) fn access_image(
        &mut self,
        builder: &mut Builder,
        value: Value,
        access: ImageAccess,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let axes = &ids[1..4];
        let layer = ids[4];
        let data = &ids[5..];
        self.for_each_handle(builder, value, |binder, builder, handle| {
            let View { variable, kind, format } = binder.view(builder, handle, access)?;
            binder.lifted.require(if kind == TextureKind::Buffer { "robustBufferAccess" } else { "robustImageAccess" });
            let loaded = builder.load(variable);
            let scalar = format.component().scalar();
            let mut coordinates = texel_coordinates(builder, kind, axes, layer);
            if access.clamps {
                coordinates = clamp_to_image(builder, loaded, &coordinates);
            }
            Ok(match access.action {
                ImageAction::Load => {
                    let texel = TexelAccess::new(loaded, &coordinates).load(builder, binder.shader.target)?;
                    Some(builder.bitcast(builder.ty(value), texel.value))
                }
                ImageAction::Store => {
                    let channels = [0, 1, 2, 3].map(|index| match data.get(index) {
                        Some(&word) => builder.bitcast(scalar, word),
                        None => builder.zero(scalar),
                    });
                    TexelAccess::new(loaded, &coordinates).store(builder, channels);
                    None
                }
                ImageAction::Atomic(mut atomic) => {
                    if access.raw.is_none() && scalar == Type::I32 {
                        atomic.number = Number::S32;
                    }
                    let pointer = image::texel_pointer(builder, variable, &coordinates, None);
                    Some(super::atomics::update(builder, pointer, atomic, data))
                }
            })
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
