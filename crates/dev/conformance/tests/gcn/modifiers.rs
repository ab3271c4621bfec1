//! Small changes to a value or a descriptor that are easy to lose.

use relume::{Compiler, Feature, Input, Options, Target};

use serde_json::json;

use crate::assembler::{Code, int, v};

use crate::bench::{Bench, RESULTS_ADDRESS, buffer_descriptor};

const END: u32 = 0xbf81_0000;

fn bench(words: &[u32], env: serde_json::Value) -> Bench {
    Bench::new(vec![(words.iter().flat_map(|word| word.to_le_bytes()).collect(), Some(env))], 1)
}

#[test]
fn a_conversion_to_half_takes_the_output_modifiers() {
    const CONVERT: [u32; 2] = [0xd314_0001, 4]; // v_cvt_f16_f32_e64 v1, s4
    const STORE: [u32; 2] = [0xe070_0000, 0x8000_0100]; // buffer_store_dword v1, off, s[0:3], 0
    const CLAMP: u32 = 1 << 11;
    const DOUBLED: u32 = 1 << 27;
    let user_data = [&buffer_descriptor(RESULTS_ADDRESS, 64)[..], &[2f32.to_bits()]].concat();
    for (clamp, scale, half) in [(0, 0, 0x4000), (CLAMP, 0, 0x3c00), (0, DOUBLED, 0x4400)] {
        let code = [CONVERT[0] | clamp, CONVERT[1] | scale, STORE[0], STORE[1], END];
        bench(&code, json!({"stage": "compute", "user_data": user_data})).expect([half]);
    }
}

#[test]
fn a_mask_on_a_descriptor_from_an_array_counts() {
    let code = [
        &[0x8f03_8402][..],          // s_lshl_b32 s3, s2, 4
        &[0xc082_0003],              // s_load_dwordx4 s[4:7], s[0:1], s3
        &[0x8705_ff05, 0xffff],      // s_and_b32 s5, s5, 0xffff, which clears the stride
        &[0x7e02_0283],              // v_mov_b32 v1, 3
        &[0xe070_2000, 0x8001_0101], // buffer_store_dword v1, v1, s[4:7], 0 idxen
        &[END],
    ];
    let mut descriptor = buffer_descriptor(RESULTS_ADDRESS, 64);
    descriptor[1] |= 16 << 16;
    let env = json!({
        "stage": "compute", "workgroup_id_enable": [true, false, false],
        "user_data": [0x1000_4000, 0], "memory": [{"address": 0x1000_4000, "words": descriptor}],
    });
    bench(&code.concat(), env).expect([3]);
}

/// Stores what one instruction of the long encoding writes to `v1`.
fn long_instruction(words: [u32; 2], source: u32, float_mode: u32) -> Bench {
    const STORE: [u32; 2] = [0xe070_0000, 0x8000_0100]; // buffer_store_dword v1, off, s[0:3], 0
    let user_data = [&buffer_descriptor(RESULTS_ADDRESS, 64)[..], &[source]].concat();
    let env = json!({"stage": "compute", "user_data": user_data, "float_mode": float_mode});
    bench(&[&words[..], &STORE, &[END]].concat(), env)
}

#[test]
fn negation_flips_the_top_bit_of_an_integer() {
    const OR: [u32; 2] = [0xd238_0001, 0x2001_0404]; // v_or_b32 v1, -s4, 2
    long_instruction(OR, 5, 0xc0).expect([0x8000_0007]);
}

#[test]
fn an_output_scale_does_nothing_where_denormals_are_kept() {
    const ADD: [u32; 2] = [0xd206_0001, 0x0801_e404]; // v_add_f32 v1, s4, 1.0 mul:2
    long_instruction(ADD, 1.5f32.to_bits(), 0xc0).expect([5f32.to_bits()]);
    long_instruction(ADD, 1.5f32.to_bits(), 0xf0).expect([2.5f32.to_bits()]);
}

#[test]
fn traps_traces_and_debug_branches_do_nothing() {
    let mut code = Code::default();
    code.set(v(1), 7);
    code.control("s_trap", 2);
    code.control("s_ttracedata", 0);
    for name in ["s_cbranch_cdbgsys", "s_cbranch_cdbguser", "s_cbranch_cdbgsys_or_user", "s_cbranch_cdbgsys_and_user"] {
        code.control(name, 2);
        code.alu("v_add_i32", v(1), &[int(1), v(1)]);
    }
    code.buffer("buffer_store_dword", 1, 0, 4, 0);
    Bench::of_code(code, 1).expect([11]);
}

#[test]
fn the_status_of_a_buffer_is_refused_only_if_it_is_used() {
    let storing = |register| {
        let mut code = Code::default();
        code.buffer("buffer_load_dword", 1, 0, 0, 0);
        code.modify(1 << 55);
        code.buffer("buffer_store_dword", register, 0, 4, 0);
        Bench::of_code(code, 1)
    };
    storing(1).compile(&Options::new()).unwrap();
    let error = storing(2).compile(&Options::new()).unwrap_err();
    assert!(error.cause().starts_with("buffer_load_dword") && error.cause().contains("is_all_resident"), "{error}");
}

#[test]
fn ids_need_draw_parameters_unless_draws_start_at_zero() {
    let (code, env) = Bench::draw("triangle", "no_color").stages.remove(0);
    let env = relume::gcn::Env::parse(&env.unwrap().to_string()).unwrap();
    let options = Options::new().with_target(Target::default().with_feature(Feature::DrawParameters, false));
    let mut state = env.state().clone();
    let error = Compiler::new().compile(Input::gcn(&code, &state, &env), &options).unwrap_err();
    assert!(error.cause().contains("draws_start_at_zero"), "{error}");
    state.draws_start_at_zero = true;
    let output = Compiler::new().compile(Input::gcn(&code, &state, &env), &options).unwrap();
    assert_eq!(output.notices, [""; 0]);
}
