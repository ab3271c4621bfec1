//! What to bind.

use relume_target::Origin;
use serde::{Deserialize, Serialize};

use super::{ImageFormat, TextureKind};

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
    },
}
