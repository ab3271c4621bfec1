//! Buffer, flat and scalar memory instructions: from a V# or a pointer to an address in host memory.
//!
//! A binding that ends where its V# does leaves the range check to robust buffer access. Where the two differ, the
//! shader checks for itself and the binding is open-ended.

use relume_ir::{Builder, Error, ErrorKind, Op, PrivateOp, Result, Type, Value, ValueList};
use relume_lift::control::only_if;
use relume_lift::memory::{Contents, add_local_array};
use relume_target::{Feature, Origin};
use smallvec::SmallVec;

use super::Binder;
use super::formats::{Format, PLAIN_SELECTS};
use super::handles::{DescriptorId, Handle};
use super::memory::{Address, Memory, loaded_vector};
use super::resources::{Usage, View};
use crate::access::{Action, is_coherent_load};
use crate::api::Stage;
use crate::decode::{Encoding, Instruction};
use crate::private::{ADDS_LANE, Private, slot};
use crate::shader::WAVE_SIZE;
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
        builder: &mut Builder,
        memory: Memory,
        address: Address,
        format: Option<Format>,
    ) -> Result<Option<Value>> {
        let data = &self.ids[slot::DATA..];
        let words = match (self.action, format) {
            (Action::LoadFormatted { channels }, Some(format)) => format.load(builder, memory, address, channels)?,
            (Action::StoreFormatted { .. }, Some(format)) => {
                format.store(builder, memory, address, data)?;
                ValueList::new()
            }
            (action, _) => memory.access(builder, address, action, data)?,
        };
        Ok(loaded_vector(builder, self.ty, &words))
    }
}

