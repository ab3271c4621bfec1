//! Input just within a limit compiles on the small stack of a game's worker, and just beyond it is refused.

use relume::maxwell::Env;
use relume::{Compiler, Input, Options, Output, Result};
use relume_testkit::assert_limit;

use crate::bundled;

/// Compiles `count` copies of an instruction, and an exit.
fn repeated(word: u64, count: usize) -> Result<Output> {
    const EXIT: u64 = 0xe300_0000_0007_000f;
    let code = bundled(&[vec![word; count], vec![EXIT]].concat());
    let env = Env::parse(r#"{"stage": "compute", "workgroup_size": [1, 1, 1]}"#)?;
    Compiler::new().compile(Input::maxwell(&code, env.state(), &env), &Options::new())
}

#[test]
fn instructions() {
    const NOP: u64 = 0x50b0_0000_0007_0f00;
    assert_limit(1 << 18, "instructions", |count| repeated(NOP, count - 1));
}

#[test]
fn tokens_on_the_stack() {
    const SSY: u64 = 0xe290_0000_0000_0000;
    assert_limit(256, "tokens", |count| repeated(SSY, count));
}

#[test]
fn entries_of_a_list_in_the_state() {
    const EXIT: u64 = 0xe300_0000_0007_000f;
    let code = bundled(&[EXIT]);
    for (count, is_taken) in [(256, true), (257, false)] {
        let list = vec![r#"{"location": 0, "type": "uint"}"#; count].join(", ");
        let text = format!(r#"{{"stage": "compute", "workgroup_size": [1, 1, 1], "integer_targets": [{list}]}}"#);
        let output = Env::parse(&text)
            .and_then(|env| Compiler::new().compile(Input::maxwell(&code, env.state(), &env), &Options::new()));
        assert_eq!(output.is_ok(), is_taken);
    }
}
