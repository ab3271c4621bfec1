//! The pipeline state that Vulkan wants in the shader.

use relume_ir::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::shader::STREAMS;

/// Pipeline state. Each stage takes what concerns it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Pipeline {
    /// Makes `SV_Target1` the second source of attachment 0.
    pub dual_source_blending: bool,
    /// For each render target, the component of the shader's value that each component of the attachment gets.
    pub target_swizzles: Vec<[u8; 4]>,
    /// Makes `SV_Position` invariant, and the arithmetic that it comes from precise.
    pub invariant_position: bool,
    /// The rasterizer's sample count, for shaders that ask for it. Without it, they get a specialization constant.
    pub sample_count: Option<u32>,
    /// The id of that constant.
    pub sample_count_id: u32,
    /// The inputs that do not lie at their register: vertex attributes, or what the stage before wrote elsewhere.
    pub input_locations: Vec<InputLocation>,
    /// The location of register 0 of the patch constants, or of a mesh shader's primitive outputs. By default it
    /// follows the last register of the control points or vertices.
    pub first_patch_location: Option<u32>,
    /// The outputs that go to buffers.
    pub stream_outputs: Vec<StreamOutput>,
    /// The stream of a geometry shader that is rasterized.
    pub rasterized_stream: u32,
    /// How Direct3D's views map to those of Vulkan's multiview. Without it, `SV_ViewID` is `ViewIndex`.
    pub view_instancing: Option<ViewInstancing>,
}

/// View instancing by multiview. The host draws each view as the `ViewIndex` that is its layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ViewInstancing {
    /// The id of a specialization constant with two bits for each `ViewIndex`: its `SV_ViewID`.
    pub view_ids: u32,
    /// The id of one with eight bits for each `SV_ViewID`: what is added to its viewport index.
    #[serde(default)]
    pub viewports: Option<u32>,
    /// Whether the shader is the last before the rasterizer.
    #[serde(default)]
    pub is_last_stage: bool,
}

impl Pipeline {
    /// Sets [`dual_source_blending`](Self::dual_source_blending).
    #[must_use]
    pub fn with_dual_source_blending(self, dual_source_blending: bool) -> Self {
        Self { dual_source_blending, ..self }
    }

    /// Sets the swizzle of one render target.
    #[must_use]
    pub fn with_target_swizzle(mut self, target: u8, swizzle: [u8; 4]) -> Self {
        let target = usize::from(target);
        self.target_swizzles.resize(self.target_swizzles.len().max(target + 1), [0, 1, 2, 3]);
        self.target_swizzles[target] = swizzle;
        self
    }

    /// Sets [`invariant_position`](Self::invariant_position).
    #[must_use]
    pub fn with_invariant_position(self, invariant_position: bool) -> Self {
        Self { invariant_position, ..self }
    }

    /// Sets [`sample_count`](Self::sample_count).
    #[must_use]
    pub fn with_sample_count(self, samples: u32) -> Self {
        Self { sample_count: Some(samples), ..self }
    }

    /// Places an input.
    #[must_use]
    pub fn with_input_location(mut self, input: InputLocation) -> Self {
        self.input_locations.push(input);
        self
    }

    /// Sets [`first_patch_location`](Self::first_patch_location).
    #[must_use]
    pub fn with_first_patch_location(self, location: u32) -> Self {
        Self { first_patch_location: Some(location), ..self }
    }

    /// Sends an output to a buffer.
    #[must_use]
    pub fn with_stream_output(mut self, output: StreamOutput) -> Self {
        self.stream_outputs.push(output);
        self
    }

    /// Sets [`rasterized_stream`](Self::rasterized_stream).
    #[must_use]
    pub fn with_rasterized_stream(self, rasterized_stream: u32) -> Self {
        Self { rasterized_stream, ..self }
    }

    /// Sets [`view_instancing`](Self::view_instancing).
    #[must_use]
    pub fn with_view_instancing(self, view_instancing: ViewInstancing) -> Self {
        Self { view_instancing: Some(view_instancing), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_whole = |output: &StreamOutput| output.offset.is_multiple_of(4) && output.stride.is_multiple_of(4);
        let cause = if self.target_swizzles.as_flattened().iter().any(|&component| component > 3) {
            "a swizzle of a render target names a component above 3"
        } else if self.stream_outputs.iter().any(|output| output.stream.max(output.buffer) >= STREAMS) {
            "stream output names a stream or a buffer above 3"
        } else if !self.stream_outputs.iter().all(is_whole) {
            "the offsets and strides of stream output are multiples of 4"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Options, cause))
    }
}

/// The place of one input.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct InputLocation {
    /// The semantic name, in any case.
    pub semantic: String,
    /// The semantic index.
    #[serde(default)]
    pub index: u32,
    /// The location.
    pub location: u32,
    /// The first component.
    #[serde(default)]
    pub component: u32,
    /// Whether a mesh shader writes it once for each primitive.
    #[serde(default)]
    pub per_primitive: bool,
}

impl InputLocation {
    /// An input that starts at the first component of a location.
    pub fn new(semantic: impl Into<String>, index: u32, location: u32) -> Self {
        Self { semantic: semantic.into(), index, location, component: 0, per_primitive: false }
    }

    /// Sets [`component`](Self::component).
    #[must_use]
    pub fn with_component(self, component: u32) -> Self {
        Self { component, ..self }
    }

    /// Sets [`per_primitive`](Self::per_primitive).
    #[must_use]
    pub fn with_per_primitive(self, per_primitive: bool) -> Self {
        Self { per_primitive, ..self }
    }
}

/// A whole output element that goes to a transform feedback buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StreamOutput {
    /// The semantic name, in any case.
    pub semantic: String,
    /// The semantic index.
    #[serde(default)]
    pub index: u32,
    /// The geometry stream.
    #[serde(default)]
    pub stream: u32,
    /// The buffer.
    #[serde(default)]
    pub buffer: u32,
    /// The byte offset in a vertex.
    pub offset: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
}

impl StreamOutput {
    /// An element of stream 0.
    pub fn new(semantic: impl Into<String>, index: u32, buffer: u32, offset: u32, stride: u32) -> Self {
        Self { semantic: semantic.into(), index, stream: 0, buffer, offset, stride }
    }

    /// Sets [`stream`](Self::stream).
    #[must_use]
    pub fn with_stream(self, stream: u32) -> Self {
        Self { stream, ..self }
    }
}
