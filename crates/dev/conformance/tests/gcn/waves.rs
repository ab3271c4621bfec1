//! Code whose lanes depend on each other gets the results of a real wave.

use relume::{Compiler, Input, Language, Options};
use relume_job::Backend;

use crate::assembler::buffer::OFFEN;
use crate::assembler::{Code, EXEC, M0, VCC, int, v};
use crate::bench::{Bench, SIDE, vulkan};

/// Two waves.
const LANES: usize = 128;

fn two_waves(name: &str) -> Bench {
    Bench::compute(name, LANES as u32)
}

#[test]
fn the_first_active_lane_is_read() {
    let bench = two_waves("first_lane");
    bench.expect([vec![0; 5], vec![bench.input[5]; 59], vec![bench.input[64]; 64]].concat());
}

#[test]
fn a_scalar_after_a_divergent_loop_is_that_of_the_slowest_lane() {
    let bench = two_waves("scalar_after_loop");
    let trips = |wave: &[u32]| [wave.iter().map(|word| word & 63).max().unwrap(); 64];
    bench.expect(bench.input[..LANES].chunks(64).flat_map(trips));
}

#[test]
fn one_lane_decides_for_its_whole_wave() {
    for name in ["scalar_after_skip", "mask_after_skip", "vote_by_vcc", "vote_by_exec", "vote_by_scc"] {
        println!("{name}");
        two_waves(name).expect([[2; 64], [1; 64]].concat());
    }
}

#[test]
fn the_lanes_of_a_wave_need_no_barrier() {
    for name in ["neighbour_after_write", "neighbour_before_write"] {
        let bench = two_waves(name);
        bench.expect((0..LANES).map(|lane| bench.input[lane ^ 63]));
    }
}

#[test]
fn many_accesses_in_ifs_share_few_barriers() {
    const STORES: u32 = 300;
    let bound = |store: u32| 64 - store % 64;
    let mut code = Code::default();
    code.alu("v_lshlrev_b32", v(1), &[int(2), v(0)]);
    for store in 0..STORES {
        code.set(v(2), store);
        code.alu("v_cmp_lt_u32", VCC, &[v(0), int(bound(store) as i32)]);
        code.alu("s_and_saveexec_b64", 10, &[VCC]);
        code.control("s_cbranch_execz", 2);
        code.buffer("buffer_store_dword", 2, 1, 4, OFFEN);
        code.alu("s_mov_b64", EXEC, &[10]);
    }
    let bench = Bench::of_code(code, 64);
    bench.expect((0..64).map(|lane| (0..STORES).rfind(|&store| lane < bound(store)).unwrap()));
    let prepared = bench.prepare(Backend::Interpreter, Some(64)).unwrap();
    let text = relume_testkit::disassemble(prepared.shaders[0].output.code.bytes());
    assert_eq!(text.matches("OpControlBarrier").count(), 2);
}

#[test]
fn lanes_that_keep_to_their_own_words_run_alone() {
    let bench = two_waves("own_slot");
    bench.expect((0..LANES).map(|lane| bench.input[lane].wrapping_add(lane as u32)));
    assert!(bench.takes_lanes_alone());
}

/// The pixels of the quad that holds a pixel, in the order of their lanes.
fn quad_of(pixel: usize) -> [usize; 4] {
    [0, 1, SIDE, SIDE + 1].map(|distance| (pixel & !(SIDE + 1)) + distance)
}

/// Clipping may cut the triangle along a diagonal, and the quads there in two.
fn expect_in_whole_quads(bench: &Bench, expected: impl Fn(usize) -> u32) {
    let is_whole = |pixel: &usize| ![pixel % SIDE / 2, (SIDE - 1 - pixel % SIDE) / 2].contains(&(pixel / SIDE / 2));
    for backend in [vulkan(), Backend::Interpreter] {
        let found = bench.run(backend, None).unwrap().words;
        (0..SIDE * SIDE).filter(is_whole).for_each(|pixel| assert_eq!(found[pixel], expected(pixel), "pixel {pixel}"));
    }
}

