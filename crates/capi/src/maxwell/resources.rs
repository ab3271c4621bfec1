//! What a Switch emulator has to put behind each binding.

use std::mem::MaybeUninit;

use relume::GuestResource;
use relume::maxwell::{Resource, Scaling};

use super::values::{RelumeMaxwellImageFormat, RelumeMaxwellTextureKind};
use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::input::RelumeGuest;
use crate::mirror::{Growing, RELUME_ABSENT, Show};
use crate::output::RelumeOutput;
use crate::pointers::{borrow, borrow_mut};
use crate::reflection::binding_of;

/// What a binding of a Switch shader stands for.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum RelumeMaxwellResourceKind {
    /// A constant bank, as a uniform buffer.
    ConstantBank,
    /// Global memory, as a storage buffer from the address in a bank, rounded down to the target's alignment.
    StorageBuffer,
    /// The texture and the sampler of the handle that `relume_maxwell_read_handle` gives, or a uniform texel buffer.
    Texture,
    /// The storage image or storage texel buffer of that handle.
    Image,
    /// A uniform buffer with a RelumeDrawData.
    DrawData,
    /// A storage buffer with three 64-bit numbers for each mapped range, in order: its first guest address, the one
    /// behind its last, and the device address of the first.
    AddressTable,
    /// A storage buffer with what `relume_maxwell_pool_entry` gives for each texture of the pool.
    PoolEntries,
    /// An array whose element n is a view of texture n of the pool.
    TexturePool,
    /// An array whose element n is sampler n of the pool.
    SamplerPool,
    /// An array whose element n is a storage view of texture n of the pool.
    ImagePool,
}

/// The guest resource behind a binding. A field that does not apply to its kind is 0.
#[repr(C)]
pub struct RelumeMaxwellResource {
    /// The size of this struct. Set it before the call.
    pub struct_size: usize,
    /// What it is.
    pub kind: RelumeMaxwellResourceKind,
    /// The number of a constant bank, or of the one that holds the address of a storage buffer.
    pub bank: u32,
    /// A constant bank: how much of it the shader may read.
    pub bytes: u32,
    /// A storage buffer: the byte offset of the two words of its address.
    pub offset: u32,
    /// The type of a view.
    pub view: MaybeUninit<RelumeMaxwellTextureKind>,
    /// The format of a storage view. Without one, each image of a pool has its own.
    pub format: MaybeUninit<RelumeMaxwellImageFormat>,
    /// A texture or an image: the entry of the RelumeDrawData's `scales` that has its scale, or RELUME_ABSENT.
    pub scale_index: u32,
    /// A texture or an image: whether the host may have drawn it larger than the guest believes.
    pub may_be_scaled: bool,
    /// Whether the shader may write it.
    pub is_written: bool,
    /// A texture: whether its sampler compares depths.
    pub compares: bool,
}

// SAFETY: it starts with its size, and holds only numbers, booleans, and an enumeration that has a 0.
unsafe impl Growing for RelumeMaxwellResource {}

unsafe fn resource_of<'a>(output: *const RelumeOutput, index: usize) -> Result<&'a Resource> {
    match unsafe { binding_of(output, index) }?.guest.first() {
        Some(GuestResource::Maxwell(resource)) => Ok(resource),
        _ => Err(RelumeError::argument("the output is not that of a Maxwell shader".to_owned())),
    }
}

fn describe(resource: &Resource) -> Result<RelumeMaxwellResource> {
    use RelumeMaxwellResourceKind as Kind;
    let plain = |kind| RelumeMaxwellResource { kind, ..Growing::zeroed() };
    let viewed = |kind, view| RelumeMaxwellResource { view: Show::show(&view), ..plain(kind) };
    let scaled = |kind, view, scaling| RelumeMaxwellResource {
        scale_index: if let Scaling::By(index) = scaling { index } else { RELUME_ABSENT },
        may_be_scaled: scaling != Scaling::Fixed,
        ..viewed(kind, view)
    };
    Ok(match *resource {
        Resource::ConstantBank { bank, bytes, .. } => {
            RelumeMaxwellResource { bank, bytes, ..plain(Kind::ConstantBank) }
        }
        Resource::StorageBuffer { bank, offset, is_written, .. } => {
            RelumeMaxwellResource { bank, offset, is_written, ..plain(Kind::StorageBuffer) }
        }
        Resource::Texture { kind, compares, scaling, .. } => {
            RelumeMaxwellResource { compares, ..scaled(Kind::Texture, kind, scaling) }
        }
        Resource::Image { kind, format, is_written, scaling, .. } => RelumeMaxwellResource {
            format: Show::show(&Some(format)),
            is_written,
            ..scaled(Kind::Image, kind, scaling)
        },
        Resource::DrawData => plain(Kind::DrawData),
        Resource::AddressTable => plain(Kind::AddressTable),
        Resource::PoolEntries => plain(Kind::PoolEntries),
        Resource::TexturePool { kind, .. } => viewed(Kind::TexturePool, kind),
        Resource::SamplerPool => plain(Kind::SamplerPool),
        Resource::ImagePool { kind, format, is_written, .. } => {
            RelumeMaxwellResource { format: Show::show(&format), is_written, ..viewed(Kind::ImagePool, kind) }
        }
        _ => return Err(RelumeError::without_struct(resource)),
    })
}

/// Says what the binding at an index stands for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_maxwell_resource(
    output: *const RelumeOutput,
    index: usize,
    result: *mut RelumeMaxwellResource,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { guard(error, || describe(resource_of(output, index)?)?.store(result, "result")) }
}

/// Reads from the guest the handle for the texture or the image at an index. Call it for each draw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_maxwell_read_handle(
    output: *const RelumeOutput,
    index: usize,
    guest: *const RelumeGuest,
    result: *mut u32,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let read = || {
        let (Resource::Texture { handle, .. } | Resource::Image { handle, .. }) =
            (unsafe { resource_of(output, index) })?
        else {
            return Err(RelumeError::argument("only a texture or an image has a handle".to_owned()));
        };
        let word = handle.evaluate(unsafe { borrow(guest, "guest") }?).map_err(RelumeError::unmapped)?;
        *unsafe { borrow_mut(result, "result") }? = word;
        Ok(())
    };
    unsafe { guard(error, read) }
}
