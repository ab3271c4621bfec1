//! The registers of a stage.

mod check;

use relume_ir::Type;
use serde::{Deserialize, Serialize};

use super::snapshot::{Constants, Image, Snapshot, Texture};
use super::{AttributeCopy, Comparison, ComponentType, DrawData, Stage};

macro_rules! keywords {
    ($($(#[$doc:meta])* $set:ident { $($name:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum $set { $($name,)* }
    )*};
}

keywords! {
    /// What a geometry shader receives.
    InputPrimitive { Points, Lines, LinesAdjacency, Triangles, TrianglesAdjacency, }
    /// What the tessellator divides.
    Domain { Isolines, Triangles, Quads, }
    /// How the tessellator divides an edge.
    Spacing { Equal, FractionalOdd, FractionalEven, }
    /// What the tessellator makes.
    TessellationOutput { Points, Lines, TrianglesCw, TrianglesCcw, }
}

/// The settings of the tessellator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Tessellation {
    /// What it divides.
    pub domain: Domain,
    /// How it divides an edge.
    pub spacing: Spacing,
    /// What it makes.
    pub output: TessellationOutput,
}

impl Tessellation {
    /// A tessellator with these settings.
    pub fn new(domain: Domain, spacing: Spacing, output: TessellationOutput) -> Self {
        Self { domain, spacing, output }
    }
}

/// A vertex attribute or a render target whose format holds integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct IntegerLocation {
    /// The number of the attribute or target.
    pub location: u32,
    /// What its components are.
    #[serde(rename = "type")]
    pub component: ComponentType,
}

impl IntegerLocation {
    /// The type of the components at a location. One that is not listed holds floats.
    pub(crate) fn scalar_at(list: &[Self], location: u32) -> Type {
        list.iter().find(|known| known.location == location).map_or(Type::F32, |known| known.component.scalar())
    }
    /// An attribute or a target with these components.
    pub fn new(location: u32, component: ComponentType) -> Self {
        Self { location, component }
    }
}

/// A place in a constant bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BankWord {
    /// The number of the bank.
    pub bank: u32,
    /// The byte offset in it.
    pub offset: u32,
}

/// What a special register reads that describes the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpecialRegister {
    /// Its number in `S2R`.
    pub number: u32,
    /// What it reads.
    pub value: u32,
}

/// A buffer that transform feedback fills.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FeedbackBuffer {
    /// The number of the buffer.
    pub buffer: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The geometry stream that it records.
    #[serde(default)]
    pub stream: u32,
    /// For each word of a vertex in turn, the attribute's address divided by 4. A word with 0 is left as it is.
    pub attributes: Vec<u8>,
}

impl FeedbackBuffer {
    /// A buffer that records stream 0.
    pub fn new(buffer: u32, stride: u32, attributes: impl Into<Vec<u8>>) -> Self {
        Self { buffer, stride, stream: 0, attributes: attributes.into() }
    }

    /// Sets the geometry stream.
    #[must_use]
    pub fn with_stream(self, stream: u32) -> Self {
        Self { stream, ..self }
    }
}

