//! Runs a plan on a Vulkan 1.3 device. **Internal:** it has no stable API; use the `relume` crate.
//!
//! The loader is opened at run time, so a program that links this crate starts without a driver. A plan is checked
//! against the limits of the device before Vulkan sees it. Shaders are not: as in any Vulkan program, they must be
//! valid, and the plan must have a descriptor of the right kind for each one that they use.
#![allow(unsafe_code, reason = "every Vulkan command is a foreign call")]

mod acceleration;
mod capture;
mod descriptors;
mod device;
mod draw;
mod enums;
mod features;
mod image;
mod instance;
mod memory;
mod pipeline;
mod rays;
mod session;

use ash::vk;
pub use device::{Demands, Device};
use relume_plan::{Outcome, Plan, Stage, Work};

use crate::memory::Memory;
use crate::pipeline::Program;
use crate::session::Session;

/// Why there is no device, or why a plan did not run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;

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

impl<'a> Shader<'a> {
    /// A shader whose entry point is `main`.
    pub fn new(stage: Stage, words: &'a [u32]) -> Self {
        Self { stage, words, entry_point: "main" }
    }
}

impl Device {
    /// Runs a plan and waits for it.
    pub fn run(&self, plan: &Plan, shaders: &[Shader]) -> Result<Outcome> {
        plan.check().map_err(Error)?;
        let session = Session::begin(self)?;
        let memory = Memory::upload(&session, plan)?;
        let program = Program::new(&session, plan, &memory, shaders)?;
        session.barrier();
        let targets = match &plan.work {
            Work::Dispatch(counts) => {
                program.dispatch(*counts)?;
                None
            }
            Work::Draw(draw) => Some(program.draw(draw, &memory)?),
            Work::TraceRays(rays) => {
                program.trace_rays(rays)?;
                None
            }
        };
        session.barrier();
        memory.fetch_storage_images(&session);
        session.submit()?;
        let (colors, depths) = targets.map(|targets| targets.read()).unwrap_or_default();
        Ok(Outcome { blocks: memory.read_blocks(plan), colors, depths })
    }
}

/// Returns an [`Error`] with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error(format!($($message)+)));
        }
    };
}
use require;

/// Turns the failure of a Vulkan command into an error that says what was being done.
fn failed(task: &str) -> impl Fn(vk::Result) -> Error {
    move |result| Error(format!("Vulkan cannot {task}: {result:?}"))
}
