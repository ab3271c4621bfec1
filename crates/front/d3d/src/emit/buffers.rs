//! Raw and structured buffers.
//!
//! A structured buffer is an array of elements, each an array of the accessed type, so no address is computed. An
//! access uses the widest vectors that its alignment allows.

use relume_ir::spirv::MemoryAccess;
use relume_ir::{Error, Op, Result, Type, Value};
use relume_lift::image::queries;
use relume_lift::memory::{self, strided_array};
use relume_target::Feature;
use smallvec::SmallVec;

use super::handles::{Handle, Model};
use super::{Emitter, width};
use crate::shader::{Class, ResourceKind};

/// Direct3D allows 2,048.
const MAX_STRIDE: u32 = 1 << 20;

/// A place in an untyped buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    /// The element of a structured buffer. A raw buffer has none.
    pub element: Option<Value>,
    /// The byte offset in the element or in the raw buffer.
    pub offset: Value,
}

/// Consecutive components that are accessed as one scalar or vector.
#[derive(Clone, Copy)]
struct Run {
    first: u32,
    count: u32,
    /// The stride of the array that they are one item of.
    stride: u32,
}

impl Emitter<'_, '_> {
    /// The consecutive scalars at an address that `mask` selects. The others are undefined.
    pub fn load_buffer(&mut self, handle: &Handle, address: Address, ty: Type, mask: u8) -> Result<[Value; 4]> {
        if handle.model == Model::Nvapi {
            return self.nvapi_load(address, ty, mask);
        }
        let mut components = [self.undef(ty); 4];
        let bytes = self.check_access(handle, address, ty)?;
        if self.goes_by_words(handle, address, bytes) {
            for index in (0..4).filter(|index| mask >> index & 1 != 0) {
                let low = self.load_word(handle, address, index * bytes)?;
                components[index as usize] = if bytes == 8 {
                    let high = self.load_word(handle, address, index * bytes + 4)?;
                    self.join(ty, [low, high])
                } else {
                    self.bitcast(ty, low)
                };
            }
            return Ok(components);
        }
        for run in self.runs(handle, address, bytes, mask) {
            let pointer = self.run_pointer(handle, address, ty, run)?;
            let loaded = self.load_memory(handle, pointer, bytes);
            for lane in 0..run.count {
                components[(run.first + lane) as usize] = self.extract(loaded, lane);
            }
        }
        Ok(components)
    }

    /// Stores consecutive scalars of one type, leaving out those that are `None`.
    pub fn store_buffer(&mut self, handle: &Handle, address: Address, values: [Option<Value>; 4]) -> Result<()> {
        let Some(ty) = values.iter().flatten().next().map(|&value| self.ty(value)) else { return Ok(()) };
        if handle.view.class != Class::Uav {
            return Err(handle.misuse("a store"));
        }
        if handle.model == Model::Nvapi {
            return self.nvapi_store(address, values);
        }
        if let Some(subject) = self.context.awaited_view() {
            *subject = Some(*handle);
            return Ok(());
        }
        let bytes = self.check_access(handle, address, ty)?;
        let values = values.map(|value| value.map(|value| self.adapt(value, ty)));
        if self.goes_by_words(handle, address, bytes) {
            for (index, value) in (0..).zip(values) {
                let Some(value) = value else { continue };
                let words = if bytes == 8 { self.halves(value) } else { [self.bitcast(Type::U32, value); 2] };
                for (half, word) in (0..bytes / 4).zip(words) {
                    self.store_word(handle, address, index * bytes + 4 * half, word)?;
                }
            }
            return Ok(());
        }
        let mask = (0..).zip(values).map(|(index, value)| u8::from(value.is_some()) << index).sum();
        for run in self.runs(handle, address, bytes, mask) {
            let lanes: SmallVec<[Value; 4]> =
                values[run.first as usize..][..run.count as usize].iter().flatten().copied().collect();
            let pointer = self.run_pointer(handle, address, ty, run)?;
            let stored = self.vector(&lanes);
            self.store_memory(handle, pointer, stored, bytes);
        }
        Ok(())
    }

    /// The residency code of what [`load_buffer`](Self::load_buffer) reads. It makes the buffer a texel buffer.
    pub fn buffer_status(&mut self, handle: &Handle, address: Address, ty: Type, mask: u8) -> Result<Value> {
        if matches!(handle.model, Model::Address(_)) {
            return Err(handle.bad_mapping("has an address, which has no residency status, for"));
        }
        if handle.backing.texels == Some(false) {
            return Err(handle.bad_mapping("has a storage buffer, which has no residency status, for"));
        }
        self.context.lessons.sparse_buffers.borrow_mut().insert((handle.range, handle.view));
        if !self.context.options.texel_buffers && handle.backing.texels.is_none() {
            self.context
                .lifted
                .notice(&format!("{} is a texel buffer, as its residency status is read", handle.name()));
        }
        // A load is far smaller than a tile, so its two ends tell.
        let bytes = self.check_access(handle, address, ty)?;
        let mask = mask.max(1);
        let first = mask.trailing_zeros() * bytes;
        let last = (mask.ilog2() + 1) * bytes - 4;
        let at_first = self.word_status(handle, address, first)?;
        if first == last {
            return Ok(at_first);
        }
        let at_last = self.word_status(handle, address, last)?;
        let starts_mapped = self.is_fully_mapped(at_first);
        Ok(self.select(starts_mapped, at_last, at_first))
    }

