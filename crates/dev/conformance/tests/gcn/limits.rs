//! Input just within a limit compiles on the small stack of a game's worker, and just beyond it is refused.

use relume::gcn::Env;
use relume::{Compiler, Input, Options, Output, Result};
use relume_testkit::assert_limit;

const NOP: u32 = 0xbf80_0000;
const END: u32 = 0xbf81_0000;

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
    const CALL: u32 = 0xbe80_2100; // s_swappc_b64 s[0:1], s[0:1]
    const RETURN: u32 = 0xbe80_2000; // s_setpc_b64 s[0:1]
    assert_limit(4096, "callee", |count| {
        let callee = [vec![NOP; count - 1], vec![RETURN]].concat();
        let memory = format!(r#"[{{"address": 4096, "words": {callee:?}}}]"#);
        compile(&[CALL, END], &format!(r#"{{"stage": "vertex", "user_data": [4096, 0], "memory": {memory}}}"#))
    });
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
