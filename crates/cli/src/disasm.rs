//! `relume disasm`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::{files, shader};

/// List the instructions of a shader as they are
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  relume disasm shader.dxil\n  relume disasm --from gcn shader.bin")]
pub struct Arguments {
    /// A shader
    input: PathBuf,
    /// The format of the input. Only raw console code needs this
    #[arg(long, value_name = "FORMAT")]
    from: Option<shader::From>,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    let bytes = files::read(&arguments.input)?;
    let input = shader::input(&bytes, arguments.from);
    let listing = relume::disassemble(input).with_context(|| arguments.input.display().to_string())?;
    files::write(Path::new("-"), listing.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
