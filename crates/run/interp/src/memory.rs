//! The bytes of a run, and the descriptors through which one program sees them.

use relume_ir::spirv::Dim;
use relume_ir::{Scalar, Type, TypeKind, Value};
use relume_plan::{Block, BlockId, BlockRange, Dimension, Plan, Resource, Sampler, Texture};

use crate::cell::Cell;
use crate::machine::Identity;
use crate::program::{self, Program};
use crate::stop::{Result, Stop};

/// Blocks lie this many address bits apart, so that an overrun does not land in the next one.
const BLOCK_ADDRESS_BITS: u32 = 36;

/// The number that up to eight bytes spell.
#[inline]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    match <[u8; 4]>::try_from(bytes) {
        Ok(word) => u32::from_le_bytes(word).into(),
        Err(_) => bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

/// The device address of a block.
pub(crate) fn address_of(block: BlockId) -> u64 {
    (block.0 as u64 + 1) << BLOCK_ADDRESS_BITS
}

/// A pointer into a descriptor, or an image or a sampler: 12 bits for the variable, 20 for the element of its array
/// and 32 for the byte offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle(pub u64);

impl Handle {
    const MAX_RESOURCES: usize = 1 << 12;
    const MAX_ELEMENT: u64 = (1 << 20) - 1;

    pub fn of_resource(index: usize) -> Result<Self> {
        if index >= Self::MAX_RESOURCES {
            return Err(Stop::unsupported(format!("the interpreter takes at most {} resources", Self::MAX_RESOURCES)));
        }
        Ok(Self((index as u64) << 52))
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    fn resource(self) -> usize {
        (self.0 >> 52) as usize
    }

    fn element(self) -> u32 {
        (self.0 >> 32 & Self::MAX_ELEMENT) as u32
    }

    pub fn offset(self) -> u64 {
        u64::from(self.0 as u32)
    }

    pub fn with_element(self, element: u64) -> Self {
        Self(self.0 | element.min(Self::MAX_ELEMENT) << 32)
    }

    /// A pointer that leaves the range of offsets stays out of bounds for good.
    pub fn advanced(self, bytes: i128) -> Self {
        let moved = u32::try_from(i128::from(self.offset()).saturating_add(bytes)).ok();
        // A pointer that has left the range of offsets never comes back.
        let is_lost = self.offset() == u64::from(u32::MAX);
        let offset = if is_lost { u32::MAX } else { moved.unwrap_or(u32::MAX) };
        Self(self.0 - self.offset() + u64::from(offset))
    }
}

/// What is known about a byte that was written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    /// An index into [`Memory::writers`].
    pub writer: u32,
    pub culprit: Option<Value>,
    /// The scalar that it is part of, and its position there.
    pub scalar: Scalar,
    pub position: u8,
}

/// The blocks of a plan, and after them its push constants.
#[derive(Clone)]
pub(crate) struct Memory {
    pub blocks: Vec<Block>,
    /// For each block, a mark for each byte, or nothing as long as none is needed.
    marks: Vec<Vec<Option<Mark>>>,
    /// Every invocation so far, if all writes are to be marked and not only the undefined ones.
    pub writers: Option<Vec<Identity>>,
    pub writer: u32,
    /// The block that stands for every address outside the others, where inputs are made up.
    pub stray: Option<BlockId>,
}

impl Memory {
    pub fn new(plan: &Plan) -> Self {
        let (mut blocks, bytes) = plan.relocated(address_of);
        blocks.push(Block { name: "the push constants".to_owned(), bytes });
        Self { marks: vec![Vec::new(); blocks.len()], blocks, writers: None, writer: 0, stray: None }
    }

    fn whole(&self, block: BlockId) -> BlockRange {
        BlockRange { block, offset: 0, size: self.blocks[block.0].bytes.len() as u64 }
    }

    /// The block that holds an address, and the offset in it.
    pub fn find(&self, address: u64) -> Option<(BlockRange, u64)> {
        // The push constants come last, and have no address.
        let addressable = self.blocks.len() - 1;
        let number = (address >> BLOCK_ADDRESS_BITS) as usize;
        if (1..=addressable).contains(&number) {
            let range = self.whole(BlockId(number - 1));
            let offset = address - address_of(range.block);
            if offset < range.size {
                return Some((range, offset));
            }
        }
        // The upper half is left for what lies behind the address.
        let range = self.whole(self.stray?);
        Some((range, address.checked_rem(range.size / 2)?))
    }

    #[inline]
    fn locate(range: BlockRange, offset: u64, scalar: Scalar) -> Option<std::ops::Range<usize>> {
        let end = offset.checked_add((scalar.bits / 8).into()).filter(|&end| end <= range.size)?;
        Some((range.offset + offset) as usize..(range.offset + end) as usize)
    }

    /// Gives nothing out of bounds.
    #[inline]
    pub fn read(&self, range: BlockRange, offset: u64, scalar: Scalar) -> Option<Cell> {
        let span = Self::locate(range, offset, scalar)?;
        let marks = self.marks[range.block.0].get(span.clone()).unwrap_or(&[]);
        let culprit = marks.iter().find_map(|mark| mark.as_ref()?.culprit);
        Some(Cell { bits: little_endian(&self.blocks[range.block.0].bytes[span]), culprit })
    }

