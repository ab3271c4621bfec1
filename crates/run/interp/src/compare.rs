//! Runs two programs on the same made-up inputs, and finds the first output that differs.
//!
//! The first program is the reference. The second may do anything where the first is undefined: a trial on which the
//! reference stops is passed over, and so is an output that it leaves undefined or that depends on a race.

mod numbers;
mod outputs;
mod resources;
mod specialization;
mod stages;

use std::fmt;

use relume_ir::{EntryPoint, Form, Module, Op};

use crate::machine::{self, Machine, Settings};
use crate::program::Program;
use crate::stop::{Result, Stop, StopKind};
use numbers::{Constants, Style};
use outputs::Judge;
use resources::Recipe;
use specialization::SharedConstants;

/// More trials than this are not made, however many are asked for.
const MOST_TRIALS: u32 = 1 << 20;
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
    let shared = SharedConstants::of([reference.0, other.0]);
    let seeds: Vec<_> =
        (0..trials.count.min(MOST_TRIALS)).map(|number| trials.seed.wrapping_add(number.into())).collect();
    let step_limit = if trials.count == 1 { MOST_STEPS } else { FIRST_STEP_LIMIT };
    let mut tally = Tally { step_limit, ..Tally::default() };
    for seeds in seeds.chunk_by(|&one, &next| shared.variant(one) == shared.variant(next)) {
        let specialization = shared.specialization(seeds[0]);
        let mut attempt = || {
            let programs = [
                Program::new(reference.0, reference.1, &specialization)?,
                Program::new(other.0, other.1, &specialization)?,
            ];
            Ok(Comparison::new(&programs, trials, &mut tally)?.run(seeds))
        };
        match attempt() {
            Ok(None) => {}
            Ok(Some(Difference { seed, description })) => {
                return Verdict::Different(Difference { seed, description: description + &shared.describe(seed) });
            }
            Err(stop) => tally.pass_over(stop),
        }
    }
    tally.verdict()
}

/// Compares the first entry points of two modules.
pub fn compare_modules(reference: &Module, other: &Module, trials: Trials) -> Verdict {
    match (reference.entry_points.first(), other.entry_points.first()) {
        (Some(first), Some(second)) => compare((reference, first), (other, second), trials),
        _ => Verdict::Unjudged("there is no entry point".to_owned()),
    }
}

/// What the trials so far have shown.
#[derive(Default)]
struct Tally {
    judged: u32,
    values: u64,
    /// The blocks of the reference that a trial entered on the way to its end.
    reached: Vec<bool>,
    /// The steps of the reference.
    steps: u64,
    step_limit: u64,
    /// Why trials were passed over.
    obstacle: Option<Stop>,
}

impl Tally {
    fn has_had_enough(&self, trials: Trials) -> bool {
        self.steps > if self.judged < 2 { MOST_STEPS } else { USUAL_STEPS * u64::from(trials.count) }
    }

    fn pass_over(&mut self, stop: Stop) {
        if stop.kind() == StopKind::Endless && self.judged == 0 {
            self.step_limit = (self.step_limit * 2).min(MOST_STEPS);
        }
        if self.obstacle.as_ref().is_none_or(|first| first.kind() == StopKind::Endless) {
            self.obstacle = Some(stop);
        }
    }

    fn verdict(self) -> Verdict {
        if self.judged == 0 {
            let reason = self.obstacle.map(|stop| stop.to_string());
            return Verdict::Unjudged(
                reason.unwrap_or_else(|| "it writes no defined output on any of the inputs".to_owned()),
            );
        }
        let reached_blocks = self.reached.iter().filter(|&&is_reached| is_reached).count();
        Verdict::Same(Coverage { trials: self.judged, values: self.values, reached_blocks, blocks: self.reached.len() })
    }
}

/// Two programs with the same values for their specialization constants.
struct Comparison<'a> {
    trials: Trials,
    reference: Machine<'a>,
    other: Machine<'a>,
    recipe: Recipe,
    constants: Constants,
    tally: &'a mut Tally,
}

/// How one trial went.
enum Trial {
    /// With the number of outputs that were compared.
    Agrees(u64),
    Differs(String),
}

impl<'a> Comparison<'a> {
    fn new(programs: &'a [Program<'a>; 2], trials: Trials, tally: &'a mut Tally) -> Result<Self> {
        let settings = Settings { subgroup_size: trials.subgroup_size, ..Settings::default() };
        let reference = Machine::new(&programs[0], settings)?;
        let other = Machine::new(&programs[1], settings)?;
        let recipe = Recipe::new(programs)?;
        let constants = Constants::of(&programs[0]);
        tally.reached.resize(programs[0].block_count, false);
        Ok(Self { trials, reference, other, recipe, constants, tally })
    }

    fn run(mut self, seeds: &[u64]) -> Option<Difference> {
        for &seed in seeds {
            if self.tally.has_had_enough(self.trials) {
                break;
            }
            self.reference.settings.step_limit = self.tally.step_limit;
            self.reference.reached.clone_from(&self.tally.reached);
            match self.trial(seed) {
                Ok(Trial::Differs(description)) => return Some(Difference { seed, description }),
                Ok(Trial::Agrees(values)) => {
                    self.tally.reached.clone_from(&self.reference.reached);
                    self.tally.judged += u32::from(values > 0);
                    self.tally.values += values;
                }
                Err(stop) => self.tally.pass_over(stop),
            }
        }
        None
    }

    fn trial(&mut self, seed: u64) -> Result<Trial> {
        let [expected, found] =
            [&self.reference, &self.other].map(|each| (each.program.entry.model, each.program.workgroup_size));
        if expected != found {
            return Ok(Trial::Differs(format!(
                "the stage and the workgroup size are {found:?} instead of {expected:?}"
            )));
        }
        let style = Style::new(seed, &self.constants);
        let inputs = self.recipe.make(&style);
        // Every other trial runs the invocations backward, which shows a lost barrier whichever of them writes.
        let is_reversed = seed % 2 == 1;
        self.reference.is_reversed = is_reversed;
        self.other.is_reversed = is_reversed;
        let mut steps = 0;
        let expected = stages::observe(&mut self.reference, &inputs, &style, &mut steps);
        self.tally.steps += steps;
        let expected = expected?;
        self.other.settings.step_limit = FIRST_STEP_LIMIT + steps * SLOWDOWN;
        let found = stages::observe(&mut self.other, &inputs, &style, &mut 0);
        let programs = [self.reference.program, self.other.program];
        let judge =
            Judge { programs, style: &style, expected: &expected, reversed: None, tolerance: self.trials.tolerance };
        match &found {
            Ok(found) if judge.first_difference(found).is_none() => return Ok(Trial::Agrees(judge.count())),
            Err(stop) if stop.kind() == StopKind::Unsupported => return Err(stop.clone()),
            _ => {}
        }
        // What differs may be a race. The reference shows that when it runs in the other order.
        self.reference.is_reversed = !is_reversed;
        let reversed = stages::observe(&mut self.reference, &inputs, &style, &mut self.tally.steps)?;
        let description = match found {
            Ok(found) => Judge { reversed: Some(&reversed), ..judge }.first_difference(&found),
            Err(stop) => Some(format!("only the second program stops: {stop}")),
        };
        description.map(Trial::Differs).ok_or_else(|| Stop::undefined("its outputs depend on a race"))
    }
}
