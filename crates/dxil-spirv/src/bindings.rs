//! Asks the host where each resource is, and makes a [`Layout`] of the answers.
//!
//! The root block holds the addresses of the root descriptors and then the root constants, among which are the starts
//! of the tables. A local root signature is not asked for: the host declares its parameters in order.

use std::collections::HashMap;

use relume::direct3d::{
    Backing, Bytecode, Class, HeapBound, HeapView, Layout, Mapping, ResourceKind, Slot, Source, Stage, UsedResource,
};

use crate::abi::{self, ALL, Callback, Descriptor, Registers, UavDescriptors};
use crate::boundary::{Failure, Result};
use crate::options::Settings;

const RAW_VIEW_ALIGNMENT: u32 = 16;
/// The size and the alignment of a device address, and of the handle of a local table.
const ADDRESS_WORDS: u32 = 2;
/// A host that asks for a robust heap keeps this many samplers in each of its sampler heaps.
const SAMPLER_HEAP_SIZE: u32 = 2048;

#[derive(Default)]
pub struct Remappers {
    pub srv: Callback<Registers, abi::SrvDescriptors>,
    pub sampler: Callback<Registers, Descriptor>,
    pub cbv: Callback<Registers, abi::CbvDescriptor>,
    pub uav: Callback<abi::UavRegisters, UavDescriptors>,
}

enum Answer {
    Descriptors(UavDescriptors),
    /// Root constants, from this word on.
    Constants(u32),
}

fn question(stage: Option<Stage>, position: usize, resource: &UsedResource) -> Registers {
    // Only a texel buffer has a residency status.
    let kind = if resource.reads_status { ResourceKind::TypedBuffer } else { resource.kind };
    Registers {
        stage: abi::stage_number(stage),
        kind: abi::kind_number(kind),
        resource_index: position as u32,
        space: if resource.register.is_some() { resource.space } else { ALL },
        first: resource.register.unwrap_or(ALL),
        count: resource.count.unwrap_or(ALL),
        alignment: alignment(resource),
    }
}

/// The power of two that the start of a raw or structured view is a multiple of.
fn alignment(resource: &UsedResource) -> u32 {
    match resource.stride {
        Some(stride) => stride & stride.wrapping_neg(),
        None if resource.kind == ResourceKind::RawBuffer => RAW_VIEW_ALIGNMENT,
        None => 0,
    }
}

impl Remappers {
    /// Without a callback, the set is the space and the binding is the register.
    fn ask(&self, resource: &UsedResource, registers: Registers) -> Option<Answer> {
        let view = Descriptor { set: registers.space, binding: registers.first, ..Descriptor::default() };
        let mut found = UavDescriptors { view, ..UavDescriptors::default() };
        match resource.class {
            Class::Sampler => found.view = self.sampler.ask(&registers, view)?,
            Class::Uav => {
                found =
                    self.uav.ask(&abi::UavRegisters { registers, has_counter: resource.has_counter.into() }, found)?
            }
            Class::Srv => {
                let answer = self.srv.ask(&registers, abi::SrvDescriptors { view, ..Default::default() })?;
                found.view = answer.view;
                found.offsets = answer.offsets;
            }
            Class::Cbv => {
                let answer = self.cbv.ask(&registers, abi::CbvDescriptor { view, is_root_constants: 0 })?;
                if answer.is_root_constants != 0 {
                    return Some(Answer::Constants(answer.view.set));
                }
                found.view = answer.view;
            }
        }
        Some(Answer::Descriptors(found))
    }

    /// Shows the host the resources of every export.
    pub fn scan(&self, bytecode: &Bytecode) -> Result<()> {
        for (index, export) in bytecode.exports().iter().enumerate() {
            for (position, resource) in bytecode.resources(index)?.iter().enumerate() {
                self.ask(resource, question(export.stage, position, resource)).ok_or_else(|| refused(resource))?;
            }
        }
        Ok(())
    }
}

fn name(resource: &UsedResource) -> String {
    match resource.register {
        Some(register) => format!("{}{register} of space {}", resource.class.letter(), resource.space),
        None => format!("a {:?} of the heap", resource.kind),
    }
}

fn refused(resource: &UsedResource) -> Failure {
    Failure::argument(format!("the host has no binding for {}", name(resource)))
}

/// The parameters of a local root signature, which lie in the shader record.
#[derive(Default)]
pub struct LocalRoot {
    mappings: Vec<Mapping>,
    next_word: u32,
    /// The word of the table whose ranges are being added.
    pub open_table: Option<u32>,
}

