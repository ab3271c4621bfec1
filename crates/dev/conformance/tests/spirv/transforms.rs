//! spirv-opt's flags that change what a module does, judged by the values that lavapipe computes.

use std::sync::LazyLock;

use relume::{Compiler, Format, Options};
use relume_conformance::cases;
use relume_device::{Device, Shader};
use relume_job::Backend;
use relume_plan::{Plan, Resource, Stage, Work};
use relume_testkit::{assert_valid, compile_glsl};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());

/// A storage buffer with its set and binding.
type Buffer<'a> = (u32, u32, &'a [u32]);

fn options(flags: &str) -> Options {
    Options::new().with_spirv_opt_flags(flags.split(' ')).unwrap()
}

/// Runs one workgroup of the transformed shader. Gives the first buffer, and the shader's listing.
#[track_caller]
fn run(flags: &str, source: &str, buffers: &[Buffer]) -> (Vec<u32>, String) {
    let module = compile_glsl("comp", &format!("#version 460\n{source}"));
    let output = Compiler::new().compile(&module, &options(flags)).unwrap();
    let words = output.code.words().unwrap();
    assert_valid(words);

    let mut plan = Plan::new(Work::Dispatch([1, 1, 1]));
    for &(set, binding, contents) in buffers {
        let block = plan.add_block(format!("{set}.{binding}"), bytemuck::cast_slice(contents));
        plan.bind(set, binding, Resource::StorageBuffer(block));
    }
    let outcome = DEVICE.run(&plan, &[Shader { stage: Stage::Compute, words, entry_point: "main" }]).unwrap();
    let first = bytemuck::pod_collect_to_vec(&outcome.blocks[0].bytes);
    (first, relume::disassemble(output.code.bytes()).unwrap())
}

#[test]
fn the_cases_keep_their_values() {
    let flags = "--legalize-hlsl --graphics-robust-access --upgrade-memory-model --workaround-1209 \
                 --replace-invalid-opcode --spread-volatile-semantics --remove-unused-interface-variables \
                 --canonicalize-ids";
    cases::assert_all_right(Format::Spirv, Backend::Vulkan(&DEVICE), &options(flags), None);
}

#[test]
fn robust_access_clamps_each_index() {
    let source = "
        layout(binding = 0) buffer Data { int below; int beyond; uint results[3]; uint table[3]; uint rest[]; };
        void main() { results[0] = table[below]; results[1] = table[beyond]; results[2] = rest[beyond]; }";
    let data = [-2i32 as u32, 4, 0, 0, 0, 10, 11, 12, 20, 21];
    let (words, _) = run("--graphics-robust-access", source, &[(0, 0, &data)]);
    assert_eq!(words[2..5], [10, 12, 21]);
}

const ARRAY_OF_BUFFERS: &str = "
    layout(binding = 0) buffer Data { uint choice; uint result; };
    layout(binding = 1) buffer Input { uint value; } inputs[3];";
const THREE_INPUTS: [Buffer; 4] = [(0, 0, &[2, 0]), (0, 1, &[100]), (0, 2, &[20]), (0, 3, &[3])];

#[test]
fn split_descriptors_take_consecutive_bindings() {
    let source = format!("{ARRAY_OF_BUFFERS} void main() {{ result = inputs[0].value - inputs[2].value; }}");
    assert_eq!(run("--descriptor-scalar-replacement", &source, &THREE_INPUTS).0, [2, 97]);
}

#[test]
fn a_computed_descriptor_index_becomes_a_switch() {
    let source = format!("{ARRAY_OF_BUFFERS} void main() {{ result = inputs[choice].value; }}");
    let flags = "--replace-desc-array-access-using-var-index --descriptor-scalar-replacement";
    assert_eq!(run(flags, &source, &THREE_INPUTS).0, [2, 3]);

    let module = compile_glsl("comp", &format!("#version 460\n{source}"));
    let error = Compiler::new().compile(&module, &options("--descriptor-scalar-replacement")).unwrap_err();
    assert!(error.cause().contains("\"inputs\" cannot be split"), "{error}");
}

#[test]
fn a_set_moves() {
    let source = "layout(set = 0, binding = 1) buffer Data { uint word; }; void main() { word += 5; }";
    assert_eq!(run("--switch-descriptorset=0:2", source, &[(2, 1, &[1])]).0, [6]);
}

#[test]
fn a_struct_is_packed_by_another_rule() {
    let source = "layout(binding = 0, std430) buffer Data { uint first; uvec2 pair; uvec3 triple; uint last; };
        void main() { first = 1; pair = uvec2(2, 3); triple = uvec3(4, 5, 6); last = 7; }";
    let (words, _) = run("--struct-packing=Data:hlslCbuffer", source, &[(0, 0, &[0; 8])]);
    assert_eq!(words, [1, 2, 3, 0, 4, 5, 6, 7]);

    let tight = compile_glsl("comp", "#version 460\nlayout(binding = 0) buffer Data { uint row[2]; }; void main() {}");
    let error = Compiler::new().compile(&tight, &options("--struct-packing=Data:std140")).unwrap_err();
    assert!(error.cause().contains("a stride of 4 where the rule asks for 16"), "{error}");
}

#[test]
fn relaxed_floats_become_halves() {
    let source = "layout(binding = 0) buffer Data { float a; float b; }; void main() { a = a + b; }";
    let data = [2048f32.to_bits(), 0.5f32.to_bits()];
    assert_eq!(run("-O", source, &[(0, 0, &data)]).0[0], 2048.5f32.to_bits());
    let (words, _) = run("--relax-float-ops --convert-relaxed-to-half", source, &[(0, 0, &data)]);
    assert_eq!(words[0], 2048f32.to_bits());
}

