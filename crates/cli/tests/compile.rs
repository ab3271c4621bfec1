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
    let single = ["--opengl", "--shift u=5", "--env missing.json", "--invariant-position"]
        .map(|flag| format!("compile d/a.spv -o b.spv {flag}"));
    for arguments in single.iter().map(String::as_str).chain(["compile d -o -", "check d/a.spv --texel-buffers"]) {
        assert_eq!(relume(folder.path(), arguments).status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn no_result_lands_on_an_input_or_another_result() {
    let dxil = fs::read(relume_testkit::fixtures().join("cases/crc32/dxil/compute.dxil")).unwrap();
    let files: [(&str, &[u8]); 3] = [("a.spv", &shader()), ("b.dxil", &dxil), ("target.json", b"{}")];
    let folder = folder_with(&files);
    for arguments in [
        "a.spv -o out.spv --reflect new/../out.spv",
        "a.spv -o out.spv --reflect ./a.spv",
        "a.spv -o a.spv --to glsl",
        "b.dxil -o b.dxil",
        "b.dxil -o out.spv --target target.json --reflect target.json",
    ] {
        let output = relume(folder.path(), &format!("compile {arguments}"));
        assert!(output.status.code() == Some(2) && error_lines(&output)[0].contains("would overwrite"), "{arguments}");
    }
    assert!(files.iter().all(|(name, bytes)| fs::read(folder.path().join(name)).unwrap() == *bytes));
    assert_eq!(folder.path().read_dir().unwrap().count(), files.len());
}

#[test]
fn a_folder_compiled_into_its_parent_keeps_its_inputs() {
    let folder = folder_with(&[("in/x.spv", &shader()), ("in/in/x.spv", &shader())]);
    let output = relume(folder.path(), "compile in -o . -j 2000");
    assert!(output.stdout.starts_with(b"1 compiled, 1 failed"), "{output:?}");
    assert_eq!(fs::read(folder.path().join("in/x.spv")).unwrap(), shader());
}

#[test]
fn a_reflection_that_cannot_be_written_leaves_the_old_code() {
    let folder = folder_with(&[("a.spv", &shader()), ("taken/file", b""), ("out.spv", b"old")]);
    assert_eq!(relume(folder.path(), "compile a.spv -o out.spv --reflect taken").status.code(), Some(1));
    assert_eq!(fs::read(folder.path().join("out.spv")).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn an_output_named_glsl_is_glsl() {
    let folder = folder_with(&[("a.spv", &shader())]);
    assert!(relume(folder.path(), "compile a.spv -o a.glsl").status.success());
    assert!(fs::read(folder.path().join("a.glsl")).unwrap().starts_with(b"#version"));
}

#[test]
fn a_vertex_shader_takes_its_interpolation_from_the_fragment_shader() {
    let vertex = "#version 460\nlayout(location = 2) out float shade; void main() { shade = 1.0; }";
    let fragment = "#version 460\nlayout(location = 2) flat in float shade; layout(location = 0) out float color;
        void main() { color = shade; }";
    let modules =
        [("vert", vertex), ("frag", fragment)].map(|(stage, source)| relume_testkit::compile_glsl(stage, source));
    let folder = folder_with(&[("v.spv", &modules[0]), ("f.spv", &modules[1])]);
    assert!(relume(folder.path(), "compile f.spv -o f.glsl --glsl-version 310es --reflect f.json").status.success());
    assert!(relume(folder.path(), "compile v.spv -o v.glsl --glsl-version 310es --link-to f.json").status.success());
    assert!(fs::read_to_string(folder.path().join("v.glsl")).unwrap().contains("flat out float shade;"));
}

#[test]
fn a_flag_chooses_the_version_of_glsl() {
    let folder = folder_with(&[("a.spv", &shader())]);
    for (flags, first_line) in [("430 --bindings-per-set 8", "#version 430\n"), ("310es", "#version 310 es\n")] {
        let output = relume(folder.path(), &format!("compile a.spv -o - --to glsl --glsl-version {flags}"));
        assert!(output.stdout.starts_with(first_line.as_bytes()), "{output:?}");
    }
    assert_eq!(relume(folder.path(), "compile a.spv -o - --to glsl --glsl-version 300").status.code(), Some(2));
    assert_eq!(relume(folder.path(), "compile a.spv -o out.spv --glsl-version 430").status.code(), Some(2));
}

#[test]
fn a_target_refuses_spirv_that_it_cannot_run() {
    let folder = folder_with(&[
        ("a.spv", &shader()),
        ("old.json", br#"{"vulkan": "1.1"}"#),
        ("odd.json", br#"{"subgroup_sizes": [5, 5]}"#),
    ]);
    for (target, cause) in [("old.json", "at most 1.3"), ("odd.json", "powers of two")] {
        let output = relume(folder.path(), &format!("compile a.spv -o b.spv --target {target}"));
        assert!(error_lines(&output)[0].contains(cause), "{output:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn neither_a_kill_nor_a_full_disk_misleads_a_script() {
    let folder = folder_with(&[("a.spv", &shader())]);
    let shell = |script: &str| {
        let mut command = Command::new("sh");
        command.current_dir(folder.path()).args(["-c", script, env!("CARGO_BIN_EXE_relume")]).output().unwrap().status
    };
    assert!(!shell("ulimit -c 0; ulimit -f 0; $0 compile a.spv -o out.spv").success());
    assert!(!folder.path().join("out.spv").exists());
    assert_eq!(shell("$0 compile missing.spv -o out.spv 2>/dev/full").code(), Some(1));
}

#[test]
fn a_gcn_shader_takes_its_copy_shader_or_becomes_a_companion() {
    let read = |path: &str| fs::read(relume_testkit::fixtures().join("stages").join(path)).unwrap();
    let mut env: serde_json::Value = serde_json::from_slice(&read("rects/gcn-aco/vertex.env.json")).unwrap();
    env["list_primitive"] = "rects".into();
    let folder = folder_with(&[
        ("fans.bin", &read("fans/gcn-aco/geometry.bin")),
        ("fans.env.json", &read("fans/gcn-aco/geometry.env.json")),
        ("second.bin", &read("fans/gcn-aco/copy.bin")),
        ("rects.bin", &read("rects/gcn-aco/vertex.bin")),
        ("rects.env.json", env.to_string().as_bytes()),
    ]);
    let attempts = [
        ("fans.bin --copy second.bin", 0, "EmitVertex"),
        ("fans.bin", 1, "a geometry shader needs its copy shader"),
        ("rects.bin --companion tess-control", 0, "layout(vertices = 4) out;"),
        ("rects.bin --companion tess-eval", 0, "gl_TessCoord"),
        ("rects.bin --copy second.bin", 2, "--copy applies only"),
        ("fans.bin --copy second.bin --companion tess-eval", 2, "--companion applies only"),
    ];
    for (arguments, status, expected) in attempts {
        let output = relume(folder.path(), &format!("compile {arguments} --from gcn --to glsl -o -"));
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(status) && printed.contains(expected), "{arguments}: {printed}");
    }
}
