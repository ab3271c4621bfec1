//! Runs two programs on the same made-up inputs, and finds the first output that differs.
//!
//! The first program is the reference. The second may do anything where the first is undefined: a trial on which the
//! reference stops is passed over, and so is an output that it leaves undefined or that depends on a race.

mod numbers;
mod outputs;
mod resources;
mod stages;

use std::fmt;

use relume_ir::{EntryPoint, Form, Module, Op};

use crate::machine::{self, Machine, Settings};
use crate::program::Program;
use crate::stop::{Result, Stop, StopKind};
use numbers::{Constants, Style};
use outputs::{Judge, Observed};
use resources::Recipe;

/// The steps that a trial may take at first. It doubles for as long as no trial gets to its end.
const FIRST_STEP_LIMIT: u64 = 1 << 19;
/// For each trial that was asked for: the steps after which no more trials are started if two have been judged.
const USUAL_STEPS: u64 = 40_000;
/// The steps after which the search for one trial that can be judged is given up.
const MOST_STEPS: u64 = 1 << 25;
/// How many times the steps of the reference the other program may take before it counts as endless.
const SLOWDOWN: u64 = 64;

/// How to compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trials {
    /// The seed of the first trial. The others count up from it.
    pub seed: u64,
    /// The most trials. A program that runs for long gets fewer.
    pub count: u32,
    /// The number of invocations in a subgroup.
    pub subgroup_size: u32,
    /// Floats agree if `|a - b| <= tolerance * max(1, |a|)`. With 0 their bits must agree, unless both are NaN.
    pub tolerance: f64,
}

impl Default for Trials {
    fn default() -> Self {
        Self { seed: 0, count: 64, subgroup_size: Settings::default().subgroup_size, tolerance: 0.0 }
    }
}

/// What a comparison found.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Some outputs were compared, and none differs.
    Same(Coverage),
    /// The second program does something else.
    Different(Difference),
    /// Nothing could be compared, for this reason.
    Unjudged(String),
}

/// How much of the reference was put to the test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The trials that were judged.
    pub trials: u32,
    /// The outputs that were compared.
    pub values: u64,
    /// The blocks that those trials entered.
    pub reached_blocks: usize,
    /// The blocks that the entry point can reach.
    pub blocks: usize,
}

/// The first thing that differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The seed of the trial.
    pub seed: u64,
    /// The output, the invocation and both values, in words.
    pub description: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (seed {})", self.description, self.seed)
    }
}

/// Whether a function that is still free holds an operation whose meaning depends on where invocations reconverge.
pub fn needs_structure(module: &Module) -> bool {
    let converges = |op| machine::is_subgroup(op) || machine::is_derivative(op) || crate::image::needs_derivatives(op);
    let free = module.defined_functions().filter(|(_, function)| function.form == Form::Free);
    let mut ops = free.flat_map(|(_, function)| function.insts()).map(|inst| module.values.op(inst));
    ops.any(|op| op == Op::ControlBarrier || converges(op))
}

/// Compares two entry points of verified modules. Their interfaces are matched by location, built-in, set and binding.
pub fn compare(reference: (&Module, &EntryPoint), other: (&Module, &EntryPoint), trials: Trials) -> Verdict {
    let attempt = || {
        let programs = [Program::new(reference.0, reference.1, &[])?, Program::new(other.0, other.1, &[])?];
        let [reference, other] = programs.each_ref().map(|program| (program.entry.model, program.workgroup_size));
        if reference != other {
            let description = format!("the stage and workgroup size are {other:?} instead of {reference:?}");
            return Ok(Verdict::Different(Difference { seed: trials.seed, description }));
        }
        Comparison::new(&programs, trials)?.run()
    };
    attempt().unwrap_or_else(|stop| Verdict::Unjudged(stop.to_string()))
}

/// Compares the first entry points of two modules.
pub fn compare_modules(reference: &Module, other: &Module, trials: Trials) -> Verdict {
    match (reference.entry_points.first(), other.entry_points.first()) {
        (Some(first), Some(second)) => compare((reference, first), (other, second), trials),
        _ => Verdict::Unjudged("there is no entry point".to_owned()),
    }
}