    fn word_status(&mut self, handle: &Handle, address: Address, extra: u32) -> Result<Value> {
        let address = Address { offset: self.add(address.offset, extra), ..address };
        let index = self.word_index(handle, address);
        Ok(self.load_texel(handle, &[index], None, &[], true)?.status.expect("the status was asked for"))
    }

    /// The elements of a typed or structured buffer, or the bytes of a raw one.
    pub fn buffer_size(&mut self, handle: &Handle) -> Result<Value> {
        let stride = if handle.view.kind == ResourceKind::StructuredBuffer { stride_of(handle)? } else { 4 };
        let window = self.window(handle);
        let items = if handle.view.kind == ResourceKind::TypedBuffer || self.is_texel_backed(handle) {
            let texels = match window {
                Some(window) => window.size,
                None => {
                    let image = self.image(handle)?;
                    let level = self.u32(0);
                    queries::size(self, image, level)
                }
            };
            if stride > 4 { self.binary_with(Op::UDiv, texels, (stride / 4).into()) } else { texels }
        } else if let Some(window) = window {
            self.binary(Op::UDiv, window.size, stride)
        } else if matches!(handle.model, Model::Address(_)) {
            return Err(handle.bad_mapping("has an address, which has no size, for"));
        } else if handle.view.kind.is_untyped_buffer() {
            let unit = if stride % 4 == 0 { Type::U32 } else { Type::U16 };
            let array = strided_array(self, unit, None, stride);
            let block = self.block_pointer(handle, array)?;
            memory::element_count(self, block)
        } else {
            return Err(handle.misuse("a query for the size of a buffer"));
        };
        Ok(if handle.view.kind == ResourceKind::RawBuffer { self.scale(items, 4) } else { items })
    }

    /// Gives the size of the scalar.
    pub(super) fn check_access(&mut self, handle: &Handle, address: Address, ty: Type) -> Result<u32> {
        let is_structured = handle.view.kind == ResourceKind::StructuredBuffer;
        let bytes = width(self.module, ty) / 8;
        if !handle.view.kind.is_untyped_buffer() || is_structured != address.element.is_some() || bytes < 2 {
            return Err(handle.misuse("this buffer access"));
        }
        if is_structured && stride_of(handle)? % bytes.min(4) != 0 {
            return Err(Error::malformed(format!("the stride of {} does not fit the accessed type", handle.name())));
        }
        if bytes == 2 {
            self.context.require(Feature::Storage16, "a 16-bit value in a buffer")?;
            if self.is_texel_backed(handle) {
                return Err(Error::unsupported(format!("16-bit access to {} needs a storage buffer", handle.name())));
            }
        }
        Ok(bytes)
    }

    fn goes_by_words(&self, handle: &Handle, address: Address, bytes: u32) -> bool {
        self.is_texel_backed(handle) || bytes == 8 && !self.is_aligned(handle, address, 0, 8)
    }

    fn load_word(&mut self, handle: &Handle, address: Address, extra: u32) -> Result<Value> {
        let address = Address { offset: self.add(address.offset, extra), ..address };
        if !self.is_texel_backed(handle) {
            let pointer = self.scalar_pointer(handle, address, Type::U32)?;
            return Ok(self.load_memory(handle, pointer, 4));
        }
        let index = self.word_index(handle, address);
        let texel = self.load_texel(handle, &[index], None, &[], false)?;
        Ok(self.extract(texel.value, 0))
    }

    fn store_word(&mut self, handle: &Handle, address: Address, extra: u32, word: Value) -> Result<()> {
        let address = Address { offset: self.add(address.offset, extra), ..address };
        if self.is_texel_backed(handle) {
            let index = self.word_index(handle, address);
            return self.store_texel(handle, &[index], None, [word; 4]);
        }
        let pointer = self.scalar_pointer(handle, address, Type::U32)?;
        self.store_memory(handle, pointer, word, 4);
        Ok(())
    }

