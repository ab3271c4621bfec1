//! Indices into the heaps, and the side tables that a host keeps for each element.
//!
//! Direct3D lets a view start nearly anywhere in a buffer, and Vulkan does not. So a host may bind a larger, aligned
//! range, and say in an *offset buffer* which part of it is the view. The shader then checks the bounds itself.

use relume_ir::spirv::StorageClass;
use relume_ir::{Op, Result, Type, Value};
use relume_lift::memory::{self, strided_array};

use super::handles::{Handle, Model, RootWord};
use super::{Context, Emitter};
use crate::api::{HeapBound, Heaps, Slot, Spacing};
use crate::shader::{Class, ResourceKind};

/// A byte offset that no buffer reaches, and that leaves room for the access itself.
const UNREACHED_BYTE: u32 = 0xffff_ff00;

/// The part of a descriptor that is the view, in bytes or in texels.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub start: Value,
    pub size: Value,
}

impl Context<'_> {
    pub(super) fn heaps(&self) -> Heaps {
        self.options.layout.as_ref().map_or_else(Heaps::default, |layout| layout.heaps)
    }
}

impl Emitter<'_, '_> {
    /// The heap index at which a table starts.
    pub(super) fn table_start(&mut self, word: RootWord, class: Class) -> Result<Value> {
        let handle = self.load_root(word, None)?;
        if !word.is_local {
            return Ok(handle);
        }
        let heaps = self.context.heaps();
        let shift = if class == Class::Sampler { heaps.local_sampler_table_shift } else { heaps.local_table_shift };
        Ok(self.shr(handle, shift.min(u32::BITS - 1)))
    }

    /// The index of a handle in its array, within the bounds of the heap if the layout has them.
    pub(super) fn element_of(&mut self, handle: &Handle) -> Value {
        if handle.model != Model::Heap {
            return handle.index;
        }
        let heaps = self.context.heaps();
        let last = match (handle.view.class, heaps.last_sampler, heaps.bound) {
            (Class::Sampler, Some(last), _) => self.u32(last),
            (Class::Sampler, None, _) | (_, _, None) => return handle.index,
            (_, _, Some(HeapBound::Uniform(slot))) => self.load_uniform(slot, Type::U32, "heap_bound"),
            (_, _, Some(HeapBound::Table(slot))) => {
                let table = self.pair_table(slot, "heap_addresses");
                let entries = memory::element_count(self, table);
                let elements = self.binary(Op::UDiv, entries, heaps.address_spacing.stride.max(1));
                self.binary(Op::ISub, elements, 1)
            }
        };
        self.binary(Op::UMin, handle.index, last)
    }

    fn load_uniform(&mut self, slot: Slot, ty: Type, name: &str) -> Value {
        let variable = self.side_buffer(slot, StorageClass::Uniform, ty, name);
        let member = self.u32(0);
        let pointer = self.access_chain(variable, &[member]);
        self.load(pointer)
    }

    fn pair_array(&mut self) -> Type {
        let pair = self.types.vector(Type::U32, 2);
        strided_array(self, pair, None, 8)
    }

    fn pair_table(&mut self, slot: Slot, name: &str) -> Value {
        let array = self.pair_array();
        self.side_buffer(slot, StorageClass::StorageBuffer, array, name)
    }

    fn load_entry(&mut self, table: Value, spacing: Spacing, handle: &Handle) -> Value {
        let element = self.element_of(handle);
        let start = self.scale(element, spacing.stride);
        let entry = self.add(start, spacing.first);
        let pointer = memory::element_pointer(self, table, entry);
        memory::load(self, pointer)
    }

    /// The address of the counter or the acceleration structure of a heap element, if the layout has such a table.
    pub(super) fn heap_address(&mut self, handle: &Handle) -> Result<Option<Value>> {
        let heaps = self.context.heaps();
        let own_array = if handle.view.class == Class::Uav { handle.backing.counters } else { handle.backing.heap };
        let slot = match (handle.backing.addresses, own_array, heaps.addresses) {
            (Some(slot), ..) | (None, None, Some(slot)) => slot,
            _ => return Ok(None),
        };
        let table = if heaps.indirect_addresses {
            let pair = self.types.vector(Type::U32, 2);
            let address = self.load_uniform(slot, pair, "heap_addresses");
            let array = self.pair_array();
            let block = self.block_of(array);
            self.physical_pointer(block, address)?
        } else {
            self.pair_table(slot, "heap_addresses")
        };
        Ok(Some(self.load_entry(table, heaps.address_spacing, handle)))
    }

    /// The offset buffer that applies to a handle, if any does.
    pub(super) fn offset_buffer(&self, handle: &Handle) -> Option<(Slot, Spacing)> {
        if handle.model != Model::Heap || !handle.view.kind.is_buffer() {
            return None;
        }
        let heaps = self.context.heaps();
        if handle.view.kind == ResourceKind::TypedBuffer || self.is_texel_backed(handle) {
            return Some((handle.backing.offsets.or(heaps.texel_offsets)?, heaps.texel_offset_spacing));
        }
        // A raw view may end at any word, however its start is aligned.
        let granule = if handle.view.kind == ResourceKind::RawBuffer { 4 } else { handle.view.alignment() };
        let usual = if self.context.target.storage_buffer_alignment() > granule { heaps.offsets } else { None };
        Some((handle.backing.offsets.or(usual)?, heaps.offset_spacing))
    }

    pub(super) fn window(&mut self, handle: &Handle) -> Option<Window> {
        let (slot, spacing) = self.offset_buffer(handle)?;
        let table = self.pair_table(slot, "heap_offsets");
        let entry = self.load_entry(table, spacing, handle);
        Some(Window { start: self.extract(entry, 0), size: self.extract(entry, 1) })
    }

    /// Turns an index into a view into one into its descriptor, which is out of bounds if the first is. The items
    /// are `unit` bytes or texels long, which is a power of two.
    pub(super) fn through_window(&mut self, window: Window, index: Value, unit: u32) -> Value {
        let first = self.shr(window.start, unit.ilog2());
        let count = self.shr(window.size, unit.ilog2());
        let is_inside = self.compare(Op::ULessThan, index, count);
        let moved = self.add(first, index);
        self.select(is_inside, moved, UNREACHED_BYTE / unit)
    }
}
