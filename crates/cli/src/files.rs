//! Reading inputs, and writing outputs whole or not at all.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// One byte more than the library takes, so that it can say so without the whole of a huge file being read.
const READ_LIMIT: u64 = (64 << 20) + 1;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    File::open(path).and_then(read_from).with_context(|| path.display().to_string())
}

pub fn read_from(source: impl Read) -> std::io::Result<Vec<u8>> {
    /// Most shaders fit, which saves asking for the size.
    const USUAL_SIZE: usize = 32 << 10;
    let mut bytes = Vec::with_capacity(USUAL_SIZE);
    source.take(READ_LIMIT).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read(path)?).with_context(|| format!("{}: the file is not UTF-8", path.display()))
}

/// Writes a file, or standard output for `-`. A failure leaves no part of a new file, and an old one as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let outcome = if path == Path::new("-") { write_to_stdout(bytes) } else { write_file(path, bytes) };
    outcome.with_context(|| format!("{}: cannot write", path.display()))
}

fn write_to_stdout(bytes: &[u8]) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // Whoever reads has seen enough, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let created = match (File::create_new(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| File::create_new(path))
        }
        (created, _) => created,
    };
    match created {
        Ok(mut file) => file.write_all(bytes).inspect_err(|_| _ = fs::remove_file(path)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => replace(path, bytes),
        Err(error) => Err(error),
    }
}

/// Renames a complete copy over the file that the path leads to. A device or a pipe is just written.
fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path)?;
    let mut copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    copy.write_all(bytes)?;
    copy.as_file().set_permissions(metadata.permissions())?;
    copy.persist(&path).map(drop).map_err(|failure| failure.error)
}
