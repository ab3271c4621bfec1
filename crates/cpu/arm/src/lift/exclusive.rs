//! Exclusive and ordered accesses.
//!
//! An exclusive load notes its address and what it read. The store is a compare-and-swap against that, so it cannot
//! tell that a location changed and changed back. Every load of the host acquires, and every store releases.

use relume_ir::{Op, Type, Value};
use relume_jit::front::Pointer;
use relume_jit::intrinsic::Kind;

use super::{Lifted, Lifter, int};
use crate::decode::Instruction;
use crate::registers::{MONITOR, MONITORED};

impl Lifter<'_, '_> {
    pub(super) fn exclusive_or_ordered(&mut self, i: Instruction) -> Lifted {
        let is_ordered = i.bit(23);
        let is_load = i.bit(22);
        let is_pair = i.bit(21);
        let bits = 8 << i.field(31, 30) << u32::from(is_pair);
        let address = self.x_or_sp(i.rn(), 64);
        self.recorder.require_aligned(self.ir, address, bits);
        let pointer = self.pointer(is_load, address, 0);
        let watched = self.ir.binary_with(Op::IAdd, address, 1);
        match (is_ordered, is_load) {
            (true, true) => {
                let value = self.load(pointer, bits, Type::U64, false);
                self.set_x(i.rd(), value);
            }
            (true, false) => {
                let value = self.x(i.rd(), bits);
                Kind::StoreRelease.on(bits, 1).emit(self.ir, Type::VOID, &[pointer.base, value]);
            }
            (false, true) => {
                self.load_exclusive(i, pointer, bits);
                self.write(MONITOR, watched);
            }
            (false, false) => {
                let monitor = self.read(MONITOR);
                let is_watched = self.ir.compare(Op::IEqual, monitor, watched);
                self.store_exclusive(i, pointer, bits, is_watched);
                self.clear_monitor();
            }
        }
        Ok(())
    }

    pub(super) fn clear_monitor(&mut self) {
        let zero = self.constant(64, 0);
        self.write(MONITOR, zero);
    }

    fn load_exclusive(&mut self, i: Instruction, pointer: Pointer, bits: u32) {
        let low = self.load(pointer, bits.min(64), Type::U64, false);
        self.write(MONITORED[0], low);
        let (first, second) = match (i.bit(21), bits) {
            (false, _) => return self.set_x(i.rd(), low),
            (true, 64) => (self.resize(low, 32, false), self.shift_right(low, 32, false)),
            (true, _) => {
                let high = self.load(pointer.plus(8), 64, Type::U64, false);
                self.write(MONITORED[1], high);
                (low, high)
            }
        };
        self.set_x(i.rd(), first);
        self.set_x(i.ra(), second);
    }

    fn store_exclusive(&mut self, i: Instruction, pointer: Pointer, bits: u32, is_watched: Value) {
        let low = self.read(MONITORED[0]);
        let (expected, new) = match (i.bit(21), bits) {
            (false, _) => (self.resize(low, bits, false), self.x(i.rd(), bits)),
            (true, 64) => {
                let [first, second] = [i.rd(), i.ra()].map(|number| self.x(number, 64));
                let first = self.mask(first, u32::MAX.into());
                let second = self.shift_left(second, 32);
                (low, self.ir.binary(Op::BitwiseOr, first, second))
            }
            (true, _) => {
                let high = self.read(MONITORED[1]);
                let pair = [i.rd(), i.ra()].map(|rt| self.x(rt, 64));
                (self.ir.vector(&[low, high]), self.ir.vector(&pair))
            }
        };
        let operands = [pointer.base, expected, new, is_watched];
        let has_stored = Kind::CompareExchange.on(bits, 1).emit(self.ir, Type::BOOL, &operands);
        let [success, failure] = [0, 1].map(|status| self.ir.constant(int(32), status));
        let status = self.ir.select(has_stored, success, failure);
        self.set_x(i.rm(), status);
    }
}
