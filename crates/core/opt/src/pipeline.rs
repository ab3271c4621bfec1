//! The order of the passes, and the buffers that they reuse.

use relume_ir::analysis::Flow;
use relume_ir::fold::FloatRules;
use relume_ir::spirv::ExecutionMode;
use relume_ir::{Error, Form, Function, Module, Result, verify};

use crate::Transform;
use crate::repair::Repairer;
use crate::{
    bound, coalesce, dce, flow, globals, inline, legalize, lower, promote, relax, retype, simplify, structurize,
    unroll, widen,
};

/// How often the passes that feed each other are repeated at most. Nested loops that are unrolled need a round each.
const MAX_ROUNDS: usize = 4;

/// How hard to optimize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Only translate.
    None,
    /// One sweep of simplification, and dead code.
    Quick,
    /// Everything.
    #[default]
    Full,
}

/// What the optimizer is to do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How hard to optimize.
    pub level: Level,
    /// How much freedom it has with floats.
    pub floats: FloatRules,
    /// Inline whatever the cost and the hints.
    pub inlines_all: bool,
    /// Make legal what HLSL compilers emit, or fail. This needs `inlines_all`.
    pub legalize: bool,
    /// Specialization has fixed constants: drop dead code early, and unroll short loops that are not marked.
    pub is_specialized: bool,
    /// The guest has 32-bit registers, and the host 64-bit integers.
    pub widens: bool,
    /// A front end has added checks, which ranges may prove needless.
    pub has_checks: bool,
    /// The guest is a console, and floats are relaxed.
    pub relaxes_guest: bool,
    /// The host's conversions of floats to 32-bit integers are taken to saturate.
    pub host_saturates: bool,
}

/// A pass over a whole module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Pass {
    Relax,
    Structurize,
    Inline,
    Promote,
    Simplify,
    Retype,
    Widen,
    Dce,
    Flow,
    Unroll,
    Bound,
    Lower,
    Coalesce,
}

/// Sees the module after each pass.
pub type Observer<'a> = &'a mut dyn FnMut(Pass, &Module);

/// The optimizer, which keeps its buffers from one module to the next.
#[derive(Debug, Default)]
pub struct Optimizer {
    settings: Settings,
    flow: Flow,
    repairer: Repairer,
    promoter: promote::Promoter,
    simplifier: simplify::Simplifier,
    sweeper: dce::Sweeper,
    reshaper: flow::Reshaper,
    bounder: bound::Bounder,
}

impl Optimizer {
    /// Sets what later calls do.
    pub fn configure(&mut self, settings: Settings) {
        self.settings = settings;
    }

    /// Simplifies the values of functions that are still free, so that a front end can trace its resources.
    pub fn prepare(&mut self, module: &mut Module, observe: Observer) -> Result<()> {
        let relaxes_guest = self.settings.relaxes_guest;
        let mut run = |pass| self.run(pass, module).inspect(|_| observe(pass, module));
        if relaxes_guest {
            run(Pass::Relax)?;
        }
        run(Pass::Simplify)?;
        let has_lost_branches = run(Pass::Flow)?;
        if has_lost_branches {
            run(Pass::Simplify)?;
        }
        run(Pass::Dce).map(drop)
    }

    /// Inlines calls and makes values of variables, whatever the level, so that a front end can see across functions.
    pub fn join_functions(&mut self, module: &mut Module, observe: Observer) -> Result<()> {
        for pass in [Pass::Structurize, Pass::Inline, Pass::Promote, Pass::Simplify, Pass::Dce] {
            self.run(pass, module)?;
            observe(pass, module);
        }
        Ok(())
    }

    /// Takes a module as a front end made it to one that a writer takes: structured, with SPIR-V's operations only.
    pub fn optimize(&mut self, module: &mut Module, observe: Observer) -> Result<()> {
        let Settings { level, is_specialized, widens, mut has_checks, relaxes_guest, .. } = self.settings;
        let mut run = |pass| self.run(pass, module).inspect(|_| observe(pass, module));
        if relaxes_guest {
            run(Pass::Relax)?;
        }
        let was_free = run(Pass::Structurize)?;
        if was_free || (is_specialized && level != Level::None) {
            run(Pass::Flow)?;
        }
        if level == Level::Full {
            run(Pass::Inline)?;
            run(Pass::Promote)?;
            for round in 1..=MAX_ROUNDS {
                run(Pass::Simplify)?;
                run(Pass::Dce)?;
                // Each of these may expose more to the two above.
                let mut changed = run(Pass::Flow)?;
                changed |= run(Pass::Unroll)?;
                changed |= run(Pass::Retype)?;
                if widens {
                    changed |= run(Pass::Widen)?;
                }
                changed |= run(Pass::Promote)?;
                // Ranges are worth one look, once the code has settled.
                if has_checks && (!changed || round == MAX_ROUNDS - 1) {
                    has_checks = false;
                    changed |= run(Pass::Bound)?;
                }
                if !changed {
                    return Self::finish(run, false, level);
                }
            }
        }
        Self::finish(run, true, level)
    }

