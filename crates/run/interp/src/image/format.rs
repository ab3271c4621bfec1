//! Converts between the bits of a texel and its numbers.

use relume_ir::eval::{float_from_bits, float_to_bits, half_toward_zero};
use relume_ir::{Scalar, ScalarKind};
use relume_plan::{BlockRange, Format, Numeric};

use crate::cell::{Cell, U32};
use crate::memory::Memory;

/// Red, green, blue and alpha: each the bits of an `f64`, or an integer extended to 64 bits, as the format says.
pub(crate) type Texel = [Cell; 4];

const ALPHA: usize = 3;
/// The bits of a half without its sign. The floats of 10 and 11 bits are its leading ones.
const UNSIGNED_HALF_BITS: u8 = 15;

fn integer(bits: u8) -> Scalar {
    Scalar { kind: ScalarKind::Int, bits }
}

/// The channel 1, in the form of a [`Texel`].
pub(super) fn one(format: Format) -> Cell {
    if format.has_integers() { Cell::of(1) } else { Cell::float(1.0, 64) }
}

/// The number that a channel without integers holds.
pub(crate) fn decode_channel(numeric: Numeric, width: u8, bits: u64) -> f64 {
    let scalar = integer(width);
    match numeric {
        Numeric::Float if width < 16 => float_from_bits(bits << (UNSIGNED_HALF_BITS - width), 16),
        Numeric::Float => float_from_bits(bits, width),
        Numeric::Snorm => (scalar.signed(bits) as f64 / (scalar.mask() >> 1) as f64).max(-1.0),
        Numeric::Srgb => match bits as f64 / scalar.mask() as f64 {
            curved if curved <= 0.04045 => curved / 12.92,
            curved => libm::pow((curved + 0.055) / 1.055, 2.4),
        },
        _ => bits as f64 / scalar.mask() as f64,
    }
}

/// The bits of a channel without integers.
pub(crate) fn encode_channel(numeric: Numeric, width: u8, number: f64) -> u64 {
    let mask = integer(width).mask();
    // Devices scale in single precision.
    let scale = |number: f64, top: u64| (number as f32 * top as f32).round_ties_even() as i64 as u64;
    mask & match numeric {
        Numeric::Float if width < 16 && number < 0.0 => 0,
        Numeric::Float if width < 16 => u64::from(half_toward_zero(number)) >> (UNSIGNED_HALF_BITS - width),
        Numeric::Float => float_to_bits(number, width),
        Numeric::Snorm => scale(number.clamp(-1.0, 1.0), mask >> 1),
        Numeric::Srgb => match number.clamp(0.0, 1.0) {
            linear if linear <= 0.003_130_8 => scale(linear * 12.92, mask),
            linear => scale(1.055 * libm::pow(linear, 1.0 / 2.4) - 0.055, mask),
        },
        _ => scale(number.clamp(0.0, 1.0), mask),
    }
}

/// Each channel's meaning, width and first bit.
fn channels(format: Format) -> impl Iterator<Item = (Numeric, u8, u32)> {
    format.channels.bits().iter().enumerate().scan(0, move |next, (index, &width)| {
        let numeric = if format.numeric == Numeric::Srgb && index == ALPHA { Numeric::Unorm } else { format.numeric };
        Some((numeric, width as u8, std::mem::replace(next, *next + width)))
    })
}

/// Whether the channels share one word.
fn is_packed(format: Format) -> bool {
    !format.channels.bits()[0].is_multiple_of(8)
}

/// Reads the texel at the start of a range. No range, or one that is too short, holds zero bits.
pub(crate) fn read_texel(memory: &Memory, range: Option<BlockRange>, format: Format) -> Texel {
    let mut texel = [Cell::ZERO, Cell::ZERO, Cell::ZERO, one(format)];
    let read =
        |offset: u32, scalar| range.and_then(|range| memory.read(range, offset.into(), scalar)).unwrap_or(Cell::ZERO);
    for (cell, (numeric, width, first)) in texel.iter_mut().zip(channels(format)) {
        let stored = if is_packed(format) {
            read(0, U32).map(|word| word >> first & integer(width).mask())
        } else {
            read(first / 8, integer(width))
        };
        *cell = stored.map(|bits| match numeric {
            Numeric::Uint => bits,
            Numeric::Sint => integer(width).signed(bits) as u64,
            _ => decode_channel(numeric, width, bits).to_bits(),
        });
    }
    texel
}

/// Writes the texel at the start of a range. Integers that do not fit are clamped.
pub(crate) fn write_texel(memory: &mut Memory, range: BlockRange, format: Format, texel: Texel) {
    let mut word = Cell::ZERO;
    for (cell, (numeric, width, first)) in texel.into_iter().zip(channels(format)) {
        let mask = integer(width).mask();
        let stored = cell.map(|bits| match numeric {
            Numeric::Uint => bits.min(mask),
            Numeric::Sint => (bits as i64).clamp(!(mask >> 1) as i64, (mask >> 1) as i64) as u64 & mask,
            _ => encode_channel(numeric, width, f64::from_bits(bits)),
        });
        if is_packed(format) {
            word = word.map(|word| word | stored.bits << first).tainted_by(stored);
        } else {
            let kind = if numeric == Numeric::Float { ScalarKind::Float } else { ScalarKind::Int };
            memory.write(range, (first / 8).into(), Scalar { kind, bits: width }, stored);
        }
    }
    if is_packed(format) {
        memory.write(range, 0, U32, word);
    }
}

/// A channel of a [`Texel`] as a scalar of a shader.
pub(crate) fn narrow(channel: Cell, scalar: Scalar) -> Cell {
    match scalar.kind {
        ScalarKind::Float => Cell::float(channel.number(64), scalar.bits).tainted_by(channel),
        _ => channel.map(|bits| bits & scalar.mask()),
    }
}

/// A scalar of a shader as a channel of a [`Texel`].
pub(crate) fn widen(cell: Cell, scalar: Scalar, format: Format) -> Cell {
    match scalar.kind {
        ScalarKind::Float => Cell::float(cell.number(scalar.bits), 64).tainted_by(cell),
        _ if format.numeric == Numeric::Sint => cell.map(|bits| scalar.signed(bits) as u64),
        _ => cell,
    }
}
