//! What must survive optimization, and input of every shape.

use relume::{Compiler, Language, Level, Options};
use relume_testkit::{compile_glsl, glslang};

use crate::{assembled, compile, compute, compute_source, listing};

const CALLS: (&str, &str) = (
    "uint first() { return words[0]; }\nuint twice(uint x) { if (x > 9u) return x; return 2u * x; }",
    "uint total = twice(first()); for (uint i = 0u; i < words[1]; i++) total += twice(i); words[2] = total;",
);

#[test]
fn every_version_and_byte_order_is_kept_or_read() {
    for minor in 0..=6 {
        let version = format!("spirv1.{minor}");
        let module =
            glslang(&["-V", "--target-env", &version, "-S", "comp"], &compute_source(CALLS.0, CALLS.1)).unwrap();
        let output = compile(&module, &Options::new());
        assert_eq!(output.code.words().unwrap()[1], 0x1_0000 | minor << 8);
        let swapped: Vec<u8> = module.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
        assert_eq!(compile(&swapped, &Options::new()), output);
    }
}

#[test]
fn a_reused_compiler_gives_the_same_bytes() {
    let small = compute("", "words[0] = 1u;");
    let large = compute(CALLS.0, CALLS.1);
    let mut compiler = Compiler::new();
    for module in [&large, &small, &large] {
        assert!(compiler.compile(&module[..module.len() - 8], &Options::new()).is_err());
        assert_eq!(compiler.compile(module, &Options::new()).unwrap(), compile(module, &Options::new()));
    }
}

#[test]
fn decorations_survive_inlining_and_merging() {
    let source = "#version 460\n#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform texture2D images[]; layout(binding = 1) uniform sampler linear;
        layout(binding = 2) uniform Unused { vec4 unused; };
        layout(location = 0) flat in int index; layout(location = 1) in vec2 uv; layout(location = 2) in float spare;
        layout(location = 0) out vec4 color;
        float exactly(float a, float b) { precise float sum = a * b + a; return sum; }
        void main() { color = texture(nonuniformEXT(sampler2D(images[index], linear)), uv) * exactly(uv.x, uv.y); }";
    let text = listing(&compile_glsl("frag", source), &Options::new());
    let sampled_image =
        text.lines().find(|line| line.contains("OpSampledImage")).unwrap().split_whitespace().next().unwrap();
    assert!(text.contains(&format!("OpDecorate {sampled_image} NonUniform")), "{text}");
    assert_eq!(text.matches("NoContraction").count(), 2, "{text}");
    assert!(!text.contains("OpFunctionCall") && text.contains("\"Unused\"") && text.contains("\"spare\""), "{text}");
}

#[test]
fn debug_information_lasts_and_never_changes_the_code() {
    let source = compute_source(CALLS.0, CALLS.1);
    let [plain, with_lines, with_info] =
        ["-V", "-g", "-gVS"].map(|flag| glslang(&["-V", flag, "-S", "comp"], &source).unwrap());
    let code_of = |module: &[u8]| {
        let text =
            Compiler::new().compile(module, &Options::new().with_language(Language::Ir).with_debug_stripped(true));
        text.unwrap().code.text().unwrap().split_once("function").unwrap().1.to_owned()
    };
    for (module, line) in [(&with_lines, "OpLine"), (&with_info, "DebugLine")] {
        for level in [Level::None, Level::Full] {
            let text = listing(module, &Options::new().with_level(level));
            assert!(text.contains(line) && text.contains("\"total\""), "{text}");
        }
        assert_eq!(code_of(module), code_of(&plain));
    }
    assert!(compile(&with_info, &Options::new()).notices.is_empty());
}

#[test]
fn printf_is_an_effect_unless_stripped() {
    let module = compute("#extension GL_EXT_debug_printf : require", "debugPrintfEXT(\"%u\", words[0]);");
    assert!(listing(&module, &Options::new()).contains("OpExtInst "));
    assert!(!listing(&module, &Options::new().with_non_semantic_stripped(true)).contains("OpExtInst"));
}

#[test]
fn a_type_for_storage_only_gets_no_constant() {
    let declarations =
        "#extension GL_EXT_shader_8bit_storage : require\nlayout(binding = 1) buffer Bytes { uint8_t bytes[]; };";
    assert!(
        listing(&compute(declarations, "uint zero = 0u; bytes[0] = uint8_t(zero);"), &Options::new())
            .contains("OpUConvert")
    );
}

