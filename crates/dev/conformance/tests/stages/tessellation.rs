//! Tessellation on chip, where the outputs of the hull shader lie over its inputs.

use relume::{Compiler, ErrorKind, Input, Options};
use serde_json::json;

use crate::scene::{RING_ADDRESS, Scene, buffer, vulkan};

const CONSTANTS_ADDRESS: u64 = 0x2_4000_0000;
/// Control points of 32 bytes in groups of 8 patches, with the outputs at 0.
const LAYOUT: [u32; 9] = [32, 32, 8, 0, 0, 0, 96, 0, 0];
const STAGES: [&str; 2] = ["tess_control", "tess_eval"];

fn with_both(scene: Scene, keys: serde_json::Value) -> Scene {
    STAGES.into_iter().fold(scene, |scene, stage| scene.with(stage, keys.clone()))
}

fn with_layout(scene: Scene, words: [u32; 9]) -> Scene {
    with_both(scene, json!({"memory": [{"address": CONSTANTS_ADDRESS, "words": words}]}))
}

fn scene(hull: &'static str, domain: &'static str, factor: f32) -> Scene {
    let user_data = [&buffer(CONSTANTS_ADDRESS, 36)[..], &buffer(RING_ADDRESS, 1 << 16), &[factor.to_bits()]].concat();
    let threads = if hull == "passing_hull" { 1 } else { 3 };
    let state = json!({
        "patches_per_group": 8, "input_control_points": 3, "output_control_points": threads, "lds_bytes": 1024,
        "user_data": user_data,
    });
    let scene = Scene::new("shade")
        .with("draw", json!({"topology": "patches", "control_points": 3}))
        .with_stage("vertex", "local", json!({"hardware_stage": "ls", "input_vgprs": 2, "lds_bytes": 1024}))
        .with_stage("tess_control", hull, json!({}))
        .with_stage("tess_eval", domain, json!({"param_exports": 1}));
    with_layout(with_both(scene, state), LAYOUT)
}

/// Undivided, the square of u is interpolated as u is.
fn undivided(x: f32, y: f32) -> [f32; 4] {
    [x, y, 0.0, 1.0 - (x + y) / 2.0]
}

#[test]
fn a_hull_shader_of_one_thread_passes_its_points_on() {
    scene("passing_hull", "domain", 1.0).assert_draws(undivided);
    scene("passing_hull", "domain", 16.0).assert_draws(|x, y| [x, y, 0.0, undivided(x, y)[3].powi(2)]);
}

#[test]
fn a_hull_shader_changes_its_points_in_place() {
    scene("hull_in_place", "domain", 1.0).assert_draws(|x, y| [2.0 * x, y, 0.0, undivided(x, y)[3]]);
}

#[test]
fn a_factor_is_rounded_up_to_a_power_of_two() {
    let picture = |spacing: &str, factor| {
        with_both(scene("passing_hull", "domain", factor), json!({"spacing": spacing})).picture(vulkan())
    };
    assert_eq!(picture("power_of_two", 2.5), picture("integer", 4.0));
    assert_eq!(picture("power_of_two", 2.0), picture("integer", 2.0));
    assert_ne!(picture("power_of_two", 2.5), picture("integer", 2.5));
}

#[test]
fn the_state_gives_the_layout_that_a_shader_does_not_load() {
    let scene = scene("passing_hull", "domain_of_fixed_layout", 1.0);
    scene.assert_refused("tess_eval", ErrorKind::Unsupported, "patch_layout");
    scene.with("tess_eval", json!({"patch_layout": LAYOUT})).assert_draws(undivided);
}

#[test]
fn the_strides_are_assumptions_and_the_factors_are_not() {
    let base = scene("hull_in_place", "domain", 1.0);
    let wider = with_layout(base.clone(), [48, 48, 8, 0, 0, 0, 144, 0, 0]);
    for stage in STAGES {
        let output = base.compile(stage, &Options::new()).unwrap();
        assert!(output.is_valid_for(&scene("hull_in_place", "domain", 5.0).stage(stage).unwrap().1));
        assert!(!output.is_valid_for(&wider.stage(stage).unwrap().1));
    }
}

#[test]
fn a_variant_has_the_strides_of_its_own_guest() {
    let base = scene("hull_in_place", "domain", 1.0);
    let wider = with_layout(base.clone(), [48, 48, 8, 0, 0, 0, 144, 0, 0]);
    let options = Options::new();
    let mut compiler = Compiler::new();
    for stage in STAGES {
        let (code, env) = base.stage(stage).unwrap();
        let program = compiler.read(Input::gcn(&code, env.state(), &env), &options).unwrap();
        for scene in [&base, &wider, &base] {
            let variant = compiler.compile_program_for(&program, &scene.stage(stage).unwrap().1, &options).unwrap();
            assert_eq!(variant.code.bytes(), scene.compile(stage, &options).unwrap().code.bytes());
        }
    }
}

#[test]
fn constants_and_registers_that_contradict_each_other_are_named() {
    let base = || scene("hull_in_place", "domain", 1.0);
    let contradictions = [
        (with_layout(base(), [32, 32, 8, 768, 0, 0, 128, 0, 0]), "contradict output_control_points"),
        (with_layout(base(), [32, 48, 8, 0, 0, 0, 144, 0, 0]), "which have another shape"),
        (with_layout(base(), [30, 30, 8, 0, 0, 0, 90, 0, 0]), "whole words"),
        (with_both(base(), json!({"domain": "isolines"})), "tess_output"),
    ];
    for (scene, cause) in contradictions {
        STAGES.into_iter().for_each(|stage| scene.assert_refused(stage, ErrorKind::Guest, cause));
    }
}
