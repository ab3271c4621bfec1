//! Chores of the workspace, run as `cargo xtask CHORE`.

mod dist;
mod explorer;
mod fuzz;
mod grammar;
mod install;
mod judges;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use clap::Parser;

#[derive(Parser)]
enum Chore {
    /// Install the judges that are missing into the build folder, and run the tests
    Test {
        /// Arguments for `cargo test` [default: --workspace]
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Time a folder of shaders beside spirv-opt, and list size and time for each file
    Bench {
        /// Arguments for the benchmark: see `cargo xtask bench -- --help`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Pack the commands, the C libraries, completions and manual pages into an archive
    Dist {
        /// The cargo profile to build with
        #[arg(long, default_value = "release")]
        profile: String,
    },
    /// Build the shader explorer, and serve it on this machine
    Explorer {
        /// Lint it and test it in Chromium, instead of serving it
        #[arg(long)]
        test: bool,
    },
    /// Run a target of crates/dev/fuzz under cargo-fuzz
    Fuzz {
        /// The target
        target: String,
        /// Folders of shaders to start from, besides those of the tests
        seeds: Vec<PathBuf>,
        /// Arguments for libFuzzer, such as -max_total_time=600
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Regenerate the operation tables from the Khronos grammar in SPIRV-Headers
    Grammar {
        /// The folder that holds spirv.core.grammar.json
        headers: PathBuf,
    },
}

/// Where cargo builds, and where tools are installed.
fn build_folder() -> anyhow::Result<PathBuf> {
    let folder = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| workspace_root().join("target"), PathBuf::from);
    Ok(std::path::absolute(folder)?)
}

/// Runs a command that has to succeed.
fn run(command: &mut Command) -> anyhow::Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    anyhow::ensure!(status.success(), "{program} failed");
    Ok(())
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).expect("xtask lies in crates/dev")
}

/// Runs cargo with the judges in its environment.
fn cargo(fixed: &[&str], arguments: &[OsString]) -> anyhow::Result<ExitCode> {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(fixed).args(arguments).envs(judges::provide()?);
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn main() -> anyhow::Result<ExitCode> {
    match Chore::parse() {
        Chore::Test { arguments } if arguments.is_empty() => cargo(&["test", "--workspace"], &[]),
        Chore::Test { arguments } => cargo(&["test"], &arguments),
        Chore::Bench { arguments } => {
            cargo(&["run", "--release", "--quiet", "--package", "relume-bench", "--"], &arguments)
        }
        Chore::Dist { profile } => dist::pack(&profile).map(|()| ExitCode::SUCCESS),
        Chore::Explorer { test: false } => explorer::serve().map(|()| ExitCode::SUCCESS),
        Chore::Explorer { test: true } => explorer::test().map(|()| ExitCode::SUCCESS),
        Chore::Fuzz { target, seeds, arguments } => fuzz::run(&target, &seeds, &arguments),
        Chore::Grammar { headers } => grammar::generate(&headers).map(|()| ExitCode::SUCCESS),
    }
}
