//! Formatted accesses through a V# that cannot be traced, whose format is known only while the shader runs.
//!
//! Each channel is converted in all the ways that there are, and the number format chooses among the results.

use relume_ir::{Builder, Op, Result, Type, Value, ValueList};
use relume_lift::atomics::Atomic;
use relume_lift::control::only_if;
use relume_lift::floats;

use super::{SIGNED_FORMATS, WIDTHS, from_symmetric, to_symmetric};
use crate::access::Action;
use crate::bind::memory::{Address, Memory};
use crate::fields::buffer::{DATA_FORMAT, NUMBER_FORMAT};
use crate::words::Words;

/// The format in the last word of a V#.
pub struct ComputedFormat {
    /// A byte for each channel, with its width. It is 0 for a channel that the format lacks.
    widths: Value,
    number: Value,
    is_signed: Value,
    selects: [Value; 4],
}

/// Where one channel lies.
struct Channel {
    /// The word that holds it.
    address: Address,
    first_bit: Value,
    width: Value,
    /// Its largest integer.
    highest: Value,
}

impl ComputedFormat {
    pub fn of(builder: &mut Builder, last_word: Value) -> Self {
        let data = DATA_FORMAT.extract(builder, last_word);
        let mut widths = builder.u32(0);
        for (format, channels) in (0u32..).zip(WIDTHS).skip(1) {
            let packed = channels.iter().rev().fold(0, |packed, width| packed << 8 | width);
            let is_this = builder.compare(Op::IEqual, data, format);
            widths = builder.choose(is_this, packed, widths);
        }
        let number = NUMBER_FORMAT.extract(builder, last_word);
        let signed_formats = builder.u32(SIGNED_FORMATS);
        let sign_bit = builder.bit_field(signed_formats, number, 1, false);
        let is_signed = builder.compare(Op::INotEqual, sign_bit, 0);
        let selects = [0, 3, 6, 9].map(|bit| builder.bit_field(last_word, bit, 3, false));
        Self { widths, number, is_signed, selects }
    }

    pub fn load(&self, builder: &mut Builder, memory: Memory, address: Address, count: u32) -> Result<ValueList> {
        let zero = builder.u32(0);
        let ones = [1, 1f32.to_bits()].map(|bits| builder.u32(bits));
        let one = self.by_number(builder, [ones[1], ones[1], ones[0], ones[1], ones[1]]);
        // The invalid data format, which an unbound buffer has, gives zeros.
        let is_valid = builder.compare(Op::INotEqual, self.widths, 0);
        let one = builder.choose(is_valid, one, zero);

        let mut values = [zero, zero, zero, one];
        for (value, channel) in values.iter_mut().zip(self.channels(builder, address)) {
            let exists = builder.compare(Op::INotEqual, channel.width, 0);
            let loaded = only_if(builder, exists, Type::U32, |builder| {
                let word = memory.load(builder, channel.address, 4, false)?;
                Ok(Some(self.decode(builder, word, &channel)))
            })?;
            *value = builder.choose(exists, loaded.unwrap_or(zero), *value);
        }
        Ok(self.selects[..count as usize].iter().map(|&select| builder.selected(select, values, one)).collect())
    }

    pub fn store(&self, builder: &mut Builder, memory: Memory, address: Address, data: &[Value]) -> Result<()> {
        for (index, channel) in (0..).zip(self.channels(builder, address)) {
            let exists = builder.compare(Op::INotEqual, channel.width, 0);
            only_if(builder, exists, Type::VOID, |builder| {
                let word = builder.unselected(index, &self.selects, data);
                let bits = self.encode(builder, word, &channel);
                // Other lanes may write the rest of the word meanwhile.
                let [zero, all] = [0, u32::MAX].map(|word| builder.u32(word));
                let [mask, placed] = [all, bits].map(|field| {
                    builder.emit(Op::BitFieldInsert, Type::U32, &[zero, field, channel.first_bit, channel.width])
                });
                let action = Action::Atomic { atomic: Atomic::MaskOr, words: 1 };
                memory.access(builder, channel.address, action, &[mask, placed])?;
                Ok(None)
            })?;
        }
        Ok(())
    }

    /// Channels of whole bytes are aligned to their size, and the others lie in one word.
    fn channels(&self, builder: &mut Builder, address: Address) -> [Channel; 4] {
        let units = builder.shl(address.units, address.unit_bits);
        let start = builder.add(units, address.bytes);
        let first_width = builder.and(self.widths, 0xff);
        let odd_bits = builder.and(first_width, 7);
        let is_packed = builder.compare(Op::INotEqual, odd_bits, 0);
        let first_bytes = builder.shr(first_width, 3);
        let alignment = builder.choose(is_packed, 4, first_bytes);
        let mask = builder.binary(Op::ISub, 0, alignment);
        let aligned = builder.and(start, mask);
        let first_word = builder.and(aligned, !3u32);
        let lead = builder.and(aligned, 3);
        let mut position = builder.shl(lead, 3);
        let sign_bits = builder.choose(self.is_signed, 1, 0);
        [0, 8, 16, 24].map(|bit| {
            let width = builder.bit_field(self.widths, bit, 8, false);
            let words = builder.shr(position, 5);
            let distance = builder.shl(words, 2);
            let byte = builder.add(first_word, distance);
            let first_bit = builder.and(position, 31);
            position = builder.add(position, width);
            let value_bits = builder.binary(Op::ISub, width, sign_bits);
            let unused_bits = builder.binary(Op::ISub, 32, value_bits);
            let all = builder.u32(u32::MAX);
            let highest = builder.wrapping_shift(Op::ShiftRightLogical, all, unused_bits);
            Channel { address: Address::new(builder, byte, 0), first_bit, width, highest }
        })
    }

