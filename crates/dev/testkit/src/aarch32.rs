//! The cross compiler and the emulator for 32-bit guest programs.

use std::path::{Path, PathBuf};
use std::process::Command;

const COMPILERS: [&str; 1] = ["arm-linux-gnueabihf-gcc"];

/// Builds `tests/aarch64/NAME.c` into a folder. The code is Thumb unless the flags have `-marm`.
#[track_caller]
pub fn compile(name: &str, flags: &[&str], folder: &Path) -> PathBuf {
    crate::aarch64::compile_with(&COMPILERS, name, flags, folder)
}

/// The folder that holds the cross compiler's loader and libraries, for dynamic programs.
pub fn prefix() -> PathBuf {
    crate::aarch64::prefix_of(&COMPILERS, "ld-linux-armhf.so.3")
}

/// The command that runs a program on the only processor of qemu's that has ARMv8's AArch32. It has later extensions too.
pub fn qemu(program: &Path) -> Command {
    let mut command = Command::new("qemu-arm");
    command.args(["-cpu", "max"]).arg(program);
    command
}
