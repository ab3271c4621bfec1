//! Vulkan's names for what a plan says.

use ash::vk;
use relume_plan::{
    Border, Channels, Compare, DescriptorKind, Dimension, Filter, Format, Numeric, Sampler, Stage, Swizzle, Topology,
    Wrap,
};

use crate::{Error, Result, require};

pub fn format(format: Format) -> Result<vk::Format> {
    use vk::Format as F;
    const NONE: F = F::UNDEFINED;
    #[rustfmt::skip]
    let [unorm, snorm, uint, sint, float, srgb] = match format.channels {
        Channels::R8 => [F::R8_UNORM, F::R8_SNORM, F::R8_UINT, F::R8_SINT, NONE, F::R8_SRGB],
        Channels::Rg8 => [F::R8G8_UNORM, F::R8G8_SNORM, F::R8G8_UINT, F::R8G8_SINT, NONE, F::R8G8_SRGB],
        Channels::Rgba8 => [F::R8G8B8A8_UNORM, F::R8G8B8A8_SNORM, F::R8G8B8A8_UINT, F::R8G8B8A8_SINT, NONE,
            F::R8G8B8A8_SRGB],
        Channels::R16 => [F::R16_UNORM, F::R16_SNORM, F::R16_UINT, F::R16_SINT, F::R16_SFLOAT, NONE],
        Channels::Rg16 => [F::R16G16_UNORM, F::R16G16_SNORM, F::R16G16_UINT, F::R16G16_SINT, F::R16G16_SFLOAT, NONE],
        Channels::Rgba16 => [F::R16G16B16A16_UNORM, F::R16G16B16A16_SNORM, F::R16G16B16A16_UINT, F::R16G16B16A16_SINT,
            F::R16G16B16A16_SFLOAT, NONE],
        Channels::R32 => [NONE, NONE, F::R32_UINT, F::R32_SINT, F::R32_SFLOAT, NONE],
        Channels::Rg32 => [NONE, NONE, F::R32G32_UINT, F::R32G32_SINT, F::R32G32_SFLOAT, NONE],
        Channels::Rgb32 => [NONE, NONE, F::R32G32B32_UINT, F::R32G32B32_SINT, F::R32G32B32_SFLOAT, NONE],
        Channels::Rgba32 => [NONE, NONE, F::R32G32B32A32_UINT, F::R32G32B32A32_SINT, F::R32G32B32A32_SFLOAT, NONE],
        Channels::R64 => [NONE, NONE, F::R64_UINT, F::R64_SINT, F::R64_SFLOAT, NONE],
        Channels::Rgb10A2 => [F::A2B10G10R10_UNORM_PACK32, F::A2B10G10R10_SNORM_PACK32, F::A2B10G10R10_UINT_PACK32,
            F::A2B10G10R10_SINT_PACK32, NONE, NONE],
        Channels::Rg11B10 => [NONE, NONE, NONE, NONE, F::B10G11R11_UFLOAT_PACK32, NONE],
    };
    let found = match format.numeric {
        Numeric::Unorm => unorm,
        Numeric::Snorm => snorm,
        Numeric::Uint => uint,
        Numeric::Sint => sint,
        Numeric::Float => float,
        Numeric::Srgb => srgb,
    };
    require!(found != NONE, "Vulkan has no format {:?} {:?}", format.channels, format.numeric);
    Ok(found)
}

pub fn depth_format(format: Format) -> Result<vk::Format> {
    match (format.channels, format.numeric) {
        (Channels::R32, Numeric::Float) => Ok(vk::Format::D32_SFLOAT),
        (Channels::R16, Numeric::Unorm) => Ok(vk::Format::D16_UNORM),
        (channels, numeric) => Err(Error(format!("Vulkan has no depth format {channels:?} {numeric:?}"))),
    }
}

pub fn stage(stage: Stage) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as Flags;
    match stage {
        Stage::Vertex => Flags::VERTEX,
        Stage::TessControl => Flags::TESSELLATION_CONTROL,
        Stage::TessEval => Flags::TESSELLATION_EVALUATION,
        Stage::Geometry => Flags::GEOMETRY,
        Stage::Fragment => Flags::FRAGMENT,
        Stage::Compute => Flags::COMPUTE,
        Stage::Task => Flags::TASK_EXT,
        Stage::Mesh => Flags::MESH_EXT,
        Stage::RayGeneration => Flags::RAYGEN_KHR,
        Stage::Intersection => Flags::INTERSECTION_KHR,
        Stage::AnyHit => Flags::ANY_HIT_KHR,
        Stage::ClosestHit => Flags::CLOSEST_HIT_KHR,
        Stage::Miss => Flags::MISS_KHR,
        Stage::Callable => Flags::CALLABLE_KHR,
    }
}

