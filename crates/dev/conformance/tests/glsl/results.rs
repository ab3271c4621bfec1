//! Small programs that GLSL has no direct words for give the right values on lavapipe, by way of glslang.

use std::sync::LazyLock;

use relume::{Compiler, Language, Level, Options, Output};
use relume_device::{Device, Shader};
use relume_plan::{Format, Plan, Resource, Stage, Texture, Work};
use relume_testkit::{assemble, compile_glsl};

fn to_glsl(module: &[u8], options: Options) -> Output {
    Compiler::new().compile(module, &options.with_language(Language::Glsl)).unwrap()
}

fn plan_with(words: &[u32]) -> Plan {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let block = plan.add_block("words", bytemuck::cast_slice(words));
    plan.bind(0, 0, Resource::StorageBuffer(block));
    plan
}

/// The first block after the text ran.
fn run(output: &Output, plan: &Plan) -> Vec<u32> {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());
    let code: Vec<u32> = bytemuck::pod_collect_to_vec(&compile_glsl("comp", output.code.text().unwrap()));
    relume_testkit::assert_valid(&code);
    let outcome = DEVICE.run(plan, &[Shader { stage: Stage::Compute, words: &code, entry_point: "main" }]).unwrap();
    bytemuck::pod_collect_to_vec(&outcome.blocks[0].bytes)
}

#[track_caller]
fn assert_gives(module: &[u8], before: &[u32], after: &[u32]) {
    for level in [Level::None, Level::Full] {
        let output = to_glsl(module, Options::new().with_level(level));
        assert_eq!(run(&output, &plan_with(before)), after, "{}", output.code.text().unwrap());
    }
}

fn kernel(rest: &str) -> Vec<u8> {
    compile_glsl("comp", &format!("#version 460\nlayout(binding = 0) buffer Data {{ uint words[]; }};\n{rest}"))
}

/// A compute shader whose buffer `%data` is a run-time array of `%element`.
fn assembly(needs: &str, decorations: &str, globals: &str, body: &str) -> Vec<u8> {
    let text = format!(
        "OpCapability Shader\n{needs}\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\" %data
         OpExecutionMode %main LocalSize 1 1 1\n{decorations}\nOpDecorate %Data Block\nOpMemberDecorate %Data 0 Offset 0
         OpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0
         %void = OpTypeVoid\n%procedure = OpTypeFunction %void\n%uint = OpTypeInt 32 0\n%float = OpTypeFloat 32
         %0 = OpConstant %uint 0\n%1 = OpConstant %uint 1\n%5 = OpConstant %uint 5\n%7 = OpConstant %uint 7\n{globals}
         %elements = OpTypeRuntimeArray %element\n%Data = OpTypeStruct %elements
         %whole = OpTypePointer StorageBuffer %Data\n%part = OpTypePointer StorageBuffer %element
         %data = OpVariable %whole StorageBuffer\n%main = OpFunction %void None %procedure\n%entry = OpLabel
         %first = OpAccessChain %part %data %0 %0\n{body}\nOpReturn\nOpFunctionEnd"
    );
    assemble("vulkan1.3", &text)
}

#[test]
fn a_store_leaves_the_gaps_of_structs_alone() {
    let module = assembly(
        "",
        "OpMemberDecorate %Item 0 Offset 0\nOpMemberDecorate %Item 1 Offset 8
         OpDecorate %element ArrayStride 12\nOpDecorate %elements ArrayStride 60",
        "%Item = OpTypeStruct %uint %uint\n%element = OpTypeArray %Item %5\n%item = OpConstantComposite %Item %5 %7
         %items = OpConstantComposite %element %item %item %item %item %item",
        "OpStore %first %items",
    );
    assert_gives(&module, &[9; 15], &[5, 9, 7].repeat(5));
}

#[test]
fn an_integer_that_looks_like_a_signalling_nan_is_stored_unchanged() {
    let module = kernel(
        "layout(binding = 0) buffer Floats { float floats[]; };
         void main() {
             uint word = 0xff8040c0u;
             if (words[0] == 1u) word = floatBitsToUint(floats[1]);
             if (words[0] == 2u) word = floatBitsToUint(floats[2]);
             words[3] = word;
         }",
    );
    assert_gives(&module, &[0; 4], &[0, 0, 0, 0xff80_40c0]);
}

#[test]
fn a_default_without_permissions_forbids_reassociation() {
    let module = assembly(
        "OpCapability FloatControls2\nOpExtension \"SPV_KHR_float_controls2\"",
        "OpExecutionModeId %main FPFastMathDefault %float %0\nOpDecorate %elements ArrayStride 4\nOpMemberDecorate %element 0 Offset 0",
        "%element = OpTypeStruct %float\n%big = OpConstant %float 16777216",
        "%old = OpLoad %element %first\n%x = OpCompositeExtract %float %old 0\n%sum = OpFAdd %float %x %big
         %y = OpFSub %float %sum %big\n%new = OpCompositeConstruct %element %y\nOpStore %first %new",
    );
    assert_gives(&module, &[0.75f32.to_bits()], &[0]);
}

