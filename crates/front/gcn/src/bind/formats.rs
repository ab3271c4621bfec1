//! The data and number formats of buffers, unpacked and packed in the shader.

pub mod computed;

use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type, Value, ValueList};

use super::memory::{Address, Memory};
use crate::fields::BufferFormat;
use crate::words::Words;

/// A bit for each number format whose channels are signed integers in memory.
const SIGNED_FORMATS: u32 = 0b110_1010;

/// The widths of the channels of each data format, from the low bits up.
#[rustfmt::skip]
const WIDTHS: [&[u32]; 15] = [
    &[], &[8], &[16], &[8, 8], &[32], &[16, 16], &[11, 11, 10], &[10, 11, 11], &[2, 10, 10, 10], &[10, 10, 10, 2],
    &[8, 8, 8, 8], &[32, 32], &[16, 16, 16, 16], &[32, 32, 32], &[32, 32, 32, 32],
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Normalized,
    /// Signed and normalized, with steps that are symmetric about zero and so leave it out.
    Symmetric,
    Scaled,
    Integer,
    Float,
}

#[derive(Clone, Copy)]
pub struct Format {
    widths: &'static [u32],
    number: Number,
    is_signed: bool,
    selects: u32,
}

impl Format {
    pub fn new(BufferFormat { data, number, selects }: BufferFormat) -> Result<Self> {
        let invalid = || Error::new(ErrorKind::Guest, format!("data format {data} has no number format {number}"));
        let widths = *WIDTHS.get(data as usize).ok_or_else(invalid)?;
        let kind = match number {
            0 | 1 => Number::Normalized,
            2 | 3 => Number::Scaled,
            4 | 5 => Number::Integer,
            6 => Number::Symmetric,
            7 if matches!(data, 0 | 2 | 4..8 | 11..) => Number::Float,
            _ => return Err(invalid()),
        };
        Ok(Self { widths, number: kind, is_signed: SIGNED_FORMATS >> number & 1 == 1, selects })
    }

    pub fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// The byte offset and size of what holds a channel, and the channel's first bit there.
    fn place(self, channel: usize) -> (u32, u32, u32) {
        let bit = self.widths[..channel].iter().sum::<u32>();
        let width = self.widths[channel];
        if width.is_multiple_of(8) { (bit / 8, width / 8, 0) } else { (0, 4, bit) }
    }

    /// The invalid data format, which an unbound buffer has, gives zeros.
    pub fn load(self, builder: &mut Builder, memory: Memory, address: Address, channels: u32) -> Result<ValueList> {
        let one = if self.number == Number::Integer { 1 } else { 1f32.to_bits() };
        let mut words = ValueList::new();
        for index in 0..channels {
            words.push(match (self.selects >> (3 * index) & 7) as usize {
                _ if self.widths.is_empty() => builder.u32(0),
                select @ 4.. if select - 4 < self.widths.len() => {
                    self.load_channel(builder, memory, address, select - 4)?
                }
                // The constant 1, or the alpha of a format that has none.
                1 | 7 => builder.u32(one),
                _ => builder.u32(0),
            });
        }
        Ok(words)
    }

    fn load_channel(self, builder: &mut Builder, memory: Memory, address: Address, channel: usize) -> Result<Value> {
        let (offset, bytes, bit) = self.place(channel);
        let width = self.widths[channel];
        let mut bits = memory.load(builder, address.plus(offset), bytes, self.is_signed)?;
        if width < 8 * bytes {
            bits = builder.bit_field(bits, bit, width, self.is_signed);
        }
        let value = self.decode(builder, bits, width);
        Ok(builder.bitcast(Type::U32, value))
    }

    /// The largest integer of a channel.
    fn highest(self, width: u32) -> u32 {
        u32::MAX >> (32 - width + u32::from(self.is_signed))
    }

