//! Control flow reads as it was written, and invocations end as they should.

use relume_glsl::api::Options;
use relume_testkit::{compile_glsl, glslang};

use crate::{Assembly, assert_has, opengl, rebuilt, round_trip, write};

fn kernel(body: &str) -> String {
    format!(
        "#version 460\n#extension GL_EXT_control_flow_attributes : require\nlayout(local_size_x = 1) in;\n\
         layout(binding = 0) buffer Data {{ int n; float x; int a[]; }} data;\nvoid main() {{ {body} }}"
    )
}

#[test]
fn loops_and_branches_come_back() {
    let source = kernel(
        "for (int i = 0; i < data.n; i++) {
             if (data.a[i] == 3) continue;
             if (data.a[i] > 7 && data.a[i + 1] > 9) data.x *= 2.6; else if (i == 5) data.n--; else data.a[0] = i;
         }
         do { data.x += 0.1; } while (data.x < 4.0);",
    );
    let text = round_trip("comp", &source);
    assert_has(&text, &["for (int i = 0; i < data.n; i++) {", "continue;", "data.a[i] > 7 && data.a[i + 1] > 9"]);
    assert_has(&text, &["data.x *= 2.6;", "} else if (i == 5) {", "data.n--;", "} while (data.x < 4.0);"]);
}

#[test]
fn hints_come_back_and_need_their_extension() {
    let source = kernel(
        "[[dont_unroll]] for (int i = 0; i < data.n; i++) { [[branch]] if (data.a[i] > 0) data.x++; }
         [[flatten]] switch (data.n) { case 1: data.x = 2.0; }",
    );
    let text = round_trip("comp", &source);
    assert_has(&text, &["[[dont_unroll]] for (int i", "[[branch]] if (data.a[i] > 0)", "[[flatten]] switch (data.n)"]);
}

#[test]
fn scalar_code_reads_as_vectors() {
    let source = "#version 460
        layout(location = 0) in vec3 v; layout(location = 1) in float s; layout(location = 0) out vec3 color;
        void main() { color = vec3(s * v.x, s * v.y, s * v.z); if (0.5 < s) discard; }";
    assert_has(&round_trip("frag", source), &["color = s * v;", "if (s > 0.5) {"]);
}

#[test]
fn the_debug_mode_keeps_each_instruction_with_its_place() {
    let module = glslang(&["-V", "-g", "-S", "comp"], &kernel("data.x = data.x * 3.0 + 1.0;")).unwrap();
    let text = write(&module, &Options::new().with_debug(true));
    assert_has(&text, &["float f1 = data.x;  // line 5", "float f2 = f1 * 3.0;  // line 5", "data.x = f3;"]);
}

#[test]
fn deep_nesting_needs_little_stack_and_text() {
    const DEPTH: usize = 1000;
    let opening: String = (0..DEPTH).map(|level| format!("if (data.a[{level}] > 0) {{ data.n++;")).collect();
    let module = compile_glsl("comp", &kernel(&(opening + &"}".repeat(DEPTH))));
    let text = relume_testkit::on_worker_stack(|| write(&module, &Options::new()));
    assert_eq!(text.matches("data.n++;").count(), DEPTH);
    assert!(text.len() < 400 * DEPTH);
}

fn for_vulkan_1_1(body: &str) -> Vec<u8> {
    let source = format!(
        "#version 460\n#extension GL_EXT_terminate_invocation : enable\nlayout(location = 0) in float x;\n{body}"
    );
    glslang(&["--target-env", "vulkan1.1", "-S", "frag"], &source).unwrap()
}

#[test]
fn an_invocation_that_must_end_is_not_demoted() {
    for body in [
        "void main() { if (x > 1.0) terminateInvocation; }",
        "void main() { for (float y = x; ; y *= 0.5) if (y < 1.0) discard; }",
    ] {
        assert_has(&rebuilt("frag", &for_vulkan_1_1(body)), &["OpTerminateInvocation"]);
    }
    assert_has(&write(&for_vulkan_1_1("void main() { if (x > 1.0) discard; }"), &Options::new()), &["discard;"]);
}

#[test]
fn a_function_that_only_discards_has_a_return() {
    let module = for_vulkan_1_1("int giveUp() { discard; return 1; } void main() { if (x > 1.0) giveUp(); }");
    assert_has(&rebuilt("frag", &module), &["OpFunction %int"]);
}

#[test]
fn an_interlock_may_stand_in_a_branch() {
    let module = Assembly {
        needs: "OpCapability FragmentShaderPixelInterlockEXT\nOpExtension \"SPV_EXT_fragment_shader_interlock\"",
        head: "OpEntryPoint Fragment %main \"main\" %in\nOpExecutionMode %main OriginUpperLeft
            OpExecutionMode %main PixelInterlockOrderedEXT\nOpDecorate %in Location 0",
        globals: "%in = OpVariable %in_float Input",
        body: "%x = OpLoad %float %in\n%low = OpFOrdLessThan %bool %x %f1\nOpSelectionMerge %after None
            OpBranchConditional %low %yes %no\n%yes = OpLabel\nOpBeginInvocationInterlockEXT\nOpBranch %after
            %no = OpLabel\nOpBeginInvocationInterlockEXT\nOpBranch %after\n%after = OpLabel\nOpEndInvocationInterlockEXT",
    };
    assert_eq!(rebuilt("frag", &module.module()).matches("OpBeginInvocationInterlockEXT").count(), 2);
}

#[test]
fn a_modulo_of_constants_has_the_sign_of_its_divisor() {
    let assembly = Assembly {
        head: "OpEntryPoint Fragment %main \"main\" %result\nOpExecutionMode %main OriginUpperLeft
               OpDecorate %result Location 0",
        globals: "%out_int = OpTypePointer Output %int\n%result = OpVariable %out_int Output
                  %dividend = OpConstant %int -7\n%divisor = OpConstant %int 3",
        body: "%modulo = OpSMod %int %dividend %divisor\nOpStore %result %modulo",
        ..Assembly::default()
    };
    // Folded by glslang it would be -1, and not 2.
    assert_has(&rebuilt("frag", &assembly.module()), &["OpSMod"]);
}

#[test]
fn a_computed_corner_of_a_quad_is_read_by_a_shuffle() {
    let source = kernel("data.x = subgroupQuadBroadcast(data.x, uint(data.n));")
        .replace("GL_EXT_control_flow_attributes", "GL_KHR_shader_subgroup_quad");
    let text = write(&compile_glsl("comp", &source), &opengl());
    glslang(&["-G", "--target-env", "spirv1.3", "-S", "comp"], &text).unwrap();
    assert_has(&text, &["subgroupShuffle(data.x, (gl_SubgroupInvocationID & 0xfffffffcu) | uint(data.n))"]);
}

#[test]
fn a_word_that_mesa_reserves_is_no_name() {
    let source = kernel("int row_major = data.n; data.a[row_major] = row_major;");
    assert_has(&round_trip("comp", &source), &["int row_major_ = data.n;"]);
}
