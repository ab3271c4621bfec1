//! Addresses that pass through guards, shuffles and memory, those that cannot be traced, and local memory's arrays.

use relume::maxwell::{BankWord, Resource};
use relume::{Feature, Target};

use crate::rig::{Rig, resources};

const THREADS: u32 = 4;
/// Puts the address of the thread's word of buffer 1 in R2 and R3.
const OWN_WORD: &str = "ISCADD/const d=2 a=0 cb_word=0x54 shift=2 cc=1; IADD/const d=3 cb_word=0x55 x=1";

fn without_device_addresses() -> Target {
    Target::default().with_feature(Feature::BufferDeviceAddress, false)
}

/// Buffer 1 holds 100 and on, and buffer 2 holds 200 and on.
fn rig(text: &str) -> Rig {
    let mut rig = Rig::compute(THREADS, text);
    for first in [100, 200] {
        rig.add_buffer(&Vec::from_iter(first..first + 8));
    }
    rig
}

#[track_caller]
fn assert_traced(text: &str, expected: fn(u32) -> u32) {
    let rig = rig(text);
    rig.translate(0, &without_device_addresses()).unwrap_or_else(|error| panic!("{text}: {error}"));
    rig.assert_registers(text, |thread| [expected(thread), 0, 0, 0]);
}

#[test]
fn an_address_is_traced_through_a_guard() {
    let text = "MOV d=2 b=0; MOV d=3 b=0; ISETP/imm pd=0 a=0 imm20=1 cmp=4
        @P0 ISCADD/const d=2 a=0 cb_word=0x54 shift=2 cc=1; NOP; @P0 IADD/const d=3 cb_word=0x55 x=1; NOP
        @P0 LDG d=16 a=2 e=1 size=4 offset=8";
    assert_traced(text, |thread| if thread > 1 { 102 + thread } else { 0 });
}

#[test]
fn an_address_is_traced_through_a_shuffle() {
    let flip =
        |register| format!("SHFL d={register} a={register} mode=3 b_is_imm=1 lane_imm=1 c_is_imm=1 bound_imm=31");
    assert_traced(&format!("{OWN_WORD}; {}; {}; LDG d=16 a=2 e=1 size=4", flip(2), flip(3)), |thread| {
        100 + (thread ^ 1)
    });
}

#[test]
fn an_address_is_traced_through_local_and_shared_memory() {
    let spilled =
        format!("{OWN_WORD}; STL data=2 size=5 offset=8; R2=0 R3=0; LDL d=4 size=5 offset=8; LDG d=16 a=4 e=1 size=4");
    assert_traced(&spilled, |thread| 100 + thread);

    // An array of the two buffers, which each thread indexes.
    let array = "LDC d=4 size=5 offset=0x150; LDC d=6 size=5 offset=0x160; STL data=4 size=6 offset=16
        LOP/imm d=1 a=0 imm20=1; SHL/imm d=1 a=1 imm20=3; LDL d=2 a=1 size=5 offset=16; LDG d=16 a=2 e=1 size=4 offset=20";
    assert_traced(array, |thread| [105, 205][thread as usize % 2]);

    // Each thread takes the address that the next has put down.
    let shared = format!(
        "{OWN_WORD}; SHL/imm d=1 a=0 imm20=3; STS data=2 a=1 size=5; BAR a_is_imm=1 b_is_imm=1 imm12=0
        IADD/imm d=1 a=0 imm20=1; LOP/imm d=1 a=1 imm20=3; SHL/imm d=1 a=1 imm20=3; LDS d=4 a=1 size=5; LDG d=16 a=4 e=1 size=4"
    );
    assert_traced(&shared, |thread| 100 + (thread + 1) % 4);
}

