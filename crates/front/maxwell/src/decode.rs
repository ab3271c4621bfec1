//! Finding the row of the encoding table for an instruction word, and reading its fields.
//!
//! Each bit of a word belongs to the opcode, the guard or a field, or it must be clear. Each field changes what is
//! lifted, or the test `every_field_is_accounted_for` says why it need not.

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
    /// A bit for each value that has a name.
    named_values: u128,
}

impl Slot {
    const fn new(field: Field, low: u8, width: u8) -> Self {
        Self { field, low, width, top: None, names: &[], named_values: 0 }
    }

    const fn with_top(self, bit: u8) -> Self {
        Self { top: Some(bit), ..self }
    }

    const fn with_names(self, names: Names) -> Self {
        let mut named_values = 0;
        let mut index = 0;
        while index < names.len() {
            named_values |= 1 << names[index].0;
            index += 1;
        }
        Self { names, named_values, ..self }
    }

    /// The bits of a word that the field takes.
    pub const fn mask(&self) -> u64 {
        let top = match self.top {
            Some(bit) => 1 << bit,
            None => 0,
        };
        ((1 << self.width) - 1) << self.low | top
    }

    /// Whether some values of a field with named values have no name.
    const fn has_reserved_values(&self) -> bool {
        !self.names.is_empty() && self.names.len() < 1 << self.mask().count_ones()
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
    /// The bits that belong to nothing.
    spare_bits: u64,
    /// A bit for each slot that has reserved values.
    restricted_slots: u32,
}

const OPCODE_SHIFT: u32 = 48;
const GUARD_SHIFT: u32 = 16;
const GUARD_BITS: u64 = 0xf << GUARD_SHIFT;

impl Row {
    const fn new(
        mnemonic: Mnemonic,
        form: Form,
        [pattern, mask]: [u16; 2],
        has_guard: bool,
        slots: &'static [Slot],
    ) -> Self {
        let mut positions = [u8::MAX; _];
        let mut spare_bits = !((mask as u64) << OPCODE_SHIFT | if has_guard { GUARD_BITS } else { 0 });
        let mut restricted_slots = 0;
        let mut index = 0;
        while index < slots.len() {
            positions[slots[index].field as usize] = index as u8;
            spare_bits &= !slots[index].mask();
            restricted_slots |= (slots[index].has_reserved_values() as u32) << index;
            index += 1;
        }
        Self { mnemonic, form, pattern, mask, has_guard, slots, positions, spare_bits, restricted_slots }
    }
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

    pub fn opposite(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub address: u32,
    pub word: u64,
    pub row: &'static Row,
}

impl Instruction {
    pub fn decode(address: u32, word: u64) -> Result<Self> {
        let index = ROW_OF_OPCODE[(word >> (OPCODE_SHIFT + UNUSED_OPCODE_BITS)) as usize];
        let Some(row) = ROWS.get(usize::from(index)) else {
            return Err(
                Error::malformed(format!("unknown instruction {word:#018x}")).at(Place::Address(address.into()))
            );
        };
        let inst = Self { address, word, row };
        inst.check_bits().map_err(|cause| inst.blame(Error::malformed(cause)))?;
        Ok(inst)
    }

    fn check_bits(&self) -> std::result::Result<(), String> {
        let mut spare = self.word & self.row.spare_bits;
        // Some compilers give the guard that always holds to an instruction that takes none.
        if spare & GUARD_BITS == u64::from(PT) << GUARD_SHIFT {
            spare &= !GUARD_BITS;
        }
        if spare != 0 {
            return Err(format!("the reserved bit {} is set", spare.trailing_zeros()));
        }
        let mut unchecked = self.row.restricted_slots;
        while unchecked != 0 {
            let slot = &self.row.slots[unchecked.trailing_zeros() as usize];
            let value = slot.read(self.word);
            if slot.named_values.unbounded_shr(value) & 1 == 0 {
                return Err(format!("the field `{}` has the reserved value {value}", slot.field.name()));
            }
            unchecked &= unchecked - 1;
        }
        Ok(())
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
        let bits = (self.word >> GUARD_SHIFT) as u32;
        Guard { predicate: bits & 7, is_negated: bits & 8 != 0 }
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
