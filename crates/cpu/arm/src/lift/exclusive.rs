//! Exclusive and ordered accesses, and barriers.
//!
//! An exclusive load notes its address and what it read, and the store is a compare-and-swap against that. Where it
//! matters that a value has changed and changed back, the JIT asks its monitor too. Every load of the host acquires,
//! and every store releases.

use relume_ir::{Op, Type, Value};
use relume_jit::front::Pointer;
use relume_jit::intrinsic::{Intrinsic, Kind};

use super::{Lifted, Lifter};
use crate::decode::Instruction;
use crate::registers::{MONITOR, MONITORED};

impl Lifter<'_, '_> {
    pub(super) fn exclusive_or_ordered(&mut self, i: Instruction) -> Lifted {
        let is_ordered = i.bit(23);
        let is_load = i.bit(22);
        let is_pair = i.bit(21);
        let bits = 8 << i.field(31, 30) << u32::from(is_pair);
        let address = self.x_or_sp(i.rn(), 64);
        let pointer = self.atomic_pointer(is_load, address, bits);
        match (is_ordered, is_load) {
            (true, true) => {
                let value = self.load(pointer, bits, Type::U64, false);
                self.set_x(i.rd(), value);
            }
            (true, false) => {
                let value = self.x(i.rd(), bits);
                self.store_release(pointer, bits, value);
            }
            (false, true) => {
                let [mut first, mut second] = self.load_exclusive(address, pointer, bits);
                if is_pair && bits == 64 {
                    second = self.shift_right(first, 32, false);
                    first = self.resize(first, 32, false);
                }
                self.set_x(i.rd(), first);
                if is_pair {
                    self.set_x(i.ra(), second);
                }
            }
            (false, false) => {
                let value = if is_pair { self.joined_pair(i, bits) } else { self.x(i.rd(), bits) };
                let has_failed = self.store_exclusive(address, pointer, bits, value);
                self.set_x(i.rm(), has_failed);
            }
        }
        Ok(())
    }

    /// `Rt` and `Rt2` as one integer, or as a vector of two.
    fn joined_pair(&mut self, i: Instruction, bits: u32) -> Value {
        let [first, second] = [i.rd(), i.ra()].map(|number| self.x(number, 64));
        if bits == 128 {
            return self.ir.vector(&[first, second]);
        }
        let first = self.mask(first, u32::MAX.into());
        let second = self.shift_left(second, 32);
        self.ir.binary(Op::BitwiseOr, first, second)
    }

    pub(super) fn atomic_pointer(&mut self, is_load: bool, address: Value, bits: u32) -> Pointer {
        self.recorder.require_aligned(self.ir, address, bits / 8);
        self.pointer(is_load, address, 0)
    }

    /// `DMB` or `DSB`. The host keeps every order but that of a store before a load, which only full ones ask for.
    pub(super) fn barrier_with(&mut self, option: u32) {
        let is_full = matches!(option % 4, 0 | 3);
        if is_full && self.recorder.has_company() {
            Intrinsic::from(Kind::Fence).emit(self.ir, Type::VOID, &[]);
        }
    }

    pub(super) fn store_release(&mut self, pointer: Pointer, bits: u32, value: Value) {
        self.recorder.store_release(self.ir, pointer, bits, value);
    }

    pub(super) fn clear_monitor(&mut self) {
        self.forget_monitored_address();
        self.recorder.abandon_pair();
    }

    fn forget_monitored_address(&mut self) {
        let zero = self.constant(64, 0);
        self.write(MONITOR, zero);
    }

    /// Gives the lower 64 bits and the upper ones. Without upper ones, it gives the lower twice.
    pub(super) fn load_exclusive(&mut self, address: Value, pointer: Pointer, bits: u32) -> [Value; 2] {
        self.recorder.begin_pair(self.ir, pointer, bits);
        let low = self.load(pointer, bits.min(64), Type::U64, false);
        self.write(MONITORED[0], low);
        let mut high = low;
        if bits == 128 {
            high = self.load(pointer.plus(8), 64, Type::U64, false);
            self.write(MONITORED[1], high);
        }
        let watched = self.ir.binary_with(Op::IAdd, address, 1);
        self.write(MONITOR, watched);
        [low, high]
    }

    /// Gives 1 if it has failed, and else 0.
    pub(super) fn store_exclusive(&mut self, address: Value, pointer: Pointer, bits: u32, new: Value) -> Value {
        let monitor = self.read(MONITOR);
        let watched = self.ir.binary_with(Op::IAdd, address, 1);
        let has_load = self.ir.compare(Op::IEqual, monitor, watched);
        let [low, high] = MONITORED.map(|register| self.read(register));
        let old = if bits == 128 { self.ir.vector(&[low, high]) } else { self.resize(low, bits, false) };
        let has_stored = self.recorder.end_pair(self.ir, pointer, bits, [old, new], has_load);
        self.forget_monitored_address();

        let [success, failure] = [0, 1].map(|status| self.constant(32, status));
        self.ir.select(has_stored, success, failure)
    }
}
