//! `relume disasm`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::{files, shader};

/// List the instructions of a shader or of Arm code as they are
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  relume disasm shader.dxil\n  relume disasm --from gcn shader.bin\n  relume disasm libarm.so"
)]
pub struct Arguments {
    /// A shader, or an ELF file for Arm
    input: PathBuf,
    /// The format of the input. Only raw console code needs this
    #[arg(long, value_name = "FORMAT")]
    from: Option<shader::From>,
    /// The input is raw Arm code in this encoding
    #[cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]
    #[arg(long, value_name = "ENCODING", conflicts_with = "from")]
    arm: Option<arm::Encoding>,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    let bytes = files::read(&arguments.input)?;
    let listing = list(arguments, &bytes).with_context(|| arguments.input.display().to_string())?;
    files::write(Path::new("-"), listing.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn list(arguments: &Arguments, bytes: &[u8]) -> Result<String> {
    #[cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]
    if let Some(encoding) = arguments.arm {
        return Ok(relume_linux::disassemble(encoding.into(), 0, bytes));
    } else if arguments.from.is_none() && relume_linux::is_arm_file(bytes) {
        return Ok(relume_linux::listing(bytes)?);
    }
    Ok(relume::disassemble(shader::input(bytes, arguments.from))?)
}

#[cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]
mod arm {
    #[derive(Clone, Copy, clap::ValueEnum)]
    pub enum Encoding {
        A64,
        A32,
        T32,
    }

    impl From<Encoding> for relume_linux::Encoding {
        fn from(encoding: Encoding) -> Self {
            match encoding {
                Encoding::A64 => Self::A64,
                Encoding::A32 => Self::A32,
                Encoding::T32 => Self::T32,
            }
        }
    }
}
