//! What a translation needs to know about a texture or an image.

use relume_ir::{Type, spirv};
use serde::{Deserialize, Serialize};

/// What the components of a texel or an attribute are to a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ComponentType {
    /// Floats, and normalized integers.
    Float,
    /// Signed integers.
    Sint,
    /// Unsigned integers.
    Uint,
}

impl ComponentType {
    /// In the order of their numbers in a header.
    pub(crate) const ALL: [Self; 3] = [Self::Float, Self::Sint, Self::Uint];
    pub(crate) fn scalar(self) -> Type {
        match self {
            Self::Float => Type::F32,
            Self::Sint => Type::I32,
            Self::Uint => Type::U32,
        }
    }
}

macro_rules! kinds {
    ($($name:ident $text:literal $dim:ident $axes:literal $is_array:literal,)*) => {
        /// The shape of a texture.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum TextureKind { $(#[serde(rename = $text)] $name,)* }

        impl TextureKind {
            pub(crate) const ALL: &[Self] = &[$(Self::$name,)*];

            pub(crate) fn dim(self) -> spirv::Dim {
                match self { $(Self::$name => spirv::Dim::$dim,)* }
            }

            /// The number of coordinates, without the layer.
            pub(crate) fn axes(self) -> usize {
                match self { $(Self::$name => $axes,)* }
            }

            pub(crate) fn is_array(self) -> bool {
                match self { $(Self::$name => $is_array,)* }
            }
        }
    };
}

// The order is stored in assumptions: add to the end only.
kinds! {
    D1 "1d" Dim1D 1 false,
    D1Array "1d_array" Dim1D 1 true,
    D2 "2d" Dim2D 2 false,
    D2Array "2d_array" Dim2D 2 true,
    D2Multisample "2d_ms" Dim2D 2 false,
    D2MultisampleArray "2d_ms_array" Dim2D 2 true,
    D3 "3d" Dim3D 3 false,
    Cube "cube" DimCube 3 false,
    CubeArray "cube_array" DimCube 3 true,
    Buffer "buffer" DimBuffer 1 false,
}

impl TextureKind {
    pub(crate) fn is_multisample(self) -> bool {
        matches!(self, Self::D2Multisample | Self::D2MultisampleArray)
    }

    /// What a header holds for this kind.
    pub(crate) fn number(self) -> u32 {
        self as u32 + 1
    }

    /// Whether it is of the kinds that are drawn to, and so may be larger on the host.
    pub(crate) fn is_flat(self) -> bool {
        self.axes() == 2
    }

    /// Whether Vulkan lets parts of it be without memory.
    pub(crate) fn may_be_sparse(self) -> bool {
        self.axes() > 1
    }

    pub(crate) fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    pub(crate) fn has_levels(self) -> bool {
        !self.is_multisample() && self != Self::Buffer
    }
}

macro_rules! formats {
    ($($name:ident $text:literal $component:ident $channels:literal $bytes:literal,)*) => {
        /// The format of a storage image, by GLSL's name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum ImageFormat { $(#[serde(rename = $text)] $name,)* }

        impl ImageFormat {
            const ALL: &[Self] = &[$(Self::$name,)*];

            pub(crate) fn spirv(self) -> spirv::ImageFormat {
                match self { $(Self::$name => spirv::ImageFormat::$name,)* }
            }

            pub(crate) fn component(self) -> ComponentType {
                match self { $(Self::$name => ComponentType::$component,)* }
            }

            pub(crate) fn channels(self) -> u32 {
                match self { $(Self::$name => $channels,)* }
            }

            pub(crate) fn bytes(self) -> u32 {
                match self { $(Self::$name => $bytes,)* }
            }
        }
    };
}

