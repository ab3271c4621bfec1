//! Storage images. Raw bits go through the image's own format if its channels are words, else through an integer view.

use relume_ir::spirv::{Scope, StorageClass};
use relume_ir::{Builder, Error, ErrorKind, ImageType, Op, Result, Type, Value};
use relume_target::Origin;

use super::Binder;
use super::handles::image_type;
use super::textures::{dimensions, size_of, texel_coordinates};
use crate::api::{ComponentType, ImageFormat, Resource, TextureHeader, TextureKind};
use crate::request::{ImageAccess, ImageAction, Number};

struct View {
    variable: Value,
    kind: TextureKind,
    format: ImageFormat,
}

fn view_format(format: ImageFormat, access: ImageAccess) -> Result<ImageFormat> {
    let is_atomic = matches!(access.action, ImageAction::Atomic(_));
    let Some(bytes) = access.raw.map(|size| size.bytes()).or(is_atomic.then_some(4)) else { return Ok(format) };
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
        let image = ImageType { sampled: 2, format: format.spirv(), ..image_type(kind, format.component().scalar()) };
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
        let size = size_of(builder, image, view.kind, None);
        Ok(dimensions(builder, size, None))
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
        self.for_each_handle(builder, value, |this, builder, handle| {
            let View { variable, kind, format } = this.view(builder, handle, access)?;
            this.lifted.require(if kind == TextureKind::Buffer { "robustBufferAccess" } else { "robustImageAccess" });
            let image = builder.load(variable);
            let scalar = format.component().scalar();
            let mut coordinates = texel_coordinates(builder, kind, axes, layer);
            if access.clamps {
                let size = size_of(builder, image, kind, None);
                let last = builder.binary_with(Op::ISub, size, 1);
                let raised = builder.binary_with(Op::SMax, coordinates, 0);
                coordinates = builder.binary(Op::SMin, raised, last);
            }
            Ok(match access.action {
                ImageAction::Load => {
                    let ty = builder.types.vector(scalar, 4);
                    let texel = builder.emit(Op::ImageRead, ty, &[image, coordinates]);
                    Some(builder.bitcast(builder.ty(value), texel))
                }
                ImageAction::Store => {
                    let components = [0, 1, 2, 3].map(|index| match data.get(index) {
                        Some(&word) => builder.bitcast(scalar, word),
                        None => builder.zero(scalar),
                    });
                    let texel = builder.vector(&components);
                    builder.effect(Op::ImageWrite, &[image, coordinates, texel]);
                    None
                }
                ImageAction::Atomic(mut atomic) => {
                    if access.raw.is_none() && scalar == Type::I32 {
                        atomic.number = Number::S32;
                    }
                    let ty = builder.types.pointer(StorageClass::Image, scalar);
                    let sample = builder.u32(0);
                    let pointer = builder.emit(Op::ImageTexelPointer, ty, &[variable, coordinates, sample]);
                    Some(super::atomics::update(builder, pointer, Scope::Device, atomic, data))
                }
            })
        })
    }
}
