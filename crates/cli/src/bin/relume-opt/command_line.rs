//! Reads spirv-opt's command lines. They name passes in any order and number, which clap's model does not suit.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use relume::{Level, Options, SpecValue};

use crate::files;
use crate::flags::{self, Meaning, Operand};

pub enum Request {
    Help,
    Version,
    Optimize(Task),
}

/// What a command line asks for.
#[derive(Default)]
pub struct Task {
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    /// Its name, and the newest minor version of SPIR-V that it takes.
    pub environment: Option<(String, u8)>,
    defaults: BTreeMap<u32, SpecValue>,
    /// The meanings of all flags so far.
    seen: Vec<Meaning>,
}

pub fn parse(arguments: Vec<OsString>) -> Result<Request> {
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    if arguments.is_empty() {
        bail!("there is nothing to do; see relume-opt --help");
    } else if has("--help") || has("-h") {
        return Ok(Request::Help);
    } else if has("--version") {
        return Ok(Request::Version);
    }
    let mut task = Task::default();
    task.read(arguments, false)?;
    Ok(Request::Optimize(task))
}

impl Task {
    /// Whether a flag with this meaning was given.
    pub fn has(&self, meaning: Meaning) -> bool {
        self.seen.contains(&meaning)
    }

    pub fn options(&self) -> Options {
        use Meaning::*;
        let prunes = self.has(OptimizeAndPrune) || self.has(Legalize);
        let optimizes = prunes || self.has(Optimize) || self.has(InlineAll);
        let options = Options::new()
            .with_level(if optimizes { Level::Full } else { Level::None })
            .with_legalization(self.has(Legalize) || self.has(InlineAll))
            .with_unused_bindings_removed(prunes && !self.has(PreserveBindings))
            .with_debug_stripped(self.has(StripDebug))
            .with_non_semantic_stripped(self.has(StripNonSemantic))
            .with_reflect_stripped(self.has(StripReflect) || self.has(StripNonSemantic))
            .with_trimmed_capabilities(self.has(TrimCapabilities))
            .with_frozen_spec_constants(self.has(FreezeConstants))
            .with_reflection(self.has(SpreadVolatile) || self.has(ReplaceAmdExtensions));
        self.defaults.iter().fold(options, |options, (&id, &value)| options.with_spec_default(id, value))
    }

    fn read(&mut self, arguments: Vec<OsString>, is_config: bool) -> Result<()> {
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            if text == "-" || !text.starts_with('-') {
                ensure!(self.input.is_none(), "there is more than one input: {text:?} is the second");
                self.input = Some(argument.into());
                continue;
            }
            let (name, attached) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value)));
            let unknown = || format!("{name:?} is not a flag; see relume-opt --help");
            let (meaning, operand) = flags::look_up(name).with_context(unknown)?;
            ensure!(
                meaning != Meaning::Refused,
                "{name} is not implemented, and leaving it out would give another result"
            );
            ensure!(meaning != Meaning::Config || !is_config, "-Oconfig cannot stand in a config file");
            match (operand, attached) {
                (Operand::Value, _) => {
                    let value = attached.map(OsString::from).or_else(|| arguments.next());
                    let value =
                        value.filter(|value| !value.is_empty()).with_context(|| format!("{name} needs a value"))?;
                    self.apply(meaning, value).with_context(|| name.to_owned())?;
                }
                (_, None) => {}
                (Operand::OptionalNumber, Some(value)) => {
                    ensure!(is_number(value), "{name} takes a number, not {value:?}")
                }
                (Operand::None, Some(_)) => bail!("{name} takes no value"),
            }
            if !self.has(meaning) {
                self.seen.push(meaning);
            }
        }
        Ok(())
    }

    fn apply(&mut self, meaning: Meaning, value: OsString) -> Result<()> {
        match meaning {
            Meaning::Config => self.read_config(Path::new(&value))?,
            Meaning::SetDefaults => self.set_defaults(&value.to_string_lossy())?,
            Meaning::TargetEnvironment => {
                let name = value.to_string_lossy().into_owned();
                let unknown = || format!("{name:?} is not an environment for shaders, such as vulkan1.3 or spv1.5");
                let newest = flags::newest_minor_version(&name).with_context(unknown)?;
                self.environment = Some((name, newest));
            }
            _ => {
                ensure!(self.output.is_none(), "there is more than one output");
                self.output = Some(value.into());
            }
        }
        Ok(())
    }

    fn read_config(&mut self, path: &Path) -> Result<()> {
        let text = files::read_text(path)?.replace('\r', "");
        let words = shlex::split(text.trim_start_matches('\u{feff}')).context("a quote is not closed");
        let outcome = words.and_then(|words| self.read(words.into_iter().map(OsString::from).collect(), true));
        outcome.with_context(|| path.display().to_string())
    }

    fn set_defaults(&mut self, pairs: &str) -> Result<()> {
        let mut ids = BTreeSet::new();
        for pair in pairs.split_whitespace() {
            let parts = pair.split_once(':').and_then(|(id, value)| Some((id.parse::<u32>().ok()?, value)));
            let (id, value) = parts.with_context(|| format!("{pair:?} is not ID:VALUE"))?;
            ensure!(ids.insert(id), "the id {id} has two values");
            let value = value.parse()?;
            // Flags act in their order, and a frozen constant has no default any more.
            if !self.has(Meaning::FreezeConstants) {
                self.defaults.insert(id, value);
            }
        }
        Ok(())
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok() || text.strip_prefix("0x").is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok())
}
