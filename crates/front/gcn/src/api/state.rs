//! The registers that the guest set for a stage.

use relume_ir::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

/// A run of guest memory in an env file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Region {
    pub address: u64,
    pub words: Vec<u32>,
}

/// Declares [`State`] and the env file, which has the same keys and a snapshot of the guest besides.
macro_rules! define_state {
    ($($(#[$attribute:meta])* $name:ident: $ty:ty = $default:expr,)*) => {
        /// The registers that the guest set for a stage, and where the translation puts its bindings. Start from
        /// [`State::new`] and assign the fields. Those of other stages have no effect.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct State {
            /// The hardware stage.
            pub stage: Stage,
            /// How many registers of user data are loaded: at most 16.
            pub user_data_count: u32,
            $($(#[$attribute])* pub $name: $ty,)*
        }

        impl Default for State {
            fn default() -> Self {
                Self { stage: Stage::Compute, user_data_count: 0, $($name: $default,)* }
            }
        }

        #[derive(Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(super) struct EnvFile {
            stage: Option<Stage>,
            pub user_data: Vec<u32>,
            pub memory: Vec<Region>,
            $($(#[$attribute])* $name: $ty,)*
        }

        impl Default for EnvFile {
            fn default() -> Self {
                Self { stage: None, user_data: Vec::new(), memory: Vec::new(), $($name: $default,)* }
            }
        }

        impl EnvFile {
            pub(super) fn into_state(self) -> Result<State> {
                let stage = self.stage.ok_or_else(|| Error::malformed("missing field `stage`"))?;
                Ok(State { stage, user_data_count: self.user_data.len() as u32, $($name: self.$name,)* })
            }
        }
    };
}

define_state! {
    /// The descriptor set of the bindings. By default it is 1 for pixel shaders and 0 for the others.
    descriptor_set: Option<u32> = None,
    /// The guest address of the code.
    code_address: u64 = 0,
    /// The vector registers allocated. They bound relative indexing.
    vgprs: u32 = 256,
    /// The scalar registers allocated. They bound relative indexing.
    sgprs: u32 = 104,
    /// The rounding and denormal modes: bits 19:12 of `RSRC1`.
    float_mode: u8 = 0xc0,
    /// Whether the clamp modifier turns NaN into 0.
    dx10_clamp: bool = true,
    /// Whether signalling NaNs are quieted, and the output modifier is ignored.
    ieee_mode: bool = false,
    /// The private memory of each lane.
    scratch_bytes_per_lane: u32 = 0,
    /// Whether the code may have the encodings of the PS4 Pro.
    is_pro: bool = false,
    /// Whether an array of descriptors may mix types or formats. Its elements are then taken as untraced ones are.
    has_mixed_arrays: bool = false,
    /// Whether the host binds no sparse buffer or image, so that the shader need not ask what is resident.
    is_all_resident: bool = false,

    /// The high word of the flat addresses that lead to the local data share, if any do.
    lds_aperture: Option<u32> = None,

    /// The lanes of a workgroup.
    workgroup_size: [u32; 3] = [1; 3],
    /// Which components of the workgroup id follow the user data.
    workgroup_id_enable: [bool; 3] = [false; 3],
    /// Whether the workgroup info follows them.
    workgroup_info_enable: bool = false,
    /// How many components of the local id are loaded.
    thread_id_components: u32 = 1,
    /// The size of the local data share.
    lds_bytes: u32 = 0,

    /// How many of v0 to v3 a vertex shader gets.
    input_vgprs: u32 = 1,
    /// What the instance is divided by for v1 and v2.
    instance_step_rates: [u32; 2] = [1; 2],
    /// Whether the host starts every draw at vertex 0 and instance 0, so that the shader needs no draw parameters.
    draws_start_at_zero: bool = false,
    /// The number of position exports.
    position_exports: u32 = 1,
    /// The number of parameter exports.
    param_exports: u32 = 0,
    /// Which of the eight distances clip.
    clip_distance_mask: u8 = 0,
    /// Which of the eight distances cull.
    cull_distance_mask: u8 = 0,
    /// What the position export after the first holds.
    misc_exports: Vec<MiscExport> = Vec::new(),

    /// The inputs that have vector registers reserved: `SPI_PS_INPUT_ADDR`.
    input_layout: Vec<PixelInput> = Vec::new(),
    /// Those of them that are loaded: `SPI_PS_INPUT_ENA`.
    input_enable: Vec<PixelInput> = Vec::new(),
    /// The samples of a pixel.
    samples: u32 = 1,
    /// Where the position is taken.
    position_location: SamplePoint = SamplePoint::Center,
    /// Whether the front face is an integer and not a signed float.
    front_face_all_bits: bool = false,
    /// What feeds each attribute.
    inputs: Vec<Attribute> = Vec::new(),
    /// The export format of each colour target.
    color_formats: Vec<ColorFormat> = Vec::new(),
    /// The number type of each colour attachment. It matters for the 32-bit export formats, and defaults to float.
    color_types: Vec<ColorType> = Vec::new(),
    /// The channels that each colour target takes.
    color_masks: Vec<u8> = Vec::new(),
    /// The export format of the depth target.
    depth_format: ColorFormat = ColorFormat::Zero,
    /// What the depth export holds.
    depth_exports: Vec<DepthExport> = Vec::new(),
    /// Whether the shader may kill pixels.
    kill_enable: bool = false,
    /// Whether the depth test comes first.
    early_tests: bool = false,
}

impl State {
    /// The state of a stage with every register allocated and no inputs.
    pub fn new(stage: Stage) -> Self {
        Self { stage, ..Self::default() }
    }

    /// The lanes of a workgroup.
    pub(crate) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |product, &size| size.saturating_mul(product))
    }

    /// Whether results of 32 bits, or of 64, may be denormals.
    pub(crate) fn keeps_denormals(&self, is_double: bool) -> bool {
        self.float_mode >> (if is_double { 7 } else { 5 }) & 1 == 1
    }

    /// Refuses values that the registers cannot hold.
    pub(crate) fn check(&self) -> Result<()> {
        let ranges = [
            ("user_data", self.user_data_count, 0..=16),
            ("vgprs", self.vgprs, 0..=256),
            ("scratch_bytes_per_lane", self.scratch_bytes_per_lane, 0..=128 << 10),
            ("the product of workgroup_size", self.invocations(), 1..=1024),
            ("thread_id_components", self.thread_id_components, 1..=3),
            ("lds_bytes", self.lds_bytes, 0..=64 << 10),
            ("samples", self.samples, 1..=16),
            ("input_vgprs", self.input_vgprs, 0..=4),
            ("param_exports", self.param_exports, 0..=32),
            ("a param of inputs", self.inputs.iter().filter_map(|input| input.param).max().unwrap_or(0), 0..=31),
            ("a default of inputs", self.inputs.iter().filter_map(|input| input.default).max().unwrap_or(0), 0..=3),
        ];
        match ranges.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => {
                Err(Error::new(ErrorKind::Guest, format!("{name} is {value}, which is outside {range:?}")))
            }
            None => Ok(()),
        }
    }
}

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
    /// A hardware stage. The last four, ES, GS, LS and HS, are refused.
    Stage { Compute, Vertex, Fragment, Export, Geometry, Local, Hull }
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
