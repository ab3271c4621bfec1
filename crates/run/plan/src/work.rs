//! What a run does: a dispatch, a draw or a launch of rays.

use crate::{BlockRange, Compare, Format};

/// A stage of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// The one command of a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// Runs a compute shader with these workgroup counts.
    Dispatch([u32; 3]),
    /// Runs a graphics pipeline.
    Draw(Draw),
    /// Runs a ray-tracing pipeline.
    TraceRays(TraceRays),
}

/// A draw with Vulkan's viewport over the whole target, and no culling. Counter-clockwise triangles face the front.
#[derive(Clone, Debug, PartialEq)]
pub struct Draw {
    /// What is drawn.
    pub primitives: Primitives,
    /// The inputs of the vertex shader.
    pub attributes: Vec<Attribute>,
    /// The width of the targets.
    pub width: u32,
    /// The height of the targets.
    pub height: u32,
    /// The number of layers of the targets.
    pub layers: u32,
    /// The samples of a pixel: 1, 2, 4, 8 or 16. The outcome has their mean, or for integers and depths the first.
    pub samples: u32,
    /// The target of each output location, from 0.
    pub colors: Vec<ColorTarget>,
    /// A 32-bit depth buffer that is tested and written.
    pub depth: Option<DepthTarget>,
    /// Whether each layer is a view, which every primitive goes to.
    pub is_multiview: bool,
    /// Whether the first target gets the product of the shader's two sources. Otherwise nothing is blended.
    pub multiplies_sources: bool,
    /// The transform feedback buffers, from 0.
    pub captures: Vec<BlockRange>,
}

impl Draw {
    /// A triangle list into one RGBA32F target that is cleared to 0.
    pub fn triangles(vertices: u32, width: u32, height: u32) -> Self {
        Self::new(Primitives::vertices(Topology::TriangleList, vertices), width, height)
    }

    /// Any primitives into one RGBA32F target that is cleared to 0.
    pub fn new(primitives: Primitives, width: u32, height: u32) -> Self {
        let colors = vec![ColorTarget { format: Format::RGBA32_FLOAT, clear: [0; 4] }];
        Self {
            primitives,
            attributes: Vec::new(),
            width,
            height,
            layers: 1,
            samples: 1,
            colors,
            depth: None,
            is_multiview: false,
            multiplies_sources: false,
            captures: Vec::new(),
        }
    }
}

/// Where the primitives of a draw come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Primitives {
    /// From a vertex shader, with no index buffer.
    Vertices {
        /// How vertices form primitives.
        topology: Topology,
        /// The values of `VertexIndex`.
        vertices: std::ops::Range<u32>,
        /// The values of `InstanceIndex`.
        instances: std::ops::Range<u32>,
    },
    /// From a task or mesh shader, with these workgroup counts.
    MeshTasks([u32; 3]),
}

impl Primitives {
    /// One instance of this many vertices, from 0.
    pub fn vertices(topology: Topology, count: u32) -> Self {
        Primitives::Vertices { topology, vertices: 0..count, instances: 0..1 }
    }
}

/// How vertices form primitives, as in `VkPrimitiveTopology`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    TriangleList,
    TriangleStrip,
    LineListWithAdjacency,
    TriangleListWithAdjacency,
    /// Patches with this many control points.
    PatchList(u32),
}

/// An input of the vertex shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// Its location.
    pub location: u32,
    /// The values, from that of index 0.
    pub range: BlockRange,
    /// The format of a value.
    pub format: Format,
    /// The bytes from one value to the next.
    pub stride: u32,
    /// Whether the instance indexes it, instead of the vertex.
    pub is_per_instance: bool,
}

impl Attribute {
    /// One value for each vertex, with no gaps.
    pub fn packed(location: u32, range: BlockRange, format: Format) -> Self {
        Self { location, range, format, stride: format.size() as u32, is_per_instance: false }
    }
}

/// An image that a draw writes colours to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColorTarget {
    /// The format of its texels.
    pub format: Format,
    /// What it holds before the draw: the bits of four integers if the format has integers, or else of four `f32`.
    pub clear: [u32; 4],
}

/// The depth buffer of a draw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DepthTarget {
    /// What it holds before the draw.
    pub clear: f32,
    /// The test that a fragment must pass.
    pub compare: Compare,
}

/// A launch of the one ray generation shader. Miss and callable shaders are indexed in the order in which they come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TraceRays {
    /// The launch size.
    pub size: [u32; 3],
    /// The hit groups, in the order of their table.
    pub hit_groups: Vec<HitGroup>,
    /// The shader record data of shaders that are in no hit group, by their index in the list of all shaders.
    pub records: Vec<(usize, Vec<u8>)>,
}

/// The shaders for a hit, by their index in the list of all shaders.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct HitGroup {
    pub closest_hit: Option<usize>,
    pub any_hit: Option<usize>,
    pub intersection: Option<usize>,
    /// The shader record data.
    pub record: Vec<u8>,
}
