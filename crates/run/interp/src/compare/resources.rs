//! Makes up a buffer, a texture or a sampler for every resource that either program uses.

use fastrand::Rng;
use relume_ir::spirv::{AddressingModel, Dim};
use relume_ir::{ImageType, Scalar, ScalarKind, Type, TypeKind};
use relume_plan::{BlockId, Channels, Compare, Descriptor, Dimension, Filter, Format, Numeric, Plan};
use relume_plan::{Resource, Sampler, Texture, TextureId, Work, Wrap};

use super::numbers::Style;
use crate::cell::F32;
use crate::image::{CUBE_FACES, SAMPLES, dimensions};
use crate::memory::address_of;
use crate::program::{self, Program};
use crate::stop::{Result, Stop};

/// The elements of an array of descriptors. Higher indices wrap around.
const DESCRIPTORS: u32 = 3;
/// The elements of a runtime array or a texel buffer.
const RUNTIME_ELEMENTS: u64 = 1024;
/// The elements of a runtime array in some trials, so that a shader that loops over all of them gets to its end.
const FEW_ELEMENTS: u64 = 6;
/// The bytes after which an array is cut short. What lies beyond reads as zero.
const ARRAY_BYTES: u64 = 64 << 10;
/// The most bytes of all buffers and textures.
const MAX_BYTES: u64 = 16 << 20;
/// The size of the block that every device address leads into.
const STRAY_BYTES: u64 = 16 << 10;
/// The fewest scalars of one type in a block for its type to be doubted.
const RAW_WORDS: usize = 32;
const LAYERS: u32 = 3;

/// What each trial makes anew.
pub(super) struct Recipe {
    items: Vec<Item>,
    has_addresses: bool,
}

/// The resources of one trial.
pub(super) struct Inputs {
    pub plan: Plan,
    pub stray: Option<BlockId>,
}

struct Item {
    /// Push constants have none.
    binding: Option<(u32, u32)>,
    name: String,
    count: u32,
    kind: Kind,
}

enum Kind {
    /// The scalars, and how many of them there are if a runtime array is short.
    Buffer(Vec<Entry>, usize),
    Image {
        image: ImageType,
        format: Format,
        has_sampler: bool,
    },
    Sampler,
}

/// A scalar of a buffer.
#[derive(Clone, Copy)]
struct Entry {
    offset: u64,
    scalar: Scalar,
    is_signed: bool,
    is_pointer: bool,
}

impl Kind {
    /// Variables that share a binding share the resource if this is equal. It is the kind's number, and for an image
    /// whether it is a texel buffer, holds floats, and comes with a sampler.
    fn class(&self) -> (u8, bool, bool, bool) {
        match *self {
            Kind::Buffer(..) => (0, false, false, false),
            Kind::Sampler => (1, false, false, false),
            Kind::Image { image, format, has_sampler } => {
                (2, image.dim == Dim::DimBuffer, format.numeric == Numeric::Float, has_sampler)
            }
        }
    }

    fn size(&self) -> u64 {
        match self {
            Kind::Buffer(entries, _) => size_of_entries(entries),
            &Kind::Image { image, format, .. } => texture(image, format, true).range().size,
            Kind::Sampler => 0,
        }
    }
}

fn size_of_entries(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| entry.offset.saturating_add((entry.scalar.bits / 8).into())).max().unwrap_or(0)
}

impl Recipe {
    pub fn new(programs: &[Program; 2]) -> Result<Self> {
        let mut items = Vec::<Item>::new();
        let mut size = 0u64;
        for program in programs {
            for resource in &program.resources {
                let Some(kind) = kind_of(program, resource.ty)? else { continue };
                if items.iter().any(|item| item.binding == resource.binding && item.kind.class() == kind.class()) {
                    continue;
                }
                let count = if resource.is_array { DESCRIPTORS } else { 1 };
                size = size.saturating_add(kind.size().saturating_mul(count.into()));
                if size > MAX_BYTES {
                    return Err(Stop::unsupported(format!("its resources need more than {MAX_BYTES} bytes")));
                }
                items.push(Item { binding: resource.binding, name: name_of(program, resource), count, kind });
            }
        }
        let has_addresses = programs.iter().any(|program| program.module.addressing != AddressingModel::Logical);
        Ok(Self { items, has_addresses })
    }