// The order is stored in assumptions: add to the end only.
formats! {
    Rgba32f "rgba32f" Float 4 16, Rg32f "rg32f" Float 2 8, R32f "r32f" Float 1 4,
    Rgba16f "rgba16f" Float 4 8, Rg16f "rg16f" Float 2 4, R16f "r16f" Float 1 2,
    Rgba16 "rgba16" Float 4 8, Rg16 "rg16" Float 2 4, R16 "r16" Float 1 2,
    Rgba8 "rgba8" Float 4 4, Rg8 "rg8" Float 2 2, R8 "r8" Float 1 1,
    Rgba16Snorm "rgba16_snorm" Float 4 8, Rg16Snorm "rg16_snorm" Float 2 4, R16Snorm "r16_snorm" Float 1 2,
    Rgba8Snorm "rgba8_snorm" Float 4 4, Rg8Snorm "rg8_snorm" Float 2 2, R8Snorm "r8_snorm" Float 1 1,
    Rgba32i "rgba32i" Sint 4 16, Rg32i "rg32i" Sint 2 8, R32i "r32i" Sint 1 4,
    Rgba16i "rgba16i" Sint 4 8, Rg16i "rg16i" Sint 2 4, R16i "r16i" Sint 1 2,
    Rgba8i "rgba8i" Sint 4 4, Rg8i "rg8i" Sint 2 2, R8i "r8i" Sint 1 1,
    Rgba32ui "rgba32ui" Uint 4 16, Rg32ui "rg32ui" Uint 2 8, R32ui "r32ui" Uint 1 4,
    Rgba16ui "rgba16ui" Uint 4 8, Rg16ui "rg16ui" Uint 2 4, R16ui "r16ui" Uint 1 2,
    Rgba8ui "rgba8ui" Uint 4 4, Rg8ui "rg8ui" Uint 2 2, R8ui "r8ui" Uint 1 1,
    R11fG11fB10f "r11f_g11f_b10f" Float 3 4, Rgb10A2 "rgb10_a2" Float 4 4, Rgb10a2ui "rgb10_a2ui" Uint 4 4,
}

/// The facts from the texture pool that shape code. A [`Guest`](relume_target::Guest) answers for
/// `GuestLocation::TextureHeader` with the [`word`](Self::word), or with 0 if the handle names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureHeader {
    pub(crate) kind: TextureKind,
    pub(crate) component: ComponentType,
    pub(crate) is_normalized: bool,
    pub(crate) format: Option<ImageFormat>,
}

impl TextureHeader {
    pub(crate) const KIND_BITS: u32 = 0xf;
    pub(crate) const COMPONENT_SHIFT: u32 = 4;
    pub(crate) const UNNORMALIZED: u32 = 1 << 6;
    const FORMAT_SHIFT: u32 = 8;
    /// The bits that matter to sampling.
    pub(crate) const SAMPLED_BITS: u32 = 0xff;
    /// The bits that matter to a storage image.
    pub(crate) const STORAGE_BITS: u32 = Self::KIND_BITS | 0xff << Self::FORMAT_SHIFT;

    /// A texture with normalized coordinates.
    pub fn new(kind: TextureKind, component: ComponentType) -> Self {
        Self { kind, component, is_normalized: true, format: None }
    }

    /// Says whether coordinates run from 0 to 1, rather than count texels.
    #[must_use]
    pub fn with_normalized(self, is_normalized: bool) -> Self {
        Self { is_normalized, ..self }
    }

    /// Sets the format, which use as a storage image needs.
    #[must_use]
    pub fn with_format(self, format: ImageFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// The header as one word, which is never 0.
    pub fn word(self) -> u32 {
        self.kind.number()
            | (self.component as u32) << Self::COMPONENT_SHIFT
            | if self.is_normalized { 0 } else { Self::UNNORMALIZED }
            | self.format.map_or(0, |format| format as u32 + 1) << Self::FORMAT_SHIFT
    }

    pub(crate) fn from_word(word: u32) -> Option<Self> {
        let format = (word >> Self::FORMAT_SHIFT).checked_sub(1);
        Some(Self {
            kind: *TextureKind::ALL.get((word & Self::KIND_BITS).checked_sub(1)? as usize)?,
            component: *ComponentType::ALL.get((word >> Self::COMPONENT_SHIFT & 3) as usize)?,
            is_normalized: word & Self::UNNORMALIZED == 0,
            format: format.and_then(|index| ImageFormat::ALL.get(index as usize).copied()),
        })
    }
}
