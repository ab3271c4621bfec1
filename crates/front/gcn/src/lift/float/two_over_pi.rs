//! `v_trig_preop_f64`: 53 bits of 2/pi, for reducing the argument of a sine.

use relume_ir::{Builder, Op, Type, Value};

use super::scale;

/// The 1,201 bits after the point that the hardware has, and zeros for all that lies beyond.
#[rustfmt::skip]
const BITS: [u32; 39] = [
    0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab, 0xdebb_c561,
    0xb724_6e3a, 0x424d_d2e0, 0x0649_2eea, 0x09d1_921c, 0xfe1d_eb1c, 0xb129_a73e, 0xe882_35f5, 0x2ebb_4484,
    0xe99c_7026, 0xb45f_7e41, 0x3991_d639, 0x8353_39f4, 0x9c84_5f8b, 0xbdf9_283b, 0x1ff8_97ff, 0xde05_980f,
    0xef2f_118b, 0x5a0a_6d1f, 0x6d36_7ecf, 0x27cb_09b7, 0x4f46_3f66, 0x9e5f_ea2d, 0x7527_bac7, 0xebe5_f17b,
    0x3d07_39f7, 0x8a52_92ea, 0x6bfb_5fb1, 0x1f8d_5d08, 0x5603_3046, 0xfc7b_0000, 0,
];
const SEGMENT_BITS: u32 = 53;
/// Above this biased exponent, the leading bits would only add whole turns.
const SKIPPING_EXPONENT: u32 = 1077;
/// From this one on the result is scaled up, so that it does not underflow.
const SCALING_EXPONENT: u32 = 1968;

/// The segment of that number for an argument, at its place value.
pub fn segment(builder: &mut Builder, argument: Value, number: Value) -> Value {
    let [_, high] = builder.halves(argument);
    let exponent = builder.bit_field(high, 20, 11, false);
    let number = builder.and(number, 31);
    let raised = builder.binary(Op::UMax, exponent, SKIPPING_EXPONENT);
    let start = builder.binary(Op::IMul, number, SEGMENT_BITS);
    let skipped = builder.binary(Op::ISub, raised, SKIPPING_EXPONENT);
    let start = builder.add(start, skipped);

    let ty = builder.array_type(Type::U32, BITS.len() as u32);
    let words = BITS.map(|word| builder.u32(word));
    let words = builder.composite(ty, &words);
    let table = builder.add_local(ty, Some(words));
    let low_start = builder.add(start, SEGMENT_BITS - 32);
    let high = word_at(builder, table, start);
    let low = word_at(builder, table, low_start);
    let high = builder.shr(high, 64 - SEGMENT_BITS);
    let [high, low] = [high, low].map(|word| builder.emit(Op::ConvertUToF, Type::F64, &[word]));
    let unit = builder.float(Type::F64, 2f64.powi(32));
    let bits = builder.emit(Op::Fma, Type::F64, &[high, unit, low]);

    let is_huge = builder.compare(Op::UGreaterThanEqual, exponent, SCALING_EXPONENT);
    let place = builder.select(is_huge, 128 - SEGMENT_BITS, SEGMENT_BITS.wrapping_neg());
    let place = builder.binary(Op::ISub, place, start);
    scale(builder, bits, place)
}

/// The 32 bits from a position on.
fn word_at(builder: &mut Builder, table: Value, position: Value) -> Value {
    let index = builder.shr(position, 5);
    let within = builder.and(position, 31);
    let [first, second] = [0, 1].map(|distance: u32| {
        let index = builder.add(index, distance);
        let index = builder.binary(Op::UMin, index, BITS.len() as u32 - 1);
        let pointer = builder.access_chain(table, &[index]);
        builder.load(pointer)
    });
    // Two shifts, so that neither is by 32.
    let halved = builder.shr(second, 1);
    let rest = builder.binary(Op::BitwiseXor, within, 31);
    let upper = builder.shl(first, within);
    let lower = builder.shr(halved, rest);
    builder.or(upper, lower)
}
