//! The files of a cache. Any number of processes share them without a lock: a file appears whole, by being renamed,
//! never changes, and stays readable for those who have it open when it is removed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// No file with another extension is ever touched.
const WHOLE: &str = "relume-code";
const UNFINISHED: &str = "relume-part";
/// The most files that a machine opens.
const MAX_OPENED: usize = 64;

pub struct Folder {
    path: PathBuf,
    /// How the names of this machine's files start.
    prefix: String,
    limit: u64,
}

struct Listed {
    path: PathBuf,
    bytes: u64,
    last_use: SystemTime,
}

impl Folder {
    pub fn create(path: &Path, identity: u64, limit: u64) -> io::Result<Self> {
        // Whoever can write there can have code run.
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        Ok(Self { path: path.canonicalize()?, prefix: format!("{identity:016x}-"), limit })
    }

    /// The cache's files, of any build and host, with the one that was used last first.
    fn list(&self) -> io::Result<Vec<Listed>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let path = entry?.path();
            let is_ours = path.extension().is_some_and(|extension| extension == WHOLE || extension == UNFINISHED);
            // Another process may just have removed it.
            if is_ours
                && let Ok(status) = path.metadata()
                && status.is_file()
            {
                files.push(Listed { path, bytes: status.len(), last_use: status.modified()? });
            }
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.last_use));
        Ok(files)
    }

    /// The whole files that this machine can use.
    pub fn own_files(&self) -> io::Result<Vec<PathBuf>> {
        let is_own = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(&self.prefix) && name.ends_with(WHOLE)
        };
        Ok(self.list()?.into_iter().map(|file| file.path).filter(is_own).take(MAX_OPENED).collect())
    }

    pub fn add(&self, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<PathBuf> {
        let suffix = format!(".{UNFINISHED}");
        let mut file = tempfile::Builder::new().prefix(&self.prefix).suffix(&suffix).tempfile_in(&self.path)?;
        write(file.as_file_mut())?;
        let path = file.path().with_extension(WHOLE);
        file.persist(&path)?;
        Ok(path)
    }

    /// Removes what has not been used for longest, until the rest is within the limit.
    pub fn evict(&self) -> io::Result<()> {
        let mut kept = 0;
        for file in self.list()? {
            if kept + file.bytes > self.limit {
                remove(&file.path);
            } else {
                kept += file.bytes;
            }
        }
        Ok(())
    }
}

/// Marks a file as used, if it is still there and may be changed.
pub fn touch(path: &Path) {
    _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Removes a file, unless another process has.
pub fn remove(path: &Path) {
    _ = fs::remove_file(path);
}
