//! What a Direct3D 12 layer needs for games on many devices: emulated derivatives, minimum precision, reconvergence
//! and workarounds.

use relume::direct3d::{self, Workarounds};
use relume::{Compiler, Feature, Options, Target};
use relume_plan::{Format, Plan, Resource, Stage, Work};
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

#[test]
fn a_device_without_formatless_loads_reads_r32_and_writes_any_format() {
    let shader = relume_testkit::dxbc::assemble(
        "cs_5_0; dcl_uav_typed:1 u0, 0x5555; dcl_uav_typed:1 u1, 0x5555; dcl_temps 1; dcl_thread_group 1 1 1
        ld_uav_typed r0.x, l(1), u0; mul r0, r0.xxxx, l(1.0,2.0,3.0,4.0); store_uav_typed u1, l(0), r0; ret",
    );
    let options = shifted().with_r32_typed_loads(true);
    let text = listing(&shader, &Options::new().with_direct3d(options.clone()));
    assert!(text.contains("R32f") && !text.contains("StorageImageReadWithoutFormat"), "{text}");

    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let source = add(&mut plan, "source", &[7f32, 5.0].map(f32::to_bits));
    let results = add(&mut plan, "results", &[0; 4]);
    plan.bind(0, 0, Resource::StorageTexelBuffer(source, Format::R32_FLOAT));
    plan.bind(0, 1, Resource::StorageTexelBuffer(results, Format::RGBA32_FLOAT));
    let outcome = run(&plan, &options, &[(Stage::Compute, shader)]);
    assert_eq!(floats(outcome.block("results").unwrap()), [5.0, 10.0, 15.0, 20.0]);
}

#[test]
fn a_load_of_four_components_is_not_taken_for_r32() {
    const TYPED_UAV_OF_FOUR_FLOATS: [u32; 2] = [0x100a, 0x409];
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let source = p.handle(UAV, 1, TYPED_UAV_OF_FOUR_FLOATS);
    let texel = op!(p, BufferLoad, FLOATS; source, 0, NO_WORD);
    let green = p.field(texel, 1);
    p.write(0, green);
    let error = try_compile(&p.compute(main, 1), &shifted().with_r32_typed_loads(true)).unwrap_err();
    assert!(error.cause().contains("more formats than R32"), "{error}");
}

#[test]
fn a_choice_between_texels_needs_no_residency() {
    const TYPED_BUFFER_OF_WORDS: [u32; 2] = [10, 0x105];
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let source = p.handle(SRV, 0, TYPED_BUFFER_OF_WORDS);
    let [first, second] = [0, 1].map(|index| op!(p, BufferLoad, WORDS; source, index, NO_WORD));
    let thread = op!(p, ThreadId, WORD; 0);
    let is_first = p.equals(thread, 0);
    let chosen = p.select(is_first, second, first);
    let word = p.field(chosen, 0);
    p.write(thread, word);
    let shader = p.compute(main, 2);
    let target = Target::default().with_feature(Feature::SparseResidency, false);
    assert!(!listing(&shader, &Options::new().with_target(target)).contains("Sparse"));

    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let source = add(&mut plan, "source", &[7, 5]);
    let results = add(&mut plan, "results", &[0; 2]);
    plan.bind(0, 8, Resource::UniformTexelBuffer(source, Format::R32_UINT));
    plan.bind(0, 0, Resource::StorageBuffer(results));
    assert_eq!(words(run(&plan, &shifted(), &[(Stage::Compute, shader)]).block("results").unwrap()), [5, 7]);
}
