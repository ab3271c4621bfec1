//! Geometry and tessellation stages draw the pictures of their sources, and GCN's pipeline state becomes code.

mod formats;
mod geometry;
mod lists;
mod scene;
mod state;
mod tessellation;

use relume::{Format, Level, Options};
use relume_conformance::cases;
use relume_job::{Backend, Job};
use relume_plan::Outcome;

use crate::scene::{through_glsl, vulkan};

fn assert_all_right(format: Format, run: impl Fn(&Job) -> anyhow::Result<Outcome>) {
    let count = cases::assert_right_among(&cases::job_files_in("stages", format), |job| run(job).map(Some));
    assert!(count >= 24, "there are only {count} jobs");
}

#[test]
fn spirv_on_both_backends() {
    for backend in [vulkan(), Backend::Interpreter] {
        assert_all_right(Format::Spirv, |job| job.run(backend, None));
    }
}

#[test]
fn gcn_on_vulkan() {
    assert_all_right(Format::Gcn, |job| {
        let prepared = job.prepare(&Options::new(), &vulkan().target(None))?;
        for shader in &prepared.shaders {
            relume_testkit::validate(shader.output.code.words().unwrap()).map_err(anyhow::Error::msg)?;
        }
        prepared.run(vulkan())
    });
}

#[test]
fn gcn_unoptimized_in_the_interpreter() {
    let options = Options::new().with_level(Level::None);
    let backend = Backend::Interpreter;
    assert_all_right(Format::Gcn, |job| job.prepare(&options, &backend.target(None))?.run(backend));
}

#[test]
fn spirv_through_glsl() {
    assert_all_right(Format::Spirv, |job| through_glsl(job)?.run(vulkan()));
}

#[test]
fn gcn_through_glsl() {
    assert_all_right(Format::Gcn, |job| through_glsl(job)?.run(vulkan()));
}
