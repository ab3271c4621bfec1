//! `relume check` and the example, as a script calls them.

use std::fs;
use std::path::Path;
use std::process::Command;

/// The exit status, and what was printed.
fn relume(folder: &Path, arguments: &str) -> (i32, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_relume")).current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn folder_with(shaders: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, body) in shaders {
        let source = format!("#version 460\nlayout(binding = 0) buffer B {{ float x; }};\nvoid main() {{ {body} }}");
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), relume_testkit::compile_glsl("comp", &source)).unwrap();
    }
    folder
}

#[test]
fn one_file_or_two() {
    let folder =
        folder_with(&[("a.spv", "x = 1.0;"), ("near.spv", "x = 1.00001;"), ("far.spv", "x = 2.0;"), ("idle.spv", "")]);
    let cases = [
        ("check a.spv", 0, "a.spv: same: 64 values in 64 trials, which reached 1 of 1 blocks"),
        ("check a.spv near.spv", 0, "same"),
        ("check a.spv near.spv --tolerance 0", 1, "is 1.00001 instead of 1.0"),
        ("check a.spv far.spv --seed 9", 1, "is 2.0 instead of 1.0, with seed 9"),
        ("check idle.spv", 1, "could not judge: it writes no defined output"),
        ("check a.spv missing.spv", 1, "missing.spv"),
        ("check a.spv --subgroup-size 5", 2, "4, 8, 16, 32 or 64"),
    ];
    for (arguments, status, words) in cases {
        let (found, text) = relume(folder.path(), arguments);
        assert!(found == status && text.contains(words), "{arguments}: {found}: {text}");
    }
}

#[test]
fn folders_are_matched_by_path() {
    let shaders =
        [("a/1.spv", "x++;"), ("a/sub/2.spv", "x--;"), ("a/3.spv", ""), ("b/1.spv", "x++;"), ("b/sub/2.spv", "x++;")];
    let folder = folder_with(&shaders);
    let (status, text) = relume(folder.path(), "check a");
    assert!(status == 0 && text.contains("2 same, 0 different, 1 could not be judged, 0 failed"), "{text}");
    let (status, text) = relume(folder.path(), "check a b");
    assert!(status == 1 && text.contains("1 same, 1 different, 0 could not be judged, 1 failed"), "{text}");
    assert!(text.contains("2.spv: different") && !text.contains("1.spv"), "{text}");
}

#[test]
fn the_example_is_built_from_its_source_and_draws_what_vulkan_draws() {
    let example = relume_testkit::fixtures().join("../examples/spheres");
    let folder = tempfile::tempdir().unwrap();
    for stage in ["vert", "frag"] {
        let source = fs::read_to_string(example.join(format!("spheres.{stage}"))).unwrap();
        let name = format!("spheres.{stage}.spv");
        fs::write(folder.path().join("fresh.spv"), relume_testkit::compile_glsl(stage, &source)).unwrap();
        fs::copy(example.join(&name), folder.path().join(&name)).unwrap();
        assert_eq!(relume(folder.path(), &format!("check {name} fresh.spv")).0, 0);
    }
    let job = fs::read_to_string(example.join("job.json")).unwrap();
    fs::write(folder.path().join("job.json"), job.replace("480", "48").replace("270", "28")).unwrap();
    let [ours, theirs] = ["interpreter", "vulkan"].map(|backend| {
        let (status, text) = relume(folder.path(), &format!("run job.json --on {backend} --out {backend}"));
        assert_eq!(status, 0, "{text}");
        let bytes = fs::read(folder.path().join(backend).join("color.bin")).unwrap();
        bytes.chunks(4).map(|word| f32::from_le_bytes(word.try_into().unwrap())).collect::<Vec<_>>()
    });
    // Devices may take coarse derivatives, which blur the tiles a little differently.
    let mean = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).sum::<f32>() / (48.0 * 28.0 * 4.0);
    assert!(ours.len() == theirs.len() && mean < 0.01, "{mean}");
}

#[test]
fn a_broken_env_of_the_second_shader_is_named() {
    let folder = folder_with(&[]);
    let case = relume_testkit::fixtures().join("cases/crc32/maxwell");
    for (source, copy) in [("compute.dksh", "a.dksh"), ("compute.dksh", "b.dksh"), ("compute.env.json", "given.json")] {
        fs::copy(case.join(source), folder.path().join(copy)).unwrap();
    }
    fs::write(folder.path().join("b.env.json"), "{broken").unwrap();
    let (status, text) = relume(folder.path(), "check a.dksh b.dksh --env given.json");
    assert!(status != 0 && text.contains("b.env.json"), "{text}");
}
