//! Finds and reads single texels.

use relume_plan::{BlockRange, Swizzle, Texture};

use super::format::{Texel, one, read_texel};
use crate::cell::Cell;
use crate::memory::Memory;

/// A texel, which may lie out of bounds.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub position: [i64; 3],
    pub layer: i64,
    pub level: i64,
}

/// The bytes of a texel that is in bounds.
pub(super) fn locate(texture: &Texture, address: Address) -> Option<BlockRange> {
    let below = |number: i64, bound: u32| u32::try_from(number).ok().filter(|&number| number < bound);
    let level = below(address.level, texture.levels)?;
    // Only a texel buffer can be empty, and it has one level.
    let extent = if level == 0 { texture.extent } else { texture.level_extent(level) };
    let mut index = u64::from(below(address.layer, texture.layers)?);
    for axis in (0..3).rev() {
        index = index * u64::from(extent[axis]) + u64::from(below(address.position[axis], extent[axis])?);
    }
    let size = texture.format.size();
    Some(BlockRange { block: texture.block, offset: texture.level_offset(level) + index * size, size })
}

/// The bytes behind the result of `ImageTexelPointer`.
pub(crate) fn pointed_texel(texture: &Texture, pointer: &[Cell]) -> Option<BlockRange> {
    let [_, x, y, z, layer] = <[Cell; 5]>::try_from(pointer).ok()?.map(|cell| cell.bits as i64);
    locate(texture, Address { position: [x, y, z], layer, level: 0 })
}

pub(super) fn load(memory: &Memory, texture: &Texture, address: Address) -> Texel {
    read_texel(memory, locate(texture, address), texture.format)
}

pub(super) fn swizzle(texture: &Texture, [red, green, blue, alpha]: Texel) -> Texel {
    texture.swizzle.map(|source| match source {
        Swizzle::R => red,
        Swizzle::G => green,
        Swizzle::B => blue,
        Swizzle::A => alpha,
        Swizzle::Zero => Cell::ZERO,
        Swizzle::One => one(texture.format),
    })
}
