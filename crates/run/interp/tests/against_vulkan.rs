//! The interpreter and a Vulkan device agree on the same plan.

mod shaders;

use relume_device::{Device, Shader};
use relume_interp::Settings;
use relume_plan::*;

const LANES: usize = 32;
/// The most results of one invocation.
const RESULTS: usize = 64;

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

fn floats(numbers: impl IntoIterator<Item = f32>) -> Vec<u8> {
    numbers.into_iter().flat_map(f32::to_le_bytes).collect()
}

fn noise(count: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| rng.u8(..)).collect()
}

fn float_noise(count: usize) -> Vec<u8> {
    floats(noise(count).into_iter().map(|byte| f32::from(byte) / 256.0))
}

/// The interpreter's outcome, then the device's.
fn run_both(plan: &Plan, stages: &[(Stage, Vec<u8>)]) -> [Outcome; 2] {
    let device = Device::open().unwrap();
    let plan = &Plan { subgroup_size: Some(device.subgroup_size()), ..plan.clone() };
    let modules: Vec<_> = stages.iter().map(|(_, spirv)| shaders::read(spirv)).collect();
    let entry_points: Vec<_> = modules.iter().map(|module| (module, &module.entry_points[0])).collect();
    let code: Vec<_> = stages.iter().map(|(stage, spirv)| (*stage, words(spirv))).collect();
    let code: Vec<_> = code.iter().map(|(stage, words)| Shader::new(*stage, words)).collect();
    [relume_interp::run(plan, &entry_points, Settings::default()).unwrap(), device.run(plan, &code).unwrap()]
}

/// Without a tolerance the words are compared exactly, and with one as floats.
fn agree(ours: u32, theirs: u32, tolerance: Option<f32>) -> bool {
    let [a, b] = [ours, theirs].map(f32::from_bits);
    ours == theirs || tolerance.is_some_and(|tolerance| (a - b).abs() <= tolerance * b.abs().max(1.0))
}

/// Runs statements that call `put` with up to four integers or floats. Bindings from 2 on are the plan's own.
fn assert_compute_agrees(mut plan: Plan, declarations: &str, body: &str, tolerance: Option<f32>) {
    let source = format!(
        "layout(local_size_x = {LANES}) in;
         layout(binding = 0) buffer Results {{ uvec4 results[][{RESULTS}]; }};
         layout(binding = 1) buffer Noise {{ uvec4 noise[]; }};
         uint lane = gl_LocalInvocationIndex, count = 0;
         void put(uvec4 v) {{ results[lane][count++] = v; }}
         void put(ivec4 v) {{ put(uvec4(v)); }}
         void put(vec4 v) {{ put(floatBitsToUint(v)); }}
         {declarations}
         void main() {{
             uvec4 u = noise[lane];
             ivec4 i = ivec4(u);
             vec4 f = vec4(u >> 16) / 16384.0 - 2.0, g = vec4(u & 0xffff) / 65536.0;
             {body}
         }}"
    );
    for (binding, name, bytes) in [(0, "results", vec![0; 16 * LANES * RESULTS]), (1, "noise", noise(16 * LANES))] {
        let range = plan.add_block(name, bytes);
        plan.bind(0, binding, Resource::StorageBuffer(range));
    }
    let [ours, theirs] = run_both(&plan, &[(Stage::Compute, shaders::spirv("comp", &source))]);
    assert!(theirs.block("results").unwrap().iter().any(|&byte| byte != 0));
    let mut complaints = std::collections::BTreeMap::new();
    for (ours, theirs) in ours.blocks.iter().zip(&theirs.blocks) {
        for (at, (a, b)) in words(&ours.bytes).into_iter().zip(words(&theirs.bytes)).enumerate() {
            if !agree(a, b, tolerance) {
                let values =
                    format!("word {at}: {a:#x} or {:?}, not {b:#x} or {:?}", f32::from_bits(a), f32::from_bits(b));
                complaints.entry((&ours.name, at / 4 % RESULTS)).or_insert(values);
            }
        }
    }
    assert!(complaints.is_empty(), "by block and result: {complaints:#?}");
}

fn dispatch() -> Plan {
    Plan::new(Work::Dispatch([1; 3]))
}

fn add_texture(
    plan: &mut Plan,
    dimension: Dimension,
    extent: [u32; 3],
    layers: u32,
    levels: u32,
    format: Format,
) -> TextureId {
    let empty = plan.add_block(format!("texture {}", plan.textures.len()), []);
    let texture = Texture { dimension, extent, layers, levels, ..Texture::new_2d(empty, format, 1, 1) };
    let size = texture.range().size as usize;
    let has_floats = format.numeric == Numeric::Float && format.channels.bits()[0] == 32;
    plan.blocks[empty.block.0].bytes = if has_floats { float_noise(size / 4) } else { noise(size) };
    plan.textures.push(texture);
    TextureId(plan.textures.len() - 1)
}

