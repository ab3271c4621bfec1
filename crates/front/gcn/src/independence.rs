//! The proof that each lane may run as a wave of its own.
//!
//! A wave has one copy of each scalar, and lifting gives each lane its own. That is the same only if all lanes compute
//! the same, which [`divergence`] decides for each scalar that is read, each vote and each `v_readfirstlane_b32`. The
//! last may also differ where it heads a [`waterfall`]. Lanes that talk through memory are found by [`sharing`].

mod divergence;
mod sharing;
mod waterfall;

use relume_ir::analysis::{Flow, Loops, Table};
use relume_ir::{Block, Function, Module, PrivateOp, Value, Values};
pub use sharing::relies_on_lockstep;

use self::divergence::Divergence;
use crate::lift::Shader;
use crate::liveness::live_values;
use crate::masks::{self, Equalities};
use crate::private::Private;

/// The deepest nesting of loops that is analysed.
const MAX_LOOP_DEPTH: u32 = 64;
/// How many steps the searches of one proof may take for each value. A shader that needs more keeps its wave.
const FUEL_PER_VALUE: usize = 64;

/// What lifting one lane at a time took for granted.
#[derive(Default)]
pub struct Claims {
    /// The scalars that are read, each with the block in which all lanes must agree on it.
    pub scalars: Vec<(Value, Block)>,
    /// Whether the shader tests a mask or reads a first lane. Nothing else can make scalars differ.
    pub are_in_doubt: bool,
    pub equalities: Equalities,
}

/// A function with its analyses.
struct Subject<'a> {
    shader: Shader<'a>,
    values: &'a Values,
    function: &'a Function,
    flow: &'a Flow,
    loops: Loops,
    is_live: Table<Value, bool>,
    fuel: std::cell::Cell<usize>,
}

impl Subject<'_> {
    fn spend(&self, steps: usize) -> Option<()> {
        self.fuel.get().checked_sub(steps).map(|rest| self.fuel.set(rest))
    }
}

/// Tells whether the claims hold. If so, it replaces the operations that stood for a whole wave.
pub fn prove(shader: Shader, claims: &Claims, module: &mut Module, function: &mut Function, flow: &mut Flow) -> bool {
    if !claims.are_in_doubt {
        return true;
    }
    flow.compute(function);
    let values = &module.values;
    let is_live = live_values(values, function, &flow.cfg, |_| None);
    let fuel = (FUEL_PER_VALUE * values.count()).into();
    let subject = Subject { shader, values, function, flow, loops: Loops::of(flow), is_live, fuel };
    if check(&subject, claims).is_none() {
        return false;
    }
    let Subject { is_live, .. } = subject;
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
    true
}

fn check(subject: &Subject, claims: &Claims) -> Option<()> {
    let Subject { values, function, flow, loops, is_live, .. } = subject;
    let is_tractable =
        loops.is_reducible() && flow.cfg.order().iter().all(|&block| loops.depth(block) <= MAX_LOOP_DEPTH);
    let divergence = is_tractable.then(|| Divergence::of(subject, claims))??;
    for &block in flow.cfg.order() {
        for &inst in function[block].insts.iter().filter(|&&inst| is_live[inst]) {
            let Some(private @ (Private::AnyLane | Private::FirstLane)) = Private::of(values, inst) else { continue };
            let [value, exec] = values.ids(inst).try_into().ok()?;
            if !divergence.is_uniform_under(value, exec, block) {
                (private == Private::FirstLane).then(|| waterfall::check(subject, inst, block))??;
            }
        }
    }
    let holds = |&(value, block): &(Value, Block)| {
        let value = values.resolve(value);
        !flow.cfg.is_reachable(block) || !is_live[value] || divergence.is_uniform(value, block)
    };
    claims.scalars.iter().all(holds).then_some(())
}
