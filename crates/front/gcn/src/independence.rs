//! The proof that each lane may run as a wave of its own.
//!
//! A wave has one copy of each scalar, and lifting gives each lane its own. That is the same only if all lanes compute
//! the same, which the core's divergence analysis decides, given what [`lanes`] says of a wave. It is asked about each
//! scalar that is read, each vote and each `v_readfirstlane_b32`. The last may also differ where it heads a
//! [`waterfall`]. Lanes that talk through memory are found by [`sharing`].

mod lanes;
mod sharing;
mod waterfall;

use relume_ir::analysis::{Divergence, Flow, Loops, Table};
use relume_ir::{Block, Function, Module, Op, PrivateOp, Value, Values};
pub use sharing::relies_on_lockstep;

use self::lanes::WaveLanes;
use self::waterfall::Waterfalls;
use crate::lift::Claims;
use crate::liveness::live_values;
use crate::masks::{self, Equalities};
use crate::private::Private;
use crate::shader::Shader;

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

/// Tells whether the claims hold. If so, it replaces the operations that stood for a whole wave.
pub fn prove(
    shader: Shader,
    claims: &Claims,
    equalities: &Equalities,
    module: &mut Module,
    function: &mut Function,
    flow: &mut Flow,
) -> bool {
    flow.compute(function);
    let loops = Loops::of(flow);
    let is_live = live_values(&module.values, function, &flow.cfg, |_| None);
    let subject = Subject { values: &module.values, function, flow, loops: &loops, is_live: &is_live };
    let lanes = WaveLanes::new(shader, subject, claims, equalities);
    let Some(divergence) = Divergence::of(module, function, flow, &loops, lanes) else { return false };
    let proof = Proof { subject, divergence };
    if !proof.votes_agree() || !proof.scalars_agree(claims) {
        return false;
    }
    keep_own_lane(module, function, flow, &is_live);
    true
}

/// Gives each vote and each first lane the lane's own value.
fn keep_own_lane(module: &mut Module, function: &mut Function, flow: &mut Flow, is_live: &Table<Value, bool>) {
    let mut has_mattered = false;
    for inst in function.insts() {
        let own = match Private::of(&module.values, inst) {
            Some(Private::AnyLane | Private::FirstLane) => module.values.ids(inst)[0],
            Some(Private::IsFirstLane) => module.bool(true),
            _ => continue,
        };
        module.values.replace(inst, own);
        has_mattered |= is_live[inst];
    }
    function.resolve_aliases(&mut module.values);
    if has_mattered {
        masks::propagate(module, function, flow);
    }
}

struct Proof<'a> {
    subject: Subject<'a>,
    divergence: Divergence<'a, WaveLanes<'a>>,
}

impl Proof<'_> {
    /// Whether each vote and each first lane gives what the lane's own value would.
    fn votes_agree(&self) -> bool {
        let Subject { values, function, flow, is_live, .. } = self.subject;
        let mut waterfalls = Waterfalls::new(self.subject);
        for &block in flow.cfg.order() {
            for &inst in function[block].insts.iter().filter(|&&inst| is_live[inst]) {
                let Some(private @ (Private::AnyLane | Private::FirstLane)) = Private::of(values, inst) else {
                    continue;
                };
                let operands = values.ids(inst);
                if self.is_uniform_under(operands[0], operands[1], block, MAX_MASKED_DEPTH) {
                    continue;
                }
                let is_waterfall = private == Private::FirstLane && waterfalls.is_headed_by(inst, block);
                if !is_waterfall {
                    return false;
                }
            }
        }
        true
    }

    fn scalars_agree(&self, claims: &Claims) -> bool {
        let Subject { values, flow, is_live, .. } = self.subject;
        claims.scalars.iter().all(|&(scalar, block)| {
            let scalar = values.resolve(scalar);
            !flow.cfg.is_reachable(block) || !is_live[scalar] || self.divergence.is_uniform(scalar, block)
        })
    }

    /// Whether a value is the same in all the lanes of a mask.
    fn is_uniform_under(&self, value: Value, exec: Value, block: Block, depth: u32) -> bool {
        if value == exec || self.divergence.is_uniform(value, block) {
            return true;
        }
        let values = self.subject.values;
        let operands = match (values.op(value), values.ids(value)) {
            // What the inactive lanes keep does not count.
            (Op::Select, operands) if operands[0] == exec => &operands[1..2],
            (op, operands) if op.signature().is_some() || matches!(op, Op::Select | Op::Bitcast) => operands,
            _ => return false,
        };
        depth > 0 && operands.iter().all(|&operand| self.is_uniform_under(operand, exec, block, depth - 1))
    }
}
