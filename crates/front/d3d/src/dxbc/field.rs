//! The fields of an opcode token. Most have their meaning only in the instructions that they are named after.

/// A run of bits.
#[derive(Clone, Copy)]
pub(super) struct Field {
    first: u32,
    count: u32,
}

impl Field {
    pub(super) fn of(self, token: u32) -> u32 {
        token >> self.first & ((1 << self.count) - 1)
    }
}

const fn bits(first: u32, count: u32) -> Field {
    Field { first, count }
}

const fn bit(position: u32) -> Field {
    bits(position, 1)
}

pub(super) const OPCODE: Field = bits(0, 11);
/// In words, with the token itself.
pub(super) const LENGTH: Field = bits(24, 7);
pub(super) const CUSTOM_DATA_CLASS: Field = bits(11, 21);

// Instructions
pub(super) const SATURATES: Field = bit(13);
pub(super) const TESTS_NON_ZERO: Field = bit(18);
pub(super) const PRECISE_MASK: Field = bits(19, 4);
/// How `resinfo` gives its results.
pub(super) const RESULT_FORM: Field = bits(11, 2);
pub(super) const COUNTS_AS_INTEGER: Field = bit(11);

pub(super) const SYNC_FLAGS: Field = bits(11, 4);
pub(super) const WAITS_FOR_GROUP: Field = bit(11);
pub(super) const FENCES_SHARED_MEMORY: Field = bit(12);
pub(super) const FENCES_VIEWS_FOR_GROUP: Field = bit(13);
pub(super) const FENCES_VIEWS_FOR_DEVICE: Field = bit(14);

// Declarations of the stage
pub(super) const GLOBAL_FLAGS: Field = bits(11, 13);
pub(super) const ALLOWS_REFACTORING: Field = bit(11);
pub(super) const EARLY_DEPTH_TEST: Field = bit(13);

pub(super) const INTERPOLATION: Field = bits(11, 4);
pub(super) const INPUT_PRIMITIVE: Field = bits(11, 6);
pub(super) const TOPOLOGY: Field = bits(11, 7);
pub(super) const CONTROL_POINTS: Field = bits(11, 6);
pub(super) const DOMAIN: Field = bits(11, 2);
pub(super) const PARTITIONING: Field = bits(11, 3);
pub(super) const OUTPUT_PRIMITIVE: Field = bits(11, 3);

// Declarations of resources
pub(super) const DIMENSION: Field = bits(11, 5);
pub(super) const SAMPLER_MODE: Field = bits(11, 4);
pub(super) const IS_INDEXED_DYNAMICALLY: Field = bit(11);

pub(super) const UAV_FLAGS: Field = bits(16, 8);
pub(super) const IS_COHERENT: Field = bit(16);
pub(super) const IS_RASTERIZER_ORDERED: Field = bit(17);