#[test]
fn subgroup_operations_under_divergence() {
    let body = "
        put(uvec4(gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID, gl_NumSubgroups));
        put(uvec4(gl_SubgroupEqMask.x, gl_SubgroupLtMask.x, gl_SubgroupLeMask.x, subgroupBallotBitCount(gl_SubgroupGtMask)));
        put(subgroupShuffle(u, u.x % gl_SubgroupSize));
        put(subgroupShuffleXor(u, 3));
        uvec4 up = subgroupShuffleUp(u, 1), down = subgroupShuffleDown(u, 2);
        put(gl_SubgroupInvocationID >= 1 ? up : u);
        put(gl_SubgroupInvocationID + 2 < gl_SubgroupSize ? down : u);
        put(uvec4(subgroupQuadBroadcast(u.x, 2), subgroupQuadSwapHorizontal(u.x), subgroupQuadSwapVertical(u.x), subgroupQuadSwapDiagonal(u.x)));
        put(uvec4(subgroupClusteredAdd(u.xy, 4), subgroupClusteredMin(u.z, 2), subgroupBroadcast(u.w, 3)));
        if (u.x % 3 != 0) {
            uvec4 mask = subgroupBallot(u.y % 4 != 0 || subgroupElect());
            put(uvec4(mask.x, subgroupBallotFindLSB(mask), subgroupBallotFindMSB(mask), subgroupInverseBallot(mask)));
            put(uvec4(subgroupBallotInclusiveBitCount(mask), subgroupBallotExclusiveBitCount(mask), subgroupBallotBitExtract(mask, 2), 0));
            put(uvec4(subgroupAll(u.z % 8 != 0), subgroupAny(u.z % 8 == 0), subgroupAllEqual(u.z % 8 == 0), subgroupBroadcastFirst(u.z)));
            put(uvec4(subgroupAdd(u.x), subgroupInclusiveMul(u.y | 1), subgroupExclusiveMin(u.z), subgroupExclusiveMax(u.w)));
            put(ivec4(subgroupExclusiveMin(i.x), subgroupExclusiveMax(i.y), subgroupExclusiveAnd(i.z), subgroupInclusiveXor(i.w)));
            put(vec4(subgroupAdd(f.x), subgroupExclusiveAdd(f.y), subgroupMin(f.z), subgroupExclusiveMax(f.w)));
        }
        uint sum = 0;
        for (uint outer = 0; outer < u.x % 3 + 1; outer++) {
            for (uint inner = 0; inner < u.y % 4; inner++) {
                if ((u.z >> inner & 1) != 0) continue;
                sum = sum * 31 + tally(u.w >> outer);
            }
            sum += subgroupAdd(lane);
        }
        put(uvec4(sum, subgroupBallot(true).x, 0, 0));";
    let tally = "uint tally(uint x) { if (x % 2 == 0) return 7; return subgroupBallot(true).x; }";
    assert_compute_agrees(dispatch(), tally, body, None);
}

#[test]
fn integers_of_every_width_and_packing() {
    let body = "
        uvec4 high, low; ivec4 signed_high, signed_low;
        put(uaddCarry(u, u.wzyx, high)); put(high); put(usubBorrow(u, u.wzyx, high)); put(high);
        umulExtended(u, u.wzyx, high, low); put(high); put(low);
        imulExtended(i, i.wzyx, signed_high, signed_low); put(signed_high); put(signed_low);
        put(bitfieldExtract(i, int(u.x % 16), 9)); put(bitfieldInsert(u, u.yzwx, 5, int(u.y % 20)));
        put(uvec4(packUnorm4x8(f), packSnorm4x8(f), packUnorm2x16(f.xy), packSnorm2x16(f.zw)));
        put(uvec4(packHalf2x16(vec2(u.xy % 2048)), floatBitsToUint(unpackHalf2x16(u.z & 0xbbffbbff)), 0));
        uint64_t wide = pack64(u.xy) * pack64(u.zw) >> u.x % 64;
        put(uvec4(unpack32(wide), unpack32(int64_t(i.x) / int64_t(u.y % 100 + 1))));
        put(ivec4(i8vec4(i) * i8vec4(i.wzyx) >> int8_t(2))); put(uvec4(u16vec4(u) + unpack16(wide)));
        put(uvec4(pack32(u8vec4(u)), unpackDouble2x32(double(i.x) * 0.25lf), float16BitsToUint16(float16_t(u.x % 64) * 0.5hf)));
        vec4 whole; put(modf(f * 3.0, whole)); put(whole); put(frexp(f, signed_low)); put(signed_low);
        uvec4 changed = u; changed[u.x % 4] = u[u.y % 4]; put(changed);";
    assert_compute_agrees(dispatch(), "", body, None);
}

