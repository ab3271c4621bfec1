//! `relume-opt` on spirv-opt's command lines, judged by spirv-val and by what the output holds.

use std::fs;
use std::process::Command;

use relume_testkit::{assemble, compile_glsl, glslang, validate};

const SHADER: &str = "#version 460
    layout(constant_id = 0) const bool doubles = false;
    layout(constant_id = 1) const int count = 3;
    layout(constant_id = 2) const float unused = 1.5;
    layout(binding = 0) buffer Results { int results[]; };
    layout(binding = 7) uniform sampler2D idle;
    int scaled(int value) { return doubles ? 2 * value : value; }
    void main() { results[0] = scaled(count + 100); }";

/// Runs a shell-like command line in a folder where `in.spv` holds the module, and gives `out.spv` or the complaint.
fn run(line: &str, module: &[u8]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("in.spv"), module).unwrap();
    fs::write(file("config"), "\u{feff}# it's a comment\r\n--strip-debug # another\r\n-O\r\n").unwrap();
    fs::write(file("loop"), "-Oconfig=loop").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_relume-opt"));
    command.args(shlex::split(line).unwrap()).current_dir(&folder).stdin(fs::File::open(file("in.spv")).unwrap());
    let outcome = command.output().unwrap();
    if outcome.status.success() {
        let written = || fs::read(file("out.spv")).or_else(|_| fs::read(file("in.spv"))).unwrap();
        return Ok(if outcome.stdout.is_empty() { written() } else { outcome.stdout });
    }
    let complaint = String::from_utf8(outcome.stderr).unwrap();
    assert_eq!((outcome.status.code(), complaint.lines().count()), (Some(1), 1), "{line}: {complaint}");
    assert!(!file("out.spv").exists() && fs::read(file("in.spv")).unwrap() == module, "{line}: a file was written");
    Err(complaint)
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The listing of the output for these flags, which must be valid.
#[track_caller]
fn listing(flags: &str, module: &[u8]) -> String {
    let output = run(&format!("{flags} in.spv -o out.spv"), module).unwrap();
    relume_testkit::assert_valid(&words(&output));
    relume::disassemble(&output).unwrap()
}

#[test]
fn it_optimizes_only_when_a_pass_is_named() {
    let module = compile_glsl("comp", SHADER);
    for flags in ["", "--strip-debug --compact-ids", "--skip-validation --max-id-bound=4194303 --target-env=vulkan1.3"]
    {
        assert!(listing(flags, &module).contains("FunctionCall"), "{flags}");
    }
    for flags in
        ["-O", "-Os", "--ccp", "--scalar-replacement=100", "--inline-entry-points-exhaustive", "-Oconfig=config"]
    {
        assert!(!listing(flags, &module).contains("FunctionCall"), "{flags}");
    }
}

#[test]
fn names_bindings_and_constants_stay_as_asked() {
    let module = compile_glsl("comp", SHADER);
    assert!(listing("-O", &module).contains("Results"));
    assert!(!listing("-Oconfig=config", &module).contains("Results"));
    assert!(!listing("-O", &module).contains("Binding 7"));
    assert!(listing("-O --preserve-bindings", &module).contains("Binding 7"));
    assert!(listing("-O --preserve-spec-constants", &module).contains("SpecId 2"));
}

#[test]
fn defaults_count_only_before_freezing() {
    let module = compile_glsl("comp", SHADER);
    let has_constant = |flags: &str, value: &str| {
        let listing = listing(flags, &module);
        assert!(!listing.contains("SpecConstant"), "{flags}");
        listing.lines().any(|line| line.contains("OpConstant ") && line.ends_with(value))
    };
    assert!(has_constant("--set-spec-const-default-value '0:true 1:11' --freeze-spec-const -O", " 222"));
    assert!(has_constant("--freeze-spec-const --set-spec-const-default-value=1:11 -O", " 103"));
}

#[test]
fn streams_and_the_input_itself_get_the_same_bytes() {
    let module = compile_glsl("comp", SHADER);
    let expected = run("-O in.spv -o out.spv", &module).unwrap();
    assert_ne!(expected, module);
    for line in ["in.spv -o in.spv -O", "-O - -o -", "-O -o -"] {
        assert_eq!(run(line, &module).unwrap(), expected, "{line}");
    }
}

