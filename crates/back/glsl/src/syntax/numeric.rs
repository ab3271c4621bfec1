//! GLSL's scalar and vector types.

use super::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Bool,
    Int,
    Uint,
    Float,
}

impl Family {
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Uint)
    }
}

/// A scalar, or a vector of up to four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numeric {
    pub family: Family,
    pub bits: u8,
    pub lanes: u8,
}

impl Numeric {
    pub const BOOL: Self = Self { family: Family::Bool, bits: 1, lanes: 1 };
    pub const INT: Self = Self { family: Family::Int, bits: 32, lanes: 1 };
    pub const UINT: Self = Self { family: Family::Uint, bits: 32, lanes: 1 };
    pub const UINT64: Self = Self { family: Family::Uint, bits: 64, lanes: 1 };
    pub const FLOAT: Self = Self { family: Family::Float, bits: 32, lanes: 1 };

    pub fn with_family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    pub fn with_bits(self, bits: u8) -> Self {
        Self { bits, ..self }
    }

    pub fn with_lanes(self, lanes: u8) -> Self {
        Self { lanes, ..self }
    }

    pub fn scalar(self) -> Self {
        self.with_lanes(1)
    }

    pub fn is_integer(self) -> bool {
        self.family.is_integer()
    }

    /// Whether some bits are a NaN that a conversion would change, by setting the top bit of its fraction.
    pub fn is_signalling_nan(self, bits: u64) -> bool {
        let (is_nan, quiet_bit) = match (self.family, self.bits) {
            (Family::Float, 16) => (half::f16::from_bits(bits as u16).is_nan(), 9),
            (Family::Float, 32) => (f32::from_bits(bits as u32).is_nan(), 22),
            (Family::Float, _) => (f64::from_bits(bits).is_nan(), 51),
            _ => return false,
        };
        is_nan && bits >> quiet_bit & 1 == 0
    }

    /// What the names of its vectors and matrices start with.
    pub fn prefix(self) -> &'static str {
        self.spellings().1
    }

    /// The name of a component, and its [`prefix`](Self::prefix).
    fn spellings(self) -> (&'static str, &'static str) {
        match (self.family, self.bits) {
            (Family::Bool, _) => ("bool", "b"),
            (Family::Int, 8) => ("int8_t", "i8"),
            (Family::Int, 16) => ("int16_t", "i16"),
            (Family::Int, 64) => ("int64_t", "i64"),
            (Family::Int, _) => ("int", "i"),
            (Family::Uint, 8) => ("uint8_t", "u8"),
            (Family::Uint, 16) => ("uint16_t", "u16"),
            (Family::Uint, 64) => ("uint64_t", "u64"),
            (Family::Uint, _) => ("uint", "u"),
            (Family::Float, 16) => ("float16_t", "f16"),
            (Family::Float, 64) => ("double", "d"),
            (Family::Float, _) => ("float", ""),
        }
    }

    pub fn name(self) -> Name {
        let (scalar, prefix) = self.spellings();
        let vector = match self.lanes {
            2 => "vec2",
            3 => "vec3",
            4 => "vec4",
            _ => return Name::new_static(scalar),
        };
        Name::from_iter([prefix, vector])
    }
}
