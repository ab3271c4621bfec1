//! Reading inputs, and writing outputs whole or not at all. Both commands use this.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// The path that stands for a standard stream.
pub const STANDARD_STREAM: &str = "-";
/// Ends the name of a file that is still being written. Only a process that was killed leaves one behind.
pub const PARTIAL_SUFFIX: &str = ".relume-partial";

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

/// Tells the user something on standard error. If that is closed or full, the exit status still tells the outcome.
pub fn report(line: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}

/// Writes a file, or standard output for `-`.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_all(&[(path, bytes)], Ground::Unknown)
}

/// What is known of the folders that are written to. Asking for each file takes as long as compiling a small shader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    /// They held nothing when the command started.
    Vacant,
    Unknown,
}

/// Writes files that belong together. Each is first written whole beside its place, and only then are all moved there,
/// so that neither a failure nor a killed process leaves a part of one, or a new one beside an old one.
pub fn write_all(files: &[(&Path, &[u8])], ground: Ground) -> Result<()> {
    let cannot_write = |path: &Path| format!("{}: cannot write", path.display());
    let mut copies = Vec::new();
    let mut streams = Vec::new();
    for &(path, bytes) in files {
        match write_beside(path, bytes, ground).with_context(|| cannot_write(path))? {
            Some(copy) => copies.push(copy),
            None => streams.push((path, bytes)),
        }
    }
    for (path, bytes) in streams {
        let outcome = if path == Path::new(STANDARD_STREAM) { write_to_stdout(bytes) } else { fs::write(path, bytes) };
        outcome.with_context(|| cannot_write(path))?;
    }
    for (copy, path) in copies {
        copy.persist(&path).map_err(|failure| failure.error).with_context(|| cannot_write(&path))?;
    }
    Ok(())
}

fn write_to_stdout(bytes: &[u8]) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // Whoever reads has seen enough, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Gives a complete copy, and the file that it is to replace. A stream, a pipe or a device can only be written as it is.
fn write_beside(path: &Path, bytes: &[u8], ground: Ground) -> std::io::Result<Option<(TempPath, PathBuf)>> {
    if path == Path::new(STANDARD_STREAM) {
        return Ok(None);
    }
    let existing = if ground == Ground::Vacant { Err(ErrorKind::NotFound.into()) } else { fs::metadata(path) };
    let (path, permissions) = match existing {
        Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        Ok(old) if !old.is_file() => return Ok(None),
        // A link stays a link.
        Ok(old) => (fs::canonicalize(path)?, Some(old.permissions())),
        Err(error) if error.kind() == ErrorKind::NotFound => (path.to_owned(), None),
        Err(error) => return Err(error),
    };
    let folder = path.parent().unwrap_or(&path);
    let create = || tempfile::Builder::new().suffix(PARTIAL_SUFFIX).make_in(folder, |path| File::create_new(path));
    let mut copy = match create() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            create()?
        }
        created => created?,
    };
    copy.as_file_mut().write_all(bytes)?;
    if let Some(permissions) = permissions {
        copy.as_file().set_permissions(permissions)?;
    }
    Ok(Some((copy.into_temp_path(), path)))
}
