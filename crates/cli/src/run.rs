//! `relume run`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use relume_device::Device;
use relume_job::{Backend, Job};

use crate::files;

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
    let device = match arguments.on {
        Some(On::Vulkan) => Some(Device::open().context("cannot run on Vulkan (`--on interpreter` needs no driver)")?),
        Some(On::Interpreter) => None,
        None => Device::open().inspect_err(|error| eprintln!("note: running in the interpreter, as {error}")).ok(),
    };
    let outcome = job.run(device.as_ref().map_or(Backend::Interpreter, Backend::Vulkan), arguments.subgroup_size)?;

    let write = |name: &str, bytes: &[u8]| files::write(&arguments.out.join(name), bytes);
    for buffer in &job.buffers {
        write(&format!("{}.bin", buffer.name), &outcome.blocks[buffer.range.block.0].bytes)?;
    }
    if let (Some((width, height)), Some(texels)) = (job.draw_size(), outcome.colors.first()) {
        write("color.bin", texels)?;
        write("color.png", &encode_png(width, height, texels)?)?;
    }
    Ok(ExitCode::SUCCESS)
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
