//! Finds a device and opens it.

use std::ffi::c_char;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use ash::vk;
use relume_target::Target;

use crate::features::Features;
use crate::{Error, Result, failed, require};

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

/// Owns the instance, and keeps the loader in memory for as long.
pub(crate) struct Instance {
    pub api: ash::Instance,
    _loader: ash::Entry,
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
        let instance = Instance::open()?;
        let (physical, queue_family) = instance.choose_device()?;
        let mut features = Features::of(&instance.api, physical)?;
        let properties = Properties::of(&instance.api, physical, &features);

        let extensions: Vec<*const c_char> = features.extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let mut chain = features.chain();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        // SAFETY: the queue family, the extensions and the features are those that the device reported.
        let api = unsafe { instance.api.create_device(physical, &info.push_next(&mut chain), None) };
        let api = api.map_err(failed("open the device"))?;
        // SAFETY: the device was created with this queue.
        let queue = Mutex::new(unsafe { api.get_device_queue(queue_family, 0) });
        Ok(Self { api, physical, queue, queue_family, features, properties, instance })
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
        let lacking = names.iter().find(|name| self.features.lacks(name));
        lacking.map_or(Ok(()), |name| Err(Error(format!("it needs the feature {name}, which {} lacks", self.name()))))
    }

    /// Fails if a compute shader cannot have workgroups of this size.
    pub fn check_workgroup_size(&self, size: [u32; 3]) -> Result<()> {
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

impl Instance {
    fn open() -> Result<Self> {
        // SAFETY: this runs the initializers of the system's Vulkan loader.
        let loader = unsafe { ash::Entry::load() };
        let loader = loader.map_err(|error| Error(format!("there is no Vulkan loader: {error}")))?;
        let application = vk::ApplicationInfo::default().application_name(c"relume").api_version(vk::API_VERSION_1_3);
        // SAFETY: the structure asks for no layer and no extension.
        let api =
            unsafe { loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None) };
        let api = api.map_err(|result| Error(format!("the Vulkan loader has no usable driver: {result:?}")))?;
        Ok(Self { api, _loader: loader })
    }

    /// The best device, with a queue family that both draws and computes.
    fn choose_device(&self) -> Result<(vk::PhysicalDevice, u32)> {
        use vk::PhysicalDeviceType as Type;
        const PREFERENCE: [Type; 5] =
            [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::OTHER, Type::CPU];
        // SAFETY: the instance is alive.
        let devices = unsafe { self.api.enumerate_physical_devices() }.map_err(failed("list the devices"))?;
        let usable = devices.into_iter().filter_map(|device| {
            // SAFETY: the device comes from this instance.
            let (properties, families) = unsafe {
                let families = self.api.get_physical_device_queue_family_properties(device);
                (self.api.get_physical_device_properties(device), families)
            };
            let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let family = families.iter().position(|family| family.queue_flags.contains(wanted))?;
            let rank = PREFERENCE.iter().position(|&kind| kind == properties.device_type)?;
            (properties.api_version >= vk::API_VERSION_1_3).then_some((rank, device, family as u32))
        });
        let best = usable.min_by_key(|&(rank, ..)| rank).map(|(_, device, family)| (device, family));
        best.ok_or_else(|| Error("no device has Vulkan 1.3".to_owned()))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, if there was one, has been destroyed.
        unsafe { self.api.destroy_instance(None) };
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
        let target = features
            .target(&properties_of(instance, device))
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
