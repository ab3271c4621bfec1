//! Tells the two reasons apart for which a wave branches on whether a mask has any lane.
//!
//! A *vote* makes all lanes do something because of some of them. A *shortcut* only skips code for which no lane is
//! left, so each lane may branch by its own bit. In the wave, a lane that is not in the mask is taken along on a
//! [`detour`]. The branch is a shortcut if that has no effect for the lane and leads back to the lane's own path.
//! What the detour may have changed in its registers is *clobbered*: lifting makes it a poison value, and
//! [`independence`](crate::independence) shows that none matters.
//!
//! A detour starts from what is known of the lane's [`bits`] at the branch. To know that, the lane is followed through
//! the whole program, with a few states for each run: one for each combination of the masks that steer EXEC.

mod bits;
mod detour;
mod steering;

use std::collections::BTreeSet;

use relume_target::Feature;
use rustc_hash::FxHashMap;

use self::bits::{Bit, Bits, Machine};
pub use self::detour::{Clobbers, Presence, members};
use self::detour::{Detour, Detours};
use self::steering::{Pairs, Steering};
use crate::api::Stage;
use crate::decode::operand::EXEC;
use crate::decode::{Instruction, Opcode};
use crate::program::MaskBranch;
use crate::shader::{Mode, Shader, WAVE_SIZE};

/// The most states of a run. More are merged.
const MAX_STATES: usize = 8;
/// How many steps the search may take for each instruction, and how many in any case. Then all branches are votes.
const STEPS_PER_INSTRUCTION: usize = 192;
const FREE_STEPS: usize = 1 << 16;
/// The most steps for any shader, which bounds the memory of its states.
const MAX_STEPS: usize = 1 << 24;
/// How often the search starts again because more runs have turned out to need all their lanes.
const MAX_RESTARTS: usize = 4;

/// How a lane takes the branch at the end of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branching {
    /// As its wave does.
    Together,
    /// By its own bit of this pair.
    ByLane(u32),
    /// By whether any lane of its quad has a bit in this pair.
    ByQuad(u32),
    /// As if it had its bit in this pair. Without the bit it is killed, and goes on as a helper.
    Demoting(u32),
}

/// The shortcuts of a program. The default has none.
#[derive(Default)]
pub struct Shortcuts {
    branchings: FxHashMap<usize, Branching>,
    /// What is clobbered for the lanes that go from one run to another.
    clobbers: FxHashMap<(usize, usize), Clobbers>,
    /// For each instruction, what lanes on a detour may have there. It is empty if there is no detour.
    presences: Vec<Presence>,
    /// The runs that some lanes of a wave go through while they are elsewhere on their own.
    parted: BTreeSet<usize>,
    /// The start of a loop that a detour repeats, with the run at which the detour ends.
    pub repeats: BTreeSet<(usize, usize)>,
    /// Whether a detour has an instruction that needs the quad, or a barrier.
    pub passes_meeting: bool,
    /// An instruction by which a lane that fills up the last wave has an effect.
    pub wakes_absent_lane: Option<usize>,
}

/// The search has used up its steps.
struct TooCostly;

impl Shortcuts {
    pub fn find(shader: Shader) -> Self {
        let program = shader.program;
        let has_absent_lanes = shader.state.stage == Stage::Compute
            && shader.mode == Mode::Lane
            && !shader.state.invocations().is_multiple_of(WAVE_SIZE);
        let has_branches = (0..program.runs.len()).any(|run| program.mask_branch(run).is_some());
        if !shader.takes_shortcuts() || !(has_branches || has_absent_lanes) {
            return Self::default();
        }
        let mut search = Search::new(shader);
        search.run(has_absent_lanes).unwrap_or_else(|TooCostly| Self {
            wakes_absent_lane: if has_absent_lanes { Some(0) } else { None },
            ..Self::default()
        })
    }

    pub fn branching(&self, run: usize) -> Branching {
        self.branchings.get(&run).copied().unwrap_or(Branching::Together)
    }