#[test]
fn the_mask_of_a_pixel_has_the_bits_of_its_quad() {
    let bench = Bench::draw("triangle", "quad_ballot");
    let signs = |pixel| (0..).zip(quad_of(pixel)).map(|(lane, pixel)| bench.input[pixel] >> 31 << lane).sum();
    expect_in_whole_quads(&bench, signs);
}

#[test]
fn a_reduction_over_a_wave_of_pixels_covers_one_quad() {
    let bench = Bench::draw("triangle", "sum_of_pixels");
    let sum = |pixel| quad_of(pixel).into_iter().map(|pixel| bench.input[pixel]).fold(0, u32::wrapping_add);
    expect_in_whole_quads(&bench, sum);
}

#[test]
fn a_wave_of_vertices_has_one_active_lane_of_64() {
    let bench = Bench::draw("sum_of_vertices", "no_color");
    bench.expect(bench.input[..3].iter().flat_map(|&word| [word, 1, 63, 0]));
}

#[test]
fn what_an_absent_lane_loads_is_refused() {
    let error = Bench::draw("triangle", "absent_lane_loads").prepare(Backend::Interpreter, None).unwrap_err();
    assert!(format!("{error:#}").contains("a lane that only a full wave has"), "{error:#}");
}

#[test]
fn the_loops_and_ifs_of_the_source_come_back() {
    // What is left are the conditions of the source, and the flags that leave nested constructs.
    let most_booleans = [
        ("binary-search/gcn-aco/compute", 1),
        ("binary-search/gcn-llvm/compute", 1),
        ("draw-light-loop/gcn-aco/fragment", 5),
        ("draw-light-loop/gcn-llvm/fragment", 4),
    ];
    for (name, most) in most_booleans {
        let path = relume_testkit::fixtures().join("cases").join(name);
        let code = std::fs::read(path.with_extension("bin")).unwrap();
        let env = relume::gcn::Env::parse(&std::fs::read_to_string(path.with_extension("env.json")).unwrap()).unwrap();
        let options = Options::new().with_language(Language::Glsl);
        let output = Compiler::new().compile(Input::gcn(&code, env.state(), &env), &options).unwrap();
        let text = str::from_utf8(output.code.bytes()).unwrap();
        assert!(text.contains("break;") && text.contains("if (") && !text.contains("subgroup"), "{text}");
        assert!(text.matches("bool ").count() <= most, "{text}");
    }
}

#[test]
fn the_pixels_of_a_quad_share_their_data_share() {
    const EXPORT_NOTHING: [u32; 2] = [0xf800_1890, 0];
    let mut code = Code::default();
    code.set(M0, u32::MAX);
    code.alu("v_cvt_u32_f32", v(0), &[v(0)]);
    code.alu("v_cvt_u32_f32", v(1), &[v(1)]);
    code.alu("v_mad_u32_u24", v(0), &[v(1), int(SIDE as i32), v(0)]);
    code.alu("v_mbcnt_lo_u32_b32", v(1), &[int(-1), int(0)]);
    code.alu("v_lshlrev_b32", v(1), &[int(2), v(1)]);
    code.data_share("ds_write_b32", 0, 1, [0, 0], 0);
    code.alu("v_xor_b32", v(1), &[int(12), v(1)]);
    code.data_share("ds_read_b32", 2, 1, [0, 0], 0);
    code.alu("v_lshlrev_b32", v(0), &[int(2), v(0)]);
    code.buffer("buffer_store_dword", 2, 0, 4, OFFEN);
    code.words.extend(EXPORT_NOTHING);
    code.control("s_endpgm", 0);

    let mut bench = Bench::draw("triangle", "no_color");
    bench.stages[1].0 = code.bytes();
    bench.stages[1].1.as_mut().unwrap()["lds_bytes"] = 256.into();
    expect_in_whole_quads(&bench, |pixel| (pixel ^ (SIDE + 1)) as u32);
}
