//! Every kind of descriptor and pipeline that a plan can have gives the values that Vulkan defines.

use std::sync::LazyLock;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use relume_device::{Device, Error, Shader};
use relume_plan::*;

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());

const PREAMBLE: &str = "#version 460
#extension GL_EXT_buffer_reference : enable
#extension GL_EXT_nonuniform_qualifier : enable
#extension GL_EXT_ray_query : enable
#extension GL_EXT_ray_tracing : enable
#extension GL_KHR_shader_subgroup_basic : enable
";
const RESULTS: &str = "layout(set = 0, binding = 0) buffer Results { float results[]; };";
const PASS_COLOR: &str = "layout(location = 0) in vec4 given; layout(location = 0) out vec4 color;
    void main() { color = given; }";
/// The corners of a triangle that covers the target.
const CORNERS: &str = "const vec4 corners[] = { vec4(-1, -1, .5, 1), vec4(3, -1, .5, 1), vec4(-1, 3, .5, 1) };";

fn run(plan: &Plan, sources: &[(Stage, &str)]) -> Result<Outcome, Error> {
    let compile = |&(stage, source): &(Stage, &str)| -> Vec<u32> {
        let extension = match stage {
            Stage::Vertex => "vert",
            Stage::TessControl => "tesc",
            Stage::TessEval => "tese",
            Stage::Geometry => "geom",
            Stage::Fragment => "frag",
            Stage::Compute => "comp",
            Stage::Task => "task",
            Stage::Mesh => "mesh",
            Stage::RayGeneration => "rgen",
            Stage::Intersection => "rint",
            Stage::AnyHit => "rahit",
            Stage::ClosestHit => "rchit",
            Stage::Miss => "rmiss",
            Stage::Callable => "rcall",
        };
        let mesh =
            if matches!(stage, Stage::Task | Stage::Mesh) { "#extension GL_EXT_mesh_shader : enable\n" } else { "" };
        pod_collect_to_vec(&relume_testkit::compile_glsl(extension, &format!("{PREAMBLE}{mesh}{source}")))
    };
    let modules: Vec<_> = sources.iter().map(compile).collect();
    let shaders: Vec<_> = sources.iter().zip(&modules).map(|(source, words)| Shader::new(source.0, words)).collect();
    DEVICE.run(plan, &shaders)
}

fn add<T: Pod>(plan: &mut Plan, name: &str, values: &[T]) -> BlockRange {
    plan.add_block(name, cast_slice(values))
}

/// A plan with room for this many results.
fn plan_with_results(work: Work, count: usize) -> Plan {
    let mut plan = Plan::new(work);
    let results = add(&mut plan, "results", &vec![-1f32; count]);
    plan.bind(0, 0, Resource::StorageBuffer(results));
    plan
}

fn one_invocation(count: usize) -> Plan {
    plan_with_results(Work::Dispatch([1; 3]), count)
}

fn compute(plan: &Plan, source: &str) -> Result<Outcome, Error> {
    run(plan, &[(Stage::Compute, &format!("{RESULTS}{source}"))])
}

fn results(outcome: &Outcome) -> Vec<f32> {
    pod_collect_to_vec(outcome.block("results").unwrap())
}

/// The colour that a draw leaves in its one pixel.
fn pixel(primitives: Primitives, sources: &[(Stage, &str)]) -> Vec<f32> {
    let sources = [sources, &[(Stage::Fragment, PASS_COLOR)]].concat();
    pod_collect_to_vec(&run(&Plan::new(Work::Draw(Draw::new(primitives, 1, 1))), &sources).unwrap().colors[0])
}

