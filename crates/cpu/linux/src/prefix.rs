//! The folder in which the guest's absolute paths are looked up first. It holds the guest's loader and libraries.

use std::ffi::{CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Prefix(Option<PathBuf>);

impl Prefix {
    pub fn new(folder: Option<&Path>) -> io::Result<Self> {
        // The guest may change its current folder.
        let folder = folder.filter(|folder| !folder.as_os_str().is_empty()).map(std::path::absolute);
        Ok(Self(folder.transpose()?))
    }

    pub fn folder(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    /// The path under the prefix if something is there, and else the path itself.
    pub fn resolve(&self, path: CString) -> CString {
        let Some(folder) = &self.0 else { return path };
        if !path.as_bytes().starts_with(b"/") {
            return path;
        }
        let joined = CString::new([folder.as_os_str().as_bytes(), path.as_bytes()].concat());
        joined.ok().filter(|joined| as_path(joined).symlink_metadata().is_ok()).unwrap_or(path)
    }
}

pub fn as_path(path: &CString) -> &Path {
    Path::new(OsStr::from_bytes(path.as_bytes()))
}