    /// Tells whether the place is in bounds. If not, it does nothing.
    #[inline]
    pub fn write(&mut self, range: BlockRange, offset: u64, scalar: Scalar, cell: Cell) -> bool {
        let Some(span) = Self::locate(range, offset, scalar) else { return false };
        let bytes = &mut self.blocks[range.block.0].bytes;
        let marks = &mut self.marks[range.block.0];
        bytes[span.clone()].copy_from_slice(&cell.bits.to_le_bytes()[..span.len()]);
        if self.writers.is_some() || !cell.is_defined() {
            marks.resize(bytes.len(), None);
        }
        for (position, mark) in (0..).zip(marks.get_mut(span).unwrap_or(&mut [])) {
            *mark = Some(Mark { writer: self.writer, culprit: cell.culprit, scalar, position });
        }
        true
    }

    pub fn marks(&self, block: usize) -> &[Option<Mark>] {
        &self.marks[block]
    }

    /// Refuses a run that has left an undefined value in memory.
    pub fn check_defined(&self, program: &Program) -> Result<()> {
        for (block, marks) in self.blocks.iter().zip(&self.marks) {
            if let Some((offset, culprit)) = (0..).zip(marks).find_map(|(at, mark)| Some((at, mark.as_ref()?.culprit?)))
            {
                return Err(Stop::reaches(program.module, culprit, format_args!("byte {offset} of {:?}", block.name)));
            }
        }
        Ok(())
    }
}

/// What one descriptor offers. A null descriptor offers nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bound {
    pub buffer: Option<BlockRange>,
    /// A texel buffer is a 1D texture here.
    pub texture: Option<Texture>,
    pub sampler: Option<Sampler>,
}

/// The descriptors behind each resource of a program, sorted by their element.
#[derive(Default)]
pub(crate) struct Bindings {
    resources: Vec<Vec<(u32, Bound)>>,
    /// Whether an index into an array of descriptors wraps around, as suits made-up inputs.
    pub wraps: bool,
}

impl Bindings {
    pub fn new(program: &Program, plan: &Plan) -> Self {
        let bind = |resource: &program::Resource| {
            let Some(binding) = resource.binding else {
                let size = plan.push_constants.len() as u64;
                let buffer = Some(BlockRange { block: BlockId(plan.blocks.len()), offset: 0, size });
                return vec![(0, Bound { buffer, ..Bound::default() })];
            };
            let here = plan.descriptors.iter().filter(|descriptor| (descriptor.set, descriptor.binding) == binding);
            let fitting = here.filter(|descriptor| fits(program, resource.ty, &descriptor.resource, plan));
            let mut elements: Vec<_> = fitting.map(|found| (found.element, offer(&found.resource, plan))).collect();
            elements.sort_by_key(|&(element, _)| element);
            elements.dedup_by_key(|&mut (element, _)| element);
            elements
        };
        Self { resources: program.resources.iter().map(bind).collect(), wraps: false }
    }

    #[inline]
    pub fn get(&self, program: &Program, handle: Cell) -> Result<&Bound> {
        let handle = match handle.culprit {
            Some(culprit) => return Err(Stop::reaches(program.module, culprit, "the choice of a descriptor")),
            None => Handle(handle.bits),
        };
        let elements = self.resources.get(handle.resource()).map_or(&[][..], Vec::as_slice);
        let found = match elements.binary_search_by_key(&handle.element(), |&(element, _)| element) {
            Ok(position) => Some(position),
            Err(_) if self.wraps => (handle.element() as usize).checked_rem(elements.len()),
            Err(_) => None,
        };
        found.map(|position| &elements[position].1).ok_or_else(|| {
            let resource = program.resources.get(handle.resource());
            let (set, binding) = resource.and_then(|resource| resource.binding).unwrap_or_default();
            let element = handle.element();
            Stop::unsupported(format!("set {set}, binding {binding}, element {element} has no fitting resource"))
        })
    }
}

/// Whether a variable of this type can use the resource.
pub(crate) fn fits(program: &Program, ty: Type, resource: &Resource, plan: &Plan) -> bool {
    let types = &program.module.types;
    let offered = offer(resource, plan);
    let is_null = matches!(resource, Resource::Null(_));
    match types.kind(ty) {
        _ if is_null => true,
        TypeKind::Sampler => offered.sampler.is_some(),
        TypeKind::SampledImage { image } => {
            (offered.sampler.is_some() || resource.range().is_some()) && fits(program, image, resource, plan)
        }
        TypeKind::Image(image) => offered.texture.is_some_and(|texture| {
            texture.format.has_integers() == matches!(types.kind(image.component), TypeKind::Int { .. })
                && (image.dim == Dim::DimBuffer) == resource.range().is_some()
        }),
        TypeKind::AccelerationStructure => matches!(resource, Resource::AccelerationStructure(_)),
        _ => matches!(resource, Resource::UniformBuffer(_) | Resource::StorageBuffer(_)),
    }
}

fn offer(resource: &Resource, plan: &Plan) -> Bound {
    let texture = resource.texture().map(|id| plan.textures[id.0].clone());
    match *resource {
        Resource::UniformTexelBuffer(range, format) | Resource::StorageTexelBuffer(range, format) => {
            let width = (range.size / format.size()).try_into().unwrap_or(u32::MAX);
            let texture = Texture { dimension: Dimension::D1, ..Texture::new_2d(range, format, width, 1) };
            Bound { texture: Some(texture), ..Bound::default() }
        }
        Resource::Sampler(sampler) | Resource::CombinedImageSampler(_, sampler) => {
            Bound { buffer: None, texture, sampler: Some(sampler) }
        }
        _ => Bound { buffer: resource.range(), texture, sampler: None },
    }
}
