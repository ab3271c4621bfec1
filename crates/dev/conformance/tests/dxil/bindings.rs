//! One computation through each binding model.

use relume::direct3d::{Class, Heaps, Layout, Mapping, Options, Slot, Source};
use relume_plan::{BlockRange, Format, Plan, Relocation, Resource, Sampler, Stage, Texture, Work};
use relume_testkit::dxil::*;

use crate::device::*;

const CONSTANTS: [u32; 2] = [13, 16];
const PAIRS: [u32; 2] = [12, 8];
const COUNTED_WORDS: [u32; 2] = [0x900c, 4];

/// `u0[0] = b0.y * t0[1].y`, `u0[1] = u1.IncrementCounter()`. With `from_heap`, `t0` is element 3 and `u1` element 5.
fn shader(from_heap: bool) -> Vec<u8> {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let constants = p.handle(CBV, 0, CONSTANTS);
    let [pairs, counted] =
        [(SRV, 0, 3, PAIRS), (UAV, 1, 5, COUNTED_WORDS)].map(|(class, register, element, annotation)| {
            if !from_heap {
                return p.handle(class, register, annotation);
            }
            let handle = op!(p, CreateHandleFromHeap, HANDLE; element, false, false);
            p.annotate(handle, annotation)
        });
    let row = op!(p, CBufferLoadLegacy, WORDS; constants, 0);
    let pair = op!(p, RawBufferLoad, WORDS; pairs, 1, 0, 3u8, 4);
    let factor = p.field(row, 1);
    let other = p.field(pair, 1);
    let product = p.binary(MUL, factor, other);
    let count = op!(p, BufferUpdateCounter, WORD; counted, 1u8);
    p.write(0, product);
    p.write(1, count);
    p.compute(main, 1)
}

struct Scene {
    plan: Plan,
    constants: BlockRange,
    pairs: BlockRange,
    counter: BlockRange,
    results: BlockRange,
}

impl Scene {
    fn new() -> Self {
        let mut plan = Plan::new(Work::Dispatch([1; 3]));
        let constants = add(&mut plan, "constants", &[0, 6, 0, 0]);
        let pairs = add(&mut plan, "pairs", &[1, 2, 3, 7]);
        let counter = add(&mut plan, "counter", &[20]);
        let results = add(&mut plan, "results", &[0, 0]);
        Self { plan, constants, pairs, counter, results }
    }

    fn bind_heap(&mut self, slot: Slot, element: u32, resource: Resource) {
        self.plan.bind_element(slot.set, slot.binding, element, resource);
    }

    fn push_address(&mut self, word: u64, buffer: BlockRange) {
        self.plan.relocations.push(Relocation { into: None, at: 4 * word, address_of: buffer.block, addend: 0 });
    }

    fn bind_heap_counter(&mut self) {
        self.bind_heap(Heaps::default().counters, 5, Resource::StorageTexelBuffer(self.counter, Format::R32_UINT));
    }

    #[track_caller]
    fn check(&self, options: &Options, from_heap: bool) {
        let outcome = run(&self.plan, options, &[(Stage::Compute, shader(from_heap))]);
        assert_eq!(words(outcome.block("results").unwrap()), [42, 20]);
        assert_eq!(words(outcome.block("counter").unwrap()), [21]);
    }
}

#[test]
fn default_bindings_with_storage_or_texel_buffers() {
    for as_texels in [false, true] {
        let mut scene = Scene::new();
        let views = match as_texels {
            false => [scene.pairs, scene.results].map(Resource::StorageBuffer),
            true => [
                Resource::UniformTexelBuffer(scene.pairs, Format::R32_UINT),
                Resource::StorageTexelBuffer(scene.results, Format::R32_UINT),
            ],
        };
        [17, 19].into_iter().zip(views).for_each(|(binding, view)| scene.plan.bind(0, binding, view));
        scene.plan.bind(0, 16, Resource::UniformBuffer(scene.constants));
        scene.plan.bind(0, 25, Resource::StorageBuffer(scene.counter));
        scene.check(&Options::default().with_texel_buffers(as_texels), false);
    }
}

#[test]
fn the_shader_indexes_the_heap() {
    let mut scene = Scene::new();
    scene.plan.bind(0, 16, Resource::UniformBuffer(scene.constants));
    scene.plan.bind(0, 19, Resource::StorageBuffer(scene.results));
    scene.bind_heap(Heaps::default().storage_buffers, 3, Resource::StorageBuffer(scene.pairs));
    scene.bind_heap_counter();
    scene.check(&Options::default(), true);
}

