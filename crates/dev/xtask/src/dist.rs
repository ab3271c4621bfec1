//! Packs a release: the commands, the C libraries with their headers, completions, manual pages and the docs.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{build_folder, run, workspace_root};

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/relume"),
    ("zsh", "share/zsh/site-functions/_relume"),
    ("fish", "share/fish/vendor_completions.d/relume.fish"),
];
const DOCUMENTS: [&str; 5] = ["README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE", "docs"];

pub fn pack(profile: &str) -> Result<()> {
    let name = format!("relume-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let folder = build_folder()?.join("dist");
    let prefix = folder.join(&name);
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    install_commands(profile, &prefix)?;
    let has_jit = (ARCH, OS) == ("x86_64", "linux");
    install_library("capi", &[format!("-DRELUME_JIT={has_jit}")], profile, &prefix)?;
    if OS == "linux" {
        install_library("dxil-spirv", &[], profile, &prefix)?;
    }
    install_documents(&prefix.join("share/doc/relume"))?;

    let archive = format!("{name}.tar.gz");
    run(Command::new("tar").args(["-czf", &archive, &name]).current_dir(&folder))?;
    println!("{}", folder.join(archive).display());
    Ok(())
}

fn install_commands(profile: &str, prefix: &Path) -> Result<()> {
    let mut cargo = Command::new("cargo");
    cargo.args(["install", "--locked", "--no-track", "--path", "crates/cli", "--profile", profile, "--root"]);
    run(cargo.arg(prefix).current_dir(workspace_root()))?;

    let relume = prefix.join(format!("bin/relume{EXE_SUFFIX}"));
    run(Command::new(&relume).arg("manual").arg(prefix.join("share/man/man1")))?;
    for (shell, path) in COMPLETIONS {
        let path = prefix.join(path);
        fs::create_dir_all(path.parent().expect("it lies in a folder"))?;
        run(Command::new(&relume).args(["completions", shell]).stdout(File::create(path)?))?;
    }
    Ok(())
}

fn install_library(crate_folder: &str, options: &[String], profile: &str, prefix: &Path) -> Result<()> {
    let source = workspace_root().join("crates").join(crate_folder);
    let build = build_folder()?.join("dist/build").join(crate_folder);
    let definitions = [
        format!("-DRELUME_CARGO_PROFILE={profile}"),
        format!("-DRELUME_CARGO_TARGET_DIR={}", build_folder()?.display()),
        "-DCMAKE_INSTALL_LIBDIR=lib".to_owned(),
    ];
    run(Command::new("cmake").arg("-S").arg(source).arg("-B").arg(&build).args(definitions).args(options))?;
    run(Command::new("cmake").arg("--build").arg(&build))?;
    run(Command::new("cmake").arg("--install").arg(&build).arg("--prefix").arg(prefix))
}

fn install_documents(folder: &Path) -> Result<()> {
    for entry in DOCUMENTS.iter().flat_map(|name| walkdir::WalkDir::new(workspace_root().join(name))) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let copy = folder.join(entry.path().strip_prefix(workspace_root())?);
            fs::create_dir_all(copy.parent().expect("it lies in a folder"))?;
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
