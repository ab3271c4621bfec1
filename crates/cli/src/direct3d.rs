//! The flags for Direct3D.

use std::path::{Path, PathBuf};

use anyhow::Context;
use relume::Format;
use relume::direct3d::{Class, InputLocation, Layout, Options, Shifts, StreamOutput};

use crate::files;
use crate::json::read_json;

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "direct3d")]
#[command(next_help_heading = "Direct3D")]
pub struct Flags {
    /// Make each binding its register plus a number for its class
    #[arg(long, value_name = "b=0,t=32,s=192,u=224,counter=320", value_parser = parse_shifts)]
    shift: Option<Shifts>,
    /// A JSON file that says where each register comes from
    #[arg(long, value_name = "FILE", conflicts_with = "shift")]
    layout: Option<PathBuf>,
    /// A serialized root signature, or a shader that holds one, to derive the layout from
    #[arg(long, value_name = "FILE", conflicts_with = "shift")]
    root_signature: Option<PathBuf>,
    /// Derive the layout from the root signature in each shader
    #[arg(long, conflicts_with_all = ["shift", "root_signature"])]
    embedded_root_signature: bool,
    /// A serialized root signature for the shader record
    #[arg(long, value_name = "FILE", conflicts_with = "shift")]
    local_root_signature: Option<PathBuf>,
    /// Make raw and structured buffers texel buffers
    #[arg(long)]
    texel_buffers: bool,
    /// A JSON file with pipeline state, to which the flags below add
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// Make SV_Target1 the second source of attachment 0
    #[arg(long)]
    dual_source_blending: bool,
    /// Reorder the components of a render target, as in 0=bgra
    #[arg(long, value_name = "TARGET=xyzw", value_parser = parse_swizzle)]
    target_swizzle: Vec<(u8, [u8; 4])>,
    /// Make SV_Position invariant
    #[arg(long)]
    invariant_position: bool,
    /// The rasterizer's sample count
    #[arg(long, value_name = "N")]
    sample_count: Option<u32>,
    /// Put an input at a location, as in TEXCOORD1=4
    #[arg(long, value_name = "SEMANTIC=LOCATION", value_parser = parse_input_location)]
    input_location: Vec<InputLocation>,
    /// Send an output to a transform feedback buffer
    #[arg(long, value_name = "SEMANTIC=BUFFER,OFFSET,STRIDE", value_parser = parse_stream_output)]
    stream_output: Vec<StreamOutput>,
}

impl Flags {
    /// Ends the process if a flag is given for a single shader that is not Direct3D's.
    pub fn check_applies_to(&self, format: Format) {
        if *self != Self::default() && !matches!(format, Format::Dxil | Format::Dxbc) {
            crate::wrong_command_line(format!(
                "the flags for Direct3D, such as --shift, do not apply to {format:?} input"
            ));
        }
    }

    /// The files that the flags name.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.layout, &self.root_signature, &self.local_root_signature, &self.pipeline].into_iter().flatten()
    }
    pub fn options(&self) -> anyhow::Result<Options> {
        let mut options = Options::default().with_texel_buffers(self.texel_buffers);
        options.shifts = self.shift;
        options.layout = self.layout.as_deref().map(read_json).transpose()?;
        options.embedded_root_signature = self.embedded_root_signature;
        if let Some(path) = &self.root_signature {
            options.layout = Some(extend_layout(options.layout, path, Layout::with_root_signature)?);
        }
        if let Some(path) = &self.local_root_signature {
            options.layout = Some(extend_layout(options.layout, path, Layout::with_local_root_signature)?);
        }
        let mut pipeline: relume::direct3d::Pipeline =
            self.pipeline.as_deref().map(read_json).transpose()?.unwrap_or_default();
        pipeline.dual_source_blending |= self.dual_source_blending;
        pipeline.invariant_position |= self.invariant_position;
        pipeline.sample_count = self.sample_count.or(pipeline.sample_count);
        pipeline.input_locations.splice(..0, self.input_location.iter().cloned());
        pipeline.stream_outputs.extend_from_slice(&self.stream_output);
        for &(target, swizzle) in &self.target_swizzle {
            pipeline = pipeline.with_target_swizzle(target, swizzle);
        }
        Ok(options.with_pipeline(pipeline))
    }
}

fn extend_layout(
    layout: Option<Layout>,
    path: &Path,
    extend: fn(Layout, &[u8]) -> Result<Layout, relume::Error>,
) -> anyhow::Result<Layout> {
    extend(layout.unwrap_or_default(), &files::read(path)?).with_context(|| path.display().to_string())
}

fn parse_number(text: &str) -> Result<u32, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a 32-bit number"))
}

fn split_assignment(text: &str) -> Result<(&str, &str), String> {
    text.split_once('=').ok_or_else(|| format!("`{text}` lacks an `=`"))
}

fn parse_shifts(text: &str) -> Result<Shifts, String> {
    text.split(',').try_fold(Shifts::default(), |shifts, item| {
        let (name, shift) = split_assignment(item)?;
        let name = name.trim();
        let shift = parse_number(shift)?;
        let class = [Class::Cbv, Class::Srv, Class::Sampler, Class::Uav]
            .into_iter()
            .find(|class| name.chars().eq([class.letter()]));
        match class {
            Some(class) => Ok(shifts.with_class(class, shift)),
            None if name == "counter" => Ok(shifts.with_counter(shift)),
            None => Err(format!("`{name}` is none of b, t, s, u and counter")),
        }
    })
}

fn parse_swizzle(text: &str) -> Result<(u8, [u8; 4]), String> {
    const TARGETS: u32 = 8;
    let (target, letters) = split_assignment(text)?;
    let target = parse_number(target).ok().filter(|&target| target < TARGETS).ok_or("a target is 0 to 7")?;
    let component = |letter| Some("xyzw".find(letter).or("rgba".find(letter))? as u8);
    let swizzle = letters.chars().map(component).collect::<Option<Vec<_>>>().and_then(|all| all.try_into().ok());
    Ok((target as u8, swizzle.ok_or("a swizzle is four letters of xyzw or rgba")?))
}

/// Splits `TEXCOORD1` into its name and its index.
fn parse_semantic(text: &str) -> Result<(&str, u32), String> {
    let (name, digits) = text.split_at(text.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    Ok((name, if digits.is_empty() { 0 } else { parse_number(digits)? }))
}

fn parse_input_location(text: &str) -> Result<InputLocation, String> {
    let (semantic, location) = split_assignment(text)?;
    let (name, index) = parse_semantic(semantic)?;
    Ok(InputLocation::new(name, index, parse_number(location)?))
}

fn parse_stream_output(text: &str) -> Result<StreamOutput, String> {
    let (semantic, place) = split_assignment(text)?;
    let (name, index) = parse_semantic(semantic)?;
    match place.split(',').map(parse_number).collect::<Result<Vec<_>, _>>()?[..] {
        [buffer, offset, stride] => Ok(StreamOutput::new(name, index, buffer, offset, stride)),
        _ => Err("a place is BUFFER,OFFSET,STRIDE".to_owned()),
    }
}
