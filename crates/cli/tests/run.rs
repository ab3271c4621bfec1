//! `relume run` as a user calls it.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// A folder with a shader that doubles four numbers, and its data.
fn project() -> tempfile::TempDir {
    let source = "#version 460
        layout(local_size_x = 4) in; layout(binding = 16) buffer Numbers { uint numbers[]; };
        layout(binding = 2) uniform sampler2D idle;
        void main() { numbers[gl_LocalInvocationIndex] *= 2; }";
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("double.spv"), relume_testkit::compile_glsl("comp", source)).unwrap();
    fs::write(folder.path().join("numbers.bin"), [1u32, 2, 3, 4].map(u32::to_le_bytes).as_flattened()).unwrap();
    let huge = "#version 460\nlayout(local_size_x = 1024, local_size_y = 1024) in; void main() {}";
    fs::write(folder.path().join("huge.spv"), relume_testkit::compile_glsl("comp", huge)).unwrap();
    folder
}

fn doubling_job() -> Value {
    json!({
        "format": "spirv",
        "stages": {"compute": {"file": "double.spv"}},
        "dispatch": [1, "1", "0x1"],
        "buffers": [{"name": "numbers", "file": "numbers.bin", "binding": "0x10"}],
    })
}

fn relume_run(folder: &Path, job: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_relume"));
    command.current_dir(folder).arg("run").arg(job).args(["--out", "out"]);
    command
}

fn write_job(folder: &Path, job: &Value) -> &'static Path {
    fs::write(folder.join("job.json"), format!("\u{feff}{job:#}")).unwrap();
    Path::new("job.json")
}

#[test]
fn a_dispatch_writes_its_buffers() {
    let folder = project();
    let outcome =
        relume_run(folder.path(), write_job(folder.path(), &doubling_job())).args(["--on", "vulkan"]).output();
    assert_eq!(String::from_utf8_lossy(&outcome.unwrap().stderr), "");
    let doubled = [2u32, 4, 6, 8].map(u32::to_le_bytes);
    assert_eq!(fs::read(folder.path().join("out/numbers.bin")).unwrap(), doubled.as_flattened());
}

#[test]
fn a_draw_writes_its_image_as_floats_and_as_a_png() {
    let folder = tempfile::tempdir().unwrap();
    let job = relume_testkit::fixtures().join("cases/draw-varyings/spirv/job.json");
    assert!(relume_run(folder.path(), &job).args(["--on", "vulkan"]).status().unwrap().success());
    let file = |name| fs::read(folder.path().join(name)).unwrap();
    let mut pixels = vec![0; 32 * 32 * 3];
    png::Decoder::new(std::io::Cursor::new(file("out/color.png")))
        .read_info()
        .unwrap()
        .next_frame(&mut pixels)
        .unwrap();
    let floats: Vec<_> = file("out/color.bin").as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    assert!(floats.len() == 32 * 32 * 4 && pixels.iter().any(|&channel| channel != 0));
    for (texel, pixel) in floats.chunks(4).zip(pixels.chunks(3)) {
        assert!(
            texel
                .iter()
                .zip(pixel)
                .all(|(exact, &shown)| (exact.clamp(0.0, 1.0) * 255.0 - f32::from(shown)).abs() <= 0.5)
        );
    }
}

#[test]
fn a_faulty_job_gets_one_line_and_no_output() {
    let buffer = |key: &str, value: Value| {
        let mut buffers = doubling_job()["buffers"].clone();
        buffers[0][key] = value;
        ("buffers", buffers)
    };
    let texture = json!([{"name": "t", "file": "numbers.bin", "width": 3, "height": 1, "binding": 2}]);
    let faults = [
        (buffer("bindng", json!(1)), "line 5: buffers[0].bindng: unknown field"),
        (buffer("binding", json!(true)), "line 4: buffers[0].binding: invalid type"),
        (buffer("name", json!("../escaped")), "cannot contain '/'"),
        (buffer("name", json!("C:escaped")), "cannot contain ':'"),
        (buffer("register", json!("u0")), "buffers[0]: the key `register` has no meaning in a spirv job"),
        (buffer("file", json!("absent.bin")), "buffers[0]: absent.bin"),
        (
            buffer("binding", json!(3)),
            "set 0, binding 16: the shader has a StorageBuffer here, and the job has nothing",
        ),
        (("dispatch", json!([1, 1, 65536])), "dispatch[2]: 65536 is not between 0 and 65535"),
        (("dispatch", Value::Null), "either the key `dispatch` or the key `draw`"),
        (("stages", json!({"compute": {"file": "numbers.bin"}})), "numbers.bin: offset 0x0"),
        (("stages", json!({"compute": {"file": "huge.spv"}})), "its workgroup is [1024, 1024, 1]"),
        (("textures", texture), "take 12 bytes, but the file has 16"),
    ];
    let folder = project();
    for ((key, value), cause) in faults {
        let mut job = doubling_job();
        job[key] = value;
        let outcome = relume_run(folder.path(), write_job(folder.path(), &job)).output().unwrap();
        let complaint = String::from_utf8(outcome.stderr).unwrap();
        assert!(complaint.starts_with("job.json: ") && complaint.contains(cause), "{complaint}");
        assert_eq!((outcome.status.code(), complaint.lines().count()), (Some(1), 1));
        assert!(!folder.path().join("out").exists());
    }
}

#[test]
fn without_a_driver_the_interpreter_runs_unless_vulkan_was_asked_for() {
    let folder = project();
    let run = |flags: &[&str]| {
        let mut command = relume_run(folder.path(), write_job(folder.path(), &doubling_job()));
        let no_driver = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, folder.path().join("absent.json")));
        let outcome = command.args(flags).envs(no_driver).output().unwrap();
        (outcome.status.code(), String::from_utf8(outcome.stderr).unwrap())
    };
    let (status, complaint) = run(&["--on", "vulkan"]);
    assert!(status == Some(1) && complaint.contains("no usable driver"), "{complaint}");
    let (status, note) = run(&[]);
    assert!(status == Some(0) && note.contains("running in the interpreter"), "{note}");
    assert_eq!(fs::read(folder.path().join("out/numbers.bin")).unwrap()[12], 8);
}

#[test]
fn results_never_overwrite_the_data_of_their_job() {
    let folder = project();
    let job = write_job(folder.path(), &doubling_job());
    let mut command = Command::new(env!("CARGO_BIN_EXE_relume"));
    let output = command.current_dir(folder.path()).arg("run").arg(job).args(["--out", "."]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(fs::read(folder.path().join("numbers.bin")).unwrap()[0], 1);
}

#[test]
fn more_shared_memory_than_the_device_has_is_refused() {
    let folder = project();
    let source = "#version 460\nlayout(binding = 16) buffer Numbers { uint numbers[]; }; shared uint all[1 << 20];
        void main() { all[numbers[0]] = 1u; barrier(); numbers[1] = all[numbers[2]]; }";
    fs::write(folder.path().join("double.spv"), relume_testkit::compile_glsl("comp", source)).unwrap();
    let output = relume_run(folder.path(), write_job(folder.path(), &doubling_job())).args(["--on", "vulkan"]).output();
    assert!(String::from_utf8_lossy(&output.unwrap().stderr).contains("4194304 bytes of shared memory"));
}
