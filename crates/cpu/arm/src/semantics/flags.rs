//! NZCV in its stored form: a recipe and two operands, from which the flags are worked out only if somebody asks.
//!
//! A recipe below 16 is the four flags themselves.

use super::soft_float::Format;
use super::{ones, sign_extend};

pub const N: u64 = 8;
pub const Z: u64 = 4;
pub const C: u64 = 2;
pub const V: u64 = 1;

/// Where the flags lie in the NZCV register.
pub const POSITION: u32 = 28;

/// An operation that sets the flags. Its recipe is its number plus the width of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Subtract,
    Add,
    /// Ignores its second operand.
    Logical,
    CompareFloats,
}

impl Operation {
    pub fn recipe(self, bits: u32) -> u64 {
        self as u64 + u64::from(bits)
    }
}

/// The four flags.
pub fn evaluate([recipe, a, b]: [u64; 3]) -> u64 {
    let bits = recipe as u32 & (32 | 64);
    let a = a & ones(bits);
    let b = b & ones(bits);
    match recipe {
        _ if bits == 0 => recipe,
        _ if recipe == Operation::Subtract.recipe(bits) => of_sum(a, !b & ones(bits), 1, bits),
        _ if recipe == Operation::Add.recipe(bits) => of_sum(a, b, 0, bits),
        _ if recipe == Operation::Logical.recipe(bits) => of_sum(a, 0, 0, bits),
        _ => match Format::of(bits).order(a, b) {
            Some(std::cmp::Ordering::Less) => N,
            Some(std::cmp::Ordering::Equal) => Z | C,
            Some(std::cmp::Ordering::Greater) => C,
            None => C | V,
        },
    }
}

fn of_sum(a: u64, b: u64, carry: u8, bits: u32) -> u64 {
    let unsigned = u128::from(a) + u128::from(b) + u128::from(carry);
    let signed = i128::from(sign_extend(a, bits)) + i128::from(sign_extend(b, bits)) + i128::from(carry);
    let result = sign_extend(unsigned as u64, bits);
    let flag = |flag, is_set| if is_set { flag } else { 0 };
    flag(N, result < 0) | flag(Z, result == 0) | flag(C, unsigned >> bits != 0) | flag(V, signed != result.into())
}

/// The conditions with an even code. The next code is the opposite, except that `AL` has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Eq,
    Cs,
    Mi,
    Vs,
    Hi,
    Ge,
    Gt,
}

impl Test {
    pub const ALL: [Test; 7] = [Test::Eq, Test::Cs, Test::Mi, Test::Vs, Test::Hi, Test::Ge, Test::Gt];

    /// What a condition code tests, unless it always holds.
    pub fn of(code: u32) -> Option<Test> {
        Self::ALL.get(code as usize / 2).copied()
    }

    pub fn code(self) -> u32 {
        self as u32 * 2
    }
}

/// Whether a condition code holds for four flags.
pub fn holds(code: u32, flags: u64) -> bool {
    let [n, z, c, v] = [N, Z, C, V].map(|flag| flags & flag != 0);
    let passes = match Test::of(code) {
        Some(Test::Eq) => z,
        Some(Test::Cs) => c,
        Some(Test::Mi) => n,
        Some(Test::Vs) => v,
        Some(Test::Hi) => c && !z,
        Some(Test::Ge) => n == v,
        Some(Test::Gt) => n == v && !z,
        None => return true,
    };
    passes != (code & 1 != 0)
}
