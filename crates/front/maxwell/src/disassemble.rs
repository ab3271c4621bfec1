//! Listings. They follow nvdisasm for mnemonics, registers and constants, and name the other fields.

use std::fmt::{self, Write};

use relume_ir::Result;

use crate::container::Program;
use crate::decode::{BUNDLE_BYTES, Field as F, Form, Guard, INSTRUCTION_BYTES, Instruction, PT, RZ, Slot};

/// Lists a shader, up to the branch that closes it.
pub fn disassemble(bytes: &[u8]) -> Result<String> {
    let program = Program::read(bytes, None)?;
    let mut listing = format!("// {:?}\n", program.header.stage());
    let words = (0..).step_by(INSTRUCTION_BYTES as usize).zip(program.code.as_chunks().0);
    for (address, word) in words.filter(|(address, _): &(u32, _)| !address.is_multiple_of(BUNDLE_BYTES)) {
        let word = u64::from_le_bytes(*word);
        let inst = Instruction::decode(address, word);
        let text = inst.as_ref().map_or_else(|error| format!("// {}", error.cause()), Instruction::to_string);
        _ = writeln!(listing, "{address:04x}  {word:016x}  {text}");
        if inst.is_ok_and(|inst| inst.is_closing_branch()) {
            break;
        }
    }
    Ok(listing)
}

fn register(number: u32) -> String {
    if number == RZ { "RZ".to_owned() } else { format!("R{number}") }
}

fn predicate(number: u32, is_negated: bool) -> String {
    let sign = if is_negated { "!" } else { "" };
    if number == PT { format!("{sign}PT") } else { format!("{sign}P{number}") }
}

fn signed(number: i32) -> String {
    format!("{}{:#x}", if number < 0 { "-" } else { "" }, number.unsigned_abs())
}

impl Instruction {
    fn modified(&self, text: String, [abs, neg, not]: [F; 3]) -> String {
        let text = if self.is(abs) { format!("|{text}|") } else { text };
        format!("{}{}{text}", if self.is(neg) { "-" } else { "" }, if self.is(not) { "~" } else { "" })
    }

    /// The position and the text of a field that is an operand. The order is: two predicate results, the register
    /// result, the sources A, B and C, predicate sources, and named fields.
    fn operand(&self, slot: &Slot) -> Option<(u8, String)> {
        let value = slot.read(self.word);
        let b = |text| (4, self.modified(text, [F::AbsB, F::NegB, F::NotB]));
        let c = |text| (5, format!("{}{text}", if self.is(F::NegC) { "-" } else { "" }));
        let b_is_immediate = self.is(F::BIsImm) || self.find(F::BIsReg) == Some(0);
        Some(match slot.field {
            F::Pd => (0, predicate(value, false)),
            F::PdInverted => (0, predicate(PT - value, false)),
            F::Pq => (1, predicate(value, false)),
            F::D | F::D2 => (2, register(value)),
            F::A if self.is(F::AIsImm) => (3, format!("{value:#x}")),
            F::A => (3, self.modified(register(value), [F::AbsA, F::NegA, F::NotA])),
            F::B if !b_is_immediate => b(register(value)),
            F::LaneImm | F::Imm12 if b_is_immediate => b(format!("{value:#x}")),
            F::Imm16 if self.find(F::BIsReg) != Some(1) => b(format!("{value:#x}")),
            F::Imm6 | F::Imm28 | F::Imm32 => b(format!("{value:#x}")),
            F::Imm20 => b(signed(self.signed(F::Imm20))),
            F::Fimm20 => b(f32::from_bits(value << 12).to_string()),
            F::Dimm20 => b(f64::from_bits(u64::from(value) << 44).to_string()),
            F::CbWord => {
                let text = format!("c[{:#x}][{:#x}]", self.get(F::CbBank), 4 * value);
                if self.row.form == Form::RegConst { c(text) } else { b(text) }
            }
            F::CbByte if self.is(F::FromConst) => b(format!("c[{:#x}][{value:#x}]", self.get(F::CbBank))),
            F::Rel | F::Abs if !self.is(F::FromConst) => b(signed(self.target() as i32)),
            F::C if !self.is(F::CIsImm) => c(register(value)),
            F::BoundImm if self.is(F::CIsImm) => c(format!("{value:#x}")),
            F::Data | F::Vertex => (5, register(value)),
            F::Pa => (6, predicate(value, self.is(F::PaNot))),
            F::Pb => (6, predicate(value, self.is(F::PbNot))),
            F::Ps => (6, predicate(value, self.is(F::PsNot))),
            F::Pg => (6, predicate(value, false)),
            F::Quad if value == 0xf => return None,
            F::Offset | F::OffsetWords if value != 0 => {
                (7, format!("{}={}", slot.field.name(), signed(self.signed(slot.field))))
            }
            F::Sr => (4, format!("SR_{}", slot.name(self.word)?)),
            field if !is_operand_part(field) && slot.names.is_empty() && slot.bits() > 1 => {
                (7, format!("{}={value:#x}", field.name()))
            }
            _ => return None,
        })
    }
}

/// Whether a field shows in the operands, or is an alternative that is not in use.
#[rustfmt::skip]
fn is_operand_part(field: F) -> bool {
    matches!(
        field,
        F::AbsA | F::AbsB | F::NegA | F::NegB | F::NegC | F::NotA | F::NotB | F::PaNot | F::PbNot | F::PsNot
        | F::AIsImm | F::BIsImm | F::CIsImm | F::BIsReg | F::FromConst | F::B | F::C | F::LaneImm | F::BoundImm
        | F::Imm12 | F::Imm16 | F::CbBank | F::CbByte | F::Rel | F::Abs | F::Offset | F::OffsetWords | F::Sr | F::Unused
    )
}

impl fmt::Display for Instruction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let guard = self.guard();
        if guard != Guard::ALWAYS {
            write!(out, "@{} ", predicate(guard.predicate, guard.is_negated))?;
        }
        write!(out, "{}{}", self.mnemonic().name(), if self.row.form == Form::Bindless { ".B" } else { "" })?;
        for slot in self.row.slots.iter().filter(|slot| !is_operand_part(slot.field)) {
            match (slot.field, slot.name(self.word)) {
                (_, Some("" | "RN" | "H1_H0")) | (F::Test, Some("T")) | (F::Ptest, Some("F")) => {}
                (_, Some(name)) => write!(out, ".{name}")?,
                (field, None) if slot.bits() == 1 && self.is(field) => write!(out, ".{}", field.name().to_uppercase())?,
                _ => {}
            }
        }
        let mut operands: Vec<_> = self.row.slots.iter().filter_map(|slot| self.operand(slot)).collect();
        operands.sort_by_key(|(position, _)| *position);
        for (index, (_, text)) in operands.iter().enumerate() {
            write!(out, "{} {text}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}
