//! Global memory, as arrays of words.
//!
//! A global address that is a pair of bank words plus an offset goes to a storage buffer, and the offset is all that
//! the shader still computes. Among several such pairs, the buffer whose range holds the address wins. Any other
//! address is turned into a device address.

use relume_ir::spirv::StorageClass;
use relume_ir::{Block, Builder, Op, Result, Type, Value};
use relume_lift::atomics::SubWord;
use relume_lift::control::{branch_over, only_if};
use relume_lift::memory::{self, Binding, Sharing, device_pointer, element_count, element_pointer};
use relume_lift::trace::offset_from;
use relume_target::{Feature, Origin};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::address_table::Located;
use super::{Binder, atomics};
use crate::api::Resource;
use crate::request::{MemoryAccess, Part};

/// The bank and the offset at which the address of a buffer lies.
pub(super) type Base = (u32, u32);
pub(super) type Bases = SmallVec<[Base; 2]>;

#[derive(Default)]
struct Buffer {
    is_written: bool,
    binding: Option<Binding>,
    words: Option<Value>,
    wide_words: Option<Value>,
}

/// The last search in the address table, which the other words of the same instruction use too.
#[derive(Clone, Copy)]
struct Search {
    address: [Value; 2],
    located: Located,
    /// Where the code went on after the last access that used it.
    block: Block,
}

#[derive(Default)]
pub(super) struct Memory {
    /// The buffers that each global access may reach. It has none if it goes to a device address.
    candidates: FxHashMap<Value, Bases>,
    buffers: FxHashMap<Base, Buffer>,
    pub writes_global: bool,
    uses_device_addresses: bool,
    pub address_table: Option<Value>,
    last_search: Option<Search>,
}

impl Memory {
    pub fn note_global(&mut self, value: Value, access: MemoryAccess, bases: Bases) {
        let writes = !matches!(access, MemoryAccess::Load { .. });
        self.writes_global |= writes;
        self.uses_device_addresses |= bases.is_empty();
        for &base in &bases {
            self.buffers.entry(base).or_default().is_written |= writes;
        }
        self.candidates.insert(value, bases);
    }

    /// Whether what is stored in one way may be loaded in another. The guest may put two buffers at one address.
    fn may_alias(&self) -> bool {
        self.writes_global && (self.buffers.len() > 1 || self.uses_device_addresses)
    }

    /// The buffer of a global access, if there is only one that it can reach.
    pub fn only_base(&self, access: Value) -> Option<Base> {
        if let [only] = self.candidates.get(&access)?[..] { Some(only) } else { None }
    }
}

impl Binder<'_, '_> {
    pub(super) fn access_global(
        &mut self,
        builder: &mut Builder,
        value: Value,
        access: MemoryAccess,
        part: Part,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let address = [ids[0], ids[1]];
        let result = builder.ty(value);
        let element = if result == Type::U64 { Type::U64 } else { Type::U32 };
        if element == Type::U64 {
            self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
        }
        self.lifted.require("robustBufferAccess");
        let candidates = self.memory.candidates.remove(&value).unwrap_or_default();
        let Some((_, others)) = candidates.split_last() else {
            return self.access_device(builder, [result, element], access, part, ids);
        };
        let mut selector = builder.u32(others.len() as u32);
        for (index, &base) in others.iter().enumerate().rev() {
            let is_inside = self.holds(builder, base, address);
            selector = builder.select(is_inside, index as u32, selector);
        }
        branch_over(builder, selector, candidates.len(), result, |builder, index| {
            let buffer = self.buffer(builder, candidates[index], element);
            let offset = self.offset_in(builder, candidates[index], address[0]);
            let first = builder.shr(offset, if element == Type::U64 { 3 } else { 2 });
            let index = builder.add(first, part.index);
            let pointer = element_pointer(builder, buffer, index);
            Ok(access_word(builder, pointer, access, ids))
        })
    }

    /// An address that nothing is mapped at is a fault of the guest. A load from it gives 0.
    fn access_device(
        &mut self,
        builder: &mut Builder,
        [result, element]: [Type; 2],
        mut access: MemoryAccess,
        part: Part,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let address = [ids[0], ids[1]];
        let located = match self.memory.last_search {
            Some(last) if last.address == address && last.block == builder.block => last.located,
            _ => self.locate(builder, address),
        };
        // Such memory has no variable that could be coherent.
        if let MemoryAccess::Load { is_volatile } = &mut access {
            *is_volatile |= self.is_coherent;
        }
        let loaded = only_if(builder, located.is_mapped, result, |builder| {
            // The access is aligned, so its words differ only in the low half of their addresses.
            let [low, high] = located.address;
            let aligned = builder.and(low, !3);
            let own = builder.add(aligned, 4 * part.index);
            let pair = builder.vector(&[own, high]);
            let pointer = device_pointer(builder, pair, element);
            Ok(access_word(builder, pointer, access, ids))
        });
        self.memory.last_search = Some(Search { address, located, block: builder.block });
        loaded
    }

