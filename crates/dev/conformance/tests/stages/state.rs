//! A picture for each piece of GCN's state that becomes code.

use relume::{ErrorKind, Feature, Options, Target};
use relume_conformance::cases;
use relume_job::Backend;
use relume_plan::{Format, Numeric, Work};
use serde_json::json;

use crate::scene::{
    CLEAR, Color, SIDE, Scene, TEXTURE_ADDRESS, VERTICES_ADDRESS, assert_picture, buffer, place, vertex, vulkan,
};

#[test]
fn dual_source_blending() {
    Scene::new("two_colors")
        .map_vertices(|vertex| vertex[2] = [2.0, 3.0, 4.0, 0.5])
        .with("fragment", json!({"dual_source_blending": true, "color_formats": ["32_abgr", "32_abgr"]}))
        .with("draw", json!({"dual_source": true}))
        .assert_draws(|x, y| [2.0 * x, 3.0 * y, 0.0, 0.5]);
}

/// Samples two grey texels side by side, whose alpha is as their colour.
fn two_greys(is_forced: bool, is_linear: bool) -> Scene {
    const RGBA8_UNORM: u32 = 10 << 20;
    const CLAMPED: u32 = 0o222;
    let image = [(TEXTURE_ADDRESS >> 8) as u32, RGBA8_UNORM, 1, 0o7654 | 9 << 28, 0, 0, 0, 0];
    let sampler = [CLAMPED | u32::from(is_forced) << 20, 0, if is_linear { 0b0101 << 20 } else { 0 }, 0];
    let mut scene = Scene::new("sample")
        .with("fragment", json!({"user_data": ([&image[..], &sampler].concat())}))
        .with_file("greys", [[51; 4], [204; 4]].concat());
    scene.job["textures"] =
        json!([{"name": "greys", "file": "greys", "width": 2, "height": 1, "address": TEXTURE_ADDRESS}]);
    scene
}

#[test]
fn forced_degamma_converts_each_texel_before_the_filter() {
    const STORED: [f32; 2] = [0.2, 0.8];
    const LINEAR: [f32; 2] = [0.0331, 0.6038];
    for (is_forced, is_linear) in [(false, true), (true, false), (true, true)] {
        two_greys(is_forced, is_linear).assert_draws(|x, _| {
            let weight = if is_linear { (2.0 * x - 0.5).clamp(0.0, 1.0) } else { x.round() };
            let mix = |[left, right]: [f32; 2]| left + weight * (right - left);
            let grey = mix(if is_forced { LINEAR } else { STORED });
            [grey, grey, grey, mix(STORED)]
        });
    }
}

#[test]
fn forced_degamma_is_an_assumption() {
    for is_forced in [false, true] {
        let output = two_greys(is_forced, false).compile("fragment", &Options::new()).unwrap();
        let is_valid = |is_forced| output.is_valid_for(&two_greys(is_forced, false).stage("fragment").unwrap().1);
        assert!(is_valid(is_forced) && !is_valid(!is_forced));
    }
}

#[test]
fn clip_planes_join_the_distances_of_the_shader() {
    let planes = [[0.0, 0.0, 0.0, -1.0], [0.0, 0.0, 0.0, -1.0], [1.0, 0.0, 0.0, 0.5], [0.0, -1.0, 0.0, 0.0]];
    let state = json!({"clip_planes": 0b1110, "clip_distance_mask": 0b10, "draw_data": {"clip_planes": planes}});
    Scene::new("shade")
        .map_vertices(|vertex| vertex[3][1] = 0.75 - vertex[1][0])
        .with("vertex", state)
        .assert_draws(|x, y| if (0.25..0.75).contains(&x) && y < 0.5 { place(x, y) } else { CLEAR });
}

#[test]
fn positions_in_pixels() {
    let data = relume::gcn::DrawData::default().with_viewport([0.0; 2], [SIDE as f32; 2]);
    Scene::new("shade")
        .map_vertices(|[position, place, ..]| *position = [place[0] * SIDE as f32, place[1] * SIDE as f32, 0.5, 1.0])
        .with("vertex", json!({"positions_in_pixels": true, "draw_data": data}))
        .assert_draws(place);
}

