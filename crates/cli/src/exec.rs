//! `relume exec`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

/// Runs a statically linked AArch64 Linux program, and exits with its status
#[derive(clap::Args)]
#[command(after_help = "\
The program runs with your rights, and can do all that you can: this is no sandbox.

Examples:
  relume exec ./hello
  relume exec --argv0 sha256sum ./busybox FILE")]
pub struct Arguments {
    /// The name that the program sees as its own [default: PROGRAM]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    argv0: Option<OsString>,
    /// The program, and its arguments
    #[arg(value_names = ["PROGRAM", "ARG"], required = true, num_args = 1.., trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn main(Arguments { argv0, command: mut arguments }: Arguments) -> Result<ExitCode> {
    use anyhow::Context;

    let program = std::path::PathBuf::from(&arguments[0]);
    if let Some(name) = argv0 {
        arguments[0] = name;
    }
    let environment = std::env::vars_os().map(|(name, value)| [name, value].join("=".as_ref())).collect();
    let relaunch = ["/proc/self/exe", "exec", "--argv0"].map(OsString::from).into();
    let launch = relume_linux::Launch { program: program.clone(), arguments, environment, relaunch };
    match relume_linux::exec(launch).with_context(|| program.display().to_string())? {}
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn main(_: Arguments) -> Result<ExitCode> {
    anyhow::bail!("relume exec runs only on x86-64 Linux")
}
