//! Buffer, flat and scalar memory instructions: from a V# or a pointer to an address in host memory.
//!
//! A binding that ends where its V# does leaves the range check to robust buffer access. Where the two differ, the
//! shader checks for itself and the binding is open-ended.

use relume_ir::{Builder, Error, ErrorKind, Op, PrivateOp, Result, Type, Value, ValueList};
use relume_target::{Feature, Origin};
use smallvec::SmallVec;

use super::Binder;
use super::formats::{Format, PLAIN_SELECTS};
use super::handles::{DescriptorId, Handle};
use super::memory::{Address, Memory};
use super::resources::{Usage, View, private_array};
use crate::access::{Action, is_coherent_load};
use crate::api::Stage;
use crate::decode::{Encoding, Instruction};
use crate::private::{ADDS_LANE, Private, slot};
use crate::wave::WAVE_SIZE;
use crate::words::Words;

/// The fields of the second word of a V#.
const STRIDE: u32 = 0x3fff << 16;
const SWIZZLED: u32 = 1 << 31;
/// The fields of the last word.
const FORMAT: u32 = (1 << 19) - 1;
const SWIZZLE_SIZES: u32 = 0xf << 19;

/// One vector instruction.
struct Request<'a> {
    inst: &'a Instruction,
    action: Action,
    ids: &'a [Value],
    ty: Type,
    usage: Usage,
}

impl Request<'_> {
    /// The type of what is accessed at once.
    fn element(&self) -> Type {
        if matches!(self.action, Action::Atomic { words: 2, .. }) { Type::U64 } else { Type::U32 }
    }

    fn fixed_offset(&self) -> u32 {
        if self.inst.encoding == Encoding::Flat { 0 } else { self.inst.fixed_offset() }
    }

    fn bytes(&self, format: Option<Format>) -> u32 {
        format.map_or(self.action.bytes(), Format::bytes)
    }

    fn perform(
        &self,
        b: &mut Builder,
        memory: Memory,
        address: Address,
        format: Option<Format>,
    ) -> Result<Option<Value>> {
        let data = &self.ids[slot::DATA..];
        let words = match (self.action, format) {
            (Action::LoadFormatted { channels }, Some(format)) => format.load(b, memory, address, channels)?,
            (Action::StoreFormatted { .. }, Some(format)) => {
                format.store(b, memory, address, data).map(|()| ValueList::new())?
            }
            (action, _) => memory.access(b, address, action, data)?,
        };
        Ok((self.ty != Type::VOID).then(|| b.vector(&words)))
    }
}

impl Binder<'_, '_> {
    pub(super) fn buffer(&mut self, b: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let action = Action::of(inst)?;
        let ids = SmallVec::<[Value; 12]>::from_slice(b.values.ids(op));
        let is_coherent = !action.writes() && is_coherent_load(inst);
        let usage = Usage { is_written: action.writes(), sees_writes: true, is_coherent };
        let request = Request { inst, action, ids: &ids, ty: b.ty(op), usage };
        if request.element() == Type::U64 {
            self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
        }
        if inst.encoding == Encoding::Flat && self.shader.state.lds_bytes > 0 {
            self.lifted.notice("a flat address is taken to be global memory, and never the LDS");
        }
        let [handle, vector_address] = self.handles.of(op);
        b.only_if(ids[slot::EXEC], request.ty, |b| {
            if inst.encoding == Encoding::Flat || inst.is_addr64() {
                self.at_pointer(b, &request, handle, vector_address)
            } else if handle.options.is_empty() {
                self.with_computed_descriptor(b, &request, self.handles.formats.get(&op))
            } else {
                self.for_options(b, handle, request.ty, |this, b, id| this.with_descriptor(b, &request, handle, id))
            }
        })
    }

    fn format(&mut self, request: &Request, last_word: Option<&Origin>) -> Result<Option<Format>> {
        let inst = request.inst;
        match (request.action, last_word) {
            _ if inst.encoding == Encoding::Mtbuf => {
                let (data, number) = inst.typed_format();
                Format::new(data, number, PLAIN_SELECTS).map(Some)
            }
            (Action::LoadFormatted { .. } | Action::StoreFormatted { .. }, Some(word)) => {
                let bits = self.guest.read(word, FORMAT)?;
                Format::new(bits >> 15, bits >> 12 & 7, bits & 0xfff).map(Some)
            }
            (Action::LoadFormatted { .. } | Action::StoreFormatted { .. }, None) => {
                Err(Error::unsupported("the format of its descriptor cannot be traced to user data"))
            }
            _ => Ok(None),
        }
    }

