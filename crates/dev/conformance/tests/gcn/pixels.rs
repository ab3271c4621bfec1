//! What the pixels of a quad see of each other, and of what their registers held at the start.

use relume::{Feature, Language, Options, Output, Result, Target};
use relume_job::Backend;
use serde_json::json;

use crate::assembler::buffer::{GLC, OFFEN};
use crate::assembler::{Code, EXEC, VCC, int, v};
use crate::bench::{Bench, SIDE, vulkan};

const EXPORT_NOTHING: [u32; 2] = [0xf800_1890, 0];
const SAVED: u32 = 20;
const OFFSET: u32 = 2;
/// The pattern of `ds_swizzle_b32` that reads the pixel beside.
const BESIDE: u32 = 0x80b1;

/// Leaves the byte offset of the pixel's word.
fn start() -> Code {
    let mut code = Code::default();
    code.alu("v_cvt_u32_f32", v(0), &[v(0)]);
    code.alu("v_cvt_u32_f32", v(1), &[v(1)]);
    code.alu("v_mad_u32_u24", v(OFFSET), &[v(1), int(SIDE as i32), v(0)]);
    code.alu("v_lshlrev_b32", v(OFFSET), &[int(2), v(OFFSET)]);
    code
}

fn finish(mut code: Code) -> Bench {
    code.words.extend(EXPORT_NOTHING);
    code.control("s_endpgm", 0);
    Bench::draw("triangle", "no_color").with_code(&code)
}

/// A triangle whose right edge lies between the columns 4 and 5, in the middle of their quads.
fn left_of_column_five() -> Code {
    const EXPORT_POSITION: [u32; 2] = [0xf800_08cf, 0x0403_0201];
    let mut code = Code::default();
    for (register, numbers) in [(1, [-0.375f32, -0.375, -64.0]), (2, [-64.0, 64.0, 0.0])] {
        for (vertex, number) in (0..).zip(numbers) {
            code.set(v(5), number.to_bits());
            code.alu("v_cmp_eq_u32", VCC, &[int(vertex), v(0)]);
            code.alu("v_cndmask_b32", v(register), &[v(register), v(5), VCC]);
        }
    }
    code.set(v(3), 0);
    code.set(v(4), 1f32.to_bits());
    code.words.extend(EXPORT_POSITION);
    code.control("s_endpgm", 0);
    code
}

#[test]
fn a_helper_computes_only_in_whole_quad_mode() {
    for (wakes_helpers, at_edge) in [(false, 3), (true, 7)] {
        let mut code = Code::default();
        code.alu("s_mov_b64", SAVED, &[EXEC]);
        code.alu("s_wqm_b64", EXEC, &[EXEC]);
        code.words.extend(start().words);
        code.set(v(3), 3);
        code.alu("s_mov_b64", EXEC, &[if wakes_helpers { EXEC } else { SAVED }]);
        code.set(v(3), 7);
        code.alu("s_wqm_b64", EXEC, &[EXEC]);
        code.data_share("ds_swizzle_b32", 4, 3, [0, 0], BESIDE);
        code.alu("s_mov_b64", EXEC, &[SAVED]);
        code.buffer("buffer_store_dword", 4, OFFSET, 4, OFFEN);
        let mut bench = finish(code);
        bench.stages[0].0 = left_of_column_five().bytes();
        for backend in [vulkan(), Backend::Interpreter] {
            // Clipping may cut the triangle, but hardly through most rows.
            let found = bench.run(backend, None).unwrap().words;
            let right_rows = found.chunks(SIDE).filter(|row| row[..6] == [7, 7, 7, 7, at_edge, 0]).count();
            assert!(right_rows >= SIDE / 2, "{:?}", &found[..SIDE * SIDE]);
        }
    }
}

#[test]
fn the_pixels_of_a_quad_keep_their_order_in_a_buffer() {
    for is_in_branch in [false, true] {
        let mut code = start();
        code.alu("v_xor_b32", v(3), &[int(4), v(OFFSET)]);
        let mut body = Code::default();
        body.buffer("buffer_store_dword", OFFSET, OFFSET, 4, OFFEN | 1024);
        body.buffer("buffer_load_dword", 4, 3, 4, OFFEN | GLC | 1024);
        body.buffer("buffer_store_dword", 4, OFFSET, 4, OFFEN);
        if is_in_branch {
            code.alu("v_cmpx_gt_u32", VCC, &[int(14), v(0)]);
            code.control("s_cbranch_execz", body.words.len() as i32);
        }
        code.words.extend(body.words);
        let bench = finish(code);
        for backend in [vulkan(), Backend::Interpreter] {
            // These quads lie on neither diagonal.
            let found = bench.run(backend, None).unwrap().words;
            assert_eq!(found[4..8], [20, 16, 28, 24]);
        }
        let options = Options::new().with_language(Language::Glsl);
        let text = bench.compile(&options).unwrap().code;
        assert!(text.text().unwrap().contains("subgroupBarrier()"));
    }
}

/// Compiles code that has barycentrics in v0 and v1 and its x in v2, and then exports v0, for a target without them.
fn without_barycentrics(mut code: Code) -> Result<Output> {
    code.words.extend([0xf800_180f, 0]);
    code.control("s_endpgm", 0);
    let inputs = ["persp_center", "pos_x"];
    let env = json!({
        "stage": "fragment", "input_layout": inputs, "input_enable": inputs, "inputs": [{"param": 0}],
        "color_formats": ["32_abgr"], "user_data": vec![0; 12],
    });
    let target = Target::default().with_feature(Feature::Barycentrics, false);
    Bench::new(vec![(code.bytes(), Some(env))], 1).compile(&Options::new().with_target(target))
}

/// An `if` that overwrites v0 and is skipped where no lane takes it, and an `else`.
fn if_else(then: &Code, otherwise: &Code) -> Code {
    const TWO: u32 = 244;
    let mut code = Code::default();
    code.alu("s_mov_b64", SAVED, &[EXEC]);
    code.alu("v_cmpx_lt_f32", VCC, &[TWO, v(2)]);
    code.control("s_cbranch_execz", then.words.len() as i32);
    code.words.extend(&then.words);
    code.alu("s_andn2_b64", EXEC, &[SAVED, EXEC]);
    code.words.extend(&otherwise.words);
    code.alu("s_mov_b64", EXEC, &[SAVED]);
    code
}

#[test]
fn a_barycentric_that_no_pixel_reads_needs_no_feature_and_no_notice() {
    let [mut then, mut otherwise] = [Code::default(), Code::default()];
    then.alu("v_sqrt_f32", v(0), &[v(2)]);
    otherwise.set(v(0), 0);
    assert_eq!(without_barycentrics(if_else(&then, &otherwise)).unwrap().notices, [""; 0]);
}

#[test]
fn a_barycentric_still_serves_the_pixels_that_have_kept_it() {
    const INTERPOLATE: [u32; 2] = [0xc80c_0000, 0xc80d_0001]; // v_interp_p1_f32 v3, v0, attr0.x and its p2
    let mut then = Code::default();
    then.data_share("ds_swizzle_b32", 0, 2, [0, 0], BESIDE);
    let mut otherwise = Code { words: INTERPOLATE.to_vec() };
    otherwise.alu("v_mov_b32", v(0), &[v(3)]);
    let mut code = Code::default();
    code.alu("s_wqm_b64", EXEC, &[EXEC]);
    code.words.extend(if_else(&then, &otherwise).words);
    let notices = without_barycentrics(code).unwrap().notices;
    assert!(notices.iter().all(|notice| !notice.contains("barycentric")), "{notices:?}");
}
