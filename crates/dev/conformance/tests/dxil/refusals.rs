//! Bad input gets an error that names its cause.

use relume::{Compiler, ErrorKind, Feature, Target};

fn case(name: &str) -> Vec<u8> {
    std::fs::read(relume_testkit::fixtures().join("cases").join(name).join("dxil/compute.dxil")).unwrap()
}

#[test]
fn a_feature_that_the_target_lacks_is_named() {
    let options = relume::Options::new().with_target(Target::default().with_feature(Feature::Float64, false));
    let error = Compiler::new().compile(&case("double-rebase")[..], &options).unwrap_err();
    assert!(error.cause().contains("Float64"), "{error}");
}

#[test]
fn damage_never_causes_an_internal_error() {
    let mut compiler = Compiler::new();
    let options = relume::Options::new();
    for name in ["hlsl-narrow-and-wide", "hlsl-wave-waterfall", "hlsl-typed-buffers", "histogram"] {
        let original = case(name);
        for bit in (0..8 * original.len()).step_by(89) {
            let mut damaged = original.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            if let Err(error) = compiler.compile(&damaged[..], &options) {
                assert_ne!(error.kind(), ErrorKind::Internal, "{name}, bit {bit}: {error}");
            }
            if let Err(error) = relume::disassemble(&damaged[..]) {
                assert_ne!(error.kind(), ErrorKind::Internal, "{name}, bit {bit}: {error}");
            }
        }
    }
}
