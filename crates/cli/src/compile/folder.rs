//! Compiles every shader under a folder, in parallel. One that fails does not stop the rest.

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, ProgressBar};
use relume::{Compiler, Format, Options};

use super::{Arguments, Destination};
use crate::files::Ground;
use crate::shader::{self, Found};
use crate::{files, parallel};

#[derive(Clone, Copy, Default)]
struct Tally {
    compiled: usize,
    failed: usize,
    bytes: usize,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            compiled: self.compiled + other.compiled,
            failed: self.failed + other.failed,
            bytes: self.bytes + other.bytes,
        }
    }
}

/// A file that may be a shader, and where its results go.
struct Task {
    found: Found,
    destination: Destination,
}

pub fn compile(arguments: &Arguments, options: &Options) -> Result<ExitCode> {
    let start = Instant::now();
    let tasks = plan(arguments, shader::find(&arguments.input, Some(&arguments.output)));
    let tallies = parallel::map(tasks, arguments.jobs, |compiler, task, progress| {
        let outcome = task.and_then(|task| compile_one(compiler, arguments, options, &task, progress));
        outcome.unwrap_or_else(|error| {
            progress.suspend(|| files::report(format_args!("{error:#}")));
            Tally { failed: 1, ..Tally::default() }
        })
    })?;
    let Tally { compiled, failed, bytes } = tallies.into_iter().fold(Tally::default(), Tally::plus);
    let size = HumanBytes(bytes as u64);
    let seconds = start.elapsed().as_secs_f64();
    let summary = format!("{compiled} compiled, {failed} failed, {size} written in {seconds:.2} s\n");
    files::write(Path::new("-"), summary.as_bytes())?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn compile_one(
    compiler: &mut Compiler,
    arguments: &Arguments,
    options: &Options,
    Task { found, destination }: &Task,
    progress: &ProgressBar,
) -> Result<Tally> {
    let Some(shader) = arguments.source.load_found(found)? else { return Ok(Tally::default()) };
    let output = super::compile(compiler, arguments, &found.path, &shader, options, destination)?;
    for notice in &output.notices {
        progress.suspend(|| files::report(format_args!("{}: note: {notice}", found.path.display())));
    }
    Ok(Tally { compiled: 1, failed: 0, bytes: output.code.bytes().len() })
}

/// Where the results of a file go: to its own path under each folder that a flag names.
fn destination(arguments: &Arguments, found: &Found, ground: Ground) -> Destination {
    let relative = found.path.strip_prefix(&arguments.input).expect("the file was found under the input");
    let under = |folder: &Path, extension| folder.join(relative).with_extension(extension);
    Destination {
        code: under(&arguments.output, arguments.extension()),
        reflection: arguments.reflect.as_deref().map(|folder| under(folder, "json")),
        passes: arguments.dump_passes.as_deref().map(|folder| folder.join(relative)),
        ground,
    }
}

/// Makes an error of each shader whose results would overwrite an input, or the results of another shader. Of two
/// that differ only in their extension, the one that has the output's extension comes first, and else the first by
/// name. Files that turn out not to be shaders are left out.
fn plan(arguments: &Arguments, mut files: Vec<Result<Found>>) -> Vec<Result<Task>> {
    files.retain(|found| found.as_ref().map_or(true, Found::may_be_shader));
    let mut claims = arguments.claims();
    for found in files.iter().flatten() {
        claims.read_listed(&found.path, found.is_link);
        if arguments.reflect.is_some() {
            claims.read(&arguments.source.env_of(&found.path));
        }
    }
    let is_vacant =
        is_missing_or_empty(&arguments.output) && arguments.reflect.as_deref().is_none_or(is_missing_or_empty);
    let ground = if is_vacant { Ground::Vacant } else { Ground::Unknown };
    let task_for = |found: Found| Task { destination: destination(arguments, &found, ground), found };
    let mut tasks: Vec<Result<Task>> = files.into_iter().map(|found| found.map(task_for)).collect();

    let has_extension = |task: &Task| task.found.path.extension() == Some(arguments.extension().as_ref());
    let mut order: Vec<usize> = (0..tasks.len()).collect();
    order.sort_by_cached_key(|&index| !tasks[index].as_ref().is_ok_and(has_extension));
    for index in order {
        let Ok(Task { found, destination }) = &tasks[index] else { continue };
        // A file that is no shader at all fails by itself, and so stays as it is.
        let may_replace =
            || found.detect().is_none_or(|format| format == Format::Spirv) && arguments.extension() == "spv";
        let claimed = destination.claim(&mut claims, &found.path, may_replace);
        if let Err(error) = claimed.with_context(|| found.path.display().to_string()) {
            tasks[index] = Err(error);
        }
    }
    tasks
}

fn is_missing_or_empty(folder: &Path) -> bool {
    match folder.read_dir() {
        Ok(mut entries) => entries.next().is_none(),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}
