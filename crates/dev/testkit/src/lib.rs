//! The outside programs that judge the tests. `cargo xtask test` puts them on the path.
//!
//! A missing program fails the test that needs it.

pub mod aarch32;
pub mod aarch64;
pub mod dxbc;
pub mod dxil;
pub mod maxwell;

use std::fmt::Display;
use std::io::Write;
use std::process::Command;

/// Runs a program on a file that holds `input`. Gives what it wrote to the file named by `-o`, or its complaint.
fn run(program: &str, arguments: &[&str], input: &[u8], has_output: bool) -> Result<Vec<u8>, String> {
    let mut given = tempfile::NamedTempFile::new().unwrap();
    let written = tempfile::NamedTempFile::new().unwrap();
    given.write_all(input).unwrap();
    let mut command = Command::new(program);
    command.args(arguments);
    if has_output {
        command.arg("-o").arg(written.path());
    }
    let outcome = command.arg(given.path()).output();
    let outcome =
        outcome.unwrap_or_else(|error| panic!("cannot run {program} ({error}): run the tests with `cargo xtask test`"));
    if !outcome.status.success() {
        return Err(String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat()).into_owned());
    }
    Ok(std::fs::read(written.path()).unwrap())
}

/// What spirv-val says about a module, for Vulkan 1.3.
pub fn validate(words: &[u32]) -> Result<(), String> {
    validate_for("vulkan1.3", words)
}

/// What spirv-val says about a module, for an environment such as `vulkan1.1`.
pub fn validate_for(environment: &str, words: &[u32]) -> Result<(), String> {
    let arguments = ["--target-env", environment, "--scalar-block-layout", "--allow-offset-texture-operand"];
    run("spirv-val", &arguments, bytemuck::cast_slice(words), false).map(drop)
}

/// Fails the test unless spirv-val accepts the module.
#[track_caller]
pub fn assert_valid(words: &[u32]) {
    if let Err(complaint) = validate(words) {
        panic!("spirv-val refuses the module: {complaint}");
    }
}

/// Runs glslang on a source with these arguments, such as `["-V", "-S", "comp"]`.
pub fn glslang(arguments: &[&str], source: &str) -> Result<Vec<u8>, String> {
    run("glslang", arguments, source.as_bytes(), true)
}

/// Compiles Vulkan 1.3 GLSL for a stage such as `comp` or `frag`.
#[track_caller]
pub fn compile_glsl(stage: &str, source: &str) -> Vec<u8> {
    glslang(&["--target-env", "vulkan1.3", "-S", stage], source)
        .unwrap_or_else(|complaint| panic!("{complaint}\n{source}"))
}

/// Assembles SPIR-V for an environment such as `vulkan1.3`.
#[track_caller]
pub fn assemble(environment: &str, text: &str) -> Vec<u8> {
    run("spirv-as", &["--target-env", environment], text.as_bytes(), true)
        .unwrap_or_else(|complaint| panic!("{complaint}"))
}

/// The listing that spirv-dis gives for a module.
#[track_caller]
pub fn disassemble(module: &[u8]) -> String {
    let listing = run("spirv-dis", &[], module, true).unwrap_or_else(|complaint| panic!("{complaint}"));
    String::from_utf8_lossy(&listing).into_owned()
}

/// What spirv-opt makes of a module with these flags.
#[track_caller]
pub fn spirv_opt(flags: &[&str], module: &[u8]) -> Vec<u8> {
    run("spirv-opt", flags, module, true).unwrap_or_else(|complaint| panic!("{complaint}"))
}

/// The folder `tests/` in the root of the workspace, which holds the inputs that several crates share.
pub fn fixtures() -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests")
}

/// Runs `work` on a thread with the small stack of a game's worker.
pub fn on_worker_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    const STACK_BYTES: usize = 256 << 10;
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| worker.spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// Fails the test unless, on a worker's stack, `attempt` succeeds at the limit and names `cause` just beyond it.
#[track_caller]
pub fn assert_limit<T, E: Display>(limit: usize, cause: &str, attempt: impl Fn(usize) -> Result<T, E> + Sync) {
    let complaint = |size| on_worker_stack(|| attempt(size).err().map(|error| format!("{error:#}")));
    assert_eq!(complaint(limit), None, "at {limit}");
    let beyond = complaint(limit + 1);
    assert!(beyond.as_ref().is_some_and(|text| text.contains(cause)), "beyond {limit}: {beyond:?}");
}
