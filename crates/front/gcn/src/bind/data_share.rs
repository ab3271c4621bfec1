//! The local and the global data share.

use relume_lift::atomics::Atomic;
use relume_lift::barriers;
use relume_lift::control::only_if;
use relume_lift::memory::{Contents, add_local_array, add_shared_array};

use relume_ir::spirv::BuiltIn;
use relume_ir::{Block, Builder, Error, ErrorKind, Function, Module, Op, PrivateOp, Result, Type, Value, ValueList};
use relume_lift::wave::Wave;
use relume_target::Feature;

use super::Binder;
use super::memory::{Address, Memory, PAD_WORDS, loaded_vector};
use super::resources::{Usage, View};
use crate::access::{Action, data_share_offsets, reads_operand_from_memory};
use crate::api::Stage;
use crate::decode::{Instruction, Opcode};
use crate::private::{Private, slot};
use crate::shader::{Mode, NeedsWave, QUAD_SIZE, Reason, Shader};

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
    fn access(
        self,
        builder: &mut Builder,
        start: Value,
        offset: u32,
        action: Action,
        data: &[Value],
    ) -> Result<ValueList> {
        // The hardware drops the low bits of the address.
        let alignment = action.bytes().next_power_of_two();
        let (start, offset) = if alignment <= 4 {
            (start, offset)
        } else if offset.is_multiple_of(alignment) {
            (builder.and(start, !(alignment - 1)), offset)
        } else {
            let sum = builder.add(start, offset);
            (builder.and(sum, !(alignment - 1)), 0)
        };
        let within = builder.add(start, offset);
        let count = action.results(true);
        let is_inside =
            if let Some(size) = self.size { builder.compare(Op::ULessThan, within, size) } else { builder.bool(true) };
        let ty = if count == 0 { Type::VOID } else { builder.types.vector(Type::U32, count) };
        let words = only_if(builder, is_inside, ty, |builder| {
            let start = builder.add(start, self.start);
            let address = Address::new(builder, start, offset);
            let words = self.memory.access(builder, address, action, data)?;
            Ok(loaded_vector(builder, ty, &words))
        })?;
        Ok(words.map(|words| (0..count).map(|index| builder.extract(words, index)).collect()).unwrap_or_default())
    }
}

impl Binder<'_, '_> {
    pub(super) fn data_share(&mut self, builder: &mut Builder, op: Value, inst: &Instruction) -> Result<Option<Value>> {
        let action = Action::of(inst)?;
        let ids = builder.values.copy_ids(op);
        let ty = builder.ty(op);
        let window = self.window(builder, inst, action, ids[slot::SCALAR_OFFSET])?;
        let mut start = ids[slot::OFFSET];
        let mut data = ValueList::from_slice(&ids[slot::DATA..]);
        match action {
            Action::Count(step) => return self.count(builder, inst, window, &ids, step),
            // The comparand comes first here.
            Action::Atomic { atomic: Atomic::CompareSwap | Atomic::FloatCompareSwap, words } => {
                data.rotate_left(words as usize)
            }
            _ if inst.opcode == Opcode::ds_condxchg32_rtn_b64 => {
                let first = builder.add(start, inst.share_offset());
                let aligned = builder.and(first, 0xfff8);
                start = builder.binary(Op::ISub, aligned, inst.share_offset());
            }
            _ if reads_operand_from_memory(inst.opcode) => {
                self.with_operand_in_memory(builder, inst, window, &ids, action)?;
                return Ok(None);
            }
            _ => {}
        }
        let operands = [&[ids[slot::EXEC], start], &data[..]].concat();
        self.for_writers(builder, inst, action, &operands, |builder, operands| {
            let exec = operands[0];
            let start = operands[1];
            let data = &operands[2..];
            only_if(builder, exec, ty, |builder| {
                let mut words = ValueList::new();
                let offsets = data_share_offsets(inst);
                let share = data.len() / offsets.len();
                for (part, &offset) in offsets.iter().enumerate() {
                    words.extend(window.access(builder, start, offset, action, &data[part * share..][..share])?);
                }
                Ok(loaded_vector(builder, ty, &words))
            })
        })
    }

    /// Does an access with the lane's operands. Where the pixels of a quad share their LDS, each has a copy of it, and
    /// so does the writes of all four, in the order of their lanes.
    fn for_writers(
        &self,
        builder: &mut Builder,
        inst: &Instruction,
        action: Action,
        operands: &[Value],
        access: impl Fn(&mut Builder, &[Value]) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let is_copied = self.shader.has_quads() && self.shader.mode == Mode::Sparse && !inst.is_global_data_share();
        if !is_copied || !action.writes() {
            return access(builder, operands);
        }
        let own_lane = Wave::Lane.read(builder);
        let mut own_result = None;
        for lane in 0..QUAD_SIZE {
            let lane = builder.u32(lane);
            let of_lane =
                |&operand: &Value| Private::ReadLane.emit(builder, builder.ty(operand), &[operand, lane], &[]);
            let operands: Vec<Value> = operands.iter().map(of_lane).collect();
            let Some(result) = access(builder, &operands)? else { continue };
            let is_own = builder.compare(Op::IEqual, own_lane, lane);
            let components = vec![is_own; builder.types.lanes(builder.ty(result)) as usize];
            let is_own = builder.vector(&components);
            own_result = Some(builder.select(is_own, result, own_result.unwrap_or(result)));
        }
        Ok(own_result)
    }

