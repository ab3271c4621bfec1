//! The device that the output is for.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use relume_ir::{Error, Module, Result, Type};
use serde::{Deserialize, Serialize};

/// Something that not every Vulkan device has, and that a front end can do without or must ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Feature {
    /// `shaderFloat16`.
    Float16,
    /// `shaderFloat64`.
    Float64,
    /// `shaderInt8`.
    Int8,
    /// `shaderInt16`.
    Int16,
    /// `shaderInt64`.
    Int64,
    /// 64-bit atomics on buffers, shared memory and images.
    Int64Atomics,
    /// `storageBuffer16BitAccess` and `uniformAndStorageBuffer16BitAccess`.
    Storage16,
    /// `storageBuffer8BitAccess`.
    Storage8,
    /// `storageInputOutput16`.
    InputOutput16,
    /// `bufferDeviceAddress`.
    BufferDeviceAddress,
    /// Runtime arrays of descriptors, and indexing them non-uniformly.
    DescriptorIndexing,
    /// `scalarBlockLayout`.
    ScalarBlockLayout,
    /// `shaderDemoteToHelperInvocation`.
    Demote,
    /// `shaderDrawParameters`.
    DrawParameters,
    /// `shaderIntegerDotProduct`.
    IntegerDotProduct,
    /// Reading and writing storage images without a format.
    FormatlessImages,
    /// `shaderSignedZeroInfNanPreserveFloat32` and its like.
    PreserveInfNan,
    /// `shaderDenormFlushToZeroFloat32`. [`Target::default`] lacks it, as many devices do.
    FlushDenormals,
    /// `shaderDenormPreserveFloat32` and its like. [`Target::default`] lacks it, as many devices do.
    PreserveDenormals,
    /// `fragmentShaderBarycentric`.
    Barycentrics,
    /// `fragmentShaderPixelInterlock` and `fragmentShaderSampleInterlock`.
    Interlock,
    /// The features of `VK_KHR_fragment_shading_rate`.
    ShadingRate,
    /// `VK_EXT_shader_stencil_export`.
    StencilExport,
    /// `shaderResourceResidency` and `shaderResourceMinLod`.
    SparseResidency,
    /// `transformFeedback` and `geometryStreams`.
    TransformFeedback,
    /// `meshShader` and `taskShader`.
    MeshShaders,
    /// `rayTracingPipeline`.
    RayTracing,
    /// `rayQuery`.
    RayQuery,
}

impl Feature {
    fn is_usual(self) -> bool {
        !matches!(self, Self::FlushDenormals | Self::PreserveDenormals)
    }
}

/// Facts about the host device, as plain data. The default is a Vulkan 1.3 desktop device of unknown subgroup size.
///
/// It shapes what Direct3D and console shaders become. SPIR-V input keeps what it declares.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    /// These two list where the device differs from the default, so that a feature of a later release keeps its own.
    has: BTreeSet<Feature>,
    lacks: BTreeSet<Feature>,
    subgroup_sizes: (u32, u32),
    storage_buffer_alignment: u32,
}

impl Default for Target {
    fn default() -> Self {
        Self { has: BTreeSet::new(), lacks: BTreeSet::new(), subgroup_sizes: (4, 128), storage_buffer_alignment: 4 }
    }
}

impl Target {
    /// Says whether the device has a feature.
    #[must_use]
    pub fn with_feature(mut self, feature: Feature, is_present: bool) -> Self {
        self.has.remove(&feature);
        self.lacks.remove(&feature);
        if is_present != feature.is_usual() {
            if is_present { &mut self.has } else { &mut self.lacks }.insert(feature);
        }
        self
    }

    /// Says which subgroup sizes a pipeline may run with. One size means that it is known.
    #[must_use]
    pub fn with_subgroup_sizes(self, sizes: RangeInclusive<u32>) -> Self {
        Self { subgroup_sizes: sizes.into_inner(), ..self }
    }

    /// Sets `minStorageBufferOffsetAlignment`, in bytes.
    #[must_use]
    pub fn with_storage_buffer_alignment(self, bytes: u32) -> Self {
        Self { storage_buffer_alignment: bytes, ..self }
    }

    /// Whether the device has a feature.
    pub fn has(&self, feature: Feature) -> bool {
        !self.lacks.contains(&feature) && (feature.is_usual() || self.has.contains(&feature))
    }

    /// The subgroup sizes that a pipeline may run with.
    pub fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        self.subgroup_sizes.0..=self.subgroup_sizes.1
    }

    /// `minStorageBufferOffsetAlignment` in bytes, rounded up to a power of two from 4 to 65,536.
    pub fn storage_buffer_alignment(&self) -> u32 {
        self.storage_buffer_alignment.clamp(4, 1 << 16).next_power_of_two()
    }

    /// Fails, naming the feature and what it was for, if the device lacks it.
    #[doc(hidden)]
    pub fn require(&self, feature: Feature, purpose: &str) -> Result<()> {
        if self.has(feature) {
            return Ok(());
        }
        Err(Error::unsupported(format!("{purpose} needs the feature {feature:?}, which the target lacks")))
    }
}

/// Fails at the first instruction that computes with a 64-bit type which the target lacks.
pub fn require_wide_types(target: &Target, module: &Module) -> Result<()> {
    if target.has(Feature::Float64) && target.has(Feature::Int64) {
        return Ok(());
    }
    for inst in module.defined_functions().flat_map(|(_, function)| function.insts()) {
        let verdict = match module.types.component(module.values.ty(inst)) {
            Type::F64 => target.require(Feature::Float64, "arithmetic on doubles"),
            Type::U64 | Type::I64 => target.require(Feature::Int64, "arithmetic on 64-bit integers"),
            _ => Ok(()),
        };
        verdict.map_err(|error| error.at(module.place_of(inst)))?;
    }
    Ok(())
}
