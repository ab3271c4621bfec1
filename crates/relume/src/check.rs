//! Compares two programs in the reference interpreter, on inputs that are made up from their interfaces.
//!
//! ```no_run
//! use relume::check::{Settings, Verdict};
//! use relume::{Compiler, Options};
//!
//! let shader = std::fs::read("shader.spv")?;
//! for finding in Compiler::new().check(shader.as_slice(), &Options::new(), &Settings::new())? {
//!     if let Verdict::Different(difference) = finding.verdict {
//!         eprintln!("{}: {difference}", finding.entry_point);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod findings;
mod settings;

use relume_interp::{self as interp, Trials};
use relume_ir::{EntryPoint, Module};
use relume_opt::Pass;

pub use findings::{Coverage, Difference, Finding, Verdict};
pub use settings::Settings;

use crate::{Compiler, Input, Language, Level, Options, Result};

/// What is blamed for a difference that no pass made.
const WRITER: &str = "write";

/// A program as it was read, ready for the interpreter.
struct Reference {
    module: Module,
    trials: Trials,
}

impl Compiler {
    /// Compares a shader as it was read with the SPIR-V that these options make of it, and gives a finding for each
    /// entry point. A difference names the first pass that changed the result.
    ///
    /// # Errors
    /// Those of [`compile`](Self::compile).
    pub fn check<'a>(
        &mut self,
        input: impl Into<Input<'a>>,
        options: &Options,
        settings: &Settings,
    ) -> Result<Vec<Finding>> {
        let input = input.into();
        let options = &options.clone().with_language(Language::Spirv).with_reflection(false);
        self.guarded(|this| {
            let Reference { module: reference, trials } = this.reference(input, options, settings)?;
            let output = this.compile(input, options)?;
            this.lift(Input::new(output.code.bytes()), &Options::new(), &mut |_, _| {})?;
            let verdicts: Vec<_> =
                reference.entry_points.iter().map(|entry| judge(&reference, entry, this.module(), trials)).collect();
            let finish = |(entry, verdict): (&EntryPoint, interp::Verdict)| {
                let pass = match &verdict {
                    interp::Verdict::Different(difference) => {
                        let trials = Trials { seed: difference.seed, count: 1, ..trials };
                        Some(this.blame(input, options, |module| judge(&reference, entry, module, trials))?)
                    }
                    _ => None,
                };
                Ok(Finding::new(&reference, entry, verdict, pass))
            };
            reference.entry_points.iter().zip(verdicts).map(finish).collect()
        })
    }

    /// Compares two shaders as they were read, and gives a finding for each entry point of the first. The second may
    /// do anything where the first is undefined. Their interfaces are matched by location, built-in, set and binding.
    ///
    /// # Errors
    /// Those of [`read`](Self::read), for either.
    pub fn compare<'a, 'b>(
        &mut self,
        first: impl Into<Input<'a>>,
        second: impl Into<Input<'b>>,
        options: &Options,
        settings: &Settings,
    ) -> Result<Vec<Finding>> {
        let first = first.into();
        let second = second.into();
        self.guarded(|this| {
            let Reference { module: reference, trials } = this.reference(first, options, settings)?;
            let other = this.reference(second, options, settings)?.module;
            let find = |entry| Finding::new(&reference, entry, judge(&reference, entry, &other, trials), None);
            Ok(reference.entry_points.iter().map(find).collect())
        })
    }

    /// Reads a shader. It is structured only if its meaning depends on that.
    fn reference(&mut self, input: Input, options: &Options, settings: &Settings) -> Result<Reference> {
        let findings = self.lift(input, options, &mut |_, _| {})?;
        let sizes = [Some(options.target.subgroup_sizes()), findings.lifted.subgroup_sizes.clone()];
        let fit = |size: u32, sizes: std::ops::RangeInclusive<u32>| size.max(*sizes.start()).min(*sizes.end());
        let subgroup_size = sizes.into_iter().flatten().fold(settings.trials.subgroup_size, fit);
        let mut module = self.module().clone();
        module.drop_debug_info();
        if interp::needs_structure(&module) {
            self.finish(findings, &options.clone().with_level(Level::None), &mut |pass, structured| {
                if pass == Pass::Structurize {
                    module.clone_from(structured);
                }
            })?;
        } else {
            if let Some(name) = &options.entry_point {
                relume_opt::keep_entry_point(&mut module, name)?;
            }
            options.specialization.apply(&mut module)?;
        }
        Ok(Reference { module, trials: Trials { subgroup_size, ..settings.trials } })
    }

    /// Compiles again, and names the first pass after which `judge` sees a difference.
    fn blame(&mut self, input: Input, options: &Options, judge: impl Fn(&Module) -> interp::Verdict) -> Result<String> {
        let findings = self.lift(input, options, &mut |_, _| {})?;
        let mut culprit = None;
        self.finish(findings, options, &mut |pass, module| {
            if culprit.is_none() && matches!(judge(module), interp::Verdict::Different(_)) {
                culprit = Some(format!("{pass:?}").to_lowercase());
            }
        })?;
        Ok(culprit.unwrap_or_else(|| WRITER.to_owned()))
    }
}

/// Compares an entry point with its namesake in `other`, or else with the only one of its stage there.
fn judge(reference: &Module, entry: &EntryPoint, other: &Module, trials: Trials) -> interp::Verdict {
    let rivals: Vec<_> = other.entry_points.iter().filter(|rival| rival.model == entry.model).collect();
    let namesake = rivals.iter().find(|rival| other.symbols[rival.name] == reference.symbols[entry.name]);
    let only = if rivals.len() == 1 { rivals.first() } else { None };
    match namesake.or(only) {
        Some(rival) => interp::compare((reference, entry), (other, rival), trials),
        None => {
            let description = format!("the second program has no such {:?} entry point", entry.model);
            interp::Verdict::Different(interp::Difference { seed: trials.seed, description })
        }
    }
}