impl Binder<'_, '_> {
    pub(super) fn buffer(&mut self, builder: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let action = Action::of(inst)?;
        let ids = SmallVec::<[Value; 12]>::from_slice(builder.values.ids(op));
        let is_coherent = !action.writes() && is_coherent_load(inst);
        let usage = Usage { is_written: action.writes(), sees_writes: true, is_coherent };
        let request = Request { inst, action, ids: &ids, ty: builder.ty(op), usage };
        if request.element() == Type::U64 {
            self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
        }
        if inst.encoding == Encoding::Flat && self.shader.state.lds_bytes > 0 {
            self.lifted.notice("a flat address is taken to be global memory, and never the LDS");
        }
        let [handle, vector_address] = self.handles.of(op);
        only_if(builder, ids[slot::EXEC], request.ty, |builder| {
            if inst.encoding == Encoding::Flat || inst.is_addr64() {
                self.at_pointer(builder, &request, handle, vector_address)
            } else if handle.options.is_empty() {
                self.with_computed_descriptor(builder, &request, self.handles.formats.get(&op))
            } else {
                self.for_options(builder, handle, request.ty, |binder, builder, id| {
                    binder.with_descriptor(builder, &request, handle, id)
                })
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
    fn bound(&mut self, builder: &mut Builder, handle: &Handle, view: View, usage: Usage) -> Result<(Memory, u32)> {
        let lead = match view {
            View::Buffer { descriptor, .. } => {
                self.field(descriptor, 0, self.shader.target.storage_buffer_alignment() - 1)?
            }
            _ => 0,
        };
        Ok((
            Memory::Buffer { variable: self.variable(builder, view, usage), element: self.element(builder, handle)? },
            lead,
        ))
    }

    fn device(&mut self, builder: &mut Builder, base: [Value; 2], usage: Usage) -> Result<Memory> {
        self.shader.target.require(Feature::BufferDeviceAddress, "an address that cannot be traced to user data")?;
        self.resources.writes_anywhere |= usage.is_written;
        Ok(Memory::Device {
            pages: self.variable(builder, View::PageTable, Usage::default()),
            base: [base[0], builder.and(base[1], 0xffff)],
        })
    }

    fn with_descriptor(
        &mut self,
        builder: &mut Builder,
        request: &Request,
        handle: &Handle,
        id: DescriptorId,
    ) -> Result<Option<Value>> {
        let ids = request.ids;
        let format = self.format(request, self.handles.descriptors[id].words.get(3))?;
        let adds_lane = self.field(id, 3, ADDS_LANE)? != 0;
        if adds_lane && self.shader.state.scratch_bytes_per_lane > 0 {
            return self.scratch(builder, request, format);
        }
        let layout = self.field(id, 1, STRIDE | SWIZZLED)?;
        let stride = (layout & STRIDE) >> 16;
        let is_swizzled = layout & SWIZZLED != 0;
        let mut index = ids[slot::INDEX];
        if adds_lane {
            self.needs_wave = true;
            let lane = Private::Lane.emit(builder, Type::U32, &[], &[]);
            index = builder.add(index, lane);
        }
        let offset = builder.add(ids[slot::OFFSET], request.fixed_offset());
        let within = builder.add(offset, ids[slot::SCALAR_OFFSET]);
        let is_indexed = stride != 0 && (request.inst.has_index() || adds_lane);
        let stays_in_record =
            builder.values.bits(within).is_some_and(|start| start + u64::from(request.bytes(format)) <= stride.into());
        // The guest checks the index and the offset apart, which a bound on their sum does only within one record.
        let is_sized = !is_swizzled && (stays_in_record || !is_indexed);
        let view = View::Buffer { descriptor: id, is_sized, element: request.element() };
        let (memory, lead) = self.bound(builder, handle, view, request.usage)?;
        if is_sized {
            let address = self.record_address(builder, index, stride, within, lead);
            return request.perform(builder, memory, address, format);
        }
        let stride_word = builder.u32(stride);
        let is_inside = is_in_range(builder, request, index, stride_word, is_indexed);
        only_if(builder, is_inside, request.ty, |builder| {
            if is_swizzled {
                let sizes = self.field(id, 3, SWIZZLE_SIZES)? >> 19;
                let layout = Swizzle { stride, element_bytes: 2 << (sizes & 3), interleaved: 8 << (sizes >> 2), lead };
                return swizzled(builder, request, memory, format, [index, offset], layout);
            }
            let address = self.record_address(builder, index, stride, within, lead);
            request.perform(builder, memory, address, format)
        })
    }

    /// `index * stride + within + lead`, in words where that is possible.
    fn record_address(
        &self,
        builder: &mut Builder,
        mut index: Value,
        stride: u32,
        within: Value,
        lead: u32,
    ) -> Address {
        if stride == 0 {
            return Address::new(builder, within, lead);
        }
        // A huge index must not wrap back into the buffer. The index of a vertex is not huge.
        if self.shader.state.stage != Stage::Vertex {
            index = builder.binary(Op::UMin, index, i32::MAX as u32 / stride * 2);
        }
        match builder.values.bits(within) {
            Some(bytes) if stride.is_multiple_of(4) => Address {
                units: builder.binary(Op::IMul, index, stride / 4),
                unit_bits: 2,
                bytes: lead.wrapping_add(bytes as u32),
            },
            _ => {
                let record = builder.binary(Op::IMul, index, stride);
                let computed = builder.add(record, within);
                Address::new(builder, computed, lead)
            }
        }
    }

    /// Scratch is private. The scalar offset counts for the whole wave.
    fn scratch(&mut self, builder: &mut Builder, request: &Request, format: Option<Format>) -> Result<Option<Value>> {
        let words = self.shader.state.scratch_bytes_per_lane.div_ceil(4);
        let variable = *self
            .resources
            .scratch
            .get_or_insert_with(|| add_local_array(builder, "scratch", Type::U32, words, Contents::Undefined));
        let per_lane = builder.binary(Op::UDiv, request.ids[slot::SCALAR_OFFSET], WAVE_SIZE);
        let computed = builder.add(request.ids[slot::OFFSET], per_lane);
        let address = Address::new(builder, computed, request.fixed_offset());
        request.perform(builder, Memory::Array { variable, words, is_wide: false }, address, format)
    }

    fn with_computed_descriptor(
        &mut self,
        builder: &mut Builder,
        request: &Request,
        last_word: Option<&Origin>,
    ) -> Result<Option<Value>> {
        let ids = request.ids;
        let format = self.format(request, last_word)?;
        let adds_lane = match last_word {
            Some(word) => self.guest.read(word, ADDS_LANE)? != 0,
            None => false,
        };
        if adds_lane {
            if self.shader.state.scratch_bytes_per_lane == 0 {
                return Err(Error::new(ErrorKind::Guest, "it uses scratch memory, and the stage has none"));
            }
            return self.scratch(builder, request, format);
        }
        self.lifted
            .notice("a V# that is computed is taken to be unswizzled, and only the first byte of an access is checked");
        let words = &ids[slot::BUFFER];
        let memory = self.device(builder, [words[0], words[1]], request.usage)?;
        let stride = builder.bit_field(words[1], 16, 14, false);
        let is_inside = is_in_range(builder, request, ids[slot::INDEX], stride, request.inst.has_index());
        only_if(builder, is_inside, request.ty, |builder| {
            let record = builder.binary(Op::IMul, ids[slot::INDEX], stride);
            let within = builder.add(ids[slot::OFFSET], ids[slot::SCALAR_OFFSET]);
            let computed = builder.add(record, within);
            let address = Address::new(builder, computed, request.fixed_offset());
            let (memory, address) = rebased(builder, memory, address);
            request.perform(builder, memory, address, format)
        })
    }

    /// Flat and `addr64` accesses, at the sum of a scalar and a vector pointer.
    fn at_pointer(
        &mut self,
        builder: &mut Builder,
        request: &Request,
        scalar: &Handle,
        vector: &Handle,
    ) -> Result<Option<Value>> {
        let ids = request.ids;
        let last_word = builder.values.bits(ids[slot::BUFFER.end - 1]).map(|word| Origin::Constant(word as u32));
        let format = self.format(request, last_word.as_ref())?;
        let base = [ids[slot::BUFFER.start], ids[slot::BUFFER.start + 1]];
        let low = ids[slot::INDEX];
        let high = ids[slot::OFFSET];
        let known_base = builder
            .values
            .bits(base[0])
            .zip(builder.values.bits(base[1]))
            .map(|(low, high)| (high & 0xffff) << 32 | low);
        let is_in_code = known_base
            .is_some_and(|base| base.wrapping_sub(self.shader.state.code_address) < self.shader.code_bytes as u64);
        // One of the two pointers must be traced, and the other be an offset of 32 bits.
        let (handle, displacement) = match known_base {
            Some(0) => (vector, builder.u32(0)),
            _ if is_in_code || builder.values.bits(high) == Some(0) => (scalar, low),
            _ => (&Handle::default(), low),
        };
        if handle.options.is_empty() {
            let base = [base[0], builder.and(base[1], 0xffff)];
            let pointer = builder.add_wide(base, [low, high]);
            let memory = self.device(builder, pointer, request.usage)?;
            let address = Address::new(builder, ids[slot::SCALAR_OFFSET], request.fixed_offset());
            let (memory, address) = rebased(builder, memory, address);
            return request.perform(builder, memory, address, format);
        }
        let computed = builder.add(displacement, ids[slot::SCALAR_OFFSET]);
        self.for_options(builder, handle, request.ty, |binder, builder, descriptor| {
            let view = View::Buffer { descriptor, is_sized: false, element: request.element() };
            let (memory, lead) = binder.bound(builder, handle, view, request.usage)?;
            let address = displaced(builder, handle, computed, lead + request.fixed_offset());
            request.perform(builder, memory, address, format)
        })
    }

    pub(super) fn scalar_load(&mut self, builder: &mut Builder, op: Value) -> Result<Option<Value>> {
        let [handle, _] = self.handles.of(op);
        let ids = builder.values.copy_ids(op);
        let fixed = builder.values.literals(op)[1];
        let offset = ids[ids.len() - 1];
        let is_sized = Private::of(&builder.values, op) == Some(Private::ScalarBufferLoad);
        let name = |error: Error| error.about("a scalar load");
        if !handle.options.is_empty() {
            let loaded = self.for_options(builder, handle, Type::U32, |binder, builder, descriptor| {
                let (memory, lead) = binder.bound(
                    builder,
                    handle,
                    View::Buffer { descriptor, is_sized, element: Type::U32 },
                    Usage::default(),
                )?;
                let address = displaced(builder, handle, offset, lead & !3).plus(fixed);
                memory.load(builder, address, 4, false).map(Some)
            });
            return loaded.map_err(name);
        }
        let memory = self.device(builder, [ids[0], ids[1]], Usage::default()).map_err(name)?;
        let mut is_inside = builder.bool(true);
        if is_sized {
            let stride = builder.bit_field(ids[1], 16, 14, false);
            let start = builder.add(offset, fixed);
            let stride = builder.binary(Op::UMax, stride, 1);
            let record = builder.binary(Op::UDiv, start, stride);
            is_inside = builder.compare(Op::ULessThan, record, ids[2]);
        }
        let address = Address::new(builder, offset, fixed);
        only_if(builder, is_inside, Type::U32, |builder| memory.load(builder, address, 4, false).map(Some))
    }
}

/// An address in the binding of a pointer, with what the shader has added to the pointer itself.
fn displaced(builder: &mut Builder, handle: &Handle, computed: Value, bytes: u32) -> Address {
    let computed = match handle.offset {
        Some(offset) => {
            let offset = builder.values.resolve(offset);
            builder.add(offset, computed)
        }
        None => computed,
    };
    Address::new(builder, computed, bytes)
}

/// Moves the low bits of a device address into the offset, where loads of bytes look for them.
fn rebased(builder: &mut Builder, memory: Memory, address: Address) -> (Memory, Address) {
    let Memory::Device { pages, base: [low, high] } = memory else { return (memory, address) };
    let lead = builder.and(low, 3);
    let bytes = builder.shl(address.units, address.unit_bits);
    let computed = builder.add(bytes, lead);
    (Memory::Device { pages, base: [builder.and(low, !3u32), high] }, Address::new(builder, computed, address.bytes))
}

/// The guest's own range check, for the first byte of an access.
fn is_in_range(builder: &mut Builder, request: &Request, index: Value, stride: Value, is_indexed: bool) -> Value {
    let ids = request.ids;
    let records = request.ids[slot::BUFFER.start + 2];
    let offset = builder.add(ids[slot::OFFSET], request.fixed_offset());
    let byte = builder.add(offset, ids[slot::SCALAR_OFFSET]);
    let has_byte = builder.compare(Op::ULessThan, byte, records);
    let mut has_record = builder.compare(Op::ULessThan, index, records);
    if is_indexed {
        let is_in_record = builder.compare(Op::ULessThan, offset, stride);
        has_record = builder.both(has_record, is_in_record);
    }
    let is_raw = builder.compare(Op::IEqual, stride, 0);
    builder.choose(is_raw, has_byte, has_record)
}

/// The layout of a buffer whose records are interleaved in elements of a few bytes.
#[derive(Clone, Copy)]
struct Swizzle {
    stride: u32,
    element_bytes: u32,
    /// How many records take turns.
    interleaved: u32,
    /// The bytes by which the binding starts before the buffer.
    lead: u32,
}

impl Swizzle {
    /// Where a byte of a record lies, `base` bytes into the buffer.
    fn address(self, builder: &mut Builder, index: Value, offset: Value, base: Value) -> Address {
        let group = builder.binary(Op::UDiv, index, self.interleaved);
        let group_start = builder.binary(Op::IMul, group, self.stride);
        let element_start = builder.and(offset, !(self.element_bytes - 1));
        let row = builder.add(group_start, element_start);
        let column = builder.and(index, self.interleaved - 1);
        let terms = [
            builder.binary(Op::IMul, row, self.interleaved),
            builder.binary(Op::IMul, column, self.element_bytes),
            builder.and(offset, self.element_bytes - 1),
        ];
        let computed = terms.into_iter().fold(base, |sum, term| builder.add(sum, term));
        Address::new(builder, computed, self.lead)
    }
}

/// An access to a swizzled buffer. One that is wider than an element goes word by word.
fn swizzled(
    builder: &mut Builder,
    request: &Request,
    memory: Memory,
    format: Option<Format>,
    [index, offset]: [Value; 2],
    layout: Swizzle,
) -> Result<Option<Value>> {
    let element_size = layout.element_bytes;
    let address_of = |builder: &mut Builder, more: u32| {
        let offset = builder.add(offset, more);
        layout.address(builder, index, offset, request.ids[slot::SCALAR_OFFSET])
    };
    let (word_action, bytes) = match request.action {
        _ if request.bytes(format) <= element_size => {
            let address = address_of(builder, 0);
            return request.perform(builder, memory, address, format);
        }
        Action::Load { bytes, is_signed } if element_size >= 4 => (Action::Load { bytes: 4, is_signed }, bytes),
        Action::Store { bytes } if element_size >= 4 => (Action::Store { bytes: 4 }, bytes),
        _ => return Err(Error::unsupported("the access is wider than an element of its swizzled buffer")),
    };
    let mut words = ValueList::new();
    for word in 0..bytes / 4 {
        let address = address_of(builder, 4 * word);
        let data = request.ids.get(slot::DATA + word as usize..).unwrap_or(&[]);
        words.extend(memory.access(builder, address, word_action, data)?);
    }
    Ok(loaded_vector(builder, request.ty, &words))
}
