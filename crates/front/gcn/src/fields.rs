//! The fields of the descriptors: the V# of a buffer, the T# of an image and the S# of a sampler.

use relume_ir::{Builder, Value};

use crate::decode::Instruction;

/// Some bits of one word of a descriptor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Field {
    pub word: usize,
    pub mask: u32,
}

impl Field {
    const fn new(word: usize, first_bit: u32, width: u32) -> Self {
        Self { word, mask: ((1 << width) - 1) << first_bit }
    }

    /// Two fields of one word, to be read from the guest together.
    const fn and(self, other: Self) -> Self {
        Self { mask: self.mask | other.mask, ..self }
    }

    pub const fn first_bit(self) -> u32 {
        self.mask.trailing_zeros()
    }

    /// Its value, given its word.
    pub const fn get(self, word: u32) -> u32 {
        (word & self.mask) >> self.first_bit()
    }

    /// The same while the shader runs.
    pub fn extract(self, builder: &mut Builder, word: Value) -> Value {
        builder.bit_field(word, self.first_bit(), self.mask.count_ones(), false)
    }

    /// Its value while the shader runs, given all the words.
    pub fn of(self, builder: &mut Builder, words: &[Value]) -> Value {
        self.extract(builder, words[self.word])
    }
}

/// The selects x, y, z, w, which change nothing.
pub const PLAIN_SELECTS: u32 = 0o7654;

pub mod buffer {
    use super::Field;

    /// The top of an address of 48 bits. A pointer has it in the same place.
    pub const HIGH_ADDRESS: Field = Field::new(1, 0, 16);
    pub const STRIDE: Field = Field::new(1, 16, 14);
    pub const SWIZZLED: Field = Field::new(1, 31, 1);
    pub const LAYOUT: Field = STRIDE.and(SWIZZLED);

    pub const SELECTS: Field = Field::new(3, 0, 12);
    pub const NUMBER_FORMAT: Field = Field::new(3, 12, 3);
    pub const DATA_FORMAT: Field = Field::new(3, 15, 4);
    pub const FORMAT: Field = SELECTS.and(NUMBER_FORMAT).and(DATA_FORMAT);

    /// In a swizzled buffer, `8 << INDEX_STRIDE` records take turns in elements of `2 << ELEMENT_SIZE` bytes.
    pub const ELEMENT_SIZE: Field = Field::new(3, 19, 2);
    pub const INDEX_STRIDE: Field = Field::new(3, 21, 2);
    pub const SWIZZLE_SIZES: Field = ELEMENT_SIZE.and(INDEX_STRIDE);
    /// Whether the number of the lane is added to the index.
    pub const ADDS_LANE: Field = Field::new(3, 23, 1);
}

pub mod image {
    use super::Field;

    pub const DATA_FORMAT: Field = Field::new(1, 20, 6);
    pub const NUMBER_FORMAT: Field = Field::new(1, 26, 4);
    /// Three bits for each channel of the result. 4 to 6 choose a colour, and 7 alpha.
    pub const SELECTS: Field = Field::new(3, 0, 12);
    pub const FIRST_LEVEL: Field = Field::new(3, 12, 4);
    pub const LAST_LEVEL: Field = Field::new(3, 16, 4);
    pub const TYPE: Field = Field::new(3, 28, 4);
    pub const DEPTH: Field = Field::new(4, 0, 13);
    pub const FIRST_LAYER: Field = Field::new(5, 0, 13);
    pub const LAST_LAYER: Field = Field::new(5, 13, 13);
    pub const WARNING_LEVEL: Field = Field::new(6, 0, 12);
}

pub mod sampler {
    use super::Field;

    /// Whether coordinates count texels.
    pub const UNNORMALIZED: Field = Field::new(0, 15, 1);
    pub const FORCE_DEGAMMA: Field = Field::new(0, 20, 1);
    pub const LEAST_LEVEL: Field = Field::new(1, 0, 12);
    pub const GREATEST_LEVEL: Field = Field::new(1, 12, 12);
    pub const LEVEL_BIAS: Field = Field::new(2, 0, 14);
    /// The filters that magnify and minify.
    pub const TEXEL_FILTERS: Field = Field::new(2, 20, 4);
    pub const ANISOTROPIC: Field = Field::new(2, 23, 1);
    pub const LEVEL_FILTER: Field = Field::new(2, 26, 2);

    /// The least [`LEVEL_FILTER`] that blends two levels.
    pub const LINEAR_LEVELS: u32 = 2;
}

/// The format of a buffer, as the hardware numbers it.
#[derive(Clone, Copy)]
pub struct BufferFormat {
    pub data: u32,
    pub number: u32,
    pub selects: u32,
}

impl BufferFormat {
    /// That in the last word of a V#.
    pub fn of_descriptor(word: u32) -> Self {
        use buffer::*;
        Self { data: DATA_FORMAT.get(word), number: NUMBER_FORMAT.get(word), selects: SELECTS.get(word) }
    }

    /// That of a typed buffer instruction, which overrides its V#.
    pub fn of_instruction(inst: &Instruction) -> Self {
        let (data, number) = inst.typed_format();
        Self { data, number, selects: PLAIN_SELECTS }
    }
}
