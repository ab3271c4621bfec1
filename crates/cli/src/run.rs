//! `relume run`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use relume::Options;
use relume_device::Device;
use relume_job::{Backend, Job};

use crate::claims::Claims;
use crate::files;
use crate::files::Ground;

/// Compiles the shaders of a job file, runs them, and writes the buffers and the image
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  relume run job.json --out results
  relume run job.json --out results --on interpreter --subgroup-size 64")]
pub struct Arguments {
    /// The job file
    job: PathBuf,
    /// The folder for NAME.bin of each buffer, and for color.bin and color.png of a draw
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// What runs the shaders [default: vulkan, or the interpreter where there is no device]
    #[arg(long)]
    on: Option<On>,
    /// The subgroup size to compile for and run with [default: the device's, or 32 in the interpreter]
    #[arg(long, value_name = "N", value_parser = parse_subgroup_size)]
    subgroup_size: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum On {
    /// The best device that the Vulkan loader offers
    Vulkan,
    /// The reference interpreter, which needs no driver
    Interpreter,
}

fn parse_subgroup_size(text: &str) -> Result<u32, &'static str> {
    let size = text.parse().ok().filter(|size: &u32| size.is_power_of_two() && (4..=128).contains(size));
    size.ok_or("it must be 4, 8, 16, 32, 64 or 128")
}

pub fn main(arguments: &Arguments) -> Result<ExitCode> {
    let job = Job::load(&arguments.job)?;
    let mut names: Vec<String> = job.buffers.iter().map(|buffer| format!("{}.bin", buffer.name)).collect();
    if job.draw_size().is_some() {
        names.extend(["color.bin", "color.png"].map(str::to_owned));
    }
    let paths: Vec<PathBuf> = names.iter().map(|name| arguments.out.join(name)).collect();
    check_destinations(&job, &paths).unwrap_or_else(|error| crate::wrong_command_line(error));

    let device = open_device(arguments.on)?;
    let backend = device.as_ref().map_or(Backend::Interpreter, Backend::Vulkan);
    let prepared = job.prepare(&Options::new(), &backend.target(arguments.subgroup_size))?;
    for shader in &prepared.shaders {
        for notice in &shader.output.notices {
            files::report(format_args!("{}: note: the {:?} shader: {notice}", job.path.display(), shader.stage));
        }
    }
    let outcome = prepared.run(backend).with_context(|| job.path.display().to_string())?;

    let mut contents: Vec<&[u8]> =
        job.buffers.iter().map(|buffer| &outcome.blocks[buffer.range.block.0].bytes[..]).collect();
    let picture;
    if let (Some((width, height)), Some(texels)) = (job.draw_size(), outcome.colors.first()) {
        picture = encode_png(width, height, texels)?;
        contents.extend([&texels[..], &picture]);
    }
    let results: Vec<_> = paths.iter().map(PathBuf::as_path).zip(contents).collect();
    files::write_all(&results, Ground::Unknown)?;
    Ok(ExitCode::SUCCESS)
}

fn check_destinations(job: &Job, paths: &[PathBuf]) -> Result<()> {
    let mut claims = Claims::default();
    for file in &job.files {
        claims.read(file);
    }
    for path in paths {
        claims.write(path, Ground::Unknown, || format!("the result {}", path.display()))?;
    }
    Ok(())
}

/// Gives no device if the interpreter is to run the job.
fn open_device(on: Option<On>) -> Result<Option<Device>> {
    match on {
        Some(On::Vulkan) => {
            Device::open().map(Some).context("cannot run on Vulkan (`--on interpreter` needs no driver)")
        }
        Some(On::Interpreter) => Ok(None),
        None => match Device::open() {
            Ok(device) => Ok(Some(device)),
            Err(error) => {
                files::report(format_args!("note: running in the interpreter, as {error}"));
                Ok(None)
            }
        },
    }
}

/// Shows RGBA32F texels as a screen would: clamped, with no curve, and opaque whatever alpha holds.
fn encode_png(width: u32, height: u32, texels: &[u8]) -> Result<Vec<u8>> {
    let channels = texels.as_chunks().0.as_chunks::<4>().0.iter().flat_map(|[red, green, blue, _]| [red, green, blue]);
    let pixels: Vec<u8> = channels.map(|&channel| (f32::from_le_bytes(channel) * 255.0).round() as u8).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
