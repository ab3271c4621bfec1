//! Local, shared and global memory, all as arrays of words.
//!
//! A global address that is a pair of bank words plus an offset goes to a storage buffer, and the offset is all that
//! the shader still computes. Among several such pairs, the buffer whose range holds the address wins. Any other
//! address is used as a device address.

use relume_ir::spirv::{Decoration as Kind, Scope, StorageClass};
use relume_ir::{Builder, Decoration, Error, ErrorKind, Module, Op, Result, Type, TypeKind, Value};
use relume_lift::{
    Tracer, add_buffer, branch_over, device_pointer, element_pointer, load_from_device, offset_from, store_to_device,
};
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
type Base = (u32, u32);

#[derive(Default)]
struct Buffer {
    is_written: bool,
    /// The decorations of its binding, once it has one.
    binding: Vec<Decoration>,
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

/// Each base of the high word must follow one of the low word. The low word may have other terms from a bank.
fn trace(module: &Module, tracer: &mut Tracer, [low, high]: [Value; 2]) -> Option<SmallVec<[Base; 2]>> {
    let mut highs = tracer.bases(module, high)?;
    let lows = tracer.bases(module, low)?;
    highs.dedup();
    let base = |high: &Origin| match *high {
        Origin::Bank { bank, offset: end @ 4..BANK_BYTES } => {
            lows.contains(&Origin::Bank { bank, offset: end - 4 }).then_some((bank, end - 4))
        }
        _ => None,
    };
    (highs.len() <= MAX_CANDIDATES).then(|| highs.iter().map(base).collect())?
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
            self.memory.partly_written.extend(matches!(access, MemoryAccess::Store { bytes: 1 | 2 }).then_some(space));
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
            return Ok(self.access_word(builder, pointer, access, ids));
        }
        self.lifted.require("robustBufferAccess");
        let candidates = self.memory.candidates.remove(&value).unwrap_or_default();
        let Some((_, others)) = candidates.split_last() else {
            let pointer = self.untraced_pointer(builder, address, element)?;
            return Ok(self.access_word(builder, pointer, access, ids));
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
            Ok(self.access_word(builder, pointer, access, ids))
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
        if space == Space::Shared && self.memory.partly_written.contains(&space) {
            self.lifted.require("shaderZeroInitializeWorkgroupMemory");
        }
        let known = if space == Space::Local { &mut self.memory.local } else { &mut self.memory.shared };
        let variable = *known.get_or_insert_with(|| {
            let kind = TypeKind::Array { element: Type::U32, length: builder.u32(bytes.div_ceil(4)) };
            let ty = builder.types.intern(kind);
            let initial = self.memory.partly_written.contains(&space).then(|| builder.zero(ty));
            let variable = if space == Space::Local {
                builder.add_local(ty, initial)
            } else {
                let variable = builder.new_variable(StorageClass::Workgroup, ty, initial);
                builder.globals.push(variable);
                variable
            };
            builder.name(variable, key.trim_end_matches("_bytes"));
            variable
        });
        let index = builder.binary_with(Op::ShiftRightLogical, address, 2);
        let index = builder.binary_with(Op::UMin, index, (bytes.div_ceil(4) - 1).into());
        Ok(builder.access_chain(variable, &[index]))
    }

    fn untraced_pointer(&mut self, builder: &mut Builder, [low, high]: [Value; 2], element: Type) -> Result<Value> {
        self.shader
            .target
            .require(Feature::BufferDeviceAddress, "an address that does not come from a constant bank")?;
        self.lifted.notice("an address does not come from a constant bank, so the shader uses it as a device address");
        let aligned = builder.binary_with(Op::BitwiseAnd, low, !3);
        Ok(device_pointer(builder, [aligned, high], element))
    }

