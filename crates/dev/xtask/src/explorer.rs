//! Builds the shader explorer: relume as WebAssembly, and the page around it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::{self, prepended};
use crate::{build_folder, judges, run, workspace_root};

const TARGET: &str = "wasm32-unknown-unknown";
const TOOLCHAIN: [&str; 2] = ["rust=1.96", "rust-std-wasm32-unknown-unknown=1.96"];

fn page_folder() -> PathBuf {
    workspace_root().join("crates/explorer/page")
}

fn npm(arguments: &[&str]) -> Command {
    let mut command = Command::new("npm");
    command.args(arguments).current_dir(page_folder());
    command
}

pub fn serve() -> Result<()> {
    build()?;
    run(&mut npm(&["run", "--silent", "serve"]))
}

pub fn test() -> Result<()> {
    build()?;
    run(&mut npm(&["run", "--silent", "lint"]))?;
    if !install::is_on_path("chromium") {
        install::from_debian(&["chromium"])?;
    }
    let chromium = install::find("chromium").context("the tests need chromium on the path")?;
    run(npm(&["test", "--silent"]).envs(judges::provide()?).env("RELUME_CHROMIUM", chromium))
}

fn build() -> Result<()> {
    let output = build_folder()?.join("explorer");
    let mut cargo = cargo_for_web()?;
    cargo.args(["build", "--package", "relume-explorer", "--profile", "web", "--target", TARGET, "--target-dir"]);
    run(cargo.arg(&output).current_dir(workspace_root()))?;

    let generated = page_folder().join("generated");
    fs::create_dir_all(&generated)?;
    fs::copy(output.join(TARGET).join("web/relume_explorer.wasm"), generated.join("relume.wasm"))?;
    run(&mut npm(&["ci", "--silent", "--no-audit"])).context("the page needs Node.js 20.19 or later")?;
    run(&mut npm(&["run", "--silent", "build"]))
}

/// The usual cargo if it has the target, or else conda-forge's.
fn cargo_for_web() -> Result<Command> {
    let libraries = Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
    if PathBuf::from(String::from_utf8(libraries)?.trim()).is_dir() {
        return Ok(Command::new("cargo"));
    }
    let prefix = build_folder()?.join("web-toolchain");
    if !prefix.join("lib/rustlib").join(TARGET).is_dir() {
        install::from_conda(&prefix, "create", &TOOLCHAIN)
            .with_context(|| format!("without micromamba, run `rustup target add {TARGET}`"))?;
    }
    let mut cargo = Command::new(prefix.join("bin/cargo"));
    cargo.env("PATH", prepended("PATH", prefix.join("bin"))?);
    Ok(cargo)
}
