//! Each graphics stage draws one pixel, whose colour tells what it computed.

use relume::direct3d::{InputLocation, Options, Pipeline, StreamOutput};
use relume_conformance::draws;
use relume_device::Device;
use relume_job::Backend;
use relume_plan::{Draw, Plan, Primitives, Stage, Topology, Work};
use relume_testkit::dxil::*;
use serde_json::json;

use crate::device::*;

const POSITION: u32 = 3;
const TARGET: u32 = 16;
/// A triangle that covers the target.
const CORNERS: [[f32; 2]; 3] = [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]];

/// An element of floats, which a pixel shader takes flat.
fn element(name: &'static str, semantic: u32, register: u32, [rows, columns]: [u32; 2]) -> Node {
    node![0, name, 9, semantic, node![0], 1, rows, columns, register, 0, ()]
}

/// The position and one value, which every stage passes on.
fn vertex() -> Node {
    node![element("SV_Position", POSITION, 0, [1, 4]), element("VALUE", 0, 1, [1, 1])]
}

fn patch() -> Node {
    node![
        element("SV_TessFactor", 25, 0, [3, 1]),
        element("SV_InsideTessFactor", 26, 3, [1, 1]),
        element("SUM", 0, 4, [1, 1])
    ]
}

fn write_vertex(p: &mut Program, [x, y]: [Value; 2], value: Value, mesh_vertex: Option<u32>) {
    let z = p.value(0.0);
    let w = p.value(1.0);
    for (element, column, value) in [(0, 0u8, x), (0, 1, y), (0, 2, z), (0, 3, w), (1, 0, value)] {
        match mesh_vertex {
            Some(vertex) => op!(p, StoreVertexOutput, VOID; element, 0, column, value, vertex),
            None => op!(p, StoreOutput, VOID; element, 0, column, value),
        };
    }
}

fn end(mut p: Program, model: &'static str, main: impl Into<Node>, signatures: Node, properties: Node) -> Vec<u8> {
    p.ret();
    p.finish(model, &[node![main.into(), "main", signatures, (), properties]])
}

/// Vertex `n` is corner `n`, and has the value `n + 1`.
fn vertex_shader() -> (Stage, Vec<u8>) {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let id = op!(p, LoadInput, WORD; 0, 0, 0u8, NO_WORD);
    let position = [1, 2].map(|far| {
        let is_far = p.equals(id, far);
        p.select(is_far, 3.0, -1.0)
    });
    let number = p.binary(ADD, id, 1);
    let value = p.float_of(number);
    write_vertex(&mut p, position, value, None);
    let inputs = node![node![0, "SV_VertexID", 5, 1, node![0], 0, 1, 1, 0, 0, ()]];
    (Stage::Vertex, end(p, "vs", main, node![inputs, vertex(), ()], node![]))
}

/// Writes the value at a register, the number of lanes in the wave, 30 and 40, to each of its targets.
fn pixel_shader(register: u32, targets: u32) -> (Stage, Vec<u8>) {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let lanes = op!(p, WaveActiveOp, FLOAT; 1.0, 0u8, 0u8);
    let color = [op!(p, LoadInput, FLOAT; 0, 0, 0u8, NO_WORD), lanes, p.value(30.0), p.value(40.0)];
    for target in 0..targets {
        (0u8..).zip(color).for_each(|(column, value)| _ = op!(p, StoreOutput, VOID; target, 0, column, value));
    }
    let outputs = Node::List((0..targets).map(|target| element("SV_Target", TARGET, target, [1, 4])).collect());
    (Stage::Fragment, end(p, "ps", main, node![node![element("VALUE", 0, register, [1, 1])], outputs, ()], node![]))
}

fn draw(primitives: Primitives, pipeline: Pipeline, stages: &[(Stage, Vec<u8>)]) -> Vec<f32> {
    let plan = Plan::new(Work::Draw(Draw::new(primitives, 1, 1)));
    floats(&run(&plan, &Options::default().with_pipeline(pipeline), stages).colors[0])
}

fn triangle() -> Primitives {
    Primitives::vertices(Topology::TriangleList, 3)
}

#[test]
fn ids_leave_out_the_base_and_waves_leave_out_helpers() {
    let primitives = Primitives::Vertices { topology: Topology::TriangleList, vertices: 6..9, instances: 0..1 };
    assert_eq!(draw(primitives, Pipeline::default(), &[vertex_shader(), pixel_shader(1, 1)]), [1.0, 1.0, 30.0, 40.0]);
}

