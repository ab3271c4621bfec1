//! Compiles every shader under a folder, in parallel. One that fails does not stop the rest.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, anyhow};
use indicatif::{HumanBytes, ProgressBar};
use relume::{Compiler, Options};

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
            progress.suspend(|| eprintln!("{error:#}"));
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
    let relative = found.path.strip_prefix(&arguments.input)?;
    let under = |folder: &Path, extension| folder.join(relative).with_extension(extension);
    let destination = Destination {
        code: under(&arguments.output, arguments.language().1),
        reflection: arguments.reflect.as_deref().map(|folder| under(folder, "json")),
        passes: arguments.dump_passes.as_deref().map(|folder| folder.join(relative)),
    };
    let output = super::compile(compiler, &found.path, &shader, options, &destination)?;
    output.notices.iter().for_each(|notice| progress.suspend(|| eprintln!("{}: note: {notice}", found.path.display())));
    Ok(Tally { compiled: 1, failed: 0, bytes: output.code.bytes().len() })
}

/// Two shaders that differ only in their extension would get the same output. It goes to the one that has the
/// output's extension, which a compile in place would otherwise destroy, or else to the first.
fn refuse_collisions(arguments: &Arguments, mut files: Vec<Result<Found>>) -> Vec<Result<Found>> {
    let mut by_stem = HashMap::<PathBuf, Vec<usize>>::with_capacity(files.len());
    for (index, found) in files.iter().enumerate().filter_map(|(index, found)| Some((index, found.as_ref().ok()?))) {
        by_stem.entry(found.path.with_extension("")).or_default().push(index);
    }
    for rivals in by_stem.values().filter(|rivals| rivals.len() > 1) {
        let shader_path = |&index: &usize| {
            let found = files[index].as_ref().ok()?;
            matches!(arguments.source.load_found(found), Ok(Some(_))).then(|| (index, found.path.clone()))
        };
        let mut shaders: Vec<_> = rivals.iter().filter_map(shader_path).collect();
        shaders.sort_by_key(|(_, path)| path.extension() != Some(arguments.language().1.as_ref()));
        for (index, path) in shaders.iter().skip(1) {
            files[*index] =
                Err(anyhow!("{}: its output would overwrite that of {}", path.display(), shaders[0].1.display()));
        }
    }
    files
}
