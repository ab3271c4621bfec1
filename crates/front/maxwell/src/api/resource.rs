//! What to bind.

use relume_target::Origin;
use serde::{Deserialize, Serialize};

use super::{AttributeCopy, ImageFormat, TextureKind};

/// The guest resource behind a binding. It is named by where the guest keeps it, so it holds for every draw.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// A constant bank, as a uniform buffer.
    #[non_exhaustive]
    ConstantBank {
        /// The number of the bank.
        bank: u32,
        /// How much of it the shader may read.
        bytes: u32,
    },
    /// Global memory, as a storage buffer. Bind it from its address, rounded down to the target's alignment for
    /// storage buffers. Where the address is that of no buffer, bind an empty one.
    #[non_exhaustive]
    StorageBuffer {
        /// The bank that holds the address.
        bank: u32,
        /// The byte offset of the two words of the address. Drivers put the size after them.
        offset: u32,
        /// Whether the shader may change the memory.
        is_written: bool,
    },
    /// A texture with its sampler, or a uniform texel buffer.
    #[non_exhaustive]
    Texture {
        /// Where the handle lies.
        handle: Origin,
        /// The type of the view.
        kind: TextureKind,
        /// Whether the sampler compares depths.
        compares: bool,
        /// Whether it may be larger than the guest's.
        #[serde(default)]
        scaling: Scaling,
    },
    /// A storage image or a storage texel buffer.
    #[non_exhaustive]
    Image {
        /// Where the handle lies.
        handle: Origin,
        /// The type of the view. A cube is viewed as an array.
        kind: TextureKind,
        /// The format of the view. For access to raw bits it is an integer format of the same size as the image's.
        format: ImageFormat,
        /// Whether the shader may change the image.
        is_written: bool,
        /// Whether it may be larger than the guest's.
        #[serde(default)]
        scaling: Scaling,
    },
    /// A uniform buffer with the bytes of a [`DrawData`](super::DrawData).
    DrawData,
    /// A storage buffer that says where guest memory lies on the device. It has three 64-bit numbers for each mapped
    /// range: its first guest address, the one behind its last, and the device address of the first. The ranges are
    /// sorted and do not overlap, and nothing else is bound.
    AddressTable,
    /// A storage buffer with a [`PoolEntry`](super::PoolEntry) for each texture of the pool.
    PoolEntries,
    /// An array of sampled images, or of uniform texel buffers. Element n is a view of texture n of the pool. The
    /// shader reaches only those for which [`PoolEntries`](Self::PoolEntries) has a texture.
    #[non_exhaustive]
    TexturePool {
        /// The type of the views.
        kind: TextureKind,
    },
    /// An array of samplers. Element n is sampler n of the pool.
    SamplerPool,
    /// Like [`TexturePool`](Self::TexturePool), with storage images or storage texel buffers.
    #[non_exhaustive]
    ImagePool {
        /// The type of the views. A cube is viewed as an array.
        kind: TextureKind,
        /// The integer format of the views, for access to raw bits. Without it, each has the format of its image.
        format: Option<ImageFormat>,
        /// Whether the shader may change the images.
        is_written: bool,
    },
    /// No binding, but an input of a fragment shader: the stage before must put a copy of an attribute there.
    AttributeCopy(AttributeCopy),
}

/// What a shader allows of a texture or an image that the host has drawn larger than the guest believes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scaling {
    /// It must have the guest's size.
    #[default]
    Fixed,
    /// It may have any size, since the shader does not count its texels.
    Free,
    /// It may be scaled by the entry of [`DrawData::scales`](super::DrawData::scales) with this index.
    By(u32),
}
