//! The flags for GLSL.

#[derive(clap::Args)]
#[group(id = "glsl")]
#[command(next_help_heading = "GLSL")]
pub struct Flags {}

impl Flags {
    pub fn options(&self) -> anyhow::Result<relume::glsl::Options> {
        Ok(relume::glsl::Options::default())
    }
}