    /// The texel that holds an address.
    pub(super) fn word_index(&mut self, handle: &Handle, address: Address) -> Value {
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

    /// Whether `extra` bytes past an address is known to be a multiple of `size`, as is the buffer's stride.
    fn is_aligned(&self, handle: &Handle, address: Address, extra: u32, size: u32) -> bool {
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
    fn runs(&self, handle: &Handle, address: Address, bytes: u32, mask: u8) -> SmallVec<[Run; 4]> {
        let has_window = self.offset_buffer(handle).is_some();
        // The end of a raw view may lie within a vector.
        let widest = if has_window && address.element.is_none() { 1 } else { 4 };
        let can_pack = address.element.is_some() && !has_window && self.context.target.has(Feature::ScalarBlockLayout);
        let mut runs = SmallVec::new();
        let mut first = 0;
        while first < 4 {
            let wanted = ((mask & 0xf) >> first).trailing_ones();
            // A vector of three has the room of four, unless the target can pack it.
            let fits = |&(count, room): &(u32, u32)| {
                count <= wanted.min(widest)
                    && (room != 3 || can_pack)
                    && self.is_aligned(handle, address, first * bytes, room * bytes)
            };
            let (count, room) = [(4, 4), (3, 4), (3, 3), (2, 2)].into_iter().find(fits).unwrap_or((1, 1));
            if wanted > 0 {
                runs.push(Run { first, count, stride: room * bytes });
            }
            first += count;
        }
        runs
    }

    pub(super) fn scalar_pointer(&mut self, handle: &Handle, address: Address, ty: Type) -> Result<Value> {
        let stride = width(self.module, ty) / 8;
        self.run_pointer(handle, address, ty, Run { first: 0, count: 1, stride })
    }

    fn run_pointer(&mut self, handle: &Handle, address: Address, ty: Type, run: Run) -> Result<Value> {
        let extra = run.first * width(self.module, ty) / 8;
        let index = match self.values.bits(address.offset) {
            Some(offset) => self.u32((offset as u32).wrapping_add(extra) / run.stride),
            // The offset of each component of a raw access wraps at 32 bits.
            None if address.element.is_none() && extra >> self.alignment_bits(address.offset) != 0 => {
                let offset = self.add(address.offset, extra);
                self.shifted_down(offset, run.stride.ilog2())
            }
            None => {
                let start = self.shifted_down(address.offset, run.stride.ilog2());
                self.add(start, extra / run.stride)
            }
        };
        if !run.stride.is_power_of_two() {
            self.context.lifted.require("scalarBlockLayout");
        }
        let mut item = self.types.vector(ty, run.count);
        let mut stride = run.stride;
        let mut path = SmallVec::<[Value; 3]>::from_slice(&[self.u32(0), index]);
        if address.element.is_some() && !handle.view.size.is_multiple_of(stride) {
            return Err(handle.misuse("an access that is not aligned"));
        }
        if let Some(window) = self.window(handle) {
            // The descriptor need not start at an element, so it is one flat array.
            let element = address.element.map_or(path[0], |element| self.bounded_element(handle, element));
            let start = self.scale(element, handle.view.size / stride);
            let flat = self.add(start, index);
            path[1] = self.through_window(window, flat, stride);
        } else if let Some(element) = address.element {
            path[1] = self.bounded_element(handle, element);
            if handle.view.size > stride {
                item = strided_array(self, item, Some(handle.view.size / stride), stride);
                stride = handle.view.size;
                path.push(index);
            }
        }
        let array = strided_array(self, item, None, stride);
        let block = self.block_pointer(handle, array)?;
        let pointer = self.access_chain(block, &path);
        Ok(self.mark(handle, pointer))
    }

    /// The memory operands of an access. An address has no variable that could say it is coherent.
    fn memory_operands(handle: &Handle, alignment: u32) -> SmallVec<[u32; 2]> {
        if !matches!(handle.model, Model::Address(_)) {
            return SmallVec::new();
        }
        let mut access = MemoryAccess::ALIGNED;
        access.set(MemoryAccess::VOLATILE, handle.view.is_coherent || handle.view.is_rasterizer_ordered);
        [access.bits(), alignment].into()
    }

    pub(super) fn load_memory(&mut self, handle: &Handle, pointer: Value, alignment: u32) -> Value {
        self.mark(handle, pointer);
        let (_, ty) = memory::pointee(self, pointer);
        self.emit_with(Op::Load, ty, &[pointer], &Self::memory_operands(handle, alignment))
    }

    fn store_memory(&mut self, handle: &Handle, pointer: Value, value: Value, alignment: u32) {
        self.emit_with(Op::Store, Type::VOID, &[pointer, value], &Self::memory_operands(handle, alignment));
    }
}

fn stride_of(handle: &Handle) -> Result<u32> {
    match handle.view.size {
        stride @ 2..=MAX_STRIDE if stride % 2 == 0 => Ok(stride),
        stride => Err(Error::malformed(format!("{} has a stride of {stride} bytes", handle.name()))),
    }
}
