//! Jobs of the other formats have these stages too, each with resources of its own.

use std::fs;
use std::path::Path;

use relume_job::{Backend, Job};
use relume_testkit::{compile_glsl, dxbc, fixtures};
use serde_json::{Value, json};

use crate::scene::{Color, SIDE, assert_picture, vulkan};

fn picture(folder: &Path, job: &Value, backend: Backend) -> Vec<Color> {
    fs::write(folder.join("job.json"), job.to_string()).unwrap();
    let outcome = Job::load(&folder.join("job.json")).unwrap().run(backend, None).unwrap();
    bytemuck::pod_collect_to_vec(&outcome.colors[0])
}

#[test]
fn direct3d_with_all_five_stages() {
    const PATCH: &str = "
        .patch SV_TessFactor 0 13 f32 0.x; .patch SV_TessFactor 1 13 f32 1.x; .patch SV_TessFactor 2 13 f32 2.x
        .patch SV_InsideTessFactor 0 14 f32 3.x";
    const PLACE: &str = "PLACE 0 0 f32 0.xyzw";
    const POSITION: &str = "SV_Position 0 1 f32 0.xyzw";
    const COLOR: &str = "COLOR 0 0 f32 1.xyzw";
    let vertex = format!(
        "vs_5_0
        .in SV_VertexID 0 6 u32 0.x; .out {PLACE}; .icb 0.0 0.0 0.0 1.0  2.0 0.0 0.0 1.0  0.0 2.0 0.0 1.0
        dcl_input_sgv v0.x, 6; dcl_output o0; dcl_temps 1; mov r0.x, v0.x; mov o0, icb[r0.x+0]; ret"
    );
    let hull = format!(
        "hs_5_0
        .in {PLACE}; .out {PLACE}; {PATCH}
        hs_decls; dcl_input_control_point_count:3; dcl_output_control_point_count:3; dcl_tessellator_domain:2
        dcl_tessellator_partitioning:1; dcl_tessellator_output_primitive:3; dcl_constantbuffer cb0[1]
        hs_fork_phase
          dcl_output_siv o0.x, 17; dcl_output_siv o1.x, 18; dcl_output_siv o2.x, 19; dcl_output_siv o3.x, 20
          mov o0.x, cb0[0].x; mov o1.x, cb0[0].x; mov o2.x, cb0[0].x; mov o3.x, cb0[0].x; ret"
    );
    let domain = format!(
        "ds_5_0
        .in {PLACE}; .out {PLACE}; {PATCH}
        dcl_input_control_point_count:3; dcl_tessellator_domain:2; dcl_input vDomain.xyz; dcl_input vicp[3][0]
        dcl_output o0; dcl_temps 1
        mul r0, vicp[0][0], vDomain.xxxx; mad r0, vicp[1][0], vDomain.yyyy, r0; mad r0, vicp[2][0], vDomain.zzzz, r0
        mul r0.z, r0.x, r0.y; mov o0, r0; ret"
    );
    let emit = |vertex| {
        format!(
            "mad o0, v[{vertex}][0], l(2.0,2.0,0,1.0), l(-1.0,-1.0,0,0); mul o1, v[{vertex}][0], cb1[0].yyyy; emit;"
        )
    };
    let geometry = format!(
        "gs_5_0
        .in {PLACE}; .out {POSITION}; .out {COLOR}
        dcl_constantbuffer cb1[1]; dcl_input v[3][0]; dcl_inputprimitive:3; dcl_outputtopology:5
        dcl_output_siv o0, 1; dcl_output o1; dcl_maxout 3; {} ret",
        [0, 1, 2].map(emit).concat()
    );
    let pixel = format!(
        "ps_5_0
        .in {POSITION}; .in {COLOR}; .out SV_Target 0 0 f32 0.xyzw; dcl_input_ps:2 v1; dcl_output o0; mov o0, v1; ret"
    );

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("numbers"), bytemuck::cast_slice(&[24f32, 0.5, 0.0, 0.0])).unwrap();
    let mut job = json!({
        "format": "dxbc",
        "draw": {"vertices": 3, "width": SIDE, "height": SIDE, "topology": "patches", "control_points": 3},
        "buffers": (["b0", "b1"].map(|register| json!({"name": register, "file": "numbers", "register": register}))),
    });
    let names = ["vertex", "tess_control", "tess_eval", "geometry", "fragment"];
    for (name, text) in names.into_iter().zip([vertex, hull, domain, geometry, pixel]) {
        fs::write(folder.path().join(name), dxbc::assemble(&text)).unwrap();
        job["stages"][name] = json!({"file": name});
    }
    for backend in [vulkan(), Backend::Interpreter] {
        assert_picture(&picture(folder.path(), &job, backend), |x, y| [x, y, x * y, 1.0].map(|it| it / 2.0));
    }
}