#[test]
fn an_address_from_memory_is_looked_up() {
    // Buffer 3 holds an address for each thread. They load two words from there, and store their sum behind them.
    let text = "ISCADD/const d=2 a=0 cb_word=0x5c shift=3 cc=1; IADD/const d=3 cb_word=0x5d x=1; LDG d=4 a=2 e=1 size=5
        LDG d=16 a=4 e=1 size=5; IADD d=6 a=16 b=17; STG data=6 a=4 e=1 size=4 offset=8; LDG d=18 a=4 e=1 size=4 offset=8";
    let mut rig = rig(text);
    let places = [(2, 16), (1, 0), (1, 16), (2, 0)];
    let addresses = places.map(|(buffer, offset)| Rig::address_of(buffer) + offset);
    rig.add_buffer(addresses.map(|address| [address as u32, (address >> 32) as u32]).as_flattened());
    let expected = |thread: u32| {
        let (buffer, offset) = places[thread as usize];
        let first = 100 * buffer as u32 + offset as u32 / 4;
        [first, first + 1, 2 * first + 1, 0]
    };
    let has_table = |rig: &Rig| {
        let output = rig.translate(0, &Target::default()).unwrap();
        resources(&output).iter().any(|(_, resource)| **resource == Resource::AddressTable)
    };
    assert!(has_table(&rig));
    rig.assert_registers("by the table", expected);
    let error = rig.translate(0, &without_device_addresses()).unwrap_err();
    assert!(error.cause().starts_with("LDG") && error.cause().contains("`storage_buffers`"), "{error}");

    rig.last_state().has_device_addresses = true;
    assert!(!has_table(&rig));

    // The last of these places holds no buffer.
    rig.last_state().storage_buffers =
        Vec::from_iter((1..5).map(|number| BankWord { bank: 0, offset: 0x140 + 16 * number }));
    rig.translate(0, &without_device_addresses()).unwrap();
    rig.assert_registers("among the listed buffers", expected);
}

#[test]
fn an_address_that_data_may_overwrite_is_not_traced() {
    // The last thread replaces the spilled address of buffer 1 by one that it loads.
    let text =
        "LDC d=4 size=5 offset=0x150; STL data=4 size=5 offset=24; LDC d=2 size=5 offset=0x170; LDG d=6 a=2 e=1 size=5
        SHL/imm d=1 a=0 imm20=3; STL data=6 a=1 size=5; LDL d=4 size=5 offset=24; LDG d=16 a=4 e=1 size=4";
    let mut rig = rig(text);
    rig.add_buffer(&[Rig::address_of(2) as u32, (Rig::address_of(2) >> 32) as u32]);
    rig.assert_registers(text, |thread| [if thread == 3 { 200 } else { 100 }, 0, 0, 0]);
}

#[test]
fn local_memory_splits_into_its_arrays() {
    // Two arrays of four scalars, each with a row of 16 bytes, and a spilled register between them.
    let stores = (0..4).map(|row| {
        format!(
            "IADD/imm d=1 a=0 imm20={row}; STL data=1 size=4 offset={}; IADD d=1 a=1 b=1; STL data=1 size=4 offset={}",
            16 * row,
            128 + 16 * row
        )
    });
    let text = format!(
        "STL data=0 size=4 offset=64; {}; MOV/const d=2 cb_bank=3; IADD d=2 a=2 b=0; LOP/imm d=2 a=2 imm20=3; SHL/imm d=2 a=2 imm20=4
        LDL d=16 a=2 size=4; LDL d=17 a=2 size=4 offset=128; LDL d=18 size=4 offset=64",
        Vec::from_iter(stores).join("; ")
    );
    let rig = rig(&text);
    rig.assert_registers(&text, |thread| [2 * thread, 4 * thread, thread, 0]);
    let source = rig.glsl();
    let arrays = source.lines().map(str::trim).filter(|line| line.starts_with("uint local_"));
    assert_eq!(Vec::from_iter(arrays), ["uint local_0[4];", "uint local_80[4];"], "{source}");
}

