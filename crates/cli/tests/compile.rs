//! `relume compile`, as a script calls it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

fn relume(folder: &Path, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_relume")).current_dir(folder).args(arguments.split(' ')).output().unwrap()
}

fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn shader() -> Vec<u8> {
    let source = "#version 460\nlayout(constant_id = 4) const uint N = 1u;\nlayout(binding = 3) buffer B { uint x; };\nvoid main() { x *= N; }";
    relume_testkit::compile_glsl("comp", source)
}

fn error_lines(output: &Output) -> Vec<String> {
    String::from_utf8_lossy(&output.stderr).lines().map(str::to_owned).collect()
}

#[test]
fn a_file_gives_code_reflection_and_passes() {
    let folder = folder_with(&[("a.spv", &shader())]);
    let output = relume(folder.path(), "compile a.spv -o a.spv --reflect a.json --dump-passes passes --spec 4=0x7");
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let code = fs::read(folder.path().join("a.spv")).unwrap();
    relume_testkit::assert_valid(&code.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect::<Vec<_>>());
    let reflection: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("a.json")).unwrap()).unwrap();
    assert_eq!((&reflection["stage"], &reflection["bindings"][0]["binding"]), (&"compute".into(), &3.into()));
    assert!(fs::read_to_string(folder.path().join("passes/00-structurize.ir")).unwrap().contains("IMul"));
    assert!(String::from_utf8(relume(folder.path(), "compile a.spv -o - --to ir").stdout).unwrap().contains("u32(7)"));
}

#[test]
fn a_failure_is_one_line_and_damages_nothing() {
    let folder = folder_with(&[("cut.spv", &shader()[..102]), ("old.spv", b"precious")]);
    for target in ["old.spv", "new.spv"] {
        let output = relume(folder.path(), &format!("compile cut.spv -o {target}"));
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(error_lines(&output), ["cut.spv: offset 0x66: the module ends within its header or within a word"]);
    }
    assert_eq!(fs::read(folder.path().join("old.spv")).unwrap(), b"precious");
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_folder_goes_on_after_a_failure() {
    let shader = shader();
    let files: [(&str, &[u8]); 6] = [
        ("in/deep/a.frag.spv", &shader),
        ("in/by-magic.bin", &shader),
        ("in/by-magic.txt", b"a note of the same name"),
        ("in/twin.cso", &shader),
        ("in/twin.spv", &shader),
        ("in/empty.spv", b""),
    ];
    let folder = folder_with(&files);
    // The second run finds the output inside the input, and leaves it alone.
    for jobs in [1, 2] {
        let output = relume(folder.path(), &format!("compile in -o in/out -j {jobs}"));
        assert_eq!((output.status.code(), error_lines(&output).len()), (Some(1), 2), "{output:?}");
        assert!(output.stdout.starts_with(b"3 compiled, 2 failed"), "{output:?}");
    }
    assert!(
        ["deep/a.frag.spv", "by-magic.spv", "twin.spv"].iter().all(|name| folder
            .path()
            .join("in/out")
            .join(name)
            .is_file())
    );
    assert_eq!(folder.path().join("in/out").read_dir().unwrap().count(), 3);
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    let folder = folder_with(&[("a.spv", &shader())]);
    for arguments in
        ["compile a.spv", "compile a.spv -o b -O3", "compile a.spv -o b --spec 4", "compile a.spv -o b --to hlsl"]
    {
        assert_eq!(relume(folder.path(), arguments).status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn a_compile_in_place_overwrites_no_other_shader() {
    let rival = fs::read(relume_testkit::fixtures().join("cases/crc32/dxil/compute.dxil")).unwrap();
    let folder = folder_with(&[("d/a.dxil", &rival), ("d/a.spv", &shader())]);
    let alone = relume(folder.path(), "compile d/a.spv -o -").stdout;
    assert!(error_lines(&relume(folder.path(), "compile d -o d"))[0].starts_with("d/a.dxil: "));
    assert_eq!(fs::read(folder.path().join("d/a.spv")).unwrap(), alone);
}

#[test]
fn code_that_cannot_be_written_leaves_the_old_reflection() {
    let folder = folder_with(&[("a.spv", &shader()), ("taken/file", b""), ("a.json", b"old")]);
    assert_eq!(relume(folder.path(), "compile a.spv -o taken --reflect a.json").status.code(), Some(1));
    assert_eq!(fs::read(folder.path().join("a.json")).unwrap(), b"old");
}

#[test]
fn flags_that_cannot_take_effect_are_a_wrong_command_line() {
    let folder = folder_with(&[("d/a.spv", &shader())]);
    for arguments in ["compile d/a.spv -o b.spv --opengl", "compile d -o -"] {
        assert_eq!(relume(folder.path(), arguments).status.code(), Some(2), "{arguments}");
    }
}
