//! Makes modules from GLSL.
#![allow(dead_code, reason = "each test file uses a part")]

use relume_ir::Module;
use relume_spirv::{Reader, Typing};

const PRELUDE: &str = "#version 460
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_clustered : enable
#extension GL_KHR_shader_subgroup_quad : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_shuffle_relative : enable
#extension GL_KHR_shader_subgroup_vote : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_EXT_buffer_reference : enable
#extension GL_EXT_scalar_block_layout : enable
#extension GL_EXT_nonuniform_qualifier : enable
#extension GL_EXT_demote_to_helper_invocation : enable
";

pub fn spirv(stage: &str, source: &str) -> Vec<u8> {
    relume_testkit::compile_glsl(stage, &format!("{PRELUDE}{source}"))
}

pub fn read(spirv: &[u8]) -> Module {
    let mut module = Module::default();
    Reader::default().read(spirv, Typing::Strict, &mut module).unwrap();
    module
}

pub fn module(stage: &str, source: &str) -> Module {
    read(&spirv(stage, source))
}

/// A compute shader whose `lane` runs over the workgroup, with the words `data` at binding 0.
pub fn compute(lanes: u32, declarations: &str, body: &str) -> Module {
    let source = format!(
        "layout(local_size_x = {lanes}) in;
         layout(binding = 0) buffer Data {{ uint data[]; }};
         {declarations}
         void main() {{ uint lane = gl_LocalInvocationIndex; {body} }}"
    );
    module("comp", &source)
}
