//! The enumerations in the state of a Switch stage, and those that describe its textures.

use relume::maxwell;

use crate::mirror::mirror_enum;

/// A stage of the pipeline.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellStage {
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
}
mirror_enum!(RelumeMaxwellStage => maxwell::Stage: Vertex TessControl TessEval Geometry Fragment Compute);

/// What the components of a texel or an attribute are.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellComponentType {
    Float,
    Sint,
    Uint,
}
mirror_enum!(RelumeMaxwellComponentType => maxwell::ComponentType: Float Sint Uint);

/// What a geometry shader receives.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellInputPrimitive {
    None,
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
}
mirror_enum!(RelumeMaxwellInputPrimitive => Option<maxwell::InputPrimitive>: Points Lines LinesAdjacency Triangles TrianglesAdjacency);

/// What the tessellator divides.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellDomain {
    Isolines,
    Triangles,
    Quads,
}
mirror_enum!(RelumeMaxwellDomain => maxwell::Domain: Isolines Triangles Quads);

/// How the tessellator divides an edge.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellSpacing {
    Equal,
    FractionalOdd,
    FractionalEven,
}
mirror_enum!(RelumeMaxwellSpacing => maxwell::Spacing: Equal FractionalOdd FractionalEven);

/// What the tessellator makes.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellTessellationOutput {
    Points,
    Lines,
    TrianglesCw,
    TrianglesCcw,
}
mirror_enum!(RelumeMaxwellTessellationOutput => maxwell::TessellationOutput: Points Lines TrianglesCw TrianglesCcw);

/// The shape of a texture.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellTextureKind {
    D1,
    D1Array,
    D2,
    D2Array,
    D2Multisample,
    D2MultisampleArray,
    D3,
    Cube,
    CubeArray,
    Buffer,
}
mirror_enum!(RelumeMaxwellTextureKind => maxwell::TextureKind: D1 D1Array D2 D2Array D2Multisample D2MultisampleArray D3 Cube CubeArray Buffer);

/// The format of a storage image.
#[repr(u32)]
#[allow(missing_docs)]
pub enum RelumeMaxwellImageFormat {
    None,
    Rgba32f,
    Rg32f,
    R32f,
    Rgba16f,
    Rg16f,
    R16f,
    Rgba16,
    Rg16,
    R16,
    Rgba8,
    Rg8,
    R8,
    Rgba16Snorm,
    Rg16Snorm,
    R16Snorm,
    Rgba8Snorm,
    Rg8Snorm,
    R8Snorm,
    Rgba32i,
    Rg32i,
    R32i,
    Rgba16i,
    Rg16i,
    R16i,
    Rgba8i,
    Rg8i,
    R8i,
    Rgba32ui,
    Rg32ui,
    R32ui,
    Rgba16ui,
    Rg16ui,
    R16ui,
    Rgba8ui,
    Rg8ui,
    R8ui,
    R11fG11fB10f,
    Rgb10A2,
    Rgb10a2ui,
}
mirror_enum!(RelumeMaxwellImageFormat => Option<maxwell::ImageFormat>: Rgba32f Rg32f R32f Rgba16f Rg16f R16f Rgba16 Rg16 R16 Rgba8 Rg8 R8 Rgba16Snorm Rg16Snorm R16Snorm Rgba8Snorm Rg8Snorm R8Snorm Rgba32i Rg32i R32i Rgba16i Rg16i R16i Rgba8i Rg8i R8i Rgba32ui Rg32ui R32ui Rgba16ui Rg16ui R16ui Rgba8ui Rg8ui R8ui R11fG11fB10f Rgb10A2 Rgb10a2ui);
