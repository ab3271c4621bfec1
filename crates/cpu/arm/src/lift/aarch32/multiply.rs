//! The multiplications. Each is an exact product of 64 bits, to which an accumulator is added.

use relume_ir::{Op, Type, Value};
use relume_jit::bits::ones;

use super::Lifter32;
use crate::aarch32::operation::{Accumulator, Product};

impl Lifter32<'_, '_> {
    pub(super) fn multiplication(&mut self, product: Product, accumulator: Accumulator, rd: u32, sources: [u32; 2]) {
        let [a, b] = sources.map(|number| self.r(number));
        let value = match (product, accumulator) {
            // Only the low word counts here.
            (Product::Words { .. }, Accumulator::None | Accumulator::Add(_) | Accumulator::Subtract(_)) => {
                self.op(Op::IMul, a, b)
            }
            (Product::Differences, _) => self.sum_of_differences(a, b),
            _ => self.exact_product(product, a, b),
        };
        let result = match accumulator {
            Accumulator::Long(low) | Accumulator::AddLong(low) | Accumulator::AddBoth(low) => {
                let sum = self.accumulate_long(value, accumulator, [low, rd]);
                self.set_pair([low, rd], sum);
                sum
            }
            _ => {
                let sum = self.accumulate_word(value, product, accumulator);
                self.set_r(rd, sum);
                sum
            }
        };
        if matches!(product, Product::Words { sets_flags: true, .. }) {
            let like_result = self.with_sign_and_zero_of(result);
            self.a64.recorder.set_sign_and_zero(self.a64.ir, like_result, None);
        }
    }

    /// A word that is negative or zero if a value of any width is.
    fn with_sign_and_zero_of(&mut self, value: Value) -> Value {
        if self.ir.ty(value) == Type::U32 {
            return value;
        }
        let upper = self.shift_right(value, 32, false);
        let upper = self.resize(upper, 32, false);
        let is_nonzero = self.ir.compare_with(Op::INotEqual, value, 0);
        let bit = self.as_bit(is_nonzero);
        self.op(Op::BitwiseOr, upper, bit)
    }

    fn signed_half(&mut self, word: Value, is_top: bool) -> Value {
        let half = self.extract_field(word, if is_top { 16 } else { 0 }, 16, true);
        self.resize(half, 64, true)
    }

    fn product_of_halves(&mut self, [a, b]: [Value; 2], [a_is_top, b_is_top]: [bool; 2]) -> Value {
        let a = self.signed_half(a, a_is_top);
        let b = self.signed_half(b, b_is_top);
        self.op(Op::IMul, a, b)
    }

    fn exact_product(&mut self, product: Product, a: Value, b: Value) -> Value {
        match product {
            Product::Halves(tops) => self.product_of_halves([a, b], tops),
            Product::WordByHalf { is_top } => {
                let a = self.resize(a, 64, true);
                let b = self.signed_half(b, is_top);
                let product = self.op(Op::IMul, a, b);
                self.shift_right(product, 16, true)
            }
            Product::Dual { subtracts, exchanges } => {
                let [low, high] =
                    [false, true].map(|is_top| self.product_of_halves([a, b], [is_top, is_top != exchanges]));
                self.op(if subtracts { Op::ISub } else { Op::IAdd }, low, high)
            }
            _ => {
                let signed = !matches!(product, Product::Words { signed: false, .. });
                let [a, b] = [a, b].map(|factor| self.resize(factor, 64, signed));
                self.op(Op::IMul, a, b)
            }
        }
    }

    fn sum_of_differences(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|word| self.lanes_of_word(word, 8));
        let differences = self.absolute_difference(a, b, false);
        let bytes = self.element(differences, Type::U32, 0);
        let even = self.mask(bytes, 0x00ff_00ff);
        let odd = self.shift_right(bytes, 8, false);
        let odd = self.mask(odd, 0x00ff_00ff);
        let halves = self.op(Op::IAdd, even, odd);
        let low = self.mask(halves, ones(16));
        let high = self.shift_right(halves, 16, false);
        self.op(Op::IAdd, low, high)
    }

    fn accumulate_long(&mut self, mut sum: Value, accumulator: Accumulator, pair: [u32; 2]) -> Value {
        match accumulator {
            Accumulator::AddLong(_) => {
                let addend = self.pair(pair);
                sum = self.op(Op::IAdd, sum, addend);
            }
            Accumulator::AddBoth(_) => {
                for number in pair {
                    let word = self.r(number);
                    let addend = self.resize(word, 64, false);
                    sum = self.op(Op::IAdd, sum, addend);
                }
            }
            _ => {}
        }
        sum
    }

    fn accumulate_word(&mut self, value: Value, product: Product, accumulator: Accumulator) -> Value {
        let is_exact = self.ir.ty(value) == Type::U64;
        let mut sum = value;
        if let Accumulator::Add(ra) | Accumulator::Subtract(ra) = accumulator {
            let word = self.r(ra);
            let mut addend = self.resize(word, if is_exact { 64 } else { 32 }, true);
            if matches!(product, Product::MostSignificant { .. }) {
                addend = self.shift_left(addend, 32);
            }
            sum = self.op(if accumulator == Accumulator::Add(ra) { Op::IAdd } else { Op::ISub }, addend, value);
        }
        if let Product::MostSignificant { rounds } = product {
            let rounded = self.unless_zero(Op::IAdd, sum, u64::from(rounds) << 31);
            let upper = self.shift_right(rounded, 32, false);
            return self.resize(upper, 32, false);
        }
        let result = self.resize(sum, 32, false);
        let may_overflow = accumulator != Accumulator::None || matches!(product, Product::Dual { .. });
        if is_exact && may_overflow {
            let kept = self.resize(result, 64, true);
            self.note_overflow(sum, kept);
        }
        result
    }
}