    pub fn clobbers(&self, from: usize, to: usize) -> Option<&Clobbers> {
        self.clobbers.get(&(from, to))
    }

    pub fn presence(&self, instruction: usize) -> Presence {
        self.presences.get(instruction).copied().unwrap_or_default()
    }

    pub fn is_parted(&self, run: usize) -> bool {
        self.parted.contains(&run)
    }

    pub fn any_is_taken(&self) -> bool {
        !self.parted.is_empty() || !self.clobbers.is_empty()
    }
}

/// A state at the start of a run.
struct Arrival {
    bits: Bits,
    is_followed: bool,
}

struct Search<'a> {
    shader: Shader<'a>,
    machine: Machine<'a>,
    steering: Steering,
    /// The position of each run in the program's order.
    ranks: Vec<usize>,

    /// How each branch is taken, as far as is known.
    branchings: Vec<Branching>,
    /// The runs that no detour may pass, as they need the lanes of their wave or quad.
    needs_lanes: Vec<bool>,
    steps_left: usize,
    arrivals: Vec<Vec<Arrival>>,
    /// The ranks of the runs that have a state to follow.
    pending: BTreeSet<usize>,
    /// What the detours of each branch have found.
    detours: FxHashMap<usize, Detours>,
    clobbers: FxHashMap<(usize, usize), Clobbers>,
}

impl<'a> Search<'a> {
    fn new(shader: Shader<'a>) -> Self {
        let program = shader.program;
        let runs = 0..program.runs.len();
        let mut ranks = vec![0; runs.len()];
        for (rank, &run) in program.order.iter().enumerate() {
            ranks[run] = rank;
        }
        let steering = Steering::of(program);

        let needs_quad = program.reaches(|inst| shader.state.stage == Stage::Fragment && inst.needs_quad());
        let first_guess = |run: usize| {
            let Some(MaskBranch { pair, if_some, if_none }) = program.mask_branch(run) else {
                return Branching::Together;
            };
            let is_kill = shader.state.kill_enable && program.only_kills(if_none, pair);
            if is_kill && needs_quad[if_some] && shader.target.has(Feature::Demote) {
                Branching::Demoting(pair)
            } else if steering.at_end(run).contains(pair) {
                Branching::ByLane(pair)
            } else {
                Branching::Together
            }
        };
        let branchings: Vec<_> = runs.clone().map(first_guess).collect();
        let needs_lanes = |run: usize| match shader.mode {
            Mode::Quad => program.body(run).iter().any(|inst| inst.needs_quad()),
            Mode::Full => {
                let votes = program.mask_branch(run).is_some() && branchings[run] == Branching::Together;
                votes || program.body(run).iter().any(|inst| inst.may_cross_lanes())
            }
            _ => false,
        };
        Self {
            shader,
            machine: Machine::new(shader),
            needs_lanes: runs.map(needs_lanes).collect(),
            steering,
            ranks,
            branchings,
            steps_left: MAX_STEPS.min(FREE_STEPS + STEPS_PER_INSTRUCTION * program.instructions.len()),
            arrivals: Vec::new(),
            pending: BTreeSet::new(),
            detours: FxHashMap::default(),
            clobbers: FxHashMap::default(),
        }
    }

    fn run(&mut self, has_absent_lanes: bool) -> Result<Shortcuts, TooCostly> {
        for _ in 0..=MAX_RESTARTS {
            self.follow_lane()?;
            let passes_needed_run = |detours: &Detours| detours.runs.iter().any(|&run| self.needs_lanes[run]);
            if !self.taken_detours().any(|(_, detours)| passes_needed_run(detours)) {
                return self.finish(has_absent_lanes);
            }
        }
        Err(TooCostly)
    }

    fn taken_detours(&self) -> impl Iterator<Item = (usize, &Detours)> {
        let is_taken = |run: &usize| matches!(self.branchings[*run], Branching::ByLane(_));
        (0..self.branchings.len()).filter(is_taken).filter_map(|run| Some((run, self.detours.get(&run)?)))
    }

