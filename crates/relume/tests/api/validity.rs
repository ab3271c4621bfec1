//! Valid modules of unusual shapes are read, and stay valid.

use relume::{Compiler, Level, Options};
use relume_testkit::{assemble, compile_glsl, glslang, spirv_opt};

use crate::{assembled, compile, compute, compute_source, listing};

const LEVELS: [Level; 3] = [Level::None, Level::Quick, Level::Full];

/// The listing at each level, each of which spirv-val has accepted.
#[track_caller]
fn listings(module: &[u8]) -> [String; 3] {
    LEVELS.map(|level| listing(module, &Options::new().with_level(level)))
}

/// A compute module in assembly with its own first lines, such as capabilities, and annotations.
fn module_with(head: &str, annotations: &str, declarations: &str, body: &str, tail: &str) -> Vec<u8> {
    let text = format!(
        "OpCapability Shader\n{head}\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n\
         OpExecutionMode %main LocalSize 1 1 1\n{annotations}\n%void = OpTypeVoid\n%procedure = OpTypeFunction %void\n\
         %uint = OpTypeInt 32 0\n%zero = OpConstant %uint 0\n%one = OpConstant %uint 1\n{declarations}\n\
         %main = OpFunction %void None %procedure\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n{tail}"
    );
    assemble("vulkan1.1", &text)
}

#[test]
fn debug_information_that_went_through_spirv_opt() {
    let source = compute_source(
        "uint half_of(uint x) { if (x > 9u) return 1u; return x / 2u; }",
        "words[0] = half_of(words[1]);",
    );
    let module = glslang(&["--target-env", "vulkan1.1", "-gVS", "-S", "comp"], &source).unwrap();
    assert!(listings(&spirv_opt(&["-O"], &module)).iter().all(|text| text.contains("OpUDiv")));
}

#[test]
fn shared_memory_starts_as_a_null_constant() {
    let source = "#version 460\n#extension GL_EXT_null_initializer : require\n\
        shared uint total = {}; shared vec2 pair = {}; void main() { atomicAdd(total, 1u); pair.x = 1.0; }";
    assert!(listings(&compile_glsl("comp", source)).iter().all(|text| text.matches("OpConstantNull").count() == 2));
}

#[test]
fn a_branch_whose_arms_become_alike_is_a_jump() {
    let source = "#version 460\n#extension GL_EXT_control_flow_attributes : require
        layout(binding = 0) buffer Data { uint words[]; };
        void main() {
            [[unroll]] for (int row = 0; row < 2; row++) [[unroll]] for (int column = 0; column < 2; column++)
                for (uint n = 0u; n < words[0]; n++) if (words[n] > 4u) { if (row == 1) words[3] = 1u; continue; }
        }";
    assert_eq!(listing(&compile_glsl("comp", source), &Options::new()).matches("OpStore").count(), 2);
}

#[test]
fn a_decoration_from_a_group_is_not_repeated() {
    let annotations = "OpDecorate %group DescriptorSet 0\n%group = OpDecorationGroup\nOpGroupDecorate %group %variable\n\
        OpDecorate %variable DescriptorSet 0\nOpDecorate %variable Binding 1";
    let declarations = "%sampler = OpTypeSampler\n%pointer = OpTypePointer UniformConstant %sampler\n\
        %variable = OpVariable %pointer UniformConstant";
    let module = module_with("", annotations, declarations, "", "");
    assert!(listings(&module).iter().all(|text| text.matches("DescriptorSet").count() == 1));
}

#[test]
fn a_non_semantic_instruction_follows_its_function_or_goes_with_it() {
    let head = "OpExtension \"SPV_KHR_non_semantic_info\"\n%set = OpExtInstImport \"NonSemantic.Notes\"";
    let tail = "%on_main = OpExtInst %void %set 1 %main\n\
        %unused = OpFunction %void None %procedure\n%start = OpLabel\nOpReturn\nOpFunctionEnd\n\
        %on_unused = OpExtInst %void %set 1 %unused\n%on_note = OpExtInst %void %set 2 %on_unused";
    let counts = listings(&module_with(head, "", "", "", tail)).map(|text| text.matches("OpExtInst ").count());
    assert_eq!(counts, [3, 3, 1]);
}

#[test]
fn a_pointer_to_void_is_read() {
    assert!(listings(&assembled("%pointer = OpTypePointer Function %void", "OpReturn"))[0].contains("OpReturn"));
}

