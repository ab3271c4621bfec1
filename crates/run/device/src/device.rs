//! Finds a device and opens it.

use std::ffi::c_char;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use ash::vk;
use relume_plan::Stage;
use relume_target::Target;

use crate::features::Features;
use crate::instance::Instance;
use crate::{Result, failed, require};

/// A Vulkan device with robust access and every feature that shaders can use. Threads may share it.
pub struct Device {
    pub(crate) api: ash::Device,
    pub(crate) physical: vk::PhysicalDevice,
    pub(crate) queue: Mutex<vk::Queue>,
    pub(crate) queue_family: u32,
    pub(crate) features: Features,
    pub(crate) properties: Properties,
    pub(crate) instance: Instance,
}

/// What running any plan takes.
const RUNNER_FEATURES: [&str; 3] = ["bufferDeviceAddress", "dynamicRendering", "synchronization2"];

/// How much a shader needs of what a device limits.
#[derive(Clone, Copy, Debug)]
pub struct Demands {
    /// Its stage.
    pub stage: Stage,
    /// The size of its workgroup, if it has one.
    pub workgroup_size: Option<[u32; 3]>,
    /// Its shared memory.
    pub workgroup_memory_bytes: u32,
    /// Its push constants.
    pub push_constant_bytes: u32,
    /// One more than the highest location of its inputs.
    pub input_locations: u32,
    /// The same for its outputs.
    pub output_locations: u32,
}

pub(crate) struct Properties {
    pub name: String,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub subgroup_size: u32,
    pub subgroup_sizes: RangeInclusive<u32>,
    /// The stages that can ask for a subgroup size.
    pub sized_stages: vk::ShaderStageFlags,
    target: Target,
}

impl Device {
    /// Opens the best Vulkan 1.3 device that the loader offers: a discrete one first, and a software one last.
    pub fn open() -> Result<Self> {
        Self::open_with(Instance::open(false)?, |_| true)
    }

    /// Opens it under the validation layer, with no features but these and those that the runner itself needs.
    pub fn open_validated(features: &[String]) -> Result<Self> {
        let is_wanted = |name: &str| RUNNER_FEATURES.contains(&name) || features.iter().any(|wanted| wanted == name);
        Self::open_with(Instance::open(true)?, is_wanted)
    }

    fn open_with(instance: Instance, is_wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let (physical, queue_family) = instance.choose_device()?;
        let mut features = Features::of(&instance.api, physical)?;
        features.retain(is_wanted);
        let properties = Properties::of(&instance.api, physical, &features);
        let extensions: Vec<*const c_char> = features.extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let mut chain = features.chain();
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        info.p_next = chain.head();
        // SAFETY: the queue family, the extensions and the features are among those that the device reported.
        let api = unsafe { instance.api.create_device(physical, &info, None) }.map_err(failed("open the device"))?;
        // SAFETY: the device was created with this queue.
        let queue = Mutex::new(unsafe { api.get_device_queue(queue_family, 0) });
        Ok(Self { api, physical, queue, queue_family, features, properties, instance })
    }

    /// What the validation layer has reported since the last call, if the device was opened under it.
    pub fn take_complaints(&self) -> Vec<String> {
        self.instance.take_complaints()
    }

