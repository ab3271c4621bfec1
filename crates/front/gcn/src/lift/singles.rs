//! Doubles that are computed as singles, for a caller that has asked for that approximation.
//!
//! Registers and memory keep the bits of doubles, so only the arithmetic changes. A double beyond the range of a single
//! becomes an infinity or a zero.

use relume_ir::{Builder, Op, Type, Value};

use super::Lifter;
use crate::words::Words;

const SIGN: u32 = 1 << 31;
const SINGLE_INFINITY: u32 = 0x7f80_0000;
const SINGLE_NAN: u32 = 0x7fc0_0000;
const SINGLE_SMALLEST: u32 = 1 << 23;
/// These are high words of doubles.
const DOUBLE_INFINITY: u32 = 0x7ff0_0000;
/// The difference of the two biases, in the place of the exponent.
const BIAS: u32 = (1023 - 127) << 20;
const FIRST_NORMAL: u32 = BIAS + (1 << 20);
const FIRST_TOO_LARGE: u32 = BIAS + (255 << 20);

impl Lifter<'_> {
    /// The single that is nearest to the double in two words.
    pub(super) fn single_of(&mut self, words: [Value; 2]) -> Value {
        match self.singles.get(&words) {
            Some(&single) => single,
            None => narrow(&mut self.builder, words),
        }
    }

    /// The words of the double that a single is.
    pub(super) fn words_of_single(&mut self, single: Value) -> [Value; 2] {
        let words = widen(&mut self.builder, single);
        self.singles.insert(words, single);
        words
    }
}

fn narrow(builder: &mut Builder, [low, high]: [Value; 2]) -> Value {
    let magnitude = builder.and(high, !SIGN);
    let rebiased = builder.binary(Op::ISub, magnitude, BIAS);
    let upper = builder.shl(rebiased, 3);
    let lower = builder.shr(low, 29);
    let cut = builder.or(upper, lower);
    let half = builder.bit_field(low, 28, 1, false);
    let mut bits = builder.add(cut, half);

    let sticky = builder.binary(Op::UMin, low, 1);
    let ordered = builder.or(magnitude, sticky);
    let edges = [
        (Op::ULessThan, FIRST_NORMAL, 0),
        (Op::UGreaterThanEqual, FIRST_TOO_LARGE, SINGLE_INFINITY),
        (Op::UGreaterThan, DOUBLE_INFINITY, SINGLE_NAN),
    ];
    for (test, bound, result) in edges {
        let is_beyond = builder.compare(test, ordered, bound);
        bits = builder.choose(is_beyond, result, bits);
    }
    let sign = builder.and(high, SIGN);
    let signed = builder.or(bits, sign);
    builder.bitcast(Type::F32, signed)
}

fn widen(builder: &mut Builder, single: Value) -> [Value; 2] {
    let bits = builder.bitcast(Type::U32, single);
    let magnitude = builder.and(bits, !SIGN);
    let is_tiny = builder.compare(Op::ULessThan, magnitude, SINGLE_SMALLEST);
    let is_finite = builder.compare(Op::ULessThan, magnitude, SINGLE_INFINITY);
    let bias = builder.choose(is_finite, BIAS, 2 * BIAS);
    let shifted = builder.shr(magnitude, 3);
    let high = builder.add(shifted, bias);
    let low = builder.shl(bits, 29);
    let [low, high] = [low, high].map(|word| builder.choose(is_tiny, 0, word));
    let sign = builder.and(bits, SIGN);
    [low, builder.or(high, sign)]
}
