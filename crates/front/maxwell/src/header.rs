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

/// A second output for an attribute, which lets a fragment shader interpolate its components in different ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttributeCopy {
    /// The address of the attribute's first component, divided by 4.
    pub attribute: u8,
    /// The location of the copy.
    pub location: u32,
}

/// A copy of a slot, and how a fragment shader interpolates it.
#[derive(Clone, Copy, Debug)]
pub struct CopiedSlot {
    pub slot: u32,
    pub interpolation: Interpolation,
    pub copy: AttributeCopy,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Header([u32; Header::BYTES / 4]);

impl Header {
    pub const BYTES: usize = 80;
    pub const TARGET_COUNT: u32 = 8;

    pub fn read(bytes: &[u8]) -> Result<Self> {
        let header = Self::words(bytes)?;
        let layout = if header.stage() == Stage::Fragment { 2 } else { 1 };
        if header.stage() == Stage::Compute || header.bits(0, 0, 5) != layout {
            return Err(Error::malformed("the program header names no stage, or the wrong layout for it"));
        }
        Ok(header)
    }

    /// The header of a vertex program B together with its A, whose own is at the start of `bytes`. It gives that too.
    pub fn with_vertex_a(mut self, bytes: &[u8]) -> Result<(Self, Self)> {
        /// The words from this one on have a bit for each attribute.
        const FIRST_MAP: usize = 5;
        const LOCAL_BYTES: u32 = (1 << 24) - 1;
        let first = Self::words(bytes)?;
        // The stage is 0 in a program that only culls.
        if first.bits(0, 0, 5) != 1 || first.bits(0, 10, 4) > 1 {
            return Err(Error::malformed("`vertex_a_offset` leads to no header of a vertex program"));
        }
        for (own, other) in self.0[FIRST_MAP..].iter_mut().zip(&first.0[FIRST_MAP..]) {
            *own |= other;
        }
        for index in [1, 2] {
            self.0[index] = (self.0[index] & LOCAL_BYTES).max(first.0[index] & LOCAL_BYTES);
        }
        Ok((self, first))
    }

    fn words(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.get(..Self::BYTES).ok_or_else(|| Error::malformed("the program header is cut short"))?;
        Ok(Self(std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))))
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
        self.stage() == Stage::Geometry && self.bits(0, 24, 1) != 0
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

    /// How the first component of a slot varies that a fragment shader declares.
    pub fn slot_interpolation(&self, slot: u32) -> Option<Interpolation> {
        attribute::addresses_of(slot).find_map(|address| self.interpolation(address))
    }

    /// Vulkan interpolates a whole location in one way. So each further way in a slot gets a copy, at the lowest
    /// location that the shader does not read.
    pub fn copied_slots(&self) -> Result<Vec<CopiedSlot>> {
        use attribute::{GENERIC_SLOTS, SLOT_COUNT, addresses_of, location_of};
        let mut copies: Vec<CopiedSlot> = Vec::new();
        if self.stage() != Stage::Fragment {
            return Ok(copies);
        }
        let declared = (0..SLOT_COUNT).filter_map(|slot| Some((slot, self.slot_interpolation(slot)?)));
        let declared = Vec::from_iter(declared);
        let is_free = |&location: &u32| declared.iter().all(|&(slot, _)| location_of(slot) != location);
        let mut free = (0..GENERIC_SLOTS).filter(is_free);
        for &(slot, first) in &declared {
            for (component, address) in (0..).zip(addresses_of(slot)) {
                let interpolation = self.interpolation(address).unwrap_or(first);
                let is_known = copies.iter().any(|known| known.slot == slot && known.interpolation == interpolation);
                if interpolation == first || is_known {
                    continue;
                }
                let Some(location) = free.next() else {
                    return Err(Error::unsupported(format!(
                        "the components of the input at {address:#x} vary in different ways, and no location is free"
                    )));
                };
                let copy = AttributeCopy { attribute: (address / 4 - component) as u8, location };
                copies.push(CopiedSlot { slot, interpolation, copy });
            }
        }
        Ok(copies)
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
