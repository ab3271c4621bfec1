//! The image that a T# describes in a buffer of the job. Its rows, layers and levels lie there without gaps.

use anyhow::{Context, Result, bail, ensure};
use relume_plan::{BlockRange, Channels, Dimension, Format, Numeric, Swizzle, Texture};

use super::fields::{self, Field};

/// The tiling index of plain rows.
const UNTILED: u32 = 31;

/// Where the texels start in the guest's memory.
pub fn address(words: &[u32]) -> u64 {
    const ALIGNMENT: u64 = 256;
    let [low, high] = fields::BASE_ADDRESS.map(|field| u64::from(field.of(words)));
    (high << 32 | low) * ALIGNMENT
}

pub fn described(words: &[u32], memory: BlockRange, is_flattened: bool) -> Result<Texture> {
    let read = |field: Field| field.of(words);
    ensure!(read(fields::TILING_INDEX) == UNTILED, "an image in a buffer must have the tiling index {UNTILED}");
    let starts_at_zero = read(fields::BASE_LEVEL) == 0 && read(fields::BASE_ARRAY) == 0;
    ensure!(starts_at_zero, "an image in a buffer must start at level and layer 0");

    let width = read(fields::WIDTH) + 1;
    let height = read(fields::HEIGHT) + 1;
    let layers = read(fields::LAST_ARRAY) + 1;
    let (dimension, extent, layers) = match read(fields::TYPE) {
        8 => (Dimension::D1, [width, 1, 1], 1),
        9 => (Dimension::D2, [width, height, 1], 1),
        10 => (Dimension::D3, [width, height, read(fields::DEPTH) + 1], 1),
        11 if is_flattened => (Dimension::D2Array, [width, height, 1], layers),
        11 if layers > 6 => (Dimension::CubeArray, [width, height, 1], layers),
        11 => (Dimension::Cube, [width, height, 1], layers),
        12 => (Dimension::D1Array, [width, 1, 1], layers),
        13 => (Dimension::D2Array, [width, height, 1], layers),
        other => bail!("a job has no image of type {other}"),
    };
    let data = read(fields::DATA_FORMAT);
    let number = read(fields::NUM_FORMAT);
    let format = format(data, number).with_context(|| format!("a job has no image of formats {data} and {number}"))?;
    let levels = read(fields::LAST_LEVEL) + 1;
    Ok(Texture { dimension, extent, layers, levels, ..Texture::new_2d(memory, format, 1, 1) })
}

fn format(data: u32, number: u32) -> Option<Format> {
    let channels = match data {
        1 => Channels::R8,
        2 => Channels::R16,
        3 => Channels::Rg8,
        4 => Channels::R32,
        5 => Channels::Rg16,
        6 => Channels::Rg11B10,
        9 => Channels::Rgb10A2,
        10 => Channels::Rgba8,
        11 => Channels::Rg32,
        12 => Channels::Rgba16,
        14 => Channels::Rgba32,
        _ => return None,
    };
    let numeric = match number {
        0 => Numeric::Unorm,
        1 => Numeric::Snorm,
        4 => Numeric::Uint,
        5 => Numeric::Sint,
        7 => Numeric::Float,
        9 => Numeric::Srgb,
        _ => return None,
    };
    Some(Format::new(channels, numeric))
}

/// The unsigned format of the same size.
pub fn raw_format(format: Format) -> Result<Format> {
    let sizes = [Channels::R8, Channels::R16, Channels::R32, Channels::Rg32, Channels::Rgba32];
    let mut formats = sizes.into_iter().map(|channels| Format::new(channels, Numeric::Uint));
    formats.find(|raw| raw.size() == format.size()).context("no plain format has the size of its texels")
}

pub fn selects(words: &[u32]) -> [Swizzle; 4] {
    fields::DST_SEL.map(|field| match field.of(words) {
        1 => Swizzle::One,
        select @ 4.. => [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A][select as usize - 4],
        _ => Swizzle::Zero,
    })
}

pub fn holds_depths(format: Format) -> bool {
    [Format::new(Channels::R32, Numeric::Float), Format::new(Channels::R16, Numeric::Unorm)].contains(&format)
}
