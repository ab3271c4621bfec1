//! The shaders in `tests/hlsl`, as DXC compiled them. Their sources say what they compute.

use relume::direct3d::{Class, FeedbackFormat, Heaps, Options, Pipeline, Shifts, StreamOutput, ViewInstancing};
use relume_device::{Device, Shader};
use relume_plan::{
    Backing, BlockRange, Dimension, Draw, Filter, Format, HitGroup, Outcome, Plan, Resource, Sampler, Stage, Texture,
    TraceRays, Work,
};
use relume_testkit::dxil::*;

use crate::device::*;

const TEXTURES: u32 = 8;
const SAMPLERS: u32 = 16;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(relume_testkit::fixtures().join("hlsl").join(name).with_extension("dxil")).unwrap()
}

fn options() -> Options {
    let shifts = Shifts::default().with_class(Class::Srv, TEXTURES).with_class(Class::Sampler, SAMPLERS);
    Options::default().with_shifts(shifts)
}

/// A plan whose `u0` is the block `results`, with this many words.
fn plan(work: Work, words: usize) -> Plan {
    let mut plan = Plan::new(work);
    let results = add(&mut plan, "results", &vec![0; words]);
    plan.bind(0, 0, Resource::StorageBuffer(results));
    plan
}

fn add_floats(plan: &mut Plan, numbers: &[f32]) -> BlockRange {
    plan.add_block("floats", Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes())))
}

fn dispatch(plan: &Plan, options: &Options, name: &str) -> Outcome {
    run(plan, options, &[(Stage::Compute, fixture(name))])
}

fn draw(plan: &Plan, pipeline: Pipeline, pixels: &str) -> Outcome {
    run(
        plan,
        &options().with_pipeline(pipeline),
        &[(Stage::Vertex, fixture("cover")), (Stage::Fragment, fixture(pixels))],
    )
}

fn listing(name: &str) -> String {
    relume::disassemble(&bytes(&compile(&fixture(name), &options()))[..]).unwrap()
}

fn results(outcome: &Outcome) -> Vec<u32> {
    words(outcome.block("results").unwrap())
}

#[test]
fn handles_of_the_heap_are_stored_and_loaded() {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let output = add(&mut plan, "results", &[0; 2]);
    let heap = Heaps::default().storage_buffers;
    plan.bind(0, 19, Resource::StorageBuffer(output));
    for element in 1..=3 {
        let buffer = add(&mut plan, "element", &[100 + element]);
        plan.bind_element(heap.set, heap.binding, element, Resource::StorageBuffer(buffer));
    }
    assert_eq!(results(&dispatch(&plan, &Options::default(), "stored_handles")), [103, 101]);
}

#[test]
fn a_ray_query_is_chosen_at_run_time() {
    let mut plan = plan(Work::Dispatch([1; 3]), 4);
    let triangle = add_floats(&mut plan, &[-1.0, -1.0, 4.0, 3.0, -1.0, 4.0, -1.0, 1.0, 4.0]);
    plan.bind(0, TEXTURES, Resource::AccelerationStructure(triangle));
    assert_eq!(results(&dispatch(&plan, &options(), "chosen_queries")), [1, 0x04, 0, 0x44]);
}

#[test]
fn an_intersection_shader_reports_hits() {
    let group = HitGroup { intersection: Some(1), closest_hit: Some(2), ..HitGroup::default() };
    let mut plan = plan(Work::TraceRays(TraceRays { size: [3, 1, 1], hit_groups: vec![group], records: vec![] }), 9);
    let corners = add_floats(&mut plan, &[-1.0, -1.0, 4.0, 1.0, 1.0, 6.0]);
    plan.bind(0, TEXTURES, Resource::ProceduralStructure(corners));
    let module = compile(&fixture("spheres"), &options());
    let stages = [
        (Stage::RayGeneration, "generate"),
        (Stage::Intersection, "intersect"),
        (Stage::ClosestHit, "closest"),
        (Stage::Miss, "miss"),
    ];
    let shaders = stages.map(|(stage, entry_point)| Shader { entry_point, ..Shader::new(stage, &module) });
    let outcome = Device::open().unwrap().run(&plan, &shaders).unwrap();
    assert_eq!(floats(outcome.block("results").unwrap()), [[4.0, 7.0, -1.0], [6.0, 8.0, 1.0], [0.0; 3]].concat());
}

/// The runner has no sparse buffers, and lavapipe crashes when asked for the residency of others. This is only validated.
#[test]
fn a_buffer_whose_status_is_read_is_a_texel_buffer_throughout() {
    let output = try_compile(&fixture("residency"), &options()).unwrap();
    assert_eq!(output.notices, ["t1 is a texel buffer, as its residency status is read"]);
    let listing = listing("residency");
    // Three words of the buffer are read; the status comes from two of them, and from the texel.
    assert_eq!(listing.matches("OpImageFetch").count(), 3, "{listing}");
    assert_eq!(listing.matches("OpImageSparseFetch").count(), 3, "{listing}");
}