    /// Hands a module to the device and takes it back, so that the validation layer sees it.
    pub fn show(&self, words: &[u32]) -> Result<()> {
        // SAFETY: the words are valid SPIR-V, by the contract of this crate, and the module is destroyed once.
        unsafe {
            let module = self.api.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None);
            self.api.destroy_shader_module(module.map_err(failed("take a shader"))?, None);
        }
        Ok(())
    }

    /// The name that the driver gives it.
    pub fn name(&self) -> &str {
        &self.properties.name
    }

    /// What shaders for this device may use.
    pub fn target(&self) -> Target {
        self.properties.target.clone()
    }

    /// The subgroup size of a pipeline that asks for none.
    pub fn subgroup_size(&self) -> u32 {
        self.properties.subgroup_size
    }

    /// Fails if the device lacks one of these features, which have their names in the API.
    pub fn check_features(&self, names: &[String]) -> Result<()> {
        for name in names {
            require!(self.features.has(name), "it needs the feature {name}, which {} lacks", self.name());
        }
        Ok(())
    }

    /// Fails if a shader needs more of something than the device has.
    pub fn check_limits(&self, demands: &Demands) -> Result<()> {
        const COMPONENTS_PER_LOCATION: u32 = 4;
        let limits = &self.properties.limits;
        let (inputs, outputs) = match demands.stage {
            Stage::Vertex => {
                (limits.max_vertex_input_attributes * COMPONENTS_PER_LOCATION, limits.max_vertex_output_components)
            }
            Stage::TessControl => (
                limits.max_tessellation_control_per_vertex_input_components,
                limits.max_tessellation_control_per_vertex_output_components,
            ),
            Stage::TessEval => (
                limits.max_tessellation_evaluation_input_components,
                limits.max_tessellation_evaluation_output_components,
            ),
            Stage::Geometry => (limits.max_geometry_input_components, limits.max_geometry_output_components),
            Stage::Fragment => {
                (limits.max_fragment_input_components, limits.max_fragment_output_attachments * COMPONENTS_PER_LOCATION)
            }
            _ => (u32::MAX, u32::MAX),
        };
        let amounts = [
            ("bytes of shared memory", demands.workgroup_memory_bytes, limits.max_compute_shared_memory_size),
            ("bytes of push constants", demands.push_constant_bytes, limits.max_push_constants_size),
            ("input locations", demands.input_locations, inputs / COMPONENTS_PER_LOCATION),
            ("output locations", demands.output_locations, outputs / COMPONENTS_PER_LOCATION),
        ];
        for (things, amount, most) in amounts {
            require!(amount <= most, "it needs {amount} {things}, and the device has {most}");
        }
        match demands.workgroup_size {
            Some(size) if demands.stage == Stage::Compute => self.check_workgroup_size(size),
            _ => Ok(()),
        }
    }

    fn check_workgroup_size(&self, size: [u32; 3]) -> Result<()> {
        let limits = &self.properties.limits;
        let most = limits.max_compute_work_group_size;
        let total = limits.max_compute_work_group_invocations;
        let fits = size.iter().zip(most).all(|(length, most)| (1..=most).contains(length));
        let fits = fits && size.into_iter().fold(1, u32::saturating_mul) <= total;
        require!(fits, "its workgroup is {size:?}, and the device takes at most {most:?} and {total} invocations");
        Ok(())
    }

    /// The properties of an extension that the device has.
    pub(crate) fn extension_properties<T: Default + vk::ExtendsPhysicalDeviceProperties2>(&self) -> T {
        properties_of(&self.instance.api, self.physical)
    }

    /// What the device can do with a format.
    pub(crate) fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: the device comes from this instance.
        unsafe { self.instance.api.get_physical_device_format_properties(self.physical, format) }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: sessions borrow the device, so all that they created is gone. The instance is dropped afterwards.
        unsafe { self.api.destroy_device(None) };
    }
}

impl Properties {
    fn of(instance: &ash::Instance, device: vk::PhysicalDevice, features: &Features) -> Self {
        // SAFETY: the device comes from this instance.
        let (core, memory) = unsafe {
            (instance.get_physical_device_properties(device), instance.get_physical_device_memory_properties(device))
        };
        let subgroups: vk::PhysicalDeviceSubgroupProperties = properties_of(instance, device);
        let sizes: vk::PhysicalDeviceSubgroupSizeControlProperties = properties_of(instance, device);
        let subgroup_sizes = sizes.min_subgroup_size..=sizes.max_subgroup_size;
        let floats: vk::PhysicalDeviceFloatControlsProperties = properties_of(instance, device);
        let has = |name: &str| match name {
            "shaderSignedZeroInfNanPreserveFloat32" => floats.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE,
            "shaderSignedZeroInfNanPreserveFloat16" => floats.shader_signed_zero_inf_nan_preserve_float16 == vk::TRUE,
            "shaderSignedZeroInfNanPreserveFloat64" => floats.shader_signed_zero_inf_nan_preserve_float64 == vk::TRUE,
            "shaderDenormPreserveFloat16" => floats.shader_denorm_preserve_float16 == vk::TRUE,
            "shaderDenormPreserveFloat64" => floats.shader_denorm_preserve_float64 == vk::TRUE,
            "shaderDenormFlushToZeroFloat32" => floats.shader_denorm_flush_to_zero_float32 == vk::TRUE,
            "shaderDenormPreserveFloat32" => floats.shader_denorm_preserve_float32 == vk::TRUE,
            _ => features.has(name),
        };
        let target = Target::default()
            .with_device_features(has)
            .with_subgroup_sizes(subgroup_sizes.clone())
            .with_storage_buffer_alignment(core.limits.min_storage_buffer_offset_alignment as u32);
        Self {
            name: core.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(),
            limits: core.limits,
            memory,
            subgroup_size: subgroups.subgroup_size,
            subgroup_sizes,
            sized_stages: sizes.required_subgroup_size_stages,
            target,
        }
    }
}

fn properties_of<T>(instance: &ash::Instance, device: vk::PhysicalDevice) -> T
where
    T: Default + vk::ExtendsPhysicalDeviceProperties2,
{
    let mut properties = T::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
    // SAFETY: the device comes from this instance, and skips a structure that it does not know.
    unsafe { instance.get_physical_device_properties2(device, &mut chain) };
    properties
}