#[test]
fn tables_with_the_root_block_in_a_buffer_and_counters_by_address() {
    let mut scene = Scene::new();
    let mut heaps = Heaps::default();
    heaps.addresses = Some(Slot { set: 1, binding: 1 });
    let layout = Layout::default()
        .with_heaps(heaps)
        .with_root_buffer(Slot { set: 1, binding: 0 })
        .with_mapping(Mapping::new(Class::Cbv, 0, 0, Source::Table { word: 0, offset: 1 }))
        .with_mapping(Mapping::new(Class::Srv, 0, 0, Source::Table { word: 0, offset: 2 }))
        .with_mapping(Mapping::new(Class::Uav, 0, 0, Source::Table { word: 5, offset: 0 }).with_count(u32::MAX));
    let root = add(&mut scene.plan, "root", &[1, 0, 0, 0, 0, 4, 0, 0]);
    let addresses = add(&mut scene.plan, "addresses", &[0; 12]);
    scene.plan.relocations.push(Relocation {
        into: Some(addresses.block),
        at: 40,
        address_of: scene.counter.block,
        addend: 0,
    });
    scene.plan.bind(1, 0, Resource::UniformBuffer(root));
    scene.plan.bind(1, 1, Resource::StorageBuffer(addresses));
    scene.bind_heap(heaps.uniform_buffers, 2, Resource::UniformBuffer(scene.constants));
    scene.bind_heap(heaps.storage_buffers, 3, Resource::StorageBuffer(scene.pairs));
    scene.bind_heap(heaps.storage_buffers, 4, Resource::StorageBuffer(scene.results));
    scene.check(&Options::default().with_layout(layout), false);
}

#[test]
fn a_json_layout_with_root_descriptors() {
    let layout = r#"{"mappings": [
        {"class": "cbv", "register": 0, "source": {"address": {"word": 0}}},
        {"class": "srv", "register": 0, "source": {"address": {"word": 2}}},
        {"class": "uav", "register": 0, "count": 2,
         "source": {"fixed": {"set": 1, "binding": 3, "counter": {"set": 1, "binding": 7}}}}]}"#;
    let mut scene = Scene::new();
    scene.plan.push_constants = vec![0; 16];
    scene.push_address(0, scene.constants);
    scene.push_address(2, scene.pairs);
    scene.plan.bind(1, 3, Resource::StorageBuffer(scene.results));
    scene.plan.bind(1, 8, Resource::StorageBuffer(scene.counter));
    scene.check(&Options::default().with_layout(relume_target::parse_json(layout).unwrap()), false);
}

#[test]
fn a_root_signature_with_a_table_constants_and_a_descriptor() {
    let layout = Layout::default().with_root_signature(&bytes(&ROOT_SIGNATURE)).unwrap();
    assert_eq!(layout.root_words(), 5);
    let mut scene = Scene::new();
    scene.plan.push_constants = bytes(&[0, 0, 0, 6, 3]);
    scene.push_address(0, scene.results);
    scene.bind_heap(layout.heaps.storage_buffers, 3, Resource::StorageBuffer(scene.pairs));
    scene.bind_heap_counter();
    scene.check(&Options::default().with_layout(layout), false);
}

#[test]
fn a_static_sampler_with_a_texture_from_a_table() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let texture = p.handle(SRV, 0, [2, 0x409]);
    let sampler = p.handle(SAMPLER, 4, [14, 0]);
    let texel = op!(p, SampleLevel, FLOATS; texture, sampler, 0.75, 0.5, NO_FLOAT, NO_FLOAT, 0, 0, NO_WORD, 0.0);
    let red = p.field(texel, 0);
    p.write(0, red);

    let mut signature = [&ROOT_SIGNATURE[..], &[0; 10], &[4, 0, 0]].concat();
    [signature[3], signature[4]] = [1, 4 * ROOT_SIGNATURE.len() as u32];
    let layout = Layout::default().with_root_signature(&bytes(&signature)).unwrap();
    let mut scene = Scene::new();
    let texels = add(&mut scene.plan, "texels", &[1f32, 9.0].map(f32::to_bits));
    let texture = scene.plan.add_texture(Texture::new_2d(texels, Format::R32_FLOAT, 2, 1));
    scene.plan.push_constants = bytes(&[0, 0, 0, 0, 2]);
    scene.push_address(0, scene.results);
    scene.bind_heap(layout.heaps.sampled_images, 2, Resource::SampledImage(texture));
    scene.plan.bind(1, 0, Resource::Sampler(Sampler::default()));
    let outcome = run(&scene.plan, &Options::default().with_layout(layout), &[(Stage::Compute, p.compute(main, 1))]);
    assert_eq!(floats(outcome.block("results").unwrap())[0], 9.0);
}

