//! The device that the output is for.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use relume_ir::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::Vulkan;
use crate::vulkan::MEANINGS;

/// Vulkan's bound on the size of a subgroup.
const MAX_SUBGROUP_SIZE: u32 = 128;
const MAX_ALIGNMENT: u32 = 1 << 16;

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
    /// Conversions of floats to 32-bit integers clamp, and give 0 for NaN. Vulkan has no name for this, so
    /// [`Target::default`] lacks it and [`Target::with_device_features`] leaves it as it is.
    SaturatingConversions,
    /// `shaderSignedZeroInfNanPreserveFloat16`. Unless it is set, it follows [`Feature::PreserveInfNan`].
    PreserveInfNan16,
    /// `shaderSignedZeroInfNanPreserveFloat64`. Unless it is set, it follows [`Feature::PreserveInfNan`].
    PreserveInfNan64,
    /// `shaderDenormPreserveFloat16`. Unless it is set, it follows [`Feature::PreserveDenormals`].
    PreserveDenormals16,
    /// `shaderDenormPreserveFloat64`. Unless it is set, it follows [`Feature::PreserveDenormals`].
    PreserveDenormals64,
    /// `computeDerivativeGroupLinear`.
    LinearDerivativeGroups,
    /// `computeDerivativeGroupQuads`.
    QuadDerivativeGroups,
    /// `rayTraversalPrimitiveCulling`.
    RayPrimitiveCulling,
    /// `shaderMaximalReconvergence`. [`Target::default`] lacks it, as many devices do.
    MaximalReconvergence,
    /// `shaderQuadControl`. [`Target::default`] lacks it, as many devices do.
    QuadControl,
    /// `VK_NV_viewport_array2`.
    ViewportMask,
}

impl Feature {
    fn is_usual(self) -> bool {
        use Feature::*;
        !matches!(self, FlushDenormals | PreserveDenormals | SaturatingConversions | MaximalReconvergence | QuadControl)
    }

    /// The feature that decides about this one, where a target does not name it.
    fn leader(self) -> Option<Feature> {
        match self {
            Self::PreserveInfNan16 | Self::PreserveInfNan64 => Some(Self::PreserveInfNan),
            Self::PreserveDenormals16 | Self::PreserveDenormals64 => Some(Self::PreserveDenormals),
            _ => None,
        }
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
    vulkan: Vulkan,
}

impl Default for Target {
    fn default() -> Self {
        Self {
            has: BTreeSet::new(),
            lacks: BTreeSet::new(),
            subgroup_sizes: (4, MAX_SUBGROUP_SIZE),
            storage_buffer_alignment: 4,
            vulkan: Vulkan::default(),
        }
    }
}

impl Target {
    /// Says whether the device has a feature.
    #[must_use]
    pub fn with_feature(mut self, feature: Feature, is_present: bool) -> Self {
        self.has.remove(&feature);
        self.lacks.remove(&feature);
        let is_default = feature.leader().is_none() && is_present == feature.is_usual();
        if !is_default {
            let list = if is_present { &mut self.has } else { &mut self.lacks };
            list.insert(feature);
        }
        self
    }

    /// Sets every [`Feature`] from what a device reports. `has` is asked for features and boolean properties by their
    /// names in the API, such as `shaderFloat64` and `shaderDenormPreserveFloat32`, and for extensions, such as
    /// `VK_EXT_shader_stencil_export`.
    ///
    /// ```
    /// # use relume_target::{Feature, Target};
    /// let enabled = ["shaderInt64", "shaderDrawParameters"];
    /// let target = Target::default().with_device_features(|name| enabled.contains(&name));
    /// assert!(target.has(Feature::Int64) && !target.has(Feature::Float64));
    /// ```
    #[must_use]
    pub fn with_device_features(mut self, has: impl Fn(&str) -> bool) -> Self {
        for meaning in MEANINGS {
            self = self.with_feature(meaning.feature, meaning.needs.iter().all(|name| has(name)));
        }
        self
    }

    /// Sets the version of Vulkan. Translated shaders get the newest SPIR-V that it takes.
    #[must_use]
    pub fn with_vulkan(self, vulkan: Vulkan) -> Self {
        Self { vulkan, ..self }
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
        let is_implied = feature.leader().map_or(feature.is_usual(), |leader| self.has(leader));
        !self.lacks.contains(&feature) && (is_implied || self.has.contains(&feature))
    }

    /// The subgroup sizes that a pipeline may run with.
    pub fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        self.subgroup_sizes.0..=self.subgroup_sizes.1
    }

    /// `minStorageBufferOffsetAlignment` in bytes, rounded up to a power of two from 4 to 65,536.
    pub fn storage_buffer_alignment(&self) -> u32 {
        self.storage_buffer_alignment.clamp(4, MAX_ALIGNMENT).next_power_of_two()
    }

    /// The version of Vulkan.
    pub fn vulkan(&self) -> Vulkan {
        self.vulkan
    }

    /// The [`Feature`] that the device lacks, and that a feature of Vulkan with this name in the API is a part of.
    pub fn lacks_part(&self, name: &str) -> Option<Feature> {
        let mut lacking = MEANINGS.iter().filter(|meaning| self.lacks.contains(&meaning.feature));
        let meaning = lacking.find(|meaning| meaning.needs.contains(&name) || meaning.covers.contains(&name))?;
        Some(meaning.feature)
    }

    /// Whether the device lacks anything that the default one has.
    #[doc(hidden)]
    pub fn lacks_any(&self) -> bool {
        !self.lacks.is_empty()
    }

    /// Fails if no device can be as described. Compiling checks this too.
    pub fn check(&self) -> Result<()> {
        let impossible = |cause: String| Err(Error::new(ErrorKind::Options, cause));
        let (smallest, largest) = self.subgroup_sizes;
        let is_size = |size: u32| size.is_power_of_two() && size <= MAX_SUBGROUP_SIZE;
        if !is_size(smallest) || !is_size(largest) || smallest > largest {
            return impossible(format!(
                "the target's subgroup sizes are {smallest} to {largest}, but they are powers of two up to {MAX_SUBGROUP_SIZE}, \
the smaller first"
            ));
        }
        let alignment = self.storage_buffer_alignment;
        if alignment > MAX_ALIGNMENT {
            return impossible(format!("the target's storage buffer alignment is {alignment}, above {MAX_ALIGNMENT}"));
        }
        if let Some(feature) = self.has.intersection(&self.lacks).next() {
            return impossible(format!("the target both has and lacks {feature:?}"));
        }
        Ok(())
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
