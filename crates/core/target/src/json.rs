//! The JSON files that people type: jobs, envs, layouts and targets.

mod numerals;

use numerals::Numerals;
use relume_ir::{Error, Place, Result};
use serde::de::DeserializeOwned;

/// Parses a JSON document, in which any integer may be a decimal or hexadecimal string. An error names the
/// line and the path of keys.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    // RFC 8259 lets a parser ignore the byte order mark that Windows editors write.
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let describe = |keys: String, error: &serde_json::Error| {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
        let error_text = if matches!(keys.as_str(), "." | "?") { cause.to_owned() } else { format!("{keys}: {cause}") };
        Error::malformed(error_text).at(Place::Line(error.line().max(1) as u32))
    };
    let parsed = serde_path_to_error::deserialize(Numerals(&mut json))
        .map_err(|error| describe(error.path().to_string(), error.inner()))?;
    json.end().map(|()| parsed).map_err(|error| describe(".".to_owned(), &error))
}
