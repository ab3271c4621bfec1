//! `relume check`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn main(_arguments: &Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`relume check` is not supported yet")
}
