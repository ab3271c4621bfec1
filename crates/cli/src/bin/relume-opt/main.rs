//! The `relume-opt` command, which takes spirv-opt's command lines.

mod command_line;
#[path = "../../files.rs"]
mod files;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use relume::{Compiler, Format, Input, Options, Output};

use crate::command_line::{Request, Task};
use crate::files::STANDARD_STREAM;

fn main() -> ExitCode {
    let print = |text: &str| files::write(Path::new(STANDARD_STREAM), text.as_bytes());
    let outcome = command_line::parse(std::env::args_os().skip(1).collect()).and_then(|request| match request {
        Request::Help => print(include_str!("help.txt")),
        Request::Version => print(concat!("relume-opt ", env!("CARGO_PKG_VERSION"), "\n")),
        Request::Optimize(task) => optimize(&task),
    });
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        files::report(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

fn optimize(task: &Task) -> Result<()> {
    let options = Options::new().with_reflection(false).with_spirv_opt_flags(&task.flags)?;
    let destination = task.output.as_ref().context("-o is missing: name the output file, or - for standard output")?;
    let (name, bytes) = match task.input.as_deref().filter(|&path| path != Path::new(STANDARD_STREAM)) {
        Some(path) => (path.display().to_string(), files::read(path)?),
        None => ("standard input".to_owned(), files::read_from(std::io::stdin()).context("standard input")?),
    };
    let output =
        compile(task, Input::new(&bytes).with_format(Format::Spirv), &options).with_context(|| name.clone())?;
    for notice in &output.notices {
        files::report(format_args!("warning: {name}: {notice}"));
    }
    files::write(destination, output.code.bytes())
}

fn compile(task: &Task, input: Input, options: &Options) -> Result<Output> {
    let start = Instant::now();
    let output = if task.prints_passes {
        Compiler::new()
            .compile_tracing(input, options, |pass, text| files::report(format_args!("// after {pass}\n{text}")))?
    } else {
        Compiler::new().compile(input, options)?
    };
    if task.reports_time {
        files::report(format_args!(
            "reading, optimizing and writing took {:.3} ms",
            start.elapsed().as_secs_f64() * 1e3
        ));
    }
    Ok(output)
}
