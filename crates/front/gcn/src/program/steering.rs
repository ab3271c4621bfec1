//! Tells the two reasons apart for which a wave branches on a mask.
//!
//! A *shortcut* skips code for which no lane is left, so a lane that is not in the mask loses nothing by leaving at
//! once. A *vote* makes all lanes do something because of some of them.

use super::Program;
use crate::api::Stage;
use crate::decode::operand::{self, EXEC, ZERO};
use crate::decode::{Encoding, Instruction, Opcode};

/// How often the search goes round the loops. Stopping early only takes a shortcut for a vote.
const MAX_ROUNDS: usize = 16;

/// How far into a run a skipped lane is followed. Many branches may lead to one run.
const MAX_SCANNED: usize = 512;

/// A set of pairs of scalar registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Pairs(u64);

impl Pairs {
    fn of(operand: u32) -> Self {
        Self(if operand < ZERO { 1 << (operand / 2) } else { 0 })
    }

    pub fn contains(self, operand: u32) -> bool {
        self.0 & Self::of(operand).0 != 0
    }

    fn set(&mut self, operand: u32, is_member: bool) {
        let bit = Self::of(operand).0;
        self.0 = if is_member { self.0 | bit } else { self.0 & !bit };
    }
}

/// How the lanes of a mask follow from those of the masks that it is made of.
enum Derivation {
    /// It has no lane that one of them lacks.
    Within([u32; 2]),
    /// It has no lane that the first lacks.
    WithinFirst([u32; 2]),
    /// It has no lane that both lack.
    Among([u32; 2]),
    /// It may have any lane.
    Inverted([u32; 2]),
}

impl Derivation {
    fn of(inst: &Instruction) -> Option<Self> {
        use Opcode::*;
        let sources = [inst.source(0), if saves_exec(inst) { EXEC } else { inst.source(1) }];
        Some(match inst.opcode {
            s_mov_b64 | s_wqm_b64 => Self::Within([sources[0]; 2]),
            s_and_b64 | s_and_saveexec_b64 => Self::Within(sources),
            s_andn2_b64 | s_andn2_saveexec_b64 => Self::WithinFirst(sources),
            s_or_b64 | s_xor_b64 | s_cselect_b64 | s_or_saveexec_b64 | s_xor_saveexec_b64 => Self::Among(sources),
            s_not_b64 => Self::Inverted([sources[0]; 2]),
            s_orn2_b64 | s_nand_b64 | s_nor_b64 | s_xnor_b64 => Self::Inverted(sources),
            _ if saves_exec(inst) => Self::Inverted(sources),
            _ => return None,
        })
    }

    fn sources(&self) -> [u32; 2] {
        let (Self::Within(sources) | Self::WithinFirst(sources) | Self::Among(sources) | Self::Inverted(sources)) =
            self;
        *sources
    }

    /// Whether the result lacks a lane that these pairs lack.
    fn lacks_lane(&self, lacking: Pairs) -> bool {
        let [first, second] = self.sources().map(|source| source == ZERO || lacking.contains(source));
        match self {
            Self::Within(_) => first || second,
            Self::WithinFirst(_) => first,
            Self::Among(_) => first && second,
            Self::Inverted(_) => false,
        }
    }
}

/// Of the instructions that compilers put between a mask's test and its use, only the moves keep SCC.
fn sets_scc(inst: &Instruction) -> bool {
    matches!(inst.encoding, Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc)
        && !matches!(inst.opcode, Opcode::s_mov_b32 | Opcode::s_mov_b64)
}

fn saves_exec(inst: &Instruction) -> bool {
    inst.encoding == Encoding::Sop1 && matches!(inst.row().number, 36..=43)
}

/// A register of each pair that an instruction writes, or writes into.
fn written_pairs(inst: &Instruction) -> impl Iterator<Item = u32> {
    inst.written_scalars().step_by(2)
}

