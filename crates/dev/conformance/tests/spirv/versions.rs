//! Translated shaders are valid and right for older versions of Vulkan, and keep to the features of their target.

use relume::{Compiler, ErrorKind, Feature, Format, Options, Target, Vulkan};
use relume_conformance::cases;
use relume_job::Backend;

#[test]
fn the_cases_are_right_for_vulkan_1_1() {
    let target = Backend::Interpreter.target(None).with_vulkan(Vulkan::V1_1);
    let device = relume_device::Device::open().unwrap();
    for format in [Format::Dxil, Format::Dxbc, Format::Gcn, Format::Maxwell] {
        for path in cases::job_files(format).iter().step_by(4) {
            let job = relume_job::Job::load(path).unwrap();
            for shader in job.prepare(&Options::new(), &target).unwrap().shaders {
                let words = shader.output.code.words().unwrap();
                assert_eq!(words[1], 0x1_0300, "{path:?}");
                assert_eq!(relume_testkit::validate_for("vulkan1.1", words), Ok(()), "{path:?}");
            }
        }
    }
    let on_device = Backend::Vulkan(&device);
    let target = on_device.target(None).with_vulkan(Vulkan::V1_1);
    cases::assert_all_right_with(Format::Dxbc, |job| job.prepare(&Options::new(), &target)?.run(on_device));
}

fn crc32() -> Vec<u8> {
    std::fs::read(relume_testkit::fixtures().join("cases/crc32/dxil/compute.dxil")).unwrap()
}

#[test]
fn vulkan_1_2_gets_spirv_1_5() {
    let options = Options::new().with_target(Target::default().with_vulkan(Vulkan::V1_2));
    let output = Compiler::new().compile(&crc32(), &options).unwrap();
    assert_eq!(output.code.words().unwrap()[1], 0x1_0500);
    assert_eq!(relume_testkit::validate_for("vulkan1.2", output.code.words().unwrap()), Ok(()));
}

#[test]
fn no_output_needs_what_its_target_lacks() {
    let target = Target::default().with_device_features(|_| false);
    for format in [Format::Dxil, Format::Gcn, Format::Maxwell] {
        for path in cases::job_files(format).iter().step_by(4) {
            for source in &relume_job::Job::load(path).unwrap().stages {
                match Compiler::new().compile(source.input(), &Options::new().with_target(target.clone())) {
                    Ok(output) => {
                        let features = output.reflection.unwrap().features;
                        let lacking: Vec<Feature> =
                            features.iter().filter_map(|name| target.lacks_part(name)).collect();
                        assert_eq!(lacking, [], "{path:?}");
                    }
                    Err(error) => assert!(error.cause().contains("the target lacks"), "{path:?}: {error}"),
                }
            }
        }
    }
}

#[test]
fn an_impossible_target_is_refused() {
    #[allow(clippy::reversed_empty_ranges, reason = "that is the mistake under test")]
    for sizes in [0..=0, 24..=24, 64..=32, 4..=256] {
        let options = Options::new().with_target(Target::default().with_subgroup_sizes(sizes));
        assert_eq!(Compiler::new().compile(&crc32(), &options).unwrap_err().kind(), ErrorKind::Options);
    }
}
