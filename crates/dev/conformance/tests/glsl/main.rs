//! The GLSL that relume writes compiles with glslang, and reads as it should.

mod cases;
mod mesa;
mod opengl;
mod results;

use relume::glsl::{self, Dialect};
use relume::{Compiler, ErrorKind, Language, Level, Options};
use relume_testkit::{assemble, compile_glsl};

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
    assert_has(&round_trip("comp", &source, Level::Full), &["for (int i = 0;", "; i++) {", "continue;"]);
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
fn an_unnamed_local_is_called_after_its_role() {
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

#[test]
fn the_residency_of_a_buffer_is_an_intrinsic() {
    let shader = std::fs::read(relume_testkit::fixtures().join("hlsl/residency.dxil")).unwrap();
    let text = write(&shader, Level::Full, glsl::Options::new()).unwrap();
    let listing = relume::disassemble(&compile_glsl("comp", &text)[..]).unwrap();
    assert_eq!(listing.matches("OpImageSparseFetch").count(), 3, "{listing}");
}

#[test]
fn opengl_has_no_task_shaders() {
    let opengl = glsl::Options::new().with_dialect(Dialect::OpenGl);
    let error = write(&compile_glsl("task", include_str!("shaders/launch.task")), Level::Full, opengl).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_has(error.cause(), &["OpenGL", "TaskEXT"]);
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