    /// Chooses among the words for a normalized, a scaled, an integer, a symmetric and a float format.
    fn by_number(&self, builder: &mut Builder, values: [Value; 5]) -> Value {
        let mut result = builder.bitcast(Type::U32, values[0]);
        for (first_format, &value) in [2u32, 4, 6, 7].into_iter().zip(&values[1..]) {
            let word = builder.bitcast(Type::U32, value);
            let is_reached = builder.compare(Op::UGreaterThanEqual, self.number, first_format);
            result = builder.choose(is_reached, word, result);
        }
        result
    }

    /// An operation that has a signed and an unsigned form.
    fn by_sign(&self, builder: &mut Builder, ops: [Op; 2], ty: Type, operands: &[Value]) -> Value {
        let [signed, unsigned] = ops.map(|op| builder.emit(op, ty, operands));
        builder.choose(self.is_signed, signed, unsigned)
    }

    fn decode(&self, builder: &mut Builder, word: Value, channel: &Channel) -> Value {
        let field = [word, channel.first_bit, channel.width];
        let integer = self.by_sign(builder, [Op::BitFieldSExtract, Op::BitFieldUExtract], Type::U32, &field);
        let scaled = self.by_sign(builder, [Op::ConvertSToF, Op::ConvertUToF], Type::F32, &[integer]);
        let highest = builder.emit(Op::ConvertUToF, Type::F32, &[channel.highest]);
        let fraction = builder.binary(Op::FDiv, scaled, highest);
        let normalized = builder.binary(Op::NMax, fraction, -1.0);
        let symmetric = from_symmetric(builder, scaled, highest);

        let missing_bits = missing_fraction_bits(builder, channel.width);
        let half = builder.shl(integer, missing_bits);
        let small_float = builder.unpack_half(half);
        let is_single = builder.compare(Op::IEqual, channel.width, 32);
        let float = builder.choose(is_single, integer, small_float);
        self.by_number(builder, [normalized, scaled, integer, symmetric, float])
    }

    fn encode(&self, builder: &mut Builder, word: Value, channel: &Channel) -> Value {
        const CONVERSIONS: [Op; 2] = [Op::ConvertFToSSat, Op::ConvertFToUSat];
        let number = builder.bitcast(Type::F32, word);
        let highest = builder.emit(Op::ConvertUToF, Type::F32, &[channel.highest]);
        // The conversion takes an unsigned channel's negative numbers to zero.
        let fraction = builder.clamp_float(number, -1.0, 1.0);
        let steps = builder.binary(Op::FMul, fraction, highest);
        let normalized = builder.unary(Op::RoundEven, steps);
        let symmetric = to_symmetric(builder, number, highest);
        let [normalized, scaled, symmetric] =
            [normalized, number, symmetric].map(|whole| self.by_sign(builder, CONVERSIONS, Type::U32, &[whole]));
        let integer = self.by_number(builder, [normalized, scaled, word, symmetric, word]);
        let capped = self.by_sign(builder, [Op::SMin, Op::UMin], Type::U32, &[integer, channel.highest]);
        let lowest = builder.unary(Op::Not, channel.highest);
        let raised = builder.binary(Op::SMax, capped, lowest);
        let clamped = builder.choose(self.is_signed, raised, capped);

        let rounded = floats::round_to_half(builder, number);
        let unsigned = builder.binary(Op::NMax, number, 0.0);
        let is_half = builder.compare(Op::IEqual, channel.width, 16);
        let small = builder.choose(is_half, rounded, unsigned);
        let halves = builder.pack_halves([small; 2]);
        let missing_bits = missing_fraction_bits(builder, channel.width);
        let small_float = builder.shr(halves, missing_bits);
        let is_single = builder.compare(Op::IEqual, channel.width, 32);
        let float = builder.choose(is_single, word, small_float);
        self.by_number(builder, [clamped, clamped, clamped, clamped, float])
    }
}

/// The small floats have the exponent of a half, no sign, and this many fewer bits of fraction.
fn missing_fraction_bits(builder: &mut Builder, width: Value) -> Value {
    let present = builder.binary(Op::UMin, width, 15);
    builder.binary(Op::ISub, 15, present)
}