    /// The view of a buffer as words, or as pairs of them for 64-bit atomics. Both lie on one binding.
    fn buffer(&mut self, builder: &mut Builder, base @ (bank, offset): Base, element: Type) -> Value {
        let is_aliased = self.memory.may_alias();
        let mut buffer = self.memory.buffers.remove(&base).unwrap_or_default();
        let binding = *buffer.binding.get_or_insert_with(|| self.next_binding());
        let (view, suffix) =
            if element == Type::U64 { (&mut buffer.wide_words, "_wide") } else { (&mut buffer.words, "") };
        let variable = *view.get_or_insert_with(|| {
            let name = format!("buffer_c{bank}_{offset:x}{suffix}");
            let variable = binding.add_view(builder, StorageClass::StorageBuffer, element, None, &name);
            self.sharing(buffer.is_written, is_aliased).decorate(builder, variable);
            self.lifted
                .resources
                .push((variable, Resource::StorageBuffer { bank, offset, is_written: buffer.is_written }));
            variable
        });
        if let (Some(words), Some(wide_words)) = (buffer.words, buffer.wide_words) {
            for view in [words, wide_words] {
                Sharing { is_aliased: true, ..Sharing::default() }.decorate(builder, view);
            }
        }
        self.memory.buffers.insert(base, buffer);
        variable
    }

    fn base_word(&mut self, builder: &mut Builder, bank: u32, offset: u32) -> Value {
        let offset = builder.u32(offset);
        self.read_bank(builder, bank, offset)
    }

    /// The byte offset of an address in the binding of a buffer, which starts at an aligned address.
    fn offset_in(&mut self, builder: &mut Builder, (bank, offset): Base, low: Value) -> Value {
        let alignment = self.shader.target.storage_buffer_alignment();
        let from_base = offset_from(builder, low, &|term| self.banks.is_word(term, bank, offset));
        // The binding starts at the base itself if that is aligned, which then becomes an assumption.
        if let Some(from_base) = from_base
            && alignment == 4
        {
            let low_bits = self.guest.read(&Origin::Bank { bank, offset }, alignment - 1);
            if low_bits == Ok(0) {
                return from_base;
            }
        }
        let base = self.base_word(builder, bank, offset);
        let start = builder.binary_with(Op::BitwiseAnd, base, (!(alignment - 1)).into());
        builder.binary(Op::ISub, low, start)
    }

    /// Whether an address lies in what is bound for a buffer.
    fn holds(&mut self, builder: &mut Builder, base @ (bank, offset): Base, [low, high]: [Value; 2]) -> Value {
        let buffer = self.buffer(builder, base, Type::U32);
        let byte = self.offset_in(builder, base, low);
        let index = builder.binary_with(Op::ShiftRightLogical, byte, 2);
        let length = element_count(builder, buffer);
        let [base_low, base_high] = [offset, offset + 4].map(|offset| self.base_word(builder, bank, offset));
        let has_wrapped = builder.compare(Op::ULessThan, low, base_low);
        let next_high = builder.binary_with(Op::IAdd, base_high, 1);
        let expected_high = builder.select(has_wrapped, next_high, base_high);
        let is_near = builder.compare(Op::IEqual, high, expected_high);
        let is_short = builder.compare(Op::ULessThan, index, length);
        builder.binary(Op::LogicalAnd, is_near, is_short)
    }
}

/// Does an access through a pointer to its word. `ids` are the two words of the address, and then the data.
pub(super) fn access_word(builder: &mut Builder, pointer: Value, access: MemoryAccess, ids: &[Value]) -> Option<Value> {
    let data = &ids[2..];
    match access {
        MemoryAccess::Load { is_volatile: true } => Some(relume_lift::atomics::load(builder, pointer)),
        MemoryAccess::Load { is_volatile: false } => Some(memory::load(builder, pointer)),
        MemoryAccess::Atomic(atomic) => Some(atomics::update(builder, pointer, atomic, data)),
        MemoryAccess::Store { bytes: 4 } => {
            memory::store(builder, pointer, data[0]);
            None
        }
        MemoryAccess::Store { bytes } => {
            let byte = builder.and(ids[0], 4 - bytes);
            SubWord { first_bit: builder.shl(byte, 3), bytes }.store(builder, pointer, data[0]);
            None
        }
    }
}
