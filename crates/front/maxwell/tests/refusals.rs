//! Bad code and bad envs are refused by the front end alone.

use relume_ir::{ErrorKind, Module, Place};
use relume_maxwell::api::Env;
use relume_target::{Recorder, Target};
use relume_testkit::maxwell::bundled;

const EXIT: u64 = 0xe300_0000_0007_000f;
const THREAD_ID: u64 = 0xf0c8_0000_0217_0000; // S2R R0, SR_TID.X

#[test]
fn bad_control_flow_is_named_with_its_address_and_mnemonic() {
    let env = Env::parse(r#"{"stage": "compute", "workgroup_size": [1, 1, 1]}"#).unwrap();
    let faults: [(&[u64], ErrorKind, u64, &str); 4] = [
        (&[THREAD_ID, u64::MAX], ErrorKind::Malformed, 0x10, "unknown instruction"),
        (&[0xe240_0001_0007_000f], ErrorKind::Malformed, 0x8, "BRA: control goes to 0x1010"),
        (&[0xf0f8_0000_0007_000f], ErrorKind::Malformed, 0x8, "SYNC: the stack holds no token"),
        (&[0xe260_0fff_ff80_0040], ErrorKind::Limit, 0x8, "CAL: the stack grows"),
    ];
    for (code, kind, address, cause) in faults {
        let code = bundled(&[code, &[EXIT]].concat());
        let mut guest = Recorder::new(&env);
        let mut module = Module::default();
        let lifted = relume_maxwell::translate(
            &code,
            env.state(),
            None,
            &mut guest,
            &Target::default(),
            &mut module,
            &mut |_| Ok(()),
        );
        let error = lifted.expect_err("the shader is translated");
        assert_eq!((error.kind(), error.place()), (kind, Place::Address(address)), "{error}");
        assert!(error.cause().starts_with(cause), "{error}");
    }
}

#[test]
fn any_number_of_an_env_may_be_a_string() {
    let typed = Env::parse(r#"{"stage": "compute", "workgroup_size": ["0x40", "1", 1], "texture_bank": "2"}"#).unwrap();
    assert_eq!((typed.state().workgroup_size, typed.state().texture_bank), (Some([64, 1, 1]), Some(2)));
    for (number, cause) in [("\"2k\"", "expected a whole number"), ("\"0x100000000\"", "expected u32"), ("-1", "-1")] {
        let error = Env::parse(&format!("{{\"stage\": \"compute\",\n\"texture_bank\": {number}}}")).unwrap_err();
        assert_eq!(error.place(), Place::Line(2));
        assert!(error.cause().starts_with("texture_bank: ") && error.cause().contains(cause), "{error}");
    }
}