    /// The binding for a V# or pointer, and the bytes by which it starts before the base.
    fn bound(&mut self, b: &mut Builder, handle: &Handle, view: View, usage: Usage) -> Result<(Memory, u32)> {
        let lead = match view {
            View::Buffer { descriptor, .. } => {
                self.field(descriptor, 0, self.shader.target.storage_buffer_alignment() - 1)?
            }
            _ => 0,
        };
        Ok((Memory::Buffer { variable: self.variable(b, view, usage), element: self.element(b, handle)? }, lead))
    }

    fn device(&mut self, b: &mut Builder, base: [Value; 2], usage: Usage) -> Result<Memory> {
        self.shader.target.require(Feature::BufferDeviceAddress, "an address that cannot be traced to user data")?;
        self.resources.writes_anywhere |= usage.is_written;
        Ok(Memory::Device {
            pages: self.variable(b, View::PageTable, Usage::default()),
            base: [base[0], b.and(base[1], 0xffff)],
        })
    }

    fn with_descriptor(
        &mut self,
        b: &mut Builder,
        request: &Request,
        handle: &Handle,
        id: DescriptorId,
    ) -> Result<Option<Value>> {
        let ids = request.ids;
        let format = self.format(request, self.handles.descriptors[id].words.get(3))?;
        let adds_lane = self.field(id, 3, ADDS_LANE)? != 0;
        if adds_lane && self.shader.state.scratch_bytes_per_lane > 0 {
            return self.scratch(b, request, format);
        }
        let layout = self.field(id, 1, STRIDE | SWIZZLED)?;
        let stride = (layout & STRIDE) >> 16;
        let is_swizzled = layout & SWIZZLED != 0;
        let mut index = ids[slot::INDEX];
        if adds_lane {
            self.needs_wave = true;
            let lane = Private::Lane.emit(b, Type::U32, &[], &[]);
            index = b.add(index, lane);
        }
        let offset = b.add(ids[slot::OFFSET], request.fixed_offset());
        let within = b.add(offset, ids[slot::SCALAR_OFFSET]);
        let is_indexed = stride != 0 && (request.inst.has_index() || adds_lane);
        let stays_in_record =
            b.values.bits(within).is_some_and(|start| start + u64::from(request.bytes(format)) <= stride.into());
        let is_sized = !is_swizzled && (stays_in_record || !is_indexed);
        let view = View::Buffer { descriptor: id, is_sized, element: request.element() };
        let (memory, lead) = self.bound(b, handle, view, request.usage)?;
        if is_sized {
            let address = self.record_address(b, index, stride, within, lead);
            return request.perform(b, memory, address, format);
        }
        let stride_word = b.u32(stride);
        let is_inside = is_in_range(b, request, index, stride_word, is_indexed);
        b.only_if(is_inside, request.ty, |b| {
            if is_swizzled {
                let sizes = self.field(id, 3, SWIZZLE_SIZES)? >> 19;
                return swizzled(b, request, memory, format, [index, offset], [stride, sizes, lead]);
            }
            let address = self.record_address(b, index, stride, within, lead);
            request.perform(b, memory, address, format)
        })
    }

    /// `index * stride + within + lead`, in words where that is possible.
    fn record_address(&self, b: &mut Builder, mut index: Value, stride: u32, within: Value, lead: u32) -> Address {
        if stride == 0 {
            return Address::new(b, within, lead);
        }
        // A huge index must not wrap back into the buffer. The index of a vertex is not huge.
        if self.shader.state.stage != Stage::Vertex {
            index = b.binary(Op::UMin, index, i32::MAX as u32 / stride * 2);
        }
        match b.values.bits(within) {
            Some(bytes) if stride.is_multiple_of(4) => Address {
                units: b.binary(Op::IMul, index, stride / 4),
                unit_bits: 2,
                bytes: lead.wrapping_add(bytes as u32),
            },
            _ => {
                let record = b.binary(Op::IMul, index, stride);
                let computed = b.add(record, within);
                Address::new(b, computed, lead)
            }
        }
    }

    /// Scratch is private. The scalar offset counts for the whole wave.
    fn scratch(&mut self, b: &mut Builder, request: &Request, format: Option<Format>) -> Result<Option<Value>> {
        let words = self.shader.state.scratch_bytes_per_lane.div_ceil(4);
        let variable = *self.resources.scratch.get_or_insert_with(|| private_array(b, "scratch", Type::U32, words));
        let per_lane = b.binary(Op::UDiv, request.ids[slot::SCALAR_OFFSET], WAVE_SIZE);
        let computed = b.add(request.ids[slot::OFFSET], per_lane);
        let address = Address::new(b, computed, request.fixed_offset());
        request.perform(b, Memory::Array { variable, words, is_wide: false }, address, format)
    }

