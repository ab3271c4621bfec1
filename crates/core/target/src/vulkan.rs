//! Vulkan's versions, and what its features have to do with SPIR-V's capabilities and with [`Feature`].

mod capabilities;

pub use capabilities::features_for_capability;
use serde::{Deserialize, Serialize};

use crate::Feature;

/// A version of Vulkan. In JSON it is `"1.1"` and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Vulkan {
    /// Vulkan 1.1, which takes SPIR-V 1.3.
    #[serde(rename = "1.1")]
    V1_1,
    /// Vulkan 1.2, which takes SPIR-V 1.5.
    #[serde(rename = "1.2")]
    V1_2,
    /// Vulkan 1.3 or 1.4, which take SPIR-V 1.6.
    #[default]
    #[serde(rename = "1.3", alias = "1.4")]
    V1_3,
}

impl Vulkan {
    /// The minor version of the newest SPIR-V that it takes.
    pub fn spirv_minor_version(self) -> u8 {
        match self {
            Vulkan::V1_1 => 3,
            Vulkan::V1_2 => 5,
            Vulkan::V1_3 => 6,
        }
    }
}

/// What a [`Feature`] is in Vulkan's words.
pub(crate) struct Meaning {
    pub feature: Feature,
    /// A device has the feature if it has all of these features, properties or extensions.
    pub needs: &'static [&'static str],
    /// What else a target that lacks the feature is taken to lack.
    pub covers: &'static [&'static str],
}

const fn row(feature: Feature, needs: &'static [&'static str], covers: &'static [&'static str]) -> Meaning {
    Meaning { feature, needs, covers }
}

const INDEXING_FEATURES: &[&str] = &[
    "runtimeDescriptorArray",
    "shaderUniformBufferArrayNonUniformIndexing",
    "shaderSampledImageArrayNonUniformIndexing",
    "shaderStorageBufferArrayNonUniformIndexing",
    "shaderStorageImageArrayNonUniformIndexing",
    "shaderUniformTexelBufferArrayNonUniformIndexing",
    "shaderStorageTexelBufferArrayNonUniformIndexing",
];

#[rustfmt::skip]
pub(crate) const MEANINGS: &[Meaning] = &[
    row(Feature::Float16, &["shaderFloat16"], &[]),
    row(Feature::Float64, &["shaderFloat64"], &[]),
    row(Feature::Int8, &["shaderInt8"], &[]),
    row(Feature::Int16, &["shaderInt16"], &[]),
    row(Feature::Int64, &["shaderInt64"], &[]),
    row(Feature::Int64Atomics, &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"], &["shaderImageInt64Atomics"]),
    row(Feature::Storage16, &["storageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess"], &[]),
    row(Feature::Storage8, &["storageBuffer8BitAccess"], &["uniformAndStorageBuffer8BitAccess"]),
    row(Feature::InputOutput16, &["storageInputOutput16"], &[]),
    row(Feature::BufferDeviceAddress, &["bufferDeviceAddress"], &[]),
    row(Feature::DescriptorIndexing, &["descriptorIndexing"], INDEXING_FEATURES),
    row(Feature::ScalarBlockLayout, &["scalarBlockLayout"], &[]),
    row(Feature::Demote, &["shaderDemoteToHelperInvocation"], &[]),
    row(Feature::DrawParameters, &["shaderDrawParameters"], &[]),
    row(Feature::IntegerDotProduct, &["shaderIntegerDotProduct"], &[]),
    row(Feature::FormatlessImages, &["shaderStorageImageReadWithoutFormat", "shaderStorageImageWriteWithoutFormat"], &[]),
    row(Feature::PreserveInfNan, &["shaderSignedZeroInfNanPreserveFloat32"], &[]),
    row(Feature::FlushDenormals, &["shaderDenormFlushToZeroFloat32"], &[]),
    row(Feature::PreserveDenormals, &["shaderDenormPreserveFloat32"], &[]),
    row(Feature::Barycentrics, &["fragmentShaderBarycentric"], &[]),
    row(Feature::Interlock, &["fragmentShaderPixelInterlock"], &["fragmentShaderSampleInterlock"]),
    row(Feature::ShadingRate, &["primitiveFragmentShadingRate"], &["pipelineFragmentShadingRate"]),
    row(Feature::StencilExport, &["VK_EXT_shader_stencil_export"], &[]),
    row(Feature::ViewportMask, &["VK_NV_viewport_array2"], &[]),
    row(Feature::SparseResidency, &["shaderResourceResidency", "shaderResourceMinLod"], &[]),
    row(Feature::TransformFeedback, &["transformFeedback", "geometryStreams"], &[]),
    row(Feature::MeshShaders, &["meshShader", "taskShader"], &[]),
    row(Feature::RayTracing, &["rayTracingPipeline"], &[]),
    row(Feature::RayQuery, &["rayQuery"], &[]),
    row(Feature::PreserveInfNan16, &["shaderSignedZeroInfNanPreserveFloat16"], &[]),
    row(Feature::PreserveInfNan64, &["shaderSignedZeroInfNanPreserveFloat64"], &[]),
    row(Feature::PreserveDenormals16, &["shaderDenormPreserveFloat16"], &[]),
    row(Feature::PreserveDenormals64, &["shaderDenormPreserveFloat64"], &[]),
    row(Feature::LinearDerivativeGroups, &["computeDerivativeGroupLinear"], &[]),
    row(Feature::QuadDerivativeGroups, &["computeDerivativeGroupQuads"], &[]),
    row(Feature::RayPrimitiveCulling, &["rayTraversalPrimitiveCulling"], &[]),
    row(Feature::MaximalReconvergence, &["shaderMaximalReconvergence"], &[]),
    row(Feature::QuadControl, &["shaderQuadControl"], &[]),
];
