//! What the explorer shows of a compilation, beyond its output. **Internal:** it has no stable API.

use relume_ir::{Result, Source, text};

use crate::listing::LineStarts;
pub use crate::listing::Listing;
use crate::{Compiler, Format, Input, Language, Options, Output};

/// GLSL, with the places in the input that its lines come from.
#[derive(Debug)]
pub struct LinkedGlsl {
    /// The text, and its notices.
    pub output: Output,
    /// Lines, counted from 1, each with an offset or a guest address.
    pub origins: Vec<(u32, u64)>,
}

/// The module at one step of the pipeline.
#[derive(Debug)]
pub struct Snapshot {
    /// The pass that has just run, or `lift` for the module as the front end made it.
    pub pass: String,
    /// The module as text.
    pub text: String,
}

/// Compiles to GLSL.
pub fn linked_glsl(compiler: &mut Compiler, input: Input, options: &Options) -> Result<LinkedGlsl> {
    let options = options.clone().with_language(Language::Glsl).with_reflection(false);
    let output = compiler.guarded(|compiler| {
        let findings = compiler.lift(input, &options, &mut |_, _| {})?;
        if input.format()? == Format::Spirv {
            compiler.reader.locate_by_offsets(&mut compiler.module);
        }
        compiler.finish(findings, &options, &mut |_, _| {})
    })?;
    let starts = LineStarts::of(output.code.text().unwrap_or_default());
    let mut origins = Vec::new();
    for &(position, location) in &compiler.origins {
        if let Source::Address(place) | Source::Offset(place) = compiler.module.source(location) {
            origins.push((starts.line_at(position), place));
        }
    }
    origins.sort_unstable();
    origins.dedup();
    Ok(LinkedGlsl { output, origins })
}

/// The IR as it was lifted, and after each pass that changed it.
pub fn passes(compiler: &mut Compiler, input: Input, options: &Options) -> Result<Vec<Snapshot>> {
    compiler.guarded(|compiler| {
        let findings = compiler.lift(input, options, &mut |_, _| {})?;
        let mut snapshots = vec![Snapshot { pass: "lift".to_owned(), text: text::print(&compiler.module) }];
        compiler.finish(findings, options, &mut |pass, module| {
            let text = text::print(module);
            if snapshots.last().is_some_and(|last| last.text != text) {
                snapshots.push(Snapshot { pass: format!("{pass:?}").to_lowercase(), text });
            }
        })?;
        Ok(snapshots)
    })
}

/// The control-flow graphs for Graphviz: as they were lifted, and once they are structured and optimized.
pub fn graphs(compiler: &mut Compiler, input: Input, options: &Options) -> Result<[String; 2]> {
    compiler.guarded(|compiler| {
        let findings = compiler.lift(input, options, &mut |_, _| {})?;
        let lifted = text::to_dot(&compiler.module);
        compiler.finish(findings, options, &mut |_, _| {})?;
        Ok([lifted, text::to_dot(&compiler.module)])
    })
}
