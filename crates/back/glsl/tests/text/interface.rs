//! Varyings and built-ins keep what their decorations say.

use relume_glsl::api::Options;
use relume_testkit::compile_glsl;

use crate::{Assembly, assert_has, rebuilt, refusal, round_trip, write};

const FRAGMENT: &str = "OpEntryPoint Fragment %main \"main\" %in %out\nOpExecutionMode %main OriginUpperLeft
    OpDecorate %out Location 0";

#[test]
fn a_captured_built_in_keeps_its_buffer_even_if_nothing_writes_it() {
    let source = "#version 460
        layout(xfb_buffer = 1, xfb_stride = 32) out;
        layout(xfb_buffer = 1) out gl_PerVertex {
            layout(xfb_offset = 0) vec4 gl_Position; layout(xfb_offset = 20) float gl_PointSize;
        };
        void main() { gl_Position = vec4(1.0); }";
    let listing = rebuilt("vert", &compile_glsl("vert", source));
    assert_has(&listing, &["Xfb", "XfbBuffer 1", "XfbStride 32", "0 Offset 0", "1 Offset 20"]);
}

#[test]
fn an_offset_captures_nothing_without_the_mode() {
    let module = Assembly {
        needs: "OpCapability TransformFeedback",
        head: "OpEntryPoint Vertex %main \"main\" %out\nOpDecorate %out Location 0
            OpDecorate %out XfbBuffer 0\nOpDecorate %out XfbStride 4\nOpDecorate %out Offset 0",
        globals: "%out = OpVariable %out_float Output",
        body: "OpStore %out %f1",
    };
    assert!(!rebuilt("vert", &module.module()).contains("Xfb"));
}

#[test]
fn barycentrics_are_taken_where_their_decoration_says() {
    for (decoration, call) in [("Centroid", "InterpolateAtCentroid"), ("Sample", "InterpolateAtSample")] {
        let module = Assembly {
            needs: "OpCapability FragmentBarycentricKHR\nOpCapability SampleRateShading
                OpExtension \"SPV_KHR_fragment_shader_barycentric\"",
            head: &format!("{FRAGMENT}\nOpDecorate %in BuiltIn BaryCoordKHR\nOpDecorate %in {decoration}"),
            globals: "%in_vec3 = OpTypePointer Input %vec3\n%in = OpVariable %in_vec3 Input
                %out = OpVariable %out_float Output",
            body: "%first = OpAccessChain %in_float %in %u0\n%x = OpLoad %float %first\nOpStore %out %x",
        };
        assert_has(&rebuilt("frag", &module.module()), &[call]);
    }
}

#[test]
fn an_unused_sample_built_in_keeps_sample_shading() {
    for unused in ["int sample_ = gl_SampleID;", "vec2 place = gl_SamplePosition;"] {
        let source = format!("#version 460\nlayout(location = 0) out float x; void main() {{ {unused} x = 1.0; }}");
        assert_has(&rebuilt("frag", &compile_glsl("frag", &source)), &["BuiltIn SampleId"]);
    }
}

#[test]
fn the_position_at_a_sample_means_sample_shading() {
    let module = Assembly {
        needs: "OpCapability SampleRateShading",
        head: &format!("{FRAGMENT}\nOpDecorate %in BuiltIn FragCoord\nOpDecorate %in Sample"),
        globals: "%in_vec4 = OpTypePointer Input %vec4\n%in = OpVariable %in_vec4 Input
            %out = OpVariable %out_float Output",
        body: "%first = OpAccessChain %in_float %in %u0\n%x = OpLoad %float %first\nOpStore %out %x",
    };
    assert_has(&rebuilt("frag", &module.module()), &["BuiltIn SampleId"]);
}

#[test]
fn members_of_a_struct_keep_their_interpolation_and_location() {
    let module = Assembly {
        head: &format!(
            "{FRAGMENT}\nOpDecorate %in Location 3
             OpMemberDecorate %Inner 1 Flat\nOpMemberDecorate %Outer 2 NoPerspective"
        ),
        globals: "%mat2 = OpTypeMatrix %vec2 2\n%Inner = OpTypeStruct %float %float
            %Outer = OpTypeStruct %mat2 %Inner %float\n%in_outer = OpTypePointer Input %Outer
            %in = OpVariable %in_outer Input\n%out = OpVariable %out_float Output",
        body: "%all = OpLoad %Outer %in\n%x = OpCompositeExtract %float %all 1 1\nOpStore %out %x",
        ..Assembly::default()
    };
    let listing = rebuilt("frag", &module.module());
    assert_has(&listing, &["%m0 Location 3", "%m1_m0 Location 5", "%m1_m1 Location 6", "%m2 Location 7"]);
    assert_has(&listing, &["%m1_m1 Flat", "%m2 NoPerspective"]);
    assert_eq!(listing.matches("Flat").count(), 1);
}