#[test]
fn an_input_moves_and_a_target_is_swizzled() {
    let pipeline =
        Pipeline::default().with_input_location(InputLocation::new("value", 0, 1)).with_target_swizzle(0, [2, 3, 0, 2]);
    assert_eq!(draw(triangle(), pipeline, &[vertex_shader(), pixel_shader(5, 1)]), [30.0, 40.0, 1.0, 30.0]);
}

#[test]
fn pipeline_state_becomes_decorations() {
    let pipeline = Pipeline::default()
        .with_dual_source_blending(true)
        .with_invariant_position(true)
        .with_stream_output(StreamOutput::new("VALUE", 0, 2, 12, 20));
    let options = Options::default().with_pipeline(pipeline);
    let listing =
        |(_, bitcode): (Stage, Vec<u8>)| relume::disassemble(&bytes(&compile(&bitcode, &options))[..]).unwrap();
    let vertex = listing(vertex_shader());
    let pixel = listing(pixel_shader(1, 2));
    for text in ["Invariant", "XfbBuffer 2", "XfbStride 20", "Offset 12"] {
        assert!(vertex.contains(text), "{text} is missing from\n{vertex}");
    }
    assert!(pixel.contains("Index 1") && pixel.matches("Location 0").count() == 2, "{pixel}");
}

/// Gives a triangle the product of the values of its last two vertices.
fn geometry_shader() -> Vec<u8> {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let [second, third] = [1, 2].map(|vertex| op!(p, LoadInput, FLOAT; 1, 0, 0u8, vertex));
    let product = p.binary(MUL, second, third);
    for vertex in 0..3 {
        let position = [0u8, 1].map(|column| op!(p, LoadInput, FLOAT; 0, 0, column, vertex));
        write_vertex(&mut p, position, product, None);
        op!(p, EmitStream, VOID; 0u8);
    }
    op!(p, CutStream, VOID; 0u8);
    end(p, "gs", main, node![vertex(), vertex(), ()], node![1, node![3, 3, 1, 5, 1]])
}

#[test]
fn a_geometry_shader_reads_its_vertices_and_emits() {
    let stages = [vertex_shader(), (Stage::Geometry, geometry_shader()), pixel_shader(1, 1)];
    assert_eq!(draw(triangle(), Pipeline::default(), &stages)[0], 6.0);
}

/// Multiplies each value by 10 or passes it through, and sums those of the last two points into a patch constant.
fn hull_shader(passes_through: bool) -> Vec<u8> {
    let mut p = Program::new();
    let mut main = Node::Null;
    if !passes_through {
        main = p.function([]).0.into();
        let point = op!(p, OutputControlPointID, WORD);
        let [x, y, value] =
            [(0, 0u8), (0, 1), (1, 0)].map(|(element, column)| op!(p, LoadInput, FLOAT; element, 0, column, point));
        let scaled = p.binary(MUL, value, 10.0);
        write_vertex(&mut p, [x, y], scaled, None);
        p.ret();
    }
    let (constants, []) = p.function([]);
    let [second, third] = [1, 2].map(|point| op!(p, LoadOutputControlPoint, FLOAT; 1, 0, 0u8, point));
    let sum = p.binary(ADD, second, third);
    for (element, row) in [(0, 0), (0, 1), (0, 2), (1, 0)] {
        op!(p, StorePatchConstant, VOID; element, row, 0u8, 1.0);
    }
    op!(p, StorePatchConstant, VOID; 2, 0, 0u8, sum);
    end(p, "hs", main, node![vertex(), vertex(), patch()], node![3, node![constants, 3, 3, 2, 1, 3, 64f32.to_bits()]])
}

/// Gives every vertex the patch constant plus the value of the first point.
fn domain_shader() -> Vec<u8> {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let [u, v, w] = [0u8, 1, 2].map(|column| op!(p, DomainLocation, FLOAT; column));
    let position = [0u8, 1].map(|column| {
        let [a, b, c] = [0, 1, 2].map(|point| op!(p, LoadInput, FLOAT; 0, 0, column, point));
        op!(p, Dot3, FLOAT; a, b, c, u, v, w)
    });
    let sum = op!(p, LoadPatchConstant, FLOAT; 2, 0, 0u8);
    let first = op!(p, LoadInput, FLOAT; 1, 0, 0u8, 0);
    let total = p.binary(ADD, sum, first);
    write_vertex(&mut p, position, total, None);
    end(p, "ds", main, node![vertex(), vertex(), patch()], node![2, node![2, 3]])
}

