//! Images and samplers.

use crate::{BlockId, BlockRange, Format};

/// How a shader addresses a texture, as in `VkImageViewType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Dimension {
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
}

/// Where a channel of a sampled texel comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Swizzle {
    R,
    G,
    B,
    A,
    Zero,
    One,
}

/// An image whose texels lie packed in a block: level after level, and in each level layer after layer, then slices,
/// then rows. A device works on a copy, so a run must not write these bytes through one view and read them through
/// another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texture {
    /// The block that holds the texels.
    pub block: BlockId,
    /// The byte offset of the first texel.
    pub offset: u64,
    /// The format of the texels.
    pub format: Format,
    /// How shaders address it.
    pub dimension: Dimension,
    /// The width, height and depth of level 0. Those that the dimension lacks are 1.
    pub extent: [u32; 3],
    /// The number of layers. Each face of a cube is one.
    pub layers: u32,
    /// The number of mip levels.
    pub levels: u32,
    /// The source of red, green, blue and alpha. Storage images ignore it.
    pub swizzle: [Swizzle; 4],
    /// Whether it is a depth image, as comparing samplers need. The format is then `r32_float` or `r16_unorm`.
    pub is_depth: bool,
    /// How it is backed by memory.
    pub backing: Backing,
}

/// How a texture is backed by memory. Some drivers tell the residency of sparse textures only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    /// It is not sparse.
    Ordinary,
    /// It is sparse, and all of it has memory.
    Mapped,
    /// It is sparse, and has no memory.
    Unmapped,
}

impl Texture {
    /// A 2D texture of one level that starts where the range does.
    pub fn new_2d(texels: BlockRange, format: Format, width: u32, height: u32) -> Self {
        Self {
            block: texels.block,
            offset: texels.offset,
            format,
            dimension: Dimension::D2,
            extent: [width, height, 1],
            layers: 1,
            levels: 1,
            swizzle: [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A],
            is_depth: false,
            backing: Backing::Ordinary,
        }
    }

    /// The width, height and depth of a level.
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|length| length.checked_shr(level).unwrap_or(0).max(1))
    }

    /// The byte offset in the block at which a level starts. That of level `levels` is the end of the texture.
    pub fn level_offset(&self, level: u32) -> u64 {
        let texel_size = self.format.size() * u64::from(self.layers);
        let size_of = |level| self.level_extent(level).map(u64::from).into_iter().fold(texel_size, u64::saturating_mul);
        (0..level).map(size_of).fold(self.offset, u64::saturating_add)
    }

    /// The bytes of all levels.
    pub fn range(&self) -> BlockRange {
        BlockRange { block: self.block, offset: self.offset, size: self.level_offset(self.levels) - self.offset }
    }
}

/// How texels or levels are blended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

/// What a coordinate outside the texture means, as in `VkSamplerAddressMode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Wrap {
    #[default]
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    ClampToBorder,
    MirrorClampToEdge,
}

/// The colour of the border.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Border {
    #[default]
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

/// A comparison of a new or reference value, on the left, with a stored one. The order is that of `VkCompareOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// A sampler, with no bias and no clamp on the level. The default is nearest and repeating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// The filter within a level, both magnified and minified.
    pub filter: Filter,
    /// The filter between levels.
    pub mip_filter: Filter,
    /// For each coordinate.
    pub wrap: [Wrap; 3],
    /// For [`Wrap::ClampToBorder`].
    pub border: Border,
    /// For sampling with a depth reference.
    pub compare: Option<Compare>,
}

impl Sampler {
    /// A repeating sampler with this filter within a level.
    pub fn new(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}
