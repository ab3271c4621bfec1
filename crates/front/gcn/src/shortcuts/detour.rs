//! Follows a lane that its wave takes along where the lane on its own would have branched away.
//!
//! The wave may go any way from there, as the other lanes decide, except that a mask with this lane's bit is not
//! empty. The detour ends where it meets the *own path*: the first few runs that the lane would have gone through.

use std::collections::{BTreeMap, BTreeSet};

use super::TooCostly;
use super::bits::{Bit, Bits, EXPORTED, KILLED, Machine};
use crate::decode::operand::{EXEC, VCC, ZERO};
use crate::decode::{Encoding, Instruction, Opcode};
use crate::program::MaskBranch;

/// The most runs of an own path.
const MAX_OWN_RUNS: usize = 4;

/// What may differ between a lane that has taken a detour and one that has not.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Clobbers {
    /// A bit for each scalar register whose number may differ, and for each in which the lane's own bit may.
    pub words: u128,
    pub bits: u128,
    pub scc: bool,
    /// The first run that the detour may repeat, by its rank and its number.
    pub earliest: Option<(usize, usize)>,
    /// A bit for each vector register.
    vectors: [u128; 2],
    pub spill_slots: BTreeSet<usize>,
}

impl Clobbers {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn vectors(&self) -> impl Iterator<Item = u32> {
        members(self.vectors[0]).chain(members(self.vectors[1]).map(|register| register + u128::BITS))
    }

    /// Tells whether any is new.
    pub(super) fn add(&mut self, other: &Self) -> bool {
        let size = |it: &Self| (it.words, it.bits, it.scc, it.earliest, it.vectors, it.spill_slots.len());
        let before = size(self);
        self.words |= other.words;
        self.bits |= other.bits;
        self.scc |= other.scc;
        self.earliest = self.earliest.into_iter().chain(other.earliest).min();
        self.vectors = [0, 1].map(|half| self.vectors[half] | other.vectors[half]);
        self.spill_slots.extend(&other.spill_slots);
        size(self) != before
    }

    pub(super) fn forget_in(&self, bits: &mut Bits) {
        for cell in members(self.bits) {
            bits.forget(cell as usize);
        }
        for &slot in &self.spill_slots {
            bits.forget_slot(slot);
        }
    }
}

/// The positions of the bits of a set, from the lowest.
pub fn members(set: u128) -> impl Iterator<Item = u32> {
    let rests = std::iter::successors(Some(set), |&rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(u128::trailing_zeros)
}

/// What a lane on a detour may have at an instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Presence {
    /// Its bit of EXEC and of VCC before the instruction, and that of the mask which the instruction makes.
    pub is_active: bool,
    pub is_in_vcc: bool,
    pub is_in_result: bool,
}

impl Presence {
    pub(super) fn union(self, other: Self) -> Self {
        Self {
            is_active: self.is_active || other.is_active,
            is_in_vcc: self.is_in_vcc || other.is_in_vcc,
            is_in_result: self.is_in_result || other.is_in_result,
        }
    }
}

/// What the detours of one branch pass.
#[derive(Default)]
pub(super) struct Detours {
    pub runs: BTreeSet<usize>,
    pub presences: Vec<(usize, Presence)>,
    pub repeats: BTreeSet<(usize, usize)>,
}

/// An edge of the own path, with what differs for a lane whose detour ends behind it.
pub(super) type Ending = ((usize, usize), Clobbers);

/// A run of the own path, or the end of the shader.
struct Stop {
    from: usize,
    run: Option<usize>,
    bits: Bits,
    /// What the own path has written before, and the bits in which a detour that ends here differs.
    written: Clobbers,
    /// Whether any detour ends here.
    is_reached: bool,
}

/// The instruction by which the lane has an effect.
type Effect = usize;

pub(super) struct Detour<'a> {
    machine: &'a Machine<'a>,
    ranks: &'a [usize],

    steps_left: &'a mut usize,
    found: &'a mut Detours,
    stops: Vec<Stop>,
    written: Clobbers,
    /// The runs that an edge leads back to.
    repeated: BTreeSet<usize>,
}

impl<'a> Detour<'a> {
    pub fn new(
        machine: &'a Machine<'a>,
        ranks: &'a [usize],

        steps_left: &'a mut usize,
        found: &'a mut Detours,
    ) -> Self {
        let written = Clobbers::default();
        Self { machine, ranks, steps_left, found, stops: Vec::new(), written, repeated: BTreeSet::new() }
    }

