//! The flags for Direct3D.

#[derive(clap::Args)]
#[group(id = "direct3d")]
#[command(next_help_heading = "Direct3D")]
pub struct Flags {}

impl Flags {
    pub fn options(&self) -> anyhow::Result<relume::direct3d::Options> {
        Ok(relume::direct3d::Options::default())
    }
}
