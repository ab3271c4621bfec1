//! How shaders see the memory of a plan.

use crate::{BlockRange, Format, Sampler, TextureId};

/// One element of a binding.
#[derive(Clone, Debug, PartialEq)]
pub struct Descriptor {
    /// The descriptor set.
    pub set: u32,
    /// The binding in the set.
    pub binding: u32,
    /// The index in an array of descriptors, and otherwise 0. Elements that no shader reaches may be left out.
    pub element: u32,
    /// What is there.
    pub resource: Resource,
}

/// What a descriptor refers to.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Resource {
    UniformBuffer(BlockRange),
    StorageBuffer(BlockRange),
    UniformTexelBuffer(BlockRange, Format),
    StorageTexelBuffer(BlockRange, Format),
    SampledImage(TextureId),
    /// Level 0 of the texture. The outcome's block holds what was written.
    StorageImage(TextureId),
    Sampler(Sampler),
    CombinedImageSampler(TextureId, Sampler),
    /// One untransformed instance, with every mask bit set, of opaque triangles: nine `f32` for each.
    AccelerationStructure(BlockRange),
    /// The same of opaque boxes for intersection shaders: the least and the greatest corner, six `f32` for each.
    ProceduralStructure(BlockRange),
    /// A null descriptor: reads and sizes give zero, and writes are dropped.
    Null(DescriptorKind),
}

/// A kind of descriptor, as in `VkDescriptorType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DescriptorKind {
    UniformBuffer,
    StorageBuffer,
    UniformTexelBuffer,
    StorageTexelBuffer,
    SampledImage,
    StorageImage,
    Sampler,
    CombinedImageSampler,
    AccelerationStructure,
}

impl Descriptor {
    /// Its set, binding and element.
    pub fn slot(&self) -> (u32, u32, u32) {
        (self.set, self.binding, self.element)
    }
}

impl Resource {
    /// The kind of descriptor that holds it.
    pub fn kind(&self) -> DescriptorKind {
        match self {
            Resource::UniformBuffer(_) => DescriptorKind::UniformBuffer,
            Resource::StorageBuffer(_) => DescriptorKind::StorageBuffer,
            Resource::UniformTexelBuffer(..) => DescriptorKind::UniformTexelBuffer,
            Resource::StorageTexelBuffer(..) => DescriptorKind::StorageTexelBuffer,
            Resource::SampledImage(_) => DescriptorKind::SampledImage,
            Resource::StorageImage(_) => DescriptorKind::StorageImage,
            Resource::Sampler(_) => DescriptorKind::Sampler,
            Resource::CombinedImageSampler(..) => DescriptorKind::CombinedImageSampler,
            Resource::AccelerationStructure(_) | Resource::ProceduralStructure(_) => {
                DescriptorKind::AccelerationStructure
            }
            Resource::Null(kind) => *kind,
        }
    }

    /// The bytes that it views, unless it is an image, a sampler or null.
    pub fn range(&self) -> Option<BlockRange> {
        match *self {
            Resource::UniformBuffer(range)
            | Resource::StorageBuffer(range)
            | Resource::UniformTexelBuffer(range, _)
            | Resource::StorageTexelBuffer(range, _)
            | Resource::AccelerationStructure(range)
            | Resource::ProceduralStructure(range) => Some(range),
            _ => None,
        }
    }

    /// The texture that it views.
    pub fn texture(&self) -> Option<TextureId> {
        match *self {
            Resource::SampledImage(id) | Resource::StorageImage(id) | Resource::CombinedImageSampler(id, _) => Some(id),
            _ => None,
        }
    }
}
