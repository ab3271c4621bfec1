//! Draws through every graphics stage. Each checks the pixels of a small target.

use relume_conformance::draws;
use relume_job::Backend;
use relume_plan::{Dimension, Draw, Format, Plan, Primitives, Resource, Sampler, Texture, Topology, Work};
use relume_testkit::dxbc::{assemble, bytes};
use serde_json::json;

use crate::device::{self, SAMPLERS, TEXTURES};

type Pixel = [f32; 4];

/// Passes on the vertex id as `o0 = (id, 10 * id)`, and `100 + id` as an integer in the same register.
const NUMBERING_VERTICES: &str = "vs_5_0
    .in SV_VertexID 0 6 u32 0.x; .out A 0 0 f32 0.xy; .out B 0 0 u32 0.z
    dcl_input_sgv v0.x, 6; dcl_output o0.xy; dcl_output o0.z; dcl_temps 1
    utof r0.x, v0.x; mul o0.xy, r0.xxxx, l(1.0,10.0,0,0); iadd o0.z, v0.x, l(100); ret";

/// A triangle over the whole target, with `o1.x` running from 0 to 4 across it.
const COVERING_VERTICES: &str = "vs_5_0
    .in SV_VertexID 0 6 u32 0.x; .out SV_Position 0 1 f32 0.xyzw; .out A 0 0 f32 1.x
    .icb -1.0 -1.0 0.0 0.0  3.0 -1.0 8.0 0.0  -1.0 3.0 0.0 0.0
    dcl_input_sgv v0.x, 6; dcl_output_siv o0, 1; dcl_output o1.x; dcl_temps 1
    mov r0.x, v0.x; add o0.xy, icb[r0.x+0], icb[r0.x+0]; mov o0.zw, l(0,0,0,2.0); mov o1.x, icb[r0.x+0].z; ret";

const FLAT_PIXELS: &str = "ps_5_0
    .in SV_Position 0 1 f32 0.xyzw; .in COLOR 0 0 f32 1.xyzw; .out SV_Target 0 0 f32 0.xyzw
    dcl_input_ps:1 v1; dcl_output o0; mov o0, v1; ret";

fn draw(topology: Topology, vertices: u32, width: u32, shaders: &[&str]) -> Vec<Pixel> {
    let plan = Plan::new(Work::Draw(Draw::new(Primitives::vertices(topology, vertices), width, 1)));
    render(&plan, shaders)
}

fn render(plan: &Plan, shaders: &[&str]) -> Vec<Pixel> {
    let colors = device::run(plan, shaders).colors.swap_remove(0);
    let numbers = Vec::from_iter(colors.as_chunks().0.iter().map(|&number| f32::from_le_bytes(number)));
    numbers.as_chunks().0.to_vec()
}

fn assert_close(pixels: &[Pixel], expected: &[Pixel]) {
    let mut pairs = pixels.as_flattened().iter().zip(expected.as_flattened());
    assert!(pixels.len() == expected.len() && pairs.all(|(a, b)| (a - b).abs() < 1e-3), "{pixels:?}");
}

#[test]
fn a_discarded_pixel_still_feeds_derivatives() {
    let pixels = "ps_5_0
        .in SV_Position 0 1 f32 0.xyzw; .in A 0 0 f32 1.x; .out SV_Target 0 0 f32 0.xyzw
        dcl_input_ps_siv:4 v0.xw, 1; dcl_input_ps:2 v1.x; dcl_output o0; dcl_temps 1
        lt r0.x, v0.x, l(1.0); discard_nz r0.x
        mov o0.xy, v0.xwww; deriv_rtx_fine o0.z, v1.x; eval_snapped o0.w, v1.xxxx, l(12,0,0,0); ret";
    let expected = [[0.; 4], [1.5, 2., 1., 1.25], [2.5, 2., 1., 2.25], [3.5, 2., 1., 3.25]];
    assert_close(&draw(Topology::TriangleList, 3, 4, &[COVERING_VERTICES, pixels]), &expected);
}

