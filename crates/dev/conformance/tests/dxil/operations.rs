//! Arithmetic at its edges, memory, calls and waves.

use relume_plan::{Plan, Resource, Stage, Work};
use relume_testkit::dxil::*;

use crate::device::*;

/// Runs the threads, each of which writes the values that `body` gives, and gives all of them thread by thread.
/// `body` gets the thread's index, which hides constants from the optimizer when it is added to them.
fn results<const N: usize>(
    mut p: Program,
    threads: u32,
    body: impl FnOnce(&mut Program, Value) -> [Value; N],
) -> Vec<u32> {
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    for (index, value) in body(&mut p, thread).into_iter().enumerate() {
        let first = p.binary(MUL, thread, N as u32);
        let index = p.binary(ADD, first, index as u32);
        p.write(index, value);
    }
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let buffer = add(&mut plan, "results", &vec![77; N * threads as usize]);
    let input = add(&mut plan, "input", &[1, 2, 3, 4]);
    plan.bind(0, 0, Resource::StorageBuffer(buffer));
    plan.bind(0, 8, Resource::StorageBuffer(input));
    words(run(&plan, &shifted(), &[(Stage::Compute, p.compute(main, threads))]).block("results").unwrap())
}

#[test]
fn integers_follow_direct3d() {
    let found = results(Program::new(), 1, |p, zero| {
        let [minus_seven, top, wide] = [-7, 0xc000_0100u32 as i32, 36].map(|number| p.binary(ADD, zero, number));
        [
            p.binary(UDIV, 5, zero),
            p.binary(UREM, 5, zero),
            p.binary(REM, minus_seven, 3),
            p.binary(SHL, 1, wide),
            op!(p, FirstbitHi, WORD; wide),
            op!(p, FirstbitHi, WORD; zero),
            op!(p, FirstbitSHi, WORD; top),
            op!(p, Ibfe, WORD; 8, 28, top),
            op!(p, Ubfe, WORD; zero, 8, top),
            op!(p, Bfi, WORD; wide, 30, 15, zero),
            op!(p, Msad, WORD; 0x0005_0009, top, 100),
            op!(p, Dot4AddI8Packed, WORD; 1, minus_seven, 0x0102),
            op!(p, Pack4x8, WORD; 1u8, minus_seven, wide, 300, 1),
        ]
    });
    let expected = [-1, -1, -1, 16, 26, -1, 2, -4, 0, -0x4000_0000, 114, -14, 0x01ff_2400];
    assert_eq!(found, expected.map(|number: i32| number as u32));
}

#[test]
fn conversions_saturate_and_round_toward_zero() {
    let found = results(Program::new(), 1, |p, thread| {
        let zero = p.float_of(thread);
        let huge = p.binary(ADD, zero, 1e20);
        let negative = p.binary(ADD, zero, -3.0);
        let nan = p.binary(DIV, zero, zero);
        [
            p.cast(FPTOUI, huge, WORD),
            p.cast(FPTOUI, negative, WORD),
            p.cast(FPTOSI, huge, WORD),
            p.cast(FPTOSI, nan, WORD),
            op!(p, LegacyF32ToF16, WORD; huge),
        ]
    });
    assert_eq!(found, [u32::MAX, 0, i32::MAX as u32, 0, 0x7bff]);
}

#[test]
fn signed_division_wraps_and_never_traps() {
    let found = results(Program::new(), 1, |p, zero| {
        let [least, minus_one] = [i32::MIN, -1].map(|number| p.binary(ADD, zero, number));
        [
            p.binary(DIV, least, minus_one),
            p.binary(REM, least, minus_one),
            p.binary(DIV, 7, minus_one),
            p.binary(DIV, 7, zero),
        ]
    });
    assert_eq!(found, [i32::MIN, 0, -7, 7].map(|number| number as u32));
}

