//! `relume manual`, which serves packagers.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::files;

/// Writes the manual pages of relume and relume-opt into a folder
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder, such as share/man/man1
    folder: PathBuf,
}

pub fn main(Arguments { folder }: &Arguments) -> Result<ExitCode> {
    let name = || folder.display().to_string();
    std::fs::create_dir_all(folder).with_context(name)?;
    clap_mangen::generate_to(crate::Command::command(), folder).with_context(name)?;

    // relume-opt follows spirv-opt's syntax and not clap's, so its page is its help as it stands.
    let help = include_str!("bin/relume-opt/help.txt");
    let page = format!(".TH RELUME-OPT 1\n.SH NAME\nrelume-opt \\- optimize SPIR-V\n.SH DESCRIPTION\n.nf\n{help}.fi\n");
    files::write(&folder.join("relume-opt.1"), page.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
