//! `relume completions`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::files;

/// Prints the script that lets a shell complete relume's commands and flags
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(relume completions bash)
  relume completions zsh > ~/.zfunc/_relume
  relume completions fish > ~/.config/fish/completions/relume.fish")]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Command::command(), "relume", &mut script);
    files::write(Path::new("-"), &script).map(|()| ExitCode::SUCCESS)
}
