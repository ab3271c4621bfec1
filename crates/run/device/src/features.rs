//! Enables everything that a device offers to shaders, and says what that is.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use relume_target::{Feature, Target};

/// Extensions that have no features to enable.
const PLAIN_EXTENSIONS: [&CStr; 6] = [
    khr::deferred_host_operations::NAME,
    ext::shader_stencil_export::NAME,
    ext::post_depth_coverage::NAME,
    ext::conservative_rasterization::NAME,
    ash::amd::shader_trinary_minmax::NAME,
    khr::portability_subset::NAME,
];

macro_rules! features {
    ($($field:ident: $structure:ident in $extension:expr,)+) => {
        /// The features of a device, all of which get enabled. Those of an extension that it lacks are false.
        #[derive(Debug, Default)]
        pub struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
            pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
            pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
            $(pub $field: vk::$structure<'static>,)+
            pub extensions: Vec<&'static CStr>,
        }

        const FEATURE_EXTENSIONS: &[&CStr] = &[$($extension),+];

        impl Features {
            /// Links the structures that the device knows, for a query or for creating the device.
            pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                self.v11.p_next = std::ptr::null_mut();
                self.v12.p_next = std::ptr::null_mut();
                self.v13.p_next = std::ptr::null_mut();
                chain = chain.push_next(&mut self.v11).push_next(&mut self.v12).push_next(&mut self.v13);
                $(if self.extensions.contains(&$extension) {
                    self.$field.p_next = std::ptr::null_mut();
                    chain = chain.push_next(&mut self.$field);
                })+
                chain
            }
        }
    };
}

features! {
    acceleration: PhysicalDeviceAccelerationStructureFeaturesKHR in khr::acceleration_structure::NAME,
    barycentrics: PhysicalDeviceFragmentShaderBarycentricFeaturesKHR in khr::fragment_shader_barycentric::NAME,
    clock: PhysicalDeviceShaderClockFeaturesKHR in khr::shader_clock::NAME,
    cooperative_matrices: PhysicalDeviceCooperativeMatrixFeaturesKHR in khr::cooperative_matrix::NAME,
    derivatives: PhysicalDeviceComputeShaderDerivativesFeaturesNV in COMPUTE_SHADER_DERIVATIVES,
    expect_assume: PhysicalDeviceShaderExpectAssumeFeaturesKHR in khr::shader_expect_assume::NAME,
    explicit_layout: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR in khr::workgroup_memory_explicit_layout::NAME,
    float_atomics: PhysicalDeviceShaderAtomicFloatFeaturesEXT in ext::shader_atomic_float::NAME,
    float_atomics2: PhysicalDeviceShaderAtomicFloat2FeaturesEXT in ext::shader_atomic_float2::NAME,
    float_controls2: PhysicalDeviceShaderFloatControls2FeaturesKHR in khr::shader_float_controls2::NAME,
    image_atomics: PhysicalDeviceShaderImageAtomicInt64FeaturesEXT in ext::shader_image_atomic_int64::NAME,
    interlock: PhysicalDeviceFragmentShaderInterlockFeaturesEXT in ext::fragment_shader_interlock::NAME,
    maintenance5: PhysicalDeviceMaintenance5FeaturesKHR in khr::maintenance5::NAME,
    mesh: PhysicalDeviceMeshShaderFeaturesEXT in ext::mesh_shader::NAME,
    mutable_descriptors: PhysicalDeviceMutableDescriptorTypeFeaturesEXT in ext::mutable_descriptor_type::NAME,
    position_fetch: PhysicalDeviceRayTracingPositionFetchFeaturesKHR in khr::ray_tracing_position_fetch::NAME,
    quad_control: PhysicalDeviceShaderQuadControlFeaturesKHR in khr::shader_quad_control::NAME,
    ray_maintenance: PhysicalDeviceRayTracingMaintenance1FeaturesKHR in khr::ray_tracing_maintenance1::NAME,
    ray_query: PhysicalDeviceRayQueryFeaturesKHR in khr::ray_query::NAME,
    ray_tracing: PhysicalDeviceRayTracingPipelineFeaturesKHR in khr::ray_tracing_pipeline::NAME,
    reconvergence: PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR in khr::shader_maximal_reconvergence::NAME,
    robustness: PhysicalDeviceRobustness2FeaturesEXT in ext::robustness2::NAME,
    rotate: PhysicalDeviceShaderSubgroupRotateFeaturesKHR in khr::shader_subgroup_rotate::NAME,
    shading_rate: PhysicalDeviceFragmentShadingRateFeaturesKHR in khr::fragment_shading_rate::NAME,
    transform_feedback: PhysicalDeviceTransformFeedbackFeaturesEXT in ext::transform_feedback::NAME,
    uniform_flow: PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR in khr::shader_subgroup_uniform_control_flow::NAME,
}