    pub fn make(&self, style: &Style) -> Inputs {
        let mut plan = Plan::new(Work::Dispatch([1; 3]));
        // The first block, so that its address is the same whatever follows.
        let mut stray = None;
        if self.has_addresses {
            let mut rng = style.generator("stray");
            let words = (0..STRAY_BYTES / 4).flat_map(|_| (style.word(&mut rng, F32, false) as u32).to_le_bytes());
            stray = Some(plan.add_block("the memory behind pointers", words.collect::<Vec<_>>()).block);
        }
        for item in &self.items {
            for element in 0..item.count {
                let rng = &mut style.generator((item.binding, element, item.kind.class()));
                let name =
                    if item.count > 1 { format!("element {element} of {}", item.name) } else { item.name.clone() };
                let resource = match item.kind {
                    Kind::Buffer(ref entries, _) if item.binding.is_none() => {
                        plan.push_constants = fill_buffer(entries, style, rng);
                        continue;
                    }
                    Kind::Buffer(ref entries, few) => {
                        let entries = if style.has_short_arrays { &entries[..few] } else { entries };
                        Resource::StorageBuffer(plan.add_block(name, fill_buffer(entries, style, rng)))
                    }
                    Kind::Sampler => Resource::Sampler(sampler(rng)),
                    Kind::Image { image, format, has_sampler } => {
                        let shape = texture(image, format, style.has_levels);
                        let range = plan.add_block(name, fill_texture(&shape, style, rng));
                        let id = TextureId(plan.textures.len());
                        plan.textures.push(Texture { block: range.block, ..shape });
                        match (image.dim, has_sampler) {
                            (Dim::DimBuffer, _) => Resource::StorageTexelBuffer(range, format),
                            (_, true) => Resource::CombinedImageSampler(id, sampler(rng)),
                            (_, false) => Resource::SampledImage(id),
                        }
                    }
                };
                let (set, binding) = item.binding.unwrap_or_default();
                plan.descriptors.push(Descriptor { set, binding, element, resource });
            }
        }
        Inputs { plan, stray }
    }
}

fn name_of(program: &Program, resource: &program::Resource) -> String {
    let module = program.module;
    let (set, binding) = resource.binding.unwrap_or_default();
    let names = [module.name_of(resource.variable), &module.symbols[module.types.name(resource.ty)]];
    match names.into_iter().find(|name| !name.is_empty()) {
        Some(name) => format!("`{}` (set {set}, binding {binding})", name.escape_debug()),
        None => format!("set {set}, binding {binding}"),
    }
}

fn kind_of(program: &Program, ty: Type) -> Result<Option<Kind>> {
    let types = &program.module.types;
    let (has_sampler, inner) = match types.kind(ty) {
        TypeKind::SampledImage { image } => (true, image),
        _ => (false, ty),
    };
    Ok(match types.kind(inner) {
        TypeKind::Image(image) => Some(Kind::Image { image, format: format_of(program, image), has_sampler }),
        TypeKind::Sampler => Some(Kind::Sampler),
        TypeKind::Struct { .. } => {
            let fields = |elements: u64| {
                let limit = |length: Option<u64>, stride: u64| {
                    length.unwrap_or(elements).min(ARRAY_BYTES.div_ceil(stride.max(1)))
                };
                program.layouts.fields(ty, Default::default(), &limit)
            };
            let entries = fields(RUNTIME_ELEMENTS)?.into_iter().map(|field| Entry {
                offset: field.offset,
                scalar: field.scalar,
                is_signed: types.is_signed(field.ty),
                is_pointer: types.pointee(field.ty).is_some(),
            });
            Some(Kind::Buffer(entries.collect(), fields(FEW_ELEMENTS)?.len()))
        }
        _ => None,
    })
}

