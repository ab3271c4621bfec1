//! The JSON files that flags name.

use std::path::Path;

use anyhow::{Context, Result};

use crate::files;

pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    relume_target::parse_json(&files::read_text(path)?).with_context(|| path.display().to_string())
}
