//! Times relume beside spirv-opt, in one process and on one thread. `docs/performance.md` has the method.

mod peer;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use relume::{Compiler, Env, FloatRules, Format, Input, Language, Level, Options};

use peer::Peer;

/// Time every shader under a folder. SPIR-V is also given to spirv-opt's library
#[derive(Parser)]
struct Arguments {
    /// A folder of shaders, or one shader
    input: PathBuf,
    /// How often each compiler runs on each file. The fastest run counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Use relaxed floats, as spirv-opt does
    #[arg(long)]
    relaxed: bool,
    /// Time reading and printing GLSL without optimizing, and leave spirv-opt out
    #[arg(long, conflicts_with_all = ["relaxed", "specialize"])]
    glsl: bool,
    /// Time a variant with all specialization constants frozen, of a module that was read before
    #[arg(long)]
    specialize: bool,
    /// Time a console's shader as a further variant of a program that was read before
    #[arg(long, conflicts_with = "specialize")]
    rebind: bool,
    /// Leave spirv-opt out, as for a profile
    #[arg(long)]
    alone: bool,
}

/// The instructions in function bodies, or the bytes of a text, and the time that they took.
#[derive(Clone, Copy)]
struct Measure {
    size: usize,
    time: Duration,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let flags: &[_] = if arguments.specialize { &[c"--freeze-spec-const", c"-O"] } else { &[c"-O"] };
    let peer = if arguments.glsl || arguments.alone { None } else { Some(Peer::load(flags)?) };
    let mut compiler = Compiler::new();
    let mut rows = Vec::new();
    println!("file\tsize\tmicroseconds\tspirv-opt size\tspirv-opt microseconds");
    for entry in walkdir::WalkDir::new(&arguments.input).sort_by_file_name() {
        let path = entry?.into_path();
        match measure(&arguments, &mut compiler, peer.as_ref(), &path) {
            Ok(None) => {}
            Ok(Some((ours, theirs))) => {
                let columns = |measure: Measure| format!("{}\t{:.1}", measure.size, measure.time.as_secs_f64() * 1e6);
                println!("{}\t{}\t{}", path.display(), columns(ours), theirs.map_or("-\t-".to_owned(), columns));
                rows.push((ours, theirs));
            }
            Err(error) => eprintln!("{}: {error:#}", path.display()),
        }
    }
    summarize(&rows);
    Ok(())
}

fn measure(
    arguments: &Arguments,
    compiler: &mut Compiler,
    peer: Option<&Peer>,
    path: &Path,
) -> Result<Option<(Measure, Option<Measure>)>> {
    let bytes = if path.is_file() { std::fs::read(path)? } else { return Ok(None) };
    let env_path = path.with_extension("env.json");
    // Raw code beside an env file is taken to be the PS4's.
    let format = match Format::detect(&bytes) {
        Some(format) => format,
        None if env_path.exists() => Format::Gcn,
        None => return Ok(None),
    };
    let read_env = || Env::parse(format, &std::fs::read_to_string(&env_path)?).context("its env file");
    let env = if format.is_console() { Some(read_env()?) } else { None };
    let input = env.as_ref().map_or(Input::new(&bytes), |env| env.input(&bytes));

    let options = arguments.options();
    let is_variant = arguments.specialize || arguments.rebind;
    let program = if is_variant { Some(compiler.read(input, &options)?) } else { None };
    let (output, time) = fastest(arguments.runs, || match (&program, &env) {
        (Some(program), Some(Env::Gcn(guest))) if arguments.rebind => {
            compiler.compile_program_for(program, guest, &options)
        }
        (Some(program), Some(Env::Maxwell(guest))) if arguments.rebind => {
            compiler.compile_program_for(program, guest, &options)
        }
        (Some(program), _) => compiler.compile_program(program, &options),
        (None, _) => compiler.compile(input, &options),
    });
    let code = output?.code;
    let ours = Measure { size: code.words().map_or(code.bytes().len(), body_size), time };

    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    let theirs = match peer {
        Some(peer) if format == Format::Spirv => Some(fastest(arguments.runs, || peer.optimize(&words))),
        _ => None,
    };
    Ok(Some((ours, theirs.and_then(|(words, time)| Some(Measure { size: body_size(&words?), time })))))
}

impl Arguments {
    fn options(&self) -> Options {
        let options = Options::new().with_reflection(false).with_frozen_spec_constants(self.specialize);
        match (self.glsl, self.relaxed) {
            (true, _) => options.with_language(Language::Glsl).with_level(Level::None),
            (_, true) => options.with_floats(FloatRules::Relaxed),
            _ => options,
        }
    }
}

fn fastest<T>(runs: u32, mut work: impl FnMut() -> T) -> (T, Duration) {
    let timed = |_| {
        let start = Instant::now();
        (work(), start.elapsed())
    };
    (0..runs).map(timed).min_by_key(|&(_, time)| time).expect("there is at least one run")
}

/// The instructions in function bodies, without labels, variables, lines and the frames of the functions.
fn body_size(words: &[u32]) -> usize {
    const HEADER_WORDS: usize = 5;
    const OP_FUNCTION: u32 = 54;
    /// `OpLine`, `OpFunction`, `OpFunctionParameter`, `OpFunctionEnd`, `OpVariable`, `OpLabel` and `OpNoLine`.
    const NOT_COUNTED: [u32; 7] = [8, OP_FUNCTION, 55, 56, 59, 248, 317];
    let starts = std::iter::successors(Some(HEADER_WORDS), |&at| Some(at + (words.get(at)? >> 16).max(1) as usize));
    let opcodes = starts.map_while(|at| words.get(at)).map(|word| word & 0xffff);
    opcodes.skip_while(|&opcode| opcode != OP_FUNCTION).filter(|opcode| !NOT_COUNTED.contains(opcode)).count()
}

fn summarize(rows: &[(Measure, Option<Measure>)]) {
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let size = rows.iter().map(|row| row.0.size).sum::<usize>();
    let time = rows.iter().map(|row| row.0.time).sum();
    eprintln!("relume: {} files, size {size}, {:.1} ms", rows.len(), milliseconds(time));
    let pairs: Vec<_> = rows.iter().filter_map(|&(ours, theirs)| Some((ours, theirs?))).collect();
    if pairs.is_empty() {
        return;
    }
    let ours: Duration = pairs.iter().map(|pair| pair.0.time).sum();
    let theirs: Duration = pairs.iter().map(|pair| pair.1.time).sum();
    let log_ratios = pairs.iter().map(|(ours, theirs)| (ours.size.max(1) as f64 / theirs.size.max(1) as f64).ln());
    let size_ratio = (log_ratios.sum::<f64>() / pairs.len() as f64).exp();
    eprintln!("spirv-opt: {} files, {:.1} ms", pairs.len(), milliseconds(theirs));
    eprintln!("relume is {:.1}x as fast, at {size_ratio:.3}x the size (geometric mean)", theirs.div_duration_f64(ours));
}
