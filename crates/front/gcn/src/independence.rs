//! The proof that lanes may branch on their own, and need nothing of each other.
//!
//! Lifting gives each lane its own scalars, and lets it take [`shortcuts`](crate::shortcuts). It marks what a lane then
//! does not know as [`poison`], which must not matter. Without that, each lane computes what it would in its wave.
//!
//! What is left are the votes and `v_readfirstlane_b32`. Each gives the lane's own value if the active lanes agree,
//! which the core's divergence analysis decides, given what [`lanes`] says of a wave. A first lane may also differ where
//! it heads a [`waterfall`].

mod lanes;
mod numbering;
mod poison;
mod waterfall;

use relume_ir::analysis::{Divergence, Flow, Loops, Table};
use relume_ir::{Block, Function, Module, Op, PrivateOp, Value, Values};
use relume_lift::wave::Wave;

use self::lanes::WaveLanes;
pub use self::numbering::clear_suspects;
use self::waterfall::Waterfalls;

use crate::lift::Claims;
use crate::liveness::live_values;
use crate::masks::{self, Equalities, Facts};
use crate::private::{ABSENT_LANES_COUNT, Private};
use crate::shader::{Mode, NeedsWave, Reason, Shader};

/// How many operations are looked through to find a value uniform in the active lanes.
const MAX_MASKED_DEPTH: u32 = 5;

/// A function with its analyses.
#[derive(Clone, Copy)]
struct Subject<'a> {
    values: &'a Values,
    function: &'a Function,
    flow: &'a Flow,
    loops: &'a Loops,
    is_live: &'a Table<Value, bool>,
}

/// Checks the claims. If they hold, it removes the poison and gives each vote of independent lanes the lane's own value.
pub fn prove(
    shader: Shader,
    claims: &Claims,
    facts: &Facts,
    module: &mut Module,
    function: &mut Function,
    flow: &mut Flow,
) -> Result<(), NeedsWave> {
    flow.compute(function);
    let loops = Loops::of(flow);
    let is_live = live_values(&module.values, function, &flow.cfg, |_| None);
    let subject = Subject { values: &module.values, function, flow, loops: &loops, is_live: &is_live };

    let mut votes = Votes::default();
    if shader.mode == Mode::Full {
        check_crossings(claims, module, subject)?;
    } else {
        votes = Votes::check(shader, claims, &facts.equalities, module, subject)?;
    }
    if let Some(source) = poison::first_that_matters(subject, facts, &votes.guarded) {
        let is_poison = Private::Poison.matches(&module.values, source);
        return Err(NeedsWave::at(
            module,
            source,
            if is_poison { Reason::SkippedWrite } else { Reason::InactiveVoter },
        ));
    }

    keep_own_lane(shader, &votes, module, function);
    if !votes.agreed.is_empty() {
        masks::propagate(module, function, flow);
    }
    if claims.passes_meeting { check_meetings(shader, module, function, flow) } else { Ok(()) }
}

/// A full wave may exchange values only where none of its lanes has taken a shortcut.
fn check_crossings(claims: &Claims, module: &Module, subject: Subject) -> Result<(), NeedsWave> {
    let crosses = |inst: Value| Private::of(subject.values, inst).is_some_and(Private::crosses_lanes);
    let mut insts = claims.parted_blocks.iter().flat_map(|&block| &subject.function[block].insts);
    match insts.find(|&&inst| subject.is_live[inst] && crosses(inst)) {
        Some(&inst) => Err(NeedsWave::at(module, inst, Reason::OtherLane)),
        None => Ok(()),
    }
}

/// A quad must be together wherever its pixels look at each other, and a wave at a barrier.
fn check_meetings(shader: Shader, module: &Module, function: &Function, flow: &mut Flow) -> Result<(), NeedsWave> {
    flow.compute(function);
    let loops = Loops::of(flow);
    let values = &module.values;
    let is_live = live_values(values, function, &flow.cfg, |_| None);
    let subject = Subject { values, function, flow, loops: &loops, is_live: &is_live };
    let equalities = Equalities::default();
    let divergence = Divergence::of(module, function, flow, &loops, WaveLanes::new(shader, subject, &equalities));
    let is_whole = divergence.map(|divergence| divergence.whole_blocks());
    let is_meeting = |inst: Value| match Private::of(values, inst) {
        _ if !shader.has_quads() => Wave::Barrier.matches(values, inst),
        Some(Private::Swizzle | Private::WholeQuad) => true,
        Some(Private::Read) => shader.instruction_of(values, inst).needs_quad(),
        _ => false,
    };
    let reason = if shader.has_quads() { Reason::PartedQuad } else { Reason::PartedBarrier };
    let parted = flow.cfg.order().iter().filter(|&&block| !is_whole.as_ref().is_some_and(|is_whole| is_whole[block]));
    match parted.flat_map(|&block| &function[block].insts).find(|&&inst| is_live[inst] && is_meeting(inst)) {
        Some(&inst) => Err(NeedsWave::at(module, inst, reason)),
        None => Ok(()),
    }
}