#[test]
fn depth_from_minus_one() {
    Scene::new("depth")
        .map_vertices(|[position, ..]| position[2] = position[0])
        .with("vertex", json!({"depth_from_minus_one": true}))
        .assert_draws(|x, y| [x, y, x, 1.0]);
}

#[test]
fn the_alpha_test() {
    for (comparison, keeps_left, keeps_right) in
        [("less", true, false), ("greater", false, true), ("never", false, false)]
    {
        Scene::new("shade")
            .map_vertices(|[_, color, ..]| color[3] = color[0])
            .with("fragment", json!({"alpha_test": comparison, "draw_data": {"alpha_reference": 0.5}}))
            .assert_draws(|x, y| if [keeps_left, keeps_right][x.round() as usize] { [x, y, 0.0, x] } else { CLEAR });
    }
}

#[test]
fn a_swizzle_and_srgb() {
    let encode = |linear: f32| 1.055 * linear.powf(1.0 / 2.4) - 0.055;
    let converted = |conversion| {
        Scene::new("shade")
            .map_vertices(|[_, color, ..]| color[3] = 0.25)
            .with("fragment", json!({"color_conversions": [conversion]}))
    };
    converted(json!({"swizzle": [3, 2, 1, 0]})).assert_draws(|x, y| [0.25, 0.0, y, x]);
    converted(json!({"swizzle": [3, 0, 1, 2], "number_format": "srgb"}))
        .assert_draws(|x, y| [0.25, encode(x), encode(y), 0.0]);
}

#[test]
fn number_formats_go_to_a_target_of_integers() {
    let formats = [
        ("unorm", Numeric::Uint, [8, 0, 31, 255]),
        ("snorm", Numeric::Sint, [4, -23, 15, 127]),
        ("snorm_no_zero", Numeric::Sint, [3, -24, 15, 127]),
        ("uscaled", Numeric::Uint, [0, 0, 2, 255]),
        ("sscaled", Numeric::Sint, [0, 0, 2, 127]),
    ];
    for (name, numeric, expected) in formats {
        let scene = Scene::new("shade")
            .map_vertices(|[_, color, ..]| *color = [0.25, -0.75, 2.5, 1000.0])
            .with("fragment", json!({"color_conversions": [{"number_format": name, "bits": [5, 6, 5, 8]}]}));
        for (mut prepared, backend) in scene.on_all_backends() {
            let Work::Draw(draw) = &mut prepared.plan.work else { panic!("it is no draw") };
            draw.colors[0].format = Format { numeric, ..Format::RGBA32_FLOAT };
            let picture: Vec<[i32; 4]> = bytemuck::pod_collect_to_vec(&prepared.run(backend).unwrap().colors[0]);
            assert_eq!(picture, [expected; SIDE * SIDE], "{name}");
        }
    }
}

/// Lavapipe has no barycentrics.
#[test]
fn an_input_that_is_passed_through_has_the_values_at_its_vertices() {
    let scene = |passthrough: bool| {
        Scene::new("vertices")
            .map_vertices(|[_, color, ..]| color[0] += 3.0 + 2.0 * color[1])
            .with("fragment", json!({"inputs": [{"param": 0, "flat": passthrough, "passthrough": passthrough}]}))
    };
    assert_picture(&scene(true).picture(Backend::Interpreter), |_, _| [3.0, 5.0, 7.0, 1.0]);
    assert_picture(&scene(false).picture(Backend::Interpreter), |_, _| [3.0, 2.0, 4.0, 1.0]);
    relume_testkit::assert_valid(scene(true).compile("fragment", &Options::new()).unwrap().code.words().unwrap());
}

#[test]
fn doubles_become_singles_only_when_asked() {
    let exact = Scene::new("doubles").map_vertices(|[_, color, ..]| color[1] += 0.01);
    let approximate = exact.clone().with("fragment", json!({"doubles_as_singles": true}));
    for scene in [&exact, &approximate] {
        scene.assert_draws(|x, y| [x, y + 0.01, (x * (y + 0.01) + 1.0) / (x + 2.0), f32::from(x <= y)]);
    }
    let options = Options::new().with_target(Target::default().with_feature(Feature::Float64, false));
    assert!(exact.compile("fragment", &options).is_err());
    assert!(approximate.compile("fragment", &options).is_ok());
}