    fn decode(self, builder: &mut Builder, bits: Value, width: u32) -> Value {
        let convert = if self.is_signed { Op::ConvertSToF } else { Op::ConvertUToF };
        match (self.number, width) {
            (Number::Integer, _) | (Number::Float, 32) => bits,
            // The small floats have the exponent of a half, and no sign.
            (Number::Float, _) => {
                let half = builder.shl(bits, 15u32.saturating_sub(width));
                builder.unpack_half(half)
            }
            (Number::Scaled, _) => builder.emit(convert, Type::F32, &[bits]),
            (Number::Symmetric, _) => {
                let number = builder.emit(convert, Type::F32, &[bits]);
                let highest = builder.f32(self.highest(width) as f32);
                from_symmetric(builder, number, highest)
            }
            (Number::Normalized, _) => {
                let number = builder.emit(convert, Type::F32, &[bits]);
                let fraction = builder.binary(Op::FDiv, number, self.highest(width) as f32);
                if self.is_signed { builder.binary(Op::NMax, fraction, -1.0) } else { fraction }
            }
        }
    }

    /// Each channel of memory takes the register that a load would put it in, or zero.
    pub fn store(self, builder: &mut Builder, memory: Memory, address: Address, data: &[Value]) -> Result<()> {
        let mut packed = builder.u32(0);
        for (channel, &width) in self.widths.iter().enumerate() {
            let source = (0..data.len()).find(|index| self.selects >> (3 * index) & 7 == 4 + channel as u32);
            let bits = match source {
                Some(index) => self.encode(builder, data[index], width),
                None => builder.u32(0),
            };
            let (offset, bytes, bit) = self.place(channel);
            // Whole words are stored at once where the record is known to start at one.
            let is_packed =
                width < 8 * bytes || (self.bytes() >= 4 && address.unit_bits == 2 && address.bytes.is_multiple_of(4));
            if !is_packed {
                memory.store(builder, address.plus(offset), bytes, bits)?;
                continue;
            }
            let bit = bit + offset % 4 * 8;
            let bits = builder.bit_field(bits, 0, width, false);
            let placed = builder.shl(bits, bit);
            packed = builder.or(packed, placed);
            if bit + width == 32 {
                memory.store(builder, address.plus(offset & !3), 4, packed)?;
                packed = builder.u32(0);
            }
        }
        Ok(())
    }

    fn encode(self, builder: &mut Builder, word: Value, width: u32) -> Value {
        let number = builder.bitcast(Type::F32, word);
        let highest = self.highest(width);
        let convert = if self.is_signed { Op::ConvertFToSSat } else { Op::ConvertFToUSat };
        let integer = match (self.number, width) {
            (Number::Integer | Number::Float, 32) => return word,
            (Number::Float, _) => {
                let number = if width == 16 { number } else { builder.binary(Op::NMax, number, 0.0) };
                let number = if width == 16 { relume_lift::floats::round_to_half(builder, number) } else { number };
                let halves = builder.pack_halves([number; 2]);
                return builder.shr(halves, 15u32.saturating_sub(width));
            }
            (Number::Integer, _) => word,
            (Number::Symmetric, _) => {
                let highest = builder.f32(highest as f32);
                let rounded = to_symmetric(builder, number, highest);
                builder.emit(convert, Type::U32, &[rounded])
            }
            (Number::Scaled, _) => builder.emit(convert, Type::U32, &[number]),
            (Number::Normalized, _) => {
                let fraction = builder.clamp_float(number, if self.is_signed { -1.0 } else { 0.0 }, 1.0);
                let scaled = builder.binary(Op::FMul, fraction, highest as f32);
                let rounded = builder.unary(Op::RoundEven, scaled);
                return builder.emit(convert, Type::U32, &[rounded]);
            }
        };
        if !self.is_signed {
            return builder.binary(Op::UMin, integer, highest);
        }
        let capped = builder.binary(Op::SMin, integer, highest);
        builder.binary(Op::SMax, capped, !highest)
    }
}

/// `(2 * channel + 1) / (2 * highest + 1)`, where both are integers as floats.
fn from_symmetric(builder: &mut Builder, channel: Value, highest: Value) -> Value {
    let [steps, all_steps] = [channel, highest].map(|integer| builder.binary(Op::FAdd, integer, 0.5));
    builder.binary(Op::FDiv, steps, all_steps)
}

/// The channel that is nearest to a number, as a float.
fn to_symmetric(builder: &mut Builder, number: Value, highest: Value) -> Value {
    let fraction = builder.clamp_float(number, -1.0, 1.0);
    let all_steps = builder.binary(Op::FAdd, highest, 0.5);
    let steps = builder.binary(Op::FMul, fraction, all_steps);
    builder.unary(Op::Floor, steps)
}
