//! What every kind of pipeline shares: its layout and its stages. A compute pipeline needs no more.

use std::ffi::CString;

use ash::vk;
use relume_plan::{Plan, Stage};

use crate::descriptors::Sets;
use crate::memory::Memory;
use crate::session::Session;
use crate::{Error, Result, Shader, enums, failed, require};

/// The shaders of a run, with all that they see.
pub struct Program<'a> {
    pub session: &'a Session<'a>,
    pub layout: vk::PipelineLayout,
    modules: Vec<Module>,
    sets: Sets,
    push_constants: Vec<u8>,
    constants: Vec<vk::SpecializationMapEntry>,
    constant_bytes: Vec<u8>,
}

struct Module {
    stage: Stage,
    handle: vk::ShaderModule,
    entry_point: CString,
    required_subgroup_size: Option<u32>,
}

impl<'a> Program<'a> {
    pub fn new(session: &'a Session, plan: &Plan, memory: &Memory, shaders: &[Shader]) -> Result<Self> {
        let modules = shaders.iter().map(|shader| Module::new(session, shader, plan.subgroup_size));
        let modules = modules.collect::<Result<_>>()?;
        let sets = Sets::new(session, plan, memory)?;

        // With the whole range, a shader may declare more than the plan fills.
        let size = session.device.properties.limits.max_push_constants_size;
        let mut push_constants = memory.push_constants.clone();
        require!(push_constants.len() <= size as usize, "the device has only {size} bytes of push constants");
        push_constants.resize(size as usize, 0);
        let ranges = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets.layouts).push_constant_ranges(&ranges);
        // SAFETY: the sets and the range are within the limits of the device.
        let layout = unsafe {
            let layout = session.api.create_pipeline_layout(&info, None);
            session.own("lay out a pipeline", layout, ash::Device::destroy_pipeline_layout)?
        };

        let mut constants = Vec::new();
        let mut constant_bytes = Vec::new();
        for constant in &plan.specialization {
            let offset = constant_bytes.len() as u32;
            let size = constant.bytes.len();
            constants.push(vk::SpecializationMapEntry { constant_id: constant.id, offset, size });
            constant_bytes.extend(&constant.bytes);
        }
        Ok(Self { session, layout, modules, sets, push_constants, constants, constant_bytes })
    }

    /// The stage of each shader, in the caller's order.
    pub fn stages(&self) -> Vec<Stage> {
        self.modules.iter().map(|module| module.stage).collect()
    }

    /// Has `create` make one pipeline of the stages, and records binding it with the sets and the push constants.
    pub fn bind(
        &self,
        point: vk::PipelineBindPoint,
        create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo]) -> std::result::Result<Vec<vk::Pipeline>, vk::Result>,
    ) -> Result<vk::Pipeline> {
        let constants = vk::SpecializationInfo::default().map_entries(&self.constants).data(&self.constant_bytes);
        let mut sizes = vec![vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default(); self.modules.len()];
        let mut stages = Vec::new();
        for (module, size) in self.modules.iter().zip(&mut sizes) {
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(enums::stage(module.stage));
            let mut stage = stage.module(module.handle).name(&module.entry_point).specialization_info(&constants);
            if let Some(lanes) = module.required_subgroup_size {
                size.required_subgroup_size = lanes;
                stage = stage.push_next(size);
            }
            stages.push(stage);
        }
        let pipelines = create(&stages).map_err(failed("create the pipeline"))?;
        let Session { api, commands, .. } = *self.session;
        // SAFETY: the pipeline is new and has this layout, which was made from the sets and the push constants.
        unsafe {
            let pipeline = self.session.own("create the pipeline", Ok(pipelines[0]), ash::Device::destroy_pipeline)?;
            api.cmd_bind_pipeline(commands, point, pipeline);
            if !self.sets.handles.is_empty() {
                api.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &self.sets.handles, &[]);
            }
            api.cmd_push_constants(commands, self.layout, vk::ShaderStageFlags::ALL, 0, &self.push_constants);
            Ok(pipeline)
        }
    }

    /// Records a dispatch.
    pub fn dispatch(&self, [x, y, z]: [u32; 3]) -> Result<()> {
        require!(self.stages() == [Stage::Compute], "a dispatch needs one compute shader, not {:?}", self.stages());
        let Session { api, commands, device, .. } = *self.session;
        let most = device.properties.limits.max_compute_work_group_count;
        require!(x <= most[0] && y <= most[1] && z <= most[2], "the device takes at most {most:?} workgroups");
        self.bind(vk::PipelineBindPoint::COMPUTE, |stages| {
            let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(self.layout);
            // SAFETY: the shader is valid for the layout, by the contract of this crate.
            unsafe { api.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }.map_err(|error| error.1)
        })?;
        // SAFETY: a compute pipeline is bound, and the counts are within the limits.
        unsafe { api.cmd_dispatch(commands, x, y, z) };
        Ok(())
    }
}

impl Module {
    fn new(session: &Session, shader: &Shader, subgroup_size: Option<u32>) -> Result<Self> {
        let Shader { stage, words, entry_point } = *shader;
        let features = &session.device.features;
        let has_stage = match stage {
            Stage::Vertex | Stage::Fragment | Stage::Compute => true,
            Stage::TessControl | Stage::TessEval => features.has("tessellationShader"),
            Stage::Geometry => features.has("geometryShader"),
            Stage::Task => features.has("taskShader"),
            Stage::Mesh => features.has("meshShader"),
            _ => features.has("rayTracingPipeline"),
        };
        require!(has_stage, "the device has no {stage:?} stage");
        require!(!words.is_empty(), "the {stage:?} shader is empty");
        let entry_point = CString::new(entry_point).map_err(|_| Error("an entry point's name has a NUL".to_owned()))?;
        let required_subgroup_size = subgroup_size.map_or(Ok(None), |size| size_to_require(session, stage, size))?;
        // SAFETY: the words are valid SPIR-V, by the contract of this crate.
        let handle = unsafe {
            let module = session.api.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None);
            session.own("take a shader", module, ash::Device::destroy_shader_module)?
        };
        Ok(Self { stage, handle, entry_point, required_subgroup_size })
    }
}

/// Gives `None` where the stage has that size without asking.
fn size_to_require(session: &Session, stage: Stage, size: u32) -> Result<Option<u32>> {
    let properties = &session.device.properties;
    let (smallest, largest) = properties.subgroup_sizes.clone().into_inner();
    if smallest == largest || !properties.sized_stages.contains(enums::stage(stage)) {
        let usual = properties.subgroup_size;
        require!(size == usual, "the device runs {stage:?} shaders in subgroups of {usual} lanes, not {size}");
        return Ok(None);
    }
    let is_offered = size.is_power_of_two() && properties.subgroup_sizes.contains(&size);
    require!(is_offered, "the device has subgroups of {smallest} to {largest} lanes, not {size}");
    Ok(Some(size))
}
