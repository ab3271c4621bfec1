//! What a shader declares, in terms that DXIL and DXBC share.
//!
//! The numbers in [`Properties`] and [`Element::interpolation`] are Direct3D's, which both formats use.

use relume_ir::{Error, Result, Type};

use crate::api::WaveSizes;
pub(crate) use crate::api::{Class, ResourceKind, Stage};

/// Direct3D has 32 registers of 4 components in each of 4 streams.
pub(crate) const MAX_ELEMENTS: usize = 1024;
/// Direct3D has 32.
pub(crate) const MAX_ROWS: u32 = 128;
/// The count of a range that has no end.
pub(crate) const UNBOUNDED: u32 = u32::MAX;
/// The register of an element that has none, such as the depth.
pub(crate) const NO_REGISTER: u32 = u32::MAX;
/// The streams of a geometry shader. There are as many buffers for stream output.
pub(crate) const STREAMS: u32 = 4;
/// The register space through which AMD's AGS library encodes its intrinsics.
pub(crate) const AGS_SPACE: u32 = 0x7fff_0ade;

#[derive(Clone, Debug, Default)]
pub(crate) struct Shader {
    /// The name of the entry point.
    pub name: String,
    pub stage: Stage,
    pub properties: Properties,
    pub inputs: Vec<Element>,
    pub outputs: Vec<Element>,
    /// The patch constants, or a mesh shader's primitive outputs.
    pub patch: Vec<Element>,
}

impl Shader {
    pub fn elements(&self, signature: Signature) -> &[Element] {
        match signature {
            Signature::Input => &self.inputs,
            Signature::Output => &self.outputs,
            Signature::Patch => &self.patch,
        }
    }

    /// The patch constants and the primitive outputs follow the registers of the control points or vertices.
    pub fn first_patch_location(&self) -> u32 {
        register_end(if self.stage == Stage::Domain { &self.inputs } else { &self.outputs }, 0)
    }
}

/// The register that follows those of a stream.
pub(crate) fn register_end(elements: &[Element], stream: u32) -> u32 {
    let located = elements.iter().filter(|element| element.stream == stream && element.register != NO_REGISTER);
    located.map(|element| element.register.saturating_add(element.rows)).max().unwrap_or(0)
}

/// How many clip or cull distances some elements put in the array that `element` is in.
pub(crate) fn count_distances(elements: &[Element], element: &Element) -> u32 {
    let alike = elements.iter().filter(|other| other.system == element.system && other.stream == element.stream);
    alike.map(|other| other.rows * other.columns).sum()
}

impl Stage {
    /// The stage for the kind in a version token. Libraries and work graph nodes have none.
    pub(crate) fn from_kind(kind: u32) -> Option<Stage> {
        use Stage::*;
        Some(match kind {
            0 => Pixel,
            1 => Vertex,
            2 => Geometry,
            3 => Hull,
            4 => Domain,
            5 => Compute,
            7 => RayGeneration,
            8 => Intersection,
            9 => AnyHit,
            10 => ClosestHit,
            11 => Miss,
            12 => Callable,
            13 => Mesh,
            14 => Amplification,
            _ => return None,
        })
    }

    pub(crate) fn has_thread_groups(self) -> bool {
        matches!(self, Stage::Compute | Stage::Mesh | Stage::Amplification)
    }

    /// Whether its outputs can go to buffers.
    pub(crate) fn has_stream_output(self) -> bool {
        matches!(self, Stage::Vertex | Stage::Domain | Stage::Geometry)
    }

    pub(crate) fn is_ray_tracing(self) -> bool {
        use Stage::*;
        matches!(self, RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable)
    }
}

