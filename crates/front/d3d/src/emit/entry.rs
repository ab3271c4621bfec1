//! The entry point, and the code that Vulkan needs around Direct3D's functions.

use std::ops::RangeInclusive;

use relume_ir::spirv::{BuiltIn, ExecutionMode as Mode, StorageClass};
use relume_ir::{EntityRef, EntryPoint, Error, Form, Function, FunctionId, Module, Op, Result, Terminator, Type};
use relume_lift::barriers::Barrier;
use relume_target::{Feature, Lifted};

use super::modes::{add_stage_modes, execution_model};
use super::varyings::Port;
use super::{Context, Emitter};
use crate::api::Resource;
use crate::shader::interpolation::{LINEAR_SAMPLE, SAMPLE};
use crate::shader::{Signature, Stage, SystemValue};

impl Emitter<'_, '_> {
    /// Calls a function that has no parameters and no result.
    pub fn call(&mut self, function: FunctionId) {
        self.emit_with(Op::FunctionCall, Type::VOID, &[], &[function.index() as u32]);
    }

    /// Copies the invocation's control point from the inputs to the outputs of the same semantic.
    fn pass_control_point(&mut self) -> Result<()> {
        let shader = self.context.shader;
        for (to, output) in shader.outputs.iter().enumerate() {
            let source = shader.inputs.iter().position(|input| input.has_semantic(&output.name, output.semantic_index));
            let Some(from) = source else { continue };
            for row in 0..output.rows.min(shader.inputs[from].rows) {
                let port = Port { signature: Signature::Input, element: from, row: self.u32(row), vertex: None };
                let mut values = [None; 4];
                for column in 0..output.columns.min(shader.inputs[from].columns) {
                    values[column as usize] = Some(self.load_varying(port, column, output.ty)?);
                }
                self.store_varying(Port { signature: Signature::Output, element: to, ..port }, values)?;
            }
        }
        Ok(())
    }
}