#[test]
fn the_status_tells_whether_a_texel_is_mapped() {
    for (backing, expected) in [(Backing::Mapped, [6, 1]), (Backing::Unmapped, [0, 0])] {
        let mut plan = plan(Work::Dispatch([1; 3]), 2);
        let texels = add(&mut plan, "texels", &[5, 6]);
        let texture = plan.add_texture(Texture { backing, ..Texture::new_2d(texels, Format::R32_UINT, 2, 1) });
        plan.bind(0, TEXTURES + 2, Resource::SampledImage(texture));
        assert_eq!(results(&dispatch(&plan, &options(), "texel_residency")), expected);
    }
}

/// Binds a texture of 32 x 16 texels and four levels, and a feedback map with regions of 8 x 8.
fn bind_feedback(plan: &mut Plan, dimension: Dimension, layers: u32) {
    let texels = add(plan, "texels", &vec![0; 2 * 32 * 16 * layers as usize]);
    let map = add(plan, "map", &vec![0; 4 * 2 * layers as usize]);
    let [texture, map] = [
        Texture { levels: 4, ..Texture::new_2d(texels, Format::R32_FLOAT, 32, 16) },
        Texture::new_2d(map, Format::R32_UINT, 4, 2),
    ]
    .map(|flat| plan.add_texture(Texture { dimension, layers, ..flat }));
    plan.bind(0, TEXTURES, Resource::SampledImage(texture));
    plan.bind(0, 1, Resource::StorageImage(map));
    plan.bind(0, SAMPLERS, Resource::Sampler(Sampler { mip_filter: Filter::Linear, ..Sampler::default() }));
}

#[test]
fn feedback_marks_the_levels_and_regions_of_explicit_samples() {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    bind_feedback(&mut plan, Dimension::D2Array, 2);
    // The third sample lies past the right edge. It marks level 3 where it wraps to and where it is clamped to, and
    // its box of 8 texels just touches the next regions.
    let first = [[0b0011, 0b1000, 0b1000, 0b1000], [0, 0b1001, 0b1001, 0b1000]];
    let second = [[0; 4], [0, 0b0010, 0, 0]];
    let map = words(dispatch(&plan, &options(), "explicit_feedback").block("map").unwrap());
    assert_eq!(map, [first, second].as_flattened().as_flattened());
}

#[test]
fn feedback_takes_its_level_from_the_quad() {
    let mut plan = Plan::new(Work::Draw(Draw::triangles(3, 2, 2)));
    bind_feedback(&mut plan, Dimension::D2, 1);
    let map = words(draw(&plan, Pipeline::default(), "implicit_feedback").block("map").unwrap());
    assert_eq!(map, [[0b011, 0, 0b110, 0], [0, 0, 0b110, 0]].as_flattened());
}

#[test]
fn an_ordered_view_sees_the_triangles_in_order() {
    let plan = plan(Work::Draw(Draw::triangles(12, 2, 1)), 2);
    assert_eq!(results(&draw(&plan, Pipeline::default(), "ordered")), [1234; 2]);
}

#[test]
fn each_view_has_its_id() {
    let plan = Plan::new(Work::Draw(Draw { layers: 2, is_multiview: true, ..Draw::triangles(3, 1, 1) }));
    assert_eq!(floats(&draw(&plan, Pipeline::default(), "by_view").colors[0]), [[10.0; 4], [11.0; 4]].concat());
}

#[test]
fn view_instancing_maps_layers_to_views_and_views_to_viewports() {
    let plan = Plan::new(Work::Draw(Draw { layers: 2, is_multiview: true, ..Draw::triangles(3, 1, 1) }));
    let compile = |name, is_last_stage| {
        let views = ViewInstancing { view_ids: 4, viewports: Some(5), is_last_stage };
        let direct3d = options().with_pipeline(Pipeline::default().with_view_instancing(views));
        let options = relume::Options::new().with_direct3d(direct3d).with_spec_constant(4, 0b00_11u32);
        let code = relume::Compiler::new().compile(&fixture(name), &options).unwrap().code;
        relume_testkit::assert_valid(code.words().unwrap());
        code.words().unwrap().to_vec()
    };
    assert!(relume_testkit::disassemble(&bytes(&compile("cover", true))).contains("ViewportIndex"));
    let [vertex, pixel] = ["cover", "by_view"].map(|name| compile(name, false));
    let shaders = [Shader::new(Stage::Vertex, &vertex), Shader::new(Stage::Fragment, &pixel)];
    let outcome = Device::open().unwrap().run(&plan, &shaders).unwrap();
    assert_eq!(floats(&outcome.colors[0]), [[13.0; 4], [10.0; 4]].concat());
}

#[test]
fn feedback_in_the_format_of_vkd3d_proton_has_64_bits() {
    for name in ["explicit_feedback", "implicit_feedback"] {
        let words = compile(&fixture(name), &options().with_feedback_format(FeedbackFormat::Vkd3dProton));
        assert!(relume_testkit::disassemble(&bytes(&words)).contains("R64ui"));
    }
}