    pub(super) fn write_data_share(&mut self, builder: &mut Builder, op: Value) -> Result<Option<Value>> {
        let ids = builder.values.copy_ids(op);
        let inst = self.shader.instruction_of(&builder.values, op);
        let memory = self.local_data_share(builder)?;
        self.for_writers(builder, inst, Action::Store { bytes: 4 }, &ids, |builder, operands| {
            let address = Address::new(builder, operands[1], 0);
            only_if(builder, operands[0], Type::VOID, |builder| {
                memory.store(builder, address, 4, operands[2])?;
                Ok(None)
            })
        })
    }

    /// The `src2` forms. All lanes read before any writes.
    fn with_operand_in_memory(
        &mut self,
        builder: &mut Builder,
        inst: &Instruction,
        window: Window,
        ids: &[Value],
        action: Action,
    ) -> Result<()> {
        let register = ids[slot::OFFSET];
        let offset = builder.u32(inst.share_offset());
        let (start, distance) = if inst.flag(PACKED_DISTANCE) {
            (builder.and(register, 0x1_ffff), builder.bit_field(register, 17, 15, true))
        } else {
            (register, builder.bit_field(offset, 0, 15, true))
        };
        let bytes = builder.shl(distance, 2);
        let source = builder.add(start, bytes);
        let operand =
            window.access(builder, source, 0, Action::Load { bytes: action.bytes(), is_signed: false }, &[])?;
        if self.shader.mode.is_full() {
            Wave::Order.emit(builder, Type::VOID, &[], &[(barriers::SHARED_MEMORY | barriers::BUFFERS).bits()]);
        }
        if !self.shader.state.has_lone_lanes() {
            self.needs_wave = Some(NeedsWave { place: self.shader.place_of(inst), reason: Reason::Order });
        }
        let operands = [&[ids[slot::EXEC], start], &operand[..]].concat();
        self.for_writers(builder, inst, action, &operands, |builder, operands| {
            only_if(builder, operands[0], Type::VOID, |builder| {
                window.access(builder, operands[1], 0, action, &operands[2..])?;
                Ok(None)
            })
        })?;
        Ok(())
    }

    fn window(&mut self, builder: &mut Builder, inst: &Instruction, action: Action, m0: Value) -> Result<Window> {
        let is_wide = matches!(action, Action::Atomic { words: 2, .. });
        if is_wide {
            self.shader.target.require(Feature::Int64Atomics, "a 64-bit atomic")?;
        }
        if inst.is_global_data_share() {
            let usage = Usage { is_written: true, sees_writes: true, is_coherent: true };
            let view = View::GlobalDataShare { element: if is_wide { Type::U64 } else { Type::U32 } };
            let memory = Memory::Buffer { variable: self.variable(builder, view, usage), element: None };
            return Ok(Window { memory, start: builder.shr(m0, 16), size: Some(builder.and(m0, 0xffff)) });
        }
        let memory = self.local_data_share(builder)?;
        if matches!(action, Action::Count(_)) {
            return Ok(Window { memory, start: builder.and(m0, 0xffff), size: None });
        }
        let is_open = builder.values.bits(m0).is_some_and(|size| size >= self.local_bytes().into());
        Ok(Window { memory, start: builder.u32(0), size: if is_open { None } else { Some(m0) } })
    }

    /// The LDS as the workgroup's part of a storage buffer.
    fn slice_of_workgroup(&mut self, builder: &mut Builder, element: Type) -> Memory {
        let mut number = builder.u32(0);
        for axis in (0..3).rev() {
            let [count, id] = [BuiltIn::NumWorkgroups, BuiltIn::WorkgroupId]
                .map(|built_in| Private::BuiltIn.emit(builder, Type::U32, &[], &[built_in as u32, axis]));
            let earlier = builder.binary(Op::IMul, number, count);
            number = builder.add(earlier, id);
        }
        let is_wide = element == Type::U64;
        let first = builder.binary(Op::IMul, number, self.slice_bytes() / if is_wide { 8 } else { 4 });
        let usage = Usage { is_written: true, sees_writes: true, is_coherent: true };
        let variable = self.variable(builder, View::LocalDataShare { element }, usage);
        Memory::Slice { variable, first, words: self.local_bytes().div_ceil(4), is_wide }
    }

    /// The bytes that each workgroup has in the buffer that stands in for the LDS.
    pub(super) fn slice_bytes(&self) -> u32 {
        self.shader.state.lds_bytes.next_multiple_of(16)
    }

