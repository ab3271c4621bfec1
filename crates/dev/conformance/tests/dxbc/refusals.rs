//! Programs that are damaged or not supported, and the listing that helps to find out why.

use relume::direct3d::{self, Pipeline, StreamOutput};
use relume::{Compiler, Options};

use crate::assembler::assemble;

const SAMPLE: &str = "ps_5_0
    .in A 0 0 f32 0.xy; .out SV_Target 0 0 f32 0.xyzw; .icb 1.5 2 -3 0x7fc00000
    dcl_global_flags:1; dcl_constantbuffer:1 cb2[4]; dcl_sampler s0; dcl_resource:3 t0, 0x5555
    dcl_input_ps:3 v0.xy; dcl_output o0; dcl_temps 1; dcl_indexable_temp 0 2 4
    sample@-1,2,0 r0, v0.xyxx, t0.zyxw, s0
    loop
      mad_sat x0[r0.y+1].xz, -|r0.xxyy|, cb2[r0.w+3].x, l(0.5,1.0,2.0,3.0)
      switch r0.x; case l(3); dadd r0.xy, r0, d(0.25); break; endswitch
      breakc_z r0.z
    endloop
    iadd o0, x0[1].wzyx, l(-2); ret";

fn refusal(bytes: &[u8]) -> String {
    Compiler::new().compile(bytes, &Options::new()).unwrap_err().to_string()
}

#[test]
fn a_listing_shows_every_field() {
    let listing = relume::disassemble(&assemble(SAMPLE)[..]).unwrap();
    assert_eq!(listing, include_str!("listing.txt"));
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
        ("call label0; ret; label label0; call label0; ret", "recursive"),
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
        assert!(error.contains(cause), "{code}: {error}");
    }
}

#[test]
fn elements_that_overlap_are_refused() {
    let outputs = ".out A 0 0 f32 1.xy; .out B 0 0 f32 1.yz; dcl_output o1.xyz";
    assert!(refusal(&assemble(&format!("vs_5_0; {outputs}; mov o1.xyz, l(1); ret"))).contains("B shares location 1"));
}

#[test]
fn pipeline_state_that_cannot_be_is_refused() {
    let shader = assemble("vs_5_0; .out A 0 0 f32 1.xy; dcl_output o1.xy; mov o1.xy, l(1); ret");
    let captured = |output| Pipeline::default().with_stream_output(output);
    let faults = [
        (Pipeline::default().with_target_swizzle(0, [4, 1, 2, 3]), "component above 3"),
        (captured(StreamOutput::new("A", 0, 9, 0, 8)), "buffer above 3"),
        (captured(StreamOutput::new("A", 0, 0, 2, 8)), "multiples of 4"),
        (captured(StreamOutput::new("A", 0, 0, 0, 8).with_stream(1)), "no output of stream 1"),
    ];
    for (pipeline, cause) in faults {
        let options = Options::new().with_direct3d(direct3d::Options::default().with_pipeline(pipeline));
        let error = Compiler::new().compile(&shader, &options).unwrap_err();
        assert!(error.cause().contains(cause), "{error}");
    }
}

#[test]
fn an_unknown_opcode_is_named_with_its_place() {
    let mut bytes = assemble("cs_5_0; dcl_thread_group 1 1 1; ret");
    let offset = bytes.len() - 4;
    bytes[offset] = 250;
    let error = Compiler::new().compile(&bytes[..], &Options::new()).unwrap_err();
    assert_eq!((error.cause(), error.place()), ("unknown DXBC opcode 250", relume::Place::Offset(offset as u64)));
}

#[test]
fn endless_instances_meet_a_limit() {
    let error = refusal(&assemble("hs_5_0; hs_decls; hs_fork_phase; dcl_hs_fork_phase_instance_count 0xffffffff; ret"));
    assert!(error.contains("instances of phases"), "{error}");
}

#[test]
fn no_flipped_bit_is_an_internal_error() {
    let intact = assemble(SAMPLE);
    let mut compiler = Compiler::new();
    let options = Options::new();
    compiler.compile(&intact[..], &options).unwrap();
    for bit in 0..8 * intact.len() {
        let mut bytes = intact.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let errors = [relume::disassemble(&bytes[..]).err(), compiler.compile(&bytes[..], &options).err()];
        assert!(errors.iter().flatten().all(|error| error.kind() != relume::ErrorKind::Internal), "{bit}: {errors:?}");
    }
}
