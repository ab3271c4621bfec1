//! A digest of a crate's source, for its build script. **Internal:** it has no stable API; use the `relume` crate.
//!
//! A cache key must change whenever the compiler does. A version number misses every update from git, and a commit
//! is unknown to a vendored copy. So each crate that shapes the output digests its own files.
#![forbid(unsafe_code)]

use std::hash::Hasher;
use std::path::Path;

/// Gives the crate that is being built the variable `RELUME_FINGERPRINT`: a digest of these files and folders of it.
pub fn export(paths: &[&str]) {
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
    }
    let digest = digest(Path::new("."), paths).expect("a crate can read its own source");
    println!("cargo::rustc-env=RELUME_FINGERPRINT={digest:016x}");
}

fn digest(root: &Path, paths: &[&str]) -> std::io::Result<u64> {
    let mut hasher = fnv::FnvHasher::default();
    for entry in paths.iter().flat_map(|path| walkdir::WalkDir::new(root.join(path)).sort_by_file_name()) {
        let entry = entry?;
        // Editors and file managers leave hidden files.
        if !entry.file_type().is_file() || entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let mut bytes = std::fs::read(entry.path())?;
        // A checkout on Windows may have other line ends.
        bytes.retain(|&byte| byte != b'\r');
        hasher.write(entry.file_name().as_encoded_bytes());
        hasher.write(&bytes);
    }
    Ok(hasher.finish())
}

#[cfg(test)]
mod tests {
    fn digest_of(text: &str) -> u64 {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("src/deep")).unwrap();
        std::fs::write(root.path().join("src/deep/rule.rs"), text).unwrap();
        super::digest(root.path(), &["src"]).unwrap()
    }

    #[test]
    fn the_code_counts_and_its_place_and_line_ends_do_not() {
        assert_eq!(digest_of("a + b\n"), digest_of("a + b\r\n"));
        assert_ne!(digest_of("a + b\n"), digest_of("a - b\n"));
    }
}
