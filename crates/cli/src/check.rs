//! `relume check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use relume::check::{Finding, Settings, Verdict};
use relume::{Compiler, Format, Level, Options, Target};

use crate::shader::{self, Found, Shader, Source};
use crate::{direct3d, files, parallel};

const EXAMPLES: &str = "Examples:
  relume check shader.spv
  relume check shader.spv theirs.spv
  relume check shader.dxil --seed 17 --trials 1
  relume check shaders/ out/";

/// Other compilers fuse and reorder float arithmetic, as Vulkan allows.
const PAIR_TOLERANCE: f64 = 1e-4;

/// Run a shader and its optimized output, or two shaders, on the same made-up inputs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A shader or a folder: the reference
    a: PathBuf,
    /// What to compare it with [default: relume's output for A]
    b: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    /// How hard to optimize A, if there is no B
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=2), overrides_with = "level")]
    level: u8,
    /// Check only this entry point
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The seed of the first trial
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The most trials for each entry point
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// Compile for and run with this subgroup size [default: run with 32]
    #[arg(long, value_name = "4|8|16|32|64", value_parser = parse_subgroup_size)]
    subgroup_size: Option<u32>,
    /// Let floats differ by this much times max(1, |A's value|) [default: 0, or 1e-4 with B]
    #[arg(long, value_name = "T", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// The number of threads for a folder [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// For a folder, also list the shaders that agree
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    direct3d: direct3d::Flags,
}

fn parse_subgroup_size(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|size| [4, 8, 16, 32, 64].contains(size)).ok_or("a size is 4, 8, 16, 32 or 64")
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|tolerance| (0.0..f64::INFINITY).contains(tolerance)).ok_or("a tolerance is 0 or more")
}

impl Arguments {
    /// With a second shader, a flag may be meant for either.
    fn load_single(&self) -> Result<Shader> {
        if self.b.is_some() {
            return self.source.load(&self.a);
        }
        let shader = self.source.load_single(&self.a)?;
        self.direct3d.check_applies_to(shader.format());
        Ok(shader)
    }
}

/// The findings for one file.
struct Checked {
    path: PathBuf,
    findings: Vec<Finding>,
}

#[derive(Default)]
struct Tally {
    same: usize,
    different: usize,
    unjudged: usize,
    failed: usize,
    reached_blocks: usize,
    blocks: usize,
}

struct Checker<'a> {
    arguments: &'a Arguments,
    options: Options,
    settings: Settings,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    let checker = Checker::new(arguments)?;
    let start = Instant::now();
    let is_folder = arguments.a.is_dir();
    let outcomes = if is_folder {
        checker.check_folder()?
    } else {
        let shader = arguments.load_single()?;
        vec![Ok(checker.check(&mut Compiler::new(), &arguments.a, &shader, arguments.b.as_deref())?)]
    };
    let mut tally = Tally::default();
    let mut report = String::new();
    for outcome in outcomes {
        match outcome {
            Ok(checked) => report.extend(tally.add(&checked, arguments.verbose || !is_folder)),
            Err(error) => {
                files::report(format_args!("{error:#}"));
                tally.failed += 1;
            }
        }
    }
    let Tally { same, different, unjudged, failed, reached_blocks, blocks } = tally;
    if is_folder {
        report += &format!(
            "{same} same, {different} different, {unjudged} could not be judged, {failed} failed in {:.1} s; \
             the inputs reached {reached_blocks} of {blocks} blocks of those that are the same\n",
            start.elapsed().as_secs_f64()
        );
    }
    files::write(Path::new("-"), report.as_bytes())?;
    // A run in which nothing was judged has not passed.
    Ok(if different + failed == 0 && same > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Tally {
    /// Gives the lines to print.
    fn add(&mut self, Checked { path, findings }: &Checked, lists_all: bool) -> Vec<String> {
        let mut lines = Vec::new();
        for Finding { entry_point, verdict, .. } in findings {
            match verdict {
                Verdict::Same(coverage) => {
                    self.same += 1;
                    self.reached_blocks += coverage.reached_blocks;
                    self.blocks += coverage.blocks;
                }
                Verdict::Different(_) => self.different += 1,
                _ => self.unjudged += 1,
            }
            if lists_all || !matches!(verdict, Verdict::Same(_)) {
                let name =
                    if findings.len() > 1 { format!(" ({})", entry_point.escape_debug()) } else { String::new() };
                lines.push(format!("{}{name}: {verdict}\n", path.display()));
            }
        }
        lines
    }
}

impl<'a> Checker<'a> {
    fn new(arguments: &'a Arguments) -> Result<Self> {
        let tolerance = arguments.tolerance.unwrap_or(if arguments.b.is_some() { PAIR_TOLERANCE } else { 0.0 });
        let settings =
            Settings::new().with_seed(arguments.seed).with_trials(arguments.trials).with_tolerance(tolerance);
        let mut target = Target::default();
        if let Some(size) = arguments.subgroup_size {
            target = target.with_subgroup_sizes(size..=size);
        }
        let options = Options::new()
            .with_level([Level::None, Level::Quick, Level::Full][usize::from(arguments.level)])
            .with_target(target)
            .with_direct3d(arguments.direct3d.options()?);
        Ok(Self { arguments, options: arguments.entry.iter().fold(options, Options::with_entry_point), settings })
    }

    /// In the order of their names, whatever the number of threads.
    fn check_folder(&self) -> Result<Vec<Result<Checked>>> {
        let Arguments { a, b, jobs, .. } = self.arguments;
        if let Some(b) = b {
            ensure!(b.is_dir(), "{}: it must be a folder, since {} is one", b.display(), a.display());
        }
        let outcomes = parallel::map(shader::find(a, b.as_deref()), *jobs, |compiler, found, _| {
            self.check_found(compiler, &found?)
        })?;
        Ok(outcomes.into_iter().filter_map(Result::transpose).collect())
    }

    /// Its rival has the same path under B, or the name that `relume compile` gives to its output.
    fn check_found(&self, compiler: &mut Compiler, found: &Found) -> Result<Option<Checked>> {
        let Some(shader) = self.arguments.source.load_found(found)? else { return Ok(None) };
        let relative = found.path.strip_prefix(&self.arguments.a)?;
        let namesake = self.arguments.b.as_ref().map(|folder| folder.join(relative));
        let rival = namesake.map(|path| if path.exists() { path } else { path.with_extension("spv") });
        self.check(compiler, &found.path, &shader, rival.as_deref()).map(Some)
    }

    fn check(&self, compiler: &mut Compiler, path: &Path, shader: &Shader, rival: Option<&Path>) -> Result<Checked> {
        let Self { options, settings, .. } = self;
        let findings = match rival {
            None => compiler.check(shader.input(), options, settings),
            Some(rival) => {
                let other = self.load_rival(rival)?;
                compiler.read(other.input(), options).with_context(|| rival.display().to_string())?;
                compiler.compare(shader.input(), other.input(), options, settings)
            }
        };
        let findings = findings.with_context(|| path.display().to_string())?;
        ensure!(!findings.is_empty(), "{}: could not judge: there is no entry point", path.display());
        Ok(Checked { path: path.to_owned(), findings })
    }

    /// `--from` and `--env` describe B only if its bytes do not tell its format, or it has no env of its own.
    fn load_rival(&self, path: &Path) -> Result<Shader> {
        let has_env = shader::env_beside(path).exists();
        match Format::detect(&files::read(path)?) {
            Some(format) if has_env || !format.is_console() => Source::default().load(path),
            _ => self.arguments.source.load(path),
        }
    }
}
