//! The `relume-opt` command, which takes spirv-opt's command lines.

mod command_line;
#[path = "../../files.rs"]
mod files;
mod flags;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use relume::{Compiler, EntryPoint, Format, Input, Reflection, Stage};

use crate::command_line::{Request, Task};
use crate::files::STANDARD_STREAM;
use crate::flags::Meaning;

/// What `--amd-ext-to-khr` replaces.
const REPLACEABLE_EXTENSIONS: [&str; 3] =
    ["SPV_AMD_shader_ballot", "SPV_AMD_shader_trinary_minmax", "SPV_AMD_gcn_shader"];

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
    let destination = task.output.as_ref().context("-o is missing: name the output file, or - for standard output")?;
    let (name, bytes) = match task.input.as_deref().filter(|&path| path != Path::new(STANDARD_STREAM)) {
        Some(path) => (path.display().to_string(), files::read(path)?),
        None => ("standard input".to_owned(), files::read_from(std::io::stdin()).context("standard input")?),
    };
    let output = Compiler::new().compile(Input::new(&bytes).with_format(Format::Spirv), &task.options());
    let output = output.with_context(|| name.clone())?;
    check_version(task, output.code.words().unwrap_or_default()).with_context(|| name.clone())?;
    if let Some(reflection) = &output.reflection {
        check_nothing_is_left(task, reflection).with_context(|| name.clone())?;
    }
    for notice in &output.notices {
        files::report(format_args!("warning: {name}: {notice}"));
    }
    files::write(destination, output.code.bytes())
}

/// The output has the version of the input, in its second word.
fn check_version(task: &Task, words: &[u32]) -> Result<()> {
    let (Some((environment, newest)), Some(version)) = (&task.environment, words.get(1)) else { return Ok(()) };
    let [_, _, minor, _] = version.to_be_bytes();
    ensure!(minor <= *newest, "the module is SPIR-V 1.{minor}, and {environment} takes at most 1.{newest}");
    Ok(())
}

/// Build scripts pass these flags for every shader. They are refused only where they would have work to do.
fn check_nothing_is_left(task: &Task, reflection: &Reflection) -> Result<()> {
    let extension = reflection.extensions.iter().find(|name| REPLACEABLE_EXTENSIONS.contains(&name.as_str()));
    if let Some(name) = extension.filter(|_| task.has(Meaning::ReplaceAmdExtensions)) {
        bail!("--amd-ext-to-khr is not implemented, and the module uses {name}");
    }
    let built_in = reflection.entry_point.iter().chain(&reflection.more_entry_points).find_map(volatile_built_in);
    if let Some(name) = built_in.filter(|_| task.has(Meaning::SpreadVolatile)) {
        bail!("--spread-volatile-semantics is not implemented, and the module reads {name}");
    }
    Ok(())
}

/// An input whose value may change during an invocation, so that Vulkan wants its loads to be volatile.
fn volatile_built_in(entry_point: &EntryPoint) -> Option<&str> {
    use Stage::*;
    let may_change = |name: &&str| match entry_point.stage {
        Fragment => *name == "HelperInvocation",
        Intersection if name.starts_with("RayTmax") => true,
        RayGeneration | ClosestHit | Miss | Callable | Intersection => {
            name.starts_with("Subgroup") || ["SMIDNV", "WarpIDNV"].contains(name)
        }
        _ => false,
    };
    entry_point.inputs.iter().filter_map(|input| input.built_in.as_deref()).find(may_change)
}
