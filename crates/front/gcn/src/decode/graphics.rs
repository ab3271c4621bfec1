//! The fields of exports and interpolations.

use super::{Encoding, Instruction};

impl Instruction {
    pub fn export_target(&self) -> u32 {
        self.field(9, 4)
    }

    /// `en` of an export: a bit for each channel.
    pub fn exported_channels(&self) -> u32 {
        self.field(3, 0)
    }

    /// One of the four vector registers of an export.
    pub fn exported_register(&self, index: u32) -> u32 {
        self.field(39 + 8 * index, 32 + 8 * index)
    }

    /// `compr` of an export: each register holds two channels.
    pub fn is_compressed(&self) -> bool {
        self.flag(10)
    }

    /// `vm` of an export: the pixels that are not active are killed.
    pub fn has_valid_mask(&self) -> bool {
        self.encoding == Encoding::Exp && self.flag(12)
    }

    pub fn interpolated_attribute(&self) -> u32 {
        self.field(15, 10)
    }

    pub fn interpolated_channel(&self) -> u32 {
        self.field(9, 8)
    }

    /// The vector register with the barycentric, or for `v_interp_mov_f32` the number of a coefficient.
    pub fn interpolation_source(&self) -> u32 {
        self.field(7, 0)
    }
}