/// Random loads and stores of any size, at fixed addresses and at computed ones of several strides.
#[test]
fn local_memory_holds_what_was_stored_however_it_splits() {
    const SIZES: [(u32, u32); 5] = [(0, 1), (2, 2), (4, 4), (5, 8), (6, 16)];
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..12 {
        let mut text = Vec::from_iter((0..16).map(|row| format!("STL size=6 offset={}", 16 * row))).join("; ");
        let mut memories = [[0u8; 256]; THREADS as usize];
        let mut digests = [[0u32; 4]; THREADS as usize];
        let least_stride = [1, 4, 8, 16][round % 4];
        for step in 0..24 {
            let (size, bytes) = SIZES[random.usize(..SIZES.len())];
            let stride = if random.bool() { 0 } else { bytes.max(least_stride << random.u32(..2)) };
            let offset = bytes * random.u32(..=(256 - 3 * stride - bytes) / bytes);
            // In every third round, nothing shows the bounds of the index.
            let mask = if round % 3 == 0 { -1 } else { 3 };
            text += &format!("; LOP/imm d=1 a=0 imm20={mask}; IMUL/imm d=1 a=1 imm20={stride}");
            let is_store = random.bool();
            for word in 0..4 {
                text += &format!("; IADD32I d={} a=0 imm32={}", 4 + word, (4 * step + word + 1) * 0x0101_0301);
            }
            text += &format!("; {}=4 a=1 size={size} offset={offset}", if is_store { "STL data" } else { "LDL d" });
            for word in 0..4 {
                text += &format!("; ISCADD d={0} a={0} b={1} shift=1", 16 + word, 4 + word);
            }

            for (thread, (memory, digest)) in (0..).zip(memories.iter_mut().zip(&mut digests)) {
                let mut registers =
                    [1, 2, 3, 4].map(|word: u32| ((4 * step + word) * 0x0101_0301 + thread).to_le_bytes());
                let place = &mut memory[(offset + stride * thread) as usize..][..bytes as usize];
                if is_store {
                    place.copy_from_slice(&registers.as_flattened()[..place.len()]);
                } else {
                    registers[0] = [0; 4];
                    registers.as_flattened_mut()[..place.len()].copy_from_slice(place);
                }
                for (sum, register) in digest.iter_mut().zip(registers) {
                    *sum = (*sum << 1).wrapping_add(u32::from_le_bytes(register));
                }
            }
        }
        rig(&text).assert_registers(&text, |thread| digests[thread as usize]);
    }
}

#[test]
fn a_wide_access_to_shared_memory_has_one_bounds_check() {
    let rig = rig("MOV/const d=1 cb_bank=3; LDS d=16 a=1 size=6");
    assert_eq!(rig.glsl().matches("min(").count(), 1);
}

#[test]
fn the_members_of_a_struct_in_shared_memory_have_one_bounds_check() {
    // The index is the thread's number, which only the bank's zero hides. The base lies one element below the array.
    let text = "MOV/const d=1 cb_bank=3; IADD d=1 a=1 b=0; IADD/imm d=1 a=1 imm20=-1; SHL/imm d=1 a=1 imm20=3
        IADD/imm d=2 a=0 imm20=50; STS data=0 a=1 size=4 offset=8; STS data=2 a=1 size=4 offset=12
        BAR a_is_imm=1 b_is_imm=1 imm12=0; LOP/imm d=1 a=0 imm20=1 op=2; SHL/imm d=1 a=1 imm20=3; LDS d=16 a=1 size=5";
    let rig = rig(text);
    rig.assert_registers(text, |thread| [thread ^ 1, 50 + (thread ^ 1), 0, 0]);
    assert_eq!(rig.glsl().matches("min(").count(), 1, "{}", rig.glsl());
}

#[test]
fn two_buffers_may_be_the_same_memory() {
    let text = format!(
        "{OWN_WORD}; ISCADD/const d=4 a=0 cb_word=0x58 shift=2 cc=1; IADD/const d=5 cb_word=0x59 x=1
        LDG d=16 a=4 e=1 size=4; STG data=0 a=2 e=1 size=4; LDG d=17 a=4 e=1 size=4"
    );
    let mut rig = rig(&text);
    let address = Rig::address_of(1);
    rig.set_words(0, 4 * 0x58, &[address as u32, (address >> 32) as u32]);
    rig.assert_registers(&text, |thread| [100 + thread, thread, 0, 0]);
    assert_eq!(rig.ir().matches("Aliased").count(), 3);
}
