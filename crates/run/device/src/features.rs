//! The features and extensions of a device, by their names in the API.

mod structures;

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};

use ash::vk;
use structures::{STRUCTURES, Structure};

/// Extensions that have no features to enable.
const PLAIN_EXTENSIONS: [&CStr; 12] = [
    c"VK_AMD_shader_trinary_minmax",
    c"VK_EXT_conservative_rasterization",
    c"VK_EXT_post_depth_coverage",
    c"VK_EXT_shader_stencil_export",
    c"VK_EXT_shader_subgroup_ballot",
    c"VK_EXT_shader_subgroup_vote",
    c"VK_EXT_shader_viewport_index_layer",
    c"VK_GOOGLE_decorate_string",
    c"VK_GOOGLE_hlsl_functionality1",
    c"VK_GOOGLE_user_type",
    c"VK_KHR_deferred_host_operations",
    c"VK_KHR_portability_subset",
];

/// No structure has more booleans.
const MAX_BOOLEANS: usize = 64;

/// What a device offers, or what is to be enabled.
#[derive(Clone, Debug, Default)]
pub struct Features {
    pub names: BTreeSet<&'static str>,
    pub extensions: Vec<&'static CStr>,
}

/// The memory of any structure of features. Vulkan touches only the booleans that the tag says it has.
#[repr(C)]
struct Node {
    tag: vk::StructureType,
    next: *mut c_void,
    booleans: [vk::Bool32; MAX_BOOLEANS],
}

/// Linked structures, with `VkPhysicalDeviceFeatures2` at their head.
pub struct Chain(Vec<Node>);

impl Chain {
    pub fn head(&mut self) -> *mut c_void {
        self.0.as_mut_ptr().cast()
    }
}

impl Features {
    /// All that a device offers.
    pub fn of(instance: &ash::Instance, device: vk::PhysicalDevice) -> crate::Result<Self> {
        // SAFETY: the device comes from this instance.
        let offered = unsafe { instance.enumerate_device_extension_properties(device) };
        let offered = offered.map_err(crate::failed("list the extensions"))?;
        let is_offered = |name: &&CStr| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let known = STRUCTURES.iter().filter_map(|structure| structure.extension).chain(PLAIN_EXTENSIONS);
        let mut features = Self { names: BTreeSet::new(), extensions: known.filter(is_offered).collect() };

        let mut chain = features.chain();
        // SAFETY: the chain holds only structures of Vulkan 1.3 and of extensions that the device has.
        unsafe { (instance.fp_v1_1().get_physical_device_features2)(device, chain.head().cast()) };
        let mut names = BTreeSet::new();
        for (structure, node) in features.structures().zip(&chain.0) {
            let answers = structure.features.iter().zip(node.booleans);
            names.extend(answers.filter(|&(_, answer)| answer == vk::TRUE).map(|(&name, _)| name));
        }
        features.names = names;
        Ok(features)
    }

    /// Keeps the features that are wanted, and the extensions that can be enabled with only those.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.names.retain(|name| is_wanted(name));
        if !self.has("shaderOutputViewportIndex") || !self.has("shaderOutputLayer") {
            self.extensions.retain(|&name| name != c"VK_EXT_shader_viewport_index_layer");
        }
    }

    /// Whether a feature such as `shaderFloat64`, or an extension, is among these.
    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name) || self.extensions.iter().any(|extension| extension.to_bytes() == name.as_bytes())
    }

    fn structures(&self) -> impl Iterator<Item = &'static Structure> {
        STRUCTURES.iter().filter(|structure| structure.extension.is_none_or(|name| self.extensions.contains(&name)))
    }

    /// The structures that the device knows, for a query or for creating the device.
    pub fn chain(&self) -> Chain {
        let mut nodes = Vec::new();
        for structure in self.structures() {
            let mut booleans = [vk::FALSE; MAX_BOOLEANS];
            for (boolean, name) in booleans.iter_mut().zip(structure.features) {
                *boolean = self.names.contains(name).into();
            }
            nodes.push(Node { tag: vk::StructureType::from_raw(structure.tag), next: std::ptr::null_mut(), booleans });
        }
        let first = nodes.as_mut_ptr();
        for index in 1..nodes.len() {
            // SAFETY: both nodes lie in the vector, which is never resized from here on.
            unsafe { (*first.add(index - 1)).next = first.add(index).cast() };
        }
        Chain(nodes)
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn the_table_agrees_with_the_headers() {
        let offset = |structure: usize, name: &str| {
            let index = STRUCTURES[structure].features.iter().position(|&feature| feature == name).unwrap();
            offset_of!(Node, booleans) + index * size_of::<vk::Bool32>()
        };
        assert_eq!(offset(0, "shaderFloat64"), offset_of!(vk::PhysicalDeviceFeatures2, features.shader_float64));
        assert_eq!(offset(2, "shaderInt8"), offset_of!(vk::PhysicalDeviceVulkan12Features, shader_int8));
        assert!(STRUCTURES.iter().all(|structure| structure.features.len() <= MAX_BOOLEANS));
    }
}
