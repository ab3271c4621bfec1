//! Shaders of every stage run on Vulkan beside the GLSL that they were compiled from.

mod bench;

use bench::Bench;
use relume_plan::{Stage, Topology};

/// Triangles in perspective, with five varyings. `INTEGERS` is the location that holds small integers.
const VERTEX: &str = "
    layout(location = 0) out vec4 varyings[5];
    out gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[2]; };
    void main() {
        float k = float(gl_VertexIndex), w = 1.0 + 0.125 * float(gl_VertexIndex % 3);
        vec2 corner = vec2(cos(k * TURN + 0.3), sin(k * TURN + 0.3));
        gl_Position = vec4(corner * 0.9 * w, 0.5, w);
        gl_PointSize = 12.0;
        gl_ClipDistance[0] = 1.0;
        gl_ClipDistance[1] = 1.0 + 0.25 * k;
        for (int i = 0; i < 5; i++) varyings[i] = vec4(corner * 0.7 + 0.13 * i, sin(k * 1.7 + i) * 0.5 + 0.6, 0.8 + 0.1 * k);
        if (INTEGERS < 5) varyings[INTEGERS % 5] = intBitsToFloat(ivec4(1, 2, 0, 0));
    }";
const NO_INTEGERS: u32 = 5;
const MATRIX: [f32; 16] = [0.9, 0.1, 0.0, 0.0, -0.1, 0.8, 0.0, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 0.05, 0.1, 1.0];

fn vertex(corners: u32, integers: u32) -> String {
    format!("#define TURN (6.2831853 / {corners})\n#define INTEGERS {integers}\n{VERTEX}")
}

fn fragment(inputs: &str, color: &str) -> String {
    format!("{inputs}\nlayout(location = 0) out vec4 color;\nvoid main() {{ color = {color}; }}")
}

fn floats(numbers: &[f32]) -> Vec<u32> {
    numbers.iter().map(|number| number.to_bits()).collect()
}

fn triangle(integers: u32) -> Bench {
    Bench::draw(Topology::TriangleList, 3).host(Stage::Vertex, &vertex(3, integers))
}

#[test]
fn textures() {
    for name in ["array", "cube", "shadow"] {
        triangle(NO_INTEGERS).guest(&format!("texture-{name}.frag"), &[]).assert_same();
    }
}

#[test]
fn levels_and_gradients() {
    for name in ["gradients", "lod", "gradients-cube"] {
        triangle(NO_INTEGERS).guest(&format!("texture-{name}.frag"), &[]).assert_same();
    }
}

#[test]
fn fetches_gathers_and_arrays_of_textures() {
    triangle(0).guest("texture-fetch.frag", &[]).assert_same();
    triangle(1).guest("texture-gather.frag", &[]).assert_same();
    triangle(NO_INTEGERS).guest("texture-indexed.frag", &[2]).assert_same();
    triangle(NO_INTEGERS).guest("texture-volume.frag", &[floats(&[0.1, 0.05, 0.2]), vec![3]].concat()).assert_same();
}

#[test]
fn fragment_inputs_and_outputs() {
    triangle(2).guest("fragment-interpolation.frag", &[]).assert_same();
    triangle(NO_INTEGERS).guest("fragment-indexed.frag", &[3]).assert_same();
    triangle(NO_INTEGERS).guest("fragment-targets.frag", &[]).with_integer_target().assert_same();
    let points = Bench::draw(Topology::PointList, 5).host(Stage::Vertex, &vertex(5, NO_INTEGERS));
    points.guest("fragment-depth.frag", &floats(&[0.25, 2.0])).assert_same();
}

#[test]
fn vertices() {
    let planes = [1.0, 0.0, 0.0, 0.4, 0.0, 1.0, 0.0, 0.5, -1.0, -1.0, 0.0, 0.6];
    let clipped =
        Bench::draw(Topology::TriangleList, 3).guest("vertex-clip.vert", &floats(&[&MATRIX[..], &planes].concat()));
    clipped.host(Stage::Fragment, &fragment("", "gl_FragCoord")).assert_same();
    let morph = [vec![3, 1, 0, 0], floats(&[0.1; 16])].concat();
    let sum = fragment("layout(location = 0) in vec4 v[3];", "v[0] + 2.0 * v[1] + 4.0 * v[2]");
    Bench::draw(Topology::TriangleList, 3)
        .guest("vertex-indexed.vert", &morph)
        .host(Stage::Fragment, &sum)
        .assert_same();
}

#[test]
fn geometry() {
    let points = Bench::draw(Topology::PointList, 4).host(Stage::Vertex, &vertex(4, NO_INTEGERS));
    let shade = fragment("layout(location = 0) in vec4 tint; layout(location = 1) in vec2 uv;", "tint + uv.xyxy");
    points
        .guest("geometry-billboards.geom", &floats(&[&MATRIX[..], &[0.6]].concat()))
        .host(Stage::Fragment, &shade)
        .assert_same();
    let faces: Vec<f32> = (0..6u8).flat_map(|face| MATRIX.map(|entry| entry * (1.0 + f32::from(face)))).collect();
    let shade = fragment("layout(location = 0) in vec3 world;", "vec4(world, gl_FragCoord.w + gl_Layer)");
    triangle(NO_INTEGERS)
        .guest("geometry-layers.geom", &floats(&faces))
        .host(Stage::Fragment, &shade)
        .with_layers(6)
        .assert_same();
    let adjacent = Bench::draw(Topology::TriangleListWithAdjacency, 48).host(Stage::Vertex, &vertex(3, NO_INTEGERS));
    let shade = fragment("layout(location = 0) in float depth;", "vec4(depth)");
    adjacent.guest("geometry-silhouette.geom", &[3]).host(Stage::Fragment, &shade).assert_same();
}

#[test]
fn tessellation() {
    let patch =
        |corners| Bench::draw(Topology::PatchList(corners), corners).host(Stage::Vertex, &vertex(corners, NO_INTEGERS));
    let shade = fragment("layout(location = 0) in vec3 v;", "vec4(v, 1.0)");
    patch(4).guest("patch-quads.tesc", &[]).guest("patch-quads.tese", &[]).host(Stage::Fragment, &shade).assert_same();
    let divided = patch(3).guest("patch-triangles.tesc", &floats(&[0.5, 0.2, 2.0, 9.0]));
    divided
        .guest("patch-triangles.tese", &floats(&[&MATRIX[..], &[0.3]].concat()))
        .host(Stage::Fragment, &shade)
        .assert_same();
    let control = "layout(vertices = 4) out; void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        gl_TessLevelOuter[0] = 4.0; gl_TessLevelOuter[1] = 7.0; }";
    let shade = fragment("layout(location = 0) in float strand;", "strand + gl_FragCoord");
    patch(4)
        .host(Stage::TessControl, control)
        .guest("patch-isolines.tese", &[])
        .host(Stage::Fragment, &shade)
        .assert_same();
}

#[test]
fn images_and_atomics() {
    for name in ["image-filter.comp", "image-atomics.comp", "compute-atomics.comp"] {
        Bench::dispatch().guest(name, &[]).assert_same();
    }
}
