//! The GLSL back end. **Internal:** it has no stable API; use the `relume` crate.
//!
//! `lower` declares the module's globals and turns each function into a `syntax` tree with one statement for each
//! instruction. `tidy` rewrites the trees into what a person would write, and `print` makes text of them.
#![forbid(unsafe_code)]

pub mod api;
mod lower;
mod names;
mod print;
mod syntax;
mod tidy;

use relume_ir::{Module, Result};

/// A digest of this crate's source, for cache keys.
pub const FINGERPRINT: &str = env!("RELUME_FINGERPRINT");

/// The source text of a structured module that has exactly one entry point.
pub fn write(module: &Module, options: &api::Options) -> Result<String> {
    let lower::Shader { mut extensions, declarations: mut text, routines, mut names } = lower::lower(module, options)?;
    for mut routine in routines {
        tidy::tidy(&mut routine, options.is_debug)?;
        print::routine(&routine, &mut names, &mut extensions, &mut text);
    }
    text.insert_str(0, &print::directives(&extensions));
    Ok(text)
}
