//! The intrinsics other than floats: the state, guest memory, helpers, and integer operations.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, Opcode, SourceLoc, TrapCode, types};
use relume_ir::{Error, PrivateOp, Result, Value};
use smallvec::SmallVec;

use super::{Emitter, int_type};
use crate::context::{Routine, at};
use crate::fault::Site;
use crate::float::FloatUnit;
use crate::intrinsic::{Intrinsic, Kind};
use crate::state::Register;

const GUEST_FAULT: TrapCode = TrapCode::HEAP_OUT_OF_BOUNDS;

/// The place of the register that an intrinsic names.
fn slot(intrinsic: Intrinsic) -> i32 {
    at::register(Register::from_index(intrinsic.immediate as usize))
}

impl Emitter<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, inst: Value) -> Result<Option<clif::Value>> {
        let values = &self.module.values;
        let ids = values.ids(inst);
        let ty = self.host_type(values.ty(inst));
        if intrinsic.kind.may_fault() {
            self.enter_site(inst);
        }
        let operands: SmallVec<[clif::Value; 4]> = ids.iter().map(|&id| self.value(id)).collect();
        match (intrinsic.kind, &operands[..]) {
            (Kind::Put, &[value]) => self.store_context(value, slot(intrinsic)),
            (Kind::Aligned, &[address]) => {
                let mask = self.word(intrinsic.immediate as u64);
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
                let scratch = self.in_context(at::OPERANDS);
                self.ins().atomic_rmw(types::I64, MemFlagsData::trusted(), AtomicRmwOp::Xchg, scratch, scratch);
            }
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
            (Kind::Get, _) => self.load_context(ty, slot(intrinsic)),
            (Kind::Condition, _) => {
                self.call_routine(Routine::TestFlagsInUnit);
                self.load_context(ty, at::TRUTHS + i32::from(intrinsic.immediate))
            }
            (Kind::FloatControl, _) => self.load_context(ty, at::FLOAT_UNIT + FloatUnit::CONTROL as i32),
            (Kind::Interrupted, _) => {
                let limit = self.load_context(types::I64, at::STACK_LIMIT);
                let request = self.word(u64::MAX);
                self.ins().icmp(IntCC::Equal, limit, request)
            }
            (Kind::Bounded, &[address]) => {
                if self.known_address(ids[0]).is_none() {
                    let bound = self.word(self.bound);
                    let is_outside = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, address, bound);
                    self.ins().trapnz(is_outside, GUEST_FAULT);
                }
                address
            }
            (Kind::Load, _) => self.load(intrinsic, ids[0], ty),
            (Kind::CompareExchange | Kind::PlainExchange, &[_, expected, new, is_enabled]) => {
                self.zero_unless(is_enabled, false, ty, |this| {
                    this.compare_exchange(intrinsic, ids[0], [expected, new])
                })
            }
            (Kind::Monitor, &[is_needed, address]) => self
                .zero_unless(is_needed, true, types::I32, |this| this.by_definition(intrinsic, types::I32, &[address])),
            (Kind::SlotFlags, &[slot]) => {
                let table = self.load_context(types::I64, at::SLOT_FLAGS);
                let place = self.ins().iadd(table, slot);
                self.ins().uload8(ty, MemFlagsData::trusted(), place, 0)
            }
            (Kind::Helper | Kind::PureHelper, _) => self.call_helper(intrinsic, ty, operands),
            (Kind::RotateRight, &[value, _]) => {
                let count = self.count(ids[1], ty)?;
                self.ins().rotr(value, count)
            }
            (Kind::ByteSwap, &[value]) => self.ins().bswap(value),
            (Kind::LeadingZeros, &[value]) => self.ins().clz(value),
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
            (kind, _) => return Err(Error::internal(format!("{kind:?} has the wrong operands"))),
        })
    }

    /// The address of a field of the context.
    fn in_context(&mut self, offset: i32) -> clif::Value {
        let context = self.context;
        let offset = self.word(i64::from(offset) as u64);
        self.ins().iadd(context, offset)
    }

    fn call_routine(&mut self, routine: Routine) {
        let code = self.load_context(types::I64, at::routine(routine));
        let signature = self.routine_signature;
        let context = self.context;
        self.ins().call_indirect(signature, code, &[context]);
    }

    /// A plain call, which is quick, though the vector registers do not survive it.
    fn call_helper(&mut self, intrinsic: Intrinsic, ty: clif::Type, operands: &[clif::Value]) -> clif::Value {
        let [a, b, c] = [0, 1, 2].map(|index| self.bitcast(types::I64X2, *operands.get(index).unwrap_or(&operands[0])));
        let unit = self.in_context(at::FLOAT_UNIT);
        let request = self.word(bytemuck::cast(intrinsic));
        let code = self.load_context(types::I64, at::helper(intrinsic.helper()));
        let signature = self.helper_signature;
        let call = self.ins().call_indirect(signature, code, &[unit, request, a, b, c]);
        let result = self.cursor.func.dfg.first_result(call);
        self.bitcast(ty, result)
    }

    /// Has the instruction set compute a float, or calls the monitor. It keeps every register, so a rare call costs the
    /// usual path nothing.
    pub(super) fn by_definition(
        &mut self,
        intrinsic: Intrinsic,
        ty: clif::Type,
        operands: &[clif::Value],
    ) -> clif::Value {
        for index in 0..3 {
            self.store_context(*operands.get(index).unwrap_or(&operands[0]), at::operand(index));
        }
        let request = self.word(bytemuck::cast(intrinsic));
        self.store_context(request, at::REQUEST);
        self.call_routine(Routine::HelperInUnit);
        self.load_context(ty, at::OPERANDS)
    }

    /// What `compute` gives if a condition holds, and else zero. Its code runs only then.
    fn zero_unless(
        &mut self,
        condition: clif::Value,
        is_rare: bool,
        ty: clif::Type,
        compute: impl FnOnce(&mut Self) -> clif::Value,
    ) -> clif::Value {
        let taken = self.new_block();
        let done = self.new_block();
        let zero = self.constant(ty, 0);
        self.ins().brif(condition, taken, &[], done, &[zero.into()]);
        self.start(taken, is_rare);
        let result = compute(self);
        self.ins().jump(done, &[result.into()]);
        self.start(done, false);
        self.cursor.func.dfg.append_block_param(done, ty)
    }

    /// The location stays until the next access, since Cranelift may merge a load into the instruction that uses it.
    fn enter_site(&mut self, inst: Value) {
        self.sites.push(Site::of(self.module, inst));
        self.cursor.set_srcloc(SourceLoc::new(self.sites.len() as u32 - 1));
    }

    /// A constant address that needs no check.
    fn known_address(&self, address: Value) -> Option<u64> {
        self.module.values.bits(address).filter(|&known| known < self.bound)
    }

    fn host_address(&mut self, base: Value) -> clif::Value {
        let values = &self.module.values;
        let unchecked = if Kind::Bounded.matches(values, base) { values.ids(base)[0] } else { base };
        let address = match self.known_address(unchecked) {
            Some(known) => self.word(known),
            None => self.value(base),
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

    /// A vector of two halves as one integer. A scalar stays as it is.
    fn as_integer(&mut self, value: clif::Value) -> clif::Value {
        if !self.type_of(value).is_vector() {
            return value;
        }
        let [low, high] = [0, 1].map(|lane| self.ins().extractlane(value, lane));
        self.ins().iconcat(low, high)
    }

    fn compare_exchange(&mut self, intrinsic: Intrinsic, base: Value, values: [clif::Value; 2]) -> clif::Value {
        let [expected, new] = values.map(|value| self.as_integer(value));
        let place = self.host_address(base);
        let old = if intrinsic.kind == Kind::PlainExchange && intrinsic.bits <= 64 {
            let old = self.ins().load(int_type(intrinsic.bits), MemFlagsData::new(), place, 0);
            let is_expected = self.ins().icmp(IntCC::Equal, old, expected);
            let chosen = self.ins().select(is_expected, new, old);
            self.ins().store(MemFlagsData::new(), chosen, place, 0);
            old
        } else {
            self.ins().atomic_cas(MemFlagsData::new(), place, expected, new)
        };
        self.ins().icmp(IntCC::Equal, old, expected)
    }
}
