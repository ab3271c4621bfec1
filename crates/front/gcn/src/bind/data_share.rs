//! The local and the global data share.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, Error, ErrorKind, Op, PrivateOp, Result, Type, Value, ValueList};
use relume_target::Feature;

use super::Binder;
use super::memory::{Address, Memory};
use super::resources::{Usage, View, private_array};
use crate::access::{Action, Atomic, data_share_offsets, reads_operand_from_memory};
use crate::api::Stage;
use crate::decode::{Instruction, Opcode};
use crate::private::{Private, slot};
use crate::wave::Mode;
use crate::words::Words;

/// The size of either data share. Outside compute the state may give none.
const MAX_BYTES: u32 = 64 << 10;
/// The bit of the offset of a `src2` form that says that the address register holds the distance too.
const PACKED_DISTANCE: u32 = 15;

/// The part of a data share that M0 opens to an instruction.
#[derive(Clone, Copy)]
struct Window {
    memory: Memory,
    start: Value,
    /// Its bytes, unless it covers all that there is.
    size: Option<Value>,
}

impl Window {
    fn access(self, b: &mut Builder, at: Value, offset: u32, action: Action, data: &[Value]) -> Result<ValueList> {
        let within = b.add(at, offset);
        let count = action.results(true);
        let is_inside = if let Some(size) = self.size { b.compare(Op::ULessThan, within, size) } else { b.bool(true) };
        let ty = if count == 0 { Type::VOID } else { b.types.vector(Type::U32, count) };
        let words = b.only_if(is_inside, ty, |b| {
            let at = b.add(at, self.start);
            let address = Address::new(b, at, offset);
            self.memory.access(b, address, action, data).map(|words| (count > 0).then(|| b.vector(&words)))
        })?;
        Ok(words.map(|words| (0..count).map(|index| b.extract(words, index)).collect()).unwrap_or_default())
    }
}

impl Binder<'_, '_> {
    pub(super) fn data_share(&mut self, b: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let action = Action::of(inst)?;
        let ids = b.values.copy_ids(op);
        let ty = b.ty(op);
        let window = self.window(b, inst, action, ids[slot::SCALAR_OFFSET])?;
        let mut at = ids[slot::OFFSET];
        let mut data = ValueList::from_slice(&ids[slot::DATA..]);
        match action {
            Action::Count(step) => return self.count(b, inst, window, &ids, step),
            // The comparand comes first here.
            Action::Atomic { atomic: Atomic::CompareSwap | Atomic::FloatCompareSwap, words } => {
                data.rotate_left(words as usize)
            }
            _ if inst.opcode == Opcode::ds_condxchg32_rtn_b64 => {
                let first = b.add(at, inst.share_offset());
                let aligned = b.and(first, 0xfff8);
                at = b.binary(Op::ISub, aligned, inst.share_offset());
            }
            _ if reads_operand_from_memory(inst.opcode) => {
                return self.with_operand_in_memory(b, inst, window, &ids, action).map(|()| None);
            }
            _ => {}
        }
        b.only_if(ids[slot::EXEC], ty, |b| {
            let mut words = ValueList::new();
            let offsets = data_share_offsets(inst);
            let share = data.len() / offsets.len();
            for (part, &offset) in offsets.iter().enumerate() {
                words.extend(window.access(b, at, offset, action, &data[part * share..][..share])?);
            }
            Ok((ty != Type::VOID).then(|| b.vector(&words)))
        })
    }

    pub(super) fn write_data_share(&mut self, b: &mut Builder, op: Value) -> Result<Option<Value>> {
        let ids = b.values.copy_ids(op);
        let memory = self.local_data_share(b)?;
        let address = Address::new(b, ids[1], 0);
        b.only_if(ids[0], Type::VOID, |b| memory.store(b, address, 4, ids[2]).map(|()| None))
    }

    /// The `src2` forms. All lanes read before any writes.
    fn with_operand_in_memory(
        &mut self,
        b: &mut Builder,
        inst: &Instruction,
        window: Window,
        ids: &[Value],
        action: Action,
    ) -> Result<()> {
        let register = ids[slot::OFFSET];
        let offset = b.u32(inst.share_offset());
        let (at, distance) = match inst.flag(PACKED_DISTANCE) {
            true => (b.and(register, 0x1_ffff), b.bit_field(register, 17, 15, true)),
            false => (register, b.bit_field(offset, 0, 15, true)),
        };
        let bytes = b.shl(distance, 2);
        let source = b.add(at, bytes);
        let operand = window.access(b, source, 0, Action::Load { bytes: action.bytes(), is_signed: false }, &[])?;
        if self.shader.mode.is_full() {
            Private::WaveBarrier.emit(b, Type::VOID, &[], &[]);
        }
        b.only_if(ids[slot::EXEC], Type::VOID, |b| window.access(b, at, 0, action, &operand).map(|_| None)).map(drop)
    }