#[test]
fn amd_instructions_become_core_ones() {
    let source = "
        #extension GL_AMD_shader_trinary_minmax : require
        #extension GL_AMD_gcn_shader : require
        #extension GL_AMD_shader_ballot : require
        #extension GL_ARB_gpu_shader_int64 : require
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Data { int words[]; };
        layout(binding = 1) buffer Input { int a, b, c; float x, y, z; };
        void main() {
            int lane = int(gl_LocalInvocationIndex);
            words[lane] = swizzleInvocationsAMD(10 * lane, uvec4(3, 3, 0, 1));
            words[4 + lane] = swizzleInvocationsMaskedAMD(10 * lane, uvec3(31, 0, 1));
            words[8 + lane] = writeInvocationAMD(lane, 77, 2u);
            words[12 + lane] = int(mbcntAMD(uint64_t(c))) + 10 * addInvocationsExclusiveScanNonUniformAMD(lane + 1);
            words[16] = min3(a, b, c); words[17] = mid3(a, b, c); words[18] = max3(a, b, c);
            words[19] = int(cubeFaceIndexAMD(vec3(x, y, z)));
            ivec2 place = ivec2(8.0 * cubeFaceCoordAMD(vec3(x, y, z)));
            words[20] = place.x; words[21] = place.y;
        }";
    let inputs = [9, -4i32 as u32, 5, 1f32.to_bits(), (-4f32).to_bits(), 2f32.to_bits()];
    let (words, listing) = run("--amd-ext-to-khr", source, &[(0, 0, &[0; 22]), (0, 1, &inputs)]);
    assert!(!listing.contains("SPV_AMD"), "{listing}");
    assert_eq!(words[..16], [30, 30, 0, 10, 10, 0, 30, 20, 0, 1, 77, 3, 0, 11, 31, 62]);
    // The direction points at the face -Y, where s grows with x and t falls with z.
    assert_eq!(words[16..], [-4i32 as u32, 5, 9, 3, 5, 2]);
}

/// The valid listing of a transformed fragment shader.
#[track_caller]
fn fragment_listing(flags: &str, source: &str) -> (String, relume::Reflection) {
    let module = compile_glsl("frag", &format!("#version 460\nlayout(location = 0) out vec4 color;\n{source}"));
    let output = Compiler::new().compile(&module, &options(flags)).unwrap();
    assert_valid(output.code.words().unwrap());
    (relume::disassemble(output.code.bytes()).unwrap(), output.reflection.unwrap())
}

fn descriptors(reflection: &relume::Reflection) -> Vec<String> {
    let describe = |binding: &relume::Binding| format!("{} {:?}", binding.binding, binding.kind);
    let mut all: Vec<_> = reflection.bindings.iter().map(describe).collect();
    all.sort();
    all
}

#[test]
fn samplers_are_split_combined_and_moved_apart() {
    let combined = "layout(binding = 1) uniform sampler2D image; void main() { color = texture(image, vec2(0.5)); }";
    let (_, split) = fragment_listing("--split-combined-image-sampler", combined);
    assert_eq!(descriptors(&split), ["1 SampledImage", "1 Sampler"]);
    let (_, apart) = fragment_listing("--split-combined-image-sampler --resolve-binding-conflicts", combined);
    assert_eq!(descriptors(&apart), ["1 SampledImage", "2 Sampler"]);

    let separate = "layout(binding = 1) uniform texture2D image; layout(binding = 1) uniform sampler state;
        void main() { color = texture(sampler2D(image, state), vec2(0.5)); }";
    let (_, joined) = fragment_listing("--convert-to-sampled-image=0:1", separate);
    assert_eq!(descriptors(&joined), ["1 CombinedImageSampler"]);
}

#[test]
fn an_array_of_arrays_of_images_gets_one_dimension() {
    let source = "layout(binding = 0) uniform sampler2D images[2][3];
        void main() { color = texture(images[1][2], vec2(0.5)); }";
    let module = relume_testkit::glslang(
        &["-V", "-S", "frag"],
        &format!("#version 460\nlayout(location = 0) out vec4 color;\n{source}"),
    )
    .unwrap();
    let output = Compiler::new().compile(&module, &options("--legalize-multidim-array")).unwrap();
    assert_valid(output.code.words().unwrap());
    let listing = relume::disassemble(output.code.bytes()).unwrap();
    let has_constant = |value| listing.lines().any(|line| line.contains("OpConstant ") && line.ends_with(value));
    assert!(listing.matches("OpTypeArray").count() == 1 && has_constant(" 6") && has_constant(" 5"), "{listing}");
}

#[test]
fn entry_points_gain_and_lose_what_is_asked() {
    let source = "layout(location = 3) in float idle; void main() { color = vec4(gl_HelperInvocation); }";
    let (listing, _) = fragment_listing("--spread-volatile-semantics --modify-maximal-reconvergence=add", source);
    assert!(listing.contains("Volatile") && listing.contains("MaximallyReconvergesKHR"), "{listing}");
    let (listing, _) =
        fragment_listing("--modify-maximal-reconvergence=add --modify-maximal-reconvergence=remove", source);
    assert!(!listing.contains("econverge"), "{listing}");

    let interface_size = |flags| {
        let (listing, _) = fragment_listing(flags, source);
        listing.lines().find(|line| line.contains("OpEntryPoint")).unwrap().matches('%').count()
    };
    assert_eq!(interface_size("--remove-unused-interface-variables"), interface_size("--compact-ids") - 1);
}