/// What a stage declares about itself. Those of other stages stay 0.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Properties {
    pub threads: [u32; 3],
    pub early_depth_test: bool,
    /// Geometry: 1 point, 2 line, 3 triangle, 6 and 7 with adjacency.
    pub input_primitive: u32,
    /// Geometry: 1 points, 3 line strip, 5 triangle strip. Mesh: 1 lines, 2 triangles.
    pub topology: u32,
    pub max_vertices: u32,
    pub max_primitives: u32,
    /// Geometry instances. 0 counts as 1.
    pub instances: u32,
    pub input_points: u32,
    pub output_points: u32,
    /// 1 isoline, 2 triangle, 3 quad.
    pub domain: u32,
    /// 1 integer, 2 power of two, 3 fractional odd, 4 fractional even.
    pub partitioning: u32,
    /// 1 point, 2 line, 3 clockwise, 4 counter-clockwise.
    pub output_primitive: u32,
    /// The bound on tessellation factors, if one is declared.
    pub max_tess_factor: Option<f32>,
    pub wave_sizes: Option<WaveSizes>,
    pub waves_include_helpers: bool,
    pub denormals: Denormals,
    pub is_dxbc: bool,
    /// Whether 16-bit types are that, and not minimum precision.
    pub has_native_16_bits: bool,
}

/// What `f32` arithmetic must do with denormals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Denormals {
    #[default]
    Any,
    Preserve,
    Flush,
}

/// The signatures of a shader, in DXIL's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    Input,
    Output,
    Patch,
}

/// Direct3D's interpolation modes. `LINEAR` is without perspective.
pub(crate) mod interpolation {
    pub const FLAT: u32 = 1;
    pub const CENTROID: u32 = 3;
    pub const LINEAR: u32 = 4;
    pub const LINEAR_CENTROID: u32 = 5;
    pub const SAMPLE: u32 = 6;
    pub const LINEAR_SAMPLE: u32 = 7;
}

/// Direct3D's primitives.
pub(crate) mod primitive {
    pub const MESH_LINES: u32 = 1;
    pub const MESH_TRIANGLES: u32 = 2;
    // The numbers of a geometry shader's other inputs are their counts of vertices.
    pub const LINE_WITH_ADJACENCY: u32 = 6;
    pub const TRIANGLE_WITH_ADJACENCY: u32 = 7;
}

/// A rectangle of registers and components with one semantic name.
#[derive(Clone, Debug)]
pub(crate) struct Element {
    pub name: String,
    /// The semantic index of the first row.
    pub semantic_index: u32,
    pub system: SystemValue,
    /// `U32`, `I32` or `F32`. Narrower values are widened between stages.
    pub ty: Type,
    /// One of the modes in [`interpolation`]. Any other is smooth, with perspective, at the centre.
    pub interpolation: u32,
    pub register: u32,
    pub rows: u32,
    pub first_column: u32,
    pub columns: u32,
    pub stream: u32,
    /// Whether a pixel shader reads it at the vertices of the triangle.
    pub is_per_vertex: bool,
}

impl Default for Element {
    fn default() -> Self {
        Self {
            name: String::new(),
            semantic_index: 0,
            system: SystemValue::None,
            ty: Type::F32,
            interpolation: 0,
            register: 0,
            rows: 1,
            first_column: 0,
            columns: 1,
            stream: 0,
            is_per_vertex: false,
        }
    }
}

impl Element {
    pub fn check(&self) -> Result<()> {
        let has_columns = self.columns >= 1 && self.first_column.saturating_add(self.columns) <= 4;
        let has_rows =
            (1..=MAX_ROWS).contains(&self.rows) && (self.register < MAX_ROWS || self.register == NO_REGISTER);
        if !has_columns || !has_rows || self.stream >= STREAMS {
            return Err(Error::malformed(format!("the signature element {} lies outside the registers", self.name)));
        }
        Ok(())
    }

    /// Whether it is interpolated without perspective.
    pub fn is_linear(&self) -> bool {
        use interpolation::*;
        matches!(self.interpolation, LINEAR | LINEAR_CENTROID | LINEAR_SAMPLE)
    }

    /// Whether any of its rows has this semantic.
    pub fn has_row(&self, name: &str, index: u32) -> bool {
        index.wrapping_sub(self.semantic_index) < self.rows && self.name.eq_ignore_ascii_case(name)
    }

