//! Jobs that draw with shaders which a test has made itself.

use relume_job::{Backend, Job};
use serde_json::{Value, json};

/// Completes a job with its stages, which are given by their names in a job file, and loads it.
pub fn job_with(mut job: Value, stages: &[(&str, Vec<u8>)]) -> Job {
    let folder = tempfile::tempdir().unwrap();
    for (stage, code) in stages {
        std::fs::write(folder.path().join(stage), code).unwrap();
        job["stages"][stage] = json!({"file": stage});
    }
    let path = folder.path().join("job.json");
    std::fs::write(&path, job.to_string()).unwrap();
    Job::load(&path).unwrap()
}

/// The pixels that a job draws, row by row.
pub fn picture(job: &Job, backend: Backend) -> Vec<[f32; 4]> {
    let outcome = job.run(backend, None).unwrap();
    let numbers = Vec::from_iter(outcome.colors[0].as_chunks().0.iter().copied().map(f32::from_le_bytes));
    numbers.as_chunks().0.to_vec()
}