#[test]
fn the_second_target_is_the_second_source() {
    let plan = Plan::new(Work::Draw(Draw { multiplies_sources: true, ..Draw::triangles(3, 1, 1) }));
    let outcome = draw(&plan, Pipeline::default().with_dual_source_blending(true), "two_sources");
    assert_eq!(floats(&outcome.colors[0]), [0.5, 0.5, 3.0, 0.5]);
}

#[test]
fn stream_output_captures_elements_of_several_rows() {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let captures = vec![add(&mut plan, "positions", &[0; 12]), add(&mut plan, "numbers", &[9; 9])];
    plan.work = Work::Draw(Draw { captures, ..Draw::triangles(3, 1, 1) });
    let first_row = Pipeline::default()
        .with_dual_source_blending(true)
        .with_stream_output(StreamOutput::new("SV_Position", 0, 0, 0, 16))
        .with_stream_output(StreamOutput::new("NUMBER", 0, 1, 4, 12));
    let refusal = try_compile(&fixture("cover"), &options().with_pipeline(first_row.clone())).unwrap_err();
    assert_eq!(refusal.cause(), "stream output takes NUMBER once and as a whole");

    let outcome = draw(&plan, first_row.with_stream_output(StreamOutput::new("NUMBER", 1, 1, 8, 12)), "two_sources");
    let corners = [[-1.0, -1.0, 0.0, 1.0], [3.0, -1.0, 0.0, 1.0], [-1.0, 3.0, 0.0, 1.0]];
    assert_eq!(floats(outcome.block("positions").unwrap()), corners.as_flattened());
    assert_eq!(words(outcome.block("numbers").unwrap()), [9, 1, 0, 9, 1, 1, 9, 1, 2]);
}

#[test]
fn derivatives_of_inputs_leave_a_divergent_branch() {
    // Only the sample behind the branch finds its level by itself.
    let listing = listing("divergent");
    assert!(listing.rfind("OpDPd").unwrap() < listing.find("OpBranchConditional").unwrap(), "{listing}");
    assert_eq!(listing.matches("OpImageSampleImplicitLod").count(), 1, "{listing}");

    // A pixel is two texels wide, and each level holds its own number.
    let mut plan = Plan::new(Work::Draw(Draw::triangles(3, 2, 2)));
    let levels = add_floats(&mut plan, &[&[0.0; 16][..], &[1.0; 4], &[2.0]].concat());
    let texture = plan.add_texture(Texture { levels: 3, ..Texture::new_2d(levels, Format::R32_FLOAT, 4, 4) });
    plan.bind(0, TEXTURES, Resource::SampledImage(texture));
    plan.bind(0, SAMPLERS, Resource::Sampler(Sampler::default()));
    let row = [[0.0; 4], [1.0, 2.0, 0.5, 0.0]].concat();
    assert_eq!(floats(&draw(&plan, Pipeline::default(), "divergent").colors[0]), row.repeat(2));
}

/// lavapipe has neither feature, so these are only validated.
#[test]
fn barycentrics_and_shading_rates_become_built_ins() {
    let wanted: [(&str, &[&str]); 2] = [
        ("coarse", &["BuiltIn PrimitiveShadingRateKHR"]),
        ("weights_and_rate", &["BuiltIn BaryCoordKHR", "PerVertexKHR", "BuiltIn ShadingRateKHR"]),
    ];
    for (name, decorations) in wanted {
        let listing = listing(name);
        assert!(decorations.iter().all(|decoration| listing.contains(decoration)), "{listing}");
    }
}

#[test]
fn an_embedded_root_signature_gives_the_layout() {
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let pairs = add(&mut plan, "pairs", &[1, 2, 3, 7]);
    let output = add(&mut plan, "results", &[0]);
    let heap = Heaps::default().storage_buffers;
    plan.push_constants = bytes(&[0, 0, 6, 3]);
    plan.relocations.push(relume_plan::Relocation { into: None, at: 0, address_of: output.block, addend: 0 });
    plan.bind_element(heap.set, heap.binding, 3, Resource::StorageBuffer(pairs));
    let options = Options::default().with_embedded_root_signature(true);
    assert_eq!(results(&dispatch(&plan, &options, "rooted")), [42]);
    assert_eq!(try_compile(&fixture("cover"), &options).unwrap_err().cause(), "the container holds no root signature");
}

#[test]
fn the_status_of_a_buffer_passes_through_a_phi() {
    const RAW_SRV: [u32; 2] = [11, 0];
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let buffer = p.handle(SRV, 0, RAW_SRV);
    let thread = op!(p, ThreadId, WORD; 0);
    let first = op!(p, RawBufferLoad, WORDS; buffer, 0, NO_WORD, 1u8, 4);
    let is_first = p.equals(thread, 0);
    p.branch(is_first, 1, 2);
    let second = op!(p, RawBufferLoad, WORDS; buffer, 4, NO_WORD, 1u8, 4);
    p.jump(2);
    let chosen = p.phi([(second, 1), (first, 0)]);
    let status = p.field(chosen, 4);
    p.write(0, status);
    let output = try_compile(&p.compute(main, 1), &shifted()).unwrap();
    assert!(relume::disassemble(output.code.bytes()).unwrap().contains("OpImageSparseFetch"));
}
