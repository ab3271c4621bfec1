//! Volatile and coherent accesses, atomics and references.

use relume_testkit::compile_glsl;

use crate::{Assembly, assert_has, for_opengl, rebuilt, round_trip};

/// A compute shader with the blocks `%first` and `%second`, of one word each, and the shared word `%local`.
fn kernel(decorations: &str, body: &str) -> Vec<u8> {
    let module = Assembly {
        head: &format!(
            "OpEntryPoint GLCompute %main \"main\" %first %second %local\nOpExecutionMode %main LocalSize 1 1 1
             OpName %first \"first\"\nOpName %second \"second\"\nOpName %local \"local\"\nOpDecorate %Block Block
             OpMemberDecorate %Block 0 Offset 0\nOpMemberDecorate %Inner 0 Offset 0
             OpDecorate %first DescriptorSet 0\nOpDecorate %first Binding 0
             OpDecorate %second DescriptorSet 0\nOpDecorate %second Binding 1\n{decorations}"
        ),
        globals: "%Inner = OpTypeStruct %uint\n%Block = OpTypeStruct %Inner
            %block = OpTypePointer StorageBuffer %Block\n%word = OpTypePointer StorageBuffer %uint
            %first = OpVariable %block StorageBuffer\n%second = OpVariable %block StorageBuffer
            %shared = OpTypePointer Workgroup %uint\n%local = OpVariable %shared Workgroup",
        body: &format!("%a = OpAccessChain %word %first %u0 %u0\n%b = OpAccessChain %word %second %u0 %u0\n{body}"),
        ..Assembly::default()
    };
    module.module()
}

#[test]
fn a_volatile_access_makes_its_own_buffer_volatile() {
    let listing = rebuilt("comp", &kernel("", "%x = OpLoad %uint %a Volatile\nOpStore %b %x"));
    assert_has(&listing, &["OpDecorate %first Volatile"]);
    assert!(!listing.contains("%second Volatile"), "{listing}");

    let listing = rebuilt("comp", &kernel("", "OpCopyMemory %b %a Aligned 4 Volatile"));
    assert_has(&listing, &["OpDecorate %first Volatile"]);
}

#[test]
fn shared_memory_can_be_volatile() {
    let listing = rebuilt("comp", &kernel("", "%x = OpLoad %uint %local Volatile\nOpStore %b %x"));
    assert_has(&listing, &["OpDecorate %local Volatile"]);
}

#[test]
fn a_block_takes_the_qualifiers_of_a_nested_member() {
    let listing = rebuilt("comp", &kernel("OpMemberDecorate %Inner 0 Coherent", "OpCopyMemory %b %a"));
    assert_has(&listing, &["OpDecorate %first Coherent"]);
}

#[test]
fn a_volatile_access_of_the_vulkan_model_makes_its_buffer_volatile() {
    let source = "#version 460\n#extension GL_KHR_memory_scope_semantics : require\n#pragma use_vulkan_memory_model
        layout(binding = 0) volatile buffer V { uint flag; }; void main() { while (flag == 0u) {} }";
    assert_has(&round_trip("comp", source), &["volatile "]);
}

#[test]
fn opengl_loads_atomically_from_a_read_only_buffer() {
    let module = kernel("OpDecorate %first NonWritable", "%x = OpAtomicLoad %uint %a %u1 %u0\nOpStore %b %x");
    assert_has(&for_opengl("comp", &module), &["coherent volatile readonly buffer"]);
}

#[test]
fn a_reference_that_is_a_constant_can_be_written_through() {
    let source = "#version 460\n#extension GL_EXT_buffer_reference : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(buffer_reference) buffer Cell { int x; };
        void main() { uint64_t address = 4096ul; Cell(address).x = 3; }";
    assert_has(&rebuilt("comp", &compile_glsl("comp", source)), &["OpConvertUToPtr", "%int_3 Aligned 4"]);
}

#[test]
fn an_image_takes_atomics_on_vectors_of_halves() {
    let source = "#version 460\n#extension GL_NV_shader_atomic_fp16_vector : require
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        layout(binding = 0, rg16f) uniform image2D sums; layout(binding = 1) buffer B { f16vec2 old; };
        void main() { old = imageAtomicAdd(sums, ivec2(0), f16vec2(2.0hf)); }";
    assert_has(&rebuilt("comp", &compile_glsl("comp", source)), &["OpAtomicFAddEXT %v2half"]);
}
