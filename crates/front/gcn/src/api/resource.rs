//! What an emulator has to put behind each binding.

use relume_target::{Guest, GuestLocation, Origin};
use serde::{Deserialize, Serialize};

use super::values::ColorType;
use crate::fields::buffer::{HIGH_ADDRESS, STRIDE};
use crate::fields::image::{NUMBER_FORMAT, TYPE};

/// Where the words of a V#, T#, S# or pointer lie in the guest's state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Descriptor {
    /// The way to each word.
    pub words: Vec<Origin>,
    /// For an array of descriptors, the bytes from each to the next. `words` is then the first.
    pub stride: Option<u32>,
}

impl Descriptor {
    /// The words of one element in a guest's present state, or the location that could not be read.
    pub fn read(&self, guest: &dyn Guest, element: u32) -> Result<Vec<u32>, GuestLocation> {
        (0..self.words.len()).map(|index| self.word(index, element).evaluate(guest)).collect()
    }

    /// The way to one word of one element.
    pub(crate) fn word(&self, index: usize, element: u32) -> Origin {
        let distance = i64::from(element).saturating_mul(self.stride.unwrap_or(0).into());
        let mut word = self.words[index].clone();
        if let Origin::Load { offset, .. } = &mut word {
            *offset = offset.wrapping_add(distance);
        }
        word
    }
}

/// Bytes of guest memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Range {
    /// The first byte.
    pub address: u64,
    /// The number of bytes. Without it, the range goes to the end of the allocation.
    pub size: Option<u64>,
}

/// The guest resource behind a binding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// Push constants that hold the user data, or a uniform buffer that does.
    #[non_exhaustive]
    UserData {
        /// The byte offset of register 0.
        offset: u32,
        /// The number of registers.
        count: u32,
    },
    /// A storage buffer. [`Resource::range`] says what to bind.
    #[non_exhaustive]
    Buffer {
        /// A V#, or the two words of a pointer.
        descriptor: Descriptor,
        /// Whether the binding must end where the V# does, since the host's bounds check stands in for the guest's.
        is_sized: bool,
        /// The binding starts at the base address rounded down to a multiple of this.
        alignment: u32,
        /// Whether the shader may write it.
        is_written: bool,
    },
    /// An image view with the T#'s levels and layers. A sampled one also has its selects, a storage image none.
    #[non_exhaustive]
    Image {
        /// The T#.
        descriptor: Descriptor,
        /// Whether a cube is to be viewed as an array of its faces.
        is_flattened: bool,
        /// Whether the view has no selects, and the unsigned format of one to four words or of 8 or 16 bits that
        /// is as large as a texel.
        is_raw: bool,
        /// Whether the view has the sRGB form of the T#'s format, as a sampler with `force_degamma` needs.
        #[serde(default)]
        is_srgb: bool,
        /// The one level of a storage image, counted from the T#'s first.
        level: u32,
        /// Whether the shader may write it.
        is_written: bool,
    },
    /// A sampler. It always takes normalized coordinates.
    #[non_exhaustive]
    Sampler {
        /// The S#.
        descriptor: Descriptor,
        /// Whether it compares depths.
        compares: bool,
    },
    /// A storage buffer with the 64-bit device address of each guest page, or 0. The number of entries is a power of
    /// two, and page `n` is at entry `n` modulo that.
    #[non_exhaustive]
    PageTable {
        /// A page has `1 << page_bits` bytes.
        page_bits: u32,
    },
    /// A storage buffer that holds the 64 KiB of the global data share.
    GlobalDataShare,
    /// A uniform buffer with the bytes of a [`DrawData`](super::DrawData).
    DrawData,
    /// A storage buffer that holds the local data share of every workgroup of a dispatch. It needs no first content.
    #[non_exhaustive]
    LocalDataShare {
        /// How many bytes it needs for each workgroup.
        bytes_per_workgroup: u32,
    },
    /// A storage buffer with a [`DescriptorTable`](super::DescriptorTable) of T#s. The shader writes to it if it
    /// misses one.
    ImageTable,
    /// The same with S#s.
    SamplerTable,
    /// An array of image views, each as for [`Resource::Image`]. Element `n` is T# `n` of the image table, if the
    /// array [takes](Resource::takes) that, and is not used otherwise. A cube that is not flattened is a cube array.
    #[non_exhaustive]
    TableImages {
        /// The type of its T#s, from 8 to 15.
        image_type: u32,
        /// What their number formats give, unless the views are raw.
        number_type: ColorType,
        /// Whether a cube is to be viewed as an array of its faces.
        is_flattened: bool,
        /// Whether each view has no selects, and the unsigned format that is as large as a texel.
        is_raw: bool,
        /// The one level of a storage image, counted from the T#'s first.
        level: u32,
        /// Whether the shader may write them.
        is_written: bool,
    },
    /// An array of samplers, each as for [`Resource::Sampler`]. Element `n` is S# `n` of the sampler table.
    #[non_exhaustive]
    TableSamplers {
        /// Whether they compare depths.
        compares: bool,
    },
}

/// What the texels of a T# are to the host, by its number format.
pub(crate) fn number_type_of(number_format: u32) -> ColorType {
    match number_format {
        4 => ColorType::Uint,
        5 => ColorType::Sint,
        _ => ColorType::Float,
    }
}

impl Resource {
    /// Whether this is an array of a table that needs an element for the descriptor with these words.
    pub fn takes(&self, words: &[u32]) -> bool {
        match (self, words) {
            (&Resource::TableImages { image_type, number_type, is_raw, .. }, &[_, formats, _, kind, ..]) => {
                TYPE.get(kind) == image_type && (is_raw || number_type_of(NUMBER_FORMAT.get(formats)) == number_type)
            }
            _ => matches!(self, Resource::TableSamplers { .. }),
        }
    }

    /// For a buffer, the memory to bind, given the words of its descriptor.
    pub fn range(&self, words: &[u32]) -> Option<Range> {
        let (&Resource::Buffer { is_sized, alignment, .. }, &[low, high, ..]) = (self, words) else { return None };
        let base = u64::from(HIGH_ADDRESS.get(high)) << 32 | u64::from(low);
        let lead = base.checked_rem(alignment.into())?;
        let stride = u64::from(STRIDE.get(high));
        let size = match words.get(2) {
            Some(0) if is_sized => Some(0),
            Some(&records) if is_sized => Some((lead + u64::from(records) * stride.max(1)).next_multiple_of(4)),
            _ => None,
        };
        Some(Range { address: base - lead, size })
    }
}
