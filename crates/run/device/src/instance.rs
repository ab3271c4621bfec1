//! The Vulkan instance, with the validation layer if it is asked for.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use ash::ext::debug_utils;
use ash::vk;

use crate::{Error, Result, failed};

type Complaints = Mutex<Vec<String>>;

/// Owns the instance, and keeps the loader in memory for as long.
pub(crate) struct Instance {
    pub api: ash::Instance,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    complaints: Arc<Complaints>,
    loader: ash::Entry,
}

impl Instance {
    pub fn open(is_validated: bool) -> Result<Self> {
        // SAFETY: this runs the initializers of the system's Vulkan loader.
        let loader = unsafe { ash::Entry::load() };
        let loader = loader.map_err(|error| Error(format!("there is no Vulkan loader: {error}")))?;
        let application = vk::ApplicationInfo::default().application_name(c"relume").api_version(vk::API_VERSION_1_3);
        let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
        let extensions = [debug_utils::NAME.as_ptr()];
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if is_validated {
            info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        }
        // SAFETY: the names outlive the call.
        let api = unsafe { loader.create_instance(&info, None) };
        let api = api.map_err(|result| Error(format!("the Vulkan loader has no usable driver: {result:?}")))?;
        let mut instance = Self { api, messenger: None, complaints: Arc::default(), loader };
        if is_validated {
            instance.listen()?;
        }
        Ok(instance)
    }

    fn listen(&mut self) -> Result<()> {
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(note_complaint))
            .user_data(Arc::as_ptr(&self.complaints).cast_mut().cast());
        let api = debug_utils::Instance::new(&self.loader, &self.api);
        // SAFETY: the instance has the extension, and the list outlives the messenger.
        let messenger = unsafe { api.create_debug_utils_messenger(&info, None) };
        self.messenger = Some(messenger.map_err(failed("listen to the validation layer"))?);
        Ok(())
    }

    /// What the validation layer has reported since the last call.
    pub fn take_complaints(&self) -> Vec<String> {
        std::mem::take(&mut self.complaints.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The best device, with a queue family that both draws and computes.
    pub fn choose_device(&self) -> Result<(vk::PhysicalDevice, u32)> {
        use vk::PhysicalDeviceType as Type;
        const PREFERENCE: [Type; 5] =
            [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::OTHER, Type::CPU];
        // SAFETY: the instance is alive.
        let devices = unsafe { self.api.enumerate_physical_devices() }.map_err(failed("list the devices"))?;
        let usable = devices.into_iter().filter_map(|device| {
            // SAFETY: the device comes from this instance.
            let properties = unsafe { self.api.get_physical_device_properties(device) };
            if properties.api_version < vk::API_VERSION_1_3 {
                return None;
            }
            // SAFETY: as above.
            let families = unsafe { self.api.get_physical_device_queue_family_properties(device) };
            let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let family = families.iter().position(|family| family.queue_flags.contains(wanted))?;
            let rank = PREFERENCE.iter().position(|&kind| kind == properties.device_type)?;
            Some((rank, device, family as u32))
        });
        let best = usable.min_by_key(|&(rank, ..)| rank).map(|(_, device, family)| (device, family));
        best.ok_or_else(|| Error("no device has Vulkan 1.3".to_owned()))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device, if there was one, has been destroyed.
        unsafe {
            if let Some(messenger) = self.messenger {
                debug_utils::Instance::new(&self.loader, &self.api).destroy_debug_utils_messenger(messenger, None);
            }
            self.api.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn note_complaint(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    complaints: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes a valid message, and the pointer that `listen` gave it.
    let message = unsafe { (*data).message_as_c_str() }.unwrap_or_default();
    // SAFETY: as above.
    let complaints = unsafe { &*complaints.cast::<Complaints>() };
    complaints.lock().unwrap_or_else(PoisonError::into_inner).push(message.to_string_lossy().into_owned());
    vk::FALSE
}
