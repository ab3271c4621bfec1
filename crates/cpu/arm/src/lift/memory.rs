//! Loads and stores of one or two registers.
//!
//! An instruction changes no register before its last access, so one that faults can run again.

use relume_ir::{Location, Module, Op, Source, Type, Value};

use super::{Lifted, Lifter, Trap, int, require};
use crate::FaultKind;
use crate::decode::{Class, INSTRUCTION_BYTES, Instruction};
use crate::intrinsic::Kind;

/// Offsets below this go into the access, where the guard pages cover them. Up to a cache line may be added.
const MAX_OFFSET: i64 = 0x7f00;

/// An instruction that may fault. The IR's location holds it as its address, with the kind in the two spare bits.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub pc: u64,
    pub kind: FaultKind,
}

impl Site {
    const KINDS: [FaultKind; 4] = [FaultKind::Read, FaultKind::Write, FaultKind::Fetch, FaultKind::Misaligned];

    pub fn at(module: &Module, location: Location) -> Option<Self> {
        let Source::Address(packed) = module.source(location) else { return None };
        Some(Self { pc: packed - packed % INSTRUCTION_BYTES, kind: Self::KINDS[(packed % INSTRUCTION_BYTES) as usize] })
    }
}

/// A guest address that is ready for access.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub base: Value,
    offset: i64,
}

impl Pointer {
    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + i64::from(bytes), ..self }
    }
}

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

pub(super) fn fault_kind(is_load: bool) -> FaultKind {
    if is_load { FaultKind::Read } else { FaultKind::Write }
}

impl Lifter<'_, '_> {
    /// Makes what follows a place where the current instruction may fault.
    pub(super) fn may_fault(&mut self, kind: FaultKind) {
        if self.style.exact_faults {
            self.store_all();
        }
        self.ir.location = self.ir.add_location(Source::Address(self.address | kind as u64));
    }

    pub(super) fn pointer(&mut self, kind: FaultKind, mut base: Value, mut offset: i64) -> Pointer {
        if offset >= MAX_OFFSET {
            base = self.ir.binary_with(Op::IAdd, base, std::mem::take(&mut offset) as u64);
        }
        self.may_fault(kind);
        if self.style.is_in_unit {
            base = self.intrinsic(Kind::Bounded.into(), &[base]);
        }
        Pointer { base, offset }
    }

    /// An integer type may be wider than what is read.
    pub(super) fn load(&mut self, pointer: Pointer, bits: u32, ty: Type, signed: bool) -> Value {
        Kind::Load.on(bits, 1).signed(signed).with(pointer.offset).emit(self.ir, ty, &[pointer.base])
    }

    /// An integer may be wider than what is written.
    pub(super) fn store(&mut self, pointer: Pointer, bits: u32, value: Value) {
        Kind::Store.on(bits, 1).with(pointer.offset).emit(self.ir, Type::VOID, &[pointer.base, value]);
    }

    /// Loads into the low bits of a vector of zeros.
    pub(super) fn load_vector(&mut self, pointer: Pointer, bits: u32) -> Value {
        if bits == 128 {
            let ty = self.vector_type(Type::U64);
            return self.load(pointer, bits, ty, false);
        }
        let scalar = self.load(pointer, bits, Type::float(bits).filter(|_| bits >= 32).unwrap_or(Type::U32), false);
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
        let first = self.pointer(fault_kind(is_load), base, offset);
        // With exact faults, these writes reach the state only before the next instruction's access.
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
        if indexing == Indexing::Offset {
            return self.transfer(transfer, base, offset, registers);
        }
        // Accesses go through the new base where they can, since the next instructions will check that one too.
        let moved = self.ir.binary_with(Op::IAdd, base, offset as u64);
        self.transfer(transfer, if indexing == Indexing::Pre { moved } else { base }, 0, registers);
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
        let bits = if is_vector { 32 << opc } else { 32 << u32::from(opc != 0 && !is_signed) };
        Ok(Transfer { bits, is_load, is_vector, signed_to: is_signed.then_some(64) })
    }

    pub(super) fn load_literal(&mut self, i: Instruction) -> Lifted {
        if i.mnemonic != "prfm" {
            let address = self.constant(64, i.relative(23, 5));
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