/// Declares the state together with the env file, which has the same keys and more.
macro_rules! state {
    ($($(#[$doc:meta])* $field:ident: $ty:ty,)*) => {
        /// The registers that the guest set for a stage, and where its bindings go. It is part of a cache key.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct State {
            /// The stage.
            pub stage: Stage,
            $($(#[$doc])* #[serde(default)] pub $field: $ty,)*
        }

        impl State {
            /// The state of a stage, with nothing set.
            pub fn new(stage: Stage) -> Self {
                Self { stage, $($field: Default::default(),)* }
            }
        }

        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct EnvFile {
            stage: Stage,
            $(#[serde(default)] $field: $ty,)*
            #[serde(default)]
            constants: Vec<Constants>,
            #[serde(default)]
            textures: Vec<Texture>,
            #[serde(default)]
            images: Vec<Image>,
            #[serde(default)]
            draw_data: DrawData,
        }

        impl EnvFile {
            pub(super) fn into_parts(self) -> (State, Snapshot) {
                let state = State { stage: self.stage, $($field: self.$field,)* };
                let Self { constants, textures, images, draw_data, .. } = self;
                (state, Snapshot { constants, textures, images, draw_data })
            }
        }
    };
}

state! {
    /// The descriptor set that holds all bindings.
    descriptor_set: u32,
    /// The number of the first binding. The others follow it.
    first_binding: u32,
    /// Compute: the threads of a workgroup.
    workgroup_size: Option<[u32; 3]>,
    /// Compute: the size of the shared memory.
    shared_memory_bytes: u32,
    /// The size of each thread's local memory, where that exceeds what the program header says.
    local_memory_bytes: u32,
    /// The bank that holds the handles which instructions name by slot.
    texture_bank: Option<u32>,
    /// Vertex: the attributes that are not floats.
    integer_attributes: Vec<IntegerLocation>,
    /// Fragment: the render targets that are not floats.
    integer_targets: Vec<IntegerLocation>,
    /// Geometry: what it receives.
    input_primitive: Option<InputPrimitive>,
    /// Evaluation: the settings of the tessellator.
    tessellation: Option<Tessellation>,
    /// Fragment: whether depth and stencil are tested first.
    early_fragment_tests: bool,
    /// Fragment: whether it runs for each sample.
    per_sample: bool,
    /// Whether `SR_Y_DIRECTION` reads -1.
    y_negated: bool,
    /// The last stage before rasterization: the buffers of transform feedback.
    transform_feedback: Vec<FeedbackBuffer>,

    /// Where the addresses of all the storage buffers lie that the stage may reach. An address that cannot be traced is
    /// looked for among these.
    storage_buffers: Vec<BankWord>,
    /// Whether the host has made guest addresses valid device addresses.
    has_device_addresses: bool,
    /// The values of special registers that describe the hardware.
    special_registers: Vec<SpecialRegister>,
    /// Whether the host may draw targets larger than the guest believes.
    render_scaling: bool,
    /// Unless it is 0, a gather is moved by half a step of a texel that has this many bits of steps. That mends hosts
    /// which round its coordinates down.
    gather_bias_bits: u32,

    /// Vertex: where the header of program A starts, in bytes from that of this program, which is B. It is raw code
    /// in the same slice, at a multiple of 32.
    vertex_a_offset: Option<u32>,
    /// Vertex: the attributes that the host reads as integers, and that the guest wants as floats of the same value.
    scaled_attributes: Vec<IntegerLocation>,
    /// Passthrough geometry: the attributes to pass on besides the position and those that the header reads, each as
    /// its address divided by 4.
    passed_attributes: Vec<u8>,

    /// The last stage before rasterization: whether the viewport transform is off.
    positions_in_pixels: bool,
    /// The last stage: whether depth runs from -w to w, on a host that takes only 0 to w.
    depth_from_minus_one: bool,
    /// The last stage: a bit for each clip distance that is the position's distance from a plane of the [`DrawData`].
    clip_planes: u8,
    /// The last stage: a bit for each clip distance that the guest has switched off.
    disabled_clip_distances: u8,
    /// The last stage: whether the point size grows with the target's scale.
    scales_point_size: bool,
    /// The last stage: an attribute, as its address divided by 4, that is also the layer. It stands in for a geometry
    /// shader that does nothing else.
    layer_attribute: Option<u8>,
    /// The last stage: whether a primitive goes only to the lowest viewport of its mask. That is an approximation.
    lowest_viewport_only: bool,
    /// The last stage: what [`attribute_copies`](super::attribute_copies) says of the fragment shader.
    attribute_copies: Vec<AttributeCopy>,

    /// Geometry and fragment: whether the host draws each of the guest's quads as two triangles.
    quads_as_triangles: bool,
    /// Fragment: how the alpha of target 0 must compare with the reference of the [`DrawData`].
    alpha_test: Option<Comparison>,
    /// Fragment: whether target 1 is the second source for blending into target 0.
    dual_source_blending: bool,
    /// Fragment: unless it is 0, the shader turns alpha into dithered coverage of this many samples.
    dithered_coverage_samples: u32,
}

impl State {
    /// Sets the descriptor set, and the number of the first binding in it.
    #[must_use]
    pub fn with_bindings(self, descriptor_set: u32, first_binding: u32) -> Self {
        Self { descriptor_set, first_binding, ..self }
    }

    /// Sets the threads and the shared memory of a workgroup.
    #[must_use]
    pub fn with_workgroup(self, size: [u32; 3], shared_memory_bytes: u32) -> Self {
        Self { workgroup_size: Some(size), shared_memory_bytes, ..self }
    }

    /// Sets the bank that holds the handles.
    #[must_use]
    pub fn with_texture_bank(self, bank: u32) -> Self {
        Self { texture_bank: Some(bank), ..self }
    }

    /// Says what the components of a vertex attribute are.
    #[must_use]
    pub fn with_integer_attribute(mut self, location: u32, component: ComponentType) -> Self {
        self.integer_attributes.push(IntegerLocation { location, component });
        self
    }

    /// Says what the components of a render target are.
    #[must_use]
    pub fn with_integer_target(mut self, location: u32, component: ComponentType) -> Self {
        self.integer_targets.push(IntegerLocation { location, component });
        self
    }

    /// Sets the tessellator.
    #[must_use]
    pub fn with_tessellation(self, domain: Domain, spacing: Spacing, output: TessellationOutput) -> Self {
        Self { tessellation: Some(Tessellation { domain, spacing, output }), ..self }
    }
}
