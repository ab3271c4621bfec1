//! Vulkan's structures of features. Each is its type, a link, and one boolean for each name. The facts are those of
//! the Vulkan registry, `vk.xml`, which is ahead of the headers that ash has.

use std::ffi::CStr;

/// A structure of features.
pub struct Structure {
    /// Its `VkStructureType`.
    pub tag: i32,
    /// The extension that brings it, unless it is in Vulkan 1.3.
    pub extension: Option<&'static CStr>,
    /// The names of its booleans, in order.
    pub features: &'static [&'static str],
}

/// `VkPhysicalDeviceFeatures2` comes first, since it heads a chain.
#[rustfmt::skip]
pub const STRUCTURES: &[Structure] = &[
    Structure { tag: 1_000_059_000, extension: None, features: &[
        "robustBufferAccess", "fullDrawIndexUint32", "imageCubeArray", "independentBlend", "geometryShader",
        "tessellationShader", "sampleRateShading", "dualSrcBlend", "logicOp", "multiDrawIndirect",
        "drawIndirectFirstInstance", "depthClamp", "depthBiasClamp", "fillModeNonSolid", "depthBounds", "wideLines",
        "largePoints", "alphaToOne", "multiViewport", "samplerAnisotropy", "textureCompressionETC2",
        "textureCompressionASTC_LDR", "textureCompressionBC", "occlusionQueryPrecise", "pipelineStatisticsQuery",
        "vertexPipelineStoresAndAtomics", "fragmentStoresAndAtomics", "shaderTessellationAndGeometryPointSize",
        "shaderImageGatherExtended", "shaderStorageImageExtendedFormats", "shaderStorageImageMultisample",
        "shaderStorageImageReadWithoutFormat", "shaderStorageImageWriteWithoutFormat",
        "shaderUniformBufferArrayDynamicIndexing", "shaderSampledImageArrayDynamicIndexing",
        "shaderStorageBufferArrayDynamicIndexing", "shaderStorageImageArrayDynamicIndexing", "shaderClipDistance",
        "shaderCullDistance", "shaderFloat64", "shaderInt64", "shaderInt16", "shaderResourceResidency",
        "shaderResourceMinLod", "sparseBinding", "sparseResidencyBuffer", "sparseResidencyImage2D",
        "sparseResidencyImage3D", "sparseResidency2Samples", "sparseResidency4Samples", "sparseResidency8Samples",
        "sparseResidency16Samples", "sparseResidencyAliased", "variableMultisampleRate", "inheritedQueries",
    ] },
    Structure { tag: 49, extension: None, features: &[
        "storageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess", "storagePushConstant16",
        "storageInputOutput16", "multiview", "multiviewGeometryShader", "multiviewTessellationShader",
        "variablePointersStorageBuffer", "variablePointers", "protectedMemory", "samplerYcbcrConversion",
        "shaderDrawParameters",
    ] },
    Structure { tag: 51, extension: None, features: &[
        "samplerMirrorClampToEdge", "drawIndirectCount", "storageBuffer8BitAccess", "uniformAndStorageBuffer8BitAccess",
        "storagePushConstant8", "shaderBufferInt64Atomics", "shaderSharedInt64Atomics", "shaderFloat16", "shaderInt8",
        "descriptorIndexing", "shaderInputAttachmentArrayDynamicIndexing",
        "shaderUniformTexelBufferArrayDynamicIndexing", "shaderStorageTexelBufferArrayDynamicIndexing",
        "shaderUniformBufferArrayNonUniformIndexing", "shaderSampledImageArrayNonUniformIndexing",
        "shaderStorageBufferArrayNonUniformIndexing", "shaderStorageImageArrayNonUniformIndexing",
        "shaderInputAttachmentArrayNonUniformIndexing", "shaderUniformTexelBufferArrayNonUniformIndexing",
        "shaderStorageTexelBufferArrayNonUniformIndexing", "descriptorBindingUniformBufferUpdateAfterBind",
        "descriptorBindingSampledImageUpdateAfterBind", "descriptorBindingStorageImageUpdateAfterBind",
        "descriptorBindingStorageBufferUpdateAfterBind", "descriptorBindingUniformTexelBufferUpdateAfterBind",
        "descriptorBindingStorageTexelBufferUpdateAfterBind", "descriptorBindingUpdateUnusedWhilePending",
        "descriptorBindingPartiallyBound", "descriptorBindingVariableDescriptorCount", "runtimeDescriptorArray",
        "samplerFilterMinmax", "scalarBlockLayout", "imagelessFramebuffer", "uniformBufferStandardLayout",
        "shaderSubgroupExtendedTypes", "separateDepthStencilLayouts", "hostQueryReset", "timelineSemaphore",
        "bufferDeviceAddress", "bufferDeviceAddressCaptureReplay", "bufferDeviceAddressMultiDevice",
        "vulkanMemoryModel", "vulkanMemoryModelDeviceScope", "vulkanMemoryModelAvailabilityVisibilityChains",
        "shaderOutputViewportIndex", "shaderOutputLayer", "subgroupBroadcastDynamicId",
    ] },
    Structure { tag: 53, extension: None, features: &[
        "robustImageAccess", "inlineUniformBlock", "descriptorBindingInlineUniformBlockUpdateAfterBind",
        "pipelineCreationCacheControl", "privateData", "shaderDemoteToHelperInvocation", "shaderTerminateInvocation",
        "subgroupSizeControl", "computeFullSubgroups", "synchronization2", "textureCompressionASTC_HDR",
        "shaderZeroInitializeWorkgroupMemory", "dynamicRendering", "shaderIntegerDotProduct", "maintenance4",
    ] },
    Structure { tag: 1_000_150_013, extension: Some(c"VK_KHR_acceleration_structure"), features: &[
        "accelerationStructure", "accelerationStructureCaptureReplay", "accelerationStructureIndirectBuild",
        "accelerationStructureHostCommands", "descriptorBindingAccelerationStructureUpdateAfterBind",
    ] },
    Structure { tag: 1_000_201_000, extension: Some(c"VK_KHR_compute_shader_derivatives"), features: &[
        "computeDerivativeGroupQuads", "computeDerivativeGroupLinear",
    ] },
    Structure { tag: 1_000_506_000, extension: Some(c"VK_KHR_cooperative_matrix"), features: &[
        "cooperativeMatrix", "cooperativeMatrixRobustBufferAccess",
    ] },
    Structure { tag: 1_000_203_000, extension: Some(c"VK_KHR_fragment_shader_barycentric"), features: &[
        "fragmentShaderBarycentric",
    ] },
    Structure { tag: 1_000_226_003, extension: Some(c"VK_KHR_fragment_shading_rate"), features: &[
        "pipelineFragmentShadingRate", "primitiveFragmentShadingRate", "attachmentFragmentShadingRate",
    ] },
    Structure { tag: 1_000_470_000, extension: Some(c"VK_KHR_maintenance5"), features: &[
        "maintenance5",
    ] },
    Structure { tag: 1_000_574_000, extension: Some(c"VK_KHR_maintenance8"), features: &[
        "maintenance8",
    ] },
    Structure { tag: 1_000_584_000, extension: Some(c"VK_KHR_maintenance9"), features: &[
        "maintenance9",
    ] },
    Structure { tag: 1_000_348_013, extension: Some(c"VK_KHR_ray_query"), features: &[
        "rayQuery",
    ] },
    Structure { tag: 1_000_386_000, extension: Some(c"VK_KHR_ray_tracing_maintenance1"), features: &[
        "rayTracingMaintenance1", "rayTracingPipelineTraceRaysIndirect2",
    ] },
    Structure { tag: 1_000_347_000, extension: Some(c"VK_KHR_ray_tracing_pipeline"), features: &[
        "rayTracingPipeline", "rayTracingPipelineShaderGroupHandleCaptureReplay",
        "rayTracingPipelineShaderGroupHandleCaptureReplayMixed", "rayTracingPipelineTraceRaysIndirect",
        "rayTraversalPrimitiveCulling",
    ] },
    Structure { tag: 1_000_481_000, extension: Some(c"VK_KHR_ray_tracing_position_fetch"), features: &[
        "rayTracingPositionFetch",
    ] },
    Structure { tag: 1_000_141_000, extension: Some(c"VK_KHR_shader_bfloat16"), features: &[
        "shaderBFloat16Type", "shaderBFloat16DotProduct", "shaderBFloat16CooperativeMatrix",
    ] },
    Structure { tag: 1_000_181_000, extension: Some(c"VK_KHR_shader_clock"), features: &[
        "shaderSubgroupClock", "shaderDeviceClock",
    ] },
    Structure { tag: 1_000_544_000, extension: Some(c"VK_KHR_shader_expect_assume"), features: &[
        "shaderExpectAssume",
    ] },
    Structure { tag: 1_000_528_000, extension: Some(c"VK_KHR_shader_float_controls2"), features: &[
        "shaderFloatControls2",
    ] },
    Structure { tag: 1_000_579_000, extension: Some(c"VK_KHR_shader_fma"), features: &[
        "shaderFmaFloat16", "shaderFmaFloat32", "shaderFmaFloat64",
    ] },
    Structure { tag: 1_000_434_000, extension: Some(c"VK_KHR_shader_maximal_reconvergence"), features: &[
        "shaderMaximalReconvergence",
    ] },
    Structure { tag: 1_000_235_000, extension: Some(c"VK_KHR_shader_quad_control"), features: &[
        "shaderQuadControl",
    ] },
    Structure { tag: 1_000_558_000, extension: Some(c"VK_KHR_shader_relaxed_extended_instruction"), features: &[
        "shaderRelaxedExtendedInstruction",
    ] },
    Structure { tag: 1_000_416_000, extension: Some(c"VK_KHR_shader_subgroup_rotate"), features: &[
        "shaderSubgroupRotate", "shaderSubgroupRotateClustered",
    ] },
    Structure { tag: 1_000_323_000, extension: Some(c"VK_KHR_shader_subgroup_uniform_control_flow"), features: &[
        "shaderSubgroupUniformControlFlow",
    ] },
    Structure { tag: 1_000_387_000, extension: Some(c"VK_KHR_shader_untyped_pointers"), features: &[
        "shaderUntypedPointers",
    ] },
    Structure { tag: 1_000_336_000, extension: Some(c"VK_KHR_workgroup_memory_explicit_layout"), features: &[
        "workgroupMemoryExplicitLayout", "workgroupMemoryExplicitLayoutScalarBlockLayout",
        "workgroupMemoryExplicitLayout8BitAccess", "workgroupMemoryExplicitLayout16BitAccess",
    ] },
    Structure { tag: 1_000_251_000, extension: Some(c"VK_EXT_fragment_shader_interlock"), features: &[
        "fragmentShaderSampleInterlock", "fragmentShaderPixelInterlock", "fragmentShaderShadingRateInterlock",
    ] },
    Structure { tag: 1_000_328_000, extension: Some(c"VK_EXT_mesh_shader"), features: &[
        "taskShader", "meshShader", "multiviewMeshShader", "primitiveFragmentShadingRateMeshShader",
        "meshShaderQueries",
    ] },
    Structure { tag: 1_000_351_000, extension: Some(c"VK_EXT_mutable_descriptor_type"), features: &[
        "mutableDescriptorType",
    ] },
    Structure { tag: 1_000_286_000, extension: Some(c"VK_EXT_robustness2"), features: &[
        "robustBufferAccess2", "robustImageAccess2", "nullDescriptor",
    ] },
    Structure { tag: 1_000_627_000, extension: Some(c"VK_EXT_shader_64bit_indexing"), features: &[
        "shader64BitIndexing",
    ] },
    Structure { tag: 1_000_260_000, extension: Some(c"VK_EXT_shader_atomic_float"), features: &[
        "shaderBufferFloat32Atomics", "shaderBufferFloat32AtomicAdd", "shaderBufferFloat64Atomics",
        "shaderBufferFloat64AtomicAdd", "shaderSharedFloat32Atomics", "shaderSharedFloat32AtomicAdd",
        "shaderSharedFloat64Atomics", "shaderSharedFloat64AtomicAdd", "shaderImageFloat32Atomics",
        "shaderImageFloat32AtomicAdd", "sparseImageFloat32Atomics", "sparseImageFloat32AtomicAdd",
    ] },
    Structure { tag: 1_000_273_000, extension: Some(c"VK_EXT_shader_atomic_float2"), features: &[
        "shaderBufferFloat16Atomics", "shaderBufferFloat16AtomicAdd", "shaderBufferFloat16AtomicMinMax",
        "shaderBufferFloat32AtomicMinMax", "shaderBufferFloat64AtomicMinMax", "shaderSharedFloat16Atomics",
        "shaderSharedFloat16AtomicAdd", "shaderSharedFloat16AtomicMinMax", "shaderSharedFloat32AtomicMinMax",
        "shaderSharedFloat64AtomicMinMax", "shaderImageFloat32AtomicMinMax", "sparseImageFloat32AtomicMinMax",
    ] },
    Structure { tag: 1_000_567_000, extension: Some(c"VK_EXT_shader_float8"), features: &[
        "shaderFloat8", "shaderFloat8CooperativeMatrix",
    ] },
    Structure { tag: 1_000_234_000, extension: Some(c"VK_EXT_shader_image_atomic_int64"), features: &[
        "shaderImageInt64Atomics", "sparseImageInt64Atomics",
    ] },
    Structure { tag: 1_000_635_000, extension: Some(c"VK_EXT_shader_long_vector"), features: &[
        "longVector",
    ] },
    Structure { tag: 1_000_564_000, extension: Some(c"VK_EXT_shader_replicated_composites"), features: &[
        "shaderReplicatedComposites",
    ] },
    Structure { tag: 1_000_662_000, extension: Some(c"VK_EXT_shader_subgroup_partitioned"), features: &[
        "shaderSubgroupPartitioned",
    ] },
    Structure { tag: 1_000_642_000, extension: Some(c"VK_EXT_shader_uniform_buffer_unsized_array"), features: &[
        "shaderUniformBufferUnsizedArray",
    ] },
    Structure { tag: 1_000_028_000, extension: Some(c"VK_EXT_transform_feedback"), features: &[
        "transformFeedback", "geometryStreams",
    ] },
    Structure { tag: 1_000_321_000, extension: Some(c"VK_AMD_shader_early_and_late_fragment_tests"), features: &[
        "shaderEarlyAndLateFragmentTests",
    ] },
];
