//! `relume compile`.

mod folder;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use relume::{Compiler, FloatRules, Format, Language, Level, Options, Output, SpecValue, Target};

use crate::claims::Claims;
use crate::files::Ground;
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
    /// What to write [default: glsl for an output named .glsl, else spirv]
    #[arg(long, value_name = "LANGUAGE")]
    to: Option<To>,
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
    /// Give a translated shader debug information, with its listing as the source
    #[arg(long, conflicts_with = "strip_debug")]
    debug_info: bool,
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
    ground: Ground,
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    if let Some(conflict) = arguments.conflict() {
        crate::wrong_command_line(conflict);
    }
    let target = arguments.target()?;
    let options = arguments.options(&target)?;
    if arguments.input.is_dir() {
        return folder::compile(arguments, &options);
    }
    let path = &arguments.input;
    let shader = arguments.source.load_single(path)?;
    arguments.direct3d.check_applies_to(shader.format());
    if arguments.debug_info && shader.format() == Format::Spirv {
        crate::wrong_command_line(
            "--debug-info does not apply to SPIR-V input, which keeps the debug information that it has",
        );
    }
    let destination = Destination {
        code: arguments.output.clone(),
        reflection: arguments.reflect.clone(),
        passes: arguments.dump_passes.clone(),
        ground: Ground::Unknown,
    };
    let mut claims = arguments.claims();
    claims.read(path);
    claims.read(&arguments.source.env_of(path));
    claims.read(&arguments.source.copy_of(path));
    let may_replace = shader.format() == Format::Spirv && arguments.language() == Language::Spirv;
    destination.claim(&mut claims, path, || may_replace).unwrap_or_else(|error| crate::wrong_command_line(error));

    let output = compile(&mut Compiler::new(), arguments, path, &shader, &options, &destination)?;
    for notice in &output.notices {
        files::report(format_args!("{}: note: {notice}", path.display()));
    }
    Ok(ExitCode::SUCCESS)
}

impl Destination {
    /// Fails if a result would land on a file that has another role. SPIR-V may be optimized in place.
    fn claim(&self, claims: &mut Claims, input: &Path, may_replace: impl FnOnce() -> bool) -> Result<()> {
        if let Err(collision) = claims.write(&self.code, self.ground, || format!("the output of {}", input.display())) {
            let is_in_place = claims.are_same(input, &self.code) && may_replace();
            if !is_in_place {
                return Err(collision);
            }
        }
        if let Some(reflection) = &self.reflection {
            claims.write(reflection, self.ground, || format!("the reflection of {}", input.display()))?;
        }
        Ok(())
    }
}

impl Arguments {
    /// What is wrong with the command line, beyond what clap can tell.
    fn conflict(&self) -> Option<&str> {
        let is_stream = |path: &Path| path == Path::new(files::STANDARD_STREAM);
        let reflects_to_stream = self.reflect.as_deref().is_some_and(is_stream);
        if self.glsl.are_given() && self.language() != Language::Glsl {
            Some("the flags for GLSL need --to glsl")
        } else if self.debug_info && self.language() != Language::Spirv {
            Some("--debug-info needs --to spirv")
        } else if self.input.is_dir() && (is_stream(&self.output) || reflects_to_stream) {
            Some("a folder cannot go to standard output")
        } else if is_stream(&self.output) && reflects_to_stream && self.language() == Language::Spirv {
            Some("SPIR-V and its reflection cannot both go to standard output")
        } else {
            None
        }
    }

    /// The files that flags name, which no result may overwrite.
    fn claims(&self) -> Claims {
        let mut claims = Claims::default();
        for path in self.target.iter().chain(self.direct3d.files()).chain(self.glsl.file()) {
            claims.read(path);
        }
        claims
    }

    fn target(&self) -> Result<Target> {
        let Some(path) = &self.target else { return Ok(Target::default()) };
        let target: Target = read_json(path)?;
        target.check().with_context(|| path.display().to_string())?;
        Ok(target)
    }

    fn options(&self, target: &Target) -> Result<Options> {
        let options = Options::new()
            .with_language(self.language())
            .with_level([Level::None, Level::Quick, Level::Full][usize::from(self.level)])
            .with_floats(if matches!(self.floats, Floats::Relaxed) { FloatRules::Relaxed } else { FloatRules::Exact })
            .with_reflection(self.reflect.is_some() || self.target.is_some())
            .with_frozen_spec_constants(self.freeze)
            .with_unused_bindings_removed(self.remove_unused_bindings)
            .with_debug_stripped(self.strip_debug)
            .with_debug_info(self.debug_info)
            .with_target(target.clone())
            .with_direct3d(self.direct3d.options()?)
            .with_glsl(self.glsl.options()?);
        let options = self.spec.iter().fold(options, |options, &(id, value)| options.with_spec_constant(id, value));
        Ok(self.entry.iter().fold(options, Options::with_entry_point))
    }

    fn language(&self) -> Language {
        let is_named_glsl = self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("glsl"));
        match self.to {
            None if is_named_glsl => Language::Glsl,
            None | Some(To::Spirv) => Language::Spirv,
            Some(To::Glsl) => Language::Glsl,
            Some(To::Ir) => Language::Ir,
            Some(To::Dot) => Language::Dot,
        }
    }

    /// The extension of the files that a folder gives.
    fn extension(&self) -> &'static str {
        match self.language() {
            Language::Glsl => "glsl",
            Language::Ir => "ir",
            Language::Dot => "dot",
            _ => "spv",
        }
    }
}

fn parse_spec(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    Ok((id.trim().parse().context("the id is not a number")?, value.trim().parse()?))
}

fn compile(
    compiler: &mut Compiler,
    arguments: &Arguments,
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
    if shader.format() == Format::Spirv && arguments.target.is_some() && !arguments.input.is_dir() {
        check_fits(&output, options.target()).with_context(|| path.display().to_string())?;
    }
    let mut results = vec![(destination.code.as_path(), output.code.bytes())];
    let json;
    if let Some(reflection) = &destination.reflection {
        json = serde_json::to_string_pretty(&output.reflection)? + "\n";
        results.push((reflection, json.as_bytes()));
    }
    files::write_all(&results, destination.ground)?;
    Ok(output)
}

/// SPIR-V input keeps what it declares, so all that a target can do is to refuse it.
fn check_fits(output: &Output, target: &Target) -> Result<()> {
    for name in output.reflection.iter().flat_map(|reflection| &reflection.features) {
        ensure!(target.lacks_part(name).is_none(), "the shader needs the feature {name}, which the target lacks");
    }
    if let Some(&[_, version, ..]) = output.code.words() {
        let [_, _, minor, _] = version.to_be_bytes();
        let newest = target.vulkan().spirv_minor_version();
        ensure!(minor <= newest, "the shader is SPIR-V 1.{minor}, and the target takes at most 1.{newest}");
    }
    Ok(())
}
