//! The fields of a T# and of an S#, under the names of AMD's manual.

/// The bits from the first number down to the second, counted across the words of a descriptor. They lie in one word.
#[derive(Clone, Copy)]
pub struct Field(u32, u32);

impl Field {
    /// What a short descriptor lacks is zero.
    pub fn of(self, words: &[u32]) -> u32 {
        let Self(high, low) = self;
        let word = words.get(low as usize / 32).copied().unwrap_or(0);
        word >> (low % 32) & u32::MAX >> (31 - (high - low))
    }
}

// Of a T#. The sizes are one less than the real ones.
pub const BASE_ADDRESS: [Field; 2] = [Field(31, 0), Field(37, 32)];
pub const DATA_FORMAT: Field = Field(57, 52);
pub const NUM_FORMAT: Field = Field(61, 58);
pub const WIDTH: Field = Field(77, 64);
pub const HEIGHT: Field = Field(91, 78);
pub const DST_SEL: [Field; 4] = [Field(98, 96), Field(101, 99), Field(104, 102), Field(107, 105)];
pub const BASE_LEVEL: Field = Field(111, 108);
pub const LAST_LEVEL: Field = Field(115, 112);
pub const TILING_INDEX: Field = Field(120, 116);
pub const TYPE: Field = Field(127, 124);
pub const DEPTH: Field = Field(140, 128);
pub const BASE_ARRAY: Field = Field(172, 160);
pub const LAST_ARRAY: Field = Field(185, 173);

// Of an S#.
pub const CLAMP: [Field; 3] = [Field(2, 0), Field(5, 3), Field(8, 6)];
pub const DEPTH_COMPARE_FUNC: Field = Field(14, 12);
pub const XY_MAG_FILTER: Field = Field(85, 84);
pub const MIP_FILTER: Field = Field(91, 90);
pub const BORDER_COLOR_TYPE: Field = Field(127, 126);
