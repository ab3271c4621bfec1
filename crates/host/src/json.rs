//! The JSON files that people type: jobs, envs, layouts and targets.

use relume_ir::{Error, Place, Result};
use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};

/// Parses a JSON document. An error names the line and the path of keys.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    // RFC 8259 lets a parser ignore the byte order mark that Windows editors write.
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let describe = |keys: String, error: &serde_json::Error| {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
        let error_text = if matches!(keys.as_str(), "." | "?") { cause.to_owned() } else { format!("{keys}: {cause}") };
        Error::malformed(error_text).at(Place::Line(error.line().max(1) as u32))
    };
    let parsed = serde_path_to_error::deserialize(&mut json)
        .map_err(|error| describe(error.path().to_string(), error.inner()))?;
    json.end().map(|()| parsed).map_err(|error| describe(".".to_owned(), &error))
}

/// An unsigned number that is written as a JSON number, or as a decimal or hexadecimal string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Number<T>(pub T);

impl<'de, T: TryFrom<u64>> Deserialize<'de> for Number<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = deserializer.deserialize_any(NumberVisitor)?;
        let too_large = |_| de::Error::custom(format!("{number} does not fit in {} bits", 8 * size_of::<T>()));
        number.try_into().map(Number).map_err(too_large)
    }
}

/// Reads a field as a [`Number`], for `#[serde(deserialize_with = "number")]`.
pub fn number<'de, D: Deserializer<'de>, T: TryFrom<u64>>(deserializer: D) -> Result<T, D::Error> {
    Number::deserialize(deserializer).map(|number| number.0)
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = u64;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an unsigned number, such as 256 or \"0x100\"")
    }

    fn visit_u64<E>(self, number: u64) -> Result<u64, E> {
        Ok(number)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        let number = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        number.map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}
