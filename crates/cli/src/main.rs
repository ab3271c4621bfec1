//! The `relume` command.

mod check;
mod claims;
mod compile;
mod completions;
mod direct3d;
mod disasm;
#[cfg(feature = "aarch64")]
mod exec;
mod files;
mod glsl;
mod json;
mod manual;
mod parallel;
mod run;
mod shader;

use std::process::ExitCode;

use clap::Parser;

/// A shader recompiler: SPIR-V, DXIL, DXBC, GCN and Maxwell in, optimized SPIR-V or readable GLSL out
#[derive(Parser)]
#[command(name = "relume", version)]
enum Command {
    Compile(Box<compile::Arguments>),
    Run(run::Arguments),
    Check(Box<check::Arguments>),
    Disasm(disasm::Arguments),
    #[cfg(feature = "aarch64")]
    Exec(exec::Arguments),
    Completions(completions::Arguments),
    Manual(manual::Arguments),
}

/// Ends the process as clap does for a wrong command line.
fn wrong_command_line(cause: impl std::fmt::Display) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{cause}\n")).exit()
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Compile(arguments) => compile::main(&arguments),
        Command::Run(arguments) => run::main(&arguments),
        Command::Check(arguments) => check::main(&arguments),
        Command::Disasm(arguments) => disasm::main(&arguments),
        #[cfg(feature = "aarch64")]
        Command::Exec(arguments) => exec::main(arguments),
        Command::Completions(arguments) => completions::main(&arguments),
        Command::Manual(arguments) => manual::main(&arguments),
    };
    outcome.unwrap_or_else(|error| {
        files::report(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