    /// Follows a lane that only fills up its wave through the whole shader.
    pub fn of_absent_lane(&mut self, bits: Bits) -> Result<Result<(), Effect>, TooCostly> {
        self.stops.push(Stop {
            from: 0,
            run: None,
            bits: bits.clone(),
            written: Clobbers::default(),
            is_reached: false,
        });
        self.explore(0, 0, bits)
    }

    /// The endings of the detour from a branch. There are none if the lane could tell that it was on it.
    pub fn of_branch(
        &mut self,
        branch: usize,
        bits: &Bits,
        MaskBranch { if_some, if_none, .. }: MaskBranch,
    ) -> Result<Option<Vec<Ending>>, TooCostly> {
        let start = bits.named();
        self.find_own_path(branch, if_none, start.clone())?;
        let outcome = self.explore(branch, if_some, start)?;
        if outcome.is_err() {
            return Ok(None);
        }

        let mut endings = Vec::new();
        let mut own_runs = Vec::new();
        let mut repeated = std::mem::take(&mut self.repeated);
        for Stop { from, run, mut written, is_reached, .. } in std::mem::take(&mut self.stops) {
            repeated.extend(run.filter(|&run| self.ranks[run] <= self.ranks[from]));
            if is_reached {
                self.found.runs.extend(own_runs.drain(..));
                written.add(&self.written);

                if let Some(run) = run {
                    let repeats_own_past = |&(rank, _): &(usize, usize)| rank <= self.ranks[branch];
                    written.earliest =
                        repeated.iter().map(|&run| (self.ranks[run], run)).filter(repeats_own_past).min();
                    self.found.repeats.extend(repeated.iter().map(|&header| (header, run)));
                    endings.push(((from, run), written));
                }
            }
            own_runs.extend(run);
        }
        Ok(Some(endings))
    }

    fn spend(&mut self, steps: usize) -> Result<(), TooCostly> {
        *self.steps_left = self.steps_left.checked_sub(steps).ok_or(TooCostly)?;
        Ok(())
    }

    /// The own path goes on while it has no effect and no choice.
    fn find_own_path(&mut self, mut from: usize, first: usize, mut bits: Bits) -> Result<(), TooCostly> {
        let program = self.machine.shader.program;
        let mut next = Some(first);
        let mut written = Clobbers::default();
        loop {
            self.stops.push(Stop { from, run: next, bits: bits.clone(), written: written.clone(), is_reached: false });
            let Some(run) = next else { return Ok(()) };
            let is_choice = program.arms(run).is_some() && program.mask_branch(run).is_none();
            if is_choice || self.stops.len() > MAX_OWN_RUNS {
                return Ok(());
            }
            self.spend(self.machine.cost())?;
            for inst in program.body(run) {
                self.spend(1)?;
                if has_effect(&bits, inst) || inst.opcode == Opcode::s_barrier {
                    return Ok(());
                }
                self.note_writes(&mut written, &bits, inst);
                self.machine.step(&mut bits, inst, Bit::UNKNOWN);
            }
            from = run;
            next = program.runs[run].successors().next();
            if let Some(MaskBranch { pair, if_some, .. }) = program.mask_branch(run) {
                if bits.pair(pair) != [Bit::ONE; 2] {
                    return Ok(());
                }
                next = Some(if_some);
            }
            if self.stops.iter().any(|stop| stop.run == next) {
                return Ok(());
            }
        }
    }

    fn note_writes(&self, written: &mut Clobbers, bits: &Bits, inst: &Instruction) {
        let program = self.machine.shader.program;
        for register in inst.written_scalars().filter(|&register| register < ZERO) {
            written.words |= 1 << register;
        }
        written.scc |= inst.may_set_scc();
        if inst.is_scalar() {
            return;
        }
        if !program.spills.is_empty() {
            match program.spill_slot(inst.destination(), inst.source(1)) {
                Some(slot) if inst.opcode == Opcode::v_writelane_b32 => written.spill_slots.extend([slot]),
                _ => written.spill_slots.extend(program.spills_in(inst.written_vectors())),
            }
        }
        if !bits.is_clear(EXEC) || !inst.obeys_exec() {
            for register in inst.written_vectors() {
                written.vectors[(register / u128::BITS) as usize] |= 1 << (register % u128::BITS);
            }
        }
    }