fn keep_own_lane(shader: Shader, votes: &Votes, module: &mut Module, function: &mut Function) {
    for &vote in &votes.agreed {
        module.values.replace(vote, module.values.ids(vote)[0]);
    }
    for inst in function.insts() {
        let own = match Private::of(&module.values, inst) {
            Some(Private::Poison) => module.zero(module.values.ty(inst)),
            Some(Private::IsFirstLane) => module.bool(true),
            Some(Private::AnyLane | Private::FirstLane) if shader.mode != Mode::Full => module.values.ids(inst)[0],
            _ => continue,
        };
        module.values.replace(inst, own);
    }
    function.resolve_aliases(&mut module.values);
}

/// The votes and first lanes that matter.
#[derive(Default)]
struct Votes {
    /// Those that give a lane its own value.
    agreed: Vec<Value>,
    /// Those among them that do so only in the active lanes.
    guarded: Vec<Value>,
}

impl Votes {
    fn check(
        shader: Shader,
        claims: &Claims,
        equalities: &Equalities,
        module: &Module,
        subject: Subject,
    ) -> Result<Self, NeedsWave> {
        let Subject { values, function, flow, loops, is_live } = subject;
        let mut votes = Self::default();
        let mut found = Vec::new();
        for &block in flow.cfg.order() {
            let insts = function[block].insts.iter().filter(|&&inst| is_live[inst]);
            found.extend(insts.filter(|&&inst| is_vote(values, inst)).map(|&inst| (inst, block)));
        }
        if found.is_empty() {
            return Ok(votes);
        }

        // The analysis takes the lanes of a loop to be in the same trip.
        let is_skewed = |&(header, end): &(Block, Block)| {
            flow.cfg.is_reachable(header) && flow.cfg.is_reachable(end) && loops.contains(header, end) && header != end
        };
        let mut divergence = Divergence::of(module, function, flow, loops, WaveLanes::new(shader, subject, equalities));
        if claims.repeats.iter().any(is_skewed) {
            divergence = None;
        }
        let agreement = Agreement { values, divergence };
        let mut waterfalls = Waterfalls::new(subject);
        for (vote, block) in found {
            match agreement.verdict(shader, &mut waterfalls, vote, block) {
                Verdict::Stays => {}
                Verdict::Own => votes.agreed.push(vote),
                Verdict::OwnIfActive => {
                    votes.agreed.push(vote);
                    votes.guarded.push(vote);
                }
                Verdict::NeedsWave(reason) => return Err(NeedsWave::at(module, vote, reason)),
            }
        }
        Ok(votes)
    }
}

/// What becomes of a vote in a lane on its own.
enum Verdict {
    Stays,
    /// It gives the lane its own value.
    Own,
    /// It does so in the active lanes.
    OwnIfActive,
    NeedsWave(Reason),
}

fn is_vote(values: &Values, inst: Value) -> bool {
    matches!(Private::of(values, inst), Some(Private::AnyLane | Private::FirstLane | Private::WholeQuad))
}

struct Agreement<'a> {
    values: &'a Values,
    divergence: Option<Divergence<'a, WaveLanes<'a>>>,
}

impl Agreement<'_> {
    fn verdict(&self, shader: Shader, waterfalls: &mut Waterfalls, vote: Value, block: Block) -> Verdict {
        let values = self.values;
        let own = values.ids(vote)[0];
        if Private::WholeQuad.matches(values, vote) {
            // The host has the quad in any case.
            return if shader.has_quads() && self.is_uniform(own, block) { Verdict::Own } else { Verdict::Stays };
        }
        let is_first_lane = Private::FirstLane.matches(values, vote);
        let refusal = Verdict::NeedsWave(if is_first_lane { Reason::FirstLane } else { Reason::Vote });
        if values.literals(vote).get(1) == Some(&ABSENT_LANES_COUNT) {
            return refusal;
        }
        if !is_first_lane && self.is_uniform(own, block) {
            return Verdict::Own;
        }

        let exec = values.ids(vote)[1];
        let is_about_active_lanes = is_first_lane || poison::implies(values, own, exec);
        let do_agree = is_about_active_lanes && self.is_uniform_under(own, exec, block, MAX_MASKED_DEPTH);
        let is_waterfall = !do_agree && is_first_lane && waterfalls.is_headed_by(vote, block);
        if !do_agree && !is_waterfall {
            return refusal;
        }
        if values.bits(exec) == Some(1) { Verdict::Own } else { Verdict::OwnIfActive }
    }
    fn is_uniform(&self, value: Value, block: Block) -> bool {
        self.values.is_constant(value) || self.divergence.as_ref().is_some_and(|it| it.is_uniform(value, block))
    }

    /// Whether a value is the same in all the lanes of a mask.
    fn is_uniform_under(&self, value: Value, exec: Value, block: Block, depth: u32) -> bool {
        if value == exec || self.is_uniform(value, block) {
            return true;
        }
        let operands = match (self.values.op(value), self.values.ids(value)) {
            // What the inactive lanes keep does not count.
            (Op::Select, operands) if operands[0] == exec => &operands[1..2],
            (op, operands) if op.signature().is_some() || matches!(op, Op::Select | Op::Bitcast) => operands,
            _ => return false,
        };
        depth > 0 && operands.iter().all(|&operand| self.is_uniform_under(operand, exec, block, depth - 1))
    }
}
