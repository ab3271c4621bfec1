//! Local, shared and global memory, all as arrays of words.
//!
//! A global address that is a pair of bank words plus an offset goes to a storage buffer, and the offset is all that
//! the shader still computes. Among several such pairs, the buffer whose range holds the address wins. Any other
//! address is used as a device address.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, Error, ErrorKind, Module, Op, Result, Type, Value};
use relume_lift::atomics::{self as shared_atomics, SubWord};
use relume_lift::control::branch_over;
use relume_lift::memory::{self, Binding, Contents, Sharing, device_pointer, element_count, element_pointer};
use relume_lift::trace::{Tracer, offset_from};
use relume_target::{Feature, Origin};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Binder, atomics};
use crate::api::{Resource, Stage};
use crate::missing;
use crate::request::{BANK_BYTES, MemoryAccess, Space};

/// The most buffers that one access may choose between.
const MAX_CANDIDATES: usize = 16;
const MAX_LOCAL_BYTES: u32 = 512 << 10;
const MAX_SHARED_BYTES: u32 = 96 << 10;

/// The bank and the offset at which the address of a buffer lies.
pub(super) type Base = (u32, u32);

#[derive(Default)]
struct Buffer {
    is_written: bool,

    binding: Option<Binding>,
    words: Option<Value>,
    wide_words: Option<Value>,
}

#[derive(Default)]
pub(super) struct Memory {
    /// The buffers that each global access may reach. There are none where tracing failed.
    candidates: FxHashMap<Value, SmallVec<[Base; 2]>>,
    buffers: FxHashMap<Base, Buffer>,
    /// The spaces in which a store keeps a part of a word, which must then not be undefined.
    partly_written: FxHashSet<Space>,
    local: Option<Value>,
    shared: Option<Value>,
}

impl Memory {
    /// The buffer of a global access, if there is only one that it can reach.
    pub fn only_base(&self, access: Value) -> Option<Base> {
        if let [only] = self.candidates.get(&access)?[..] { Some(only) } else { None }
    }
}

/// Each base of the high word must follow one of the low word. The low word may have other terms from a bank.
fn trace(module: &Module, tracer: &mut Tracer, [low, high]: [Value; 2]) -> Option<SmallVec<[Base; 2]>> {
    let mut highs = tracer.bases(module, high)?;
    let lows = tracer.bases(module, low)?;
    highs.dedup();
    if highs.len() > MAX_CANDIDATES {
        return None;
    }
    let mut bases = SmallVec::new();
    for high in highs {
        let Origin::Bank { bank, offset: high_offset @ 4..BANK_BYTES } = high else { return None };
        let offset = high_offset - 4;
        if !lows.contains(&Origin::Bank { bank, offset }) {
            return None;
        }
        bases.push((bank, offset));
    }
    Some(bases)
}

impl Binder<'_, '_> {
    pub(super) fn survey_memory(
        &mut self,
        module: &Module,
        tracer: &mut Tracer,
        value: Value,
        space: Space,
        access: MemoryAccess,
    ) {
        if space != Space::Global {
            if let MemoryAccess::Store { bytes: 1 | 2 } = access {
                self.memory.partly_written.insert(space);
            }
            return;
        }
        self.is_coherent |= access == MemoryAccess::Load { is_volatile: true };
        let ids = module.values.ids(value);
        let candidates = trace(module, tracer, [ids[0], ids[1]]).unwrap_or_default();
        for &base in &candidates {
            self.memory.buffers.entry(base).or_default().is_written |= !matches!(access, MemoryAccess::Load { .. });
        }
        self.memory.candidates.insert(value, candidates);
    }

