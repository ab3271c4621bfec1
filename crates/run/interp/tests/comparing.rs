//! What a comparison reports, and what it lets pass.

mod shaders;

use relume_interp::{Trials, Verdict, compare_modules};
use shaders::{compute, module};

fn compare_bodies(first: &str, second: &str) -> Verdict {
    compare_modules(&compute(4, "", first), &compute(4, "", second), Trials::default())
}

#[track_caller]
fn assert_differs(verdict: Verdict, words: &str) {
    assert!(matches!(&verdict, Verdict::Different(found) if found.description.contains(words)), "{verdict:?}");
}

#[test]
fn a_difference_names_the_output_the_invocation_and_both_values() {
    let verdict = compare_bodies("data[lane] = 5;", "data[lane] = lane == 2 ? 6 : 5;");
    assert_differs(
        verdict,
        "byte 8 of `Data` (set 0, binding 0), written by invocation (6, 0, 0), is 6 (0x6) instead of 5",
    );
}

#[test]
fn the_seed_of_a_difference_shows_it_again() {
    let [first, second] =
        ["12345", "12346"].map(|number| compute(1, "", &format!("data[1] = uint(data[0] == {number});")));
    let Verdict::Different(found) = compare_modules(&first, &second, Trials::default()) else {
        panic!("no difference")
    };
    let again = compare_modules(&first, &second, Trials { seed: found.seed, count: 1, ..Trials::default() });
    assert_eq!(again, Verdict::Different(found));
}

#[test]
fn a_missing_or_extra_write_differs() {
    let [one, two] = ["data[lane] = 1000;", "data[lane] = 1000; data[lane + 9] = 1000;"];
    assert_differs(compare_bodies(one, two), "byte 36");
    assert_differs(compare_bodies(two, one), "byte 36");
}

#[test]
fn the_second_program_may_refine_but_not_introduce_what_is_undefined() {
    let [vague, exact] = ["uint x; data[0] = x; data[1] = 1;", "data[0] = 0; data[1] = 1;"];
    assert!(matches!(compare_bodies(vague, exact), Verdict::Same(_)));
    assert_differs(compare_bodies(exact, vague), "is undefined instead of 0");
    assert_differs(compare_bodies(exact, "while (lane < 9) data[1] = 1;"), "endless");
}

#[test]
fn a_race_is_no_difference() {
    let verdict = compare_bodies("data[0] = lane;", "if (lane == 1) data[0] = lane;");
    assert_eq!(verdict, Verdict::Unjudged("its outputs depend on a race".to_owned()));
}

#[test]
fn nothing_to_compare_is_no_pass() {
    for (body, words) in [("", "no defined output"), ("uint x; if (x > 1) data[0] = 1;", "reaches a branch")] {
        assert!(matches!(compare_bodies(body, body), Verdict::Unjudged(reason) if reason.contains(words)));
    }
}

#[test]
fn coverage_counts_the_blocks_that_were_entered() {
    let body = "if (lane > 100) data[0] = 1; else data[lane] = 2;";
    let Verdict::Same(coverage) = compare_bodies(body, body) else { panic!("not the same") };
    assert_eq!((coverage.reached_blocks, coverage.blocks, coverage.trials), (3, 4, 64));
}

#[test]
fn stage_interfaces_are_matched_by_location_and_component() {
    let whole = "layout(location = 3) in vec2 a; layout(location = 1) out vec2 b; void main() { b = a.yx; }";
    let parts = "
        layout(location = 3, component = 1) in float y; layout(location = 3) in float x;
        layout(location = 1, component = 1) out float v; layout(location = 1) out float u;
        void main() { u = y; v = x; }";
    for stage in ["vert", "frag"] {
        let compare = |other: &str| compare_modules(&module(stage, whole), &module(stage, other), Trials::default());
        assert!(matches!(compare(parts), Verdict::Same(_)));
        assert_differs(compare(&parts.replace("v = x", "v = y")), "`b` (location 1, component 1)");
    }
}

