//! The enumerations in the state of a PS4 stage.

use relume::gcn;

use crate::mirror::mirror_enum;

/// The place of a shader in the pipeline.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnStage {
    Compute,
    Vertex,
    Fragment,
    Export,
    Geometry,
    Local,
    Hull,
    Domain,
}
mirror_enum!(RelumeGcnStage => gcn::Stage: Compute Vertex Fragment Export Geometry Local Hull Domain);

/// The slot of the hardware that runs a shader, which decides where its outputs go.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnHardwareStage {
    None,
    Ls,
    Hs,
    Es,
    Gs,
    Vs,
}
mirror_enum!(RelumeGcnHardwareStage => Option<gcn::HardwareStage>: Ls Hs Es Gs Vs);

/// What the tessellator divides.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnDomain {
    Isolines,
    Triangles,
    Quads,
}
mirror_enum!(RelumeGcnDomain => gcn::Domain: Isolines Triangles Quads);

/// How it divides an edge.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnSpacing {
    Integer,
    PowerOfTwo,
    FractionalOdd,
    FractionalEven,
}
mirror_enum!(RelumeGcnSpacing => gcn::Spacing: Integer PowerOfTwo FractionalOdd FractionalEven);

/// What it makes.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnTessOutput {
    Points,
    Lines,
    TrianglesCw,
    TrianglesCcw,
}
mirror_enum!(RelumeGcnTessOutput => gcn::TessOutput: Points Lines TrianglesCw TrianglesCcw);

/// What a geometry shader takes.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnInputPrimitive {
    Points,
    Lines,
    Triangles,
    LinesAdjacency,
    TrianglesAdjacency,
}
mirror_enum!(RelumeGcnInputPrimitive => gcn::InputPrimitive: Points Lines Triangles LinesAdjacency TrianglesAdjacency);

/// What it makes.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnOutputPrimitive {
    Points,
    LineStrip,
    TriangleStrip,
}
mirror_enum!(RelumeGcnOutputPrimitive => gcn::OutputPrimitive: Points LineStrip TriangleStrip);

/// A primitive that Vulkan lacks, and that the host draws as patches.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnListPrimitive {
    None,
    Rects,
    Quads,
}
mirror_enum!(RelumeGcnListPrimitive => Option<gcn::ListPrimitive>: Rects Quads);

/// One of the two shaders that turn those patches into triangles.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnCompanion {
    None,
    TessControl,
    TessEval,
}
mirror_enum!(RelumeGcnCompanion => Option<gcn::Companion>: TessControl TessEval);

/// How a render target holds a number. The host's has unsigned integers for `Unorm` and `Uscaled`, plain normalized
/// numbers for `Srgb`, and signed integers for the others.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnNumberFormat {
    None,
    Unorm,
    Snorm,
    SnormNoZero,
    Uscaled,
    Sscaled,
    Srgb,
}
mirror_enum!(RelumeGcnNumberFormat => Option<gcn::NumberFormat>: Unorm Snorm SnormNoZero Uscaled Sscaled Srgb);

/// A channel of the miscellaneous position export.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnMiscExport {
    PointSize,
    EdgeFlag,
    Layer,
    Viewport,
}
mirror_enum!(RelumeGcnMiscExport => gcn::MiscExport: PointSize EdgeFlag Layer Viewport);

/// A channel of the depth export.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnDepthExport {
    Depth,
    Stencil,
    SampleMask,
}
mirror_enum!(RelumeGcnDepthExport => gcn::DepthExport: Depth Stencil SampleMask);

/// A place in a pixel.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnSamplePoint {
    Center,
    Centroid,
    Sample,
}
mirror_enum!(RelumeGcnSamplePoint => gcn::SamplePoint: Center Centroid Sample);

/// The number type of a colour attachment.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnColorType {
    Float,
    Uint,
    Sint,
}
mirror_enum!(RelumeGcnColorType => gcn::ColorType: Float Uint Sint);

/// What a pixel shader can get in its vector registers, in the order of the registers.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnPixelInput {
    PerspSample,
    PerspCenter,
    PerspCentroid,
    PerspPullModel,
    LinearSample,
    LinearCenter,
    LinearCentroid,
    LineStipple,
    PosX,
    PosY,
    PosZ,
    PosW,
    FrontFace,
    Ancillary,
    SampleCoverage,
    PosFixed,
}
mirror_enum!(RelumeGcnPixelInput => gcn::PixelInput: PerspSample PerspCenter PerspCentroid PerspPullModel LinearSample LinearCenter LinearCentroid LineStipple PosX PosY PosZ PosW FrontFace Ancillary SampleCoverage PosFixed);

/// How a pixel shader exports to a target.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeGcnColorFormat {
    Zero,
    R32,
    Gr32,
    Ar32,
    Fp16Abgr,
    Unorm16Abgr,
    Snorm16Abgr,
    Uint16Abgr,
    Sint16Abgr,
    Abgr32,
}
mirror_enum!(RelumeGcnColorFormat => gcn::ColorFormat: Zero R32 Gr32 Ar32 Fp16Abgr Unorm16Abgr Snorm16Abgr Uint16Abgr Sint16Abgr Abgr32);
