//! Chores of the workspace, run as `cargo xtask CHORE`.

mod grammar;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
enum Chore {
    /// Regenerate the operation tables from the Khronos grammar (SPIRV-Headers 1.4.341)
    Grammar {
        /// The folder that holds spirv.core.grammar.json
        headers: PathBuf,
    },
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask lies in crates/")
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Grammar { headers } => grammar::generate(&headers),
    }
}