pub fn descriptor_type(kind: DescriptorKind) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    match kind {
        DescriptorKind::UniformBuffer => Type::UNIFORM_BUFFER,
        DescriptorKind::StorageBuffer => Type::STORAGE_BUFFER,
        DescriptorKind::UniformTexelBuffer => Type::UNIFORM_TEXEL_BUFFER,
        DescriptorKind::StorageTexelBuffer => Type::STORAGE_TEXEL_BUFFER,
        DescriptorKind::SampledImage => Type::SAMPLED_IMAGE,
        DescriptorKind::StorageImage => Type::STORAGE_IMAGE,
        DescriptorKind::Sampler => Type::SAMPLER,
        DescriptorKind::CombinedImageSampler => Type::COMBINED_IMAGE_SAMPLER,
        DescriptorKind::AccelerationStructure => Type::ACCELERATION_STRUCTURE_KHR,
    }
}

pub fn image_types(dimension: Dimension) -> (vk::ImageType, vk::ImageViewType) {
    use vk::{ImageType as Image, ImageViewType as View};
    match dimension {
        Dimension::D1 => (Image::TYPE_1D, View::TYPE_1D),
        Dimension::D1Array => (Image::TYPE_1D, View::TYPE_1D_ARRAY),
        Dimension::D2 => (Image::TYPE_2D, View::TYPE_2D),
        Dimension::D2Array => (Image::TYPE_2D, View::TYPE_2D_ARRAY),
        Dimension::D3 => (Image::TYPE_3D, View::TYPE_3D),
        Dimension::Cube => (Image::TYPE_2D, View::CUBE),
        Dimension::CubeArray => (Image::TYPE_2D, View::CUBE_ARRAY),
    }
}

pub fn components(swizzle: [Swizzle; 4]) -> vk::ComponentMapping {
    let [r, g, b, a] = swizzle.map(|source| match source {
        Swizzle::R => vk::ComponentSwizzle::R,
        Swizzle::G => vk::ComponentSwizzle::G,
        Swizzle::B => vk::ComponentSwizzle::B,
        Swizzle::A => vk::ComponentSwizzle::A,
        Swizzle::Zero => vk::ComponentSwizzle::ZERO,
        Swizzle::One => vk::ComponentSwizzle::ONE,
    });
    vk::ComponentMapping { r, g, b, a }
}

pub fn compare(compare: Compare) -> vk::CompareOp {
    vk::CompareOp::from_raw(compare as i32)
}

pub fn sampler(sampler: &Sampler) -> vk::SamplerCreateInfo<'static> {
    let [u, v, w] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
        Wrap::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
        Wrap::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Wrap::ClampToBorder => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        Wrap::MirrorClampToEdge => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
    });
    let filter = if sampler.filter == Filter::Linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
    let blends_levels = sampler.mip_filter == Filter::Linear;
    let border = match sampler.border {
        Border::TransparentBlack => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
        Border::OpaqueBlack => vk::BorderColor::FLOAT_OPAQUE_BLACK,
        Border::OpaqueWhite => vk::BorderColor::FLOAT_OPAQUE_WHITE,
    };
    vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(if blends_levels { vk::SamplerMipmapMode::LINEAR } else { vk::SamplerMipmapMode::NEAREST })
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .border_color(border)
        .compare_enable(sampler.compare.is_some())
        .compare_op(sampler.compare.map(compare).unwrap_or_default())
        .max_lod(vk::LOD_CLAMP_NONE)
}

pub fn topology(topology: Topology) -> vk::PrimitiveTopology {
    use vk::PrimitiveTopology as Vulkan;
    match topology {
        Topology::PointList => Vulkan::POINT_LIST,
        Topology::LineList => Vulkan::LINE_LIST,
        Topology::LineStrip => Vulkan::LINE_STRIP,
        Topology::TriangleList => Vulkan::TRIANGLE_LIST,
        Topology::TriangleStrip => Vulkan::TRIANGLE_STRIP,
        Topology::LineListWithAdjacency => Vulkan::LINE_LIST_WITH_ADJACENCY,
        Topology::TriangleListWithAdjacency => Vulkan::TRIANGLE_LIST_WITH_ADJACENCY,
        Topology::PatchList(_) => Vulkan::PATCH_LIST,
    }
}