#[test]
fn derivatives_survive_a_divergent_branch() {
    // Only the odd pixels sample, with a coordinate that steps two texels from pixel to pixel.
    let pixels = "ps_5_0
        .in SV_Position 0 1 f32 0.xyzw; .in A 0 0 f32 1.x; .out SV_Target 0 0 f32 0.xyzw
        dcl_resource:2 t0, 0x5555; dcl_sampler s0; dcl_input_ps:2 v1.x; dcl_output o0; dcl_temps 1
        mov o0, l(0); mul r0.y, v1.x, l(0.5); ftou r0.x, v1.x; and r0.x, r0.x, l(1)
        if_nz r0.x
          sample o0.x, r0.y, t0.xxxx, s0; sample_b o0.y, v1.x, t0.xxxx, s0, l(-2.0); deriv_rtx_fine o0.z, -r0.y
        endif
        retc_z r0.x; sample o0.w, v1.x, t0.xxxx, s0; ret";
    let mut plan = Plan::new(Work::Draw(Draw::triangles(3, 4, 1)));
    let levels = plan.add_block("levels", bytes(&[1f32, 1., 1., 1., 2., 2., 3.].map(f32::to_bits)));
    let texture = Texture { dimension: Dimension::D1, levels: 3, ..Texture::new_2d(levels, Format::R32_FLOAT, 4, 1) };
    let texture = plan.add_texture(texture);
    plan.bind(0, TEXTURES, Resource::SampledImage(texture));
    plan.bind(0, SAMPLERS, Resource::Sampler(Sampler::default()));
    let sampled = [2., 1., -0.5, 3.];
    assert_close(&render(&plan, &[COVERING_VERTICES, pixels]), &[[0.; 4], sampled, [0.; 4], sampled]);
}

#[test]
fn derivatives_survive_a_divergent_call() {
    // The even pixels have left, and hold another value in the register.
    let pixels = "ps_5_0
        .in SV_Position 0 1 f32 0.xyzw; .in A 0 0 f32 1.x; .out SV_Target 0 0 f32 0.xyzw
        dcl_input_ps:2 v1.x; dcl_output o0; dcl_temps 1
        mov o0, l(0); mul r0.y, v1.x, l(0.5); ftou r0.x, v1.x; and r0.x, r0.x, l(1)
        if_z r0.x; mov r0.y, l(100.0); ret; endif
        call label0; ret
        label label0; deriv_rtx_fine o0.x, r0.y; deriv_rtx_coarse o0.y, v1.x; ret";
    let plan = Plan::new(Work::Draw(Draw::triangles(3, 4, 1)));
    let slopes = [0.5, 1., 0., 0.];
    assert_close(&render(&plan, &[COVERING_VERTICES, pixels]), &[[0.; 4], slopes, [0.; 4], slopes]);
}

#[test]
fn a_geometry_shader_reads_the_layer_of_a_vertex() {
    let vertices = "vs_5_0
        .out SV_RenderTargetArrayIndex 0 4 u32 0.x; dcl_output_siv o0.x, 4; mov o0.x, l(5); ret";
    let geometry = "gs_5_0
        .in SV_RenderTargetArrayIndex 0 4 u32 0.x; .out SV_Position 0 1 f32 0.xyzw; .out COLOR 0 0 f32 1.xyzw
        dcl_input_siv v[1][0].x, 4; dcl_inputprimitive:1; dcl_outputtopology:1; dcl_output_siv o0, 1; dcl_output o1
        dcl_maxout 1; mov o0, l(0,0,0,1.0); utof o1, v[0][0].x; emit; ret";
    assert_close(&draw(Topology::PointList, 1, 1, &[vertices, geometry, FLAT_PIXELS]), &[[5.; 4]]);
}

