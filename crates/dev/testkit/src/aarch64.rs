//! The cross compiler that builds guest programs, and the emulator that judges what they do.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Debian's names, and conda-forge's.
const COMPILERS: [&str; 2] = ["aarch64-linux-gnu-gcc", "aarch64-conda-linux-gnu-gcc"];
const EMULATORS: [&str; 2] = ["qemu-aarch64", "qemu-execve-aarch64"];

/// Builds `tests/aarch64/NAME.c` into a folder, with flags such as `-O2` and `-static`.
#[track_caller]
pub fn compile(name: &str, flags: &[&str], folder: &Path) -> PathBuf {
    compile_with(&COMPILERS, name, flags, folder)
}

#[track_caller]
pub(crate) fn compile_with(compilers: &[&str], name: &str, flags: &[&str], folder: &Path) -> PathBuf {
    let source = crate::fixtures().join("aarch64").join(name).with_extension("c");
    let program = folder.join(source.file_stem().unwrap());
    let run = |compiler| {
        let mut command = Command::new(compiler);
        command.args(flags).args(["-ffp-contract=off", "-fno-math-errno", "-pthread"]);
        command.arg(&source).arg("-o").arg(&program).arg("-lm").output().ok()
    };
    let outcome = compilers.iter().find_map(run);
    let outcome =
        outcome.unwrap_or_else(|| panic!("cannot run {}: run the tests with `cargo xtask test`", compilers[0]));
    assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stderr));
    program
}

/// The folder that holds the cross compiler's loader and libraries, for dynamic programs.
pub fn prefix() -> PathBuf {
    prefix_of(&COMPILERS, "ld-linux-aarch64.so.1")
}

pub(crate) fn prefix_of(compilers: &[&str], loader: &str) -> PathBuf {
    let ask = |compiler| Command::new(compiler).arg(format!("-print-file-name={loader}")).output().ok();
    let answer = compilers.iter().find_map(ask).expect("cannot run the cross compiler");
    let loader = PathBuf::from(String::from_utf8(answer.stdout).unwrap().trim());
    loader.parent().unwrap().canonicalize().unwrap().parent().unwrap().to_owned()
}

/// The command that runs a program on qemu's Cortex-A57.
pub fn qemu(program: &Path) -> Command {
    let emulator = EMULATORS.into_iter().find(|name| Command::new(name).arg("--version").output().is_ok());
    let mut command = Command::new(emulator.expect("cannot run qemu-aarch64: run the tests with `cargo xtask test`"));
    command.args(["-cpu", "cortex-a57"]).arg(program);
    command
}