#[test]
fn views_of_one_block_end_where_they_say() {
    let mut plan = one_invocation(6);
    let whole = add(&mut plan, "data", &(0..128).map(|index| index as f32).collect::<Vec<_>>());
    let part = BlockRange { offset: 256, size: 16, ..whole };
    plan.bind(2, 1, Resource::UniformBuffer(part));
    plan.bind_element(2, 7, 1, Resource::StorageBuffer(part));
    plan.bind_element(2, 7, 0, Resource::StorageBuffer(BlockRange { size: 0, ..whole }));
    plan.bind(2, 8, Resource::UniformTexelBuffer(part, Format::from_name("rg32_float").unwrap()));
    plan.bind(2, 9, Resource::StorageTexelBuffer(whole, Format::R32_FLOAT));
    let source = "layout(set = 2, binding = 1) uniform U { vec4 row; };
        layout(set = 2, binding = 7) buffer S { float values[]; } views[];
        layout(set = 2, binding = 8) uniform samplerBuffer pairs;
        layout(set = 2, binding = 9, r32f) uniform imageBuffer singles;
        void main() {
            results[0] = row.y; results[1] = views[1].values[2]; results[2] = views[1].values[4];
            results[3] = views[0].values[1]; results[4] = texelFetch(pairs, 1).y; results[5] = views[1].values.length();
            imageStore(singles, 1, vec4(9));
        }";
    let outcome = compute(&plan, source).unwrap();
    assert_eq!(results(&outcome), [65.0, 66.0, 0.0, 0.0, 67.0, 4.0]);
    assert_eq!(outcome.block("data").unwrap()[4..8], 9f32.to_le_bytes());
}

#[test]
fn addresses_constants_and_the_subgroup_size_arrive() {
    let mut plan = one_invocation(3);
    let data = add(&mut plan, "data", &[1f32, 2.0, 3.0]);
    let table = add(&mut plan, "table", &[0u64; 2]);
    plan.push_constants = vec![0; 8];
    plan.relocations.push(Relocation { into: None, at: 0, address_of: table.block, addend: 0 });
    plan.relocations.push(Relocation { into: Some(table.block), at: 8, address_of: data.block, addend: 4 });
    plan.specialization.push(Specialization { id: 5, bytes: 7f32.to_le_bytes().into() });
    plan.subgroup_size = Some(DEVICE.subgroup_size());
    let source = "layout(buffer_reference, buffer_reference_align = 4) buffer Data { float values[]; };
        layout(buffer_reference, buffer_reference_align = 8) buffer Table { Data entries[]; };
        layout(push_constant) uniform Root { Table table; };
        layout(constant_id = 5) const float chosen = 1;
        void main() { results[0] = table.entries[1].values[1]; results[1] = chosen; results[2] = gl_SubgroupSize; }";
    assert_eq!(results(&compute(&plan, source).unwrap()), [3.0, 7.0, DEVICE.subgroup_size() as f32]);
}

#[test]
fn textures_have_levels_layers_and_swizzles() {
    let mut plan = one_invocation(4);
    let texels = add(&mut plan, "texels", &(0..30).map(|index| index as f32 / 32.0).collect::<Vec<_>>());
    let flat = Texture::new_2d(texels, Format::R32_FLOAT, 2, 2);
    let swizzle = [Swizzle::One, Swizzle::R, Swizzle::Zero, Swizzle::Zero];
    let layered = Texture { dimension: Dimension::D2Array, layers: 3, levels: 2, swizzle, ..flat };
    let cube = Texture { dimension: Dimension::Cube, layers: 6, ..flat };
    let depth = Texture { is_depth: true, ..flat };
    let stored = add(&mut plan, "stored", &[5u32; 8]);
    let volume =
        Texture { dimension: Dimension::D3, extent: [2; 3], ..Texture::new_2d(stored, Format::R32_UINT, 2, 2) };
    let [layered, cube, depth, volume] = [layered, cube, depth, volume].map(|texture| plan.add_texture(texture));
    plan.bind(0, 1, Resource::SampledImage(layered));
    plan.bind(0, 2, Resource::Sampler(Sampler::default()));
    plan.bind(0, 3, Resource::CombinedImageSampler(cube, Sampler::default()));
    plan.bind(
        0,
        4,
        Resource::CombinedImageSampler(depth, Sampler { compare: Some(Compare::Less), ..Sampler::default() }),
    );
    plan.bind(0, 5, Resource::StorageImage(volume));
    let source = "layout(binding = 1) uniform texture2DArray layered; layout(binding = 2) uniform sampler nearest;
        layout(binding = 3) uniform samplerCube cube; layout(binding = 4) uniform sampler2DShadow depth;
        layout(binding = 5, r32ui) uniform uimage3D volume;
        void main() {
            results[0] = 32 * textureLod(sampler2DArray(layered, nearest), vec3(.5, .5, 2), 1).g;
            results[1] = 32 * textureLod(cube, vec3(-.5, -.5, 1).xyz, 0).r;
            results[2] = textureLod(depth, vec3(.75, .75, .05), 0); results[3] = textureLod(depth, vec3(.75, .25, .05), 0);
            imageAtomicAdd(volume, ivec3(1, 0, 1), 2u);
        }";
    let outcome = compute(&plan, source).unwrap();
    assert_eq!(results(&outcome), [14.0, 18.0, 1.0, 0.0]);
    assert_eq!(outcome.block("stored").unwrap(), cast_slice::<u32, u8>(&[5, 5, 5, 5, 5, 7, 5, 5]));
}