    fn buffer(&mut self, builder: &mut Builder, base @ (bank, offset): Base, element: Type) -> Value {
        let mut buffer = self.memory.buffers.remove(&base).unwrap_or_default();
        if buffer.binding.is_empty() {
            buffer.binding = self.next_storage_binding(buffer.is_written);
        }
        let (view, suffix) =
            if element == Type::U64 { (&mut buffer.wide_words, "_wide") } else { (&mut buffer.words, "") };
        let variable = *view.get_or_insert_with(|| {
            let name = format!("buffer_c{bank}_{offset:x}{suffix}");
            let variable = add_buffer(builder, StorageClass::StorageBuffer, element, None, &name, &buffer.binding);
            self.lifted
                .resources
                .push((variable, Resource::StorageBuffer { bank, offset, is_written: buffer.is_written }));
            variable
        });
        if let (Some(words), Some(wide_words)) = (buffer.words, buffer.wide_words) {
            [words, wide_words].into_iter().for_each(|view| builder.decorate(view, Decoration::flag(Kind::Aliased)));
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
        let mut is_aligned = || self.guest.read(&Origin::Bank { bank, offset }, alignment - 1) == Ok(0);
        if let Some(from_base) = from_base.filter(|_| alignment == 4 && is_aligned()) {
            return from_base;
        }
        let base = self.base_word(builder, bank, offset);
        let start = builder.binary_with(Op::BitwiseAnd, base, (!(alignment - 1)).into());
        builder.binary(Op::ISub, low, start)
    }

    fn holds(&mut self, builder: &mut Builder, base @ (bank, offset): Base, [low, high]: [Value; 2]) -> Value {
        let buffer = self.buffer(builder, base, Type::U32);
        let byte = self.offset_in(builder, base, low);
        let index = builder.binary_with(Op::ShiftRightLogical, byte, 2);
        let length = builder.emit_with(Op::ArrayLength, Type::U32, &[buffer], &[0]);
        let [base_low, base_high] = [offset, offset + 4].map(|offset| self.base_word(builder, bank, offset));
        let has_wrapped = builder.compare(Op::ULessThan, low, base_low);
        let next_high = builder.binary_with(Op::IAdd, base_high, 1);
        let expected_high = builder.select(has_wrapped, next_high, base_high);
        let is_near = builder.compare(Op::IEqual, high, expected_high);
        let is_short = builder.compare(Op::ULessThan, index, length);
        builder.binary(Op::LogicalAnd, is_near, is_short)
    }

    fn access_word(
        &mut self,
        builder: &mut Builder,
        pointer: Value,
        access: MemoryAccess,
        ids: &[Value],
    ) -> Option<Value> {
        let class = builder.types.pointee(builder.ty(pointer)).map(|(class, _)| class);
        let is_device = class == Some(StorageClass::PhysicalStorageBuffer);
        let scope = if class == Some(StorageClass::Workgroup) { Scope::Workgroup } else { Scope::Device };
        match access {
            MemoryAccess::Load { is_volatile: true } if class != Some(StorageClass::Function) => {
                return Some(relume_lift::atomic(builder, Op::AtomicLoad, pointer, scope, &[]));
            }
            MemoryAccess::Load { .. } if is_device => return Some(load_from_device(builder, pointer)),
            MemoryAccess::Load { .. } => return Some(builder.load(pointer)),
            MemoryAccess::Atomic(atomic) => return Some(atomics::update(builder, pointer, scope, atomic, &ids[2..])),
            MemoryAccess::Store { bytes: 4 } if is_device => store_to_device(builder, pointer, ids[2]),
            MemoryAccess::Store { bytes: 4 } => builder.store(pointer, ids[2]),
            MemoryAccess::Store { bytes } => {
                let byte = builder.binary_with(Op::BitwiseAnd, ids[0], (4 - bytes).into());
                let field = [builder.binary_with(Op::ShiftLeftLogical, byte, 3), builder.u32(8 * bytes)];
                let insert = |builder: &mut Builder, word| {
                    builder.emit(Op::BitFieldInsert, Type::U32, &[word, ids[2], field[0], field[1]])
                };
                if class == Some(StorageClass::Function) {
                    let old = builder.load(pointer);
                    let new = insert(builder, old);
                    builder.store(pointer, new);
                } else {
                    // Other threads may be writing the rest of the word.
                    for (op, rest) in [(Op::AtomicAnd, u32::MAX), (Op::AtomicOr, 0)] {
                        let rest = builder.u32(rest);
                        let operand = insert(builder, rest);
                        relume_lift::atomic(builder, op, pointer, scope, &[operand]);
                    }
                }
            }
        }
        None
    }
}
