//! The heaps, the side tables that go with them, and how one resource differs from the rest.

use serde::{Deserialize, Serialize};

use super::{Class, ResourceKind, Slot};

/// The bindless arrays, one for each type of descriptor. Slots may be equal where the host uses mutable descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Heaps {
    /// Constant buffers.
    pub uniform_buffers: Slot,
    /// Raw and structured buffers.
    pub storage_buffers: Slot,
    /// Read-only textures.
    pub sampled_images: Slot,
    /// Writable textures.
    pub storage_images: Slot,
    /// Read-only typed buffers.
    pub uniform_texel_buffers: Slot,
    /// Writable typed buffers.
    pub storage_texel_buffers: Slot,
    /// Samplers.
    pub samplers: Slot,
    /// Acceleration structures.
    pub acceleration_structures: Slot,
    /// Counters, as `R32_UINT` storage texel buffers.
    pub counters: Slot,
    /// A storage buffer with a device address for each heap element. If it is set, counters and acceleration
    /// structures come from it.
    pub addresses: Option<Slot>,
    /// Which of the addresses is that of an element.
    pub address_spacing: Spacing,
    /// Makes the slot of the addresses a uniform buffer that holds the device address of their table.
    pub indirect_addresses: bool,
    /// An *offset buffer* for storage buffers: a storage buffer of pairs of words, the offset and the size in bytes
    /// of a view within its descriptor. It serves the views that may be less aligned than the target demands.
    pub offsets: Option<Slot>,
    /// Which of those pairs is that of an element.
    pub offset_spacing: Spacing,
    /// An offset buffer for all texel buffers, which counts texels.
    pub texel_offsets: Option<Slot>,
    /// Which of those pairs is that of an element.
    pub texel_offset_spacing: Spacing,
    /// Makes the constant buffers of the heap storage buffers.
    pub constants_as_storage: bool,
    /// The bits by which the handle of a local table is shifted right to give a heap index.
    pub local_table_shift: u32,
    /// The same, for tables of samplers.
    pub local_sampler_table_shift: u32,
    /// Where the last element of the resource heap is found. Every index is clamped to it.
    pub bound: Option<HeapBound>,
    /// The element that every index into the sampler heap is clamped to.
    pub last_sampler: Option<u32>,
}

impl Default for Heaps {
    /// Bindings 0 to 8 of set 0, in the order of the fields.
    fn default() -> Self {
        let slot = |binding| Slot { set: 0, binding };
        Self {
            uniform_buffers: slot(0),
            storage_buffers: slot(1),
            sampled_images: slot(2),
            storage_images: slot(3),
            uniform_texel_buffers: slot(4),
            storage_texel_buffers: slot(5),
            samplers: slot(6),
            acceleration_structures: slot(7),
            counters: slot(8),
            addresses: None,
            address_spacing: Spacing::default(),
            indirect_addresses: false,
            offsets: None,
            offset_spacing: Spacing::default(),
            texel_offsets: None,
            texel_offset_spacing: Spacing::default(),
            constants_as_storage: false,
            local_table_shift: 0,
            local_sampler_table_shift: 0,
            bound: None,
            last_sampler: None,
        }
    }
}

/// Heap element `n` has the entry `n * stride + first` of a table, whose entries have 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spacing {
    /// The entries from one element to the next.
    pub stride: u32,
    /// The entry of element 0.
    pub first: u32,
}

impl Default for Spacing {
    fn default() -> Self {
        Self { stride: 1, first: 0 }
    }
}

/// How a shader learns the last element of the resource heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HeapBound {
    /// It is the first word of this uniform buffer.
    Uniform(Slot),
    /// It is the last that has room in this storage buffer, at the stride of [`Heaps::address_spacing`].
    Table(Slot),
}

/// The descriptors behind one resource, where they differ from what [`Heaps`] and the options say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Backing {
    /// Whether a raw or structured buffer is a texel buffer, or else a storage buffer.
    pub texels: Option<bool>,
    /// Makes the counter of a fixed binding a texel buffer.
    pub texel_counter: bool,
    /// The array that a heap index selects from.
    pub heap: Option<Slot>,
    /// The array of its counters.
    pub counters: Option<Slot>,
    /// The table with the addresses of its counters or acceleration structures.
    pub addresses: Option<Slot>,
    /// Its offset buffer, which then applies whatever the alignment.
    pub offsets: Option<Slot>,
}

/// The backing of the resources of one kind that a shader takes from a heap itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HeapView {
    /// Their class.
    pub class: Class,
    /// Their kind.
    pub kind: ResourceKind,
    /// The stride of a structured buffer, unless it is for all strides.
    #[serde(default)]
    pub stride: Option<u32>,
    /// Their descriptors.
    pub backing: Backing,
}

impl HeapView {
    /// A backing for a kind of resource.
    pub fn new(class: Class, kind: ResourceKind, stride: Option<u32>, backing: Backing) -> Self {
        Self { class, kind, stride, backing }
    }
}
