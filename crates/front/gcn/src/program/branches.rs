//! What the conditional branches of a program test.

use super::Program;
use crate::decode::Opcode;
use crate::decode::operand::{EXEC, VCC, ZERO};

/// A branch on whether a mask has any lane.
#[derive(Clone, Copy, Debug)]
pub struct MaskBranch {
    /// The first register of the mask.
    pub pair: u32,
    /// The runs that it leads to.
    pub if_some: usize,
    pub if_none: usize,
}

impl Program {
    /// Each conditional branch tests whether SCC, VCC or EXEC has some bit set. These are the runs for yes and for no.
    pub fn arms(&self, run: usize) -> Option<(usize, usize)> {
        use Opcode::*;
        let next = self.runs[run].next?;
        let taken = self.runs[run].taken?;
        let is_taken_if_some =
            matches!(self.body(run).last()?.opcode, s_cbranch_scc1 | s_cbranch_vccnz | s_cbranch_execnz);
        Some(if is_taken_if_some { (taken, next) } else { (next, taken) })
    }

    /// The branch at the end of a run, if it tests a mask.
    pub fn mask_branch(&self, run: usize) -> Option<MaskBranch> {
        self.runs[run].mask_branch
    }

    pub(super) fn find_mask_branches(&mut self) {
        for run in 0..self.runs.len() {
            if let (Some((if_some, if_none)), Some(pair)) = (self.arms(run), self.tested_pair(run)) {
                self.runs[run].mask_branch = Some(MaskBranch { pair, if_some, if_none });
            }
        }
    }

    fn tested_pair(&self, run: usize) -> Option<u32> {
        use Opcode::*;
        let (branch, before) = self.body(run).split_last()?;
        match branch.opcode {
            s_cbranch_execz | s_cbranch_execnz => Some(EXEC),
            s_cbranch_vccz | s_cbranch_vccnz => Some(VCC),
            s_cbranch_scc0 | s_cbranch_scc1 => {
                let position = before.iter().rposition(|inst| inst.may_set_scc())?;
                let pair = before[position].tested_result()?;
                let mut later_writes = before[position + 1..].iter().flat_map(|inst| inst.written_pairs());
                let is_kept = later_writes.all(|written| written != pair);
                if is_kept && pair.is_multiple_of(2) { Some(pair) } else { None }
            }
            _ => None,
        }
    }

    /// Whether a run is the end of a wave with no pixel left: it exports none, once the pair `live` is empty.
    pub fn only_kills(&self, run: usize, live: u32) -> bool {
        use Opcode::*;
        let mut is_empty = live == EXEC;
        let mut kills = false;
        for inst in self.body(run) {
            match inst.opcode {
                s_mov_b64 if inst.destination() == EXEC => is_empty = inst.source(0) == ZERO || inst.source(0) == live,
                exp => kills = is_empty && inst.has_valid_mask(),
                s_endpgm => return kills,
                s_waitcnt | s_nop => {}
                _ => return false,
            }
        }
        false
    }
}
