//! The flags for Direct3D, on the shaders in `tests/hlsl`.

use std::fs;
use std::process::{Command, Output};

const LAYOUT: &str = r#"{"mappings": [
    {"class": "cbv", "register": 0, "source": {"constants": {"word": 2, "words": 1}}},
    {"class": "srv", "register": 1, "source": {"table": {"word": 3}}},
    {"class": "uav", "register": 0, "source": {"address": {"word": 0}}}]}"#;

/// Compiles a fixture to standard output, in a folder with the files that the flags name.
fn compile(name: &str, flags: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let fixtures = relume_testkit::fixtures().join("hlsl");
    fs::copy(fixtures.join("rooted.dxil"), folder.path().join("signature.bin")).unwrap();
    fs::write(folder.path().join("layout.json"), LAYOUT).unwrap();
    fs::write(folder.path().join("pipeline.json"), r#"{"dual_source_blending": true}"#).unwrap();
    fs::write(folder.path().join("typo.json"), r#"{"dual_source": true}"#).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_relume"));
    command.current_dir(&folder).arg("compile").arg(fixtures.join(name).with_extension("dxil"));
    command.args(["-o", "-"]).args(flags.split_whitespace()).output().unwrap()
}

#[track_caller]
fn listing(name: &str, flags: &str) -> String {
    let output = compile(name, flags);
    assert!(output.status.success(), "{flags}: {}", String::from_utf8_lossy(&output.stderr));
    relume::disassemble(&output.stdout[..]).unwrap()
}

#[test]
fn each_flag_shows_in_the_output() {
    let effects = [
        ("rooted", "--shift b=1,t=30,u=50", "Binding 31"),
        ("rooted", "--texel-buffers", "OpImageFetch"),
        ("rooted", "--embedded-root-signature", "PushConstant"),
        ("two_sources", "--dual-source-blending", "Index 1"),
        ("two_sources", "--pipeline pipeline.json", "Index 1"),
        ("cover", "--invariant-position", "Invariant"),
        ("cover", "--stream-output place0=2,8,24", "XfbStride 24"),
        ("divergent", "--input-location PLACE=9", "Location 9"),
    ];
    for (name, flags, text) in effects {
        assert!(listing(name, flags).contains(text) && !listing(name, "").contains(text), "{flags}");
    }
    let swizzled = compile("two_sources", "--target-swizzle 0=bgra --to glsl").stdout;
    assert!(String::from_utf8(swizzled).unwrap().contains("vec4(3.0, 2.0, 1.0, 4.0)"));
}

#[test]
fn a_layout_and_a_root_signature_say_the_same() {
    let embedded = listing("rooted", "--embedded-root-signature");
    assert_eq!(listing("rooted", "--root-signature signature.bin"), embedded);
    assert_eq!(listing("rooted", "--layout layout.json"), embedded);
}

#[test]
fn mistakes_are_named() {
    let mistakes = [
        ("--shift q=1", 2, "none of b, t, s, u and counter"),
        ("--target-swizzle 8=bgra", 2, "a target is 0 to 7"),
        ("--stream-output A=1,2", 2, "BUFFER,OFFSET,STRIDE"),
        ("--shift b=1 --layout layout.json", 2, "cannot be used with"),
        ("--pipeline typo.json", 1, "dual_source"),
        ("--root-signature layout.json", 1, "root signature version"),
        ("--local-root-signature signature.bin", 1, "only a ray-tracing stage has a local root signature"),
    ];
    for (flags, status, cause) in mistakes {
        let output = compile("rooted", flags);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && message.contains(cause), "{flags}: {message}");
    }
}
