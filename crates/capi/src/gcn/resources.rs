//! What a PS4 emulator has to put behind each binding.

use std::mem::MaybeUninit;

use relume::GuestResource;
use relume::gcn::{Descriptor, Resource};

use super::values::RelumeGcnColorType;
use crate::error::{RelumeError, RelumeStatus, Result, guard};
use crate::input::RelumeGuest;
use crate::mirror::{Growing, Show};
use crate::output::RelumeOutput;
use crate::pointers::{borrow, list};
use crate::reflection::binding_of;

/// What a binding of a PS4 shader stands for.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum RelumeGcnResourceKind {
    /// A uniform buffer with the user data.
    UserData,
    /// A storage buffer over the range that `relume_gcn_read_descriptor` gives.
    Buffer,
    /// A view of the image of a T#.
    Image,
    /// The sampler of an S#, with normalized coordinates.
    Sampler,
    /// A storage buffer with the device address of each guest page.
    PageTable,
    /// A storage buffer with the 64 KiB of the global data share.
    GlobalDataShare,
    /// A uniform buffer with a RelumeDrawData.
    DrawData,
    /// A storage buffer with room for the local data share of every workgroup.
    LocalDataShare,
    /// A storage buffer with the words of a RelumeGcnTable of T#s.
    ImageTable,
    /// The same with S#s.
    SamplerTable,
    /// An array whose element n is a view of T# n of the table, if `relume_gcn_binding_takes` that.
    TableImages,
    /// An array whose element n is the sampler of S# n of the table.
    TableSamplers,
}

/// The guest resource behind a binding. A field that does not apply to its kind is 0.
#[repr(C)]
pub struct RelumeGcnResource {
    /// The size of this struct. Set it before the call.
    pub struct_size: usize,
    /// What it is.
    pub kind: RelumeGcnResourceKind,
    /// User data: the byte offset of register 0.
    pub user_data_offset: u32,
    /// User data: the number of registers.
    pub user_data_count: u32,
    /// A storage image: its one level, counted from the T#'s first.
    pub level: u32,
    /// The images of a table: the type of their T#s, from 8 to 15.
    pub image_type: u32,
    /// The images of a table: what their number formats give, unless the views are raw.
    pub number_type: MaybeUninit<RelumeGcnColorType>,
    /// A page table: a page has 2 to this power bytes.
    pub page_bits: u32,
    /// The local data share: how many bytes each workgroup needs.
    pub bytes_per_workgroup: u32,
    /// Whether the shader may write it.
    pub is_written: bool,
    /// An image: whether a cube is to be viewed as an array of its faces.
    pub is_flattened: bool,
    /// An image: whether the view has no selects, and the unsigned format that is as large as a texel.
    pub is_raw: bool,
    /// An image: whether the view has the sRGB form of the T#'s format.
    pub is_srgb: bool,
    /// A sampler: whether it compares depths.
    pub compares: bool,
}

/// A descriptor as the guest has it now.
#[repr(C)]
pub struct RelumeGcnDescriptor {
    /// The size of this struct. Set it before the call.
    pub struct_size: usize,
    /// The V#, T#, S# or pointer.
    pub words: [u32; 8],
    /// How many of `words` it has.
    pub word_count: usize,
    /// A buffer: the first guest address to bind.
    pub address: u64,
    /// A buffer: the bytes to bind. All bits are set if that is the rest of the allocation, as in VK_WHOLE_SIZE.
    pub size: u64,
}

// SAFETY: each starts with its size, and holds only numbers, booleans, and an enumeration that has a 0.
unsafe impl Growing for RelumeGcnResource {}
unsafe impl Growing for RelumeGcnDescriptor {}

unsafe fn resource_of<'a>(output: *const RelumeOutput, index: usize) -> Result<&'a Resource> {
    match unsafe { binding_of(output, index) }?.guest.first() {
        Some(GuestResource::Gcn(resource)) => Ok(resource),
        _ => Err(RelumeError::argument("the output is not that of a GCN shader".to_owned())),
    }
}

