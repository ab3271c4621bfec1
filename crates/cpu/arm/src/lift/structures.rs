//! `LD1` to `LD4` and `ST1` to `ST4`. Whole registers move to and from memory, and shuffles sort their elements.

use relume_ir::{Op, Value, ValueList};
use relume_jit::front::Pointer;

use super::vector::Lanes;
use super::{Lifted, Lifter, Trap, ZR, int, require};
use crate::decode::Instruction;

/// The number of the register that lies `step` behind another. The numbers wrap.
pub(super) fn following(number: u32, step: u32) -> u32 {
    (number + step) % 32
}

/// How the lanes of consecutive registers lie in memory.
#[derive(Clone, Copy)]
struct Layout {
    first: u32,
    registers: u32,
    lanes: Lanes,
    /// Whether the first lanes of all come first, or else all lanes of the first.
    is_interleaved: bool,
}

impl Lifter<'_, '_> {
    pub(super) fn multiple_structures(&mut self, i: Instruction) -> Lifted {
        let (registers, is_interleaved) = match i.field(15, 12) {
            0b0111 => (1, false),
            0b1010 => (2, false),
            0b0110 => (3, false),
            0b0010 => (4, false),
            0b1000 => (2, true),
            0b0100 => (3, true),
            0b0000 => (4, true),
            _ => return Err(Trap::Undefined),
        };
        let lanes = Lanes::vector(8 << i.field(11, 10), i.q());
        require(!i.bit(21) && (lanes.count > 1 || !is_interleaved))?;
        let pointer = self.structure_pointer(i)?;
        let bytes = lanes.width() / 8;
        let layout = Layout { first: i.rd(), registers, lanes, is_interleaved };
        if i.bit(22) {
            self.load_structures(pointer, layout);
        } else {
            self.store_structures(pointer, layout);
        }
        self.post_index(i, registers * bytes);
        Ok(())
    }

    fn load_structures(&mut self, pointer: Pointer, Layout { first, registers, lanes, is_interleaved }: Layout) {
        let bytes = lanes.width() / 8;
        let chunks: ValueList =
            (0..registers).map(|chunk| self.load_vector(pointer.plus(chunk * bytes), lanes.width())).collect();
        for register in 0..registers {
            let value = self.gather(&chunks, lanes, |lane| {
                let element = if is_interleaved { lane * registers + register } else { register * lanes.count + lane };
                (element / lanes.count, element % lanes.count)
            });
            self.set_v(following(first, register), value, lanes);
        }
    }

    fn store_structures(&mut self, pointer: Pointer, Layout { first, registers, lanes, is_interleaved }: Layout) {
        let bytes = lanes.width() / 8;
        let values: ValueList = (0..registers).map(|register| self.v(following(first, register), 8)).collect();
        for chunk in 0..registers {
            let value = self.gather(&values, lanes, |lane| {
                let element = chunk * lanes.count + lane;
                if is_interleaved { (element % registers, element / registers) } else { (chunk, lane) }
            });
            self.store_vector(pointer.plus(chunk * bytes), lanes.width(), value);
        }
    }

    pub(super) fn single_structure(&mut self, i: Instruction) -> Lifted {
        let is_load = i.bit(22);
        let registers = (i.field(13, 13) << 1 | i.field(21, 21)) + 1;
        let byte = i.field(30, 30) << 3 | i.field(12, 10);
        // With no index, the element goes to every lane.
        let (bits, index) = match i.field(15, 14) {
            0 => (8, Some(byte)),
            1 if byte.is_multiple_of(2) => (16, Some(byte / 2)),
            2 if byte.is_multiple_of(4) => (32, Some(byte / 4)),
            2 if byte % 8 == 1 => (64, Some(byte / 8)),
            3 if is_load && !i.bit(12) => (8 << i.field(11, 10), None),
            _ => return Err(Trap::Undefined),
        };
        let first = self.structure_pointer(i)?;
        for register in 0..registers {
            let number = following(i.rd(), register);
            let pointer = first.plus(register * bits / 8);
            if is_load {
                let element = self.load(pointer, bits, int(bits), false);
                self.place_element(number, element, index, Lanes::vector(bits, i.q()));
            } else {
                let element = self.v_element(number, int(bits), index.unwrap_or(0));
                self.store(pointer, bits, element);
            }
        }
        self.post_index(i, registers * bits / 8);
        Ok(())
    }

    fn place_element(&mut self, number: u32, element: Value, index: Option<u32>, lanes: Lanes) {
        match index {
            Some(index) => self.set_v_element(number, index, element),
            None => {
                let replicated = self.splat(element);
                self.set_v(number, replicated, lanes);
            }
        }
    }

    fn structure_pointer(&mut self, i: Instruction) -> Lifted<Pointer> {
        require(i.bit(23) || i.rm() == 0)?;
        let base = self.x_or_sp(i.rn(), 64);
        Ok(self.pointer(i.bit(22), base, 0))
    }

    fn post_index(&mut self, i: Instruction, bytes: u32) {
        if i.bit(23) {
            let base = self.x_or_sp(i.rn(), 64);
            let step = if i.rm() == ZR { self.constant(64, bytes.into()) } else { self.x(i.rm(), 64) };
            let moved = self.ir.binary(Op::IAdd, base, step);
            self.set_x_or_sp(i.rn(), moved);
        }
    }
}