    fn with_computed_descriptor(
        &mut self,
        b: &mut Builder,
        request: &Request,
        last_word: Option<&Origin>,
    ) -> Result<Option<Value>> {
        let ids = request.ids;
        let format = self.format(request, last_word)?;
        if last_word.map(|word| self.guest.read(word, ADDS_LANE)).transpose()?.is_some_and(|bit| bit != 0) {
            if self.shader.state.scratch_bytes_per_lane == 0 {
                return Err(Error::new(ErrorKind::Guest, "it uses scratch memory, and the stage has none"));
            }
            return self.scratch(b, request, format);
        }
        self.lifted
            .notice("a V# that is computed is taken to be unswizzled, and only the first byte of an access is checked");
        let words = &ids[slot::BUFFER];
        let memory = self.device(b, [words[0], words[1]], request.usage)?;
        let stride = b.bit_field(words[1], 16, 14, false);
        let is_inside = is_in_range(b, request, ids[slot::INDEX], stride, request.inst.has_index());
        b.only_if(is_inside, request.ty, |b| {
            let record = b.binary(Op::IMul, ids[slot::INDEX], stride);
            let within = b.add(ids[slot::OFFSET], ids[slot::SCALAR_OFFSET]);
            let computed = b.add(record, within);
            let address = Address::new(b, computed, request.fixed_offset());
            let (memory, address) = rebased(b, memory, address);
            request.perform(b, memory, address, format)
        })
    }

    /// Flat and `addr64` accesses, at the sum of a scalar and a vector pointer.
    fn at_pointer(
        &mut self,
        b: &mut Builder,
        request: &Request,
        scalar: &Handle,
        vector: &Handle,
    ) -> Result<Option<Value>> {
        let ids = request.ids;
        let last_word = b.values.bits(ids[slot::BUFFER.end - 1]).map(|word| Origin::Constant(word as u32));
        let format = self.format(request, last_word.as_ref())?;
        let [base, low, high] = [slot::BUFFER.start, slot::INDEX, slot::OFFSET].map(|slot| ids[slot]);
        let base = [base, ids[slot::BUFFER.start + 1]];
        let known_base =
            b.values.bits(base[0]).zip(b.values.bits(base[1])).map(|(low, high)| (high & 0xffff) << 32 | low);
        let is_in_code = known_base
            .is_some_and(|base| base.wrapping_sub(self.shader.state.code_address) < self.shader.code_bytes as u64);
        let (handle, displacement) = match known_base {
            Some(0) => (vector, b.u32(0)),
            _ if is_in_code || b.values.bits(high) == Some(0) => (scalar, low),
            _ => (&Handle::default(), low),
        };
        if handle.options.is_empty() {
            let base = [base[0], b.and(base[1], 0xffff)];
            let pointer = b.add_wide(base, [low, high]);
            let memory = self.device(b, pointer, request.usage)?;
            let address = Address::new(b, ids[slot::SCALAR_OFFSET], request.fixed_offset());
            let (memory, address) = rebased(b, memory, address);
            return request.perform(b, memory, address, format);
        }
        let computed = b.add(displacement, ids[slot::SCALAR_OFFSET]);
        self.for_options(b, handle, request.ty, |this, b, descriptor| {
            let view = View::Buffer { descriptor, is_sized: false, element: request.element() };
            let (memory, lead) = this.bound(b, handle, view, request.usage)?;
            let address = displaced(b, handle, computed, lead + request.fixed_offset());
            request.perform(b, memory, address, format)
        })
    }