#[test]
fn a_struct_may_point_to_itself() {
    let declarations = "#extension GL_EXT_buffer_reference : require\nlayout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; uint value; }; layout(push_constant) uniform Head { Node head; };";
    let module = compute(
        declarations,
        "Node at = head; for (uint i = 0u; i < words[1]; i++) at = at.next; words[0] = at.value;",
    );
    assert!(listing(&module, &Options::new()).contains("OpTypeForwardPointer"));
}

#[test]
fn a_callee_that_kills_stays_a_call_in_a_continue_construct() {
    let source = "#version 460\nlayout(location = 0) in float x; layout(location = 0) out float y;
        float step_or_die(float i) { if (i > x) discard; return i + 1.0; }
        void main() { y = 0.0; for (float i = 0.0; i < 9.0; i = step_or_die(i)) { if (i == x) continue; y += i; } }";
    assert!(listing(&glslang(&["-V", "-S", "frag"], source).unwrap(), &Options::new()).contains("OpFunctionCall"));
}

#[test]
fn a_helper_that_doubles_at_each_level_stays_a_call() {
    let helpers: String =
        (1..40).map(|n| format!("uint f{n}(uint x) {{ return f{0}(x) * f{0}(x + words[{n}]); }}\n", n - 1)).collect();
    let source = format!(
        "#version 460\nlayout(binding = 0) buffer Words {{ uint words[]; }};\nuint f0(uint x) {{ return x * x; }}\n{helpers}void main() {{ words[0] = f39(words[0]); }}"
    );
    assert!(compile(&compile_glsl("comp", &source), &Options::new()).code.bytes().len() < 200_000);
}

#[test]
fn control_flow_without_merges_is_structured() {
    let module = assembled(
        "",
        "OpBranchConditional %unknown %left %right\n%left = OpLabel\nOpBranch %right\n%right = OpLabel\nOpBranchConditional %unknown %left %end\n%end = OpLabel\nOpReturn",
    );
    assert!(listing(&module, &Options::new().with_level(Level::None)).contains("OpLoopMerge"));
}

#[test]
fn narrow_types_that_may_only_be_stored_are_not_computed_with() {
    let declarations =
        "#extension GL_EXT_shader_16bit_storage : require\nlayout(binding = 1) buffer N { int16_t a; uint16_t b; };";
    assert!(
        !listing(&compute(declarations, "b = uint16_t(uint(int(a)));"), &Options::new()).contains("OpBitcast %ushort")
    );
    let input = "OpCapability Shader\nOpCapability StorageInputOutput16\nOpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %in %out\nOpExecutionMode %main OriginUpperLeft
        OpDecorate %in Location 0\nOpDecorate %out Location 0
        %void = OpTypeVoid\n%procedure = OpTypeFunction %void\n%uint = OpTypeInt 32 0\n%one = OpConstant %uint 1
        %half = OpTypeFloat 16\n%float = OpTypeFloat 32\n%halves = OpTypeVector %half 4
        %whole = OpTypePointer Input %halves\n%part = OpTypePointer Input %half\n%result = OpTypePointer Output %float
        %in = OpVariable %whole Input\n%out = OpVariable %result Output
        %main = OpFunction %void None %procedure\n%entry = OpLabel\n%y = OpAccessChain %part %in %one
        %narrow = OpLoad %half %y\n%wide = OpFConvert %float %narrow\nOpStore %out %wide\nOpReturn\nOpFunctionEnd";
    assert!(!listing(&relume_testkit::assemble("vulkan1.1", input), &Options::new()).contains("OpCompositeExtract"));
}

#[test]
fn joins_of_two_precisions_stay_apart() {
    let arm =
        |index| format!("{{ float t = uintBitsToFloat(words[{index}]); low = t; high = t; words[{index}] = 0u; }}");
    let body = format!(
        "mediump float low; float high; if (words[0] > 0u) {} else {} words[3] = uint(low); words[4] = uint(high * 3.0);",
        arm(1),
        arm(2)
    );
    assert_eq!(listing(&compute("", &body), &Options::new()).matches("OpPhi").count(), 2);
}

#[test]
fn an_unused_load_of_volatile_memory_stays() {
    let module = compute("layout(binding = 1) volatile buffer V { uint flag; };", "uint unused = flag;");
    assert!(listing(&module, &Options::new()).contains("OpLoad"));
}
