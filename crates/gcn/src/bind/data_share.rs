//! The local and the global data share.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type, Value, ValueList};

use super::Binder;
use super::memory::{Address, Memory};
use super::resources::{Usage, View, private_words};
use crate::access::{Action, Atomic, data_share_offsets};
use crate::api::Stage;
use crate::decode::Instruction;
use crate::private::{Private, slot};
use crate::wave::Mode;
use crate::words::Words;

/// Outside compute the state gives no size, and the LDS is a private array of this many words.
const PRIVATE_WORDS: u32 = 16 << 10;

impl Binder<'_, '_> {
    pub(super) fn data_share(&mut self, b: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let (mut action, ids, ty) = (Action::of(inst)?, b.values.ids(op).to_vec(), b.ty(op));
        let mut data = ValueList::from_slice(&ids[slot::DATA..]);
        match action {
            // The comparand comes first here.
            Action::Atomic { atomic: Atomic::CompareSwap | Atomic::FloatCompareSwap, words } => {
                data.rotate_left(words as usize)
            }
            Action::Count(step) if self.shader.mode == Mode::Lane => {
                action = Action::Atomic { atomic: Atomic::Host(Op::AtomicIAdd), words: 1 };
                data.push(b.u32(step as u32));
            }
            Action::Count(_) => return self.count_for_wave(b, op, inst, action),
            _ => {}
        }
        let (memory, base) = self.shared_memory(b, inst, &ids)?;
        b.only_if(ids[slot::EXEC], ty, |b| {
            let mut words = ValueList::new();
            let offsets = data_share_offsets(inst);
            for (part, &offset) in offsets.iter().enumerate() {
                let (address, share) = (Address::new(b, base, offset), data.len() / offsets.len());
                words.extend(memory.access(b, address, action, &data[part * share..][..share])?);
            }
            Ok((ty != Type::VOID).then(|| b.vector(&words)))
        })
    }

    /// The memory, and the address before the instruction's offset.
    fn shared_memory(&mut self, b: &mut Builder, inst: &Instruction, ids: &[Value]) -> Result<(Memory, Value)> {
        let (state, address) = (self.shader.state, ids[slot::OFFSET]);
        if inst.flag(17) {
            let usage = Usage { is_written: true, sees_writes: true, is_coherent: true };
            let (variable, base) =
                (self.variable(b, View::GlobalDataShare, usage), b.shr(ids[slot::SCALAR_OFFSET], 16));
            return Ok((Memory::Buffer { variable, element: None }, b.add(base, address)));
        }
        let words = if state.stage == Stage::Compute || state.lds_bytes > 0 {
            state.lds_bytes.div_ceil(4)
        } else {
            PRIVATE_WORDS
        };
        if words == 0 {
            return Err(Error::new(ErrorKind::Guest, "lds_bytes is 0"));
        }
        let variable = *self.resources.local_data_share.get_or_insert_with(|| {
            if state.stage != Stage::Compute {
                return private_words(b, "lds", words);
            }
            let ty = b.array_type(Type::U32, words);
            b.add_global(StorageClass::Workgroup, ty, "lds", &[])
        });
        Ok((Memory::Array { variable, words }, address))
    }

    /// `ds_append` and `ds_consume` in a kept wave: lane 0 counts for all, and tells them.
    fn count_for_wave(
        &mut self,
        b: &mut Builder,
        op: Value,
        inst: &Instruction,
        action: Action,
    ) -> Result<Option<Value>> {
        let ids = b.values.ids(op).to_vec();
        let (memory, base) = self.shared_memory(b, inst, &ids)?;
        let [low, high] = [0, 1].map(|half| {
            let bits = Private::Ballot.emit(b, Type::U32, &[ids[slot::EXEC]], &[half]);
            b.unary(Op::BitCount, bits)
        });
        let (count, lane) = (b.add(low, high), Private::Lane.emit(b, Type::U32, &[], &[]));
        let atomic = Atomic::Host(if action == Action::Count(1) { Op::AtomicIAdd } else { Op::AtomicISub });
        let (is_first, address) = (b.compare(Op::IEqual, lane, 0), Address::new(b, base, inst.field(15, 0)));
        let old = b.only_if(is_first, Type::U32, |b| {
            memory.access(b, address, Action::Atomic { atomic, words: 1 }, &[count]).map(|old| old.first().copied())
        })?;
        let first = b.u32(0);
        Ok(old.map(|old| Private::ReadLane.emit(b, Type::U32, &[old, first], &[])))
    }
}
