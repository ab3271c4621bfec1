//! Finds outside programs, and installs them from conda-forge or Debian.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::run;

/// `verb` is `create` for a new prefix, and `install` to add to one.
pub fn from_conda(prefix: &Path, verb: &str, packages: &[&str]) -> Result<()> {
    eprintln!("Installing {} into {}", packages.join(" "), prefix.display());
    let mut micromamba = Command::new("micromamba");
    micromamba.args([verb, "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    run(micromamba.arg(prefix).args(packages))
}

/// This works for root alone, as in a container. Anybody else is told what to install.
pub fn from_debian(packages: &[&str]) -> Result<()> {
    eprintln!("Installing {} with apt-get", packages.join(" "));
    let install = [&["install", "--yes", "--no-install-recommends"], packages].concat();
    for arguments in [&["update"], &install[..]] {
        run(Command::new("apt-get").arg("-qq").args(arguments).env("DEBIAN_FRONTEND", "noninteractive"))
            .with_context(|| format!("the tests need more programs: on Debian, install {}", packages.join(" ")))?;
    }
    Ok(())
}

pub fn find(program: &str) -> Option<PathBuf> {
    let file = Path::new(program).with_extension(env::consts::EXE_EXTENSION);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|path| path.is_file())
}

pub fn is_on_path(program: &str) -> bool {
    find(program).is_some()
}

/// A search path of the environment, with a folder before its own.
pub fn prepended(variable: &str, folder: PathBuf) -> Result<OsString> {
    let old = env::var_os(variable);
    Ok(env::join_paths(std::iter::once(folder).chain(old.iter().flat_map(env::split_paths)))?)
}
