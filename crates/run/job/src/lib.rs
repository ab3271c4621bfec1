//! Job files: shaders with their data, compiled and run. **Internal:** it has no stable API; use the `relume` crate.
//!
//! [`Job::load`] reads a job and its files. [`Job::prepare`] compiles the stages and, through the binder of the job's
//! format, places the data where the reflection wants it. The result runs on Vulkan or in the interpreter.
#![forbid(unsafe_code)]

pub mod bind;
mod interpret;
mod job;
mod syntax;
mod work;

use anyhow::{Context, Result};
pub use job::{Attribute, Buffer, Job, Place, Source, Texture};
use relume::{EntryPoint, Options, Output, Target, Varying};
use relume_device::{Demands, Device};
use relume_ir::Module;
use relume_ir::spirv::ExecutionModel;
use relume_plan::{Outcome, Plan, Stage};
pub use syntax::{Register, RegisterClass, Topology};

/// The subgroup size of the interpreter, unless one is asked for.
const DEFAULT_SUBGROUP_SIZE: u32 = 32;

/// A compiled stage.
#[derive(Clone, Debug)]
pub struct Shader {
    /// Its stage.
    pub stage: Stage,
    /// The name of its entry point.
    pub entry_point: String,
    /// Its code, for Vulkan.
    pub output: Output,
    /// The IR that the code was written from, for the interpreter.
    pub module: Module,
}

/// A job that is ready to run.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// The memory and the work.
    pub plan: Plan,
    /// The stages, in the order of the pipeline.
    pub shaders: Vec<Shader>,
}

/// What executes a job.
#[derive(Clone, Copy)]
pub enum Backend<'a> {
    /// A Vulkan device.
    Vulkan(&'a Device),
    /// The reference interpreter.
    Interpreter,
}

impl Backend<'_> {
    /// What to compile for, with this subgroup size or else the usual one.
    pub fn target(self, subgroup_size: Option<u32>) -> Target {
        let (target, usual_size) = match self {
            Backend::Vulkan(device) => (device.target(), device.subgroup_size()),
            Backend::Interpreter => (Target::default(), DEFAULT_SUBGROUP_SIZE),
        };
        let size = subgroup_size.unwrap_or(usual_size);
        target.with_subgroup_sizes(size..=size)
    }
}

impl Job {
    /// Compiles the job with the default options, and runs it.
    pub fn run(&self, backend: Backend, subgroup_size: Option<u32>) -> Result<Outcome> {
        let prepared = self.prepare(&Options::new(), &backend.target(subgroup_size))?;
        prepared.run(backend).with_context(|| self.path.display().to_string())
    }
}

/// A job's stage, as the reflection names it.
fn reflected(stage: Stage) -> relume::Stage {
    match stage {
        Stage::Vertex => relume::Stage::Vertex,
        Stage::TessControl => relume::Stage::TessControl,
        Stage::TessEval => relume::Stage::TessEval,
        Stage::Geometry => relume::Stage::Geometry,
        Stage::Fragment => relume::Stage::Fragment,
        _ => relume::Stage::Compute,
    }
}

impl Shader {
    /// Its entry point in the IR.
    fn entry(&self) -> Option<&relume_ir::EntryPoint> {
        let model = match self.stage {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::TessControl => ExecutionModel::TessellationControl,
            Stage::TessEval => ExecutionModel::TessellationEvaluation,
            Stage::Geometry => ExecutionModel::Geometry,
            Stage::Fragment => ExecutionModel::Fragment,
            _ => ExecutionModel::GLCompute,
        };
        let mut entries = self.module.entry_points.iter();
        entries.find(|entry| entry.model == model && self.module.symbols[entry.name] == self.entry_point)
    }
    /// A driver may do anything with a shader that asks for more than it has.
    fn check_needs(&self, device: &Device) -> Result<()> {
        let Some(reflection) = &self.output.reflection else { return Ok(()) };
        device.check_features(&reflection.features)?;
        let is_own = |entry_point: &&EntryPoint| {
            entry_point.name == self.entry_point && entry_point.stage == reflected(self.stage)
        };
        let Some(entry_point) = reflection.entry_points().find(is_own) else { return Ok(()) };
        let locations = |varyings: &[Varying]| {
            let ends =
                varyings.iter().filter_map(|varying| Some(varying.location?.saturating_add(varying.location_count)));
            ends.max().unwrap_or(0)
        };
        let demands = Demands {
            stage: self.stage,
            workgroup_size: entry_point.workgroup_size,
            workgroup_memory_bytes: entry_point.workgroup_memory_bytes,
            push_constant_bytes: reflection.push_constant_bytes,
            input_locations: locations(&entry_point.inputs),
            output_locations: locations(&entry_point.outputs),
        };
        Ok(device.check_limits(&demands)?)
    }
}

impl Prepared {
    /// Runs the stages.
    pub fn run(&self, backend: Backend) -> Result<Outcome> {
        let Backend::Vulkan(device) = backend else { return interpret::run(&self.plan, &self.shaders) };
        let shaders = self.shaders.iter().map(|shader| {
            shader.check_needs(device).with_context(|| format!("the {:?} shader", shader.stage))?;
            let words = shader.output.code.words().context("Vulkan runs only SPIR-V")?;
            Ok(relume_device::Shader { stage: shader.stage, words, entry_point: &shader.entry_point })
        });
        Ok(device.run(&self.plan, &shaders.collect::<Result<Vec<_>>>()?)?)
    }
}
