//! The rings of a geometry shader in orders and layouts that RADV does not make.

use relume::{CacheKey, ErrorKind, Input, Options};
use relume_plan::Work;
use serde_json::json;

use crate::scene::{CLEAR, RING_ADDRESS, Scene, buffer, place, program, vertex, vulkan, words_of};

const OUTPUT_RING: u64 = RING_ADDRESS + (1 << 20);
/// What stream 0 takes of a wave's part of the ring.
const STREAM_BYTES: u64 = 64 * 3 * 8 * 4;

fn rings(stream_bytes: u64) -> Vec<u32> {
    [RING_ADDRESS, OUTPUT_RING, OUTPUT_RING + stream_bytes].map(|address| buffer(address, 1 << 20)).concat()
}

pub fn scene(geometry: &'static str, copy: &str) -> Scene {
    let env = json!({
        "max_vertices": 3, "es_item_dwords": 8, "gs_vertex_dwords": [8, 0, 0, 0], "gs_item_dwords": 24,
        "user_data": rings(STREAM_BYTES), "copy": {"param_exports": 1, "user_data": buffer(OUTPUT_RING, 1 << 20)},
    });
    Scene::new("shade")
        .with_stage("vertex", "export", json!({"hardware_stage": "es"}))
        .with_stage("geometry", geometry, env)
        .with("stages", json!({"geometry": {"file": "geometry", "copy": "copy"}}))
        .with_file("copy", program(copy))
}

#[test]
fn stores_and_emits_come_in_any_order() {
    scene("stores_first", "copy").assert_draws(place);
    scene("emits_first", "copy").assert_draws(place);
}

#[test]
fn the_copy_shader_moves_and_computes() {
    scene("stores_first", "copy_that_computes").assert_draws(|x, y| [y, x, 0.5, x + y]);
}

#[test]
fn the_copy_shader_knows_the_ring_better_than_the_register() {
    scene("stores_first", "copy").with("geometry", json!({"max_vertices": 4})).assert_draws(place);
}

#[test]
fn the_state_of_the_last_vertex_stage_applies() {
    let state = json!({"clip_planes": 1, "draw_data": {"clip_planes": [[1.0, 0.0, 0.0, 0.0]]}});
    let scene = scene("stores_first", "copy").with("geometry", state);
    scene.assert_draws(|x, y| if x > 0.5 { place(x, y) } else { CLEAR });
}

fn two_streams() -> Scene {
    let state = json!({
        "input_primitive": "points", "output_primitive": "points", "gs_vertex_dwords": [8, 2, 0, 0],
        "gs_item_dwords": 30,
    });
    scene("two_streams", "copy")
        .with("geometry", state)
        .with("draw", json!({"topology": "points"}))
        .with_vertices([vertex(0.0625, 0.0625), vertex(0.5625, 0.5625)])
}

#[test]
fn only_the_first_stream_is_drawn() {
    two_streams().assert_draws(|x, y| if x == y && x % 0.5 == 0.0625 { place(x, y) } else { CLEAR });
}

#[test]
fn another_stream_is_captured() {
    let [direct, from_glsl, _] = two_streams().with("geometry", json!({"captured_streams": 2})).on_all_backends();
    for (mut prepared, _) in [direct, from_glsl] {
        let captures = ["unused", "captured"].map(|name| prepared.plan.add_block(name, vec![0xff; 36]));
        let Work::Draw(draw) = &mut prepared.plan.work else { panic!("it is no draw") };
        draw.captures = captures.to_vec();
        let [one, two] = [1f32, 2.0].map(f32::to_bits);
        let outcome = prepared.run(vulkan()).unwrap();
        assert_eq!(words_of(outcome.block("captured").unwrap()), [0, one, 0, two, 1, one, 1, two, u32::MAX]);
    }
}

#[test]
fn the_cache_knows_the_copy_shader_and_where_streams_start() {
    let key = |copy| {
        let (code, env) = scene("stores_first", copy).stage("geometry").unwrap();
        CacheKey::new(Input::gcn(&code, env.state(), &env), &Options::new())
    };
    assert_ne!(key("copy"), key("copy_that_computes"));

    let moved = |scene: Scene| scene.with("geometry", json!({"user_data": rings(0)})).stage("geometry").unwrap().1;
    for (scene, stays_valid) in [(two_streams(), false), (scene("stores_first", "copy"), true)] {
        let output = scene.compile("geometry", &Options::new()).unwrap();
        assert_eq!(output.is_valid_for(&moved(scene)), stays_valid);
    }
}

#[test]
fn a_missing_copy_shader_is_named() {
    let scene = scene("stores_first", "copy").with_file("copy", Vec::new());
    scene.assert_refused("geometry", ErrorKind::Guest, "needs its copy shader");
}

#[test]
fn an_access_that_cannot_be_resolved_is_named() {
    let with_export = |name| scene("stores_first", "copy").with_stage("vertex", name, json!({}));
    let refusals = [
        (with_export("export_bytes"), "vertex", "buffer_store_byte: the access to"),
        (with_export("export_anywhere"), "vertex", "not known to be aligned"),
        (with_export("export").with("vertex", json!({"es_item_dwords": 4})), "vertex", "no input or output at byte 16"),
        (scene("reads_its_output", "copy"), "geometry", "the shader reads it"),
        (scene("stores_first", "copy_of_user_data"), "geometry", "the copy shader"),
        (two_streams().with("geometry", json!({"user_data": rings(256)})), "geometry", "starts at no stream"),
        (
            scene("stores_first", "copy").with("geometry", json!({"input_primitive": "lines"})),
            "geometry",
            "cannot be resolved",
        ),
    ];
    for (scene, stage, cause) in refusals {
        scene.assert_refused(stage, ErrorKind::Unsupported, cause);
    }
}

#[test]
fn a_job_names_a_stage_in_the_wrong_slot() {
    let job = scene("stores_first", "copy").with_stage("vertex", "plain", json!({"hardware_stage": "vs"})).load();
    let error = job.unwrap().run(vulkan(), None).unwrap_err();
    assert!(format!("{error:#}").contains("its hardware_stage is Vs, and the job needs Es"), "{error:#}");
}
