//! DXBC is read, listed and refused by the front end alone.

use relume_d3d::api::Options;
use relume_ir::{Error, Module, Place};
use relume_target::Target;
use relume_testkit::dxbc::{EVERY_FIELD, assemble};

fn refusal(bytes: &[u8]) -> Error {
    let lifted = relume_d3d::lift(
        bytes,
        relume_d3d::Request::new(&Options::default(), &Target::default()),
        &mut Module::default(),
    );
    lifted.expect_err("the shader is lifted")
}

#[test]
fn a_listing_shows_every_field() {
    let listing = relume_d3d::disassemble(&assemble(EVERY_FIELD)).unwrap();
    assert_eq!(listing, include_str!("dxbc-listing.txt"));
}

#[test]
fn errors_name_the_cause() {
    let faults = [
        ("else", "else is outside"),
        ("loop; endif", "endif is outside"),
        ("if_z l(0)", "has no end"),
        ("switch l(0); continue; endswitch", "continue is outside"),
        ("switch l(0); case l(7); break; case l(7); break; endswitch", "two cases for 7"),
        ("mov r1, l(0)", "r1 is not declared"),
        ("mov r0, v3", "v3 is in no signature"),
        ("mov v0, l(0)", "v0 cannot be written"),
        ("ld r0, l(0), t4", "t4 is not declared"),
        ("call label1", "label1 is not declared"),
        ("dmov r0.x, d(1)", "half a double"),
        ("dcl_temps 100000", "more than 65536 registers"),
        ("hs_fork_phase", "outside a hull shader"),
        ("dcl_function_body 0", "class linkage"),
        ("mov r0.x, vCycleCounter.x", "vCycleCounter is not supported"),
        ("abort", "abort is not supported"),
        ("add r0, r0", "shorter than its operands"),
    ];
    for (code, cause) in faults {
        let error = refusal(&assemble(&format!("cs_5_0; dcl_thread_group 1 1 1; dcl_temps 1; {code}")));
        assert!(error.cause().contains(cause), "{code}: {error}");
    }
}

#[test]
fn elements_that_overlap_are_refused() {
    let outputs = ".out A 0 0 f32 1.xy; .out B 0 0 f32 1.yz; dcl_output o1.xyz";
    assert!(
        refusal(&assemble(&format!("vs_5_0; {outputs}; mov o1.xyz, l(1); ret")))
            .cause()
            .contains("B shares location 1")
    );
}

#[test]
fn an_unknown_opcode_is_named_with_its_place() {
    let mut bytes = assemble("cs_5_0; dcl_thread_group 1 1 1; ret");
    let offset = bytes.len() - 4;
    bytes[offset] = 250;
    let error = refusal(&bytes);
    assert_eq!((error.cause(), error.place()), ("unknown DXBC opcode 250", Place::Offset(offset as u64)));
}

#[test]
fn endless_instances_meet_a_limit() {
    let error = refusal(&assemble("hs_5_0; hs_decls; hs_fork_phase; dcl_hs_fork_phase_instance_count 0xffffffff; ret"));
    assert!(error.cause().contains("instances of phases"), "{error}");
}
