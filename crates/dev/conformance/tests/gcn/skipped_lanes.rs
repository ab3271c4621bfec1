//! Lanes that a branch on EXEC skips may still count for the others, or be woken.

use serde_json::json;

use crate::bench::{Bench, RESULTS_ADDRESS, buffer_descriptor};

const BELOW_FIVE: u32 = 0x7d88_0085; // v_cmp_gt_u32 vcc, 5, v0
const NARROW: u32 = 0xbe88_246a; // s_and_saveexec_b64 s[8:9], vcc
const SEVEN_OR_THREE: u32 = 0x850e_8387; // s_cselect_b32 s14, 7, 3
const TAKE_CHOICE: u32 = 0x7e02_020e; // v_mov_b32 v1, s14
const TAKE_NINE: u32 = 0x7e02_0289; // v_mov_b32 v1, 9

/// Runs `before`, and then skips `inside` and a store of v1 where EXEC is empty.
fn bench(lanes: u32, before: &[u32], inside: &[u32]) -> Bench {
    const SKIP: u32 = 0xbf88_0000; // s_cbranch_execz
    const STORE: [u32; 2] = [0xe070_2000, 0x8000_0100]; // buffer_store_dword v1, v0, s[0:3], 0 idxen
    const END: u32 = 0xbf81_0000;
    let words = [before, &[SKIP | (inside.len() + STORE.len()) as u32], inside, &STORE, &[END]].concat();
    let mut descriptor = buffer_descriptor(RESULTS_ADDRESS, lanes);
    descriptor[1] |= 4 << 16;
    let env = json!({"stage": "compute", "workgroup_size": [lanes, 1, 1], "user_data": descriptor});
    Bench::new(vec![(words.iter().flat_map(|word| word.to_le_bytes()).collect(), Some(env))], 1)
}

#[test]
fn a_vote_holds_in_the_lanes_that_voted_against_it() {
    const VOTE: u32 = 0x878a_7e6a; // s_and_b64 s[10:11], vcc, exec
    const OTHERS: [u32; 2] = [0x8a8c_6a7e, 0xbe88_240c]; // s_andn2_b64 s[12:13], exec, vcc; s_and_saveexec_b64 s[8:9], s[12:13]
    bench(64, &[BELOW_FIVE, VOTE, SEVEN_OR_THREE, OTHERS[0], OTHERS[1]], &[TAKE_CHOICE]).expect([0, 0, 0, 0, 0, 7, 7]);
}

#[test]
fn a_vote_may_be_about_the_skipped_lanes() {
    const VOTE: u32 = 0x8a8c_7e08; // s_andn2_b64 s[12:13], s[8:9], exec
    bench(64, &[BELOW_FIVE, NARROW], &[VOTE, SEVEN_OR_THREE, TAKE_CHOICE]).expect([7, 7, 7, 7, 7, 0]);
}

#[test]
fn a_short_constant_or_a_whole_quad_wakes_them() {
    const FILL_LOW_HALF: u32 = 0xb07e_ffff; // s_movk_i32 exec_lo, -1
    const FILL_QUADS: u32 = 0xbefe_0a7e; // s_wqm_b64 exec, exec
    bench(64, &[BELOW_FIVE, NARROW], &[FILL_LOW_HALF, TAKE_NINE]).expect([9; 32].into_iter().chain([0]));
    bench(64, &[BELOW_FIVE, NARROW], &[FILL_QUADS, TAKE_NINE]).expect([9; 8].into_iter().chain([0]));
}

#[test]
fn they_wait_at_a_barrier_too() {
    const BARRIER: u32 = 0xbf8a_0000;
    assert!(bench(128, &[BELOW_FIVE, NARROW], &[TAKE_NINE]).takes_lanes_alone());
    assert!(!bench(128, &[BELOW_FIVE, NARROW], &[BARRIER, TAKE_NINE]).takes_lanes_alone());
}
