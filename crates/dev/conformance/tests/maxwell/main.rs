//! Maxwell shaders give the right values, and bad ones the right errors.

mod addresses;
mod assembler;
mod attributes;
mod coverage;
mod damage;
mod fields;
mod graphics;
mod handles;
mod idioms;
mod limits;
mod pipeline;
mod resources;
mod rig;
mod scripts;
mod stages;
mod values;
mod warps;

use std::fs;
use std::path::PathBuf;

use relume::{Format, Level, Options};
use relume_conformance::cases;
use relume_device::Device;
use relume_job::{Backend, Job};
use relume_testkit::maxwell::bundled;

fn fixture(name: &str) -> PathBuf {
    relume_testkit::fixtures().join("maxwell").join(name)
}

/// The files of a folder of fixtures that have an extension, in order.
fn fixtures(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(fixture(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    assert!(!paths.is_empty(), "{folder} has no {extension} file");
    paths.sort();
    paths
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
fn cases_on_vulkan() {
    let device = Device::open().unwrap();
    cases::assert_all_right(Format::Maxwell, Backend::Vulkan(&device), &Options::new(), None);
}

#[test]
fn cases_in_the_interpreter_with_one_warp_in_a_subgroup_and_with_two() {
    cases::assert_all_right(Format::Maxwell, Backend::Interpreter, &Options::new(), Some(32));
    cases::assert_all_right(Format::Maxwell, Backend::Interpreter, &Options::new().with_level(Level::None), Some(64));
}

#[test]
fn kernels_give_what_the_same_source_gives_on_the_host() {
    let device = Device::open().unwrap();
    let mut job = Job::load(&fixture("kernels/job.json")).unwrap();
    for path in fixtures("kernels", "cubin") {
        job.stages[0].bytes = fs::read(&path).unwrap();
        let expected = words(&fs::read(path.with_extension("expected.bin")).unwrap());
        for backend in [Backend::Vulkan(&device), Backend::Interpreter] {
            let outcome = job.run(backend, None).unwrap_or_else(|error| panic!("{path:?}: {error:#}"));
            let found = words(outcome.block("output").unwrap());
            let wrong = (0..expected.len()).find(|&index| found[index] != expected[index]);
            assert_eq!(wrong, None, "{path:?}");
        }
    }
}
