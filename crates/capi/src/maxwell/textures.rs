//! How a Switch emulator describes its textures to a shader.

use std::mem::MaybeUninit;

use relume::maxwell::{PoolEntry, TextureHeader};

use super::values::{RelumeMaxwellComponentType, RelumeMaxwellImageFormat, RelumeMaxwellTextureKind};
use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::mirror::{Growing, Read};
use crate::pointers::{borrow_mut, store};

/// The facts from the texture pool that a shader depends on.
#[repr(C)]
pub struct RelumeMaxwellTexture {
    /// The size of this struct.
    pub struct_size: usize,
    /// Its shape.
    pub kind: MaybeUninit<RelumeMaxwellTextureKind>,
    /// What its components are.
    pub component: MaybeUninit<RelumeMaxwellComponentType>,
    /// Its format, which use as a storage image needs.
    pub format: MaybeUninit<RelumeMaxwellImageFormat>,
    /// Whether coordinates count texels, and do not run from 0 to 1.
    pub counts_texels: bool,
    /// For a pool entry: its mip levels.
    pub levels: u8,
    /// For a pool entry: its samples.
    pub samples: u8,
    /// For a pool entry: the texels along each axis, then the layers of an array, and 1 for the rest.
    pub size: [u32; 3],
}

// SAFETY: it starts with its size, and holds only numbers and a boolean.
unsafe impl Growing for RelumeMaxwellTexture {}

impl Read<TextureHeader> for RelumeMaxwellTexture {
    unsafe fn read(&self) -> Result<TextureHeader> {
        let header = unsafe { TextureHeader::new(self.kind.read()?, self.component.read()?) };
        let header = header.with_normalized(!self.counts_texels);
        let format: Option<_> = unsafe { self.format.read() }?;
        Ok(format.map_or(header, |format| header.with_format(format)))
    }
}

/// Gives the word with which a guest answers for RELUME_SPACE_TEXTURE_HEADER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_maxwell_texture_header(
    texture: *const RelumeMaxwellTexture,
    word: *mut u32,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let pack = || {
        let texture = unsafe { Growing::load(texture, Growing::zeroed(), "texture") }?;
        let header: TextureHeader = unsafe { Read::read(&texture) }?;
        *unsafe { borrow_mut(word, "word") }? = header.word();
        Ok(())
    };
    unsafe { guard(error, pack) }
}

/// Writes the 16 bytes that stand for a texture in the buffer of pool entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_maxwell_pool_entry(
    texture: *const RelumeMaxwellTexture,
    entry: *mut [u8; 16],
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let pack = || {
        let texture = unsafe { Growing::load(texture, Growing::zeroed(), "texture") }?;
        let pooled = PoolEntry::new(unsafe { Read::read(&texture) }?, texture.size);
        unsafe { store(entry, pooled.with_levels(texture.levels).with_samples(texture.samples).to_bytes()) };
        Ok(())
    };
    unsafe { guard(error, pack) }
}
