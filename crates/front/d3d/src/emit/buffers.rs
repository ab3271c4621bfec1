//! Raw and structured buffers: loads, stores and sizes.

mod addressing;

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
                components[index as usize] = self.load_by_words(handle, address, index * bytes, ty)?;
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
                self.store_by_words(handle, address, index * bytes, value)?;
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
        let kind = handle.view.kind;
        // A raw buffer is counted in words at first.
        let stride = if kind == ResourceKind::StructuredBuffer { stride_of(handle)? } else { 4 };
        let count = if kind == ResourceKind::TypedBuffer || self.is_texel_backed(handle) {
            let texels = self.texel_count(handle)?;
            if stride > 4 { self.binary_with(Op::UDiv, texels, (stride / 4).into()) } else { texels }
        } else {
            self.element_count(handle, stride)?
        };
        Ok(if kind == ResourceKind::RawBuffer { self.scale(count, 4) } else { count })
    }

    fn texel_count(&mut self, handle: &Handle) -> Result<Value> {
        if let Some(window) = self.window(handle) {
            return Ok(window.size);
        }
        let image = self.image(handle)?;
        let level = self.u32(0);
        Ok(queries::size(self, image, level))
    }

    /// How many times `stride` bytes fit in a storage buffer.
    fn element_count(&mut self, handle: &Handle, stride: u32) -> Result<Value> {
        if let Some(window) = self.window(handle) {
            return Ok(self.binary(Op::UDiv, window.size, stride));
        }
        if matches!(handle.model, Model::Address(_)) {
            return Err(handle.bad_mapping("has an address, which has no size, for"));
        }
        if !handle.view.kind.is_untyped_buffer() {
            return Err(handle.misuse("a query for the size of a buffer"));
        }
        let unit = if stride.is_multiple_of(4) { Type::U32 } else { Type::U16 };
        let array = strided_array(self, unit, None, stride);
        let block = self.block_pointer(handle, array)?;
        Ok(memory::element_count(self, block))
    }

    /// Makes sure that a buffer can be accessed as a scalar type, and gives the bytes of that.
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

    /// Whether scalars of this size are accessed word by word: in texels, or where 64 bits may be misaligned.
    fn goes_by_words(&self, handle: &Handle, address: Address, bytes: u32) -> bool {
        self.is_texel_backed(handle) || (bytes == 8 && !self.is_aligned(handle, address, 0, 8))
    }

    /// Loads a scalar of one or two words that lies `extra` bytes past an address.
    fn load_by_words(&mut self, handle: &Handle, address: Address, extra: u32, ty: Type) -> Result<Value> {
        let low = self.load_word(handle, address, extra)?;
        if width(self.module, ty) < 64 {
            return Ok(self.bitcast(ty, low));
        }
        let high = self.load_word(handle, address, extra + 4)?;
        Ok(self.join(ty, [low, high]))
    }

    fn store_by_words(&mut self, handle: &Handle, address: Address, extra: u32, value: Value) -> Result<()> {
        if self.bits_of(value) < 64 {
            let word = self.bitcast(Type::U32, value);
            return self.store_word(handle, address, extra, word);
        }
        let [low, high] = self.halves(value);
        self.store_word(handle, address, extra, low)?;
        self.store_word(handle, address, extra + 4, high)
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
