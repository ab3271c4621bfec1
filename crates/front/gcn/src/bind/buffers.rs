//! Buffer, flat and scalar memory instructions: from a V# or a pointer to an address in host memory.
//!
//! A binding that ends where its V# does leaves the range check to robust buffer access. Where the two differ, the
//! shader checks for itself and the binding is open-ended.

mod scalar;

use relume_ir::{Builder, Error, Op, Result, Type, Value, ValueList};
use relume_lift::control::{branch_over, only_if};
use relume_lift::memory::{Contents, add_local_array};
use relume_lift::wave::Wave;
use relume_target::{Feature, Origin};
use smallvec::SmallVec;

use super::Binder;
use super::formats::computed::ComputedFormat;
use super::formats::{Format, PLAIN_SELECTS};
use super::handles::{DescriptorId, Handle};
use super::memory::{Address, Memory, loaded_vector};
use super::resources::{Usage, View};
use crate::access::Action;
use crate::api::Stage;
use crate::decode::{Encoding, Instruction};
use crate::private::{ADDS_LANE, slot};
use crate::shader::{NeedsWave, Reason, WAVE_SIZE};
use crate::words::Words;

/// The fields of the second word of a V#.
pub(super) const STRIDE: u32 = 0x3fff << 16;
pub(super) const SWIZZLED: u32 = 1 << 31;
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

    /// Whether it moves bytes as they are.
    fn is_plain(&self) -> bool {
        matches!(self.action, Action::Load { .. } | Action::Store { .. })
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
        let last_word = self.ids[slot::BUFFER.end - 1];
        let words = match (self.action, format) {
            (Action::LoadFormatted { channels }, Some(format)) => format.load(builder, memory, address, channels)?,
            (Action::StoreFormatted { .. }, Some(format)) => {
                format.store(builder, memory, address, data)?;
                ValueList::new()
            }
            (Action::LoadFormatted { channels }, None) => {
                ComputedFormat::of(builder, last_word).load(builder, memory, address, channels)?
            }
            (Action::StoreFormatted { .. }, None) => {
                ComputedFormat::of(builder, last_word).store(builder, memory, address, data)?;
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
        let is_coherent = !action.writes() && self.shader.is_coherent_load(inst);
        let usage = Usage { is_written: action.writes(), sees_writes: true, is_coherent };
        let request = Request { inst, action, ids: &ids, ty: builder.ty(op), usage };
        if request.element() == Type::U64 {
            self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
        }

        let [handle, vector_address] = self.handles.of(op);
        only_if(builder, ids[slot::EXEC], request.ty, |builder| {
            if inst.encoding == Encoding::Flat
                && let Some(aperture) = self.shader.state.lds_aperture
            {
                self.at_flat_address(builder, &request, aperture, [handle, vector_address])
            } else if inst.encoding == Encoding::Flat || inst.is_addr64() {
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

    /// The format of an access, if it has one that is known before the shader runs.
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

            _ => Ok(None),
        }
    }

    /// The bytes that a formatted access covers, or the most that any does if its format cannot be read.
    pub(super) fn format_bytes(&mut self, inst: &Instruction, descriptor: DescriptorId) -> u32 {
        let data = match inst.encoding {
            Encoding::Mtbuf => Ok(inst.typed_format().0),
            _ => self.field(descriptor, 3, FORMAT).map(|bits| bits >> 15),
        };
        data.and_then(|data| Format::new(data, 0, PLAIN_SELECTS)).map_or(16, Format::bytes)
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
            self.needs_wave = Some(NeedsWave { place: self.shader.place_of(request.inst), reason: Reason::OtherLane });
            let lane = Wave::Lane.read(builder);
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
        let mut layout = None;
        let stride_word = builder.u32(stride);
        if is_swizzled {
            let last_word = self.field(id, 3, SWIZZLE_SIZES)?;
            let element_bytes = 2 << (last_word >> 19 & 3);
            let piece_bytes = if request.is_plain() { request.bytes(format).min(4) } else { request.bytes(format) };
            if piece_bytes > element_bytes {
                return Err(Error::unsupported("the access is wider than an element of its swizzled buffer"));
            }
            let last_word = builder.u32(last_word);
            layout = Some(Swizzle::of(builder, stride_word, last_word));
        }
        let is_indexed = builder.bool(is_indexed);
        in_pieces(builder, request, format, |builder, piece, distance| {
            let offset = builder.add(offset, distance);
            let is_inside = is_in_range(builder, request, [index, offset], stride_word, is_indexed);
            only_if(builder, is_inside, piece.ty, |builder| {
                let address = if let Some(layout) = layout {
                    let interleaved = layout.offset(builder, index, offset);
                    let computed = builder.add(interleaved, ids[slot::SCALAR_OFFSET]);
                    Address::new(builder, computed, lead)
                } else {
                    let within = builder.add(within, distance);
                    self.record_address(builder, index, stride, within, lead)
                };
                piece.perform(builder, memory, address, format)
            })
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
        let words = &ids[slot::BUFFER];
        let has_scratch = self.shader.state.scratch_bytes_per_lane > 0;
        let adds_lane = match last_word {
            Some(word) => {
                let adds_lane = self.guest.read(word, ADDS_LANE)? != 0;
                builder.bool(adds_lane)
            }
            None => has_bits(builder, words[3], ADDS_LANE),
        };
        let mut index = ids[slot::INDEX];
        match builder.values.bits(adds_lane) {
            Some(1) if has_scratch => return self.scratch(builder, request, format),
            Some(0) => {}
            _ => {
                let lane = Wave::Lane.read(builder);
                let added = builder.choose(adds_lane, lane, 0);
                index = builder.add(index, added);
            }
        }

        let memory = self.device(builder, [words[0], words[1]], request.usage)?;
        let stride = builder.bit_field(words[1], 16, 14, false);
        let is_swizzled = has_bits(builder, words[1], SWIZZLED);
        let layout = Swizzle::of(builder, stride, words[3]);
        let offset = builder.add(ids[slot::OFFSET], request.fixed_offset());
        let has_index = builder.bool(request.inst.has_index());
        let is_indexed = builder.either(has_index, adds_lane);
        in_pieces(builder, request, format, |builder, piece, distance| {
            let offset = builder.add(offset, distance);
            let is_inside = is_in_range(builder, request, [index, offset], stride, is_indexed);
            only_if(builder, is_inside, piece.ty, |builder| {
                let record = builder.binary(Op::IMul, index, stride);
                let plain = builder.add(record, offset);
                let interleaved = layout.offset(builder, index, offset);
                let within = builder.choose(is_swizzled, interleaved, plain);
                let computed = builder.add(within, ids[slot::SCALAR_OFFSET]);
                let address = Address::new(builder, computed, 0);
                let (memory, address) = rebased(builder, memory, address);
                piece.perform(builder, memory, address, format)
            })
        })
    }

    /// A flat access, which goes to the LDS if the high word of its address is `aperture`.
    fn at_flat_address(
        &mut self,
        builder: &mut Builder,
        request: &Request,
        aperture: u32,
        [scalar, vector]: [&Handle; 2],
    ) -> Result<Option<Value>> {
        if self.shader.state.stage != Stage::Compute {
            return Err(Error::unsupported("only a compute shader can reach the LDS by a flat address"));
        }
        let distance = builder.binary(Op::ISub, request.ids[slot::OFFSET], aperture);
        branch_over(builder, distance, 2, request.ty, |builder, arm| {
            if arm == 1 {
                return self.at_pointer(builder, request, scalar, vector);
            }
            let memory = self.local_data_share(builder)?;
            let address = Address::new(builder, request.ids[slot::INDEX], 0);
            request.perform(builder, memory, address, None)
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

fn has_bits(builder: &mut Builder, word: Value, bits: u32) -> Value {
    let masked = builder.and(word, bits);
    builder.compare(Op::INotEqual, masked, 0)
}

/// The guest's own range check, for the access at an index and an offset.
fn is_in_range(
    builder: &mut Builder,
    request: &Request,
    [index, offset]: [Value; 2],
    stride: Value,
    is_indexed: Value,
) -> Value {
    let records = request.ids[slot::BUFFER.start + 2];
    let byte = builder.add(offset, request.ids[slot::SCALAR_OFFSET]);
    let has_byte = builder.compare(Op::ULessThan, byte, records);
    let has_index = builder.compare(Op::ULessThan, index, records);
    let is_in_record = builder.compare(Op::ULessThan, offset, stride);
    let is_unindexed = builder.opposite(is_indexed);
    let has_offset = builder.either(is_unindexed, is_in_record);
    let has_record = builder.both(has_index, has_offset);
    let is_raw = builder.compare(Op::IEqual, stride, 0);
    builder.choose(is_raw, has_byte, has_record)
}

/// The layout of a buffer whose records are interleaved in elements of a few bytes.
#[derive(Clone, Copy)]
struct Swizzle {
    stride: Value,
    /// The logarithms of the bytes of an element, and of the number of records that take turns.
    element_bits: Value,
    record_bits: Value,
}

impl Swizzle {
    fn of(builder: &mut Builder, stride: Value, last_word: Value) -> Self {
        let element_size = builder.bit_field(last_word, 19, 2, false);
        let index_stride = builder.bit_field(last_word, 21, 2, false);
        Self { stride, element_bits: builder.add(element_size, 1), record_bits: builder.add(index_stride, 3) }
    }

    /// How far into the buffer a byte of a record lies.
    fn offset(self, builder: &mut Builder, index: Value, offset: Value) -> Value {
        let [column, within_element] =
            [(index, self.record_bits), (offset, self.element_bits)].map(|(number, bits)| {
                let count = builder.shl(1, bits);
                let mask = builder.binary(Op::ISub, count, 1);
                builder.and(number, mask)
            });
        let group = builder.shr(index, self.record_bits);
        let group_start = builder.binary(Op::IMul, group, self.stride);
        let element_start = builder.binary(Op::ISub, offset, within_element);
        let row = builder.add(group_start, element_start);
        let row_start = builder.shl(row, self.record_bits);
        let column_start = builder.shl(column, self.element_bits);
        let element = builder.add(row_start, column_start);
        builder.add(element, within_element)
    }
}

/// Does a plain access word by word, as the guest checks and swizzles it, and any other at once. `access` gets each
/// piece with its distance in bytes.
fn in_pieces(
    builder: &mut Builder,
    request: &Request,
    format: Option<Format>,
    access: impl Fn(&mut Builder, &Request, u32) -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    let bytes = request.bytes(format);
    if !request.is_plain() || bytes <= 4 {
        return access(builder, request, 0);
    }
    let writes = request.action.writes();
    let action = if writes { Action::Store { bytes: 4 } } else { Action::Load { bytes: 4, is_signed: false } };
    let ty = if writes { Type::VOID } else { Type::U32 };
    let mut words = ValueList::new();
    for word in 0..bytes / 4 {
        let mut ids = request.ids[..slot::DATA].to_vec();
        ids.extend(request.ids.get(slot::DATA + word as usize));
        words.extend(access(builder, &Request { action, ids: &ids, ty, ..*request }, 4 * word)?);
    }
    Ok(loaded_vector(builder, request.ty, &words))
}
