//! Shared memory as an array of words, and the word in which a reducing barrier counts its votes.

use relume_ir::spirv::Scope;
use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type, Value};
use relume_lift::atomics::Atomic;
use relume_lift::memory::{Contents, add_shared_array};

use super::Binder;
use super::memory::access_word;
use crate::api::Stage;
use crate::missing;
use crate::progression::Progression;
use crate::request::{MemoryAccess, Part, Tally};

const MAX_SHARED_BYTES: u32 = 96 << 10;
/// The words of the widest access.
const MAX_PARTS: u32 = 4;

/// Words that are in bounds together or not at all, such as the members of a struct in an array. Accesses to one row
/// share their check, so a driver can merge them.
struct Row {
    length: u32,
    /// Which of its words the instruction starts at.
    first: u32,
}

impl Row {
    const MAX_LENGTH: u32 = 16;

    fn around(address: Progression, part: Part, total_words: u32) -> Self {
        let length = Self::MAX_LENGTH.min(address.stride / 4).min(1 << total_words.trailing_zeros());
        match (address.displacement / 4).checked_rem(length) {
            Some(first) if first + part.count <= length => Self { length, first },
            _ => Self { length: part.count, first: 0 },
        }
    }
}

#[derive(Default)]
pub(super) struct SharedMemory {
    /// Whether a store keeps a part of a word, which must then not be undefined.
    is_partly_written: bool,
    words: Option<Value>,
    tally: Option<Value>,
}

impl SharedMemory {
    pub fn note(&mut self, access: MemoryAccess) {
        self.is_partly_written |= matches!(access, MemoryAccess::Store { bytes: 1 | 2 });
    }

    /// Takes a step of a reducing barrier.
    pub fn tally(&mut self, builder: &mut Builder, step: Tally, ids: &[Value]) -> Option<Value> {
        let declare = || add_shared_array(builder, "votes", Type::U32, 1, Contents::Undefined);
        let variable = *self.tally.get_or_insert_with(declare);
        let zero = builder.u32(0);
        let pointer = builder.access_chain(variable, &[zero]);
        match step {
            Tally::Clear => {
                let scope = builder.u32(Scope::Workgroup as u32);
                builder.effect(Op::AtomicStore, &[pointer, scope, zero, zero]);
            }
            Tally::Add => {
                let vote = builder.select(ids[0], 1, 0);
                Atomic::Host(Op::AtomicIAdd).emit(builder, pointer, &[vote]);
            }
            Tally::Read => return Some(builder.load(pointer)),
        }
        None
    }
}

impl Binder<'_, '_> {
    /// Compilers hoist loads above their conditions, so the address is clamped: once for all words of a [`Row`].
    pub(super) fn access_shared(
        &mut self,
        builder: &mut Builder,
        value: Value,
        access: MemoryAccess,
        part: Part,
        ids: &[Value],
    ) -> Result<Option<Value>> {
        if builder.ty(value) == Type::U64 {
            return Err(Error::unsupported("64-bit atomics on shared memory are not supported"));
        }
        let word_count = self.shared_word_count()?;
        let mut contents = Contents::Undefined;
        if self.shared_memory.is_partly_written {
            self.lifted.require("shaderZeroInitializeWorkgroupMemory");
            contents = Contents::Zeros;
        }
        let declare = || add_shared_array(builder, "shared_memory", Type::U32, word_count, contents);
        let variable = *self.shared_memory.words.get_or_insert_with(declare);

        let address = ids[0];
        let row = Row::around(Progression::of(builder, address), part, word_count);
        let row_address = builder.binary(Op::ISub, address, 4 * row.first);
        let row_index = builder.shr(row_address, 2);
        let clamped = builder.binary(Op::UMin, row_index, word_count - row.length);
        let index = builder.add(clamped, row.first + part.index);
        let pointer = builder.access_chain(variable, &[index]);
        Ok(access_word(builder, pointer, access, ids))
    }

    fn shared_word_count(&self) -> Result<u32> {
        if self.shader.state.stage != Stage::Compute {
            return Err(Error::malformed("only compute shaders have shared memory"));
        }
        match self.shader.state.shared_memory_bytes {
            0 => Err(missing("shared_memory_bytes")),
            bytes @ 1..=MAX_SHARED_BYTES => Ok(bytes.div_ceil(4).max(MAX_PARTS)),
            bytes => {
                let cause = format!("`shared_memory_bytes` is {bytes}, and the most is {MAX_SHARED_BYTES}");
                Err(Error::new(ErrorKind::Guest, cause))
            }
        }
    }
}