impl LocalRoot {
    pub fn allocate(&mut self, words: u32, alignment: u32) -> u32 {
        let first = self.next_word.checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
        self.next_word = first.saturating_add(words);
        first
    }

    pub fn allocate_address(&mut self) -> u32 {
        self.allocate(ADDRESS_WORDS, ADDRESS_WORDS)
    }

    pub fn add(&mut self, mapping: Mapping) {
        self.mappings.push(mapping.with_local(true));
    }

    /// Where the first register of a resource comes from, if a parameter covers it.
    fn source(&self, resource: &UsedResource) -> Option<Source> {
        let register = resource.register?;
        let covers = |mapping: &&Mapping| {
            (mapping.class, mapping.space) == (resource.class, resource.space)
                && register.checked_sub(mapping.register).is_some_and(|skipped| skipped < mapping.count)
        };
        let mapping = self.mappings.iter().find(covers)?;
        Some(match mapping.source {
            Source::Table { word, offset } => {
                Source::Table { word, offset: offset.wrapping_add(register - mapping.register) }
            }
            other => other,
        })
    }
}

/// All that a host says about bindings.
#[derive(Default)]
pub struct Bindings {
    pub remappers: Remappers,
    pub root_constant_words: u32,
    pub root_descriptors: u32,
    pub local: LocalRoot,
    /// The uniform buffer with the number of descriptors in the heap. One more lies behind them.
    pub heap_size: Option<Slot>,
    pub heap_bytes: Option<HeapBytes>,
}

/// The buffer through which the heap's own bytes are seen.
#[derive(Clone, Copy)]
pub struct HeapBytes {
    pub slot: Slot,
    /// Whether it only holds their address.
    pub is_indirect: bool,
}

impl Bindings {
    pub fn layout(&self, settings: &Settings, stage: Option<Stage>, resources: &[UsedResource]) -> Result<Layout> {
        let mut layout = settings.layout.clone();
        layout.heaps.indirect_addresses = self.heap_bytes.is_some_and(|bytes| bytes.is_indirect);
        if settings.has_robust_heap {
            layout.heaps.bound = Some(self.heap_bound(stage)?);
            layout.heaps.last_sampler = Some(SAMPLER_HEAP_SIZE - 1);
        }
        let mut known = HashMap::new();
        for (position, resource) in resources.iter().enumerate() {
            let registers = question(stage, position, resource);
            let Some(register) = resource.register else {
                layout.heap_views.push(self.heap_view(settings, resource, registers)?);
                continue;
            };
            // If the code needs a resource that the host refuses, compiling says so.
            let Some(mapping) = self.mapping(settings, resource, registers)? else { continue };
            let earlier = known.insert((resource.class, resource.space, register), mapping);
            if earlier.is_some_and(|earlier| earlier != mapping) {
                return Err(Failure::unsupported(&format!("a second binding for {}", name(resource))));
            }
            layout.mappings.push(mapping);
        }
        Ok(layout)
    }

    fn heap_bound(&self, stage: Option<Stage>) -> Result<HeapBound> {
        if let Some(slot) = self.heap_size {
            return Ok(HeapBound::Uniform(slot));
        }
        if let Some(HeapBytes { slot, is_indirect: false }) = self.heap_bytes {
            return Ok(HeapBound::Table(slot));
        }
        // The table with the addresses of the acceleration structures is as long as the heap.
        let stage = abi::stage_number(stage);
        let kind = abi::kind_number(ResourceKind::AccelerationStructure);
        let registers =
            Registers { stage, kind, resource_index: ALL, space: ALL, first: ALL, count: ALL, alignment: 0 };
        match self.remappers.srv.ask(&registers, Default::default()) {
            Some(answer) if answer.view.descriptor_type == abi::STORAGE_BUFFER => {
                Ok(HeapBound::Table(answer.view.slot()))
            }
            _ => Err(Failure::argument("a robust heap needs its size, or a table of addresses")),
        }
    }

    fn heap_view(&self, settings: &Settings, resource: &UsedResource, registers: Registers) -> Result<HeapView> {
        let found = match self.remappers.ask(resource, registers) {
            Some(Answer::Descriptors(found)) if found.view.uses_heap != 0 => found,
            _ => return Err(refused(resource)),
        };
        if found.view.heap_offset != 0 {
            return Err(Failure::unsupported("an offset on the indices that a shader has for the heap"));
        }
        Ok(HeapView::new(resource.class, resource.kind, resource.stride, self.backing(settings, resource, found)?))
    }