#[test]
fn vectors_and_matrices() {
    let body = "
        mat4 m = mat4(f, g, f.wzyx * g, g.yzwx) + mat4(6.0);
        mat2x3 tall = mat2x3(f.xyz, g.xyz); mat4x2 wide = mat4x2(f, g);
        put(m * f); put(f * m); put(inverse(m)[1]); put(transpose(m)[2]); put((m * 2.0)[3]);
        put(vec4(determinant(m), determinant(mat3(m)), determinant(mat2(m)), inverse(mat3(m))[2].x));
        put(vec4((tall * wide)[3], (f.xyz * tall).y)); put(vec4(outerProduct(f.xyz, g.xy)[1], transpose(wide)[1].z));
        put(vec4(cross(f.xyz, g.xyz), distance(f, g))); put(normalize(f) * length(g));
        put(reflect(f, g)); put(refract(normalize(f), normalize(g), 1.2)); put(faceforward(f, g, f.wzyx));
        put(unpackUnorm4x8(u.x)); put(unpackSnorm4x8(u.y)); put(vec4(unpackUnorm2x16(u.z), unpackSnorm2x16(u.w)));";
    assert_compute_agrees(dispatch(), "", body, Some(1e-4));
}

#[test]
fn layouts_pointers_and_descriptor_arrays() {
    let declarations = "
        struct Item { vec3 a; float b[2]; mat2x3 c; };
        layout(binding = 2, std140) uniform Table { layout(row_major) mat3x2 rows[2]; mat2x3 columns; Item items[2]; };
        layout(binding = 3, scalar) buffer Packed { float head; Item packed[]; };
        layout(binding = 4) buffer Many { vec4 row[]; } many[2];
        layout(buffer_reference, buffer_reference_align = 16) buffer Far { vec4 row[]; };
        layout(push_constant) uniform Push { Far far; };";
    let body = "
        mat3x2 whole = rows[lane % 2];
        put(vec4(whole[2], rows[1][lane % 3])); put(vec4(columns[lane % 2], rows[0][1][lane % 2]));
        Item item = items[lane % 2];
        put(vec4(item.c[1], item.b[1])); packed[lane] = item; put(uvec4(packed.length()));
        put(many[nonuniformEXT(lane % 2)].row[lane]);
        put(Far(uint64_t(far) + 32).row[lane]); far.row[lane + 40] = f;";
    let mut plan = dispatch();
    let [table, packed, first, second, far] =
        [128, 400, 64, 256, 512].map(|count| plan.add_block(count.to_string(), float_noise(count)));
    plan.bind(0, 2, Resource::UniformBuffer(table));
    plan.bind(0, 3, Resource::StorageBuffer(packed));
    // The first is too short for half of the lanes.
    plan.bind_element(0, 4, 0, Resource::StorageBuffer(first));
    plan.bind_element(0, 4, 1, Resource::StorageBuffer(second));
    plan.push_constants = vec![0; 8];
    plan.relocations.push(Relocation { into: None, at: 0, address_of: far.block, addend: 16 });
    assert_compute_agrees(plan, declarations, body, None);
}

