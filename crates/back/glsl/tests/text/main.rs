//! The back end on its own: SPIR-V is read and written as GLSL with no pass between, and glslang judges the text.

mod declarations;
mod floats;
mod interface;
mod memory;
mod statements;
mod versions;

use relume_glsl::api::{Dialect, Options};
use relume_glsl::{Refusal, Source};
use relume_ir::Module;
use relume_spirv::{Reader, Typing};

const TYPES: &str = "
    %void = OpTypeVoid\n%procedure = OpTypeFunction %void\n%bool = OpTypeBool
    %uint = OpTypeInt 32 0\n%int = OpTypeInt 32 1\n%float = OpTypeFloat 32
    %vec2 = OpTypeVector %float 2\n%vec3 = OpTypeVector %float 3\n%vec4 = OpTypeVector %float 4
    %u0 = OpConstant %uint 0\n%u1 = OpConstant %uint 1\n%u2 = OpConstant %uint 2\n%f1 = OpConstant %float 1
    %in_float = OpTypePointer Input %float\n%out_float = OpTypePointer Output %float";

/// A module in parts. It has the common [`TYPES`], and its entry point is `%main`.
#[derive(Default)]
struct Assembly<'a> {
    /// Capabilities and extensions.
    needs: &'a str,
    /// The entry point, its modes and all decorations.
    head: &'a str,
    globals: &'a str,
    body: &'a str,
}

impl Assembly<'_> {
    fn module(&self) -> Vec<u8> {
        let Self { needs, head, globals, body } = self;
        let text = format!(
            "OpCapability Shader\n{needs}\nOpMemoryModel Logical GLSL450\n{head}\n{TYPES}\n{globals}
             %main = OpFunction %void None %procedure\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd"
        );
        let module = relume_testkit::assemble("vulkan1.3", &text);
        relume_testkit::assert_valid(&bytemuck::pod_collect_to_vec(&module));
        module
    }
}

fn try_write(bytes: &[u8], options: &Options) -> Result<Source, Refusal> {
    let mut module = Module::default();
    Reader::default().read(bytes, Typing::Strict, &mut module).unwrap();
    relume_glsl::write(&module, options)
}

#[track_caller]
fn write(bytes: &[u8], options: &Options) -> String {
    try_write(bytes, options).unwrap().text
}

#[track_caller]
fn refusal(bytes: &[u8], options: &Options) -> String {
    try_write(bytes, options).unwrap_err().error.cause().to_owned()
}

/// The listing of what glslang makes of the text for a module, with one space between words.
#[track_caller]
fn rebuilt(stage: &str, bytes: &[u8]) -> String {
    let again = relume_testkit::compile_glsl(stage, &write(bytes, &Options::new()));
    relume_testkit::assert_valid(&bytemuck::pod_collect_to_vec(&again));
    relume_testkit::disassemble(&again).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text for a source, once glslang has accepted it.
#[track_caller]
fn round_trip(stage: &str, source: &str) -> String {
    let text = write(&relume_testkit::compile_glsl(stage, source), &Options::new());
    relume_testkit::compile_glsl(stage, &text);
    text
}

fn opengl() -> Options {
    Options::new().with_dialect(Dialect::OpenGl)
}

/// The text for OpenGL 4.6, once glslang has accepted it.
#[track_caller]
fn for_opengl(stage: &str, bytes: &[u8]) -> String {
    let text = write(bytes, &opengl());
    relume_testkit::glslang(&["-G", "-S", stage], &text).unwrap_or_else(|complaint| panic!("{complaint}\n{text}"));
    text
}

#[track_caller]
fn assert_has(text: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(text.contains(fragment), "`{fragment}` is not in:\n{text}");
    }
}
