//! What a shader says about itself before it is compiled.

use serde::{Deserialize, Serialize};

use super::{Class, Stage};

/// An entry point: a shader's only one, or one of a library's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Export {
    /// The name of the function in the source. DXBC keeps none, and has `main`.
    pub name: String,
    /// The name of its symbol, as it is stored.
    pub mangled_name: String,
    /// The stage. The node of a work graph has none.
    pub stage: Option<Stage>,
    /// The size of the thread group, in the stages that have one.
    pub threads: Option<[u32; 3]>,
    /// What `[WaveSize]` says.
    pub wave_sizes: Option<WaveSizes>,
    /// The control points that a hull or domain shader takes, or else 0.
    pub input_points: u32,
    /// The control points that a hull shader gives, or else 0.
    pub output_points: u32,
    /// Where the patch constants or the primitive outputs start, unless the pipeline state moves them.
    pub first_patch_location: u32,
    /// The input signature.
    pub inputs: Vec<SignatureElement>,
    /// The output signature.
    pub outputs: Vec<SignatureElement>,
    /// The patch constants, or a mesh shader's primitive outputs.
    pub patch: Vec<SignatureElement>,
}

/// The wave sizes that a shader allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WaveSizes {
    /// The least.
    pub min: u32,
    /// The greatest.
    pub max: u32,
    /// The one that it runs best with, if it says.
    pub preferred: Option<u32>,
}

/// A rectangle of registers and components with one semantic name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SignatureElement {
    /// The semantic name.
    pub semantic: String,
    /// The semantic index of the first row.
    pub index: u32,
    /// Whether the pipeline gives it a meaning. A vertex attribute is none, whatever its name.
    pub is_system_value: bool,
    /// The first register. Depth and its like have none.
    pub register: Option<u32>,
    /// The number of registers.
    pub rows: u32,
    /// The first component.
    pub first_column: u32,
    /// The number of components.
    pub columns: u32,
    /// The geometry stream.
    pub stream: u32,
}

/// A run of registers that an export needs, or a kind of resource that it takes from a heap itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UsedResource {
    /// The class.
    pub class: Class,
    /// The register space. It is 0 for a heap.
    pub space: u32,
    /// The first register, or nothing for a heap.
    pub register: Option<u32>,
    /// The number of registers, unless it is unbounded.
    pub count: Option<u32>,
    /// What the shader sees it as.
    pub kind: ResourceKind,
    /// The bytes of an element of a structured buffer.
    pub stride: Option<u32>,
    /// Whether its counter is used.
    pub has_counter: bool,
    /// Whether the residency status of a buffer is read, for which it has to be a texel buffer.
    pub reads_status: bool,
}

/// What a shader sees a resource as. A `tbuffer` is a typed buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ResourceKind {
    #[serde(rename = "texture_1d")]
    Texture1D,
    #[serde(rename = "texture_2d")]
    Texture2D,
    #[serde(rename = "texture_2d_ms")]
    Texture2DMs,
    #[serde(rename = "texture_3d")]
    Texture3D,
    TextureCube,
    #[serde(rename = "texture_1d_array")]
    Texture1DArray,
    #[serde(rename = "texture_2d_array")]
    Texture2DArray,
    #[serde(rename = "texture_2d_ms_array")]
    Texture2DMsArray,
    TextureCubeArray,
    TypedBuffer,
    RawBuffer,
    StructuredBuffer,
    ConstantBuffer,
    Sampler,
    AccelerationStructure,
    #[serde(rename = "feedback_2d")]
    Feedback2D,
    #[serde(rename = "feedback_2d_array")]
    Feedback2DArray,
}

/// A piece of a ray-tracing pipeline's state that a library defines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subobject {
    /// Its name.
    pub name: String,
    /// What it says.
    pub content: SubobjectContent,
}

/// The kinds of subobject. The fields are those of Direct3D's structures of the same names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SubobjectContent {
    StateObjectConfig {
        flags: u32,
    },
    /// The serialized root signature is the `size` bytes at `offset` in the shader.
    RootSignature {
        is_local: bool,
        offset: usize,
        size: usize,
    },
    Association {
        subobject: String,
        exports: Vec<String>,
    },
    ShaderConfig {
        max_payload_bytes: u32,
        max_attribute_bytes: u32,
    },
    /// Only the second version of the structure has flags.
    PipelineConfig {
        max_recursion_depth: u32,
        flags: Option<u32>,
    },
    /// A shader that the group lacks has an empty name.
    HitGroup {
        is_procedural: bool,
        any_hit: String,
        closest_hit: String,
        intersection: String,
    },
}
