//! `relume exec`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

/// Runs an Arm Linux program of 64 or 32 bits, and exits with its status
#[derive(clap::Args)]
#[command(after_help = "\
The program runs with your rights, and can do all that you can: this is no sandbox.

Examples:
  relume exec ./hello
  relume exec --prefix /usr/aarch64-linux-gnu ./dynamic
  relume exec --argv0 sha256sum ./busybox FILE")]
pub struct Arguments {
    /// The name that the program sees as its own [default: PROGRAM]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    argv0: Option<OsString>,
    /// The folder in which the loader and other absolute paths are looked up first [default: $QEMU_LD_PREFIX]
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<OsString>,
    /// Keep compiled code in this folder, up to 512 MiB, so that later runs start faster
    #[arg(long, value_name = "FOLDER")]
    cache: Option<std::path::PathBuf>,
    /// Run exclusive pairs on shared memory as if no other process wrote there. A lock-free stack may then lose nodes
    #[arg(long)]
    ignore_other_processes: bool,
    /// How a guest hands its limits on memory to the next, since they must not bind the JIT
    #[arg(long, hide = true)]
    limit: Vec<String>,
    /// The program, and its arguments
    #[arg(value_names = ["PROGRAM", "ARG"], required = true, num_args = 1.., trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn main(given: Arguments) -> Result<ExitCode> {
    use anyhow::Context;

    let Arguments { argv0, prefix, cache, ignore_other_processes, limit, command: mut arguments } = given;
    let program = std::path::PathBuf::from(&arguments[0]);
    if let Some(name) = argv0 {
        arguments[0] = name;
    }
    let environment = std::env::vars_os().map(|(name, value)| [name, value].join("=".as_ref())).collect();
    let relaunch = ["/proc/self/exe", "exec"].map(OsString::from).into();
    let prefix = prefix.or_else(|| std::env::var_os("QEMU_LD_PREFIX")).map(Into::into);
    let limits = limit.iter().map(|text| text.parse()).collect::<Result<_, _>>().map_err(anyhow::Error::msg)?;
    let launch = relume_linux::Launch {
        program: program.clone(),
        arguments,
        environment,
        prefix,
        cache,
        ignores_other_processes: ignore_other_processes,
        limits,
        relaunch,
    };
    match relume_linux::exec(launch).with_context(|| program.display().to_string())? {}
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn main(_: Arguments) -> Result<ExitCode> {
    anyhow::bail!("relume exec runs only on x86-64 Linux")
}