#[test]
fn an_lds_that_the_host_has_no_room_for() {
    let pixels =
        (0..2 * SIDE * SIDE).map(|index| [index % SIDE, index / SIDE].map(|at| (at as f32 + 0.5) / SIDE as f32));
    let pixels: Vec<Color> = pixels.map(|[x, y]| place(x, y)).collect();
    let env = json!({
        "workgroup_size": [64, 1, 1], "workgroup_id_enable": [true, false, false], "lds_bytes": 65536,
        "lds_in_buffer": true, "user_data": buffer(VERTICES_ADDRESS, 2048),
    });
    let mut scene = Scene::empty(pixels.as_chunks().0.to_vec()).with_stage("compute", "mirror", env);
    scene.job["dispatch"] = json!([2, 1, 1]);
    for (prepared, backend) in scene.on_all_backends() {
        let picture = bytemuck::pod_collect_to_vec(prepared.run(backend).unwrap().block("vertices").unwrap());
        assert_picture(&picture, |x, y| [1.0 - x, y.ceil() - y.fract(), 64.0, 1.0]);
    }
}

#[test]
fn the_cases_give_the_same_with_their_lds_in_a_buffer() {
    let count = cases::assert_right_where_run(relume::Format::Gcn, |job| {
        let mut job = job.clone();
        let Some(relume::Env::Gcn(env)) = &mut job.stages[0].env else { panic!("it has no env") };
        if env.state().lds_bytes == 0 {
            return Ok(None);
        }
        env.state_mut().lds_in_buffer = true;
        job.run(vulkan(), None).map(Some)
    });
    assert!(count > 0);
}

#[test]
fn the_layer_does_not_shade_each_sample() {
    let triangle = |layer: u32| {
        [vertex(0.0, 0.0), vertex(2.0, 0.0), vertex(0.0, 2.0)]
            .map(|[position, place, ..]| [position, place, CLEAR, [0.0, 0.0, f32::from_bits(layer), 0.0]])
    };
    let scene = Scene::new("layer")
        .with_vertices([triangle(2), triangle(0)].concat())
        .with("vertex", json!({"misc_exports": ["layer"]}))
        .with("fragment", json!({"samples": 4}))
        .with("draw", json!({"layers": 3, "samples": 4}));
    scene.assert_draws(|x, y| if y.floor() == 1.0 { CLEAR } else { [x, y.fract(), y.floor(), 1.0] });
    let output = scene.compile("fragment", &Options::new()).unwrap();
    assert!(!relume_testkit::disassemble(output.code.bytes()).contains("SampleRateShading"));
}

#[test]
fn state_that_contradicts_itself_is_named() {
    let contradictions = [
        ("vertex", json!({"hardware_stage": "hs"}), "hardware_stage"),
        ("vertex", json!({"clip_planes": 0xff, "cull_distance_mask": 1}), "clip_planes"),
        ("vertex", json!({"companion": "tess_eval"}), "it needs a list_primitive"),
        ("vertex", json!({"list_primitive": "rects", "hardware_stage": "es"}), "list_primitive"),
        ("vertex", json!({"list_primitive": "rects", "provoking_vertex": 3}), "provoking_vertex"),
        ("vertex", json!({"copy": {}}), "only a geometry shader"),
        ("fragment", json!({"inputs": [{"passthrough": true}]}), "only a param can be passed through"),
        ("fragment", json!({"alpha_test": "less", "color_types": ["uint"]}), "alpha_test"),
        ("fragment", json!({"color_conversions": [{"swizzle": [0, 1, 2, 4]}]}), "swizzle"),
    ];
    for (stage, keys, cause) in contradictions {
        Scene::new("shade").with(stage, keys).assert_refused(stage, ErrorKind::Guest, cause);
    }
}