/// Newer than ash's headers. It shares its structure with the NV extension.
const COMPUTE_SHADER_DERIVATIVES: &CStr = c"VK_KHR_compute_shader_derivatives";

// SAFETY: the only pointers are the links of the chain, which `chain` sets anew under a unique borrow.
unsafe impl Send for Features {}
// SAFETY: as above.
unsafe impl Sync for Features {}

impl Features {
    pub fn of(instance: &ash::Instance, device: vk::PhysicalDevice) -> crate::Result<Self> {
        // SAFETY: the device comes from this instance.
        let offered = unsafe { instance.enumerate_device_extension_properties(device) };
        let offered = offered.map_err(crate::failed("list the extensions"))?;
        let is_offered = |name: &&CStr| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let extensions = FEATURE_EXTENSIONS.iter().copied().chain(PLAIN_EXTENSIONS).filter(is_offered).collect();
        let mut features = Self { extensions, ..Self::default() };
        let mut chain = features.chain();
        // SAFETY: the chain holds only structures of Vulkan 1.3 and of extensions that the device has.
        unsafe { instance.get_physical_device_features2(device, &mut chain) };
        features.core = chain.features;
        Ok(features)
    }

    /// Whether a feature with this name in the API, such as `shaderFloat64`, is known here and is false.
    pub fn lacks(&self, name: &str) -> bool {
        // ash gives the names of several hundred fields only through `Debug`, in snake case.
        let fields = format!("{self:?}").replace('_', "").replace(" }", ",");
        fields.contains(&format!(" {}: 0,", name.to_lowercase()))
    }

    /// The features as the compiler knows them.
    pub fn target(&self, floats: &vk::PhysicalDeviceFloatControlsProperties) -> Target {
        let Self { core, v11, v12, v13, .. } = self;
        let has_stencil_export = self.extensions.contains(&ext::shader_stencil_export::NAME);
        let features = [
            (Feature::Float16, v12.shader_float16),
            (Feature::Float64, core.shader_float64),
            (Feature::Int8, v12.shader_int8),
            (Feature::Int16, core.shader_int16),
            (Feature::Int64, core.shader_int64),
            (Feature::Int64Atomics, v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics),
            (Feature::Storage16, v11.storage_buffer16_bit_access & v11.uniform_and_storage_buffer16_bit_access),
            (Feature::Storage8, v12.storage_buffer8_bit_access),
            (Feature::InputOutput16, v11.storage_input_output16),
            (Feature::BufferDeviceAddress, v12.buffer_device_address),
            (Feature::DescriptorIndexing, v12.descriptor_indexing),
            (Feature::ScalarBlockLayout, v12.scalar_block_layout),
            (Feature::Demote, v13.shader_demote_to_helper_invocation),
            (Feature::DrawParameters, v11.shader_draw_parameters),
            (Feature::IntegerDotProduct, v13.shader_integer_dot_product),
            (Feature::PreserveInfNan, floats.shader_signed_zero_inf_nan_preserve_float32),
            (Feature::FlushDenormals, floats.shader_denorm_flush_to_zero_float32),
            (Feature::PreserveDenormals, floats.shader_denorm_preserve_float32),
            (Feature::Barycentrics, self.barycentrics.fragment_shader_barycentric),
            (Feature::Interlock, self.interlock.fragment_shader_pixel_interlock),
            (Feature::ShadingRate, self.shading_rate.primitive_fragment_shading_rate),
            (Feature::StencilExport, has_stencil_export.into()),
            (Feature::SparseResidency, core.shader_resource_residency & core.shader_resource_min_lod),
            (Feature::TransformFeedback, self.transform_feedback.geometry_streams),
            (Feature::MeshShaders, self.mesh.mesh_shader & self.mesh.task_shader),
            (Feature::RayTracing, self.ray_tracing.ray_tracing_pipeline),
            (Feature::RayQuery, self.ray_query.ray_query),
        ];
        features.into_iter().fold(Target::default(), |target, (feature, has)| target.with_feature(feature, has != 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_found_by_their_names_in_the_api() {
        let mut features = Features::default();
        features.core.shader_float64 = vk::TRUE;
        assert!(!features.lacks("shaderFloat64") && !features.lacks("noSuchFeature") && !features.lacks("Int64"));
        for name in ["robustBufferAccess", "inheritedQueries", "storageBuffer16BitAccess", "fragmentShaderBarycentric"]
        {
            assert!(features.lacks(name), "{name}");
        }
    }
}
