//! Small changes to a value or a descriptor that are easy to lose.

use serde_json::json;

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
fn an_opcode_of_the_ps4_pro_does_not_run_as_another() {
    const SHIFT_AND_ADD: [u32; 2] = [0xd28d_0001, 0x020d_0404]; // v_lshl_add_u32 v1, s4, 2, 3
    let error = long_instruction(SHIFT_AND_ADD, 5, 0xc0).run(relume_job::Backend::Interpreter, None).unwrap_err();
    assert!(format!("{error:#}").contains("address 0x0"), "{error:#}");
}
