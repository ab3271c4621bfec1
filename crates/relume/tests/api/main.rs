//! The library as its users call it, on SPIR-V input.

mod bad_input;
mod caching;
mod limits;
mod preservation;
mod reflection;
mod specialization;
mod validity;

use relume::{Compiler, Options, Output};

/// Compiles, and has spirv-val judge the result.
#[track_caller]
fn compile(module: &[u8], options: &Options) -> Output {
    let output = Compiler::new().compile(module, options).unwrap();
    relume_testkit::assert_valid(output.code.words().unwrap());
    output
}

/// The listing of what compiling gives.
#[track_caller]
fn listing(module: &[u8], options: &Options) -> String {
    relume::disassemble(compile(module, options).code.bytes()).unwrap()
}

/// A compute shader with a buffer of `words` and the given declarations and body.
fn compute_source(declarations: &str, body: &str) -> String {
    format!(
        "#version 460\nlayout(binding = 0) buffer Words {{ uint words[]; }};\n{declarations}\nvoid main() {{\n{body}\n}}\n"
    )
}

fn compute(declarations: &str, body: &str) -> Vec<u8> {
    relume_testkit::compile_glsl("comp", &compute_source(declarations, body))
}

/// A compute module in assembly, with `%uint`, `%bool`, `%one` and the `%unknown` boolean.
fn assembled(declarations: &str, body: &str) -> Vec<u8> {
    let text = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n\
         OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%procedure = OpTypeFunction %void\n\
         %uint = OpTypeInt 32 0\n%bool = OpTypeBool\n%one = OpConstant %uint 1\n%unknown = OpSpecConstantTrue %bool\n\
         {declarations}\n%main = OpFunction %void None %procedure\n%entry = OpLabel\n{body}\nOpFunctionEnd\n"
    );
    relume_testkit::assemble("vulkan1.0", &text)
}