#[test]
fn a_location_holds_two_types() {
    let module = Assembly {
        head: "OpEntryPoint Fragment %main \"main\" %count %in\nOpExecutionMode %main OriginUpperLeft
            OpDecorate %count Location 0\nOpDecorate %count Flat
            OpDecorate %in Location 0\nOpDecorate %in Component 1\nOpDecorate %in Flat",
        globals: "%in_uint = OpTypePointer Input %uint\n%count = OpVariable %in_uint Input
            %in = OpVariable %in_float Input",
        ..Assembly::default()
    };
    let listing = rebuilt("frag", &module.module());
    assert_eq!(listing.matches("Location 0").count(), 2, "{listing}");
    assert_eq!(listing.matches("Component 1").count(), 1, "{listing}");
}

fn control_shader(body: &str) -> Vec<u8> {
    let module = Assembly {
        needs: "OpCapability Tessellation",
        head: "OpEntryPoint TessellationControl %main \"main\" %id %out\nOpExecutionMode %main OutputVertices 2
            OpExecutionMode %main Quads\nOpExecutionMode %main VertexOrderCw
            OpDecorate %id BuiltIn InvocationId\nOpDecorate %out Location 0",
        globals: "%in_uint = OpTypePointer Input %uint\n%id = OpVariable %in_uint Input
            %pair = OpTypeArray %float %u2\n%out_pair = OpTypePointer Output %pair\n%null = OpConstantNull %pair
            %out = OpVariable %out_pair Output %null\n%u4 = OpConstant %uint 4",
        body,
    };
    module.module()
}

#[test]
fn a_control_shader_writes_only_its_own_control_point() {
    let own = control_shader("%i = OpLoad %uint %id\n%at = OpAccessChain %out_float %out %i\nOpStore %at %f1");
    let text = write(&own, &Options::new());
    assert_has(&text, &["out0[gl_InvocationID] = 1.0;", "// The evaluation shader must declare layout(quads, cw) in;"]);
    compile_glsl("tesc", &text);

    let other = control_shader("%at = OpAccessChain %out_float %out %u1\nOpStore %at %f1");
    assert_has(&refusal(&other, &Options::new()), &["another invocation's"]);
}

#[test]
fn a_control_shader_has_its_barrier_in_a_branch() {
    let module = control_shader(
        "%i = OpLoad %uint %id\n%few = OpULessThan %bool %i %u2\nOpSelectionMerge %after None
         OpBranchConditional %few %inside %after\n%inside = OpLabel\nOpControlBarrier %u2 %u4 %u0
         OpBranch %after\n%after = OpLabel",
    );
    // The first follows the initializer.
    assert_eq!(rebuilt("tesc", &module).matches("OpControlBarrier").count(), 2);
}

#[test]
fn an_invariant_position_stays_invariant() {
    let text = round_trip("vert", "#version 460\ninvariant gl_Position; void main() { gl_Position = vec4(1.0); }");
    assert_has(&text, &["invariant vec4 gl_Position;"]);
}

#[test]
fn a_decoration_that_is_not_written_is_refused_by_name() {
    let module = Assembly {
        needs: "OpExtension \"SPV_AMD_shader_explicit_vertex_parameter\"",
        head: &format!("{FRAGMENT}\nOpDecorate %in Location 0\nOpDecorate %in ExplicitInterpAMD"),
        globals: "%in = OpVariable %in_float Input\n%out = OpVariable %out_float Output",
        ..Assembly::default()
    };
    assert_has(&refusal(&module.module(), &Options::new()), &["the decoration ExplicitInterpAMD"]);
}

#[test]
fn modes_without_a_word_are_intrinsics() {
    let module = Assembly {
        needs: "OpExtension \"SPV_AMD_shader_early_and_late_fragment_tests\"",
        head: "OpEntryPoint Fragment %main \"main\"\nOpExecutionMode %main OriginUpperLeft
            OpExecutionMode %main EarlyAndLateFragmentTestsAMD",
        ..Assembly::default()
    };
    assert_has(&rebuilt("frag", &module.module()), &["EarlyAndLateFragmentTestsAMD"]);
}
