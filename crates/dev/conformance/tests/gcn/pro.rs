//! The encodings of the PS4 Pro give the values that GFX9's manual describes for their twins.
//!
//! The expectations are model-made, compute in doubles and wide integers, and share no code with the translation.

mod arithmetic;
mod routing;

use relume_job::Backend;

use crate::assembler::buffer::OFFEN;
use crate::assembler::{Code, int, v};
use crate::bench::{Bench, RESULTS_ADDRESS, WORDS_ADDRESS, buffer_descriptor, vulkan};

const LANES: usize = 128;
/// The first of three registers with operands, and the destination, which starts with a fourth.
const OPERANDS: u32 = 4;
const RESULT: u32 = 8;

/// The three operands of a lane, and what its destination holds before.
type Case = [u32; 4];

/// Tells whether the word that a lane has left is right, given the cases of all lanes.
type Judge = dyn Fn(&[Case], usize, u32) -> bool;

/// Some instructions, with what they must leave in the destination.
struct Trial {
    name: String,
    code: Code,
    accepts: Box<Judge>,
}

impl Trial {
    fn new(name: impl Into<String>, code: Code, expected: impl Fn(&[Case], usize) -> u32 + 'static) -> Self {
        Self { name: name.into(), code, accepts: Box::new(move |cases, lane, found| found == expected(cases, lane)) }
    }
}

fn cases() -> Vec<Case> {
    /// The edges of the integers and of the halves.
    const HALVES: [u32; 18] = [
        0, 1, 2, 15, 16, 0x3ff, 0x400, 0x3555, 0x3c00, 0x3c01, 0x4200, 0x7bff, 0x7c00, 0x7fff, 0x8000, 0xbc00, 0xfc00,
        0xffff,
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut half = || if random.bool() { random.u32(..1 << 16) } else { HALVES[random.usize(..HALVES.len())] };
    (0..LANES).map(|_| std::array::from_fn(|_| half() << 16 | half())).collect()
}

fn check(trials: &[Trial], float_mode: u32, backends: &[(Backend, Option<u32>)]) {
    let mut code = Code::default();
    code.alu("v_lshlrev_b32", v(1), &[int(4), v(0)]);
    code.buffer("buffer_load_dwordx4", OPERANDS, 1, 0, OFFEN);
    code.alu("v_lshlrev_b32", v(1), &[int(2), v(0)]);
    code.set(v(2), 4 * LANES as u32);
    for trial in trials {
        code.alu("v_mov_b32", v(RESULT), &[v(OPERANDS + 3)]);
        code.words.extend(&trial.code.words);
        code.buffer("buffer_store_dword", RESULT, 1, 4, OFFEN);
        code.alu("v_add3_u32", v(1), &[v(1), v(2), int(0)]);
    }
    let words = LANES * trials.len().max(4);
    let buffers = [WORDS_ADDRESS, RESULTS_ADDRESS].map(|address| buffer_descriptor(address, 4 * words as u32));
    let mut bench = Bench::of_code(code, LANES as u32)
        .with_state("is_pro", true)
        .with_state("float_mode", float_mode)
        .with_state("user_data", buffers.as_flattened());
    let cases = cases();
    bench.input = cases.as_flattened().to_vec();
    bench.input.resize(words, 0);

    let mut failures = Vec::new();
    for &(backend, size) in backends {
        let results = bench.run(backend, size).unwrap().words;
        for (trial, found) in trials.iter().zip(results.chunks(LANES)) {
            if let Some(lane) = (0..LANES).find(|&lane| !(trial.accepts)(&cases, lane, found[lane])) {
                failures.push(format!("{}, lane {lane}, of {:x?}: {:#x}", trial.name, cases[lane], found[lane]));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_opcode_gives_its_value() {
    check(&arithmetic::trials(true), 0xc0, &[(vulkan(), None)]);
}

#[test]
fn halves_follow_the_denormal_mode_of_doubles() {
    check(&arithmetic::trials(false), 0, &[(Backend::Interpreter, None)]);
}

#[test]
fn sdwa_selects_parts_of_registers() {
    check(&routing::sdwa_trials(), 0xc0, &[(vulkan(), None)]);
}

#[test]
fn dpp_reads_other_lanes() {
    check(&routing::dpp_trials(), 0xc0, &[(Backend::Interpreter, Some(8)), (Backend::Interpreter, Some(64))]);
}

#[test]
fn there_is_a_constant_for_one_radian_in_turns() {
    const INVERSE_TURN: u32 = 248;
    let trial = |name: &str, expected: u32| {
        let mut code = Code::default();
        code.alu(name, v(RESULT), &[INVERSE_TURN, int(0)]);
        Trial::new(name, code, move |_, _| expected)
    };
    let single = (1.0 / std::f64::consts::TAU) as f32;
    let trials = [
        trial("v_mov_b32", single.to_bits()),
        trial("v_cvt_f32_f64", single.to_bits()),
        trial("v_add_f16", arithmetic::to_half(single.into())),
    ];
    check(&trials, 0xc0, &[(Backend::Interpreter, None)]);
}

#[test]
fn without_the_flag_each_encoding_is_refused() {
    let encodings: [&[u32]; 7] = [
        &[0xd28d_0001, 0x020d_0404], // v_lshl_add_u32 v1, s4, 2, 3
        &[0x6402_0100],              // v_add_f16 v1, v0, v0
        &[0xcc0a_4001, 0x1802_0100], // v_pk_add_u16 v1, v0, v0
        &[0x7e02_02f9, 0x0006_0600], // v_mov_b32_sdwa v1, v0
        &[0x7e02_02fa, 0xff00_e400], // v_mov_b32_dpp v1, v0 quad_perm:[0,1,2,3]
        &[0x7e02_02f8],              // v_mov_b32 v1, 0.15915494
        &[0xf000_0100, 0x8000_0100], // image_load v1, v0, s[0:7] dmask:1 d16
    ];
    for words in encodings {
        let bench = Bench::of_code(Code { words: words.to_vec() }, 64);
        let error = format!("{:#}", bench.prepare(Backend::Interpreter, None).unwrap_err());
        assert!(error.contains("is_pro") && error.contains("address 0x220008000"), "{error}");
        bench.with_state("is_pro", true).prepare(Backend::Interpreter, None).unwrap();
    }
}

pub use arithmetic::to_half;
