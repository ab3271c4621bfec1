//! Loads, stores and atomics. Each becomes requests for single words.

use relume_ir::{Error, Op, Result, Type, Value, ValueList};

use super::Lifter;
use crate::api::Stage;
use crate::decode::choices::{AtomicOp, AtomicType, BankMode, SharedAtomicType, Size};
use crate::decode::{Field as F, Mnemonic, RZ};
use crate::request::{Atomic, BANK_COUNT, MemoryAccess, Number, Part};

/// The cache operations that look past the first level.
pub(super) const COHERENT: [u32; 2] = [1, 3];

impl Size {
    pub fn bytes(self) -> u32 {
        match self {
            Size::U8 | Size::S8 => 1,
            Size::U16 | Size::S16 => 2,
            Size::B32 => 4,
            Size::B64 => 8,
            Size::B128 | Size::U128 => 16,
        }
    }

    pub fn words(self) -> u32 {
        self.bytes().div_ceil(4)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Size::S8 | Size::S16)
    }
}

impl Lifter<'_> {
    fn address(&mut self) -> [Value; 2] {
        let offset = (self.inst.signed(F::Offset) + 4 * self.inst.signed(F::OffsetWords)) as u32;
        if !self.inst.is(F::E) {
            let a = self.a();
            return [self.add(a, offset), self.u32(0)];
        }
        let base = self.run(F::A);
        let addend = self.u32(offset);
        if offset == 0 { base } else { self.add_signed(base, addend) }
    }

    /// Loads what the size says through `word`, which gives a part of what lies at the address, from its aligned word on.
    fn load_sized(&mut self, address: Value, mut word: impl FnMut(&mut Self, Part) -> Result<Value>) -> Result<()> {
        let size: Size = self.inst.choice(F::Size);
        let mut words = ValueList::new();
        for part in Part::all(size.words()) {
            words.push(word(self, part)?);
        }
        if size.bytes() < 4 {
            let byte = self.and(address, 4 - size.bytes());
            let ids = [words[0], self.shl(byte, 3), self.u32(8 * size.bytes())];
            words[0] =
                self.emit(if size.is_signed() { Op::BitFieldSExtract } else { Op::BitFieldUExtract }, Type::U32, &ids);
        }
        self.set_run(F::D, &words);
        Ok(())
    }

    fn bank_part(&mut self, bank: u32, address: Value, part: Part) -> Value {
        let offset = self.add(address, 4 * part.index);
        self.bank_word(bank, offset)
    }

    pub(super) fn ldc(&mut self) -> Result<()> {
        let a = self.a();
        let bank = self.inst.get(F::Bank);
        let offset = self.inst.signed(F::Offset) as u32;
        let address = match self.values.bits(a) {
            Some(0) => self.u32(offset & 0xffff),
            _ => self.add(a, offset),
        };
        let (chooser, address) = match self.inst.choice(F::Mode) {
            BankMode::None => {
                return self.load_sized(address, |lifter, part| Ok(lifter.bank_part(bank, address, part)));
            }
            BankMode::Il => (address, self.and(address, 0xffff)),
            BankMode::Is | BankMode::Isl => (a, self.and(address, 0xffff)),
        };
        // The upper half of the chooser is added to the number of the bank.
        const COMPUTE_BANKS: u32 = 8;
        let step = self.shr(chooser, 16);
        let last = if self.stage() == Stage::Compute { COMPUTE_BANKS } else { BANK_COUNT };
        self.load_sized(address, |lifter, part| {
            let mut chosen = lifter.u32(0);
            for candidate in bank..last {
                let is_chosen = lifter.compare_with(Op::IEqual, step, (candidate - bank).into());
                let word = lifter.bank_part(candidate, address, part);
                chosen = lifter.select(is_chosen, word, chosen);
            }
            Ok(chosen)
        })
    }

    pub(super) fn ld(&mut self) -> Result<()> {
        let address = self.address();
        let is_volatile = self.inst.mnemonic() != Mnemonic::LDL && COHERENT.contains(&self.inst.get(F::Cache));
        self.load_sized(address[0], |lifter, part| {
            lifter.access_memory(MemoryAccess::Load { is_volatile }, part, Type::U32, &address)
        })
    }

    pub(super) fn st(&mut self) -> Result<()> {
        let [low, high] = self.address();
        let size = self.inst.choice::<Size>(F::Size);
        for part in Part::all(size.words()) {
            let ids = [low, high, self.register(self.inst.get(F::Data) + part.index)];
            self.access_memory(MemoryAccess::Store { bytes: size.bytes().min(4) }, part, Type::VOID, &ids)?;
        }
        Ok(())
    }

    /// The operation, unless the instruction compares and swaps.
    pub(super) fn atomic(&self, number: Number) -> Result<Atomic> {
        let op = self.inst.find_choice(F::Op);
        let is_known = match (op, number) {
            (Some(AtomicOp::Safeadd), _) => false,
            (Some(AtomicOp::Inc | AtomicOp::Dec), _) => matches!(number, Number::U32 | Number::S32),
            (Some(AtomicOp::And | AtomicOp::Or | AtomicOp::Xor), Number::F32 | Number::F16x2) => false,
            _ => true,
        };
        if self.inst.get(F::Zero) == 3 {
            return Err(Error::malformed("the field `zero` has the reserved value 3"));
        }
        if !is_known {
            return Err(Error::unsupported(format!("this operation is not supported on {number:?}")));
        }
        Ok(Atomic { op, number })
    }

    /// The value to combine or to store, and for compare and swap then the expected one.
    pub(super) fn atomic_operands(&mut self, atomic: Atomic) -> ValueList {
        let first = self.inst.find(F::B).unwrap_or(self.inst.get(F::Data));
        let second = first + 1 + u32::from(atomic.number.is_wide());
        let registers = match (atomic.op, self.inst.get(F::Zero)) {
            (Some(_), _) => &[first][..],
            (None, 1) => &[RZ, first],
            (None, 2) => &[first, RZ],
            (None, _) => &[second, first],
        };
        let operand = |&number: &u32| {
            let words = [number, number + 1].map(|number| self.register(number));
            if atomic.number.is_wide() { self.join(Type::U64, words) } else { words[0] }
        };
        registers.iter().map(operand).collect()
    }

    pub(super) fn atom(&mut self) -> Result<()> {
        let inst = self.inst;
        let number = match inst.mnemonic() {
            Mnemonic::ATOMS => match inst.choice(F::Type) {
                SharedAtomicType::U32 => Number::U32,
                SharedAtomicType::S32 => Number::S32,
                SharedAtomicType::U64 => Number::U64,
                SharedAtomicType::S64 => Number::S64,
            },
            _ if inst.is(F::Wide) => Number::U64,
            _ => match inst.choice(F::Type) {
                AtomicType::U32 => Number::U32,
                AtomicType::S32 => Number::S32,
                AtomicType::U64 => Number::U64,
                AtomicType::S64 => Number::S64,
                AtomicType::F32 => Number::F32,
                AtomicType::F16x2 => Number::F16x2,
            },
        };
        let atomic = self.atomic(number)?;
        let mut ids = ValueList::from_slice(&self.address());
        ids.extend(self.atomic_operands(atomic));
        let ty = self.ty(ids[2]);
        let old = self.access_memory(MemoryAccess::Atomic(atomic), Part::ONLY, ty, &ids)?;
        match inst.mnemonic() {
            Mnemonic::RED => {}
            Mnemonic::ATOMS_CAST => {
                let has_stored = self.compare(Op::IEqual, old, ids[3]);
                let word = self.select(has_stored, 1, 0);
                self.set_d(word);
            }
            _ if number.is_wide() => {
                let words = self.halves(old);
                self.set_run(F::D, &words);
            }
            _ => self.set_d(old),
        }
        Ok(())
    }
}
