//! Buffer, flat and scalar memory instructions: from a V# or a pointer to an address in host memory.
//!
//! A binding that ends where its V# does leaves the range check to robust buffer access. Where the two differ, the
//! shader checks for itself and the binding is open-ended.

mod layout;
mod pointers;
mod scalar;

use relume_ir::{Builder, Error, Op, Result, Type, Value, ValueList};
use relume_lift::control::only_if;
use relume_lift::memory::{Contents, add_local_array};
use relume_lift::wave::Wave;
use relume_target::{Feature, Origin};
use smallvec::SmallVec;

use self::layout::{Swizzle, in_pieces, is_in_range};
use super::Binder;
use super::formats::Format;
use super::formats::computed::ComputedFormat;
use super::handles::{DescriptorId, Handle};
use super::memory::{Address, Memory, loaded_vector};
use super::resources::{Usage, View};
use crate::access::Action;
use crate::api::Stage;
use crate::decode::{Encoding, Instruction};
use crate::fields::buffer::{ADDS_LANE, ELEMENT_SIZE, FORMAT, HIGH_ADDRESS, LAYOUT, STRIDE, SWIZZLE_SIZES, SWIZZLED};
use crate::fields::{BufferFormat, Field};
use crate::private::slot;
use crate::shader::{NeedsWave, Reason, WAVE_SIZE};
use crate::words::Words;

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

    /// The word of the V# that has its format.
    fn last_word(&self) -> Value {
        self.ids[slot::BUFFER.end - 1]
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
        let last_word = self.last_word();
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
        let format = match (request.action, last_word) {
            _ if request.inst.encoding == Encoding::Mtbuf => BufferFormat::of_instruction(request.inst),
            (Action::LoadFormatted { .. } | Action::StoreFormatted { .. }, Some(word)) => {
                BufferFormat::of_descriptor(self.guest.read(word, FORMAT.mask)?)
            }
            _ => return Ok(None),
        };
        Format::new(format).map(Some)
    }

    /// The bytes that a formatted access covers, or the most that any does if its format cannot be read.
    pub(super) fn format_bytes(&mut self, inst: &Instruction, descriptor: DescriptorId) -> u32 {
        const MOST_BYTES: u32 = 16;
        let format = match inst.encoding {
            Encoding::Mtbuf => Ok(BufferFormat::of_instruction(inst)),
            _ => self.field(descriptor, FORMAT).map(BufferFormat::of_descriptor),
        };
        format.and_then(Format::new).map_or(MOST_BYTES, Format::bytes)
    }

    /// The binding for a V# or pointer, and the bytes by which it starts before the base.
    fn bound(&mut self, builder: &mut Builder, handle: &Handle, view: View, usage: Usage) -> Result<(Memory, u32)> {
        let low_bits = Field { word: 0, mask: self.shader.target.storage_buffer_alignment() - 1 };
        let lead = match view {
            View::Buffer { descriptor, .. } => self.field(descriptor, low_bits)?,
            _ => 0,
        };
        let variable = self.variable(builder, view, usage);
        Ok((Memory::Buffer { variable, element: self.element(builder, handle)? }, lead))
    }

    fn device(&mut self, builder: &mut Builder, base: [Value; 2], usage: Usage) -> Result<Memory> {
        self.shader.target.require(Feature::BufferDeviceAddress, "an address that cannot be traced to user data")?;
        self.resources.writes_anywhere |= usage.is_written;
        Ok(Memory::Device {
            pages: self.variable(builder, View::PageTable, Usage::default()),
            base: [base[0], builder.and(base[1], HIGH_ADDRESS.mask)],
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
        let adds_lane = self.field(id, ADDS_LANE)? != 0;
        if adds_lane && self.shader.state.scratch_bytes_per_lane > 0 {
            return self.scratch(builder, request, format);
        }
        let layout = self.field(id, LAYOUT)?;
        let stride = STRIDE.get(layout);
        let is_swizzled = SWIZZLED.get(layout) != 0;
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

        let stride_word = builder.u32(stride);
        let swizzle = if is_swizzled { Some(self.swizzle(builder, request, format, id, stride_word)?) } else { None };
        let is_indexed = builder.bool(is_indexed);
        in_pieces(builder, request, format, |builder, piece, distance| {
            let offset = builder.add(offset, distance);
            let is_inside = is_in_range(builder, request, [index, offset], stride_word, is_indexed);
            only_if(builder, is_inside, piece.ty, |builder| {
                let address = if let Some(swizzle) = swizzle {
                    let interleaved = swizzle.offset(builder, index, offset);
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

    /// The swizzle of a traced V#.
    fn swizzle(
        &mut self,
        builder: &mut Builder,
        request: &Request,
        format: Option<Format>,
        id: DescriptorId,
        stride: Value,
    ) -> Result<Swizzle> {
        let sizes = self.field(id, SWIZZLE_SIZES)?;
        let element_bytes = 2 << ELEMENT_SIZE.get(sizes);
        let piece_bytes = if request.is_plain() { request.bytes(format).min(4) } else { request.bytes(format) };
        if piece_bytes > element_bytes {
            return Err(Error::unsupported("the access is wider than an element of its swizzled buffer"));
        }
        let sizes = builder.u32(sizes);
        Ok(Swizzle::of(builder, stride, sizes))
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
        if request.inst.has_index() && builder.values.bits(request.ids[slot::INDEX]) != Some(0) {
            return Err(Error::unsupported("an index leads to the scratch of another lane"));
        }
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
                let adds_lane = self.guest.read(word, ADDS_LANE.mask)? != 0;
                builder.bool(adds_lane)
            }
            None => is_set(builder, words, ADDS_LANE),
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
        let stride = STRIDE.of(builder, words);
        let is_swizzled = is_set(builder, words, SWIZZLED);
        let swizzle = Swizzle::of(builder, stride, request.last_word());
        let offset = builder.add(ids[slot::OFFSET], request.fixed_offset());
        let has_index = builder.bool(request.inst.has_index());
        let is_indexed = builder.either(has_index, adds_lane);
        in_pieces(builder, request, format, |builder, piece, distance| {
            let offset = builder.add(offset, distance);
            let is_inside = is_in_range(builder, request, [index, offset], stride, is_indexed);
            only_if(builder, is_inside, piece.ty, |builder| {
                let record = builder.binary(Op::IMul, index, stride);
                let plain = builder.add(record, offset);
                let interleaved = swizzle.offset(builder, index, offset);
                let within = builder.choose(is_swizzled, interleaved, plain);
                let computed = builder.add(within, ids[slot::SCALAR_OFFSET]);
                let address = Address::new(builder, computed, 0);
                let (memory, address) = rebased(builder, memory, address);
                piece.perform(builder, memory, address, format)
            })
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

fn is_set(builder: &mut Builder, words: &[Value], flag: Field) -> Value {
    let masked = builder.and(words[flag.word], flag.mask);
    builder.compare(Op::INotEqual, masked, 0)
}