#[test]
fn a_failure_names_its_cause_and_writes_nothing() {
    let module = compile_glsl("comp", SHADER);
    let failures = [
        ("--no-such-pass", "not a flag"),
        ("--switch-descriptorset=0", "FROM:TO"),
        ("--struct-packing=Absent:std140", "Absent"),
        ("--strip-debug=1", "takes no value"),
        ("--scalar-replacement=many", "takes a number"),
        ("other.spv", "more than one input"),
        ("--target-env=vulkan1.1", "at most 1.3"),
        ("--target-env=opencl2.0", "not an environment"),
        ("-Oconfig=absent", "absent"),
        ("-Oconfig=loop", "cannot stand in a config file"),
        ("--set-spec-const-default-value 1", "ID:VALUE"),
        ("--set-spec-const-default-value '1:2 1:3'", "two values"),
        ("--set-spec-const-default-value 1:0.5", "does not fit"),
    ];
    for (flags, cause) in failures {
        let complaint = run(&format!("{flags} in.spv -o out.spv"), &module).unwrap_err();
        assert!(complaint.contains(cause), "{flags}: {complaint}");
    }
    assert!(run("-O in.spv", &module).unwrap_err().contains("-o is missing"));
    assert!(run("-O in.spv -o in.spv", b"not a module").unwrap_err().contains("in.spv: offset 0x0"));
}

#[test]
fn canonical_ids_do_not_depend_on_those_of_the_input() {
    let module = compile_glsl("comp", SHADER);
    let renumbered = relume_testkit::spirv_opt(&["--canonicalize-ids"], &module);
    assert_ne!(module, renumbered);
    let line = "--canonicalize-ids in.spv -o out.spv";
    assert_eq!(run(line, &module), run(line, &renumbered));
}

#[test]
fn reports_go_to_standard_error() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.spv"), compile_glsl("comp", SHADER)).unwrap();
    for (flag, expected) in [("--print-all", "function @"), ("--time-report", " ms")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_relume-opt"));
        let outcome = command.args([flag, "-O", "in.spv", "-o", "-"]).current_dir(&folder).output().unwrap();
        relume_testkit::assert_valid(&words(&outcome.stdout));
        assert!(String::from_utf8(outcome.stderr).unwrap().contains(expected), "{flag}");
    }
}

#[track_caller]
fn assert_legalized(module: &[u8]) {
    assert!(validate(&words(module)).is_err(), "the input is legal already");
    listing("--legalize-hlsl", module);
}

#[test]
fn resources_in_variables_structs_and_parameters_become_legal() {
    let source = "
        Texture2D first, second; SamplerState nearest;
        struct Layer { Texture2D image; SamplerState state; float weight; };
        static Layer shared_layer;
        Layer make(Texture2D image) { Layer layer; layer.image = image; layer.state = nearest; layer.weight = 2; return layer; }
        Texture2D choose(bool is_first) { if (is_first) return first; return second; }
        float4 read(Layer layer, float2 at) { return layer.image.Sample(layer.state, at) * layer.weight; }
        float4 main(float2 at : TEXCOORD) : SV_Target {
            Layer layers[2];
            layers[0] = make(choose(true)); layers[1] = make(choose(false)); shared_layer = layers[1];
            float4 sum = read(shared_layer, at);
            [unroll] for (int i = 0; i < 2; i++) sum += read(layers[i], at + i);
            return sum;
        }";
    assert_legalized(
        &glslang(&["-V", "-D", "-Od", "--auto-map-bindings", "-e", "main", "-S", "frag"], source).unwrap(),
    );
}

fn raw_hlsl(stage: &str, source: &str) -> Vec<u8> {
    glslang(&["-V", "-D", "-Od", "--auto-map-bindings", "-e", "main", "-S", stage], source).unwrap()
}

#[test]
fn offsets_interpolants_and_image_atomics_become_legal() {
    let offset = "Texture2D image; SamplerState state;
        float4 shifted(int2 by) { return image.Sample(state, float2(0, 0), by); }
        float4 main() : SV_Target { return shifted(int2(1, -2)); }";
    assert!(listing("--legalize-hlsl", &raw_hlsl("frag", offset)).contains("ConstOffset"));

    let interpolant =
        "float4 main(float4 shade : COLOR) : SV_Target { return EvaluateAttributeAtCentroid(shade.yxzw); }";
    assert_legalized(&raw_hlsl("frag", interpolant));

    let atomic = "RWTexture2D<uint> counts;
        void count(RWTexture2D<uint> image) { InterlockedAdd(image[int2(0, 0)], 1); }
        void main() { RWTexture2D<uint> copy = counts; count(copy); }";
    assert_legalized(&raw_hlsl("frag", atomic));
}

