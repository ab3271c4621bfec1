//! What a shader must know about the textures of the pool, when it picks among them while it runs.

use super::TextureHeader;

/// One entry of the buffer [`Resource::PoolEntries`](super::Resource::PoolEntries), which has one for each texture of
/// the pool. An entry of zeros stands for no texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolEntry {
    header: TextureHeader,
    size: [u32; 3],
    levels: u8,
    samples: u8,
}

impl PoolEntry {
    /// The size of an entry.
    pub const BYTES: usize = 16;
    pub(crate) const LEVELS_SHIFT: u32 = 16;
    pub(crate) const SAMPLES_SHIFT: u32 = 24;

    /// A texture with one level and one sample. `size` is that of its first level as a query gives it: the texels along
    /// each axis, then the layers of an array, and 1 for the rest. The layers of an array of cubes count cubes.
    pub fn new(header: TextureHeader, size: [u32; 3]) -> Self {
        Self { header, size, levels: 1, samples: 1 }
    }

    /// Sets the number of mip levels.
    #[must_use]
    pub fn with_levels(self, levels: u8) -> Self {
        Self { levels, ..self }
    }

    /// Sets the number of samples.
    #[must_use]
    pub fn with_samples(self, samples: u8) -> Self {
        Self { samples, ..self }
    }

    /// The entry as it lies in the buffer: a word that is `header | levels << 16 | samples << 24`, and the size.
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let counts = u32::from(self.levels) << Self::LEVELS_SHIFT | u32::from(self.samples) << Self::SAMPLES_SHIFT;
        let [width, height, depth] = self.size;
        let words = [self.header.word() | counts, width, height, depth].map(u32::to_le_bytes);
        std::array::from_fn(|index| words.as_flattened()[index])
    }
}