#[test]
fn a_conversion_rounds_in_its_own_direction() {
    // 1 + 1.5 last places of a half, the same below zero, and a number beyond the greatest half.
    let inputs = [0x3f80_3000, 0xbf80_3000, 1e6f32.to_bits(), 0];
    for (mode, halves) in [
        ("RTE", [0x3c02, 0xbc02, 0x7c00]),
        ("RTZ", [0x3c01, 0xbc01, 0x7bff]),
        ("RTP", [0x3c02, 0xbc01, 0x7c00]),
        ("RTN", [0x3c01, 0xbc02, 0x7bff]),
    ] {
        let module = assembly(
            "OpCapability Float16\nOpCapability StorageBuffer16BitAccess",
            &format!(
                "OpDecorate %elements ArrayStride 32\nOpMemberDecorate %element 0 Offset 0
                 OpMemberDecorate %element 1 Offset 16\nOpDecorate %short FPRoundingMode {mode}"
            ),
            "%half = OpTypeFloat 16\n%vec4 = OpTypeVector %float 4\n%hvec4 = OpTypeVector %half 4
             %element = OpTypeStruct %vec4 %hvec4\n%source = OpTypePointer StorageBuffer %vec4
             %target = OpTypePointer StorageBuffer %hvec4",
            "%from = OpAccessChain %source %first %0\n%to = OpAccessChain %target %first %1
             %x = OpLoad %vec4 %from\n%short = OpFConvert %hvec4 %x\nOpStore %to %short",
        );
        let rounded = [halves[0] | halves[1] << 16, halves[2], 0, 0];
        assert_gives(&module, &[inputs, [0; 4]].concat(), &[inputs, rounded].concat());
    }
}

#[test]
fn an_array_of_a_specialized_length_is_copied_in_full() {
    let module = kernel(
        "layout(constant_id = 0) const uint LANES = 2;
         void gather(inout uint totals[LANES], uint from) { for (uint i = 0; i < LANES; i++) totals[i] += words[from + i]; }
         void main() {
             uint totals[LANES];
             for (uint i = 0; i < LANES; i++) totals[i] = 100u;
             gather(totals, 0u); gather(totals, 3u);
             for (uint i = 0; i < LANES; i++) words[i] = totals[i];
         }",
    );
    let mut plan = plan_with(&[1, 2, 3, 10, 20, 30]);
    plan.specialization.push(relume_plan::Specialization { id: 0, bytes: 3u32.to_le_bytes().into() });
    for level in [Level::None, Level::Full] {
        assert_eq!(run(&to_glsl(&module, Options::new().with_level(level)), &plan), [111, 122, 133, 10, 20, 30]);
    }
}

#[test]
fn a_fixed_constant_gives_an_array_its_length() {
    let module = kernel(
        "layout(local_size_x_id = 0) in; shared uint tile[gl_WorkGroupSize.x];
         void main() {
             uint i = gl_LocalInvocationIndex;
             tile[i] = words[i]; barrier(); words[i] = tile[gl_WorkGroupSize.x - 1u - i];
         }",
    );
    let output = to_glsl(&module, Options::new().with_spec_constant(0, 3u32));
    assert_eq!(run(&output, &plan_with(&[1, 2, 3])), [3, 2, 1]);
}

#[test]
fn a_function_that_takes_a_storage_image_is_inlined() {
    let text = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\" %data %picture
        OpExecutionMode %main LocalSize 1 1 1\nOpDecorate %Data Block\nOpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0
        OpDecorate %picture DescriptorSet 0\nOpDecorate %picture Binding 1\nOpDecorate %picture NonWritable
        %void = OpTypeVoid\n%procedure = OpTypeFunction %void\n%uint = OpTypeInt 32 0\n%0 = OpConstant %uint 0
        %uvec2 = OpTypeVector %uint 2\n%uvec4 = OpTypeVector %uint 4\n%origin = OpConstantNull %uvec2
        %Data = OpTypeStruct %uvec4\n%whole = OpTypePointer StorageBuffer %Data\n%part = OpTypePointer StorageBuffer %uvec4
        %data = OpVariable %whole StorageBuffer\n%image = OpTypeImage %uint 2D 0 0 0 2 Rgba32ui
        %handle = OpTypePointer UniformConstant %image\n%picture = OpVariable %handle UniformConstant
        %reader = OpTypeFunction %uvec4 %handle\n%peek = OpFunction %uvec4 DontInline %reader
        %which = OpFunctionParameter %handle\n%start = OpLabel\n%loaded = OpLoad %image %which
        %texel = OpImageRead %uvec4 %loaded %origin\nOpReturnValue %texel\nOpFunctionEnd
        %main = OpFunction %void None %procedure\n%entry = OpLabel\n%found = OpFunctionCall %uvec4 %peek %picture
        %to = OpAccessChain %part %data %0\nOpStore %to %found\nOpReturn\nOpFunctionEnd";
    let output = to_glsl(&assemble("vulkan1.3", text), Options::new().with_level(Level::None));
    assert!(output.notices[0].contains("a storage image as a parameter"), "{:?}", output.notices);

    let mut plan = plan_with(&[0; 4]);
    let texels = plan.add_block("texels", bytemuck::cast_slice(&[4u32, 3, 2, 1]));
    let texture = plan.add_texture(Texture::new_2d(texels, Format::RGBA32_UINT, 1, 1));
    plan.bind(0, 1, Resource::StorageImage(texture));
    assert_eq!(run(&output, &plan), [4, 3, 2, 1]);
}
