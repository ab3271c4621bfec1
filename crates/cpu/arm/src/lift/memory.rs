//! Loads and stores of one or two registers.
//!
//! An instruction changes no register before its last access, so one that faults can run again.

use relume_ir::{Op, Type, Value};
use relume_jit::FaultKind;
use relume_jit::front::Pointer;

use super::{Lifted, Lifter, Trap, int, require};
use crate::decode::{Class, Instruction};

/// What an instruction moves to or from one register.
#[derive(Clone, Copy)]
struct Transfer {
    bits: u32,
    is_load: bool,
    is_vector: bool,
    /// The width to which a load extends the sign.
    signed_to: Option<u32>,
}

/// What happens to the base register.
#[derive(Clone, Copy, PartialEq)]
enum Indexing {
    Offset,
    Pre,
    Post,
}

impl Indexing {
    fn of(field: u32) -> Self {
        match field {
            0b01 => Indexing::Post,
            0b11 => Indexing::Pre,
            _ => Indexing::Offset,
        }
    }
}

impl Lifter<'_, '_> {
    pub(super) fn pointer(&mut self, is_load: bool, base: Value, offset: i64) -> Pointer {
        self.recorder.pointer(self.ir, if is_load { FaultKind::Read } else { FaultKind::Write }, base, offset)
    }

    /// An integer type may be wider than what is read.
    pub(super) fn load(&mut self, pointer: Pointer, bits: u32, ty: Type, signed: bool) -> Value {
        self.recorder.load(self.ir, pointer, bits, ty, signed)
    }

    /// An integer may be wider than what is written.
    pub(super) fn store(&mut self, pointer: Pointer, bits: u32, value: Value) {
        self.recorder.store(self.ir, pointer, bits, value);
    }

    /// Loads into the low bits of a vector of zeros.
    pub(super) fn load_vector(&mut self, pointer: Pointer, bits: u32) -> Value {
        if bits == 128 {
            let ty = self.vector_type(Type::U64);
            return self.load(pointer, bits, ty, false);
        }
        let ty = match bits {
            64 => Type::F64,
            32 => Type::F32,
            _ => Type::U32,
        };
        let scalar = self.load(pointer, bits, ty, false);
        self.scalar_to_vector(scalar)
    }

    /// Stores the low bits of a vector.
    pub(super) fn store_vector(&mut self, pointer: Pointer, bits: u32, vector: Value) {
        let value = match bits {
            128 => vector,
            64 => self.element(vector, Type::F64, 0),
            32 => self.element(vector, Type::F32, 0),
            _ => self.element(vector, int(bits), 0),
        };
        self.store(pointer, bits, value);
    }

    /// Moves registers to or from consecutive addresses.
    fn transfer(&mut self, transfer: Transfer, base: Value, offset: i64, registers: &[u32]) {
        let Transfer { bits, is_load, is_vector, signed_to } = transfer;
        let first = self.pointer(is_load, base, offset);
        // These writes reach the state only once the instruction is done.
        for (index, &number) in (0..).zip(registers) {
            let pointer = first.plus(index * bits / 8);
            match (is_load, is_vector) {
                (true, true) => {
                    let value = self.load_vector(pointer, bits);
                    self.set_whole_v(number, value);
                }
                (true, false) => {
                    let value = self.load(pointer, bits, int(signed_to.unwrap_or(64)), signed_to.is_some());
                    self.set_x(number, value);
                }
                (false, true) => {
                    let value = self.v(number, 64);
                    self.store_vector(pointer, bits, value);
                }
                (false, false) => {
                    let value = self.x(number, bits.max(32));
                    self.store(pointer, bits, value);
                }
            }
        }
    }

    fn transfer_indexed(&mut self, transfer: Transfer, rn: u32, offset: i64, indexing: Indexing, registers: &[u32]) {
        let base = self.x_or_sp(rn, 64);
        self.transfer(transfer, base, if indexing == Indexing::Post { 0 } else { offset }, registers);
        if indexing == Indexing::Offset {
            return;
        }
        let moved = self.ir.binary_with(Op::IAdd, base, offset as u64);
        self.recorder.note_nearby(moved);
        self.set_x_or_sp(rn, moved);
    }

    pub(super) fn load_store(&mut self, i: Instruction) -> Lifted {
        let bits = 8 << i.field(31, 30);
        let opc = i.field(23, 22);
        let is_vector = i.bit(26);
        let has_register_offset = !i.bit(24) && i.bit(21);
        require(!has_register_offset || i.bit(14))?;
        let plain = Transfer { bits, is_load: opc & 1 == 1, is_vector, signed_to: None };
        let transfer = match (is_vector, opc, bits) {
            (true, ..) if i.class == Class::LDST_UNPRIV => return Err(Trap::Undefined),
            (_, 0 | 1, _) => plain,
            (true, _, 8) => Transfer { bits: 128, ..plain },
            (false, 2, 8 | 16 | 32) => Transfer { is_load: true, signed_to: Some(64), ..plain },
            (false, 3, 8 | 16) => Transfer { signed_to: Some(32), ..plain },
            // A prefetch may do nothing.
            (false, 2, 64) => return require(!matches!(i.class, Class::LDST_IMM9 | Class::LDST_UNPRIV)),
            _ => return Err(Trap::Undefined),
        };
        let scale = (transfer.bits / 8).ilog2();
        if has_register_offset {
            let base = self.x_or_sp(i.rn(), 64);
            let index = self.extended_register(i, 64, scale * i.field(12, 12));
            let address = self.ir.binary(Op::IAdd, base, index);
            self.transfer(transfer, address, 0, &[i.rd()]);
        } else if i.bit(24) {
            self.transfer_indexed(transfer, i.rn(), (i.field(21, 10) << scale).into(), Indexing::Offset, &[i.rd()]);
        } else {
            self.transfer_indexed(transfer, i.rn(), i.signed_field(20, 12), Indexing::of(i.field(11, 10)), &[i.rd()]);
        }
        Ok(())
    }

    /// The transfer that `opc` chooses for a literal or a pair, where the given value means a signed word.
    fn word_transfer(i: Instruction, is_load: bool, signed_word: u32) -> Lifted<Transfer> {
        let opc = i.field(31, 30);
        let is_vector = i.bit(26);
        require(opc != 3)?;
        let is_signed = !is_vector && opc == signed_word;
        let bits = match opc {
            _ if is_vector => 32 << opc,
            0 => 32,
            _ if is_signed => 32,
            _ => 64,
        };
        Ok(Transfer { bits, is_load, is_vector, signed_to: if is_signed { Some(64) } else { None } })
    }

    pub(super) fn load_literal(&mut self, i: Instruction) -> Lifted {
        if i.mnemonic != "prfm" {
            let address = self.near(i.relative(23, 5));
            self.transfer(Self::word_transfer(i, true, 2)?, address, 0, &[i.rd()]);
        }
        Ok(())
    }

    pub(super) fn load_store_pair(&mut self, i: Instruction) -> Lifted {
        let transfer = Self::word_transfer(i, i.bit(22), 1)?;
        require(transfer.signed_to.is_none() || i.mnemonic == "ldpsw")?;
        let offset = i.signed_field(21, 15) * i64::from(transfer.bits / 8);
        self.transfer_indexed(transfer, i.rn(), offset, Indexing::of(i.field(24, 23)), &[i.rd(), i.ra()]);
        Ok(())
    }
}
