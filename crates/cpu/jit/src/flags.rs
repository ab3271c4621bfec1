//! The four condition flags in their stored form: a recipe and two operands. The flags are worked out only on demand.
//!
//! A recipe below 16 is the flags themselves. Any other names an [`Operation`] and the width of its operands, and
//! may hold the second operand too. The carry of a subtraction is set when nothing is borrowed.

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
pub(crate) const OPERAND_POSITION: u32 = 8;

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

    pub(crate) fn recipe(self, bits: u32) -> u64 {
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
pub fn evaluate([recipe, first, second]: [u64; 3]) -> u64 {
    let bits = recipe as u32 & (32 | 64);
    if bits == 0 {
        return recipe;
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

fn of_floats(a: u64, b: u64, bits: u32) -> u64 {
    let order = if bits == 32 {
        f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32))
    } else {
        f64::from_bits(a).partial_cmp(&f64::from_bits(b))
    };
    match order {
        Some(Ordering::Less) => N,
        Some(Ordering::Equal) => Z | C,
        Some(Ordering::Greater) => C,
        None => C | V,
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
