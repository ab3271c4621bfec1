//! Loads and stores of general registers.
//!
//! Those of two or more words are not required to be aligned, since Linux mends such an access for a program.

use relume_ir::{Op, Type, Value};
use relume_jit::front::Pointer;

use super::Lifter32;
use crate::aarch32::operation::{Address, Atomic, Operand, PC, SP, Shift};

impl Lifter32<'_, '_> {
    /// Prepares accesses at a word plus a small offset. Where that sum would wrap, they fault.
    pub(super) fn pointer_at(&mut self, is_load: bool, base: Value, offset: i32) -> Pointer {
        let base = self.resize(base, 64, false);
        self.pointer(is_load, base, offset.into())
    }

    pub(super) fn plus(&mut self, base: Value, offset: i32) -> Value {
        self.ir.binary_with(Op::IAdd, base, offset as u64)
    }

    pub(super) fn single(&mut self, is_load: bool, bits: u32, signed: bool, registers: [u32; 2], address: Address) {
        let Address { rn, offset, adds, is_indexed, writes_back } = address;
        let base = self.base(rn);
        let step = self.shifter(offset);
        let op = if adds { Op::IAdd } else { Op::ISub };
        let pointer = match offset {
            _ if !is_indexed => self.pointer_at(is_load, base, 0),
            Operand::Immediate(bytes) => {
                self.pointer_at(is_load, base, if adds { bytes as i32 } else { -(bytes as i32) })
            }
            _ => {
                let sum = self.op(op, base, step);
                self.pointer_at(is_load, sum, 0)
            }
        };
        let registers = &registers[..if bits == 64 { 2 } else { 1 }];
        for (index, &number) in (0..).zip(registers) {
            let pointer = pointer.plus(4 * index);
            if is_load {
                let value = self.load(pointer, bits.min(32), Type::U32, signed);
                self.set_r(number, value);
            } else {
                let value = self.r(number);
                self.store(pointer, bits.min(32), value);
            }
        }
        if writes_back && rn != PC {
            let moved = self.op(op, base, step);
            self.set_r(rn, moved);
        }
        if rn == SP {
            self.expect_return();
        }
    }

    pub(super) fn multiple(
        &mut self,
        is_load: bool,
        rn: u32,
        list: u32,
        [increments, is_before]: [bool; 2],
        writes_back: bool,
    ) {
        let bytes = 4 * list.count_ones() as i32;
        let lowest = match (increments, is_before) {
            (true, false) => 0,
            (true, true) => 4,
            (false, true) => -bytes,
            (false, false) => 4 - bytes,
        };
        let base = self.r(rn);
        let first = self.pointer_at(is_load, base, lowest);
        let mut loaded_base = None;
        for (index, number) in (0..).zip((0..16).filter(|number| list >> number & 1 != 0)) {
            let pointer = first.plus(4 * index);
            if !is_load {
                let value = self.r(number);
                self.store(pointer, 32, value);
                continue;
            }
            let value = self.load(pointer, 32, Type::U32, false);
            if number == rn {
                loaded_base = Some(value);
            } else {
                // After a fault the instruction would only load it again.
                self.set_r(number, value);
                self.a64.recorder.commit(self.a64.ir);
            }
        }
        if let Some(value) = loaded_base {
            self.set_r(rn, value);
        } else if writes_back && rn != PC {
            let moved = self.plus(base, if increments { bytes } else { -bytes });
            self.set_r(rn, moved);
        }
        if rn == SP {
            self.expect_return();
        }
    }

    pub(super) fn atomic(&mut self, atomic: Atomic) {
        let Atomic { is_load, is_exclusive, bits, rt, rt2, rn, offset, status, .. } = atomic;
        let base = self.r(rn);
        let address = self.plus(base, offset as i32);
        let address = self.resize(address, 64, false);
        let pointer = self.atomic_pointer(is_load, address, bits);
        if is_load {
            let value = if is_exclusive {
                self.load_exclusive(address, pointer, bits)[0]
            } else {
                self.load(pointer, bits, Type::U64, false)
            };
            if bits == 64 {
                return self.set_pair([rt, rt2], value);
            }
            let value = self.resize(value, 32, false);
            return self.set_r(rt, value);
        }
        let value = if bits == 64 { self.pair([rt, rt2]) } else { self.r(rt) };
        let value = self.resize(value, bits, false);
        if is_exclusive {
            let has_failed = self.store_exclusive(address, pointer, bits, value);
            self.set_r(status, has_failed);
        } else {
            self.store_release(pointer, bits, value);
        }
    }

    pub(super) fn table_branch(&mut self, bits: u32, rn: u32, rm: u32) {
        let table = self.r(rn);
        let index = self.shifter(Operand::Shifted(rm, Shift::Lsl(bits / 16)));
        let address = self.op(Op::IAdd, table, index);
        let pointer = self.pointer_at(true, address, 0);
        let halfwords = self.load(pointer, bits, Type::U32, false);
        let distance = self.shift_left(halfwords, 1);
        let start = self.near_word(self.instruction.target(0, false) as u32);
        let target = self.op(Op::IAdd, start, distance);
        self.set_r(PC, target);
    }
}
