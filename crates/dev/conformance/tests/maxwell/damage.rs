//! Any input gives a valid module or a typed error.

use std::fs;

use relume::maxwell::Env;
use relume::{Compiler, ErrorKind, Input, Options};

use crate::{fixture, fixtures};

const DKSH_CODE_START: usize = 0x180;

fn corpus() -> Vec<(Vec<u8>, Env)> {
    let env =
        |path: &std::path::Path| Env::parse(&fs::read_to_string(path.with_extension("env.json")).unwrap()).unwrap();
    fixtures("stages", "dksh").iter().map(|path| (fs::read(path).unwrap(), env(path))).collect()
}

/// Tells whether the shader compiled.
fn check(compiler: &mut Compiler, code: &[u8], env: &Env) -> bool {
    match compiler.compile(Input::maxwell(code, env.state(), env), &Options::new()) {
        Ok(output) => relume_testkit::assert_valid(output.code.words().unwrap()),
        Err(error) => {
            assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
            return false;
        }
    }
    true
}

#[test]
fn every_stage_shader_is_valid() {
    let mut compiler = Compiler::new();
    assert!(corpus().iter().all(|(code, env)| check(&mut compiler, code, env)));
}

#[test]
fn flipped_bits_and_cut_files() {
    let mut compiler = Compiler::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut compiled = 0;
    for (code, env) in corpus() {
        for _ in 0..3 {
            let mut damaged = code.clone();
            for _ in 0..4 {
                damaged[random.usize(..code.len())] ^= 1 << random.u32(..8);
            }
            compiled += usize::from(check(&mut compiler, &damaged, &env));
        }
        assert!(!check(&mut compiler, &code[..random.usize(..code.len())], &env));
    }
    assert!(compiled > 0);
}

#[test]
fn instructions_of_every_form_in_the_midst_of_a_shader() {
    let mut compiler = Compiler::new();
    let corpus = corpus();
    let mut compiled = 0;
    let table = fs::read_to_string(fixture("nvdisasm.tsv")).unwrap();
    for (line, (code, env)) in table.lines().step_by(3).zip(corpus.iter().cycle()) {
        let mut code = code.clone();
        let word = u64::from_str_radix(&line[..16], 16).unwrap();
        code[DKSH_CODE_START + 0x28..][..8].copy_from_slice(&word.to_le_bytes());
        compiled += usize::from(check(&mut compiler, &code, env));
    }
    assert!(compiled > 100);
}
