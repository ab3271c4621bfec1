//! What the page asks. `page/src/protocol.ts` has the same types.

use std::collections::BTreeMap;

use relume::glsl::{self, Dialect};
use relume::{Env, FloatRules, Format, Input, Level, Options, Result, SpecValue};
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Code,
    Passes,
    Graphs,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RawFormat {
    Gcn,
    Maxwell,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub subject: Subject,
    /// For console code that has no magic number.
    raw_format: Option<RawFormat>,
    env: Option<String>,
    level: u8,
    is_relaxed: bool,
    dialect: Dialect,
    entry_point: Option<String>,
    /// The values of specialization constants, as they were typed.
    constants: BTreeMap<u32, String>,
}

impl Request {
    /// The shader without its env, which is enough to list it.
    pub fn bare_input<'a>(&self, shader: &'a [u8]) -> Input<'a> {
        match (Format::detect(shader), self.raw_format) {
            (None, Some(RawFormat::Gcn)) => Input::new(shader).with_format(Format::Gcn),
            (None, Some(RawFormat::Maxwell)) => Input::new(shader).with_format(Format::Maxwell),
            _ => Input::new(shader),
        }
    }

    pub fn env(&self, format: Format) -> Result<Option<Env>> {
        self.env.as_deref().map(|text| Env::parse(format, text)).transpose()
    }

    pub fn options(&self) -> Result<Options> {
        let level = match self.level {
            0 => Level::None,
            1 => Level::Quick,
            _ => Level::Full,
        };
        let floats = if self.is_relaxed { FloatRules::Relaxed } else { FloatRules::Exact };
        let glsl = glsl::Options::new().with_dialect(self.dialect);
        let mut options = Options::new().with_level(level).with_floats(floats).with_glsl(glsl);
        if let Some(name) = &self.entry_point {
            options = options.with_entry_point(name);
        }
        for (&id, text) in &self.constants {
            options = options.with_spec_constant(id, text.parse::<SpecValue>()?);
        }
        Ok(options)
    }
}
