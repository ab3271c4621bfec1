//! Offset buffers, bounds and the other things that a layout can say about its heaps.

use relume::direct3d::Options;
use relume_plan::{Format, Plan, Relocation, Resource, Stage, Work};
use relume_testkit::dxil::*;

use crate::device::*;

const NUMBERS: [u32; 8] = [10, 11, 12, 13, 14, 15, 16, 17];
const SIDE_SET: u32 = 1;

fn from_heap(p: &mut Program, element: u32, annotation: [u32; 2]) -> Value {
    let handle = op!(p, CreateHandleFromHeap, HANDLE; element, false, false);
    p.annotate(handle, annotation)
}

/// Runs a shader with these keys in its layout. `NUMBERS` are element 1 of the heaps, and `side` is binding 0 of set 1.
fn results(shader: Vec<u8>, keys: &str, side: &[u32], count: usize) -> Vec<u32> {
    let mappings = r#""mappings": [{"class": "uav", "register": 0, "source": {"fixed": {"set": 0, "binding": 16}}}]"#;
    let layout = relume_target::parse_json(&format!("{{{mappings}, {keys}}}")).unwrap();
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let numbers = add(&mut plan, "numbers", &NUMBERS);
    let side = add(&mut plan, "side", side);
    let results = add(&mut plan, "results", &vec![0; count]);
    plan.bind_element(0, 1, 1, Resource::StorageBuffer(numbers));
    plan.bind_element(0, 4, 1, Resource::UniformTexelBuffer(numbers, Format::R32_UINT));
    plan.bind(SIDE_SET, 0, Resource::StorageBuffer(side));
    plan.bind(SIDE_SET, 1, Resource::UniformBuffer(side));
    plan.bind(0, 16, Resource::StorageBuffer(results));
    if keys.contains("address_spacing") {
        plan.relocations.push(Relocation { into: Some(side.block), at: 24, address_of: numbers.block, addend: 8 });
    }
    let outcome = run(&plan, &Options::default().with_layout(layout), &[(Stage::Compute, shader)]);
    words(outcome.block("results").unwrap())
}

/// Each of four threads reads its word of a view, and the view's size follows.
fn reader(element: u32, annotation: [u32; 2]) -> Vec<u8> {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    let view = from_heap(&mut p, element, annotation);
    let loaded = op!(p, BufferLoad, WORDS; view, thread, 0);
    let word = p.field(loaded, 0);
    p.write(thread, word);
    let sizes = op!(p, GetDimensions, WORDS; view, NO_WORD);
    let size = p.field(sizes, 0);
    p.write(4, size);
    p.compute(main, 4)
}

#[test]
fn an_offset_buffer_moves_and_bounds_a_structured_view() {
    let keys = r#""heap_views": [{"class": "srv", "kind": "structured_buffer", "backing": {"offsets": {"set": 1, "binding": 0}}}]"#;
    assert_eq!(results(reader(1, [12, 8]), keys, &[0, 0, 8, 16], 5), [12, 14, 0, 0, 2]);
}

#[test]
fn an_offset_buffer_moves_and_bounds_a_typed_view() {
    let keys =
        r#""heaps": {"texel_offsets": {"set": 1, "binding": 0}, "texel_offset_spacing": {"stride": 2, "first": 1}}"#;
    assert_eq!(results(reader(1, [10, 0x105]), keys, &[0, 0, 0, 0, 0, 0, 1, 3], 5), [11, 12, 13, 0, 3]);
}

#[test]
fn an_index_past_the_heap_is_clamped() {
    for bound in [r#"{"uniform": {"set": 1, "binding": 1}}"#, r#"{"table": {"set": 1, "binding": 0}}"#] {
        let keys = format!(r#""heaps": {{"bound": {bound}}}"#);
        assert_eq!(results(reader(1000, [12, 4]), &keys, &[1, 0, 0, 0], 5), [10, 11, 12, 13, 8]);
    }
}

#[test]
fn a_constant_buffer_of_the_heap_is_a_storage_buffer() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let constants = from_heap(&mut p, 1, [13, 32]);
    let row = op!(p, CBufferLoadLegacy, WORDS; constants, 1);
    let word = p.field(row, 2);
    p.write(0, word);
    assert_eq!(results(p.compute(main, 1), r#""heaps": {"constants_as_storage": true}"#, &[0; 4], 1), [16]);
}

#[test]
fn the_addresses_of_counters_have_a_stride() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let counted = from_heap(&mut p, 1, [0x900c, 4]);
    let count = op!(p, BufferUpdateCounter, WORD; counted, 1u8);
    p.write(0, count);
    let keys = r#""heaps": {"addresses": {"set": 1, "binding": 0}, "address_spacing": {"stride": 2, "first": 1}}"#;
    assert_eq!(results(p.compute(main, 1), keys, &[0; 8], 1), [12]);
}