#[test]
fn geometry_instances_emit_points() {
    // Each instance of each line lights one pixel, with data from the end of the line that it has the number of.
    let geometry = "gs_5_0
        .in A 0 0 f32 0.xy; .in B 0 0 u32 0.z; .out SV_Position 0 1 f32 0.xyzw; .out COLOR 0 0 f32 1.xyzw
        dcl_input v[2][0].xy; dcl_input v[2][0].z; dcl_input vPrim; dcl_input vGSInstanceID; dcl_temps 1
        dcl_gs_instances 2; dcl_inputprimitive:2; dcl_stream m0; dcl_outputtopology:1
        dcl_output_siv o0, 1; dcl_output o1; dcl_maxout 1
        mov r0.x, vGSInstanceID.x; imad r0.y, vPrim, l(2), r0.x; utof r0.y, r0.y
        mad o0.x, r0.y, l(0.5), l(-0.75); mov o0.yzw, l(0,0,0,1.0)
        mov o1.xy, v[r0.x+0][0]; utof o1.z, v[1][0].z; utof o1.w, vPrim
        emit_stream m0; ret";
    let expected = [[0., 0., 101., 0.], [1., 10., 101., 0.], [2., 20., 103., 1.], [3., 30., 103., 1.]];
    assert_close(&draw(Topology::LineList, 4, 4, &[NUMBERING_VERTICES, geometry, FLAT_PIXELS]), &expected);
}

#[test]
fn a_cut_parts_two_strips() {
    // Two triangles, over the first and the last of three pixels. Joined, they would cover the middle one too.
    let geometry = "gs_4_0
        .in A 0 0 f32 0.xy; .out SV_Position 0 1 f32 0.xyzw; .out COLOR 0 0 f32 1.xyzw
        .icb -0.5 -2.0 0.0 1.0  -0.5 2.0 0.0 1.0  -3.0 0.0 0.0 1.0  0.5 -2.0 0.0 1.0  0.5 2.0 0.0 1.0  3.0 0.0 0.0 1.0
        dcl_input v[1][0].xy; dcl_temps 2; dcl_inputprimitive:1; dcl_outputtopology:5
        dcl_output_siv o0, 1; dcl_output o1; dcl_maxout 6
        mov r0.x, l(0)
        loop
          mov o0, icb[r0.x+0]; udiv r1.x, r1.y, r0.x, l(3); utof r1.x, r1.x; add o1, r1.xxxx, l(1.0,2.0,3.0,4.0)
          ieq r1.y, r1.y, l(2); if_nz r1.y; emit_then_cut; else; emit; endif
          iadd r0.x, r0.x, l(1); ult r1.x, r0.x, l(6); breakc_z r1.x
        endloop
        ret";
    let expected = [[1., 2., 3., 4.], [0.; 4], [2., 3., 4., 5.]];
    assert_close(&draw(Topology::PointList, 1, 3, &[NUMBERING_VERTICES, geometry, FLAT_PIXELS]), &expected);
}

#[test]
fn only_the_first_stream_is_drawn() {
    let geometry = "gs_5_0
        .in A 0 0 f32 0.xy; .out SV_Position 0 1 f32 0.xyzw; .out COLOR 0 0 f32 1.xyzw; .out OTHER 0 0 u32 0.xy 1
        dcl_input v[1][0].xy; dcl_inputprimitive:1
        dcl_stream m0; dcl_outputtopology:1; dcl_output_siv o0, 1; dcl_output o1
        dcl_stream m1; dcl_outputtopology:1; dcl_output o0.xy; dcl_maxout 2
        mov o0.xy, l(7,8,0,0); emit_stream m1
        mov o0, l(0,0,0,1.0); mov o1, l(1.0,2.0,3.0,4.0); emit_then_cut_stream m0; ret";
    let pixels = draw(Topology::PointList, 1, 1, &[NUMBERING_VERTICES, geometry, FLAT_PIXELS]);
    assert_close(&pixels, &[[1., 2., 3., 4.]]);
}

const QUAD_PATCH: &str = "
    .patch SV_TessFactor 0 11 f32 0.x; .patch SV_TessFactor 1 11 f32 1.x; .patch SV_TessFactor 2 11 f32 2.x
    .patch SV_TessFactor 3 11 f32 3.x; .patch SV_InsideTessFactor 0 12 f32 4.x; .patch SV_InsideTessFactor 1 12 f32 5.x
    .patch K 0 0 f32 0.y; .patch K 1 0 f32 1.y; .patch J 0 0 f32 6.x";