#[test]
fn maxwell_tessellates_as_its_source_does() {
    const CAMERA: [f32; 20] = [1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 0., 0., 0., 0., 0.5, 1., 0.2, 0., 0., 0.];
    let folder = tempfile::tempdir().unwrap();
    let numbers = |name: &str, numbers: &[f32]| {
        fs::write(folder.path().join(name), bytemuck::cast_slice(numbers)).unwrap();
        folder.path().join(name)
    };
    let of_case = |case: &str, stage: &str, extension: &str| {
        [format!("cases/{case}/source/{stage}.{extension}"), format!("cases/{case}/maxwell/{stage}.dksh")]
    };
    let of_patch =
        |extension: &str| ["", ".dksh"].map(|end| format!("maxwell/stages/patch-triangles.{extension}{end}"));
    let stages = [
        ("vertex", of_case("draw-derivatives", "vertex", "vert"), numbers("grid", &[1.0; 4])),
        ("tess_control", of_patch("tesc"), numbers("detail", &[0.5, 0.2, 2.0, 9.0])),
        ("tess_eval", of_patch("tese"), numbers("camera", &CAMERA)),
        (
            "fragment",
            of_case("draw-ray-march", "fragment", "frag"),
            fixtures().join("cases/draw-ray-march/data/scene.bin"),
        ),
    ];
    let corners = numbers("corners", &[-0.8, -0.7, 0.3, 0.9, -0.6, 0.4, 0.1, 0.8, 0.5]);
    let job = |format: &str| {
        json!({
            "format": format, "buffers": [], "attributes": [{"location": 0, "file": corners, "components": 3}],
            "draw": {"vertices": 3, "width": SIDE, "height": SIDE, "topology": "patches", "control_points": 3},
        })
    };
    let [mut of_source, mut of_console] = ["spirv", "maxwell"].map(job);
    for (set, (stage, [source, code], data)) in stages.into_iter().enumerate() {
        let text = fs::read_to_string(fixtures().join(&source)).unwrap();
        let module =
            compile_glsl(&source[source.len() - 4..], &text.replace("binding", &format!("set = {set}, binding")));
        fs::write(folder.path().join(stage), module).unwrap();
        of_source["stages"][stage] = json!({"file": stage});
        of_console["stages"][stage] = json!({"file": fixtures().join(code)});
        let add = |job: &mut Value, buffer| job["buffers"].as_array_mut().unwrap().push(buffer);
        add(&mut of_source, json!({"name": stage, "file": data, "set": set, "binding": 0}));
        add(&mut of_console, json!({"name": stage, "file": data, "bank": 2, "stage": stage}));
    }
    let expected = picture(folder.path(), &of_source, vulkan());
    assert!(expected.iter().filter(|color| color[0] > 0.0).count() > SIDE);
    let pixel = |at: f32| (at * SIDE as f32) as usize;
    for backend in [vulkan(), Backend::Interpreter] {
        assert_picture(&picture(folder.path(), &of_console, backend), |x, y| expected[pixel(y) * SIDE + pixel(x)]);
    }
}