#[test]
fn hull_and_domain_shaders_pass_points_and_patch_constants() {
    for (passes_through, expected) in [(false, 60.0), (true, 6.0)] {
        let hull = (Stage::TessControl, hull_shader(passes_through));
        let stages = [vertex_shader(), hull, (Stage::TessEval, domain_shader()), pixel_shader(1, 1)];
        assert_eq!(draw(Primitives::vertices(Topology::PatchList(3), 3), Pipeline::default(), &stages)[0], expected);
    }
}

#[test]
fn a_job_draws_through_all_five_stages() {
    let stages = [
        ("vertex", vertex_shader().1),
        ("tess_control", hull_shader(false)),
        ("tess_eval", domain_shader()),
        ("geometry", geometry_shader()),
        ("fragment", pixel_shader(1, 1).1),
    ];
    let draw = json!({"vertices": 3, "topology": "patches", "control_points": 3, "width": 1, "height": 1});
    let job = draws::job_with(json!({"format": "dxil", "draw": draw}), &stages);
    for backend in [Backend::Vulkan(&Device::open().unwrap()), Backend::Interpreter] {
        assert_eq!(draws::picture(&job, backend), [[60.0 * 60.0, 1.0, 30.0, 40.0]]);
    }
}

fn amplification_shader(is_shared: bool) -> Vec<u8> {
    let mut p = Program::new();
    let ty = p.structure(&[WORD, FLOAT]);
    let (main, []) = p.function([]);
    let payload = if is_shared { p.variable(ty, 3) } else { p.allocate(ty) };
    let member = p.part(payload, 1, FLOAT);
    p.store(member, 8.5);
    op!(p, DispatchMesh, VOID; 1, 1, 1, payload);
    end(p, "as", main, node![], node![10, node![node![1, 1, 1], 8]])
}

#[test]
fn an_amplification_shader_hands_its_payload_to_a_mesh_shader() {
    let mut p = Program::new();
    let ty = p.structure(&[WORD, FLOAT]);
    let (main, []) = p.function([]);
    let pointer = p.pointer(ty, 0);
    let payload = op!(p, GetMeshPayload, pointer);
    let member = p.part(payload, 1, FLOAT);
    let value = p.load(member);
    op!(p, SetMeshOutputCounts, VOID; 3, 1);
    op!(p, EmitIndices, VOID; 0, 0, 1, 2);
    for (vertex, corner) in (0..).zip(CORNERS) {
        let position = corner.map(|axis| p.value(axis));
        write_vertex(&mut p, position, value, Some(vertex));
    }
    let mesh = end(p, "ms", main, node![(), vertex(), ()], node![9, node![node![1, 1, 1], 3, 1, 2, 8]]);
    for is_shared in [false, true] {
        let stages = [(Stage::Task, amplification_shader(is_shared)), (Stage::Mesh, mesh.clone()), pixel_shader(1, 1)];
        assert_eq!(draw(Primitives::MeshTasks([1; 3]), Pipeline::default(), &stages)[0], 8.5);
    }
}

#[test]
fn the_derivative_of_an_element_of_an_input_array_leaves_a_divergent_branch() {
    const LINEAR: u32 = 2;
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let first = op!(p, LoadInput, FLOAT; 0, 0, 0u8, NO_WORD);
    let bits = p.cast(BITCAST, first, WORD);
    let is_zero = p.equals(bits, 0);
    p.branch(is_zero, 1, 2);
    let second = op!(p, LoadInput, FLOAT; 0, 1, 0u8, NO_WORD);
    let slope = op!(p, DerivFineX, FLOAT; second);
    op!(p, StoreOutput, VOID; 0, 0, 0u8, slope);
    p.jump(2);
    let inputs = node![node![0, "VALUES", 9, 0, node![0, 1], LINEAR, 2, 1, 0, 0, ()]];
    let outputs = node![element("SV_Target", TARGET, 0, [1, 1])];
    let shader = end(p, "ps", main, node![inputs, outputs, ()], node![]);

    let options = relume::Options::new().with_language(relume::Language::Ir).with_level(relume::Level::None);
    let output = relume::Compiler::new().compile(&shader, &options).unwrap();
    let text = output.code.text().unwrap();
    assert!(text.rfind("DPdxFine").unwrap() < text.find("branch").unwrap(), "{text}");
}
