//! Runs a plan on a Vulkan device. **Internal:** it has no stable API; use the `relume` crate.

use relume_host::Target;
use relume_plan::{Outcome, Plan, Stage};

/// Why there is no device, or why a plan did not run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The code of a stage.
#[derive(Clone, Copy, Debug)]
pub struct Shader<'a> {
    /// Its stage.
    pub stage: Stage,
    /// Valid SPIR-V.
    pub words: &'a [u32],
    /// The name of its entry point.
    pub entry_point: &'a str,
}

/// A Vulkan device.
pub struct Device {}

impl Device {
    /// Opens the best device that the loader offers.
    pub fn open() -> Result<Self, Error> {
        Err(Error("Vulkan is not supported yet".to_owned()))
    }

    /// What shaders for this device may use.
    pub fn target(&self) -> Target {
        Target::default()
    }

    /// The subgroup size of a pipeline that asks for none.
    pub fn subgroup_size(&self) -> u32 {
        8
    }

    /// Runs a plan and waits for it.
    pub fn run(&self, _plan: &Plan, _shaders: &[Shader]) -> Result<Outcome, Error> {
        Err(Error("Vulkan is not supported yet".to_owned()))
    }
}