    pub(super) fn access_memory(
        &mut self,
        builder: &mut Builder,
        value: Value,
        space: Space,
        access: MemoryAccess,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        let address = [ids[0], ids[1]];
        let result = builder.ty(value);
        let element = if result == Type::U64 { Type::U64 } else { Type::U32 };
        if element == Type::U64 {
            self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
        }
        if space != Space::Global {
            if element == Type::U64 {
                return Err(Error::unsupported("64-bit atomics on shared memory are not supported"));
            }
            let pointer = self.window_pointer(builder, space, address[0])?;
            return Ok(access_word(builder, pointer, access, ids));
        }
        self.lifted.require("robustBufferAccess");
        let candidates = self.memory.candidates.remove(&value).unwrap_or_default();
        let Some((_, others)) = candidates.split_last() else {
            let pointer = self.untraced_pointer(builder, address, element)?;
            return Ok(access_word(builder, pointer, access, ids));
        };
        let mut selector = builder.u32(others.len() as u32);
        for (index, &base) in others.iter().enumerate().rev() {
            let is_inside = self.holds(builder, base, address);
            let index = builder.u32(index as u32);
            selector = builder.select(is_inside, index, selector);
        }
        branch_over(builder, selector, candidates.len(), result, |builder, index| {
            let buffer = self.buffer(builder, candidates[index], element);
            let offset = self.offset_in(builder, candidates[index], address[0]);
            let index = builder.binary_with(Op::ShiftRightLogical, offset, if element == Type::U64 { 3 } else { 2 });
            let pointer = element_pointer(builder, buffer, index);
            Ok(access_word(builder, pointer, access, ids))
        })
    }

    /// A pointer to a word of local or shared memory. Compilers hoist loads above their conditions, so it is clamped.
    fn window_pointer(&mut self, builder: &mut Builder, space: Space, address: Value) -> Result<Value> {
        let (key, bytes, limit) = match space {
            Space::Local => ("local_memory_bytes", self.shader.local_bytes(), MAX_LOCAL_BYTES),
            _ if self.shader.state.stage == Stage::Compute => {
                ("shared_memory_bytes", self.shader.state.shared_memory_bytes, MAX_SHARED_BYTES)
            }
            _ => return Err(Error::malformed("only compute shaders have shared memory")),
        };
        if bytes == 0 {
            return Err(missing(key));
        } else if bytes > limit {
            return Err(Error::new(ErrorKind::Guest, format!("`{key}` is {bytes}, and the most is {limit}")));
        }
        let is_partly_written = self.memory.partly_written.contains(&space);
        if space == Space::Shared && is_partly_written {
            self.lifted.require("shaderZeroInitializeWorkgroupMemory");
        }
        let contents = if is_partly_written { Contents::Zeros } else { Contents::Undefined };
        let words = bytes.div_ceil(4);
        let variable = if space == Space::Local {
            *self
                .memory
                .local
                .get_or_insert_with(|| memory::add_local_array(builder, "local_memory", Type::U32, words, contents))
        } else {
            *self
                .memory
                .shared
                .get_or_insert_with(|| memory::add_shared_array(builder, "shared_memory", Type::U32, words, contents))
        };
        let index = builder.binary_with(Op::ShiftRightLogical, address, 2);
        let index = builder.binary_with(Op::UMin, index, (words - 1).into());
        Ok(builder.access_chain(variable, &[index]))
    }

    fn untraced_pointer(&mut self, builder: &mut Builder, [low, high]: [Value; 2], element: Type) -> Result<Value> {
        self.shader
            .target
            .require(Feature::BufferDeviceAddress, "an address that does not come from a constant bank")?;
        self.lifted
            .notice("an address does not come from a constant bank, so guest addresses must be device addresses");
        let aligned = builder.binary_with(Op::BitwiseAnd, low, !3);
        let address = builder.vector(&[aligned, high]);
        Ok(device_pointer(builder, address, element))
    }

    /// The view of a buffer as words, or as pairs of them for 64-bit atomics. Both lie on one binding.
    fn buffer(&mut self, builder: &mut Builder, base @ (bank, offset): Base, element: Type) -> Value {
        let mut buffer = self.memory.buffers.remove(&base).unwrap_or_default();
        let binding = *buffer.binding.get_or_insert_with(|| self.next_binding());
        let (view, suffix) =
            if element == Type::U64 { (&mut buffer.wide_words, "_wide") } else { (&mut buffer.words, "") };
        let variable = *view.get_or_insert_with(|| {
            let name = format!("buffer_c{bank}_{offset:x}{suffix}");
            let variable = binding.add_view(builder, StorageClass::StorageBuffer, element, None, &name);
            self.sharing(buffer.is_written).decorate(builder, variable);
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
fn access_word(builder: &mut Builder, pointer: Value, access: MemoryAccess, ids: &[Value]) -> Option<Value> {
    let data = &ids[2..];
    match access {
        MemoryAccess::Load { is_volatile: true } => Some(shared_atomics::load(builder, pointer)),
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