impl Program {
    /// For the end of each run, the pairs whose masks may go on to decide which lanes are active.
    pub fn steering_masks(&self) -> Vec<Pairs> {
        let mut at_ends = vec![Pairs::of(EXEC); self.runs.len()];
        let mut at_starts = at_ends.clone();
        if self.runs.len() == 1 {
            return at_ends;
        }
        for _ in 0..MAX_ROUNDS {
            let mut has_changed = false;
            for &run in self.order.iter().rev() {
                for successor in self.runs[run].successors() {
                    at_ends[run].0 |= at_starts[successor].0;
                }
                let at_start = self.body(run).iter().rev().fold(at_ends[run], steering_before);
                has_changed |= at_starts[run] != at_start;
                at_starts[run] = at_start;
            }
            if !has_changed {
                break;
            }
        }
        at_ends
    }

    /// Whether a lane that is inactive at the start of a run could notice that it is skipped for the sake of `end`.
    pub fn is_noticed(&self, run: usize, end: usize, stage: Stage) -> bool {
        let is_whole_region = self.runs[run].taken.is_none() && self.runs[run].next == Some(end);
        self.wakes_lanes(run, stage) || (is_whole_region && self.leaves_flag(run))
    }

    /// Whether a run sets or clears all bits of a pair that the next one selects by.
    fn leaves_flag(&self, run: usize) -> bool {
        let mut flags = Pairs::default();
        for inst in self.body(run) {
            let is_flag = inst.opcode == Opcode::s_mov_b64 && matches!(operand::integer(inst.source(0)), Some(0 | -1));
            for pair in written_pairs(inst) {
                flags.set(pair, is_flag);
            }
        }
        flags.0 & self.read_as_masks(self.runs[run].next).0 != 0
    }

    /// The pairs that a run selects by.
    fn read_as_masks(&self, run: Option<usize>) -> Pairs {
        let selects = run.iter().flat_map(|&run| self.body(run)).filter(|inst| inst.opcode == Opcode::v_cndmask_b32);
        Pairs(selects.fold(0, |pairs, inst| pairs | Pairs::of(inst.source(2)).0))
    }

    /// Whether such a lane takes part in one of the run's vector instructions or barriers, or counts in a vote.
    fn wakes_lanes(&self, run: usize, stage: Stage) -> bool {
        let mut lacking = Pairs::of(EXEC);
        let mut counts_in_scc = false;
        for inst in self.body(run).iter().take(MAX_SCANNED) {
            let selects = matches!(inst.opcode, Opcode::s_cselect_b32 | Opcode::s_cselect_b64);
            let is_woken = (inst.obeys_exec() && !lacking.contains(EXEC))
                || inst.opcode == Opcode::s_barrier
                || (selects && counts_in_scc);
            if is_woken {
                return true;
            }
            // The host wakes the other pixels of a quad by itself.
            let fills_quads = inst.opcode == Opcode::s_wqm_b64 && stage != Stage::Fragment;
            let derived = Derivation::of(inst).map(|derivation| !fills_quads && derivation.lacks_lane(lacking));
            if !selects && sets_scc(inst) {
                counts_in_scc = derived == Some(false);
            }
            if saves_exec(inst) {
                lacking.set(inst.destination(), lacking.contains(EXEC));
                lacking.set(EXEC, derived == Some(true));
            } else {
                let is_lane_mask = inst.obeys_exec() && inst.opcode != Opcode::v_readfirstlane_b32;
                for pair in written_pairs(inst) {
                    lacking.set(pair, derived.unwrap_or(is_lane_mask));
                }
            }
        }
        false
    }
}

/// The pairs that steer before an instruction, given those that do after it.
fn steering_before(mut steering: Pairs, inst: &Instruction) -> Pairs {
    let steers = written_pairs(inst).any(|pair| steering.contains(pair)) || saves_exec(inst);
    for pair in written_pairs(inst) {
        steering.set(pair, pair & !1 == EXEC);
    }
    if steers && let Some(derivation) = Derivation::of(inst) {
        for source in derivation.sources() {
            steering.set(source, true);
        }
    }
    steering
}