    fn window(&mut self, b: &mut Builder, inst: &Instruction, action: Action, m0: Value) -> Result<Window> {
        let is_wide = matches!(action, Action::Atomic { words: 2, .. });
        if is_wide {
            self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
        }
        if inst.is_global_data_share() {
            let usage = Usage { is_written: true, sees_writes: true, is_coherent: true };
            let view = View::GlobalDataShare { element: if is_wide { Type::U64 } else { Type::U32 } };
            let memory = Memory::Buffer { variable: self.variable(b, view, usage), element: None };
            return Ok(Window { memory, start: b.shr(m0, 16), size: Some(b.and(m0, 0xffff)) });
        }
        let memory = self.local_data_share(b)?;
        if matches!(action, Action::Count(_)) {
            return Ok(Window { memory, start: b.and(m0, 0xffff), size: None });
        }
        let is_open = b.values.bits(m0).is_some_and(|size| size >= self.local_bytes().into());
        Ok(Window { memory, start: b.u32(0), size: (!is_open).then_some(m0) })
    }

    fn local_bytes(&self) -> u32 {
        let state = self.shader.state;
        if state.stage == Stage::Compute || state.lds_bytes > 0 { state.lds_bytes } else { MAX_BYTES }
    }

    fn local_data_share(&mut self, b: &mut Builder) -> Result<Memory> {
        let bytes = self.local_bytes();
        let is_wide = self.shader.program.uses.wide_local_atomics;
        let (element, count) = if is_wide { (Type::U64, bytes.div_ceil(8)) } else { (Type::U32, bytes.div_ceil(4)) };
        let is_private = self.shader.state.stage != Stage::Compute;
        if bytes == 0 {
            return Err(Error::new(ErrorKind::Guest, "lds_bytes is 0"));
        } else if is_private {
            self.lifted.notice("each vertex or pixel has an LDS of its own");
        }
        if is_wide && !is_private {
            self.lifted.require("shaderZeroInitializeWorkgroupMemory");
        }
        let variable = *self.resources.local_data_share.get_or_insert_with(|| {
            if is_private {
                return private_array(b, "lds", element, count);
            }
            let ty = b.array_type(element, count);
            let variable = b.add_global(StorageClass::Workgroup, ty, "lds", &[]);
            if is_wide {
                // Changing half of an undefined pair would leave all of it undefined.
                let zeros = b.zero(ty);
                let literals = b.values.literals(variable).to_vec();
                b.values.rewrite(variable, Op::Variable, &[zeros], &literals);
            }
            variable
        });
        Ok(Memory::Array { variable, words: bytes.div_ceil(4), is_wide })
    }

    /// `ds_append` and `ds_consume` add the number of active lanes, and give all of them the old value.
    fn count(
        &mut self,
        b: &mut Builder,
        inst: &Instruction,
        window: Window,
        ids: &[Value],
        step: i32,
    ) -> Result<Option<Value>> {
        let exec = ids[slot::EXEC];
        let zero = b.u32(0);
        let add = |b: &mut Builder, lanes| {
            let action = Action::Atomic { atomic: Atomic::Host(Op::AtomicIAdd), words: 1 };
            let amount = b.binary(Op::IMul, lanes, step as u32);
            window.access(b, zero, inst.share_offset(), action, &[amount]).map(|old| old.first().copied())
        };
        if self.shader.state.stage == Stage::Vertex {
            let one = b.u32(1);
            return b.only_if(exec, Type::U32, |b| add(b, one));
        }
        self.needs_wave |= self.shader.mode == Mode::Lane;
        let [low, high] = [0, 1].map(|half| {
            let bits = Private::Ballot.emit(b, Type::U32, &[exec], &[half]);
            b.unary(Op::BitCount, bits)
        });
        let lanes = b.add(low, high);
        let own = Private::Lane.emit(b, Type::U32, &[], &[]);
        let first = Private::FirstLane.emit(b, Type::U32, &[own, exec], &[]);
        let is_first = b.compare(Op::IEqual, own, first);
        let old = b.only_if(is_first, Type::U32, |b| add(b, lanes))?;
        Ok(old.map(|old| Private::ReadLane.emit(b, Type::U32, &[old, first], &[])))
    }
}
