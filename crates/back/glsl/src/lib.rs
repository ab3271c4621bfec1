//! The GLSL back end. **Internal:** it has no stable API; use the `relume` crate.
//!
//! `lower` declares the module's globals and turns each function into a `syntax` tree with one statement for each
//! instruction. `tidy` rewrites the trees into what a person would write, and `print` makes text of them.
//! `ledger` says what becomes of each decoration, mode and operand, and `profile` what each version of GLSL has.
#![forbid(unsafe_code)]

pub mod api;
mod ledger;
mod lower;
mod names;
mod print;
mod profile;
mod syntax;
mod tidy;

use relume_ir::{Error, Location, Module};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");

/// A shader as GLSL.
#[derive(Clone, Debug)]
pub struct Source {
    /// The text.
    pub text: String,
    /// What the host must know in order to use it.
    pub notices: Vec<String>,
    /// Positions in the text, in order, each with the location of an instruction that the statement there stands for.
    pub origins: Vec<(usize, Location)>,
}

/// Why there is no GLSL for a module.
#[derive(Debug)]
pub struct Refusal {
    /// The cause.
    pub error: Error,
    /// Whether the cause lies in a call or a variable that inlining and full optimization may remove.
    pub may_yield_to_inlining: bool,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, may_yield_to_inlining: false }
    }
}

/// The source of a structured module that has exactly one entry point.
pub fn write(module: &Module, options: &api::Options) -> Result<Source, Refusal> {
    let mut shader = lower::lower(module, options)?;
    for routine in &mut shader.routines {
        tidy::tidy(routine, options.is_debug)?;
        shader.header.admit(routine)?;
    }
    shader.keep_sample_shading();

    let mut text = shader.declarations;
    let mut origins = Vec::new();
    for routine in &shader.routines {
        origins.extend(print::routine(routine, &mut shader.names, &mut shader.header, &mut text));
    }
    let header = shader.header.text()?;
    text.insert_str(0, &header);
    for (position, _) in &mut origins {
        *position += header.len();
    }
    Ok(Source { text, notices: shader.notices, origins })
}