struct Comparison<'a> {
    trials: Trials,
    reference: Machine<'a>,
    other: Machine<'a>,
    recipe: Recipe,
    constants: Constants,
    /// The steps of the reference in all trials so far.
    steps: u64,
}

/// How one trial went.
enum Trial {
    /// With the number of outputs that were compared.
    Agrees(u64),
    Differs(String),
}

impl<'a> Comparison<'a> {
    fn new(programs: &'a [Program<'a>; 2], trials: Trials) -> Result<Self> {
        let settings = Settings { subgroup_size: trials.subgroup_size, step_limit: FIRST_STEP_LIMIT };
        let (reference, other) = (Machine::new(&programs[0], settings)?, Machine::new(&programs[1], settings)?);
        let (recipe, constants) = (Recipe::new(programs)?, Constants::of(&programs[0]));
        Ok(Self { trials, reference, other, recipe, constants, steps: 0 })
    }

    fn run(mut self) -> Result<Verdict> {
        let (mut coverage, mut obstacle) = (Coverage::default(), None);
        let mut reached = self.reference.reached.clone();
        for number in 0..self.trials.count {
            let budget = if coverage.trials < 2 { MOST_STEPS } else { USUAL_STEPS * u64::from(self.trials.count) };
            if self.steps > budget {
                break;
            }
            if self.trials.count == 1 {
                self.reference.settings.step_limit = MOST_STEPS;
            }
            let seed = self.trials.seed.wrapping_add(number.into());
            self.reference.reached.clone_from(&reached);
            match self.trial(seed) {
                Ok(Trial::Differs(description)) => return Ok(Verdict::Different(Difference { seed, description })),
                Ok(Trial::Agrees(values)) => {
                    reached.clone_from(&self.reference.reached);
                    coverage.trials += u32::from(values > 0);
                    coverage.values += values;
                }
                Err(stop) => {
                    if stop.kind() == StopKind::Endless && coverage.trials == 0 {
                        self.reference.settings.step_limit = (self.reference.settings.step_limit * 2).min(MOST_STEPS);
                    }
                    obstacle.get_or_insert(stop);
                }
            }
        }
        if coverage.trials == 0 {
            return Err(
                obstacle.unwrap_or_else(|| Stop::unsupported("it writes no defined output on any of the inputs"))
            );
        }
        let reached_blocks = reached.iter().filter(|&&is_reached| is_reached).count();
        Ok(Verdict::Same(Coverage { reached_blocks, blocks: reached.len(), ..coverage }))
    }

    fn trial(&mut self, seed: u64) -> Result<Trial> {
        let style = Style::new(seed, &self.constants);
        let inputs = self.recipe.make(&style);
        let mut steps = 0;
        let expected = stages::observe(&mut self.reference, &inputs, &style, &mut steps);
        self.steps += steps;
        let expected: Observed = expected?;
        self.other.settings.step_limit = FIRST_STEP_LIMIT + steps * SLOWDOWN;
        let found = stages::observe(&mut self.other, &inputs, &style, &mut 0);
        let programs = [self.reference.program, self.other.program];
        let judge = Judge { programs, expected: &expected, reversed: None, tolerance: self.trials.tolerance };
        match &found {
            Ok(found) if judge.first_difference(found).is_none() => return Ok(Trial::Agrees(judge.count())),
            Err(stop) if stop.kind() == StopKind::Unsupported => return Err(stop.clone()),
            _ => {}
        }
        self.reference.is_reversed = true;
        let reversed = stages::observe(&mut self.reference, &inputs, &style, &mut self.steps);
        self.reference.is_reversed = false;
        let reversed = reversed?;
        let description = match found {
            Ok(found) => Judge { reversed: Some(&reversed), ..judge }.first_difference(&found),
            Err(stop) => Some(format!("only the second program stops: {stop}")),
        };
        description.map(Trial::Differs).ok_or_else(|| Stop::undefined("its outputs depend on a race"))
    }
}
