//! The program header that precedes the code of every stage but compute.

pub mod attribute;

use relume_ir::{Error, Result};
use serde::{Deserialize, Serialize};

/// A stage of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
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
            Stage::Fragment if (attribute::CLIP_DISTANCE..=attribute::FOG).contains(&address) => {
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

    /// How a fragment input that is no built-in varies, if it is declared.
    pub fn interpolation(&self, address: u32) -> Option<Interpolation> {
        use attribute::*;
        let (byte, start) = match address {
            GENERIC..BACK_COLORS => (24, GENERIC),
            TEXTURE_COORDS..TEXTURE_COORDS_END => (60, TEXTURE_COORDS),
            FOG if self.reads(FOG) => return Some(Interpolation::Perspective),
            _ => return None,
        };
        // Each word of the attribute space has two bits.
        match self.bits(byte, (address - start) / 2, 2) {
            0 => None,
            1 => Some(Interpolation::Constant),
            2 => Some(Interpolation::Perspective),
            _ => Some(Interpolation::ScreenLinear),
        }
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