#[test]
fn what_stays_illegal_is_an_error() {
    let source = "Texture2D first, second;
        float4 main(float4 at : SV_Position) : SV_Target {
            Texture2D images[2]; images[0] = second; images[1] = first;
            return images[uint(at.x)].Load(int3(0, 0, 0));
        }";
    let complaint = run("--legalize-hlsl in.spv -o out.spv", &raw_hlsl("frag", source)).unwrap_err();
    assert!(complaint.contains("cannot be made legal"), "{complaint}");
}

#[test]
fn interlock_sections_are_joined() {
    let module = assemble(
        "vulkan1.1",
        r#"OpCapability Shader
        OpCapability FragmentShaderPixelInterlockEXT
        OpExtension "SPV_EXT_fragment_shader_interlock"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main"
        OpExecutionMode %main OriginUpperLeft
        OpExecutionMode %main PixelInterlockOrderedEXT
        %void = OpTypeVoid
        %bool = OpTypeBool
        %unknown = OpSpecConstantTrue %bool
        %plain = OpTypeFunction %void
        %main = OpFunction %void None %plain
        %start = OpLabel
        OpBeginInvocationInterlockEXT
        OpEndInvocationInterlockEXT
        OpSelectionMerge %end None
        OpBranchConditional %unknown %again %end
        %again = OpLabel
        OpBeginInvocationInterlockEXT
        OpEndInvocationInterlockEXT
        OpBranch %end
        %end = OpLabel
        OpReturn
        OpFunctionEnd"#,
    );
    let listing = listing("--legalize-hlsl", &module);
    assert_eq!(listing.matches("OpBeginInvocationInterlockEXT").count(), 1, "{listing}");
    let end = listing.find("OpEndInvocationInterlockEXT").unwrap();
    assert!(listing.find("OpBeginInvocationInterlockEXT").unwrap() < end, "{listing}");
}

/// A compute shader as DXC writes it, with a structured buffer `%buffer` and a group-shared `%shared`.
fn dxc_module(functions: &str) -> Vec<u8> {
    let declarations = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        OpDecorate %words ArrayStride 4
        OpMemberDecorate %Buffer 0 Offset 0
        OpDecorate %Buffer BufferBlock
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %four = OpConstant %uint 4
        %words = OpTypeRuntimeArray %uint
        %row = OpTypeArray %uint %four
        %Buffer = OpTypeStruct %words
        %to_buffer = OpTypePointer Uniform %Buffer
        %to_word = OpTypePointer Uniform %uint
        %to_alias = OpTypePointer Function %to_buffer
        %to_static_alias = OpTypePointer Private %to_buffer
        %Holder = OpTypeStruct %to_buffer
        %to_holder = OpTypePointer Function %Holder
        %to_shared_row = OpTypePointer Workgroup %row
        %to_local_row = OpTypePointer Function %row
        %to_local_word = OpTypePointer Function %uint
        %plain = OpTypeFunction %void
        %takes_alias = OpTypeFunction %void %to_alias
        %takes_row = OpTypeFunction %void %to_local_row
        %buffer = OpVariable %to_buffer Uniform
        %shared = OpVariable %to_shared_row Workgroup
        %static_alias = OpVariable %to_static_alias Private
        %main = OpFunction %void None %plain
        %start = OpLabel
    "#;
    assemble("vulkan1.1", &format!("{declarations}{functions}\nOpReturn\nOpFunctionEnd"))
}

#[test]
fn aliases_of_a_buffer_become_legal() {
    assert_legalized(&dxc_module(
        "%holder = OpVariable %to_holder Function
        OpStore %static_alias %buffer
        %copy = OpLoad %to_buffer %static_alias
        %member = OpAccessChain %to_alias %holder %zero
        OpStore %member %copy
        %call = OpFunctionCall %void %fill %member
        OpReturn
        OpFunctionEnd
        %fill = OpFunction %void DontInline %takes_alias
        %alias = OpFunctionParameter %to_alias
        %body = OpLabel
        %target = OpLoad %to_buffer %alias
        %word = OpAccessChain %to_word %target %zero %zero
        OpStore %word %four",
    ));
}

#[test]
fn shared_memory_as_an_argument_becomes_legal() {
    let module = dxc_module(
        "%call = OpFunctionCall %void %fill %shared
        OpReturn
        OpFunctionEnd
        %fill = OpFunction %void None %takes_row
        %target = OpFunctionParameter %to_local_row
        %body = OpLabel
        %word = OpAccessChain %to_local_word %target %zero
        OpStore %word %four",
    );
    assert_legalized(&module);
    assert!(run("in.spv -o out.spv", &module).unwrap_err().contains("needs legalization"));
}
