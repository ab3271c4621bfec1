//! The JSON files that people type: jobs, envs, layouts and targets.

mod lenient;

use lenient::Lenient;
use relume_ir::{Error, Place, Result};
use serde::de::DeserializeOwned;

/// Parses a JSON document as people write them: with comments and trailing commas, names in any letter case, and
/// integers such as `64.0` or `"0x40"`. An error names the line and the path of keys.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    // RFC 8259 lets a parser ignore the byte order mark that Windows editors write.
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    // Comments become blanks, so lines keep their numbers.
    json_strip_comments::strip(&mut text).map_err(|_| Error::malformed("a comment or a string is not closed"))?;
    let mut json = serde_json::Deserializer::from_str(&text);
    let parsed = serde_path_to_error::deserialize(Lenient::new(&mut json))
        .map_err(|error| describe(&error.path().to_string(), error.inner()))?;
    json.end().map_err(|error| describe(".", &error))?;
    Ok(parsed)
}

fn describe(keys: &str, error: &serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    let is_at_top = matches!(keys, "." | "?");
    let cause = if is_at_top { cause.to_owned() } else { format!("{keys}: {cause}") };
    Error::malformed(cause).at(Place::Line(error.line().max(1) as u32))
}
