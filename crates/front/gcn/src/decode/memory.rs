//! The fields of memory instructions.

use super::{Encoding, Instruction, operand};

/// What a scalar load adds to its base.
pub enum ScalarOffset {
    Bytes(u32),
    Register(u32),
}

impl Instruction {
    pub fn scalar_offset(&self) -> ScalarOffset {
        match self.field(7, 0) {
            words if self.flag(8) => ScalarOffset::Bytes(4 * words),
            operand::LITERAL => ScalarOffset::Bytes(self.literal().wrapping_mul(4)),
            register => ScalarOffset::Register(register),
        }
    }

    /// The bytes that a buffer instruction adds to its address.
    pub fn fixed_offset(&self) -> u32 {
        self.field(11, 0)
    }

    /// The same for a data share instruction with one address.
    pub fn share_offset(&self) -> u32 {
        self.field(15, 0)
    }

    /// The same in elements, for one with two addresses.
    pub fn share_offsets(&self) -> [u32; 2] {
        [self.field(7, 0), self.field(15, 8)]
    }

    /// Whether a data share instruction has two offsets, which count elements.
    pub fn has_two_addresses(&self) -> bool {
        self.row().number < 128 && matches!(self.row().number % 64, 14 | 15 | 46 | 47 | 55 | 56)
    }

    /// The first vector register of the address.
    pub fn address_register(&self) -> u32 {
        self.field(39, 32)
    }

    /// The first vector register of what is written. Buffer and image instructions load into it too.
    pub fn data_register(&self) -> u32 {
        self.field(47, 40)
    }

    /// That of the second operand of a data share instruction.
    pub fn second_data_register(&self) -> u32 {
        self.field(55, 48)
    }

    /// The first vector register that a flat or data share instruction loads into.
    pub fn result_register(&self) -> u32 {
        self.field(63, 56)
    }

    /// The scalar operand that a buffer instruction adds to its address.
    pub fn offset_operand(&self) -> u32 {
        self.field(63, 56)
    }

    /// The first scalar register of the pointer or V# of a scalar load.
    pub fn base_register(&self) -> u32 {
        2 * self.field(14, 9)
    }

    /// The first scalar register of the V# or T#.
    pub fn descriptor_register(&self) -> u32 {
        4 * self.field(52, 48)
    }

    /// The first scalar register of the S#.
    pub fn sampler_register(&self) -> u32 {
        4 * self.field(57, 53)
    }

    /// `offen` of a buffer instruction.
    pub fn has_offset(&self) -> bool {
        self.flag(12)
    }

    /// `idxen` of a buffer instruction.
    pub fn has_index(&self) -> bool {
        self.flag(13)
    }

    /// `addr64` of a buffer instruction.
    pub fn is_addr64(&self) -> bool {
        self.flag(15)
    }

    /// The data format and the number format of a typed buffer instruction.
    pub fn typed_format(&self) -> (u32, u32) {
        (self.field(22, 19), self.field(25, 23))
    }

    /// `dmask` of an image instruction.
    pub fn channel_mask(&self) -> u32 {
        self.field(11, 8)
    }

    /// `unorm` of an image instruction.
    pub fn is_unnormalized(&self) -> bool {
        self.flag(12)
    }

    /// `da` of an image instruction.
    pub fn is_arrayed(&self) -> bool {
        self.flag(14)
    }

    /// `r128` of an image instruction: its T# has four words.
    pub fn is_r128(&self) -> bool {
        self.flag(15)
    }

    /// Whether `dmask` has a channel.
    pub fn has_channel(&self, channel: u32) -> bool {
        self.channel_mask() >> channel & 1 == 1
    }

    /// `glc`: a load sees what others wrote, and an atomic returns the old value.
    pub fn is_glc(&self) -> bool {
        match self.encoding {
            Encoding::Mubuf | Encoding::Mtbuf => self.flag(14),
            Encoding::Flat => self.flag(16),
            Encoding::Mimg => self.flag(13),
            _ => false,
        }
    }

    pub fn is_global_data_share(&self) -> bool {
        self.encoding == Encoding::Ds && self.flag(17)
    }

    /// Whether it has the `tfe` or `lwe` modifier, and so writes one more register.
    pub fn reports_status(&self) -> bool {
        match self.encoding {
            Encoding::Mubuf | Encoding::Mtbuf | Encoding::Flat => self.flag(55),
            Encoding::Mimg => self.tests_residency() || self.warns_of_level(),
            _ => false,
        }
    }

    /// `tfe` of an image instruction.
    pub fn tests_residency(&self) -> bool {
        self.flag(16)
    }

    /// `lwe` of an image instruction.
    pub fn warns_of_level(&self) -> bool {
        self.flag(17)
    }

    /// Whether it is a buffer instruction with the `lds` modifier.
    pub fn loads_into_data_share(&self) -> bool {
        self.encoding == Encoding::Mubuf && self.flag(16) && self.row().result > 0
    }
}
