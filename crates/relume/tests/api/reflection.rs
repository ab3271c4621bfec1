//! The reflection, its JSON, and several entry points.

use relume::{Compiler, ErrorKind, Language, Options};
use relume_testkit::{assemble, compile_glsl};
use serde_json::json;

use crate::compile;

#[test]
fn the_json_describes_the_interface() {
    let source = "#version 460
        layout(set = 1, binding = 2) uniform sampler2D maps[3]; layout(binding = 0) buffer Data { double scale; };
        layout(push_constant) uniform Push { float first; mat3 turn; };
        layout(location = 1) in Varyings { mat2 frame; vec2 uv; }; layout(location = 0, component = 1) out float shade;
        void main() { shade = texture(maps[1], frame * uv).x * float(scale) * turn[2].z * gl_FragCoord.x; }";
    let reflection = serde_json::to_value(compile(&compile_glsl("frag", source), &Options::new()).reflection).unwrap();
    assert_eq!(reflection["stage"], "fragment");
    assert_eq!(reflection["push_constant_bytes"], 60);
    assert_eq!(reflection["features"], json!(["shaderFloat64"]));
    assert_eq!(
        reflection["bindings"],
        json!([
            {"name": "Data", "set": 0, "binding": 0, "kind": "storage_buffer", "count": 1, "guest": []},
            {"name": "maps", "set": 1, "binding": 2, "kind": "combined_image_sampler", "count": 3, "guest": []},
        ])
    );
    let varying = |name, ty, location, component, built_in| json!({"name": name, "type": ty, "location": location, "component": component, "built_in": built_in, "guest": []});
    let inputs = [
        varying("frame", "mat2x2", Some(1), 0, None),
        varying("uv", "vec2", Some(3), 0, None),
        varying("gl_FragCoord", "vec4", None, 0, Some("FragCoord")),
    ];
    assert_eq!(reflection["inputs"], json!(inputs));
    assert_eq!(reflection["outputs"], json!([varying("shade", "float", Some(0), 1, None)]));
}

fn two_entry_points() -> Vec<u8> {
    let text = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %one "one" %count
        OpEntryPoint Fragment %two "two\"];" %count %color
        OpExecutionMode %one LocalSize 2 3 4
        OpExecutionMode %two OriginUpperLeft
        OpName %two "\"]; injected [label=\"<b>&amp;\\"
        OpDecorate %color Location 0
        %void = OpTypeVoid
        %procedure = OpTypeFunction %void
        %float = OpTypeFloat 32
        %half = OpConstant %float 0.5
        %private = OpTypePointer Private %float
        %output = OpTypePointer Output %float
        %count = OpVariable %private Private %half
        %color = OpVariable %output Output
        %one = OpFunction %void None %procedure
        %first = OpLabel
        OpStore %count %half
        OpReturn
        OpFunctionEnd
        %two = OpFunction %void None %procedure
        %second = OpLabel
        %value = OpLoad %float %count
        OpStore %color %value
        OpReturn
        OpFunctionEnd"#;
    assemble("vulkan1.3", text)
}

#[test]
fn one_of_several_entry_points_can_be_chosen() {
    let module = two_entry_points();
    assert_eq!(compile(&module, &Options::new()).reflection.unwrap().more_entry_points.len(), 1);
    let one = compile(&module, &Options::new().with_entry_point("one")).reflection.unwrap();
    assert_eq!((one.entry_point.unwrap().workgroup_size, one.more_entry_points.len()), (Some([2, 3, 4]), 0));
    let error = Compiler::new().compile(&module, &Options::new().with_entry_point("three")).unwrap_err();
    assert!(error.kind() == ErrorKind::Options && error.cause().contains("\"one\""), "{error}");
}

#[test]
fn a_name_stays_text_in_a_graph() {
    let code = Compiler::new().compile(&two_entry_points(), &Options::new().with_language(Language::Dot)).unwrap().code;
    assert!(code.text().unwrap().contains(r#"label="@1 \"]; injected [label=\"<b>&amp;amp;\\";"#), "{code:?}");
}

#[test]
fn a_computed_length_counts_with_the_defaults() {
    let declarations = "layout(constant_id = 0) const int N = 3; layout(binding = 1) uniform sampler2D maps[N + 1];
        layout(push_constant) uniform Pushed { vec4 rows[N * 2]; };";
    let module = crate::compute(declarations, "words[0] = uint(textureLod(maps[1], rows[5].xy, 0.0).x);");
    let reflection = crate::compile(&module, &relume::Options::new()).reflection.unwrap();
    assert_eq!((reflection.bindings[1].count, reflection.push_constant_bytes), (Some(4), 96));
}