#[test]
fn every_change_to_a_fragment_shader_is_found() {
    let source = "
        layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) uniform Scene { mat3 turn; int mode; float cut; };
        layout(location = 0) in vec3 point;
        layout(location = 0) out vec4 color;
        void main() {
            color = texture(image, (turn * point).xy, 0.5) + dFdxFine(point.z);
            if (mode == 37) color.g *= 2.0;
            for (int i = 0; i < min(mode, 3); i++) color.b += textureOffset(image, point.yz, ivec2(1, 0)).r;
            if (color.a < cut) discard;
        }";
    let changes = [
        ("turn * point", "point * turn"),
        ("0.5", "1.5"),
        ("dFdxFine", "dFdxCoarse"),
        ("37", "38"),
        ("2.0", "2.0001"),
        ("mode, 3", "mode, 4"),
        ("ivec2(1, 0)", "ivec2(0, 1)"),
        ("color.a <", "color.r <"),
    ];
    let original = module("frag", source);
    for (old, new) in changes {
        let verdict = compare_modules(&original, &module("frag", &source.replace(old, new)), Trials::default());
        assert!(matches!(verdict, Verdict::Different(_)), "{new}: {verdict:?}");
    }
}

/// Each source agrees with itself, and differs after its change.
#[test]
fn what_the_other_stages_hand_on_is_compared() {
    let geometry = "
        layout(triangles) in; layout(line_strip, max_vertices = 3) out;
        void main() { for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; EmitVertex(); } EndPrimitive(); }";
    let control = "
        layout(vertices = 2) out; layout(location = 0) in float a[]; layout(location = 0) out float b[];
        void main() { b[gl_InvocationID] = a[gl_InvocationID]; barrier(); gl_TessLevelOuter[gl_InvocationID] = b[1]; }";
    let mesh = "
        #extension GL_EXT_mesh_shader : require
        layout(local_size_x = 1) in; layout(points, max_vertices = 2, max_primitives = 2) out; taskPayloadSharedEXT vec4 given[2];
        void main() { SetMeshOutputsEXT(2, 1); gl_MeshVerticesEXT[1].gl_Position = given[0]; }";
    let hit = "
        #extension GL_EXT_ray_tracing : require
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadInEXT vec2 result; layout(location = 1) rayPayloadEXT float next; hitAttributeEXT vec2 at;
        void main() { next = at.x; traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0.5, vec3(at, 1), 9.0, 1); result.y += next; }";
    let query = "
        #extension GL_EXT_ray_query : require
        layout(binding = 0) uniform accelerationStructureEXT scene; layout(location = 0) out float range;
        void main() {
            rayQueryEXT ray; rayQueryInitializeEXT(ray, scene, 0, 255, vec3(0), 0.5, vec3(1), 9.0);
            while (rayQueryProceedEXT(ray)) {}
            range = rayQueryGetIntersectionTEXT(ray, true);
        }";
    let cases = [
        ("geom", geometry, "gl_in[i]", "gl_in[0]", "Position[0]) of event 1 (EmitVertex)"),
        ("geom", geometry, "EndPrimitive();", "", "is its end instead of EndPrimitive"),
        ("tesc", control, "b[1]", "b[0]", "TessLevelOuter[0]"),
        ("mesh", mesh, "given[0]", "given[1]", "element 1, Position[0]"),
        ("mesh", mesh, "(2, 1)", "(2, 2)", "SetMeshOutputsEXT"),
        ("rchit", hit, "next = at.x", "next = at.y", "TraceRayKHR"),
        ("rchit", hit, "+= next", "+= at.x", "scalar 1 of the payload"),
        ("frag", query, "ray, true", "ray, false", "`range`"),
    ];
    let trials = Trials { count: 4, ..Trials::default() };
    for (stage, source, old, new, words) in cases {
        let original = module(stage, source);
        assert!(matches!(compare_modules(&original, &original, trials), Verdict::Same(_)), "{stage}");
        assert_differs(compare_modules(&original, &module(stage, &source.replace(old, new)), trials), words);
    }
}

#[test]
fn code_behind_a_specialization_constant_is_compared_unless_one_side_froze_it() {
    let make = |qualifier: &str, number: u32| {
        compute(
            1,
            &format!("{qualifier} const int MODE = 0;"),
            &format!("data[0] = 7; if (MODE == 3) data[0] = {number};"),
        )
    };
    let open = "layout(constant_id = 5)";
    assert_differs(compare_modules(&make(open, 1), &make(open, 2), Trials::default()), "constant 5 is 3");
    assert!(matches!(compare_modules(&make(open, 1), &make("", 1), Trials::default()), Verdict::Same(_)));
}

#[test]
fn runtime_arrays_have_several_lengths() {
    assert_differs(compare_bodies("data[0] = data.length();", "data[0] = 1024;"), "is 1024 (0x400) instead of 6");
}
