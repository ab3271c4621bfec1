//! Finding the row of the encoding table for an instruction word, and reading its fields.

pub mod choices;
mod names;
mod table;

use choices::{Choice, Names};
pub use names::{Field, Mnemonic};
use relume_ir::{Error, Place, Result};
use table::ROWS;

/// The register that reads 0 and drops writes.
pub const RZ: u32 = 255;
/// The predicate that reads true and drops writes.
pub const PT: u32 = 7;
pub const INSTRUCTION_BYTES: u32 = 8;
/// A scheduling word and three instructions.
pub const BUNDLE_BYTES: u32 = 32;

/// Where the operands B and C come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    Reg,
    Imm,
    Const,
    /// B is a register and C a constant.
    RegConst,
    /// The handle is in a register.
    Bindless,
}

/// Where a field lies.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub field: Field,
    low: u8,
    width: u8,
    top: Option<u8>,
    pub names: Names,
}

impl Slot {
    const fn new(field: Field, low: u8, width: u8) -> Self {
        Self { field, low, width, top: None, names: &[] }
    }

    const fn with_top(self, bit: u8) -> Self {
        Self { top: Some(bit), ..self }
    }

    const fn with_names(self, names: Names) -> Self {
        Self { names, ..self }
    }

    pub fn bits(&self) -> u32 {
        u32::from(self.width) + u32::from(self.top.is_some())
    }

    pub fn read(&self, word: u64) -> u32 {
        let top = self.top.map_or(0, |bit| word >> bit & 1);
        (word >> self.low & ((1 << self.width) - 1) | top << self.width) as u32
    }

    /// The name of the value, if the field has named values and this is one.
    pub fn name(&self, word: u64) -> Option<&'static str> {
        let value = self.read(word);
        self.names.iter().find(|(known, _)| *known == value).map(|(_, name)| *name)
    }
}

#[derive(Debug)]
pub struct Row {
    pub mnemonic: Mnemonic,
    pub form: Form,
    pattern: u16,
    mask: u16,
    has_guard: bool,
    pub slots: &'static [Slot],
    /// For each field, its index among the slots, or one past them all.
    positions: [u8; Field::COUNT],
}

const fn positions_of(fields: &[Field]) -> [u8; Field::COUNT] {
    let mut positions = [u8::MAX; _];
    let mut index = 0;
    while index < fields.len() {
        positions[fields[index] as usize] = index as u8;
        index += 1;
    }
    positions
}

/// No mask covers the low three of the top sixteen bits.
const UNUSED_OPCODE_BITS: u32 = 3;

/// The index of the row for each opcode, or one past all rows.
static ROW_OF_OPCODE: [u16; 1 << (16 - UNUSED_OPCODE_BITS)] = {
    let mut rows = [u16::MAX; _];
    let mut index = 0;
    while index < ROWS.len() {
        // A row stands for every choice of the bits outside its mask, and this steps through them all.
        let free = !ROWS[index].mask >> UNUSED_OPCODE_BITS;
        let mut subset = 0u16;
        loop {
            rows[(ROWS[index].pattern >> UNUSED_OPCODE_BITS | subset) as usize] = index as u16;
            subset = subset.wrapping_sub(free) & free;
            if subset == 0 {
                break;
            }
        }
        index += 1;
    }
    rows
};

/// A predicate that an instruction tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub predicate: u32,
    pub is_negated: bool,
}

impl Guard {
    pub const ALWAYS: Guard = Guard { predicate: PT, is_negated: false };
    pub const NEVER: Guard = Guard { predicate: PT, is_negated: true };
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub address: u32,
    pub word: u64,
    pub row: &'static Row,
}

impl Instruction {
    pub fn decode(address: u32, word: u64) -> Result<Self> {
        let index = ROW_OF_OPCODE[(word >> (48 + UNUSED_OPCODE_BITS)) as usize];
        let unknown =
            || Error::malformed(format!("unknown instruction {word:#018x}")).at(Place::Address(address.into()));
        let inst = Self { address, word, row: ROWS.get(usize::from(index)).ok_or_else(unknown)? };
        match inst.row.slots.iter().find(|slot| !slot.names.is_empty() && slot.name(word).is_none()) {
            Some(slot) => {
                let cause = format!("the field `{}` has the reserved value {}", slot.field.name(), slot.read(word));
                Err(inst.blame(Error::malformed(cause)))
            }
            None => Ok(inst),
        }
    }

    /// Decodes the instruction at an address, if the code has one there.
    pub fn fetch(code: &[u8], address: u32) -> Option<Result<Self>> {
        if !address.is_multiple_of(INSTRUCTION_BYTES) {
            return None;
        }
        let bytes = code.get(address as usize..)?.first_chunk()?;
        Some(Self::decode(address, u64::from_le_bytes(*bytes)))
    }

    /// Adds the address and the mnemonic to an error.
    pub fn blame(&self, error: Error) -> Error {
        error.about(self.mnemonic().name()).at(Place::Address(self.address.into()))
    }

    pub fn mnemonic(&self) -> Mnemonic {
        self.row.mnemonic
    }

    pub fn guard(&self) -> Guard {
        if !self.row.has_guard {
            return Guard::ALWAYS;
        }
        Guard { predicate: (self.word >> 16 & 7) as u32, is_negated: self.word >> 19 & 1 != 0 }
    }

    fn slot(&self, field: Field) -> Option<&'static Slot> {
        self.row.slots.get(usize::from(self.row.positions[field as usize]))
    }

    /// The value of a field, if this form has it.
    pub fn find(&self, field: Field) -> Option<u32> {
        self.slot(field).map(|slot| slot.read(self.word))
    }

    /// The value of a field. One that this form lacks is 0.
    pub fn get(&self, field: Field) -> u32 {
        self.find(field).unwrap_or(0)
    }

    pub fn is(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    pub fn signed(&self, field: Field) -> i32 {
        self.slot(field).map_or(0, |slot| (slot.read(self.word) << (32 - slot.bits())) as i32 >> (32 - slot.bits()))
    }

    pub fn choice<T: Choice>(&self, field: Field) -> T {
        T::from_field(self.get(field))
    }

    /// The named value of a field, if this form has it.
    pub fn find_choice<T: Choice>(&self, field: Field) -> Option<T> {
        self.find(field).map(T::from_field)
    }

    /// The address that a branch names. An indirect branch adds its register to it.
    pub fn target(&self) -> u32 {
        let relative = || self.address.wrapping_add(INSTRUCTION_BYTES).wrapping_add_signed(self.signed(Field::Rel));
        self.find(Field::Abs).unwrap_or_else(relative)
    }

    /// Whether this is the branch to itself with which compilers close the code.
    pub fn is_closing_branch(&self) -> bool {
        self.mnemonic() == Mnemonic::BRA
            && self.guard() == Guard::ALWAYS
            && self.choice::<choices::FlagTest>(Field::Test) == choices::FlagTest::T
            && skip_scheduling_word(self.target()) == self.address
    }
}

/// Where execution goes on when it arrives at an address.
pub fn skip_scheduling_word(address: u32) -> u32 {
    if address.is_multiple_of(BUNDLE_BYTES) { address + INSTRUCTION_BYTES } else { address }
}