#[test]
fn a_round_trip_through_half_rounds() {
    let mut p = Program::new();
    let (main, []) = p.function([]);
    let thread = op!(p, ThreadId, WORD; 0);
    let number = p.float_of(thread);
    let wide = p.binary(ADD, number, 1.0001);
    let narrow = p.cast(FPTRUNC, wide, HALF);
    let rounded = p.cast(FPEXT, narrow, FLOAT);
    p.write(thread, rounded);
    p.ret();
    let native_16_bits = 1 << 23;
    let bitcode = p.finish("cs", &[node![main, "main", (), (), node![0, native_16_bits, 4, node![2, 1, 1]]]]);
    let mut plan = Plan::new(Work::Dispatch([1; 3]));
    let buffer = add(&mut plan, "results", &[0, 0]);
    plan.bind(0, 0, Resource::StorageBuffer(buffer));
    assert_eq!(floats(run(&plan, &shifted(), &[(Stage::Compute, bitcode)]).block("results").unwrap()), [1.0, 2.0]);
}

#[test]
fn group_shared_floats_are_exchanged_by_their_bits() {
    let found = results(Program::new(), 1, |p, zero| {
        let array = p.array(FLOAT, 2);
        let word_pointer = p.pointer(WORD, 3);
        let shared = p.variable(array, 3);
        let element = p.part(shared, zero, FLOAT);
        p.store(element, 1.0);
        let as_word = p.cast(BITCAST, element, word_pointer);
        let pair = p.structure(&[WORD, BOOL]);
        let operands = [as_word, p.value(1f32.to_bits()), p.value(2f32.to_bits())].map(Field::Relative);
        let exchanged = p.instruction(46, pair, [&operands[..], &[Field::Literal(0); 5]].concat());
        [p.field(exchanged, 0), p.load(element)]
    });
    assert_eq!(found, [1f32, 2.0].map(f32::to_bits));
}

#[test]
fn a_structured_index_does_not_wrap_into_range() {
    let found = results(Program::new(), 1, |p, zero| {
        let input = p.handle(SRV, 0, [12, 8]);
        [1, 0x2000_0001].map(|element| {
            let element = p.binary(ADD, zero, element);
            let pair = op!(p, RawBufferLoad, WORDS; input, element, 4, 1u8, 4);
            p.field(pair, 0)
        })
    });
    assert_eq!(found, [4, 0]);
}

#[test]
fn pointers_are_cast_chosen_and_passed() {
    let mut p = Program::new();
    let array = p.array(WORD, 2);
    let word_pointer = p.pointer(WORD, 0);
    let (double, [parameter]) = p.function([word_pointer]);
    let old = p.load(parameter);
    let new = p.binary(MUL, old, 2);
    p.store(parameter, new);
    p.ret();
    let found = results(p, 2, |p, thread| {
        let pair = p.allocate(array);
        let float_pointer = p.pointer(FLOAT, 0);
        let [first, second] = [0, 1].map(|index| p.part(pair, index, WORD));
        let as_float = p.cast(BITCAST, second, float_pointer);
        p.store(first, 3);
        p.store(as_float, f32::from_bits(0x2000_0000));
        let is_first = p.equals(thread, 0);
        p.branch(is_first, 1, 2);
        p.jump(2);
        let chosen = p.phi([(first, 1), (second, 0)]);
        p.call(double, VOID, &[chosen]);
        [p.load(first), p.load(second)]
    });
    assert_eq!(found, [6, 0x2000_0000, 3, 0x4000_0000]);
}

#[test]
fn waves_match_and_scan_their_partitions() {
    let found = results(Program::new(), 4, |p, thread| {
        let parity = p.binary(AND, thread, 1);
        let value = p.binary(ADD, thread, 10);
        let lanes = op!(p, WaveMatch, WORDS; parity);
        let mask = p.field(lanes, 0);
        let neighbour = p.binary(XOR, thread, 3);
        [
            mask,
            op!(p, WaveMultiPrefixOp, WORD; value, mask, 0, 0, 0, 0u8, 1u8),
            op!(p, WaveMultiPrefixBitCount, WORD; true, mask, 0, 0, 0),
            op!(p, WaveReadLaneAt, WORD; value, neighbour),
            op!(p, QuadOp, WORD; value, 1u8),
        ]
    });
    assert_eq!(found, [[5, 0, 0, 13, 12], [10, 0, 0, 12, 13], [5, 10, 1, 11, 10], [10, 11, 1, 10, 11]].concat());
}