#[test]
fn hull_phases_feed_each_other() {
    let hull = format!(
        "hs_5_0
        .in A 0 0 f32 0.xy; .in B 0 0 u32 0.z; .out P 0 0 f32 0.x; {QUAD_PATCH}
        hs_decls; dcl_input_control_point_count:3; dcl_output_control_point_count:2; dcl_tessellator_domain:3
        dcl_tessellator_partitioning:1; dcl_tessellator_output_primitive:3
        hs_control_point_phase
          dcl_input vOutputControlPointID; dcl_input v[3][0].y; dcl_output o0.x; dcl_temps 1
          mov r0.x, vOutputControlPointID; mov o0.x, v[r0.x+1][0].y; ret
        hs_fork_phase
          dcl_hs_fork_phase_instance_count 4; dcl_input vForkInstanceID; dcl_temps 1
          dcl_output_siv o0.x, 11; dcl_output_siv o1.x, 12; dcl_output_siv o2.x, 13; dcl_output_siv o3.x, 14
          dcl_index_range o0.x, 4
          mov r0.x, vForkInstanceID.x; utof r0.y, r0.x; add o[r0.x+0].x, r0.y, l(1.0); ret
        hs_fork_phase
          dcl_hs_fork_phase_instance_count 2; dcl_input vForkInstanceID; dcl_input vocp[2][0].x
          dcl_input vicp[3][0].z; dcl_output o0.y; dcl_output o1.y; dcl_index_range o0.y, 2; dcl_temps 1
          mov r0.x, vForkInstanceID.x; mov o[r0.x+0].y, vocp[r0.x+0][0].x; retc_nz r0.x
          utof o0.y, vicp[2][0].z; ret
        hs_join_phase
          dcl_input vpc0.y; dcl_input vpc1.xy; dcl_output_siv o4.x, 15; dcl_output_siv o5.x, 16; dcl_output o6.x
          mov o4.x, vpc1.x; mov o5.x, l(3.0); add o6.x, vpc0.y, vpc1.y; ret"
    );
    let domain = format!(
        "ds_5_0
        .in P 0 0 f32 0.x; .out SV_Position 0 1 f32 0.xyzw; .out COLOR 0 0 f32 1.xyzw; {QUAD_PATCH}
        dcl_input_control_point_count:2; dcl_tessellator_domain:3; dcl_input vDomain.xy; dcl_input vicp[2][0].x
        dcl_input vpc6.x; dcl_input_siv vpc2.x, 13; dcl_input_siv vpc5.x, 16; dcl_output_siv o0, 1; dcl_output o1
        mad o0.xy, vDomain, l(2.0), l(-1.0); mov o0.zw, l(0,0,0,1.0)
        mov o1.x, vicp[0][0].x; mov o1.y, vpc6.x; mad o1.z, vpc2.x, l(10.0), vpc5.x; mov o1.w, vicp[1][0].x; ret"
    );
    let pixels = draw(Topology::PatchList(3), 3, 2, &[NUMBERING_VERTICES, &hull, &domain, FLAT_PIXELS]);
    assert_close(&pixels, &[[10., 122., 33., 20.]; 2]);
}

#[test]
fn a_hull_without_a_control_point_phase_passes_them_on() {
    const POINTS: &str = "SV_Position 0 1 f32 0.xyzw";
    const PATCH: &str = ".patch SV_TessFactor 0 13 f32 0.x; .patch SV_TessFactor 1 13 f32 1.x
                         .patch SV_TessFactor 2 13 f32 2.x; .patch SV_InsideTessFactor 0 14 f32 3.x";
    let hull = |edge: &str| {
        format!(
            "hs_5_0
            .in {POINTS}; .in A 0 0 f32 1.x; .out {POINTS}; .out A 0 0 f32 1.x; {PATCH}
            hs_decls; dcl_input_control_point_count:3; dcl_output_control_point_count:3; dcl_tessellator_domain:2
            dcl_tessellator_partitioning:3; dcl_tessellator_output_primitive:4
            hs_fork_phase
              dcl_output_siv o0.x, 17; dcl_output_siv o1.x, 18; dcl_output_siv o2.x, 19; dcl_output_siv o3.x, 20
              mov o0.x, l(3.0); mov o1.x, l({edge}); mov o2.x, l(3.0); mov o3.x, l(3.0); ret"
        )
    };
    let domain = format!(
        "ds_5_0
        .in {POINTS}; .in A 0 0 f32 1.x; .out {POINTS}; .out COLOR 0 0 f32 1.xyzw; {PATCH}
        dcl_input_control_point_count:3; dcl_tessellator_domain:2; dcl_input vDomain.xyz
        dcl_input vicp[3][0]; dcl_input vicp[3][1].x; dcl_output_siv o0, 1; dcl_output o1; dcl_temps 1
        mul r0, vicp[0][0], vDomain.xxxx; mad r0, vicp[1][0], vDomain.yyyy, r0; mad o0, vicp[2][0], vDomain.zzzz, r0
        mul o1, vicp[1][1].xxxx, vDomain.yyyy; ret"
    );
    let smooth_pixels = FLAT_PIXELS.replace("dcl_input_ps:1", "dcl_input_ps:2");
    let pixels = |edge| draw(Topology::PatchList(3), 3, 2, &[COVERING_VERTICES, &hull(edge), &domain, &smooth_pixels]);
    assert_close(&pixels("3.0"), &[[1.; 4], [3.; 4]]);
    assert_close(&pixels("0.0"), &[[0.; 4]; 2]);
}

