//! The values that the fields of a [`State`](super::State) can have.

use serde::{Deserialize, Serialize};

macro_rules! named_values {
    ($($(#[$doc:meta])* $name:ident { $($body:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum $name { $($body)* }
    )*};
}

named_values! {
    /// The place of a shader in the pipeline.
    Stage {
        Compute,
        Vertex,
        Fragment,
        /// Short for a vertex shader that runs as [`HardwareStage::Es`].
        Export,
        Geometry,
        /// Short for a vertex shader that runs as [`HardwareStage::Ls`].
        Local,
        /// The control shader of tessellation.
        #[serde(rename = "tess_control", alias = "hull")]
        Hull,
        /// The evaluation shader of tessellation.
        #[serde(rename = "tess_eval")]
        Domain,
    }
    /// The slot of the hardware that runs a shader, which decides where its outputs go.
    HardwareStage { Ls, Hs, Es, Gs, Vs }
    /// What the tessellator divides.
    Domain { Isolines, Triangles, Quads }
    /// How it divides an edge.
    Spacing { Integer, PowerOfTwo, FractionalOdd, FractionalEven }
    /// What it makes.
    TessOutput { Points, Lines, TrianglesCw, TrianglesCcw }
    /// What a geometry shader takes.
    InputPrimitive { Points, Lines, Triangles, LinesAdjacency, TrianglesAdjacency }
    /// What it makes.
    OutputPrimitive { Points, LineStrip, TriangleStrip }
    /// A primitive that Vulkan lacks, and that the host draws as patches.
    ListPrimitive { Rects, Quads }
    /// One of the two shaders that turn those patches into triangles.
    Companion { TessControl, TessEval }
    /// How a render target holds a number. The host's has unsigned integers for `Unorm` and `Uscaled`, plain normalized
    /// numbers for `Srgb`, and signed integers for the others.
    NumberFormat { Unorm, Snorm, SnormNoZero, Uscaled, Sscaled, Srgb }
    /// A channel of the miscellaneous position export.
    MiscExport { PointSize, EdgeFlag, Layer, Viewport }
    /// A channel of the depth export.
    DepthExport { Depth, Stencil, SampleMask }
    /// A place in a pixel.
    SamplePoint { Center, Centroid, Sample }
    /// The number type of a colour attachment.
    ColorType { Float, Uint, Sint }
    /// What a pixel shader can get in its vector registers, in the order of the registers.
    PixelInput {
        PerspSample, PerspCenter, PerspCentroid, PerspPullModel, LinearSample, LinearCenter, LinearCentroid,
        LineStipple, PosX, PosY, PosZ, PosW, FrontFace, Ancillary, SampleCoverage, PosFixed,
    }
    /// How a pixel shader exports to a target.
    ColorFormat {
        Zero,
        #[serde(rename = "32_r")]
        R32,
        #[serde(rename = "32_gr")]
        Gr32,
        #[serde(rename = "32_ar")]
        Ar32,
        Fp16Abgr, Unorm16Abgr, Snorm16Abgr, Uint16Abgr, Sint16Abgr,
        #[serde(rename = "32_abgr")]
        Abgr32,
    }
}

/// What feeds one attribute of a pixel shader: `SPI_PS_INPUT_CNTL_n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Attribute {
    /// The parameter export, which is also the location.
    pub param: Option<u32>,
    /// Whether it is not interpolated.
    pub flat: bool,
    /// Without a parameter, the constant: 0 to 3 stand for (0, 0, 0, 0), (0, 0, 0, 1), (1, 1, 1, 0) and (1, 1, 1, 1).
    pub default: Option<u32>,
    /// Whether it is the coordinate in a point sprite.
    pub point_coord: bool,
    /// Whether it is passed through: the shader reads the values at the three vertices, and not their differences.
    pub passthrough: bool,
}

impl Attribute {
    /// An attribute that a parameter export feeds.
    pub fn from_param(param: u32, flat: bool) -> Self {
        Self { param: Some(param), flat, ..<Self as Default>::default() }
    }
}

impl PixelInput {
    /// Every input in the order of the registers, with its number of them.
    #[rustfmt::skip]
    pub(crate) const LAYOUT: [(PixelInput, u32); 16] = {
        use PixelInput::*;
        [
            (PerspSample, 2), (PerspCenter, 2), (PerspCentroid, 2), (PerspPullModel, 3), (LinearSample, 2),
            (LinearCenter, 2), (LinearCentroid, 2), (LineStipple, 1), (PosX, 1), (PosY, 1), (PosZ, 1), (PosW, 1),
            (FrontFace, 1), (Ancillary, 1), (SampleCoverage, 1), (PosFixed, 1),
        ]
    };
}

/// What the shader does to a colour, for a render target whose format the host lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ColorConversion {
    /// For each channel of the host's target, the channel of the export that it gets.
    pub swizzle: [u8; 4],
    /// The guest's number format, if the shader has to encode it.
    pub number_format: Option<NumberFormat>,
    /// The bits that the format has for each channel of the export.
    pub bits: [u8; 4],
}

impl Default for ColorConversion {
    fn default() -> Self {
        Self { swizzle: [0, 1, 2, 3], number_format: None, bits: [8; 4] }
    }
}

/// The program that the hardware runs as VS behind a geometry shader. It says which dword of a vertex is what.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CopyShader {
    /// Its machine code.
    pub code: Vec<u8>,
    /// The guest address of the code.
    pub code_address: u64,
    /// How many registers of user data it has.
    pub user_data_count: u32,
    /// Whether the clamp modifier turns NaN into 0.
    pub dx10_clamp: bool,
    /// Whether signalling NaNs are quieted, and the output modifier is ignored.
    pub ieee_mode: bool,
}

impl CopyShader {
    /// A copy shader with this code.
    pub fn new(code: impl Into<Vec<u8>>) -> Self {
        Self { code: code.into(), code_address: 0, user_data_count: 16, dx10_clamp: true, ieee_mode: false }
    }
}

impl Default for CopyShader {
    fn default() -> Self {
        Self::new([])
    }
}

impl InputPrimitive {
    pub(crate) fn vertices(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines => 2,
            Self::Triangles => 3,
            Self::LinesAdjacency => 4,
            Self::TrianglesAdjacency => 6,
        }
    }
}

impl ListPrimitive {
    /// The control points of each patch that the host draws.
    pub fn control_points(self) -> u32 {
        match self {
            Self::Rects => 3,
            Self::Quads => 4,
        }
    }
}