    /// The padding must not take the LDS past a size that devices have as their limit. A flat address is not aligned.
    fn pads_data_share(&self) -> bool {
        const LIMIT_STEP: u32 = 16 << 10;
        let Shader { state, program, .. } = self.shader;
        let has_room = state.lds_bytes.next_multiple_of(LIMIT_STEP) - state.lds_bytes >= 8 * PAD_WORDS;
        let is_plain = !program.uses.wide_local_atomics && state.lds_aperture.is_none();
        state.stage == Stage::Compute && is_plain && has_room && state.lds_bytes.is_multiple_of(4 * PAD_WORDS)
    }

    /// Writes the zeros behind a padded LDS before the shader starts. Each lane writes them all, and so needs no barrier.
    pub(super) fn clear_padding(&self, module: &mut Module, function: &mut Function) {
        let Some(variable) = self.resources.local_data_share else { return };
        if !self.pads_data_share() {
            return;
        }
        let shader = std::mem::take(&mut function[Block::ENTRY].insts);
        let builder = &mut Builder::new(module, function, Block::ENTRY);
        for distance in 0..PAD_WORDS {
            let index = builder.u32(self.local_bytes() / 4 + distance);
            let pointer = builder.access_chain(variable, &[index]);
            let zero = builder.u32(0);
            builder.store(pointer, zero);
        }
        function[Block::ENTRY].insts.extend(shader);
    }

    fn local_bytes(&self) -> u32 {
        let state = self.shader.state;
        if state.stage == Stage::Compute || state.lds_bytes > 0 { state.lds_bytes } else { MAX_BYTES }
    }

    pub(super) fn local_data_share(&mut self, builder: &mut Builder) -> Result<Memory> {
        let bytes = self.local_bytes();
        let is_wide = self.shader.program.uses.wide_local_atomics;
        let (element, count) = if is_wide { (Type::U64, bytes.div_ceil(8)) } else { (Type::U32, bytes.div_ceil(4)) };
        let is_private = self.shader.state.stage != Stage::Compute;
        if bytes == 0 {
            return Err(Error::new(ErrorKind::Guest, "lds_bytes is 0"));
        }

        if self.shader.state.keeps_lds_in_buffer() {
            return Ok(self.slice_of_workgroup(builder, element));
        }
        if is_wide && !is_private {
            self.lifted.require("shaderZeroInitializeWorkgroupMemory");
        }
        if self.pads_data_share() {
            let declare = || add_shared_array(builder, "lds", element, count + 2 * PAD_WORDS, Contents::Undefined);
            return Ok(Memory::Padded {
                variable: *self.resources.local_data_share.get_or_insert_with(declare),
                words: count,
            });
        }
        let variable = *self.resources.local_data_share.get_or_insert_with(|| {
            if is_private {
                return add_local_array(builder, "lds", element, count, Contents::Undefined);
            }
            add_shared_array(
                builder,
                "lds",
                element,
                count,
                if is_wide { Contents::Zeros } else { Contents::Undefined },
            )
        });
        Ok(Memory::Array { variable, words: bytes.div_ceil(4), is_wide })
    }

    /// `ds_append` and `ds_consume` add the number of active lanes, and give all of them the old value.
    fn count(
        &mut self,
        builder: &mut Builder,
        inst: &Instruction,
        window: Window,
        ids: &[Value],
        step: i32,
    ) -> Result<Option<Value>> {
        let exec = ids[slot::EXEC];
        let zero = builder.u32(0);
        let add = |builder: &mut Builder, lanes| {
            let action = Action::Atomic { atomic: Atomic::Host(Op::AtomicIAdd), words: 1 };
            let amount = builder.binary(Op::IMul, lanes, step as u32);
            window.access(builder, zero, inst.share_offset(), action, &[amount]).map(|old| old.first().copied())
        };
        if self.shader.state.has_lone_lanes() {
            let one = builder.u32(1);
            return only_if(builder, exec, Type::U32, |builder| add(builder, one));
        }
        self.needs_wave = Some(NeedsWave { place: self.shader.place_of(inst), reason: Reason::OtherLane });
        let [low, high] = [0, 1].map(|half| {
            let bits = Private::Ballot.emit(builder, Type::U32, &[exec], &[half]);
            builder.unary(Op::BitCount, bits)
        });
        let lanes = builder.add(low, high);
        let own = Wave::Lane.read(builder);
        let first = Private::FirstLane.emit(builder, Type::U32, &[own, exec], &[]);
        let is_first = builder.compare(Op::IEqual, own, first);
        // Each pixel counts in its own copy of the LDS.
        if self.shader.has_quads() && !inst.is_global_data_share() {
            return add(builder, lanes);
        }
        let old = only_if(builder, is_first, Type::U32, |builder| add(builder, lanes))?;
        Ok(old.map(|old| Private::ReadLane.emit(builder, Type::U32, &[old, first], &[])))
    }
}