    /// Like [`optimize`](Self::optimize), with legalization if the settings ask for it, and with some transforms.
    pub fn optimize_and_transform(
        &mut self,
        module: &mut Module,
        transforms: &[Transform],
        notices: &mut Vec<String>,
        observe: Observer,
    ) -> Result<()> {
        let legalizes = self.settings.legalize && self.settings.level == Level::Full;
        let (early, late): (Vec<_>, Vec<_>) = transforms.iter().partition(|transform| transform.comes_first());
        for transform in early {
            transform.apply(module, &mut self.flow, &mut self.repairer, notices)?;
        }
        if legalizes {
            legalize::before(module)?;
        }
        self.optimize(module, observe)?;
        if legalizes || late.iter().any(|transform| transform.needs_inlining()) {
            legalize::trace_resource_arrays(module)?;
        }
        if legalizes {
            legalize::after(module, &mut self.flow, &mut self.repairer)?;
        }
        if legalizes || !late.is_empty() {
            self.tidy(module, observe)?;
        }
        for transform in late {
            transform.apply(module, &mut self.flow, &mut self.repairer, notices)?;
            self.tidy(module, observe)?;
        }
        if legalizes {
            legalize::finish(module)?;
        }
        Ok(())
    }

    /// Gives optimized code the form that drivers compile best. The other passes would undo it, so it comes last.
    pub fn shape_for_drivers(&mut self, module: &mut Module, observe: Observer) -> Result<()> {
        if self.settings.level != Level::Full {
            return Ok(());
        }
        let has_variables = self.run(Pass::Coalesce, module)?;
        observe(Pass::Coalesce, module);
        if has_variables {
            self.run(Pass::Dce, module)?;
            observe(Pass::Dce, module);
        }
        Ok(())
    }

    fn tidy(&mut self, module: &mut Module, observe: Observer) -> Result<()> {
        if self.settings.level == Level::None {
            return Ok(());
        }
        for pass in [Pass::Simplify, Pass::Dce] {
            self.run(pass, module)?;
            observe(pass, module);
        }
        Ok(())
    }

    /// Lowers the exact operations, last, so that known operands make them cheap.
    fn finish(mut run: impl FnMut(Pass) -> Result<bool>, is_untidy: bool, level: Level) -> Result<()> {
        let has_lowered = run(Pass::Lower)?;
        if (has_lowered || is_untidy) && level != Level::None {
            run(Pass::Simplify)?;
            run(Pass::Dce)?;
        }
        Ok(())
    }

    /// Runs one pass. It tells whether it did something that another pass could build on.
    pub fn run(&mut self, pass: Pass, module: &mut Module) -> Result<bool> {
        let Self { settings, flow, repairer, promoter, simplifier, sweeper, reshaper, bounder } = self;
        let changed = match pass {
            Pass::Relax => each_function(module, |module, function| {
                relax::run(module, function);
                Ok(true)
            })?,
            Pass::Bound => bounder.run(module, flow)?,
            Pass::Structurize => each_function(module, |module, function| {
                let is_free = function.form == Form::Free;
                if is_free {
                    structurize::run(module, function, flow, repairer)?;
                }
                Ok(is_free)
            })?,
            Pass::Inline => {
                inline::run(module, settings.inlines_all, flow, repairer)?;
                globals::localize(module)?
            }
            Pass::Promote => each_function(module, |module, function| promoter.run(module, function, flow))?,
            Pass::Simplify => {
                simplifier.run(module, settings.floats, flow)?;
                true
            }
            Pass::Retype => each_function(module, |module, function| Ok(retype::run(module, function)))?,
            Pass::Widen => each_function(module, |module, function| Ok(widen::run(module, function)))?,
            Pass::Dce => {
                sweeper.run(module, &mut flow.cfg)?;
                false
            }
            Pass::Flow => {
                let maximal = ExecutionMode::MaximallyReconvergesKHR;
                let is_maximal = module.entry_points.iter().any(|entry| entry.mode(maximal).is_some());
                each_function(module, |module, function| Ok(reshaper.run(module, function, &mut flow.cfg, is_maximal)))?
            }
            Pass::Unroll => unroll::run(module, settings.is_specialized, &mut flow.cfg)?,
            Pass::Coalesce => each_function(module, |module, function| Ok(coalesce::run(module, function, flow)))?,
            Pass::Lower => {
                inline::classes::check_calls(module)?;
                each_function(module, |module, function| lower::run(module, function, settings.host_saturates))?
            }
        };
        module.check_size()?;
        if cfg!(debug_assertions) {
            verify::verify(module)
                .map_err(|fault| Error::internal(format!("after {pass:?}: {:?}: {}", fault.subject, fault.error)))?;
        }
        Ok(changed)
    }
}

fn each_function(
    module: &mut Module,
    mut pass: impl FnMut(&mut Module, &mut Function) -> Result<bool>,
) -> Result<bool> {
    let mut changed = false;
    module.edit_each(|module, function| {
        changed |= pass(module, function)?;
        Ok(())
    })?;
    Ok(changed)
}