#[test]
fn a_job_draws_isolines_through_all_five_stages() {
    // The first factor is the number of lines, and the second that of their pieces.
    const PATCH: &str = ".patch SV_TessFactor 0 16 f32 0.x; .patch SV_TessFactor 1 15 f32 1.x";
    const VERTEX: &str = "SV_Position 0 1 f32 0.xyzw";
    let hull = format!(
        "hs_5_0
        .in A 0 0 f32 0.xy; .out A 0 0 f32 0.xy; {PATCH}
        hs_decls; dcl_input_control_point_count:2; dcl_output_control_point_count:2; dcl_tessellator_domain:1
        dcl_tessellator_partitioning:1; dcl_tessellator_output_primitive:2
        hs_fork_phase
        dcl_output_siv o0.x, 22; dcl_output_siv o1.x, 21; mov o0.x, l(2.0); mov o1.x, l(3.0); ret"
    );
    let domain = format!(
        "ds_5_0
        .in A 0 0 f32 0.xy; .out {VERTEX}; .out C 0 0 f32 1.xy; {PATCH}
        dcl_input_control_point_count:2; dcl_tessellator_domain:1; dcl_input vDomain.xy; dcl_input vicp[2][0].y
        dcl_output_siv o0, 1; dcl_output o1.xy
        mad o0.xy, vDomain, l(2.0), l(-1.0,-0.75,0,0); mov o0.zw, l(0,0,0,1.0)
        mov o1.x, vDomain.y; mov o1.y, vicp[1][0].y; ret"
    );
    let geometry = format!(
        "gs_5_0
        .in {VERTEX}; .in C 0 0 f32 1.xy; .out {VERTEX}; .out COLOR 0 0 f32 1.xyzw
        dcl_input_siv v[2][0], 1; dcl_input v[2][1].xy; dcl_inputprimitive:2; dcl_outputtopology:3
        dcl_output_siv o0, 1; dcl_output o1; dcl_maxout 2
        mov o0, v[0][0]; add o1, v[0][1].xyxy, l(1.0,2.0,3.0,4.0); emit
        mov o0, v[1][0]; add o1, v[1][1].xyxy, l(1.0,2.0,3.0,4.0); emit; ret"
    );
    let stages = [
        ("vertex", assemble(NUMBERING_VERTICES)),
        ("tess_control", assemble(&hull)),
        ("tess_eval", assemble(&domain)),
        ("geometry", assemble(&geometry)),
        ("fragment", assemble(FLAT_PIXELS)),
    ];
    let draw = json!({"vertices": 2, "topology": "patches", "control_points": 2, "width": 1, "height": 4});
    let job = draws::job_with(json!({"format": "dxbc", "draw": draw}), &stages);
    for backend in [Backend::Vulkan(&device::DEVICE), Backend::Interpreter] {
        assert_close(&draws::picture(&job, backend), &[[1., 12., 3., 14.], [0.; 4], [1.5, 12., 3.5, 14.], [0.; 4]]);
    }
}
