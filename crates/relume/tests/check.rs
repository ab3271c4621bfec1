//! Comparing programs through the library.
#![cfg(feature = "check")]

use relume::check::{Settings, Verdict};
use relume::{Compiler, FloatRules, Options};
use relume_testkit::{assemble, compile_glsl, fixtures, spirv_opt};

fn pitfall(name: &str) -> Vec<u8> {
    let source = std::fs::read_to_string(fixtures().join("pitfalls").join(name)).unwrap();
    if name.ends_with(".comp") { compile_glsl("comp", &source) } else { assemble("vulkan1.1", &source) }
}

fn check(shader: &[u8], options: &Options, settings: &Settings) -> Verdict {
    Compiler::new().check(shader, options, settings).unwrap().remove(0).verdict
}

fn compare(first: &[u8], second: &[u8]) -> Verdict {
    Compiler::new().compare(first, second, &Options::new(), &Settings::new()).unwrap().remove(0).verdict
}

const THIRDS: &str = "#version 460
    layout(constant_id = 2) const float DIVISOR = 2.0;
    layout(binding = 0) buffer Numbers { float a, b; };
    void main() { a /= 3.0; b /= DIVISOR; }";

#[test]
fn the_pitfalls_keep_their_results() {
    for entry in std::fs::read_dir(fixtures().join("pitfalls")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let verdict = check(&pitfall(&name), &Options::new(), &Settings::new().with_trials(8));
        assert!(matches!(verdict, Verdict::Same(_)), "{name}: {verdict}");
    }
}

#[test]
fn the_wrong_results_of_spirv_opt_are_exposed() {
    for name in ["negated_division.comp", "variable_lifetimes.spvasm"] {
        let shader = pitfall(name);
        let verdict = compare(&shader, &spirv_opt(&["-O"], &shader));
        assert!(matches!(&verdict, Verdict::Different(difference) if difference.pass.is_none()), "{name}: {verdict}");
    }
}

#[test]
fn the_pass_that_changed_a_result_is_named() {
    let shader = compile_glsl("comp", THIRDS);
    let relaxed = Options::new().with_floats(FloatRules::Relaxed);
    let Verdict::Different(difference) = check(&shader, &relaxed, &Settings::new()) else {
        panic!("x / 3 is not x * (1 / 3)")
    };
    assert_eq!(difference.pass.as_deref(), Some("simplify"));
    assert!(matches!(check(&shader, &relaxed, &Settings::new().with_tolerance(1e-6)), Verdict::Same(_)));
}

#[test]
fn the_reference_is_specialized_like_the_output() {
    let verdict = check(&compile_glsl("comp", THIRDS), &Options::new().with_spec_constant(2, 5.0f32), &Settings::new());
    assert!(matches!(verdict, Verdict::Same(_)), "{verdict}");
}

#[test]
fn another_stage_is_a_difference() {
    let [compute, vertex] = ["comp", "vert"].map(|stage| compile_glsl(stage, THIRDS));
    assert!(compare(&compute, &vertex).to_string().contains("no such GLCompute entry point"));
}

/// Whatever the reader lets through, the interpreter runs or refuses without an internal error.
#[test]
fn damaged_shaders_get_a_verdict_or_a_plain_error() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut compiler = Compiler::new();
    let mut verdicts = 0;
    for case in
        ["draw-pbr/spirv/fragment.spv", "draw-skinned/spirv/vertex.spv", "draw-texture-linear/spirv/fragment.spv"]
    {
        let original = std::fs::read(fixtures().join("cases").join(case)).unwrap();
        for _ in 0..300 {
            let mut damaged = original.clone();
            let at = rng.usize(5..original.len() / 4) * 4;
            damaged[at] = if rng.bool() { damaged[at] ^ 1 << rng.u8(..4) } else { rng.u8(..) };
            match compiler.compare(
                damaged.as_slice(),
                original.as_slice(),
                &Options::new(),
                &Settings::new().with_trials(2),
            ) {
                Ok(_) => verdicts += 1,
                Err(error) => assert_ne!(error.kind(), relume::ErrorKind::Internal, "{case}, byte {at}: {error}"),
            }
        }
    }
    assert!(verdicts > 100);
}

#[test]
fn functions_that_stay_apart_learn_nothing_from_each_other() {
    let shader = pitfall("spec_condition_twice.comp");
    let options = Options::new().with_level(relume::Level::Quick);
    assert!(matches!(check(&shader, &options, &Settings::new()), Verdict::Same(_)));
}

#[test]
fn a_lost_barrier_shows_even_if_the_first_invocation_writes() {
    let shader = |barrier| {
        let declarations =
            "layout(local_size_x = 64) in; layout(binding = 0) buffer B { uint words[]; }; shared uint word;";
        let body =
            format!("if (gl_LocalInvocationIndex == 0u) word = 7u; {barrier} words[gl_LocalInvocationIndex] = word;");
        compile_glsl("comp", &format!("#version 460\n{declarations} void main() {{ {body} }}"))
    };
    assert!(matches!(compare(&shader("barrier();"), &shader("")), Verdict::Different(_)));
}

#[test]
fn a_ray_query_counts_once_it_is_asked() {
    let query = |reach: &str, rest: &str| {
        let source = format!(
            "#version 460\n#extension GL_EXT_ray_query : require
            layout(binding = 0) uniform accelerationStructureEXT scene; layout(binding = 1) buffer B {{ uint hit; }};
            void main() {{
                rayQueryEXT query; rayQueryInitializeEXT(query, scene, 0u, 255u, vec3(0), 0.0, vec3(1), {reach});
                hit = 7u; {rest}
            }}"
        );
        relume_testkit::compile_glsl("comp", &source)
    };
    let differ = |rest| {
        let findings =
            Compiler::new().compare(&query("1.0", rest), &query("2.0", rest), &Options::new(), &Settings::new());
        matches!(findings.unwrap()[0].verdict, Verdict::Different(_))
    };
    assert!(!differ("") && differ("rayQueryProceedEXT(query);"));
}
