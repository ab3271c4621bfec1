//! The address in a register pair before there is any SSA: enough to find a fetch shader or a far jump.

use std::ops::Range;

use relume_target::Origin;

use crate::api::State;
use crate::decode::{Instruction, Opcode, ScalarOffset, operand};
use crate::fields::buffer::HIGH_ADDRESS;

/// How many instructions before a jump are looked at.
const WINDOW: usize = 64;
/// How many loads may lie between user data and the address.
const MAX_LOADS: u32 = 4;

/// The word at a byte offset from a pointer.
pub fn load([low, high]: &[Origin; 2], offset: i64) -> Origin {
    let high = match high {
        Origin::Constant(word) => Origin::Constant(HIGH_ADDRESS.get(*word)),
        _ => Origin::And(high.clone().into(), Origin::Constant(HIGH_ADDRESS.mask).into()),
    };
    Origin::Load { low: low.clone().into(), high: high.into(), offset }
}

struct Registers {
    words: Vec<Option<Origin>>,
    carry: Option<bool>,
    loads: u32,
}

/// The target of `jump`, which follows `piece`, and the offsets at which control must not enter for that to hold.
pub fn trace(piece: &[Instruction], jump: &Instruction, state: &State) -> Option<([Origin; 2], Range<u32>)> {
    let is_call = jump.opcode == Opcode::s_swappc_b64;
    let window = &piece[piece.len().saturating_sub(WINDOW)..];
    let start = if is_call { 0 } else { window.iter().rposition(|inst| inst.opcode == Opcode::s_getpc_b64)? };
    let first = window.get(start).unwrap_or(jump).offset;
    let mut registers = Registers { words: vec![None; operand::ZERO as usize], carry: None, loads: 0 };
    // The instructions of an earlier callee have the offset of its call, so an offset of 0 alone proves nothing.
    let is_entry = is_call && first == 0 && window.len() == piece.len();
    if is_entry {
        for register in 0..state.user_data_count {
            registers.words[register as usize] = Some(Origin::UserData(register));
        }
    }
    for inst in &window[start..] {
        registers.step(inst, state);
    }
    let target = registers.pair(jump, jump.source(0))?;
    // A branch to the first instruction is harmless, unless that counts on the user data being there.
    let sealed_from = if is_entry { first } else { first + 1 };
    Some((target, sealed_from..jump.offset + 1))
}

impl Registers {
    fn word(&self, inst: &Instruction, number: u32) -> Option<Origin> {
        match number {
            operand::LITERAL => Some(Origin::Constant(inst.literal())),
            operand::ZERO.. => operand::integer(number).map(|integer| Origin::Constant(integer as u32)),
            _ => self.words[number as usize].clone(),
        }
    }

    fn pair(&self, inst: &Instruction, number: u32) -> Option<[Origin; 2]> {
        if number + 1 >= operand::ZERO {
            return None;
        }
        Some([self.word(inst, number)?, self.word(inst, number + 1)?])
    }

    fn step(&mut self, inst: &Instruction, state: &State) {
        let carry = self.carry.take();
        let mut results = self.results(inst, carry, state).unwrap_or_default().into_iter();
        let written = inst.written_scalars();
        for word in self.words.iter_mut().skip(written.start as usize).take(written.len()) {
            *word = results.next();
        }
    }

    fn results(&mut self, inst: &Instruction, carry: Option<bool>, state: &State) -> Option<Vec<Origin>> {
        use Opcode::*;
        Some(match inst.opcode {
            s_mov_b32 => vec![self.word(inst, inst.source(0))?],
            s_mov_b64 => self.pair(inst, inst.source(0))?.into(),
            s_getpc_b64 => {
                let address = state.code_address.wrapping_add(inst.end().into());
                vec![Origin::Constant(address as u32), Origin::Constant((address >> 32) as u32)]
            }
            s_add_u32 | s_addc_u32 | s_sub_u32 | s_subb_u32 => {
                let Origin::Constant(left) = self.word(inst, inst.source(0))? else { return None };
                let Origin::Constant(right) = self.word(inst, inst.source(1))? else { return None };
                let carry = if let s_addc_u32 | s_subb_u32 = inst.opcode { carry? } else { false };
                let term = i64::from(right) + i64::from(carry);
                let is_addition = matches!(inst.opcode, s_add_u32 | s_addc_u32);
                let sum = if is_addition { i64::from(left) + term } else { i64::from(left) - term };
                self.carry = Some(u32::try_from(sum).is_err());
                vec![Origin::Constant(sum as u32)]
            }
            s_load_dword | s_load_dwordx2 | s_load_dwordx4 | s_load_dwordx8 | s_load_dwordx16
                if self.loads < MAX_LOADS =>
            {
                let ScalarOffset::Bytes(offset) = inst.scalar_offset() else { return None };
                let base = self.pair(inst, inst.base_register())?;
                self.loads += 1;
                (0..inst.row().result).map(|word| load(&base, i64::from(offset) + i64::from(4 * word))).collect()
            }
            _ => return None,
        })
    }
}
