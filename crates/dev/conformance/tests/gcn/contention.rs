//! Waves that compete for words of the LDS, or wait for each other there, all come to their end.

use relume_job::Backend;
use serde_json::json;

use crate::assembler::buffer::OFFEN;
use crate::assembler::{Code, EXEC, M0, VCC, int, v};
use crate::bench::{Bench, RESULTS_ADDRESS, WORDS_ADDRESS, buffer_descriptor, vulkan};

const LANES: usize = 128;
const OFFSET: u32 = 1;
const WORD: u32 = 2;
const ZERO: u32 = 3;
const ONE: u32 = 4;
const ADDRESS: u32 = 5;
const FOUND: u32 = 6;

/// Loads each lane's word, and clears the first two rows of 128 words in the LDS.
fn start() -> Code {
    let mut code = Code::default();
    code.set(M0, u32::MAX);
    code.set(v(ZERO), 0);
    code.set(v(ONE), 1);
    code.alu("v_lshlrev_b32", v(OFFSET), &[int(2), v(0)]);
    code.buffer("buffer_load_dword", WORD, OFFSET, 0, OFFEN);
    code.data_share("ds_write_b32", 0, OFFSET, [ZERO, 0], 0);
    code.data_share("ds_write_b32", 0, OFFSET, [ZERO, 0], 512);
    code.control("s_barrier", 0);
    code
}

fn branch_back(code: &mut Code, name: &str, target: usize) {
    code.control(name, target as i32 - code.words.len() as i32 - 1);
}

/// Runs what `body` adds only in the first wave, or only in the second.
fn in_wave(code: &mut Code, is_first: bool, body: impl FnOnce(&mut Code)) {
    code.alu("v_cmp_gt_u32", VCC, &[int(64), v(0)]);
    let branch = code.words.len();
    code.control(if is_first { "s_cbranch_vccz" } else { "s_cbranch_vccnz" }, 0);
    body(code);
    code.words[branch] |= (code.words.len() - branch - 1) as u32;
}

/// Runs on lavapipe, and in the interpreter with subgroups of several sizes.
fn expect(mut code: Code, expected: impl Fn(&[u32], usize) -> u32) {
    code.buffer("buffer_store_dword", FOUND, OFFSET, 4, OFFEN);
    code.control("s_endpgm", 0);
    let buffers = [WORDS_ADDRESS, RESULTS_ADDRESS].map(|address| buffer_descriptor(address, 4096));
    let env = json!({
        "stage": "compute", "workgroup_size": [LANES, 1, 1], "lds_bytes": 1024, "user_data": buffers.as_flattened(),
    });
    let bench = Bench::new(vec![(code.bytes(), Some(env))], 1);
    let expected = Vec::from_iter((0..LANES).map(|lane| expected(&bench.input[..LANES], lane)));
    assert_eq!(bench.run(vulkan(), None).unwrap().words[..LANES], expected);
    for size in [8, 32, 64] {
        assert_eq!(bench.run(Backend::Interpreter, Some(size)).unwrap().words[..LANES], expected);
    }
}

#[test]
fn a_table_is_probed_with_compare_and_swap() {
    let mut code = start();
    code.alu("v_and_b32", v(WORD), &[int(63), v(WORD)]);
    code.alu("v_add_i32", v(WORD), &[int(1), v(WORD)]);
    // Only four slots are the first choice of a key.
    code.alu("v_and_b32", v(ADDRESS), &[int(48), v(WORD)]);
    let probe = code.words.len();
    code.alu("v_add_i32", v(ADDRESS), &[int(4), v(ADDRESS)]);
    code.data_share("ds_cmpst_rtn_b32", FOUND, ADDRESS, [ZERO, WORD], 0);
    for taken in [ZERO, WORD] {
        code.alu("v_cmp_ne_u32", VCC, &[v(taken), v(FOUND)]);
        code.alu("s_and_b64", EXEC, &[EXEC, VCC]);
    }
    branch_back(&mut code, "s_cbranch_execnz", probe);
    code.alu("s_mov_b64", EXEC, &[int(-1)]);
    code.data_share("ds_add_u32", 0, ADDRESS, [ONE, 0], 512);
    code.control("s_barrier", 0);
    code.data_share("ds_read_b32", FOUND, ADDRESS, [0, 0], 512);
    expect(code, |words, lane| words.iter().filter(|&word| word & 63 == words[lane] & 63).count() as u32);
}

#[test]
fn the_first_wave_polls_for_the_second() {
    let mut code = start();
    in_wave(&mut code, true, |code| {
        let poll = code.words.len();
        code.data_share("ds_read_b32", FOUND, ZERO, [0, 0], 0);
        code.alu("v_cmp_eq_u32", VCC, &[int(0), v(FOUND)]);
        branch_back(code, "s_cbranch_vccnz", poll);
        code.data_share("ds_read_b32", FOUND, OFFSET, [0, 0], 768);
    });
    in_wave(&mut code, false, |code| {
        code.data_share("ds_write_b32", 0, OFFSET, [WORD, 0], 512);
        code.data_share("ds_write_b32", 0, ZERO, [ONE, 0], 0);
        code.set(v(FOUND), 0);
    });
    expect(code, |words, lane| words.get(lane + 64).copied().unwrap_or(0));
}

#[test]
fn waves_meet_at_different_barriers() {
    let mut code = start();
    code.alu("v_xor_b32", v(ADDRESS), &[int(64), v(0)]);
    code.alu("v_lshlrev_b32", v(ADDRESS), &[int(2), v(ADDRESS)]);
    for is_first in [true, false] {
        in_wave(&mut code, is_first, |code| {
            code.data_share("ds_write_b32", 0, OFFSET, [WORD, 0], 0);
            code.control("s_barrier", 0);
            code.data_share("ds_read_b32", FOUND, ADDRESS, [0, 0], 0);
        });
    }
    expect(code, |words, lane| words[lane ^ 64]);
}
