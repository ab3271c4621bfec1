//! `relume compile`.

mod folder;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use relume::{Compiler, FloatRules, Language, Level, Options, Output, SpecValue};

use crate::json::read_json;
use crate::shader::{Shader, Source};
use crate::{direct3d, files, glsl};

const EXAMPLES: &str = "Examples:
  relume compile shader.spv -o fast.spv
  relume compile shader.dxil -o shader.spv --reflect shader.json
  relume compile shader.dksh -o - --to glsl
  relume compile shaders/ -o out/ -j 4";

#[derive(Clone, Copy, clap::ValueEnum)]
enum To {
    Spirv,
    Glsl,
    Ir,
    Dot,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Floats {
    /// Keep every bit of every result, NaN payloads aside
    Exact,
    /// Also make the rewrites that the input permits, such as x * 0 = 0
    Relaxed,
}

/// Translate and optimize a shader, or every shader under a folder
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A shader or a folder
    input: PathBuf,
    /// The file or folder to write, or - for standard output
    #[arg(short, long)]
    output: PathBuf,
    /// What to write
    #[arg(long, value_name = "LANGUAGE", default_value = "spirv")]
    to: To,
    #[command(flatten)]
    source: Source,
    /// 0 only translates, 1 is one quick sweep, 2 is everything
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=2), overrides_with = "level")]
    level: u8,
    /// How much freedom the optimizer has with floats
    #[arg(long, value_name = "RULES", default_value = "exact")]
    floats: Floats,
    /// The number of threads for a folder [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Keep only this entry point
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Make a specialization constant a plain one: true, false, a number, or bits such as 0x3f800000
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_spec)]
    spec: Vec<(u32, SpecValue)>,
    /// Make the other specialization constants plain too, with their defaults
    #[arg(long)]
    freeze: bool,
    /// Remove the descriptors that the optimized code does not use
    #[arg(long)]
    remove_unused_bindings: bool,
    /// Remove names, lines and source text
    #[arg(long)]
    strip_debug: bool,
    /// A JSON file that describes the device
    #[arg(long, value_name = "FILE")]
    target: Option<PathBuf>,
    /// Also write the interface as JSON. For a folder, this is a folder too
    #[arg(long, value_name = "FILE")]
    reflect: Option<PathBuf>,
    /// Write the IR after each pass into this folder
    #[arg(long, value_name = "DIR")]
    dump_passes: Option<PathBuf>,
    #[command(flatten)]
    direct3d: direct3d::Flags,
    #[command(flatten)]
    glsl: glsl::Flags,
}

/// Where the results for one shader go.
struct Destination {
    code: PathBuf,
    reflection: Option<PathBuf>,
    passes: Option<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    if let Some(conflict) = arguments.conflict() {
        clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{conflict}\n")).exit();
    }
    let options = arguments.options()?;
    if arguments.input.is_dir() {
        return folder::compile(arguments, &options);
    }
    let code = arguments.output.clone();
    let reflection = arguments.reflect.clone();
    let passes = arguments.dump_passes.clone();
    let shader = arguments.source.load(&arguments.input)?;
    let output =
        compile(&mut Compiler::new(), &arguments.input, &shader, &options, &Destination { code, reflection, passes })?;
    output.notices.iter().for_each(|notice| eprintln!("{}: note: {notice}", arguments.input.display()));
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    /// What is wrong with the command line, beyond what clap can tell.
    fn conflict(&self) -> Option<&str> {
        if self.glsl.are_given() && !matches!(self.to, To::Glsl) {
            return Some("the flags for GLSL need --to glsl");
        }
        (self.input.is_dir() && self.output == Path::new("-")).then_some("a folder cannot go to standard output")
    }

    fn options(&self) -> Result<Options> {
        let options = Options::new()
            .with_language(self.language().0)
            .with_level([Level::None, Level::Quick, Level::Full][usize::from(self.level)])
            .with_floats(if matches!(self.floats, Floats::Relaxed) { FloatRules::Relaxed } else { FloatRules::Exact })
            .with_reflection(self.reflect.is_some())
            .with_frozen_spec_constants(self.freeze)
            .with_unused_bindings_removed(self.remove_unused_bindings)
            .with_debug_stripped(self.strip_debug)
            .with_target(self.target.as_deref().map(read_json).transpose()?.unwrap_or_default())
            .with_direct3d(self.direct3d.options()?)
            .with_glsl(self.glsl.options()?);
        let options = self.spec.iter().fold(options, |options, &(id, value)| options.with_spec_constant(id, value));
        Ok(self.entry.iter().fold(options, Options::with_entry_point))
    }

    /// The language, and the extension of its files.
    fn language(&self) -> (Language, &'static str) {
        match self.to {
            To::Spirv => (Language::Spirv, "spv"),
            To::Glsl => (Language::Glsl, "glsl"),
            To::Ir => (Language::Ir, "ir"),
            To::Dot => (Language::Dot, "dot"),
        }
    }
}

fn parse_spec(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    Ok((id.trim().parse().context("the id is not a number")?, value.trim().parse()?))
}

fn compile(
    compiler: &mut Compiler,
    path: &Path,
    shader: &Shader,
    options: &Options,
    destination: &Destination,
) -> Result<Output> {
    let mut dumps = Vec::new();
    let output = match destination.passes {
        Some(_) => compiler
            .compile_tracing(shader.input(), options, |pass, text| dumps.push((pass.to_owned(), text.to_owned()))),
        None => compiler.compile(shader.input(), options),
    };
    // The passes before a failure are the ones worth reading.
    if let Some(folder) = &destination.passes {
        for (number, (pass, text)) in dumps.iter().enumerate() {
            files::write(&folder.join(format!("{number:02}-{pass}.ir")), text.as_bytes())?;
        }
    }
    let output = output.with_context(|| path.display().to_string())?;
    files::write(&destination.code, output.code.bytes())?;
    if let Some(reflection) = &destination.reflection {
        files::write(reflection, (serde_json::to_string_pretty(&output.reflection)? + "\n").as_bytes())?;
    }
    Ok(output)
}
