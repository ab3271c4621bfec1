//! Keeps an output from landing on an input or on another output, however their paths are spelled.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::files::STANDARD_STREAM;

/// The files that a command reads or writes, each with its role in words.
#[derive(Default)]
pub struct Claims {
    roles: HashMap<PathBuf, String>,
    /// Folders as they were named and as they really are, so that each is looked up once.
    folders: HashMap<PathBuf, PathBuf>,
}

impl Claims {
    pub fn read(&mut self, path: &Path) {
        let file = self.resolve(path);
        self.roles.entry(file).or_insert_with(|| format!("the input {}", path.display()));
    }

    /// Fails if the file has another role already.
    pub fn write(&mut self, path: &Path, role: impl FnOnce() -> String) -> Result<()> {
        // Streams and devices such as /dev/null hold nothing that could be lost.
        let is_device = path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
        if is_device || path == Path::new(STANDARD_STREAM) {
            return Ok(());
        }
        let file = self.resolve(path);
        if let Some(earlier) = self.roles.get(&file) {
            bail!("{} would overwrite {earlier}", role());
        }
        self.roles.insert(file, role());
        Ok(())
    }

    pub fn are_same(&mut self, one: &Path, other: &Path) -> bool {
        self.resolve(one) == self.resolve(other)
    }

    /// The path without links, `.` and `..`, whether or not the file exists yet.
    fn resolve(&mut self, path: &Path) -> PathBuf {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return real_path(path) };
        if path.is_symlink() {
            return real_path(path);
        }
        self.folders.entry(folder.to_owned()).or_insert_with(|| real_path(folder)).join(name)
    }
}

/// Resolves what exists of a path, and appends the rest.
fn real_path(path: &Path) -> PathBuf {
    let mut real = std::env::current_dir().unwrap_or_default();
    for component in path.components() {
        if component == std::path::Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
        }
        if let Ok(resolved) = real.canonicalize() {
            real = resolved;
        }
    }
    real
}