    fn finish(&mut self, has_absent_lanes: bool) -> Result<Shortcuts, TooCostly> {
        let program = self.shader.program;
        let mut absent = Detours::default();
        let mut found = Shortcuts::default();
        if has_absent_lanes {
            let bits = self.machine.start(Bit::ZERO);
            let mut detour = Detour::new(&self.machine, &self.ranks, &mut self.steps_left, &mut absent);
            found.wakes_absent_lane = detour.of_absent_lane(bits)?.err();
        }

        found.presences = vec![Presence::default(); program.instructions.len()];
        for (_, detours) in self.taken_detours() {
            found.parted.extend(&detours.runs);
            found.repeats.extend(&detours.repeats);
        }
        for detours in self.taken_detours().map(|(_, detours)| detours).chain([&absent]) {
            for &(instruction, presence) in &detours.presences {
                found.presences[instruction] = found.presences[instruction].union(presence);
            }
        }
        let meets =
            |inst: &Instruction| inst.opcode == Opcode::s_barrier || (self.shader.has_quads() && inst.needs_quad());
        found.passes_meeting = found.parted.iter().any(|&run| program.body(run).iter().any(meets));
        let branchings = self.branchings.iter().copied().enumerate();
        found.branchings = branchings.filter(|&(_, branching)| branching != Branching::Together).collect();
        found.clobbers = std::mem::take(&mut self.clobbers);
        found.clobbers.retain(|_, clobbers| !clobbers.is_empty());
        Ok(found)
    }