#[test]
fn a_volatile_member_counts_at_any_depth() {
    let annotations = "OpDecorate %block Block\nOpMemberDecorate %block 0 Offset 0\nOpMemberDecorate %inner 0 Offset 0\n\
        OpMemberDecorate %inner 0 Volatile\nOpDecorate %buffer DescriptorSet 0\nOpDecorate %buffer Binding 0";
    let declarations = "%inner = OpTypeStruct %uint\n%block = OpTypeStruct %inner\n\
        %to_block = OpTypePointer StorageBuffer %block\n%to_word = OpTypePointer StorageBuffer %uint\n\
        %buffer = OpVariable %to_block StorageBuffer";
    let body = "%word = OpAccessChain %to_word %buffer %zero %zero\n%unused = OpLoad %uint %word\n\
        %first = OpLoad %uint %word\n%second = OpLoad %uint %word\n%change = OpISub %uint %second %first\nOpStore %word %change";
    assert!(
        listings(&module_with("", annotations, declarations, body, ""))
            .iter()
            .all(|text| text.matches("OpLoad").count() == 3)
    );
}

#[test]
fn a_lock_is_released_inside_its_loop() {
    let body =
        "for (;;) { if (atomicCompSwap(words[0], 0u, 1u) != 0u) continue; atomicExchange(words[0], 0u); break; }";
    let text = listing(&compute("", body), &Options::new());
    let merge = text.split("OpLoopMerge ").nth(1).unwrap().split(' ').next().unwrap();
    let behind_loop = text.split(&format!("{merge} = OpLabel")).nth(1).unwrap();
    assert!(text.contains("OpAtomicExchange") && !behind_loop.contains("OpAtomicExchange"), "{text}");
}

#[test]
fn many_variables_on_many_edges_stay_in_memory() {
    const COUNT: usize = 300;
    let each = |line: fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    let body = format!(
        "{} for (uint at = 1u; at < words[0]; at++) switch (words[at]) {{ {} }} {}",
        each(|index| format!("uint r{index} = {index}u;")),
        each(|index| format!("case {index}u: r{index} = r{} * at; break;", (index * 7 + 3) % COUNT)),
        each(|index| format!("words[{index}] = r{index};")),
    );
    let module = compute("", &body);
    let output = compile(&module, &Options::new());
    assert!(output.code.bytes().len() < 5 * module.len(), "{} of {}", output.code.bytes().len(), module.len());
    #[cfg(feature = "check")]
    {
        let settings = relume::check::Settings::new().with_trials(4);
        let findings = relume::Compiler::new().check(&module, &Options::new(), &settings).unwrap();
        assert!(matches!(findings[0].verdict, relume::check::Verdict::Same(_)), "{findings:?}");
    }
}

#[test]
fn long_vectors_pass_through() {
    let source = "#version 460\n#extension GL_EXT_long_vector : require
        layout(binding = 0) buffer Data { vec4 part; float scale; };
        void main() { vector<float, 6> six = vector<float, 6>(part, 1.0, 2.0) * scale; part = vec4(six) + six[5]; }";
    assert!(listings(&compile_glsl("comp", source)).iter().all(|text| text.contains("LongVectorEXT")));
}