    pub fn has_semantic(&self, name: &str, index: u32) -> bool {
        self.semantic_index == index && self.name.eq_ignore_ascii_case(name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SystemValue {
    None,
    VertexId,
    InstanceId,
    Position,
    Layer,
    Viewport,
    ClipDistance,
    CullDistance,
    OutputControlPointId,
    DomainLocation,
    PrimitiveId,
    GsInstanceId,
    SampleIndex,
    IsFrontFace,
    Coverage,
    InnerCoverage,
    Target,
    Depth,
    DepthLessEqual,
    DepthGreaterEqual,
    StencilRef,
    DispatchThreadId,
    GroupId,
    GroupIndex,
    GroupThreadId,
    /// The semantic index tells which edge it is.
    TessFactor,
    InsideTessFactor,
    ViewId,
    Barycentrics,
    ShadingRate,
    CullPrimitive,
    StartVertex,
    StartInstance,
}

/// A declared run of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub class: Class,
    pub space: u32,
    pub first: u32,
    /// The number of registers, or [`UNBOUNDED`].
    pub count: u32,
}

impl Range {
    /// The registers from `first` to `last`, which is all ones if there is no end.
    pub fn between(class: Class, space: u32, first: u32, last: u32) -> Self {
        let count = if last == u32::MAX { UNBOUNDED } else { (last + 1).saturating_sub(first) };
        Self { class, space, first, count }
    }

    /// The number of registers, unless it is unbounded.
    pub fn bounded_count(self) -> Option<u32> {
        if self.count == UNBOUNDED { None } else { Some(self.count) }
    }
}

impl std::fmt::Display for Range {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}{}", self.class.letter(), self.first)?;
        if self.space == 0 { Ok(()) } else { write!(out, "_space{}", self.space) }
    }
}

/// How the shader sees a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub class: Class,
    pub kind: ResourceKind,
    /// The type of a texel's components: `F32`, `U32`, `I32`, or a 64-bit integer for 64-bit atomics.
    pub component: Type,
    /// The components of a texel, or 0 if that is not known.
    pub components: u8,
    /// In bytes: the stride of a structured buffer, or the size of a constant buffer.
    pub size: u32,
    pub is_coherent: bool,
    pub is_rasterizer_ordered: bool,
}

impl View {
    pub fn new(class: Class, kind: ResourceKind) -> Self {
        let component = Type::U32;
        Self { class, kind, component, components: 0, size: 0, is_coherent: false, is_rasterizer_ordered: false }
    }

    /// The bytes that the start of a raw or structured view is a multiple of.
    pub fn alignment(&self) -> u32 {
        const RAW_VIEW_ALIGNMENT: u32 = 16;
        match self.kind {
            // It starts at a multiple of the stride, so it is aligned to the lowest bit of that.
            ResourceKind::StructuredBuffer => (self.size & self.size.wrapping_neg()).max(2),
            _ => RAW_VIEW_ALIGNMENT,
        }
    }
}

impl ResourceKind {
    pub(crate) fn is_untyped_buffer(self) -> bool {
        matches!(self, Self::RawBuffer | Self::StructuredBuffer)
    }

    pub(crate) fn is_buffer(self) -> bool {
        self == Self::TypedBuffer || self.is_untyped_buffer()
    }

    pub(crate) fn is_arrayed(self) -> bool {
        use ResourceKind::*;
        matches!(self, Texture1DArray | Texture2DArray | Texture2DMsArray | TextureCubeArray | Feedback2DArray)
    }

    pub(crate) fn is_multisampled(self) -> bool {
        matches!(self, Self::Texture2DMs | Self::Texture2DMsArray)
    }

    pub(crate) fn is_feedback(self) -> bool {
        matches!(self, Self::Feedback2D | Self::Feedback2DArray)
    }

    pub(crate) fn is_cube(self) -> bool {
        matches!(self, Self::TextureCube | Self::TextureCubeArray)
    }

    /// The number of coordinates without the layer.
    pub(crate) fn dimensions(self) -> usize {
        use ResourceKind::*;
        match self {
            Texture3D | TextureCube | TextureCubeArray => 3,
            Texture2D | Texture2DArray | Texture2DMs | Texture2DMsArray | Feedback2D | Feedback2DArray => 2,
            _ => 1,
        }
    }

    /// The number of coordinates with the layer.
    pub(crate) fn coordinates(self) -> usize {
        self.dimensions() + usize::from(self.is_arrayed())
    }
}
