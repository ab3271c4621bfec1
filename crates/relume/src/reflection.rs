//! The interface of a compiled shader, and what it needs of a device. It serializes to the JSON of `--reflect`.

mod features;
mod gather;
mod layouts;
mod resources;
mod shapes;
mod structs;
mod usage;

pub(crate) use gather::reflect;
pub use resources::{Access, ArrayDimension, Dimension, Image, Member, Struct, UsedBinding};
use serde::{Deserialize, Serialize};

/// Fails if a translated module needs a feature that the target lacks.
pub(crate) fn check_target<R>(
    module: &relume_ir::Module,
    lifted: &relume_target::Lifted<R>,
    target: &crate::Target,
) -> crate::Result<()> {
    if !target.lacks_any() {
        return Ok(());
    }
    features::Features::of(&shapes::Shapes::of(module), lifted).check(module, target)
}

/// A stage of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// The interface of a compiled shader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// The first entry point, which most shaders have alone. In JSON its keys are at the top level.
    #[serde(flatten)]
    pub entry_point: Option<EntryPoint>,
    /// The other entry points.
    pub more_entry_points: Vec<EntryPoint>,
    /// The descriptors, by set and binding. Several may share both.
    pub bindings: Vec<Binding>,
    /// The size of the push constants, in bytes.
    pub push_constant_bytes: u32,
    /// What the guest wants in the push constants or the shader record.
    pub push_constants: Vec<GuestResource>,
    /// The specialization constants that are left.
    pub spec_constants: Vec<SpecConstant>,
    /// The Vulkan features that the device needs, by their names in the API.
    pub features: Vec<String>,
    /// The SPIR-V capabilities.
    pub capabilities: Vec<String>,
    /// The SPIR-V extensions.
    pub extensions: Vec<String>,
    /// The smallest and largest subgroup size for which the code is right, unless it is right for all.
    pub subgroup_sizes: Option<(u32, u32)>,
    /// The blocks and the structs in them, which bindings, entry points and members name by their index here.
    #[serde(default)]
    pub structs: Vec<Struct>,
}

impl Reflection {
    /// All entry points, the first included.
    pub fn entry_points(&self) -> impl Iterator<Item = &EntryPoint> {
        self.entry_point.iter().chain(&self.more_entry_points)
    }
}

/// A function that a stage starts in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name that a pipeline asks for.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// The size of a workgroup. A specialization constant counts with its default.
    pub workgroup_size: Option<[u32; 3]>,
    /// For each axis of a workgroup, the id of the specialization constant that sets its size.
    #[serde(default)]
    pub workgroup_size_ids: [Option<u32>; 3],
    /// The shared memory that it uses, in bytes, as Vulkan counts it against the device's limit.
    #[serde(default)]
    pub workgroup_memory_bytes: u32,
    /// What it takes from the stage before.
    pub inputs: Vec<Varying>,
    /// What it gives to the stage after.
    pub outputs: Vec<Varying>,
    /// The bindings that it uses, which are those that a pipeline layout must have for it.
    #[serde(default)]
    pub used_bindings: Vec<UsedBinding>,
    /// The push constants that it uses, as an index into [`Reflection::structs`].
    #[serde(default)]
    pub push_constant_block: Option<usize>,
}

/// An input or output of a stage. Each member of a block is one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// Its name or semantic, which may be empty.
    pub name: String,
    /// Its type as GLSL spells it, such as `vec4` or `float[2]`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its location, unless it is a built-in.
    pub location: Option<u32>,
    /// How many locations it takes.
    #[serde(default)]
    pub location_count: u32,
    /// Its first component in the location.
    pub component: u32,
    /// How it departs from the default interpolation. Only a fragment shader's inputs need say so.
    #[serde(default)]
    pub interpolation: Vec<crate::Interpolation>,
    /// SPIR-V's name of the built-in that it is.
    pub built_in: Option<String>,
    /// What the guest wants in it, where the guest chooses that.
    pub guest: Vec<GuestResource>,
}

/// A kind of descriptor, as in `VkDescriptorType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum BindingKind {
    UniformBuffer,
    StorageBuffer,
    UniformTexelBuffer,
    StorageTexelBuffer,
    SampledImage,
    StorageImage,
    Sampler,
    CombinedImageSampler,
    InputAttachment,
    AccelerationStructure,
    /// A resource of an extension that relume only passes on.
    Other,
}

/// A descriptor, or an array of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// Its name, which may be empty.
    pub name: String,
    /// The descriptor set.
    pub set: u32,
    /// The binding in the set.
    pub binding: u32,
    /// The kind of descriptor.
    pub kind: BindingKind,
    /// The number of descriptors, unless the array has no bound.
    pub count: Option<u32>,
    /// The guest resources behind it. SPIR-V input has none, and a heap may have several.
    pub guest: Vec<GuestResource>,
    /// What the code of any entry point may do to its content.
    #[serde(default)]
    pub access: Access,
    /// The layout of a buffer, as an index into [`Reflection::structs`].
    #[serde(default)]
    pub block: Option<usize>,
    /// The shape of an image or a texel buffer.
    #[serde(default)]
    pub image: Option<Image>,
    /// The index of an input attachment.
    #[serde(default)]
    pub input_attachment: Option<u32>,
}

/// A resource as the guest knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GuestResource {
    /// A register, or a part of a heap.
    #[cfg(feature = "direct3d")]
    Direct3d(crate::direct3d::Resource),
    /// A descriptor or table that user data leads to.
    #[cfg(feature = "gcn")]
    Gcn(crate::gcn::Resource),
    /// A constant bank, or what words in one lead to.
    #[cfg(feature = "maxwell")]
    Maxwell(crate::maxwell::Resource),
}

/// A constant that a pipeline may set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its name, which may be empty.
    pub name: String,
    /// Its id.
    pub id: u32,
    /// Its type as GLSL spells it.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The bits of its default.
    pub default_bits: u64,
}
