//! Instruction words. `disarm64` tells the class and the mnemonic; fields have the names of the Arm manual.
//!
//! The decoder does not refuse reserved field values, so the lifter does.

use disarm64::InsnOpcode;
pub use disarm64_defn::InsnClass as Class;
use disarm64_defn::InsnFeatureSet as Feature;
use relume_jit::bits::{from_lanes, ones};

pub const INSTRUCTION_BYTES: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub address: u64,
    pub word: u32,
    pub class: Class,
    pub mnemonic: &'static str,
}

impl Instruction {
    /// The instruction, if a Cortex-A57 has one with this pattern.
    pub fn decode(address: u64, word: u32) -> Option<Self> {
        let definition = disarm64::decoder::decode(word)?.definition();
        let is_in_core = matches!(
            definition.feature_set,
            Feature::V8 | Feature::FP | Feature::SIMD | Feature::CRC | Feature::AES | Feature::SHA2
        );
        // The decoder takes every conversion with a fixed point for one of halves.
        let is_fixed_conversion = definition.feature_set == Feature::SIMD_F16
            && matches!(definition.class, Class::ASIMDSHF | Class::ASISDSHF);
        // Later extensions give names to some hints and barriers, which run as such on a core without them.
        let is_system = word >> 22 == 0b11_0101_0100;
        if !(is_in_core || is_fixed_conversion || is_system) {
            return None;
        }
        let class = if is_system { Class::IC_SYSTEM } else { definition.class };
        Some(Self { address, word, class, mnemonic: definition.mnemonic })
    }

    /// The bits from `high` down to `low`.
    pub fn field(self, high: u32, low: u32) -> u32 {
        self.word >> low & (u32::MAX >> (31 - (high - low)))
    }

    pub fn signed_field(self, high: u32, low: u32) -> i64 {
        ((self.word << (31 - high)) as i32 >> (31 - high + low)).into()
    }

    pub fn bit(self, position: u32) -> bool {
        self.word >> position & 1 != 0
    }

    /// Also `Rt`.
    pub fn rd(self) -> u32 {
        self.field(4, 0)
    }

    pub fn rn(self) -> u32 {
        self.field(9, 5)
    }

    /// Also `Rt2`.
    pub fn ra(self) -> u32 {
        self.field(14, 10)
    }

    /// Also `Rs`.
    pub fn rm(self) -> u32 {
        self.field(20, 16)
    }

    /// The width that `sf` chooses.
    pub fn width(self) -> u32 {
        if self.bit(31) { 64 } else { 32 }
    }

    pub fn q(self) -> bool {
        self.bit(30)
    }

    /// `U` of the SIMD classes: the unsigned form.
    pub fn u(self) -> bool {
        self.bit(29)
    }

    /// The lane width that `size` chooses in the SIMD classes.
    pub fn lane_bits(self) -> u32 {
        8 << self.field(23, 22)
    }

    /// Whether an instruction of the SIMD classes works on one element.
    pub fn is_scalar(self) -> bool {
        self.bit(28)
    }

    /// The mnemonic without the `2` of the forms that work on the upper half.
    pub fn stem(self) -> &'static str {
        self.mnemonic.strip_suffix('2').unwrap_or(self.mnemonic)
    }

    /// The address at the signed number of instructions in a field.
    pub fn relative(self, high: u32, low: u32) -> u64 {
        self.address.wrapping_add_signed(self.signed_field(high, low) * INSTRUCTION_BYTES as i64)
    }
}

/// The manual's `VFPExpandImm`.
pub fn expand_immediate(imm8: u32, bits: u32) -> u64 {
    let imm8 = u64::from(imm8);
    let repeated = if bits == 64 { 8 } else { 5 };
    let exponent = if imm8 & 0x40 != 0 { ones(repeated) } else { 1 << repeated };
    let sign = imm8 >> 7;
    let leading_bits = (sign << (repeated + 1) | exponent) << 6 | imm8 & 0x3f;
    leading_bits << (bits - repeated - 8)
}

/// The manual's `AdvSIMDExpandImm`, as a lane and its width.
pub fn modified_immediate(imm8: u32, cmode: u32, op: bool) -> (u64, u32) {
    let byte = u64::from(imm8);
    match (cmode, op) {
        (0..8, _) => (byte << (8 * (cmode >> 1)), 32),
        (8..12, _) => (byte << (8 * (cmode >> 1 & 1)), 16),
        (12, _) => (byte << 8 | ones(8), 32),
        (13, _) => (byte << 16 | ones(16), 32),
        (14, false) => (byte, 8),
        (14, true) => (from_lanes(8, 8, |bit| (byte >> bit & 1) * ones(8)) as u64, 64),
        (_, false) => (expand_immediate(imm8, 32), 32),
        (_, true) => (expand_immediate(imm8, 64), 64),
    }
}