#[test]
fn a_register_outside_the_layout_is_named() {
    let error = try_compile(&shader(false), &Options::default().with_layout(Layout::default())).unwrap_err();
    assert_eq!((error.kind(), error.cause()), (relume::ErrorKind::Options, "the layout has no mapping for b0"));
}

#[test]
fn a_null_counter_counts_nothing() {
    let mut scene = Scene::new();
    let mut heaps = Heaps::default();
    heaps.addresses = Some(Slot { set: 1, binding: 0 });
    let fixed = |class, binding| Mapping::new(class, 0, 0, Source::Fixed { set: 0, binding, counter: None });
    let layout =
        Layout::default().with_heaps(heaps).with_mapping(fixed(Class::Cbv, 16)).with_mapping(fixed(Class::Uav, 17));
    let addresses = add(&mut scene.plan, "addresses", &[0; 12]);
    scene.plan.bind(1, 0, Resource::StorageBuffer(addresses));
    scene.plan.bind(0, 16, Resource::UniformBuffer(scene.constants));
    scene.plan.bind(0, 17, Resource::StorageBuffer(scene.results));
    scene.bind_heap(heaps.storage_buffers, 3, Resource::StorageBuffer(scene.pairs));
    let outcome = run(&scene.plan, &Options::default().with_layout(layout), &[(Stage::Compute, shader(true))]);
    assert_eq!(words(outcome.block("results").unwrap()), [42, 0]);
}

#[test]
fn every_element_of_an_unbounded_array_is_its_single_descriptor() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    let range = p.words(&[0, u32::MAX, 0, SRV]);
    let element = op!(p, CreateHandleFromBinding, HANDLE; range, thread, true);
    let pairs = p.annotate(element, PAIRS);
    let pair = op!(p, RawBufferLoad, WORDS; pairs, thread, 0, 1u8, 4);
    let first = p.field(pair, 0);
    p.write(thread, first);
    let shader = p.compute(main, 2);

    let fixed = |class, binding| Mapping::new(class, 0, 0, Source::Fixed { set: 0, binding, counter: None });
    for mapping in [fixed(Class::Srv, 1).with_single(true), Mapping::new(Class::Srv, 0, 0, Source::Address { word: 0 })]
    {
        let mut scene = Scene::new();
        scene.plan.push_constants = vec![0; 8];
        scene.push_address(0, scene.pairs);
        scene.plan.bind(0, 0, Resource::StorageBuffer(scene.results));
        scene.plan.bind(0, 1, Resource::StorageBuffer(scene.pairs));
        let layout = Layout::default().with_mapping(fixed(Class::Uav, 0)).with_mapping(mapping);
        let outcome = run(&scene.plan, &Options::default().with_layout(layout), &[(Stage::Compute, shader.clone())]);
        assert_eq!(words(outcome.block("results").unwrap()), [1, 3]);
    }
}

#[test]
fn an_export_needs_only_its_own_registers() {
    let mut p = Program::new();
    let exports = [("\x01?left@@YAXXZ", 0), ("\x01?right@@YAXXZ", 1)].map(|(name, register)| {
        let (function, []) = p.function([]);
        let buffer = p.handle(UAV, register, RAW_UAV);
        op!(p, RawBufferStore, VOID; buffer, 0, NO_WORD, 1, 1, 1, 1, 1u8, 4);
        p.ret();
        node![function, name, (), (), node![8, 7]]
    });
    let library = p.finish("lib", &exports);
    let mapping = Mapping::new(Class::Uav, 0, 0, Source::Fixed { set: 0, binding: 0, counter: None });
    let direct3d = Options::default().with_layout(Layout::default().with_mapping(mapping));
    let compile = |name: &str| {
        let options = relume::Options::new().with_direct3d(direct3d.clone()).with_entry_point(name);
        relume::Compiler::new().compile(&library, &options)
    };
    for name in ["left", "?left@@YAXXZ"] {
        assert_eq!(compile(name).unwrap().reflection.unwrap().entry_point.unwrap().name, name);
    }
    assert_eq!(compile("right").unwrap_err().cause(), "the layout has no mapping for u1");
}
