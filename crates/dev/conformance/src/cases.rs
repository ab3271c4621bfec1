//! Runs the jobs under `tests/cases` in the root, and compares what they write with `expected/`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use relume::{Format, Options};
use relume_job::{Backend, Job};
use relume_plan::Outcome;
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    expect: Vec<Expectation>,
}

#[derive(Deserialize)]
struct Expectation {
    name: String,
    /// Floats have one, and integers are compared exactly.
    tolerance: Option<f32>,
}

/// Fails the test unless every job of the format is right with these options and this subgroup size.
#[track_caller]
pub fn assert_all_right(format: Format, backend: Backend, options: &Options, subgroup_size: Option<u32>) {
    let target = backend.target(subgroup_size);
    assert_all_right_with(format, |job| job.prepare(options, &target)?.run(backend));
}

/// Fails the test unless `run` gives the right outcome for every job of the format.
#[track_caller]
pub fn assert_all_right_with(format: Format, mut run: impl FnMut(&Job) -> Result<Outcome>) {
    let count = assert_right_where_run(format, |job| run(job).map(Some));
    assert!(count > 0, "there is no {format:?} job");
}

/// Fails the test if `run` gives a wrong outcome for a job of the format. Counts the jobs that it gives one for.
#[track_caller]
pub fn assert_right_where_run(format: Format, run: impl FnMut(&Job) -> Result<Option<Outcome>>) -> usize {
    assert_right_among(&job_files(format), run)
}

/// The same for some job files.
#[track_caller]
pub fn assert_right_among(paths: &[PathBuf], mut run: impl FnMut(&Job) -> Result<Option<Outcome>>) -> usize {
    let mut count = 0;
    let mut judge = |path: &Path| {
        let Some(outcome) = run(&Job::load(path)?)? else { return Ok(()) };
        count += 1;
        compare(&outcome, path.ancestors().nth(2).unwrap())
    };
    let mut failures = Vec::new();
    for path in paths {
        if let Err(error) = judge(path) {
            failures.push(format!("{}: {error:#}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{} of {} are wrong:\n{}", failures.len(), paths.len(), failures.join("\n"));
    count
}

/// The job files of a format. The name of a variant's folder starts with that of its format.
pub fn job_files(format: Format) -> Vec<PathBuf> {
    job_files_in("cases", format)
}

/// The same in another folder of `tests`.
pub fn job_files_in(collection: &str, format: Format) -> Vec<PathBuf> {
    let children = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let prefix = format!("{format:?}").to_lowercase();
    let mut paths: Vec<_> = children(relume_testkit::fixtures().join(collection))
        .filter(|case| case.is_dir())
        .flat_map(children)
        .filter(|variant| variant.file_name().unwrap().to_string_lossy().starts_with(&prefix))
        .map(|variant| variant.join("job.json"))
        .collect();
    paths.sort();
    paths
}

fn compare(outcome: &Outcome, folder: &Path) -> Result<()> {
    let case: Case = serde_json::from_slice(&fs::read(folder.join("case.json"))?)?;
    for Expectation { name, tolerance } in case.expect {
        let color = if name == "color" { outcome.colors.first().map(Vec::as_slice) } else { None };
        let found = color.or(outcome.block(&name)).with_context(|| format!("there is no output {name}"))?;
        let expected = fs::read(folder.join(format!("expected/{name}.bin")))?;
        ensure!(found.len() == expected.len(), "{name} has {} bytes instead of {}", found.len(), expected.len());
        for (index, (found, expected)) in words(found).zip(words(&expected)).enumerate() {
            if found == expected {
                continue;
            }
            let Some(tolerance) = tolerance else { bail!("{name}[{index}] is {found:#x} instead of {expected:#x}") };
            let found = f32::from_bits(found);
            let expected = f32::from_bits(expected);
            ensure!(is_close(found, expected, tolerance), "{name}[{index}] is {found} instead of {expected}");
        }
    }
    Ok(())
}

fn is_close(found: f32, expected: f32, tolerance: f32) -> bool {
    if expected.is_nan() {
        return found.is_nan();
    }
    // A share of infinity would admit every number.
    if expected.is_infinite() {
        return found == expected;
    }
    (found - expected).abs() <= tolerance * expected.abs().max(1.0)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

#[cfg(test)]
mod tests {
    use super::is_close;

    #[test]
    fn only_infinity_is_close_to_infinity() {
        assert!(is_close(f32::INFINITY, f32::INFINITY, 1e-3));
        assert!(!is_close(f32::MAX, f32::INFINITY, 1e-3));
        assert!(!is_close(f32::NEG_INFINITY, f32::INFINITY, 1e-3));
        assert!(!is_close(f32::INFINITY, f32::MAX, 1e-3));
    }
}
