//! The differential test of A32 and T32.

mod encodings;

use fastrand::Rng;
use relume_arm::Encoding::{self, A32, T32};

use crate::case::{AARCH32, Case, State, THUMB, UNDEFINED_IN_AARCH32, WORDS};
use crate::differential::{CASES_PER_CLASS, PROGRAMS, compare_in};
use crate::operands::{self, Operands};
use encodings::*;

const ALWAYS: u32 = 14;
/// It is small at the start, and no random instruction writes it.
const COUNTER: usize = 12;

fn state(rng: &mut Rng, encoding: Encoding, operands: Operands, word: u32) -> State {
    // There the size of lanes lies where it does in A64.
    let size = if operands == Operands::Floats { u32::from(word >> 8 & 15 == 0b1011) } else { word >> 20 & 3 };
    let mut state = operands::state(rng, operands, size << 22);
    for (number, register) in state.x.iter_mut().enumerate() {
        let is_pointer = matches!(operands, Operands::Pointers | Operands::AlignedPointers) && *register >> 32 == 0x24;
        *register = match number {
            15.. => 0,
            _ if is_pointer && operands == Operands::AlignedPointers => *register & 0xffff_ffe0,
            _ => *register & 0xffff_ffff,
        };
    }
    state.sp = operands::pointer(rng) & 0xffff_fff8;
    state.x[13] = state.sp;
    state.x[COUNTER] = rng.u64(1..6);
    state.v[16..].fill(0);
    state.pc = AARCH32.entry();
    state.nzcv = rng.u64(..) & 0xf80f_0000 | if encoding == T32 { THUMB } else { 0 };
    state.fpsr |= std::mem::take(&mut state.fpcr) | rng.u64(..16) << 28;
    state
}

fn bytes_of(encoding: Encoding, word: u32) -> Vec<u8> {
    match (encoding, u16::try_from(word)) {
        (T32, Ok(half)) => half.to_le_bytes().to_vec(),
        (T32, Err(_)) => word.rotate_left(16).to_le_bytes().to_vec(),
        _ => word.to_le_bytes().to_vec(),
    }
}

fn case(state: State, code: &[u8]) -> Case {
    let mut case = Case { state, words: [UNDEFINED_IN_AARCH32; WORDS] };
    bytemuck::bytes_of_mut(&mut case.words)[..code.len()].copy_from_slice(code);
    case
}

fn compare_classes(encoding: Encoding, patterns: &[&str], operands: Operands, convert: fn(u32) -> u32) {
    compare_in(&AARCH32, 1, |rng| {
        let case = |pattern: &&str| {
            let word = word(rng, pattern);
            case(state(rng, encoding, operands, word), &bytes_of(encoding, convert(word)))
        };
        patterns.iter().cycle().take(patterns.len() * CASES_PER_CLASS / 2).map(case).collect()
    });
}

fn compare_both(a32: &[&str], t32: &[&str], operands: Operands) {
    compare_classes(A32, a32, operands, |word| word);
    compare_classes(T32, t32, operands, |word| word);
}

fn compare_shared(patterns: &[&str], operands: Operands) {
    compare_classes(A32, patterns, operands, |word| word);
    compare_classes(T32, patterns, operands, in_thumb);
}

#[test]
fn integers() {
    compare_both(A32_INTEGER, T32_INTEGER, Operands::Integers);
}

#[test]
fn loads_and_stores() {
    compare_both(A32_MEMORY, T32_MEMORY, Operands::Pointers);
    compare_both(A32_ALIGNED, T32_ALIGNED, Operands::AlignedPointers);
    compare_shared(FLOAT_MEMORY, Operands::AlignedPointers);
}

#[test]
fn branches() {
    compare_both(A32_BRANCHES, T32_BRANCHES, Operands::AlignedPointers);
}

#[test]
fn scalar_floats() {
    compare_shared(FLOAT, Operands::Floats);
}

