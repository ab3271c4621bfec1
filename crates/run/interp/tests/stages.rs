//! The interpreter and a Vulkan device draw the same with every stage, primitive and number of samples.

mod shaders;

use std::sync::LazyLock;

use relume_device::{Device, Shader};
use relume_interp::Settings;
use relume_plan::*;

const SIDE: u32 = 48;

const FROM_POINTS: &str = "
    layout(location = 0) in vec4 point; layout(location = 0) out vec4 tint;
    void main() {
        gl_Position = vec4(point.xy * 1.8 - 0.9, 0.5, 1.0) * (point.w + 0.5);
        gl_PointSize = 1.3 + 6.0 * point.z;
        tint = point;
    }";
const TINTED: &str =
    "layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

/// A draw whose vertices each have four numbers at location 0.
fn plan_of(draw: Draw, numbers: impl IntoIterator<Item = f32>) -> Plan {
    let mut plan = Plan::new(Work::Draw(draw));
    let points = plan.add_block("points", Vec::from_iter(numbers.into_iter().flat_map(f32::to_le_bytes)));
    plan.add_attribute(Attribute::packed(0, points, Format::RGBA32_FLOAT));
    plan
}

fn noise(vertices: u32) -> impl Iterator<Item = f32> {
    let mut rng = fastrand::Rng::with_seed(3);
    (0..4 * vertices).map(move |_| rng.f32())
}

fn noisy(topology: Topology, vertices: u32) -> Plan {
    plan_of(Draw::new(Primitives::vertices(topology, vertices), SIDE, SIDE), noise(vertices))
}

/// Two rasterizers may round a corner differently, so one in 200 of the pixels that are drawn may differ.
#[track_caller]
fn assert_agree(plan: &Plan, stages: &[(Stage, &str)]) {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().unwrap());
    let compile = |&(stage, source): &(Stage, &str)| match stage {
        Stage::Vertex => shaders::spirv("vert", source),
        Stage::TessControl => shaders::spirv("tesc", source),
        Stage::TessEval => shaders::spirv("tese", source),
        Stage::Geometry => shaders::spirv("geom", source),
        _ => shaders::spirv("frag", source),
    };
    let binaries: Vec<_> = stages.iter().map(compile).collect();
    let modules: Vec<_> = binaries.iter().map(|binary| shaders::read(binary)).collect();
    let entry_points: Vec<_> = modules.iter().map(|module| (module, &module.entry_points[0])).collect();
    let ours = floats(&relume_interp::run(plan, &entry_points, Settings::default()).unwrap().colors[0]);

    let words_of = |binary: &Vec<u8>| Vec::from_iter(binary.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let words: Vec<_> = binaries.iter().map(words_of).collect();
    let code: Vec<_> = stages.iter().zip(&words).map(|(&(stage, _), words)| Shader::new(stage, words)).collect();
    let theirs = floats(&DEVICE.run(plan, &code).unwrap().colors[0]);

    let drawn = theirs.chunks(4).filter(|pixel| pixel != &[0.0; 4]).count();
    let differs = |(ours, theirs): &(&[f32], &[f32])| ours.iter().zip(*theirs).any(|(a, b)| (a - b).abs() > 0.01);
    let wrong: Vec<_> = ours.chunks(4).zip(theirs.chunks(4)).enumerate().filter(|(_, pair)| differs(pair)).collect();
    assert!(drawn > 50, "only {drawn} pixels are drawn");
    let shown = &wrong[..wrong.len().min(4)];
    assert!(wrong.len() <= drawn / 200, "{} of {drawn} differ: {shown:?}\n{stages:?}", wrong.len());
}

#[test]
fn points_lines_and_adjacency() {
    use Topology::*;
    for topology in [LineList, LineStrip, LineListWithAdjacency, TriangleListWithAdjacency] {
        assert_agree(&noisy(topology, 24), &[(Stage::Vertex, FROM_POINTS), (Stage::Fragment, TINTED)]);
    }
    let sprite = "layout(location = 0) out vec4 color; void main() { color = vec4(gl_PointCoord, gl_PrimitiveID, 1); }";
    assert_agree(&noisy(PointList, 24), &[(Stage::Vertex, FROM_POINTS), (Stage::Fragment, sprite)]);
}