    /// Where a resource is, unless the host refuses it.
    fn mapping(&self, settings: &Settings, resource: &UsedResource, registers: Registers) -> Result<Option<Mapping>> {
        let from = |source| Mapping::new(resource.class, registers.space, registers.first, source);
        let local = self.local.source(resource);
        if let Some(source @ (Source::Constants { .. } | Source::Address { .. })) = local {
            return Ok(Some(from(source).with_local(true)));
        }
        let mut answer = self.remappers.ask(resource, registers);
        // A host refuses an unbounded array on a lone descriptor, and expects to be asked for one element.
        let is_single = answer.is_none() && registers.count == ALL;
        if is_single {
            answer = self.remappers.ask(resource, Registers { count: 1, ..registers });
        }

        let found = match answer {
            None => return Ok(None),
            Some(Answer::Descriptors(found)) => found,
            Some(Answer::Constants(offset)) => {
                let words = self.root_constant_words.saturating_sub(offset);
                return Ok(Some(from(Source::Constants { word: self.constant_word(offset), words })));
            }
        };
        let view = found.view;
        if view.descriptor_type == abi::DEVICE_ADDRESS {
            return Ok(Some(from(Source::Address { word: view.root_index.saturating_mul(ADDRESS_WORDS) })));
        }
        let mapping = if view.uses_heap == 0 {
            let has_counter = resource.has_counter && self.remappers.uav.function.is_some();
            let counter = if has_counter { Some(found.counter.slot()) } else { None };
            from(Source::Fixed { set: view.set, binding: view.binding, counter })
        } else if let Some(table) = local {
            from(table).with_local(true)
        } else {
            from(Source::Table { word: self.constant_word(view.root_index), offset: view.heap_offset })
        };
        Ok(Some(mapping.with_single(is_single).with_backing(self.backing(settings, resource, found)?)))
    }

    /// The word of the root block that holds a root constant.
    fn constant_word(&self, index: u32) -> u32 {
        self.root_descriptors.saturating_mul(ADDRESS_WORDS).saturating_add(index)
    }

    fn backing(&self, settings: &Settings, resource: &UsedResource, found: UavDescriptors) -> Result<Backing> {
        let UavDescriptors { view, counter, offsets } = found;
        if view.descriptor_type > abi::UNIFORM_BUFFER {
            return Err(Failure::unsupported("an input attachment"));
        }
        let is_storage = view.descriptor_type == abi::STORAGE_BUFFER;
        let is_untyped = matches!(resource.kind, ResourceKind::RawBuffer | ResourceKind::StructuredBuffer);
        let mut backing = Backing::default();
        if is_untyped {
            backing.texels = Some(!is_storage);
        }
        if resource.has_counter {
            self.place_counter(settings, view, counter, &mut backing)?;
        }
        if view.uses_heap == 0 {
            return Ok(backing);
        }

        if resource.kind == ResourceKind::AccelerationStructure && is_storage {
            backing.addresses = Some(view.slot());
        } else {
            backing.heap = Some(view.slot());
        }
        let has_offsets = match resource.kind {
            // A raw view may end at any word.
            ResourceKind::RawBuffer if is_storage => settings.storage_alignment > 4,
            ResourceKind::StructuredBuffer if is_storage => settings.storage_alignment > alignment(resource),
            kind => (is_untyped || kind == ResourceKind::TypedBuffer) && settings.has_texel_offsets,
        };
        if has_offsets {
            backing.offsets = Some(offsets.slot());
        }
        Ok(backing)
    }

    fn place_counter(
        &self,
        settings: &Settings,
        view: Descriptor,
        counter: Descriptor,
        backing: &mut Backing,
    ) -> Result<()> {
        let element = |descriptor: Descriptor| match descriptor.uses_heap {
            0 => None,
            _ => Some((descriptor.root_index, descriptor.heap_offset)),
        };
        if element(view) != element(counter) {
            return Err(Failure::unsupported("a counter that is indexed unlike its view"));
        }
        if counter.uses_heap == 0 {
            backing.texel_counter = counter.descriptor_type != abi::STORAGE_BUFFER;
        } else if counter.descriptor_type != abi::TEXEL_BUFFER && settings.has_device_addresses {
            backing.addresses = Some(self.heap_bytes.map_or(counter.slot(), |bytes| bytes.slot));
        } else {
            backing.counters = Some(counter.slot());
        }
        Ok(())
    }
}