impl Context<'_> {
    fn add_function(
        &mut self,
        module: &mut Module,
        body: impl FnOnce(&mut Emitter) -> Result<()>,
    ) -> Result<FunctionId> {
        let mut function = Function::new(module.symbols.add(&self.shader.name), Type::VOID, Form::Structured);
        let mut emitter = self.emitter(module, &mut function);
        body(&mut emitter)?;
        emitter.terminate(Terminator::Return(None));
        Ok(module.functions.push(function))
    }

    /// The main function of a hull shader. Without a function for the control points, they pass through.
    pub fn hull_main(
        &mut self,
        module: &mut Module,
        points: Option<FunctionId>,
        patch: FunctionId,
    ) -> Result<FunctionId> {
        self.add_function(module, |emitter| {
            match points {
                Some(function) => emitter.call(function),
                None if emitter.context.shader.properties.output_points > 0 => emitter.pass_control_point()?,
                None => {}
            }
            Barrier::PATCH.emit(emitter);
            let point = emitter.system_value(SystemValue::OutputControlPointId, 0)?;
            let is_first = emitter.compare_with(Op::IEqual, point, 0);
            let merge = emitter.begin_if(is_first);
            emitter.call(patch);
            emitter.end_if(merge);
            Ok(())
        })
    }

    /// Adds the entry point for a function of the module.
    pub fn finish(mut self, module: &mut Module, main: FunctionId) -> Result<Lifted<Resource>> {
        self.check_view_instancing()?;
        self.complete_interface(module)?;
        self.finish_descriptors(module);
        let main = self.wrap(module, main)?;
        self.add_wave_modes();
        // An invariant position needs no special values, so what it makes precise is not counted.
        let float_use = self.float_use(module);
        if self.options.pipeline.invariant_position {
            self.make_position_precise(module);
        }
        self.require_stage_features()?;
        self.lifted.subgroup_sizes = self.subgroup_sizes()?;
        let mut entry =
            EntryPoint::new(module.symbols.add(&self.shader.name), execution_model(self.shader.stage), main);
        add_stage_modes(self.shader, &mut entry)?;
        self.interface.finish(&mut entry);
        self.add_float_modes(&mut entry, float_use);
        self.kept_variables.sort_unstable();
        self.kept_variables.dedup();
        entry.interface = self.kept_variables;
        module.entry_points.push(entry);
        module.update_float_controls();
        Ok(self.lifted)
    }

    /// Puts the code around the shader's own that some features need, and gives the outermost function.
    fn wrap(&mut self, module: &mut Module, mut main: FunctionId) -> Result<FunctionId> {
        if self.has_ordered_view && self.shader.stage == Stage::Pixel {
            main = self.interlocked(module, main)?;
        }
        if self.lacks_viewport() && matches!(self.shader.stage, Stage::Vertex | Stage::Domain) {
            main = self.add_function(module, |emitter| {
                emitter.supply_viewport(None);
                emitter.call(main);
                Ok(())
            })?;
        }
        Ok(main)
    }

    /// The wave sizes that the shader declares and that its vendor's shuffles need, unless all will do.
    fn subgroup_sizes(&self) -> Result<Option<RangeInclusive<u32>>> {
        let declared = self.shader.properties.wave_sizes.map(|sizes| sizes.min..=sizes.max);
        let offered = self.target.subgroup_sizes();
        if self.least_lanes <= *offered.start() {
            return Ok(declared);
        }
        let (least, greatest) = declared.unwrap_or(offered).into_inner();
        if self.least_lanes > greatest {
            let cause =
                format!("a vendor's shuffle spans {} lanes, and a wave has at most {greatest}", self.least_lanes);
            return Err(Error::unsupported(cause));
        }
        Ok(Some(least.max(self.least_lanes)..=greatest))
    }

    fn runs_per_sample(&self) -> bool {
        self.shader.inputs.iter().any(|input| {
            input.system == SystemValue::SampleIndex || matches!(input.interpolation, SAMPLE | LINEAR_SAMPLE)
        })
    }

    /// Declares what matters without being used: outputs that the next stage may read, and per-sample shading.
    fn complete_interface(&mut self, module: &mut Module) -> Result<()> {
        let shader = self.shader;
        if shader.stage == Stage::Pixel {
            if self.runs_per_sample() {
                // Having this input makes the shader run for each sample.
                let sample = self.interface.built_in(module, BuiltIn::SampleId, StorageClass::Input);
                self.kept_variables.push(sample);
            }
            return Ok(());
        }
        for signature in [Signature::Output, Signature::Patch] {
            for (index, element) in shader.elements(signature).iter().enumerate() {
                if element.system == SystemValue::None && self.storage(signature) == StorageClass::Output {
                    self.varying(module, signature, index)?;
                }
            }
        }
        if shader.stage.has_stream_output() {
            self.check_stream_outputs()?;
        }
        Ok(())
    }

    /// Vulkan wants one critical section, outside all control flow, so it spans the shader.
    fn interlocked(&mut self, module: &mut Module, main: FunctionId) -> Result<FunctionId> {
        self.require(Feature::Interlock, "a rasterizer-ordered view")?;
        let mode =
            if self.runs_per_sample() { Mode::SampleInterlockOrderedEXT } else { Mode::PixelInterlockOrderedEXT };
        self.interface.add_mode(mode);
        self.add_function(module, |emitter| {
            emitter.effect(Op::BeginInvocationInterlockEXT, &[]);
            emitter.call(main);
            emitter.effect(Op::EndInvocationInterlockEXT, &[]);
            Ok(())
        })
    }

    fn require_stage_features(&self) -> Result<()> {
        match self.shader.stage {
            Stage::Mesh | Stage::Amplification => self.require(Feature::MeshShaders, "a mesh or amplification shader"),
            stage if stage.is_ray_tracing() => self.require(Feature::RayTracing, "a ray-tracing stage"),
            _ => Ok(()),
        }
    }
}
