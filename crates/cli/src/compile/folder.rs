//! Compiles every shader under a folder, in parallel. One that fails does not stop the rest.

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, ProgressBar};
use relume::{Compiler, Format, Options};

use super::{Arguments, Destination};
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

pub fn compile(arguments: &Arguments, options: &Options) -> Result<ExitCode> {
    let start = Instant::now();
    let files = refuse_collisions(arguments, shader::find(&arguments.input, Some(&arguments.output)));
    let tallies = parallel::map(files, arguments.jobs, |compiler, found, progress| {
        let outcome = found.and_then(|found| compile_one(compiler, arguments, options, &found, progress));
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
    found: &Found,
    progress: &ProgressBar,
) -> Result<Tally> {
    let Some(shader) = arguments.source.load_found(found)? else { return Ok(Tally::default()) };
    let output = super::compile(compiler, arguments, &found.path, &shader, options, &destination(arguments, found))?;
    for notice in &output.notices {
        progress.suspend(|| files::report(format_args!("{}: note: {notice}", found.path.display())));
    }
    Ok(Tally { compiled: 1, failed: 0, bytes: output.code.bytes().len() })
}

/// Where the results of a file go: to its own path under each folder that a flag names.
fn destination(arguments: &Arguments, found: &Found) -> Destination {
    let relative = found.path.strip_prefix(&arguments.input).expect("the file was found under the input");
    let under = |folder: &Path, extension| folder.join(relative).with_extension(extension);
    Destination {
        code: under(&arguments.output, arguments.extension()),
        reflection: arguments.reflect.as_deref().map(|folder| under(folder, "json")),
        passes: arguments.dump_passes.as_deref().map(|folder| folder.join(relative)),
    }
}

/// Makes an error of each shader whose results would overwrite an input, or the results of another shader. Of two
/// that differ only in their extension, the one that has the output's extension comes first, and else the first by
/// name. Files that turn out not to be shaders are left out.
fn refuse_collisions(arguments: &Arguments, mut files: Vec<Result<Found>>) -> Vec<Result<Found>> {
    files.retain(|found| found.as_ref().map_or(true, Found::may_be_shader));
    let mut claims = arguments.claims();
    for found in files.iter().flatten() {
        claims.read(&found.path);
    }
    if arguments.reflect.is_some() {
        for found in files.iter().flatten() {
            claims.read(&arguments.source.env_of(&found.path));
        }
    }
    let has_extension = |found: &Found| found.path.extension() == Some(arguments.extension().as_ref());
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_by_key(|&index| !files[index].as_ref().is_ok_and(has_extension));
    for index in order {
        let Ok(found) = &files[index] else { continue };
        // A file that is no shader at all fails by itself, and so stays as it is.
        let may_replace =
            || found.detect().is_none_or(|format| format == Format::Spirv) && arguments.extension() == "spv";
        let claimed = destination(arguments, found).claim(&mut claims, &found.path, may_replace);
        if let Err(error) = claimed.with_context(|| found.path.display().to_string()) {
            files[index] = Err(error);
        }
    }
    files
}
