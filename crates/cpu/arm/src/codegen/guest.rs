//! The intrinsics other than floats: the state, guest memory, transfers between units, and integer operations.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, Opcode, SourceLoc, TrapCode, types};
use relume_ir::{Result, Value};
use smallvec::SmallVec;

use super::{Emitter, int_type};
use crate::decode::INSTRUCTION_BYTES;
use crate::intrinsic::{Intrinsic, Kind};
use crate::lift::Site;
use crate::runtime::abi;
use crate::semantics::FloatUnit;
use crate::state::Register;

const GUEST_FAULT: TrapCode = TrapCode::HEAP_OUT_OF_BOUNDS;
const WORD_BYTES: usize = size_of::<u64>();

pub(super) type Operands = SmallVec<[clif::Value; 4]>;

impl Emitter<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, inst: Value) -> Result<Option<clif::Value>> {
        let values = &self.module.values;
        let kind = intrinsic.kind;
        let ids = values.ids(inst);
        let ty = self.host_type(values.ty(inst));
        if matches!(
            kind,
            Kind::Bounded | Kind::Aligned | Kind::Load | Kind::Store | Kind::StoreRelease | Kind::CompareExchange
        ) {
            self.enter_site(inst);
        }
        let operands: Operands = ids.iter().map(|&id| self.value(id)).collect();
        let register = || abi::STATE + Register::from_index(intrinsic.immediate as usize).offset();
        match (kind, &operands[..]) {
            (Kind::Put, &[value]) => self.store_context(value, register()),
            (Kind::Miss, note) => {
                (0..).zip(note).for_each(|(index, &word)| self.store_context(word, abi::NOTE + index * WORD_BYTES))
            }
            (Kind::Aligned, &[address]) => {
                let mask = self.word(u64::from(intrinsic.bits / 8) - 1);
                let excess = self.ins().band(address, mask);
                self.ins().trapnz(excess, GUEST_FAULT);
            }
            (Kind::Store, &[_, value]) => self.store(intrinsic, ids[0], value),
            // An exchange orders as `MFENCE` does, and costs less.
            (Kind::StoreRelease, &[_, value]) => {
                let place = self.host_address(ids[0]);
                let ty = self.type_of(value);
                self.ins().atomic_rmw(ty, MemFlagsData::new(), AtomicRmwOp::Xchg, place, value);
            }
            (Kind::Fence, _) => {
                let context = self.context;
                let offset = self.word(abi::OPERANDS as u64);
                let scratch = self.ins().iadd(context, offset);
                self.ins().atomic_rmw(types::I64, MemFlagsData::trusted(), AtomicRmwOp::Xchg, scratch, offset);
            }
            (Kind::Jump | Kind::Leave, &[pc]) => {
                let code = if kind == Kind::Jump { self.look_up(ids[0]) } else { self.word(abi::leave() as u64) };
                let signature = self.unit_signature;
                let context = self.context;
                self.ins().return_call_indirect(signature, code, &[context, pc]);
            }
            (Kind::WriteFpcr | Kind::WriteFpsr, _) => self.call_definition(intrinsic, &operands),
            (Kind::Get, _) => return Ok(Some(self.load_context(ty, register()))),
            _ => return self.with_result(intrinsic, ty, ids, &operands).map(Some),
        }
        Ok(None)
    }

    fn with_result(
        &mut self,
        intrinsic: Intrinsic,
        ty: clif::Type,
        ids: &[Value],
        operands: &[clif::Value],
    ) -> Result<clif::Value> {
        Ok(match (intrinsic.kind, operands) {
            (Kind::Bounded, &[address]) => {
                if self.known_address(ids[0]).is_none() {
                    let bound = self.word(self.space.bound());
                    let is_outside = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, address, bound);
                    self.ins().trapnz(is_outside, GUEST_FAULT);
                }
                address
            }
            (Kind::Load, _) => self.load(intrinsic, ids[0], ty),
            (Kind::CompareExchange, &[_, expected, new, is_enabled]) => {
                self.compare_exchange(ids[0], [expected, new], is_enabled)
            }
            (Kind::Call, &[pc]) => {
                let code = self.look_up(ids[0]);
                let signature = self.unit_signature;
                let context = self.context;
                let call = self.ins().call_indirect(signature, code, &[context, pc]);
                self.cursor.func.dfg.first_result(call)
            }
            (Kind::Interrupted, _) => {
                let limit = self.load_context(types::I64, abi::STACK_LIMIT);
                let request = self.word(u64::MAX);
                self.ins().icmp(IntCC::Equal, limit, request)
            }
            (Kind::InterruptedOrDeep, _) => {
                let pointer = self.ins().get_stack_pointer(types::I64);
                let limit = self.load_context(types::I64, abi::STACK_LIMIT);
                self.ins().icmp(IntCC::UnsignedLessThan, pointer, limit)
            }
            (Kind::ReadFpcr, _) => self.load_context(ty, abi::FLOAT_UNIT + FloatUnit::CONTROL),
            (Kind::RotateRight, &[value, _]) => {
                let count = self.count(ids[1], ty)?;
                self.ins().rotr(value, count)
            }
            (Kind::ByteSwap, &[value]) => self.ins().bswap(value),
            (Kind::LeadingZeros, &[value]) if !ty.is_vector() => self.ins().clz(value),
            (Kind::TrailingZeros, &[value]) => self.ins().ctz(value),
            (Kind::MultiplyHigh, &[a, b]) => {
                self.binary(if intrinsic.signed { Opcode::Smulhi } else { Opcode::Umulhi }, a, b)
            }
            (Kind::Widen, &[vector]) => match (intrinsic.signed, intrinsic.immediate) {
                (true, 0) => self.ins().swiden_low(vector),
                (true, _) => self.ins().swiden_high(vector),
                (false, 0) => self.ins().uwiden_low(vector),
                (false, _) => self.ins().uwiden_high(vector),
            },
            (Kind::Average, &[a, b]) => self.ins().avg_round(a, b),
            (Kind::Lookup, &[table, indices]) => self.ins().swizzle(table, indices),
            (kind, _) if kind.is_float() => self.float(intrinsic, ty, operands),
            _ => self.by_definition(intrinsic, ty, operands),
        })
    }

    fn call_definition(&mut self, intrinsic: Intrinsic, operands: &[clif::Value]) {
        // Spare operands repeat the first, which changes nothing for the floats, and the others ignore them.
        let count = if intrinsic.kind.is_float() { 3 } else { operands.len() };
        for index in 0..count {
            self.store_context(*operands.get(index).unwrap_or(&operands[0]), abi::OPERANDS + index * size_of::<u128>());
        }
        let [code, request] = [abi::compute() as u64, bytemuck::cast(intrinsic)].map(|bits| self.word(bits));
        let signature = self.compute_signature;
        let context = self.context;
        self.ins().call_indirect(signature, code, &[context, request]);
    }

    /// Has the runtime compute an intrinsic.
    pub(super) fn by_definition(
        &mut self,
        intrinsic: Intrinsic,
        ty: clif::Type,
        operands: &[clif::Value],
    ) -> clif::Value {
        self.call_definition(intrinsic, operands);
        self.load_context(ty, abi::OPERANDS)
    }

    /// What the table has for a guest address.
    fn look_up(&mut self, pc: Value) -> clif::Value {
        if let Some(known) = self.module.values.bits(pc) {
            return self.load_context(types::I64, abi::TABLE + abi::table_index(known) * WORD_BYTES);
        }
        let pc = self.value(pc);
        let mask = self.word((abi::TABLE_ENTRIES - 1) * INSTRUCTION_BYTES);
        let context = self.context;
        let scale = self.word((WORD_BYTES as u64 / INSTRUCTION_BYTES).ilog2().into());
        let index = self.ins().band(pc, mask);
        let offset = self.ins().ishl(index, scale);
        let entry = self.ins().iadd(context, offset);
        self.ins().load(types::I64, MemFlagsData::trusted(), entry, abi::TABLE as i32)
    }

    /// The location stays until the next access, since Cranelift may merge a load into the instruction that uses it.
    fn enter_site(&mut self, inst: Value) {
        self.sites.extend(Site::at(self.module, self.module.values[inst].location));
        self.cursor.set_srcloc(SourceLoc::new(self.sites.len() as u32 - 1));
    }

    /// A constant address that needs no check.
    fn known_address(&self, address: Value) -> Option<u64> {
        self.module.values.bits(address).filter(|&known| known < self.space.bound())
    }

    fn host_address(&mut self, bounded: Value) -> clif::Value {
        let address = match self.known_address(self.module.values.ids(bounded)[0]) {
            Some(known) => self.word(known),
            None => self.value(bounded),
        };
        let memory = self.memory;
        self.ins().iadd(memory, address)
    }

    fn load(&mut self, intrinsic: Intrinsic, base: Value, ty: clif::Type) -> clif::Value {
        let place = self.host_address(base);
        let flags = MemFlagsData::new();
        let offset = i32::from(intrinsic.immediate);
        match (intrinsic.bits, intrinsic.signed) {
            (bits, _) if u32::from(bits) == ty.bits() => self.ins().load(ty, flags, place, offset),
            (8, false) => self.ins().uload8(ty, flags, place, offset),
            (8, true) => self.ins().sload8(ty, flags, place, offset),
            (16, false) => self.ins().uload16(ty, flags, place, offset),
            (16, true) => self.ins().sload16(ty, flags, place, offset),
            (_, false) => self.ins().uload32(flags, place, offset),
            (_, true) => self.ins().sload32(flags, place, offset),
        }
    }

    fn store(&mut self, intrinsic: Intrinsic, base: Value, mut value: clif::Value) {
        if self.type_of(value).bits() > intrinsic.bits.into() {
            value = self.ins().ireduce(int_type(intrinsic.bits), value);
        }
        let place = self.host_address(base);
        self.ins().store(MemFlagsData::new(), value, place, i32::from(intrinsic.immediate));
    }

    fn compare_exchange(&mut self, base: Value, values: [clif::Value; 2], is_enabled: clif::Value) -> clif::Value {
        let attempt = self.new_block();
        let done = self.new_block();
        let no = self.constant(types::I8, 0);
        self.ins().brif(is_enabled, attempt, &[], done, &[no.into()]);
        self.start(attempt, false);
        let [expected, new] = values.map(|value| match self.type_of(value).is_vector() {
            true => {
                let [low, high] = [0, 1].map(|lane| self.ins().extractlane(value, lane));
                self.ins().iconcat(low, high)
            }
            false => value,
        });
        let place = self.host_address(base);
        let old = self.ins().atomic_cas(MemFlagsData::new(), place, expected, new);
        let has_stored = self.ins().icmp(IntCC::Equal, old, expected);
        self.ins().jump(done, &[has_stored.into()]);
        self.start(done, false);
        self.cursor.func.dfg.append_block_param(done, types::I8)
    }
}
