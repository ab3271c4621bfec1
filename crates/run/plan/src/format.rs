//! The formats of texels and vertex attributes.

/// The widths of a texel's channels. Red has the lowest bits of the little-endian texel, and no channel is padded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Channels {
    R8,
    Rg8,
    Rgba8,
    R16,
    Rg16,
    Rgba16,
    R32,
    Rg32,
    Rgb32,
    Rgba32,
    R64,
    Rgb10A2,
    Rg11B10,
}

/// What the bits of a channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
    /// Unorm, with the sRGB curve on every channel but alpha.
    Srgb,
}

/// A format. Not every pair exists on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Format {
    pub channels: Channels,
    pub numeric: Numeric,
}

impl Channels {
    /// The bits of each channel that there is, from red.
    pub const fn bits(self) -> &'static [u32] {
        match self {
            Channels::R8 => &[8],
            Channels::Rg8 => &[8; 2],
            Channels::Rgba8 => &[8; 4],
            Channels::R16 => &[16],
            Channels::Rg16 => &[16; 2],
            Channels::Rgba16 => &[16; 4],
            Channels::R32 => &[32],
            Channels::Rg32 => &[32; 2],
            Channels::Rgb32 => &[32; 3],
            Channels::Rgba32 => &[32; 4],
            Channels::R64 => &[64],
            Channels::Rgb10A2 => &[10, 10, 10, 2],
            Channels::Rg11B10 => &[11, 11, 10],
        }
    }
}

#[allow(missing_docs)]
impl Format {
    pub const RGBA8_UNORM: Format = Format::new(Channels::Rgba8, Numeric::Unorm);
    pub const R32_UINT: Format = Format::new(Channels::R32, Numeric::Uint);
    pub const R32_FLOAT: Format = Format::new(Channels::R32, Numeric::Float);
    pub const RGBA32_UINT: Format = Format::new(Channels::Rgba32, Numeric::Uint);
    pub const RGBA32_FLOAT: Format = Format::new(Channels::Rgba32, Numeric::Float);

    pub const fn new(channels: Channels, numeric: Numeric) -> Self {
        Self { channels, numeric }
    }

    /// One to four channels of 32 bits.
    pub fn words(count: u32, numeric: Numeric) -> Option<Self> {
        let choices = [Channels::R32, Channels::Rg32, Channels::Rgb32, Channels::Rgba32];
        Some(Self::new(*choices.get(count.checked_sub(1)? as usize)?, numeric))
    }

    /// The format with a name such as `rgba8_unorm`, `rg16_sint` or `rg11b10_float`.
    pub fn from_name(name: &str) -> Option<Self> {
        use {Channels::*, Numeric::*};
        let (channels, numeric) = name.split_once('_')?;
        let all_channels = [R8, Rg8, Rgba8, R16, Rg16, Rgba16, R32, Rg32, Rgb32, Rgba32, R64, Rgb10A2, Rg11B10];
        Some(Self::new(named(all_channels, channels)?, named([Unorm, Snorm, Uint, Sint, Float, Srgb], numeric)?))
    }

    /// Whether shaders see its channels as integers, and not as floats.
    pub fn has_integers(self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    /// The size of a texel, in bytes.
    pub fn size(self) -> u64 {
        u64::from(self.channels.bits().iter().sum::<u32>() / 8)
    }
}

fn named<T: std::fmt::Debug>(choices: impl IntoIterator<Item = T>, name: &str) -> Option<T> {
    choices.into_iter().find(|choice| format!("{choice:?}").to_lowercase() == name)
}
