//! How Direct3D's resources and pipeline state map to Vulkan.

mod description;
mod heaps;
mod layout;
mod pipeline;
mod workarounds;

use serde::{Deserialize, Serialize};

pub use description::{Export, ResourceKind, SignatureElement, Subobject, SubobjectContent, UsedResource, WaveSizes};
pub use heaps::{Backing, HeapBound, HeapView, Heaps, Spacing};
pub use layout::{Layout, Mapping, Slot, Source};
pub use pipeline::{InputLocation, Pipeline, StreamOutput, ViewInstancing};
pub use workarounds::Workarounds;

/// The options for DXIL and DXBC.
///
/// By default the set is the register space, and the binding is `16 + 5 * register + n`, where `n` is 0 to 4 for
/// `b`, `t`, `s`, `u` and counters. The heaps are those of [`Heaps::default`]. So no two resources collide.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// Makes each binding the register plus a number for its class. A layout takes precedence.
    pub shifts: Option<Shifts>,
    /// Says where each register comes from.
    pub layout: Option<Layout>,
    /// Adds the root signature in the shader's own container to the layout. A shader without one is refused.
    pub embedded_root_signature: bool,
    /// Makes raw and structured buffers `R32_UINT` texel buffers, and not storage buffers.
    pub texel_buffers: bool,
    /// Reads typed unordered access views through an `R32` format. That is all that Direct3D allows on a device without
    /// `TypedUAVLoadAdditionalFormats`, and it needs no `shaderStorageImageReadWithoutFormat`.
    pub r32_typed_loads: bool,
    /// The pipeline state that shapes a shader.
    pub pipeline: Pipeline,
    /// Translates only this export of a library, and calls it `main`. The name may be plain or mangled.
    pub export: Option<String>,
    /// Computes DXIL's minimum-precision floats at 16 bits, if the target can.
    pub native_minimum_precision: bool,
    /// What the texels of a feedback map hold.
    pub feedback_format: FeedbackFormat,
    /// The unordered access view through which the game encodes NVAPI's intrinsics.
    pub nvapi: Option<Register>,
    /// Departures from Direct3D's rules.
    pub workarounds: Workarounds,
}

/// A format of the maps for sampler feedback.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FeedbackFormat {
    /// `R32_UINT`, with a bit for each level in the regions of level 0.
    #[default]
    Levels,
    /// vkd3d-proton's: `R64_UINT`, with four bits for each level in that level's own regions.
    Vkd3dProton,
}

/// A register in its space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Register {
    /// The register space.
    #[serde(default)]
    pub space: u32,
    /// The register.
    pub register: u32,
}

impl Options {
    /// Sets [`shifts`](Self::shifts).
    #[must_use]
    pub fn with_shifts(self, shifts: Shifts) -> Self {
        Self { shifts: Some(shifts), ..self }
    }

    /// Sets [`layout`](Self::layout).
    #[must_use]
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }

    /// Sets [`embedded_root_signature`](Self::embedded_root_signature).
    #[must_use]
    pub fn with_embedded_root_signature(self, embedded_root_signature: bool) -> Self {
        Self { embedded_root_signature, ..self }
    }

    /// Sets [`texel_buffers`](Self::texel_buffers).
    #[must_use]
    pub fn with_texel_buffers(self, texel_buffers: bool) -> Self {
        Self { texel_buffers, ..self }
    }

    /// Sets [`r32_typed_loads`](Self::r32_typed_loads).
    #[must_use]
    pub fn with_r32_typed_loads(self, r32_typed_loads: bool) -> Self {
        Self { r32_typed_loads, ..self }
    }

    /// Sets [`pipeline`](Self::pipeline).
    #[must_use]
    pub fn with_pipeline(self, pipeline: Pipeline) -> Self {
        Self { pipeline, ..self }
    }

    /// Sets [`export`](Self::export).
    #[must_use]
    pub fn with_export(self, export: impl Into<String>) -> Self {
        Self { export: Some(export.into()), ..self }
    }

    /// Sets [`native_minimum_precision`](Self::native_minimum_precision).
    #[must_use]
    pub fn with_native_minimum_precision(self, native_minimum_precision: bool) -> Self {
        Self { native_minimum_precision, ..self }
    }

    /// Sets [`feedback_format`](Self::feedback_format).
    #[must_use]
    pub fn with_feedback_format(self, feedback_format: FeedbackFormat) -> Self {
        Self { feedback_format, ..self }
    }

    /// Sets [`nvapi`](Self::nvapi).
    #[must_use]
    pub fn with_nvapi(self, nvapi: Register) -> Self {
        Self { nvapi: Some(nvapi), ..self }
    }

    /// Sets [`workarounds`](Self::workarounds).
    #[must_use]
    pub fn with_workarounds(self, workarounds: Workarounds) -> Self {
        Self { workarounds, ..self }
    }
}

/// What is added to a register to give its binding. A heap lies in set 0 at the shift of its class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Shifts {
    /// For constant buffers.
    pub b: u32,
    /// For shader resource views.
    pub t: u32,
    /// For samplers.
    pub s: u32,
    /// For unordered access views.
    pub u: u32,
    /// For the counters of unordered access views.
    pub counter: u32,
}

impl Shifts {
    /// Sets the shift of a class.
    #[must_use]
    pub fn with_class(mut self, class: Class, shift: u32) -> Self {
        match class {
            Class::Cbv => self.b = shift,
            Class::Srv => self.t = shift,
            Class::Sampler => self.s = shift,
            Class::Uav => self.u = shift,
        }
        self
    }

    pub(crate) fn of(self, class: Class) -> u32 {
        match class {
            Class::Cbv => self.b,
            Class::Srv => self.t,
            Class::Sampler => self.s,
            Class::Uav => self.u,
        }
    }

    /// Sets the shift of counters.
    #[must_use]
    pub fn with_counter(self, counter: u32) -> Self {
        Self { counter, ..self }
    }
}

/// A class of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// `b`: constant buffers.
    Cbv,
    /// `t`: shader resource views.
    Srv,
    /// `s`: samplers.
    Sampler,
    /// `u`: unordered access views.
    Uav,
}

impl Class {
    /// The letter of its registers in HLSL.
    pub fn letter(self) -> char {
        match self {
            Class::Cbv => 'b',
            Class::Srv => 't',
            Class::Sampler => 's',
            Class::Uav => 'u',
        }
    }
}

/// A stage of a Direct3D pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    Pixel,
    Vertex,
    Geometry,
    Hull,
    Domain,
    #[default]
    Compute,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
    Mesh,
    Amplification,
}

/// The Direct3D resource behind a binding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resource {
    /// The class of its registers.
    pub class: Class,
    /// The register space. It is 0 for a heap.
    pub space: u32,
    /// The first register, or nothing where the shader indexes a heap itself.
    pub register: Option<u32>,
    /// The number of registers, unless it is unbounded.
    pub count: Option<u32>,
    /// Whether the binding is the counter of the view, and not the view.
    pub is_counter: bool,
}
