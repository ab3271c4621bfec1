//! The validation layer accepts each output on a device that has no features but those that its reflection lists.

use std::collections::BTreeMap;

use relume::{Compiler, Format, Options, Output, Target};
use relume_conformance::cases;
use relume_device::Device;
use relume_job::Job;
use relume_testkit::compile_glsl;

/// Each stage, declarations and body needs the feature behind it for another reason than a capability.
#[rustfmt::skip]
const SHADERS: [(&str, &str, &str, &str); 14] = [
    ("comp", "shared int64_t total;", "atomicAdd(total, 1l);", "shaderSharedInt64Atomics"),
    ("comp", "shared float total;", "atomicAdd(total, 1.0);", "shaderSharedFloat32AtomicAdd"),
    ("comp", "layout(binding = 0) buffer B { float x; };", "atomicExchange(x, 1.0);", "shaderBufferFloat32Atomics"),
    ("comp", "layout(binding = 0, r32f) uniform image2D i;", "imageAtomicAdd(i, ivec2(0), 1.0);", "shaderImageFloat32AtomicAdd"),
    ("comp", "layout(binding = 0) buffer B { int64_t x; };", "x = subgroupAdd(x);", "shaderSubgroupExtendedTypes"),
    ("comp", "layout(binding = 0) buffer B { uint x; };", "x = subgroupBroadcast(x, x);", "subgroupBroadcastDynamicId"),
    ("comp", "layout(binding = 0) buffer B { uvec2 x; };", "x = clockRealtime2x32EXT();", "shaderDeviceClock"),
    ("comp", "shared uint total = {};", "atomicAdd(total, 1u);", "shaderZeroInitializeWorkgroupMemory"),
    ("comp", "layout(binding = 0, scalar) buffer B { vec3 x[2]; };", "x[0] = x[1];", "scalarBlockLayout"),
    ("comp", "layout(binding = 0, scalar) buffer B { vec3 x; vec2 y; };", "x.xy = y;", "scalarBlockLayout"),
    ("vert", "layout(binding = 0, std430) uniform U { float x[2]; };", "gl_Position.x = x[1];", "uniformBufferStandardLayout"),
    ("vert", "layout(binding = 0) buffer B { float x; };", "gl_Position.x = x;", "vertexPipelineStoresAndAtomics"),
    ("frag", "layout(binding = 0) buffer B { ivec2 x; }; layout(binding = 1) uniform isampler2D t;",
        "x = textureOffset(t, vec2(0), x).xy;", "maintenance8"),
    ("task", "", "EmitMeshTasksEXT(1, 1, 1);", "taskShader"),
];

fn compile(stage: &str, declarations: &str, body: &str) -> Output {
    let extensions = [
        "EXT_shader_explicit_arithmetic_types",
        "EXT_shader_atomic_int64",
        "EXT_shader_atomic_float",
        "EXT_shader_subgroup_extended_types_int64",
        "KHR_shader_subgroup_arithmetic",
        "KHR_shader_subgroup_ballot",
        "EXT_shader_realtime_clock",
        "EXT_null_initializer",
        "EXT_scalar_block_layout",
        if stage == "task" { "EXT_mesh_shader" } else { "EXT_texture_offset_non_const" },
    ];
    let enabled = extensions.map(|name| format!("#extension GL_{name} : enable\n")).concat();
    let source = format!("#version 460\n{enabled}{declarations}\nvoid main() {{ {body} }}");
    Compiler::new().compile(&compile_glsl(stage, &source), &Options::new()).unwrap()
}

fn features_of(output: &Output) -> Vec<String> {
    output.reflection.as_ref().unwrap().features.clone()
}

fn complaints(features: &[String], outputs: &[Output]) -> Vec<String> {
    let device = Device::open_validated(features).unwrap();
    for output in outputs {
        // The layer may stop a module that it rejects, and says why either way.
        _ = device.show(output.code.words().unwrap());
    }
    device.take_complaints()
}

#[test]
fn features_follow_from_types_scopes_stages_and_layouts() {
    for (stage, declarations, body, feature) in SHADERS {
        let output = compile(stage, declarations, body);
        let features = features_of(&output);
        assert!(features.iter().any(|listed| listed == feature), "{body}: {features:?}");
        assert_eq!(complaints(&features, &[output]), [""; 0], "{body}");
    }
}

#[test]
fn the_layer_notices_a_missing_feature() {
    let (stage, declarations, body, _) = SHADERS[1];
    assert!(!complaints(&[], &[compile(stage, declarations, body)]).is_empty());
}

#[test]
fn a_plain_shader_needs_nothing() {
    let blocks =
        "layout(binding = 0) readonly buffer B { float a; vec3 b; }; layout(binding = 1) uniform U { mat3 m[2]; };";
    assert_eq!(features_of(&compile("vert", blocks, "gl_Position.xyz = m[1] * b * a;")), [""; 0]);
}

#[test]
fn the_cases_of_every_format_list_all_that_they_need() {
    let everything = Device::open().unwrap();
    let target: Target = everything.target().with_subgroup_sizes(8..=8);
    let mut groups = BTreeMap::<Vec<String>, Vec<Output>>::new();
    for format in [Format::Spirv, Format::Dxil, Format::Dxbc, Format::Gcn, Format::Maxwell] {
        // A share keeps this quick, and differs from format to format.
        for path in cases::job_files(format).iter().step_by(3) {
            for source in &Job::load(path).unwrap().stages {
                let output =
                    Compiler::new().compile(source.input(), &Options::new().with_target(target.clone())).unwrap();
                groups.entry(features_of(&output)).or_default().push(output);
            }
        }
    }
    for (features, outputs) in &groups {
        assert_eq!(complaints(features, outputs), [""; 0], "with {features:?}");
    }
}