/// The channels of the declared format, but of 32 bits each, so that rounding hides no difference.
fn format_of(program: &Program, image: ImageType) -> Format {
    let scalar = program.layouts.scalar(image.component);
    let numeric = match scalar.kind {
        ScalarKind::Float => Numeric::Float,
        _ if program.module.types.is_signed(image.component) => Numeric::Sint,
        _ => Numeric::Uint,
    };
    let channels = match format!("{:?}", image.format) {
        _ if scalar.bits == 64 => Channels::R64,
        name if name == "Unknown" || name.starts_with("Rgb") => Channels::Rgba32,
        name if name.starts_with("R11") => Channels::Rgb32,
        name if name.starts_with("Rg") => Channels::Rg32,
        _ => Channels::R32,
    };
    Format::new(channels, numeric)
}

/// A texture that is in no block yet. Its sides differ, so that swapping them shows.
fn texture(image: ImageType, format: Format, has_levels: bool) -> Texture {
    let (extent, faces) = match (image.dim, dimensions(image.dim)) {
        (Dim::DimBuffer, _) => ([RUNTIME_ELEMENTS as u32, 1, 1], 1),
        (Dim::DimCube, _) => ([4, 4, 1], CUBE_FACES),
        (_, 1) => ([32, 1, 1], 1),
        (_, 2) => ([20, 12, 1], if image.multisampled { SAMPLES } else { 1 }),
        _ => ([8, 6, 4], 1),
    };
    let has_levels = has_levels && image.sampled != 2 && image.dim != Dim::DimBuffer && !image.multisampled;
    let nowhere = relume_plan::BlockRange { block: BlockId(0), offset: 0, size: 0 };
    Texture {
        dimension: Dimension::D3,
        extent,
        layers: faces * if image.arrayed { LAYERS } else { 1 },
        levels: if has_levels { extent[0].ilog2() + 1 } else { 1 },
        ..Texture::new_2d(nowhere, format, 1, 1)
    }
}

fn fill_texture(texture: &Texture, style: &Style, rng: &mut Rng) -> Vec<u8> {
    let kind = if texture.format.numeric == Numeric::Float { ScalarKind::Float } else { ScalarKind::Int };
    let scalar = Scalar { kind, bits: texture.format.channels.bits()[0] as u8 };
    let mut bytes = vec![0; texture.range().size as usize];
    for channel in bytes.chunks_exact_mut((scalar.bits / 8).into()) {
        let bits = style.scalar(rng, scalar, texture.format.numeric == Numeric::Sint);
        channel.copy_from_slice(&bits.to_le_bytes()[..channel.len()]);
    }
    bytes
}

fn fill_buffer(entries: &[Entry], style: &Style, rng: &mut Rng) -> Vec<u8> {
    let is_raw = entries.len() >= RAW_WORDS
        && entries.iter().all(|entry| entry.scalar == entries[0].scalar && entry.scalar.bits == 32);
    let mut bytes = vec![0; size_of_entries(entries) as usize];
    for entry in entries {
        let bits = match (entry.is_pointer, is_raw) {
            (true, _) => address_of(BlockId(0)) + 256 * rng.u64(..STRAY_BYTES / 2 / 256),
            (_, true) => style.word(rng, entry.scalar, entry.is_signed),
            _ => style.scalar(rng, entry.scalar, entry.is_signed),
        };
        let size = usize::from(entry.scalar.bits / 8);
        bytes[entry.offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    bytes
}

/// It compares only where the instruction has a reference value.
fn sampler(rng: &mut Rng) -> Sampler {
    let wrap = [if rng.bool() { Wrap::Repeat } else { Wrap::MirroredRepeat }; 3];
    Sampler { mip_filter: Filter::Linear, wrap, compare: Some(Compare::LessOrEqual), ..Sampler::new(Filter::Linear) }
}
