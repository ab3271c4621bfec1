//! Names, specialization constants, bindings, and variables that cannot be declared.

use relume_glsl::api::Options;
use relume_testkit::compile_glsl;

use crate::{Assembly, assert_has, for_opengl, opengl, rebuilt, round_trip, try_write, write};

#[test]
fn names_are_legal_unique_and_inert() {
    for [input, output] in [
        ["a; }\n#error injected", "a"],
        ["trunc", "vec3"],
        ["gl_FragCoord", "frem"],
        ["x", "x"],
        ["__", "1"],
        ["packUint2x32", "terminateInvocation"],
    ] {
        let module = Assembly {
            needs: "OpCapability Int64",
            head: &format!(
                "OpEntryPoint Fragment %main \"main\" %in %out\nOpExecutionMode %main OriginUpperLeft
                 OpName %in \"{input}\"\nOpName %out \"{output}\"\nOpDecorate %in Location 0\nOpDecorate %out Location 0"
            ),
            globals: "%ulong = OpTypeInt 64 0\n%in = OpVariable %in_float Input\n%out = OpVariable %out_float Output",
            body: "%x = OpLoad %float %in\n%y = OpFRem %float %x %x\n%both = OpCompositeConstruct %vec2 %x %y
                %wide = OpBitcast %ulong %both\n%z = OpConvertUToF %float %wide\nOpStore %out %z",
        };
        let text = write(&module.module(), &Options::new());
        assert!(!text.contains("#error"), "{text}");
        compile_glsl("frag", &text);
    }
}

#[test]
fn a_constant_that_shares_the_id_of_the_workgroup_size_keeps_its_default() {
    let source = "#version 450\nlayout(local_size_x_id = 0) in; layout(constant_id = 0) const uint WIDTH = 32;
        layout(binding = 0) buffer Data { uint stored; }; void main() { stored = WIDTH; }";
    assert_has(&round_trip("comp", source), &["layout(constant_id = 0) const uint WIDTH = 32u;", "stored = WIDTH;"]);
}

#[test]
fn variables_that_the_stage_cannot_have_are_left_out_if_unused() {
    let module = Assembly {
        head: "OpEntryPoint Fragment %main \"main\"\nOpExecutionMode %main OriginUpperLeft
            OpDecorate %Push Block\nOpMemberDecorate %Push 0 Offset 0",
        globals: "%shared = OpTypePointer Workgroup %uint\n%local = OpVariable %shared Workgroup
            %nowhere = OpVariable %out_float Output %f1\n%Push = OpTypeStruct %uint
            %push = OpTypePointer PushConstant %Push\n%one = OpVariable %push PushConstant
            %other = OpVariable %push PushConstant",
        ..Assembly::default()
    };
    assert!(!rebuilt("frag", &module.module()).contains("OpVariable"));
}

#[test]
fn opengl_combines_samplers_and_flattens_sets() {
    let source = "#version 460
        layout(set = 1, binding = 2) uniform texture2D albedo;
        layout(binding = 0) uniform sampler soft; layout(binding = 1) uniform sampler hard;
        layout(push_constant) uniform Push { vec2 uv; };
        layout(location = 0) out vec4 color;
        void main() { color = texture(sampler2D(albedo, soft), uv) + texture(sampler2D(albedo, hard), uv); }";
    let text = for_opengl("frag", &compile_glsl("frag", source));
    assert_has(
        &text,
        &["(binding = 18) uniform sampler2D albedo_soft;", "(binding = 19) uniform sampler2D albedo_hard;"],
    );
}

#[test]
fn opengl_moves_an_array_that_would_overlap_and_says_so() {
    let source = "#version 460
        layout(binding = 0) uniform sampler2D layers[3]; layout(binding = 1) uniform sampler2D mask;
        layout(binding = 2) uniform Light { vec4 tint; } lights[2]; layout(binding = 3, r32f) uniform image2D other;
        layout(location = 0) out vec4 color;
        void main() { color = texture(layers[1], vec2(0.5)) * texture(mask, vec2(0.5)) * lights[1].tint; }";
    let written = try_write(&compile_glsl("frag", source), &opengl()).unwrap();
    assert_has(&written.text, &["(binding = 4) uniform sampler2D layers[3];", "(binding = 1) uniform sampler2D mask;"]);
    assert_has(&written.text, &["(binding = 2, std140) uniform Light"]);
    assert_eq!(written.notices.len(), 1);
    assert_has(&written.notices[0], &["binding 0 of set 0", "binding 4"]);
}

#[test]
fn opengl_keeps_a_non_uniform_index() {
    let source = "#version 460\n#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D maps[4]; layout(location = 0) flat in int which;
        layout(location = 0) out vec4 color; void main() { color = texture(maps[nonuniformEXT(which)], vec2(0.5)); }";
    assert_has(&for_opengl("frag", &compile_glsl("frag", source)), &["maps[nonuniformEXT(which)]"]);
}

#[test]
fn what_glslang_cannot_derive_from_a_specialization_constant_is_computed() {
    let module = Assembly {
        needs: "OpCapability Float64",
        head: "OpEntryPoint Fragment %main \"main\" %out\nOpExecutionMode %main OriginUpperLeft
            OpDecorate %out Location 0\nOpDecorate %lane SpecId 0\nOpDecorate %scale SpecId 1",
        globals: "%out = OpVariable %out_float Output\n%double = OpTypeFloat 64\n%dvec2 = OpTypeVector %double 2
            %uvec2 = OpTypeVector %uint 2\n%lane = OpSpecConstant %uint 1\n%scale = OpSpecConstant %double 2
            %scales = OpSpecConstantComposite %dvec2 %scale %scale\n%steps = OpConstantComposite %uvec2 %u1 %u0",
        body: "%step = OpVectorExtractDynamic %uint %steps %lane\n%next = OpBitwiseXor %uint %step %u1
            %wide = OpVectorExtractDynamic %double %scales %next\n%y = OpFConvert %float %wide\nOpStore %out %y",
    };
    assert_has(&rebuilt("frag", &module.module()), &["SpecId 0", "SpecId 1", "OpBitwiseXor"]);
}

#[test]
fn a_replicated_value_fills_its_composite() {
    let module = Assembly {
        needs: "OpCapability ReplicatedCompositesEXT\nOpExtension \"SPV_EXT_replicated_composites\"",
        head: "OpEntryPoint Fragment %main \"main\" %out\nOpExecutionMode %main OriginUpperLeft\nOpDecorate %out Location 0",
        globals: "%pair = OpTypeArray %vec3 %u2\n%out_pair = OpTypePointer Output %pair
            %out = OpVariable %out_pair Output\n%ones = OpConstantCompositeReplicateEXT %vec3 %f1",
        body: "%both = OpCompositeConstructReplicateEXT %pair %ones\nOpStore %out %both",
    };
    assert_has(&write(&module.module(), &Options::new()), &["vec3[2](vec3(1.0), vec3(1.0))"]);
}
