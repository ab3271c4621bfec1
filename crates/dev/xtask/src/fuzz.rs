//! Runs a fuzz target, with a corpus that is seeded from folders of shaders.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;

/// Larger seeds slow a fuzzer down by more than they teach it.
const MAX_SEED_BYTES: usize = 16 << 10;

pub fn run(target: &str, seeds: &[PathBuf], arguments: &[OsString]) -> Result<ExitCode> {
    let mut cargo = Command::new("cargo");
    cargo
        .current_dir(crate::workspace_root())
        .envs([("CARGO_PROFILE_RELEASE_LTO", "off"), ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")]);
    let features = if target == "aarch64" { "libfuzzer,aarch64" } else { "libfuzzer" };
    // The targets are safe Rust, so they need no sanitizer, and no nightly compiler.
    cargo.args(["fuzz", "run", "--fuzz-dir", "crates/dev/fuzz", "--features", features, "--sanitizer", "none"]);
    cargo.args(["--release", "--debug-assertions", "--codegen-units", "16", target]).arg(seed(target, seeds)?);
    cargo.args(["--", "-timeout=20", &format!("-max_len={MAX_SEED_BYTES}")]).args(arguments);
    Ok(if cargo.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Fills the target's corpus in the build folder, and gives its path.
fn seed(target: &str, folders: &[PathBuf]) -> Result<PathBuf> {
    let root = crate::workspace_root();
    let corpus = root.join("target/fuzz").join(target);
    fs::create_dir_all(&corpus)?;
    let own = ["tests", "crates/core/opt/tests"].map(|folder| root.join(folder));
    let entries = own.iter().chain(folders).flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name());
    for (number, entry) in entries.enumerate() {
        if let Some(seed) = seed_from(target, entry?.path()).filter(|seed| seed.len() <= MAX_SEED_BYTES) {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(corpus)
}

fn seed_from(target: &str, path: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(path).ok()?;
    let with_env = || Some([fs::read(path.with_extension("env.json")).ok()?, vec![0], bytes.clone()].concat());
    match (target, path.extension()?.to_str()?) {
        ("spirv", "spv") | ("dxil", "dxil") | ("dxbc", "dxbc") => Some(bytes),
        ("gcn", "bin") | ("maxwell", "dksh" | "cubin") => with_env(),
        ("env", "json") if path.to_str()?.ends_with("env.json") => Some(bytes),
        ("root_signature", "dxil" | "dxbc") if bytes.windows(4).any(|part| part == b"RTS0") => Some(bytes),
        ("ir_text", "ir") => Some([bytes, fs::read(path.parent()?.with_file_name("prelude.ir")).ok()?].concat()),
        _ => None,
    }
}
