//! The reflection, its JSON, and several entry points.

use relume::{Access, Compiler, ErrorKind, Language, Options};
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
    assert_eq!(reflection["features"], json!(["fragmentStoresAndAtomics", "shaderFloat64"]));
    let maps = json!({"dimension": "2d", "is_arrayed": false, "is_multisampled": false, "is_depth": false, "type": "float", "format": null});
    assert_eq!(
        reflection["bindings"],
        json!([
                {"name": "Data", "set": 0, "binding": 0, "kind": "storage_buffer", "count": 1, "guest": [],
                 "access": "read", "block": 0, "image": null, "input_attachment": null},
                {"name": "maps", "set": 1, "binding": 2, "kind": "combined_image_sampler", "count": 3, "guest": [],
                 "access": "read", "block": null, "image": maps, "input_attachment": null},
        ])
    );
    let varying = |name, ty, location, component, built_in| json!({"name": name, "type": ty, "location": location, "location_count": if ty == "mat2x2" { 2 } else { 1 }, "component": component, "interpolation": [], "built_in": built_in, "guest": []});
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

#[test]
fn blocks_have_their_members_and_bindings_their_uses() {
    let source = "#version 460\n#extension GL_EXT_buffer_reference : require
        layout(local_size_x_id = 7) in;
        struct Light { vec3 color; float range; };
        layout(buffer_reference) buffer Node; layout(buffer_reference) buffer Node { Node next; uint key; };
        layout(binding = 0) uniform Scene { layout(row_major) mat3x2 turn; Light lights[2][3]; };
        layout(binding = 1) buffer Sums { uint count; float sums[]; };
        layout(binding = 2, rgba8) uniform image2DArray picture;
        layout(binding = 3) buffer Idle { uint idle; };
        layout(binding = 4) buffer Sized { uint sized[]; };
        layout(push_constant) uniform Push { Node head; };
        shared vec3 scratch[5];
        void paint(float x) { imageStore(picture, ivec3(sized.length()), vec4(x)); }
        void main() { scratch[atomicAdd(count, head.next.key)] = lights[1][2].color; paint(turn[0].x); }";
    let reflection = compile(&compile_glsl("comp", source), &Options::new()).reflection.unwrap();
    let entry_point = reflection.entry_point.as_ref().unwrap();
    let uses: Vec<_> = entry_point.used_bindings.iter().map(|used| (used.binding, used.access)).collect();
    assert_eq!(uses, [(0, Access::Read), (1, Access::ReadWrite), (2, Access::Write), (4, Access::None)]);
    assert_eq!((entry_point.workgroup_size_ids, entry_point.workgroup_memory_bytes), ([Some(7), None, None], 80));
    let image = reflection.bindings[2].image.as_ref().unwrap();
    assert_eq!((image.is_arrayed, image.format.as_deref()), (true, Some("Rgba8")));

    let block = |binding: usize| &reflection.structs[reflection.bindings[binding].block.unwrap()];
    let [turn, lights] = &block(0).members[..] else { panic!("{:?}", block(0)) };
    assert_eq!((turn.matrix_stride, turn.is_row_major, turn.size), (Some(16), true, 28));
    let dimensions: Vec<_> = lights.array.iter().map(|dimension| (dimension.length, dimension.stride)).collect();
    assert_eq!((lights.offset, lights.size, dimensions), (32, 96, vec![(Some(2), 48), (Some(3), 16)]));
    assert_eq!(reflection.structs[lights.structure.unwrap()].members[1].offset, 12);
    assert_eq!((block(1).size, block(1).members[1].array[0].length), (4, None));
    let node = reflection.structs[entry_point.push_constant_block.unwrap()].members[0].structure.unwrap();
    assert_eq!(reflection.structs[node].members[0].structure, Some(node));
}
