//! Whether a pixel shader can tell its covered pixels from its *helpers*, which only fill up a quad.
//!
//! The hardware starts with the helpers switched off. A translation is cheaper if it starts with all four lanes on,
//! since the host drops the effects of helpers by itself. The two differ only if a covered pixel then looks at a
//! helper, by a derivative or a swizzle, and sees what the helper should not have computed. Compilers switch the
//! helpers on for all such work, and this analysis confirms that.

use rustc_hash::FxHashSet;

use super::Program;
use crate::access::ImageAction;
use crate::decode::operand::{EXEC, V0, ZERO};
use crate::decode::{Encoding, Instruction, Opcode};

/// How often the analysis goes round the loops. Then the helpers start switched off.
const MAX_SWEEPS: usize = 8;

/// What lifting has to know of the helpers. Instructions are given by their positions.
#[derive(Debug, Default)]
pub struct Helpers {
    /// Whether they must start switched off.
    pub start_idle: bool,
    /// The `s_wqm_b64` whose operand has no helper on the hardware, but may have one here.
    pub masked_quads: FxHashSet<usize>,
    /// The samples that would see a difference in their third coordinate, if the image has one.
    pub doubtful_samples: FxHashSet<usize>,
}

/// How a helper that started switched on may differ from the hardware's. Each set has a bit for each register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Differences {
    scalars: u128,
    /// The scalar registers in which the hardware's helper has a zero.
    zeros: u128,
    vectors: [u128; 2],
    /// Whether it has run a vector instruction that the hardware's has not. All that it computes later is in doubt.
    has_strayed: bool,
}

/// A bit for each of some scalar registers.
fn registers(first: u32, count: u32) -> u128 {
    ((1u128 << count.min(ZERO - 1)) - 1).unbounded_shl(first)
}

impl Helpers {
    pub(super) fn of(program: &Program) -> Self {
        // The host drops the atomic of a helper too, which might then wait for its result forever.
        let idle = || Self { start_idle: true, ..Self::default() };
        if program.uses.atomics {
            return idle();
        }
        let mut helpers = Self::default();
        let Some(last) = program.instructions.iter().rposition(Instruction::needs_quad) else { return helpers };
        let exec = registers(EXEC, 2);
        let mut starts = vec![None; program.runs.len()];
        starts[0] = Some(Differences { scalars: exec, zeros: exec, vectors: [0; 2], has_strayed: false });
        if let [only] = &program.runs[..]
            && only.taken.is_none()
        {
            helpers.follow(program, 0..last + 1, starts[0]);
            return if helpers.start_idle { idle() } else { helpers };
        }
        for _ in 0..MAX_SWEEPS {
            let is_settled = helpers.sweep(program, &mut starts);
            if helpers.start_idle {
                break;
            } else if is_settled {
                return helpers;
            }
        }
        idle()
    }

    /// Tells whether no run has changed after it was passed.
    fn sweep(&mut self, program: &Program, starts: &mut [Option<Differences>]) -> bool {
        let mut is_passed = vec![false; starts.len()];
        let mut is_settled = true;
        for &run in &program.order {
            is_passed[run] = true;
            let Some(end) = self.follow(program, program.runs[run].instructions.clone(), starts[run]) else { continue };
            for successor in program.runs[run].successors() {
                let merged = Some(starts[successor].map_or(end, |known| known.merge(end)));
                is_settled &= !is_passed[successor] || merged == starts[successor];
                starts[successor] = merged;
            }
        }
        is_settled
    }

    fn follow(
        &mut self,
        program: &Program,
        positions: std::ops::Range<usize>,
        start: Option<Differences>,
    ) -> Option<Differences> {
        let mut differences = start?;
        for position in positions {
            let inst = &program.instructions[position];
            self.look_at(position, inst, &differences);
            if inst.is_scalar() {
                differences.scalar_step(inst);
            } else {
                differences.vector_step(inst);
            }
        }
        Some(differences)
    }

