//! What an image says about itself. Each query takes the image with or without a sampler, and gives `u32`.

use relume_ir::spirv::Dim;
use relume_ir::{Builder, ImageType, Op, Type, Value};

use super::{axes, has_levels, type_of, without_sampler};

/// The number of axes along which an image has a size. A cube has those of a face.
pub fn sized_axes(image: ImageType) -> usize {
    if image.dim == Dim::DimCube { 2 } else { axes(image) }
}

/// A vector of the texels along each axis, and then the layers of an array. An image without levels ignores `level`.
pub fn size(builder: &mut Builder, image: Value, level: Value) -> Value {
    let image_type = type_of(builder, image);
    let count = sized_axes(image_type) + usize::from(image_type.arrayed);
    let ty = builder.types.vector(Type::U32, count as u32);
    let image = without_sampler(builder, image);
    if has_levels(image_type) {
        builder.emit(Op::ImageQuerySizeLod, ty, &[image, level])
    } else {
        builder.emit(Op::ImageQuerySize, ty, &[image])
    }
}

/// The components of a [`size`], filled up to three with `filler`.
pub fn padded(builder: &mut Builder, size: Value, filler: u32) -> [Value; 3] {
    let count = builder.types.lanes(builder.ty(size));
    [0, 1, 2].map(|axis| if axis < count { builder.extract(size, axis) } else { builder.u32(filler) })
}

/// Width, height, depth or layers, and the number of levels, as consoles report them: what an image lacks is 1.
pub fn dimensions(builder: &mut Builder, image: Value, level: Value) -> [Value; 4] {
    let size = size(builder, image, level);
    let [width, height, depth] = padded(builder, size, 1);
    [width, height, depth, level_count(builder, image)]
}

/// The number of levels, which is 1 for a kind of image that has none.
pub fn level_count(builder: &mut Builder, image: Value) -> Value {
    if !has_levels(type_of(builder, image)) {
        return builder.u32(1);
    }
    let image = without_sampler(builder, image);
    builder.emit(Op::ImageQueryLevels, Type::U32, &[image])
}

/// `level`, or the last level if the image has fewer.
pub fn existing_level(builder: &mut Builder, image: Value, level: Value) -> Value {
    let count = level_count(builder, image);
    let last = builder.binary(Op::ISub, count, 1);
    builder.binary(Op::UMin, level, last)
}

/// The number of samples, which is 1 unless the image is multisampled.
pub fn sample_count(builder: &mut Builder, image: Value) -> Value {
    if !type_of(builder, image).multisampled {
        return builder.u32(1);
    }
    let image = without_sampler(builder, image);
    builder.emit(Op::ImageQuerySamples, Type::U32, &[image])
}
