//! The GLSL that relume writes compiles with glslang, and reads as it should.

mod cases;

use relume::glsl::{self, Dialect};
use relume::{Compiler, ErrorKind, Language, Level, Options};
use relume_testkit::{assemble, compile_glsl, glslang};

fn write(module: &[u8], level: Level, glsl: glsl::Options) -> relume::Result<String> {
    let options = Options::new().with_language(Language::Glsl).with_level(level).with_glsl(glsl);
    Ok(Compiler::new().compile(module, &options)?.code.text().unwrap().to_owned())
}

/// The text for a source, once glslang has accepted it.
fn round_trip(stage: &str, source: &str, level: Level) -> String {
    let text = write(&compile_glsl(stage, source), level, glsl::Options::new()).unwrap();
    compile_glsl(stage, &text);
    text
}

fn kernel(body: &str) -> String {
    format!(
        "#version 460\nlayout(local_size_x = 1) in;\n\
         layout(binding = 0) buffer Data {{ int n; float x; int a[]; }} data;\nvoid main() {{ {body} }}"
    )
}

#[track_caller]
fn assert_has(text: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(text.contains(fragment), "`{fragment}` is not in:\n{text}");
    }
}

#[test]
fn every_stage_and_feature_compiles() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/glsl/shaders");
    let paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let stage = path.extension().unwrap().to_str().unwrap();
        let source = std::fs::read_to_string(&path).unwrap();
        round_trip(stage, &source, Level::None);
        round_trip(stage, &source, Level::Full);
    }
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
    let text = round_trip("comp", &source, Level::None);
    assert_has(&text, &["for (int i = 0; i < data.n; i++) {", "continue;", "data.a[i] > 7 && data.a[i + 1] > 9"]);
    assert_has(&text, &["data.x *= 2.6;", "} else if (i == 5) {", "data.n--;", "} while (data.x < 4.0);"]);
    assert_has(&round_trip("comp", &source, Level::Full), &["for (int i = 0;", "; i++) {", "continue;"]);
}

#[test]
fn hints_come_back_and_need_their_extension() {
    let source = kernel(
        "[[dont_unroll]] for (int i = 0; i < data.n; i++) { [[branch]] if (data.a[i] > 0) data.x++; }
         [[flatten]] switch (data.n) { case 1: data.x = 2.0; }",
    )
    .replace("460", "460\n#extension GL_EXT_control_flow_attributes : require");
    let text = round_trip("comp", &source, Level::None);
    assert_has(&text, &["[[dont_unroll]] for (int i", "[[branch]] if (data.a[i] > 0)", "[[flatten]] switch (data.n)"]);
}

#[test]
fn an_inlined_search_is_a_plain_loop() {
    let source = kernel("data.n = find(); data.x = 1.0;").replace(
        "void main",
        "int find() { for (int i = 0; i < data.n; i++) { if (data.a[i] == 7) return i; } data.a[0] = 7; return 0; }
         void main",
    );
    assert_has(&round_trip("comp", &source, Level::Full), &["bool done = false;", "i < data.n; i++) {"]);
}

#[test]
fn a_flattened_branch_is_a_branch_again() {
    let source = kernel(
        "int low = 0, high = data.n;
         while (low < high) { int mid = (low + high) >> 1; if (data.a[mid] < 5) low = mid + 1; else high = mid; }
         data.n = low;",
    );
    assert_has(&round_trip("comp", &source, Level::Full), &["if (data.a[mid] < 5) {", "low = mid + 1;", "high = mid;"]);
}

#[test]
fn scalar_code_reads_as_vectors_with_telling_names() {
    let source = "#version 460
        layout(location = 0) in vec3 v; layout(location = 1) in float s; layout(location = 0) out vec3 color;
        void main() { color = vec3(s * v.x, s * v.y, s * v.z); if (0.5 < s) discard; }";
    assert_has(&round_trip("frag", source, Level::None), &["color = s * v;", "if (s > 0.5) {"]);

    let source = kernel("data.a[data.a[0]] += 2;");
    assert_has(&round_trip("comp", &source, Level::Full), &["int index = data.a[0];"]);
}

#[test]
fn a_load_does_not_cross_a_store() {
    let text = round_trip("comp", &kernel("int old = data.a[data.n]; data.a[1] = 5; data.a[2] = old;"), Level::Full);
    assert!(text.find("data.a[data.n]").unwrap() < text.find("data.a[1] = 5").unwrap(), "{text}");
}

#[test]
fn precise_stays_precise() {
    let text = round_trip("comp", &kernel("precise float y = data.x * 3.0 + 1.0; data.x = y;"), Level::Full);
    assert_has(&text, &["precise float y = data.x * 3.0 + 1.0;"]);
}

