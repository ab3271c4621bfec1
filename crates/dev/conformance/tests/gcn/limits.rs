//! Input just within a limit compiles on the small stack of a game's worker, and just beyond it is refused.

use relume::gcn::Env;
use relume::{Compiler, Input, Options, Output, Result};
use relume_job::Backend;
use relume_testkit::assert_limit;

use crate::assembler::{Code, int, v};
use crate::bench::Bench;

const NOP: u32 = 0xbf80_0000;
const END: u32 = 0xbf81_0000;
const CALL: u32 = 0xbe80_2100; // s_swappc_b64 s[0:1], s[0:1]
const RETURN: u32 = 0xbe80_2000; // s_setpc_b64 s[0:1]

fn compile(words: &[u32], env: &str) -> Result<Output> {
    let code = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let env = Env::parse(env)?;
    Compiler::new().compile(Input::gcn(&code, env.state(), &env), &Options::new())
}

#[test]
fn instructions() {
    assert_limit(1 << 18, "instructions", |count| {
        compile(&[vec![NOP; count - 1], vec![END]].concat(), r#"{"stage": "compute"}"#)
    });
}

#[test]
fn words_of_a_fetch_shader() {
    assert_limit(4096, "callee", |count| {
        let callee = [vec![NOP; count - 1], vec![RETURN]].concat();
        let memory = format!(r#"[{{"address": 4096, "words": {callee:?}}}]"#);
        compile(&[CALL, END], &format!(r#"{{"stage": "vertex", "user_data": [4096, 0], "memory": {memory}}}"#))
    });
}

#[test]
fn a_call_behind_a_long_fetch_shader_is_not_traced_to_user_data() {
    const CLEAR: u32 = 0xbe82_0380; // s_mov_b32 s2, 0
    const SECOND_CALL: u32 = 0xbe80_2102; // s_swappc_b64 s[0:1], s[2:3]
    let callee = [vec![CLEAR], vec![NOP; 100], vec![RETURN]].concat();
    let memory = format!(r#"[{{"address": 4096, "words": {callee:?}}}]"#);
    let env = format!(r#"{{"stage": "vertex", "user_data": [4096, 0, 4096, 0], "memory": {memory}}}"#);
    let error = compile(&[CALL, SECOND_CALL, END], &env).unwrap_err();
    assert_eq!(error.kind(), relume::ErrorKind::Unsupported, "{error}");
}

#[test]
fn scratch_takes_no_index() {
    const LOAD: u32 = 0xe030_0000; // buffer_load_dword v1, v0, s[0:3], 0
    const STORE: u32 = 0xe070_0000; // buffer_store_dword v1, off, s[4:7], 0
    const OFFEN: u32 = 1 << 12;
    const IDXEN: u32 = 1 << 13;
    let env = r#"{"stage": "compute", "workgroup_size": [64, 1, 1], "scratch_bytes_per_lane": 16,
        "user_data": [0, 0, 4096, "0x827fac", 4096, 0, 4, "0x27fac"]}"#;
    let load_with = |modifier: u32| compile(&[LOAD | modifier, 0x8000_0100, STORE, 0x8001_0100, END], env);
    load_with(OFFEN).unwrap();
    let error = load_with(IDXEN).unwrap_err();
    assert!(error.cause().contains("scratch of another lane"), "{error}");
}

#[test]
fn entries_of_a_list_in_the_state() {
    let with =
        |count| compile(&[END], &format!(r#"{{"stage": "fragment", "depth_exports": {:?}}}"#, vec!["depth"; count]));
    with(256).unwrap();
    assert!(with(257).unwrap_err().cause().contains("depth_exports"));
}

#[test]
fn branches() {
    const ON: u32 = 0xbf82_0000; // s_branch to the next instruction
    assert_limit(1 << 14, "branches", |count| {
        compile(&[vec![ON; count], vec![END]].concat(), r#"{"stage": "compute"}"#)
    });
}

#[test]
fn registers_that_branches_carry() {
    const DEPTH: u32 = 1400;
    const REGISTERS: u32 = 200;
    const COMPARE: u32 = 0xbf06_8000; // s_cmp_eq_u32 s0, 0
    const SKIP: u32 = 0xbf85_0000; // s_cbranch_scc1
    const INCREMENT: u32 = 0x4a00_0081; // v_add_i32 v0, vcc, 1, v0
    let increments = Vec::from_iter((0..REGISTERS).map(|register| INCREMENT | register << 17 | register << 9));
    // Nested ifs, each with a join of its own, around code that changes all registers.
    let skips = (0..DEPTH).rev().map(|inner| SKIP | (2 * inner + REGISTERS));
    let joins = vec![NOP; DEPTH as usize];
    let words = [vec![COMPARE], skips.collect(), increments.clone(), joins, increments, vec![END]].concat();
    let error = compile(&words, r#"{"stage": "compute", "user_data": [0]}"#).unwrap_err();
    assert!(error.kind() == relume::ErrorKind::Limit && error.cause().contains("carry"), "{error}");
}

#[test]
fn a_long_row_of_ifs_on_one_condition_does_not_nest() {
    const IFS: u32 = 12_000;
    let mut code = Code::default();
    code.scalar_load("s_buffer_load_dword", 10, 0, 0);
    code.alu("v_mov_b32", v(1), &[int(0)]);
    code.alu("s_cmp_eq_u32", 0, &[10, int(0)]);
    for _ in 0..IFS {
        code.control("s_cbranch_scc1", 2);
        code.alu("v_add_i32", v(1), &[int(1), v(1)]);
    }
    code.buffer("buffer_store_dword", 1, 0, 4, 0);
    let results = Bench::of_code(code, 1).run(Backend::Interpreter, Some(64)).unwrap();
    assert_eq!(results.words[0], IFS);
}
