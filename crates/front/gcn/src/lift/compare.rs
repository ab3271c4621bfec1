//! Vector comparisons. The number of the opcode holds the type, the test and whether EXEC is written.

use relume_ir::{Builder, Op, Result, Type, Value};

use super::Lifter;
use crate::decode::operand;
use crate::words::Words;

const FIRST_INTEGER: u32 = 128;
const FIRST_UNSIGNED: u32 = 192;
/// The numbers of some integer tests.
const CLASS: u32 = 8;
const EQUAL: u32 = 2;
const NOT_EQUAL: u32 = 5;

/// The tests 1 to 6. Float tests 9 to 14 are the negations of 6 to 1.
#[rustfmt::skip]
const TESTS: [[Op; 3]; 6] = [
    [Op::FOrdLessThan, Op::SLessThan, Op::ULessThan],
    [Op::FOrdEqual, Op::IEqual, Op::IEqual],
    [Op::FOrdLessThanEqual, Op::SLessThanEqual, Op::ULessThanEqual],
    [Op::FOrdGreaterThan, Op::SGreaterThan, Op::UGreaterThan],
    [Op::FOrdNotEqual, Op::INotEqual, Op::INotEqual],
    [Op::FOrdGreaterThanEqual, Op::SGreaterThanEqual, Op::UGreaterThanEqual],
];

impl Lifter<'_> {
    pub(super) fn vector_compare(&mut self) -> Result<()> {
        let number = self.inst.row().number;
        let truth = match (number, number % 16) {
            _ if self.inst.row().has_halves => self.half_test(number % 8)?,
            (..FIRST_INTEGER, test @ 0..8) => self.float_test(test)?,
            (..FIRST_INTEGER, test) => {
                let opposite = self.float_test(15 - test)?;
                self.builder.not(opposite)
            }
            (_, CLASS) => {
                let x = self.float(0)?;
                let classes = self.word(1)?;
                is_in_class(&mut self.builder, x, classes)
            }
            (_, test @ (EQUAL | NOT_EQUAL)) if let Some(is_equal) = self.compare_with_first_lane()? => {
                if test == EQUAL { is_equal } else { self.builder.not(is_equal) }
            }
            (_, test @ 1..=6) => {
                let x = self.integer(0)?;
                let y = self.integer(1)?;
                let [_, signed, unsigned] = TESTS[test as usize - 1];
                self.builder.compare(if number < FIRST_UNSIGNED { signed } else { unsigned }, x, y)
            }
            (_, test) => self.builder.bool(test != 0),
        };
        let mask = self.set_lanes(self.inst.destination(), truth)?;
        if self.inst.compares_into_exec() { self.set_mask(operand::EXEC, mask) } else { Ok(()) }
    }

    /// Integers of 16 bits are extended by their type, so signed tests serve both kinds.
    fn half_test(&mut self, test: u32) -> Result<Value> {
        if self.inst.row().name.ends_with("f16") {
            return self.float_test(test);
        }
        let [x, y] = self.compared_halves()?;
        Ok(self.builder.compare(TESTS[test as usize - 1][1], x, y))
    }

    fn float_test(&mut self, test: u32) -> Result<Value> {
        let [x, y] = if self.inst.row().has_halves { self.compared_halves()? } else { self.floats()? };
        Ok(match test {
            0 => self.builder.bool(false),
            7 => {
                let [first, second] = [x, y].map(|number| self.builder.emit(Op::IsNan, Type::BOOL, &[number]));
                let is_unordered = self.builder.either(first, second);
                self.builder.not(is_unordered)
            }
            _ => self.builder.compare(TESTS[test as usize - 1][0], x, y),
        })
    }
}

/// The classes are the bits 0 to 9: signalling and quiet NaN, and then the numbers from minus to plus infinity.
fn is_in_class(builder: &mut Builder, number: Value, classes: Value) -> Value {
    // The high word of a double, with one more bit for the whole of its low word, orders as the double does.
    let (word, smallest_normal, infinity) = if builder.ty(number) == Type::F64 {
        let [low, high] = builder.halves(number);
        let sticky = builder.binary(Op::UMin, low, 1);
        (builder.or(high, sticky), 0x0010_0000, 0x7ff0_0000)
    } else {
        (builder.bitcast(Type::U32, number), 0x0080_0000, 0x7f80_0000)
    };
    let magnitude = builder.and(word, 0x7fff_ffff);
    // The rank is 0 for zero, 1 for a denormal, 2 for a normal number and 3 for infinity.
    let mut rank = builder.u32(0);
    for (next, bound) in (1u32..).zip([1u32, smallest_normal, infinity]) {
        let is_reached = builder.compare(Op::UGreaterThanEqual, magnitude, bound);
        rank = builder.choose(is_reached, next, rank);
    }
    let is_negative = builder.compare(Op::SLessThan, word, 0);
    let negative = builder.binary(Op::ISub, 5, rank);
    let positive = builder.add(rank, 6);
    let is_quiet = builder.compare(Op::UGreaterThanEqual, magnitude, infinity + smallest_normal / 2);
    let of_nan = builder.choose(is_quiet, 1, 0);
    let of_number = builder.choose(is_negative, negative, positive);
    let is_nan = builder.compare(Op::UGreaterThan, magnitude, infinity);
    let class = builder.choose(is_nan, of_nan, of_number);
    let bit = builder.bit_field(classes, class, 1, false);
    builder.compare(Op::INotEqual, bit, 0)
}
