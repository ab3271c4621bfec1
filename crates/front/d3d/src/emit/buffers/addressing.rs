//! From an address in a raw or structured buffer to a pointer, or to the index of a texel.
//!
//! A structured buffer is an array of elements, each an array of the accessed type, so no byte offset is computed. An
//! access uses the widest vectors that its alignment allows.

use relume_ir::{Result, Type, Value};
use relume_lift::memory::strided_array;
use relume_target::Feature;
use smallvec::SmallVec;

use super::Address;
use crate::emit::handles::{Handle, Model};
use crate::emit::{Emitter, width};

/// Consecutive components that are accessed as one scalar or vector.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub first: u32,
    pub count: u32,
    /// The stride of the array that they are one item of.
    stride: u32,
}

/// A number of components, and for how many they take room in an array.
#[derive(Clone, Copy)]
struct Shape {
    count: u32,
    room: u32,
}

const SCALAR: Shape = Shape { count: 1, room: 1 };
/// The best first. A vector of three has the room of four, unless the target can pack it.
const VECTORS: [Shape; 4] = [
    Shape { count: 4, room: 4 },
    Shape { count: 3, room: 4 },
    Shape { count: 3, room: 3 },
    Shape { count: 2, room: 2 },
];

impl Emitter<'_, '_> {
    /// The texel that holds an address.
    pub(in crate::emit) fn word_index(&mut self, handle: &Handle, address: Address) -> Value {
        let word = self.shifted_down(address.offset, 2);
        let Some(element) = address.element else { return word };
        let element = self.bounded_element(handle, element);
        let start = self.scale(element, handle.view.size / 4);
        self.add(start, word)
    }

    /// Keeps `element * stride` from wrapping around into the buffer.
    fn bounded_element(&mut self, handle: &Handle, element: Value) -> Value {
        if matches!(handle.model, Model::Address(_)) {
            return element;
        }
        self.at_most(element, u32::MAX / handle.view.size.max(1) - 1)
    }

    pub(in crate::emit) fn scalar_pointer(&mut self, handle: &Handle, address: Address, ty: Type) -> Result<Value> {
        let stride = width(self.module, ty) / 8;
        self.run_pointer(handle, address, ty, Run { first: 0, count: 1, stride })
    }

    /// Whether `extra` bytes past an address is known to be a multiple of `size`, as is the buffer's stride.
    pub(super) fn is_aligned(&self, handle: &Handle, address: Address, extra: u32, size: u32) -> bool {
        if address.element.is_some() && !handle.view.size.is_multiple_of(size) {
            return false;
        }
        if let Some(offset) = self.values.bits(address.offset) {
            return (offset + u64::from(extra)).is_multiple_of(size.into());
        }
        let alignment = 1u32 << self.alignment_bits(address.offset);
        size.is_power_of_two() && alignment.is_multiple_of(size) && extra.is_multiple_of(size)
    }

    /// Groups the components that `mask` selects into the widest vectors that the alignment allows.
    pub(super) fn runs(&self, handle: &Handle, address: Address, bytes: u32, mask: u8) -> SmallVec<[Run; 4]> {
        let has_window = self.offset_buffer(handle).is_some();
        // The end of a raw view may lie within a vector.
        let widest = if has_window && address.element.is_none() { 1 } else { 4 };
        let can_pack = address.element.is_some() && !has_window && self.context.target.has(Feature::ScalarBlockLayout);
        let mut runs = SmallVec::new();
        let mut first = 0;
        while first < 4 {
            let wanted = ((mask & 0xf) >> first).trailing_ones();
            if wanted == 0 {
                first += 1;
                continue;
            }
            let fits = |shape: &Shape| {
                shape.count <= wanted.min(widest)
                    && (shape.room.is_power_of_two() || can_pack)
                    && self.is_aligned(handle, address, first * bytes, shape.room * bytes)
            };
            let shape = VECTORS.into_iter().find(fits).unwrap_or(SCALAR);
            runs.push(Run { first, count: shape.count, stride: shape.room * bytes });
            first += shape.count;
        }
        runs
    }

    pub(super) fn run_pointer(&mut self, handle: &Handle, address: Address, ty: Type, run: Run) -> Result<Value> {
        if address.element.is_some() && !handle.view.size.is_multiple_of(run.stride) {
            return Err(handle.misuse("an access that is not aligned"));
        }
        if !run.stride.is_power_of_two() {
            self.context.lifted.require("scalarBlockLayout");
        }
        let index = self.item_index(address, run.first * width(self.module, ty) / 8, run.stride);
        let item = self.types.vector(ty, run.count);
        let items_per_element = handle.view.size / run.stride;

        // The buffer is an array of items, unless it is one of elements that each hold several.
        let mut array_item = item;
        let mut array_stride = run.stride;
        let mut path = SmallVec::<[Value; 3]>::from_slice(&[self.u32(0)]);
        if let Some(window) = self.window(handle) {
            // The descriptor need not start at an element, so it is one flat array.
            let element = match address.element {
                Some(element) => self.bounded_element(handle, element),
                None => self.u32(0),
            };
            let start = self.scale(element, items_per_element);
            let flat = self.add(start, index);
            path.push(self.through_window(window, flat, run.stride));
        } else if let Some(element) = address.element {
            path.push(self.bounded_element(handle, element));
            if items_per_element > 1 {
                array_item = strided_array(self, item, Some(items_per_element), run.stride);
                array_stride = handle.view.size;
                path.push(index);
            }
        } else {
            path.push(index);
        }
        let array = strided_array(self, array_item, None, array_stride);
        let block = self.block_pointer(handle, array)?;
        let pointer = self.access_chain(block, &path);
        Ok(self.mark(handle, pointer))
    }

    /// Which item of `stride` bytes lies `extra` bytes past an address, in its element or in a raw buffer.
    fn item_index(&mut self, address: Address, extra: u32, stride: u32) -> Value {
        if let Some(offset) = self.values.bits(address.offset) {
            return self.u32((offset as u32).wrapping_add(extra) / stride);
        }
        // The offset of each component of a raw access wraps at 32 bits.
        let may_wrap = address.element.is_none() && extra >> self.alignment_bits(address.offset) != 0;
        if may_wrap {
            let offset = self.add(address.offset, extra);
            return self.shifted_down(offset, stride.ilog2());
        }
        let start = self.shifted_down(address.offset, stride.ilog2());
        self.add(start, extra / stride)
    }
}