#[test]
fn sampling() {
    let declarations = "
        layout(binding = 2) uniform sampler2D plain; layout(binding = 3) uniform sampler2DArray layered;
        layout(binding = 4) uniform sampler3D volume; layout(binding = 5) uniform samplerCubeArray cubes;
        layout(binding = 6) uniform sampler2DShadow shadow; layout(binding = 7) uniform sampler1D line;";
    let body = "
        put(textureLod(plain, f.xy, g.x * 3.0)); put(textureLodOffset(plain, f.xy, 0.0, ivec2(-2, 1)));
        put(textureProjLod(plain, vec3(f.xy, g.z + 0.5), 1.0)); put(textureGrad(plain, f.xy, vec2(0.25, 0), vec2(0, 0.125)));
        put(textureGather(plain, f.xy, 2)); put(textureGatherOffset(plain, f.xy, i.xy % 4, 1));
        put(textureGatherOffsets(plain, f.xy, ivec2[](ivec2(0, 1), ivec2(2, -1), ivec2(-3, 0), ivec2(1, 1))));
        put(texelFetchOffset(plain, ivec2(u.xy % 2), int(u.z % 2), ivec2(1, 0)));
        put(textureLod(layered, f.xyz * vec3(1, 1, 2), 0.0)); put(textureLod(volume, f.xyz, 0.0)); put(textureLod(line, f.x, 0.0));
        put(textureLod(cubes, f, 0.0));
        put(vec4(textureLod(shadow, vec3(f.xy, g.x), 0.0))); put(textureGather(shadow, f.xy, g.x));
        put(vec4(textureSize(plain, 1), textureQueryLevels(plain), textureSize(line, 0)));
        put(vec4(textureSize(layered, 0), textureSize(volume, 0).z)); put(vec4(textureSize(cubes, 0), 0));";
    let wraps = [Wrap::Repeat, Wrap::MirroredRepeat, Wrap::ClampToEdge, Wrap::ClampToBorder];
    for (wrap, filter) in wraps.into_iter().flat_map(|wrap| [(wrap, Filter::Nearest), (wrap, Filter::Linear)]) {
        let sampler =
            Sampler { mip_filter: filter, wrap: [wrap; 3], border: Border::OpaqueWhite, ..Sampler::new(filter) };
        let mut plan = dispatch();
        let format = Format::RGBA32_FLOAT;
        let textures = [
            add_texture(&mut plan, Dimension::D2, [8, 4, 1], 1, 4, format),
            add_texture(&mut plan, Dimension::D2Array, [5, 3, 1], 3, 1, format),
            add_texture(&mut plan, Dimension::D3, [4, 3, 2], 1, 1, format),
            add_texture(&mut plan, Dimension::CubeArray, [16, 16, 1], 12, 1, format),
            add_texture(&mut plan, Dimension::D2, [4, 4, 1], 1, 1, Format::R32_FLOAT),
            add_texture(&mut plan, Dimension::D1, [7, 1, 1], 1, 1, format),
        ];
        plan.textures[1].swizzle = [Swizzle::B, Swizzle::R, Swizzle::G, Swizzle::A];
        plan.textures[4].is_depth = true;
        for (binding, texture) in (2..).zip(textures) {
            let compare = if plan.textures[texture.0].is_depth { Some(Compare::Less) } else { None };
            plan.bind(0, binding, Resource::CombinedImageSampler(texture, Sampler { compare, ..sampler }));
        }
        println!("{sampler:?}");
        assert_compute_agrees(plan, declarations, body, Some(0.02));
    }
}

#[test]
fn a_reference_depth_is_clamped_to_what_a_normalized_format_holds() {
    let mut plan = dispatch();
    let texture = add_texture(&mut plan, Dimension::D2, [2, 2, 1], 1, 1, Format::new(Channels::R16, Numeric::Unorm));
    plan.textures[texture.0].is_depth = true;
    plan.blocks[plan.textures[texture.0].block.0].bytes.fill(0xff);
    let sampler = Sampler { compare: Some(Compare::LessOrEqual), ..Sampler::default() };
    plan.bind(0, 2, Resource::CombinedImageSampler(texture, sampler));
    let body = "put(vec4(textureLod(shadow, vec3(f.xy, 1.0 + g.x), 0.0)));";
    assert_compute_agrees(plan, "layout(binding = 2) uniform sampler2DShadow shadow;", body, None);
}

#[test]
fn texel_formats() {
    let formats = [
        ("rgba8_unorm", "rgba8", "", "g"),
        ("rg8_snorm", "rg8_snorm", "", "f"),
        ("rg16_unorm", "rg16", "", "g"),
        ("rgb10a2_unorm", "rgb10_a2", "", "g"),
        ("rg11b10_float", "r11f_g11f_b10f", "", "vec4(u % 32)"),
        ("rgba16_float", "rgba16f", "", "vec4(u % 512) - 256.0"),
        ("rgba8_uint", "rgba8ui", "u", "u % 256"),
        ("rg16_sint", "rg16i", "i", "i >> 16"),
    ];
    for (name, qualifier, prefix, value) in formats {
        let mut plan = dispatch();
        let format = Format::from_name(name).unwrap();
        // Without the top bit of each exponent there is no NaN.
        let mask = if format.numeric == Numeric::Float { 0x9b } else { 0xff };
        let bytes: Vec<_> = noise(2 * LANES * format.size() as usize).into_iter().map(|byte| byte & mask).collect();
        let texels = plan.add_block("texels", bytes);
        let texture = add_texture(&mut plan, Dimension::D2Array, [4, 4, 1], 2, 1, format);
        plan.bind(0, 2, Resource::StorageTexelBuffer(texels, format));
        plan.bind(0, 3, Resource::StorageImage(texture));
        let declarations = format!(
            "layout(binding = 2, {qualifier}) uniform {prefix}imageBuffer texels;
             layout(binding = 3, {qualifier}) uniform {prefix}image2DArray image;"
        );
        let body = format!(
            "put(vec4(imageLoad(texels, int(lane) + {LANES}))); put(vec4(imageSize(texels), imageSize(image)));
             imageStore(texels, int(lane), {value}); imageStore(image, ivec3(lane % 5, lane / 5 % 4, lane / 20), {value});"
        );
        println!("{name}");
        assert_compute_agrees(plan, &declarations, &body, Some(1e-6));
    }
}

