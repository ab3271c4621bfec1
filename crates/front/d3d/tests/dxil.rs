//! DXIL is read, listed and refused by the front end alone.

use relume_d3d::api::Options;
use relume_ir::Module;
use relume_target::Target;
use relume_testkit::dxil::*;

fn case(name: &str) -> Vec<u8> {
    std::fs::read(relume_testkit::fixtures().join("cases").join(name).join("dxil/compute.dxil")).unwrap()
}

fn cause(bytes: &[u8]) -> String {
    let lifted = relume_d3d::lift(
        bytes,
        relume_d3d::Request::new(&Options::default(), &Target::default()),
        &mut Module::default(),
    );
    lifted.expect_err("the shader is lifted").cause().to_owned()
}

/// The table has the numbers and names of the DXIL specification.
#[test]
fn each_operation_has_the_number_that_the_specification_gives_it() {
    for row in include_str!("dxil-operations.tsv").lines() {
        let (number, name) = row.split_once('\t').unwrap();
        let mut p = Program::new();
        let (main, []) = p.function([]);
        op!(p, number.parse::<u32>().unwrap(), VOID);
        let listing = relume_d3d::disassemble(&p.compute(main, 1)).unwrap();
        let comment = format!("; {}\n", name.replace('_', ""));
        assert!(listing.to_lowercase().contains(&comment.to_lowercase()), "{row}\n{listing}");
    }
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
fn a_listing_names_operations_and_metadata() {
    let listing = relume_d3d::disassemble(&case("hlsl-wave-waterfall")).unwrap();
    for text in ["define void @main()", "; WaveReadLaneFirst", "@dx.break.cond", "!dx.entryPoints"] {
        assert!(listing.contains(text), "{text} is missing from\n{listing}");
    }
}
