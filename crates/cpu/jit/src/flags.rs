//! The four condition flags in their stored form: a recipe and two operands. The flags are worked out only on demand.
//!
//! A recipe below 16 is the flags themselves. Any other names an [`Operation`] and the width of its operands, and
//! may hold the second operand too. The carry of a subtraction is set when nothing is borrowed.
//!
//! An instruction that sets only some flags leaves the rest of that as it is. It marks the recipe to say that N and Z
//! are those of a *later result* of 32 bits, and maybe that the recipe holds C itself.

use std::cmp::Ordering;

use crate::bits::{ones, sign_extend};

/// Negative.
pub const N: u64 = 8;
/// Zero.
pub const Z: u64 = 4;
/// Carry.
pub const C: u64 = 2;
/// Overflow.
pub const V: u64 = 1;

/// Set in a recipe that holds the second operand, as a signed number from [`OPERAND_POSITION`] up.
pub(crate) const HOLDS_OPERAND: u64 = 0x80;
pub(crate) const HAS_LATER_RESULT: u64 = 0x100;
pub(crate) const HOLDS_CARRY: u64 = 0x200;
pub(crate) const CARRY_POSITION: u32 = 10;
pub(crate) const OPERAND_POSITION: u32 = 11;

/// An operation that sets the flags. Its recipe is its number plus the width of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The first operand minus the second.
    Subtract,
    /// The sum.
    Add,
    /// N and Z of the first operand. C and V are clear.
    Logical,
    /// Less is N, equal is Z and C, greater is C, and unordered is C and V.
    CompareFloats,
}

impl Operation {
    const ALL: [Self; 4] = [Self::Subtract, Self::Add, Self::Logical, Self::CompareFloats];

    /// Its recipe, for operands of a width.
    pub fn recipe(self, bits: u32) -> u64 {
        self as u64 + u64::from(bits)
    }

    /// The recipe that holds the second operand, if that leaves it small enough for the host to store at once.
    pub(crate) fn recipe_with(self, bits: u32, operand: u64) -> Option<u64> {
        let operand = i32::try_from(sign_extend(operand, bits)).ok()?;
        let shifted = operand.checked_mul(1 << OPERAND_POSITION)?;
        Some(i64::from(shifted) as u64 | HOLDS_OPERAND | self.recipe(bits))
    }
}

/// The four flags that a stored form stands for.
pub fn evaluate([recipe, first, second, later_result]: [u64; 4]) -> u64 {
    let mut flags = of_operation(recipe, first, second);
    if recipe & HAS_LATER_RESULT != 0 {
        flags = flags & (C | V) | of_sum(later_result & ones(32), 0, 0, 32);
    }
    if recipe & HOLDS_CARRY != 0 {
        flags = flags & !C | ((recipe >> CARRY_POSITION & 1) * C);
    }
    flags
}

fn of_operation(recipe: u64, first: u64, second: u64) -> u64 {
    let bits = recipe as u32 & (32 | 64);
    if bits == 0 {
        return recipe & (N | Z | C | V);
    }
    let second = if recipe & HOLDS_OPERAND != 0 { (recipe as i64 >> OPERAND_POSITION) as u64 } else { second };
    let a = first & ones(bits);
    let b = second & ones(bits);
    match Operation::ALL[recipe as usize & 3] {
        Operation::Subtract => of_sum(a, !b & ones(bits), 1, bits),
        Operation::Add => of_sum(a, b, 0, bits),
        Operation::Logical => of_sum(a, 0, 0, bits),
        Operation::CompareFloats => of_floats(a, b, bits),
    }
}

fn of_sum(a: u64, b: u64, carry: u8, bits: u32) -> u64 {
    let unsigned = u128::from(a) + u128::from(b) + u128::from(carry);
    let signed = i128::from(sign_extend(a, bits)) + i128::from(sign_extend(b, bits)) + i128::from(carry);
    let result = sign_extend(unsigned as u64, bits);
    let flag = |flag, is_set| if is_set { flag } else { 0 };
    flag(N, result < 0) | flag(Z, result == 0) | flag(C, unsigned >> bits != 0) | flag(V, signed != result.into())
}

/// It compares bits, so that it raises nothing on the host.
fn of_floats(a: u64, b: u64, bits: u32) -> u64 {
    let infinity = if bits == 32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() };
    let magnitude = |number: u64| number & ones(bits - 1);
    if magnitude(a).max(magnitude(b)) > infinity {
        return C | V;
    }
    let key = |number: u64| if number == magnitude(number) { number as i64 } else { -(magnitude(number) as i64) };
    match key(a).cmp(&key(b)) {
        Ordering::Less => N,
        Ordering::Equal => Z | C,
        Ordering::Greater => C,
    }
}

/// What can be asked of the flags. The other conditions are the opposites of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Z.
    Eq,
    /// C.
    Cs,
    /// N.
    Mi,
    /// V.
    Vs,
    /// C and not Z.
    Hi,
    /// N equals V.
    Ge,
    /// N equals V, and not Z.
    Gt,
}

impl Test {
    /// All, in the order of their numbers.
    pub const ALL: [Test; 7] = [Test::Eq, Test::Cs, Test::Mi, Test::Vs, Test::Hi, Test::Ge, Test::Gt];

    /// Whether it passes for four flags.
    pub fn passes(self, flags: u64) -> bool {
        let [n, z, c, v] = [N, Z, C, V].map(|flag| flags & flag != 0);
        match self {
            Test::Eq => z,
            Test::Cs => c,
            Test::Mi => n,
            Test::Vs => v,
            Test::Hi => c && !z,
            Test::Ge => n == v,
            Test::Gt => n == v && !z,
        }
    }
}
