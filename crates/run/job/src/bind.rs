//! Compiles the stages of a job, and places its data where their reflection wants it.
//!
//! Each format has a binder, which does what an emulator or a Direct3D layer would do for a draw.

mod direct3d;
mod gcn;
mod maxwell;
mod spirv;

use anyhow::{Context, Result, anyhow, ensure};
use relume::{Compiler, Format, Input, Options, Reflection, Target};
use relume_ir::spirv::ExecutionMode;
use relume_plan::{Draw, Plan, Primitives, Stage, Work};

use crate::{Job, Prepared, Shader, Source};

/// What a binder works on.
#[derive(Debug)]
pub struct Binder {
    /// Starts with the job's work, blocks and textures. The binder adds descriptors, attributes and blocks of its own.
    pub plan: Plan,
    /// The device that the run is for.
    pub target: Target,
    options: Options,
    compiler: Compiler,
    shaders: Vec<Shader>,
}

impl Job {
    /// Compiles the stages for a target, and binds the data. A target with one subgroup size is run with it.
    pub fn prepare(&self, options: &Options, target: &Target) -> Result<Prepared> {
        let mut binder = Binder {
            plan: self.plan.clone(),
            target: target.clone(),
            options: options.clone().with_target(target.clone()).with_reflection(true),
            compiler: Compiler::new(),
            shaders: Vec::new(),
        };
        let (smallest, largest) = target.subgroup_sizes().into_inner();
        binder.plan.subgroup_size = if smallest == largest { Some(smallest) } else { None };
        let bound = match self.format {
            Format::Spirv => spirv::bind(self, &mut binder),
            Format::Gcn => gcn::bind(self, &mut binder),
            Format::Maxwell => maxwell::bind(self, &mut binder),
            _ => direct3d::bind(self, &mut binder),
        };
        let checked = bound
            .and_then(|()| binder.check_primitives())
            .and_then(|()| binder.plan.check().map_err(|cause| anyhow!(cause)));
        checked.with_context(|| self.path.display().to_string())?;
        Ok(Prepared { plan: binder.plan, shaders: binder.shaders })
    }
}

impl Binder {
    /// The options that the caller wants, with the target, for the binder to add its own to.
    pub fn options(&self) -> Options {
        self.options.clone()
    }

    /// Compiles a stage and adds it to the pipeline. The input is usually `source.input()`.
    pub fn compile(&mut self, source: &Source, input: Input, options: &Options) -> Result<Reflection> {
        let file = source.path.display();
        let output = self.compiler.compile(input, options).with_context(|| file.to_string())?;
        let reflection = output.reflection.clone().context("a binder needs the reflection")?;
        if let (Some((smallest, largest)), Some(size)) = (reflection.subgroup_sizes, self.plan.subgroup_size) {
            let fits = (smallest..=largest).contains(&size);
            ensure!(fits, "{file}: it needs subgroups of {smallest} to {largest} lanes, and the run has {size}");
        }
        let wanted = crate::reflected(source.stage);
        let name = format!("{wanted:?}").to_lowercase();
        let entry_point = reflection.entry_points().find(|entry_point| entry_point.stage == wanted);
        let entry_point = entry_point.with_context(|| format!("{file}: it is not a {name} shader"))?.name.clone();
        self.shaders.push(Shader { stage: source.stage, entry_point, output, module: self.compiler.module().clone() });
        Ok(reflection)
    }

    /// A driver may do anything with a geometry shader that gets another primitive than it takes.
    fn check_primitives(&self) -> Result<()> {
        use relume_plan::Topology::*;
        let Work::Draw(Draw { primitives: Primitives::Vertices { topology, .. }, .. }) = self.plan.work else {
            return Ok(());
        };
        let declares = |stages: &[Stage], mode| {
            let shaders = self.shaders.iter().filter(|shader| stages.contains(&shader.stage));
            shaders.filter_map(Shader::entry).any(|entry| entry.mode(mode).is_some())
        };
        let tessellates_with = |mode| declares(&[Stage::TessControl, Stage::TessEval], mode);
        let (mode, name) = match topology {
            PatchList(_) if tessellates_with(ExecutionMode::PointMode) => (ExecutionMode::InputPoints, "points"),
            PatchList(_) if tessellates_with(ExecutionMode::Isolines) => (ExecutionMode::InputLines, "lines"),
            PointList => (ExecutionMode::InputPoints, "points"),
            LineList | LineStrip => (ExecutionMode::InputLines, "lines"),
            TriangleList | TriangleStrip | PatchList(_) => (ExecutionMode::Triangles, "triangles"),
            LineListWithAdjacency => (ExecutionMode::InputLinesAdjacency, "lines with adjacency"),
            TriangleListWithAdjacency => (ExecutionMode::InputTrianglesAdjacency, "triangles with adjacency"),
        };
        let has_geometry = self.shaders.iter().any(|shader| shader.stage == Stage::Geometry);
        let fits = !has_geometry || declares(&[Stage::Geometry], mode);
        ensure!(fits, "the geometry shader gets {name}, and takes another primitive");
        Ok(())
    }

    /// Gives each of the job's attributes to the vertex shader at its own location.
    pub fn add_attributes(&mut self, job: &Job) {
        for attribute in &job.attributes {
            self.plan.add_attribute(attribute.input);
        }
    }
}
