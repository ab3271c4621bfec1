//! Accesses to guest memory, with what they ask of the [monitor](crate::memory::monitor).

use relume_ir::{Builder, Op, Type, Value};

use super::{MemoryUse, Pointer, Recorder};
use crate::context::MonitorCall;
use crate::front::exclusive::is_marked;
use crate::intrinsic::{Intrinsic, Kind};
use crate::memory::monitor::{IS_REPORTED, SLOT_BYTES, SLOTS};

/// An access, as the monitor is told of it.
#[derive(Clone, Copy)]
struct Notice {
    /// Whether the monitor is called at all.
    is_needed: Value,
    address: Value,
    bits: u32,
}

fn address_of(ir: &mut Builder, pointer: Pointer) -> Value {
    match pointer.offset {
        0 => pointer.base,
        offset => ir.binary_with(Op::IAdd, pointer.base, offset as u64),
    }
}

impl Notice {
    /// It is needed if the access may touch a watched slot.
    fn if_watched(ir: &mut Builder, pointer: Pointer, bits: u32) -> Self {
        let address = address_of(ir, pointer);
        let number = ir.binary_with(Op::ShiftRightLogical, address, SLOT_BYTES.ilog2().into());
        let slot = ir.binary_with(Op::BitwiseAnd, number, SLOTS as u64 - 1);
        let flags = Intrinsic::from(Kind::SlotFlags).emit(ir, Type::U32, &[slot]);
        Self { is_needed: ir.compare_with(Op::INotEqual, flags, 0), address, bits }
    }

    /// It is needed while the thread reports all its accesses, which any slot tells.
    fn if_reported(ir: &mut Builder, pointer: Pointer, bits: u32) -> Self {
        let address = address_of(ir, pointer);
        let slot = ir.constant(Type::U64, 0);
        let flags = Intrinsic::from(Kind::SlotFlags).emit(ir, Type::U32, &[slot]);
        let flag = ir.binary_with(Op::BitwiseAnd, flags, IS_REPORTED.into());
        Self { is_needed: ir.compare_with(Op::INotEqual, flag, 0), address, bits }
    }

    fn call(self, ir: &mut Builder, call: MonitorCall, result: Type) -> Value {
        Kind::Monitor.on(self.bits, 1).with(call as u8).emit(ir, result, &[self.is_needed, self.address])
    }
}

impl Recorder {
    /// An integer of type `ty` may be wider than what is read, which is then extended.
    #[inline]
    pub fn load(&self, ir: &mut Builder, pointer: Pointer, bits: u32, ty: Type, signed: bool) -> Value {
        if self.style.reports_loads && !self.style.is_step && self.memory_use == MemoryUse::Plain {
            Notice::if_reported(ir, pointer, bits).call(ir, MonitorCall::Read, Type::VOID);
        }
        Kind::Load.on(bits, 1).signed(signed).with(pointer.offset).emit(ir, ty, &[pointer.base])
    }

    /// An integer may be wider than what is written.
    #[inline]
    pub fn store(&self, ir: &mut Builder, pointer: Pointer, bits: u32, value: Value) {
        self.plain_write(ir, Kind::Store, pointer, bits, value);
    }

    /// A store that no later load overtakes.
    pub fn store_release(&self, ir: &mut Builder, pointer: Pointer, bits: u32, value: Value) {
        let kind = if self.has_company() { Kind::StoreRelease } else { Kind::Store };
        self.plain_write(ir, kind, pointer, bits, value);
    }

    fn plain_write(&self, ir: &mut Builder, kind: Kind, pointer: Pointer, bits: u32, value: Value) {
        let store = kind.on(bits, 1).with(pointer.offset);
        // A step writes to a buffer, and the dispatcher then writes as the host does.
        if !self.style.has_monitor || self.style.is_step {
            store.emit(ir, Type::VOID, &[pointer.base, value]);
            return;
        }
        let notice = Notice::if_watched(ir, pointer, bits);
        notice.call(ir, MonitorCall::BeginWrite, Type::VOID);
        store.emit(ir, Type::VOID, &[pointer.base, value]);
        notice.call(ir, MonitorCall::EndWrite, Type::VOID);
    }

    /// Makes the loads that follow in the current instruction an exclusive load, of so many bits in all.
    pub fn begin_pair(&mut self, ir: &mut Builder, pointer: Pointer, bits: u32) {
        self.memory_use = MemoryUse::ExclusiveLoad;
        if self.style.has_monitor {
            Notice::if_watched(ir, pointer, bits).call(ir, MonitorCall::Hold, Type::VOID);
        }
    }

    /// Tells that the current instruction makes the next exclusive store fail.
    pub fn abandon_pair(&mut self) {
        self.memory_use = MemoryUse::ClearExclusive;
    }

    /// An exclusive store of `new`, where its load has read `old`. It is tried only if `has_load`, and gives whether it
    /// has stored. Its pointer has no offset.
    pub fn end_pair(
        &mut self,
        ir: &mut Builder,
        pointer: Pointer,
        bits: u32,
        [old, new]: [Value; 2],
        has_load: Value,
    ) -> Value {
        self.memory_use = MemoryUse::ExclusiveStore;
        let exchange = |ir: &mut Builder, kind: Kind, may_try: Value| {
            kind.on(bits, 1).emit(ir, Type::BOOL, &[pointer.base, old, new, may_try])
        };
        if self.style.is_alone {
            return exchange(ir, Kind::PlainExchange, has_load);
        }
        let is_tight = is_marked(self.pc);
        if is_tight && !self.style.has_monitor {
            return exchange(ir, Kind::CompareExchange, has_load);
        }

        let (notice, may_try) = if is_tight {
            let notice = Notice::if_watched(ir, pointer, bits);
            notice.call(ir, MonitorCall::BeginWrite, Type::VOID);
            (notice, has_load)
        } else {
            // Code without a monitor asks too. It has no hold, so the store fails, and that brings the monitor in.
            let notice = Notice { is_needed: has_load, address: pointer.base, bits };
            let answer = notice.call(ir, MonitorCall::BeginLooseStore, Type::U32);
            (notice, ir.compare_with(Op::INotEqual, answer, 0))
        };
        let has_stored = exchange(ir, Kind::CompareExchange, may_try);
        notice.call(ir, MonitorCall::EndPair, Type::VOID);
        has_stored
    }
}