#[test]
fn geometry_with_instances_and_layers() {
    let geometry = "
        layout(lines, invocations = 2) in; layout(triangle_strip, max_vertices = 7) out;
        layout(location = 0) in vec4 ends[]; layout(location = 0) out vec4 tint;
        void main() {
            for (int index = 0; index < 7; index++) {
                gl_Position = gl_in[index & 1].gl_Position + vec4(0.07 * index, -0.05 * index, 0, 0);
                gl_Layer = gl_InvocationID;
                tint = ends[index & 1] + gl_PrimitiveIDIn + gl_InvocationID;
                EmitVertex();
                if (index == 2 + gl_InvocationID) EndPrimitive();
            }
        }";
    let draw = Draw { layers: 2, ..Draw::new(Primitives::vertices(Topology::LineList, 6), SIDE, SIDE) };
    let stages = [(Stage::Vertex, FROM_POINTS), (Stage::Geometry, geometry), (Stage::Fragment, TINTED)];
    assert_agree(&plan_of(draw, noise(6)), &stages);
}

/// Each patch has a tile of its own. Its colour is curved, so it shows every point and every diagonal.
#[test]
fn the_tessellator_in_every_mode() {
    const PATCHES: u32 = 16;
    let vertex =
        "layout(location = 0) in vec4 point; layout(location = 0) out vec4 level; void main() { level = point; }";
    let control = "
        layout(vertices = 2) out; layout(location = 0) in vec4 level[];
        void main() {
            for (int index = 0; index < 4; index++) gl_TessLevelOuter[index] = level[0][index];
            for (int index = 0; index < 2; index++) gl_TessLevelInner[index] = level[1][index];
        }";
    let fragment = "
        layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color;
        void main() { color = vec4(tint.xyz, gl_FrontFacing ? 1 : 2); }";
    // The first patch is not divided, the second has an inside of level 1, and the third is culled.
    let mut levels: Vec<f32> = noise(2 * PATCHES).map(|number| 0.5 + 11.0 * number * number).collect();
    levels[..8].fill(1.0);
    levels[12..14].fill(1.0);
    levels[17] = 0.0;
    let plan = plan_of(Draw::new(Primitives::vertices(Topology::PatchList(2), 2 * PATCHES), 96, 96), levels);
    for domain in ["triangles, cw", "quads, ccw", "isolines", "quads, point_mode"] {
        for spacing in ["equal_spacing", "fractional_odd_spacing", "fractional_even_spacing"] {
            let evaluation = format!(
                "layout({domain}, {spacing}) in; layout(location = 0) out vec4 tint;
                 void main() {{
                     vec2 tile = vec2(gl_PrimitiveID % 4, gl_PrimitiveID / 4);
                     gl_Position = vec4((tile + 0.053 + gl_TessCoord.xy * vec2(0.891, 0.877)) / 2 - 1, 0.5, 1);
                     gl_PointSize = 1;
                     tint = vec4(gl_TessCoord.xy * gl_TessCoord.xy, sin(5 * gl_TessCoord.x * gl_TessCoord.y), 0);
                 }}"
            );
            let stages = [
                (Stage::Vertex, vertex),
                (Stage::TessControl, control),
                (Stage::TessEval, &evaluation),
                (Stage::Fragment, fragment),
            ];
            assert_agree(&plan, &stages);
        }
    }
}

#[test]
fn several_samples() {
    let fragments = [
        TINTED,
        "layout(location = 0) sample in vec4 tint; layout(location = 0) out vec4 color;
         void main() { color = vec4(sin(9 * tint.x), gl_SamplePosition.x * gl_SampleID, gl_SampleMaskIn[0], 1); }",
        "layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color;
         void main() {
             color = vec4(10 * (interpolateAtSample(tint, 2) - tint).xy, gl_SampleMaskIn[0], 1);
             gl_SampleMask[0] = int(gl_FragCoord.x);
         }",
    ];
    let plan = plan_of(Draw { samples: 4, ..Draw::triangles(9, SIDE, SIDE) }, noise(9));
    for fragment in fragments {
        assert_agree(&plan, &[(Stage::Vertex, FROM_POINTS), (Stage::Fragment, fragment)]);
    }
}

#[test]
fn two_sources() {
    let fragment = "
        layout(location = 0) in vec4 tint;
        layout(location = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
        void main() { first = tint; second = tint.wzyx; }";
    let plan = plan_of(Draw { multiplies_sources: true, ..Draw::triangles(9, SIDE, SIDE) }, noise(9));
    assert_agree(&plan, &[(Stage::Vertex, FROM_POINTS), (Stage::Fragment, fragment)]);
}
