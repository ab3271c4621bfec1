//! Keeps an output from landing on an input or on another output, however their paths are spelled.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;

use crate::files::{Ground, STANDARD_STREAM};

/// The files that a command reads or writes. The keys are plain strings, which hash much faster than paths.
#[derive(Default)]
pub struct Claims {
    roles: FxHashMap<OsString, Role>,
    /// Folders as they were named and as they really are, so that each is looked up once.
    folders: FxHashMap<OsString, PathBuf>,
}

enum Role {
    Input(PathBuf),
    /// What it is, in words.
    Output(String),
}

impl Claims {
    pub fn read(&mut self, path: &Path) {
        self.read_listed(path, path.is_symlink());
    }

    /// Like [`read`](Self::read), where a listing has told whether the file is a link.
    pub fn read_listed(&mut self, path: &Path, is_link: bool) {
        let file = self.resolve(path, is_link);
        self.roles.entry(file).or_insert_with(|| Role::Input(path.to_owned()));
    }

    /// Fails if the file has another role already.
    pub fn write(&mut self, path: &Path, ground: Ground, role: impl FnOnce() -> String) -> Result<()> {
        let kind = match ground {
            Ground::Vacant => None,
            Ground::Unknown => path.symlink_metadata().map(|metadata| metadata.file_type()).ok(),
        };
        // Streams and devices such as /dev/null hold nothing that could be lost.
        let is_device = kind.is_some_and(|kind| !kind.is_file())
            && path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
        if is_device || path == Path::new(STANDARD_STREAM) {
            return Ok(());
        }
        let file = self.resolve(path, kind.is_some_and(|kind| kind.is_symlink()));
        match self.roles.get(&file) {
            Some(Role::Input(input)) => bail!("{} would overwrite the input {}", role(), input.display()),
            Some(Role::Output(earlier)) => bail!("{} would overwrite {earlier}", role()),
            None => self.roles.insert(file, Role::Output(role())),
        };
        Ok(())
    }

    pub fn are_same(&mut self, one: &Path, other: &Path) -> bool {
        self.resolve(one, one.is_symlink()) == self.resolve(other, other.is_symlink())
    }

    /// The path without links, `.` and `..`, whether or not the file exists yet.
    fn resolve(&mut self, path: &Path, is_link: bool) -> OsString {
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), is_link) else {
            return real_path(path).into();
        };
        let folder = self.real_folder(folder);
        // One allocation, where `join` would need two.
        let mut file = PathBuf::with_capacity(folder.as_os_str().len() + name.len() + 1);
        file.push(folder);
        file.push(name);
        file.into()
    }

    fn real_folder(&mut self, folder: &Path) -> &Path {
        if !self.folders.contains_key(folder.as_os_str()) {
            // A folder that is still to be made lies in the real place of the one above.
            let real = folder.canonicalize().unwrap_or_else(|_| self.resolve(folder, false).into());
            self.folders.insert(folder.into(), real);
        }
        &self.folders[folder.as_os_str()]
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
