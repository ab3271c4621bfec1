//! Bad input gets an error that names its cause.

use relume::direct3d::{Layout, Options};
use relume::{Compiler, ErrorKind, Feature, Target};

use crate::assembler::*;
use crate::bindings::ROOT_SIGNATURE;
use crate::device::*;

fn case(name: &str) -> Vec<u8> {
    std::fs::read(relume_testkit::fixtures().join("cases").join(name).join("dxil/compute.dxil")).unwrap()
}

fn cause(bytes: &[u8]) -> String {
    try_compile(bytes, &Options::default()).unwrap_err().cause().to_owned()
}

#[test]
fn operations_that_are_unknown_or_unsupported_are_named() {
    for (opcode, expected) in
        [(9999, "dx.op 9999 is unknown"), (240, "dx.op IncrementOutputCount (240) is not supported")]
    {
        let mut p = Program::new();
        let (main, []) = p.function([]);
        op!(p, opcode, VOID);
        assert_eq!(cause(&p.compute(main, 1)), expected);
    }
}

#[test]
fn a_feedback_map_cannot_be_sampled() {
    const FEEDBACK_2D: u32 = 17;
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let map = p.handle(SRV, 0, [FEEDBACK_2D, 0]);
    let sampler = p.handle(SAMPLER, 0, [14, 0]);
    op!(p, SampleLevel, FLOATS; map, sampler, 0.5, 0.5, NO_FLOAT, NO_FLOAT, 0, 0, NO_WORD, 0.0);
    assert!(cause(&p.compute(main, 1)).contains("sampling"));
}

#[test]
fn a_cut_container_and_an_unknown_version_are_named() {
    let mut bytes = case("crc32");
    assert_eq!(cause(&bytes[..100]), "the container is cut short");
    let inner_tag = bytes.windows(4).rposition(|tag| tag == b"DXIL").unwrap();
    bytes[inner_tag + 5] = 7;
    assert_eq!(cause(&bytes), "DXIL version 7.0 is unknown");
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

#[test]
fn a_cut_root_signature_is_refused() {
    let whole = bytes(&ROOT_SIGNATURE);
    // The flags of the last descriptor are never read.
    for length in 0..whole.len() - 4 {
        assert_eq!(
            Layout::default().with_root_signature(&whole[..length]).unwrap_err().cause(),
            "the RTS0 part is cut short"
        );
    }
}

#[test]
fn a_listing_names_operations_and_metadata() {
    let listing = relume::disassemble(&case("hlsl-wave-waterfall")[..]).unwrap();
    for text in ["define void @main()", "; WaveReadLaneFirst", "@dx.break.cond", "!dx.entryPoints"] {
        assert!(listing.contains(text), "{text} is missing from\n{listing}");
    }
}