    fn spend(&mut self, steps: usize) -> Result<(), TooCostly> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(TooCostly)?;
        Ok(())
    }

    /// Finds the states of all runs.
    fn follow_lane(&mut self) -> Result<(), TooCostly> {
        let Shader { program, state, mode, .. } = self.shader;
        self.arrivals = program.runs.iter().map(|_| Vec::new()).collect();
        self.detours.clear();
        self.clobbers.clear();
        let may_be_inactive = match mode {
            Mode::Full => !state.invocations().is_multiple_of(WAVE_SIZE),
            _ => program.helpers.start_idle,
        };
        self.arrive(0, self.machine.start(Bit::ONE))?;
        if may_be_inactive {
            self.arrive(0, self.machine.start(Bit::ZERO))?;
        }

        while let Some(rank) = self.pending.pop_first() {
            let run = program.order[rank];
            let mut states = Vec::new();
            for arrival in self.arrivals[run].iter_mut().filter(|arrival| !arrival.is_followed) {
                arrival.is_followed = true;
                states.push(arrival.bits.clone());
            }
            for bits in self.follow_run(run, states)? {
                self.leave(run, bits)?;
            }
        }
        Ok(())
    }

    /// Takes states from the start of a run to its end. Where a mask that steers becomes unknown, a state is split.
    fn follow_run(&mut self, run: usize, mut states: Vec<Bits>) -> Result<Vec<Bits>, TooCostly> {
        let program = self.shader.program;
        for index in program.runs[run].instructions.clone() {
            let inst = &program.instructions[index];
            self.spend(states.len())?;
            if !self.machine.heeds(inst) {
                continue;
            }
            let steering = self.steering.after(index);
            if !steering.meets(Pairs::written_by(inst)) {
                for bits in &mut states {
                    self.machine.step(bits, inst, Bit::UNKNOWN);
                }
                continue;
            }
            let mut results = Vec::new();
            for bits in states {
                self.spend(self.machine.cost())?;
                for outcome in self.machine.outcomes(bits, inst) {
                    add_state(&mut results, outcome, steering);
                }
            }
            states = results.into_iter().map(|arrival| arrival.bits).collect();
        }
        Ok(states)
    }

    fn leave(&mut self, run: usize, bits: Bits) -> Result<(), TooCostly> {
        let program = self.shader.program;
        let Some(branch @ MaskBranch { pair, if_some, if_none }) = program.mask_branch(run) else {
            for successor in program.runs[run].successors() {
                self.go(run, successor, bits.clone())?;
            }
            return Ok(());
        };
        if let Some(member) = bits.assuming(pair, Bit::ONE) {
            self.go(run, if_some, member)?;
        }
        let Some(mut outsider) = bits.assuming(pair, Bit::ZERO) else { return Ok(()) };
        self.try_detour(run, &outsider, branch)?;
        match self.branchings[run] {
            Branching::ByLane(_) => self.go(run, if_none, outsider),
            Branching::Demoting(_) => {
                outsider.set_pair(pair, Bit::ONE);
                self.go(run, if_some, outsider)
            }
            Branching::Together | Branching::ByQuad(_) => {
                self.go(run, if_some, outsider.clone())?;
                self.go(run, if_none, outsider)
            }
        }
    }

    /// Checks the shortcut at the end of a run for one more state, and takes it back if it fails.
    fn try_detour(&mut self, run: usize, bits: &Bits, branch: MaskBranch) -> Result<(), TooCostly> {
        let branching = self.branchings[run];
        if branching == Branching::Together {
            return Ok(());
        }
        let found = self.detours.entry(run).or_default();
        let mut detour = Detour::new(&self.machine, &self.ranks, &mut self.steps_left, found);
        let endings = detour.of_branch(run, bits, branch)?;
        let is_blocked = found.runs.iter().any(|&passed| self.needs_lanes[passed]);
        let revised = match (branching, &endings) {
            (_, None) => Branching::Together,
            (Branching::ByLane(pair), _) if is_blocked && self.shader.mode == Mode::Quad => Branching::ByQuad(pair),
            (Branching::ByLane(_), _) if is_blocked => Branching::Together,
            _ => branching,
        };
        if revised != branching {
            self.branchings[run] = revised;
            self.needs_lanes[run] |= self.shader.mode != Mode::Lane;
            self.follow_again(run);
        }
        if !matches!(revised, Branching::ByLane(_) | Branching::ByQuad(_)) {
            return Ok(());
        }
        for (edge, clobbers) in endings.into_iter().flatten() {
            let has_grown = self.clobbers.entry(edge).or_default().add(&clobbers);
            if has_grown {
                self.follow_again(edge.0);
            }
        }
        Ok(())
    }

    fn follow_again(&mut self, run: usize) {
        for arrival in &mut self.arrivals[run] {
            arrival.is_followed = false;
        }
        self.pending.insert(self.ranks[run]);
    }

    fn go(&mut self, from: usize, to: usize, mut bits: Bits) -> Result<(), TooCostly> {
        if let Some(clobbers) = self.clobbers.get(&(from, to)) {
            clobbers.forget_in(&mut bits);
        }
        self.arrive(to, bits)
    }

    fn arrive(&mut self, run: usize, bits: Bits) -> Result<(), TooCostly> {
        self.spend(self.machine.cost())?;
        let is_new = add_state(&mut self.arrivals[run], bits, self.steering.at_start(run));
        if is_new {
            self.pending.insert(self.ranks[run]);
        }
        Ok(())
    }
}

/// Adds a state to a set, in which states differ in the masks that steer. Tells whether the set has grown.
fn add_state(states: &mut Vec<Arrival>, bits: Bits, steering: Pairs) -> bool {
    if states.iter().any(|known| known.bits.covers(&bits)) {
        return false;
    }
    // EXEC counts most, as all else is about it.
    let distance = |known: &Bits| {
        let differing = steering.iter().filter(|&pair| known.pair(pair) != bits.pair(pair));
        differing.map(|pair| if pair == EXEC { 64 } else { 1 }).sum::<u32>()
    };
    let is_full = states.len() == MAX_STATES;
    match states.iter_mut().min_by_key(|known| distance(&known.bits)) {
        Some(nearest) if is_full || distance(&nearest.bits) == 0 => {
            nearest.bits.meet(&bits);
            nearest.is_followed = false;
        }
        _ => states.push(Arrival { bits, is_followed: false }),
    }
    true
}
