//! Ray-tracing pipelines and their shader tables.

use ash::khr::ray_tracing_pipeline;
use ash::vk;
use relume_plan::{HitGroup, Stage, TraceRays};

use crate::pipeline::Program;
use crate::session::Session;
use crate::{Result, failed, require};

/// Deep enough for a hit shader to trace rays whose hit shaders do so again.
const RECURSION_DEPTH: u32 = 4;

/// A shader group with its record data.
struct Entry<'a> {
    group: vk::RayTracingShaderGroupCreateInfoKHR<'static>,
    record: &'a [u8],
}

type Properties = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>;

impl Program<'_> {
    /// Records a launch.
    pub fn trace_rays(&self, rays: &TraceRays) -> Result<()> {
        let Session { api, commands, device, .. } = self.session;
        let stages = self.stages();
        let hits = rays.hit_groups.iter().map(|group| hit_entry(group, &stages)).collect::<Result<_>>()?;
        let general = |stage| general_entries(rays, &stages, stage);
        let tables = [general(Stage::RayGeneration), general(Stage::Miss), hits, general(Stage::Callable)];
        require!(tables[0].len() == 1, "a launch needs one ray generation shader");

        let properties: Properties = device.extension_properties();
        let api = ray_tracing_pipeline::Device::new(&device.instance.api, api);
        let groups: Vec<_> = tables.iter().flatten().map(|entry| entry.group).collect();
        let pipeline = self.bind(vk::PipelineBindPoint::RAY_TRACING_KHR, |stages| {
            let info = vk::RayTracingPipelineCreateInfoKHR::default()
                .stages(stages)
                .groups(&groups)
                .max_pipeline_ray_recursion_depth(RECURSION_DEPTH.min(properties.max_ray_recursion_depth))
                .layout(self.layout);
            // SAFETY: each group names shaders of the right stages, which are valid by the contract of this crate.
            let pipelines =
                unsafe { api.create_ray_tracing_pipelines(Default::default(), Default::default(), &[info], None) };
            pipelines.map_err(|error| error.1)
        })?;

        let handle_size = properties.shader_group_handle_size as usize;
        // SAFETY: the pipeline has this many groups.
        let handles = unsafe {
            api.get_ray_tracing_shader_group_handles(pipeline, 0, groups.len() as u32, groups.len() * handle_size)
        };
        let handles = handles.map_err(failed("give the shader handles"))?;
        let mut handles = handles.chunks(handle_size);
        let [generation, misses, hits, callables] =
            tables.map(|table| upload(self.session, &properties, &table, &mut handles));
        let [width, height, depth] = rays.size;
        // SAFETY: the pipeline is bound, and the tables hold its handles.
        unsafe { api.cmd_trace_rays(*commands, &generation?, &misses?, &hits?, &callables?, width, height, depth) };
        Ok(())
    }
}

fn empty_group(kind: vk::RayTracingShaderGroupTypeKHR) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    vk::RayTracingShaderGroupCreateInfoKHR::default()
        .ty(kind)
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR)
}

fn general_entries<'a>(rays: &'a TraceRays, stages: &[Stage], wanted: Stage) -> Vec<Entry<'a>> {
    let entry = |index: usize| Entry {
        group: empty_group(vk::RayTracingShaderGroupTypeKHR::GENERAL).general_shader(index as u32),
        record: rays.records.iter().find(|record| record.0 == index).map_or(&[], |record| &record.1),
    };
    (0..stages.len()).filter(|&index| stages[index] == wanted).map(entry).collect()
}

fn hit_entry<'a>(group: &'a HitGroup, stages: &[Stage]) -> Result<Entry<'a>> {
    let shader = |index: Option<usize>, wanted: Stage| {
        let Some(index) = index else { return Ok(vk::SHADER_UNUSED_KHR) };
        require!(stages.get(index) == Some(&wanted), "a hit group needs shader {index} to be {wanted:?}");
        Ok(index as u32)
    };
    let kind = match group.intersection {
        Some(_) => vk::RayTracingShaderGroupTypeKHR::PROCEDURAL_HIT_GROUP,
        None => vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP,
    };
    let shaders = empty_group(kind)
        .closest_hit_shader(shader(group.closest_hit, Stage::ClosestHit)?)
        .any_hit_shader(shader(group.any_hit, Stage::AnyHit)?)
        .intersection_shader(shader(group.intersection, Stage::Intersection)?);
    Ok(Entry { group: shaders, record: &group.record })
}

/// Writes a shader table, taking a handle for each entry.
fn upload(
    session: &Session,
    properties: &Properties,
    table: &[Entry],
    handles: &mut std::slice::Chunks<u8>,
) -> Result<vk::StridedDeviceAddressRegionKHR> {
    let Some(longest) = table.iter().map(|entry| entry.record.len()).max() else { return Ok(Default::default()) };
    let stride = u64::from(properties.shader_group_handle_size) + longest as u64;
    let stride = stride.next_multiple_of(properties.shader_group_handle_alignment.into());
    require!(stride <= properties.max_shader_group_stride.into(), "a shader record of {longest} bytes is too large");
    let size = stride * table.len() as u64;
    let alignment = properties.shader_group_base_alignment;
    let buffer = session.buffer(size + u64::from(alignment), vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR)?;
    let start = buffer.aligned_offset(alignment);
    for ((entry, handle), offset) in table.iter().zip(handles).zip((start..).step_by(stride as usize)) {
        buffer.write(offset as usize, &[handle, entry.record].concat());
    }
    Ok(vk::StridedDeviceAddressRegionKHR { device_address: buffer.address + start, stride, size })
}