    pub(super) fn scalar_load(&mut self, b: &mut Builder, op: Value) -> Result<Option<Value>> {
        let [handle, _] = self.handles.of(op);
        let ids = b.values.copy_ids(op);
        let fixed = b.values.literals(op)[1];
        let offset = ids[ids.len() - 1];
        let is_sized = Private::of(&b.values, op) == Some(Private::ScalarBufferLoad);
        let name = |error: Error| error.about("a scalar load");
        if !handle.options.is_empty() {
            let loaded = self.for_options(b, handle, Type::U32, |this, b, descriptor| {
                let (memory, lead) =
                    this.bound(b, handle, View::Buffer { descriptor, is_sized, element: Type::U32 }, Usage::default())?;
                let address = displaced(b, handle, offset, lead & !3).plus(fixed);
                memory.load(b, address, 4, false).map(Some)
            });
            return loaded.map_err(name);
        }
        let memory = self.device(b, [ids[0], ids[1]], Usage::default()).map_err(name)?;
        let mut is_inside = b.bool(true);
        if is_sized {
            let stride = b.bit_field(ids[1], 16, 14, false);
            let start = b.add(offset, fixed);
            let stride = b.binary(Op::UMax, stride, 1);
            let record = b.binary(Op::UDiv, start, stride);
            is_inside = b.compare(Op::ULessThan, record, ids[2]);
        }
        let address = Address::new(b, offset, fixed);
        b.only_if(is_inside, Type::U32, |b| memory.load(b, address, 4, false).map(Some))
    }
}

fn displaced(b: &mut Builder, handle: &Handle, computed: Value, bytes: u32) -> Address {
    let more = handle.offset.map(|offset| b.values.resolve(offset));
    let computed = more.map_or(computed, |more| b.add(more, computed));
    Address::new(b, computed, bytes)
}

/// Moves the low bits of a device address into the offset, where loads of bytes look for them.
fn rebased(b: &mut Builder, memory: Memory, address: Address) -> (Memory, Address) {
    let Memory::Device { pages, base: [low, high] } = memory else { return (memory, address) };
    let lead = b.and(low, 3);
    let bytes = b.shl(address.units, address.unit_bits);
    let computed = b.add(bytes, lead);
    (Memory::Device { pages, base: [b.and(low, !3u32), high] }, Address::new(b, computed, address.bytes))
}

/// The guest's own range check, for the first byte of an access.
fn is_in_range(b: &mut Builder, request: &Request, index: Value, stride: Value, is_indexed: bool) -> Value {
    let ids = request.ids;
    let records = request.ids[slot::BUFFER.start + 2];
    let offset = b.add(ids[slot::OFFSET], request.fixed_offset());
    let byte = b.add(offset, ids[slot::SCALAR_OFFSET]);
    let has_byte = b.compare(Op::ULessThan, byte, records);
    let mut has_record = b.compare(Op::ULessThan, index, records);
    if is_indexed {
        let is_in_record = b.compare(Op::ULessThan, offset, stride);
        has_record = b.both(has_record, is_in_record);
    }
    let is_raw = b.compare(Op::IEqual, stride, 0);
    b.choose(is_raw, has_byte, has_record)
}

/// A buffer whose records are interleaved in elements of a few bytes.
fn swizzled(
    b: &mut Builder,
    request: &Request,
    memory: Memory,
    format: Option<Format>,
    [index, offset]: [Value; 2],
    [stride, sizes, lead]: [u32; 3],
) -> Result<Option<Value>> {
    let element_size = 2u32 << (sizes & 3);
    let index_stride = 8u32 << (sizes >> 2);
    let address_of = |b: &mut Builder, more: u32| {
        let offset = b.add(offset, more);
        let group = b.binary(Op::UDiv, index, index_stride);
        let group = b.binary(Op::IMul, group, stride);
        let element = b.and(offset, !(element_size - 1));
        let row = b.add(group, element);
        let column = b.and(index, index_stride - 1);
        let terms = [
            b.binary(Op::IMul, row, index_stride),
            b.binary(Op::IMul, column, element_size),
            b.and(offset, element_size - 1),
        ];
        let computed = terms.into_iter().fold(request.ids[slot::SCALAR_OFFSET], |sum, term| b.add(sum, term));
        Address::new(b, computed, lead)
    };
    let (word_action, bytes) = match request.action {
        _ if request.bytes(format) <= element_size => {
            let address = address_of(b, 0);
            return request.perform(b, memory, address, format);
        }
        Action::Load { bytes, is_signed } if element_size >= 4 => (Action::Load { bytes: 4, is_signed }, bytes),
        Action::Store { bytes } if element_size >= 4 => (Action::Store { bytes: 4 }, bytes),
        _ => return Err(Error::unsupported("the access is wider than an element of its swizzled buffer")),
    };
    let mut words = ValueList::new();
    for word in 0..bytes / 4 {
        let address = address_of(b, 4 * word);
        let data = request.ids.get(slot::DATA + word as usize..).unwrap_or(&[]);
        words.extend(memory.access(b, address, word_action, data)?);
    }
    Ok((request.ty != Type::VOID).then(|| b.vector(&words)))
}