#[test]
fn atomics_and_barriers() {
    let declarations = "layout(binding = 2, r32ui) uniform uimage2D image; shared uint words[4]; shared int lowest;";
    let body = "
        if (lane < 4) words[lane] = lane;
        if (lane == 4) lowest = 0;
        barrier();
        atomicAdd(words[0], u.x); atomicXor(words[1], u.y); atomicMax(words[2], u.z); atomicMin(lowest, i.w);
        atomicCompSwap(words[3], 3, 77);
        imageAtomicAdd(image, ivec2(u.xy % 3), u.z);
        barrier();
        put(uvec4(words[0], words[1], words[2], words[3]));
        put(uvec4(lowest, atomicExchange(noise[lane].x, 5), atomicAnd(noise[lane].y, u.z), atomicOr(noise[lane].w, 9)));";
    let mut plan = dispatch();
    let texture = add_texture(&mut plan, Dimension::D2, [3, 2, 1], 1, 1, Format::R32_UINT);
    plan.bind(0, 2, Resource::StorageImage(texture));
    assert_compute_agrees(plan, declarations, body, None);
}

#[test]
fn clipped_triangles_with_depth_derivatives_and_demotion() {
    let vertex = "
        layout(location = 0) in vec4 point;
        layout(location = 0) out vec2 curved; layout(location = 1) noperspective out float straight; layout(location = 2) flat out int index;
        void main() {
            gl_Position = vec4(point.xy * 3.0 - 1.5, point.z * 1.3 - 0.2, 1.0) * (point.w + 0.5);
            curved = point.xy; straight = point.z; index = gl_VertexIndex + 100 * gl_InstanceIndex;
        }";
    let fragment = "
        layout(location = 0) in vec2 curved; layout(location = 1) noperspective in float straight; layout(location = 2) flat in int index;
        layout(location = 0) out vec4 first; layout(location = 1) out vec4 second;
        void main() {
            if (int(gl_FragCoord.x + gl_FragCoord.y) % 5 == 0) demote;
            first = vec4(curved, straight, gl_FrontFacing ? index : -index);
            second = vec4(dFdxFine(curved.x), dFdyFine(curved.y), gl_FragCoord.zw);
        }";
    for topology in [Topology::TriangleList, Topology::TriangleStrip] {
        let mut draw = Draw::new(Primitives::Vertices { topology, vertices: 0..12, instances: 0..2 }, 23, 17);
        draw.colors.push(ColorTarget { format: Format::RGBA32_FLOAT, clear: [0.5f32.to_bits(); 4] });
        draw.depth = Some(DepthTarget { clear: 0.9, compare: Compare::LessOrEqual });
        let mut plan = Plan::new(Work::Draw(draw));
        let points = plan.add_block("points", float_noise(48));
        plan.add_attribute(Attribute::packed(0, points, Format::RGBA32_FLOAT));
        let stages =
            [(Stage::Vertex, shaders::spirv("vert", vertex)), (Stage::Fragment, shaders::spirv("frag", fragment))];
        let [ours, theirs] =
            run_both(&plan, &stages).map(|outcome| words(&[outcome.colors.concat(), floats(outcome.depths)].concat()));
        assert!(theirs.iter().take(23 * 17 * 4).filter(|&&word| word != 0).count() > 200);
        // lavapipe gives NaN for some `noperspective` inputs of triangles that it has clipped.
        let is_wrong = |&at: &usize| !agree(ours[at], theirs[at], Some(5e-3)) && !f32::from_bits(theirs[at]).is_nan();
        let wrong: Vec<_> = (0..theirs.len()).filter(is_wrong).collect();
        let shown: Vec<_> =
            wrong.iter().take(8).map(|&at| (at, f32::from_bits(ours[at]), f32::from_bits(theirs[at]))).collect();
        assert!(wrong.is_empty(), "{topology:?}: {} words differ: {shown:?}", wrong.len());
    }
}
