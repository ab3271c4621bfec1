//! Models of the instructions on memory. Each lane has eight bytes of its own, which start as its A.

use super::{Case, Frame, Lane, check_all};

/// They are few, so that a swap often finds what it expects.
const EDGES: &[u64] = &[0, 1, 0x7_0000_0001, 0xffff_ffff, 0x8000_0000, 0x80ff_7f01_8234_d67f, u64::MAX];

const GLOBAL: Frame = Frame { before: &["STG data=8 a=2 e=1 size=5"], after: &["LDG d=20 a=2 e=1 size=5"] };
const SHARED: Frame = Frame { before: &["STS data=8 a=1 size=5"], after: &["LDS d=20 a=1 size=5"] };
const LOCAL: Frame = Frame { before: &["STL data=8 a=255 size=5"], after: &["LDL d=20 a=255 size=5"] };

const GLOBAL_CASES: &[Case] = &[
    ("LDG a=2 e=1 size<6", load),
    ("LDG a=2 e=1 size<4 offset=6", load),
    ("LD a=2 e=1 pg=7 size<6", load),
    ("STG a=2 e=1 size<6", store),
    ("STG a=2 e=1 size<4 offset=6", store),
    ("ST a=2 e=1 pg=7 size<6", store),
    ("ATOM a=2 e=1 type=0 op<9", fetch_and_update),
    ("ATOM a=2 e=1 type=1 op<3", fetch_and_update),
    ("ATOM a=2 e=1 type=2 op<3", fetch_and_update),
    ("RED a=2 e=1 type=0 op", update),
    ("ATOM.CAS a=2 e=1", swap),
];

const SHARED_CASES: &[Case] = &[
    ("LDS a=1 size<6", load),
    ("LDS a=1 size<4 offset=6", load),
    ("STS a=1 size<6", store),
    ("STS a=1 size<4 offset=6", store),
    ("ATOMS a=1 type=0 op<9", fetch_and_update),
    ("ATOMS a=1 type=1 op<3", fetch_and_update),
    ("ATOMS.CAS a=1", swap),
    ("ATOMS.CAST a=1", |lane| {
        swap(lane);
        lane.write((lane.words()[0] == lane.words()[1]).into());
    }),
];

const LOCAL_CASES: &[Case] = &[
    ("LDL a=255 size<6", load),
    ("LDL a=255 size<4 offset=6", load),
    ("STL a=255 size<6", store),
    ("STL a=255 size<4 offset=6", store),
];

pub fn cases() -> Vec<Case> {
    [GLOBAL_CASES, SHARED_CASES, LOCAL_CASES].concat()
}

#[test]
fn global_memory() {
    check_all(GLOBAL_CASES, EDGES, GLOBAL);
}

#[test]
fn shared_memory() {
    check_all(SHARED_CASES, EDGES, SHARED);
}

#[test]
fn local_memory() {
    check_all(LOCAL_CASES, EDGES, LOCAL);
}

fn load(lane: &mut Lane) {
    let found = lane.memory >> (8 * lane.get("offset"));
    let words = [(found as u8).into(), found as i8 as u32, (found as u16).into(), found as i16 as u32, found as u32];
    match words.get(lane.get("size") as usize) {
        Some(&word) => lane.write(word),
        None => lane.destination = found,
    }
}

fn store(lane: &mut Lane) {
    let mask = [0xff, 0xff, 0xffff, 0xffff, 0xffff_ffff, u64::MAX][lane.get("size") as usize];
    let low = 8 * lane.get("offset");
    lane.memory = lane.memory & !(mask << low) | (lane.sources[1] & mask) << low;
}

fn update(lane: &mut Lane) {
    let kind = lane.get("type") as usize;
    let number = |bits: u64| [i128::from(bits as u32), i128::from(bits as i32), i128::from(bits)][kind];
    let old = number(lane.memory);
    let given = number(lane.sources[1]);
    let up = if old >= given { 0 } else { old + 1 };
    let down = if old == 0 || old > given { given } else { old - 1 };
    let results = [old + given, old.min(given), old.max(given), up, down, old & given, old | given, old ^ given, given];
    let mask = if kind == 2 { u64::MAX } else { 0xffff_ffff };
    lane.memory = lane.memory & !mask | results[lane.get("op") as usize] as u64 & mask;
}

fn fetch_and_update(lane: &mut Lane) {
    if lane.get("type") == 2 {
        lane.destination = lane.memory;
    } else {
        lane.write(lane.memory as u32);
    }
    update(lane);
}

fn swap(lane: &mut Lane) {
    lane.write(lane.memory as u32);
    if lane.memory as u32 == lane.words()[1] {
        lane.memory = lane.memory >> 32 << 32 | lane.sources[1] >> 32;
    }
}
