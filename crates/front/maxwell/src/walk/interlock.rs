//! Recognizing the subroutines with which fragments take turns.
//!
//! The hardware gives each fragment a ticket, in the order of the primitives. One subroutine polls memory until it is
//! that ticket's turn, and another stores that it is the next one's. A host has no such ticket, but it has an interlock.

use std::collections::BTreeSet;

use crate::decode::choices::{FlagTest, Special};
use crate::decode::{Field, Guard, INSTRUCTION_BYTES, Instruction, Mnemonic, skip_scheduling_word};

/// Both subroutines are far shorter than this.
const MAX_INSTRUCTIONS: usize = 256;

/// One end of the code that the fragments of a pixel run one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interlock {
    Lock,
    Unlock,
}

impl Interlock {
    /// What the subroutine at an address does, if it reads the ticket and touches nothing but global memory.
    pub(super) fn of_subroutine(code: &[u8], start: u32) -> Option<Self> {
        use Mnemonic::*;
        let body = body_of(code, start)?;
        let reads_ticket = body.iter().any(|inst| inst.find_choice(Field::Sr) == Some(Special::OrderingTicket));
        let does_more = body.iter().any(|inst| {
            let is_texture = inst.find(Field::Nodep).is_some() || inst.find(Field::Clamp).is_some();
            is_texture || matches!(inst.mnemonic(), IPA | STL)
        });
        if !reads_ticket || does_more {
            return None;
        }
        let count = |wanted: &[Mnemonic]| body.iter().filter(|inst| wanted.contains(&inst.mnemonic())).count();
        match (count(&[LDG, LD]), count(&[STG, ST, RED, ATOM, ATOM_CAS])) {
            (1.., 0) => Some(Self::Lock),
            (_, 1) => Some(Self::Unlock),
            _ => None,
        }
    }
}

/// The instructions of a short subroutine that calls no other, and that only leaves by returning.
fn body_of(code: &[u8], start: u32) -> Option<Vec<Instruction>> {
    use Mnemonic::*;
    let mut body = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(address) = pending.pop().map(skip_scheduling_word) {
        let is_new = seen.insert(address);
        if !is_new {
            continue;
        }
        let inst = Instruction::fetch(code, address)?.ok()?;
        if body.len() == MAX_INSTRUCTIONS || inst.is(Field::FromConst) {
            return None;
        }
        match inst.mnemonic() {
            CAL | JCAL | PRET | BRX | JMX | EXIT | KIL | LONGJMP | PLONGJMP | PEXIT => return None,
            // A pop goes to a target that its push has named.
            BRA | JMP | SSY | PBK | PCNT => pending.push(inst.target()),
            _ => {}
        }
        let leaves = matches!(inst.mnemonic(), BRA | JMP | SYNC | BRK | CONT | RET);
        let is_always = inst.guard() == Guard::ALWAYS && inst.choice::<FlagTest>(Field::Test) == FlagTest::T;
        if !(leaves && is_always) {
            pending.push(address + INSTRUCTION_BYTES);
        }
        body.push(inst);
    }
    Some(body)
}
