//! The program header that precedes the code of every stage but compute, and the addresses of the attributes.

use relume_ir::{Error, Result};

use crate::api::Stage;

/// Byte addresses in the space of a vertex or fragment.
pub mod attribute {
    pub const PRIMITIVE_ID: u32 = 0x60;
    pub const LAYER: u32 = 0x64;
    pub const VIEWPORT_INDEX: u32 = 0x68;
    pub const POINT_SIZE: u32 = 0x6c;
    pub const POSITION: u32 = 0x70;
    pub const POSITION_W: u32 = 0x7c;
    pub const GENERIC: u32 = 0x80;
    pub const GENERIC_END: u32 = 0x280;
    pub const CLIP_DISTANCE: u32 = 0x2c0;
    pub const POINT_COORD: u32 = 0x2e0;
    pub const FOG: u32 = 0x2e8;
    pub const TESS_COORD: u32 = 0x2f0;
    pub const INSTANCE_ID: u32 = 0x2f8;
    pub const VERTEX_ID: u32 = 0x2fc;
    pub const FRONT_FACING: u32 = 0x3fc;
    /// The rest are in the space of a patch.
    pub const INNER_LEVELS: u32 = 0x10;
    pub const INNER_LEVELS_END: u32 = 0x18;
    pub const PATCH_GENERIC: u32 = 0x20;
    pub const PATCH_END: u32 = 0x200;
}

/// How a fragment input varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Constant,
    Perspective,
    ScreenLinear,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Header([u32; Header::BYTES / 4]);

impl Header {
    pub const BYTES: usize = 80;
    pub const TARGET_COUNT: u32 = 8;

    pub fn read(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.get(..Self::BYTES).ok_or_else(|| Error::malformed("the program header is cut short"))?;
        let header = Self(std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index])));
        let layout = if header.stage() == Stage::Fragment { 2 } else { 1 };
        if header.stage() == Stage::Compute || header.bits(0, 0, 5) != layout {
            return Err(Error::malformed("the program header names no stage, or the wrong layout for it"));
        }
        Ok(header)
    }

    /// A field that lies `low` bits after the start of a byte, within one word.
    fn bits(&self, byte: u32, low: u32, width: u32) -> u32 {
        let bit = 8 * byte + low;
        self.0.get(bit as usize / 32).map_or(0, |word| word >> (bit % 32) & ((1 << width) - 1))
    }

    pub fn stage(&self) -> Stage {
        match self.bits(0, 10, 4) {
            1 => Stage::Vertex,
            2 => Stage::TessControl,
            3 => Stage::TessEval,
            4 => Stage::Geometry,
            5 => Stage::Fragment,
            _ => Stage::Compute,
        }
    }

    pub fn is_passthrough(&self) -> bool {
        self.bits(0, 24, 1) != 0
    }

    pub fn local_memory_bytes(&self) -> u32 {
        self.bits(4, 0, 24) + self.bits(8, 0, 24)
    }

    pub fn patch_words(&self) -> u32 {
        self.bits(4, 24, 8)
    }

    /// The output vertices of a control shader, or the invocations of a geometry shader.
    pub fn threads_per_primitive(&self) -> u32 {
        self.bits(8, 24, 8)
    }

    pub fn output_topology(&self) -> u32 {
        self.bits(12, 24, 4)
    }

    pub fn max_output_vertices(&self) -> u32 {
        self.bits(16, 0, 12)
    }

    /// Whether the stage declares that it reads an attribute.
    pub fn reads(&self, address: u32) -> bool {
        match self.stage() {
            Stage::Fragment if (attribute::CLIP_DISTANCE..attribute::FOG).contains(&address) => {
                self.bits(58, (address - attribute::CLIP_DISTANCE) / 4, 1) != 0
            }
            Stage::Fragment if address >= attribute::GENERIC => self.interpolation(address).is_some(),
            _ => self.bits(20, address / 4, 1) != 0,
        }
    }

    /// Whether a stage before rasterization declares that it writes an attribute.
    pub fn writes(&self, address: u32) -> bool {
        self.bits(50, address / 4, 1) != 0
    }

    /// How a generic fragment input varies, if it is declared.
    pub fn interpolation(&self, address: u32) -> Option<Interpolation> {
        let word = address.checked_sub(attribute::GENERIC).filter(|_| address < attribute::GENERIC_END)? / 4;
        let modes = [Interpolation::Constant, Interpolation::Perspective, Interpolation::ScreenLinear];
        Some(modes[self.bits(24, 2 * word, 2).checked_sub(1)? as usize])
    }

    /// The components that a fragment shader writes to a target.
    pub fn target_mask(&self, target: u32) -> u32 {
        self.bits(72, 4 * target, 4)
    }

    pub fn writes_sample_mask(&self) -> bool {
        self.bits(76, 0, 1) != 0
    }

    pub fn writes_depth(&self) -> bool {
        self.bits(76, 1, 1) != 0
    }
}
