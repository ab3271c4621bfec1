//! The Vulkan feature behind each SPIR-V capability, after the appendix "Vulkan Environment for SPIR-V".

use relume_ir::spirv::Capability::{self, *};

/// The sorted names of the features for these capabilities, with those that a front end asked for.
pub fn needed(capabilities: &[Capability], asked: &[&str]) -> Vec<String> {
    let implied = capabilities.iter().filter_map(|&capability| feature_for(capability));
    let mut names: Vec<String> = implied.chain(asked.iter().copied()).map(str::to_owned).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Capabilities that every device has, or that a property or an extension alone provides, have no feature.
fn feature_for(capability: Capability) -> Option<&'static str> {
    Some(match capability {
        Geometry => "geometryShader",
        Tessellation => "tessellationShader",
        TessellationPointSize | GeometryPointSize => "shaderTessellationAndGeometryPointSize",
        Float16 => "shaderFloat16",
        Float64 => "shaderFloat64",
        Int8 => "shaderInt8",
        Int16 => "shaderInt16",
        Int64 => "shaderInt64",
        Int64Atomics => "shaderBufferInt64Atomics",
        Int64ImageEXT => "shaderImageInt64Atomics",
        AtomicFloat16AddEXT => "shaderBufferFloat16AtomicAdd",
        AtomicFloat32AddEXT => "shaderBufferFloat32AtomicAdd",
        AtomicFloat64AddEXT => "shaderBufferFloat64AtomicAdd",
        AtomicFloat16MinMaxEXT => "shaderBufferFloat16AtomicMinMax",
        AtomicFloat32MinMaxEXT => "shaderBufferFloat32AtomicMinMax",
        AtomicFloat64MinMaxEXT => "shaderBufferFloat64AtomicMinMax",
        ImageGatherExtended => "shaderImageGatherExtended",
        StorageImageMultisample | ImageMSArray => "shaderStorageImageMultisample",
        StorageImageExtendedFormats => "shaderStorageImageExtendedFormats",
        StorageImageReadWithoutFormat => "shaderStorageImageReadWithoutFormat",
        StorageImageWriteWithoutFormat => "shaderStorageImageWriteWithoutFormat",
        UniformBufferArrayDynamicIndexing => "shaderUniformBufferArrayDynamicIndexing",
        SampledImageArrayDynamicIndexing => "shaderSampledImageArrayDynamicIndexing",
        StorageBufferArrayDynamicIndexing => "shaderStorageBufferArrayDynamicIndexing",
        StorageImageArrayDynamicIndexing => "shaderStorageImageArrayDynamicIndexing",
        InputAttachmentArrayDynamicIndexing => "shaderInputAttachmentArrayDynamicIndexing",
        UniformTexelBufferArrayDynamicIndexing => "shaderUniformTexelBufferArrayDynamicIndexing",
        StorageTexelBufferArrayDynamicIndexing => "shaderStorageTexelBufferArrayDynamicIndexing",
        UniformBufferArrayNonUniformIndexing => "shaderUniformBufferArrayNonUniformIndexing",
        SampledImageArrayNonUniformIndexing => "shaderSampledImageArrayNonUniformIndexing",
        StorageBufferArrayNonUniformIndexing => "shaderStorageBufferArrayNonUniformIndexing",
        StorageImageArrayNonUniformIndexing => "shaderStorageImageArrayNonUniformIndexing",
        InputAttachmentArrayNonUniformIndexing => "shaderInputAttachmentArrayNonUniformIndexing",
        UniformTexelBufferArrayNonUniformIndexing => "shaderUniformTexelBufferArrayNonUniformIndexing",
        StorageTexelBufferArrayNonUniformIndexing => "shaderStorageTexelBufferArrayNonUniformIndexing",
        RuntimeDescriptorArray => "runtimeDescriptorArray",
        ClipDistance => "shaderClipDistance",
        CullDistance => "shaderCullDistance",
        ImageCubeArray | SampledCubeArray => "imageCubeArray",
        SampleRateShading | InterpolationFunction => "sampleRateShading",
        SparseResidency => "shaderResourceResidency",
        MinLod => "shaderResourceMinLod",
        MultiViewport => "multiViewport",
        MultiView => "multiview",
        DrawParameters => "shaderDrawParameters",
        ShaderLayer => "shaderOutputLayer",
        ShaderViewportIndex => "shaderOutputViewportIndex",
        TransformFeedback => "transformFeedback",
        GeometryStreams => "geometryStreams",
        VariablePointersStorageBuffer => "variablePointersStorageBuffer",
        VariablePointers => "variablePointers",
        StorageBuffer16BitAccess => "storageBuffer16BitAccess",
        UniformAndStorageBuffer16BitAccess => "uniformAndStorageBuffer16BitAccess",
        StoragePushConstant16 => "storagePushConstant16",
        StorageInputOutput16 => "storageInputOutput16",
        StorageBuffer8BitAccess => "storageBuffer8BitAccess",
        UniformAndStorageBuffer8BitAccess => "uniformAndStorageBuffer8BitAccess",
        StoragePushConstant8 => "storagePushConstant8",
        VulkanMemoryModel => "vulkanMemoryModel",
        VulkanMemoryModelDeviceScope => "vulkanMemoryModelDeviceScope",
        PhysicalStorageBufferAddresses => "bufferDeviceAddress",
        DemoteToHelperInvocation => "shaderDemoteToHelperInvocation",
        DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked => {
            "shaderIntegerDotProduct"
        }
        FragmentBarycentricKHR => "fragmentShaderBarycentric",
        FragmentShaderSampleInterlockEXT => "fragmentShaderSampleInterlock",
        FragmentShaderPixelInterlockEXT => "fragmentShaderPixelInterlock",
        FragmentShaderShadingRateInterlockEXT => "fragmentShaderShadingRateInterlock",
        FragmentShadingRateKHR => "pipelineFragmentShadingRate",
        FragmentDensityEXT => "fragmentDensityMap",
        ComputeDerivativeGroupQuadsKHR => "computeDerivativeGroupQuads",
        ComputeDerivativeGroupLinearKHR => "computeDerivativeGroupLinear",
        MeshShadingEXT | MeshShadingNV => "meshShader",
        RayTracingKHR => "rayTracingPipeline",
        RayQueryKHR => "rayQuery",
        RayTraversalPrimitiveCullingKHR => "rayTraversalPrimitiveCulling",
        RayCullMaskKHR => "rayTracingMaintenance1",
        RayTracingPositionFetchKHR | RayQueryPositionFetchKHR => "rayTracingPositionFetch",
        WorkgroupMemoryExplicitLayoutKHR => "workgroupMemoryExplicitLayout",
        CooperativeMatrixKHR => "cooperativeMatrix",
        GroupNonUniformRotateKHR => "shaderSubgroupRotate",
        QuadControlKHR => "shaderQuadControl",
        FloatControls2 => "shaderFloatControls2",
        ExpectAssumeKHR => "shaderExpectAssume",
        ShaderClockKHR => "shaderSubgroupClock",
        UntypedPointersKHR => "shaderUntypedPointers",
        DescriptorHeapEXT => "descriptorHeap",
        _ => return None,
    })
}
