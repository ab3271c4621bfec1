//! Special values, denormal modes and invariance.

use relume::direct3d::Pipeline;
use relume::{Compiler, Feature, Options, Target};
use relume_plan::{Plan, Resource, Stage, Work};
use relume_testkit::dxil::*;

use crate::device::*;

/// A shader that writes `compute(t0[0])` to `u0[0]`.
fn unary(compute: impl FnOnce(&mut Program, Value) -> Value) -> Vec<u8> {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let source = p.handle(SRV, 0, [11, 0]);
    let loaded = op!(p, RawBufferLoad, FLOATS; source, 0, NO_WORD, 1u8, 4);
    let input = p.field(loaded, 0);
    let result = compute(&mut p, input);
    p.write(0, result);
    p.compute(main, 1)
}

fn result_for(shader: Vec<u8>, input: f32) -> f32 {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    for (name, binding) in [("input", 8), ("results", 0)] {
        let block = add(&mut plan, name, &[input.to_bits()]);
        plan.bind(0, binding, Resource::StorageBuffer(block));
    }
    floats(run(&plan, &shifted(), &[(Stage::Compute, shader)]).block("results").unwrap())[0]
}

#[test]
fn precise_arithmetic_keeps_special_values() {
    assert!(result_for(unary(|p, x| p.binary(MUL, x, 0.0)), f32::INFINITY).is_nan());
    assert_eq!(result_for(unary(|p, x| p.binary(ADD, x, 0.0)), -0.0).to_bits(), 0);
}

#[test]
fn a_fraction_stays_below_one() {
    assert_eq!(result_for(unary(|p, x| op!(p, Frc, FLOAT; x)), -1e-10), 1f32.next_down());
}

#[test]
fn doubles_keep_denormals_where_the_device_can() {
    let shader = relume_testkit::dxbc::assemble(
        "cs_5_0; dcl_uav_raw u0; dcl_temps 1; dcl_thread_group 1 1 1; ld_raw r0.xy, l(0), u0;
         dmul r0.xy, r0.xyxy, r0.xyxy; store_raw u0.xy, l(0), r0; ret",
    );
    let modes = |target: Target| {
        let output = Compiler::new().compile(&shader, &Options::new().with_target(target)).unwrap();
        let text = relume::disassemble(output.code.bytes()).unwrap();
        ["DenormPreserve 64", "DenormFlushToZero 32", "SignedZeroInfNanPreserve 64"].map(|mode| text.contains(mode))
    };
    let able =
        Target::default().with_feature(Feature::PreserveDenormals, true).with_feature(Feature::FlushDenormals, true);
    assert_eq!(modes(Target::default()), [false, false, true]);
    assert_eq!(modes(able.clone()), [true, true, true]);
    assert_eq!(modes(able.with_feature(Feature::PreserveDenormals64, false)), [false, true, true]);
}

#[test]
fn an_invariant_position_makes_only_its_own_arithmetic_precise() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let input = op!(p, LoadInput, FLOAT; 0, 0, 0u8, NO_WORD);
    let position = op!(p, FMad, FLOAT; input, 3.0, 1.0);
    let other = op!(p, FMad, FLOAT; input, 5.0, 2.0);
    op!(p, StoreOutput, VOID; 0, 0, 0u8, position);
    op!(p, StoreOutput, VOID; 1, 0, 0u8, other);
    p.ret();
    let element = |name, semantic, register| node![0, name, 9, semantic, node![0], 2, 1, 4, register, 0, ()];
    let signatures = node![node![element("IN", 0, 0)], node![element("SV_Position", 3, 0), element("OUT", 0, 1)], ()];
    let shader = p.finish("vs", &[node![main, "main", signatures, (), ()]]);

    let options = shifted().with_pipeline(Pipeline::default().with_invariant_position(true));
    let text = relume::disassemble(&bytes(&compile(&shader, &options))).unwrap();
    assert_eq!(text.matches("NoContraction").count(), 1, "{text}");
}
