//! The registers of a stage.

use serde::{Deserialize, Serialize};

use super::snapshot::{Constants, Image, Texture};
use super::{ComponentType, Stage};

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
        }

        impl EnvFile {
            pub(super) fn into_parts(self) -> (State, Vec<Constants>, Vec<Texture>, Vec<Image>) {
                let state = State { stage: self.stage, $($field: self.$field,)* };
                (state, self.constants, self.textures, self.images)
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