fn describe(resource: &Resource) -> Result<RelumeGcnResource> {
    use RelumeGcnResourceKind as Kind;
    let plain = |kind| RelumeGcnResource { kind, ..Growing::zeroed() };
    Ok(match *resource {
        Resource::UserData { offset, count, .. } => {
            RelumeGcnResource { user_data_offset: offset, user_data_count: count, ..plain(Kind::UserData) }
        }
        Resource::Buffer { is_written, .. } => RelumeGcnResource { is_written, ..plain(Kind::Buffer) },
        Resource::Image { is_flattened, is_raw, is_srgb, level, is_written, .. } => {
            RelumeGcnResource { is_flattened, is_raw, is_srgb, level, is_written, ..plain(Kind::Image) }
        }
        Resource::Sampler { compares, .. } => RelumeGcnResource { compares, ..plain(Kind::Sampler) },
        Resource::PageTable { page_bits, .. } => RelumeGcnResource { page_bits, ..plain(Kind::PageTable) },
        Resource::GlobalDataShare => plain(Kind::GlobalDataShare),
        Resource::DrawData => plain(Kind::DrawData),
        Resource::LocalDataShare { bytes_per_workgroup, .. } => {
            RelumeGcnResource { bytes_per_workgroup, ..plain(Kind::LocalDataShare) }
        }
        Resource::ImageTable => plain(Kind::ImageTable),
        Resource::SamplerTable => plain(Kind::SamplerTable),
        Resource::TableImages { image_type, number_type, is_flattened, is_raw, level, is_written, .. } => {
            let number_type = Show::show(&number_type);
            RelumeGcnResource {
                image_type,
                number_type,
                is_flattened,
                is_raw,
                level,
                is_written,
                ..plain(Kind::TableImages)
            }
        }
        Resource::TableSamplers { compares, .. } => RelumeGcnResource { compares, ..plain(Kind::TableSamplers) },
        _ => return Err(RelumeError::without_struct(resource)),
    })
}

fn descriptor_of(resource: &Resource) -> Result<&Descriptor> {
    match resource {
        Resource::Buffer { descriptor, .. }
        | Resource::Image { descriptor, .. }
        | Resource::Sampler { descriptor, .. } => Ok(descriptor),
        _ => Err(RelumeError::argument("only a buffer, an image or a sampler has a descriptor".to_owned())),
    }
}

/// Says what the binding at an index stands for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_resource(
    output: *const RelumeOutput,
    index: usize,
    result: *mut RelumeGcnResource,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    unsafe { guard(error, || describe(resource_of(output, index)?)?.store(result, "result")) }
}

/// Reads from the guest the descriptor for one element of the binding at an index. Call it for each draw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_read_descriptor(
    output: *const RelumeOutput,
    index: usize,
    element: u32,
    guest: *const RelumeGuest,
    result: *mut RelumeGcnDescriptor,
    error: *mut *mut RelumeError,
) -> RelumeStatus {
    let read = || {
        let resource = unsafe { resource_of(output, index) }?;
        let guest = unsafe { borrow(guest, "guest") }?;
        let words = descriptor_of(resource)?.read(guest, element).map_err(RelumeError::unmapped)?;
        let mut descriptor = RelumeGcnDescriptor { word_count: words.len(), ..Growing::zeroed() };
        descriptor.words[..words.len()].copy_from_slice(&words);
        if let Some(range) = resource.range(&words) {
            descriptor.address = range.address;
            descriptor.size = range.size.unwrap_or(u64::MAX);
        }
        unsafe { descriptor.store(result, "result") }
    };
    unsafe { guard(error, read) }
}

/// Whether the binding at an index is an array of a table that needs an element for the descriptor with these words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn relume_gcn_binding_takes(
    output: *const RelumeOutput,
    index: usize,
    words: *const u32,
    word_count: usize,
) -> bool {
    match unsafe { (resource_of(output, index), list(words, word_count, "words")) } {
        (Ok(resource), Ok(words)) => resource.takes(words),
        _ => false,
    }
}