fn fragment_with_names(names: [&str; 2]) -> Vec<u8> {
    let [input, output] = names;
    let text = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint Fragment %main \"main\" %in %out
         OpExecutionMode %main OriginUpperLeft\nOpName %in \"{input}\"\nOpName %out \"{output}\"
         OpDecorate %in Location 0\nOpDecorate %out Location 0
         %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%f32 = OpTypeFloat 32
         %pin = OpTypePointer Input %f32\n%pout = OpTypePointer Output %f32
         %in = OpVariable %pin Input\n%out = OpVariable %pout Output
         %main = OpFunction %void None %fn\n%entry = OpLabel\n%x = OpLoad %f32 %in
         %y = OpFRem %f32 %x %x\nOpStore %out %y\nOpReturn\nOpFunctionEnd"
    );
    assemble("vulkan1.3", &text)
}

#[test]
fn names_are_legal_unique_and_inert() {
    for names in [["a; }\n#error injected", "a"], ["trunc", "vec3"], ["gl_FragCoord", "frem"], ["x", "x"], ["__", "1"]]
    {
        let text = write(&fragment_with_names(names), Level::None, glsl::Options::new()).unwrap();
        assert!(!text.contains("#error"), "{text}");
        compile_glsl("frag", &text);
    }
}

#[test]
fn a_location_holds_two_types_and_a_precise_half_stays_rounded() {
    let text = "OpCapability Shader\nOpCapability Float16\nOpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %count %in %out\nOpExecutionMode %main OriginUpperLeft
        OpDecorate %count Location 0\nOpDecorate %count Flat\nOpDecorate %out Location 0
        OpDecorate %in Location 0\nOpDecorate %in Component 1\nOpDecorate %in Flat\nOpDecorate %short NoContraction
        %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%f32 = OpTypeFloat 32\n%f16 = OpTypeFloat 16\n%u32 = OpTypeInt 32 0
        %pcount = OpTypePointer Input %u32\n%pin = OpTypePointer Input %f32\n%pout = OpTypePointer Output %f32
        %count = OpVariable %pcount Input\n%in = OpVariable %pin Input\n%out = OpVariable %pout Output
        %main = OpFunction %void None %fn\n%entry = OpLabel\n%x = OpLoad %f32 %in
        %short = OpFConvert %f16 %x\n%long = OpFConvert %f32 %short\nOpStore %out %long\nOpReturn\nOpFunctionEnd";
    let text = write(&assemble("vulkan1.3", text), Level::None, glsl::Options::new()).unwrap();
    assert_has(&text, &["packHalf2x16"]);
    let listing = relume::disassemble(&compile_glsl("frag", &text)[..]).unwrap();
    assert_eq!((listing.matches("Location 0").count(), listing.matches("Component 1").count()), (3, 1), "{listing}");
}

#[test]
fn the_residency_of_a_buffer_is_an_intrinsic() {
    let shader = std::fs::read(relume_testkit::fixtures().join("hlsl/residency.dxil")).unwrap();
    let text = write(&shader, Level::Full, glsl::Options::new()).unwrap();
    let listing = relume::disassemble(&compile_glsl("comp", &text)[..]).unwrap();
    assert_eq!(listing.matches("OpImageSparseFetch").count(), 3, "{listing}");
}

#[test]
fn a_control_shader_tells_what_its_evaluation_shader_must_declare() {
    let text =
        "OpCapability Tessellation\nOpMemoryModel Logical GLSL450\nOpEntryPoint TessellationControl %main \"main\"
        OpExecutionMode %main OutputVertices 3\nOpExecutionMode %main Quads\nOpExecutionMode %main VertexOrderCw
        %void = OpTypeVoid\n%fn = OpTypeFunction %void
        %main = OpFunction %void None %fn\n%entry = OpLabel\nOpReturn\nOpFunctionEnd";
    let text = write(&assemble("vulkan1.3", text), Level::None, glsl::Options::new()).unwrap();
    assert_has(&text, &["// The evaluation shader must declare layout(quads, cw) in;"]);
    compile_glsl("tesc", &text);
}

#[test]
fn opengl_combines_samplers_and_flattens_sets() {
    let source = "#version 460
        layout(set = 1, binding = 2) uniform texture2D albedo;
        layout(binding = 0) uniform sampler soft; layout(binding = 1) uniform sampler hard;
        layout(push_constant) uniform Push { vec2 uv; };
        layout(location = 0) out vec4 color;
        void main() { color = texture(sampler2D(albedo, soft), uv) + texture(sampler2D(albedo, hard), uv); }";
    let opengl = glsl::Options::new().with_dialect(Dialect::OpenGl);
    let text = write(&compile_glsl("frag", source), Level::Full, opengl.clone()).unwrap();
    assert_has(
        &text,
        &["(binding = 18) uniform sampler2D albedo_soft;", "(binding = 19) uniform sampler2D albedo_hard;"],
    );
    glslang(&["-G", "-S", "frag"], &text).unwrap();

    let error = write(&compile_glsl("task", include_str!("shaders/launch.task")), Level::Full, opengl).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_has(error.cause(), &["OpenGL", "TaskEXT"]);
}

