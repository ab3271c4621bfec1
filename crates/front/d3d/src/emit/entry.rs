//! The entry point: its execution modes, and the code that Vulkan needs around Direct3D's functions.

use relume_ir::spirv::{BuiltIn, ExecutionMode as Mode, ExecutionModel, StorageClass};
use relume_ir::{EntityRef, EntryPoint, Error, ErrorKind, Form, Function, FunctionId, Module, Op, Result};
use relume_ir::{Terminator, Type};
use relume_lift::barriers::Barrier;
use relume_target::{Feature, Lifted};

use super::varyings::Port;
use super::{Context, Emitter};
use crate::api::{Resource, StreamOutput};
use crate::shader::interpolation::{LINEAR_SAMPLE, SAMPLE};
use crate::shader::primitive::*;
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
    pub fn finish(mut self, module: &mut Module, mut main: FunctionId) -> Result<Lifted<Resource>> {
        self.check_view_instancing()?;
        self.complete_interface(module)?;
        self.finish_descriptors(module);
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
        self.add_wave_modes();
        // An invariant position needs no special values, so what it makes precise is not counted.
        let float_use = self.float_use(module);
        if self.options.pipeline.invariant_position {
            self.make_position_precise(module);
        }
        self.require_stage_features()?;
        let mut entry =
            EntryPoint::new(module.symbols.add(&self.shader.name), execution_model(self.shader.stage), main);
        self.add_stage_modes(&mut entry)?;
        self.interface.finish(&mut entry);
        self.add_float_modes(&mut entry, float_use);
        self.kept_variables.sort_unstable();
        self.kept_variables.dedup();
        entry.interface = self.kept_variables;
        module.entry_points.push(entry);
        module.update_float_controls();
        self.lifted.subgroup_sizes = self.shader.properties.wave_sizes.map(|(least, greatest)| least..=greatest);
        if self.least_lanes > *self.target.subgroup_sizes().start() {
            let (least, greatest) = self.lifted.subgroup_sizes.unwrap_or(self.target.subgroup_sizes()).into_inner();
            if self.least_lanes > greatest {
                let cause =
                    format!("a vendor's shuffle spans {} lanes, and a wave has at most {greatest}", self.least_lanes);
                return Err(Error::unsupported(cause));
            }
            self.lifted.subgroup_sizes = Some(least.max(self.least_lanes)..=greatest);
        }
        Ok(self.lifted)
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
        if matches!(shader.stage, Stage::Vertex | Stage::Domain | Stage::Geometry) {
            self.check_stream_outputs()?;
        }
        Ok(())
    }

    fn check_stream_outputs(&self) -> Result<()> {
        for StreamOutput { semantic, index, stream, .. } in &self.options.pipeline.stream_outputs {
            let mut outputs = self.shader.outputs.iter();
            if !outputs.any(|element| element.has_row(semantic, *index) && element.stream == *stream) {
                let cause = format!("stream output names {semantic}{index}, which is no output of stream {stream}");
                return Err(Error::new(ErrorKind::Options, cause));
            }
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

    fn add_stage_modes(&self, entry: &mut EntryPoint) -> Result<()> {
        let stage = self.shader.stage;
        let properties = &self.shader.properties;
        if stage.has_thread_groups() {
            if properties.threads.contains(&0) {
                return Err(Error::malformed("the thread group is empty"));
            }
            entry.add_mode(Mode::LocalSize, &properties.threads);
        }
        let mut choose = |what: &str, number: u32, modes: &[(u32, Mode)]| {
            let Some(&(_, mode)) = modes.iter().find(|(known, _)| *known == number) else {
                return Err(Error::unsupported(format!("Vulkan has no {what} like Direct3D's number {number}")));
            };
            entry.add_mode(mode, &[]);
            Ok(())
        };
        match stage {
            Stage::Pixel => {
                entry.add_mode(Mode::OriginUpperLeft, &[]);
                if properties.early_depth_test {
                    entry.add_mode(Mode::EarlyFragmentTests, &[]);
                }
            }
            Stage::Geometry => {
                choose("input primitive", properties.input_primitive, GEOMETRY_INPUTS)?;
                choose("output topology", properties.topology, GEOMETRY_OUTPUTS)?;
                entry.add_mode(Mode::Invocations, &[properties.instances.max(1)]);
                entry.add_mode(Mode::OutputVertices, &[properties.max_vertices.max(1)]);
            }
            Stage::Hull => {
                choose("domain", properties.domain, DOMAINS)?;
                choose("partitioning", properties.partitioning, PARTITIONINGS)?;
                if properties.output_primitive != OUTPUT_LINES {
                    choose("output primitive", properties.output_primitive, TESSELLATOR_OUTPUTS)?;
                }
                entry.add_mode(Mode::OutputVertices, &[properties.output_points.max(1)]);
            }
            Stage::Domain => choose("domain", properties.domain, DOMAINS)?,
            Stage::Mesh => {
                choose("output topology", properties.topology, MESH_OUTPUTS)?;
                entry.add_mode(Mode::OutputVertices, &[properties.max_vertices.max(1)]);
                entry.add_mode(Mode::OutputPrimitivesEXT, &[properties.max_primitives.max(1)]);
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn execution_model(stage: Stage) -> ExecutionModel {
    match stage {
        Stage::Pixel => ExecutionModel::Fragment,
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Hull => ExecutionModel::TessellationControl,
        Stage::Domain => ExecutionModel::TessellationEvaluation,
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::RayGeneration => ExecutionModel::RayGenerationKHR,
        Stage::Intersection => ExecutionModel::IntersectionKHR,
        Stage::AnyHit => ExecutionModel::AnyHitKHR,
        Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
        Stage::Miss => ExecutionModel::MissKHR,
        Stage::Callable => ExecutionModel::CallableKHR,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::Amplification => ExecutionModel::TaskEXT,
    }
}

const MESH_OUTPUTS: &[(u32, Mode)] = &[(1, Mode::OutputLinesEXT), (2, Mode::OutputTrianglesEXT)];
const GEOMETRY_INPUTS: &[(u32, Mode)] = &[
    (1, Mode::InputPoints),
    (2, Mode::InputLines),
    (3, Mode::Triangles),
    (LINE_WITH_ADJACENCY, Mode::InputLinesAdjacency),
    (TRIANGLE_WITH_ADJACENCY, Mode::InputTrianglesAdjacency),
];
/// A shader that emits nothing has topology 0.
const GEOMETRY_OUTPUTS: &[(u32, Mode)] =
    &[(0, Mode::OutputPoints), (1, Mode::OutputPoints), (3, Mode::OutputLineStrip), (5, Mode::OutputTriangleStrip)];
const DOMAINS: &[(u32, Mode)] = &[(1, Mode::Isolines), (2, Mode::Triangles), (3, Mode::Quads)];
const PARTITIONINGS: &[(u32, Mode)] = &[
    (1, Mode::SpacingEqual),
    (2, Mode::SpacingEqual),
    (3, Mode::SpacingFractionalOdd),
    (4, Mode::SpacingFractionalEven),
];
const TESSELLATOR_OUTPUTS: &[(u32, Mode)] =
    &[(1, Mode::PointMode), (3, Mode::VertexOrderCw), (4, Mode::VertexOrderCcw)];
/// Lines follow from the isoline domain, and need no mode.
const OUTPUT_LINES: u32 = 2;