#[test]
fn one_binding_holds_several_kinds() {
    let mut plan = one_invocation(2);
    let data = add(&mut plan, "data", &[3f32, 4.0]);
    plan.bind_element(1, 0, 0, Resource::StorageBuffer(data));
    plan.bind_element(1, 0, 1, Resource::UniformTexelBuffer(data, Format::R32_FLOAT));
    let source = "layout(set = 1, binding = 0) buffer S { float first; } buffers[];
        layout(set = 1, binding = 0) uniform samplerBuffer texels[];
        void main() { results[0] = buffers[0].first; results[1] = texelFetch(texels[1], 1).r; }";
    assert_eq!(results(&compute(&plan, source).unwrap()), [3.0, 4.0]);
}

#[test]
fn a_draw_has_instances_several_targets_and_depth() {
    let primitives = Primitives::Vertices { topology: Topology::TriangleList, vertices: 3..6, instances: 1..3 };
    let mut draw = Draw::new(primitives, 1, 1);
    draw.colors.push(ColorTarget { format: Format::R32_UINT, clear: [9; 4] });
    draw.depth = Some(DepthTarget { clear: 1.0, compare: Compare::Less });
    let mut plan = Plan::new(Work::Draw(draw));
    let depths = add(&mut plan, "depths", &[0.0f32, 0.25, 0.75]);
    plan.add_attribute(Attribute { is_per_instance: true, ..Attribute::packed(2, depths, Format::R32_FLOAT) });
    let vertex = format!(
        "{CORNERS} layout(location = 2) in float depth; layout(location = 0) flat out int instance;
        void main() {{ gl_Position = vec4(corners[gl_VertexIndex - 3].xy, depth, 1); instance = gl_InstanceIndex; }}"
    );
    let fragment = "layout(location = 0) flat in int instance;
        layout(location = 0) out vec4 color; layout(location = 1) out uint number;
        void main() { color = gl_FragCoord; number = instance; }";
    let outcome = run(&plan, &[(Stage::Vertex, &vertex), (Stage::Fragment, fragment)]).unwrap();
    assert_eq!(outcome.colors, [cast_slice(&[0.5f32, 0.5, 0.25, 1.0]), &1u32.to_le_bytes()[..]]);
    assert_eq!(outcome.depths, [0.25]);
}

#[test]
fn patches_go_through_tessellation_and_geometry() {
    let control = "layout(vertices = 1) out; layout(location = 0) patch out float points;
        void main() { gl_TessLevelOuter = float[](1, 1, 1, 1); gl_TessLevelInner[0] = 1; points = gl_PatchVerticesIn; }";
    let evaluation =
        "layout(triangles) in; layout(location = 0) patch in float points; layout(location = 0) out float sent;
        void main() { sent = points; }";
    let geometry = format!(
        "{CORNERS} layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in float sent[]; layout(location = 0) out vec4 color;
        void main() {{ for (int i = 0; i < 3; i++) {{ gl_Position = corners[i]; color = vec4(sent[i]); EmitVertex(); }} }}"
    );
    let sources = [
        (Stage::Vertex, "void main() {}"),
        (Stage::TessControl, control),
        (Stage::TessEval, evaluation),
        (Stage::Geometry, &geometry),
    ];
    assert_eq!(pixel(Primitives::vertices(Topology::PatchList(4), 4), &sources), [4.0; 4]);
}

