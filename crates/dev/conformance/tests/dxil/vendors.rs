//! The intrinsics of AGS and NVAPI, spelled as their headers do.

use relume::direct3d::{self, Register};
use relume::{Compiler, Options, Target};
use relume_testkit::dxil::*;

use crate::device::*;

fn ags(p: &mut Program, [opcode, phase, data]: [u32; 3], a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
    let range = p.words(&[0, 0, 0x7fff_0ade, UAV]);
    let handle = op!(p, CreateHandleFromBinding, HANDLE; range, 0, false);
    let magic = p.annotate(handle, RAW_UAV);
    op!(p, AtomicCompareExchange, WORD; magic, 5 << 28 | phase << 24 | data << 8 | opcode, NO_WORD, NO_WORD, a, b)
}

fn per_thread(compute: impl FnOnce(&mut Program, Value) -> Value) -> Vec<u32> {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    let result = compute(&mut p, thread);
    p.write(thread, result);
    let direct3d = direct3d::Options::default().with_nvapi(Register { space: 0, register: 7 });
    results_of(p.compute(main, 4), &Options::new().with_direct3d(direct3d), 4)
}

#[test]
fn ags_works_across_lanes() {
    const SWAP_NEIGHBOURS: u32 = 0x041f;
    const INCLUSIVE_SUM: u32 = 0x103;
    assert_eq!(per_thread(|p, thread| ags(p, [4, 0, SWAP_NEIGHBOURS], thread, 0)), [1, 0, 3, 2]);
    assert_eq!(per_thread(|p, thread| ags(p, [0x13, 0, INCLUSIVE_SUM], thread, 0)), [0, 1, 3, 6]);
    assert_eq!(per_thread(|p, thread| ags(p, [5, 0, 0], thread, 0)), [0b1110; 4]);
    let median = |p: &mut Program, thread| {
        let link = ags(p, [9, 0, 0], thread, 2);
        ags(p, [9, 1, 0], 1, link)
    };
    assert_eq!(per_thread(median), [1, 1, 2, 2]);
}

#[test]
fn ags_converts_8_bit_floats() {
    let converted = |conversion: u32, inputs: [u32; 4]| {
        per_thread(|p, thread| {
            let mut input = p.value(0);
            for (index, word) in (0..).zip(inputs) {
                let is_own = p.equals(thread, index);
                input = p.select(is_own, word, input);
            }
            ags(p, [0x36, 0, conversion], input, 0)
        })
    };
    let bits = |numbers: [f32; 4]| numbers.map(f32::to_bits);
    assert_eq!(converted(0, [0x01, 0x38, 0xfe, 0x7f]), bits([1.0 / 512.0, 1.0, -448.0, f32::NAN]));
    assert_eq!(converted(1, [0x03, 0x7b, 0xfc, 0x7d]), bits([3.0 / 65536.0, 57344.0, f32::NEG_INFINITY, f32::NAN]));
    assert_eq!(converted(2, bits([1.0625, 1.1875, -3.0 / 1024.0, 500.0])), [0x38, 0x3a, 0x82, 0x7f]);
    assert_eq!(converted(0x103, bits([1.0, 1e9, -61440.0, f32::NAN])), [0x3c, 0x7b, 0xfb, 0x7f]);
}

#[test]
fn ags_has_64_bit_atomics() {
    const ADD_U64: u32 = 6;
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let results = p.handle(UAV, 0, RAW_UAV);
    let mut old = Vec::new();
    for _ in 0..2 {
        let low = ags(&mut p, [0x18, 0, ADD_U64], 0, 0);
        let link = ags(&mut p, [0x18, 1, ADD_U64], 0, 0x8000_0001u32);
        op!(p, RawBufferStore, VOID; results, low, NO_WORD, link, link, link, link, 1u8, 4);
        old = vec![low, ags(&mut p, [0x18, 2, ADD_U64], 3, link)];
    }
    p.write(2, old[0]);
    p.write(3, old[1]);
    assert_eq!(results_of(p.compute(main, 1), &Options::new(), 4), [2, 7, 0x8000_0001, 3]);
}

fn nvapi(p: &mut Program, opcode: u32, value: Value, lane: u32, control: u32) -> Value {
    let magic = p.handle(UAV, 7, [0x900c, 256]);
    let index = op!(p, BufferUpdateCounter, WORD; magic, 1u8);
    op!(p, RawBufferStore, VOID; magic, index, 76, value, lane, control, NO_WORD, 7u8, 4);
    op!(p, RawBufferStore, VOID; magic, index, 0, opcode, NO_WORD, NO_WORD, NO_WORD, 1u8, 4);
    op!(p, BufferUpdateCounter, WORD; magic, 1u8)
}

#[test]
fn nvapi_shuffles_within_segments_and_votes() {
    const PAIRS: u32 = 30 << 8;
    const FOURS: u32 = 28 << 8;
    assert_eq!(per_thread(|p, thread| nvapi(p, 1, thread, 1, PAIRS | 31)), [1, 1, 3, 3]);
    assert_eq!(per_thread(|p, thread| nvapi(p, 2, thread, 1, FOURS)), [0, 0, 1, 2]);
    assert_eq!(per_thread(|p, thread| nvapi(p, 3, thread, 2, FOURS | 31)), [2, 3, 2, 3]);
    assert_eq!(per_thread(|p, thread| nvapi(p, 5, thread, 0, 0)), [0; 4]);
    assert_eq!(per_thread(|p, thread| nvapi(p, 6, thread, 0, 0)), [u32::MAX; 4]);
}

#[test]
fn a_shuffle_across_a_whole_warp_asks_for_waves_of_32() {
    let compile_for = |sizes| {
        let mut p = Program::new();
        let (main, []) = p.function([]);
        let thread = op!(p, ThreadId, WORD; 0);
        let result = nvapi(&mut p, 1, thread, 17, 31);
        p.write(thread, result);
        let direct3d = direct3d::Options::default().with_nvapi(Register { space: 0, register: 7 });
        let options = Options::new().with_direct3d(direct3d).with_target(Target::default().with_subgroup_sizes(sizes));
        Compiler::new().compile(&p.compute(main, 32), &options)
    };
    assert_eq!(compile_for(8..=64).unwrap().reflection.unwrap().subgroup_sizes, Some((32, 64)));
    assert!(compile_for(8..=16).unwrap_err().cause().contains("spans 32 lanes"));
}