#[test]
fn simd() {
    compare_shared(SIMD_INTEGER, Operands::Integers);
    compare_shared(SIMD_FLOAT, Operands::Floats);
}

/// One instruction that goes on to the next, if it is defined.
fn step(rng: &mut Rng, encoding: Encoding, is_conditional: bool) -> Vec<u8> {
    const A32_STACK: &[&str] = &["cccc 0101 ..0. 1101 rrrr 000000......", "cccc 1101 ..0. 1101 .... 101. 0000...."];
    const T32_STACK: &[&str] = &["1001 . ... 0000....", "1110 1001 .10. 1101 uuuu uuuu 0000...."];
    loop {
        let is_shared = rng.u32(..4) == 0;
        let patterns = match (encoding, rng.u32(..6)) {
            (_, 0) if is_shared => SIMD_INTEGER,
            (_, 1) if is_shared => SIMD_FLOAT,
            _ if is_shared => FLOAT,
            (A32, 0) => A32_STACK,
            (A32, 1 | 2) => &A32_INTEGER[..15],
            (A32, _) => A32_INTEGER,
            (_, 0) => T32_STACK,
            (_, 1 | 2) => &T32_INTEGER[..7],
            _ => T32_INTEGER,
        };
        let pattern = patterns[rng.usize(..patterns.len())];
        let word = word(rng, pattern);
        let code = bytes_of(encoding, if is_shared && encoding == T32 { in_thumb(word) } else { word });
        let text = relume_arm::disassemble(encoding, 0, &code);
        let is_unconditional = (is_shared && word >> 28 == 15) || text.contains("crc32");
        let is_unpredictable = is_conditional && is_unconditional;
        if !text.contains("undefined") && !is_unpredictable {
            return code;
        }
    }
}

/// An `IT` with the instructions of its block.
fn if_then_block(rng: &mut Rng) -> Vec<u8> {
    let mask = rng.u32(1..16);
    let mut code = bytes_of(T32, 0xbf00 | rng.u32(..ALWAYS) << 4 | mask);
    for _ in mask.trailing_zeros()..4 {
        code.extend(step(rng, T32, true));
    }
    code
}

/// A conditional branch, by so many bytes from its own address.
fn branch(encoding: Encoding, condition: u32, distance: i32) -> Vec<u8> {
    let word = match encoding {
        A32 => condition << 28 | 0x0a00_0000 | ((distance - 8) / 4) as u32 & 0x00ff_ffff,
        _ => 0xd000 | condition << 8 | ((distance - 4) / 2) as u32 & 0xff,
    };
    bytes_of(encoding, word)
}

/// A counted loop around instructions, some of which branches skip.
fn program(rng: &mut Rng, encoding: Encoding) -> Case {
    let mut code = Vec::new();
    let length = rng.usize(8..160);
    while code.len() < length {
        let is_block = encoding == T32 && rng.u32(..4) == 0;
        let part = if is_block { if_then_block(rng) } else { step(rng, encoding, false) };
        if rng.u32(..6) == 0 {
            let own_length = if encoding == A32 { 4 } else { 2 };
            code.extend(branch(encoding, rng.u32(..ALWAYS), own_length + part.len() as i32));
        }
        code.extend(part);
    }
    if rng.bool() {
        // subs r12, r12, #1; bne
        code.extend(bytes_of(encoding, if encoding == A32 { 0xe25c_c001 } else { 0xf1bc_0c01 }));
        code.extend(branch(encoding, 1, -(code.len() as i32)));
    }
    let operands = if rng.bool() { Operands::Integers } else { Operands::Floats };
    case(state(rng, encoding, operands, 0), &code)
}

#[test]
fn programs() {
    for encoding in [A32, T32] {
        compare_in(&AARCH32, 3, |rng| (0..PROGRAMS).map(|_| program(rng, encoding)).collect());
    }
}
