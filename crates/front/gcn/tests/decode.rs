//! GCN code is detected, listed and refused by the front end alone.

use relume_gcn::api::{Env, Stage, State};
use relume_ir::{Error, ErrorKind, Module, Place};
use relume_target::{Recorder, Target};

const NOP: u32 = 0xbf80_0000;
const END: u32 = 0xbf81_0000;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn env() -> Env {
    Env::parse(r#"{"stage": "compute", "code_address": "0x1000"}"#).unwrap()
}

fn refusal(words: &[u32], state: &State) -> Error {
    let env = env();
    let mut guest = Recorder::new(&env);
    let mut module = Module::default();
    let lifted =
        relume_gcn::translate(&bytes(words), state, None, &mut guest, &Target::default(), &mut module, &mut |_| Ok(()));
    lifted.expect_err("the shader is translated")
}

#[test]
fn bad_code_is_refused_at_its_address() {
    let faults: [(&[u32], _); 4] = [
        (&[NOP], "off its end"),
        (&[NOP, u32::MAX], "no GCN"),
        (&[NOP, 0xbf8d_0001, END], "s_sethalt"),
        (&[NOP, 0xbf82_0100], "s_branch"),
    ];
    for (words, cause) in faults {
        let error = refusal(words, env().state());
        assert!(error.place() == Place::Address(0x1004) && error.cause().contains(cause), "{error}");
    }
}

#[test]
fn a_geometry_stage_needs_its_state() {
    assert_eq!(refusal(&[END], &State::new(Stage::Geometry)).kind(), ErrorKind::Guest);
}

#[test]
fn only_code_that_locates_its_trailer_is_detected() {
    let with_literal = |pairs| [bytes(&[0xbeeb_03ff, pairs, NOP, END]), b"OrbShdr".to_vec()].concat();
    assert!(relume_gcn::detect(&with_literal(1)));
    for pairs in [0, 2, u32::MAX] {
        assert!(!relume_gcn::detect(&with_literal(pairs)), "{pairs}");
    }
    assert!(!relume_gcn::detect(&bytes(&[END])));
}

#[test]
fn a_listing_has_labels_modifiers_and_trailing_data() {
    let code = [0xbf84_0002, 0xd206_0901, 0x2802_0702, END, 0x1234_5678];
    let listing = relume_gcn::disassemble(&bytes(&code)).unwrap();
    let lines: Vec<_> = listing.lines().map(|line| line.split(';').next().unwrap().trim()).collect();
    let sum = "v_add_f32_e64 v1, -|v2|, v3 clamp mul:2";
    assert_eq!(lines, ["s_cbranch_scc0 Lc", sum, "Lc:", "s_endpgm", ".long 0x12345678"]);
}
