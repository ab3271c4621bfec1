//! The image that a T# describes in a buffer of the job. Its rows, layers and levels lie there without gaps.

use anyhow::{Context, Result, bail, ensure};
use relume_plan::{BlockRange, Channels, Dimension, Format, Numeric, Swizzle, Texture};

/// The tiling index of plain rows.
const UNTILED: u32 = 31;

/// The bits `high` down to `low` of a T#, counted across its words. Those that a short one lacks are zero.
fn field(words: &[u32], high: u32, low: u32) -> u32 {
    words.get(low as usize / 32).map_or(0, |word| word >> (low % 32) & ((2 << (high - low)) - 1))
}

pub fn described(words: &[u32], memory: BlockRange, is_flattened: bool) -> Result<Texture> {
    let field = |high, low| field(words, high, low);
    ensure!(field(120, 116) == UNTILED, "an image in a buffer must have the tiling index {UNTILED}");
    ensure!(field(111, 108) == 0 && field(172, 160) == 0, "an image in a buffer must start at level and layer 0");
    let width = field(77, 64) + 1;
    let height = field(91, 78) + 1;
    let layers = field(185, 173) + 1;
    let (dimension, extent, layers) = match field(127, 124) {
        8 => (Dimension::D1, [width, 1, 1], 1),
        9 => (Dimension::D2, [width, height, 1], 1),
        10 => (Dimension::D3, [width, height, field(140, 128) + 1], 1),
        11 if !is_flattened => {
            (if layers > 6 { Dimension::CubeArray } else { Dimension::Cube }, [width, height, 1], layers)
        }
        12 => (Dimension::D1Array, [width, 1, 1], layers),
        11 | 13 => (Dimension::D2Array, [width, height, 1], layers),
        other => bail!("a job has no image of type {other}"),
    };
    let data = field(57, 52);
    let number = field(61, 58);
    let format = format(data, number).with_context(|| format!("a job has no image of formats {data} and {number}"))?;
    Ok(Texture { dimension, extent, layers, levels: field(115, 112) + 1, ..Texture::new_2d(memory, format, 1, 1) })
}

fn format(data: u32, number: u32) -> Option<Format> {
    use Channels::*;
    let channels = [
        (1, R8),
        (2, R16),
        (3, Rg8),
        (4, R32),
        (5, Rg16),
        (6, Rg11B10),
        (9, Rgb10A2),
        (10, Rgba8),
        (11, Rg32),
        (12, Rgba16),
        (14, Rgba32),
    ];
    let numerics = [
        (0, Numeric::Unorm),
        (1, Numeric::Snorm),
        (4, Numeric::Uint),
        (5, Numeric::Sint),
        (7, Numeric::Float),
        (9, Numeric::Srgb),
    ];
    Some(Format::new(channels.iter().find(|row| row.0 == data)?.1, numerics.iter().find(|row| row.0 == number)?.1))
}

/// The unsigned format of the same size.
pub fn raw_format(format: Format) -> Result<Format> {
    let sizes = [Channels::R8, Channels::R16, Channels::R32, Channels::Rg32, Channels::Rgba32];
    let mut formats = sizes.into_iter().map(|channels| Format::new(channels, Numeric::Uint));
    formats.find(|raw| raw.size() == format.size()).context("no plain format has the size of its texels")
}

pub fn selects(words: &[u32]) -> [Swizzle; 4] {
    [0, 3, 6, 9].map(|bit| match words[3] >> bit & 7 {
        1 => Swizzle::One,
        select @ 4.. => [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A][select as usize - 4],
        _ => Swizzle::Zero,
    })
}

pub fn holds_depths(format: Format) -> bool {
    [Format::new(Channels::R32, Numeric::Float), Format::new(Channels::R16, Numeric::Unorm)].contains(&format)
}
