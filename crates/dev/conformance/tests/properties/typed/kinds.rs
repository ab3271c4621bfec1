//! The types of the programs, and numbers that are worth trying.

use std::fmt::{self, Display};

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// A scalar or a vector. It prints as its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub family: Family,
    pub bits: u32,
    pub lanes: u32,
}

impl Kind {
    pub const BOOL: Self = Self { family: Family::Bool, bits: 1, lanes: 1 };
    pub const WORD: Self = Self { family: Family::Unsigned, bits: 32, lanes: 1 };

    pub fn scalars() -> Vec<Self> {
        let mut scalars = vec![Self::BOOL];
        for bits in [8, 16, 32, 64] {
            scalars.extend([Family::Signed, Family::Unsigned].map(|family| Self { family, bits, lanes: 1 }));
        }
        scalars.extend([16, 32, 64].map(|bits| Self { family: Family::Float, bits, lanes: 1 }));
        scalars
    }

    pub fn random(rng: &mut Rng) -> Self {
        let lanes = if rng.bool() { 1 } else { rng.u32(2..=4) };
        rng.choice(Self::scalars()).unwrap().with_lanes(lanes)
    }

    pub fn random_integer(rng: &mut Rng, lanes: u32) -> Self {
        Self { bits: 8 << rng.u32(..4), lanes, ..Self::WORD }.with_random_sign(rng)
    }

    pub fn random_float(rng: &mut Rng, lanes: u32) -> Self {
        Self { family: Family::Float, bits: 16 << rng.u32(..3), lanes }
    }

    pub fn with_random_sign(self, rng: &mut Rng) -> Self {
        self.with_family(if rng.bool() { Family::Signed } else { Family::Unsigned })
    }

    pub fn with_family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn scalar(self) -> Self {
        self.with_lanes(1)
    }

    pub fn declaration(self) -> String {
        let definition = match self.family {
            _ if self.lanes > 1 => format!("OpTypeVector {} {}", self.scalar(), self.lanes),
            Family::Bool => "OpTypeBool".to_owned(),
            Family::Signed => format!("OpTypeInt {} 1", self.bits),
            Family::Unsigned => format!("OpTypeInt {} 0", self.bits),
            Family::Float => format!("OpTypeFloat {}", self.bits),
        };
        format!("{self} = {definition}\n")
    }

    /// The operand of `OpConstant` for some bits, as the raw words that spirv-as takes.
    pub fn literal(self, bits: u64) -> String {
        let unused = 64 - self.bits;
        let extended = if self.family == Family::Signed { ((bits << unused) as i64 >> unused) as u64 } else { bits };
        match self.bits {
            64 => format!("!{} !{}", extended as u32, extended >> 32),
            _ => format!("!{}", extended as u32),
        }
    }

    /// The bits of the nearest float of this width.
    pub fn float_bits(self, number: f64) -> u64 {
        relume_ir::eval::float_to_bits(number, self.bits as u8)
    }

    /// An infinity, a NaN of either sort, a subnormal number or a negative zero, of this width.
    pub fn special_float(self, rng: &mut Rng) -> u64 {
        let infinity = self.float_bits(f64::INFINITY);
        let fraction = rng.u64(1..1 << infinity.trailing_zeros());
        let sign = u64::from(rng.bool()) << (self.bits - 1);
        sign | rng.choice([infinity, infinity | fraction, infinity | 1, fraction, 1, 0]).unwrap()
    }
}

impl Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "%{:?}{}x{}", self.family, self.bits, self.lanes)
    }
}

/// An integer that is often small, or at an end of its range.
pub fn interesting_bits(rng: &mut Rng, bits: u32) -> u64 {
    let mask = u64::MAX >> (64 - bits);
    let choices =
        [0, 1, 2, 7, mask, mask / 2, mask / 2 + 1, 1 << rng.u32(..bits), rng.u64(..), rng.u64(..), rng.u64(..)];
    rng.choice(choices).unwrap() & mask
}
