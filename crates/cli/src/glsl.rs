//! The flags for GLSL.

use std::path::PathBuf;

use anyhow::Context;
use relume::glsl::{Dialect, Options};
use relume::{Reflection, Stage};

use crate::json::read_json;

const VERSIONS: [&str; 11] = ["330", "400", "410", "420", "430", "440", "450", "460", "300es", "310es", "320es"];

#[derive(clap::Args)]
#[group(id = "glsl")]
#[command(next_help_heading = "GLSL", group = clap::ArgGroup::new("for_opengl").multiple(true))]
pub struct Flags {
    /// Write GLSL for OpenGL 4.6: combined samplers and no descriptor sets
    #[arg(long, group = "for_opengl")]
    opengl: bool,
    /// Write GLSL for this version of OpenGL or OpenGL ES
    #[arg(long, value_name = "VERSION", value_parser = VERSIONS, group = "for_opengl")]
    glsl_version: Option<String>,
    /// For OpenGL, the binding of a resource is its set times N, plus its binding [default: 16]
    #[arg(long, value_name = "N", requires = "for_opengl")]
    bindings_per_set: Option<u32>,
    /// The reflection of the fragment shader that follows. The outputs then state its interpolation, as OpenGL ES and GLSL before 4.40 demand
    #[arg(long, value_name = "FILE", requires = "for_opengl")]
    link_to: Option<PathBuf>,
    /// Write one statement for each instruction, with its guest address as a comment
    #[arg(long)]
    glsl_debug: bool,
}

impl Flags {
    pub fn are_given(&self) -> bool {
        self.opengl || self.glsl_version.is_some() || self.glsl_debug
    }

    pub fn file(&self) -> Option<&PathBuf> {
        self.link_to.as_ref()
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let mut options = Options::new().with_debug(self.glsl_debug);
        if self.opengl {
            options = options.with_dialect(Dialect::OpenGl);
        }
        if let Some(version) = &self.glsl_version {
            let dialect = if version.ends_with("es") { Dialect::OpenGlEs } else { Dialect::OpenGl };
            options = options.with_dialect(dialect).with_version(version.trim_end_matches("es").parse()?);
        }
        if let Some(count) = self.bindings_per_set {
            options = options.with_bindings_per_set(count);
        }
        if let Some(path) = &self.link_to {
            let reflection: Reflection = read_json(path)?;
            let fragment = reflection.entry_point.filter(|entry| entry.stage == Stage::Fragment);
            let fragment = fragment
                .with_context(|| format!("{}: it is not the reflection of a fragment shader", path.display()))?;
            for input in &fragment.inputs {
                let Some(location) = input.location else { continue };
                for &interpolation in &input.interpolation {
                    options = options.with_output_interpolation(location, interpolation);
                }
            }
        }
        Ok(options)
    }
}
