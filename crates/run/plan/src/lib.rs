//! One run of shaders as plain data, which the Vulkan runner and the reference interpreter both execute.
//! **Internal:** it has no stable API; use the `relume` crate.
//!
//! All memory is in [`Block`]s. Descriptors, textures and vertex attributes are views of them, and an [`Outcome`]
//! holds each block as the run left it. Buffer and image access is robust: a read out of bounds gives zero, and a
//! write is dropped. Code is no part of a plan: Vulkan gets SPIR-V beside it, and the interpreter IR.
#![forbid(unsafe_code)]

mod check;
mod descriptor;
mod format;
mod texture;
mod work;

pub use descriptor::{Descriptor, DescriptorKind, Resource};
pub use format::{Channels, Format, Numeric};
pub use texture::{Backing, Border, Compare, Dimension, Filter, Sampler, Swizzle, Texture, Wrap};
pub use work::{Attribute, ColorTarget, DepthTarget, Draw, HitGroup, Primitives, Stage, Topology, TraceRays, Work};

/// A run: its memory, how the shaders see it, and the work to do.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The memory before the run.
    pub blocks: Vec<Block>,
    /// The images, which [`TextureId`] indexes.
    pub textures: Vec<Texture>,
    /// What every stage sees, with one entry for each set, binding and element. Any number of variables may alias one.
    pub descriptors: Vec<Descriptor>,
    /// The push constants, which all stages share.
    pub push_constants: Vec<u8>,
    /// The addresses to write before the run.
    pub relocations: Vec<Relocation>,
    /// The specialization constants of all stages.
    pub specialization: Vec<Specialization>,
    /// The subgroup size to run with, unless any will do.
    pub subgroup_size: Option<u32>,
    /// The dispatch or draw.
    pub work: Work,
}

/// A named piece of memory. Its length never changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// For messages, and for finding it in the outcome.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// An index into [`Plan::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub usize);

/// An index into [`Plan::textures`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureId(pub usize);

/// Bytes of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockRange {
    /// The block.
    pub block: BlockId,
    /// The first byte. In a descriptor, a multiple of 16 suits lavapipe, and one of 256 every device.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
}

/// A device address that is only known at run time, written as 64 little-endian bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The block to write into, or `None` for the push constants.
    pub into: Option<BlockId>,
    /// The byte offset to write at.
    pub at: u64,
    /// The block whose address is written.
    pub address_of: BlockId,
    /// What is added to the address, with wrapping.
    pub addend: u64,
}

/// The value of a specialization constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Specialization {
    /// Its `SpecId`.
    pub id: u32,
    /// Its little-endian bytes. A boolean has four.
    pub bytes: Vec<u8>,
}

/// What a run left behind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The plan's blocks, in its order, with what the shaders wrote to buffers and storage images.
    pub blocks: Vec<Block>,
    /// The texels of each colour target of a draw: packed rows, from the row at clip y = -1, and layer after layer.
    pub colors: Vec<Vec<u8>>,
    /// The depth of each pixel in the same order, if the draw has a depth target.
    pub depths: Vec<f32>,
}

impl Plan {
    /// A plan with no memory yet.
    pub fn new(work: Work) -> Self {
        Self {
            blocks: Vec::new(),
            textures: Vec::new(),
            descriptors: Vec::new(),
            push_constants: Vec::new(),
            relocations: Vec::new(),
            specialization: Vec::new(),
            subgroup_size: None,
            work,
        }
    }

    /// Adds a block, and gives the whole of it.
    pub fn add_block(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> BlockRange {
        self.blocks.push(Block { name: name.into(), bytes: bytes.into() });
        self.whole(BlockId(self.blocks.len() - 1))
    }

    /// The whole of a block.
    pub fn whole(&self, block: BlockId) -> BlockRange {
        BlockRange { block, offset: 0, size: self.blocks[block.0].bytes.len() as u64 }
    }

    /// Adds a texture.
    pub fn add_texture(&mut self, texture: Texture) -> TextureId {
        self.textures.push(texture);
        TextureId(self.textures.len() - 1)
    }

    /// Puts a resource at element 0 of a binding.
    pub fn bind(&mut self, set: u32, binding: u32, resource: Resource) {
        self.bind_element(set, binding, 0, resource);
    }

    /// Puts a resource at an element of a binding. Binding the same one there again changes nothing, and
    /// [`check`](Self::check) reports two different ones.
    pub fn bind_element(&mut self, set: u32, binding: u32, element: u32, resource: Resource) {
        let descriptor = Descriptor { set, binding, element, resource };
        if !self.descriptors.contains(&descriptor) {
            self.descriptors.push(descriptor);
        }
    }

    /// The resource at an element of a binding.
    pub fn resource(&self, set: u32, binding: u32, element: u32) -> Option<&Resource> {
        let found = self.descriptors.iter().find(|descriptor| descriptor.slot() == (set, binding, element));
        found.map(|descriptor| &descriptor.resource)
    }

    /// Adds a vertex attribute. Work that is not a draw has no use for one.
    pub fn add_attribute(&mut self, attribute: Attribute) {
        if let Work::Draw(draw) = &mut self.work {
            draw.attributes.push(attribute);
        }
    }

    /// The blocks and the push constants after relocation, given the address of each block. The plan must have
    /// passed [`check`](Self::check).
    pub fn relocated(&self, address_of: impl Fn(BlockId) -> u64) -> (Vec<Block>, Vec<u8>) {
        let mut blocks = self.blocks.clone();
        let mut push_constants = self.push_constants.clone();
        for relocation in &self.relocations {
            let bytes = relocation.into.map_or(&mut push_constants, |block| &mut blocks[block.0].bytes);
            let address = address_of(relocation.address_of).wrapping_add(relocation.addend);
            bytes[relocation.at as usize..][..size_of::<u64>()].copy_from_slice(&address.to_le_bytes());
        }
        (blocks, push_constants)
    }
}

impl Outcome {
    /// The content of the first block with this name.
    pub fn block(&self, name: &str) -> Option<&[u8]> {
        self.blocks.iter().find(|block| block.name == name).map(|block| block.bytes.as_slice())
    }
}