    /// Notes what the covered pixels see of the helpers by an instruction.
    fn look_at(&mut self, position: usize, inst: &Instruction, differences: &Differences) {
        if inst.opcode == Opcode::s_wqm_b64 && differences.in_pair(inst.source(0)) {
            self.start_idle |= !differences.is_zero(inst.source(0));
            self.masked_quads.insert(position);
        } else if inst.swizzles() {
            let register = if inst.encoding == Encoding::Ds { inst.address_register() } else { inst.source(0) - V0 };
            self.start_idle |= differences.in_pair(EXEC) || differences.in_vector(register);
        } else if inst.needs_quad() {
            let before = ImageAction::of(inst).map_or(0, |action| action.words_before_coordinates(0));
            let first = inst.address_register() + before;
            self.start_idle |= differences.in_vector(first) || differences.in_vector(first + 1);
            if differences.in_vector(first + 2) {
                self.doubtful_samples.insert(position);
            }
        }
    }
}

impl Differences {
    fn merge(self, other: Self) -> Self {
        Self {
            scalars: self.scalars | other.scalars,
            zeros: self.zeros & other.zeros,
            vectors: [0, 1].map(|half| self.vectors[half] | other.vectors[half]),
            has_strayed: self.has_strayed || other.has_strayed,
        }
    }

    fn in_pair(&self, operand: u32) -> bool {
        self.scalars & registers(operand, 2) != 0
    }

    fn is_zero(&self, operand: u32) -> bool {
        let pair = registers(operand, 2);
        operand == ZERO || (pair != 0 && self.zeros & pair == pair)
    }

    fn in_vector(&self, register: u32) -> bool {
        register < V0 && self.vectors[register as usize / 128] >> (register % 128) & 1 == 1
    }

    fn in_sources(&self, inst: &Instruction) -> bool {
        let differs = |(index, &words): (usize, &u32)| self.scalars & registers(inst.source(index), words) != 0;
        inst.row().sources.iter().enumerate().any(differs)
    }

    fn set(&mut self, written: u128, differs: bool, is_zero: bool) {
        self.scalars = if differs { self.scalars | written } else { self.scalars & !written };
        self.zeros = if is_zero { self.zeros | written } else { self.zeros & !written };
    }

    fn scalar_step(&mut self, inst: &Instruction) {
        let written = inst.written_scalars();
        let written = registers(written.start, written.len() as u32);
        let Some(sources) = inst.mask_sources() else {
            let keeps_some = matches!(inst.opcode, Opcode::s_cmov_b32 | Opcode::s_cmovk_i32 | Opcode::s_movreld_b32)
                || matches!(inst.opcode, Opcode::s_movreld_b64 | Opcode::s_bitset0_b64 | Opcode::s_bitset1_b64);
            let differs = self.in_sources(inst) || (keeps_some && self.scalars & written != 0);
            return self.set(written, differs, false);
        };
        // Lifting leaves the helpers out of the operand of `s_wqm_b64`, so its result is the hardware's.
        let differs = inst.opcode != Opcode::s_wqm_b64 && sources.iter().any(|&source| self.in_pair(source));
        let [first, second] = sources.map(|source| self.is_zero(source));
        let is_zero = match inst.logic() {
            Some(logic) => [false, !first].iter().all(|&x| [false, !second].iter().all(|&y| !logic.on_bits(x, y))),
            None => inst.opcode != Opcode::s_wqm_b64 && first && second,
        };
        if inst.saves_exec() {
            self.set(written, self.in_pair(EXEC), self.is_zero(EXEC));
            self.set(registers(EXEC, 2), differs, is_zero);
        } else {
            self.set(written, differs, is_zero);
        }
    }

    fn vector_step(&mut self, inst: &Instruction) {
        use Encoding::*;
        let is_arithmetic = matches!(inst.encoding, Vop1 | Vop2 | Vop3 | Vop3p | Vopc);
        let takes_mask = matches!(inst.opcode, Opcode::v_cndmask_b32 | Opcode::v_addc_u32 | Opcode::v_subb_u32)
            || inst.opcode == Opcode::v_subbrev_u32;
        self.has_strayed |= (inst.obeys_exec() && self.in_pair(EXEC))
            || (is_arithmetic && self.in_sources(inst))
            || (takes_mask && self.in_pair(inst.source(2)));
        if self.has_strayed {
            for register in inst.written_vectors() {
                self.vectors[register as usize / 128] |= 1 << (register % 128);
            }
        }
        let written = inst.written_scalars();
        let implied = if inst.compares_into_exec() { registers(EXEC, 2) } else { 0 };
        let is_zero = written.len() == 2 && self.is_zero(EXEC);
        self.set(registers(written.start, written.len() as u32) | implied, self.has_strayed, is_zero);
    }
}