#[test]
fn a_task_launches_a_mesh() {
    let task = "taskPayloadSharedEXT float payload; void main() { payload = 2; EmitMeshTasksEXT(1, 1, 1); }";
    let mesh = format!(
        "{CORNERS} layout(triangles, max_vertices = 3, max_primitives = 1) out;
        taskPayloadSharedEXT float payload; layout(location = 0) out vec4 color[];
        void main() {{
            SetMeshOutputsEXT(3, 1); gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            for (int i = 0; i < 3; i++) {{ gl_MeshVerticesEXT[i].gl_Position = corners[i]; color[i] = vec4(payload); }}
        }}"
    );
    assert_eq!(pixel(Primitives::MeshTasks([1; 3]), &[(Stage::Task, task), (Stage::Mesh, &mesh)]), [2.0; 4]);
}

/// Puts a triangle four units along z from the origin.
fn add_scene(plan: &mut Plan) {
    let triangle = add(plan, "triangle", &[-1f32, -1.0, 4.0, 3.0, -1.0, 4.0, -1.0, 3.0, 4.0]);
    plan.bind(0, 1, Resource::AccelerationStructure(triangle));
}

#[test]
fn a_ray_query_finds_the_triangle() {
    let mut plan = one_invocation(1);
    add_scene(&mut plan);
    let source = "layout(binding = 1) uniform accelerationStructureEXT scene;
        void main() {
            rayQueryEXT query; rayQueryInitializeEXT(query, scene, 0, 255, vec3(0), 0, vec3(0, 0, 1), 9);
            while (rayQueryProceedEXT(query)) {}
            results[0] = rayQueryGetIntersectionTEXT(query, true);
        }";
    assert_eq!(results(&compute(&plan, source).unwrap()), [4.0]);
}

#[test]
fn rays_hit_and_miss_with_their_records() {
    let hit_group = HitGroup { closest_hit: Some(2), record: 10f32.to_le_bytes().into(), ..HitGroup::default() };
    let rays =
        TraceRays { size: [2, 1, 1], hit_groups: vec![hit_group], records: vec![(1, 20f32.to_le_bytes().into())] };
    let mut plan = plan_with_results(Work::TraceRays(rays), 2);
    add_scene(&mut plan);
    let generation = format!(
        "{RESULTS} layout(binding = 1) uniform accelerationStructureEXT scene; layout(location = 0) rayPayloadEXT float found;
        void main() {{
            traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(9 * gl_LaunchIDEXT.x, 0, 0), 0, vec3(0, 0, 1), 9, 0);
            results[gl_LaunchIDEXT.x] = found;
        }}"
    );
    let record = "layout(location = 0) rayPayloadInEXT float found; layout(shaderRecordEXT) buffer R { float value; };";
    let miss = format!("{record} void main() {{ found = value; }}");
    let hit = format!("{record} void main() {{ found = value + gl_HitTEXT; }}");
    let sources = [(Stage::RayGeneration, &*generation), (Stage::Miss, &miss), (Stage::ClosestHit, &hit)];
    assert_eq!(results(&run(&plan, &sources).unwrap()), [14.0, 20.0]);
}

#[test]
fn a_plan_that_the_device_cannot_run_is_refused() {
    let assert_refused = |change: fn(&mut Plan, BlockRange), cause: &str| {
        let mut plan = one_invocation(8);
        let whole = plan.whole(BlockId(0));
        change(&mut plan, whole);
        let error = compute(&plan, "void main() {}").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    };
    assert_refused(
        |plan, it| plan.bind(0, 1, Resource::StorageBuffer(BlockRange { offset: 16, ..it })),
        "which has 32",
    );
    assert_refused(
        |plan, it| plan.bind(0, 1, Resource::UniformBuffer(BlockRange { offset: 1, size: 4, ..it })),
        "multiple",
    );
    assert_refused(|plan, it| plan.bind(0, 0, Resource::UniformBuffer(it)), "two different resources");
    assert_refused(|plan, it| plan.bind(u32::MAX, 0, Resource::UniformBuffer(it)), "descriptor sets");
    assert_refused(|plan, _| plan.push_constants = vec![0; 1 << 20], "push constants");
    assert_refused(|plan, _| plan.subgroup_size = Some(3), "lanes");
    assert_refused(|plan, _| plan.work = Work::Draw(Draw::triangles(3, 1, 1)), "needs [Vertex]");
}