#[test]
fn the_debug_mode_keeps_each_instruction_with_its_place() {
    let module = glslang(&["-V", "-g", "-S", "comp"], &kernel("data.x = data.x * 3.0 + 1.0;")).unwrap();
    let text = write(&module, Level::None, glsl::Options::new().with_debug(true)).unwrap();
    assert_has(&text, &["float f1 = data.x;  // line 4", "float f2 = f1 * 3.0;  // line 4", "data.x = f3;"]);
}

#[test]
fn deep_nesting_needs_little_stack_and_text() {
    const DEPTH: usize = 1000;
    let opening: String = (0..DEPTH).map(|level| format!("if (data.a[{level}] > 0) {{ data.n++;")).collect();
    let module = compile_glsl("comp", &kernel(&(opening + &"}".repeat(DEPTH))));
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let text =
        thread.spawn(move || write(&module, Level::None, glsl::Options::new())).unwrap().join().unwrap().unwrap();
    assert_eq!(text.matches("data.n++;").count(), DEPTH);
    assert!(text.len() < 400 * DEPTH);
}

fn without_names(source: &str, level: Level) -> String {
    let options = Options::new().with_language(Language::Glsl).with_level(level).with_debug_stripped(true);
    let text =
        Compiler::new().compile(&compile_glsl("comp", source), &options).unwrap().code.text().unwrap().to_owned();
    compile_glsl("comp", &text);
    text
}

#[test]
fn volatile_loads_keep_their_number_and_order() {
    let source = "#version 460\nlayout(binding = 0) volatile buffer V { uint a, b; } v;
        layout(binding = 1) buffer B { uvec2 pair; uint difference; };
        void main() { uint first = v.a, second = v.b; difference = second - first; pair = uvec2(v.b, v.b); }";
    let text = without_names(source, Level::Full);
    let loads =
        Vec::from_iter(text.match_indices(".m").filter_map(|(at, _)| text[at + 2..].get(..2)?.strip_suffix(')')));
    assert_eq!(loads, ["0", "1", "1", "1"], "{text}");
}

#[test]
fn a_volatile_access_makes_its_buffer_volatile() {
    let source = "#version 460\n#extension GL_KHR_memory_scope_semantics : require\n#pragma use_vulkan_memory_model
        layout(binding = 0) volatile buffer V { uint flag; }; void main() { while (flag == 0u) {} }";
    assert_has(&round_trip("comp", source, Level::Full), &["volatile "]);
}

#[test]
fn a_guarded_index_does_not_become_a_constant_out_of_bounds() {
    let source = "#version 460\nlayout(binding = 0) buffer B { uint a[4], result; };
        void main() { int i = -1; if (i >= 0) result = a[i]; }";
    assert!(!without_names(source, Level::None).contains("[-1]"));
}

#[test]
fn a_wide_index_stays_non_uniform() {
    let source = "OpCapability Shader\nOpCapability Int64\nOpCapability ShaderNonUniform\nOpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %buffers\nOpExecutionMode %main LocalSize 1 1 1
        OpDecorate %buffers DescriptorSet 0\nOpDecorate %buffers Binding 0\nOpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0\nOpDecorate %chosen NonUniform
        %void = OpTypeVoid\n%procedure = OpTypeFunction %void\n%ulong = OpTypeInt 64 0\n%uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0\n%four = OpConstant %uint 4\n%block = OpTypeStruct %ulong
        %blocks = OpTypeArray %block %four\n%whole = OpTypePointer StorageBuffer %blocks
        %part = OpTypePointer StorageBuffer %ulong\n%buffers = OpVariable %whole StorageBuffer
        %main = OpFunction %void None %procedure\n%entry = OpLabel\n%first = OpAccessChain %part %buffers %zero %zero
        %index = OpLoad %ulong %first\n%chosen = OpAccessChain %part %buffers %index %zero\nOpStore %chosen %index
        OpReturn\nOpFunctionEnd";
    let text = write(&assemble("vulkan1.3", source), Level::Full, glsl::Options::new()).unwrap();
    compile_glsl("comp", &text);
    assert_has(&text, &["nonuniformEXT("]);
}
