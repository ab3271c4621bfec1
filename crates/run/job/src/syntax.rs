//! A job file as it is written. What one value alone can get wrong is refused here, where the line is known.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

/// The longest name of a buffer or texture, in bytes.
const MAX_NAME_BYTES: usize = 200;
/// The largest width or height of a texture or a draw.
const MAX_EXTENT: u32 = 8192;
/// The mip levels of the largest texture.
const MAX_LEVELS: u32 = MAX_EXTENT.ilog2() + 1;
/// The largest count of workgroups along one axis that every Vulkan device takes.
const MAX_WORKGROUPS: u32 = 65535;
/// The most vertices of a draw.
const MAX_VERTICES: u32 = 1 << 24;
/// The most instances of a draw.
const MAX_INSTANCES: u32 = 1 << 16;
/// The most control points of a patch, layers of a target and samples of a pixel.
const MAX_CONTROL_POINTS: u32 = 32;
const MAX_LAYERS: u32 = 256;
const MAX_SAMPLES: u32 = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a job, which is an object")]
pub struct Job {
    pub format: Format,
    pub stages: Stages,
    pub dispatch: Option<[Within<0, MAX_WORKGROUPS>; 3]>,
    pub draw: Option<Draw>,
    #[serde(default)]
    pub attributes: Vec<Attribute>,
    #[serde(default)]
    pub buffers: Vec<Buffer>,
    #[serde(default)]
    pub textures: Vec<Texture>,
    #[serde(rename = "verified")]
    _verified: Option<bool>,
    #[serde(rename = "note")]
    _note: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Spirv,
    Dxil,
    Dxbc,
    Gcn,
    Maxwell,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a key for each stage")]
pub struct Stages {
    pub compute: Option<Source>,
    pub vertex: Option<Source>,
    pub tess_control: Option<Source>,
    pub tess_eval: Option<Source>,
    pub geometry: Option<Source>,
    pub fragment: Option<Source>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Compute,
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with the key `file`")]
pub struct Source {
    pub file: PathBuf,
    pub env: Option<PathBuf>,
    pub copy: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with the keys `vertices`, `width` and `height`")]
pub struct Draw {
    pub vertices: Within<0, MAX_VERTICES>,
    pub width: Within<1, MAX_EXTENT>,
    pub height: Within<1, MAX_EXTENT>,
    #[serde(default)]
    pub topology: Topology,
    pub control_points: Option<Within<1, MAX_CONTROL_POINTS>>,
    pub instances: Option<Within<0, MAX_INSTANCES>>,
    pub layers: Option<Within<1, MAX_LAYERS>>,
    pub samples: Option<Within<1, MAX_SAMPLES>>,
    #[serde(default)]
    pub dual_source: bool,
}

/// How the vertices of a draw form primitives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    LinesAdjacency,
    #[default]
    Triangles,
    TriangleStrip,
    TrianglesAdjacency,
    Patches,
    /// GCN's rectangles, each given by three corners.
    Rects,
    /// GCN's quads, each given by four corners.
    Quads,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an attribute, which is an object")]
pub struct Attribute {
    pub location: u32,
    pub file: PathBuf,
    pub components: Within<1, 4>,
    pub address: Option<u64>,
}

// serde's `flatten` would let these two share their place, but it loses lines and unknown keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a buffer, which is an object")]
pub struct Buffer {
    pub name: Name,
    pub file: PathBuf,
    pub set: Option<u32>,
    pub binding: Option<u32>,
    pub register: Option<Register>,
    pub space: Option<u32>,
    pub format: Option<TexelFormat>,
    pub counter: Option<bool>,
    pub address: Option<u64>,
    pub bank: Option<u32>,
    pub stage: Option<Stage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a texture, which is an object")]
pub struct Texture {
    pub name: Name,
    pub file: PathBuf,
    pub width: Within<1, MAX_EXTENT>,
    pub height: Within<1, MAX_EXTENT>,
    pub levels: Option<Within<1, MAX_LEVELS>>,
    #[serde(default)]
    pub filter: Filter,
    #[serde(default)]
    pub mip_filter: Filter,
    pub set: Option<u32>,
    pub binding: Option<u32>,
    pub register: Option<Register>,
    pub space: Option<u32>,
    pub sampler: Option<Register>,
    pub address: Option<u64>,
    pub handle: Option<u32>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

/// A number from `MIN` to `MAX`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u64")]
pub struct Within<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> TryFrom<u64> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        let within = u32::try_from(number).ok().filter(|number| (MIN..=MAX).contains(number));
        within.map(Within).ok_or_else(|| format!("{number} is not between {MIN} and {MAX}"))
    }
}

/// A name that, with `.bin` after it, is a file in the output folder on every system.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Err(format!("a name has 1 to {MAX_NAME_BYTES} bytes"));
        }
        match name.chars().find(|&letter| letter.is_control() || r#"/\:*?"<>|"#.contains(letter)) {
            Some(letter) => Err(format!("{name:?} becomes the name of a file, so it cannot contain {letter:?}")),
            None => Ok(Name(name)),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct TexelFormat(pub relume_plan::Format);

impl TryFrom<String> for TexelFormat {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let unknown = || format!("{name:?} is not a format such as \"r32_uint\" or \"rgba8_unorm\"");
        relume_plan::Format::from_name(&name).map(TexelFormat).ok_or_else(unknown)
    }
}

/// A class of Direct3D registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterClass {
    /// Constant buffers.
    B,
    /// Shader resource views.
    T,
    /// Unordered access views.
    U,
    /// Samplers.
    S,
}

/// A Direct3D register, such as `t3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Register {
    /// Its letter.
    pub class: RegisterClass,
    /// Its number.
    pub index: u32,
}

impl TryFrom<String> for Register {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let malformed = || format!("{text:?} is not a register such as \"b0\", \"t1\", \"u2\" or \"s3\"");
        let (letter, digits) = text.split_at_checked(1).ok_or_else(malformed)?;
        let class = match letter {
            "b" => RegisterClass::B,
            "t" => RegisterClass::T,
            "u" => RegisterClass::U,
            "s" => RegisterClass::S,
            _ => return Err(malformed()),
        };
        Ok(Register { class, index: digits.parse().map_err(|_| malformed())? })
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", format!("{:?}", self.class).to_lowercase(), self.index)
    }
}