#[test]
fn a_function_that_is_an_operand_stays() {
    let source =
        "#version 460\n#extension GL_KHR_cooperative_matrix : require\n#extension GL_NV_cooperative_matrix2 : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = 32) in; layout(binding = 0) buffer Data { float data[]; };
        float twice(const in uint row, const in uint column, const in float x) { return x + x; }
        void main() {
            coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
            coopMatLoad(m, data, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
            coopMatPerElementNV(m, m, twice);
            coopMatStore(m, data, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
        }";
    assert!(listings(&compile_glsl("comp", source)).iter().all(|text| text.contains("OpFAdd")));
}

#[test]
fn enumerants_from_the_future_pass_through() {
    let module =
        module_with("OpCapability !60000", "OpExecutionMode %main !60001\nOpDecorate %main !60002 !7", "", "", "");
    let output = relume::Compiler::new().compile(&module, &Options::new()).unwrap();
    let words = output.code.words().unwrap();
    assert!(
        [&[60_000][..], &[60_001], &[60_002, 7]].iter().all(|run| words.windows(run.len()).any(|found| found == *run))
    );
    assert!(output.reflection.unwrap().capabilities.contains(&"60000".to_owned()));
}

#[test]
fn text_is_named_for_what_it_is() {
    let inputs: [(&[u8], _); 5] = [
        (b"", "empty"),
        (b"\xef\xbb\xbf#version 460\r\nvoid main() {}", "GLSL source"),
        (b"; SPIR-V\nOpCapability Shader", "SPIR-V assembly"),
        (b"\xff\xfec\0b\0u\0f\0f\0e\0r\0", "HLSL source"),
        (b"a shopping list", "text"),
    ];
    for (bytes, kind) in inputs {
        let input = relume::Input::new(bytes).with_format(relume::Format::Spirv);
        let error = relume::Compiler::new().compile(input, &Options::new()).unwrap_err();
        assert!(error.cause().starts_with(&format!("the input is {kind}")), "{error}");
    }
}

#[test]
fn a_value_that_overflows_its_constant_is_refused() {
    let module = compute("layout(constant_id = 0) const float SCALE = 1.0;", "words[0] = floatBitsToUint(SCALE);");
    let outcome = |value: f64| relume::Compiler::new().compile(&module, &Options::new().with_spec_constant(0, value));
    assert!(outcome(1e60).is_err() && outcome(-1e60).is_err() && outcome(1e-60).is_err());
    assert!(outcome(3e38).is_ok() && outcome(f64::INFINITY).is_ok() && outcome(0.0).is_ok());
    assert!("1e999".parse::<relume::SpecValue>().is_err());
}

#[test]
fn a_computed_column_of_a_debug_line_is_no_use_of_its_value() {
    let text = r#"OpCapability Shader
        OpExtension "SPV_KHR_non_semantic_info"
        %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main"
        %file = OpString "a.vert"
        %void = OpTypeVoid
        %procedure = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %source = OpExtInst %void %debug DebugSource %file
        %main = OpFunction %void None %procedure
        %start = OpLabel
        %column = OpIAdd %uint %one %one
        %line = OpExtInst %void %debug DebugLine %source %one %one %one %column
        OpReturn
        OpFunctionEnd"#;
    let listing = crate::listing(&relume_testkit::assemble("vulkan1.0", text), &relume::Options::new());
    assert!(!listing.contains("OpIAdd"), "{listing}");
}

#[test]
fn an_old_if_that_ends_at_the_continue_target_is_read() {
    let declarations =
        "%bool = OpTypeBool\n%shared = OpTypePointer Workgroup %uint\n%word = OpVariable %shared Workgroup";
    let body = "OpBranch %head\n%head = OpLabel\n%count = OpPhi %uint %zero %entry %next %latch\n\
        OpLoopMerge %end %latch None\nOpBranch %test\n%test = OpLabel\n%old = OpLoad %uint %word\n\
        %is_small = OpULessThan %bool %count %old\nOpSelectionMerge %latch None\nOpBranchConditional %is_small %then %latch\n\
        %then = OpLabel\nOpStore %word %count\nOpBranch %latch\n\
        %latch = OpLabel\n%step = OpPhi %uint %old %test %one %then\n%next = OpIAdd %uint %count %step\n\
        %goes_on = OpINotEqual %bool %next %zero\nOpBranchConditional %goes_on %head %end\n%end = OpLabel";
    assert!(listings(&module_with("", "", declarations, body, "")).iter().all(|text| text.contains("OpStore")));
}

fn legalizing() -> Options {
    Options::new().with_spirv_opt_flags(["--legalize-hlsl"]).unwrap()
}

#[test]
fn legalizing_marks_the_description_that_refers_forward() {
    let head = "OpExtension \"SPV_KHR_non_semantic_info\"\n%set = OpExtInstImport \"NonSemantic.Own\"";
    let declarations = "%class = OpExtInst %void %set 1 %method\n%method = OpExtInst %void %set 2 %class";
    let text = listing(&module_with(head, "", declarations, "", ""), &legalizing());
    assert_eq!(text.matches("OpExtInstWithForwardRefsKHR").count(), 1, "{text}");
}

#[test]
fn legalizing_drops_an_output_without_a_location_or_fails() {
    let module_that_stores = |stored: &str| {
        let text = format!(
            "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint Vertex %main \"main\" %result\nOpName %result \"result\"\n\
             %void = OpTypeVoid\n%procedure = OpTypeFunction %void\n%float = OpTypeFloat 32\n%stored = {stored}\n\
             %output = OpTypePointer Output %float\n%result = OpVariable %output Output\n\
             %main = OpFunction %void None %procedure\n%entry = OpLabel\nOpStore %result %stored\nOpReturn\nOpFunctionEnd"
        );
        assemble("vulkan1.1", &text)
    };
    assert!(!listing(&module_that_stores("OpUndef %float"), &legalizing()).contains("OpVariable"));
    let error = Compiler::new().compile(&module_that_stores("OpConstant %float 1"), &legalizing()).unwrap_err();
    assert!(error.cause().contains("\"result\" cannot be made legal"), "{error}");
}
