//! The flags for GLSL.

use relume::glsl::{Dialect, Options};

#[derive(clap::Args)]
#[group(id = "glsl")]
#[command(next_help_heading = "GLSL")]
pub struct Flags {
    /// Write GLSL for OpenGL 4.6: combined samplers and no descriptor sets
    #[arg(long)]
    opengl: bool,
    /// With --opengl, the binding of a resource is its set times N, plus its binding [default: 16]
    #[arg(long, value_name = "N", requires = "opengl")]
    bindings_per_set: Option<u32>,
    /// Write one statement for each instruction, with its guest address as a comment
    #[arg(long)]
    glsl_debug: bool,
}

impl Flags {
    pub fn are_given(&self) -> bool {
        self.opengl || self.glsl_debug
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let dialect = if self.opengl { Dialect::OpenGl } else { Dialect::Vulkan };
        let options = Options::new().with_dialect(dialect).with_debug(self.glsl_debug);
        Ok(match self.bindings_per_set {
            Some(count) => options.with_bindings_per_set(count),
            None => options,
        })
    }
}
