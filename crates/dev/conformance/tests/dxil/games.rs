//! What a Direct3D 12 layer needs for games on many devices: emulated derivatives, minimum precision, reconvergence
//! and workarounds.

use relume::direct3d::{self, Workarounds};
use relume::{Compiler, Feature, Options, Target};
use relume_testkit::dxil::*;

use crate::device::*;

fn listing(shader: &[u8], options: &Options) -> String {
    let code = Compiler::new().compile(shader, options).unwrap().code;
    relume_testkit::assert_valid(code.words().unwrap());
    relume_testkit::disassemble(code.bytes())
}

fn with_workarounds(json: &str) -> Options {
    let workarounds: Workarounds = relume_target::parse_json(json).unwrap();
    Options::new().with_direct3d(direct3d::Options::default().with_workarounds(workarounds))
}

#[test]
fn derivatives_of_a_thread_group_need_no_feature() {
    // In a group of 4 by 2, each thread writes ddx_fine(v) + 100 * ddy_coarse(v) for v = x * x * (y + 1).
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let [x, y] = [0, 1].map(|axis| op!(p, ThreadId, WORD; axis));
    let square = p.binary(MUL, x, x);
    let factor = p.binary(ADD, y, 1);
    let product = p.binary(MUL, square, factor);
    let value = p.float_of(product);
    let by_x = op!(p, DerivFineX, FLOAT; value);
    let by_y = op!(p, DerivCoarseY, FLOAT; value);
    let hundreds = p.binary(MUL, by_y, 100.0);
    let sum = p.binary(ADD, hundreds, by_x);
    let row = p.binary(MUL, y, 4);
    let index = p.binary(ADD, row, x);
    p.write(index, sum);
    p.ret();
    let shader = p.finish("cs", &[node![main, "main", (), (), node![4, node![4, 2, 1]]]]);

    let target = Target::default()
        .with_feature(Feature::QuadDerivativeGroups, false)
        .with_feature(Feature::LinearDerivativeGroups, false);
    let options = Options::new().with_target(target);
    assert!(!listing(&shader, &options).contains("DerivativeGroup"));
    assert_eq!(floats(&bytes(&results_of(shader, &options, 8))), [1.0, 1.0, 405.0, 405.0, 2.0, 2.0, 410.0, 410.0]);
}

#[test]
fn minimum_precision_may_be_halves_and_is_stored_as_floats() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    let odd = p.binary(ADD, thread, 2049);
    let number = p.cast(UITOFP, odd, HALF);
    p.write(0, number);
    let shader = p.compute(main, 1);
    for (is_native, expected) in [(false, 2049f32), (true, 2048.0)] {
        let options =
            Options::new().with_direct3d(direct3d::Options::default().with_native_minimum_precision(is_native));
        assert_eq!(listing(&shader, &options).contains("OpTypeFloat 16"), is_native);
        let result = f32::from_bits(results_of(shader.clone(), &options, 1)[0]);
        // A device may keep more precision than a half has.
        assert!([expected, 2049.0].contains(&result), "{result}");
    }
}

#[test]
fn a_quad_vote_uses_quad_control_and_reconvergence_where_the_target_has_them() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    let is_sixth = p.equals(thread, 5);
    let any = op!(p, QuadVote, BOOL; is_sixth, 0u8);
    let word = p.select(any, 1, 0);
    p.write(thread, word);
    let shader = p.compute(main, 8);
    assert_eq!(results_of(shader.clone(), &Options::new(), 8), [0, 0, 0, 0, 1, 1, 1, 1]);

    let target =
        Target::default().with_feature(Feature::QuadControl, true).with_feature(Feature::MaximalReconvergence, true);
    let text = listing(&shader, &Options::new().with_target(target));
    assert!(text.contains("QuadAnyKHR") && text.contains("MaximallyReconvergesKHR"), "{text}");
}

#[test]
fn workarounds_change_results() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    let zero = p.float_of(thread);
    let root = op!(p, Rsqrt, FLOAT; zero);
    let lanes = op!(p, WaveGetLaneCount, WORD;);
    p.write(0, root);
    p.write(1, lanes);
    let options = with_workarounds(r#"{"finite_rsqrt": true, "lane_count": 1, "precise": true}"#);
    assert_eq!(results_of(p.compute(main, 1), &options, 2), [f32::MAX.to_bits(), 1]);
}

#[test]
fn workarounds_add_and_widen_barriers() {
    let shader = relume_testkit::dxbc::assemble(
        "cs_5_0; dcl_uav_raw u0; dcl_temps 1; dcl_tgsm_raw g0 16; dcl_thread_group 2 1 1; store_raw g0.x, l(0), l(1);
         sync:3; ld_raw r0.x, l(0), g0; store_raw u0.x, l(0), r0; ret",
    );
    let count = |json: &str, what: &str| listing(&shader, &with_workarounds(json)).matches(what).count();
    assert_eq!(count("{}", "Coherent"), 0);
    assert_eq!(count(r#"{"barriers_fence_views": true}"#, "Coherent"), 1);
    assert_eq!(count(r#"{"barriers_fence_views_alike": true}"#, "Coherent"), 0);
    assert_eq!(count(r#"{"fence_shared_memory": true}"#, "OpMemoryBarrier"), 2);
}

#[test]
fn each_component_of_a_raw_access_wraps_at_32_bits() {
    let shader = relume_testkit::dxbc::assemble(
        "cs_5_0; dcl_uav_raw u0; dcl_temps 1; dcl_thread_group 1 1 1
         ld_raw r0.x, l(0), u0; iadd r0.x, r0.x, l(4294967292); mov r0.y, l(7); store_raw u0.xy, r0.x, r0; ret",
    );
    assert_eq!(results_of(shader, &Options::new(), 2), [7, 0]);
}
