//! Ray queries and a ray-tracing library, against one triangle that lies four units along z.

use relume::direct3d::{Class, Layout, Mapping, Options, Source};
use relume_device::{Device, Shader};
use relume_plan::{HitGroup, Plan, Resource, Stage, TraceRays, Work};
use relume_testkit::dxil::*;

use crate::device::*;

const SCENE: [u32; 2] = [16, 0];
const FORCE_NON_OPAQUE: u32 = 2;

fn plan(work: Work, results: usize) -> Plan {
    let mut plan = Plan::new(work);
    let triangle = add(&mut plan, "triangle", &[-1f32, -1.0, 4.0, 3.0, -1.0, 4.0, -1.0, 1.0, 4.0].map(f32::to_bits));
    let results = add(&mut plan, "results", &vec![0; results]);
    plan.bind(0, 0, Resource::StorageBuffer(results));
    plan.bind(0, 8, Resource::AccelerationStructure(triangle));
    plan
}

#[test]
fn a_query_commits_its_candidate() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let query = op!(p, AllocateRayQuery, WORD; FORCE_NON_OPAQUE);
    let scene = p.handle(SRV, 0, SCENE);
    op!(p, RayQueryTraceRayInline, VOID; query, scene, 0, 255, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 9.0);
    p.jump(1);
    let goes_on = op!(p, RayQueryProceed, BOOL; query);
    p.branch(goes_on, 2, 3);
    op!(p, RayQueryCommitNonOpaqueTriangleHit, VOID; query);
    p.jump(1);
    let status = op!(p, RayQueryCommittedStatus, WORD; query);
    let found = [
        p.float_of(status),
        op!(p, RayQueryCommittedRayT, FLOAT; query),
        op!(p, RayQueryCommittedTriangleBarycentrics, FLOAT; query, 1u8),
        op!(p, RayQueryCommittedObjectToWorld3x4, FLOAT; query, 2, 2u8),
    ];
    (0u32..).zip(found).for_each(|(index, value)| p.write(index, value));
    let outcome = run(&plan(Work::Dispatch([1; 3]), 4), &shifted(), &[(Stage::Compute, p.compute(main, 1))]);
    assert_eq!(floats(outcome.block("results").unwrap()), [1.0, 4.0, 0.5, 1.0]);
}

/// Three rays: one hits, one misses, and one has its hit ignored. Each result starts at 100 and goes through a callable.
fn library() -> Vec<u8> {
    let mut p = Program::new();
    let payload = p.structure(&[FLOAT]);
    let attributes = p.structure(&[FLOAT, FLOAT]);
    let scene_type = p.structure(&[WORD]);
    let pointer = p.pointer(payload, 0);
    let attributes = p.pointer(attributes, 0);
    let scene = p.variable(scene_type, 0);
    let add_to = |p: &mut Program, payload: Value, amount: Value| {
        let member = p.part(payload, 0, FLOAT);
        let old = p.load(member);
        let sum = p.binary(ADD, old, amount);
        p.store(member, sum);
        p.ret();
    };
    let record = |p: &mut Program| {
        let constants = p.handle(CBV, 0, [13, 4]);
        let row = op!(p, CBufferLoadLegacy, FLOATS; constants, 0);
        p.field(row, 0)
    };

    let (generate, []) = p.function([]);
    let found = p.allocate(payload);
    let index = op!(p, DispatchRaysIndex, WORD; 0u8);
    let loaded = p.load(scene);
    let member = p.part(found, 0, FLOAT);
    let handle = op!(p, CreateHandleForLib, HANDLE; loaded);
    let misses = p.equals(index, 1);
    let x = p.select(misses, 9.0, 0.0);
    p.store(member, 100.0);
    op!(p, TraceRay, VOID; handle, FORCE_NON_OPAQUE, 255, 0, 0, 0, x, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 9.0, found);
    op!(p, CallShader, VOID; 0, found);
    let result = p.load(member);
    p.write(index, result);
    p.ret();

    let (miss, [found]) = p.function([pointer]);
    let amount = record(&mut p);
    add_to(&mut p, found, amount);

    let (closest, [found, hit]) = p.function([pointer, attributes]);
    let member = p.part(hit, 1, FLOAT);
    let distance = op!(p, RayTCurrent, FLOAT);
    let base = record(&mut p);
    let weight = p.load(member);
    let amount = op!(p, FMad, FLOAT; weight, distance, base);
    add_to(&mut p, found, amount);

    let (any, _) = p.function([pointer, attributes]);
    let index = op!(p, DispatchRaysIndex, WORD; 0u8);
    let is_ignored = p.equals(index, 2);
    p.branch(is_ignored, 1, 2);
    op!(p, IgnoreHit, VOID);
    p.jump(2);
    p.ret();

    let (callable, [found]) = p.function([pointer]);
    let amount = p.value(1000.0);
    add_to(&mut p, found, amount);

    let resources = node![node![node![0, scene, "", 0, 0, 1, 16, 0, ()]], (), (), ()];
    let entries = [
        (generate, "\x01?generate@@YAXXZ", 7),
        (miss, "miss", 11),
        (closest, "closest", 10),
        (any, "any", 9),
        (callable, "callable", 12),
    ];
    let entries = entries.map(|(function, name, kind)| node![function, name, (), (), node![8, kind]]);
    p.finish("lib", &[&[node![(), "", (), resources, ()]], &entries[..]].concat())
}

#[test]
fn a_library_traces_with_a_local_root_signature() {
    let fixed = |class, binding| Mapping::new(class, 0, 0, Source::Fixed { set: 0, binding, counter: None });
    let one_constant = bytes(&[1, 1, 24, 0, 0, 0, 1, 0, 36, 0, 0, 1]);
    let layout = Layout::default().with_mapping(fixed(Class::Uav, 0)).with_mapping(fixed(Class::Srv, 8));
    let module =
        compile(&library(), &Options::default().with_layout(layout.with_local_root_signature(&one_constant).unwrap()));
    let stages = [
        (Stage::RayGeneration, "generate"),
        (Stage::Miss, "miss"),
        (Stage::ClosestHit, "closest"),
        (Stage::AnyHit, "any"),
        (Stage::Callable, "callable"),
    ];
    let shaders = stages.map(|(stage, entry_point)| Shader { entry_point, ..Shader::new(stage, &module) });
    let group =
        HitGroup { closest_hit: Some(2), any_hit: Some(3), record: 10f32.to_le_bytes().into(), ..HitGroup::default() };
    let rays = TraceRays { size: [3, 1, 1], hit_groups: vec![group], records: vec![(1, 20f32.to_le_bytes().into())] };
    let outcome = Device::open().unwrap().run(&plan(Work::TraceRays(rays), 3), &shaders).unwrap();
    assert_eq!(floats(outcome.block("results").unwrap()), [1112.0, 1120.0, 1120.0]);
}
