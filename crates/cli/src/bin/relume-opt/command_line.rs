//! Reads spirv-opt's command lines. They name passes in any order and number, which clap's model does not suit. The
//! library knows the flags that shape the module, and the rest are read here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use relume::Options;

use crate::files;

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
    pub prints_passes: bool,
    pub reports_time: bool,
    /// The flags for the library.
    pub flags: Vec<String>,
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
    fn read(&mut self, arguments: Vec<OsString>, is_config: bool) -> Result<()> {
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            let (name, attached) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value)));
            let mut value = || {
                let value = attached.map(OsString::from).or_else(|| arguments.next());
                value.filter(|value| !value.is_empty()).with_context(|| format!("{name} needs a value"))
            };
            match name {
                _ if text == files::STANDARD_STREAM || !text.starts_with('-') => {
                    ensure!(self.input.is_none(), "there is more than one input: {text:?} is the second");
                    self.input = Some(argument.into());
                }
                "-o" => {
                    ensure!(self.output.is_none(), "there is more than one output");
                    self.output = Some(value()?.into());
                }
                "-Oconfig" => {
                    ensure!(!is_config, "-Oconfig cannot stand in a config file");
                    self.read_config(Path::new(&value()?)).context("-Oconfig")?;
                }
                "--print-all" if attached.is_none() => self.prints_passes = true,
                "--time-report" if attached.is_none() => self.reports_time = true,
                _ if Options::spirv_opt_flag_takes_next(name) => {
                    self.flags.push(format!("{name}={}", value()?.display()))
                }
                _ => self.flags.push(text.into_owned()),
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
}