    fn explore(&mut self, from: usize, first: usize, bits: Bits) -> Result<Result<(), Effect>, TooCostly> {
        let program = self.machine.shader.program;
        // The state at the start of each run, by its rank, and the ranks of those that have changed.
        let mut states = BTreeMap::new();
        let mut pending = BTreeSet::new();
        let mut presences = BTreeMap::new();
        if !self.go(from, Some(first), bits, &mut states, &mut pending) {
            return Ok(Err(program.runs[from].instructions.end - 1));
        }

        while let Some(rank) = pending.pop_first() {
            let run = program.order[rank];
            let mut bits: Bits = states[&rank].clone();
            self.spend(3 * self.machine.cost() + program.body(run).len())?;
            self.found.runs.insert(run);
            if let Err(effect) = self.pass(run, &mut bits, &mut presences) {
                return Ok(Err(effect));
            }
            let mut successors = [program.runs[run].next, program.runs[run].taken];
            if let Some(MaskBranch { pair, if_some, .. }) = program.mask_branch(run)
                && bits.pair(pair) == [Bit::ONE; 2]
            {
                successors = [Some(if_some), None];
            }
            let mut is_harmless =
                successors != [None; 2] || self.go(run, None, bits.clone(), &mut states, &mut pending);
            for successor in successors.into_iter().flatten() {
                is_harmless &= self.go(run, Some(successor), bits.clone(), &mut states, &mut pending);
            }
            if !is_harmless {
                return Ok(Err(program.runs[run].instructions.end - 1));
            }
        }
        self.found.presences.extend(presences);
        Ok(Ok(()))
    }

    /// Takes the lane through a run.
    fn pass(&mut self, run: usize, bits: &mut Bits, presences: &mut BTreeMap<usize, Presence>) -> Result<(), Effect> {
        let program = self.machine.shader.program;
        let mut written = std::mem::take(&mut self.written);
        for index in program.runs[run].instructions.clone() {
            let inst = &program.instructions[index];
            let is_active = !bits.is_clear(EXEC);
            if !is_active && !self.machine.heeds(inst) && is_plain_arithmetic(inst) {
                continue;
            }
            if has_effect(bits, inst) {
                return Err(index);
            }
            self.note_writes(&mut written, bits, inst);
            let is_in_vcc = !bits.is_clear(VCC);
            self.machine.step(bits, inst, Bit::UNKNOWN);
            if inst.may_vote() {
                let is_in_result = inst.tested_result().is_some_and(|pair| !bits.is_clear(pair));
                presences.insert(index, Presence { is_active, is_in_vcc, is_in_result });
            }
        }
        self.written = written;
        Ok(())
    }

    /// Takes the lane to a run, or to the end. Tells whether it is still no different from a lane on its own.
    fn go(
        &mut self,
        from: usize,
        to: Option<usize>,
        bits: Bits,
        states: &mut BTreeMap<usize, Bits>,
        pending: &mut BTreeSet<usize>,
    ) -> bool {
        self.repeated.extend(to.filter(|&to| self.ranks[to] <= self.ranks[from]));
        if let Some(stop) = self.stops.iter_mut().find(|stop| stop.run == to) {
            stop.is_reached = true;
            stop.bits.add_differences(&bits, &mut stop.written.bits, &mut stop.written.spill_slots);
            let is_same = |pair| bits.pair(pair) == stop.bits.pair(pair) && bits.pair(pair)[0] != Bit::UNKNOWN;
            let is_killed = bits.pair(KILLED) == [Bit::ONE; 2];
            return is_same(KILLED) && (is_killed || is_same(EXPORTED));
        }
        let Some(to) = to else { return false };
        let rank = self.ranks[to];
        match states.get_mut(&rank) {
            Some(known) if known.covers(&bits) => return true,
            Some(known) => known.meet(&bits),
            None => states.extend([(rank, bits)]),
        }
        pending.insert(rank);
        true
    }
}

/// Whether the lane may write memory by an instruction. Exports show in its state.
fn has_effect(bits: &Bits, inst: &Instruction) -> bool {
    !inst.is_scalar() && !bits.is_clear(EXEC) && crate::access::writes_memory(inst)
}

/// Whether an instruction computes in the active lanes only, from no mask of the wave.
fn is_plain_arithmetic(inst: &Instruction) -> bool {
    let is_vector = matches!(inst.encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vop3 | Encoding::Vintrp);
    is_vector && inst.obeys_exec() && !inst.reads_emptiness()
}
